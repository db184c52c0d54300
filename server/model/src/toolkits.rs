//! What each release's compiler builds: `data/toolkits.tsv`.

use std::fmt;
use std::str::FromStr;
use std::sync::LazyLock;

use crate::{Arch, ArchRequest, Release, Suffix, table};

/// A version of the PTX instruction set, as in `.version 8.5`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct IsaVersion(pub u8, pub u8);

impl FromStr for IsaVersion {
    type Err = ();

    fn from_str(text: &str) -> Result<Self, ()> {
        let (major, minor) = text.split_once('.').ok_or(())?;
        Ok(Self(major.parse().map_err(drop)?, minor.parse().map_err(drop)?))
    }
}

impl fmt::Display for IsaVersion {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}", self.0, self.1)
    }
}

#[derive(Clone, Debug)]
pub struct Toolkit {
    pub release: Release,
    /// The newest PTX that it reads.
    pub isa: IsaVersion,
    pub default_arch: Arch,
    pub archs: Vec<Arch>,
    pub deprecated: Vec<Arch>,
}

static TOOLKITS: LazyLock<Vec<Toolkit>> = LazyLock::new(|| {
    let archs = |list: &str| list.split_whitespace().map(|arch| arch.parse().ok()).collect::<Option<Vec<Arch>>>();
    table::rows(include_str!("../data/toolkits.tsv"))
        .map(|[release, _source, isa, default_arch, built, deprecated]| {
            Some(Toolkit {
                release: release.parse().ok()?,
                isa: isa.parse().ok()?,
                default_arch: default_arch.parse().ok()?,
                archs: archs(built)?,
                deprecated: archs(deprecated)?,
            })
        })
        .collect::<Option<_>>()
        .expect("toolkits.tsv is well formed")
});

/// Oldest first.
pub fn all() -> &'static [Toolkit] {
    &TOOLKITS
}

/// Oldest first.
pub fn releases() -> Vec<Release> {
    all().iter().map(|toolkit| toolkit.release).collect()
}

pub fn first_reading(version: IsaVersion) -> Option<Release> {
    all().iter().find(|toolkit| toolkit.isa >= version).map(|toolkit| toolkit.release)
}

pub fn newest() -> &'static Toolkit {
    &TOOLKITS[TOOLKITS.len() - 1]
}

/// The release's own row, or the nearest one before it.
pub fn of(release: Release) -> &'static Toolkit {
    &TOOLKITS[TOOLKITS.partition_point(|toolkit| toolkit.release <= release).saturating_sub(1)]
}

/// Every architecture that some release builds.
pub fn known_archs() -> &'static [Arch] {
    static KNOWN: LazyLock<Vec<Arch>> = LazyLock::new(|| {
        let archs: std::collections::BTreeSet<_> = all().iter().flat_map(|toolkit| &toolkit.archs).collect();
        archs.into_iter().copied().collect()
    });
    &KNOWN
}

/// A release newer than the table is given the benefit of the doubt on architectures newer than the table.
pub fn builds(release: Release, arch: Arch) -> bool {
    of(release).archs.contains(&arch) || (release > newest().release && !known_archs().contains(&arch))
}

pub fn deprecates(release: Release, arch: Arch) -> bool {
    of(release).deprecated.contains(&arch)
}

/// The releases that build `arch`, oldest first.
pub fn building(arch: Arch) -> Vec<Release> {
    all().iter().filter(|toolkit| toolkit.archs.contains(&arch)).map(|toolkit| toolkit.release).collect()
}

/// What `request` means to one release. `native` is the caller's to resolve.
pub fn expand(request: ArchRequest, release: Release) -> Vec<Arch> {
    let archs = &of(release).archs;
    let plain = archs.iter().copied().filter(|arch| arch.suffix == Suffix::None);
    match request {
        ArchRequest::One(arch) => vec![arch],
        ArchRequest::All => plain.collect(),
        ArchRequest::AllMajor => plain.filter(|arch| arch.number % 10 == 0 || *arch == archs[0]).collect(),
        ArchRequest::Native => Vec::new(),
    }
}
