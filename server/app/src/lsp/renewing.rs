//! Decides which documents a change concerns, and queues their analysis and compiles.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use cuda_lsp_project::builds::Evaluated;
use cuda_lsp_project::kind::Kind;

use super::compiling::{compile, refresh_after_burst};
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
    server.refresh_lenses();
}

/// These files have certainly changed on disk.
pub fn files_changed(server: &Arc<Server>, paths: &[PathBuf]) {
    server.workspace().forget_project_layout();
    let holds_settings = |path: &PathBuf| {
        path.ends_with("compile_commands.json") || matches!(Kind::of(path), Some(Kind::Config | Kind::BuildFile))
    };
    if paths.iter().any(holds_settings) {
        return renew_all(server);
    }
    for reader in paths.iter().flat_map(|path| server.readers_of(path)).chain(with_changed_build(server)) {
        renew(server, &reader);
    }
    // What a file supports is worked out again, whether or not anything is compiled.
    if !paths.is_empty() {
        server.refresh_lenses();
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
    let kind = Kind::of(path);
    let readers = match kind {
        Some(Kind::Config) => with_other_config(server),
        Some(Kind::BuildFile) => with_changed_build(server),
        _ => server.readers_of(path),
    };
    if matches!(kind, Some(Kind::Config | Kind::BuildFile)) && !readers.is_empty() {
        server.refresh_hints();
    }
    // They are analysed once the keys pause, so that they take no time from the file that is typed in.
    for reader in &readers {
        reader.invalidate();
        refresh_after_burst(server, reader);
    }
}

/// The documents that were analysed with a build that would now see other files, such as a new one that a glob matches.
fn with_changed_build(server: &Server) -> Vec<Arc<Document>> {
    let views: Vec<_> = server.documents().into_iter().filter_map(|open| Some((open.last_view()?, open))).collect();
    let mut is_current: HashMap<*const Evaluated, bool> = HashMap::new();
    let mut documents = Vec::new();
    for (view, document) in &views {
        let mut builds = view.checked.ways().flat_map(|way| &way.setup.builds_consulted);
        if !builds.all(|build| *is_current.entry(Arc::as_ptr(build)).or_insert_with(|| build.is_current())) {
            documents.push(document.clone());
        }
    }
    documents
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
