//! Local variables along the control flow. Writes are journalled, so that a branch costs only what it changes.

use std::rc::Rc;

use rustc_hash::FxHashMap;

use crate::entities::{Operand, Place, Slot, Type};
use crate::numbers::Range;
use crate::values::{Fact, Value, digest};

struct Variable {
    of: Type,
    value: Value,
    /// Something that we do not follow can change it, from now on.
    has_escaped: bool,
}

struct Write {
    slot: Slot,
    before: Value,
}

/// A point to come back to.
#[derive(Clone, Copy)]
pub(crate) struct Checkpoint {
    writes: usize,
    variables: usize,
}

/// The values that a stretch of code leaves in the variables that it writes.
pub(crate) type Changes = FxHashMap<Slot, Value>;

#[derive(Default)]
pub(crate) struct Variables {
    all: Vec<Variable>,
    journal: Vec<Write>,
}

impl Variables {
    pub fn declare(&mut self, of: Type, value: Value) -> Slot {
        let has_escaped = of.is_volatile();
        self.all.push(Variable { of, value, has_escaped });
        Slot(self.all.len() - 1)
    }

    pub fn type_of(&self, slot: Slot) -> &Type {
        &self.all[slot.0].of
    }

    pub fn value(&self, slot: Slot) -> Value {
        let variable = &self.all[slot.0];
        if variable.has_escaped { Value::Unknown } else { variable.value.clone() }
    }

    pub fn read(&self, slot: Slot) -> Operand {
        let (of, value) = (self.type_of(slot).referent().clone(), self.value(slot));
        // Once it is assigned to, it may hold another function.
        let is_lost = matches!(of.bare(), Type::Functions(_)) && value != Value::Fixed;
        Operand { of: if is_lost { Type::Unknown } else { of }, value, place: Place::Variable(slot) }
    }

    pub fn write(&mut self, slot: Slot, value: Value) {
        let variable = &mut self.all[slot.0];
        if !variable.of.is_const() {
            self.journal.push(Write { slot, before: std::mem::replace(&mut variable.value, value) });
        }
    }

    pub fn assign(&mut self, place: &Place, value: Value) {
        match place {
            Place::Variable(slot) => self.write(*slot, if value == Value::Fixed { Value::Unknown } else { value }),
            Place::Axis(slot, axis) => {
                let mut axes =
                    if let Value::Triple(axes) = self.value(*slot) { (*axes).clone() } else { Default::default() };
                axes[*axis] = value;
                self.write(*slot, Value::Triple(Rc::new(axes)));
            }
            _ => place.slots().iter().for_each(|slot| self.write(*slot, Value::Unknown)),
        }
    }

    pub fn escape(&mut self, slot: Slot) {
        let variable = &mut self.all[slot.0];
        variable.has_escaped |= !variable.of.is_const();
    }

    pub fn checkpoint(&self) -> Checkpoint {
        Checkpoint { writes: self.journal.len(), variables: self.all.len() }
    }

    /// Undoes the writes since `checkpoint`, and gives what they left in the variables that are older than it.
    pub fn roll_back(&mut self, checkpoint: Checkpoint) -> Changes {
        let mut changes = Changes::default();
        for Write { slot, before } in self.journal.drain(checkpoint.writes..).rev() {
            let after = std::mem::replace(&mut self.all[slot.0].value, before);
            if slot.0 < checkpoint.variables {
                changes.entry(slot).or_insert(after);
            }
        }
        changes
    }

    pub fn apply(&mut self, changes: Changes) {
        for (slot, value) in changes {
            self.write(slot, value);
        }
    }

    /// Applies what holds whichever of two branches was taken.
    /// `chooser` is what the running program decides between them by, if it certainly can go either way.
    pub fn apply_either(&mut self, first: &Changes, second: &Changes, chooser: Option<&Fact>) {
        for slot in first.keys().chain(second.keys().filter(|slot| !first.contains_key(slot))) {
            let unchanged = self.value(*slot);
            let (one, other) = (first.get(slot).unwrap_or(&unchanged), second.get(slot).unwrap_or(&unchanged));
            let joined = match (one.number(), other.number(), chooser) {
                // A flag that only one branch sets varies as the condition does.
                (Some(0), Some(1), Some(fact)) | (Some(1), Some(0), Some(fact)) => {
                    Value::varying(digest((fact, slot.0, one)), fact.sources, Range { low: 0, high: 1 })
                }
                _ => one.join(other),
            };
            self.write(*slot, joined);
        }
    }
}
