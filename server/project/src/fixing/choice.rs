//! Gathers the fixes that can be applied unasked.

use cuda_lsp_model::{Edit, Finding, Span};

/// In order. Of fixes that touch each other only the first is taken; another round gets the rest.
pub fn mechanical_edits(findings: &[Finding]) -> Vec<Edit> {
    let extent = |edits: &[Edit]| -> Span { edits[0].span.start..edits[edits.len() - 1].span.end };
    let mut fixes: Vec<&[Edit]> = findings
        .iter()
        .filter_map(|finding| finding.fixes.iter().find(|fix| fix.mechanical))
        .map(|fix| &fix.edits[..])
        .collect();
    // A rename inside a statement goes before a fix that copies the statement.
    fixes.sort_by_key(|edits| extent(edits).end);
    let mut chosen: Vec<Edit> = Vec::new();
    for edits in fixes {
        if chosen.last().is_none_or(|last| last.span.end < extent(edits).start) {
            chosen.extend_from_slice(edits);
        }
    }
    chosen
}
