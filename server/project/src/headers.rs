//! Finds a project's own headers, also where no setting names their folder.

use std::cell::RefCell;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use cuda_lsp_model::api::Library;
use cuda_lsp_model::header_macros::ToolkitHeader;
use cuda_lsp_syntax::Source;
use cuda_lsp_syntax::preprocess::{Headers, is_standard_header};

use rustc_hash::FxHashMap;

use super::files::Files;
use super::folders::Folders;

/// The includer's folder, the name, and whether it is quoted.
type Query = (OsString, String, bool);

/// A header that exists, and that the check had to do without.
pub struct Unreadable {
    pub includer: PathBuf,
    pub path: PathBuf,
    pub error: std::io::Error,
}

/// A name in quotes that no folder holds, and that is neither the toolkit's nor the system's.
pub struct Missing {
    pub includer: PathBuf,
    pub name: String,
}

/// What the search came across beside the headers.
#[derive(Default)]
pub struct SearchNotes {
    /// Folders that held a header and that no setting named.
    pub guessed: Vec<PathBuf>,
    pub unreadable: Vec<Unreadable>,
    pub missing: Vec<Missing>,
}

pub struct ProjectHeaders<'a> {
    files: &'a Files,
    folders: &'a Folders,
    include: Vec<&'a Path>,
    root: &'a Path,
    found: RefCell<FxHashMap<Query, Option<Arc<Source>>>>,
    /// Many folders lead to the same paths, and in an editor each try asks the disk.
    tried: RefCell<FxHashMap<OsString, Option<Arc<Source>>>>,
    /// Stands in for the file at its path.
    pub newest: Option<&'a Arc<Source>>,
    /// The build's include folders are all known, so a copy of CUB or Thrust elsewhere in the project is not in use.
    pub knows_folders: bool,
    pub notes: RefCell<SearchNotes>,
}

fn is_of_toolkit(files: &Files, folder: &Path) -> bool {
    let has_runtime = |folder: &Path| {
        files.exists(&folder.join("cuda_runtime_api.h")) && files.exists(&folder.join("driver_types.h"))
    };
    has_runtime(folder)
        || folder.ends_with("cccl") && folder.parent().is_some_and(has_runtime)
        || folder.starts_with("/usr/include")
}

fn may_be_toolkits(name: &str) -> bool {
    ToolkitHeader::named(name).is_some() || Library::ALL.iter().any(|library| library.has_header(name))
}

impl<'a> ProjectHeaders<'a> {
    pub fn new(files: &'a Files, folders: &'a Folders, include: &'a [PathBuf], root: &'a Path) -> Self {
        let include = include.iter().map(PathBuf::as_path).filter(|folder| !is_of_toolkit(files, folder)).collect();
        let (found, tried, notes) = Default::default();
        Self { files, folders, include, root, found, tried, newest: None, knows_folders: false, notes }
    }

    fn try_load(&self, path: PathBuf) -> Option<Arc<Source>> {
        self.tried.borrow_mut().entry(path.into()).or_insert_with_key(|path| self.files.try_load(path.as_ref())).clone()
    }

    fn search(&self, name: &str, is_quoted: bool, includer: &Path) -> Option<Arc<Source>> {
        let folder = includer.parent()?;
        let named = is_quoted.then_some(folder).into_iter().chain(self.include.iter().copied());
        let paths = named.map(|folder| folder.join(name));
        let found = paths.clone().find_map(|path| self.try_load(path));
        let Some(header) = found.or_else(|| self.guess(name, is_quoted, folder)) else {
            self.note_absence(name, is_quoted, includer, paths);
            return None;
        };
        let header = self.newest.filter(|newest| newest.path.as_os_str() == header.path).cloned().unwrap_or(header);
        // An editor waits for one file, so other cores are free. `check` has a file on each.
        if self.files.is_live && !header.is_indexed() {
            let header = header.clone();
            rayon::spawn(move || _ = header.index());
        }
        Some(header)
    }

    fn note_absence(&self, name: &str, is_quoted: bool, includer: &Path, tried: impl Iterator<Item = PathBuf>) {
        let (mut notes, includer) = (self.notes.borrow_mut(), includer.to_owned());
        let mut existing = tried.filter(|path| self.files.is_file_or_link(path));
        if let Some(path) = existing.next() {
            notes.unreadable.extend(self.files.load(&path).err().map(|error| Unreadable { includer, path, error }));
        } else if is_quoted && !is_standard_header(name) && !may_be_toolkits(name) {
            notes.missing.push(Missing { includer, name: name.to_owned() });
        }
    }

    /// A stray file that is called like one of Thrust's or CUB's headers does not stand in for the toolkit's.
    fn has_whole_library(&self, folder: &Path, header: &str) -> bool {
        match header.split_once('/') {
            Some(("thrust", _)) => self.files.exists(&folder.join("thrust/version.h")),
            Some(("cub", _)) => self.files.exists(&folder.join("cub/cub.cuh")),
            _ => true,
        }
    }

    /// Projects include from their top folder, or from an `include` or `src` on the way up to it, or from a library's folder.
    fn guess(&self, name: &str, is_quoted: bool, folder: &Path) -> Option<Arc<Source>> {
        let is_toolkits = !name.contains('/') && Library::ALL.iter().any(|library| library.has_header(name))
            || self.knows_folders && Library::is_header_of_cccl(name)
            // Thrust refuses any CUB but its own, so a copy of CUB alone is left from before the toolkit had one.
            || Library::Cub.has_header(name) && self.folders.holding("thrust/", self.root, folder).is_empty();
        if is_standard_header(name)
            || is_toolkits && !is_quoted
            || matches!(name, "cuda.h" | "cuda_runtime.h" | "cuda_runtime_api.h")
        {
            return None;
        }
        let below: &[&str] = if is_quoted || name.contains('/') { &["", "include", "src"] } else { &["include"] };
        let above = folder
            .ancestors()
            .enumerate()
            .take_while(|(up, folder)| folder.starts_with(self.root) || *up < 4 && folder.components().count() > 3);
        let candidates = above
            .flat_map(|(_, folder)| below.iter().map(|below| folder.join(below).components().collect::<PathBuf>()));
        let (folder, header) = candidates
            .chain(std::iter::once_with(|| self.folders.holding(name, self.root, folder)).flatten())
            .filter(|folder| is_quoted || self.has_whole_library(folder, name))
            .find_map(|folder| self.try_load(folder.join(name)).map(|header| (folder, header)))?;
        let guessed = &mut self.notes.borrow_mut().guessed;
        if !guessed.contains(&folder) {
            if is_of_toolkit(self.files, &folder) {
                return None;
            }
            guessed.push(folder);
        }
        Some(header)
    }
}

impl Headers for ProjectHeaders<'_> {
    fn find(&self, name: &str, is_quoted: bool, includer: &Path) -> Option<Arc<Source>> {
        let folder = includer.parent()?;
        let key = (folder.as_os_str().to_owned(), name.to_owned(), is_quoted);
        self.found.borrow_mut().entry(key).or_insert_with(|| self.search(name, is_quoted, includer)).clone()
    }
}
