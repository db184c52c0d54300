//! CUDA toolkit releases and inclusive ranges of them.

use std::fmt;
use std::str::FromStr;

/// A minor release of the toolkit. Updates (12.4.1) count as their minor release.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Release {
    pub major: u8,
    pub minor: u8,
}

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum ReleaseError {
    #[error("`{0}` is not a CUDA release; write one like 12.4")]
    Spelling(String),
    #[error("the range {0}..{1} is backwards; write the older release first")]
    Backwards(Release, Release),
}

impl Release {
    pub const fn new(major: u8, minor: u8) -> Self {
        Self { major, minor }
    }

    /// The value of `CUDART_VERSION` and `CUDA_VERSION`.
    pub fn macro_value(self) -> i64 {
        i64::from(self.major) * 1000 + i64::from(self.minor) * 10
    }

    pub fn from_macro_value(value: i64) -> Option<Self> {
        let release = Self::new((value / 1000).try_into().ok()?, (value % 1000 / 10).try_into().ok()?);
        (release.macro_value() == value).then_some(release)
    }
}

impl FromStr for Release {
    type Err = ReleaseError;

    /// Reads `12.5`, `12-5`, `cuda12_5`, `v12.5` and `12.5.1`.
    fn from_str(text: &str) -> Result<Self, ReleaseError> {
        let lower = text.trim().to_ascii_lowercase();
        let digits = lower.trim_start_matches("cuda").trim_start_matches([' ', '-', '_', 'v']);
        let parts: Result<Vec<u16>, _> = digits.split(['.', '-', '_']).map(str::parse).collect();
        match parts.as_deref() {
            Ok(&[major @ 1..=99, minor @ 0..=99] | &[major @ 1..=99, minor @ 0..=99, _]) => {
                Ok(Self::new(major as u8, minor as u8))
            }
            _ => Err(ReleaseError::Spelling(text.to_owned())),
        }
    }
}

impl fmt::Display for Release {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&format!("{}.{}", self.major, self.minor))
    }
}

/// `11.8..13.0`, `12.4`, or open at one end: `12.0..`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ReleaseRange {
    pub oldest: Option<Release>,
    pub newest: Option<Release>,
}

impl ReleaseRange {
    pub fn contains(self, release: Release) -> bool {
        self.oldest.is_none_or(|oldest| oldest <= release) && self.newest.is_none_or(|newest| release <= newest)
    }
}

impl FromStr for ReleaseRange {
    type Err = ReleaseError;

    fn from_str(text: &str) -> Result<Self, ReleaseError> {
        let Some((oldest, newest)) = text.split_once("..") else {
            let only = Some(text.parse()?);
            return Ok(Self { oldest: only, newest: only });
        };
        let end = |text: &str| Some(text.trim()).filter(|text| !text.is_empty()).map(str::parse).transpose();
        match (end(oldest)?, end(newest.trim_start_matches('='))?) {
            (Some(oldest), Some(newest)) if oldest > newest => Err(ReleaseError::Backwards(oldest, newest)),
            (oldest, newest) => Ok(Self { oldest, newest }),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn spellings_of_one_release() {
        for text in ["12.5", "12-5", "cuda12_5", "v12.5", "V12.5.1", " CUDA 12.5 ", "cuda-12.5"] {
            assert_eq!(text.parse(), Ok(Release::new(12, 5)), "{text}");
        }
        for text in ["12", "12.x", "", "12050", "12.5.1.1"] {
            assert_eq!(text.parse::<Release>(), Err(ReleaseError::Spelling(text.to_owned())));
        }
    }

    #[test]
    fn ranges_are_inclusive_and_may_be_open() {
        let has =
            |range: &str, release: &str| range.parse::<ReleaseRange>().unwrap().contains(release.parse().unwrap());
        assert!(has("11.8..13.0", "13.0") && has("11.8 .. 13.0", "11.8") && has("12.0..", "13.5"));
        assert!(!has("11.8..13.0", "13.1") && !has("12.4", "12.5"));
        assert!(matches!("13.0..11.8".parse::<ReleaseRange>(), Err(ReleaseError::Backwards(..))));
    }
}
