//! A kernel is often instantiated for dozens of sizes, which all come to the same calls. Once one has proved harmless,
//! its siblings get a small share of the budget, unless a size or a flag has kept code from the scouts.

use rustc_hash::FxHashSet;

use crate::entities::{Argument, Binding, Found, Meaning, Operand, Type};
use crate::program::Site;
use crate::values::digest;

/// For all siblings in one file.
const STEPS: usize = 500;

/// The instantiations of one function that differ in numbers alone, as the walks of one cell see them.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Family(u64);

/// An arm of an `if constexpr`, by its excerpt and its first token.
type Arm = (usize, usize);

#[derive(Default)]
pub(super) struct Repeats {
    harmless: FxHashSet<Family>,
    steps_taken: usize,
    kept_arms: FxHashSet<Arm>,
    /// Those that may lead to a feature, and that every instantiation so far has discarded.
    unseen_arms: FxHashSet<Arm>,
}

fn of_type(of: &Type) -> u64 {
    match of.pointee().unwrap_or(of).bare() {
        Type::Class(class) => class.arguments.iter().fold(class.template, |all, one| digest((all, of_argument(one)))),
        Type::Lambda(closure) => digest((closure.text.excerpt.id, closure.text.token(closure.lambda.tokens[0]))),
        other => other.fingerprint().hash,
    }
}

/// An enumerator often picks a specialization, so it is no mere number.
fn of_value(operand: &Operand) -> u64 {
    if operand.of.number().is_some() { 0 } else { digest((of_type(&operand.of), &operand.value)) }
}

fn of_argument(argument: &Argument) -> u64 {
    match argument {
        Argument::Type(of) => of_type(of),
        Argument::Value(operand) => of_value(operand),
        Argument::Unknown => 0,
    }
}

impl Family {
    pub fn of(function: &Found, bindings: &[Binding], cell: usize) -> Self {
        let class = function.scope.class.clone().map(|class| of_type(&Type::Class(class)));
        let of_binding = |binding: &Binding| match &binding.meaning {
            Meaning::Type(of) => of_type(of),
            Meaning::Value(operand) => of_value(operand),
            _ => 0,
        };
        Self(bindings.iter().fold(digest((function.item.id(), class, cell)), |all, one| digest((all, of_binding(one)))))
    }
}

impl Repeats {
    pub fn has_harmless(&self, family: Family) -> bool {
        self.harmless.contains(&family)
    }

    pub fn add_harmless(&mut self, family: Family) {
        self.harmless.insert(family);
    }

    pub fn allows_sibling(&self) -> bool {
        self.steps_taken < STEPS || !self.unseen_arms.is_empty()
    }

    pub fn take_steps(&mut self, steps: usize) {
        self.steps_taken += steps;
    }

    pub fn note_arm(&mut self, start: &Site, is_discarded: bool) {
        let arm = (start.excerpt.id, start.token);
        if !is_discarded {
            self.unseen_arms.remove(&arm);
            self.kept_arms.insert(arm);
        } else if !self.kept_arms.contains(&arm) {
            self.unseen_arms.insert(arm);
        }
    }
}
