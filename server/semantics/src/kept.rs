//! What one analysis of a file leaves for the edits after it.

use std::rc::Rc;

use cuda_lsp_model::Span;
use cuda_lsp_model::api::ApiIndex;
use cuda_lsp_syntax::Change;
use cuda_lsp_syntax::preprocess::{Token, Unit};

use crate::bearing::{Bearing, is_plain};
use crate::catalog::Catalog;
use crate::clauses::{Difference, is_unfinished};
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
        let file = KeptFile::new(focus.code, ways_in);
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

    /// `None` if the edited statements may bear on others.
    pub fn aside(&mut self, body: &Body, new_body: &[Token], change: &Change) -> Option<Aside> {
        let tokens = self.file.outline.items[body.item].body.clone();
        let old_body = &self.file.tokens[tokens.clone()];
        let difference = Difference::between(old_body, new_body)?;
        let (old, new) = (&old_body[difference.old.clone()], &new_body[difference.new.clone()]);
        let mut has_no_bearing = || {
            // In device code any statement may bear on another, through memory or a trap.
            if !self.is_for_host[body.item] || !is_plain(old, &self.relevance) || !is_plain(new, &self.relevance) {
                return false;
            }
            self.bearing.take_if(|(known, _)| known != body);
            let of_body = || (body.clone(), Bearing::of(old_body, tokens.start, &self.relevance, &self.index));
            let (_, bearing) = self.bearing.get_or_insert_with(of_body);
            bearing.passes_over(old) && bearing.passes_over(new)
        };
        let was_watched = difference.old.clone().any(|at| self.relevance.is_watched(tokens.start + at));
        let is_aside = !was_watched && (old.is_empty() && is_unfinished(new) || has_no_bearing());
        let (open, close) = new_body.first().zip(new_body.last()).filter(|_| is_aside)?;
        let spans = old.iter().map(|token| change.span(&token.span())).chain(new.iter().map(|token| token.span()));
        Some(Aside {
            selection: self.file.select_alone(body),
            body: [open].into_iter().chain(new).chain([close]).cloned().collect(),
            span: spans.fold(change.new.clone(), |all, one| all.start.min(one.start)..all.end.max(one.end)),
        })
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
