//! Lists the GPU code in built binaries by reading their containers. Nothing is run, loaded or decompressed.

mod containers;
mod fatbin;
mod verdict;

use std::collections::BTreeMap;
use std::path::Path;

use cuda_lsp_model::Arch;
use cuda_lsp_model::toolkits::IsaVersion;

pub use verdict::{Runs, Verdict, verdict};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Image {
    Sass(Arch),
    Ptx(Arch, IsaVersion),
    /// Input for link-time optimisation, which no driver loads.
    Intermediate,
}

/// A binary with GPU code. The driver picks one image from each module.
#[derive(Debug, Default)]
pub struct Binary {
    /// Its name inside a wheel; empty for the file itself.
    pub member: String,
    pub modules: Vec<Vec<Image>>,
}

#[derive(Debug, Default)]
pub struct Scan {
    /// False for a file of no format that can hold GPU code.
    pub is_known: bool,
    pub binaries: Vec<Binary>,
    pub problems: Vec<String>,
}

impl Binary {
    fn count(&self, arch: impl Fn(Image) -> Option<Arch>) -> BTreeMap<Arch, usize> {
        let mut counts = BTreeMap::new();
        self.modules
            .iter()
            .flatten()
            .filter_map(|image| arch(*image))
            .for_each(|arch| *counts.entry(arch).or_default() += 1);
        counts
    }

    pub fn sass(&self) -> BTreeMap<Arch, usize> {
        self.count(|image| if let Image::Sass(arch) = image { Some(arch) } else { None })
    }

    pub fn ptx(&self) -> BTreeMap<Arch, usize> {
        self.count(|image| if let Image::Ptx(arch, _) = image { Some(arch) } else { None })
    }
}

pub fn scan(path: &Path) -> Scan {
    let mut scan = Scan::default();
    if let Err(error) = containers::read_file(path, &mut scan) {
        scan.problems.push(format!("{error:#}"));
    }
    scan
}
