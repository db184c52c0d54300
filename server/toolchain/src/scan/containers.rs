//! Tells the formats apart, and opens static archives and wheels.

use std::fs::File;
use std::io::{self, Read};
use std::ops::Range;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use cuda_lsp_syntax::ptx::is_ptx;
use object::read::archive::ArchiveFile;
use object::{FileKind, ReadCache};

use super::binary::{Binary, Module, Role};
use super::bytes::{little_endian, read_at, read_range};
use super::contents::{self, Contents};
use super::fatbin::{self, Depth, Reader};
use super::sections;

/// What one wheel may unpack to, in all, and how many times its own size.
const MOST_UNPACKED: u64 = 16 << 30;
const MOST_EXPANSION: u64 = 200;
const LARGEST_PTX: u64 = 256 << 20;
const CUDA_MACHINE: u64 = 190;

#[derive(Debug, Default)]
pub struct Scan {
    /// False for a file of no format that can hold GPU code.
    pub is_known: bool,
    pub binaries: Vec<Binary>,
    pub problems: Vec<String>,
}

pub fn scan(path: &Path, depth: Depth) -> Scan {
    let mut scan = Scan::default();
    if let Err(error) = scan.read_file(path, depth) {
        scan.problems.push(format!("{error:#}"));
    }
    scan
}

fn is_binary(start: &[u8; 16]) -> bool {
    let is_windows_object = matches!(start, [0x64, 0x86 | 0xaa, ..] | [0, 0, 0xff, 0xff, 2, 0, ..]);
    is_windows_object
        || [&b"\x7fELF"[..], b"MZ", b"!<arch>\n", b"!<thin>\n", &fatbin::MAGIC]
            .iter()
            .any(|magic| start.starts_with(magic))
}

impl Scan {
    fn read_file(&mut self, path: &Path, depth: Depth) -> Result<()> {
        // Opening a FIFO would wait for a writer.
        ensure!(path.metadata()?.is_file(), "it is not a regular file");
        let file = File::open(path)?;
        let start = read_at(&file, 0)?;
        let has_extension = |names: &[&str]| {
            path.extension().is_some_and(|extension| names.iter().any(|name| extension.eq_ignore_ascii_case(name)))
        };
        if has_extension(&["whl", "zip"]) {
            self.is_known = true;
            self.read_wheel(file, depth)
        } else if is_binary(&start) || is_ptx(path) {
            self.add(&file, "", depth)
        } else {
            // A `.so` or `.a` may be a linker script, which is text.
            let is_text = start.iter().all(|byte| byte.is_ascii_graphic() || byte.is_ascii_whitespace());
            ensure!(!has_extension(&["cubin", "fatbin", "dll", "so", "a", "o"]) || is_text, "it is empty or corrupt");
            Ok(())
        }
    }

    /// `file` is a binary, or is named like PTX.
    fn add(&mut self, file: &File, member: &str, depth: Depth) -> Result<()> {
        let whole = 0..file.metadata()?.len();
        let binary = if is_binary(&read_at(file, 0)?) {
            read_binary(file, whole, true, depth)?
        } else {
            ensure!(whole.end <= LARGEST_PTX, "it is PTX of more than {} MiB", LARGEST_PTX >> 20);
            let Some(ptx) = contents::of_ptx(&read_range(file, whole)?) else { return Ok(()) };
            bare(ptx)
        };
        self.is_known = true;
        if binary.has_code() {
            self.binaries.push(Binary { member: member.to_owned(), ..binary });
        }
        Ok(())
    }

    fn read_wheel(&mut self, file: File, depth: Depth) -> Result<()> {
        let limit = MOST_UNPACKED.min(file.metadata()?.len() * MOST_EXPANSION + (16 << 20));
        let too_large = || format!("it unpacks to more than {} MiB, the limit for a wheel of its size", limit >> 20);
        let mut left = limit;
        let mut wheel = zip::ZipArchive::new(io::BufReader::new(file))?;
        for position in 0..wheel.len() {
            let mut member = wheel.by_index(position)?;
            let (name, size, mut start) = (member.name().to_owned(), member.size(), [0; 16]);
            if size < 16 {
                continue;
            }
            member.read_exact(&mut start).with_context(|| name.clone())?;
            if !is_binary(&start) && !is_ptx(Path::new(&name)) {
                continue;
            }
            left = left.checked_sub(size).with_context(too_large)?;
            let mut unpacked = tempfile::tempfile()?;
            let copied =
                io::copy(&mut start.chain(member).take(size + 1), &mut unpacked).with_context(|| name.clone())?;
            ensure!(copied == size, "{name} is not of the size that the wheel states");
            if let Err(error) = self.add(&unpacked, &name, depth) {
                self.problems.push(format!("{name}: {error:#}"));
            }
        }
        Ok(())
    }
}

fn bare(contents: Contents) -> Binary {
    let modules = vec![Module::new(vec![contents.image])];
    Binary { modules, is_bare: true, functions: contents.functions, ..Binary::default() }
}

/// An archive's members are not `is_outermost`, and may be of any format.
fn read_binary(file: &File, range: Range<u64>, is_outermost: bool, depth: Depth) -> Result<Binary> {
    let start: [u8; 20] = read_at(file, range.start)?;
    if start.starts_with(&fatbin::MAGIC) {
        let modules = Reader::new(file, depth).modules(range, |_| Role::Whole)?;
        return Ok(Binary { modules, is_bare: true, ..Binary::default() });
    }
    let cache = ReadCache::new(file);
    let data = cache.range(range.start, range.end - range.start);
    if start.starts_with(b"\x7fELF") && little_endian(&start[18..20]) == CUDA_MACHINE {
        return contents::of_cubin(data).map(bare).context("it is truncated or corrupt");
    }
    let mut binary = Binary::default();
    match FileKind::parse(data) {
        Ok(FileKind::Archive) if is_outermost => {
            let archive = ArchiveFile::parse(data)?;
            ensure!(!archive.is_thin(), "it is a thin archive; scan the objects that it names");
            for member in archive.members() {
                let (offset, size) = member?.file_range();
                let end = offset.checked_add(size).filter(|end| *end <= range.end).context("it is truncated")?;
                binary.modules.extend(read_binary(file, offset..end, false, depth)?.modules);
            }
        }
        Ok(kind) => binary.modules = sections::modules(file, range, kind, depth)?,
        Err(error) if is_outermost => return Err(error).context("it is truncated or corrupt"),
        Err(_) => {}
    }
    Ok(binary)
}
