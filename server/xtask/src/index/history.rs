//! `api.tsv` unfolded to one state for each name and release, so that a release can be rewritten.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;

use anyhow::{Context, Result};
use cuda_lsp_model::api::{Entry, Status};
use cuda_lsp_model::{Release, words};

use super::headers;
use crate::paths;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct State {
    pub status: Status,
    pub detail: String,
    pub overloads: String,
}

impl From<Status> for State {
    fn from(status: Status) -> Self {
        Self { status, detail: String::new(), overloads: String::new() }
    }
}

#[derive(Clone, Debug)]
pub struct Name {
    /// Its timelines are unused: `states` has them.
    pub entry: Entry,
    pub states: BTreeMap<Release, State>,
}

/// What one release's headers declare.
pub type Snapshot = BTreeMap<String, (Entry, State)>;

pub struct History {
    pub releases: BTreeSet<Release>,
    pub from_headers: BTreeSet<Release>,
    pub names: BTreeMap<String, Name>,
}

impl History {
    pub fn load() -> Result<Self> {
        let text = fs::read_to_string(paths::data("api.tsv"))?;
        let listed = |label: &str| -> Result<BTreeSet<Release>> {
            let line = text.lines().find_map(|line| line.strip_prefix(label)).context("no release list")?;
            Ok(line.split_whitespace().map(str::parse).collect::<Result<_, _>>()?)
        };
        let (releases, from_headers) = (listed("# releases:")?, listed("# from headers:")?);
        let mut names = BTreeMap::new();
        for row in text.lines().filter(|row| !row.starts_with('#')) {
            let entry = Entry::from_row(row).with_context(|| format!("bad row: {row}"))?;
            let state = |release: Release| State {
                status: entry.status_at(release),
                detail: entry.detail.at(release).cloned().unwrap_or_default(),
                overloads: entry.overloads.at(release).cloned().unwrap_or_default(),
            };
            let states = releases.iter().map(|release| (*release, state(*release))).collect();
            names.insert(entry.name.clone(), Name { entry, states });
        }
        Ok(Self { releases, from_headers, names })
    }

    pub fn record(&mut self, release: Release, snapshot: Snapshot) {
        self.releases.insert(release);
        self.from_headers.insert(release);
        let lacking = |entry: &Entry, release: Release| {
            State::from(if headers::covers(release, entry) { Status::Absent } else { Status::Unknown })
        };
        for name in self.names.values_mut() {
            name.states.insert(release, lacking(&name.entry, release));
        }
        for (key, (entry, state)) in snapshot {
            let name = self.names.entry(key).or_insert_with(|| {
                let states = self.releases.iter().map(|release| (*release, lacking(&entry, *release))).collect();
                Name { entry: entry.clone(), states }
            });
            if !name.states.range(release..).any(|(_, state)| state.status.is_present()) {
                name.entry = entry;
            }
            name.states.insert(release, state);
        }
    }

    pub fn save(&self) -> Result<()> {
        let list = |releases: &BTreeSet<Release>| releases.iter().map(|r| format!(" {r}")).collect::<String>();
        let mut text = format!(
            "# Written by `cargo xtask index`; docs/index.md has the format and the sources.\n\
             # releases:{}\n# from headers:{}\n# name\tlibrary\tkind\theader\tgroup\tstatus\tdetail\toverloads\n",
            list(&self.releases),
            list(&self.from_headers)
        );
        let ever_present = |name: &&Name| name.states.values().any(|state| state.status.is_present());
        let mut rows = 0;
        for Name { entry, states } in self.names.values().filter(ever_present) {
            let text_of = |part: fn(&State) -> &String| {
                let values = states.iter().map(|(release, state)| (*release, part(state).clone()));
                values.skip_while(|(_, value)| value.is_empty()).collect()
            };
            let entry = Entry {
                status: states.iter().map(|(release, state)| (*release, state.status)).collect(),
                detail: text_of(|state| &state.detail),
                overloads: text_of(|state| &state.overloads),
                ..entry.clone()
            };
            text += &format!("{entry}\n");
            rows += 1;
        }
        eprintln!("api.tsv: {}", words::count(rows, "name"));
        Ok(fs::write(paths::data("api.tsv"), text)?)
    }
}
