//! `guard-dead`: code that no cell compiles.

use cuda_lsp_model::{Certainty, Finding, Rule, Severity};

use super::subjects_of;
use cuda_lsp_semantics::Semantics;

pub(super) fn check(file: &Semantics) -> Vec<Finding> {
    let (matrix, visit) = (file.matrix(), file.visit());
    let mut findings = Vec::new();
    for conditional in visit.conditionals.iter().filter(|found| found.presence.is_possible()) {
        let mut dead = conditional.arms.iter().filter(|arm| arm.presence.best() == Certainty::No).peekable();
        let (is_of_releases, is_of_archs) =
            if dead.peek().is_some() { subjects_of(file, &conditional.arms) } else { continue };
        if !(is_of_releases || is_of_archs)
            || is_of_releases && matrix.releases_guessed
            || is_of_archs && matrix.archs_guessed
        {
            continue;
        }
        for arm in dead {
            let lines = file.source().lines();
            let start = lines.span(lines.line_of(arm.body.start)).end.min(arm.body.end);
            let code = file.source().text[start..arm.body.end].trim_end();
            let message = "No toolkit and architecture that you target compiles this.";
            findings.extend(
                (!code.is_empty())
                    .then(|| Finding::new(Rule::GuardDead, Severity::Hint, start..start + code.len(), message)),
            );
        }
    }
    findings
}

#[cfg(test)]
mod tests {
    use crate::testing::check_marked;

    #[test]
    fn code_that_no_cell_compiles_is_faded_and_not_checked() {
        check_marked(
            "13.0 sm_80",
            "
#if CUDART_VERSION < 12000
  texture<float> t;
#endif",
        );
        let report =
            crate::testing::analyze("13.0 sm_80", "#if CUDART_VERSION < 12000\nold();\n#endif\n#if 0\nno();\n#endif");
        assert_eq!(report.findings.iter().map(|finding| finding.span.clone()).collect::<Vec<_>>(), vec![27..33]);
    }
}
