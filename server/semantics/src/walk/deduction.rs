//! Works out a template's arguments from the types that it is given.

use cuda_lsp_syntax::cuda::ast::{Expression, ExpressionKind, Name, TemplateArgument, TemplateParameter, TypeName};

use crate::entities::{Argument, Binding, Meaning, Operand, Type};
use crate::numbers::Number;
use crate::values::Value;

/// A pack stays unknown, as does a parameter with no argument.
pub(super) fn bindings(parameters: &[TemplateParameter], arguments: &[Argument]) -> Vec<Binding> {
    let binding = |(position, parameter): (usize, &TemplateParameter)| {
        let argument = arguments.get(position).filter(|_| !parameter.is_pack).cloned();
        Binding { name: parameter.name.text.clone(), meaning: argument.map(Meaning::from).unwrap_or_default() }
    };
    parameters.iter().enumerate().map(binding).collect()
}

pub(super) struct Deduction<'a> {
    parameters: &'a [TemplateParameter],
    arguments: Vec<Option<Argument>>,
    /// How many of them the user has written.
    explicit: usize,
}

impl<'a> Deduction<'a> {
    pub fn new(parameters: &'a [TemplateParameter], explicit: &[Argument]) -> Self {
        let mut arguments: Vec<Option<Argument>> = explicit.iter().cloned().map(Some).collect();
        arguments.resize(parameters.len().max(explicit.len()), None);
        Self { parameters, arguments, explicit: explicit.len() }
    }

    /// `None` for a parameter that nothing has spoken of.
    pub fn into_arguments(self) -> Vec<Option<Argument>> {
        self.arguments
    }

    fn position(&self, name: &Name) -> Option<usize> {
        let is_plain = !name.is_qualified() && name.last.arguments.is_none();
        self.parameters.iter().position(|parameter| is_plain && parameter.name.text == name.last.text)
    }

    /// False if it contradicts what was deduced before.
    fn bind(&mut self, position: usize, argument: Argument) -> bool {
        if position < self.explicit || self.parameters[position].is_pack {
            return true;
        }
        match &self.arguments[position] {
            Some(earlier) if earlier.is_same(&argument) == Some(false) => return false,
            Some(earlier) if earlier.fingerprint().is_exact => {}
            Some(_) if matches!(argument, Argument::Unknown | Argument::Type(Type::Unknown)) => {}
            _ => self.arguments[position] = Some(argument),
        }
        true
    }

    /// For a function's parameter. False if the argument certainly does not fit it.
    pub fn parameter(&mut self, written: &TypeName, actual: &Type) -> bool {
        match written {
            TypeName::Reference(inner) => self.of_type(inner, actual.referent()),
            TypeName::RvalueReference(inner) => self.of_type(inner, &actual.blurred()),
            _ => self.of_type(written, &actual.decayed()),
        }
    }

    /// For the argument of a specialization or of a parameter's class template.
    pub fn argument(&mut self, written: &TemplateArgument, actual: &Argument) -> bool {
        match (written, actual) {
            (TemplateArgument::Type(written), Argument::Type(actual)) => self.of_type(written, actual),
            (TemplateArgument::Type(TypeName::Named(name)), _) => {
                self.position(name).is_none_or(|position| self.bind(position, actual.clone()))
            }
            (TemplateArgument::Type(written), Argument::Unknown) => self.of_type(written, &Type::Unknown),
            _ => true,
        }
    }

    fn of_type(&mut self, written: &TypeName, actual: &Type) -> bool {
        match written {
            TypeName::Named(name) => self.of_named(name, actual),
            TypeName::Const(inner) | TypeName::Volatile(inner) => self.of_type(inner, actual.bare()),
            TypeName::Reference(inner) | TypeName::RvalueReference(inner) => self.of_type(inner, actual.referent()),
            TypeName::Pointer(inner) => match actual.pointee() {
                Some(pointee) => self.of_type(inner, pointee),
                // Whether something else converts to the pointer is for the ranks to say.
                None => self.of_type(inner, &Type::Unknown),
            },
            TypeName::Array(inner, length) => {
                let fits_length = length.as_deref().is_none_or(|length| self.of_length(length, actual));
                fits_length && self.of_type(inner, actual.pointee().unwrap_or(&Type::Unknown))
            }
            _ => true,
        }
    }

    fn of_length(&mut self, written: &Expression, array: &Type) -> bool {
        let ExpressionKind::Name(name) = &written.kind else { return true };
        let length = match array.bare() {
            Type::Array(_, Some(length)) => {
                Argument::Value(Operand::new(Type::Number(Number::UnsignedLong), Value::integer(*length)))
            }
            _ => Argument::Unknown,
        };
        self.position(name).is_none_or(|position| self.bind(position, length))
    }

    fn of_named(&mut self, name: &Name, actual: &Type) -> bool {
        if let Some(position) = self.position(name) {
            return self.bind(position, Argument::Type(actual.clone()));
        }
        let arguments = match actual.bare() {
            Type::Class(class) if class.name == name.last.text => class.arguments.as_slice(),
            Type::Standard(standard) if standard.name == name.last.text => standard.arguments.as_slice(),
            _ => &[],
        };
        let mut written = name.last.arguments.iter().flatten().enumerate();
        written.all(|(position, written)| self.argument(written, arguments.get(position).unwrap_or(&Argument::Unknown)))
    }
}
