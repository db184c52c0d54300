//! Finds source files that include a header, so that it is read and compiled as they see it.

use std::collections::{HashMap, HashSet, VecDeque};
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock};

use cuda_lsp_syntax::preprocess::Language;
use regex::bytes::Regex;

use super::derived::Derived;
use super::files::{read_bytes, walk};
use super::kind::Kind;

/// A project with more directory entries than this is searched only so far.
const MOST_ENTRIES: usize = 100_000;
const MOST_CANDIDATES: usize = 4;
const MOST_STEPS: usize = 5_000;

/// For the last part of each included name: the name as written, and the file that includes it.
type Graph = HashMap<OsString, Vec<(PathBuf, Arc<Path>)>>;

#[derive(Default)]
pub struct Includers(Derived<Graph>);

fn graph(root: &Path) -> Graph {
    static INCLUDE: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r#"#[ \t]*include[ \t]*["<]([^">\n]+)"#).expect("a valid pattern"));
    let mut graph = Graph::new();
    for entry in walk(root).take(MOST_ENTRIES).flatten() {
        let Some(kind @ (Kind::Source(_) | Kind::Header)) = Kind::of(entry.path()) else { continue };
        let (bytes, includer) =
            (read_bytes(entry.path(), kind.most_bytes()).unwrap_or_default(), Arc::from(entry.path()));
        for found in INCLUDE.captures_iter(&bytes) {
            let name: PathBuf = Path::new(&*String::from_utf8_lossy(&found[1]))
                .iter()
                .filter(|part| *part != ".." && *part != ".")
                .collect();
            graph
                .entry(name.file_name().unwrap_or_default().to_owned())
                .or_default()
                .push((name, Arc::clone(&includer)));
        }
    }
    graph
}

impl Includers {
    pub fn clear(&self) {
        self.0.clear();
    }

    /// The nearest ones, of one language: CUDA if there is any such. They may turn out not to include it.
    pub fn of(&self, header: &Path, root: &Path) -> Vec<PathBuf> {
        let graph = self.0.of_folder(root, || graph(root));
        let (mut pending, mut seen) = (VecDeque::from([header]), HashSet::new());
        let (mut cuda, mut others) = (Vec::new(), Vec::new());
        while let Some(file) = pending.pop_front().filter(|_| cuda.len() < MOST_CANDIDATES && seen.len() < MOST_STEPS) {
            let edges = graph.get(file.file_name().unwrap_or_default()).into_iter().flatten();
            for (_, includer) in edges.filter(|(name, includer)| file.ends_with(name) && seen.insert(includer.clone()))
            {
                match Kind::of(includer) {
                    Some(Kind::Source(Language::Cuda)) => cuda.push(includer.to_path_buf()),
                    Some(Kind::Source(_)) => others.push(includer.to_path_buf()),
                    _ => pending.push_back(includer),
                }
            }
        }
        let mut found = if cuda.is_empty() { others } else { cuda };
        found
            .sort_by_key(|includer| (includer.file_stem() != header.file_stem(), includer.parent() != header.parent()));
        let kind = found.first().and_then(|first| Kind::of(first));
        found.into_iter().filter(|includer| Kind::of(includer) == kind).take(MOST_CANDIDATES).collect()
    }
}
