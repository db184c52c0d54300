//! What a scan finds: binaries hold modules, and a module holds the same code in several images.

use std::collections::BTreeMap;

use cuda_lsp_model::toolkits::IsaVersion;
use cuda_lsp_model::{Arch, Release};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Code {
    /// With the toolkit that made it, if that is known.
    Sass(Arch, Option<Release>),
    Ptx(Arch, IsaVersion),
    /// The bytecode of tile kernels, whose version is a CUDA release.
    Tile(Arch, Release),
    /// Input for link-time optimisation, which no driver loads.
    Lto,
    /// The number that the fatbin gives as its kind.
    Unknown(u16),
}

/// How much a program can depend on an image.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Holds {
    /// Such as the module that nvcc's link step adds. No program notices whether it loads.
    Nothing,
    /// A header can leave them in a file of host code, which then never uses them.
    Variables,
    /// Or managed variables, which are loaded at the start. An image that was not opened counts as this.
    Functions,
}

#[derive(Clone, Copy, Debug)]
pub struct Image {
    pub(super) code: Code,
    pub(super) holds: Holds,
    /// Compressed with Zstandard, which older drivers cannot unpack.
    pub(super) is_zstd: bool,
}

impl From<Code> for Image {
    fn from(code: Code) -> Self {
        Self { code, holds: Holds::Functions, is_zstd: false }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) enum Role {
    /// Needs no device link.
    #[default]
    Whole,
    /// Input of the device link. It stays in the linked file, where the driver can link it again.
    Relocatable,
    /// Output of the device link.
    Linked,
}

/// The driver picks one of its images.
#[derive(Clone, Debug, Default)]
pub struct Module {
    pub(super) images: Vec<Image>,
    pub(super) role: Role,
    /// Relocatable code beside loadable code, which cuobjdump does not list either.
    pub(super) is_unlisted: bool,
}

impl Module {
    pub fn new(images: Vec<Image>) -> Self {
        Self { images, ..Self::default() }
    }

    pub(super) fn holds(&self) -> Holds {
        self.images.iter().map(|image| image.holds).max().unwrap_or(Holds::Nothing)
    }
}

#[derive(Debug, Default)]
pub struct Binary {
    /// Its name inside a wheel; empty for the file itself.
    pub member: String,
    pub modules: Vec<Module>,
    /// A cubin, fatbin or PTX file, which a program has to choose and load.
    pub(super) is_bare: bool,
    /// Of a cubin or PTX file, sorted.
    pub(super) functions: Vec<String>,
}

impl Binary {
    pub fn listed_modules(&self) -> impl Iterator<Item = &Module> {
        self.modules.iter().filter(|module| !module.is_unlisted && !module.images.is_empty())
    }

    pub fn has_code(&self) -> bool {
        self.listed_modules().next().is_some()
    }

    fn codes(&self) -> impl Iterator<Item = Code> {
        self.listed_modules().flat_map(|module| &module.images).map(|image| image.code)
    }

    pub fn sass(&self) -> BTreeMap<Arch, usize> {
        tally(self.codes().filter_map(|code| if let Code::Sass(arch, _) = code { Some(arch) } else { None }))
    }

    pub fn ptx(&self) -> BTreeMap<Arch, usize> {
        tally(self.codes().filter_map(|code| if let Code::Ptx(arch, _) = code { Some(arch) } else { None }))
    }

    /// The images that are neither SASS nor PTX, by the name of their kind.
    pub fn other(&self) -> BTreeMap<String, usize> {
        tally(self.codes().filter_map(|code| match code {
            Code::Sass(..) | Code::Ptx(..) => None,
            Code::Tile(..) => Some("Tile IR".to_owned()),
            Code::Lto => Some("LTO IR".to_owned()),
            Code::Unknown(kind) => Some(format!("kind {kind}")),
        }))
    }
}

fn tally<T: Ord>(items: impl Iterator<Item = T>) -> BTreeMap<T, usize> {
    let mut counts = BTreeMap::new();
    for item in items {
        *counts.entry(item).or_default() += 1;
    }
    counts
}
