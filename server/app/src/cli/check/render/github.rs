//! `--format github`: workflow commands that annotate a pull request.

use cuda_lsp_model::Severity;

use super::{FileReport, is_for_ci, position};

fn escape(text: &str) -> String {
    text.replace('%', "%25").replace('\r', "%0D").replace('\n', "%0A")
}

pub(super) fn of(reports: &[FileReport]) -> String {
    let mut commands = String::new();
    for report in reports {
        let file = escape(&report.name()).replace(':', "%3A").replace(',', "%2C");
        for finding in report.results.findings.iter().filter(|finding| is_for_ci(finding)) {
            let level = if finding.severity <= Severity::Info { "notice" } else { finding.severity.as_str() };
            let (line, column) = position(&report.source, finding.span.start);
            commands += &format!(
                "::{level} file={file},line={line},col={column},title={}::{}\n",
                finding.rule,
                escape(&finding.message)
            );
        }
    }
    commands
}
