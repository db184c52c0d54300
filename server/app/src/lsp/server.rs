//! The server's state: settings, and the open documents.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};
use std::time::Duration;

use dashmap::DashMap;
use serde_json::Value;
use tokio::sync::Semaphore;
use tower_lsp::Client;
use tower_lsp::lsp_types::{Diagnostic, MessageType, Url};

use super::capabilities::Editor;
use super::document::Document;
use crate::cli::Status;
use crate::project::Workspace;
use crate::project::files::Files;
use crate::project::settings::Settings;

pub struct Server {
    pub client: Client,
    /// From the command line, so that no message can change it.
    pub is_trusted: bool,
    pub editor: OnceLock<Arc<Editor>>,
    pub has_shut_down: AtomicBool,
    /// One for each core.
    pub compilers: Semaphore,
    /// What each config that is not open was last shown to have.
    pub config_diagnostics: DashMap<PathBuf, Vec<Diagnostic>>,
    /// Where listings go for editors that can only open files.
    pub listings: Mutex<Option<tempfile::TempDir>>,
    workspace: Mutex<Arc<Workspace>>,
    documents: DashMap<Url, Arc<Document>>,
    told: Mutex<HashSet<String>>,
}

/// A panic in one request must not fail every later one.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

fn new_workspace(settings: Settings, folders: Vec<PathBuf>, files: Files, is_trusted: bool) -> Arc<Workspace> {
    let workspace = Workspace::new(settings, folders, files);
    Arc::new(if is_trusted { workspace } else { workspace.untrusted() })
}

impl Server {
    pub fn new(client: Client, is_trusted: bool) -> Self {
        let workspace = Mutex::new(new_workspace(Settings::default(), Vec::new(), Files::live(), is_trusted));
        let compilers = Semaphore::new(std::thread::available_parallelism().map_or(1, usize::from));
        let (editor, has_shut_down, config_diagnostics, listings, documents, told) = Default::default();
        Self {
            client,
            is_trusted,
            editor,
            has_shut_down,
            compilers,
            config_diagnostics,
            listings,
            workspace,
            documents,
            told,
        }
    }

    pub fn editor(&self) -> &Arc<Editor> {
        self.editor.get_or_init(Arc::default)
    }

    pub fn workspace(&self) -> Arc<Workspace> {
        lock(&self.workspace).clone()
    }

    /// Also looks for toolkits afresh.
    pub fn reconfigure(&self, settings: Option<Settings>, folders: Option<Vec<PathBuf>>) {
        let old = self.workspace();
        let new = new_workspace(
            settings.unwrap_or_else(|| old.settings.clone()),
            folders.unwrap_or_else(|| old.folders.clone()),
            old.files.clone(),
            self.is_trusted,
        );
        *lock(&self.workspace) = new;
    }

    /// Names what is wrong, and gives the rest. `None` if the message is not meant to change our settings.
    pub fn parse_settings(&self, message: &Value) -> Option<Settings> {
        let received = super::settings::read(message);
        if !received.problems.is_empty() {
            self.tell_once(format!("Left out of the editor's settings: {}.", received.problems.join("; ")));
        }
        received.settings
    }

    pub fn tell_once(&self, message: String) {
        if lock(&self.told).insert(message.clone()) {
            let (client, message) = (self.client.clone(), self.editor().plain(&message));
            tokio::spawn(async move { client.show_message(MessageType::WARNING, message).await });
        }
    }

    pub fn document(&self, uri: &Url) -> Option<Arc<Document>> {
        self.documents.get(uri).map(|document| document.clone())
    }

    pub fn documents(&self) -> Vec<Arc<Document>> {
        self.documents.iter().map(|document| document.clone()).collect()
    }

    pub fn open_paths(&self) -> HashSet<PathBuf> {
        self.documents.iter().map(|document| document.path.clone()).collect()
    }

    pub fn open(&self, document: Arc<Document>) {
        self.documents.insert(document.uri.clone(), document).inspect(|replaced| replaced.close());
    }

    pub fn close(&self, uri: &Url) -> Option<Arc<Document>> {
        let (_, document) = self.documents.remove(uri)?;
        document.close();
        let (files, needed) = (
            &self.workspace().files,
            self.documents().iter().flat_map(|other| other.files_read()).collect::<HashSet<_>>(),
        );
        files.drop_buffer(&document.path);
        files.keep_only(|path| needed.contains(path));
        Some(document)
    }

    /// The other open documents that read `path`.
    pub fn dependents(&self, path: &Path) -> Vec<Arc<Document>> {
        self.documents().into_iter().filter(|document| document.path != path && document.reads(path)).collect()
    }

    /// An editor that dies closes our input, unless a child of its own has inherited the pipe.
    pub async fn editor_gone(&self) {
        let entry = |id: u32| PathBuf::from(format!("/proc/{id}"));
        tokio::time::sleep(Duration::from_secs(1)).await;
        // In a container the editor's number means nothing, so only a process that we have seen counts.
        let Some(entry) = self.editor.get().and_then(|editor| editor.process).map(entry).filter(|entry| entry.exists())
        else {
            return std::future::pending().await;
        };
        while entry.exists() {
            tokio::time::sleep(Duration::from_secs(3)).await;
        }
    }

    pub fn finish(&self) -> Status {
        lock(&self.listings).take();
        if self.has_shut_down.load(Ordering::Relaxed) { Status::Clean } else { Status::Failed }
    }
}
