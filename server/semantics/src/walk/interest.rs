//! Which calls and loops are worth following. What is not followed gives unknown values, so this costs no certainty.

use cuda_lsp_model::Certainty;
use cuda_lsp_syntax::cuda::ast::{self, At};
use cuda_lsp_syntax::cuda::is_feature_word;

use super::lambdas::is_generic;
use super::overloads::Given;
use super::walker::{Target, Walker};
use crate::entities::{Found, Meaning, Operand, Type};
use crate::library_names::never_returns;
use crate::program::ItemRef;
use crate::sighting::Side;
use crate::toolkit;

/// In tokens.
const LONGEST_SMALL_BODY: usize = 80;
const LONGEST_CONSTANT_BODY: usize = 600;

/// How far the arguments of a class template are searched for code.
const DEEPEST_ARGUMENT: usize = 3;

/// Why a call is followed.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Interest {
    None,
    /// It may lead to a device feature that a cell lacks.
    InFeatures,
    /// For its result, or for the launches and the names of the API in it.
    InDetail,
}

fn gives_number(target: &Target, function: &ast::Function, result: &Type) -> bool {
    let is_constructor =
        target.declared.scope.class.as_ref().is_some_and(|class| class.name == function.name.last.text);
    !is_constructor && matches!(result.bare(), Type::Number(_) | Type::Enum(_) | Type::Unknown)
}

fn is_kernel_address(of: &Type) -> bool {
    matches!(of.bare(), Type::Functions(functions) if functions.overloads.iter().all(|found| found.item.says("__global__")))
}

/// Whether a type, what it points to, or one of its template's arguments is wanted.
fn has_part(of: &Type, depth: usize, is_wanted: &dyn Fn(&Type) -> bool) -> bool {
    let bare = of.pointee().unwrap_or(of).bare();
    let arguments = if let (Type::Class(class), 1..) = (bare, depth) { &class.arguments[..] } else { &[] };
    is_wanted(bare) || arguments.iter().any(|argument| has_part(&argument.as_type(), depth - 1, is_wanted))
}

impl Walker<'_> {
    /// Whether a template that is given this type may get through it to something that a rule asks about.
    fn carries_code(&self, of: &Type) -> bool {
        has_part(of, DEEPEST_ARGUMENT, &|part| match part {
            Type::Lambda(_) => true,
            Type::Toolkit(name) => self.relevance.lacks_operators_of(name),
            Type::Functions(functions) => {
                let name = functions.overloads.first().and_then(|found| found.declaration().name());
                name.is_some_and(|name| self.relevance.is_name_relevant(&name.text))
            }
            Type::Class(class) => self.relevance.is_name_relevant(&class.name),
            _ => false,
        })
    }

    /// Whether that code may be the file's own.
    fn carries_own_code(&self, of: &Type) -> bool {
        let is_own = |declarations: &[Found]| declarations.iter().any(|found| found.item.excerpt.is_focus());
        self.carries_code(of)
            && has_part(of, DEEPEST_ARGUMENT, &|part| match part {
                Type::Lambda(_) => true,
                Type::Functions(functions) => is_own(&functions.overloads),
                Type::Class(class) => is_own(&class.declarations),
                _ => false,
            })
    }

    /// Whether an item that a walk begins at matters only for its names and the device features that it may lead to.
    pub(super) fn needs_only_features(&self, root: &ItemRef) -> bool {
        let has_more = self.relevance.has_api_name_or_launch(root.position)
            || self.relevance.asks_of_every_cell(root.position) && !root.is_for_device_only();
        self.view.has_device_trouble() && !has_more
    }

    /// A call is followed for the constant that it gives, or if it may lead to something that a rule asks about.
    pub(super) fn interest_in(
        &self,
        target: &Target,
        function: &ast::Function,
        given: Given,
        result: &Type,
    ) -> Interest {
        if self.budget.is_spent() {
            return Interest::None;
        }
        let length = target.declared.item.item().body.len();
        let is_constant = |one: &Operand| one.value.is_constant() || !one.of.is_plain() && !one.of.is_unknown();
        if function.is_constexpr
            && length <= LONGEST_CONSTANT_BODY
            && gives_number(target, function, result)
            && given.arguments.is_some_and(|all| all.iter().all(is_constant))
        {
            return Interest::InDetail;
        }
        if self.is_rehearsal || self.is_from_generic {
            return Interest::None;
        }
        let interest =
            match self.may_steer_flow(target, function, result) || self.is_check_of_constants(target, given, result) {
                true => Interest::InDetail,
                false => self.interest_of_rules(target, function, given),
            };
        match interest {
            Interest::None => Interest::None,
            _ if !self.budget.allows_call() => Interest::None,
            _ if self.is_scouting() => Interest::InFeatures,
            interest => interest,
        }
    }

    /// A small helper of device code may be a predicate, and any may end in a call that never returns.
    fn may_steer_flow(&self, target: &Target, function: &ast::Function, result: &Type) -> bool {
        let item = &target.declared.item;
        if !self.view.has_device_trouble() || self.frame.context.side == Side::Host || item.says("__global__") {
            return false;
        }
        let body = &item.code().tokens[item.item().body.clone()];
        let is_small = body.len() <= LONGEST_SMALL_BODY;
        if self.is_scouting() {
            // A scout wants no more of it than what its `auto` stands for.
            return is_small && result.is_unknown();
        }
        let end = &body[body.len().saturating_sub(LONGEST_SMALL_BODY)..];
        let may_not_return = || is_small || end.iter().any(|token| never_returns(&token.text));
        self.frame.here().reached == Certainty::Yes
            && (is_small && gives_number(target, function, result) || matches!(result, Type::Void) && may_not_return())
    }

    /// Host code may hold a launch's sizes against their limits in a helper that throws or exits.
    fn is_check_of_constants(&self, target: &Target, given: Given, result: &Type) -> bool {
        let item = &target.declared.item;
        let body = &item.code().tokens[item.item().body.clone()];
        let arguments = given.arguments.unwrap_or_default();
        let has_numbers =
            !target.template_arguments.is_empty() || arguments.iter().any(|one| one.value.number().is_some());
        self.frame.context.side == Side::Host
            && !self.frame.ignores_flow()
            && matches!(result, Type::Void)
            && has_numbers
            && arguments.iter().all(|one| one.value.is_constant())
            && body.len() <= LONGEST_CONSTANT_BODY
            && body.iter().any(|token| token.text == "throw" || never_returns(&token.text))
            && !item.says("__global__")
    }

    fn interest_of_rules(&self, target: &Target, function: &ast::Function, given: Given) -> Interest {
        let (item, here) = (&target.declared.item, self.frame.here());
        let is_kernel = item.says("__global__");
        let is_on_device = !is_kernel && here.side != Side::Host;
        let owner = target.declared.scope.class.as_ref().map(|class| class.name.as_str());
        let names = || [Some(function.name.last.text.as_str()), owner].into_iter().flatten();
        let is_relevant = names().any(|name| self.relevance.is_name_relevant(name));
        let is_given = |is_wanted: &dyn Fn(&Type) -> bool| {
            let of_class = target.declared.scope.class.iter().flat_map(|class| &class.arguments);
            // A kernel is walked where it is named, whoever gets its address.
            let hands_it_on = |one: &Operand| !is_kernel_address(&one.of) && is_wanted(&one.of);
            target.template_arguments.iter().chain(of_class).any(|argument| is_wanted(&argument.as_type()))
                || given.arguments.is_some_and(|all| all.iter().any(hands_it_on))
        };
        // Each plain kernel and host function is walked by itself.
        if !is_on_device && !item.is_template() || !is_relevant && !is_given(&|of| self.carries_code(of)) {
            return Interest::None;
        }
        // What such a lambda means by a name of the API shows only where it is called.
        let is_generic_lambda =
            |one: &Operand| matches!(one.of.bare(), Type::Lambda(closure) if is_generic(&closure.lambda));
        let is_given_generic_lambda = given.arguments.is_some_and(|all| all.iter().any(is_generic_lambda));
        let is_relevant_in_every_cell =
            item.excerpt.is_focus() && names().any(|name| self.relevance.is_relevant_in_every_cell(name));
        if !is_on_device && !is_kernel && (is_given_generic_lambda || is_relevant_in_every_cell) {
            return Interest::InDetail;
        }
        let needs_reach = is_on_device && !self.relevance.has_missing_names() && !self.is_scouting();
        let surest = if needs_reach { here.reached } else { here.instantiated };
        // Of a header's own code only what certainly fails is told here.
        let may_be_told = item.excerpt.is_focus()
            || surest == Certainty::Yes
            || surest.is_possible() && is_given(&|of| self.carries_own_code(of));
        if may_be_told && self.view.has_device_trouble() { Interest::InFeatures } else { Interest::None }
    }

    /// Whether a statement may hold or lead to something that a rule asks about, or leave the function.
    pub(super) fn is_of_interest(&self, statement: &ast::Statement) -> bool {
        let text = &self.frame.text;
        let leaves = |at: usize| {
            matches!(text.excerpt.code.text(at), "return" | "goto") || never_returns(text.excerpt.code.text(at))
        };
        self.may_lead_on(statement.tokens)
            || (text.token(statement.tokens[0])..=text.token(statement.tokens[1])).any(leaves)
    }

    /// Whether the code from the first to the last of these tokens may hold or lead to something that a rule asks about.
    pub(super) fn may_lead_on(&self, [first, last]: [At; 2]) -> bool {
        let text = &self.frame.text;
        let code = &text.excerpt.code;
        let bindings = &self.frame.scope.bindings;
        let bound = |word: &str| bindings.iter().find(|binding| binding.name == word).map(|binding| &binding.meaning);
        let leads_on = |at: usize| {
            let word = code.text(at);
            if !code.is_name(at) {
                return word == "<<<";
            }
            let is_own = || !matches!(code.before(at), "." | "->" | "::");
            match self.frame.locals.get(word).or_else(|| bound(word)) {
                Some(Meaning::Variable(slot)) if is_own() => self.carries_code(self.variables.type_of(*slot)),
                Some(Meaning::Type(of) | Meaning::Value(Operand { of, .. })) if is_own() => self.carries_code(of),
                _ if word == "return" => self.frame.result.is_partly_unknown(),
                _ => {
                    let is_feature =
                        if text.excerpt.is_focus() { self.relevance.is_watched(at) } else { is_feature_word(word) };
                    is_feature || self.relevance.is_name_relevant(word) || toolkit::starts_launch(word)
                }
            }
        };
        self.frame.this.is_some() || (text.token(first)..=text.token(last)).any(leads_on)
    }
}
