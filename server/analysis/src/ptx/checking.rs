//! Runs the rules on PTX: a file of the project's, or what a CUDA file was compiled to.

use std::collections::BTreeMap;

use cuda_lsp_model::{Finding, Matrix, Rule, Severity, Suffix, toolkits};
use cuda_lsp_syntax::ptx::{Instruction, Module};

use super::{CostlyInstructions, PtxFile};
use crate::failure::log_severity;
use crate::{rules, targets};

/// All that needs no toolkit. `is_range_declared` is false if the range is only the toolkit at hand.
pub fn check(module: &Module, text: &str, matrix: &Matrix, is_range_declared: bool) -> Vec<Finding> {
    let file = PtxFile::new(module, text, matrix);
    let mut findings = Vec::from_iter(check_target(&file, is_range_declared));
    findings.extend(rules::run(|rule, found| rule.ptx(&file, found)));
    for function in module.functions.iter().filter(|function| function.has_body) {
        for costly in CostlyInstructions::in_function(module, text, function) {
            findings.extend(rules::run(|rule, found| rule.costly_instructions(&costly, found)));
        }
    }
    findings.sort_by_key(|finding| finding.span.start);
    findings
}

/// A toolkit that has dropped a target still takes its PTX, and compiles that for a newer GPU.
fn check_target(&PtxFile { module, matrix, .. }: &PtxFile, is_range_declared: bool) -> Option<Finding> {
    let (target, at) = module.target.filter(|_| module.version.is_some())?;
    let mut finding = targets::check(target, at.span(), matrix)?;
    let is_dropped = toolkits::building(target).last().is_some_and(|last| *last < matrix.newest());
    let is_for_newer =
        !matrix.archs_guessed && matrix.archs().iter().all(|arch| toolkits::builds(matrix.newest(), *arch));
    if is_dropped && target.suffix == Suffix::None && (is_for_newer || !is_range_declared) {
        finding.severity = Severity::Warning;
        log_severity(&finding, "PTX for a dropped target still compiles");
        finding.message += " Its PTX can still be compiled for a newer GPU.";
    }
    Some(finding)
}

/// Advice for a line of the CUDA file that the PTX came from.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct LineAdvice {
    /// The name in `.file`.
    pub file: String,
    pub line: u32,
    pub rule: Rule,
    pub severity: Severity,
    pub message: String,
}

/// A line of a CUDA file, as `.loc` gives it.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Line {
    file: u32,
    number: u32,
}

/// Once for each line and rule.
pub fn advice_by_line(module: &Module, text: &str) -> Vec<LineAdvice> {
    let mut advice: BTreeMap<(Line, Rule), LineAdvice> = BTreeMap::new();
    for whole in module.functions.iter().flat_map(|function| CostlyInstructions::in_function(module, text, function)) {
        for (line, instructions) in by_line(module, &whole.instructions) {
            let Some(file) = module.file_name(text, line.file) else { continue };
            let costly = CostlyInstructions { instructions, is_source_line: true, ..whole };
            for Finding { rule, severity, message, .. } in
                rules::run(|rule, found| rule.costly_instructions(&costly, found))
            {
                let said = LineAdvice { file: file.to_owned(), line: line.number, rule, severity, message };
                advice.entry((line, rule)).or_insert(said);
            }
        }
    }
    advice.into_values().collect()
}

fn by_line<'a>(module: &Module, instructions: &[&'a Instruction]) -> BTreeMap<Line, Vec<&'a Instruction>> {
    let mut lines: BTreeMap<Line, Vec<&Instruction>> = BTreeMap::new();
    for instruction in instructions {
        if let Some(location) = module.location_before(instruction.mnemonic.start as usize)
            && location.line > 0
        {
            lines.entry(Line { file: location.file, number: location.line }).or_default().push(instruction);
        }
    }
    lines
}
