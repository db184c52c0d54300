//! GPU architectures, and the many ways in which builds spell them.

use std::fmt;
use std::str::FromStr;

/// A compilation target such as `sm_90a`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Arch {
    /// The compute capability times ten.
    pub number: u16,
    pub suffix: Suffix,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Suffix {
    None,
    /// `f`: features of one family of chips.
    Family,
    /// `a`: features of exactly this chip.
    Specific,
}

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error("`{0}` is not a GPU architecture; write one like sm_80, 8.6 or 90a")]
pub struct ArchError(String);

impl Arch {
    pub const fn plain(number: u16) -> Self {
        Self { number, suffix: Suffix::None }
    }

    pub fn major(self) -> u16 {
        self.number / 10
    }

    /// Whether ptxas builds PTX with that `.target` for this architecture.
    pub fn takes_ptx_of(self, target: Self) -> bool {
        match target.suffix {
            Suffix::None => target.number <= self.number,
            Suffix::Family => {
                self.suffix != Suffix::None && target.major() == self.major() && target.number <= self.number
            }
            Suffix::Specific => target == self,
        }
    }

    /// The value of `__CUDA_ARCH__`.
    pub fn macro_value(self) -> i64 {
        i64::from(self.number) * 10
    }

    pub fn generation(self) -> Option<&'static str> {
        Some(match self.number {
            10..=13 => "Tesla",
            20..=21 => "Fermi",
            30..=37 => "Kepler",
            50..=53 => "Maxwell",
            60..=62 => "Pascal",
            70..=72 => "Volta",
            75 => "Turing",
            80..=88 => "Ampere",
            89 => "Ada",
            90 => "Hopper",
            100..=103 | 110 | 120..=121 => "Blackwell",
            107 => "Rubin",
            _ => return None,
        })
    }

    /// Well-known products of this compute capability.
    pub fn products(self) -> Option<&'static str> {
        Some(match self.number {
            35 => "K40",
            37 => "K80",
            50 => "GTX 750",
            52 => "GTX 900 series, M60",
            53 => "Jetson Nano",
            60 => "P100",
            61 => "GTX 10 series, P40",
            62 => "Jetson TX2",
            70 => "V100",
            72 => "Jetson Xavier",
            75 => "T4, RTX 20 series",
            80 => "A100, A30",
            86 => "A10, RTX 30 series",
            87 => "Jetson Orin",
            89 => "L4, L40, RTX 40 series",
            90 => "H100, H200",
            100 => "B200",
            101 | 110 => "Jetson Thor",
            103 => "B300",
            120 => "RTX 50 series",
            121 => "DGX Spark",
            _ => return None,
        })
    }

    /// `90a`, as the tables write it.
    pub fn short_name(self) -> String {
        self.to_string().split_off("sm_".len())
    }

    /// `sm_80 (Ampere)`.
    pub fn with_generation(self) -> String {
        self.generation().map_or_else(|| self.to_string(), |generation| format!("{self} ({generation})"))
    }
}

impl FromStr for Arch {
    type Err = ArchError;

    /// Reads `80`, `8.0`, `sm_80`, `compute_80`, `90a-real` and `8.6+PTX`.
    fn from_str(text: &str) -> Result<Self, ArchError> {
        let lower = text.trim().to_ascii_lowercase();
        let bare = ["sm", "compute", "lto", "_"].iter().fold(lower.as_str(), |rest, p| rest.trim_start_matches(p));
        let bare = ["+ptx", "-real", "-virtual"].iter().fold(bare, |rest, tail| rest.trim_end_matches(tail));
        let (digits, suffix) = match (bare.strip_suffix('a'), bare.strip_suffix('f')) {
            (Some(digits), _) => (digits, Suffix::Specific),
            (_, Some(digits)) => (digits, Suffix::Family),
            _ => (bare, Suffix::None),
        };
        let number = match digits.split_once('.') {
            Some((major, minor)) if minor.len() == 1 => format!("{major}{minor}").parse(),
            _ => digits.parse(),
        };
        match number {
            Ok(number @ 10..=299) => Ok(Self { number, suffix }),
            _ => Err(ArchError(text.to_owned())),
        }
    }
}

impl fmt::Display for Arch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let suffix = match self.suffix {
            Suffix::None => "",
            Suffix::Family => "f",
            Suffix::Specific => "a",
        };
        f.pad(&format!("sm_{}{suffix}", self.number))
    }
}

/// An entry in a list of architectures.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ArchRequest {
    One(Arch),
    /// Whatever each toolkit builds, without suffixes.
    All,
    /// Each toolkit's `X.0` architectures and its oldest.
    AllMajor,
    /// The GPU in this machine.
    Native,
}

impl FromStr for ArchRequest {
    type Err = ArchError;

    fn from_str(text: &str) -> Result<Self, ArchError> {
        Ok(match text.trim().to_ascii_lowercase().as_str() {
            "all" => Self::All,
            "all-major" => Self::AllMajor,
            "native" => Self::Native,
            _ => Self::One(text.parse()?),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn spellings() {
        let spellings = ["80", "8.0", "sm_80", "SM80", "compute_80", "80-real", "80-virtual", "8.0+PTX"];
        for text in spellings {
            assert_eq!(text.parse(), Ok(Arch::plain(80)), "{text}");
        }
        for (text, arch) in [("90a-real", "sm_90a"), ("10.0f", "sm_100f"), ("12.0a+PTX", "sm_120a")] {
            assert_eq!(text.parse::<Arch>().unwrap().to_string(), arch);
        }
        for text in ["", "8", "800", "8.10", "sm_80x", "gfx90a"] {
            assert!(text.parse::<Arch>().is_err(), "{text}");
        }
    }
}
