//! Calls: what is called, and what the call does to its arguments.

use cuda_lsp_model::Certainty;
use cuda_lsp_syntax::cuda::ast::{At, Expression, ExpressionKind as Kind, Name, NamePart};

use super::comparisons::reach_after_comparison;
use super::overloads::Given;
use super::walker::{Outcome, Target, Walker};
use crate::entities::{Functions, Meaning, Operand, Type};
use crate::sighting::Subject;
use crate::toolkit;
use crate::values::Value;

/// With more functions of one name than this, the name tells nothing of who calls whom.
const MOST_NAMESAKES: usize = 16;

/// The arguments of one call.
pub(super) struct Arguments {
    pub operands: Vec<Operand>,
    /// For each, whether it can be evaluated twice with no one the wiser.
    pub are_repeatable: Vec<bool>,
    /// A pack, an `#if` or a doubtful comma leaves their number open.
    pub is_open: bool,
}

impl Arguments {
    pub fn counted(&self) -> Option<&[Operand]> {
        (!self.is_open).then_some(&self.operands)
    }
}

impl Walker<'_> {
    pub(super) fn arguments(&mut self, written: &[Expression]) -> Arguments {
        let mut arguments = Arguments { operands: Vec::new(), are_repeatable: Vec::new(), is_open: false };
        for expression in written {
            let (effects, doubtful_commas) = (self.effects, self.frame.doubtful_commas);
            let operand = self.evaluate(expression);
            arguments.are_repeatable.push(self.effects == effects && operand.of.is_plain());
            arguments.operands.push(operand);
            arguments.is_open |= matches!(expression.kind, Kind::Expansion(_))
                || self.certainty_within_statement(expression.at) < Certainty::Likely
                || self.frame.doubtful_commas > doubtful_commas;
            // No comma between these brackets belongs to a list further out.
            self.frame.doubtful_commas = doubtful_commas;
        }
        arguments
    }

    /// The arguments after a name that has this meaning, if it is called at all.
    fn arguments_after(&mut self, name: &NamePart, meaning: &Meaning, written: &[Expression]) -> Arguments {
        let reach = if self.may_be_compared(name, meaning) { reach_after_comparison(name) } else { Certainty::Yes };
        self.with_reach_at_most(reach, |walker| walker.arguments(written))
    }

    pub(super) fn call(&mut self, callee: &Expression, written: &[Expression], is_result_dropped: bool) -> Operand {
        let result = match &callee.without_parentheses().kind {
            // The grammar takes this operator for a function.
            Kind::Name(name) if name.last.text == "noexcept" => {
                written.iter().for_each(|operand| drop(self.unevaluated(operand)));
                Operand::truth(Value::Unknown)
            }
            Kind::Name(name) => self.call_name(name, written, is_result_dropped),
            Kind::Member { object, is_arrow, member } => {
                let object = self.object(object, *is_arrow);
                self.call_method(&object, member, written, is_result_dropped)
            }
            _ => {
                let (object, arguments) = (self.evaluate(callee), self.arguments(written));
                self.call_object(callee.at, &object, &arguments, is_result_dropped)
            }
        };
        self.effects += 1;
        result
    }

    fn call_name(&mut self, name: &Name, written: &[Expression], is_result_dropped: bool) -> Operand {
        let (at, sightings) = (name.last.at, self.walked.sightings.len());
        let meaning = self.meaning(name);
        let (mut overloads, outside) = match &meaning {
            Meaning::Type(of) => return self.construct_from(at, of, written),
            Meaning::Functions(functions) => (functions.overloads.clone(), name.last.text.clone()),
            Meaning::Outside(outside) => (Vec::new(), outside.clone()),
            Meaning::Unknown => {
                let arguments = self.arguments_after(&name.last, &meaning, written);
                return self.call_unknown(&name.last, &arguments);
            }
            _ => {
                let arguments = self.arguments_after(&name.last, &meaning, written);
                let object = self.operand_of(meaning, name);
                return self.call_object(at, &object, &arguments, is_result_dropped);
            }
        };
        // What the name means is settled only by the arguments.
        let token = self.frame.text.token(at);
        if self.walked.sightings.len() > sightings
            && self.walked.sightings.last().is_some_and(|last| last.site.token == token)
        {
            self.walked.sightings.pop();
        }
        // What we have not read may be a macro, which may drop its arguments.
        let may_be_macro = overloads.is_empty() && !name.is_qualified() && self.may_be_unread_macro(&outside);
        let certainty = if may_be_macro { Certainty::Maybe } else { Certainty::Yes };
        let arguments =
            self.with_reach_at_most(certainty, |walker| walker.arguments_after(&name.last, &meaning, written));
        let is_method = overloads.iter().any(|found| found.scope.class.is_some());
        if !name.is_qualified() && !is_method {
            overloads.extend(self.found_by_arguments(&name.last.text, &arguments.operands));
        }
        let explicit = match &meaning {
            Meaning::Functions(functions) => functions.arguments.clone(),
            _ => name.last.arguments.as_ref().map(|written| self.rehearse(|walker| walker.template_arguments(written))),
        };
        let this = self.frame.this.clone().filter(|_| is_method);
        let given = Given { arguments: arguments.counted(), object: this.as_ref() };
        let is_global = overloads.iter().all(|found| found.scope.namespace.is_empty() && found.scope.class.is_none());
        let functions = Functions { overloads, arguments: explicit };
        let targets = self.choose(&functions, given);
        let is_found_by_arguments = !name.is_qualified()
            && !is_method
            && arguments
                .operands
                .iter()
                .any(|one| matches!(one.of.pointee().unwrap_or(&one.of).bare(), Type::Toolkit(_)));
        if targets.is_empty() && (is_global || is_found_by_arguments) {
            return self.call_outside(&name.last, outside, functions.arguments.unwrap_or_default(), written, arguments);
        }
        self.note_own(&name.last);
        self.note_handed_kernels(at, &arguments.operands);
        self.invoke_all(at, targets, given, is_result_dropped)
    }

    fn may_be_unread_macro(&self, name: &str) -> bool {
        let is_known = self.index().get(name).is_some() || toolkit::is_overloaded_outside(name);
        name == "assert" || !is_known && self.program.unit.has_foreign_headers()
    }

    fn call_method(
        &mut self,
        object: &Operand,
        member: &NamePart,
        written: &[Expression],
        is_result_dropped: bool,
    ) -> Operand {
        let meaning = self.member_meaning(object, member);
        let arguments = self.arguments_after(member, &meaning, written);
        if let Type::Standard(standard) = object.of.bare() {
            self.let_escape(&arguments.operands);
            return Operand::of_type(standard.method_result(&member.text));
        }
        match meaning {
            Meaning::Functions(methods) => {
                let given = Given { arguments: arguments.counted(), object: Some(object) };
                let targets = self.choose(&methods, given);
                self.invoke_all(member.at, targets, given, is_result_dropped)
            }
            Meaning::Member(_) | Meaning::Value(_) => {
                let callable = self.member_operand(object, meaning, member);
                self.call_object(member.at, &callable, &arguments, is_result_dropped)
            }
            _ => {
                self.let_escape(std::slice::from_ref(object));
                self.call_unknown(member, &arguments)
            }
        }
    }

    /// For a lambda, a functor, or a function that a variable or a template's parameter holds.
    fn call_object(&mut self, at: At, object: &Operand, arguments: &Arguments, is_result_dropped: bool) -> Operand {
        let (functions, this) = match object.of.bare() {
            Type::Lambda(closure) => return self.call_closure(at, closure, arguments),
            Type::Functions(functions) => (Some(functions.clone()), None),
            Type::Standard(standard) => return standard.value().unwrap_or_default(),
            Type::Class(_) => match self.member_of(&object.of, "operator()", None) {
                Some(Meaning::Functions(methods)) => (Some(methods), Some(object)),
                _ => (None, None),
            },
            _ => (None, None),
        };
        let Some(functions) = functions else {
            self.let_escape(&arguments.operands);
            self.let_store_through(&arguments.operands);
            return Operand::default();
        };
        let given = Given { arguments: arguments.counted(), object: this };
        let targets = self.choose(&functions, given);
        self.invoke_all(at, targets, given, is_result_dropped)
    }

    /// It may mean any function of the file that has this name.
    pub(super) fn call_unknown(&mut self, name: &NamePart, arguments: &Arguments) -> Operand {
        self.let_escape(&arguments.operands);
        self.let_store_through(&arguments.operands);
        self.note_handed_kernels(name.at, &arguments.operands);
        let namesakes = self.program.code().outline.named(&name.text);
        if namesakes.len() <= MOST_NAMESAKES && self.relevance.is_name_relevant(&name.text) {
            for position in namesakes {
                self.enter_with_unknowns(name.at, &self.program.focus_item(*position));
            }
        }
        Operand::default()
    }

    /// Follows a call into each function that it may mean.
    pub(super) fn invoke_all(
        &mut self,
        at: At,
        targets: Vec<Target>,
        given: Given,
        is_result_dropped: bool,
    ) -> Operand {
        let arguments = given.arguments.unwrap_or_default();
        let mut outcomes: Vec<Outcome> = Vec::new();
        self.effects += 1;
        for target in &targets {
            for (position, argument) in arguments.iter().enumerate() {
                let takes_copy = target
                    .parameters
                    .get(position)
                    .is_some_and(|of| !of.is_unknown() && (!matches!(of, Type::Reference(_)) || of.is_const()));
                if !takes_copy {
                    self.let_escape(std::slice::from_ref(argument));
                }
            }
            if let Some(object) =
                given.object.filter(|_| target.declared.function().is_some_and(|function| !function.is_const))
            {
                self.let_escape(std::slice::from_ref(object));
            }
            let outcome = self.invoke(at, target, given, is_result_dropped);
            let returns = if target.declared.item.never_returns() { Certainty::No } else { outcome.returns };
            if outcome.may_trap && returns == Certainty::Yes {
                self.frame.exits.has_trap = true;
                arguments.iter().for_each(|argument| self.frame.flow.doubt(&argument.value));
            }
            outcomes.push(Outcome { returns, ..outcome });
        }
        self.let_store_through(arguments);
        self.let_store_through(given.object.map_or(&[], std::slice::from_ref));
        match (&targets[..], &outcomes[..]) {
            ([target], [outcome]) if target.certainty == Certainty::Yes => {
                self.leave_unless(outcome.returns);
                outcome.result.clone()
            }
            (_, [first, rest @ ..]) => {
                self.leave_unless(
                    outcomes
                        .iter()
                        .map(|outcome| outcome.returns.max(Certainty::Maybe))
                        .min()
                        .unwrap_or(Certainty::Yes),
                );
                let is_agreed = !rest.is_empty()
                    && rest.iter().all(|other| other.result.of.is_same(&first.result.of) == Some(true));
                Operand::new(if is_agreed { first.result.of.clone() } else { Type::Unknown }, Value::Unknown)
            }
            _ => {
                self.let_escape(arguments);
                Operand::default()
            }
        }
    }

    /// After a call that comes back only so surely.
    pub(super) fn leave_unless(&mut self, returns: Certainty) {
        if returns < Certainty::Yes && self.frame.flow.reached > Certainty::No {
            self.frame.exits.has_trap = true;
            self.frame.exits.departures += 1;
            self.frame.flow.reached = self.frame.flow.reached.min(returns);
        }
    }

    /// A function whose address is taken may be called through it. Naming a kernel's template instantiates it.
    pub(super) fn name_functions(&mut self, functions: &Functions, at: At) {
        let given = Given { arguments: None, object: None };
        let targets = self.choose(functions, given);
        let is_asked_for = self.relevance.is_for_own_names() && !self.is_rehearsal;
        if is_asked_for && targets.iter().any(|target| target.declared.item.says("__global__")) {
            let kernels = self.named_kernels(&targets);
            self.note(at, Subject::KernelAddress(kernels), false);
        }
        for mut target in targets {
            if !target.declared.item.says("__global__") {
                target.certainty = Certainty::Maybe;
            }
            self.invoke(at, &target, given, false);
        }
    }
}
