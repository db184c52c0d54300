//! Moves what was found in a text to where it stands after an edit.

use std::sync::Arc;

use cuda_lsp_model::{Finding, Related, Span, touch};
use cuda_lsp_semantics::{BoundsSite, FunctionSite, LaunchSite};
use cuda_lsp_syntax::{Addition, Change, Source};

use crate::annotations::{Annotations, Hint};
use crate::cuda_report::CudaReport;

pub struct Move<'a> {
    pub(super) change: Change,
    pub(super) old: &'a Arc<Source>,
    pub(super) new: &'a Arc<Source>,
}

impl<'a> Move<'a> {
    pub fn between(old: &'a Arc<Source>, new: &'a Arc<Source>) -> Self {
        Self { change: Change::between(&old.text, &new.text), old, new }
    }

    pub(super) fn none(text: &'a Arc<Source>) -> Self {
        Self { change: Change::default(), old: text, new: text }
    }

    /// `start` is that of a token before the edit.
    pub(super) fn addition(&self, start: usize) -> Option<Addition> {
        Addition::between(&self.old.text, &self.new.text, &self.change, start)
    }

    pub fn findings(&self, findings: &[Finding]) -> Vec<Finding> {
        let mut findings = findings.to_vec();
        for finding in &mut findings {
            finding.span = self.change.span(&finding.span);
            for edit in finding.fixes.iter_mut().flat_map(|fix| &mut fix.edits) {
                edit.span = self.change.span(&edit.span);
            }
            for related in finding.related.iter_mut().filter(|related| related.place.path == self.new.path) {
                related.place.line = self.line(related.place.line);
            }
        }
        findings
    }

    /// Whether one of the old text's findings cannot simply move with the edit.
    pub fn disturbs(&self, findings: &[Finding]) -> bool {
        self.lands_on(findings, &self.change.new) || findings.iter().any(|finding| self.breaks_line_of(finding))
    }

    /// Whether one of the old text's findings, once moved, touches a span of the new text.
    pub(super) fn lands_on(&self, findings: &[Finding], span: &Span) -> bool {
        findings.iter().any(|finding| touch(&self.change.span(&finding.span), span))
    }

    /// A related place is a whole line, so it cannot follow a line that is split or joined.
    pub(super) fn breaks_line_of(&self, finding: &Finding) -> bool {
        let (old, new) = (self.old.lines(), self.new.lines());
        let edited = old.line_of(self.change.old.start) + 1..=old.line_of(self.change.old.end) + 1;
        let is_on_edited_line =
            |related: &Related| related.place.path == self.new.path && edited.contains(&(related.place.line as usize));
        old.count() != new.count() && finding.related.iter().any(is_on_edited_line)
    }

    /// Both count from 1.
    fn line(&self, line: u32) -> u32 {
        let code = self.old.lines().trimmed(&self.old.text, (line as usize).saturating_sub(1));
        self.new.lines().line_of(self.change.start(code.start)) as u32 + 1
    }

    pub(super) fn launches(&self, launches: &[LaunchSite]) -> Vec<LaunchSite> {
        launches.iter().map(|launch| LaunchSite { span: self.change.span(&launch.span), ..launch.clone() }).collect()
    }

    fn annotations(&self, old: &Annotations, edited: &Span, within: Annotations) -> Annotations {
        let is_inside = |span: &Span| edited.contains(&span.start);
        // What was deleted leaves an empty span, which may lie at the edge of the edit.
        let is_kept = |span: &Span| !is_inside(span) && !span.is_empty();
        let hints = old.hints.iter().map(|hint| Hint { span: self.change.span(&hint.span), ..hint.clone() });
        let mut hints: Vec<Hint> = hints.filter(|hint| is_kept(&hint.span)).collect();
        hints.extend(within.hints.into_iter().filter(|hint| is_inside(&hint.span)));
        hints.sort_by_key(|hint| hint.span.end);
        let subjects = old.subjects.iter().map(|(span, subject)| (self.change.span(span), subject.clone()));
        let mut subjects: Vec<_> = subjects.filter(|(span, _)| is_kept(span)).collect();
        subjects.extend(within.subjects.into_iter().filter(|(span, _)| is_inside(span)));
        Annotations { hints, subjects }
    }

    pub fn report_as_it_was(&self, old: &CudaReport) -> CudaReport {
        self.report(old, &(0..0), Annotations::default())
    }

    /// The `edited` span of the new text gets its annotations from `within`.
    pub(super) fn report(&self, old: &CudaReport, edited: &Span, within: Annotations) -> CudaReport {
        let regions = |spans: &[Span]| spans.iter().map(|span| self.change.region(span)).collect();
        let undecided = |(source, span): &(Arc<Source>, Span)| match source.serial == self.old.serial {
            true => (self.new.clone(), self.change.region(span)),
            false => (source.clone(), span.clone()),
        };
        CudaReport {
            findings: self.findings(&old.findings),
            functions: old.functions.iter().map(|function| self.function(function)).collect(),
            launches: self.launches(&old.launches),
            files: old.files.clone(),
            unread_headers: old.unread_headers.clone(),
            skipped: regions(&old.skipped),
            unexamined: regions(&old.unexamined),
            undecided: old.undecided.iter().map(undecided).collect(),
            lines: old.lines.after(&self.change),
            annotations: self.annotations(&old.annotations, edited, within),
            bodies: regions(&old.bodies),
            refused: old.refused.clone(),
        }
    }

    fn function(&self, old: &FunctionSite) -> FunctionSite {
        let bounds = match &old.bounds {
            BoundsSite::Absent(offset) => BoundsSite::Absent(self.change.start(*offset)),
            BoundsSite::Written { whole, arguments } => BoundsSite::Written {
                whole: self.change.span(whole),
                arguments: arguments.iter().map(|argument| self.change.span(argument)).collect(),
            },
            BoundsSite::Hidden => BoundsSite::Hidden,
        };
        FunctionSite { name: old.name.clone(), span: self.change.span(&old.span), bounds }
    }
}
