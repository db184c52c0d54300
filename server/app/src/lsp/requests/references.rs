//! `textDocument/references`, in PTX.

use tower_lsp::lsp_types::{Location, Position};

use crate::lsp::ptx::occurrences;
use crate::lsp::view::View;

pub fn answer(view: &View, position: Position, with_declaration: bool) -> Option<Vec<Location>> {
    let positions = view.positions();
    let mut found = occurrences(view, position)?;
    found.retain(|occurrence| with_declaration || !occurrence.is_declaration);
    Some(found.iter().map(|occurrence| Location::new(view.uri.clone(), positions.range(&occurrence.span))).collect())
}
