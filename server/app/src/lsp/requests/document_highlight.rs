//! `textDocument/documentHighlight`, in PTX.

use tower_lsp::lsp_types::{DocumentHighlight, DocumentHighlightKind, Position};

use crate::lsp::ptx::occurrences;
use crate::lsp::view::View;

pub fn answer(view: &View, position: Position) -> Option<Vec<DocumentHighlight>> {
    let positions = view.positions();
    let mut highlights = Vec::new();
    for occurrence in occurrences(view, position)? {
        let kind = if occurrence.is_declaration {
            DocumentHighlightKind::TEXT
        } else if occurrence.is_written {
            DocumentHighlightKind::WRITE
        } else {
            DocumentHighlightKind::READ
        };
        highlights.push(DocumentHighlight { range: positions.range(&occurrence.span), kind: Some(kind) });
    }
    Some(highlights)
}
