//! Lets comments and `[rules]` have their say, and puts findings in order.

use std::cmp::Reverse;

use cuda_lsp_analysis::suppress;
use cuda_lsp_model::Finding;

use crate::check::Checked;
use crate::log;

impl Checked {
    /// What was found without a compiler, as it would be reported.
    pub fn graded_findings(&self) -> Vec<Finding> {
        let mut findings = self.findings.clone();
        self.grade(&mut findings);
        findings
    }

    pub(super) fn grade(&self, findings: &mut Vec<Finding>) {
        log::regrading(&self.source, findings, "a comment", |findings| suppress::apply(&self.source, findings));
        self.apply_levels(findings);
        findings.sort_by_key(|finding| (finding.span.start, Reverse(finding.severity)));
    }

    pub(crate) fn apply_levels(&self, findings: &mut Vec<Finding>) {
        log::regrading(&self.source, findings, "`[rules]`", |findings| self.setup.apply_levels(findings));
    }
}
