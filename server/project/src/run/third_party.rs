//! Tells the headers that a project only uses from those that it keeps.

use std::path::{Path, PathBuf};

use crate::Workspace;
use crate::check::Checked;
use crate::files::identity;
use crate::walking::Rules;

pub struct ThirdParty<'a> {
    workspace: &'a Workspace,
    working_folder: PathBuf,
    ignore_rules: Rules,
}

impl<'a> ThirdParty<'a> {
    pub fn new(workspace: &'a Workspace) -> Self {
        Self { workspace, working_folder: identity(Path::new(".")), ignore_rules: Rules::new() }
    }

    /// Whether the header lies outside its includer's project, or where a check of that folder would not look.
    pub fn owns(&mut self, header: &Checked) -> bool {
        let Some(inclusion) = &header.inclusion else { return false };
        let includer = &inclusion.root.path;
        let repository = includer.ancestors().find(|folder| self.workspace.files.exists(&folder.join(".git")));
        let working_folder = Some(&*self.working_folder).filter(|folder| includer.starts_with(folder));
        let top = repository.or(working_folder).filter(|top| header.setup.root.starts_with(top));
        !self.ignore_rules.reach(top.unwrap_or(&header.setup.root), &header.source.path)
    }
}
