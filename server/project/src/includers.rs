//! Reads the `#include` lines of a whole project.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::files::walk;
use super::include_graph::{Graph, Scanned};
use super::kind::Kind;
use super::listed::Listings;
use super::{Workspace, config};

/// A folder that nothing marks as a project, such as a home, is searched for only so many entries.
pub const MOST_UNMARKED_ENTRIES: usize = 100_000;

impl Workspace {
    pub(super) fn include_graph(&self, root: &Path) -> Arc<Graph> {
        self.include_graphs.of_path(root, || self.read_graph(root))
    }

    /// After a save the folders are listed again, and only the files that have changed are read.
    fn add_to_graph(&self, file: &Arc<Path>, graph: &mut Graph) {
        graph.add_file(file, &self.scanned.of_file(file, || Scanned::read(file)));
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
                graph.add_link(entry.path());
            }
            paths.insert(entry.into_path());
        }
        let mut unknown: Vec<Arc<Path>> = Vec::new();
        for path in paths.into_iter().map(Arc::<Path>::from) {
            match Kind::of(&path).or_else(|| listings.kind(&path)) {
                Some(Kind::Source(_)) => {
                    listings.forced_includes(&path).iter().for_each(|header| graph.add_edge(header, &path));
                    self.add_to_graph(&path, &mut graph);
                    graph.sources.insert(path);
                }
                Some(Kind::Header) => self.add_to_graph(&path, &mut graph),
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
            included.iter().for_each(|path| self.add_to_graph(path, &mut graph));
        }
    }
}
