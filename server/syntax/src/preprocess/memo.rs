//! Remembers a condition's result, so that a header's includers and an editor's keystrokes share the work.

use std::hash::BuildHasher;
use std::sync::{Arc, Mutex, PoisonError};

use cuda_lsp_model::Presence;
use smol_str::SmolStr;

use super::{Place, Unit, Word};

/// A condition is read for a few matrices, and after a few different sets of definitions.
const MOST_RESULTS: usize = 6;

#[derive(Clone, Debug)]
pub(super) struct Known {
    /// Every name that the evaluation met.
    pub names: Arc<[SmolStr]>,
    /// Of all that the result rests on.
    state: u64,
    pub result: Presence,
}

#[derive(Debug, Default)]
pub(crate) struct Memo(Mutex<Vec<Known>>);

pub(super) fn digest(value: impl std::hash::Hash) -> u64 {
    rustc_hash::FxBuildHasher.hash_one(value)
}

impl Unit<'_> {
    /// Only for the place that the walk has reached.
    fn state(&self, names: &[SmolStr], place: Place) -> u64 {
        let headers =
            [self.runtime_header_from, self.driver_header_from, self.foreign_header_from].map(|time| time.is_some());
        let rests_on_headers =
            self.options.lists_every_define || names.iter().any(|name| !name.starts_with('_') && name.contains("_VER"));
        let included = rests_on_headers.then_some((headers, self.libraries));
        let (state, changed) = names.iter().fold((digest((self.identity, included)), 0), |(state, changed), name| {
            let (identity, time) = self.macros.state(name);
            (digest((state, identity)), time.max(changed))
        });
        // The arms around the condition matter only to what was defined within them or their siblings.
        digest((state, self.branches.as_of(place.branch, changed).identity))
    }

    /// Libraries ask the same thing in many headers.
    pub(super) fn evaluate_text(&self, condition: &[Word], place: Place) -> Known {
        let text = condition.iter().fold(0, |text, word| digest((text, &word.text)));
        let alike =
            self.conditions.borrow().get(&text).filter(|known| known.state == self.state(&known.names, place)).cloned();
        alike.unwrap_or_else(|| {
            let mut names = Vec::new();
            let result = self.evaluate(condition, place, &mut names);
            let known = Known { state: self.state(&names, place), names: names.into(), result };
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
        let holds = |known: &&Known| known.state == self.state(&known.names, place);
        if let Some(known) = remembered().iter().find(holds) {
            return known.result.clone();
        }
        let known = self.evaluate_text(condition, place);
        let mut remembered = remembered();
        remembered.truncate(MOST_RESULTS - 1);
        remembered.insert(0, known);
        remembered[0].result.clone()
    }
}
