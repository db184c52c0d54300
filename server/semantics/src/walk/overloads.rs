//! Chooses the function that a call means, and finds its body.

use cuda_lsp_model::Certainty;
use cuda_lsp_syntax::cuda::ItemKind;
use cuda_lsp_syntax::cuda::ast::{self, Name, TypeName};

use super::deduction::{Deduction, bindings};
use super::lookup::as_namespace;
use super::ranks::{Rank, rank};
use super::substitution::Substituted;
use super::walker::{Target, Walker};
use crate::entities::{Argument, Binding, Found, Functions, Meaning, Operand, Place, Type};
use crate::toolkit;

/// More candidates than this are not weighed against each other.
const MOST_CANDIDATES: usize = 48;

/// What a call gives.
#[derive(Clone, Copy)]
pub(super) struct Given<'a> {
    /// `None` if their number is not known.
    pub arguments: Option<&'a [Operand]>,
    /// For a method.
    pub object: Option<&'a Operand>,
}

struct Candidate {
    target: Target,
    /// For each argument.
    ranks: Vec<Rank>,
    is_template: bool,
    /// A condition that we could not work out may strike it off.
    may_drop_out: bool,
}

/// A function's declaration, as one call fills it in.
struct Signature {
    template_arguments: Vec<Argument>,
    /// Of its parameters.
    types: Vec<Type>,
    /// Worked out only for a template.
    result: Type,
}

/// A body, and the arguments of the templates that it belongs to.
pub(super) struct Body {
    pub definition: Found,
    pub bindings: Vec<Binding>,
    pub certainty: Certainty,
}

fn has_body(found: &Found) -> bool {
    found.item.item().kind == ItemKind::Function
}

/// `template <> void f<int>() {}`.
fn is_specialization(found: &Found) -> bool {
    found.head.tree.templates.iter().any(Vec::is_empty)
}

/// Whether it has template parameters of its own, be they only `auto`.
fn is_function_template(found: &Found, function: &ast::Function) -> bool {
    !found.head.tree.template_parameters().is_empty() || function.parameters.iter().any(|one| one.of.has_auto())
}

fn takes(function: &ast::Function, count: usize) -> bool {
    let required = function.parameters.iter().filter(|one| one.default.is_none() && !one.is_pack).count();
    let takes_any = function.is_variadic || function.parameters.iter().any(|one| one.is_pack);
    count >= required && (takes_any || count <= function.parameters.len())
}

fn may_be_same_types(some: &[Type], others: &[Type]) -> bool {
    some.len() == others.len()
        && some.iter().zip(others).all(|(one, other)| one.decayed().is_same(&other.decayed()) != Some(false))
}

fn is_mutable_reference(of: &Type) -> bool {
    matches!(of, Type::Reference(_)) && !of.is_const()
}

/// `const T &` loses to `T &` and `T &&` wherever those take the argument.
fn may_bind_worse(own: &Type, others: &Type) -> bool {
    matches!(own, Type::Reference(_)) && own.is_const() && is_mutable_reference(others)
}

/// `T &` takes no temporary, and `T &&` nothing else unless it is deduced. We know only of some values which they are.
fn may_refuse_to_bind(parameter: &Type, argument: &Operand, is_template: bool) -> bool {
    match parameter.referent() {
        _ if !is_mutable_reference(parameter) => false,
        Type::Blurred(_) => !is_template,
        _ => matches!(argument.place, Place::None),
    }
}

impl Candidate {
    /// Whether both declare one function.
    fn is_same_function(&self, other: &Self) -> bool {
        let (own, others) = (&self.target.declared, &other.target.declared);
        let types =
            |target: &Target| target.parameters.iter().map(|of| of.decayed().fingerprint().hash).collect::<Vec<_>>();
        let is_same_declaration = own.item.id() == others.item.id() && own.position == others.position;
        is_same_declaration
            || !(has_body(own) && has_body(others))
                && own.scope.namespace == others.scope.namespace
                && own.head.tree.is_constrained == others.head.tree.is_constrained
                && own.head.tree.template_parameters().len() == others.head.tree.template_parameters().len()
                && own.function().map(|function| function.is_const)
                    == others.function().map(|function| function.is_const)
                && types(&self.target) == types(&other.target)
    }

    fn beats(&self, other: &Self) -> bool {
        let mut is_better_somewhere = !self.is_template && other.is_template;
        for (position, (own, others)) in self.ranks.iter().zip(&other.ranks).enumerate() {
            let types = self.target.parameters.get(position).zip(other.target.parameters.get(position));
            let is_alike = types.is_some_and(|(own, others)| own.is_same(others) == Some(true));
            match (*own, *others) {
                _ if is_alike => {}
                (own, others) if own == others && types.is_some_and(|(own, others)| may_bind_worse(own, others)) => {
                    return false;
                }
                (Rank::Perhaps | Rank::Unsure, _) => return false,
                // Nothing is better than an exact fit, and only another can equal it.
                (Rank::Exact, Rank::Unsure) => {}
                (own, others) if others == Rank::Unsure || own > others => return false,
                (own, others) => is_better_somewhere |= own < others,
            }
        }
        is_better_somewhere && !self.may_drop_out
    }
}

impl Walker<'_> {
    /// The functions that a call may mean. Empty if it certainly means none of them.
    pub(super) fn choose(&mut self, functions: &Functions, given: Given) -> Vec<Target> {
        let mut candidates: Vec<Candidate> = Vec::new();
        for found in functions.overloads.iter().filter(|found| !is_specialization(found)).take(MOST_CANDIDATES) {
            let Some(candidate) =
                self.rehearse(|walker| walker.candidate(found, functions.arguments.as_deref(), given))
            else {
                continue;
            };
            if !candidates.iter().any(|other| other.is_same_function(&candidate)) {
                candidates.push(candidate);
            }
        }
        let beats_the_rest = |position: &usize| {
            let mut others = candidates.iter().enumerate().filter(|(other, _)| other != position);
            others.all(|(_, other)| candidates[*position].beats(other))
        };
        let winner =
            (0..candidates.len()).find(beats_the_rest).filter(|_| functions.overloads.len() <= MOST_CANDIDATES);
        let Some(Candidate { mut target, ranks, is_template, .. }) =
            winner.map(|position| candidates.swap_remove(position))
        else {
            return candidates.into_iter().map(|one| Target { certainty: Certainty::Maybe, ..one.target }).collect();
        };
        let arguments = given.arguments.unwrap_or_default();
        let fits_exactly =
            given.arguments.is_some() && ranks.iter().take(arguments.len()).all(|rank| *rank <= Rank::AddsConst);
        // A plain function beats a template, but nobody else has one for a class of the project's.
        let is_own_class = |one: &Operand| matches!(one.of.pointee().unwrap_or(&one.of).bare(), Type::Class(_));
        let may_lose_a_tie = is_template && functions.arguments.is_none() && !arguments.iter().any(is_own_class);
        if (!fits_exactly || may_lose_a_tie) && self.has_unseen_rivals(&target.declared) {
            target.certainty = Certainty::Maybe;
        }
        vec![target]
    }

    /// Whether the toolkit, the language or a base class may offer further functions to a call of this one.
    fn has_unseen_rivals(&mut self, declared: &Found) -> bool {
        let name = declared.declaration().name().map_or("", |name| &name.text);
        match &declared.scope.class {
            None => toolkit::is_overloaded_outside(name) || name.starts_with("operator"),
            Some(class) if class.name == name => !self.bases(class).is_empty(),
            // A conversion to a pointer brings in the language's own.
            Some(class) if matches!(name, "operator()" | "operator[]") => {
                matches!(self.member_of(&Type::Class(class.clone()), "operator", None), Some(Meaning::Functions(_)))
            }
            Some(_) => name.starts_with("operator"),
        }
    }

    fn candidate(&mut self, found: &Found, explicit: Option<&[Argument]>, given: Given) -> Option<Candidate> {
        let (function, parameters) = (found.function()?, found.head.tree.template_parameters());
        let arguments = given.arguments.unwrap_or_default();
        if given.arguments.is_some() && !takes(function, arguments.len()) || !accepts_explicit(parameters, explicit) {
            return None;
        }
        let mut deduction = Deduction::new(parameters, explicit.unwrap_or_default());
        for (position, parameter) in function.parameters.iter().enumerate() {
            let actual = arguments.get(position).map(|argument| &argument.of);
            let actual = actual.or(given.arguments.is_none().then_some(&Type::Unknown));
            if actual.is_some_and(|actual| !deduction.parameter(&parameter.of, actual)) {
                return None;
            }
        }
        let Substituted { result: Signature { template_arguments, types, result }, may_fail } =
            self.substituting(|walker| walker.signature(found, function, deduction, arguments));
        let is_invalid = |of: &Type| matches!(of.pointee().unwrap_or(of), Type::Invalid);
        if types.iter().chain([&result]).any(is_invalid)
            || template_arguments.iter().any(|one| is_invalid(&one.as_type()))
        {
            return None;
        }
        let rank_of =
            |(position, argument)| types.get(position).map_or(Rank::Perhaps, |of| rank(self.index(), of, argument));
        let mut ranks: Vec<Rank> = arguments.iter().enumerate().map(rank_of).collect();
        if let Some(object) = given.object.filter(|_| !found.item.says("static")) {
            ranks.push(match (object.of.is_const(), function.is_const) {
                _ if matches!(object.of, Type::Blurred(_)) => Rank::Unsure,
                (true, false) => Rank::Never,
                (false, true) => Rank::AddsConst,
                _ => Rank::Exact,
            });
        }
        let has_unknown_condition = result.is_unknown() && !matches!(function.result, TypeName::Auto)
            || types.iter().any(Type::is_partly_unknown)
            || may_fail
            || template_arguments.iter().any(|argument| !argument.fingerprint().is_exact);
        let is_template = is_function_template(found, function);
        let may_drop_out = found.certainty < Certainty::Yes
            || found.head.tree.is_constrained
            || is_template && has_unknown_condition
            || types.iter().zip(arguments).any(|(of, argument)| may_refuse_to_bind(of, argument, is_template));
        let target = Target {
            declared: found.clone(),
            template_arguments,
            parameters: types,
            certainty: Certainty::Yes,
            is_instantiated_here: false,
        };
        (!ranks.contains(&Rank::Never)).then_some(Candidate { target, ranks, is_template, may_drop_out })
    }

    fn signature(
        &mut self,
        found: &Found,
        function: &ast::Function,
        deduction: Deduction,
        arguments: &[Operand],
    ) -> Signature {
        let parameters = found.head.tree.template_parameters();
        let template_arguments = self.complete_deduced(found, deduction.into_arguments());
        let (types, result) = self.at_declaration(found, &bindings(parameters, &template_arguments), |walker| {
            let result =
                if is_function_template(found, function) { walker.type_of(&function.result) } else { Type::Void };
            (walker.parameter_types(function, arguments), result)
        });
        Signature { template_arguments, types, result }
    }

    /// An `auto` parameter takes its argument's type. A pack is unknown.
    pub(super) fn parameter_types(&mut self, function: &ast::Function, arguments: &[Operand]) -> Vec<Type> {
        let mut types = Vec::new();
        for (position, parameter) in function.parameters.iter().enumerate() {
            let given = arguments.get(position).cloned().unwrap_or_default();
            types.push(if parameter.is_pack { Type::Unknown } else { self.type_for(&parameter.of, &given.of) });
        }
        types
    }

    /// The bodies that a target may run: its own, one that is defined apart, or a specialization's.
    pub(super) fn bodies_of(&mut self, target: &Target) -> Vec<Body> {
        let declared = &target.declared;
        let Some(name) = declared.declaration().name().map(|name| name.text.clone()) else { return Vec::new() };
        let own = |definition: &Found| bindings(definition.head.tree.template_parameters(), &target.template_arguments);
        let mut general = Vec::from_iter(has_body(declared).then(|| Body {
            definition: declared.clone(),
            bindings: own(declared),
            certainty: Certainty::Yes,
        }));
        if has_body(declared) && !declared.item.is_template() {
            return general;
        }
        let Some(namesakes) = self.declarations_named(&name) else { return Vec::new() };
        let mut special = Vec::new();
        for other in namesakes.iter().filter(|other| other.item.id() != declared.item.id()) {
            let is_wanted = if is_specialization(other) { true } else { has_body(other) && !has_body(declared) };
            let Some(body) = is_wanted.then(|| self.rehearse(|walker| walker.as_body_of(other, target))).flatten()
            else {
                continue;
            };
            if is_specialization(other) { special.push(body) } else { general.push(body) }
        }
        if self.may_be_instantiated_elsewhere(target, &namesakes) {
            general.iter_mut().for_each(|body| body.certainty = body.certainty.min(Certainty::Maybe));
        }
        match special.iter().map(|body| body.certainty).max() {
            Some(Certainty::Yes) => special.retain(|body| body.certainty == Certainty::Yes),
            _ => special.append(&mut general),
        }
        if special.len() > 1 {
            special.iter_mut().for_each(|body| body.certainty = Certainty::Maybe);
        }
        special.retain(|body| has_body(&body.definition));
        special
    }

    /// `None` if `other` certainly belongs to another function.
    fn as_body_of(&mut self, other: &Found, target: &Target) -> Option<Body> {
        let (function, declared) = (other.function()?, &target.declared);
        let (templates, is_template) =
            (&other.head.tree.templates, !declared.head.tree.template_parameters().is_empty());
        if function.is_const != declared.function()?.is_const || is_template && templates.is_empty() {
            return None;
        }
        let is_member = declared.scope.class.is_some() && !declared.function()?.is_friend;
        let mut all = Vec::new();
        if let Some(class) = declared.scope.class.as_ref().filter(|_| templates.len() > usize::from(is_template)) {
            all.extend(bindings(&templates[0], &class.arguments));
        } else if !is_template && !templates.is_empty() {
            return None;
        }
        if is_template {
            all.extend(bindings(other.head.tree.template_parameters(), &target.template_arguments));
        }
        let mut certainty =
            match (self.at_declaration(other, &all, |walker| walker.owner_of(&function.name)), &declared.scope.class) {
                (Some(Meaning::Type(owner)), Some(class)) => {
                    owner.is_same(&Type::Class(class.clone())).map_or(Certainty::Maybe, Certainty::from)
                }
                (Some(owner), _) => {
                    (!is_member && as_namespace(&owner).is_some_and(|own| own == declared.scope.namespace)).into()
                }
                (None, _) => (!is_member && other.scope.namespace == declared.scope.namespace).into(),
            };
        let definition = Found { scope: declared.scope.clone(), ..other.clone() };
        let (types, written) = self.at_declaration(&definition, &all, |walker| {
            let written = function.name.last.arguments.as_deref().unwrap_or_default();
            (walker.parameter_types(function, &[]), walker.template_arguments(written))
        });
        if is_specialization(other) {
            let agrees = |is_same: Option<bool>| is_same.map_or(Certainty::Maybe, Certainty::from);
            let of_arguments =
                written.iter().zip(&target.template_arguments).map(|(own, actual)| agrees(own.is_same(actual)));
            let of_types = types
                .iter()
                .zip(&target.parameters)
                .map(|(own, actual)| agrees(own.decayed().is_same(&actual.decayed())));
            certainty = of_arguments.chain(of_types).fold(certainty.min(other.certainty), Certainty::min);
        }
        (certainty.is_possible() && may_be_same_types(&types, &target.parameters)).then_some(Body {
            definition,
            bindings: all,
            certainty,
        })
    }

    /// The class or namespace before the last `::` of a name.
    pub(super) fn owner_of(&mut self, name: &Name) -> Option<Meaning> {
        let (last, qualifiers) = name.qualifiers.split_last()?;
        Some(self.meaning(&Name { is_global: name.is_global, qualifiers: qualifiers.to_vec(), last: last.clone() }))
    }
}

/// Whether the template arguments that a call writes are of the kinds that a template takes.
fn accepts_explicit(parameters: &[ast::TemplateParameter], explicit: Option<&[Argument]>) -> bool {
    let Some(explicit) = explicit else { return true };
    let is_of_its_kind = |(parameter, argument): (&ast::TemplateParameter, &Argument)| match argument {
        // The name before the parameter may be a concept's.
        Argument::Type(of) => matches!(parameter.value_type, None | Some(TypeName::Named(_))) || of.is_unknown(),
        Argument::Value(_) => parameter.value_type.is_some(),
        Argument::Unknown => true,
    };
    let has_room = explicit.len() <= parameters.len() || parameters.iter().any(|parameter| parameter.is_pack);
    !parameters.is_empty() && has_room && parameters.iter().zip(explicit).all(is_of_its_kind)
}
