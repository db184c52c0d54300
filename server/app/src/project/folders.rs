//! A project's folders by name, to find the one that an `#include "library/header.h"` means.

use std::collections::HashMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use dashmap::DashMap;

/// A project with more directory entries than this is searched only so far.
const MOST_ENTRIES: usize = 30_000;

type Parents = HashMap<OsString, Vec<PathBuf>>;

#[derive(Default)]
pub struct Folders(DashMap<PathBuf, Arc<OnceLock<Parents>>>);

impl Folders {
    pub fn clear(&self) {
        self.0.clear();
    }

    /// The folders below `root` that hold the first folder of `header`, the nearest to `from` first.
    pub fn holding(&self, header: &str, root: &Path, from: &Path) -> Vec<PathBuf> {
        let Some((first, _)) = header.split_once('/') else { return Vec::new() };
        let slot = self.0.entry(root.to_owned()).or_default().clone();
        let parents = slot.get_or_init(|| {
            let mut parents = Parents::new();
            let folders = super::includers::walk(root)
                .take(MOST_ENTRIES)
                .flatten()
                .filter(|entry| entry.file_type().is_some_and(|kind| kind.is_dir()));
            folders.for_each(|entry| {
                parents
                    .entry(entry.file_name().to_owned())
                    .or_default()
                    .extend(entry.path().parent().map(Path::to_owned))
            });
            parents
        });
        let mut found = parents.get(std::ffi::OsStr::new(first)).cloned().unwrap_or_default();
        found.sort_by_key(|folder| {
            (std::cmp::Reverse(folder.iter().zip(from).take_while(|(a, b)| a == b).count()), folder.iter().count())
        });
        found
    }
}
