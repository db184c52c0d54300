//! `textDocument/documentLink`, in PTX: each `.loc` leads to its source line.

use cuda_lsp_syntax::ptx::Location;
use tower_lsp::lsp_types::DocumentLink;

use crate::lsp::ptx::{module, source_files};
use crate::lsp::view::View;

/// Editors ask for all links at once. Past this many, go-to-definition still follows a `.loc`.
const MOST_LINKS: usize = 20_000;

pub fn answer(view: &View) -> Option<Vec<DocumentLink>> {
    let module = module(view)?;
    let positions = view.positions();
    let files = source_files(view, module);
    let link = |location: &Location| {
        let mut target = files.get(&location.file)?.clone();
        let tooltip = format!("{}:{}", target.path_segments()?.next_back()?, location.line);
        target.set_fragment(Some(&format!("L{}", location.line)));
        let start = location.whole.start as usize;
        let range = positions.range(&(start..start + ".loc".len()));
        Some(DocumentLink { range, target: Some(target), tooltip: Some(tooltip), data: None })
    };
    let with_line = module.locations.iter().filter(|location| location.line > 0);
    Some(with_line.filter_map(link).take(MOST_LINKS).collect())
}
