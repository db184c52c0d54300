//! What `cuda-lsp index crawl` stores, and how it extends the embedded index.
//!
//! The store holds what the pages said and no conclusions, so that a later binary with more headers can weigh it anew.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;

use super::{Entry, Kind, Library, Status};
use crate::{Release, Timeline, table};

const MAGIC: &str = "# cuda-lsp crawled index, format ";
const FORMAT: u32 = 1;
const MANUALS: &str = "# manuals:";
const END: &str = "# end\n";

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum OpenError {
    #[error("it has format {0}, which needs a newer cuda-lsp")]
    Newer(u32),
    #[error("it is damaged")]
    Damaged,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct CrawledName {
    pub kind: Kind,
    pub group: String,
    pub deprecated: bool,
}

/// Every name that one library's manual declares in one release. Only a manual read whole makes one.
pub type Listing = BTreeMap<String, CrawledName>;

#[derive(Debug, Default)]
pub struct Crawled {
    manuals: BTreeSet<(Library, Release)>,
    /// Rows as in `api.tsv`, whose status says what the manuals list.
    rows: String,
}

impl Crawled {
    pub fn open(text: &str) -> Result<Self, OpenError> {
        let mut lines = text.lines();
        match lines.next().and_then(|line| line.strip_prefix(MAGIC)?.parse().ok()) {
            Some(FORMAT) => {}
            Some(format) if format > FORMAT => return Err(OpenError::Newer(format)),
            _ => return Err(OpenError::Damaged),
        }
        let manual = |manual: &str| {
            let (library, release) = manual.split_once('=')?;
            Some((library.parse().ok()?, release.parse().ok()?))
        };
        let manuals =
            lines.next().and_then(|line| line.strip_prefix(MANUALS)?.split_whitespace().map(manual).collect());
        let rows = text.strip_suffix(END).map(|text| table::body(text).to_owned());
        manuals.zip(rows).map(|(manuals, rows)| Self { manuals, rows }).ok_or(OpenError::Damaged)
    }

    pub fn stored_text(&self) -> String {
        let manuals: String = self.manuals.iter().map(|(library, release)| format!(" {library}={release}")).collect();
        format!("{MAGIC}{FORMAT}\n{MANUALS}{manuals}\n{}{END}", self.rows)
    }

    pub fn from_listings(listings: &BTreeMap<(Library, Release), Listing>) -> Self {
        let mut newest: BTreeMap<&str, (Library, &CrawledName)> = BTreeMap::new();
        for ((library, _), listing) in listings {
            newest.extend(listing.iter().map(|(name, declared)| (name.as_str(), (*library, declared))));
        }
        let mut rows = String::new();
        for (name, (library, declared)) in newest {
            let of_library = listings.iter().filter(|((other, _), _)| *other == library);
            let status = of_library.map(|((_, release), listing)| match listing.get(name) {
                Some(declared) if declared.deprecated => (*release, Status::Deprecated),
                Some(_) => (*release, Status::Present),
                None => (*release, Status::Unlisted),
            });
            let (group, status) = (declared.group.clone(), status.collect());
            let _ = writeln!(rows, "{}", Entry { group, status, ..Entry::new(name, library, declared.kind) });
        }
        Self { manuals: listings.keys().copied().collect(), rows }
    }

    pub fn listings(&self) -> BTreeMap<(Library, Release), Listing> {
        let entries: Vec<Entry> = self.rows.lines().filter_map(Entry::from_row).collect();
        let listing = |&(library, release): &(Library, Release)| {
            let listed = entries.iter().filter(|e| e.library == library && e.status_at(release).is_present());
            let names = listed.map(|entry| {
                let deprecated = entry.status_at(release) == Status::Deprecated;
                (entry.name.clone(), CrawledName { kind: entry.kind, group: entry.group.clone(), deprecated })
            });
            ((library, release), names.collect())
        };
        self.manuals.iter().map(listing).collect()
    }

    pub(super) fn releases(&self) -> impl Iterator<Item = Release> {
        self.manuals.iter().map(|(_, release)| *release)
    }

    pub(super) fn names(&self) -> impl Iterator<Item = &str> {
        self.rows.lines().map(|row| table::columns::<1>(row)[0])
    }

    /// Headers win. The manuals fill in what the embedded index does not know, and the releases after it.
    pub(super) fn extend(
        &self,
        name: &str,
        embedded: Option<Entry>,
        releases: &[Release],
        from_headers: &[Release],
    ) -> Option<Entry> {
        let Some(listed) = table::find(&self.rows, name).and_then(Entry::from_row) else { return embedded };
        let newest_headers = from_headers.last().copied();
        let is_new = embedded.is_none() && listed.introduced() > newest_headers;
        let mut previous = Status::Unknown;
        let status = releases.iter().map(|&release| {
            let in_manual = self.manuals.contains(&(listed.library, release)).then(|| listed.status_at(release));
            let known = embedded.as_ref().map(|entry| entry.status_at(release));
            let after_headers = Some(release) > newest_headers;
            previous = match (known, in_manual) {
                (None, _) if is_new && !after_headers => Status::Absent,
                (Some(known), _) if !after_headers && (from_headers.contains(&release) || known.is_present()) => known,
                (Some(Status::Deprecated), Some(Status::Present)) => Status::Deprecated,
                (_, Some(status)) if status.is_present() => status,
                // A manual leaves out some of what the headers have, so only a name that it once had can leave it.
                (Some(known), Some(_)) if listed.introduced() > Some(release) && known != Status::Unknown => known,
                (Some(Status::Absent), Some(_)) => Status::Absent,
                (_, Some(unlisted)) => unlisted,
                (_, None) if after_headers => previous,
                (known, None) => known.unwrap_or(Status::Unknown),
            };
            (release, previous)
        });
        let status: Timeline<Status> = status.collect();
        Some(Entry { status, ..embedded.unwrap_or(listed) })
    }
}
