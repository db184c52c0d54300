//! The tokens of a stretch of one of a unit's files.

use std::cell::LazyCell;

use cuda_lsp_model::Span;
use rustc_hash::FxHashSet;
use smol_str::SmolStr;

use super::digest::digest;
use super::expand::{Expander, Stop};
use super::tables::TableCutter;
use super::unit::Segment;
use super::{Conditional, Token, Unit, Visit, mark_asides};
use crate::Lexer;
use crate::limits::Refusal;

/// A little below that of ordinary code.
const BYTES_PER_TOKEN: usize = 4;

/// A longer stretch is expanded in pieces, so that its tokens are not held both before and after.
const LONGEST_WHOLE: usize = 512 << 10;
const PIECE: usize = 16 << 10;

impl Unit<'_> {
    /// The code of `span` in one file, expanded, without what no cell compiles.
    pub fn tokens(&self, visit: usize, span: Span) -> Result<Vec<Token>, Refusal> {
        let is_in_focus = self.focus.as_ref().is_some_and(|focus| focus.visit == visit);
        let visit = &self.visits[visit];
        let tokens = self.tokens_of(visit, span.clone())?;
        if is_in_focus && span.len() == visit.source.text.len() {
            self.with_surroundings(visit, tokens)
        } else {
            Ok(tokens)
        }
    }

    pub(super) fn tokens_of(&self, visit: &Visit, span: Span) -> Result<Vec<Token>, Refusal> {
        self.expand_with(&mut Expander::for_code(self), visit, span)
    }

    /// Also gives the names that would have been expanded if they were macros.
    pub(crate) fn tokens_and_names(&self, visit: &Visit, span: Span) -> Result<(Vec<Token>, Vec<SmolStr>), Refusal> {
        let mut names = FxHashSet::default();
        let tokens = self.expand_with(&mut Expander::for_code(self).noting(&mut names), visit, span)?;
        Ok((tokens, Vec::from_iter(names)))
    }

    /// Equal in units that compile the code of `span` in the same cells, under the same conditions.
    pub(crate) fn conditions_of(&self, visit: &Visit, span: &Span) -> u64 {
        let of_segment =
            |segment: &Segment| digest((&segment.presence, self.branches.get(segment.place.branch).identity));
        let start = digest((self.identity, &self.viable));
        visit
            .segments_in(span)
            .iter()
            .fold(start, |all, segment| digest((all, segment.span.start, of_segment(segment))))
    }

    /// Equal in such units if `names` stand for the same throughout `span`.
    pub(crate) fn macros_of(&self, visit: &Visit, span: &Span, names: &[SmolStr]) -> u64 {
        let segments = visit.segments_in(span);
        let Some((first, last)) = segments.first().zip(segments.last()) else { return 0 };
        let times = first.place.time..=last.place.time;
        names.iter().fold(0, |all, name| digest((all, self.macros.identity_during(name, &times))))
    }

    fn expand_with(&self, expander: &mut Expander, visit: &Visit, span: Span) -> Result<Vec<Token>, Refusal> {
        let mut expand = |span: Span| {
            expander.expand(self.unexpanded(visit, span)).map_err(|stop| match stop {
                Stop::Refused(refusal) => refusal,
                Stop::Choose(..) => unreachable!("only conditions choose"),
            })
        };
        if span.len() <= LONGEST_WHOLE {
            return expand(span);
        }
        // Room that is never written to takes no memory, and growing would hold two copies.
        let mut tokens = Vec::with_capacity(span.len() / 2);
        for piece in pieces(visit, span) {
            tokens.append(&mut expand(piece)?);
        }
        Ok(tokens)
    }

    pub(super) fn unexpanded(&self, visit: &Visit, span: Span) -> Vec<Token> {
        let text = &visit.source.text;
        let mut tokens = Vec::with_capacity(span.len() / BYTES_PER_TOKEN);
        for segment in visit.segments_in(&span) {
            let presence = segment.presence.and(&self.viable);
            if presence.is_possible() {
                let part = segment.span.start.max(span.start)..segment.span.end.min(span.end);
                let mut tables = TableCutter::default();
                for lexeme in Lexer::within(text, part).without_comments() {
                    let spelling = &text[lexeme.span.clone()];
                    tables
                        .push(Token::new(lexeme.kind, spelling, lexeme.span, &presence, segment.place_id), &mut tokens);
                }
            }
        }
        let has_choice_within =
            |conditional: &&Conditional| conditional.arms.iter().skip(1).any(|arm| span.contains(&arm.body.start));
        for conditional in visit.conditionals.iter().filter(has_choice_within) {
            let at = |offset: usize| tokens.partition_point(|token: &Token| token.span().start < offset);
            let arms: Vec<_> = conditional.arms.iter().map(|arm| at(arm.body.start)..at(arm.body.end)).collect();
            mark_asides(&mut tokens, arms);
        }
        tokens
    }
}

/// Cuts after a `;` that no macro's arguments hold, and that lies in no `#if` with several arms.
fn pieces(visit: &Visit, span: Span) -> Vec<Span> {
    let text = &visit.source.text;
    let choices = visit.conditionals.iter().filter(|conditional| conditional.arms.len() > 1);
    let (mut pieces, mut start, mut depth) = (Vec::new(), span.start, 0);
    for segment in visit.segments_in(&span) {
        let is_in_choice = LazyCell::new(|| {
            choices.clone().flat_map(|choice| &choice.arms).any(|arm| arm.body.contains(&segment.span.start))
        });
        for lexeme in Lexer::within(text, segment.span.start.max(span.start)..segment.span.end.min(span.end)) {
            match &text[lexeme.span.clone()] {
                "(" => depth += 1,
                ")" => depth -= 1,
                ";" if depth == 0 && lexeme.span.end - start > PIECE && !*is_in_choice => {
                    pieces.push(std::mem::replace(&mut start, lexeme.span.end)..lexeme.span.end);
                }
                _ => {}
            }
        }
    }
    pieces.push(start..span.end);
    pieces
}
