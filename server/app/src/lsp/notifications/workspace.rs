//! `initialized`, and `workspace/didChangeConfiguration`, `didChangeWorkspaceFolders` and `didChangeWatchedFiles`.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use cuda_lsp_project::kind::Kind;
use serde_json::json;
use tower_lsp::lsp_types::{
    ConfigurationItem, DidChangeConfigurationParams, DidChangeWatchedFilesParams, DidChangeWorkspaceFoldersParams,
    FileChangeType, ProgressToken, WorkspaceFolder,
};

use crate::lsp::compiling::refresh_after_burst;
use crate::lsp::document::path_of;
use crate::lsp::editor::Ability;
use crate::lsp::locking::lock;
use crate::lsp::publishing::withdraw_unopened;
use crate::lsp::renewing::{files_changed, look_again_at_readers, renew_all};
use crate::lsp::server::Server;
use crate::lsp::settings::SECTION;

/// An editor that has offered to answer and does not must not hold up its files for ever.
const PATIENCE: Duration = Duration::from_secs(3);

pub fn initialized(server: &Arc<Server>) {
    let client = server.client.clone();
    let registrations = server.editor().registrations.clone();
    if !registrations.is_empty() {
        tokio::spawn(async move { client.register_capability(registrations).await });
    }
    if server.editor().can(Ability::CONFIGURATION) {
        let (asking, server) = (tokio::spawn(ask_for_settings(server.clone())), server.clone());
        tokio::spawn(async move {
            _ = tokio::time::timeout(PATIENCE, asking).await;
            server.is_settled.send_replace(true);
        });
    }
}

/// Also looks for toolkits afresh. An editor that sends nothing of ours may mean that we should ask.
pub async fn configuration_changed(server: &Arc<Server>, params: DidChangeConfigurationParams) {
    let received = lock(&server.settings).read(&params.settings);
    let settings = server.take_settings(received);
    if settings.is_none() && server.editor().can(Ability::CONFIGURATION) && ask_for_settings(server.clone()).await {
        return;
    }
    server.reconfigure(settings, None);
    renew_all(server);
}

/// Whether the answer has changed the settings.
async fn ask_for_settings(server: Arc<Server>) -> bool {
    let asked_after = lock(&server.settings).messages;
    let section = ConfigurationItem { scope_uri: None, section: Some(SECTION.to_owned()) };
    let answer = server.client.configuration(vec![section]).await.ok().and_then(|mut answers| answers.pop());
    if lock(&server.settings).messages != asked_after {
        return false;
    }
    let received = lock(&server.settings).read(&json!({ SECTION: answer }));
    let Some(settings) = server.take_settings(received).filter(|new| *new != server.workspace().settings) else {
        return false;
    };
    server.reconfigure(Some(settings), None);
    renew_all(&server);
    true
}

pub fn progress_cancelled(server: &Server, token: &ProgressToken) {
    if let Some((_, cancel)) = lock(&server.project_check).take_if(|(running, _)| running == token) {
        cancel.cancel();
    }
}

pub fn folders_changed(server: &Arc<Server>, params: DidChangeWorkspaceFoldersParams) {
    let paths = |folders: &[WorkspaceFolder]| -> Vec<PathBuf> {
        folders.iter().filter_map(|folder| path_of(&folder.uri)).collect()
    };
    params.event.added.iter().for_each(|folder| server.editor().addresses.learn(&folder.uri));
    let removed = paths(&params.event.removed);
    let mut folders = server.workspace().folders.clone();
    folders.retain(|folder| !removed.contains(folder));
    folders.extend(paths(&params.event.added));
    server.reconfigure(None, Some(folders));
    renew_all(server);
}

pub fn watched_files_changed(server: &Arc<Server>, params: DidChangeWatchedFilesParams) {
    let open_paths = server.open_paths();
    let mut open = Vec::new();
    let mut closed = Vec::new();
    let mut has_header_come_or_gone = false;
    for change in &params.changes {
        let Some(path) = path_of(&change.uri) else { continue };
        if open_paths.contains(&path) {
            open.push(path);
        } else {
            let may_be_header = matches!(Kind::of(&path), Some(Kind::Header) | None);
            has_header_come_or_gone |= may_be_header && change.typ != FileChangeType::CHANGED;
            closed.push(path);
        }
    }
    tokio::spawn(withdraw_unopened(server.clone(), closed.clone()));
    if has_header_come_or_gone {
        // Any `#include` may now find another file.
        server.workspace().forget_all_ways();
        return renew_all(server);
    }
    files_changed(server, &closed);
    // Mostly this is the echo of a save, which has started its compiles already.
    for document in server.documents().iter().filter(|document| open.contains(&document.path)) {
        look_again_at_readers(server, &document.path);
        refresh_after_burst(server, document);
    }
}
