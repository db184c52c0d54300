//! What a file's brackets say of it before any macro is expanded: enough to tell how its includers bear on it.

use std::sync::{Arc, Mutex, OnceLock};

use cuda_lsp_model::Span;
use rustc_hash::{FxHashMap, FxHashSet};
use smol_str::SmolStr;

use crate::{Lexeme, Lexer, TokenKind};

/// The names of a file that the tables may have something to say about.
#[derive(Debug)]
pub(super) struct Notable {
    pub mentioned: Vec<SmolStr>,
    pub declared: Vec<SmolStr>,
}

#[derive(Debug, Default)]
pub(super) struct Shape {
    /// Every name outside its directives.
    pub names: FxHashSet<SmolStr>,
    /// The names that it seems to declare at namespace scope, each with its first offset.
    pub declared: FxHashMap<SmolStr, usize>,
    pub notable: OnceLock<Notable>,
    /// The names that `##` makes in its code, by a digest of the macros at hand.
    pub pasted: Mutex<FxHashMap<u64, Arc<[SmolStr]>>>,
    /// The functions, classes and initializers that have an `#include` within their brackets, in order.
    enclosures: Vec<Span>,
    /// The offset of each `static_assert` that may stand in a template, in order.
    template_assertions: Vec<usize>,
}

impl Shape {
    pub fn of(text: &str) -> Self {
        let mut reader = Reader::default();
        let mut lexemes = Lexer::new(text).without_comments().peekable();
        while let Some(lexeme) = lexemes.next() {
            let spelling = &text[lexeme.span.clone()];
            if !(lexeme.starts_line && spelling == "#") {
                let next = lexemes.peek().map_or("", |next| &text[next.span.clone()]);
                reader.code(&lexeme, spelling, next);
            } else if let Some(keyword) = lexemes.next_if(|next| !next.starts_line) {
                reader.directive(&text[keyword.span]);
                while lexemes.next_if(|next| !next.starts_line).is_some() {}
            }
        }
        reader.end_declaration(text.len());
        reader.shape
    }

    /// The declaration at namespace scope whose brackets hold the `#include` at `offset`.
    pub fn enclosure_of(&self, offset: usize) -> Option<&Span> {
        let position = self.enclosures.partition_point(|enclosure| enclosure.end <= offset);
        self.enclosures.get(position).filter(|enclosure| enclosure.contains(&offset))
    }

    /// Whether it seems to declare one of `names` before `offset`.
    pub fn declares_one_of(&self, names: &FxHashSet<SmolStr>, offset: usize) -> bool {
        if names.len() < self.declared.len() {
            names.iter().any(|name| self.declared.get(name).is_some_and(|first| *first < offset))
        } else {
            self.declared.iter().any(|(name, first)| *first < offset && names.contains(name))
        }
    }

    pub fn may_be_in_template(&self, assertion: usize) -> bool {
        self.template_assertions.binary_search(&assertion).is_ok()
    }
}

/// What has been seen of one declaration at namespace scope.
#[derive(Default)]
struct Declaration {
    start: usize,
    /// A `{` would open a namespace or a linkage block, whose content is at namespace scope again.
    is_namespace: bool,
    is_enum: bool,
    may_be_template: bool,
    has_include: bool,
}

#[derive(Default)]
struct Reader {
    shape: Shape,
    declaration: Option<Declaration>,
    /// Of brackets, without those of namespaces.
    depth: usize,
    /// For each open `#if`, the depth at which each of its arms starts.
    arm_depths: Vec<usize>,
}

impl Reader {
    fn directive(&mut self, keyword: &str) {
        match keyword {
            "if" | "ifdef" | "ifndef" => self.arm_depths.push(self.depth),
            "else" | "elif" | "elifdef" | "elifndef" => self.depth = *self.arm_depths.last().unwrap_or(&self.depth),
            "endif" => drop(self.arm_depths.pop()),
            "include" if self.depth > 0 => self.declaration.get_or_insert_default().has_include = true,
            _ => {}
        }
    }

    fn code(&mut self, lexeme: &Lexeme, spelling: &str, next: &str) {
        let start = lexeme.span.start;
        let declaration = self.declaration.get_or_insert(Declaration { start, ..Declaration::default() });
        match spelling {
            "{" if self.depth == 0 && declaration.is_namespace => self.end_declaration(lexeme.span.end),
            "{" | "(" => self.depth += 1,
            ")" => self.depth = self.depth.saturating_sub(1),
            "}" => {
                self.depth = self.depth.saturating_sub(1);
                // A constructor's head goes on after the braces of `member{1}`.
                if self.depth == 0 && !matches!(next, "," | "{" | ";" | ">") {
                    self.end_declaration(lexeme.span.end);
                }
            }
            ";" if self.depth == 0 => self.end_declaration(lexeme.span.end),
            "namespace" if self.depth == 0 => declaration.is_namespace = true,
            "enum" if self.depth == 0 => declaration.is_enum = true,
            "template" | "auto" => declaration.may_be_template = true,
            "static_assert" | "_Static_assert" if declaration.may_be_template => {
                self.shape.template_assertions.push(start)
            }
            _ if lexeme.kind == TokenKind::String && self.depth == 0 && next == "{" => declaration.is_namespace = true,
            _ if lexeme.kind == TokenKind::Name => {
                // A macro in the head may hold `template <…>`.
                declaration.may_be_template |= self.depth == 0 && !spelling.contains(char::is_lowercase);
                let is_outer = self.depth <= usize::from(declaration.is_enum) && !declaration.is_namespace;
                if is_outer && matches!(next, "(" | ";" | "=" | "," | "[" | "{" | "}") {
                    self.shape.declared.entry(spelling.into()).or_insert(start);
                }
                if !self.shape.names.contains(spelling) {
                    self.shape.names.insert(spelling.into());
                }
            }
            _ => {}
        }
    }

    fn end_declaration(&mut self, end: usize) {
        if let Some(declaration) = self.declaration.take().filter(|declaration| declaration.has_include) {
            self.shape.enclosures.push(declaration.start..end);
        }
    }
}
