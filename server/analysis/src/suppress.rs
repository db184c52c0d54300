//! Applies a file's `// cuda-lsp: allow(…)` comments to its findings.

use cuda_lsp_model::{Finding, Severity};
use cuda_lsp_syntax::Source;

use crate::allowances::Allowances;
use crate::rules;

/// Drops the findings that a comment allows, and reports comments that name no rule.
pub fn apply(source: &Source, findings: &mut Vec<Finding>) {
    let allowances = Allowances::of(source);
    findings.retain(|finding| !allowances.covers(finding));
    for comment in &allowances.comments {
        for name in comment.names.iter().filter(|name| rules::named(name).is_none()) {
            let message = format!("There is no rule `{name}`. `cuda-lsp explain` lists them.");
            findings.push(Finding::new(rules::config::RULE, Severity::Warning, comment.marker.clone(), message));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{analyze, assert_marks};

    #[test]
    fn a_comment_covers_its_own_line_or_the_next() {
        let text = "
            // cuda-lsp: allow-file(api-deprecated)
            void f() {
              cudaThreadExit(); // cuda-lsp: allow(spill, api-removed)
              // cuda-lsp: allow(api-removed)
              cudaThreadExit(); cudaMemcpyToArray();
              cudaThreadExit(); // cuda-lsp: allow(api-remove)
            //^^^^^^^^^^^^^^ error: api-removed
              //                   ^^^^^^^^^ warning: config
            }";
        let mut findings = analyze("13.0 sm_80", text).findings;
        apply(&Source::new("", text), &mut findings);
        assert_marks(text, &findings);
    }
}
