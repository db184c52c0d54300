//! What the compilation database says that a file is, whatever its name.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result};

use super::Workspace;
use super::database::Database;
use super::files::identity;
use super::kind::{Kind, stated_language};

/// Looks for each folder's database once.
pub struct Listings<'a> {
    workspace: &'a Workspace,
    by_folder: HashMap<PathBuf, Option<Arc<Database>>>,
}

impl<'a> Listings<'a> {
    pub fn new(workspace: &'a Workspace) -> Self {
        Self { workspace, by_folder: HashMap::new() }
    }

    fn database(&mut self, file: &Path) -> Option<&Database> {
        let known = self.by_folder.entry(file.parent()?.to_owned());
        known.or_insert_with(|| self.workspace.database_of(file)).as_deref()
    }

    /// A source file, if a command names its language with `-x`.
    pub fn kind(&mut self, file: &Path) -> Option<Kind> {
        self.database(file)?.own_commands(file).find_map(|line| stated_language(&line)).map(Kind::Source)
    }

    /// The headers that its commands pass with `-include`.
    pub fn forced_includes(&mut self, file: &Path) -> Vec<PathBuf> {
        let commands = self.database(file).into_iter().flat_map(|database| database.own_commands(file));
        commands.flat_map(|line| line.flags.pre_include).collect()
    }

    /// Every file of the database that applies to `folder`.
    pub fn files_near(&mut self, folder: &Path) -> Vec<PathBuf> {
        self.database(&folder.join("-")).map_or(Vec::new(), |database| database.files().cloned().collect())
    }

    /// By its name, unless the database compiles a file that has no source's name.
    pub fn kind_of(&mut self, file: &Path) -> Option<Kind> {
        match Kind::of(file) {
            None => self.kind(file),
            // Some tools list every header with its includer's command.
            Some(Kind::Header) => self.kind(file).filter(|_| !self.is_included(file)).or(Some(Kind::Header)),
            known => known,
        }
    }

    /// For a file that the user has named or opened, which is a header if anything includes it.
    pub fn kind_of_named(&mut self, file: &Path) -> Option<Kind> {
        self.kind_of(file).or_else(|| self.is_included(file).then_some(Kind::Header))
    }

    /// For a path as the user has written it.
    pub fn required_kind(&mut self, named: &Path) -> Result<Kind> {
        self.kind_of_named(&identity(named)).or(Kind::of(named)).with_context(|| {
            format!("{} is not CUDA, PTX, C, C++, a build file or cuda-lsp.toml, going by its name", named.display())
        })
    }

    fn is_included(&self, file: &Path) -> bool {
        let graph = self.workspace.include_graph(&self.workspace.root_of(file));
        // A source that is a link to the file makes it no header.
        graph.includers_of(file).any(|includer| !graph.is_source(includer) || identity(includer) != file)
    }
}
