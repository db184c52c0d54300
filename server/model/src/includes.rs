//! Which header leads to which in each release, and which of them declare a name: `data/includes.tsv`,
//! `data/declarers.tsv` and `data/header_conflicts.tsv`.

use std::collections::VecDeque;
use std::fmt;
use std::ops::{BitAnd, BitOr, BitOrAssign};
use std::sync::{Arc, LazyLock, Mutex, PoisonError};

use rustc_hash::FxHashMap;

use crate::api::Entry;
use crate::{Release, table};

const INCLUDES: &str = include_str!("../data/includes.tsv");
const DECLARERS: &str = include_str!("../data/declarers.tsv");
const CONFLICTS: &str = include_str!("../data/header_conflicts.tsv");

/// The releases that the tables speak of, oldest first.
pub fn releases_read() -> &'static [Release] {
    static READ: LazyLock<Vec<Release>> = LazyLock::new(|| table::listed(INCLUDES, "# read:"));
    &READ
}

/// Some of [`releases_read`], written with one letter for each: `YYY--`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Releases(u64);

impl Releases {
    pub fn such_that(is_member: impl Fn(Release) -> bool) -> Self {
        Self::of_flags(releases_read().iter().map(|release| is_member(*release)))
    }

    fn of_flags(flags: impl Iterator<Item = bool>) -> Self {
        Self(flags.enumerate().fold(0, |bits, (position, flag)| bits | u64::from(flag) << position))
    }

    fn parse(text: &str) -> Self {
        Self::of_flags(text.bytes().map(|letter| letter == b'Y'))
    }

    pub fn contains(self, release: Release) -> bool {
        releases_read().binary_search(&release).is_ok_and(|position| self.0 >> position & 1 == 1)
    }

    pub fn newest(self) -> Option<Release> {
        releases_read().iter().copied().rfind(|release| self.contains(*release))
    }

    pub fn is_empty(self) -> bool {
        self.0 == 0
    }

    pub fn without(self, other: Self) -> Self {
        Self(self.0 & !other.0)
    }
}

impl BitOr for Releases {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

impl BitOrAssign for Releases {
    fn bitor_assign(&mut self, other: Self) {
        self.0 |= other.0;
    }
}

impl BitAnd for Releases {
    type Output = Self;

    fn bitand(self, other: Self) -> Self {
        Self(self.0 & other.0)
    }
}

impl fmt::Display for Releases {
    /// `11.8 to 12.6 and 13.0`.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&crate::words::runs(releases_read(), |release| self.contains(*release)))
    }
}

/// A header, with the releases in which something holds of it.
#[derive(Clone, Copy, Debug)]
pub struct HeaderIn {
    pub header: &'static str,
    pub releases: Releases,
}

/// What a header includes, itself among them.
fn included_by(header: &str) -> Vec<HeaderIn> {
    let mut included = Vec::new();
    for row in table::rows_of(INCLUDES, header) {
        let [_, releases, headers] = table::columns(row);
        let releases = Releases::parse(releases);
        included.extend(headers.split(' ').map(|header| HeaderIn { header, releases }));
    }
    included
}

/// What has been worked out so far. Most programs need few of the table's rows.
#[derive(Default)]
struct Graph {
    included: FxHashMap<&'static str, Vec<HeaderIn>>,
    reaches: FxHashMap<&'static str, Arc<Reach>>,
}

/// The headers that including one may lead to, under any language, standard and pass.
#[derive(Debug)]
pub struct Reach {
    /// The header itself, with the releases in which we know what it includes.
    pub start: HeaderIn,
    reached: FxHashMap<&'static str, Releases>,
}

impl Reach {
    /// `None` unless it is a header that programs include, of the toolkit or of the standard library.
    pub fn of(header: &str) -> Option<Arc<Self>> {
        static GRAPH: LazyLock<Mutex<Graph>> = LazyLock::new(Mutex::default);
        let mut graph = GRAPH.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(known) = graph.reaches.get(header) {
            return Some(known.clone());
        }
        let start = included_by(header).into_iter().find(|included| included.header == header)?;
        let mut reached: FxHashMap<&str, Releases> = FxHashMap::default();
        let mut pending = VecDeque::from([start]);
        while let Some(HeaderIn { header, releases }) = pending.pop_front() {
            let known = reached.entry(header).or_default();
            let new = releases.without(*known);
            if new.is_empty() {
                continue;
            }
            *known |= new;
            let included = graph.included.entry(header).or_insert_with(|| included_by(header));
            pending.extend(included.iter().map(|next| HeaderIn { header: next.header, releases: next.releases & new }));
        }
        let reach = Arc::new(Self { start, reached });
        graph.reaches.insert(start.header, reach.clone());
        Some(reach)
    }

    /// The releases in which including the header declares the name.
    pub fn declares(&self, name: &Declarers) -> Releases {
        let reached = |one: &HeaderIn| self.reached.get(one.header).copied().unwrap_or_default() & one.releases;
        name.headers.iter().fold(Releases::default(), |all, one| all | reached(one))
    }
}

/// Where a name is declared.
#[derive(Clone, Debug)]
pub struct Declarers {
    pub headers: Vec<HeaderIn>,
    /// The headers that a program should include for it, the best first.
    pub to_include: Vec<&'static str>,
    /// It is the standard library's, whose headers include each other differently from one host compiler to the next.
    pub is_standard: bool,
}

impl Declarers {
    /// For the names that some header has begun or ceased to bring along, other than those of the C APIs.
    pub fn of(name: &str) -> Option<Self> {
        let [_, owner, to_include, headers] = table::columns(table::find(table::body(DECLARERS), name)?);
        let declarer = |text: &'static str| {
            let (releases, header) = text.split_once(':')?;
            Some(HeaderIn { header, releases: Releases::parse(releases) })
        };
        Some(Self {
            headers: headers.split(' ').filter_map(declarer).collect(),
            to_include: to_include.split_whitespace().collect(),
            is_standard: owner == "standard",
        })
    }

    /// For a function or an enumerator of a C API, which has one header in all the releases that have it.
    pub fn of_entry(entry: &Entry) -> Option<Self> {
        let own = Reach::of(&entry.header)?.start;
        let releases = own.releases & Releases::such_that(|release| entry.status_at(release).is_present());
        // NVTX's older version has the same headers in the top folder.
        let older = own.header.strip_prefix("nvtx3/");
        let headers = [own.header].into_iter().chain(older).map(|header| HeaderIn { header, releases }).collect();
        let public = match own.header {
            "cublas_api.h" => "cublas_v2.h",
            "driver_types.h" | "cuda_runtime_api.h" => "cuda_runtime.h",
            other => other,
        };
        Some(Self { headers, to_include: vec![public], is_standard: false })
    }

    /// Whether [`Self::of`] knows a name that stands in no namespace. Quick enough for every word of a file.
    pub fn has_global(name: &str) -> bool {
        static NAMES: LazyLock<rustc_hash::FxHashSet<&str>> = LazyLock::new(|| {
            let line = DECLARERS.lines().find_map(|line| line.strip_prefix("# global:"));
            line.unwrap_or("").split_whitespace().collect()
        });
        NAMES.contains(name)
    }

    pub fn releases(&self) -> Releases {
        self.headers.iter().fold(Releases::default(), |all, one| all | one.releases)
    }
}

/// The headers after which `header` stops the build.
pub fn conflicts_of(header: &str) -> Vec<HeaderIn> {
    let start = format!("{header}\t");
    let conflict = |row: &'static str| {
        let [_, earlier, releases] = table::columns(row);
        HeaderIn { header: earlier, releases: Releases::parse(releases) }
    };
    table::starting_with(table::body(CONFLICTS), &start).map(conflict).collect()
}
