//! Sends the editor a document's diagnostics, those of its config and its build files, and word of new figures.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use cuda_lsp_model::{Finding, Severity};
use cuda_lsp_project::check::Report;
use cuda_lsp_project::kind::Kind;
use cuda_lsp_project::run::FileReport;
use serde::{Deserialize, Serialize};
use tower_lsp::lsp_types::notification::Notification;
use tower_lsp::lsp_types::{Diagnostic, Url};

use super::diagnostics;
use super::document::{Document, Published};
use super::positions::Positions;
use super::server::{Server, Shown};
use super::view::View;

/// Tells our plug-ins that a file's figures are new, or have grown old. Other editors ignore what starts with `$/`.
#[derive(Serialize, Deserialize)]
struct FiguresChanged {
    uri: Url,
    is_old: bool,
}

impl Notification for FiguresChanged {
    type Params = Self;
    const METHOD: &str = "$/cuda-lsp/figures";
}

pub fn publish_soon(server: &Arc<Server>, document: &Arc<Document>) {
    let (server, document) = (server.clone(), document.clone());
    tokio::spawn(async move { publish(&server, &document).await });
}

pub async fn publish(server: &Server, document: &Arc<Document>) {
    let mut published = document.published.lock().await;
    if document.is_closed() {
        return;
    }
    let Some(view) = server.view(document).await else { return publish_panic(server, document).await };
    if published.view.as_ptr() == Arc::as_ptr(&view) || document.is_closed() {
        return;
    }
    published.view = Arc::downgrade(&view);
    clear_settings(server, &document.path, Some(&document.uri)).await;
    if let Some((_, uri)) = server.unopened.remove(&document.path).filter(|(_, uri)| *uri != document.uri) {
        server.client.publish_diagnostics(uri, Vec::new(), None).await;
    }
    server.client.publish_diagnostics(view.uri.clone(), diagnostics::of_view(&view), Some(view.version)).await;
    // Lets them be written before the rest is worked out.
    tokio::task::yield_now().await;
    publish_settings(server, &view).await;
    announce_figures(server, &view, &mut published).await;
}

/// Clears what a closed document showed, unless it has been opened again, and the settings' files that are now unused.
pub async fn withdraw(server: &Server, document: &Document) {
    let _in_order = document.published.lock().await;
    if server.document(&document.uri).is_none() {
        server.client.publish_diagnostics(document.uri.clone(), Vec::new(), None).await;
    }
    let mut unused: HashSet<PathBuf> = server.settings_diagnostics.iter().map(|entry| entry.key().clone()).collect();
    for view in server.last_views() {
        for path in settings_files(&view) {
            unused.remove(&path);
        }
    }
    for path in unused {
        clear_settings(server, &path, None).await;
    }
}

/// The document at `taken_over` publishes its own diagnostics.
async fn clear_settings(server: &Server, path: &Path, taken_over: Option<&Url>) {
    if let Some((_, shown)) = server.settings_diagnostics.remove(path).filter(|(_, it)| Some(&it.uri) != taken_over) {
        server.client.publish_diagnostics(shown.uri, Vec::new(), None).await;
    }
}

/// The errors and warnings of a check of the workspace, in place of those of the check before.
pub async fn publish_unopened(server: Arc<Server>, reports: Vec<FileReport>) {
    let earlier = server.unopened.iter().map(|shown| shown.key().clone()).collect();
    withdraw_unopened(server.clone(), earlier).await;
    for FileReport { source, results, .. } in reports {
        let positions = Positions::new(&source, server.editor().encoding);
        let severe = results.findings.iter().filter(|finding| finding.severity >= Severity::Warning);
        let found: Vec<_> =
            severe.take(diagnostics::MOST).map(|it| diagnostics::without_related(&positions, it)).collect();
        let is_shown =
            server.settings_diagnostics.contains_key(&source.path) || server.open_paths().contains(&source.path);
        if let Some(uri) = server.editor().addresses.of(&source.path).filter(|_| !found.is_empty() && !is_shown) {
            server.unopened.insert(source.path.clone(), uri.clone());
            server.client.publish_diagnostics(uri, found, None).await;
        }
    }
}

pub async fn withdraw_unopened(server: Arc<Server>, paths: Vec<PathBuf>) {
    for path in paths {
        let Some((_, uri)) = server.unopened.remove(&path) else { continue };
        server.client.publish_diagnostics(uri, Vec::new(), None).await;
    }
}

async fn publish_panic(server: &Server, document: &Document) {
    let finding = Finding::not_checked(0..0, "This file is not checked: cuda-lsp failed on it. Its log says where.");
    let source = document.source();
    let diagnostic = diagnostics::without_related(&Positions::new(&source, server.editor().encoding), &finding);
    server.client.publish_diagnostics(document.uri.clone(), vec![diagnostic], None).await;
}

fn settings_files(view: &View) -> Vec<PathBuf> {
    let mut files = view.workspace.build_files_of(&view.checked.setup);
    files.extend(view.checked.setup.config.iter().map(|config| config.path.clone()));
    files
}

/// An architecture's finding stands in the config or the build file, whether or not that is open.
async fn publish_settings(server: &Server, view: &Arc<View>) {
    if matches!(view.checked.report, Report::Nothing) {
        return;
    }
    let mut paths = settings_files(view);
    // A build file that has been mended may no longer concern any document.
    for shown in server.settings_diagnostics.iter() {
        if !shown.diagnostics.is_empty() && !paths.contains(shown.key()) && Kind::of(shown.key()) != Some(Kind::Config)
        {
            paths.push(shown.key().clone());
        }
    }
    let open = server.open_paths();
    for path in paths.into_iter().filter(|path| !open.contains(path)) {
        let known = server.settings_diagnostics.get(&path).map(|shown| shown.uri.clone());
        let Some(uri) = known.or_else(|| view.editor.addresses.of(&path)) else { continue };
        // On this thread it would hold up the document's own diagnostics, which are yet to be written.
        let (view, file) = (view.clone(), path.clone());
        let Ok(diagnostics) = tokio::task::spawn_blocking(move || diagnostics_of_closed(&view, &file)).await else {
            continue;
        };
        let shown =
            server.settings_diagnostics.insert(path, Shown { uri: uri.clone(), diagnostics: diagnostics.clone() });
        if shown.map(|shown| shown.diagnostics).unwrap_or_default() != diagnostics {
            server.client.publish_diagnostics(uri, diagnostics, None).await;
        }
    }
}

fn diagnostics_of_closed(view: &View, path: &Path) -> Vec<Diagnostic> {
    let Ok(source) = view.workspace.files.load(path) else { return Vec::new() };
    let positions = Positions::new(&source, view.editor.encoding);
    let findings = view.workspace.check(source.clone(), Kind::of(path).unwrap_or(Kind::BuildFile)).graded_findings();
    findings.iter().map(|finding| diagnostics::without_related(&positions, finding)).collect()
}

async fn announce_figures(server: &Server, view: &View, published: &mut Published) {
    let Some(compiles) = &view.compiles else { return };
    let is_known = published.compiles.as_ptr() == Arc::as_ptr(compiles) && published.is_old == view.is_old;
    // While some architectures are still compiling, a listing could not find its kernel.
    if is_known || compiles.running > 0 && !view.is_old {
        return;
    }
    if published.is_old != view.is_old {
        server.refresh_lenses();
    }
    published.compiles = Arc::downgrade(compiles);
    published.is_old = view.is_old;
    server
        .client
        .send_notification::<FiguresChanged>(FiguresChanged { uri: view.uri.clone(), is_old: view.is_old })
        .await;
}
