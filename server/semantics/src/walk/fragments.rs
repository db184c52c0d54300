//! `wmma::fragment` is declared for any arguments, and defined only for those that the GPU has. So an alias or a pointer
//! builds where an object does not.

use std::rc::Rc;

use cuda_lsp_syntax::cuda::ast::At;

use super::walker::Walker;
use crate::entities::{Argument, Fingerprint, Standard, Type};
use crate::sighting::{OutsideName, Subject, TypeUse};
use crate::toolkit::FRAGMENT;
use crate::values::digest;

pub(super) fn fragment(arguments: Vec<Argument>) -> Type {
    let fingerprint = Fingerprint { is_exact: false, ..Fingerprint::of_instance(digest(FRAGMENT), &arguments) };
    Type::Standard(Rc::new(Standard { name: "fragment".into(), arguments, fingerprint }))
}

impl Walker<'_> {
    /// Runs `step` for a type of which the code needs no more than `usage` says.
    pub(super) fn using_type_as<T>(&mut self, usage: TypeUse, step: impl FnOnce(&mut Self) -> T) -> T {
        let outer = self.frame.type_use;
        self.frame.type_use = outer.min(usage);
        let result = step(self);
        self.frame.type_use = outer;
        result
    }

    /// Gives the type that the name at `at` stands for. It is unknown once the file has a finding for it here, which its
    /// objects would only repeat.
    pub(super) fn named_type(&mut self, at: At, of: Type) -> Type {
        let is_noted = self.note_fragment(at, &of);
        let is_told = is_noted && self.frame.type_use.needs_definition() && self.frame.text.excerpt.is_focus();
        if is_told { Type::Unknown } else { of }
    }

    /// False unless the type is a fragment or an array of them.
    pub(super) fn note_fragment(&mut self, at: At, of: &Type) -> bool {
        match of {
            Type::Const(inner) | Type::Volatile(inner) => self.note_fragment(at, inner),
            Type::Array(element, _) => {
                self.using_type_as(self.frame.type_use.of_elements(), |walker| walker.note_fragment(at, element))
            }
            Type::Standard(standard) if standard.name == "array" => {
                self.deeper(|walker| walker.note_fragment(at, &standard.element()))
            }
            Type::Standard(standard) if standard.name == "fragment" => {
                let (template_arguments, usage) = (standard.arguments.clone(), self.frame.type_use);
                let outside =
                    OutsideName { name: FRAGMENT.into(), template_arguments, usage, ..OutsideName::default() };
                self.note(at, Subject::Outside(outside), true);
                true
            }
            _ => false,
        }
    }
}
