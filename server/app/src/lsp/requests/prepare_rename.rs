//! `textDocument/prepareRename`, in PTX.

use cuda_lsp_analysis::ptx::target_at;
use tower_lsp::lsp_types::{Position, PrepareRenameResponse};

use crate::lsp::ptx::module;
use crate::lsp::view::View;

pub fn answer(view: &View, position: Position) -> Option<PrepareRenameResponse> {
    let positions = view.positions();
    let (_, name) = target_at(module(view)?, positions.offset(position))?;
    Some(PrepareRenameResponse::Range(positions.range(&name)))
}
