//! Runs the rules on source with `^^^ severity: rule` marks below the lines that they point at.

use std::path::Path;
use std::sync::Arc;

use cuda_lsp_model::api::ApiIndex;
use cuda_lsp_model::{Arch, Compiled, Finding, Matrix, Release, Rule, Severity};
use cuda_lsp_syntax::Source;
use cuda_lsp_syntax::preprocess::{Headers, Options};
use cuda_lsp_syntax::ptx::Module;

use crate::kernels::{Budget, Instance, Kernel, check_kernel};
use crate::{CudaReport, Input, analyze_cuda};

pub const HEADER: &str = "#pragma once
__device__ inline int sum(int x) { int r; asm volatile(\"redux.sync.add.s32 %0, %1, -1;\" : \"=r\"(r) : \"r\"(x)); return r; }";

struct OneHeader;

impl Headers for OneHeader {
    fn find(&self, name: &str, _: bool, _: &Path) -> Option<Arc<Source>> {
        (name == "sum.cuh").then(|| Source::new(name, HEADER).into())
    }
}

/// `12.9..13.0 sm_75 sm_80`.
pub fn matrix(text: &str) -> Matrix {
    let (range, archs) = text.split_once(' ').unwrap();
    let range: cuda_lsp_model::ReleaseRange = range.parse().unwrap();
    let releases = ApiIndex::default().releases().iter().copied().filter(|release| range.contains(*release)).collect();
    Matrix::new(releases, archs.split(' ').map(|arch| arch.parse().unwrap()).collect())
}

pub fn with_input<T>(text: &str, run: impl FnOnce(&Input) -> T) -> T {
    let (options, index) = (Options::default(), ApiIndex::default());
    let source = Source::new("a.cu", text).into();
    run(&Input {
        source,
        focus: None,
        options: &options,
        headers: &OneHeader,
        index: &index,
        purpose: crate::Purpose::Editor,
    })
}

pub fn analyze(targets: &str, text: &str) -> CudaReport {
    with_input(text, |input| analyze_cuda(input, &matrix(targets)).unwrap())
}

/// Every warning and error must be marked; an info or a hint may be.
#[track_caller]
pub fn assert_marks(text: &str, findings: &[Finding]) {
    let (mut expected, mut code_line) = (Vec::new(), 0);
    for (number, line) in text.lines().enumerate() {
        match line.find('^').filter(|_| line.trim_start().starts_with("//")) {
            Some(column) => expected.push((code_line, column, line[column..].to_owned())),
            None => code_line = number,
        }
    }
    let source = Source::new("", text);
    let mark = |finding: &Finding| {
        let line = source.lines().line_of(finding.span.start);
        let carets = "^".repeat(finding.span.len());
        (
            line,
            finding.span.start - source.lines().span(line).start,
            format!("{carets} {}: {}", finding.severity, finding.rule),
        )
    };
    let shown =
        findings.iter().filter(|finding| finding.severity >= Severity::Warning || expected.contains(&mark(finding)));
    let mut actual: Vec<_> = shown.map(mark).collect();
    actual.sort();
    expected.sort();
    assert_eq!(actual, expected, "{findings:#?}");
}

#[track_caller]
pub fn check_marked(targets: &str, text: &str) {
    let mut report = analyze(targets, text);
    report.findings.extend(crate::kernels::check_launches(&report.launches, &matrix(targets), &[]));
    assert_marks(text, &report.findings);
}

#[track_caller]
pub fn check_marked_ptx(range: &str, text: &str) {
    let module = Module::parse(text).unwrap();
    assert_marks(text, &crate::ptx::check(&module, text, &matrix(&format!("{range} sm_80")), true));
}

/// `error: arch-unsupported`.
pub fn arch_verdict(range: &str, arch: &str) -> Option<String> {
    let found = crate::targets::check(arch.parse().unwrap(), 0..0, &matrix(&format!("{range} {arch}")))?;
    Some(format!("{}: {}", found.severity, found.rule))
}

/// The severities of a rule's findings on a kernel for sm_80, which has a budget of 32 registers and uses 16 until
/// `change` has run.
pub fn kernel_verdicts(rule: Rule, change: impl FnOnce(&mut Instance)) -> Vec<&'static str> {
    let compiled = Compiled { mangled: "k".to_owned(), is_kernel: true, ..Compiled::default() };
    let mut instance = Instance::new(compiled, Arch::plain(80), Some(Release::new(13, 0)), None);
    instance.compiled.figures.registers = 16;
    change(&mut instance);
    let budget = Budget { registers: Some(32), spill_bytes: None };
    let findings = check_kernel(&Kernel { span: 0..1, instances: vec![instance] }, &|_| Some(budget));
    findings.iter().filter(|finding| finding.rule == rule).map(|finding| finding.severity.as_str()).collect()
}
