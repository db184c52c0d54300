//! Walks a function's body for one call.

use std::rc::Rc;

use cuda_lsp_model::Certainty;
use cuda_lsp_syntax::cuda::ast::{self, At, Parameter};
use cuda_lsp_syntax::cuda::{ItemKind, Parsed};

use super::deduction::bindings;
use super::frame::{Frame, Return};
use super::interest::Interest;
use super::overloads::Given;
use super::walker::{DEEPEST_CALL, Invocation, Outcome, Remembered, Target, Walker};
use crate::entities::{BodyKind, Found, Meaning, Operand, Text, Type};
use crate::program::ItemRef;
use crate::sighting::{Call, Context, Side, TypeUse};
use crate::values::{Sources, Value, digest};

impl Outcome {
    pub(super) fn unknown(of: Type) -> Self {
        Self { result: Operand::of_type(of), returns: Certainty::Yes, may_trap: false }
    }
}

/// What of an argument can change the walk of the function that gets it.
fn essence(operand: &Operand) -> u64 {
    let value = match &operand.value {
        Value::Varying(varying) => digest((varying.sources, varying.range)),
        other => digest(other),
    };
    digest((operand.of.fingerprint().hash, value))
}

impl Invocation {
    pub(super) fn body_kind(&self) -> BodyKind {
        if self.definition.item.is_template() { BodyKind::Instance } else { BodyKind::Plain }
    }

    pub(super) fn key(&self) -> u64 {
        let class = self.definition.scope.class.as_ref().map(|class| class.fingerprint);
        let mut key = digest((self.definition.item.id(), class, self.context.side, self.is_result_dropped));
        for binding in &self.bindings {
            key = match &binding.meaning {
                Meaning::Type(of) => digest((key, of.fingerprint())),
                Meaning::Value(operand) => digest((key, essence(operand))),
                _ => digest(key),
            };
        }
        // Where a host function's pointers and objects come from tells nothing of its launches.
        let of_argument = |argument: &Operand| match (self.context.side, argument.of.bare()) {
            (Side::Host, Type::Pointer(_) | Type::Class(_)) if !argument.value.is_constant() => {
                argument.of.fingerprint().hash
            }
            _ => essence(argument),
        };
        self.arguments.iter().chain(&self.this).fold(key, |key, argument| digest((key, of_argument(argument))))
    }
}

impl Walker<'_> {
    pub(super) fn invoke(&mut self, at: At, target: &Target, given: Given, is_result_dropped: bool) -> Outcome {
        let declared = &target.declared;
        let Some(function) = declared.function() else { return Outcome::unknown(Type::Unknown) };
        let own_bindings = bindings(declared.head.tree.template_parameters(), &target.template_arguments);
        let result_type = self.rehearse(|walker| {
            walker.at_declaration(declared, &own_bindings, |walker| walker.type_of(&function.result))
        });
        let given_to_parameters = given.arguments.unwrap_or_default().iter().zip(&target.parameters);
        for (argument, parameter) in given_to_parameters.filter(|_| target.certainty == Certainty::Yes) {
            self.note_conversion(at, &argument.of, parameter);
        }
        let is_kernel = declared.item.says("__global__");
        let interest = self.interest_in(target, function, given, &result_type);
        if interest == Interest::None {
            // No compiler sees into a function that another file defines.
            let is_input = self.frame.context.side == Side::Host
                && !is_kernel
                && given.arguments.is_some_and(|all| all.iter().all(|one| !one.value.is_constant()));
            let of = result_type.referent().clone();
            return Outcome {
                result: if is_input { self.fresh_input(of) } else { Operand::of_type(of) },
                ..Outcome::unknown(Type::Unknown)
            };
        }
        let mut arguments = given.arguments.unwrap_or_default().to_vec();
        for parameter in function.parameters.iter().skip(arguments.len()).filter(|_| given.arguments.is_some()) {
            let default = parameter.default.as_ref();
            arguments.push(self.at_declaration(declared, &own_bindings, |walker| {
                default.map(|value| walker.evaluate(value)).unwrap_or_default()
            }));
        }
        // An override may stand in for it.
        let limit = if function.is_virtual { Certainty::Maybe } else { target.certainty };
        let mut outcomes = Vec::new();
        for body in self.bodies_of(target) {
            let context = self.context_of_call(at, declared, limit.min(body.certainty));
            let is_certain = limit.min(body.certainty).min(body.definition.certainty) == Certainty::Yes;
            let invocation = Invocation {
                definition: body.definition,
                bindings: body.bindings,
                arguments: arguments.clone(),
                this: given.object.cloned(),
                context,
                facts: if is_kernel { Vec::new() } else { self.frame.flow.facts.clone() },
                is_result_dropped,
                is_cursory: false,
            };
            let outcome = if interest == Interest::InFeatures {
                self.enter_after_scout(invocation)
            } else {
                self.enter(invocation)
            };
            outcomes.push(if is_certain {
                outcome
            } else {
                Outcome {
                    returns: outcome.returns.max(Certainty::Maybe),
                    may_trap: outcome.may_trap,
                    ..Outcome::unknown(result_type.referent().clone())
                }
            });
        }
        match outcomes.into_iter().min_by_key(|outcome| outcome.returns) {
            Some(outcome) if !is_kernel => outcome,
            _ => Outcome::unknown(result_type.referent().clone()),
        }
    }

    pub(super) fn context_of_call(&self, at: At, callee: &Found, certainty: Certainty) -> Context {
        let (mut context, is_launch) = (self.frame.here(), callee.item.says("__global__"));
        context.instantiated = context.instantiated.min(certainty);
        context.reached = context.reached.min(certainty);
        if is_launch {
            // A kernel is compiled as soon as it is named, whether or not that line can run.
            (context.reached, context.side, context.is_in_branch) = (context.instantiated, Side::Kernel, false);
        }
        let name = callee.declaration().name().map(|name| name.text.clone()).unwrap_or_default();
        let callee = match (&callee.scope.class, name.as_str()) {
            (Some(class), "~") => format!("~{}", class.name).into(),
            _ => name,
        };
        context.call =
            Some(Rc::new(Call { site: self.frame.text.site(at), callee, is_launch, caller: context.call.take() }));
        context
    }

    /// Walks the body unless it has been walked with the same arguments, and at least as surely.
    pub(super) fn enter(&mut self, mut invocation: Invocation) -> Outcome {
        if self.is_rehearsal {
            (invocation.context.instantiated, invocation.context.reached) = (Certainty::No, Certainty::No);
        } else {
            self.walked.entered.insert(invocation.definition.item.id());
        }
        // What a scout has come across, the walk has yet to note.
        let key = digest((invocation.key(), self.is_scouting()));
        let Context { instantiated, reached, .. } = invocation.context;
        let mut unknown =
            Remembered { outcome: Outcome::unknown(Type::Unknown), instantiated, reached, facts: Vec::new() };
        // A walk under a condition that does not hold here may have missed something.
        let holds_here = |known: &&Remembered| known.facts.iter().all(|fact| invocation.facts.contains(fact));
        if let Some(known) = self.memory.calls.get(&key).filter(holds_here) {
            if known.instantiated >= instantiated && known.reached >= reached {
                return known.outcome.clone();
            }
            (unknown.instantiated, unknown.reached) =
                (known.instantiated.max(instantiated), known.reached.max(reached));
        }
        if self.depth > DEEPEST_CALL {
            self.postponed.extend((!self.is_rehearsal).then_some(invocation));
            return unknown.outcome;
        }
        let (instantiated, reached) = (unknown.instantiated, unknown.reached);
        self.memory.calls.insert(key, unknown);
        let (kind, facts) = (invocation.body_kind(), invocation.facts.clone());
        let outcome = self.walk_function(invocation, kind);
        self.memory.calls.insert(key, Remembered { outcome: outcome.clone(), instantiated, reached, facts });
        outcome
    }

    pub(super) fn walk_function(&mut self, invocation: Invocation, kind: BodyKind) -> Outcome {
        let Invocation { definition, bindings, arguments, this, context, facts, is_result_dropped, is_cursory } =
            invocation;
        let Some(function) = definition.function() else { return Outcome::unknown(Type::Unknown) };
        let mut frame = Frame::new(definition.text(), definition.scope.with(bindings), kind, context);
        (frame.written, frame.is_result_dropped, frame.is_cursory) =
            (definition.certainty, is_result_dropped, is_cursory);
        frame.flow.facts = facts;
        if definition.item.item().kind != ItemKind::Function {
            frame.type_use = TypeUse::Indirect;
        }
        frame.this = definition.scope.class.clone().filter(|_| !function.is_friend).map(|class| {
            let of = if function.is_const { Type::Class(class).constant() } else { Type::Class(class) };
            // What a method stores in its own object is not followed.
            Operand::new(of, this.filter(|_| function.is_const).map(|this| this.value).unwrap_or_default())
        });
        let is_root = frame.context.call.is_none();
        frame.skimmed = (is_root && self.may_skim(&definition.item)).then_some(definition.item.position);
        let most_threads = self.most_threads;
        let (outcome, _) = self.in_frame(frame, |walker| {
            walker.note_own(&function.name.last);
            let is_kernel = definition.item.says("__global__");
            if is_kernel && !is_cursory {
                walker.most_threads = walker.launch_bounds(&definition.item).number();
                walker.stored = Sources::default();
            }
            // What a kernel is given, no compiler knows. Nor can anyone know what a host function is given.
            let are_inputs = !is_cursory && (is_kernel || is_root && walker.frame.context.side == Side::Host);
            walker.declare_parameters(&function.parameters, &arguments, are_inputs);
            let declared = walker.type_of(&function.result);
            walker.frame.result = declared.clone();
            walker.construct_parts(&definition, function);
            walker.function_body(&definition.item);
            walker.outcome(declared, &function.result)
        });
        self.most_threads = most_threads;
        outcome
    }

    pub(super) fn function_body(&mut self, item: &ItemRef) {
        if self.frame.is_cursory {
            return self.scout_body(item);
        }
        let body = match self.frame.skimmed {
            Some(position) => self.view.thinned_body(item, self.relevance.watched_in(position)),
            None => self.view.body(item),
        };
        self.walk_body(item, body, None);
    }

    /// `cell` is set if the body is not that of the view's cell.
    pub(super) fn walk_body(&mut self, item: &ItemRef, body: Option<Parsed<ast::Statement>>, cell: Option<usize>) {
        let Some(body) = body else {
            self.frame.is_unsure = true;
            self.has_met_unreadable_code |= item.item().kind == ItemKind::Function;
            return;
        };
        (self.frame.text, self.frame.end) = (Text { cell, ..Text::of(item, &body) }, item.item().body.end - 1);
        self.statement(&body.tree);
        self.walk_uncalled_closures();
    }

    pub(super) fn declare_parameters(&mut self, parameters: &[Parameter], arguments: &[Operand], are_inputs: bool) {
        for (position, parameter) in parameters.iter().enumerate() {
            let given = arguments.get(position).filter(|_| !parameter.is_pack).cloned().unwrap_or_default();
            let of = if parameter.is_pack {
                Type::Unknown
            } else {
                self.using_type_as(TypeUse::Parameter, |walker| walker.type_for(&parameter.of, &given.of))
            };
            let of = if let Type::Array(..) = of { of.decayed() } else { of };
            let value = if matches!(of.bare(), Type::Null) {
                Value::integer(0)
            } else if are_inputs && !of.is_unknown() {
                self.fresh_input(of.clone()).value
            } else {
                self.converted(&given, &of).value
            };
            self.note_own(&parameter.name);
            let slot = self.variables.declare(of, value);
            self.frame.locals.declare(&parameter.name.text, Meaning::Variable(slot));
        }
    }

    /// What the frame's function gives its caller, once its body is walked.
    pub(super) fn outcome(&mut self, declared: Type, written: &ast::TypeName) -> Outcome {
        let frame = &mut self.frame;
        let returns = std::mem::take(&mut frame.exits.returns);
        let at_exits = returns.iter().map(|one| one.reached).fold(frame.flow.reached, Certainty::max);
        let comes_back = if frame.exits.has_trap { at_exits } else { Certainty::Yes };
        let (is_unsure, may_trap) = (frame.is_unsure, frame.exits.has_trap);
        let of = match returns.first() {
            Some(first)
                if declared.is_partly_unknown()
                    && returns
                        .iter()
                        .all(|other| other.result.of.decayed().is_same(&first.result.of.decayed()) == Some(true)) =>
            {
                self.rehearse(|walker| walker.deduced_result(written, &first.result.of)).unwrap_or(declared)
            }
            _ => declared,
        };
        let of = of.referent().clone();
        let value_of = |one: &Return| {
            self.converted(&one.result, &of).value.at_most(if one.reached == Certainty::Likely {
                one.reached
            } else {
                Certainty::Yes
            })
        };
        let values = returns.iter().filter(|one| one.reached.is_possible()).map(value_of);
        let value = values.reduce(|all, one| all.join(&one)).filter(|_| !is_unsure).unwrap_or_default();
        Outcome { result: Operand::new(of, value), returns: comes_back, may_trap }
    }

    /// For `auto`, `auto &` and `const auto &`.
    fn deduced_result(&self, written: &ast::TypeName, returned: &Type) -> Option<Type> {
        match written {
            ast::TypeName::Auto => Some(returned.decayed()),
            ast::TypeName::Reference(inner) | ast::TypeName::RvalueReference(inner) | ast::TypeName::Const(inner) => {
                self.deduced_result(inner, returned).map(|of| of.blurred())
            }
            _ => None,
        }
    }
}
