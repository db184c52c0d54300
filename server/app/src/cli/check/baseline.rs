//! `cuda-lsp check --baseline` and `--write-baseline`.

use std::path::Path;

use anyhow::Result;

use super::render::FileReport;
use crate::project::Workspace;
use crate::project::baseline::Baseline;
use crate::project::files::identity;

/// Drops what the baseline at `path` accepts, and adds findings for what has grown or could not be compared.
pub fn compare(workspace: &Workspace, baseline: &Baseline, path: &Path, reports: &mut [FileReport]) {
    for report in reports {
        baseline.compare(&baseline_name(workspace, path, &report.source.path), &report.source, &mut report.results);
    }
}

pub fn write(workspace: &Workspace, path: &Path, reports: &[FileReport]) -> Result<()> {
    let mut baseline = Baseline::default();
    for report in reports {
        baseline.accept(baseline_name(workspace, path, &report.source.path), &report.source, &report.results);
    }
    baseline.write(path)
}

/// The path from the baseline's folder if the file lies below that, else from its project's top.
fn baseline_name(workspace: &Workspace, baseline: &Path, file: &Path) -> String {
    let (baseline, root) = (identity(baseline), workspace.root_of(file));
    let folder = baseline.parent().filter(|folder| {
        file.starts_with(folder) && (folder.starts_with(&root) || *folder == identity(Path::new(".")))
    });
    let relative = file.strip_prefix(folder.unwrap_or(&root)).unwrap_or(file);
    relative.iter().map(|part| part.to_string_lossy()).collect::<Vec<_>>().join("/")
}
