//! Finds the fatbins in ELF and Windows binaries, static archives and wheels.

use std::fs::File;
use std::io::{self, Read};
use std::ops::Range;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use cuda_lsp_model::{Arch, Suffix};
use object::read::coff::CoffHeader;
use object::read::elf::{FileHeader, SectionHeader};
use object::read::pe::ImageNtHeaders;
use object::{Endianness, FileKind, LittleEndian, ReadCache, ReadRef, elf, pe};

use super::fatbin::{self, little_endian, read_at};
use super::{Binary, Image, Scan};

/// What one wheel may unpack to, in all, and how many times its own size.
const MOST_UNPACKED: u64 = 16 << 30;
const MOST_EXPANSION: u64 = 200;
const CUDA_MACHINE: u64 = 190;

fn is_binary(start: &[u8; 16]) -> bool {
    let is_windows_object = matches!(start, [0x64, 0x86 | 0xaa, ..] | [0, 0, 0xff, 0xff, 2, 0, ..]);
    is_windows_object
        || [&b"\x7fELF"[..], b"MZ", b"!<arch>\n", b"!<thin>\n", &fatbin::MAGIC]
            .iter()
            .any(|magic| start.starts_with(magic))
}

pub(super) fn read_file(path: &Path, scan: &mut Scan) -> Result<()> {
    // Opening a FIFO would wait for a writer.
    ensure!(path.metadata()?.is_file(), "it is not a regular file");
    let file = File::open(path)?;
    let start = read_at(&file, 0)?;
    let has_extension = |names: &[&str]| {
        path.extension().is_some_and(|extension| names.iter().any(|name| extension.eq_ignore_ascii_case(name)))
    };
    if has_extension(&["whl", "zip"]) {
        scan.is_known = true;
        read_wheel(file, scan)
    } else if is_binary(&start) {
        scan.is_known = true;
        add_binary(&file, String::new(), scan)
    } else {
        // A `.so` or `.a` may be a linker script, which is text.
        let is_text = start.iter().all(|byte| byte.is_ascii_graphic() || byte.is_ascii_whitespace());
        ensure!(!has_extension(&["cubin", "fatbin", "dll", "so", "a", "o"]) || is_text, "it is empty or corrupt");
        Ok(())
    }
}

fn add_binary(file: &File, member: String, scan: &mut Scan) -> Result<()> {
    let mut modules = Vec::new();
    read_binary(file, 0..file.metadata()?.len(), true, &mut modules)?;
    modules.retain(|images| !images.is_empty());
    scan.binaries.extend((!modules.is_empty()).then_some(Binary { member, modules }));
    Ok(())
}

fn read_wheel(file: File, scan: &mut Scan) -> Result<()> {
    let limit = MOST_UNPACKED.min(file.metadata()?.len() * MOST_EXPANSION + (16 << 20));
    let mut left = limit;
    let mut wheel = zip::ZipArchive::new(io::BufReader::new(file))?;
    for position in 0..wheel.len() {
        let mut member = wheel.by_index(position)?;
        let (name, mut start) = (member.name().to_owned(), [0; 16]);
        if member.size() < 16
            || member.read_exact(&mut start).map(|()| !is_binary(&start)).with_context(|| name.clone())?
        {
            continue;
        }
        let too_large = || format!("it unpacks to more than {} MiB, the limit for a wheel of its size", limit >> 20);
        left = left.checked_sub(member.size()).with_context(too_large)?;
        let (mut unpacked, size) = (tempfile::tempfile()?, member.size());
        let copied = io::copy(&mut start.chain(member).take(size + 1), &mut unpacked).with_context(|| name.clone())?;
        ensure!(copied == size, "{name} is not of the size that the wheel states");
        if let Err(error) = add_binary(&unpacked, name.clone(), scan) {
            scan.problems.push(format!("{name}: {error:#}"));
        }
    }
    Ok(())
}

fn read_binary(file: &File, range: Range<u64>, may_be_archive: bool, modules: &mut Vec<Vec<Image>>) -> Result<()> {
    let start: [u8; 64] = read_at(file, range.start)?;
    if start.starts_with(&fatbin::MAGIC) {
        return fatbin::read_modules(file, range, modules);
    }
    let cache = ReadCache::new(file);
    let data = cache.range(range.start, range.end - range.start);
    let within = |(offset, size): (u64, u64)| {
        let end = offset.checked_add(size).filter(|end| *end <= range.end - range.start);
        end.map(|end| range.start + offset..range.start + end).context("it is truncated")
    };
    let sections = match FileKind::parse(data) {
        Ok(FileKind::Archive) if may_be_archive => {
            let archive = object::read::archive::ArchiveFile::parse(data)?;
            ensure!(!archive.is_thin(), "it is a thin archive; scan the objects that it names");
            for member in archive.members() {
                read_binary(file, within(member?.file_range())?, false, modules)?;
            }
            return Ok(());
        }
        Ok(FileKind::Elf64) => elf_sections::<elf::FileHeader64<Endianness>>(data)?,
        Ok(FileKind::Elf32) => elf_sections::<elf::FileHeader32<Endianness>>(data)?,
        Ok(FileKind::Pe64) => {
            let mut offset = pe::ImageDosHeader::parse(data)?.nt_headers_offset().into();
            windows_sections(pe::ImageNtHeaders64::parse(data, &mut offset)?.0.sections(data, offset)?)
        }
        Ok(FileKind::Coff) => coff_sections::<pe::ImageFileHeader>(data)?,
        Ok(FileKind::CoffBig) => coff_sections::<pe::AnonObjectHeaderBigobj>(data)?,
        Err(error) if may_be_archive => return Err(error).context("it is truncated or corrupt"),
        _ => return Ok(()),
    };
    let named = |start: &'static str| {
        sections.iter().filter(move |(name, _)| name.starts_with(start)).map(|(_, place)| within(*place))
    };
    if start.starts_with(b"\x7fELF") && little_endian(&start[18..20]) == CUDA_MACHINE {
        let note = named(".note.nv.tkinfo").next().map(|place| read_at::<512>(file, place?.start)).transpose()?;
        modules.push(vec![Image::Sass(cubin_arch(&start, note.as_ref().map_or(&[], |note| note)))]);
        return Ok(());
    }
    // After device linking, the relocatable code stays in the file and is never loaded.
    let section = if named(".nv_fatb").next().is_some() { ".nv_fatb" } else { "__nv_rel" };
    named(section).try_for_each(|place| fatbin::read_modules(file, place?, modules))
}

/// Each one's name, offset and size.
type Sections = Vec<(String, (u64, u64))>;

fn elf_sections<'a, Header: FileHeader<Endian = Endianness>>(data: impl ReadRef<'a>) -> Result<Sections> {
    let header = Header::parse(data)?;
    let endian = header.endian()?;
    let table = header.sections(endian, data).context("it is truncated or corrupt")?;
    ensure!(
        !table.is_empty() || header.e_type(endian) == elf::ET_CORE,
        "its section table was stripped, so its GPU code cannot be found"
    );
    let section = |section| {
        Some((
            String::from_utf8_lossy(table.section_name(endian, section).ok()?).into_owned(),
            section.file_range(endian)?,
        ))
    };
    Ok(table.iter().filter_map(section).collect())
}

fn coff_sections<'a, Header: CoffHeader>(data: impl ReadRef<'a>) -> Result<Sections> {
    let mut offset = 0;
    Ok(windows_sections(Header::parse(data, &mut offset)?.sections(data, offset)?))
}

fn windows_sections(table: object::read::coff::SectionTable) -> Sections {
    let place = |section: &pe::ImageSectionHeader| {
        (section.pointer_to_raw_data.get(LittleEndian).into(), section.size_of_raw_data.get(LittleEndian).into())
    };
    table.iter().map(|section| (String::from_utf8_lossy(section.raw_name()).into_owned(), place(section))).collect()
}

/// Newer cubins note the arguments of ptxas, which alone keep an `f` suffix.
fn cubin_arch(header: &[u8; 64], note: &[u8]) -> Arch {
    let noted = String::from_utf8_lossy(note)
        .split_once("-arch ")
        .and_then(|(_, rest)| rest.split([' ', '\0']).next()?.parse().ok());
    let flags = little_endian(&header[48..52]);
    let (number, specific) = if header[8] >= 8 { (flags >> 8 & 0xff, 0x8) } else { (flags & 0xff, 0x800) };
    noted.unwrap_or(Arch {
        number: number as u16,
        suffix: if flags & specific != 0 { Suffix::Specific } else { Suffix::None },
    })
}
