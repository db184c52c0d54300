//! The files that may include a header, going by the text of their `#include` lines.

use std::collections::{HashMap, HashSet, VecDeque};
use std::ffi::{OsStr, OsString};
use std::hash::BuildHasher;
use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock};

use regex::bytes::Regex;
use rustc_hash::FxBuildHasher;

use super::files::{identity, read_bytes};
use super::kind::Kind;

struct Edge {
    /// As written, from its last `..` on.
    name: PathBuf,
    includer: Arc<Path>,
}

struct FolderLink {
    path: PathBuf,
    target: PathBuf,
}

#[derive(Default)]
pub struct Graph {
    /// By the last part of the included name.
    edges: HashMap<OsString, Vec<Edge>>,
    folder_links: Vec<FolderLink>,
    /// The files that a compiler is given.
    pub sources: HashSet<Arc<Path>>,
    /// Those whose text may declare a kernel.
    pub with_kernels: Vec<Arc<Path>>,
    /// The files that take a header's name from a macro, and so may include anything.
    computing: Vec<Arc<Path>>,
    /// Changes when a file that may be included comes or goes.
    pub digest_of_names: u64,
    pub is_partial: bool,
}

/// What the graph needs of one file's text.
#[derive(Default)]
pub struct Scanned {
    names: Vec<PathBuf>,
    takes_name_from_macro: bool,
    may_have_kernel: bool,
}

impl Scanned {
    pub fn read(file: &Path) -> Self {
        static INCLUDE: LazyLock<Regex> = LazyLock::new(|| {
            // A header that is only asked for counts too, since its coming and going changes the code.
            let pattern =
                r#"(?-u)(?:#[ \t]*include|__has_include[ \t]*\()[ \t]*["<][^">\n]+|#[ \t]*include[ \t]+[A-Z_]"#;
            Regex::new(pattern).expect("a valid pattern")
        });
        static KERNEL: LazyLock<Regex> =
            LazyLock::new(|| Regex::new(r"(?-u)__global__|(GLOBAL|KERNEL)\s").expect("a valid pattern"));
        let bytes = read_bytes(file, Kind::Header.most_bytes()).unwrap_or_default();
        let mut scanned = Self { may_have_kernel: KERNEL.is_match(&bytes), ..Self::default() };
        for found in INCLUDE.find_iter(&bytes) {
            match String::from_utf8_lossy(found.as_bytes()).split_once(['"', '<']) {
                Some((_, name)) => scanned.names.push(name.into()),
                None => scanned.takes_name_from_macro = true,
            }
        }
        scanned
    }
}

impl Graph {
    pub fn add_file(&mut self, includer: &Arc<Path>, scanned: &Scanned) {
        if Kind::of(includer).is_none_or(|kind| kind == Kind::Header) {
            self.digest_of_names ^= FxBuildHasher.hash_one(includer);
        }
        scanned.names.iter().for_each(|name| self.add_edge(name, includer));
        self.with_kernels.extend(scanned.may_have_kernel.then(|| includer.clone()));
        self.computing.extend(scanned.takes_name_from_macro.then(|| includer.clone()));
    }

    pub fn add_edge(&mut self, name: &Path, includer: &Arc<Path>) {
        let name: PathBuf = match name.is_absolute() {
            true => identity(name),
            false => {
                let parts: Vec<&OsStr> = name.iter().filter(|part| *part != ".").collect();
                parts.rsplit(|part| *part == "..").next().unwrap_or_default().iter().collect()
            }
        };
        let edges = self.edges.entry(name.file_name().unwrap_or_default().to_owned()).or_default();
        edges.push(Edge { name, includer: includer.clone() });
    }

    /// A link to a file counts as including it.
    pub fn add_link(&mut self, link: &Path) {
        let target = identity(link);
        match target.is_dir() {
            true => self.folder_links.push(FolderLink { path: link.to_owned(), target }),
            false => self.add_edge(&target, &link.into()),
        }
    }

    /// The files that may include it directly.
    pub fn includers_of<'a>(&'a self, file: &'a Path) -> impl Iterator<Item = &'a Path> {
        let through = |link: &FolderLink| Some(link.path.join(file.strip_prefix(&link.target).ok()?));
        let other_paths: Vec<PathBuf> = self.folder_links.iter().filter_map(through).collect();
        let names_it = move |name: &Path| file.ends_with(name) || other_paths.iter().any(|path| path.ends_with(name));
        let edges = self.edges.get(file.file_name().unwrap_or_default()).into_iter().flatten();
        edges.filter(move |edge| names_it(&edge.name) && *edge.includer != *file).map(|edge| &*edge.includer)
    }

    pub fn is_included(&self, file: &Path) -> bool {
        self.includers_of(file).next().is_some()
    }

    pub fn is_source(&self, file: &Path) -> bool {
        self.sources.contains(file)
    }

    /// The files that may include any of `headers`, directly or not, the nearest first. They may turn out not to.
    pub fn above<'a>(&'a self, headers: &[&'a Path]) -> Vec<&'a Path> {
        let mut found = Vec::new();
        let mut seen = HashSet::new();
        let mut pending: VecDeque<&Path> = headers.iter().copied().collect();
        let mut computing = self.computing.iter();
        loop {
            let includers: Vec<&Path> = if let Some(file) = pending.pop_front() {
                self.includers_of(file).collect()
            } else if let Some(file) = computing.next() {
                vec![file]
            } else {
                return found;
            };
            for includer in includers.into_iter().filter(|includer| seen.insert(includer.as_os_str())) {
                found.push(includer);
                pending.push_back(includer);
            }
        }
    }
}
