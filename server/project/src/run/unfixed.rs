//! What a run says of fixes that it does not make.

use std::collections::BTreeMap;
use std::path::PathBuf;

use cuda_lsp_model::Finding;

use super::file_report::FileReport;
use crate::check::first_line;
use crate::fixing::Remark;
use crate::kind::Kind;

/// Takes back the promise that `--fix` mends a finding wherever it would not, or did not.
pub fn report_unfixed(asked: &BTreeMap<PathBuf, Kind>, left_alone: &[Remark], reports: &mut [FileReport]) {
    for report in reports {
        let findings = &mut report.results.findings;
        if let Some(remark) = left_alone.iter().find(|remark| remark.path == report.source.path) {
            findings.iter_mut().for_each(|finding| finding.fixes.clear());
            let message = format!("`--fix` has left this file alone. {}", remark.text);
            findings.insert(0, Finding::not_checked(first_line(&report.source), message));
        }
        if asked.contains_key(&report.source.path) {
            continue;
        }
        for finding in findings.iter_mut().filter(|finding| finding.fixes.iter().any(|fix| fix.mechanical)) {
            finding.fixes.clear();
            finding.message += " `--fix` changes this file only if it is named, or its folder.";
        }
    }
}
