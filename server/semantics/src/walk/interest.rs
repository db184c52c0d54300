//! Which calls and loops are worth following. What is not followed gives unknown values, so this costs no certainty.

use cuda_lsp_model::Certainty;
use cuda_lsp_syntax::cuda::{ast, is_feature_word};

use super::lambdas::is_generic;
use super::overloads::Given;
use super::walker::{Target, Walker};
use crate::entities::{Meaning, Operand, Type};
use crate::library_names::never_returns;
use crate::sighting::Side;
use crate::toolkit;

/// In tokens.
const LONGEST_SMALL_BODY: usize = 80;
const LONGEST_CONSTANT_BODY: usize = 600;

/// How far the arguments of a class template are searched for code.
const DEEPEST_ARGUMENT: usize = 3;

fn gives_number(target: &Target, function: &ast::Function, result: &Type) -> bool {
    let is_constructor =
        target.declared.scope.class.as_ref().is_some_and(|class| class.name == function.name.last.text);
    !is_constructor && matches!(result.bare(), Type::Number(_) | Type::Enum(_) | Type::Unknown)
}

fn is_kernel_address(of: &Type) -> bool {
    matches!(of.bare(), Type::Functions(functions) if functions.overloads.iter().all(|found| found.item.says("__global__")))
}

impl Walker<'_> {
    /// Whether a template that is given this type may get through it to something that a rule asks about.
    fn carries_code(&self, of: &Type) -> bool {
        self.carries_code_within(of, DEEPEST_ARGUMENT)
    }

    fn carries_code_within(&self, of: &Type, depth: usize) -> bool {
        match of.pointee().unwrap_or(of).bare() {
            Type::Lambda(_) => true,
            Type::Toolkit(name) => self.relevance.lacks_operators_of(name),
            Type::Functions(functions) => {
                let name = functions.overloads.first().and_then(|found| found.declaration().name());
                name.is_some_and(|name| self.relevance.is_name_relevant(&name.text))
            }
            Type::Class(class) => {
                let in_argument =
                    |argument: &crate::entities::Argument| self.carries_code_within(&argument.as_type(), depth - 1);
                self.relevance.is_name_relevant(&class.name) || depth > 0 && class.arguments.iter().any(in_argument)
            }
            _ => false,
        }
    }

    /// A call is followed for the constant that it gives, or if it may lead to something that a rule asks about.
    pub(super) fn is_worth_entering(
        &self,
        target: &Target,
        function: &ast::Function,
        given: Given,
        result: &Type,
    ) -> bool {
        if self.budget.is_spent() {
            return false;
        }
        let length = target.declared.item.item().body.len();
        let is_constant = |one: &Operand| one.value.is_constant() || !one.of.is_plain() && !one.of.is_unknown();
        if function.is_constexpr
            && length <= LONGEST_CONSTANT_BODY
            && gives_number(target, function, result)
            && given.arguments.is_some_and(|all| all.iter().all(is_constant))
        {
            return true;
        }
        !self.is_rehearsal
            && !self.is_from_generic
            && self.may_bear_on_rules(target, function, given, result)
            && self.budget.allows_call()
    }

    fn may_bear_on_rules(&self, target: &Target, function: &ast::Function, given: Given, result: &Type) -> bool {
        let (item, here) = (&target.declared.item, self.frame.here());
        let (is_kernel, length) = (item.says("__global__"), item.item().body.len());
        let gives_number = gives_number(target, function, result);
        let is_on_device = !is_kernel && here.side != Side::Host;
        // A small helper may be a predicate, and any may end in a call that never returns.
        let end = &item.code().tokens[item.item().body.clone()][length.saturating_sub(LONGEST_SMALL_BODY)..];
        let may_not_return = || end.is_empty() || end.iter().any(|token| never_returns(&token.text));
        if is_on_device
            && here.reached == Certainty::Yes
            && (gives_number && length <= LONGEST_SMALL_BODY || matches!(result, Type::Void) && may_not_return())
            && self.view.has_device_trouble()
        {
            return true;
        }
        let owner = target.declared.scope.class.as_ref().map(|class| class.name.as_str());
        let names = || [Some(function.name.last.text.as_str()), owner].into_iter().flatten();
        let is_relevant = names().any(|name| self.relevance.is_name_relevant(name));
        // A kernel is walked where it is named, whoever gets its address.
        let hands_on_code = |one: &Operand| !is_kernel_address(&one.of) && self.carries_code(&one.of);
        let of_class = target.declared.scope.class.iter().flat_map(|class| &class.arguments);
        let is_given_code =
            target.template_arguments.iter().chain(of_class).any(|argument| self.carries_code(&argument.as_type()))
                || given.arguments.is_some_and(|all| all.iter().any(hands_on_code));
        // Each plain kernel and host function is walked by itself.
        if !is_on_device && !item.is_template() || !is_relevant && !is_given_code {
            return false;
        }
        let surest = if is_on_device && !self.relevance.has_missing_names() { here.reached } else { here.instantiated };
        // What such a lambda means by a name of the API shows only where it is called.
        let is_generic_lambda =
            |one: &Operand| matches!(one.of.bare(), Type::Lambda(closure) if is_generic(&closure.lambda));
        let is_given_generic_lambda = given.arguments.is_some_and(|all| all.iter().any(is_generic_lambda));
        match item.excerpt.is_focus() {
            _ if is_given_generic_lambda && !is_on_device && !is_kernel => true,
            true if !is_on_device
                && !is_kernel
                && names().any(|name| self.relevance.is_relevant_in_every_cell(name)) =>
            {
                true
            }
            true => self.view.has_device_trouble(),
            // Of a header's own code only what certainly fails is told here.
            false => {
                (surest == Certainty::Yes || is_given_code && surest.is_possible()) && self.view.has_device_trouble()
            }
        }
    }

    /// Whether some statements may hold or lead to something that a rule asks about, or leave the function.
    pub(super) fn is_of_interest(&self, statement: &ast::Statement) -> bool {
        let text = &self.frame.text;
        let code = &text.excerpt.code;
        let is_of_interest = |at: usize| {
            let word = code.text(at);
            let is_feature = is_feature_word(word);
            let holds_code = || match self.frame.locals.get(word) {
                Some(Meaning::Variable(slot)) => self.carries_code(self.variables.type_of(*slot)),
                _ => self.frame.scope.bindings.iter().any(|binding| {
                    binding.name == word && matches!(&binding.meaning, Meaning::Type(of) if self.carries_code(of))
                }),
            };
            matches!(word, "return" | "goto")
                || toolkit::starts_launch(word)
                || never_returns(word)
                || code.is_name(at)
                    && (if text.excerpt.is_focus() { self.relevance.is_watched(at) } else { is_feature }
                        || self.relevance.is_name_relevant(word)
                        || holds_code())
        };
        self.frame.this.is_some()
            || (text.token(statement.tokens[0])..=text.token(statement.tokens[1])).any(is_of_interest)
    }
}
