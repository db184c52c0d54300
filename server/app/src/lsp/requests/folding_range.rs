//! `textDocument/foldingRange`, in PTX.

use tower_lsp::lsp_types::FoldingRange;

use crate::lsp::ptx::module;
use crate::lsp::view::View;

pub fn answer(view: &View) -> Option<Vec<FoldingRange>> {
    let mut folds = Vec::new();
    for block in &module(view)?.blocks {
        let start_line = view.line_of(block.start as usize) as u32;
        let closing_line = view.line_of(block.end as usize) as u32;
        // The closing brace stays in sight.
        if start_line + 1 < closing_line {
            folds.push(FoldingRange { start_line, end_line: closing_line - 1, ..FoldingRange::default() });
        }
    }
    Some(folds)
}
