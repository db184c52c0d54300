//! Looks names up in the embedded table, extended by what the user crawled.

use std::collections::HashMap;
use std::sync::LazyLock;

use super::{Crawled, Entry, Kind};
use crate::{Release, table};

const TABLE: &str = include_str!("../../data/api.tsv");

#[derive(Debug)]
pub struct ApiIndex {
    rows: &'static str,
    releases: Vec<Release>,
    from_headers: Vec<Release>,
    crawled: Crawled,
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
        Self { rows: table::body(TABLE), releases, from_headers: table::listed(TABLE, "# from headers:"), crawled }
    }

    /// Oldest first.
    pub fn releases(&self) -> &[Release] {
        &self.releases
    }

    /// The releases whose headers were read.
    pub fn releases_from_headers(&self) -> &[Release] {
        &self.from_headers
    }

    pub fn get(&self, name: &str) -> Option<Entry> {
        let embedded = table::find(self.rows, name).and_then(Entry::from_row);
        self.crawled.extend(name, embedded, &self.releases, &self.from_headers)
    }

    pub fn names(&self) -> Vec<&str> {
        let embedded = self.rows.lines().map(|row| table::columns::<1>(row)[0]);
        let mut names: Vec<&str> = embedded.chain(self.crawled.names()).collect();
        names.sort_unstable();
        names.dedup();
        names
    }

    pub fn entries(&self) -> impl Iterator<Item = Entry> {
        self.names().into_iter().filter_map(|name| self.get(name))
    }

    /// The full names of the fields called `field`, such as `cudaDeviceProp.clockRate` for `clockRate`.
    pub fn fields_called(&self, field: &str) -> &'static [&'static str] {
        static FIELDS: LazyLock<HashMap<&str, Vec<&str>>> = LazyLock::new(|| {
            let mut fields: HashMap<_, Vec<_>> = HashMap::new();
            for [name, _, kind] in table::rows(TABLE) {
                if let Some((_, field)) = name.rsplit_once('.').filter(|_| kind == Kind::Field.as_str()) {
                    fields.entry(field).or_default().push(name);
                }
            }
            fields
        });
        FIELDS.get(field).map_or(&[], Vec::as_slice)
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
