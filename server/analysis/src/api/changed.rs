//! `api-changed`: a call that fits a function's signature in some releases and not in others.

use cuda_lsp_model::api::Entry;
use cuda_lsp_model::{Finding, Release, Rule, Severity, words};
use cuda_lsp_semantics::{ApiCall, ApiUse, Semantics, has_several_signatures};
use cuda_lsp_syntax::preprocess::Language;

use super::fixes::{Names, with_rewrite};
use super::{Context, with_advice};
use crate::severity::failure;

/// The releases whose signatures a call does not fit. Empty unless it fits some other.
pub(crate) fn misfits(file: &Semantics, entry: &Entry, call: &ApiCall) -> Vec<Release> {
    if !has_several_signatures(entry) {
        return Vec::new();
    }
    let is_cxx = file.unit().options.language != Language::C;
    let is_alike = |a: &Release, b: &Release| entry.signature_text(*a, is_cxx) == entry.signature_text(*b, is_cxx);
    let (mut misfits, mut fits_somewhere) = (Vec::new(), false);
    for alike in file.index().releases_from_headers().chunk_by(is_alike) {
        let signatures = entry.signatures_at(alike[0], is_cxx);
        if signatures.iter().any(|signature| call.may_fit(file.index(), signature, is_cxx)) {
            fits_somewhere = true;
        } else if !signatures.is_empty() {
            misfits.extend(alike);
        }
    }
    // A call that fits no release is a plain mistake, or one that we misread. The compiler will say.
    if fits_somewhere { misfits } else { Vec::new() }
}

pub(super) fn check(context: &Context, names: &Names, usage: &ApiUse) -> Option<Finding> {
    let findings = usage.calls.iter().filter_map(|call| check_call(context, names, usage, call));
    findings.rev().max_by_key(|finding| finding.severity)
}

fn check_call(context: &Context, names: &Names, usage: &ApiUse, call: &ApiCall) -> Option<Finding> {
    let (matrix, entry) = (context.file.matrix(), &usage.entry);
    let is_cxx = context.file.unit().options.language != Language::C;
    let failing = misfits(context.file, entry, call);
    let misfits = |release: Release| failing.contains(&release);
    let (release, severity, releases) =
        match failure(matrix, &matrix.narrow(&call.presence, |cell| misfits(cell.release)), matrix.releases_guessed) {
            Some(failure) => (failure.cells.last()?.release, failure.severity, matrix.releases_text(&failure.cells)),
            // An `#if` within the call may give a later release other arguments.
            None if !call.presence.covers(&usage.presence) || context.has_directive_in(call) => return None,
            None => context
                .breaks_later(usage, misfits)
                .map(|release| (release, Severity::Warning, format!("{release} and newer")))?,
        };
    let forms = words::or(
        entry.signatures_at(release, is_cxx).iter().map(|signature| format!("`{}`", signature.parameter_text())),
    );
    let (named, target) = (context.named(usage), matrix.target_text());
    let sentence = format!("This call does not fit {named} in CUDA {releases} ({target}). There it takes {forms}.");
    let read = context.file.index().releases_from_headers().iter().copied();
    let changed_in = read.rev().take_while(|release| misfits(*release)).last();
    let finding = Finding::new(Rule::ApiChanged, severity, usage.span.clone(), with_advice(sentence, entry));
    Some(match changed_in.filter(|changed| *changed <= release) {
        Some(changed) => with_rewrite(finding, context, names, usage, changed),
        None => finding,
    })
}

#[cfg(test)]
mod tests {
    use crate::testing::check_marked;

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
