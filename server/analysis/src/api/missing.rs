//! `api-unavailable` and `api-removed`: a name that some targeted release does not have yet, or no longer has.

use cuda_lsp_model::api::Status;
use cuda_lsp_model::{Certainty, Finding, Release, Rule, Severity};

use super::fixes::{Names, guard, with_rename};
use super::{ApiUse, Context, with_advice};
use crate::severity::failure;

pub(super) fn check(context: &Context, names: &Names, usage: &ApiUse) -> Option<Finding> {
    let (matrix, entry) = (context.file.matrix(), &usage.entry);
    let fails = matrix.narrow(&usage.presence, |cell| entry.status_at(cell.release).missing());
    let Some(failure) = failure(matrix, &fails, matrix.releases_guessed) else {
        return removed_later(context, names, usage);
    };
    let (named, target) = (context.named(usage), matrix.target_text());
    let last_failing = failure.cells.last()?.release;
    let (rule, sentence) = match (entry.introduced(), entry.removed()) {
        (_, Some(removed)) if removed <= last_failing => {
            let when = if entry.removed_or_earlier() { "by" } else { "in" };
            (Rule::ApiRemoved, with_advice(format!("{named} was removed {when} CUDA {removed} ({target})."), entry))
        }
        (Some(introduced), _) if last_failing < introduced && !entry.introduced_or_earlier() => (
            Rule::ApiUnavailable,
            format!("{named} needs CUDA {introduced} or newer ({target}). Guard it, or raise the range."),
        ),
        _ => {
            let releases = matrix.releases_text(&failure.cells);
            (
                Rule::ApiUnavailable,
                format!("{named} is missing in CUDA {releases} ({target}). Guard it, or narrow the range."),
            )
        }
    };
    let doubt = match failure.cells.iter().all(|cell| entry.status_at(cell.release) == Status::Unlisted) {
        _ if failure.is_certain => "",
        true => " Only the documentation says so; no header of that release was read.",
        false => " This line may not be compiled there: that rests on a macro or template that the build decides.",
    };
    let finding = Finding::new(rule, failure.severity, usage.span.clone(), sentence + doubt);
    Some(with_rename(finding, context, names, usage).with_fixes(guard(context, usage, rule)))
}

fn removed_later(context: &Context, names: &Names, usage: &ApiUse) -> Option<Finding> {
    let removed = usage.entry.removed()?;
    let is_gone = |release: Release| release >= removed && usage.entry.status_at(release).missing() > Certainty::No;
    let release = context.breaks_later(usage, is_gone)?;
    let (named, target) = (context.named(usage), context.file.matrix().target_text());
    let sentence =
        with_advice(format!("{named} is removed in CUDA {release}, after your range ({target})."), usage.entry);
    let finding = Finding::new(Rule::ApiRemoved, Severity::Warning, usage.span.clone(), sentence);
    Some(with_rename(finding, context, names, usage).with_fixes(guard(context, usage, Rule::ApiRemoved)))
}

#[cfg(test)]
mod tests {
    use crate::testing::check_marked;

    #[test]
    fn a_guard_covers_the_old_call() {
        check_marked(
            "12.9..13.0 sm_80",
            r#"
            void f() {
              cudaThreadExit(); puts("cudaThreadExit()"); // cudaThreadExit()
            //^^^^^^^^^^^^^^ error: api-removed
            #if CUDART_VERSION < 13000
              cudaThreadExit();
            //^^^^^^^^^^^^^^ warning: api-deprecated
            #endif
            #ifdef LEGACY
              cudaThreadExit();
            //^^^^^^^^^^^^^^ warning: api-removed
            #endif
            }"#,
        );
    }

    #[test]
    fn a_removal_after_the_range_warns_unless_a_guard_is_ready_for_it() {
        check_marked(
            "11.8 sm_80",
            r"
            int f(cudaDeviceProp &p, Mine &mine) {
            #if CUDART_VERSION < 13000
              return p.clockRate;
            #endif
              return p.clockRate + mine.clockRate;
              //       ^^^^^^^^^ warning: api-removed
            }",
        );
    }

    #[test]
    fn a_name_in_a_macro_is_judged_where_the_macro_is_used() {
        check_marked(
            "11.0..12.0 sm_80",
            r"
            #define ALLOC(p) cudaMallocAsync(p, 1, 0)
            #define UNUSED cudaFreeAsync
            void f(void **p) { ALLOC(p); }
            //                 ^^^^^ error: api-unavailable",
        );
    }

    #[test]
    fn the_projects_own_names_are_silent() {
        check_marked(
            "12.9..13.0 sm_80",
            r"
            #if CUDART_VERSION >= 13000
            static int cudaThreadGetLimit(size_t *, int) { return 0; }
            #endif
            struct Max {};
            void f(int texture) { Max(); int cudaThreadExit = texture < 3; use(cudaThreadExit); cub::Max();
            //                                                                                       ^^^ error: api-removed
              cudaThreadGetLimit(0, 0); }
            //^^^^^^^^^^^^^^^^^^ warning: api-deprecated",
        );
    }

    #[test]
    fn a_dependent_call_fails_only_if_it_is_instantiated() {
        check_marked(
            "13.0 sm_80",
            r"
            template <class T> void f(T t) { cudaUnbindTexture(t); cudaThreadExit(); }
            //                               ^^^^^^^^^^^^^^^^^ warning: api-removed
            //                                                     ^^^^^^^^^^^^^^ error: api-removed",
        );
    }
}
