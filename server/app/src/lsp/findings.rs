//! The one place where the server puts a file's findings together.

use std::sync::Arc;

use cuda_lsp_model::{Finding, Rule, Severity};
use cuda_lsp_project::Workspace;
use cuda_lsp_project::check::{Checked, Report, first_line};
use cuda_lsp_project::kind::Kind;
use cuda_lsp_project::results::Results;
use cuda_lsp_syntax::Source;

use super::ageing::age;
use super::buffer::OUT_OF_STEP;
use super::compiles::Compiles;
use super::following::Follower;

pub struct Evidence<'a> {
    pub workspace: &'a Workspace,
    pub checked: &'a Checked,
    pub compiles: Option<&'a Compiles>,
    pub follower: &'a Follower,
    pub is_old: bool,
    pub is_in_step: bool,
}

impl Evidence<'_> {
    pub fn results(&self) -> Results {
        let checked = self.checked;
        let without_compiler = || checked.results(&[], &[], &checked.source, &Some);
        let mut results = match self.compiles {
            Some(compiles) => {
                checked.results(&compiles.outcomes, &[], &compiles.source, &|span| self.follower.follow(span))
            }
            None => without_compiler(),
        };
        if self.is_old {
            age(&mut results, &without_compiler().findings, &checked.source, self.follower);
        }
        if !matches!(checked.report, Report::Nothing) {
            results.findings.extend(self.about_the_whole_file());
        }
        checked.finish(&mut results.findings);
        results
    }

    fn about_the_whole_file(&self) -> Vec<Finding> {
        let span = first_line(&self.checked.source);
        let mut findings = Vec::new();
        if !self.is_in_step {
            findings.push(Finding::not_checked(span.clone(), OUT_OF_STEP));
        }
        // A config has its problems on their own lines.
        if self.checked.kind == Kind::Config {
            return findings;
        }
        let problems = &self.checked.setup.problems;
        for problem in problems {
            let message = format!("Checked without some of its settings: {problem}");
            let finding = Finding::new(Rule::Config, Severity::Warning, span.clone(), message);
            findings.push(Finding { incomplete: true, ..finding });
        }
        findings.extend(self.workspace.matrix_findings(self.checked));
        for gap in self.compiles.iter().flat_map(|compiles| &compiles.gaps) {
            if !problems.contains(gap) {
                findings.push(Finding { severity: Severity::Info, ..Finding::not_checked(span.clone(), gap) });
            }
        }
        findings
    }
}

pub fn of_closed_config(workspace: &Workspace, source: Arc<Source>) -> Vec<Finding> {
    let checked = workspace.check(source, Kind::Config);
    let mut findings = checked.findings.clone();
    checked.finish(&mut findings);
    findings
}
