//! Where a header declares each of its names. Read without a matrix, so that every includer shares it.

use cuda_lsp_model::{Presence, Span};
use rustc_hash::{FxHashMap, FxHashSet};
use smol_str::SmolStr;

use super::{Code, Declaration, DeclarationKind};
use crate::lexer::Lexeme;
use crate::preprocess::{DirectiveKind, Place, Token, mark_asides};
use crate::{Lexer, Source, TokenKind};

#[derive(Default)]
pub(crate) struct Definitions {
    /// For each name, the stretches of text to expand in order to read its declarations.
    spans: FxHashMap<SmolStr, Vec<Span>>,
    pub namespaces: FxHashSet<SmolStr>,
}

impl Definitions {
    pub fn of(source: &Source) -> Self {
        let Ok(code) = Code::new(unexpanded_tokens(source)) else { return Self::default() };
        let mut found = Self::default();
        for declaration in code.declarations().iter().filter(|declaration| !declaration.is_local) {
            let spans = found.spans.entry(code.tokens[declaration.name].text.clone()).or_default();
            let span = extent(&code, declaration);
            if declaration.kind != DeclarationKind::TemplateParameter && spans.last() != Some(&span) {
                spans.push(span);
            }
        }
        for keyword in (0..code.tokens.len()).filter(|at| code.text(*at) == "namespace" && code.before(*at) != "using")
        {
            let path = code.tokens[keyword + 1..].iter().take_while(|token| token.is_name() || token.text == "::");
            found.namespaces.extend(path.take(16).map(|token| token.text.clone()));
        }
        found
    }

    pub fn spans(&self, name: &str) -> &[Span] {
        self.spans.get(name).map_or(&[], Vec::as_slice)
    }
}

/// A member comes with its whole class, which says whether it is a template's.
fn extent(code: &Code, declaration: &Declaration) -> Span {
    let outermost =
        std::iter::successors(code.record_at(declaration.name), |record| code.record_at(record.open)).last();
    let next_record = code.records.get(code.records.partition_point(|record| record.open < declaration.name));
    let tokens = match (outermost, code.function_at(declaration.name), next_record) {
        (Some(record), ..) => record.tokens.clone(),
        (_, Some(function), _) => function.tokens.clone(),
        (.., Some(record)) if record.name == Some(declaration.name) => record.tokens.clone(),
        _ => {
            let rest = declaration.name..code.tokens.len();
            let end = code.top_level(rest).take(600).find(|at| code.text(*at) == ";").unwrap_or(declaration.name);
            code.record_at(declaration.type_name.start + 1).map_or(declaration.start, |record| record.tokens.start)
                ..end + 1
        }
    };
    code.tokens[tokens.start].span.start..code.tokens[tokens.end - 1].span.end
}

fn unexpanded_tokens(source: &Source) -> Vec<Token> {
    let no_cells = Presence::from_iter([]);
    let mut tokens = Vec::new();
    let add = |tokens: &mut Vec<Token>, span: Span| {
        let text = |lexeme: &Lexeme| &source.text[lexeme.span.clone()];
        let mut lexemes = Lexer::within(&source.text, span).without_comments().peekable();
        while let Some(lexeme) = lexemes.next() {
            // Tables of numbers can be most of a header, and declare nothing.
            let is_in_table = lexeme.kind == TokenKind::Number
                && matches!(&tokens[..], [.., number, comma] if number.kind == TokenKind::Number && comma.text == ",")
                && lexemes.next_if(|next| text(next) == ",").is_some();
            if !is_in_table {
                tokens.push(Token::new(lexeme.kind, text(&lexeme), lexeme.span, &no_cells, Place::default()));
            }
        }
    };
    let mut arm_starts: Vec<Vec<usize>> = Vec::new();
    let mut code_from = 0;
    for directive in
        source.directives().list.iter().filter(|found| !matches!(found.kind, DirectiveKind::StaticAssert(_)))
    {
        add(&mut tokens, code_from..directive.span.start);
        code_from = directive.span.end;
        match directive.kind {
            DirectiveKind::If(_) => arm_starts.push(vec![tokens.len()]),
            DirectiveKind::Elif(_) | DirectiveKind::Else => {
                arm_starts.last_mut().into_iter().for_each(|starts| starts.push(tokens.len()))
            }
            DirectiveKind::Endif => {
                if let Some(mut starts) = arm_starts.pop().filter(|starts| starts.len() > 1) {
                    starts.push(tokens.len());
                    mark_asides(&mut tokens, starts.windows(2).map(|arm| arm[0]..arm[1]));
                }
            }
            _ => {}
        }
    }
    add(&mut tokens, code_from..source.text.len());
    tokens
}
