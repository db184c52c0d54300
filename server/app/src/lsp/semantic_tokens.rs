//! `textDocument/semanticTokens`, for PTX. It colours all of the text, since most editors have no grammar for it.

use cuda_lsp_model::Span;
use cuda_lsp_syntax::ptx::{Kind, Lexer, Module, SymbolKind, Word};
use tower_lsp::lsp_types::{Position, Range, SemanticToken, SemanticTokens};

use super::document::View;

pub const TYPES: [&str; 9] =
    ["keyword", "type", "variable", "parameter", "function", "label", "number", "string", "comment"];
pub const MODIFIERS: [&str; 2] = ["declaration", "defaultLibrary"];

/// The parts of a word, each with its type and modifiers.
fn classify(module: &Module, word: &Word, span: Span) -> Vec<(Span, &'static str, u32)> {
    let of_symbol = |kind: SymbolKind| match kind {
        SymbolKind::Register | SymbolKind::Variable => "variable",
        SymbolKind::Parameter => "parameter",
        SymbolKind::Function => "function",
        SymbolKind::Label => "label",
    };
    let head = span.start..span.start + word.text.find('.').unwrap_or(word.text.len());
    match word.kind {
        Kind::Number => vec![(span, "number", 0)],
        Kind::String => vec![(span, "string", 0)],
        Kind::Comment => vec![(span, "comment", 0)],
        Kind::Directive => {
            vec![(span, if cuda_lsp_model::ptx::type_bits(&word.text[1..]).is_some() { "type" } else { "keyword" }, 0)]
        }
        Kind::Name => match (module.reference_at(span.start), module.symbol_at(span.start)) {
            (Some(reference), _) => vec![
                module
                    .symbol_of(reference)
                    .map_or((head.clone(), "variable", 2), |symbol| (head, of_symbol(symbol.kind), 0)),
            ],
            (_, Some(symbol)) => vec![(span, of_symbol(module.symbols[symbol].kind), 1)],
            _ => vec![(head.clone(), "keyword", 0), (head.end..span.end, "type", 0)],
        },
        Kind::Punctuation | Kind::End => Vec::new(),
    }
}

pub fn within(view: &View, range: Option<Range>) -> Option<SemanticTokens> {
    let (module, positions, lines) = (super::ptx::module(view)?, view.positions(), view.checked.source.lines());
    let wanted = range.map_or(0..view.text().len(), |range| {
        lines.span(range.start.line as usize).start..lines.span(range.end.line as usize).end
    });
    let mut lexer = Lexer::new(view.text());
    let words = std::iter::repeat_with(|| lexer.word())
        .take_while(|word| word.kind != Kind::End && (word.at.start as usize) < wanted.end);
    let (mut data, mut last) = (Vec::new(), Position::default());
    for (span, kind, modifiers) in words
        .filter(|word| word.at.end as usize > wanted.start)
        .flat_map(|word| classify(module, &word, word.at.span()))
    {
        // A token may not cross a line.
        let pieces = (lines.line_of(span.start)..=lines.line_of(span.end)).map(|line| lines.trimmed(view.text(), line));
        for Range { start, end } in pieces
            .map(|line| line.start.max(span.start)..line.end.min(span.end))
            .filter(|piece| !piece.is_empty())
            .map(|piece| positions.range(&piece))
        {
            let delta_start = start.character - if start.line == last.line { last.character } else { 0 };
            let token_type = TYPES.iter().position(|name| *name == kind)? as u32;
            data.push(SemanticToken {
                delta_line: start.line - last.line,
                delta_start,
                length: end.character - start.character,
                token_type,
                token_modifiers_bitset: modifiers,
            });
            last = start;
        }
    }
    Some(SemanticTokens { result_id: None, data })
}
