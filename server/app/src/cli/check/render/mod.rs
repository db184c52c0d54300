//! Prints a check's results in each format.

mod github;
mod json;
mod sarif;
mod text;

use std::sync::Arc;

use anyhow::Result;
use cuda_lsp_model::Finding;
use cuda_lsp_syntax::Source;

use crate::cli::options::shown;
use crate::cli::output;
use crate::project::results::Results;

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
}

impl FileReport {
    pub fn of(source: Arc<Source>, findings: Vec<Finding>) -> Self {
        Self { source, results: Results { findings, ..Results::default() } }
    }

    pub fn name(&self) -> String {
        shown(&self.source.path)
    }
}

/// Line and column from 1. Columns count characters, and a BOM is none.
pub fn position(source: &Source, offset: usize) -> (usize, usize) {
    let line = source.lines().line_of(offset);
    (line + 1, source.text[source.lines().span(line).start..offset].trim_start_matches('\u{feff}').chars().count() + 1)
}

pub fn print(reports: &[FileReport], format: Format) -> Result<()> {
    match format {
        Format::Text => text::print(reports),
        Format::Json => output::print_json(&json::of(reports)),
        Format::Sarif => output::print_json(&sarif::of(reports)),
        Format::Github => output::print(&github::of(reports)),
    }
}
