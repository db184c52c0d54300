//! The user's settings, and all that has been read or worked out under them.

use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, OnceLock};

use cuda_lsp_model::api::ApiIndex;
use cuda_lsp_toolchain::compile::Overlay;
use cuda_lsp_toolchain::gpu::{self, Gpu};
use cuda_lsp_toolchain::process::Cancel;
use cuda_lsp_toolchain::toolkit::{Environment, Toolkit, Toolkits};

use super::builds::Builds;
use super::config::{self, Config};
use super::database::Database;
use super::derived::Derived;
use super::files::Files;
use super::folders::Folders;
use super::include_graph::{Graph, Scanned};
use super::selection::Selections;
use super::settings::Settings;
use super::setup::Setup;
use super::survey::Surveys;

pub struct Workspace {
    /// From the command line or the editor. They win over every file.
    pub settings: Settings,
    /// The folders that the user named or opened.
    pub folders: Vec<PathBuf>,
    pub index: ApiIndex,
    /// Why the crawled index is not in `index`.
    pub index_problem: Option<String>,
    pub files: Files,
    /// Ends a check of many files early. Its result is then of no use.
    pub(crate) cancel: Cancel,
    pub(crate) builds: Builds,
    pub(crate) configs: Derived<Config>,
    pub(crate) databases: Derived<Database>,
    /// Only where files do not change under us.
    pub(crate) setups: Derived<Vec<Arc<Setup>>>,
    pub(crate) include_graphs: Derived<Graph>,
    pub(crate) scanned: Derived<Scanned>,
    /// For each build file, the macros that its text seems to set.
    pub(crate) assigned_macros: Derived<Vec<String>>,
    pub(crate) surveys: Surveys,
    pub(crate) selections: Selections,
    pub(crate) subfolders: Folders,
    pub(crate) toolkits: OnceLock<Toolkits>,
    pub(crate) toolkit: OnceLock<Result<Option<Toolkit>, String>>,
    layout_changes: AtomicU64,
    gpus: OnceLock<Result<Vec<Gpu>, String>>,
}

impl Workspace {
    pub fn new(settings: Settings, folders: Vec<PathBuf>, files: Files) -> Self {
        let (index, index_problem) = match cuda_lsp_toolchain::crawl::store::load() {
            Ok(crawled) => (ApiIndex::new(crawled), None),
            Err(error) => (ApiIndex::default(), Some(format!("{error:#}"))),
        };
        Self {
            settings,
            folders,
            index,
            index_problem,
            files,
            cancel: Cancel::default(),
            builds: Builds::default(),
            configs: Derived::default(),
            databases: Derived::default(),
            setups: Derived::default(),
            include_graphs: Derived::default(),
            scanned: Derived::default(),
            assigned_macros: Derived::default(),
            surveys: Surveys::default(),
            selections: Selections::default(),
            subfolders: Folders::default(),
            toolkits: OnceLock::default(),
            toolkit: OnceLock::default(),
            layout_changes: AtomicU64::new(0),
            gpus: OnceLock::default(),
        }
    }

    /// Reads the tables that every analysis needs. For another thread, while this one works out the first file's settings.
    pub fn tables_loader(&self) -> impl FnOnce() + Send + use<> {
        let index = self.index.clone();
        move || {
            cuda_lsp_model::header_macros::load();
            cuda_lsp_model::device::load();
            index.load();
        }
    }

    /// The project as it would be with other files and settings. The toolkits and the GPUs stay.
    pub(crate) fn under(&self, overlay: Overlay, settings: Settings) -> Self {
        Self {
            builds: Builds::under(overlay.clone()),
            toolkits: self.toolkits.clone(),
            toolkit: self.toolkit.clone(),
            gpus: self.gpus.clone(),
            ..Self::new(settings, self.folders.clone(), self.files.under(overlay))
        }
    }

    /// Response files and includes change without the files that we watch changing.
    pub fn forget_project_layout(&self) {
        self.databases.clear();
        self.setups.clear();
        self.builds.forget_layout();
        self.include_graphs.clear();
        self.subfolders.clear();
        self.layout_changes.fetch_add(1, Ordering::Relaxed);
        // An editor's surveys know what they rest on, unless they were refused halfway.
        self.surveys.retain(|key, surveyed| key.only.is_some() && surveyed.surveys.is_ok());
    }

    /// How often the layout has been forgotten, or a build has changed.
    pub(crate) fn layout_changes(&self) -> u64 {
        self.layout_changes.load(Ordering::Relaxed) + self.builds.renewals()
    }

    /// Also for headers outside the project, whose coming and going nothing else shows.
    pub fn forget_all_ways(&self) {
        self.forget_project_layout();
        self.surveys.clear();
    }

    pub fn toolkits(&self) -> &Toolkits {
        self.toolkits.get_or_init(|| Toolkits::discover(&Environment::current()))
    }

    /// The user's choice, else the version that the project asks for, else the machine's first.
    pub fn toolkit(&self, of_project: Option<&str>) -> Result<Option<Toolkit>, String> {
        match (self.settings.toolkit.as_ref().map(|choice| choice.text()), of_project) {
            (None, Some(version)) => self.toolkits().choose(Some(version)),
            (choice, _) => self.toolkit.get_or_init(|| self.toolkits().choose(choice.as_deref())).clone(),
        }
    }

    pub fn gpus(&self) -> &Result<Vec<Gpu>, String> {
        self.gpus.get_or_init(gpu::probe)
    }

    /// The folder of the nearest config or repository, else the folder that the user named, else the file's own.
    pub fn root_of(&self, file: &Path) -> PathBuf {
        let folder = file.parent().unwrap_or(file);
        let marked = folder.ancestors().find(|folder| {
            self.files.exists(&folder.join(config::FILE_NAME)) || self.files.exists(&folder.join(".git"))
        });
        let named = || self.folders.iter().filter(|named| file.starts_with(named)).max().map(PathBuf::as_path);
        marked.or_else(named).unwrap_or(folder).to_owned()
    }
}
