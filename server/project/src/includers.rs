//! Finds the files that may include a header, going by the text of their `#include` lines.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock};

use regex::bytes::Regex;

use super::derived::Derived;
use super::files::{identity, read_bytes, walk};
use super::kind::Kind;
use super::listed::Listings;
use super::{Workspace, config};

/// A folder that nothing marks as a project, such as a home, is searched for only so many entries.
pub const MOST_UNMARKED_ENTRIES: usize = 100_000;

#[derive(Default)]
pub struct Includers(Derived<Graph>);

impl Includers {
    pub fn clear(&self) {
        self.0.clear();
    }
}

struct Edge {
    /// As written, without `.` and `..`.
    name: PathBuf,
    includer: Arc<Path>,
}

#[derive(Default)]
pub struct Graph {
    /// By the last part of the included name.
    edges: HashMap<OsString, Vec<Edge>>,
    /// The files that a compiler is given.
    sources: HashSet<Arc<Path>>,
    /// The files that take a header's name from a macro, and so may include anything.
    computing: Vec<Arc<Path>>,
    pub is_partial: bool,
}

impl Workspace {
    pub(super) fn include_graph(&self, root: &Path) -> Arc<Graph> {
        self.includers.0.of_folder(root, || self.read_graph(root))
    }

    fn read_graph(&self, root: &Path) -> Graph {
        let is_project = self.folders.iter().any(|folder| folder == root)
            || [config::FILE_NAME, ".git"].iter().any(|mark| root.join(mark).exists());
        let (mut graph, mut listings) = (Graph::default(), Listings::new(self));
        let mut paths: BTreeSet<PathBuf> = listings.files_near(root).into_iter().collect();
        for (count, entry) in walk(root).flatten().enumerate() {
            if count == MOST_UNMARKED_ENTRIES && !is_project {
                graph.is_partial = true;
                break;
            } else if entry.path_is_symlink() {
                graph.add_edge(&identity(entry.path()), &entry.path().into());
            }
            paths.insert(entry.into_path());
        }
        let mut unknown: Vec<Arc<Path>> = Vec::new();
        for path in paths.into_iter().map(Arc::<Path>::from) {
            match Kind::of(&path).or_else(|| listings.kind(&path)) {
                Some(Kind::Source(_)) => {
                    listings.forced_includes(&path).iter().for_each(|header| graph.add_edge(header, &path));
                    graph.read(&path);
                    graph.sources.insert(path);
                }
                Some(Kind::Header) => graph.read(&path),
                Some(_) => {}
                None => unknown.push(path),
            }
        }
        // A file of any other name is a header once something includes it.
        loop {
            let included: Vec<_> = unknown.extract_if(.., |path| graph.is_included(path)).collect();
            if included.is_empty() {
                return graph;
            }
            included.iter().for_each(|path| graph.read(path));
        }
    }
}

impl Graph {
    fn read(&mut self, includer: &Arc<Path>) {
        static INCLUDE: LazyLock<Regex> = LazyLock::new(|| {
            Regex::new(r#"(?-u)#[ \t]*include(?:[ \t]*["<]([^">\n]+)|[ \t]+[A-Z_])"#).expect("a valid pattern")
        });
        for found in INCLUDE.captures_iter(&read_bytes(includer, Kind::Header.most_bytes()).unwrap_or_default()) {
            match found.get(1) {
                Some(name) => self.add_edge(Path::new(&*String::from_utf8_lossy(name.as_bytes())), includer),
                None => self.computing.push(includer.clone()),
            }
        }
    }

    fn add_edge(&mut self, name: &Path, includer: &Arc<Path>) {
        let name: PathBuf = match name.is_absolute() {
            true => identity(name),
            false => name.iter().filter(|part| *part != ".." && *part != ".").collect(),
        };
        let edges = self.edges.entry(name.file_name().unwrap_or_default().to_owned()).or_default();
        edges.push(Edge { name, includer: includer.clone() });
    }

    fn includers_of<'a>(&'a self, file: &'a Path) -> impl Iterator<Item = &'a Path> {
        let edges = self.edges.get(file.file_name().unwrap_or_default()).into_iter().flatten();
        edges.filter(move |edge| file.ends_with(&edge.name) && *edge.includer != *file).map(|edge| &*edge.includer)
    }

    pub fn is_included(&self, file: &Path) -> bool {
        self.includers_of(file).next().is_some()
    }

    pub fn is_source(&self, file: &Path) -> bool {
        self.sources.contains(file)
    }

    /// The files that may include any of `headers`, directly or not. They may turn out not to.
    pub fn above<'a>(&'a self, headers: &[&'a Path]) -> HashSet<&'a Path> {
        let mut found: HashSet<&Path> = self.computing.iter().map(|file| &**file).collect();
        let mut pending: Vec<&Path> = headers.iter().chain(&found).copied().collect();
        while let Some(file) = pending.pop() {
            pending.extend(self.includers_of(file).filter(|includer| found.insert(includer)));
        }
        found
    }
}
