//! A unified diff of bytes, which `git apply -p0` and `patch -p0` take.

use std::io::{self, Write};
use std::path::Path;

use similar::udiff::UnifiedHunkHeader;
use similar::{Algorithm, capture_diff_slices, group_diff_ops};

const CONTEXT_LINES: usize = 3;

pub fn write_patch(output: &mut impl Write, name: &Path, old: &[u8], new: &[u8]) -> io::Result<()> {
    let name = header_name(name);
    output.write_all(&[b"--- ", &name[..], b"\n+++ ", &name[..], b"\n"].concat())?;
    let (old, new) = (lines(old), lines(new));
    for hunk in group_diff_ops(capture_diff_slices(Algorithm::Myers, &old, &new), CONTEXT_LINES) {
        writeln!(output, "{}", UnifiedHunkHeader::new(&hunk))?;
        for change in hunk.iter().flat_map(|operation| operation.iter_changes(&old, &new)) {
            write!(output, "{}", change.tag())?;
            output.write_all(change.value())?;
            if !change.value().ends_with(b"\n") {
                output.write_all(b"\n\\ No newline at end of file\n")?;
            }
        }
    }
    Ok(())
}

/// For both tools, a carriage return ends no line.
fn lines(bytes: &[u8]) -> Vec<&[u8]> {
    bytes.split_inclusive(|byte| *byte == b'\n').collect()
}

/// In quotes and with C's escapes, where the tools would end it early.
fn header_name(path: &Path) -> Vec<u8> {
    let parts: Vec<&[u8]> = path.iter().map(|part| part.as_encoded_bytes()).collect();
    let name = if path.is_relative() { parts.join(&b'/') } else { path.as_os_str().as_encoded_bytes().to_vec() };
    let needs_escape = |byte: &u8| byte.is_ascii_control() || b"\"\\".contains(byte);
    if !name.iter().any(|byte| *byte == b' ' || needs_escape(byte)) {
        return name;
    }
    let mut quoted = vec![b'"'];
    for byte in name {
        match needs_escape(&byte) {
            true => quoted.extend(format!("\\{byte:03o}").bytes()),
            false => quoted.push(byte),
        }
    }
    quoted.push(b'"');
    quoted
}
