//! Holds a run's reports against a baseline, or makes one of them.

use std::path::Path;

use anyhow::Result;
use cuda_lsp_syntax::Source;

use super::file_report::FileReport;
use crate::baseline::{self, Baseline, Names, RunFile};
use crate::files::identity;
use crate::{Workspace, log};

/// Drops what the baseline at `path` accepts, and adds findings for what has grown or could not be compared.
pub fn compare_with_baseline(workspace: &Workspace, baseline: &Baseline, path: &Path, reports: &mut Vec<FileReport>) {
    let logged = reports.iter().filter(|_| log::is_on());
    let before: Vec<_> = logged.map(|report| report.results.findings.clone()).collect();
    let (names, mut files) = named(workspace, path, reports);
    let of_deleted_files = baseline::compare(baseline, &mut files, &names);
    for (report, before) in reports.iter().zip(before) {
        log::changes(&report.source, &before, &report.results.findings, "the baseline");
    }
    if !of_deleted_files.is_empty() {
        reports.push(FileReport::of(Source::new(identity(path), "").into(), of_deleted_files));
    }
}

pub fn write_baseline(workspace: &Workspace, path: &Path, reports: &mut [FileReport]) -> Result<()> {
    let (names, files) = named(workspace, path, reports);
    Baseline::of(&files, &names).write(path)
}

fn named<'a>(workspace: &'a Workspace, path: &Path, reports: &'a mut [FileReport]) -> (Names<'a>, Vec<RunFile<'a>>) {
    let names = Names::new(workspace, path, reports.iter().map(|report| report.source.path.as_path()));
    let mut files = Vec::new();
    for FileReport { source, results, .. } in reports {
        files.push(RunFile { name: names.of(&source.path), source, results });
    }
    (names, files)
}
