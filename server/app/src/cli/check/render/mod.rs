//! Prints a check's results in each format.

mod github;
mod json;
mod sarif;
mod text;

use std::sync::Arc;

use anyhow::Result;
use cuda_lsp_model::{Finding, Severity};
use cuda_lsp_project::results::Results;
use cuda_lsp_syntax::Source;

use super::record::Account;
use crate::cli::options::shown;
use crate::cli::output;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    #[default]
    Text,
    Json,
    Sarif,
    Github,
}

pub struct FileReport {
    pub source: Arc<Source>,
    pub results: Results,
    /// False for a file or folder that only has a finding to say why it was not.
    pub is_read: bool,
}

impl FileReport {
    pub fn of(source: Arc<Source>, findings: Vec<Finding>) -> Self {
        Self { source, results: Results { findings, ..Results::default() }, is_read: true }
    }

    pub fn name(&self) -> String {
        Some(shown(&self.source.path)).filter(|name| !name.is_empty()).unwrap_or_else(|| ".".to_owned())
    }
}

/// Line and column from 1. Columns count characters, and a BOM is none.
pub fn position(source: &Source, offset: usize) -> (usize, usize) {
    let line = source.lines().line_of(offset);
    (line + 1, source.text[source.lines().span(line).start..offset].trim_start_matches('\u{feff}').chars().count() + 1)
}

fn count_read(reports: &[FileReport]) -> usize {
    reports.iter().filter(|report| report.is_read).count()
}

/// Hints are left out, but never one that says what was not checked.
fn is_for_ci(finding: &Finding) -> bool {
    finding.severity > Severity::Hint || finding.incomplete
}

pub fn print(reports: &[FileReport], account: &Account, format: Format) -> Result<()> {
    match format {
        Format::Text => text::print(reports, account),
        Format::Json => output::print_json(&json::of(reports, account)),
        Format::Sarif => output::print_json(&sarif::of(reports, account)),
        Format::Github => {
            eprint!("{}", output::printable(&account.summary()));
            output::print(&github::of(reports))
        }
    }
}
