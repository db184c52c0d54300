//! Variables, constants and enumerators, in a block and outside all functions.

use std::rc::Rc;

use cuda_lsp_model::Certainty;
use cuda_lsp_syntax::cuda::ast::{
    Declaration, Enum, Expression, ExpressionKind, Initializer, NamePart, TypeName, Variable,
};

use super::lookup::as_namespace;
use super::walker::Walker;
use crate::arithmetic;
use crate::entities::{Class, Found, Meaning, Operand, Slot, Type};
use crate::numbers::Number;
use crate::sighting::{Side, TypeUse};
use crate::values::{Value, digest};

/// What the `auto` in `written` stands for, if it is initialised with an `actual`.
fn placeholder(written: &TypeName, actual: &Type) -> Type {
    match written {
        TypeName::Reference(inner) if matches!(**inner, TypeName::Auto) => actual.referent().clone(),
        TypeName::Reference(inner) | TypeName::Const(inner) | TypeName::Volatile(inner) => placeholder(inner, actual),
        TypeName::RvalueReference(_) => actual.blurred(),
        TypeName::Pointer(inner) if matches!(**inner, TypeName::Auto) => actual.pointee().cloned().unwrap_or_default(),
        TypeName::Pointer(inner) => placeholder(inner, actual.pointee().unwrap_or(&Type::Unknown)),
        TypeName::Auto => actual.decayed(),
        _ => Type::Unknown,
    }
}

/// A static or `extern` variable may be a mere declaration.
fn usage_by(variable: &Variable) -> TypeUse {
    if variable.is_static { TypeUse::Indirect } else { TypeUse::Object }
}

impl Walker<'_> {
    /// The type of a variable or parameter that is initialised with an `actual`.
    pub(super) fn type_for(&mut self, written: &TypeName, actual: &Type) -> Type {
        self.type_with(written, &placeholder(written, actual))
    }

    /// Its type, and what its initializer makes of it. `declared` is its type as far as that needs no initializer.
    pub(super) fn initialize(&mut self, variable: &Variable, declared: Type) -> Operand {
        let at = variable.name.last.at;
        let value = match &variable.initializer {
            Initializer::Value(value) => value,
            Initializer::Arguments(all)
                if all.len() == 1 && (declared.is_unknown() || matches!(declared, Type::Reference(_))) =>
            {
                &all[0]
            }
            Initializer::Arguments(all) => return self.construct_from(at, &declared, all),
            // A number without an initializer has no value. A `dim3` has.
            Initializer::None if declared.number().is_some() || variable.is_static => {
                return Operand::of_type(declared);
            }
            // A member, which a constructor binds.
            Initializer::None if matches!(declared, Type::Reference(_)) => return Operand::of_type(declared),
            Initializer::Part(position) => return Operand::of_type(self.bound_part(*position)),
            Initializer::None => return self.construct(at, &declared, Some(Vec::new())),
        };
        let operand = match &value.kind {
            ExpressionKind::Call { callee, arguments }
                if declared.number().is_some() && self.is_unread(variable, value) =>
            {
                self.deeper(|walker| walker.call(callee, arguments, true));
                Operand::of_type(declared.clone())
            }
            _ => self.evaluate(value),
        };
        let operand = self.through_conversion(at, operand, &declared);
        // A pointer to a function stands for that function until it is assigned to.
        if matches!(operand.of.bare(), Type::Functions(functions) if functions.overloads.len() == 1)
            && declared.pointee().unwrap_or(&declared).is_unknown()
        {
            return Operand::new(operand.of, operand.value);
        }
        let of = if declared.is_partly_unknown() {
            self.rehearse(|walker| walker.type_for(&variable.of, &operand.of))
        } else {
            declared
        };
        match of.bare() {
            // It is another name for what it is bound to, which may change through either.
            _ if matches!(of, Type::Reference(_)) || of.is_unknown() => {
                if !of.is_const() {
                    self.let_escape(std::slice::from_ref(&operand));
                }
                let is_fixed = of.is_const() && (operand.of.is_const() || operand.place.slots().is_empty());
                Operand::new(of.clone(), if is_fixed { self.converted(&operand, &of).value } else { Value::Unknown })
            }
            Type::Class(class) if of.bare().is_same(operand.of.bare()) == Some(false) => {
                self.construct_implicitly(at, class, &of, operand)
            }
            _ => self.converted(&operand, &of),
        }
    }

    /// Whether a local of device code is never named again, or assigned to first. The compiler then drops its value.
    fn is_unread(&self, variable: &Variable, value: &Expression) -> bool {
        /// So that the search stays linear in a huge function.
        const FURTHEST: usize = 2000;
        let (code, start) = (&self.frame.text.excerpt.code, self.frame.text.token(value.tokens[1]) + 1);
        if self.frame.context.side == Side::Host || self.frame.is_cursory || self.frame.end < start {
            return false;
        }
        let is_mention =
            |at: &usize| code.text(*at) == variable.name.last.text && self.certainty_of_token(*at).is_possible();
        match (start..self.frame.end).take(FURTHEST).find(is_mention) {
            Some(at) => code.text(at + 1) == "=" && matches!(code.before(at), ";" | "{" | "}" | ")" | "else"),
            None => self.frame.end - start <= FURTHEST,
        }
    }

    /// The type of one name of a structured binding.
    fn bound_part(&mut self, position: usize) -> Type {
        let Some(Meaning::Variable(whole)) = self.frame.locals.get("") else { return Type::Unknown };
        match self.variables.type_of(*whole).bare().clone() {
            Type::Class(class) => self.data_member(&class, position).unwrap_or_default().blurred(),
            Type::Standard(standard) => standard.part(position).blurred(),
            Type::Array(element, _) => element.blurred(),
            _ => Type::Unknown,
        }
    }

    /// The type of a data member, by its place in a structure that has nothing else. A method may make it like a tuple.
    fn data_member(&mut self, class: &Rc<Class>, position: usize) -> Option<Type> {
        let item = self.definition(class)?.found.item.clone();
        let mut types = Vec::new();
        for name in item.members().flat_map(|member| &member.names) {
            let Meaning::Member(of) = self.member_of(&Type::Class(class.clone()), name, None)? else { return None };
            let is_certain = self.member_declarations(class, name)?.iter().all(|one| one.certainty == Certainty::Yes);
            types.push(is_certain.then_some(of)?);
        }
        types.into_iter().nth(position)
    }

    /// The local that `int &other = local;` is another name for.
    fn aliased_local(&mut self, variable: &Variable, declared: &Type) -> Option<Slot> {
        let (TypeName::Reference(_), Initializer::Value(value)) = (&variable.of, &variable.initializer) else {
            return None;
        };
        let ExpressionKind::Name(name) = &value.kind else { return None };
        let Meaning::Variable(slot) = self.rehearse(|walker| walker.meaning(name)) else { return None };
        let is_alike = declared.referent().is_same(self.variables.type_of(slot)) == Some(true);
        let is_certain = self.frame.declared_so_surely.min(self.certainty_within_statement(value.at)) == Certainty::Yes;
        (is_alike && is_certain && !variable.is_static).then(|| {
            self.note_own(&name.last);
            slot
        })
    }

    pub(super) fn local_variable(&mut self, variable: &Variable) {
        let declared = self.using_type_as(usage_by(variable), |walker| walker.type_of(&variable.of));
        if self.passes_over_initializer(variable, &declared) || self.scout_passes_over_initializer(variable, &declared)
        {
            return self.declare_variable(variable, declared, Value::Unknown);
        }
        if let Some(slot) = self.aliased_local(variable, &declared) {
            return self.declare_local(&variable.name.last, Meaning::Variable(slot));
        }
        let Operand { of, value, .. } = self.initialize(variable, declared);
        self.declare_variable(variable, of, value);
    }

    /// A member needs its type at once, but only a constructor of its class makes it.
    pub(super) fn declare_member(&mut self, member: &Variable) {
        let declared = self.type_of(&member.of);
        self.with_reach_at_most(Certainty::Maybe, |walker| walker.initialize(member, declared));
    }

    pub(super) fn declare_variable(&mut self, variable: &Variable, of: Type, value: Value) {
        let is_untracked = !of.is_const() && (variable.is_static || matches!(of, Type::Reference(_)));
        let slot = self.variables.declare(of, value.at_most(self.frame.declared_so_surely));
        if is_untracked || self.frame.skimmed.is_some() {
            self.variables.escape(slot);
        }
        self.declare_local(&variable.name.last, Meaning::Variable(slot));
    }

    pub(super) fn declare_local(&mut self, name: &NamePart, meaning: Meaning) {
        self.note_own(name);
        // Two arms of an `#if` declare it, and the cell may have either.
        let has_rival =
            self.frame.declared_so_surely < Certainty::Yes && self.frame.locals.is_in_this_block(&name.text);
        let meaning = match (self.frame.locals.get(&name.text), meaning) {
            (Some(Meaning::Variable(rival)), Meaning::Variable(slot))
                if self.variables.type_of(*rival).is_same(self.variables.type_of(slot)) == Some(true) =>
            {
                Meaning::Variable(slot)
            }
            _ if has_rival => Meaning::Unknown,
            (_, meaning) => meaning,
        };
        self.frame.locals.declare(&name.text, meaning);
    }

    pub(super) fn local_declaration(&mut self, declaration: &Declaration) {
        match declaration {
            Declaration::Variable(variable) => self.local_variable(variable),
            Declaration::Alias { name, of } => {
                let of = self.using_type_as(TypeUse::Alias, |walker| walker.type_of(of));
                self.declare_local(name, Meaning::Type(of));
            }
            Declaration::Enum(of) => {
                self.declare_local(&of.name, Meaning::Type(Type::SomeInteger));
                self.enumerate(of, &Type::SomeInteger, |walker, name, operand| {
                    if of.is_scoped {
                        walker.note_own(name);
                    } else {
                        walker.declare_local(name, Meaning::Value(operand));
                    }
                });
            }
            Declaration::UsingNamespace(name) => {
                let meaning = self.meaning(name);
                self.open(&meaning);
            }
            Declaration::UsingName(name) | Declaration::NamespaceAlias { of: name, .. } => {
                self.meaning(name);
                // A template's arguments come with each use, so only what has none can be looked up now.
                let meaning = match self.rehearse(|walker| walker.used_name(name, None)) {
                    Meaning::Type(Type::Class(class)) if !class.arguments.is_empty() => Meaning::Unknown,
                    other => other,
                };
                self.frame.locals.declare(&declaration.name().unwrap_or(&name.last).text, meaning);
            }
            Declaration::Function(_) | Declaration::Class(_) => {
                if let Some(name) = declaration.name() {
                    self.declare_local(name, Meaning::Unknown);
                }
            }
        }
    }

    /// `using namespace` or `using enum` in a block.
    fn open(&mut self, meaning: &Meaning) {
        if let Some(namespace) = as_namespace(meaning) {
            let further = self.opened_in(&namespace);
            self.frame.locals.opened.extend([namespace].into_iter().chain(further.iter().cloned()));
        } else if let Meaning::Type(Type::Enum(found)) = meaning
            && let Declaration::Enum(declaration) = found.declaration()
        {
            for name in declaration.enumerators.iter().map(|enumerator| &enumerator.name.text) {
                let value = self.enumerator(found, name).map(Meaning::Value).unwrap_or_default();
                self.frame.locals.declare(name, value);
            }
        }
    }

    /// A variable of a namespace, or a member. The frame is that of its declaration.
    pub(super) fn outer_variable(&mut self, found: &Found, variable: &Variable) -> Meaning {
        // The finding for a header's member belongs to the object, which may be the includer's.
        let usage = if found.item.excerpt.is_focus() { usage_by(variable) } else { TypeUse::Alias };
        let declared = self.using_type_as(usage, |walker| walker.declared_type(found, &variable.of));
        if found.scope.class.is_some() && !variable.is_static {
            let is_bit_field = found.item.code().text(found.token() + 1) == ":";
            return Meaning::Member(if is_bit_field { Type::Unknown } else { declared });
        }
        // A variable template may have specializations, which we do not weigh.
        let is_lambda = matches!(variable.of, TypeName::Auto);
        if !declared.is_const() && !is_lambda && !matches!(variable.of, TypeName::Const(_)) || declared.is_volatile() {
            let is_host_input =
                !["__device__", "__constant__", "__shared__", "__managed__"].iter().any(|word| found.item.says(word));
            let value = if is_host_input { Value::input(found.item.id(), declared.range()) } else { Value::Unknown };
            return Meaning::Value(Operand::new(declared.referent().clone(), value));
        }
        let Operand { of, value, .. } = self.rehearse(|walker| walker.initialize(variable, declared));
        let value = if of.is_const() && !matches!(value, Value::Varying(_)) {
            value.at_most(found.certainty)
        } else {
            Value::Unknown
        };
        Meaning::Value(Operand::new(of.referent().clone(), value))
    }

    /// One enumerator of the enum that `found` declares.
    pub(super) fn enumerator(&mut self, found: &Found, name: &str) -> Option<Operand> {
        let Declaration::Enum(declaration) = found.declaration() else { return None };
        let class = found.scope.class.as_ref().map(|class| class.fingerprint);
        let key = |name: &str| digest(("enumerator", found.item.id(), class, name));
        if self.memory.meanings.insert(key(""), Meaning::Unknown).is_none() {
            let of = Type::Enum(Rc::new(found.clone()));
            self.at_declaration(found, &[], |walker| {
                walker.enumerate(declaration, &of, |walker, name, operand| {
                    walker.frame.locals.declare(&name.text, Meaning::Value(operand.clone()));
                    walker.memory.meanings.insert(key(&name.text), Meaning::Value(operand));
                });
            });
        }
        if let Meaning::Value(operand) = self.memory.meanings.get(&key(name))? { Some(operand.clone()) } else { None }
    }

    fn enumerate(&mut self, declaration: &Enum, of: &Type, mut each: impl FnMut(&mut Self, &NamePart, Operand)) {
        let mut next = Value::integer(0);
        for enumerator in &declaration.enumerators {
            let value = enumerator.value.as_ref().map_or(next, |value| self.evaluate(value).value);
            let value = value.at_most(self.certainty_within_statement(enumerator.name.at));
            next = arithmetic::binary("+", &value, &Value::integer(1), Some(Number::LongLong));
            each(self, &enumerator.name, Operand::new(of.clone(), value));
        }
    }
}
