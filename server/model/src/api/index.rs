//! Looks names up in the embedded table, extended by what the user crawled.

use std::borrow::Cow;
use std::sync::OnceLock;

use rustc_hash::FxHashMap;

use super::{Crawled, Entry};
use crate::{Release, table};

const TABLE: &str = include_str!("../../data/api.tsv");

#[derive(Debug)]
pub struct ApiIndex {
    names: OnceLock<Names>,
    releases: Vec<Release>,
    from_headers: Vec<Release>,
    crawled: Crawled,
}

#[derive(Debug, Default)]
struct Names {
    rows: FxHashMap<Cow<'static, str>, Row>,
    /// The whole names of fields, by their last part.
    fields: FxHashMap<&'static str, Vec<&'static str>>,
}

/// Parsed when it is first asked for.
#[derive(Debug, Default)]
struct Row {
    /// Empty for a name that only a crawl found.
    embedded: &'static str,
    entry: OnceLock<Option<Box<Entry>>>,
}

impl Default for ApiIndex {
    fn default() -> Self {
        Self::new(Crawled::default())
    }
}

impl ApiIndex {
    pub fn new(crawled: Crawled) -> Self {
        let mut releases: Vec<Release> = table::listed(TABLE, "# releases:");
        releases.extend(crawled.releases());
        releases.sort();
        releases.dedup();
        Self { names: OnceLock::new(), releases, from_headers: table::listed(TABLE, "# from headers:"), crawled }
    }

    /// Oldest first.
    pub fn releases(&self) -> &[Release] {
        &self.releases
    }

    /// The releases whose headers were read.
    pub fn releases_from_headers(&self) -> &[Release] {
        &self.from_headers
    }

    /// Does now what the first lookup would do.
    pub fn load(&self) {
        self.lookup();
    }

    fn lookup(&self) -> &Names {
        self.names.get_or_init(|| {
            let (mut names, rows) = (Names::default(), Vec::from_iter(table::keyed(TABLE)));
            names.rows.reserve(rows.len());
            for (name, embedded) in rows {
                names.rows.insert(name.into(), Row { embedded, ..Row::default() });
                if let Some((_, field)) = name.rsplit_once('.') {
                    names.fields.entry(field).or_default().push(name);
                }
            }
            for name in self.crawled.names() {
                names.rows.entry(name.to_owned().into()).or_default();
            }
            names
        })
    }

    pub fn get(&self, name: &str) -> Option<&Entry> {
        let row = self.lookup().rows.get(name)?;
        let parse = || self.crawled.extend(name, Entry::from_row(row.embedded), &self.releases, &self.from_headers);
        row.entry.get_or_init(|| parse().map(Box::new)).as_deref()
    }

    /// Sorted.
    pub fn names(&self) -> Vec<&str> {
        let mut names: Vec<&str> = self.lookup().rows.keys().map(Cow::as_ref).collect();
        names.sort_unstable();
        names
    }

    pub fn entries(&self) -> impl Iterator<Item = &Entry> {
        self.names().into_iter().filter_map(|name| self.get(name))
    }

    /// The fields of all structures that have one of this name.
    pub fn fields_named(&self, field: &str) -> impl Iterator<Item = &Entry> {
        self.lookup().fields.get(field).into_iter().flatten().filter_map(|name| self.get(name))
    }

    /// Names that someone who typed `name` may have meant, the nearest first.
    pub fn near(&self, name: &str, most: usize) -> Vec<&str> {
        let typed = name.to_ascii_lowercase();
        let distance = |candidate: &str| {
            let candidate = candidate.to_ascii_lowercase();
            if candidate.rsplit(['.', ':']).next() == Some(&typed) {
                return Some(0);
            }
            let extra = candidate.len().abs_diff(typed.len());
            let allowed = 1 + typed.len() / 6;
            let edits = (extra <= allowed).then(|| strsim::osa_distance(&typed, &candidate));
            let part = typed.len() >= 5 && candidate.contains(&typed);
            edits.filter(|edits| *edits <= allowed).or(part.then_some(allowed + extra))
        };
        let mut near: Vec<_> = self.names().into_iter().filter_map(|name| Some((distance(name)?, name))).collect();
        near.sort_unstable();
        near.into_iter().take(most).map(|(_, name)| name).collect()
    }
}
