//! What a written type or template argument stands for.

use cuda_lsp_syntax::cuda::ast::{Declaration, Expression, ExpressionKind, TemplateArgument, TypeName};

use super::deduction::bindings;
use super::walker::Walker;
use crate::entities::{Argument, Found, Meaning, Operand, Type};
use crate::numbers::Number;
use crate::sighting::TypeUse;
use crate::values::Value;

impl Walker<'_> {
    pub(super) fn type_of(&mut self, written: &TypeName) -> Type {
        self.type_with(written, &Type::Unknown)
    }

    /// `placeholder` stands for `auto`, or for the class that the declaration defines.
    pub(super) fn type_with(&mut self, written: &TypeName, placeholder: &Type) -> Type {
        match written {
            TypeName::Unknown => Type::Unknown,
            TypeName::Auto | TypeName::DefinedHere => placeholder.clone(),
            TypeName::Builtin(words) if words == "void" => Type::Void,
            TypeName::Builtin(words) => Number::named(words).map(Type::Number).unwrap_or_default(),
            TypeName::Named(name) => match self.meaning(name) {
                // A macro that the build may override, or one with several meanings.
                _ if self.certainty_within_statement(name.last.at) < cuda_lsp_model::Certainty::Yes => Type::Unknown,
                Meaning::Type(of) => of,
                _ => Type::Unknown,
            },
            TypeName::Decltype(expression) => self.decltype(expression),
            TypeName::Const(inner) => self.type_with(inner, placeholder).constant(),
            TypeName::Volatile(inner) => self.type_with(inner, placeholder).wrapped(Type::Volatile),
            TypeName::Pointer(inner) => self.indirect_type(inner, placeholder).pointer(),
            TypeName::Reference(inner) => self.indirect_type(inner, placeholder).reference(),
            TypeName::RvalueReference(inner) => self.indirect_type(inner, placeholder).blurred().reference(),
            TypeName::Array(inner, length) => {
                let length = length.as_ref().and_then(|length| self.evaluate(length).value.number());
                let usage = self.frame.type_use.of_elements();
                let element = self.using_type_as(usage, |walker| walker.type_with(inner, placeholder));
                element.wrapped(|element| Type::Array(element, length))
            }
        }
    }

    /// The same, where the type need not be defined.
    fn indirect_type(&mut self, written: &TypeName, placeholder: &Type) -> Type {
        self.using_type_as(TypeUse::Indirect, |walker| walker.type_with(written, placeholder))
    }

    /// The type of something that `found` declares, which may define its class on the spot.
    pub(super) fn declared_type(&mut self, found: &Found, written: &TypeName) -> Type {
        let defined = match found.head.tree.declarations.first() {
            Some(Declaration::Class(_)) => self.class_type(vec![Found { position: 0, ..found.clone() }], None),
            _ => Type::Unknown,
        };
        self.type_with(written, &defined)
    }

    pub(super) fn decltype(&mut self, expression: &Expression) -> Type {
        if let ExpressionKind::Name(name) = &expression.kind
            && let Meaning::Variable(slot) = self.meaning(name)
        {
            return self.variables.type_of(slot).clone();
        }
        self.unevaluated(expression).of.blurred()
    }

    /// As in `sizeof` and `decltype`, where nothing runs.
    pub(super) fn unevaluated(&mut self, expression: &Expression) -> Operand {
        let never = self.frame.flow.at_most(cuda_lsp_model::Certainty::Maybe);
        let flow = std::mem::replace(&mut self.frame.flow, never);
        self.frame.flow.reached = cuda_lsp_model::Certainty::No;
        let checkpoint = self.variables.checkpoint();
        let operand = self.evaluate(expression);
        self.variables.roll_back(checkpoint);
        self.frame.flow = flow;
        // Its type does not tell that the compiler accepts it.
        self.may_be_ill_formed = true;
        operand
    }

    pub(super) fn template_arguments(&mut self, written: &[TemplateArgument]) -> Vec<Argument> {
        written.iter().map(|argument| self.template_argument(argument)).collect()
    }

    pub(super) fn template_argument(&mut self, written: &TemplateArgument) -> Argument {
        let argument = self.using_type_as(TypeUse::Indirect, |walker| walker.type_or_value(written));
        self.doubt_unless_known(&argument);
        argument
    }

    pub(super) fn type_or_value(&mut self, written: &TemplateArgument) -> Argument {
        let operand = match written {
            TemplateArgument::Type(TypeName::Named(name)) => match self.meaning(name) {
                _ if self.certainty_within_statement(name.last.at) < cuda_lsp_model::Certainty::Yes => {
                    return Argument::Unknown;
                }
                Meaning::Type(of) => return Argument::Type(of),
                Meaning::Unknown => return Argument::Unknown,
                meaning => self.operand_of(meaning, name),
            },
            TemplateArgument::Type(other) => return Argument::Type(self.type_of(other)),
            TemplateArgument::Value(expression) => self.evaluate(expression),
        };
        match operand.value {
            _ if operand.of.is_unknown() && !operand.value.is_constant() => Argument::Unknown,
            // A template's argument is a constant, whatever we took it for.
            Value::Varying(_) => Argument::Value(Operand::of_type(operand.of.bare().clone())),
            value => Argument::Value(Operand::new(operand.of.bare().clone(), value)),
        }
    }

    /// Adds the defaults of the template that `found` declares.
    pub(super) fn complete_arguments(&mut self, found: &Found, given: &[Argument]) -> Vec<Argument> {
        self.complete_deduced(found, given.iter().cloned().map(Some).collect())
    }

    /// Fills the gaps with defaults, and converts each value to its parameter's type.
    pub(super) fn complete_deduced(&mut self, found: &Found, mut given: Vec<Option<Argument>>) -> Vec<Argument> {
        let parameters = found.head.tree.template_parameters();
        given.resize(given.len().max(parameters.len()), None);
        let mut arguments: Vec<Argument> = Vec::new();
        for (position, given) in given.into_iter().enumerate() {
            let Some(parameter) = parameters.get(position).filter(|parameter| !parameter.is_pack) else {
                arguments.extend(given);
                continue;
            };
            if let (Some(Argument::Type(of)), None) = (&given, &parameter.value_type) {
                arguments.push(Argument::Type(of.clone()));
                continue;
            }
            let earlier = bindings(parameters, &arguments);
            arguments.push(self.at_declaration(found, &earlier, |walker| {
                let of = parameter.value_type.as_ref().map(|written| walker.type_of(written));
                let default = || parameter.default.as_ref().map(|default| walker.template_argument(default));
                match (given.or_else(default).unwrap_or_default(), of) {
                    (_, Some(of)) if matches!(of.pointee().unwrap_or(&of), Type::Invalid) => {
                        Argument::Type(Type::Invalid)
                    }
                    // What stands before the parameter's name is then a concept, which we do not weigh.
                    (Argument::Type(given), Some(of)) if of.is_unknown() => {
                        walker.may_be_ill_formed = true;
                        Argument::Type(given)
                    }
                    (Argument::Type(given), Some(_)) if !given.is_unknown() => Argument::Type(Type::Invalid),
                    (Argument::Value(operand), Some(of)) if of.number().is_some() => {
                        Argument::Value(walker.converted(&operand, &of))
                    }
                    // As in `enable_if_t<…, int> = 0`, the type says whether the template applies at all.
                    (_, Some(of)) if parameter.name.text.is_empty() && of.is_partly_unknown() => Argument::Unknown,
                    (argument, _) => argument,
                }
            }));
        }
        arguments
    }
}
