//! The device functions, types and headers that some architecture or release lacks: `data/device.tsv`.

use std::fmt;
use std::str::FromStr;
use std::sync::LazyLock;

use rustc_hash::FxHashMap;

use crate::{Arch, Certainty, Release, Timeline, table};

const TABLE: &str = include_str!("../data/device.tsv");

/// Architectures by number, written `53..`, `..70`, `..` or `0..0` for none.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ArchSpan {
    pub from: Option<u16>,
    pub before: Option<u16>,
}

impl ArchSpan {
    pub const ALL: Self = Self { from: None, before: None };
    pub const NONE: Self = Self { from: Some(0), before: Some(0) };

    pub fn contains(self, arch: Arch) -> bool {
        self.from.is_none_or(|from| from <= arch.number) && self.before.is_none_or(|before| arch.number < before)
    }
}

/// One release's answer, written `DECLARED/ASSEMBLED`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Availability {
    /// Elsewhere the C++ front end refuses any use, called or not.
    pub declared: ArchSpan,
    /// Elsewhere the build fails if a kernel reaches the use.
    pub assembled: ArchSpan,
}

#[derive(Debug)]
pub struct DeviceFeature {
    /// A function or type, `<header>`, or `nvcuda::wmma::fragment`.
    pub name: &'static str,
    /// A function's parameter types, or the template arguments that matter.
    pub parameters: Vec<&'static str>,
    pub header: &'static str,
    availability: Timeline<Availability>,
}

impl DeviceFeature {
    /// How sure it is that `release` gives an answer for which `fails` holds. Only a probed release, or one between
    /// two that agree, is certain.
    pub fn fails(&self, release: Release, fails: impl Fn(Availability) -> bool) -> Certainty {
        let probed = probed_releases();
        let answer = |release: &Release| self.availability.at(*release).copied().is_some_and(&fails);
        let before = probed.iter().rfind(|other| **other <= release).map(answer);
        match (before, probed.iter().find(|other| **other >= release).map(answer)) {
            (Some(true), Some(true)) => Certainty::Yes,
            (Some(true), None) | (None, Some(true)) => Certainty::Likely,
            _ => Certainty::No,
        }
    }

    /// The answer of the nearest probed release.
    pub fn availability(&self, release: Release) -> Availability {
        *self.availability.at(release).unwrap_or(&self.availability.changes()[0].1)
    }

    pub fn changes(&self) -> &[(Release, Availability)] {
        self.availability.changes()
    }
}

pub fn probed_releases() -> &'static [Release] {
    static PROBED: LazyLock<Vec<Release>> = LazyLock::new(|| table::listed(TABLE, "# probed:"));
    &PROBED
}

static FEATURES: LazyLock<FxHashMap<&str, Vec<DeviceFeature>>> = LazyLock::new(|| {
    let mut features: FxHashMap<_, Vec<_>> = FxHashMap::default();
    for [name, parameters, header, availability] in table::rows(TABLE) {
        let availability = availability.parse().expect("device.tsv is well formed");
        let parameters = parameters.split_terminator(", ").collect();
        features.entry(name).or_default().push(DeviceFeature { name, parameters, header, availability });
    }
    features
});

static BY_LAST_WORD: LazyLock<FxHashMap<&str, Vec<&str>>> = LazyLock::new(|| {
    let mut names: FxHashMap<&str, Vec<&str>> = FxHashMap::default();
    for name in FEATURES.keys() {
        names.entry(name.rsplit("::").next().unwrap_or(name)).or_default().push(name);
    }
    names
});

/// Does now what the first lookup would do.
pub fn load() {
    LazyLock::force(&BY_LAST_WORD);
}

/// Every overload of a name of which at least one is missing somewhere.
pub fn overloads(name: &str) -> &'static [DeviceFeature] {
    FEATURES.get(name).map_or(&[], Vec::as_slice)
}

/// Those of the 16-bit floats that some cell lacks.
pub fn operators() -> impl Iterator<Item = &'static DeviceFeature> {
    static OPERATORS: LazyLock<Vec<&DeviceFeature>> =
        LazyLock::new(|| FEATURES.values().flatten().filter(|feature| feature.name.starts_with("operator")).collect());
    OPERATORS.iter().copied()
}

/// The constructors that make one of the 16-bit floats of an integer. Their name is `operator` and that of the type.
pub fn conversions_to(name: &str) -> &'static [DeviceFeature] {
    overloads(&format!("operator {name}"))
}

/// The features whose names end in `word`, as `nvcuda::wmma::fragment` does in `fragment`.
pub fn names_ending_in(word: &str) -> &'static [&'static str] {
    BY_LAST_WORD.get(word).map_or(&[], Vec::as_slice)
}

impl FromStr for Availability {
    type Err = ();

    fn from_str(text: &str) -> Result<Self, ()> {
        let span = |text: &str| {
            let (from, before) = text.split_once("..")?;
            Some(ArchSpan { from: from.parse().ok(), before: before.parse().ok() })
        };
        let (declared, assembled) = text.split_once('/').ok_or(())?;
        Ok(Self { declared: span(declared).ok_or(())?, assembled: span(assembled).ok_or(())? })
    }
}

impl fmt::Display for Availability {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let end = |end: Option<u16>| end.map(|number| number.to_string()).unwrap_or_default();
        let span = |span: ArchSpan| format!("{}..{}", end(span.from), end(span.before));
        write!(f, "{}/{}", span(self.declared), span(self.assembled))
    }
}
