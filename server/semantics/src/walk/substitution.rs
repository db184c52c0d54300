//! A template drops out of a choice if its arguments make its declaration ill formed. We can know a type such as
//! `Void<decltype(T::member)>` without knowing that, and must then not count on the template.

use super::walker::Walker;
use crate::entities::{Argument, Type};

pub(super) struct Substituted<T> {
    pub result: T,
    pub may_fail: bool,
}

impl Walker<'_> {
    /// Runs `step`, which reads a template's declaration with its parameters bound.
    pub(super) fn substituting<T>(&mut self, step: impl FnOnce(&mut Self) -> T) -> Substituted<T> {
        let outer = std::mem::take(&mut self.may_be_ill_formed);
        let result = step(self);
        Substituted { result, may_fail: std::mem::replace(&mut self.may_be_ill_formed, outer) }
    }

    /// The template that gets this argument may ignore it, which would hide that we could not work it out.
    pub(super) fn doubt_unless_known(&mut self, argument: &Argument) {
        self.may_be_ill_formed |= match argument {
            Argument::Unknown | Argument::Type(Type::Invalid) => true,
            Argument::Type(of) => of.is_partly_unknown(),
            Argument::Value(operand) => !operand.value.is_constant(),
        };
    }
}
