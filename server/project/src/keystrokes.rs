//! Carries a checked file over an edit that changes none of its findings.

use std::sync::{Arc, PoisonError};

use cuda_lsp_analysis::CudaReport;
use cuda_lsp_analysis::typing::{Effort, Move};
use cuda_lsp_syntax::Source;

use super::check::{Checked, Inclusion, Report};

impl Checked {
    /// For a file that was checked with [`Search::Typing`](crate::ways::Search::Typing). It asks nothing of the disk.
    /// `latest` is this one, or the last that it gave. `None` if that takes more than this `effort`.
    pub fn after_typing(&self, latest: &Self, source: &Arc<Source>, effort: Effort) -> Option<Self> {
        if source.text.len() > self.kind.most_bytes() {
            return None;
        }
        let key = Move::between(&latest.source, source);
        if !key.disturbs(&latest.findings) && self.ways().all(|way| way.is_idle(&key)) {
            return latest.moved(source, &key, &|_, report| Some(key.report_as_it_was(report)));
        }
        let edit = Move::between(&self.source, source);
        self.moved(source, &edit, &|way, report| way.groundwork.lock().ok()?.as_mut()?.follow(report, &edit, effort))
    }

    /// Frees what [`Self::after_typing`] needs.
    pub fn end_typing(&self) {
        for way in self.ways() {
            way.groundwork.lock().unwrap_or_else(PoisonError::into_inner).take();
        }
    }

    fn is_idle(&self, key: &Move) -> bool {
        self.groundwork.lock().is_ok_and(|mut kept| kept.as_mut().is_some_and(|kept| kept.is_idle(key)))
    }

    /// `follow` gives the new report of one way.
    fn moved(
        &self,
        source: &Arc<Source>,
        edit: &Move,
        follow: &dyn Fn(&Self, &CudaReport) -> Option<CudaReport>,
    ) -> Option<Self> {
        let Report::Cuda(report) = &self.report else { return None };
        let report = follow(self, report)?;
        let inclusion = self.inclusion.clone().map(|inclusion| match inclusion.root.path == source.path {
            true => Inclusion { root: source.clone(), ..inclusion },
            false => inclusion,
        });
        Some(Self {
            source: source.clone(),
            findings: edit.findings(&self.findings),
            report: Report::Cuda(report),
            inclusion,
            other_ways: self.other_ways.iter().map(|way| way.moved(source, edit, follow)).collect::<Option<_>>()?,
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
