//! What one analysis of a file leaves for the edits after it.

use std::rc::Rc;
use std::sync::Arc;

use cuda_lsp_model::Span;
use cuda_lsp_model::api::ApiIndex;
use cuda_lsp_syntax::Change;
use cuda_lsp_syntax::cuda::is_feature_word;
use cuda_lsp_syntax::preprocess::{Token, Unit};

use crate::bearing::{Bearing, is_plain};
use crate::catalog::Catalog;
use crate::clauses::{Difference, is_delimiter, is_unfinished, neighbours};
use crate::extract::{Body, Extract, KeptFile, Selection};
use crate::program::Program;
use crate::relevance::Relevance;
use crate::semantics::Semantics;
use crate::toolkit::is_shared_attribute;

pub struct Kept {
    file: KeptFile,
    relevance: Relevance,
    catalog: Catalog,
    index: ApiIndex,
    /// Among the unit's visits.
    focus: usize,
    is_for_host: Vec<bool>,
    /// Of the function that was edited last.
    bearing: Option<(Body, Bearing)>,
}

/// Edited statements on which nothing else in the file rests.
pub struct Aside {
    /// Their function alone.
    selection: Selection,
    /// Their tokens, in the function's braces.
    body: Vec<Token>,
    /// The text that holds them, and all that stood in their place.
    pub span: Span,
}

impl Kept {
    pub fn of(file: Semantics) -> Option<Self> {
        let (relevance, focus) = (file.relevance().clone(), file.program().focus.clone());
        let items = || (0..focus.code.outline.items.len()).map(|item| file.program().focus_item(item));
        let ways_in = items().map(|item| item.ways_in()).collect();
        let is_for_host = items().map(|item| !item.is_marked_for_device()).collect();
        let (catalog, index) = (file.program().catalog.clone(), file.index().clone());
        drop(file);
        let focus = Rc::into_inner(focus)?;
        let file = KeptFile::new(Arc::into_inner(focus.code)?, ways_in);
        Some(Self { file, relevance, catalog, index, focus: focus.visit, is_for_host, bearing: None })
    }

    /// The function whose body holds the change.
    pub fn body_around(&self, change: &Change) -> Option<Body> {
        self.file.body_around(change)
    }

    /// The items whose findings can change if `body` gets these tokens.
    pub fn select(&self, body: &Body, new_body: &[Token]) -> Option<Selection> {
        self.file.select(body, new_body, |name| self.relevance.is_name_relevant(name))
    }

    /// Whether the function raises a kernel's shared memory, before or after the edit.
    pub fn may_opt_in(&self, body: &Body, new_body: &[Token]) -> bool {
        let old_body = &self.file.tokens[self.file.outline.items[body.item].body.clone()];
        old_body.iter().chain(new_body).any(|token| is_shared_attribute(&token.text))
    }

    /// Where the last `;` or brace before `offset` is written, or else the start of the text.
    pub fn delimiter_before(&self, offset: usize) -> usize {
        // A macro's arguments may be out of order, so this only comes near.
        let near = self.file.tokens.partition_point(|token| token.span().end <= offset);
        let is_wanted = |token: &&Token| is_delimiter(token) && !token.is_from_macro && token.span().end <= offset;
        self.file.tokens[..near].iter().rfind(is_wanted).map_or(0, |token| token.span().start)
    }

    /// For `new` tokens between two statements of `body`. `None` unless they are only the start of another.
    pub fn unfinished(&self, body: &Body, new: &[Token], change: &Change) -> Option<Aside> {
        is_unfinished(new).then(|| self.set_aside(body, &[], new, change))
    }

    /// Whether `new` tokens are only the start of a statement or declaration, and have none of the toolkit's names.
    pub fn is_idle(&self, new: &[Token]) -> bool {
        // These are everyday names, which only came with new types of vectors.
        let has_history = |name: &str| {
            !matches!(name, "x" | "y" | "z" | "w")
                && self.index.fields_named(name, |_| false).any(|field| !field.is_uneventful())
        };
        let is_toolkits = |(at, token): (usize, &Token)| match neighbours(new, at)[0] {
            "." | "->" => has_history(&token.text),
            _ => self.index.get(&token.text).is_some() || is_feature_word(&token.text),
        };
        is_unfinished(new) && !new.iter().enumerate().filter(|(_, token)| token.is_name()).any(is_toolkits)
    }

    /// `None` if the edited statements may bear on others.
    pub fn aside(&mut self, body: &Body, new_body: &[Token], change: &Change) -> Option<Aside> {
        let tokens = self.file.outline.items[body.item].body.clone();
        let old_body = &self.file.tokens[tokens.clone()];
        let difference = Difference::between(old_body, new_body)?;
        let (old, new) = (&old_body[difference.old.clone()], &new_body[difference.new]);
        let was_watched = difference.old.into_iter().any(|at| self.relevance.is_watched(tokens.start + at));
        // In device code any statement may bear on another, through memory or a trap.
        if was_watched
            || !self.is_for_host[body.item]
            || !is_plain(old, &self.relevance)
            || !is_plain(new, &self.relevance)
        {
            return None;
        }
        self.bearing.take_if(|(known, _)| known != body);
        let of_body = || (body.clone(), Bearing::of(old_body, tokens.start, &self.relevance, &self.index));
        let (_, bearing) = self.bearing.get_or_insert_with(of_body);
        (bearing.passes_over(old) && bearing.passes_over(new)).then(|| self.set_aside(body, old, new, change))
    }

    fn set_aside(&self, body: &Body, old: &[Token], new: &[Token], change: &Change) -> Aside {
        let tokens = &self.file.outline.items[body.item].body;
        let brace = |at: usize| self.file.tokens[at].at(change.span(&self.file.tokens[at].span()));
        let spans = old.iter().map(|token| change.span(&token.span())).chain(new.iter().map(|token| token.span()));
        Aside {
            selection: self.file.select_alone(body),
            body: [brace(tokens.start)].into_iter().chain(new.iter().cloned()).chain([brace(tokens.end - 1)]).collect(),
            span: spans.fold(change.new.clone(), |all, one| all.start.min(one.start)..all.end.max(one.end)),
        }
    }

    /// The selected items after `change`, which `unit` has followed. `None` if it has moved the end of the function.
    pub fn extract<'a>(
        &'a self,
        unit: &'a Unit<'a>,
        selection: &'a Selection,
        change: &'a Change,
        new_body: Vec<Token>,
    ) -> Option<Semantics<'a>> {
        let program = self.program(unit, Extract { file: &self.file, selection, change }, new_body)?;
        Some(Semantics::of_extract(program, &self.relevance))
    }

    /// The statements by themselves. `None` if they have a name whose meaning is asked for, since that takes a walk.
    pub fn extract_aside<'a>(
        &'a self,
        unit: &'a Unit<'a>,
        aside: &'a Aside,
        change: &'a Change,
    ) -> Option<Semantics<'a>> {
        let extract = Extract { file: &self.file, selection: &aside.selection, change };
        Semantics::without_walks(self.program(unit, extract, aside.body.clone())?, &aside.span)
    }

    fn program<'a>(&'a self, unit: &'a Unit<'a>, extract: Extract<'a>, new_body: Vec<Token>) -> Option<Program<'a>> {
        let code = extract.code(new_body, &unit.visits[self.focus].source)?;
        let mut program = Program::new(unit, &self.catalog, self.focus, code);
        program.extract = Some(extract);
        Some(program)
    }
}
