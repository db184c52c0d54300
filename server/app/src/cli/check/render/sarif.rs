//! `--format sarif`, version 2.1.0.

use std::path::Path;

use cuda_lsp_analysis::rules::{self, Definition};
use cuda_lsp_model::{Finding, Related, Severity};
use cuda_lsp_project::files::identity;
use serde_json::{Value, json};
use tower_lsp::lsp_types::Url;

use super::{Account, FileReport, is_for_ci, position};

/// Relative to the working folder where it can be, since code scanning wants paths in the repository.
fn uri(path: &Path) -> String {
    let (here, file) = (Url::from_directory_path(identity(".".as_ref())), Url::from_file_path(path));
    let (here, file) = (here.map_or(String::new(), String::from), file.map_or(String::new(), String::from));
    let uri = file.strip_prefix(&here).map_or(file.clone(), |relative| relative.replace(':', "%3A"));
    ['[', ']', '|', '^', '\\'].iter().fold(uri, |uri, c| uri.replace(*c, &format!("%{:02X}", *c as u8)))
}

/// In SARIF's plain text, brackets make links and braces make placeholders.
fn message(text: &str) -> Value {
    let text = text.replace('\\', "\\\\").replace('[', "\\[").replace(']', "\\]");
    json!({ "text": text.replace('{', "{{").replace('}', "}}") })
}

fn related_location((id, related): (usize, &Related)) -> Value {
    json!({
        "id": id,
        "message": message(&related.message),
        "physicalLocation": {
            "artifactLocation": { "uri": uri(&related.place.path) },
            "region": { "startLine": related.place.line.max(1) },
        },
    })
}

fn invocation(account: &Account) -> Value {
    let notifications = account.skips.iter().map(|skip| {
        json!({
            "level": if skip.is_gap { "error" } else { "note" },
            "message": message(&skip.reason),
            "locations": [{ "physicalLocation": { "artifactLocation": { "uri": uri(&skip.path) } } }],
        })
    });
    json!({ "executionSuccessful": account.is_complete(), "toolExecutionNotifications": notifications.collect::<Vec<_>>() })
}

fn result(report: &FileReport, finding: &Finding) -> Value {
    let ((line, column), (end_line, end_column)) =
        (position(&report.source, finding.span.start), position(&report.source, finding.span.end));
    json!({
        "ruleId": finding.rule.as_str(),
        "level": if finding.severity >= Severity::Warning { finding.severity.as_str() } else { "note" },
        "message": message(&finding.message),
        "locations": [{ "physicalLocation": {
            "artifactLocation": { "uri": uri(&report.source.path) },
            "region": { "startLine": line, "startColumn": column, "endLine": end_line, "endColumn": end_column },
        }}],
        "relatedLocations": finding.related.iter().enumerate().map(related_location).collect::<Vec<_>>(),
    })
}

fn rule(definition: &Definition) -> Value {
    json!({
        "id": definition.rule.as_str(),
        "shortDescription": { "text": definition.summary() },
        "help": { "text": definition.manual(), "markdown": definition.manual() },
    })
}

pub(super) fn of(reports: &[FileReport], account: &Account) -> Value {
    let findings =
        || reports.iter().flat_map(|report| report.results.findings.iter().map(move |finding| (report, finding)));
    json!({
        "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
        "version": "2.1.0",
        "runs": [{
            "tool": { "driver": { "name": "cuda-lsp", "version": env!("CARGO_PKG_VERSION"), "rules": rules::ALL.iter().map(rule).collect::<Vec<_>>() } },
            "invocations": [invocation(account)],
            "columnKind": "unicodeCodePoints",
            "results": findings().filter(|(_, finding)| is_for_ci(finding)).map(|(report, finding)| result(report, finding)).collect::<Vec<_>>(),
        }],
    })
}
