//! Makes objects: constructors, destructors, `dim3`, and lists of values.

use std::rc::Rc;

use cuda_lsp_model::{Certainty, device};
use cuda_lsp_syntax::cuda::ast::{self, At, Declaration, Expression, ExpressionKind, Initializer, TypeName};

use super::overloads::Given;
use super::walker::{Target, Walker};
use crate::entities::{Class, Found, Functions, Meaning, Operand, Type};
use crate::numbers::Number;
use crate::sighting::{OutsideName, Side, Subject};
use crate::toolkit;
use crate::values::{Value, digest};

/// The members of a class with more than this are not constructed one by one.
const MOST_MEMBERS: usize = 64;

fn takes_list(constructor: &Found) -> bool {
    let code = constructor.item.code();
    code.head_tokens(constructor.item.position).any(|at| code.text(at) == "initializer_list")
}

/// An object of another class may be derived from this one or convert to it, and then be copied.
fn may_lose_to_copy(constructor: &Target, arguments: Option<&[Operand]>) -> bool {
    let (Some([argument]), Some(parameter)) = (arguments, constructor.parameters.first()) else { return false };
    matches!(argument.of.bare(), Type::Class(_)) && parameter.bare().is_same(argument.of.bare()) != Some(true)
}

impl Walker<'_> {
    /// `T(a, b)`, `T{a, b}` and `T{.member = a}`.
    pub(super) fn construct_from(&mut self, at: At, of: &Type, written: &[Expression]) -> Operand {
        if written.iter().any(|part| matches!(part.kind, ExpressionKind::Designated { .. } | ExpressionKind::List(_))) {
            self.list(at, of, written);
            return Operand::of_type(of.clone());
        }
        let arguments = self.arguments(written);
        if !of.is_plain() && !matches!(of.bare(), Type::Class(_)) {
            self.let_escape(&arguments.operands);
        }
        self.construct(at, of, arguments.counted().map(<[Operand]>::to_vec))
    }

    /// A list with designators or further lists in it.
    fn list(&mut self, at: At, of: &Type, parts: &[Expression]) {
        for part in parts {
            let (target, value) = match &part.kind {
                ExpressionKind::Designated { members, value } if !members.is_empty() => (
                    members.iter().fold(Operand::of_type(of.clone()), |object, member| self.member(&object, member)).of,
                    &**value,
                ),
                _ => (of.pointee().cloned().unwrap_or_default(), part),
            };
            match &value.kind {
                ExpressionKind::List(inner) => drop(self.deeper(|walker| walker.construct_from(at, &target, inner))),
                _ => {
                    let operand = self.evaluate(value);
                    self.let_escape(&[operand]);
                }
            }
        }
    }

    /// An object that lasts to the end of its statement or block. `arguments` is `None` if their number is open.
    pub(super) fn construct(&mut self, at: At, of: &Type, arguments: Option<Vec<Operand>>) -> Operand {
        let value = match (of.bare(), arguments.as_deref()) {
            (Type::Class(class), arguments) => {
                self.run_constructor(at, of, arguments);
                self.run_destructor(at, class);
                arguments
                    .and_then(|all| Some(self.converted(all.first().filter(|_| all.len() == 1)?, of).value))
                    .unwrap_or_default()
            }
            (Type::Array(element, _), Some([])) => {
                self.construct(at, element, arguments);
                Value::Unknown
            }
            (Type::Standard(standard), _) => {
                self.note_fragment(at, of);
                standard.value().unwrap_or_default().value
            }
            (Type::Array(element, _), values) => {
                values.into_iter().flatten().for_each(|value| self.note_conversion(at, &value.of, element));
                Value::Unknown
            }
            (_, Some([single])) => {
                self.note_conversion(at, &single.of, of);
                self.converted(single, of).value
            }
            (Type::Number(number), Some([])) => Value::integer(0).converted_to(*number),
            (Type::Toolkit(name), Some(axes)) if name == "dim3" => {
                let axis = |position: usize| {
                    axes.get(position).map_or(Value::integer(1), |axis| axis.value.converted_to(Number::UnsignedInt))
                };
                Value::Triple(Rc::new([0, 1, 2].map(axis)))
            }
            _ => Value::Unknown,
        };
        Operand::new(of.clone(), value)
    }

    /// `T object = value;`, which passes over the constructors that are `explicit`.
    pub(super) fn construct_implicitly(&mut self, at: At, class: &Rc<Class>, of: &Type, value: Operand) -> Operand {
        let constructors = self.member_declarations(class, &class.name).unwrap_or_default();
        let has_explicit = constructors.iter().any(|found| found.item.says("explicit"));
        let certainty = if has_explicit { Certainty::Maybe } else { Certainty::Yes };
        self.with_reach_at_most(certainty, |walker| walker.construct(at, of, Some(vec![value])))
    }

    /// `new T(arguments)`.
    pub(super) fn allocate(&mut self, at: At, of: &TypeName, written: &[Expression]) -> Operand {
        let (of, arguments) = (self.type_of(of), self.arguments(written));
        let outer = std::mem::replace(&mut self.is_allocating, true);
        self.run_constructor(at, &of, arguments.counted());
        self.is_allocating = outer;
        Operand::of_type(of.pointer())
    }

    fn run_constructor(&mut self, at: At, of: &Type, arguments: Option<&[Operand]>) {
        let Type::Class(class) = of.bare() else { return };
        let mut overloads = self.member_declarations(class, &class.name).unwrap_or_default();
        overloads.retain(|found| found.function().is_some());
        let is_copy = matches!(arguments, Some([single]) if single.of.bare().is_same(of.bare()) != Some(false));
        let has_none = overloads.is_empty();
        // Braces prefer that constructor, and the tree does not tell them from parentheses.
        let may_be_list = overloads.len() > 1 && overloads.iter().any(takes_list);
        let given = Given { arguments, object: None };
        let mut targets = self.choose(&Functions { overloads, arguments: None }, given);
        for target in &mut targets {
            // A copy is often made by a constructor that nobody wrote, or not made at all.
            if is_copy || may_be_list || may_lose_to_copy(target, arguments) {
                target.certainty = Certainty::Maybe;
            }
        }
        if has_none && arguments.is_some_and(<[Operand]>::is_empty) {
            self.construct_defaults(at, class, &[]);
        }
        self.invoke_all(at, targets, given, true);
    }

    /// Calls the conversion function that makes a number of an object. Any other operand stays as it is.
    pub(super) fn through_conversion(&mut self, at: At, operand: Operand, to: &Type) -> Operand {
        self.note_conversion(at, &operand.of, to);
        if to.number().is_none() || !matches!(operand.of.bare(), Type::Class(_)) {
            return operand;
        }
        let Some(Meaning::Functions(conversions)) = self.member_of(&operand.of, "operator", None) else {
            return operand;
        };
        let given = Given { arguments: Some(&[]), object: Some(&operand) };
        let targets = self.choose(&conversions, given);
        self.invoke_all(at, targets, given, false);
        Operand::of_type(to.referent().clone())
    }

    /// An integer becomes a 16-bit float through a constructor, which not every release has.
    pub(super) fn note_conversion(&mut self, at: At, from: &Type, to: &Type) {
        let (Some(number), Type::Toolkit(name)) = (from.number().filter(|number| !number.is_real()), to.bare()) else {
            return;
        };
        if let Some(conversion) = toolkit::narrow_float(name).and_then(|name| device::conversions_to(name).first()) {
            let arguments = Some(vec![Operand::of_type(Type::Number(number.promoted()))]);
            let outside = OutsideName { name: conversion.name.into(), arguments, ..OutsideName::default() };
            self.note(at, Subject::Outside(outside), false);
        }
    }

    /// Called where the object is made, which is as certain as its end as long as the block has one.
    fn run_destructor(&mut self, at: At, class: &Rc<Class>) {
        let overloads = self.member_declarations(class, "~").unwrap_or_default();
        let given = Given { arguments: Some(&[]), object: None };
        for mut target in self.choose(&Functions { overloads, arguments: None }, given) {
            if self.is_allocating {
                target.certainty = Certainty::Maybe;
            }
            self.invoke(at, &target, given, true);
        }
    }

    /// What a constructor does before its body.
    pub(super) fn construct_parts(&mut self, definition: &Found, function: &ast::Function) {
        let Some(class) = definition.scope.class.clone().filter(|class| class.name == function.name.last.text) else {
            return;
        };
        let mut written = Vec::new();
        for initializer in &function.member_initializers {
            let Initializer::Arguments(arguments) = &initializer.initializer else { continue };
            let of = match self.meaning(&initializer.name) {
                Meaning::Type(of) | Meaning::Member(of) => of,
                _ => Type::Unknown,
            };
            self.construct_from(initializer.name.last.at, &of, arguments);
            written.push(initializer.name.last.text.as_str());
        }
        if !written.contains(&class.name.as_str()) {
            self.construct_defaults(function.name.last.at, &class, &written);
        }
    }

    /// Constructs the bases and members that no initializer names.
    fn construct_defaults(&mut self, at: At, class: &Rc<Class>, written: &[&str]) {
        let context = self.frame.here();
        let key =
            digest(("defaults", class.fingerprint, written, context.instantiated, context.reached, self.scouting));
        if self.is_rehearsal
            || context.side == Side::Host
            || self.memory.meanings.insert(key, Default::default()).is_some()
        {
            return;
        }
        let mut parts: Vec<Type> = self.bases(class).to_vec();
        // An initializer may name a base by an alias.
        parts.retain(|_| {
            written.is_empty()
                || written.iter().all(|name| {
                    self.member_declarations(class, name).is_some_and(|found| {
                        found.iter().any(|one| matches!(one.declaration(), Declaration::Variable(_)))
                    })
                })
        });
        let Some(definition) = self.definition(class).filter(|definition| !definition.found.item.says("union")) else {
            return;
        };
        let members = definition.found.item.members().filter(|member| member.body.is_empty());
        let names = members.flat_map(|member| &member.names);
        for name in names.filter(|name| !written.contains(&name.as_str())).take(MOST_MEMBERS) {
            let declarations = self.member_declarations(class, name).unwrap_or_default();
            let is_bare = |found: &Found| matches!(found.declaration(), Declaration::Variable(variable) if matches!(variable.initializer, Initializer::None));
            if !declarations.is_empty()
                && declarations.iter().all(|found| is_bare(found) && found.certainty == Certainty::Yes)
                && let Meaning::Member(of) = self.meaning_of(declarations, name, None)
                && !matches!(of, Type::Reference(_))
            {
                parts.push(of);
            }
        }
        for part in parts {
            self.deeper(|walker| walker.construct(at, &part, Some(Vec::new())));
        }
    }
}
