//! `cuda-lsp check --requires`.

use anyhow::{Result, ensure};
use cuda_lsp_analysis::requires::{Obstacle, Requirements, whole_matrix};
use cuda_lsp_model::Rule;
use cuda_lsp_project::Workspace;
use cuda_lsp_project::files::shown;
use cuda_lsp_project::run::{Collection, Record, analyze_sources};
use rayon::prelude::*;
use serde_json::json;

use super::render::{Format, position};
use crate::cli::Status;
use crate::cli::output::{checking_progress, columns, print, print_json, printable};

pub fn run(workspace: &Workspace, collection: &Collection, mut record: Record, format: Format) -> Result<Status> {
    ensure!(matches!(format, Format::Text | Format::Json), "--requires prints text or JSON");
    let whole = whole_matrix(workspace.index.releases());
    let (analysis, loaded) = analyze_sources(workspace, collection, &mut record, &checking_progress());
    let mut files = analysis.checked;
    // What the configured targets never include may still bound the others.
    let request = loaded.request(Some(&whole));
    let headers = workspace.choose_ways(request);
    request.headers.iter().for_each(|header| record.answer(&header.path, &[]));
    for (path, reasons) in &headers.gaps {
        reasons.iter().for_each(|reason| record.gap(path, reason));
    }
    files.extend(headers.ways);
    let of_files: Vec<_> = files.par_iter().map(|file| workspace.obstacles(file, &whole)).collect();
    let mut obstacles = Vec::new();
    for (mut file, found) in files.into_iter().zip(of_files) {
        // Here an `#error` is a bound like any other.
        file.findings.retain(|finding| finding.rule != Rule::RuledOut);
        record.answer(&file.source.path, &file.findings);
        let locate = |found: Obstacle<cuda_lsp_model::Span>| Obstacle {
            place: (shown(&file.source.path), position(&file.source, found.place.start).0),
            what: found.what,
            fails: found.fails,
        };
        match found {
            Ok(found) => obstacles.extend(found.into_iter().map(locate)),
            Err(refusal) => record.gap(&file.source.path, &format!("This file is not checked: {refusal}.")),
        }
    }
    let account = record.close();
    eprint!("{}", printable(&account.summary()));
    // Bounds that part of the code had no say in would be too wide.
    if !account.is_complete() {
        return Ok(Status::of_run(&account, false));
    }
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
    Ok(Status::of_run(&account, found.releases.is_empty()))
}
