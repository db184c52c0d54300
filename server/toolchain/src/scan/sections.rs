//! The sections of ELF and Windows binaries, and the modules in them.

use std::collections::HashSet;
use std::fs::File;
use std::ops::Range;

use anyhow::{Context, Result, ensure};
use object::read::coff::{CoffHeader, SectionTable};
use object::read::elf::{FileHeader, SectionHeader};
use object::read::pe::{ImageNtHeaders, ImageOptionalHeader};
use object::{Endianness, FileKind, LittleEndian, Object, ReadCache, ReadRef, elf, pe};

use super::binary::{Module, Role};
use super::bytes::{little_endian, read_range};
use super::fatbin::{Depth, Reader};

// Windows keeps eight letters of a section's name.
const LOADABLE: &str = ".nv_fatb";
const RELOCATABLE: &str = "__nv_rel";
const REGISTRATIONS: &str = ".nvFatBi";
/// The magic number and version that start the registration of a device link's output. Its address follows.
const LINKED_REGISTRATION: [u8; 8] = [0xb1, 0x43, 0x62, 0x46, 2, 0, 0, 0];

struct Section {
    name: String,
    /// In memory. Zero in an object file.
    address: u64,
    offset: u64,
    size: u64,
}

/// An object, library or program, which may be a part of its file.
struct Host<'a> {
    file: &'a File,
    range: Range<u64>,
    sections: Vec<Section>,
}

/// The modules of the binary in `range`, which is of that kind.
pub(super) fn modules(file: &File, range: Range<u64>, kind: FileKind, depth: Depth) -> Result<Vec<Module>> {
    let cache = ReadCache::new(file);
    let sections = sections(cache.range(range.start, range.end - range.start), kind)?;
    let host = Host { file, range, sections };
    let linked = if depth == Depth::Contents { host.linked_addresses()? } else { HashSet::new() };
    let (mut reader, mut modules) = (Reader::new(file, depth), Vec::new());
    for section in host.named(LOADABLE) {
        let place = host.place(section)?;
        let is_linked = |offset: u64| linked.contains(&section.address.wrapping_add(offset - place.start));
        modules.extend(reader.modules(place.clone(), |at| if is_linked(at) { Role::Linked } else { Role::Whole })?);
    }
    let is_unlisted = modules.iter().any(|module| !module.images.is_empty());
    if !is_unlisted || depth == Depth::Contents {
        for section in host.named(RELOCATABLE) {
            let relocatable = reader.modules(host.place(section)?, |_| Role::Relocatable)?;
            modules.extend(relocatable.into_iter().map(|module| Module { is_unlisted, ..module }));
        }
    }
    Ok(modules)
}

impl Host<'_> {
    fn named(&self, start: &str) -> impl Iterator<Item = &Section> {
        self.sections.iter().filter(move |section| section.name.starts_with(start))
    }

    /// Where it lies in the file.
    fn place(&self, section: &Section) -> Result<Range<u64>> {
        let end = section.offset.checked_add(section.size).filter(|end| *end <= self.range.end - self.range.start);
        Ok(self.range.start + section.offset..self.range.start + end.context("it is truncated")?)
    }

    /// The addresses of the modules that a device link made.
    fn linked_addresses(&self) -> Result<HashSet<u64>> {
        let (mut addresses, mut left_to_loader) = (HashSet::new(), HashSet::new());
        for section in self.named(REGISTRATIONS) {
            let bytes = read_range(self.file, self.place(section)?)?;
            for start in memchr::memmem::find_iter(&bytes, &LINKED_REGISTRATION) {
                let pointer = start + LINKED_REGISTRATION.len();
                match bytes.get(pointer..pointer + 8).map(little_endian) {
                    Some(0) if section.address != 0 => {
                        left_to_loader.insert(section.address.wrapping_add(pointer as u64));
                    }
                    address => addresses.extend(address),
                }
            }
        }
        // Some linkers put an address only into the relocation that fills the pointer.
        if !left_to_loader.is_empty() {
            let cache = ReadCache::new(self.file);
            let binary = object::File::parse(cache.range(self.range.start, self.range.end - self.range.start))?;
            for (pointer, relocation) in binary.dynamic_relocations().into_iter().flatten() {
                if left_to_loader.contains(&pointer) {
                    addresses.insert(relocation.addend() as u64);
                }
            }
        }
        Ok(addresses)
    }
}

fn sections<'a>(data: impl ReadRef<'a>, kind: FileKind) -> Result<Vec<Section>> {
    match kind {
        FileKind::Elf64 => elf_sections::<elf::FileHeader64<Endianness>>(data),
        FileKind::Elf32 => elf_sections::<elf::FileHeader32<Endianness>>(data),
        FileKind::Pe64 => {
            let mut offset = pe::ImageDosHeader::parse(data)?.nt_headers_offset().into();
            let (headers, _) = pe::ImageNtHeaders64::parse(data, &mut offset)?;
            Ok(windows_sections(headers.sections(data, offset)?, headers.optional_header().image_base()))
        }
        FileKind::Coff => coff_sections::<pe::ImageFileHeader>(data),
        FileKind::CoffBig => coff_sections::<pe::AnonObjectHeaderBigobj>(data),
        _ => Ok(Vec::new()),
    }
}

fn elf_sections<'a, Header: FileHeader<Endian = Endianness>>(data: impl ReadRef<'a>) -> Result<Vec<Section>> {
    let header = Header::parse(data)?;
    let endian = header.endian()?;
    let table = header.sections(endian, data).context("it is truncated or corrupt")?;
    ensure!(
        !table.is_empty() || header.e_type(endian) == elf::ET_CORE,
        "its section table was stripped, so its GPU code cannot be found"
    );
    let mut sections = Vec::new();
    for section in table.iter() {
        if let (Ok(name), Some((offset, size))) = (table.section_name(endian, section), section.file_range(endian)) {
            let name = String::from_utf8_lossy(name).into_owned();
            sections.push(Section { name, address: section.sh_addr(endian).into(), offset, size });
        }
    }
    Ok(sections)
}

fn coff_sections<'a, Header: CoffHeader>(data: impl ReadRef<'a>) -> Result<Vec<Section>> {
    let mut offset = 0;
    Ok(windows_sections(Header::parse(data, &mut offset)?.sections(data, offset)?, 0))
}

fn windows_sections(table: SectionTable, base_address: u64) -> Vec<Section> {
    let section = |header: &pe::ImageSectionHeader| Section {
        name: String::from_utf8_lossy(header.raw_name()).into_owned(),
        address: base_address.wrapping_add(header.virtual_address.get(LittleEndian).into()),
        offset: header.pointer_to_raw_data.get(LittleEndian).into(),
        size: header.size_of_raw_data.get(LittleEndian).into(),
    };
    table.iter().map(section).collect()
}
