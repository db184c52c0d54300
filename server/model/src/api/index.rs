//! Looks names up in the embedded tables, extended by what the user crawled.

use std::borrow::Cow;
use std::sync::{Arc, OnceLock};

use rustc_hash::FxHashMap;

use super::shelf::{MAIN, SHELVES, shelf_of};
use super::{Crawled, Entry, Library};
use crate::{Release, Spellings, table};

/// Cheap to clone.
#[derive(Clone, Debug)]
pub struct ApiIndex {
    /// One for each of [`SHELVES`].
    shelves: Arc<[OnceLock<Names>]>,
    releases: Vec<Release>,
    from_headers: Vec<Release>,
    crawled: Arc<Crawled>,
}

#[derive(Debug, Default)]
struct Names {
    rows: FxHashMap<Cow<'static, str>, Row>,
    /// The whole names of fields, by their last part.
    fields: FxHashMap<&'static str, Vec<&'static str>>,
    /// For completion, which would otherwise compare each name with what is typed.
    spellings: OnceLock<Spellings>,
}

impl Names {
    fn spellings(&self) -> &Spellings {
        self.spellings.get_or_init(|| Spellings::of(self.rows.keys().map(Cow::as_ref)))
    }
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
        let main = SHELVES[MAIN].text;
        let mut releases: Vec<Release> = table::listed(main, "# releases:");
        releases.extend(crawled.releases());
        releases.sort();
        releases.dedup();
        let shelves = SHELVES.iter().map(|_| OnceLock::new()).collect();
        Self { shelves, releases, from_headers: table::listed(main, "# from headers:"), crawled: crawled.into() }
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
        self.shelf(MAIN);
    }

    fn shelf(&self, position: usize) -> &Names {
        self.shelves[position].get_or_init(|| {
            let (mut names, rows) = (Names::default(), Vec::from_iter(table::keyed(SHELVES[position].text)));
            names.rows.reserve(rows.len());
            for (name, embedded) in rows {
                names.rows.insert(name.into(), Row { embedded, ..Row::default() });
                if let Some((_, field)) = name.rsplit_once('.').filter(|_| !name.starts_with('<')) {
                    names.fields.entry(field).or_default().push(name);
                }
            }
            for name in self.crawled.names().filter(|name| shelf_of(name) == position) {
                names.rows.entry(name.to_owned().into()).or_default();
            }
            names
        })
    }

    pub fn get(&self, name: &str) -> Option<&Entry> {
        let row = self.shelf(shelf_of(name)).rows.get(name)?;
        let parse = || self.crawled.extend(name, Entry::from_row(row.embedded), &self.releases, &self.from_headers);
        row.entry.get_or_init(|| parse().map(Box::new)).as_deref()
    }

    /// One of the toolkit's headers, by the name under which it is included.
    pub fn header(&self, name: &str) -> Option<&Entry> {
        self.get(&format!("<{name}>"))
    }

    /// The headers that have the same file name as `name`, in other folders.
    pub fn namesakes_of_header(&self, name: &str) -> Vec<&Entry> {
        let file_name = |path: &'_ str| path.trim_matches(['<', '>']).rsplit('/').next().map(str::to_owned);
        let all = self.shelf(shelf_of("<")).rows.keys();
        let alike = all.filter(|other| file_name(other) == file_name(name)).filter_map(|other| self.get(other));
        alike.filter(|other| other.header != name).collect()
    }

    /// Sorted.
    pub fn names(&self) -> Vec<&str> {
        let all = (0..SHELVES.len()).flat_map(|position| self.shelf(position).rows.keys());
        let mut names: Vec<&str> = all.map(Cow::as_ref).collect();
        names.sort_unstable();
        names
    }

    /// The names with `part` in them in any case, on the main table and on that which holds the names that begin with
    /// `start`. In no order.
    pub fn names_beside(&self, start: &str, part: &str) -> Vec<&str> {
        let own = Some(shelf_of(start)).filter(|position| *position != MAIN);
        let main = Some(MAIN).filter(|_| !start.starts_with('<') && !start.contains("::"));
        main.into_iter().chain(own).flat_map(|position| self.shelf(position).spellings().having(part)).collect()
    }

    /// Quicker than [`get`](Self::get), since the row is not parsed.
    pub fn library_of(&self, name: &str) -> Option<Library> {
        let [_, library] = table::columns(self.shelf(shelf_of(name)).rows.get(name)?.embedded);
        library.parse().ok().or_else(|| Some(self.get(name)?.library))
    }

    pub fn entries(&self) -> impl Iterator<Item = &Entry> {
        self.names().into_iter().filter_map(|name| self.get(name))
    }

    /// The fields of all structures that have one of this name. Fields have everyday names, so a library with a table
    /// of its own counts only if it `is_included`.
    pub fn fields_named(&self, field: &str, is_included: impl Fn(Library) -> bool) -> impl Iterator<Item = &Entry> {
        let counts = move |at: &usize| *at == MAIN || SHELVES[*at].library.is_some_and(&is_included);
        let names = (0..SHELVES.len()).filter(counts).filter_map(move |at| self.shelf(at).fields.get(field));
        names.flatten().filter_map(|name| self.get(name))
    }

    /// Whether it has a field under the name of this structure. That takes a search of a whole table.
    pub fn has_fields(&self, record: &str) -> bool {
        let mut fields = self.shelf(shelf_of(record)).fields.values().flatten();
        fields.any(|field| field.strip_prefix(record).is_some_and(|rest| rest.starts_with('.')))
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
