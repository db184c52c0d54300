//! `--deny`.

use cuda_lsp_model::{Finding, Rule, Severity};

use super::file_report::FileReport;
use crate::log;
use crate::settings::parse_rule;

/// The findings that count as errors.
#[derive(Default)]
pub struct Denial {
    rules: Vec<Rule>,
    all_warnings: bool,
}

impl Denial {
    /// Each name is a rule's, or `warnings`.
    pub fn parse(names: &[String]) -> Result<Self, String> {
        let mut denial = Self::default();
        for name in names {
            match name.as_str() {
                "warnings" => denial.all_warnings = true,
                rule => denial.rules.push(parse_rule(rule)?),
            }
        }
        Ok(denial)
    }

    pub fn apply(&self, reports: &mut [FileReport]) {
        for report in reports {
            log::regrading(&report.source, &mut report.results.findings, "`--deny`", |findings| {
                for finding in findings.iter_mut().filter(|finding| self.covers(finding)) {
                    finding.severity = Severity::Error;
                }
            });
        }
    }

    fn covers(&self, finding: &Finding) -> bool {
        let is_denied =
            self.rules.contains(&finding.rule) || self.all_warnings && finding.severity == Severity::Warning;
        is_denied && !finding.incomplete
    }
}
