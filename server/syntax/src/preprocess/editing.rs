//! Carries the reading of a file over an edit that leaves its directives alone, without a new walk.

use std::sync::Arc;

use cuda_lsp_model::{Presence, Span};

use super::digest::digest;
use super::unit::Segment;
use super::{Arm, Conditional, DirectiveKind, Include, Visit, Word, scan_directives};
use crate::{Change, Source};

/// Stands for all that the walk takes from a stretch of text.
fn digest_for_walk(text: &str) -> u64 {
    let directives = scan_directives(text);
    directives.list.iter().fold(directives.digest, |before, directive| {
        let test = if let DirectiveKind::StaticAssert(test) = &directive.kind { &test[..] } else { &[] };
        test.iter().fold(digest((before, directive.follows_code)), |before, word| digest((before, &word.text)))
    })
}

/// `around` holds the change in `old`, and starts and ends with a token.
pub fn keeps_directives(old: &Source, new: &Source, change: &Change, around: &Span) -> bool {
    digest_for_walk(&old.text[around.clone()]) == digest_for_walk(&new.text[change.region(around)])
}

impl Visit {
    /// Whether the walk would go as before. `around` holds the change, and starts and ends with a token.
    pub fn survives(&self, new: &Source, change: &Change, around: &Span) -> bool {
        self.presence_of(change).is_some() && keeps_directives(&self.source, new, change, around)
    }

    /// The cells that compile the changed text. `None` unless it lies between two directives.
    pub fn presence_of(&self, change: &Change) -> Option<&Presence> {
        self.segments.iter().find(|segment| change.lies_in(&segment.span)).map(|segment| &segment.presence)
    }

    /// The same reading of `new`, with only the code and the conditions that touch `around`.
    pub fn after_edit(&self, new: &Arc<Source>, change: &Change, around: &Span) -> Self {
        let touches = |span: &Span| span.start < around.end && around.start < span.end;
        let segment = |old: &Segment| Segment { span: change.region(&old.span), ..old.clone() };
        let word = |old: &Word| Word { span: change.span(&old.span), ..old.clone() };
        let arm = |old: &Arm| Arm {
            directive: change.span(&old.directive),
            condition: old.condition.iter().map(word).collect(),
            body: change.region(&old.body),
            ..old.clone()
        };
        let conditional = |old: &Conditional| Conditional {
            presence: old.presence.clone(),
            arms: old.arms.iter().map(arm).collect(),
        };
        let has_touching_arm = |old: &&Conditional| old.arms.iter().any(|arm| touches(&arm.body));
        Self {
            source: new.clone(),
            presence: self.presence.clone(),
            conditionals: self.conditionals.iter().filter(has_touching_arm).map(conditional).collect(),
            includes: self.includes.iter().map(|old| Include { span: change.span(&old.span), ..old.clone() }).collect(),
            trail: self.trail.clone(),
            segments: self.segments.iter().filter(|old| touches(&old.span)).map(segment).collect(),
        }
    }
}
