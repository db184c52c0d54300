//! Publishes a document's findings, and those of its config.

use std::sync::{Arc, Weak};

use cuda_lsp_model::{Finding, Related, Rule, Severity};
use serde_json::{Value, json};
use tower_lsp::lsp_types::notification::Notification;
use tower_lsp::lsp_types::request::CodeLensRefresh;
use tower_lsp::lsp_types::{
    Diagnostic, DiagnosticRelatedInformation, DiagnosticSeverity, DiagnosticTag, Location, NumberOrString, Url,
};

use super::document::{Document, Published, View};
use super::positions::Positions;
use super::server::{Server, lock};
use crate::project::check::{Report, first_line};
use crate::project::kind::Kind;

/// Editors slow down past this many in one file.
const MOST: usize = 1000;

/// Tells our plug-ins that a file's figures are new, or have grown old. Other editors ignore what starts with `$/`.
struct FiguresChanged;

impl Notification for FiguresChanged {
    type Params = Value;
    const METHOD: &str = "$/cuda-lsp/figures";
}

/// With the finding's related places.
pub fn full_diagnostic(view: &View, positions: &Positions, finding: &Finding) -> Diagnostic {
    let related: Vec<_> = finding.related.iter().filter_map(|related| related_information(view, related)).collect();
    Diagnostic { related_information: (!related.is_empty()).then_some(related), ..diagnostic(positions, finding) }
}

fn related_information(view: &View, related: &Related) -> Option<DiagnosticRelatedInformation> {
    let path = &related.place.path;
    let (uri, source) = match *path == view.checked.source.path {
        true => (view.uri.clone(), view.checked.source.clone()),
        false => (Url::from_file_path(path).ok()?, view.workspace.files.load(path).ok()?),
    };
    let line = source.lines().trimmed(&source.text, (related.place.line as usize).saturating_sub(1));
    let range = Positions::new(&source, view.editor.encoding).range(&line);
    Some(DiagnosticRelatedInformation { location: Location::new(uri, range), message: related.message.clone() })
}

fn diagnostic(positions: &Positions, finding: &Finding) -> Diagnostic {
    let severity = match finding.severity {
        Severity::Error => DiagnosticSeverity::ERROR,
        Severity::Warning => DiagnosticSeverity::WARNING,
        Severity::Info => DiagnosticSeverity::INFORMATION,
        Severity::Hint => DiagnosticSeverity::HINT,
    };
    let tags = match finding.rule {
        Rule::GuardDead => Some(vec![DiagnosticTag::UNNECESSARY]),
        Rule::ApiDeprecated => Some(vec![DiagnosticTag::DEPRECATED]),
        _ => None,
    };
    let code = Some(NumberOrString::String(finding.rule.to_string()));
    Diagnostic {
        tags,
        ..Diagnostic::new(
            positions.range(&finding.span),
            Some(severity),
            code,
            Some("cuda-lsp".to_owned()),
            finding.message.clone(),
            None,
            None,
        )
    }
}

fn diagnostics(view: &View) -> Vec<Diagnostic> {
    let mut findings: Vec<&Finding> = view.results.findings.iter().collect();
    let rest = Finding::new(
        Rule::NotChecked,
        Severity::Info,
        first_line(&view.checked.source),
        format!("Of {} findings, the {MOST} most severe are shown. `cuda-lsp check` prints all.", findings.len()),
    );
    if findings.len() > MOST {
        findings.sort_by_key(|finding| std::cmp::Reverse(finding.severity));
        findings.splice(MOST.., [&rest]);
        findings.sort_by_key(|finding| finding.span.start);
    }
    let positions = view.positions();
    findings.into_iter().map(|finding| full_diagnostic(view, &positions, finding)).collect()
}

impl Server {
    /// Queues the work and returns.
    pub fn refresh(self: &Arc<Self>, document: Arc<Document>) {
        let server = self.clone();
        tokio::spawn(async move { server.publish(&document).await });
    }

    pub async fn publish(self: &Arc<Self>, document: &Arc<Document>) {
        let mut published = document.published.lock().await;
        if lock(&document.state).is_closed {
            return;
        }
        let Some(view) = document.view(self).await else {
            let finding =
                Finding::not_checked(0..0, "This file is not checked: cuda-lsp failed on it. Its log says where.");
            let diagnostics = vec![diagnostic(&Positions::new(&document.source(), Default::default()), &finding)];
            return self.client.publish_diagnostics(document.uri.clone(), diagnostics, None).await;
        };
        if std::ptr::eq(published.view.as_ptr(), &*view) || lock(&document.state).is_closed {
            return;
        }
        published.view = Arc::downgrade(&view);
        self.client.publish_diagnostics(view.uri.clone(), diagnostics(&view), Some(view.version)).await;
        self.publish_config(&view).await;
        self.announce_figures(&view, &mut published).await;
    }

    async fn announce_figures(&self, view: &View, published: &mut Published) {
        let Some(compiles) = &view.compiles else { return };
        let is_known = Weak::as_ptr(&published.compiles) == Arc::as_ptr(compiles) && published.is_old == view.is_old;
        // While some architectures are still compiling, a view could not find its kernel.
        if is_known || compiles.running > 0 && !view.is_old {
            return;
        }
        if published.is_old != view.is_old {
            self.refresh_lenses();
        }
        published.compiles = Arc::downgrade(compiles);
        published.is_old = view.is_old;
        self.client.send_notification::<FiguresChanged>(json!({ "uri": view.uri, "is_old": view.is_old })).await;
    }

    pub fn refresh_lenses(&self) {
        if self.editor().refreshes_lenses {
            let client = self.client.clone();
            tokio::spawn(async move { client.send_request::<CodeLensRefresh>(()).await });
        }
    }

    /// Clears what a closed document showed, unless it has been opened again.
    pub async fn withdraw(self: &Arc<Self>, document: &Document) {
        let _in_order = document.published.lock().await;
        if self.document(&document.uri).is_none() {
            self.client.publish_diagnostics(document.uri.clone(), Vec::new(), None).await;
        }
        let views: Vec<_> = self.documents().iter().filter_map(|other| other.last_view()).collect();
        let mut unused: Vec<_> = self.config_diagnostics.iter().map(|entry| entry.key().clone()).collect();
        unused.retain(|path| {
            !views.iter().any(|view| view.checked.setup.config.as_ref().is_some_and(|config| config.path == *path))
        });
        for (path, _) in unused.iter().filter_map(|path| self.config_diagnostics.remove(path)).collect::<Vec<_>>() {
            if let Ok(uri) = Url::from_file_path(path) {
                self.client.publish_diagnostics(uri, Vec::new(), None).await;
            }
        }
    }

    /// An architecture's finding stands in the config, whether or not that is open.
    async fn publish_config(&self, view: &Arc<View>) {
        let Some(config) =
            view.checked.setup.config.clone().filter(|_| !matches!(view.checked.report, Report::Nothing))
        else {
            return;
        };
        if self.documents().iter().any(|document| document.path == config.path) {
            self.config_diagnostics.remove(&config.path);
            return;
        }
        let (Ok(source), Ok(uri)) = (view.workspace.files.load(&config.path), Url::from_file_path(&config.path)) else {
            return;
        };
        let checked = view.workspace.check(source.clone(), Kind::Config);
        let mut findings = checked.findings.clone();
        checked.finish(&mut findings);
        let diagnostics: Vec<Diagnostic> = {
            let positions = Positions::new(&source, self.editor().encoding);
            findings.iter().map(|finding| diagnostic(&positions, finding)).collect()
        };
        if self.config_diagnostics.insert(config.path.clone(), diagnostics.clone()).unwrap_or_default() != diagnostics {
            self.client.publish_diagnostics(uri, diagnostics, None).await;
        }
    }
}
