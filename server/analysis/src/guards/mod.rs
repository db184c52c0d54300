//! The rules and hints for `#if` lines.

mod dead;
mod off_by_one;
mod ruled_out;
mod suspect;
mod undefined;

use cuda_lsp_model::{Arch, Certainty, Finding, Release, words};
use cuda_lsp_syntax::preprocess::{Arm, Word, parse_integer};

use crate::api::Context;
use crate::hover::Subject;
use crate::{CudaReport, Hint};
use cuda_lsp_semantics::Semantics;
pub use ruled_out::BUILD_STOPS_HERE;

/// `NAME OPERATOR NUMBER` in a condition, whichever way round it is written.
struct Comparison<'a> {
    name: &'a Word,
    operator: &'a str,
    number: &'a Word,
    value: i64,
}

fn comparisons(condition: &[Word]) -> impl Iterator<Item = Comparison<'_>> {
    (1..condition.len()).filter_map(|at| {
        let mirrored = match condition[at].text.as_str() {
            "<" => ">",
            ">" => "<",
            "<=" => ">=",
            ">=" => "<=",
            same @ ("==" | "!=") => same,
            _ => return None,
        };
        let is_operand = |word: &&Word| word.text != "(" && word.text != ")";
        let (mut before, mut after) =
            (condition[..at].iter().rev().filter(is_operand), condition[at + 1..].iter().filter(is_operand));
        let (left, right) = (before.next()?, after.next()?);
        let is_whole = |next: Option<&Word>| {
            next.is_none_or(|word| matches!(word.text.as_str(), "&&" | "||" | "!" | "and" | "or"))
        };
        let found = match parse_integer(&right.text) {
            Some(value) => Comparison { name: left, operator: &condition[at].text, number: right, value },
            None => Comparison { name: right, operator: mirrored, number: left, value: parse_integer(&left.text)? },
        };
        (is_whole(before.next()) && is_whole(after.next())).then_some(found)
    })
}

fn is_release_macro(name: &str) -> bool {
    matches!(name, "CUDART_VERSION" | "CUDA_VERSION")
}

fn is_arch_macro(name: &str) -> bool {
    name.starts_with("__CUDA_ARCH_")
}

/// What a condition rests on, through the project's macros: releases, architectures.
fn subjects_of(file: &Semantics, arms: &[Arm]) -> (bool, bool) {
    let names: Vec<_> = arms.iter().take(64).flat_map(|arm| file.unit().names_behind(arm)).collect();
    let is_version = |name: &str| {
        is_release_macro(name)
            || name.starts_with("__CUDACC_VER_")
            || name.contains("_VER") && file.index().get(name).is_some()
    };
    (names.iter().any(|name| is_version(name)), names.iter().any(|name| is_arch_macro(name)))
}

pub(crate) fn check(context: &Context) -> Vec<Finding> {
    [
        suspect::check(context.file),
        undefined::check(context.file),
        off_by_one::check(context),
        dead::check(context.file),
        ruled_out::check(context.file),
    ]
    .concat()
}

pub(crate) fn annotate(file: &Semantics, report: &mut CudaReport) {
    let matrix = file.matrix();
    let arms = file.visit().conditionals.iter().flat_map(|conditional| &conditional.arms);
    report.skipped = arms.filter(|arm| arm.presence.best() == Certainty::No).map(|arm| arm.body.clone()).collect();
    report.refused = ruled_out::refused_cells(file);
    for conditional in file.visit().conditionals.iter().filter(|found| found.presence.is_possible()) {
        let (is_of_releases, is_of_archs) = subjects_of(file, &conditional.arms);
        for arm in conditional.arms.iter().filter(|_| is_of_releases || is_of_archs) {
            let presence = arm.presence.and(&file.unit().viable);
            let mut compared = None;
            for comparison in comparisons(&arm.condition) {
                let arch = u16::try_from(comparison.value / 10)
                    .ok()
                    .map(Arch::plain)
                    .filter(|arch| arch.number >= 30 && arch.generation().is_some());
                let label = match comparison.name.text.as_str() {
                    name if is_release_macro(name) => {
                        Release::from_macro_value(comparison.value).map(|release| release.to_string())
                    }
                    "__CUDA_ARCH__" => arch.inspect(|arch| compared = Some(*arch)).map(Arch::with_generation),
                    _ => None,
                };
                report.hints.extend(label.map(|label| Hint {
                    span: comparison.number.span.clone(),
                    label,
                    is_plain: false,
                }));
            }
            if is_of_archs {
                let cells = matrix.cells_at(&presence, Certainty::Maybe);
                let archs = matrix.archs().iter().filter(|arch| cells.iter().any(|cell| cell.arch == Some(**arch)));
                let host = cells.iter().any(|cell| cell.arch.is_none()).then(|| "the host".to_owned());
                let takers = words::and(archs.map(Arch::to_string).chain(host));
                let label = format!("taken by {}", if takers.is_empty() { "none of your targets" } else { &takers });
                report.hints.push(Hint { span: arm.directive.clone(), label, is_plain: false });
            }
            report.subjects.push((arm.directive.clone(), Subject::Guard(presence, compared)));
        }
    }
}
