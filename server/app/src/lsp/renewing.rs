//! Decides which documents a change concerns, and queues their analysis and compiles.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use cuda_lsp_project::config;
use cuda_lsp_project::kind::Kind;

use super::compiling::{compile, compile_if_outdated};
use super::document::Document;
use super::publishing::publish_soon;
use super::server::Server;

pub fn renew(server: &Arc<Server>, document: &Arc<Document>) {
    document.invalidate();
    publish_soon(server, document);
    compile(server, document);
}

pub fn renew_all(server: &Arc<Server>) {
    for document in server.documents() {
        renew(server, &document);
    }
    server.refresh_hints();
}

/// These files have certainly changed on disk.
pub fn files_changed(server: &Arc<Server>, paths: &[PathBuf]) {
    server.workspace().forget_project_layout();
    let holds_settings = |path: &PathBuf| path.ends_with(config::FILE_NAME) || path.ends_with("compile_commands.json");
    if paths.iter().any(holds_settings) {
        return renew_all(server);
    }
    for reader in paths.iter().flat_map(|path| server.readers_of(path)) {
        renew(server, &reader);
    }
}

/// Lets the documents that include this one see its buffer.
pub fn share_buffer(server: &Arc<Server>, document: &Document) {
    if matches!(document.kind, Kind::Header | Kind::Source(_)) {
        server.workspace().files.set_buffer(document.source());
    }
    look_again_at_readers(server, &document.path);
}

/// The file may have changed on disk too: an editor without a watcher tells of a reload as it does of an edit.
pub fn look_again_at_readers(server: &Arc<Server>, path: &Path) {
    let is_config = path.ends_with(config::FILE_NAME);
    let readers = if is_config { with_other_config(server) } else { server.readers_of(path) };
    if is_config && !readers.is_empty() {
        server.refresh_hints();
    }
    for reader in &readers {
        reader.invalidate();
        publish_soon(server, reader);
        compile_if_outdated(server, reader);
    }
}

/// The documents whose config is no longer the one that they were analysed with.
fn with_other_config(server: &Server) -> Vec<Arc<Document>> {
    let workspace = server.workspace();
    let has_other_config = |document: &Document| {
        let Some(view) = document.last_view() else { return true };
        let now = workspace.config_of(&document.path);
        now.as_ref().map(Arc::as_ptr) != view.checked.setup.config.as_ref().map(Arc::as_ptr)
    };
    let mut documents = server.documents();
    documents.retain(|document| document.kind != Kind::Config && has_other_config(document));
    documents
}
