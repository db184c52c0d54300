//! Carries a checked file over an edit that changes none of its findings.

use std::sync::{Arc, PoisonError};

use cuda_lsp_analysis::typing::{Effort, Move};
use cuda_lsp_syntax::Source;

use super::check::{Checked, Inclusion, Report};

impl Checked {
    /// For a file that was checked with [`Search::Typing`](crate::ways::Search::Typing). It asks nothing of the disk.
    /// `None` if that takes more than this `effort`.
    pub fn after_typing(&self, source: &Arc<Source>, effort: Effort) -> Option<Self> {
        if source.text.len() > self.kind.most_bytes() {
            return None;
        }
        self.follow(source, &Move::between(&self.source, source), effort)
    }

    /// Frees what [`Self::after_typing`] needs.
    pub fn end_typing(&self) {
        for way in self.ways() {
            way.groundwork.lock().unwrap_or_else(PoisonError::into_inner).take();
        }
    }

    fn follow(&self, source: &Arc<Source>, edit: &Move, effort: Effort) -> Option<Self> {
        let Report::Cuda(report) = &self.report else { return None };
        let report = self.groundwork.lock().ok()?.as_mut()?.follow(report, edit, effort)?;
        let inclusion = self.inclusion.clone().map(|inclusion| match inclusion.root.path == source.path {
            true => Inclusion { root: source.clone(), ..inclusion },
            false => inclusion,
        });
        Some(Self {
            source: source.clone(),
            findings: edit.findings(&self.findings),
            report: Report::Cuda(report),
            inclusion,
            other_ways: self.other_ways.iter().map(|way| way.follow(source, edit, effort)).collect::<Option<_>>()?,
            setup: self.setup.clone(),
            guessed_include: self.guessed_include.clone(),
            missing_headers: self.missing_headers.clone(),
            survey: None,
            remarks_on_setup: self.remarks_on_setup.clone(),
            groundwork: Default::default(),
            ..*self
        })
    }
}
