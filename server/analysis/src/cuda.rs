//! Runs every rule on one CUDA, C or C++ file, and keeps what the editor will ask about later.

use std::cell::LazyCell;
use std::path::PathBuf;

use cuda_lsp_model::{Finding, Matrix, Span};
use cuda_lsp_syntax::limits::Refusal;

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
}

pub fn analyze_cuda(input: &Input, matrix: &Matrix) -> Result<CudaReport, Refusal> {
    let facts = input.facts(matrix)?;
    // Every release, to see what the guards do outside the range. Most files never need it.
    let every_release = LazyCell::new(|| Matrix::new(input.index.releases().to_vec(), matrix.archs().to_vec()));
    let wide = LazyCell::new(|| input.facts(&every_release).ok());
    let written = LazyCell::new(|| Written::new(facts.program.source()));
    let context = api::Context { facts: &facts, wide: &|| wide.as_ref(), written: &|| &written };
    let needs = device::needs(&facts);

    let mut report = CudaReport::default();
    report.findings.extend(api::check(&context));
    report.findings.extend(device::check(&context, &needs));
    report.findings.extend(guards::check(&context));
    api::annotate(&facts, &mut report);
    device::annotate(&facts, &needs, &mut report);
    guards::annotate(&facts, &mut report);
    (report.functions, report.launches) = kernels::sites(&facts);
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
    Ok(report)
}
