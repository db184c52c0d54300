//! Which toolkit header defines which version macro and include guard, itself or through the headers that it includes:
//! `data/headers.tsv` and `data/header_macros.tsv`.

use std::fmt::{self, Write};
use std::ops::{Index, IndexMut};
use std::str::FromStr;
use std::sync::{Arc, LazyLock};

use rustc_hash::FxHashMap;

use crate::{Certainty, Release, Timeline, table};

const HEADERS: &str = include_str!("../data/headers.tsv");
const MACROS: &str = include_str!("../data/header_macros.tsv");

/// nvcc includes it before every CUDA file.
pub const IMPLICIT_HEADER: &str = "cuda_runtime.h";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dialect {
    C,
    Cxx,
    Cuda,
}

impl Dialect {
    pub const ALL: [Self; 3] = [Self::C, Self::Cxx, Self::Cuda];
}

/// One answer for each dialect, written like `-?Y`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ByDialect(pub [Certainty; 3]);

impl ByDialect {
    pub const NEVER: Self = Self([Certainty::No; 3]);
}

#[derive(Clone, Debug)]
pub struct ToolkitHeader {
    pub name: &'static str,
    exists: Timeline<bool>,
    /// The header under which its macros are listed.
    listed_as: &'static str,
    guard: &'static str,
}

impl ToolkitHeader {
    pub fn named(name: &str) -> Option<Self> {
        let [name, exists, listed_as, guard] = table::columns(table::find(table::body(HEADERS), name)?);
        Some(Self { name, exists: exists.parse().expect("headers.tsv is well formed"), listed_as, guard })
    }

    /// The macro by which code can tell that it has been included.
    pub fn guard(&self) -> Option<&'static HeaderMacro> {
        HeaderMacro::named(self.guard)
    }
}

#[derive(Debug, Default)]
pub struct HeaderMacro {
    pub name: &'static str,
    by_header: FxHashMap<&'static str, Arc<Timeline<ByDialect>>>,
}

static TRACKED: LazyLock<FxHashMap<&str, HeaderMacro>> = LazyLock::new(|| {
    let mut tracked: FxHashMap<&str, HeaderMacro> = FxHashMap::default();
    for [header, answers, names] in table::rows(MACROS) {
        let answers = Arc::new(answers.parse::<Timeline<_>>().expect("header_macros.tsv is well formed"));
        for name in names.split(' ') {
            let entry = tracked.entry(name).or_insert_with(|| HeaderMacro { name, ..Default::default() });
            entry.by_header.insert(header, answers.clone());
        }
    }
    tracked
});

/// Does now what the first lookup would do.
pub fn load() {
    LazyLock::force(&TRACKED);
}

impl HeaderMacro {
    pub fn named(name: &str) -> Option<&'static Self> {
        TRACKED.get(name)
    }

    pub fn all() -> impl Iterator<Item = &'static Self> {
        TRACKED.values()
    }

    /// Otherwise it is an include guard or a like mark, whose value means nothing.
    pub fn is_version(&self) -> bool {
        self.name.contains("_VER")
    }

    /// Whether any header of the release may define it.
    pub fn exists_in(&self, release: Release) -> bool {
        let nearest = nearest_read(release);
        self.by_header.values().any(|answers| answers.at(nearest) != Some(&ByDialect::NEVER))
    }

    /// How surely including `header` defines it. `None` if the release has no such header, so that it is another's.
    pub fn defined_by(&self, header: &ToolkitHeader, release: Release, dialect: Dialect) -> Option<Certainty> {
        let nearest = nearest_read(release);
        header.exists.at(nearest).filter(|exists| **exists)?;
        let answers = self.by_header.get(header.listed_as).and_then(|answers| answers.at(nearest));
        let answer = answers.map_or(Certainty::No, |answers| answers[dialect]);
        // Every release has had these two headers, with the one version macro in each.
        let is_lasting = matches!(header.name, "cuda.h" | "cuda_runtime_api.h" | IMPLICIT_HEADER) && self.is_version();
        let is_certain = nearest == release || is_lasting;
        Some(if is_certain { answer } else { answer.clamp(Certainty::Unlikely, Certainty::Likely) })
    }
}

fn nearest_read(release: Release) -> Release {
    static READ: LazyLock<Vec<Release>> = LazyLock::new(|| table::listed(HEADERS, "# read:"));
    *READ.iter().rfind(|read| **read <= release).unwrap_or(&READ[0])
}

impl Index<Dialect> for ByDialect {
    type Output = Certainty;

    fn index(&self, dialect: Dialect) -> &Certainty {
        &self.0[dialect as usize]
    }
}

impl IndexMut<Dialect> for ByDialect {
    fn index_mut(&mut self, dialect: Dialect) -> &mut Certainty {
        &mut self.0[dialect as usize]
    }
}

impl FromStr for ByDialect {
    type Err = ();

    fn from_str(text: &str) -> Result<Self, ()> {
        let letters: [u8; 3] = text.as_bytes().try_into().map_err(drop)?;
        Ok(Self(letters.map(|letter| match letter {
            b'Y' => Certainty::Yes,
            b'-' => Certainty::No,
            _ => Certainty::Maybe,
        })))
    }
}

impl fmt::Display for ByDialect {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.iter().try_for_each(|answer| match answer {
            Certainty::Yes => f.write_char('Y'),
            Certainty::No => f.write_char('-'),
            _ => f.write_char('?'),
        })
    }
}
