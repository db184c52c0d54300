//! Evaluates a condition only if what an earlier result rests on has changed.

use std::sync::PoisonError;

use cuda_lsp_model::Presence;
use rustc_hash::FxHashSet;
use smol_str::SmolStr;

use super::digest::digest;
use super::memo::{Known, Memo};
use super::{Place, Unit, Word};

/// A condition is read for a few matrices, and after a few different sets of definitions.
const MOST_RESULTS: usize = 6;

impl Unit<'_> {
    /// Only for the place that the walk has reached.
    fn state(&self, names: &[SmolStr], rests_on_headers: bool, place: Place) -> u64 {
        let included = (self.options.lists_every_define || rests_on_headers)
            .then_some((self.foreign_header_from.is_some(), self.libraries));
        let (unread, changed) = if rests_on_headers { (self.unread.identity, self.unread.changed()) } else { (0, 0) };
        let start = (digest((self.identity, included, unread)), changed);
        let (state, changed) = names.iter().fold(start, |(state, changed), name| {
            let (identity, time) = self.macros.state(name);
            (digest((state, identity)), time.max(changed))
        });
        // The arms around the condition matter only to what was defined within them or their siblings.
        digest((state, self.branches.as_of(place.branch, changed).identity))
    }

    fn still_holds(&self, known: &Known, place: Place) -> bool {
        known.state == self.state(&known.names, known.rests_on_headers, place)
    }

    /// Libraries ask the same thing in many headers.
    pub(super) fn evaluate_text(&self, condition: &[Word], place: Place) -> Known {
        let text = condition.iter().fold(0, |text, word| digest((text, &word.text)));
        let alike = self.conditions.borrow().get(&text).filter(|known| self.still_holds(known, place)).cloned();
        alike.unwrap_or_else(|| {
            let mut met = FxHashSet::default();
            let result = self.evaluate(condition, place, &mut met);
            let names = Vec::from_iter(met);
            let rests_on_headers = names.iter().any(|name| self.rests_on_unread_headers(name));
            let state = self.state(&names, rests_on_headers, place);
            let known = Known { names: names.into(), rests_on_headers, state, result };
            self.conditions.borrow_mut().insert(text, known.clone());
            known
        })
    }

    pub(super) fn evaluate_once(&self, memo: &Memo, condition: &[Word], place: Place) -> Presence {
        match condition {
            [defined, name] | [defined, _, name, _]
                if defined.text == "defined" && condition.get(3).is_none_or(|close| close.text == ")") =>
            {
                return self.is_defined(&name.text, place);
            }
            _ => {}
        }
        let remembered = || memo.0.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(known) = remembered().iter().find(|known| self.still_holds(known, place)) {
            return known.result.clone();
        }
        let known = self.evaluate_text(condition, place);
        let mut remembered = remembered();
        remembered.truncate(MOST_RESULTS - 1);
        remembered.insert(0, known);
        remembered[0].result.clone()
    }
}
