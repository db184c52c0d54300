//! Bounds the work on one file. What is left undone is unknown, so it makes no error.

use std::cell::{Cell, RefCell};

use super::repeats::Repeats;

/// A walk may take this many steps in the functions that it calls, whatever the walks before it have taken.
const LEAST_FOR_A_WALK: usize = 1000;

/// Steps are statements, expressions and names.
pub(crate) struct Budget {
    in_calls: Cell<usize>,
    in_all: Cell<usize>,
    has_run_out: Cell<bool>,
    pub(super) repeats: RefCell<Repeats>,
}

impl Budget {
    pub fn for_tokens(tokens: usize) -> Self {
        Self {
            in_calls: Cell::new(10_000 + 2 * tokens),
            in_all: Cell::new(200_000 + 40 * tokens),
            has_run_out: Cell::new(false),
            repeats: RefCell::default(),
        }
    }

    pub fn start_walk(&self) {
        self.in_calls.update(|steps| steps.max(LEAST_FOR_A_WALK));
    }

    pub fn take_step(&self, is_in_call: bool) {
        self.in_all.update(|steps| steps.saturating_sub(1));
        self.in_calls.update(|steps| steps.saturating_sub(is_in_call.into()));
    }

    pub fn left_for_calls(&self) -> usize {
        self.in_calls.get()
    }

    /// Lets a walk take the steps again that its scout has taken, since `left` were left.
    pub fn give_back(&self, left: usize) {
        self.in_calls.set(left);
    }

    /// Whether a call that is worth following can be.
    pub fn allows_call(&self) -> bool {
        let is_allowed = self.in_calls.get() > 0 && !self.is_spent();
        self.has_run_out.update(|has_run_out| has_run_out || !is_allowed);
        is_allowed
    }

    /// From now on, not even a declaration is looked into.
    pub fn is_spent(&self) -> bool {
        self.in_all.get() == 0
    }

    /// Some call that was worth following was not followed.
    pub fn has_run_out(&self) -> bool {
        self.has_run_out.get() || self.is_spent()
    }
}
