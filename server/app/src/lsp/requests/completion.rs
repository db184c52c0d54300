//! `textDocument/completion`, in PTX.

use cuda_lsp_analysis::ptx::{Completion, CompletionKind, complete};
use cuda_lsp_syntax::ptx::SymbolKind;
use tower_lsp::lsp_types::{
    CompletionItem, CompletionItemKind, CompletionItemLabelDetails, CompletionItemTag, CompletionList,
    CompletionResponse, Position, Range, TextEdit,
};

use crate::lsp::ptx::module;
use crate::lsp::view::View;

pub fn answer(view: &View, position: Position) -> Option<CompletionResponse> {
    // Each item is an edit.
    if !view.is_in_step {
        return None;
    }
    let positions = view.positions();
    let (typed, completions) = complete(module(view)?, view.text(), positions.offset(position));
    let range = positions.range(&typed);
    let items = completions.into_iter().map(|completion| item(completion, range)).collect();
    // A range of registers is cut to what matches, so the editor has to ask again.
    Some(CompletionList { is_incomplete: true, items }.into())
}

/// What needs another target than the file's is struck through, and comes last.
fn item(completion: Completion, range: Range) -> CompletionItem {
    let Completion { label, kind, summary, needs } = completion;
    let kind = match kind {
        CompletionKind::Keyword => CompletionItemKind::KEYWORD,
        CompletionKind::Symbol(SymbolKind::Function) => CompletionItemKind::FUNCTION,
        CompletionKind::Symbol(SymbolKind::Label) => CompletionItemKind::REFERENCE,
        CompletionKind::Symbol(_) => CompletionItemKind::VARIABLE,
    };
    let detail = match &needs {
        Some(needs) => format!("({needs}) {summary}"),
        None => summary,
    };
    CompletionItem {
        kind: Some(kind),
        sort_text: Some(format!("{}{label}", u8::from(needs.is_some()))),
        tags: needs.is_some().then(|| vec![CompletionItemTag::DEPRECATED]),
        detail: Some(detail),
        label_details: Some(CompletionItemLabelDetails { detail: None, description: needs }),
        text_edit: Some(TextEdit::new(range, label.clone()).into()),
        label,
        ..CompletionItem::default()
    }
}
