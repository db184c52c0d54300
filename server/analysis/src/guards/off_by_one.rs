//! `guard-suspect`: a guard that misses, by one release, the release that brought or took what it protects.

use cuda_lsp_model::{Certainty, Edit, Finding, Fix, Release, Rule, Severity};
use cuda_lsp_syntax::preprocess::Arm;

use super::{comparisons, is_release_macro};
use crate::api::Context;

pub(super) fn check(context: &Context) -> Vec<Finding> {
    let conditionals = context.file.visit().conditionals.iter();
    conditionals.flat_map(|conditional| conditional.arms.first()).filter_map(|arm| check_arm(context, arm)).collect()
}

fn check_arm(context: &Context, arm: &Arm) -> Option<Finding> {
    let file = context.file;
    let mut versions = comparisons(&arm.condition).filter(|comparison| is_release_macro(&comparison.name.text));
    let guard = versions.next().filter(|_| {
        versions.next().is_none() && arm.condition.iter().all(|word| word.text != "||" && word.text != "!")
    })?;
    let is_lower_bound = guard.operator.starts_with('>');
    let admits = |release: Release| match guard.operator {
        ">=" => release.macro_value() >= guard.value,
        ">" => release.macro_value() > guard.value,
        "<=" => release.macro_value() <= guard.value,
        _ => release.macro_value() < guard.value,
    };
    let releases = file.index().releases();
    // The first release on the newer side of the guard.
    let edge = releases
        .iter()
        .position(|release| admits(*release) == is_lower_bound)
        .filter(|_| guard.operator.contains(['<', '>']))?;
    let inside = &file.api_uses()[file.api_uses().partition_point(|usage| usage.span.start < arm.body.start)..];
    let inside = inside.iter().take_while(|usage| usage.span.end <= arm.body.end);
    let (usage, needed) = match is_lower_bound {
        true => inside
            .filter(|u| !u.entry.introduced_or_earlier())
            .filter_map(|u| Some((u, u.entry.introduced()?)))
            .max_by_key(|found| found.1)?,
        false => inside
            .filter(|u| !u.entry.removed_or_earlier())
            .filter_map(|u| Some((u, u.entry.removed()?)))
            .min_by_key(|found| found.1)?,
    };
    let needed_at = releases.iter().position(|release| *release == needed).filter(|at| at.abs_diff(edge) == 1)?;
    let (name, stray) = (usage.entry.display_name(), releases[edge.min(needed_at)]);
    let event = if is_lower_bound { "came" } else { "left" };
    let fails = file.matrix().narrow(&usage.presence, |cell| {
        cell.release == stray && usage.entry.status_at(stray).missing() > Certainty::No
    });
    let (severity, effect) = match (edge < needed_at) == is_lower_bound {
        true if fails.is_possible() => (Severity::Warning, "admits"),
        true => return None,
        // Leaving a release out may be meant, for a fault in it.
        false => (Severity::Info, "leaves out"),
    };
    let message = format!("`{name}` {event} in CUDA {needed}, and this guard {effect} {stray}.");
    let span = guard.name.span.start.min(guard.number.span.start)..guard.number.span.end.max(guard.name.span.end);
    let text = format!("{} {} {}", guard.name.text, if is_lower_bound { ">=" } else { "<" }, needed.macro_value());
    let fix = Fix {
        title: format!("Replace with {text}"),
        edits: vec![Edit::replace(span.clone(), text)],
        mechanical: false,
    };
    let is_plain = !file.source().text[span.clone()].contains(['(', ')']);
    Some(Finding::new(Rule::GuardSuspect, severity, span, message).with_fixes(is_plain.then_some(fix)))
}

#[cfg(test)]
mod tests {
    use crate::testing::check_marked;

    #[test]
    fn a_guard_next_to_the_right_release() {
        check_marked(
            "12.0..13.0 sm_80",
            r"
            void f() {
            #if CUDART_VERSION <= 13000
            //  ^^^^^^^^^^^^^^^^^^^^^^^ warning: guard-suspect
              cudaThreadExit();
            //^^^^^^^^^^^^^^ error: api-removed
            #endif
            #if CUDART_VERSION > 11020
            //  ^^^^^^^^^^^^^^^^^^^^^^ info: guard-suspect
              cudaFreeAsync(0, 0);
            #endif
            }",
        );
    }
}
