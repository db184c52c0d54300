//! Remembers a condition's result, so that a header's includers and an editor's keystrokes share the work.

use std::hash::BuildHasher;
use std::sync::{Mutex, PoisonError};

use cuda_lsp_model::Presence;
use smol_str::SmolStr;

use super::{Place, Unit, Word};

/// A condition is read for a few matrices, and after a few different sets of definitions.
const MOST_RESULTS: usize = 6;

#[derive(Debug)]
struct Known {
    /// Every name that the evaluation met.
    names: Box<[SmolStr]>,
    /// Of all that the result rests on.
    state: u64,
    result: Presence,
}

#[derive(Debug, Default)]
pub(crate) struct Memo(Mutex<Vec<Known>>);

pub(super) fn digest(value: impl std::hash::Hash) -> u64 {
    rustc_hash::FxBuildHasher.hash_one(value)
}

impl Unit<'_> {
    /// Only for the place that the walk has reached.
    fn state(&self, names: &[SmolStr], place: Place) -> u64 {
        let headers = [self.runtime_header_from, self.driver_header_from, self.foreign_header_from].map(|time| time.is_some());
        let (state, changed) = names.iter().fold((digest((self.identity, headers, self.libraries)), 0), |(state, changed), name| {
            let (identity, time) = self.macros.state(name);
            (digest((state, identity)), time.max(changed))
        });
        // The arms around the condition matter only to what was defined within them or their siblings.
        let branch = self.branches.get(place.branch);
        digest((state, if changed > branch.opened { branch.identity } else { 0 }))
    }

    pub(super) fn evaluate_once(&self, memo: &Memo, condition: &[Word], place: Place) -> Presence {
        match condition {
            [defined, name] | [defined, _, name, _] if defined.text == "defined" && condition.get(3).is_none_or(|close| close.text == ")") => {
                return self.is_defined(&name.text, place);
            }
            _ => {}
        }
        let known = || memo.0.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(found) = known().iter().find(|known| known.state == self.state(&known.names, place)) {
            return found.result.clone();
        }
        let mut names = Vec::new();
        let result = self.evaluate(condition, place, &mut names);
        let mut known = known();
        known.truncate(MOST_RESULTS - 1);
        known.insert(0, Known { state: self.state(&names, place), names: names.into(), result: result.clone() });
        result
    }
}
