//! Finds the architectures that a text names, in comments and strings too.

use std::sync::LazyLock;

use cuda_lsp_model::{Arch, Span};
use regex::Regex;

pub struct ArchWord {
    pub arch: Arch,
    pub span: Span,
}

/// Each `sm_80` or `compute_90a` in `span`.
pub fn arch_words(text: &str, span: Span) -> impl Iterator<Item = ArchWord> {
    static WORD: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"(?-u)\b(?:sm|compute)_\d{2,3}[af]?\b").expect("a valid pattern"));
    WORD.find_iter(&text[span.clone()]).filter_map(move |word| {
        Some(ArchWord { arch: word.as_str().parse().ok()?, span: span.start + word.start()..span.start + word.end() })
    })
}
