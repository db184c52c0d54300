//! `guard-suspect`: a condition that cannot mean what it seems to.

use cuda_lsp_model::{Edit, Finding, Fix, Release, Rule, Severity, Span};
use cuda_lsp_syntax::preprocess::{Arm, Language};

use super::{Comparison, comparisons, is_release_macro};
use cuda_lsp_semantics::Semantics;

pub(super) fn check(file: &Semantics) -> Vec<Finding> {
    let conditionals = file.visit().conditionals.iter().filter(|found| found.presence.is_possible());
    let mut findings = Vec::new();
    for arm in conditionals.flat_map(|conditional| &conditional.arms) {
        for comparison in comparisons(&arm.condition).filter(|found| !file.unit().has_macro(&found.name.text)) {
            let found = wrong_release(&comparison).or_else(|| wrong_arch(&comparison));
            findings.extend(found.or_else(|| in_host_code(file, arm, &comparison)));
        }
        findings.extend(major_and_minor(arm));
    }
    findings
}

pub(super) fn suspect(span: &Span, message: String, replacement: Option<String>) -> Finding {
    let fix = |text: String| Fix {
        title: format!("Replace with {text}"),
        edits: vec![Edit::replace(span.clone(), text)],
        mechanical: false,
    };
    Finding::new(Rule::GuardSuspect, Severity::Warning, span.clone(), message).with_fixes(replacement.map(fix))
}

fn wrong_release(comparison: &Comparison) -> Option<Finding> {
    let Comparison { name, number, value, .. } = comparison;
    let (major, minor) = match *value {
        _ if !is_release_macro(&name.text) => return None,
        7..=20 => (*value, 0),
        70..=199 => (value / 10, value % 10),
        // A minor of 99 stands for "any release of this major".
        700..=1999 => (value / 100, if value % 10 == 0 { value % 100 / 10 } else { value % 100 }),
        7000..=19_999 if (100..990).contains(&(value % 1000)) => (value / 1000, value % 1000 / 100),
        70_000..=199_999 => {
            (value / 10_000, if value % 1000 == 0 { value % 10_000 / 1000 } else { value % 10_000 / 100 })
        }
        _ => return None,
    };
    let meant = Release::from_macro_value(major * 1000 + minor * 10).filter(|_| minor < 10);
    let advice = meant.map_or(String::new(), |release| format!(" CUDA {release} is {}.", release.macro_value()));
    let message = format!("No release has `{}` {value}: it is 1000 × major + 10 × minor.{advice}", name.text);
    Some(suspect(&number.span, message, meant.map(|release| release.macro_value().to_string())))
}

fn wrong_arch(comparison: &Comparison) -> Option<Finding> {
    let meant = match comparison.value {
        _ if comparison.name.text != "__CUDA_ARCH__" => return None,
        value @ 20..=99 => value * 10,
        value @ 3000..=13_000 if value % 100 == 0 => value / 10,
        _ => return None,
    };
    let message =
        format!("`__CUDA_ARCH__` is {meant} for sm_{}, so no architecture is near {}.", meant / 10, comparison.value);
    Some(suspect(&comparison.number.span, message, Some(meant.to_string())))
}

fn in_host_code(file: &Semantics, arm: &Arm, comparison: &Comparison) -> Option<Finding> {
    if comparison.name.text != "__CUDA_ARCH__" || file.unit().options.language != Language::Cuda {
        return None;
    }
    let code = file.code();
    let next = code.tokens.partition_point(|token| token.span.start < arm.directive.start);
    let function = file.function_at(next).filter(|function| function.is_host_only)?;
    let body = Some(function.body).filter(|body| (body.start + 1..body.end).contains(&next))?;
    // Code that also tests whether it is defined knows of the host pass, and a lambda may be device code.
    let is_aware = arm.condition.iter().any(|word| word.text == "defined") && arm.presence.cells()[0].is_possible();
    let has_lambda = body.take(20_000).any(|at| {
        code.text(at) == "__device__" || code.text(at) == "[" && matches!(code.text(at + 1), "=" | "&" | "]")
    });
    let name = function.name;
    let message = format!(
        "`{name}` is host code, where `__CUDA_ARCH__` is never defined. Ask the device at run time, with `cudaDeviceGetAttribute`."
    );
    (!is_aware && !has_lambda).then(|| suspect(&comparison.name.span, message, None))
}

/// `MAJOR >= 12 && MINOR >= 4` is false for 13.0.
fn major_and_minor(arm: &Arm) -> Option<Finding> {
    let all: Vec<Comparison> = comparisons(&arm.condition).collect();
    let (major, minor) = all.iter().zip(all.iter().skip(1)).find(|(major, minor)| {
        let between = |word: &&cuda_lsp_syntax::preprocess::Word| {
            major.number.span.end <= word.span.start && word.span.end <= minor.name.span.start
        };
        let is_joined = arm.condition.iter().filter(between).all(|word| word.text != "||" && word.text != "!");
        major.name.text == "__CUDACC_VER_MAJOR__" && minor.name.text == "__CUDACC_VER_MINOR__" && is_joined
    })?;
    let is_alone = all.iter().filter(|other| other.name.text == major.name.text).count() == 1;
    let wrong = match (major.operator, minor.operator) {
        (">=", ">=") if minor.value > 0 => format!("false for CUDA {}.0", major.value + 1),
        (">=", ">") => format!("false for CUDA {}.0", major.value + 1),
        ("<=", "<=" | "<") if minor.value < 8 => format!("false for CUDA {}.8", major.value - 1),
        _ => return None,
    };
    let replacement = format!(
        "CUDART_VERSION {} {}",
        minor.operator,
        major.value.saturating_mul(1000).saturating_add(minor.value.saturating_mul(10))
    );
    let span = major.name.span.start.min(major.number.span.start)..minor.number.span.end.max(minor.name.span.end);
    let has_parentheses =
        arm.condition.iter().any(|word| span.contains(&word.span.start) && matches!(word.text.as_str(), "(" | ")"));
    let message =
        format!("Major and minor are compared apart, so this is {wrong}. Compare one number: `{replacement}`.");
    is_alone.then(|| suspect(&span, message, (!has_parentheses).then_some(replacement)))
}

#[cfg(test)]
mod tests {
    use crate::testing::check_marked;

    #[test]
    fn guards_that_cannot_mean_what_they_seem_to() {
        check_marked(
            "12.0..13.0 sm_80",
            r"
            #if CUDART_VERSION >= 11200 || CUDART_VERSION <= 11999 || CUDART_VERSION / 100 > 112
            //                    ^^^^^ warning: guard-suspect
            #elif 80 <= __CUDA_ARCH__
            //    ^^ warning: guard-suspect
            #elif __CUDACC_VER_MAJOR__ >= 12 && __CUDACC_VER_MINOR__ >= 4
            //    ^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^ warning: guard-suspect
            #elif __CUDACC_VER_MAJOR__ > 12 || __CUDACC_VER_MAJOR__ >= 12 && __CUDACC_VER_MINOR__ >= 4
            #elif CUDA_VERSION >= 12000
            //    ^^^^^^^^^^^^ warning: guard-suspect
            #endif
            void host() {
            #if __CUDA_ARCH__ >= 800
            //  ^^^^^^^^^^^^^ warning: guard-suspect
            #endif
            }",
        );
    }
}
