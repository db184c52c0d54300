//! Tells the headers that a project only uses from those that it keeps.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use cuda_lsp_project::Workspace;
use cuda_lsp_project::check::Checked;
use cuda_lsp_project::files::identity;
use ignore::gitignore::Gitignore;

pub struct ThirdParty<'a> {
    workspace: &'a Workspace,
    working_folder: PathBuf,
    /// Each folder's `.gitignore`.
    ignores: HashMap<PathBuf, Gitignore>,
}

impl<'a> ThirdParty<'a> {
    pub fn new(workspace: &'a Workspace) -> Self {
        Self { workspace, working_folder: identity(Path::new(".")), ignores: HashMap::new() }
    }

    /// Whether the header lies outside its includer's project, or where a check of that folder would not look.
    pub fn owns(&mut self, header: &Checked) -> bool {
        let Some(inclusion) = &header.inclusion else { return false };
        let (includer, path) = (&inclusion.root.path, &header.source.path);
        let repository = includer.ancestors().find(|folder| self.workspace.files.exists(&folder.join(".git")));
        let working_folder = Some(&*self.working_folder).filter(|folder| includer.starts_with(folder));
        let top = repository.or(working_folder).filter(|top| header.setup.root.starts_with(top));
        let top = top.unwrap_or(&header.setup.root).to_owned();
        let Ok(below) = path.strip_prefix(&top) else { return true };
        below.iter().any(|part| part.as_encoded_bytes().starts_with(b".")) || self.is_ignored(path, &top)
    }

    fn is_ignored(&mut self, path: &Path, top: &Path) -> bool {
        for folder in path.ancestors().skip(1).take_while(|folder| folder.starts_with(top)) {
            let ignores = self.ignores.entry(folder.to_owned()).or_insert_with(|| {
                let file = folder.join(".gitignore");
                if file.is_file() { Gitignore::new(file).0 } else { Gitignore::empty() }
            });
            let verdict = ignores.matched_path_or_any_parents(path, false);
            if !verdict.is_none() {
                return verdict.is_ignore();
            } else if folder != top && self.workspace.files.exists(&folder.join("pyvenv.cfg")) {
                return true;
            }
        }
        false
    }
}
