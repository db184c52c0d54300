//! A file's code as it is written, before macros: its brackets and statements. Fixes edit this, not the expansion.

use std::ops::Range;

use cuda_lsp_model::Span;
use cuda_lsp_syntax::{Lexeme, Lexer, Source, TokenKind};
use rustc_hash::FxHashMap;

/// A statement longer than this many tokens gets no fix.
const LONGEST: usize = 400;

/// The tokens outside comments and directives, known by their position.
pub(crate) struct Written<'a> {
    pub source: &'a Source,
    tokens: Vec<WrittenToken>,
    /// In the order of their opening brackets.
    pairs: Vec<Pair>,
    /// The keyword of the directive just before a token.
    directives: FxHashMap<usize, &'a str>,
}

/// Small, since a file can have millions. Few are asked about, and those are lexed again.
struct WrittenToken {
    start: u32,
    /// The bracket that it closes, or else the one that holds it, or else the token itself.
    bracket: u32,
}

struct Pair {
    open: u32,
    /// The same as `open` if it is never closed.
    close: u32,
}

/// A statement without what leads up to it. For a place within `if (…)` or its like, it is that head alone.
pub(crate) struct Statement {
    pub tokens: Range<usize>,
    /// It follows a label, or is a branch or a loop's body without braces.
    pub has_head: bool,
}

impl<'a> Written<'a> {
    pub fn new(source: &'a Source) -> Self {
        let text = &source.text;
        // Room that is never written to takes no memory, and growing would hold two copies.
        let (tokens, pairs) = (Vec::with_capacity(text.len() / 2), Vec::with_capacity(text.len() / 8));
        let mut written = Self { source, tokens, pairs, directives: FxHashMap::default() };
        let mut innermost = None;
        // Each arm of an `#if` starts within the brackets that were open before the first.
        let mut innermost_at_if = Vec::new();
        let mut lexemes = Lexer::new(text).without_comments().peekable();
        while let Some(lexeme) = lexemes.next() {
            if lexeme.starts_line && &text[lexeme.span.clone()] == "#" {
                let keyword = lexemes.next_if(|next| !next.starts_line).map_or("", |keyword| &text[keyword.span]);
                while lexemes.next_if(|next| !next.starts_line).is_some() {}
                if keyword.starts_with("if") {
                    innermost_at_if.push(innermost);
                } else if keyword.starts_with("el") {
                    innermost = innermost_at_if.last().copied().unwrap_or(innermost);
                } else if keyword == "endif" {
                    innermost_at_if.pop();
                }
                written.directives.insert(written.tokens.len(), keyword);
                continue;
            }
            innermost = written.push(lexeme.span, innermost);
        }
        written
    }

    /// Gives the innermost bracket that is open after the token.
    fn push(&mut self, span: Span, parent: Option<usize>) -> Option<usize> {
        let at = self.tokens.len();
        let spelling = &self.source.text[span.clone()];
        // A brace also closes half-typed parentheses within it.
        let brace =
            (spelling == "}").then(|| self.ancestors(parent).take(LONGEST).find(|open| self.text(*open) == "{"));
        let bracket = brace.flatten().or(parent);
        self.tokens.push(WrittenToken { start: span.start as u32, bracket: bracket.unwrap_or(at) as u32 });
        if matches!(spelling, "(" | "[" | "{") {
            self.pairs.push(Pair { open: at as u32, close: at as u32 });
            return Some(at);
        }
        let Some(pair) = self.opener(at).and_then(|open| self.pair_of(open)) else { return parent };
        self.pairs[pair].close = at as u32;
        self.parent(at)
    }

    fn bracket(&self, at: usize) -> Option<usize> {
        Some(self.tokens.get(at)?.bracket as usize).filter(|bracket| *bracket != at)
    }

    /// The bracket that a token closes.
    fn opener(&self, at: usize) -> Option<usize> {
        let first_byte = |at: usize| self.source.text.as_bytes()[self.tokens[at].start as usize];
        self.bracket(at).filter(|open| matches!(&[first_byte(*open), first_byte(at)], b"()" | b"[]" | b"{}"))
    }

    fn pair_of(&self, open: usize) -> Option<usize> {
        self.pairs.binary_search_by_key(&open, |pair| pair.open as usize).ok()
    }

    fn lexeme(&self, at: usize) -> Option<Lexeme> {
        let text = &self.source.text;
        Lexer::within(text, self.tokens.get(at)?.start as usize..text.len()).next()
    }

    fn ancestors(&self, innermost: Option<usize>) -> impl Iterator<Item = usize> {
        std::iter::successors(innermost, |open| self.parent(*open))
    }

    /// Empty past the end.
    pub fn text(&self, at: usize) -> &'a str {
        self.lexeme(at).map_or("", |lexeme| &self.source.text[lexeme.span])
    }

    pub fn before(&self, at: usize) -> &'a str {
        at.checked_sub(1).map_or("", |before| self.text(before))
    }

    pub fn is_name(&self, at: usize) -> bool {
        self.lexeme(at).is_some_and(|lexeme| lexeme.kind == TokenKind::Name)
    }

    /// The token that holds a byte of the text.
    pub fn token_at(&self, offset: usize) -> Option<usize> {
        let at = self.tokens.partition_point(|token| token.start as usize <= offset).checked_sub(1)?;
        self.lexeme(at)?.span.contains(&offset).then_some(at)
    }

    /// `tokens` is not empty.
    pub fn span(&self, tokens: Range<usize>) -> Span {
        let start = |at: usize| self.tokens[at].start as usize;
        start(tokens.start)..start(tokens.end - 1) + self.text(tokens.end - 1).len()
    }

    pub fn parent(&self, at: usize) -> Option<usize> {
        self.bracket(self.opener(at).unwrap_or(at))
    }

    /// The brackets that hold a token, the innermost first.
    pub fn brackets_around(&self, at: usize) -> impl Iterator<Item = usize> {
        self.ancestors(self.parent(at))
    }

    pub fn partner(&self, at: usize) -> Option<usize> {
        let closer = || Some(self.pairs[self.pair_of(at)?].close as usize).filter(|close| *close != at);
        self.opener(at).or_else(closer)
    }

    pub fn directive_before(&self, at: usize) -> Option<&'a str> {
        self.directives.get(&at).copied().filter(|_| at < self.tokens.len())
    }

    pub fn has_directive_within(&self, tokens: Range<usize>) -> bool {
        tokens.skip(1).any(|at| self.directive_before(at).is_some())
    }

    /// It ends with its `;`, or before a brace that no parentheses hold. `None` if a directive lies within it.
    pub fn statement(&self, at: usize) -> Option<Statement> {
        let outermost = self.brackets_around(at).take_while(|open| self.text(*open) != "{").last().unwrap_or(at);
        let start = self.start_before(outermost)?;
        let mut first = start;
        while let Some(next) = self.end_of_head(first).filter(|next| *next <= outermost) {
            first = next;
        }
        let end = match self.end_of_head(first) {
            Some(end) => end,
            None => self.end_after(outermost)?,
        };
        let is_plain = end - first <= LONGEST && !self.has_directive_within(first..end);
        is_plain.then_some(Statement { tokens: first..end, has_head: first > start })
    }

    fn start_before(&self, mut at: usize) -> Option<usize> {
        for _ in 0..LONGEST {
            at = match self.before(at) {
                "" | ";" | "{" | "}" => return Some(at),
                ")" | "]" => self.partner(at - 1)?,
                _ => at - 1,
            };
        }
        None
    }

    fn end_after(&self, mut at: usize) -> Option<usize> {
        for _ in 0..LONGEST {
            at = match self.text(at) {
                ";" => return Some(at + 1),
                "{" | "}" => return Some(at),
                "" => return None,
                "(" | "[" => self.partner(at)? + 1,
                _ => at + 1,
            };
        }
        None
    }

    /// The token after the label, `else`, `if (…)` or the like that starts at `first`.
    fn end_of_head(&self, first: usize) -> Option<usize> {
        match self.text(first) {
            "else" | "do" => Some(first + 1),
            "if" | "for" | "while" | "switch" => {
                let open = first + if self.text(first + 1) == "constexpr" { 2 } else { 1 };
                self.partner(open).filter(|_| self.text(open) == "(").map(|close| close + 1)
            }
            "case" => (first..first + LONGEST).find(|at| self.text(*at) == ":").map(|colon| colon + 1),
            _ => (self.is_name(first) && self.text(first + 1) == ":").then_some(first + 2),
        }
    }
}
