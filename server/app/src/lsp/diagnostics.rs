//! Publishes a document's findings, and those of its config.

use std::sync::Arc;

use cuda_lsp_model::{Finding, Rule, Severity};
use tower_lsp::lsp_types::{Diagnostic, DiagnosticSeverity, DiagnosticTag, NumberOrString, Url};

use super::document::{Document, View};
use super::positions::Positions;
use super::server::{Server, lock};
use crate::project::check::{Report, first_line};
use crate::project::kind::Kind;

/// Editors slow down past this many in one file.
const MOST: usize = 1000;

pub fn diagnostic(positions: &Positions, finding: &Finding) -> Diagnostic {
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
    findings.into_iter().map(|finding| diagnostic(&positions, finding)).collect()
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
        if std::ptr::eq(published.as_ptr(), &*view) || lock(&document.state).is_closed {
            return;
        }
        *published = Arc::downgrade(&view);
        self.client.publish_diagnostics(view.uri.clone(), diagnostics(&view), Some(view.version)).await;
        self.publish_config(&view).await;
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
