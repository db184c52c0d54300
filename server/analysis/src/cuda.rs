//! Runs every rule on one CUDA, C or C++ file, and keeps what the editor will ask about later.

use std::cell::LazyCell;
use std::path::PathBuf;

use cuda_lsp_model::{Cell, Finding, Matrix, Presence, Release, Span};
use cuda_lsp_semantics::{Purpose, Semantics};
use cuda_lsp_syntax::limits::Refusal;
use cuda_lsp_syntax::preprocess::Reading;
use rustc_hash::FxHashMap;

use crate::hover::Subject;
use crate::kernels::{FunctionSite, LaunchSite};
use crate::statement::Written;
use crate::{Input, api, device, guards};

/// An inlay hint, which stands after `span`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Hint {
    pub span: Span,
    pub label: String,
    /// It says only that every release has the name.
    pub is_plain: bool,
}

#[derive(Default)]
pub struct CudaReport {
    pub findings: Vec<Finding>,
    pub hints: Vec<Hint>,
    pub subjects: Vec<(Span, Subject)>,
    pub functions: Vec<FunctionSite>,
    pub launches: Vec<LaunchSite>,
    /// The files that were read; the first is the one that a compiler would be given.
    pub files: Vec<PathBuf>,
    /// Included, and not found among the project's own.
    pub unread_headers: Vec<String>,
    /// The arms of conditions that no cell compiles.
    pub skipped: Vec<Span>,
    /// The cells that an `#error` stops, so that a compiler has nothing to add there.
    pub refused: Vec<Cell>,
}

pub fn analyze_cuda(input: &Input, matrix: &Matrix) -> Result<CudaReport, Refusal> {
    input.ask(matrix, |file| analyze(input, file))
}

/// What [`analyze_cuda`] gives with each of `readings` in focus, for one walk over the unit.
pub fn analyze_readings(input: &Input, matrix: &Matrix, readings: &[&Reading]) -> Vec<Result<CudaReport, Refusal>> {
    let mut walked = LazyCell::new(|| input.unit(matrix));
    let report = |reading: &&Reading| {
        let input = Input { focus: Some(reading), ..input.clone() };
        let unit = walked.as_mut().map_err(|refusal| *refusal)?;
        let focus = input.focus_in(unit)?;
        let mut report = analyze(&input, &Semantics::new(unit, focus, input.purpose)?);
        report.keep_own_text();
        Ok(report)
    };
    readings.iter().map(report).collect()
}

impl CudaReport {
    /// Drops what was found in the includer's code around a fragment, which has empty spans.
    fn keep_own_text(&mut self) {
        self.findings.retain(|finding| !finding.span.is_empty() || finding.incomplete);
        self.subjects.retain(|(span, _)| !span.is_empty());
        self.functions.retain(|function| !function.span.is_empty());
        self.launches.retain(|launch| !launch.span.is_empty());
    }
}

fn analyze(input: &Input, file: &Semantics) -> CudaReport {
    let matrix = file.matrix();
    // Every release, to see what the guards do outside the range. Most files never need it.
    let every_release = LazyCell::new(|| Matrix::new(input.index.releases().to_vec(), matrix.archs().to_vec()));
    let names_everywhere = LazyCell::new(|| input.ask(&every_release, cells_of_names).unwrap_or_default());
    let is_compiled_by = |release: Release, span: &Span, name: &str| {
        let cells = names_everywhere.get(&(span.start, name.to_owned()));
        cells.is_some_and(|cells| every_release.narrow(cells, |cell| cell.release == release).is_possible())
    };
    let written = LazyCell::new(|| Written::new(file.source()));
    let context = api::Context { file, is_compiled_by: &is_compiled_by, written: &|| &written };

    let mut report = CudaReport::default();
    report.findings.extend(api::check(&context));
    report.findings.extend(device::check(&context));
    report.findings.extend(guards::check(&context));
    if input.purpose == Purpose::Editor {
        api::annotate(file, &mut report);
        device::annotate(file, &mut report);
    }
    guards::annotate(file, &mut report);
    (report.functions, report.launches) = (file.kernels(), file.launches());
    report.files = file.unit().visits.iter().map(|visit| visit.source.path.clone()).collect();
    let includes = file.unit().visits.iter().flat_map(|visit| &visit.includes);
    report.unread_headers = includes.filter(|include| !include.is_read).map(|include| include.name.clone()).collect();
    report.unread_headers.sort();
    report.unread_headers.dedup();
    // A macro that repeats its argument repeats what is said of it.
    report.findings.sort_by(|a, b| (a.span.start, b.severity, &a.message).cmp(&(b.span.start, a.severity, &b.message)));
    report.findings.dedup_by(|a, b| a.span == b.span && a.message == b.message);
    report.hints.sort_by_key(|hint| hint.span.end);
    report.hints.dedup();
    report
}

/// For each use of the API, by its offset and name: the cells that look it up.
fn cells_of_names(file: &Semantics) -> FxHashMap<(usize, String), Presence> {
    let uses = file.api_uses().iter().filter(|usage| !usage.entry.is_uneventful() || !usage.calls.is_empty());
    uses.map(|usage| ((usage.span.start, usage.entry.name.clone()), usage.presence.clone())).collect()
}
