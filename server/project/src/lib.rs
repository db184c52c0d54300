//! Settings, files and results: all that the command line and the editor share.

pub mod baseline;
pub mod build;
pub mod check;
mod compiler_errors;
pub mod config;
mod database;
mod derived;
pub mod files;
pub mod fixing;
mod folders;
mod header_check;
mod headers;
mod includers;
pub mod kind;
pub mod listed;
pub mod listing;
mod local_gpu;
mod merge;
mod plan;
mod python;
pub mod results;
pub mod rewriting;
pub mod salvage;
pub mod settings;
pub mod setup;
mod survey;
mod trust;
pub mod tune;
mod unread_build;
mod walking;
pub mod ways;

use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use cuda_lsp_model::api::ApiIndex;
use cuda_lsp_toolchain::gpu::{self, Gpu};
use cuda_lsp_toolchain::toolkit::{Environment, Toolkit, Toolkits};

use config::Config;
use database::Database;
use derived::Derived;
use files::Files;
use folders::Folders;
use includers::Includers;
use settings::Settings;
use survey::Surveys;

pub struct Workspace {
    /// From the command line or the editor. They win over every file.
    pub settings: Settings,
    /// The folders that the user named or opened.
    pub folders: Vec<PathBuf>,
    pub index: ApiIndex,
    /// Why the crawled index is not in `index`.
    pub index_problem: Option<String>,
    pub files: Files,
    configs: Derived<Config>,
    databases: Derived<Database>,
    includers: Includers,
    surveys: Surveys,
    subfolders: Folders,
    toolkits: OnceLock<Toolkits>,
    toolkit: OnceLock<Result<Option<Toolkit>, String>>,
    gpus: OnceLock<Result<Vec<Gpu>, String>>,
}

impl Workspace {
    pub fn new(settings: Settings, folders: Vec<PathBuf>, files: Files) -> Self {
        let (index, index_problem) = match cuda_lsp_toolchain::crawl::store::load() {
            Ok(crawled) => (ApiIndex::new(crawled), None),
            Err(error) => (ApiIndex::default(), Some(format!("{error:#}"))),
        };
        let (configs, databases, includers, subfolders, toolkits, toolkit, gpus) = Default::default();
        Self {
            settings,
            folders,
            index,
            index_problem,
            files,
            configs,
            databases,
            includers,
            surveys: Surveys::default(),
            subfolders,
            toolkits,
            toolkit,
            gpus,
        }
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
