//! Goes through the builds that may concern a file, and evaluates only as many as are asked for.

use std::cmp::Reverse;
use std::path::Path;
use std::sync::Arc;

use cuda_lsp_model::Release;

use super::entries::{self, Entry, Listed, System};
use super::evaluated::{Evaluated, closeness};
use super::kept::Builds;
use crate::files::Files;

/// Of the builds that do not lie above a file, so many of the nearest are tried.
const MOST_ELSEWHERE: usize = 12;

pub struct Searcher<'a> {
    pub(super) builds: &'a Builds,
    pub(super) files: &'a Files,
    pub(super) root: &'a Path,
    pub(super) releases: &'a [Release],
    /// All that the answers so far rest on.
    pub consulted: Vec<Arc<Evaluated>>,
}

impl<'a> Searcher<'a> {
    pub fn new(builds: &'a Builds, files: &'a Files, root: &'a Path, releases: &'a [Release]) -> Self {
        Self { builds, files, root, releases, consulted: Vec::new() }
    }

    /// The first of the builds in the file's folder and above that `is_wanted`. The outermost comes first, and
    /// speaks for the inner ones that it reads.
    pub(super) fn find_above(&mut self, file: &Path, is_wanted: impl Fn(&Evaluated) -> bool) -> Option<Arc<Evaluated>> {
        let mut outer: Vec<Arc<Evaluated>> = Vec::new();
        for mut entry in entries::above(self.files, file, self.root) {
            let mut of_its_system = outer.iter().filter(|build| build.entry.system == entry.system).peekable();
            entry.is_fragment = of_its_system.peek().is_some() && self.lacks_project(&entry);
            if of_its_system.any(|build| build.has_read(&entry.path)) {
                continue;
            }
            let build = self.consult(&entry);
            if is_wanted(&build) {
                return Some(build);
            }
            outer.push(build);
        }
        None
    }

    fn lacks_project(&self, entry: &Entry) -> bool {
        let declares = || self.files.try_load(&entry.path).is_some_and(|file| entries::declares_project(&file.text));
        entry.system == System::CMake && !*self.builds.have_projects.of_path(&entry.path, declares)
    }

    /// The project's other builds whose first file passes `may_concern`, the nearest first.
    pub(super) fn elsewhere(&mut self, file: &Path, may_concern: impl Fn(&Listed) -> bool) -> Vec<Arc<Evaluated>> {
        let all = self.builds.listed.of_path(self.root, || entries::below(self.files, self.root));
        let is_read = |entry: &Entry| self.consulted.iter().any(|build| build.has_read(&entry.path));
        let mut chosen: Vec<&Listed> = Vec::new();
        for listed in all.iter() {
            let stands_alone = listed.entry.system != System::CMake || entries::declares_project(&listed.text);
            if stands_alone && may_concern(listed) && !is_read(&listed.entry) {
                chosen.push(listed);
            }
        }
        chosen.sort_by_key(|listed| Reverse(closeness(listed.entry.folder(), file)));
        chosen.iter().take(MOST_ELSEWHERE).map(|listed| self.consult(&listed.entry)).collect()
    }

    pub(super) fn consult(&mut self, entry: &Entry) -> Arc<Evaluated> {
        let build = self.builds.get(entry, self.releases);
        if !self.consulted.iter().any(|known| Arc::ptr_eq(known, &build)) {
            self.consulted.push(build.clone());
        }
        build
    }
}
