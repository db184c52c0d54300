//! `object.member`, `pointer->member`, `array[index]` and `*pointer`.

use cuda_lsp_syntax::cuda::ast::{At, Expression, NamePart};

use super::walker::Walker;
use crate::entities::{Meaning, Operand, Place, Type};
use crate::sighting::{Side, Subject};
use crate::toolkit;
use crate::values::{Sources, Value, digest};

impl Walker<'_> {
    /// What stands before a `.`, or what that before a `->` points to.
    pub(super) fn object(&mut self, object: &Expression, is_arrow: bool) -> Operand {
        let is_this = matches!(object.kind, cuda_lsp_syntax::cuda::ast::ExpressionKind::This);
        if let Some(this) = self.frame.this.clone().filter(|_| is_this) {
            return this;
        }
        let operand = self.evaluate(object);
        if !is_arrow {
            return operand;
        }
        let pointer = self.overloaded(object.at, "->", std::slice::from_ref(&operand)).unwrap_or(operand);
        self.pointed_to(&pointer)
    }

    pub(super) fn pointed_to(&mut self, pointer: &Operand) -> Operand {
        self.loaded(pointer, 0)
    }

    /// Loads at different constant offsets are independent. One whose offset is not known counts as at offset 0.
    fn loaded(&mut self, pointer: &Operand, offset: i128) -> Operand {
        let of = match pointer.of.bare() {
            Type::Standard(standard) => standard.held().blurred(),
            other => other.pointee().cloned().unwrap_or_default(),
        };
        match (&pointer.value, pointer.of.bare()) {
            (_, Type::Array(..)) => Operand { of, value: Value::Unknown, place: pointer.place.part() },
            (Value::Varying(address), Type::Pointer(_)) => {
                // The compiler may pass on what the kernel has stored there, and merges loads from one address.
                let is_foreseeable = self.stored.overlaps(address.sources) && self.frame.context.side != Side::Host;
                let sources = Sources::of(digest(("memory", address.sources, offset)));
                let value = if is_foreseeable {
                    Value::Unknown
                } else {
                    Value::varying(digest(("load", self.fresh())), sources, of.range())
                };
                Operand { of, value, place: Place::Memory(address.sources) }
            }
            (_, Type::Pointer(_)) => Operand { of, value: Value::Unknown, place: Place::Memory(Sources::ANY) },
            _ => {
                self.effects += 1;
                Operand::of_type(of)
            }
        }
    }

    pub(super) fn element(&mut self, at: At, object: &Expression, indexes: &[Expression]) -> Operand {
        let mut operands = vec![self.evaluate(object)];
        operands.extend(self.evaluate_all(indexes));
        match operands[0].of.bare() {
            Type::Standard(standard) => {
                self.effects += 1;
                Operand::of_type(standard.indexed().blurred())
            }
            Type::Class(_) => self.overloaded(at, "[]", &operands).unwrap_or_default(),
            _ => self.loaded(&operands[0], operands.last().and_then(|index| index.value.number()).unwrap_or(0)),
        }
    }

    pub(super) fn member_meaning(&mut self, object: &Operand, member: &NamePart) -> Meaning {
        let arguments = member.arguments.as_ref().map(|written| self.template_arguments(written));
        self.member_of(&object.of, &member.text, arguments.as_deref()).unwrap_or_default()
    }

    pub(super) fn member(&mut self, object: &Operand, member: &NamePart) -> Operand {
        let meaning = self.member_meaning(object, member);
        let may_be_compared = self.may_be_compared(member, &meaning);
        let operand = self.member_operand(object, meaning, member);
        if may_be_compared { Operand::default() } else { operand }
    }

    pub(super) fn member_operand(&mut self, object: &Operand, meaning: Meaning, member: &NamePart) -> Operand {
        // What the runtime says of a GPU is not free to be anything.
        let is_of_gpu = matches!(meaning, Meaning::Field(_)) && toolkit::describes_gpu(&object.of);
        let of = match meaning {
            Meaning::Value(operand) => return operand,
            Meaning::Member(of) => of,
            Meaning::Field(name) => {
                if self.index().get(&name).is_some() {
                    self.note(member.at, Subject::Field(name.clone()), false);
                }
                name.rsplit_once('.')
                    .map(|(record, field)| toolkit::field_type(self.index(), record, field))
                    .unwrap_or_default()
            }
            _ => Type::Unknown,
        };
        let of = match &object.of {
            _ if matches!(of, Type::Reference(_)) => of.referent().clone(),
            Type::Blurred(_) if !of.is_const() && !of.is_volatile() && !matches!(of, Type::Array(..)) => of.blurred(),
            of_object if of_object.is_volatile() => of.wrapped(Type::Volatile),
            of_object if of_object.is_const() => of.constant(),
            _ => of,
        };
        let axis = ["x", "y", "z"]
            .iter()
            .position(|axis| *axis == member.text)
            .filter(|_| object.of.is_toolkit("dim3") || object.of.is_toolkit("uint3"));
        let value = match (&object.value, axis) {
            (Value::Triple(axes), Some(axis)) => axes[axis].clone(),
            _ if is_of_gpu || of.is_unknown() || matches!(of.bare(), Type::Array(..)) => Value::Unknown,
            (Value::Varying(whole), _) => {
                let sources = Sources::of(digest((whole.sources, &member.text)));
                Value::varying(digest((whole.identity, &member.text)), sources, of.range())
            }
            _ => Value::Unknown,
        };
        let place = match (&object.place, axis) {
            (Place::Variable(slot), Some(axis)) => Place::Axis(*slot, axis),
            (place, _) => place.part(),
        };
        Operand { of, value, place }
    }
}
