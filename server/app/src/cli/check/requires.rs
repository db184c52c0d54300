//! `cuda-lsp check --requires`.

use anyhow::{Result, ensure};
use cuda_lsp_analysis::requires::{Requirements, whole_matrix};
use cuda_lsp_project::Workspace;
use cuda_lsp_project::files::shown;
use cuda_lsp_project::run::{self, Collection, Record};
use serde_json::json;

use super::render::Format;
use crate::cli::Status;
use crate::cli::output::{checking_progress, columns, print, print_json, printable};

pub fn run(workspace: &Workspace, collection: &Collection, mut record: Record, format: Format) -> Result<Status> {
    ensure!(matches!(format, Format::Text | Format::Json), "--requires prints text or JSON");
    let whole = whole_matrix(workspace.index.releases());
    let obstacles = run::obstacles(workspace, collection, &whole, &mut record, &checking_progress());
    let account = record.close();
    eprint!("{}", printable(&account.summary()));
    // Bounds that part of the code had no say in would be too wide.
    if !account.is_complete() {
        return Ok(Status::of_run(&account, false));
    }
    let found = Requirements::of(&whole, &obstacles);
    if format == Format::Json {
        let mut bounds = Vec::new();
        for (bound, obstacle) in &found.bounds {
            let (file, line) = (shown(&obstacle.place.path), obstacle.place.line);
            bounds.push(json!({ "bound": bound, "name": obstacle.what, "file": file, "line": line }));
        }
        let releases: Vec<String> = found.releases.iter().map(ToString::to_string).collect();
        let archs: Vec<String> = found.archs.iter().map(ToString::to_string).collect();
        print_json(&json!({ "cuda": releases, "arch": archs, "bounds": bounds }))?;
    } else {
        let mut rows = Vec::new();
        for (bound, obstacle) in &found.bounds {
            let (file, line) = (shown(&obstacle.place.path), obstacle.place.line);
            rows.push(vec![format!("  {file}:{line}"), format!("`{}` {bound}", obstacle.what)]);
        }
        print(&format!("{}\n{}", found.summary(), columns(&rows)))?;
    }
    Ok(Status::of_run(&account, found.releases.is_empty()))
}
