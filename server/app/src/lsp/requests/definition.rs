//! `textDocument/definition`, in PTX: a name's declaration, else the source line that the code came from.

use cuda_lsp_analysis::ptx::target_at;
use tower_lsp::lsp_types::{GotoDefinitionResponse, Location, Position, Range};

use crate::lsp::ptx::{module, source_files};
use crate::lsp::view::View;

pub fn answer(view: &View, position: Position) -> Option<GotoDefinitionResponse> {
    let module = module(view)?;
    let positions = view.positions();
    let offset = positions.offset(position);
    if let Some((target, _)) = target_at(module, offset) {
        let name = module.symbols[target.symbol].name.span();
        return Some(Location::new(view.uri.clone(), positions.range(&name)).into());
    }
    let location = module.location_before(offset)?;
    let file = source_files(view, module).remove(&location.file)?;
    let place = Position::new(location.line.saturating_sub(1), location.column.saturating_sub(1));
    Some(Location::new(file, Range::new(place, place)).into())
}
