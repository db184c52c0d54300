//! All on disk that a compile depended on: the files that it read, and those that it looked for and did not find.
//!
//! The second kind is kept as the names that were looked for, and for each folder which of them it held. So checking a
//! snapshot lists each folder once, however many headers were looked for in it.

use std::collections::{BTreeSet, HashMap};
use std::ffi::OsStr;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock, Mutex, PoisonError};
use std::time::SystemTime;

use cuda_lsp_syntax::ptx::is_ptx;
use memchr::memmem;
use serde::{Deserialize, Serialize};

use super::Job;
use super::inputs::Inputs;
use super::lookups::{Lookups, lookups};
use super::paths::real_path;
use crate::folders::hash;
use crate::stamp::Stamp;

#[derive(Serialize, Deserialize)]
pub(super) struct Snapshot {
    files: Vec<FileState>,
    folders: Vec<FolderState>,
    /// Without their folders, and in lower case since a file system may ignore case.
    names: BTreeSet<String>,
}

#[derive(Clone, Serialize, Deserialize)]
struct FileState {
    path: PathBuf,
    /// Spares reading an installed header again. The project's own are always read.
    stamp: Option<u64>,
    content: u64,
}

#[derive(Serialize, Deserialize)]
struct FolderState {
    path: PathBuf,
    /// `None` if it does not exist.
    listing: Option<u64>,
}

fn stamp(path: &Path) -> Option<Stamp> {
    Some(Stamp::from(&path.metadata().ok()?))
}

/// Never opens a pipe, which a `#line` can name.
fn read(path: &Path) -> Option<Vec<u8>> {
    path.is_file().then(|| fs::read(path).ok()).flatten()
}

fn lower_case(name: &OsStr) -> String {
    name.to_string_lossy().to_lowercase()
}

/// The files in `folder` that have one of the names.
fn matches(folder: &Path, names: &BTreeSet<String>) -> Option<Vec<fs::DirEntry>> {
    let mut entries: Vec<_> = fs::read_dir(folder).ok()?.flatten().collect();
    entries.retain(|entry| names.contains(&lower_case(&entry.file_name())));
    entries.retain(|entry| !entry.file_type().is_ok_and(|kind| kind.is_dir()));
    Some(entries)
}

/// Results name files by their real paths, so where a link leads is part of it.
fn listing(folder: &Path, names: &BTreeSet<String>) -> Option<u64> {
    let mut held = BTreeSet::new();
    for entry in matches(folder, names)? {
        let kind = entry.file_type().ok()?;
        let target = kind.is_symlink().then(|| entry.path().canonicalize().ok());
        held.insert((entry.file_name(), kind.is_file(), target));
    }
    Some(hash((folder.canonicalize().ok()?, held)))
}

impl FileState {
    fn of_project(path: &Path, bytes: &[u8]) -> Self {
        Self { path: path.to_owned(), stamp: None, content: hash(bytes) }
    }

    fn is_current(&self) -> bool {
        self.stamp.is_some() && self.stamp == stamp(&self.path).map(hash)
            || read(&self.path).map(hash) == Some(self.content)
    }
}

/// Where headers were or may have been looked for.
#[derive(Default)]
struct Places {
    names: BTreeSet<String>,
    folders: BTreeSet<PathBuf>,
    /// Any of these may have been looked for in any of `bases`. They are the `a/b` of `<a/b/c.h>`.
    subfolders: BTreeSet<PathBuf>,
    bases: BTreeSet<PathBuf>,
    /// What the project's `#include` lines lead to. `#pragma once` skips a file for being equal to another, unreported.
    included: BTreeSet<PathBuf>,
    project_probes: bool,
}

impl Places {
    fn add_name(&mut self, name: &Path) {
        self.names.extend(name.file_name().map(lower_case));
        self.subfolders.extend(name.parent().map(Path::to_owned));
    }

    /// The names by which a file that was read may have been asked for, also through a macro.
    fn add_file(&mut self, file: &Path) {
        self.names.extend(file.file_name().map(lower_case));
        self.folders.extend(file.parent().map(Path::to_owned));
        let names: Vec<&Path> = file.ancestors().filter(|folder| self.bases.contains(*folder)).collect();
        for name in names.into_iter().filter_map(|base| file.strip_prefix(base).ok()) {
            self.add_name(name);
        }
    }

    fn add_lookups(&mut self, file: &Path, lookups: &Lookups, search: &[PathBuf]) {
        let own_folder = file.parent().unwrap_or(file);
        if lookups.has_computed_include || lookups.has_probe {
            // A macro that holds the name may be used in this file, wherever it was defined.
            self.bases.insert(own_folder.to_owned());
        }
        for header in &lookups.names {
            let name = Path::new(&header.name);
            self.add_name(name);
            let beside = header.is_quoted.then(|| own_folder.join(name));
            self.folders.extend(beside.as_deref().and_then(Path::parent).map(Path::to_owned));
            let mut candidates = beside.into_iter().chain(search.iter().map(|folder| folder.join(name)));
            self.included.extend(candidates.find(|path| path.is_file()));
        }
    }

    /// In place of a folder that does not exist, the first missing one on the way to it.
    fn all_folders(&self) -> BTreeSet<PathBuf> {
        let below = self.bases.iter().flat_map(|base| self.subfolders.iter().map(|subfolder| base.join(subfolder)));
        let mut folders = BTreeSet::new();
        for folder in below.chain(self.bases.iter().cloned()).chain(self.folders.iter().cloned()) {
            let first_missing = folder.ancestors().take_while(|folder| !folder.is_dir()).last();
            folders.insert(first_missing.unwrap_or(&folder).to_owned());
        }
        folders
    }
}

fn is_installed(path: &Path, job: &Job) -> bool {
    job.is_of_toolkit(path) || path.starts_with("/usr/include") || path.starts_with("/usr/lib")
}

fn overlaid<'a>(path: &Path, job: &'a Job) -> Option<&'a [u8]> {
    job.overlay.has_name_of(path).then(|| job.overlay.get(&real_path(path))?).flatten()
}

impl Snapshot {
    /// `None` if it cannot be vouched for: something changed while it was compiled, or a macro names a probed header.
    pub fn take(job: &Job, inputs: &Inputs) -> Option<Self> {
        let (mut files, mut places) = (Vec::new(), Places::default());
        let search: Vec<PathBuf> = [inputs.search.clone(), job.flags.search_path()].concat();
        // GCC names the headers of some folders by their real path.
        places
            .bases
            .extend(search.iter().cloned().chain(search.iter().filter_map(|folder| folder.canonicalize().ok())));
        let defines: String = job.flags.defines.iter().map(|define| format!("#define {define}\n")).collect();
        let add_project_text = |path: &Path, text: &str, places: &mut Places| {
            let found = lookups(text);
            places.add_lookups(path, &found, &search);
            places.project_probes |= found.has_probe;
            (!found.has_computed_probe).then_some(())
        };
        add_project_text(&job.source, &defines.replace('=', " "), &mut places)?;
        for path in inputs.files.iter().filter(|path| !path.is_dir()) {
            if is_installed(path, job) && overlaid(path, job).is_none() {
                let header = Installed::at(path)?;
                places.add_lookups(path, &header.probes, &[]);
                files.push(header.state.clone());
                continue;
            }
            // The overlay is part of the entry's name.
            let bytes = match overlaid(path, job) {
                Some(bytes) => bytes.to_vec(),
                None => read(path).inspect(|bytes| files.push(FileState::of_project(path, bytes)))?,
            };
            if !is_ptx(&job.source) {
                add_project_text(path, &String::from_utf8_lossy(&bytes), &mut places)?;
            }
        }
        for path in &inputs.files {
            places.add_file(path);
        }
        let read_already: BTreeSet<&PathBuf> = inputs.files.iter().collect();
        let unread = places.included.iter().filter(|path| !read_already.contains(path));
        for path in unread.filter(|path| !is_installed(path, job) && overlaid(path, job).is_none()) {
            files.extend(read(path).map(|bytes| FileState::of_project(path, &bytes)));
        }
        let mut folders = Vec::new();
        for path in places.all_folders() {
            let listing = listing(&path, &places.names);
            if listing.is_none() && path.is_dir() {
                return None;
            }
            folders.push(FolderState { path, listing });
        }
        let snapshot = Self { files, folders, names: places.names };
        (!snapshot.changed_since(inputs.started, places.project_probes)).then_some(snapshot)
    }

    pub fn is_current(&self) -> bool {
        self.files.iter().all(FileState::is_current)
            && self.folders.iter().all(|folder| listing(&folder.path, &self.names) == folder.listing)
    }

    pub fn files(&self) -> Vec<PathBuf> {
        self.files.iter().map(|file| file.path.clone()).collect()
    }

    /// A file that was probed and then deleted leaves no trace but the time of its folder.
    fn changed_since(&self, start: SystemTime, minds_deletions: bool) -> bool {
        let has_changed = |path: &Path| stamp(path).is_some_and(|stamp| stamp.changed_since(start));
        let mut ways = BTreeSet::new();
        for FolderState { path: folder, .. } in &self.folders {
            ways.extend(folder.ancestors().map(Path::to_owned));
            let nearest = folder.ancestors().find(|folder| folder.is_dir());
            if !nearest.is_some_and(has_changed) {
                continue;
            } else if minds_deletions {
                return true;
            }
            for entry in matches(folder, &self.names).unwrap_or_default() {
                if entry.metadata().is_ok_and(|file| Stamp::from(&file).changed_since(start)) {
                    return true;
                }
            }
        }
        let leads_elsewhere = |way: &PathBuf| match way.symlink_metadata() {
            Ok(link) if link.is_symlink() => Stamp::from(&link).changed_since(start),
            Ok(folder) => folder.is_dir() && Stamp::from(&folder).moved_since(start),
            Err(_) => false,
        };
        self.files.iter().any(|file| has_changed(&file.path)) || ways.iter().any(leads_elsewhere)
    }
}

/// A header of the toolkit or the system. Each compile reads hundreds, and mostly the same.
struct Installed {
    state: FileState,
    /// What it includes shows in the files that were read. Only its probes do not.
    probes: Lookups,
}

impl Installed {
    fn at(path: &Path) -> Option<Arc<Self>> {
        static KNOWN: LazyLock<Mutex<HashMap<PathBuf, Arc<Installed>>>> = LazyLock::new(Mutex::default);
        let known = || KNOWN.lock().unwrap_or_else(PoisonError::into_inner);
        let stamp = Some(hash(stamp(path)?));
        if let Some(header) = known().get(path).filter(|header| header.state.stamp == stamp) {
            return Some(header.clone());
        }
        let bytes = read(path)?;
        let may_probe =
            ["has_include", "HAS_INCLUDE"].iter().any(|word| memmem::find(&bytes, word.as_bytes()).is_some());
        let probes = if may_probe { lookups(&String::from_utf8_lossy(&bytes)) } else { Lookups::default() };
        let header =
            Arc::new(Self { state: FileState { path: path.to_owned(), stamp, content: hash(&bytes[..]) }, probes });
        known().insert(path.to_owned(), header.clone());
        Some(header)
    }
}
