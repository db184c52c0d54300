//! What the formats share.

use cuda_lsp_model::{Finding, Severity};
use cuda_lsp_project::run::FileReport;
use cuda_lsp_syntax::Source;

/// Line and column from 1. Columns count characters, and a BOM is none.
pub fn position(source: &Source, offset: usize) -> (usize, usize) {
    let line = source.lines().line_of(offset);
    (line + 1, source.text[source.lines().span(line).start..offset].trim_start_matches('\u{feff}').chars().count() + 1)
}

pub fn count_read(reports: &[FileReport]) -> usize {
    reports.iter().filter(|report| report.is_read).count()
}

/// Hints are left out, but never one that says what was not checked.
pub fn is_for_ci(finding: &Finding) -> bool {
    finding.severity > Severity::Hint || finding.incomplete
}
