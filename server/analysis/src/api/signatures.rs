//! Holds a call against the signatures that its function has in each release.

use cuda_lsp_model::Release;
use cuda_lsp_model::api::Entry;
use cuda_lsp_semantics::{ApiCall, Semantics, has_several_signatures};
use cuda_lsp_syntax::preprocess::Language;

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
