//! A project's folders by name, to find the one that an `#include "library/header.h"` means.

use std::collections::HashMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use super::derived::Derived;
use super::files::walk;

/// A project with more directory entries than this is searched only so far.
const MOST_ENTRIES: usize = 30_000;

type Parents = HashMap<OsString, Vec<PathBuf>>;

#[derive(Default)]
pub struct Folders(Derived<Parents>);

fn parents(root: &Path) -> Parents {
    let mut parents = Parents::new();
    for entry in
        walk(root).take(MOST_ENTRIES).flatten().filter(|entry| entry.file_type().is_some_and(|kind| kind.is_dir()))
    {
        parents.entry(entry.file_name().to_owned()).or_default().extend(entry.path().parent().map(Path::to_owned));
    }
    parents
}

impl Folders {
    pub fn clear(&self) {
        self.0.clear();
    }

    /// The folders below `root` that hold the first folder of `header`, the nearest to `from` first.
    pub fn holding(&self, header: &str, root: &Path, from: &Path) -> Vec<PathBuf> {
        let Some((first, _)) = header.split_once('/') else { return Vec::new() };
        let parents = self.0.of_path(root, || parents(root));
        let mut found = parents.get(std::ffi::OsStr::new(first)).cloned().unwrap_or_default();
        found.sort_by_key(|folder| {
            (std::cmp::Reverse(folder.iter().zip(from).take_while(|(a, b)| a == b).count()), folder.iter().count())
        });
        found
    }
}
