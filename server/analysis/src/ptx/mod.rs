//! Rules, advice and editor answers for PTX.

mod advice;
mod completion;
mod describe;
mod estimate;
mod names;
mod navigation;
mod slips;
mod targets;

use cuda_lsp_model::{Finding, Matrix};
use cuda_lsp_syntax::ptx::Module;

pub use advice::{LineAdvice, advice_by_line};
pub use completion::{Completion, CompletionKind, complete};
pub use describe::{hover, instruction_hover};
pub use estimate::estimate;
pub use navigation::{Occurrence, Target, occurrences, rename, target_at};

/// All that needs no toolkit. `is_range_declared` is false if the range is only the toolkit at hand.
pub fn check(module: &Module, text: &str, matrix: &Matrix, is_range_declared: bool) -> Vec<Finding> {
    let mut findings = [
        targets::check(module, text, matrix, is_range_declared),
        names::check(module, text),
        slips::check(module, text),
        advice::check(module, text),
    ]
    .concat();
    findings.sort_by_key(|finding| finding.span.start);
    findings
}

#[cfg(test)]
#[track_caller]
fn check_marked(range: &str, text: &str) {
    let matrix = crate::testing::matrix(&format!("{range} sm_80"));
    crate::testing::assert_marks(text, &check(&Module::parse(text).unwrap(), text, &matrix, true));
}
