//! Fatbin containers. The headers give each image's kind, architecture and PTX version.

use std::collections::HashMap;
use std::fs::File;
use std::io::Read;
use std::ops::Range;

use anyhow::{Context, Result, ensure};
use cuda_lsp_model::toolkits::IsaVersion;
use cuda_lsp_model::{Arch, Release, Suffix};
use object::ReadCache;

use super::binary::{Code, Holds, Image, Module, Role};
use super::bytes::{little_endian, read_at, read_range};
use super::contents;

pub(super) const MAGIC: [u8; 4] = 0xba55_ed50_u32.to_le_bytes();
const CONTAINER_HEADER: u64 = 16;
const SHORTEST_ENTRY_HEADER: u64 = 48;
const LZ4_FLAG: u64 = 0x2000;
const ZSTD_FLAG: u64 = 0x8000;
const SPECIFIC_FLAG: u64 = 0x10_0000;
const FAMILY_FLAG: u64 = 0x20_0000;
/// A larger image is taken to hold functions.
const LARGEST_EMPTY: u64 = 128 << 10;
const MOST_UNPACKED: u64 = 256 << 20;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Depth {
    /// Enough to count images.
    Headers,
    /// Enough for a verdict: which modules are empty, and which toolkit made the SASS.
    Contents,
}

/// One image's header.
struct Entry {
    code: Code,
    flags: u64,
    /// That of its format, not of the toolkit.
    version: u64,
    payload: Range<u64>,
    packed_size: u64,
    unpacked_size: u64,
}

impl Entry {
    fn read(file: &File, at: u64, container_end: u64) -> Result<Self> {
        let header: [u8; 64] = read_at(file, at)?;
        let field = |bytes: Range<usize>| little_endian(&header[bytes]);
        let (start, size, flags) = (at + field(4..8), field(8..16), field(40..48));
        let end = start.checked_add(size).filter(|end| *end <= container_end && start >= at + SHORTEST_ENTRY_HEADER);
        let end = end.with_context(|| format!("the image at byte {at} is corrupt"))?;
        let suffix = match flags {
            _ if flags & SPECIFIC_FLAG != 0 => Suffix::Specific,
            _ if flags & FAMILY_FLAG != 0 => Suffix::Family,
            _ => Suffix::None,
        };
        let arch = || -> Result<Arch> {
            let number = field(28..32);
            ensure!((10..1000).contains(&number), "the image at byte {at} names no architecture");
            Ok(Arch { number: number as u16, suffix })
        };
        let code = match field(0..2) {
            1 => Code::Ptx(arch()?, IsaVersion(header[26], header[24])),
            2 | 16 => Code::Sass(arch()?, None),
            8 => Code::Lto,
            128 => arch().map_or(Code::Unknown(128), |arch| Code::Tile(arch, Release::new(header[27], header[26]))),
            kind => Code::Unknown(kind as u16),
        };
        let unpacked_size = if flags & (LZ4_FLAG | ZSTD_FLAG) != 0 { field(56..64) } else { size };
        let packed_size = field(16..20).min(size);
        Ok(Self { code, flags, version: field(24..28), payload: start..end, packed_size, unpacked_size })
    }

    fn is_packed(&self) -> bool {
        self.flags & (LZ4_FLAG | ZSTD_FLAG) != 0
    }

    fn unpack(&self, file: &File) -> Option<Vec<u8>> {
        if self.unpacked_size > MOST_UNPACKED {
            return None;
        } else if !self.is_packed() {
            return read_range(file, self.payload.clone()).ok();
        }
        let packed = read_range(file, self.payload.start..self.payload.start + self.packed_size).ok()?;
        if self.flags & ZSTD_FLAG == 0 {
            return lz4_flex::block::decompress(&packed, self.unpacked_size as usize).ok();
        }
        let mut unpacked = Vec::new();
        let decoder = ruzstd::decoding::StreamingDecoder::new(&packed[..]).ok()?;
        decoder.take(self.unpacked_size).read_to_end(&mut unpacked).ok()?;
        Some(unpacked)
    }

    fn open_cubin(&self, file: &File) -> Option<Image> {
        let contents = if self.is_packed() {
            contents::of_cubin(&self.unpack(file)?[..])
        } else {
            contents::of_cubin(ReadCache::new(file).range(self.payload.start, self.unpacked_size))
        };
        Some(contents?.image)
    }
}

/// Reads the fatbins of one object, library or program.
pub(super) struct Reader<'a> {
    file: &'a File,
    depth: Depth,
    /// The toolkit of the last cubin that was opened, by the version of its format.
    toolkits: HashMap<u64, Option<Release>>,
}

impl<'a> Reader<'a> {
    pub fn new(file: &'a File, depth: Depth) -> Self {
        Self { file, depth, toolkits: HashMap::new() }
    }

    /// The containers that follow each other in `range`, with zeros between them. `role` is asked with each one's offset.
    pub fn modules(&mut self, range: Range<u64>, role: impl Fn(u64) -> Role) -> Result<Vec<Module>> {
        let (mut modules, mut at) = (Vec::new(), range.start);
        while at < range.end {
            let block: [u8; 256] = read_at(self.file, at)?;
            let zeros = block.iter().take_while(|byte| **byte == 0).count() as u64;
            if zeros > 0 {
                at += zeros;
                continue;
            }
            ensure!(block[..4] == MAGIC, "there is no fatbin header at byte {at}");
            let (version, header, size) =
                (little_endian(&block[4..6]), little_endian(&block[6..8]), little_endian(&block[8..16]));
            ensure!(version == 1, "the fatbin at byte {at} has version {version}, and we read only version 1");
            let end = (at + header).checked_add(size).filter(|end| *end <= range.end && header >= CONTAINER_HEADER);
            let end = end.with_context(|| format!("the fatbin at byte {at} is truncated"))?;
            modules.push(self.module(at + header..end, role(at))?);
            at = end;
        }
        Ok(modules)
    }

    fn module(&mut self, range: Range<u64>, role: Role) -> Result<Module> {
        let mut module = Module { role, ..Module::default() };
        let (mut at, mut has_functions) = (range.start, false);
        while at < range.end {
            let entry = Entry::read(self.file, at, range.end)?;
            // One image with functions settles it for a module, but a device link can leave single images empty.
            let may_be_empty = entry.unpacked_size <= LARGEST_EMPTY && (!has_functions || role == Role::Linked);
            let image = match self.depth {
                Depth::Headers => entry.code.into(),
                Depth::Contents => self.open(&entry, may_be_empty, module.images.is_empty()),
            };
            has_functions |= image.holds == Holds::Functions;
            module.images.push(Image { is_zstd: entry.flags & ZSTD_FLAG != 0, ..image });
            at = entry.payload.end;
        }
        Ok(module)
    }

    fn open(&mut self, entry: &Entry, may_be_empty: bool, is_first: bool) -> Image {
        let small_payload = || may_be_empty.then(|| entry.unpack(self.file)).flatten();
        let holds = match entry.code {
            Code::Sass(arch, _) => return self.open_sass(entry, arch, may_be_empty || is_first && !entry.is_packed()),
            Code::Ptx(..) => small_payload().and_then(|text| contents::of_ptx(&text)).map(|ptx| ptx.image.holds),
            Code::Tile(..) => small_payload().map(|bytes| contents::of_tile_code(&bytes)),
            Code::Lto | Code::Unknown(_) => None,
        };
        Image { holds: holds.unwrap_or(Holds::Functions), ..entry.code.into() }
    }

    /// Unpacking every cubin of a library would take seconds, so most are taken to be of their neighbours' toolkit.
    fn open_sass(&mut self, entry: &Entry, arch: Arch, is_cheap: bool) -> Image {
        let mut holds = Holds::Functions;
        if is_cheap || !self.toolkits.contains_key(&entry.version) {
            let mut toolkit = None;
            if let Some(opened @ Image { code: Code::Sass(_, release), .. }) = entry.open_cubin(self.file) {
                (toolkit, holds) = (release, opened.holds);
            }
            self.toolkits.insert(entry.version, toolkit);
        }
        Image { holds, ..Code::Sass(arch, self.toolkits[&entry.version]).into() }
    }
}
