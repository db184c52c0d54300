//! A run of tokens with its brackets matched.

use std::ops::Range;

use cuda_lsp_model::Span;

use super::declarations::Declarations;
use super::{Function, Record};
use crate::limits::{self, Refusal};
use crate::preprocess::Token;

/// Indexes into [`Code::tokens`].
pub type Tokens = Range<usize>;

/// Template arguments longer than this are taken for a comparison.
const LONGEST_TEMPLATE_ARGUMENTS: usize = 600;

pub struct Code {
    pub tokens: Vec<Token>,
    /// In order, those of classes too.
    pub functions: Vec<Function>,
    pub records: Vec<Record>,
    pub(super) declarations: Declarations,
    /// For a bracket, its partner; for an unclosed one, the end of what holds it; else the token itself.
    partners: Vec<u32>,
    parents: Vec<Option<u32>>,
}

impl Code {
    pub fn new(tokens: Vec<Token>) -> Result<Self, Refusal> {
        let mut partners: Vec<u32> = (0..tokens.len() as u32).collect();
        let mut parents = Vec::with_capacity(tokens.len());
        let mut open: Vec<u32> = Vec::new();
        for (at, token) in tokens.iter().enumerate() {
            let opener = match token.text.as_str() {
                _ if token.is_aside => "",
                ")" => "(",
                "]" => "[",
                "}" => "{",
                _ => "",
            };
            // A brace closes half-typed parentheses within it; a stray parenthesis closes nothing outside its braces.
            let text_of = |index: &u32| tokens[*index as usize].text.as_str();
            if !opener.is_empty()
                && let Some(depth) = open.iter().rposition(|index| [opener, "{"].contains(&text_of(index)))
                && text_of(&open[depth]) == opener
            {
                partners[at] = open[depth];
                open.drain(depth..).for_each(|index| partners[index as usize] = at as u32);
            }
            parents.push(open.last().copied());
            if !token.is_aside && matches!(token.text.as_str(), "(" | "[" | "{") {
                open.push(at as u32);
            }
            if open.len() > limits::NESTING {
                return Err(Refusal::Nesting("brackets"));
            }
        }
        open.into_iter().for_each(|index| partners[index as usize] = tokens.len() as u32);
        let (functions, records, declarations) = Default::default();
        let mut code = Self { tokens, functions, records, declarations, partners, parents };
        (code.functions, code.records) = super::outline::outline(&code);
        code.declarations = Declarations::of(&code);
        Ok(code)
    }

    /// Empty past either end.
    pub fn text(&self, at: usize) -> &str {
        self.tokens.get(at).map_or("", |token| &token.text)
    }

    pub fn before(&self, at: usize) -> &str {
        self.text(at.wrapping_sub(1))
    }

    pub fn is_name(&self, at: usize) -> bool {
        self.tokens.get(at).is_some_and(Token::is_name)
    }

    pub fn partner(&self, at: usize) -> usize {
        self.partners.get(at).map_or(at, |partner| *partner as usize)
    }

    /// The bracket that holds a token.
    pub fn parent(&self, at: usize) -> Option<usize> {
        self.parents.get(at).copied().flatten().map(|parent| parent as usize)
    }

    /// What stands between the bracket at `open` and its partner.
    pub fn inside(&self, open: usize) -> Tokens {
        let end = self.partner(open).min(self.tokens.len());
        (open + 1).min(end)..end
    }

    /// The tokens of `range` that no bracket within it holds, opening brackets included.
    pub fn top_level(&self, range: Tokens) -> impl Iterator<Item = usize> {
        let next = |at: &usize| Some(self.partner(*at).max(*at) + 1);
        std::iter::successors(Some(range.start), next).take_while(move |at| *at < range.end.min(self.tokens.len()))
    }

    pub fn has(&self, range: Tokens, text: &str) -> bool {
        self.top_level(range).any(|at| self.text(at) == text)
    }

    /// The `>` that closes the `<` at `open`, if they look like template brackets.
    pub fn angle_end(&self, open: usize) -> Option<usize> {
        if self.text(open) != "<" {
            return None;
        }
        let mut depth = 0;
        for at in self.top_level(open..self.tokens.len()).take(LONGEST_TEMPLATE_ARGUMENTS) {
            match self.text(at) {
                "<" if at == open || self.is_name(at - 1) => depth += 1,
                closer @ (">" | ">>" | ">>>") => depth -= closer.len() as i32,
                ";" | ")" | "]" | "}" | "<<<" => return None,
                _ => {}
            }
            if depth <= 0 {
                return Some(at);
            }
        }
        None
    }

    /// The `<` that the `>` at `close` closes.
    pub fn angle_start(&self, close: usize) -> Option<usize> {
        let (mut at, mut depth) = (close, 0);
        for _ in 0..LONGEST_TEMPLATE_ARGUMENTS {
            match self.text(at) {
                closer @ (">" | ">>" | ">>>") => depth += closer.len(),
                _ if depth == 0 => return None,
                "<" if depth == 1 => return Some(at),
                "<" => depth -= 1,
                ")" | "]" => at = self.partner(at),
                ";" | "(" | "[" | "{" | "}" | "<<<" => return None,
                _ => {}
            }
            at = at.checked_sub(1)?;
        }
        None
    }

    /// Splits at the commas that no bracket or template argument list holds.
    pub fn split(&self, range: Tokens) -> Vec<Tokens> {
        let mut parts = Vec::new();
        let (mut start, mut skip_to) = (range.start, 0);
        for at in self.top_level(range.clone()) {
            match self.text(at) {
                _ if at < skip_to => {}
                "<" => skip_to = self.angle_end(at).filter(|end| *end <= range.end).unwrap_or(0),
                "," => parts.push(std::mem::replace(&mut start, at + 1)..at),
                _ => {}
            }
        }
        if !range.is_empty() {
            parts.push(start..range.end);
        }
        parts
    }

    /// The first token of the qualified name that ends at `name`.
    pub fn path_start(&self, mut name: usize) -> usize {
        while self.before(name) == "::" {
            let qualifier = name.wrapping_sub(2);
            let qualifier = self.angle_start(qualifier).map_or(qualifier, |open| open.wrapping_sub(1));
            if !self.is_name(qualifier) || super::declarations::starts_expression(self.text(qualifier)) {
                return name - 1;
            }
            name = qualifier;
        }
        name
    }

    /// The names before the `::` that qualify `name`, outermost first.
    pub fn qualifiers(&self, name: usize) -> Vec<&str> {
        let mut names = Vec::new();
        let mut at = self.path_start(name);
        while at < name {
            names.extend(self.is_name(at).then(|| self.text(at)));
            at = self.angle_end(at).unwrap_or(at) + 1;
        }
        names
    }

    pub fn is_member_access(&self, name: usize) -> bool {
        let name = if self.before(name) == "template" { name - 1 } else { name };
        matches!(self.before(name), "." | "->")
    }

    /// The tokens as text, with a space between them.
    pub fn spelling(&self, range: Tokens) -> String {
        range.map(|at| self.text(at)).collect::<Vec<_>>().join(" ")
    }

    pub fn span(&self, range: Tokens) -> Span {
        let spans = || self.tokens[range.clone()].iter().map(|token| &token.span);
        spans().map(|span| span.start).min().unwrap_or(0)..spans().map(|span| span.end).max().unwrap_or(0)
    }

    /// Whether the tokens read the same in every cell that has the token `like`.
    pub fn is_uniform(&self, range: Tokens, like: usize) -> bool {
        let expected = &self.tokens[like].presence;
        self.tokens[range].iter().all(|token| token.presence.covers(expected))
    }

    /// The token after the statement, with its `else` chain.
    pub fn statement_end(&self, mut at: usize) -> usize {
        let mut open_ifs = 0;
        for _ in 0..limits::NESTING {
            if matches!(self.text(at), "if" | "for" | "while" | "switch") {
                open_ifs += usize::from(self.text(at) == "if");
                at = self.partner(at + 1 + usize::from(self.text(at + 1) == "constexpr")) + 1;
                continue;
            }
            let is_block = self.text(at) == "{";
            let mut rest = self.top_level(at..self.tokens.len()).take(2000);
            let last = if is_block {
                self.partner(at)
            } else {
                rest.find(|at| matches!(self.text(*at), ";" | "}" | ")")).unwrap_or(at)
            };
            if open_ifs == 0 || self.text(last + 1) != "else" {
                return last + 1;
            }
            (open_ifs, at) = (open_ifs - 1, last + 2);
        }
        self.parent(at).map_or(at, |open| self.partner(open))
    }

    /// Of the function whose head or body holds a token.
    pub fn function_index(&self, at: usize) -> Option<usize> {
        let before = self.functions.partition_point(|function| function.tokens.start <= at).checked_sub(1)?;
        self.functions[before].tokens.contains(&at).then_some(before)
    }

    pub fn function_at(&self, at: usize) -> Option<&Function> {
        self.function_index(at).map(|index| &self.functions[index])
    }

    /// The innermost class whose braces hold a token.
    pub fn record_at(&self, at: usize) -> Option<&Record> {
        let mut parents = std::iter::successors(self.parent(at), |open| self.parent(*open));
        let opened_by = |open: usize| self.records.binary_search_by_key(&open, |record| record.open).ok();
        parents.find_map(opened_by).map(|found| &self.records[found])
    }
}
