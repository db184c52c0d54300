//! Runs every rule on one CUDA, C or C++ file, and keeps what the editor will ask about later.

use std::cell::LazyCell;
use std::path::PathBuf;

use cuda_lsp_model::{Cell, Finding, Matrix, Span};
use cuda_lsp_syntax::limits::Refusal;
use cuda_lsp_syntax::preprocess::Reading;

use crate::facts::Facts;
use crate::hover::Subject;
use crate::kernels::{FunctionSite, LaunchSite};
use crate::statement::Written;
use crate::{Input, api, device, guards, kernels};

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
    Ok(analyze(input, &input.facts(matrix)?))
}

/// What [`analyze_cuda`] gives with each of `readings` in focus, for one walk over the unit.
pub fn analyze_readings(input: &Input, matrix: &Matrix, readings: &[&Reading]) -> Vec<Result<CudaReport, Refusal>> {
    let mut walked = None;
    let report = |reading: &&Reading| {
        let facts = Facts::of(walked.take().map_or_else(|| input.unit(matrix), Ok)?, Some(reading))?;
        let mut report = analyze(&Input { focus: Some(reading), ..input.clone() }, &facts);
        report.keep_own_text();
        walked = Some(facts.program.unit);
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

fn analyze(input: &Input, facts: &Facts) -> CudaReport {
    let matrix = facts.matrix;
    // Every release, to see what the guards do outside the range. Most files never need it.
    let every_release = LazyCell::new(|| Matrix::new(input.index.releases().to_vec(), matrix.archs().to_vec()));
    let wide = LazyCell::new(|| input.facts(&every_release).ok());
    let written = LazyCell::new(|| Written::new(facts.program.source()));
    let context = api::Context { facts, wide: &|| wide.as_ref(), written: &|| &written };
    let needs = device::needs(facts);

    let mut report = CudaReport::default();
    report.findings.extend(api::check(&context));
    report.findings.extend(device::check(&context, &needs));
    report.findings.extend(guards::check(&context));
    api::annotate(facts, &mut report);
    device::annotate(facts, &needs, &mut report);
    guards::annotate(facts, &mut report);
    (report.functions, report.launches) = kernels::sites(facts);
    report.files = facts.program.unit.visits.iter().map(|visit| visit.source.path.clone()).collect();
    let includes = facts.program.unit.visits.iter().flat_map(|visit| &visit.includes);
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
