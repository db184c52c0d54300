//! Most functions that may lead to a device feature by their names do not with the types that they get. A scout finds
//! that out first. It follows names and types alone, so it takes each loop once, passes over the statements that cannot
//! matter, and visits an instantiation once whatever its arguments' values. Only where it finds something does the walk
//! follow values and flow, which leaves the budget to the calls that can make an error certain.

use cuda_lsp_model::Certainty;
use cuda_lsp_syntax::cuda::ast::{Expression, Initializer, Statement, StatementKind, Variable};

use super::repeats::Family;
use super::walker::{DEEPEST_CALL, Invocation, Outcome, Scouted, Scouting, Walker};
use crate::entities::{BodyKind, Meaning, Operand, Type};
use crate::needed::needed_at;
use crate::program::ItemRef;
use crate::sighting::{Context, Sighting, Subject};
use crate::values::Value;

/// A function's address stays, since it tells which function a pointer holds.
fn without_value(operand: &Operand) -> Operand {
    let is_function = matches!(operand.of.bare(), Type::Functions(_));
    Operand::new(operand.of.clone(), if is_function { operand.value.clone() } else { Value::Unknown })
}

impl Invocation {
    fn for_scout(&self) -> Self {
        Self {
            definition: self.definition.clone(),
            bindings: self.bindings.clone(),
            arguments: self.arguments.iter().map(without_value).collect(),
            this: self.this.as_ref().map(without_value),
            context: Context { reached: Certainty::Maybe, ..self.context.clone() },
            facts: Vec::new(),
            is_result_dropped: false,
            is_cursory: true,
        }
    }
}

impl Walker<'_> {
    pub(super) fn is_scouting(&self) -> bool {
        self.scouting != Scouting::No
    }

    /// What has just been worked out is then not kept, since the walk has to come across the same.
    pub(super) fn is_to_be_walked_again(&self) -> bool {
        self.scouting == Scouting::HasFound
    }

    /// For a call that matters only for the device features that it may lead to.
    pub(super) fn enter_after_scout(&mut self, invocation: Invocation) -> Outcome {
        self.walked.entered.insert(invocation.definition.item.id());
        match self.scout(&invocation, invocation.body_kind()) {
            Scouted::Harmless { result, .. } => Outcome::unknown(result),
            Scouted::WorthWalking if self.is_scouting() => Outcome::unknown(Type::Unknown),
            Scouted::WorthWalking => self.enter(invocation),
        }
    }

    pub(super) fn scout(&mut self, invocation: &Invocation, kind: BodyKind) -> Scouted {
        let invocation = invocation.for_scout();
        let (key, instantiated) = (invocation.key(), invocation.context.instantiated);
        let scouted = match self.memory.scouted.get(&key) {
            Some(Scouted::Harmless { instantiated: before, .. }) if *before < instantiated => None,
            known => known.cloned(),
        };
        let scouted = scouted.unwrap_or_else(|| {
            self.memory.scouted.insert(key, Scouted::Harmless { instantiated, result: Type::Unknown });
            let scouted = self.send_scout(invocation, kind);
            self.memory.scouted.insert(key, scouted.clone());
            scouted
        });
        if self.is_scouting() && matches!(scouted, Scouted::WorthWalking) {
            self.scouting = Scouting::HasFound;
        }
        scouted
    }

    fn send_scout(&mut self, invocation: Invocation, kind: BodyKind) -> Scouted {
        // Only a walk can put a call off until it is less deep.
        if self.depth > DEEPEST_CALL || self.scouting == Scouting::HasFound {
            return Scouted::WorthWalking;
        }
        let (instantiated, steps_left) = (invocation.context.instantiated, self.budget.left_for_calls());
        let family = Family::of(&invocation.definition, &invocation.bindings, self.view.cell());
        let is_sibling = invocation.context.call.is_some() && self.budget.repeats.borrow().has_harmless(family);
        if is_sibling && !self.budget.repeats.borrow().allows_sibling() {
            return Scouted::Harmless { instantiated, result: Type::Unknown };
        }
        let outer = std::mem::replace(&mut self.scouting, Scouting::Searching);
        let stored = self.stored;
        let outcome = self.walk_function(invocation, kind);
        self.stored = stored;
        if std::mem::replace(&mut self.scouting, outer) == Scouting::HasFound {
            self.budget.give_back(steps_left);
            return Scouted::WorthWalking;
        }
        let mut repeats = self.budget.repeats.borrow_mut();
        if is_sibling {
            repeats.take_steps(steps_left.saturating_sub(self.budget.left_for_calls()));
        } else if instantiated == Certainty::Yes {
            repeats.add_harmless(family);
        }
        Scouted::Harmless { instantiated, result: outcome.result.of }
    }

    /// Reads each of the bodies that the cells with trouble have, so that these cells need no walks of their own.
    pub(super) fn scout_body(&mut self, item: &ItemRef) {
        let presences = item.code().presences(item.item().body.clone());
        for cell in self.view.troubled_that_differ(&presences) {
            let body = item.code().body(item.position, &|presence| presence.cells()[cell]);
            self.walk_body(item, body, Some(cell));
        }
    }

    /// For an arm of `if constexpr` in an instantiation.
    pub(super) fn note_arm(&self, arm: &Statement, is_discarded: bool) {
        let is_number = |meaning: &Meaning| matches!(meaning, Meaning::Value(operand) if operand.of.number().is_some());
        let scope = &self.frame.scope;
        let of_class = scope.class.iter().flat_map(|class| &class.arguments);
        let has_numbers = scope.bindings.iter().any(|binding| is_number(&binding.meaning))
            || of_class.cloned().any(|argument| is_number(&argument.into()));
        if has_numbers && (!is_discarded || self.may_lead_on(arm.tokens)) {
            self.budget.repeats.borrow_mut().note_arm(&self.frame.text.site(arm.tokens[0]), is_discarded);
        }
    }

    /// Whether what a rule makes of a sighting rests on values, on flow or on the cell.
    pub(super) fn is_worth_a_walk(&self, sighting: &Sighting) -> bool {
        let is_here = sighting.site.excerpt.is_focus();
        let is_of_launch = matches!(sighting.subject, Subject::Launch(_) | Subject::OptIn { .. });
        if is_here && (is_of_launch || self.relevance.is_api_name(sighting.site.token)) {
            return true;
        }
        // Of a header's own code only what certainly fails is told here.
        (is_here || sighting.context.instantiated == Certainty::Yes)
            && needed_at(self.program, sighting).iter().any(|needed| needed.lack.unbuilt.is_possible())
    }

    /// For a condition or a step, whose value is nothing to a scout.
    pub(super) fn scout_passes_over_expression(&self, expression: &Expression) -> bool {
        self.frame.is_cursory && !self.may_lead_on(expression.tokens)
    }

    /// Of a number or a pointer, a scout wants only a constant that may become a template's argument.
    pub(super) fn scout_passes_over_initializer(&self, variable: &Variable, declared: &Type) -> bool {
        let (true, Initializer::Value(value)) = (self.frame.is_cursory, &variable.initializer) else { return false };
        let is_wanted = match declared.bare() {
            Type::Number(number) => declared.is_const() && !number.is_real() && !self.rests_on_input(value),
            Type::Pointer(_) => declared.is_partly_unknown(),
            _ => true,
        };
        !is_wanted && !self.may_lead_on(value.tokens)
    }

    /// Whether it names a variable that is no constant, other than for its type.
    fn rests_on_input(&self, expression: &Expression) -> bool {
        let text = &self.frame.text;
        let tokens = &text.excerpt.code.tokens[text.token(expression.tokens[0])..=text.token(expression.tokens[1])];
        let is_input = |word: &str| match self.frame.locals.get(word) {
            Some(Meaning::Variable(slot)) => {
                self.variables.type_of(*slot).is_plain() && self.variables.value(*slot) == Value::Unknown
            }
            _ => matches!(word, "threadIdx" | "blockIdx" | "blockDim" | "gridDim"),
        };
        let may_want_only_types = |word: &str| matches!(word, "sizeof" | "decltype" | "::" | "?");
        let mut words = tokens.iter().map(|token| token.text.as_str());
        !words.clone().any(may_want_only_types) && words.any(is_input)
    }

    pub(super) fn scout_passes_over(&self, statement: &Statement) -> bool {
        if !self.frame.is_cursory {
            return false;
        }
        if self.scouting == Scouting::HasFound {
            return true;
        }
        let may_declare = matches!(
            statement.kind,
            StatementKind::Declarations(_) | StatementKind::LocalClass { .. } | StatementKind::Unreadable
        );
        !may_declare && !self.may_lead_on(statement.tokens)
    }
}
