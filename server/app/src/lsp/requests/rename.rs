//! `textDocument/rename`, in PTX.

use cuda_lsp_analysis::ptx::{rename, target_at};
use tower_lsp::lsp_types::{Position, WorkspaceEdit};

use crate::lsp::edits::workspace_edit;
use crate::lsp::ptx::module;
use crate::lsp::view::View;

/// `None` if no name stands there. The error says why it cannot be renamed so.
pub fn answer(view: &View, position: Position, new_name: &str) -> Option<Result<WorkspaceEdit, String>> {
    let module = module(view)?;
    let (target, _) = target_at(module, view.positions().offset(position))?;
    Some(rename(module, view.text(), target, new_name).and_then(|edits| workspace_edit(view, &edits)))
}
