//! `textDocument/semanticTokens`, for PTX. It colours all of the text, since most editors have no grammar for it.

use cuda_lsp_model::Span;
use cuda_lsp_model::ptx::type_bits;
use cuda_lsp_syntax::ptx::{Kind, Lexer, Module, SymbolKind, Word};
use tower_lsp::lsp_types::{Position, Range, SemanticToken, SemanticTokens};

use crate::lsp::ptx::module;
use crate::lsp::view::View;

/// In the order of [`Class`].
pub const TYPES: [&str; 9] =
    ["keyword", "type", "variable", "parameter", "function", "label", "number", "string", "comment"];
/// In the order of their bits.
pub const MODIFIERS: [&str; 2] = ["declaration", "defaultLibrary"];
const DECLARATION: u32 = 1;
const BUILT_IN: u32 = 2;

#[derive(Clone, Copy)]
enum Class {
    Keyword,
    DataType,
    Variable,
    Parameter,
    Function,
    Label,
    Number,
    String,
    Comment,
}

struct Token {
    span: Span,
    kind: Class,
    modifiers: u32,
}

impl Token {
    fn new(span: Span, kind: Class) -> Self {
        Self { span, kind, modifiers: 0 }
    }
}

pub fn answer(view: &View, range: Option<Range>) -> Option<SemanticTokens> {
    let positions = view.positions();
    let lines = view.source().lines();
    let wanted = match range {
        Some(range) => lines.span(range.start.line as usize).start..lines.span(range.end.line as usize).end,
        None => 0..view.text().len(),
    };
    let module = module(view)?;
    let mut data = Vec::new();
    let mut last = Position::default();
    for token in words(view.text(), wanted).flat_map(|word| classify(module, &word)) {
        for piece in within_lines(view, &token.span) {
            let Range { start, end } = positions.range(&piece);
            data.push(SemanticToken {
                delta_line: start.line - last.line,
                delta_start: start.character - if start.line == last.line { last.character } else { 0 },
                length: end.character - start.character,
                token_type: token.kind as u32,
                token_modifiers_bitset: token.modifiers,
            });
            last = start;
        }
    }
    Some(SemanticTokens { result_id: None, data })
}

/// Lexing starts at the top, since a comment may reach into `wanted`.
fn words(text: &str, wanted: Span) -> impl Iterator<Item = Word<'_>> {
    let mut lexer = Lexer::new(text);
    std::iter::repeat_with(move || lexer.word())
        .take_while(move |word| word.kind != Kind::End && (word.at.start as usize) < wanted.end)
        .filter(move |word| word.at.end as usize > wanted.start)
}

/// A token may not cross a line.
fn within_lines(view: &View, span: &Span) -> impl Iterator<Item = Span> {
    (view.line_of(span.start)..=view.line_of(span.end)).filter_map(|number| {
        let line = view.source().lines().trimmed(view.text(), number);
        let piece = line.start.max(span.start)..line.end.min(span.end);
        (!piece.is_empty()).then_some(piece)
    })
}

fn classify(module: &Module, word: &Word) -> Vec<Token> {
    let kind = match word.kind {
        Kind::Number => Class::Number,
        Kind::String => Class::String,
        Kind::Comment => Class::Comment,
        Kind::Directive if type_bits(&word.text[1..]).is_some() => Class::DataType,
        Kind::Directive => Class::Keyword,
        Kind::Name => return classify_name(module, word),
        Kind::Punctuation | Kind::End => return Vec::new(),
    };
    vec![Token::new(word.at.span(), kind)]
}

fn classify_name(module: &Module, word: &Word) -> Vec<Token> {
    let span = word.at.span();
    let before_dot = span.start..span.start + word.text.find('.').unwrap_or(word.text.len());
    if let Some(reference) = module.reference_at(span.start) {
        return vec![match module.symbol_of(reference) {
            Some(symbol) => Token::new(before_dot, type_of(symbol.kind)),
            None => Token { span: before_dot, kind: Class::Variable, modifiers: BUILT_IN },
        }];
    }
    if let Some(symbol) = module.symbol_at(span.start) {
        return vec![Token { span, kind: type_of(module.symbols[symbol].kind), modifiers: DECLARATION }];
    }
    // An instruction, and its modifiers.
    vec![Token::new(before_dot.clone(), Class::Keyword), Token::new(before_dot.end..span.end, Class::DataType)]
}

fn type_of(kind: SymbolKind) -> Class {
    match kind {
        SymbolKind::Register | SymbolKind::Variable => Class::Variable,
        SymbolKind::Parameter => Class::Parameter,
        SymbolKind::Function => Class::Function,
        SymbolKind::Label => Class::Label,
    }
}
