//! NVIDIA's compatibility rules: what a driver does with one image.

use cuda_lsp_model::{Arch, Release, Suffix, toolkits};

use super::binary::{Code, Image};

/// Their SASS runs on no other GPU, and they run no other's.
const TEGRA: [u16; 6] = [32, 53, 62, 72, 87, 110];
const FIRST_WITH_MINOR_VERSION_COMPATIBILITY: u8 = 11;
const FIRST_WITH_ZSTD: Release = Release::new(12, 4);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Target {
    pub gpu: Arch,
    /// The newest CUDA that the driver supports. Unknown, it is taken to be new enough.
    pub driver: Option<Release>,
}

/// What an image that suits the GPU asks of the driver.
#[derive(Clone, Debug)]
pub(super) struct Demand {
    pub is_native: bool,
    /// Such as "PTX 9.3".
    pub what: String,
    pub oldest_driver: Option<Release>,
}

impl Demand {
    pub fn is_met_by(&self, driver: Option<Release>) -> bool {
        driver.is_none() || driver >= self.oldest_driver
    }

    pub fn text(&self) -> String {
        match self.oldest_driver {
            Some(driver) => format!("{}, which needs a driver for CUDA {driver} or newer", self.what),
            None => self.what.clone(),
        }
    }
}

/// The driver treats sm_101 as sm_110, its later name.
fn renamed(arch: Arch) -> Arch {
    Arch { number: if arch.number == 101 { 110 } else { arch.number }, ..arch }
}

pub(super) fn is_tegra(arch: Arch) -> bool {
    TEGRA.contains(&renamed(arch).number)
}

fn suits(code: Code, gpu: Arch) -> bool {
    let (Code::Sass(arch, _) | Code::Ptx(arch, _) | Code::Tile(arch, _)) = code else { return false };
    let (arch, gpu) = (renamed(arch), renamed(gpu));
    match (code, arch.suffix) {
        (_, Suffix::Specific) => arch.number == gpu.number,
        (Code::Sass(..), _) if is_tegra(arch) || is_tegra(gpu) => arch.number == gpu.number,
        (Code::Sass(..), _) | (_, Suffix::Family) => arch.major() == gpu.major() && arch.number <= gpu.number,
        _ => arch.number <= gpu.number,
    }
}

/// `None` if no driver could run it on this GPU. `is_linked_by_driver` is for relocatable code.
pub(super) fn demand(image: &Image, gpu: Arch, is_linked_by_driver: bool) -> Option<Demand> {
    let (what, oldest_driver) = match image.code {
        code if !suits(code, gpu) => return None,
        Code::Sass(_, None) => ("SASS".to_owned(), None),
        // The driver's linker takes nothing newer than itself.
        Code::Sass(_, Some(toolkit)) if is_linked_by_driver => {
            (format!("relocatable SASS of CUDA {toolkit}"), Some(toolkit))
        }
        Code::Sass(_, Some(toolkit)) => {
            let minor = if toolkit.major >= FIRST_WITH_MINOR_VERSION_COMPATIBILITY { 0 } else { toolkit.minor };
            (format!("SASS of CUDA {toolkit}"), Some(Release::new(toolkit.major, minor)))
        }
        Code::Ptx(_, version) => {
            let newest = toolkits::newest().release;
            let first = toolkits::first_reading(version).unwrap_or(Release::new(newest.major, newest.minor + 1));
            (format!("PTX {version}"), Some(first))
        }
        Code::Tile(_, version) => (format!("Tile IR {version}"), Some(version)),
        Code::Lto | Code::Unknown(_) => return None,
    };
    let is_native = matches!(image.code, Code::Sass(..));
    if image.is_zstd && oldest_driver < Some(FIRST_WITH_ZSTD) {
        let what = format!("{what} compressed with Zstandard");
        return Some(Demand { is_native, what, oldest_driver: Some(FIRST_WITH_ZSTD) });
    }
    Some(Demand { is_native, what, oldest_driver })
}
