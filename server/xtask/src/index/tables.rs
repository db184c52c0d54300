//! Reads the two public tables that reach back before the oldest headers.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::fs;
use std::path::Path;

use anyhow::{Context, Result};
use cuda_lsp_model::Release;
use cuda_lsp_model::api::{Entry, Library};

/// A row of the version table drawn from AMD's HIPIFY.
pub struct Hipify {
    pub entry: Entry,
    pub added: Option<Release>,
    pub deprecated: Option<Release>,
    pub removed: Option<Release>,
}

pub struct Tables {
    pub hipify: HashMap<String, Hipify>,
    /// The names that `cuda_api_tracker` found on each release's runtime and driver pages.
    pub mentioned: BTreeMap<Release, BTreeSet<String>>,
}

impl Tables {
    pub fn read(folder: &Path) -> Result<Self> {
        let mut hipify = HashMap::new();
        for row in fs::read_to_string(folder.join("hipify-versions.tsv"))?.lines() {
            let cells: Vec<&str> = row.split('\t').collect();
            let release = |column: usize| cells.get(column).and_then(|cell| cell.parse().ok());
            // The header row and the device functions name no library of the index.
            if let (Ok(library), Ok(kind)) = (cells[0].parse::<Library>(), cells[1].parse()) {
                let entry = Entry::new(cells[2], library, kind);
                let row = Hipify { entry, added: release(3), deprecated: release(4), removed: release(6) };
                hipify.insert(cells[2].to_owned(), row);
            }
        }
        let mut mentioned: BTreeMap<Release, BTreeSet<String>> = BTreeMap::new();
        for file in fs::read_dir(folder.join("doc-crawl"))? {
            let path = file?.path();
            let stem = path.file_stem().and_then(|stem| stem.to_str()?.split_once('_')).context("odd file name")?;
            let names: Vec<String> = serde_json::from_slice(&fs::read(&path)?)?;
            mentioned.entry(stem.1.parse()?).or_default().extend(names);
        }
        Ok(Self { hipify, mentioned })
    }
}
