//! Holds a call against the signatures that its function has in each release.

use cuda_lsp_model::Release;
use cuda_lsp_model::api::Entry;
use cuda_lsp_semantics::{ApiCall, Semantics, has_several_signatures};
use cuda_lsp_syntax::preprocess::Language;

#[derive(Default)]
pub(crate) struct Misfits {
    /// Those whose signatures the call does not fit.
    pub releases: Vec<Release>,
    /// False for a migration that went wrong, and left a call that no release takes.
    pub fits_another: bool,
    /// It fits no release, and may mean an overload in a header that we have not read.
    pub may_be_anothers: bool,
}

/// Empty for a function that never changed.
pub(crate) fn misfits(file: &Semantics, entry: &Entry, call: &ApiCall) -> Misfits {
    let mut misfits = Misfits::default();
    if !has_several_signatures(entry) {
        return misfits;
    }
    let is_cxx = file.unit().options.language != Language::C;
    let is_alike = |a: &Release, b: &Release| entry.signature_text(*a, is_cxx) == entry.signature_text(*b, is_cxx);
    for alike in file.index().releases_from_headers().chunk_by(is_alike) {
        let signatures = entry.signatures_at(alike[0], is_cxx);
        if signatures.iter().any(|signature| call.may_fit(file.index(), signature, is_cxx)) {
            misfits.fits_another = true;
        } else if !signatures.is_empty() {
            misfits.releases.extend(alike);
        }
    }
    misfits.may_be_anothers = !misfits.fits_another && file.unit().may_have_unknown_headers();
    misfits
}
