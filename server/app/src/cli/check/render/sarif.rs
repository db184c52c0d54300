//! `--format sarif`, version 2.1.0.

use cuda_lsp_model::{Finding, Rule, Severity};
use serde_json::{Value, json};
use tower_lsp::lsp_types::Url;

use super::{FileReport, position};
use crate::cli::explain;
use crate::project::files::identity;

/// Relative to the working folder where it can be, since code scanning wants paths in the repository.
fn uri(report: &FileReport) -> String {
    let (here, file) = (Url::from_directory_path(identity(".".as_ref())), Url::from_file_path(&report.source.path));
    let (here, file) = (here.map_or(String::new(), String::from), file.map_or(String::new(), String::from));
    let uri = file.strip_prefix(&here).map_or(file.clone(), |relative| relative.replace(':', "%3A"));
    ['[', ']', '|', '^', '\\'].iter().fold(uri, |uri, c| uri.replace(*c, &format!("%{:02X}", *c as u8)))
}

fn result(report: &FileReport, finding: &Finding) -> Value {
    let ((line, column), (end_line, end_column)) =
        (position(&report.source, finding.span.start), position(&report.source, finding.span.end));
    // In SARIF's plain text, brackets make links and braces make placeholders.
    let message = finding
        .message
        .replace('\\', "\\\\")
        .replace('[', "\\[")
        .replace(']', "\\]")
        .replace('{', "{{")
        .replace('}', "}}");
    json!({
        "ruleId": finding.rule.as_str(),
        "level": if finding.severity >= Severity::Warning { finding.severity.as_str() } else { "note" },
        "message": { "text": message },
        "locations": [{ "physicalLocation": {
            "artifactLocation": { "uri": uri(report) },
            "region": { "startLine": line, "startColumn": column, "endLine": end_line, "endColumn": end_column },
        }}],
    })
}

pub(super) fn of(reports: &[FileReport]) -> Value {
    let findings =
        || reports.iter().flat_map(|report| report.results.findings.iter().map(move |finding| (report, finding)));
    let rule = |rule: &Rule| json!({ "id": rule.as_str(), "shortDescription": { "text": explain::summary(*rule) }, "help": { "text": explain::text(*rule), "markdown": explain::text(*rule) } });
    json!({
        "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
        "version": "2.1.0",
        "runs": [{
            "tool": { "driver": { "name": "cuda-lsp", "version": env!("CARGO_PKG_VERSION"), "rules": Rule::ALL.iter().map(rule).collect::<Vec<_>>() } },
            "invocations": [{ "executionSuccessful": findings().all(|(_, finding)| !finding.incomplete) }],
            "columnKind": "unicodeCodePoints",
            "results": findings().filter(|(_, finding)| finding.severity > Severity::Hint).map(|(report, finding)| result(report, finding)).collect::<Vec<_>>(),
        }],
    })
}
