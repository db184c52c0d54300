//! Notices a compiler that has been led to a named pipe or a device, where it would wait or read for ever.
//!
//! Macros can name a header, so only the running preprocessor knows what it opens. Linux shows that in `/proc`.

use std::fs::{self, File};
use std::io::{Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::time::Duration;

const PREPROCESSORS: [&str; 2] = ["cc1plus", "clang"];
/// They open the file that a `#line` names, to quote from it.
const FRONT_ENDS: [&str; 2] = ["cicc", "cudafe++"];
const LONGEST_PATH: usize = 4096;

fn is_special(path: &Path) -> bool {
    // An empty header may be a link to the null device.
    let is_harmless = path == Path::new("/dev/null");
    !is_harmless && path.metadata().is_ok_and(|file| !file.is_file() && !file.is_dir())
}

/// The pipe or device that a compiler in this process group is opening or reading.
pub(crate) fn special_file(group: u32) -> Option<PathBuf> {
    let first = look(group)?;
    // A compiler may open the random device for a moment, to read a seed.
    std::thread::sleep(Duration::from_millis(100));
    look(group).filter(|second| *second == first)
}

fn look(group: u32) -> Option<PathBuf> {
    for entry in fs::read_dir("/proc").ok()?.flatten() {
        let process = entry.path();
        let Some(name) = name_if_in_group(&process, group) else { continue };
        let is_one_of = |names: &[&str]| names.iter().any(|known| name.starts_with(known));
        let found = match () {
            () if is_one_of(&PREPROCESSORS) => being_opened(&process).or_else(|| held_open(&process)),
            () if is_one_of(&FRONT_ENDS) => being_opened(&process),
            () => None,
        };
        if found.is_some() {
            return found;
        }
    }
    None
}

/// `stat` reads `ID (NAME) STATE PARENT GROUP …`.
fn name_if_in_group(process: &Path, group: u32) -> Option<String> {
    let stat = fs::read_to_string(process.join("stat")).ok()?;
    let (name, rest) = stat.split_once('(')?.1.rsplit_once(") ")?;
    (rest.split(' ').nth(2)?.parse() == Ok(group)).then(|| name.to_owned())
}

/// `syscall` gives the number and the arguments of the call that the process waits in. A path is the first or second.
fn being_opened(process: &Path) -> Option<PathBuf> {
    let call = fs::read_to_string(process.join("syscall")).ok()?;
    let mut paths = call.split(' ').skip(1).take(2).filter_map(|argument| text_at(process, argument));
    paths.find_map(|path| process.join("cwd").join(path).canonicalize().ok().filter(|path| is_special(path)))
}

fn text_at(process: &Path, address: &str) -> Option<String> {
    let mut memory = File::open(process.join("mem")).ok()?;
    memory.seek(SeekFrom::Start(u64::from_str_radix(address.strip_prefix("0x")?, 16).ok()?)).ok()?;
    let mut bytes = vec![0; LONGEST_PATH];
    let length = memory.read(&mut bytes).ok()?;
    bytes.truncate(memchr::memchr(0, &bytes[..length])?);
    String::from_utf8(bytes).ok()
}

/// What it inherited from us, such as a terminal or make's job server, is no header.
fn held_open(process: &Path) -> Option<PathBuf> {
    let open_files = |process: &Path| -> Vec<PathBuf> {
        let descriptors = fs::read_dir(process.join("fd")).into_iter().flatten().flatten();
        descriptors.filter_map(|descriptor| fs::read_link(descriptor.path()).ok()).collect()
    };
    let ours = open_files(Path::new("/proc/self"));
    let is_header = |path: &PathBuf| path.is_absolute() && !ours.contains(path);
    open_files(process).into_iter().filter(is_header).find(|path| is_special(path))
}
