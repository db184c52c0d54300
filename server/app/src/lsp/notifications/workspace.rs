//! `initialized`, and `workspace/didChangeConfiguration`, `didChangeWorkspaceFolders` and `didChangeWatchedFiles`.

use std::path::PathBuf;
use std::sync::Arc;

use cuda_lsp_project::kind::Kind;
use serde_json::Value;
use tower_lsp::lsp_types::{
    ConfigurationItem, DidChangeConfigurationParams, DidChangeWatchedFilesParams, DidChangeWorkspaceFoldersParams,
    FileChangeType, WorkspaceFolder,
};

use crate::lsp::compiling::compile_if_outdated;
use crate::lsp::document::path_of;
use crate::lsp::renewing::{files_changed, look_again_at_readers, renew_all};
use crate::lsp::server::Server;

pub fn initialized(server: &Server) {
    let client = server.client.clone();
    let registrations = server.editor().registrations.clone();
    if !registrations.is_empty() {
        tokio::spawn(async move { client.register_capability(registrations).await });
    }
}

pub async fn configuration_changed(server: &Arc<Server>, params: DidChangeConfigurationParams) {
    let mut settings = params.settings;
    if settings.is_null() && server.editor().answers_configuration {
        settings = ask_for_settings(server).await.unwrap_or_default();
    }
    server.reconfigure(server.parse_settings(&settings), None);
    renew_all(server);
}

async fn ask_for_settings(server: &Server) -> Option<Value> {
    let section = ConfigurationItem { scope_uri: None, section: Some("cuda-lsp".to_owned()) };
    server.client.configuration(vec![section]).await.ok()?.pop()
}

pub fn folders_changed(server: &Arc<Server>, params: DidChangeWorkspaceFoldersParams) {
    let paths = |folders: &[WorkspaceFolder]| -> Vec<PathBuf> {
        folders.iter().filter_map(|folder| path_of(&folder.uri)).collect()
    };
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
    if has_header_come_or_gone {
        // Any `#include` may now find another file.
        server.workspace().forget_all_ways();
        return renew_all(server);
    }
    files_changed(server, &closed);
    // Mostly this is the echo of a save, which has started its compiles already.
    for document in server.documents().iter().filter(|document| open.contains(&document.path)) {
        look_again_at_readers(server, &document.path);
        compile_if_outdated(server, document);
    }
}
