//! Analyses one CUDA, C or C++ file as a whole.

use std::cell::{LazyCell, OnceCell};
use std::path::PathBuf;
use std::sync::Arc;

use cuda_lsp_model::{Certainty, Matrix, Presence, Span};
use cuda_lsp_semantics::{Catalog, Purpose, Semantics};
use cuda_lsp_syntax::Source;
use cuda_lsp_syntax::limits::Refusal;
use cuda_lsp_syntax::preprocess::{Reading, Unit};

use crate::annotations::Annotations;
use crate::findings::findings;
use crate::later_releases::LaterReleases;
use crate::line_cells::{LineCells, unread_headers};
use crate::{CudaReport, Input, rules};

pub fn analyze_cuda(input: &Input, matrix: &Matrix) -> Result<CudaReport, Refusal> {
    analyze_cuda_and(input, matrix, |_| ()).map(|(report, ())| report)
}

/// Also gives the answer to a question about the unit, for the same walk over it.
pub fn analyze_cuda_and<T>(
    input: &Input,
    matrix: &Matrix,
    question: impl FnOnce(&Unit) -> T,
) -> Result<(CudaReport, T), Refusal> {
    input.ask(matrix, |file| {
        (analyze(input, file, files_of(file.unit()), &LaterReleases::default()), question(file.unit()))
    })
}

/// What [`analyze_cuda`] gives with each of `readings` in focus, for one walk over the unit.
pub fn analyze_readings(input: &Input, matrix: &Matrix, readings: &[&Reading]) -> Vec<Result<CudaReport, Refusal>> {
    let mut walked = LazyCell::new(|| input.unit(matrix));
    let (catalog, files) = (Catalog::default(), OnceCell::new());
    let report = |reading: &&Reading| {
        let input = Input { focus: Some(reading), ..input.clone() };
        let unit = walked.as_mut().map_err(|refusal| *refusal)?;
        let focus = input.focus_in(unit)?;
        let files = files.get_or_init(|| files_of(unit)).clone();
        let file = Semantics::new(unit, &catalog, focus, input.purpose)?;
        Ok(analyze(&input, &file, files, &LaterReleases::default()))
    };
    readings.iter().map(report).collect()
}

pub(crate) fn files_of(unit: &Unit) -> Arc<[PathBuf]> {
    unit.visits.iter().map(|visit| visit.source.path.clone()).collect()
}

pub(crate) fn analyze(input: &Input, file: &Semantics, files: Arc<[PathBuf]>, later: &LaterReleases) -> CudaReport {
    let is_compiled_by = |release, span: &Span, name: &str| {
        later.work_out(input, file.matrix());
        later.compiles(release, span.start, name) == Some(true)
    };
    let mut report = CudaReport {
        findings: findings(file, &is_compiled_by),
        functions: file.kernels(),
        launches: file.launches(),
        files,
        unread_headers: unread_headers(file.unit()),
        skipped: arms_at_most(file, Certainty::No),
        unexamined: arms_at_most(file, Certainty::Unlikely),
        undecided: undecided_text(file),
        refused: rules::ruled_out::refused_cells(file),
        ..CudaReport::default()
    };
    if input.purpose == Purpose::Editor {
        report.lines = LineCells::of(file.unit(), file.visit());
        report.bodies = file.bodies();
        report.annotations = Annotations::of(file);
    }
    if input.focus.is_some() {
        report.keep_own_text();
    }
    report
}

fn arms_at_most(file: &Semantics, certainty: Certainty) -> Vec<Span> {
    let arms = file.visit().conditionals.iter().flat_map(|conditional| &conditional.arms);
    arms.filter(|arm| arm.presence.best() <= certainty).map(|arm| arm.body.clone()).collect()
}

fn undecided_text(file: &Semantics) -> Vec<(Arc<Source>, Span)> {
    let is_settled = |cell: &Certainty| matches!(cell, Certainty::Yes | Certainty::No);
    // This runs for every arm of every header, and most arms are the same in all cells.
    let is_open = |presence: &Presence| match presence.best() == presence.worst() {
        true => !is_settled(&presence.best()),
        false => !presence.cells().iter().all(is_settled),
    };
    let visits = &file.unit().visits[..];
    let is_root = visits[0].source.path == file.source().path;
    let mut undecided = Vec::new();
    for visit in if is_root { visits } else { std::slice::from_ref(file.visit()) } {
        let arms = visit.conditionals.iter().flat_map(|conditional| &conditional.arms);
        let whole = (&visit.presence, 0..visit.source.text.len());
        let parts = arms.map(|arm| (&arm.presence, arm.body.clone())).chain([whole]);
        let open = parts.filter(|(presence, _)| is_open(presence));
        undecided.extend(open.map(|(_, span)| (visit.source.clone(), span)));
    }
    undecided
}
