//! `cuda-lsp check --requires`.

use anyhow::{Result, bail, ensure};
use cuda_lsp_analysis::requires::{Obstacle, Requirements, whole_matrix};
use rayon::prelude::*;
use serde_json::json;

use super::render::{FileReport, Format, position};
use crate::cli::Status;
use crate::cli::options::shown;
use crate::cli::output::{columns, print, print_json};
use crate::project::Workspace;
use crate::project::check::Checked;

pub fn run(workspace: &Workspace, files: &[Checked], unread: &[FileReport], format: Format) -> Result<Status> {
    ensure!(matches!(format, Format::Text | Format::Json), "--requires prints text or JSON");
    if let Some(report) = unread.first() {
        bail!("{}: {}", report.name(), report.results.findings[0].message);
    }
    let whole = whole_matrix(workspace.index.releases());
    let of_file = |file: &Checked| {
        let name = shown(&file.source.path);
        if let Some(gap) = file.findings.iter().find(|finding| finding.incomplete) {
            bail!("{name}: {}", gap.message);
        }
        let locate = |found: Obstacle<cuda_lsp_model::Span>| Obstacle {
            place: (name.clone(), position(&file.source, found.place.start).0),
            what: found.what,
            fails: found.fails,
        };
        Ok(workspace.obstacles(file, &whole)?.into_iter().map(locate).collect::<Vec<_>>())
    };
    let obstacles = files.par_iter().map(of_file).collect::<Result<Vec<_>>>()?.concat();
    let found = Requirements::of(&whole, &obstacles);
    if format == Format::Json {
        let bound = |(bound, by): &(String, &Obstacle<(String, usize)>)| json!({ "bound": bound, "name": by.what, "file": by.place.0, "line": by.place.1 });
        let (releases, archs) =
            (found.releases.iter().map(ToString::to_string), found.archs.iter().map(ToString::to_string));
        print_json(
            &json!({ "cuda": releases.collect::<Vec<_>>(), "arch": archs.collect::<Vec<_>>(), "bounds": found.bounds.iter().map(bound).collect::<Vec<_>>() }),
        )?;
    } else {
        let rows: Vec<_> = found
            .bounds
            .iter()
            .map(|(bound, by)| vec![format!("  {}:{}", by.place.0, by.place.1), format!("`{}` {bound}", by.what)])
            .collect();
        print(&format!("{}\n{}", found.summary(), columns(&rows)))?;
    }
    Ok(if found.releases.is_empty() { Status::Failed } else { Status::Clean })
}
