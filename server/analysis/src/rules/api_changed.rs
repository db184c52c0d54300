use cuda_lsp_model::{Certainty, Finding, Release, Rule, Severity, words};
use cuda_lsp_semantics::ApiCall;
use cuda_lsp_syntax::preprocess::Language;

use crate::api::{Misfits, UsedName, misfits, with_rewrite};
use crate::check::Check;
use crate::failure::{Cause, Failure};

pub const RULE: Rule = Rule::named("api-changed");

pub(super) const MANUAL: &str = r"
A call that fits a function's signature in some releases and not in others.

C files are held against the C signature, others against the C++ overloads too. The count of arguments is compared,
and whether each is a number, a pointer or a structure. A call that fits both ends of the range, with a `0` that is a
number at one and a null pointer at the other, gets a warning. So does a call that fits no release, in a file with a
header that was not found.

```cuda fails
// cuda-lsp check --cuda 12.9..13.0
void fetch(void *p, int device) { cudaMemPrefetchAsync(p, 64, device, 0); }
```

```cuda fixed
// cuda-lsp check --cuda 12.9..13.0
void fetch(void *p, cudaMemLocation where) { cudaMemPrefetchAsync(p, 64, where, 0, 0); }
```
";

pub(super) struct Checker;

impl Check for Checker {
    fn api_use(&self, name: &UsedName, findings: &mut Vec<Finding>) {
        for call in &name.usage.calls {
            findings.extend(check_call(name, call).or_else(|| check_meaning(name, call)));
        }
    }
}

/// Where a call does not fit.
struct Misfit {
    failure: Failure,
    /// The release whose signatures the message shows.
    release: Release,
    releases_text: String,
}

fn check_call(name: &UsedName, call: &ApiCall) -> Option<Finding> {
    let UsedName { context, names, usage, .. } = *name;
    let file = context.file;
    let Misfits { releases: unfit, fits_another, may_be_anothers } = misfits(file, usage.entry, call);
    let Misfit { mut failure, release, releases_text } = misfit(name, call, &unfit)?;

    let signatures = usage.entry.signatures_at(release, file.unit().options.language != Language::C);
    let forms = words::or(signatures.iter().map(|signature| format!("`{}`", signature.parameter_text())));
    let (named, target) = (context.named(usage), file.matrix().target_text());
    let mut sentence =
        format!("This call does not fit {named} in CUDA {releases_text} ({target}). There it takes {forms}.");
    if may_be_anothers {
        sentence += &failure.doubt_since("a header that was not read may have another overload");
    }
    let finding = failure.finding(RULE, usage.span.clone(), name.with_advice(sentence));

    // Only a change that lasts to the newest release has a rewrite.
    let newest_first = file.index().releases_from_headers().iter().rev();
    match newest_first.take_while(|release| unfit.contains(release)).last() {
        Some(&changed) if changed <= release && fits_another => {
            Some(with_rewrite(finding, context, names, usage, changed))
        }
        _ => Some(finding),
    }
}

/// A call that the oldest and the newest release both take, with its arguments in other roles.
fn check_meaning(name: &UsedName, call: &ApiCall) -> Option<Finding> {
    let UsedName { context, usage, .. } = *name;
    let (file, matrix) = (context.file, context.file.matrix());
    let is_cxx = file.unit().options.language != Language::C;
    let cells = matrix.cells_at(&call.presence, Certainty::Maybe);
    let fitting = |release: Release| {
        let mut signatures = usage.entry.signatures_at(release, is_cxx).into_iter();
        signatures.find(|signature| call.may_fit(file.index(), signature, is_cxx))
    };
    let (oldest, newest) = (cells.first()?.release, cells.last()?.release);
    let (old, new) = (fitting(oldest)?, fitting(newest)?);
    if !call.is_read_differently(file.index(), &old, &new) {
        return None;
    }
    let sentence = format!(
        "This call of {} means something else in CUDA {newest} than in {oldest} ({}): a `0` is a number in one and a \
         null pointer in the other.",
        context.named(usage),
        matrix.target_text()
    );
    // It has no cells, since a compiler that builds them says nothing against it.
    Some(Finding::new(RULE, Severity::Warning, usage.span.clone(), name.with_advice(sentence)))
}

fn misfit(name: &UsedName, call: &ApiCall, unfit: &[Release]) -> Option<Misfit> {
    if unfit.is_empty() {
        return None;
    }
    let UsedName { context, usage, .. } = *name;
    let matrix = context.file.matrix();
    let fails = matrix.narrow(&call.presence, |cell| unfit.contains(&cell.release));
    if let Some(failure) = Failure::of(matrix, &fails, Cause::Release) {
        let (release, releases_text) = (failure.cells.last()?.release, matrix.releases_text(&failure.cells));
        return Some(Misfit { failure, release, releases_text });
    }
    // An `#if` within the call may give a later release other arguments.
    if !call.presence.covers(&usage.presence) || context.has_directive_in(call) {
        return None;
    }
    let release = context.breaks_later(usage, |release| unfit.contains(&release))?;
    Some(Misfit { failure: Failure::AFTER_THE_RANGE, release, releases_text: format!("{release} and newer") })
}

#[cfg(test)]
mod tests {
    use crate::testing::check_marked;

    #[test]
    fn a_zero_that_becomes_a_null_pointer_shifts_the_other_arguments() {
        let code = "void f(cudaStream_t s) { cudaStreamUpdateCaptureDependencies(s, nullptr, 0, 1); }\n";
        let mark = "//                       ^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^ warning: api-changed";
        check_marked("12.9..13.0 sm_80", &format!("{code}{mark}"));
        check_marked("13.0 sm_80", code);
    }

    #[test]
    fn a_call_that_fits_no_release_is_an_error_unless_another_header_may_have_its_function() {
        let code = "void f(void *p, int device) { cudaMemPrefetchAsync(p, 1, device, 0, 0); }\n";
        let mark = "//                            ^^^^^^^^^^^^^^^^^^^^ error: api-changed";
        check_marked("13.0 sm_80", &format!("{code}{mark}"));
        check_marked("13.0 sm_80", &format!("#include <their/compat.h>\n{code}{}", mark.replace("error", "warning")));
    }

    #[test]
    fn a_call_is_held_against_each_releases_signatures() {
        check_marked(
            "12.9..13.0 sm_80",
            r"
            void f(void *p, int device, cudaMemLocation where, cudaStream_t s, cudaGraphExec_t *e, cudaGraph_t g) {
              cudaMemPrefetchAsync(p, 1, device, s);
            //^^^^^^^^^^^^^^^^^^^^ error: api-changed
              cudaMemPrefetchAsync(p, 1, where, 0, s);
              cudaGraphInstantiate(e, g, 0, 0, 0);
              size_t count; cudaStreamGetCaptureInfo(s, 0, 0, 0, 0, &count); cudaStreamGetCaptureInfo(s, 0, 0, 0, 0, 0);
              //            ^^^^^^^^^^^^^^^^^^^^^^^^ error: api-changed
              cudaMemAdvise(p, 1, cudaMemAdviseSetReadMostly, unknown());
              cudaMemAdvise(0, 1, cudaMemAdviseSetReadMostly, 0);
            //^^^^^^^^^^^^^ error: api-changed
            }",
        );
    }
}
