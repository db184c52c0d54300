//! Reads parts of a file that may be far larger than memory.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::ops::Range;

/// As much of `range` as the file has.
pub(super) fn read_range(mut file: &File, range: Range<u64>) -> io::Result<Vec<u8>> {
    let length = range.end - range.start;
    let mut bytes = Vec::with_capacity(length.min(1 << 20) as usize);
    file.seek(SeekFrom::Start(range.start))?;
    file.take(length).read_to_end(&mut bytes)?;
    Ok(bytes)
}

/// Up to `N` bytes at `offset`, padded with zeros.
pub(super) fn read_at<const N: usize>(file: &File, offset: u64) -> io::Result<[u8; N]> {
    let bytes = read_range(file, offset..offset.saturating_add(N as u64))?;
    Ok(std::array::from_fn(|at| bytes.get(at).copied().unwrap_or(0)))
}

pub(super) fn little_endian(bytes: &[u8]) -> u64 {
    bytes.iter().rev().fold(0, |number, byte| number << 8 | u64::from(*byte))
}
