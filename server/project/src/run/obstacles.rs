//! What keeps a run's files from which releases and architectures.

use cuda_lsp_analysis::requires::Obstacle;
use cuda_lsp_analysis::rules;
use cuda_lsp_model::{Matrix, SourceLine};
use rayon::prelude::*;

use super::collecting::Collection;
use super::reading::{Progress, analyze_sources};
use super::record::Record;
use crate::Workspace;

/// `whole` has every release and architecture.
pub fn obstacles(
    workspace: &Workspace,
    collection: &Collection,
    whole: &Matrix,
    record: &mut Record,
    progress: Progress,
) -> Vec<Obstacle<SourceLine>> {
    let (analysis, loaded) = analyze_sources(workspace, collection, record, progress);
    // What the configured targets never include may still bound the others.
    let request = loaded.request(Some(whole));
    let headers = workspace.choose_ways(request);
    request.headers.iter().for_each(|header| record.answer(&header.path, &[]));
    for (path, reasons) in &headers.gaps {
        reasons.iter().for_each(|reason| record.gap(path, reason));
    }
    let mut files = analysis.checked;
    files.extend(headers.ways);
    let of_files: Vec<_> = files.par_iter().map(|file| workspace.obstacles(file, whole)).collect();
    let mut obstacles = Vec::new();
    for (mut file, found) in files.into_iter().zip(of_files) {
        let source = &file.source;
        // Here an `#error` is a bound like any other.
        file.findings.retain(|finding| finding.rule != rules::ruled_out::RULE);
        record.answer(&source.path, &file.findings);
        if let Err(refusal) = &found {
            record.gap(&source.path, &format!("This file is not checked: {refusal}."));
        }
        for Obstacle { place: span, what, fails } in found.into_iter().flatten() {
            let place = SourceLine { path: source.path.clone(), line: source.lines().line_of(span.start) as u32 + 1 };
            obstacles.push(Obstacle { place, what, fails });
        }
    }
    obstacles
}
