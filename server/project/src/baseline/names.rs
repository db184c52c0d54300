//! The names that a baseline gives to files, which stay when the checkout moves.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use cuda_lsp_syntax::Source;

use crate::Workspace;
use crate::files::identity;

pub struct Names<'a> {
    workspace: &'a Workspace,
    baseline_folder: PathBuf,
    is_in_working_folder: bool,
    /// The folders that a name may start from.
    bases: BTreeSet<PathBuf>,
}

impl<'a> Names<'a> {
    pub fn new<'f>(workspace: &'a Workspace, baseline: &Path, files: impl Iterator<Item = &'f Path>) -> Self {
        let baseline_folder = identity(baseline).parent().map(Path::to_owned).unwrap_or_default();
        let bases = files.map(|file| workspace.root_of(file)).chain([baseline_folder.clone()]).collect();
        Self { workspace, is_in_working_folder: baseline_folder == identity(Path::new(".")), baseline_folder, bases }
    }

    /// The path from the baseline's folder if the file lies below that, else from its project's top, with `/`.
    pub fn of(&self, file: &Path) -> String {
        let (folder, root) = (&self.baseline_folder, self.workspace.root_of(file));
        let starts_at_baseline = file.starts_with(folder) && (folder.starts_with(&root) || self.is_in_working_folder);
        let relative = file.strip_prefix(if starts_at_baseline { folder } else { &root }).unwrap_or(file);
        relative.iter().map(|part| part.to_string_lossy()).collect::<Vec<_>>().join("/")
    }

    fn paths(&self, name: &str) -> impl Iterator<Item = PathBuf> {
        self.bases.iter().map(move |base| base.join(name)).filter(move |path| self.of(path) == name)
    }

    pub(super) fn exists(&self, name: &str) -> bool {
        self.paths(name).any(|path| self.workspace.files.exists(&path))
    }

    pub(super) fn source(&self, name: &str) -> Option<Arc<Source>> {
        self.paths(name).find_map(|path| self.workspace.files.try_load(&path))
    }

    /// Whether it would lie in a folder that the run was asked to check.
    pub(super) fn is_in_asked_folder(&self, name: &str) -> bool {
        self.paths(name).any(|path| self.workspace.folders.iter().any(|folder| path.starts_with(folder)))
    }
}
