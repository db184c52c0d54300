//! Fatbin containers. The headers give each image's kind, architecture and PTX version.

use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::ops::Range;

use anyhow::{Context, Result, bail, ensure};
use cuda_lsp_model::toolkits::IsaVersion;
use cuda_lsp_model::{Arch, Suffix};

use super::Image;

pub(super) const MAGIC: [u8; 4] = 0xba55_ed50_u32.to_le_bytes();
const CONTAINER_HEADER: u64 = 16;
const ENTRY_HEADER: usize = 48;
const SPECIFIC_FLAG: u64 = 0x10_0000;
const FAMILY_FLAG: u64 = 0x20_0000;

/// Up to `N` bytes at `offset`, padded with zeros.
pub(super) fn read_at<const N: usize>(mut file: &File, offset: u64) -> Result<[u8; N]> {
    let mut bytes = Vec::with_capacity(N);
    file.seek(SeekFrom::Start(offset))?;
    file.take(N as u64).read_to_end(&mut bytes)?;
    Ok(std::array::from_fn(|at| bytes.get(at).copied().unwrap_or(0)))
}

pub(super) fn little_endian(bytes: &[u8]) -> u64 {
    bytes.iter().rev().fold(0, |number, byte| number << 8 | u64::from(*byte))
}

/// Reads the containers that follow each other in `range`, with zeros between them.
pub(super) fn read_modules(file: &File, range: Range<u64>, modules: &mut Vec<Vec<Image>>) -> Result<()> {
    let mut at = range.start;
    while at < range.end {
        let block: [u8; 256] = read_at(file, at)?;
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
        modules.push(read_images(file, at + header..end)?);
        at = end;
    }
    Ok(())
}

fn read_images(file: &File, range: Range<u64>) -> Result<Vec<Image>> {
    let (mut images, mut at) = (Vec::new(), range.start);
    while at < range.end {
        let entry: [u8; ENTRY_HEADER] = read_at(file, at)?;
        let field = |bytes: Range<usize>| little_endian(&entry[bytes]);
        let end = (at + field(4..8))
            .checked_add(field(8..16))
            .filter(|end| *end <= range.end && field(4..8) >= ENTRY_HEADER as u64);
        let end = end.with_context(|| format!("the image at byte {at} is corrupt"))?;
        let suffix = match field(40..48) {
            flags if flags & SPECIFIC_FLAG != 0 => Suffix::Specific,
            flags if flags & FAMILY_FLAG != 0 => Suffix::Family,
            _ => Suffix::None,
        };
        let arch = || {
            Some(Arch { number: field(28..32).try_into().ok().filter(|number| (10..1000).contains(number))?, suffix })
        };
        let arch = || arch().with_context(|| format!("the image at byte {at} names no architecture"));
        images.push(match field(0..2) {
            1 => Image::Ptx(arch()?, IsaVersion(entry[26], entry[24])),
            2 | 16 => Image::Sass(arch()?),
            8 => Image::Intermediate,
            kind => bail!("the image at byte {at} is of kind {kind}, which we do not know"),
        });
        at = end;
    }
    Ok(images)
}
