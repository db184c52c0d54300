//! Which variables some code may write. Its tokens mostly tell, which is much quicker than a walk over it.

use std::ops::RangeInclusive;

use cuda_lsp_syntax::cuda::Code;
use cuda_lsp_syntax::cuda::ast::At;

use super::walker::Walker;
use crate::clauses::is_assignment;
use crate::entities::{Meaning, Operand, Slot, Type};
use crate::values::{Sources, Value};

/// What happens to a variable where it is named.
enum Access {
    Read,
    Write,
    /// A reference to it may be made, as by a call.
    Unclear,
}

/// The last token of `name.a.b`.
fn end_of_members(code: &Code, mut at: usize) -> usize {
    while code.text(at + 1) == "." && code.is_name(at + 2) {
        at += 2;
    }
    at
}

/// `operand` is a variable with its members, on which no operator of the project's works.
fn access(code: &Code, operand: RangeInclusive<usize>) -> Access {
    let (first, last) = operand.into_inner();
    let (before, after) = (code.before(first), code.text(last + 1));
    let takes_value = |word: &str| {
        matches!(word, "+" | "-" | "*" | "/" | "%" | "<" | ">" | "<=" | ">=" | "==" | "!=" | "&&" | "||" | "^" | "|")
    };
    match (before, after) {
        (_, "[" | "->") => Access::Read,
        ("&" | "<<" | ">>", _) | (_, "(" | ".") => Access::Unclear,
        _ if is_assignment(after) || matches!(before, "++" | "--") => Access::Write,
        _ if takes_value(before) || takes_value(after) => Access::Read,
        ("!" | "~", _) | (_, "<<" | ">>" | "&") | ("[", "]") => Access::Read,
        ("(", ")") if matches!(code.before(first - 1), "if" | "while" | "switch") => Access::Read,
        // A plain `=` may bind a reference.
        (_, ";") if before != "=" && is_assignment(before) => Access::Read,
        _ => Access::Unclear,
    }
}

/// Whether the pointer at `at` stands in a plain `p[i]` that is not assigned to.
fn is_load(code: &Code, at: usize) -> bool {
    let after = code.text(code.end_of(at + 1) + 1);
    let is_changed = is_assignment(after) || matches!(code.before(at), "&" | "++" | "--");
    code.text(at + 1) == "[" && !is_changed && !matches!(after, "." | "[" | "->")
}

/// The memory that can be written with a value of this type.
fn writable_through(of: &Type, value: &Value) -> Sources {
    match (of.bare(), value) {
        (Type::Pointer(pointee), _) if pointee.is_const() => Sources::default(),
        (Type::Pointer(_), Value::Varying(address)) => address.sources,
        (Type::Pointer(_) | Type::Class(_), Value::Unknown | Value::Varying(_)) => Sources::ANY,
        _ => Sources::default(),
    }
}

/// A lambda that captures by reference can write later on, and control may come to a label with any values.
fn hides_writes(code: &Code, at: usize) -> bool {
    match code.text(at) {
        "&" => matches!(code.before(at), "[" | ",") && code.parent(at).is_some_and(|open| code.text(open) == "["),
        ":" => matches!(code.before(at - 1), ";" | "{" | "}") && code.before(at) != "default",
        _ => false,
    }
}

impl Walker<'_> {
    /// The variables that the code from the first to the last of `tokens` may write, whichever way its conditions go.
    /// `step` walks that code. It leaves the variables' values as they are.
    pub(super) fn written_in(&mut self, tokens: [At; 2], step: impl FnOnce(&mut Self)) -> Vec<Slot> {
        self.plainly_written(tokens).unwrap_or_else(|| self.written_by(step))
    }

    /// The same, by a walk alone.
    pub(super) fn written_by(&mut self, step: impl FnOnce(&mut Self)) -> Vec<Slot> {
        let (flow, exits) = (self.frame.flow.clone(), std::mem::take(&mut self.frame.exits));
        let (was_collecting, is_unsure) =
            (std::mem::replace(&mut self.is_collecting_writes, true), self.frame.is_unsure);
        let checkpoint = self.variables.checkpoint();
        self.rehearse(step);
        let written = self.variables.roll_back(checkpoint).into_keys().collect();
        (self.frame.flow, self.frame.exits) = (flow, exits);
        (self.is_collecting_writes, self.frame.is_unsure) = (was_collecting, is_unsure);
        written
    }

    /// After a call that may have stored through the pointers among `operands`, or through those in its objects.
    pub(super) fn let_store_through(&mut self, operands: &[Operand]) {
        for operand in operands {
            self.stored = self.stored.with(writable_through(&operand.of, &operand.value));
        }
    }

    pub(super) fn forget(&mut self, slots: &[Slot]) {
        slots.iter().for_each(|slot| self.variables.write(*slot, Value::Unknown));
    }

    /// `None` if the tokens leave open what happens to a value that we know.
    fn plainly_written(&mut self, [first, last]: [At; 2]) -> Option<Vec<Slot>> {
        let text = self.frame.text.clone();
        let code = &text.excerpt.code;
        let (mut written, mut escaping, mut stored) = (Vec::new(), Vec::new(), self.stored);
        for at in text.token(first)..=text.token(last) {
            if hides_writes(code, at) {
                return None;
            }
            let Some(slot) = self.variable_at(code, at) else { continue };
            let (of, value) = (self.variables.type_of(slot), self.variables.value(slot));
            let end = end_of_members(code, at);
            let is_read = is_load(code, at)
                || end > at && code.text(end + 1) != "[" && matches!(access(code, at..=end), Access::Read);
            if !is_read {
                stored = stored.with(writable_through(of, &value));
            }
            let is_built_in = end > at || of.is_plain();
            match if is_built_in { access(code, at..=end) } else { Access::Unclear } {
                _ if of.is_const() => {}
                Access::Read => {}
                _ if !self.certainty_of_token(at).is_possible() => {}
                Access::Write => written.push(slot),
                Access::Unclear if value == Value::Unknown => escaping.push(slot),
                Access::Unclear => return None,
            }
        }
        self.stored = stored;
        escaping.into_iter().for_each(|slot| self.variables.escape(slot));
        written.sort_unstable();
        written.dedup();
        Some(written)
    }

    fn variable_at(&self, code: &Code, at: usize) -> Option<Slot> {
        let is_bare_name = code.is_name(at) && !matches!(code.before(at), "." | "->" | "::");
        match is_bare_name.then(|| self.frame.locals.get(code.text(at)))?? {
            Meaning::Variable(slot) => Some(*slot),
            _ => None,
        }
    }
}
