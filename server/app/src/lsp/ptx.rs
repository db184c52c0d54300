//! Navigation and completion, which we offer in PTX alone.

use std::collections::HashMap;

use cuda_lsp_analysis::kernels::demangle;
use cuda_lsp_analysis::ptx::{self, CompletionKind};
use cuda_lsp_syntax::ptx::{Module, Symbol, SymbolKind as Kind};
use tower_lsp::lsp_types::*;

use super::actions::workspace_edit;
use super::document::View;
use crate::project::check::Report;

/// Editors ask for all links at once. Past this many, go-to-definition still follows a `.loc`.
const MOST_LINKS: usize = 20_000;

pub fn module(view: &View) -> Option<&Module> {
    if let Report::Ptx(module) = &view.checked.report { Some(module) } else { None }
}

fn occurrences(view: &View, position: Position) -> Option<Vec<ptx::Occurrence>> {
    let (target, _) = ptx::target_at(module(view)?, view.positions().offset(position))?;
    Some(ptx::occurrences(module(view)?, view.text(), target))
}

/// The source files that exist here, by their numbers.
fn source_files(view: &View, module: &Module) -> HashMap<u32, Url> {
    let uri = |number: u32| {
        let name = module
            .file_name(view.text(), number)
            .filter(|name| !name.starts_with("//") && !name.starts_with("\\\\"))?;
        let path = view.checked.source.path.parent()?.join(name.replace("\\\\", "\\"));
        Some((number, Url::from_file_path(path.is_file().then_some(path)?).ok()?))
    };
    module.files.iter().filter_map(|(number, _)| uri(*number)).collect()
}

pub fn definition(view: &View, position: Position) -> Option<Location> {
    let (module, positions) = (module(view)?, view.positions());
    let offset = positions.offset(position);
    if let Some((target, _)) = ptx::target_at(module, offset) {
        return Some(Location::new(view.uri.clone(), positions.range(&module.symbols[target.symbol].name.span())));
    }
    let location = module.location_before(offset)?;
    let place = Position::new(location.line.saturating_sub(1), location.column.saturating_sub(1));
    Some(Location::new(source_files(view, module).remove(&location.file)?, Range::new(place, place)))
}

pub fn references(view: &View, position: Position, with_declaration: bool) -> Option<Vec<Location>> {
    let (found, positions) = (occurrences(view, position)?.into_iter(), view.positions());
    Some(
        found
            .filter(|found| with_declaration || !found.is_declaration)
            .map(|found| Location::new(view.uri.clone(), positions.range(&found.span)))
            .collect(),
    )
}

pub fn highlights(view: &View, position: Position) -> Option<Vec<DocumentHighlight>> {
    let positions = view.positions();
    let kind = |found: &ptx::Occurrence| match (found.is_declaration, found.is_written) {
        (true, _) => DocumentHighlightKind::TEXT,
        (_, true) => DocumentHighlightKind::WRITE,
        _ => DocumentHighlightKind::READ,
    };
    Some(
        occurrences(view, position)?
            .iter()
            .map(|found| DocumentHighlight { range: positions.range(&found.span), kind: Some(kind(found)) })
            .collect(),
    )
}

pub fn rename_range(view: &View, position: Position) -> Option<Range> {
    ptx::target_at(module(view)?, view.positions().offset(position)).map(|(_, span)| view.positions().range(&span))
}

pub fn rename(view: &View, position: Position, name: &str) -> Option<Result<WorkspaceEdit, String>> {
    let (target, _) = ptx::target_at(module(view)?, view.positions().offset(position))?;
    Some(ptx::rename(module(view)?, view.text(), target, name).and_then(|edits| workspace_edit(view, &edits)))
}

pub fn symbols(view: &View) -> Option<Vec<DocumentSymbol>> {
    let (module, positions, text) = (module(view)?, view.positions(), view.text());
    #[expect(deprecated, reason = "the protocol's type has the field, and no default")]
    let outline = |symbol: &Symbol| DocumentSymbol {
        name: demangle(symbol.name.of(text)) + &symbol.count.map_or(String::new(), |count| format!("<{count}>")),
        detail: Some(symbol.space.of(text).to_owned()),
        kind: match symbol.kind {
            Kind::Function => SymbolKind::FUNCTION,
            Kind::Label => SymbolKind::KEY,
            _ => SymbolKind::VARIABLE,
        },
        tags: None,
        deprecated: None,
        range: positions.range(&symbol.declaration.span()),
        selection_range: positions.range(&symbol.name.span()),
        children: None,
    };
    let function = |function: &cuda_lsp_syntax::ptx::Function| {
        let own = module.symbols[function.symbols.clone()].iter().filter(|symbol| symbol.kind != Kind::Function);
        let detail = Some(if function.is_kernel { ".entry" } else { ".func" }.to_owned());
        DocumentSymbol {
            detail,
            range: positions.range(&function.whole.span()),
            children: Some(own.map(outline).collect()),
            ..outline(&module.symbols[function.symbol as usize])
        }
    };
    let variables =
        module.symbols.iter().filter(|symbol| symbol.scope == 0 && symbol.kind != Kind::Function).map(outline);
    let mut all: Vec<DocumentSymbol> = variables.chain(module.functions.iter().map(function)).collect();
    all.sort_by_key(|symbol| symbol.range.start);
    Some(all)
}

pub fn folds(view: &View) -> Option<Vec<FoldingRange>> {
    let (module, lines) = (module(view)?, view.checked.source.lines());
    let spans = module
        .blocks
        .iter()
        .map(|block| (lines.line_of(block.start as usize) as u32, lines.line_of(block.end as usize) as u32));
    Some(
        spans
            .filter(|(start, end)| start + 1 < *end)
            .map(|(start_line, end)| FoldingRange { start_line, end_line: end - 1, ..FoldingRange::default() })
            .collect(),
    )
}

pub fn links(view: &View) -> Option<Vec<DocumentLink>> {
    let (module, positions) = (module(view)?, view.positions());
    let files = source_files(view, module);
    let link = |location: &cuda_lsp_syntax::ptx::Location| {
        let mut target = files.get(&location.file).filter(|_| location.line > 0)?.clone();
        let tooltip = Some(format!("{}:{}", target.path_segments()?.next_back()?, location.line));
        target.set_fragment(Some(&format!("L{}", location.line)));
        Some(DocumentLink {
            range: positions.range(&(location.whole.start as usize..location.whole.start as usize + ".loc".len())),
            target: Some(target),
            tooltip,
            data: None,
        })
    };
    Some(module.locations.iter().filter_map(link).take(MOST_LINKS).collect())
}

pub fn completion(view: &View, position: Position) -> Option<CompletionResponse> {
    if !view.is_in_step {
        return None;
    }
    let positions = view.positions();
    let (span, found) = ptx::complete(module(view)?, view.text(), positions.offset(position));
    let range = positions.range(&span);
    let item = |found: ptx::Completion| CompletionItem {
        kind: Some(match found.kind {
            CompletionKind::Keyword => CompletionItemKind::KEYWORD,
            CompletionKind::Symbol(Kind::Function) => CompletionItemKind::FUNCTION,
            CompletionKind::Symbol(Kind::Label) => CompletionItemKind::REFERENCE,
            CompletionKind::Symbol(_) => CompletionItemKind::VARIABLE,
        }),
        sort_text: Some(format!("{}{}", u8::from(found.needs.is_some()), found.label)),
        tags: found.needs.as_ref().map(|_| vec![CompletionItemTag::DEPRECATED]),
        detail: Some(
            found.needs.as_ref().map_or(found.summary.clone(), |needs| format!("({needs}) {}", found.summary)),
        ),
        label_details: Some(CompletionItemLabelDetails { detail: None, description: found.needs }),
        text_edit: Some(TextEdit::new(range, found.label.clone()).into()),
        label: found.label,
        ..CompletionItem::default()
    };
    // A range of registers is cut to what matches, so the editor has to ask again.
    Some(CompletionList { is_incomplete: true, items: found.into_iter().map(item).collect() }.into())
}
