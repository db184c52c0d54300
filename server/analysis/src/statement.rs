//! The statement around a place in the text, for fixes that put it under an `#if`.

use cuda_lsp_model::{Edit, Span};
use cuda_lsp_syntax::{Lexeme, Lexer, Source};

/// A statement longer than this many tokens gets no fix.
const LONGEST: usize = 400;

/// A file's tokens as written, before macros.
pub(crate) struct Written<'a> {
    source: &'a Source,
    lexemes: Vec<Lexeme>,
}

impl<'a> Written<'a> {
    pub fn new(source: &'a Source) -> Self {
        Self { source, lexemes: Lexer::new(&source.text).without_comments().collect() }
    }

    fn text(&self, at: usize) -> &'a str {
        self.lexemes.get(at).map_or("", |lexeme| &self.source.text[lexeme.span.clone()])
    }

    fn index_of(&self, offset: usize) -> usize {
        self.lexemes.partition_point(|lexeme| lexeme.span.end <= offset)
    }

    /// The call whose name is at `offset`, and each of its arguments.
    pub fn call(&self, offset: usize) -> Option<(Span, Vec<Span>)> {
        let name = self.index_of(offset);
        let (mut depth, mut arguments, mut start) = (0, Vec::new(), name + 2);
        for at in name + 1..self.lexemes.len().min(name + LONGEST) {
            depth += i32::from(matches!(self.text(at), "(" | "[" | "{"))
                - i32::from(matches!(self.text(at), ")" | "]" | "}"));
            if depth == 0 || depth == 1 && self.text(at) == "," {
                arguments
                    .push(self.lexemes.get(start).filter(|_| start < at)?.span.start..self.lexemes[at - 1].span.end);
                start = at + 1;
            }
            if depth == 0 {
                return Some((offset..self.lexemes[at].span.end, arguments));
            }
        }
        None
    }

    /// The plain statement that holds `offset`: no braces, and no directive within.
    pub fn statement(&self, offset: usize) -> Option<Span> {
        let here = self.index_of(offset);
        let mut first = (here.saturating_sub(LONGEST)..=here)
            .rev()
            .find(|at| *at == 0 || matches!(self.text(at - 1), ";" | "{" | "}"))?;
        while self.text(first) == "#" {
            first = (first + 1..=here).find(|at| self.lexemes[*at].starts_line)?;
        }
        let last = (here..here + LONGEST).find(|at| matches!(self.text(*at), ";" | "{" | "}" | ""))?;
        let count = |text: &str| (first..last).filter(|at| self.text(*at) == text).count();
        let is_plain =
            self.text(last) == ";" && count("#") == 0 && count("(") == count(")") && self.text(first) != "else";
        is_plain.then(|| self.lexemes[first].span.start..self.lexemes[last].span.end)
    }

    /// Puts a statement under `#if condition`. With `preferred`, that comes first and the statement under `#else`.
    pub fn guard(&self, statement: Span, condition: &str, preferred: Option<&str>) -> Vec<Edit> {
        let (text, lines) = (&self.source.text, self.source.lines());
        let newline = if text[lines.span(0)].ends_with("\r\n") { "\r\n" } else { "\n" };
        let line = lines.line_of(statement.start);
        let code_start = lines.trimmed(text, line).start;
        let indent = text[lines.span(line).start..code_start].trim_start_matches('\u{feff}');
        let first_arm = preferred.map_or(String::new(), |new| format!("{indent}{new}{newline}#else{newline}"));
        let opening = format!("#if {condition}{newline}{first_arm}");
        let open = match code_start == statement.start {
            true => Edit::insert(code_start - indent.len(), opening),
            false => Edit::insert(statement.start, format!("{newline}{opening}{indent}")),
        };
        let line_end = lines.trimmed(text, lines.line_of(statement.end - 1)).end;
        let rest = text[statement.end..line_end].trim_start();
        let close = match rest.is_empty() || rest.starts_with("//") {
            true => Edit::insert(line_end, format!("{newline}#endif")),
            false => Edit::replace(statement.end..line_end - rest.len(), format!("{newline}#endif{newline}{indent}")),
        };
        vec![open, close]
    }
}
