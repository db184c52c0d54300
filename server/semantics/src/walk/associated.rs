//! Argument-dependent lookup: the functions that a call finds through the types of its arguments.

use std::rc::Rc;

use cuda_lsp_syntax::cuda::ast::Declaration;

use super::lookup::is_second_declaration;
use super::walker::Walker;
use crate::entities::{Argument, BodyKind, Class, Found, Meaning, Namespace, Operand, Type};

/// How far bases, and the arguments of templates, are searched.
const DEEPEST: usize = 4;

#[derive(Default)]
struct Associated {
    namespaces: Vec<Namespace>,
    /// Those whose friends count.
    classes: Vec<Rc<Class>>,
}

impl Associated {
    fn add_namespaces(&mut self, of: &Type, depth: usize) {
        let (namespace, arguments): (Option<Namespace>, &[Argument]) = match of.pointee().unwrap_or(of).bare() {
            Type::Class(class) => (Some(Walker::class_scope(class).namespace), &class.arguments),
            Type::Standard(standard) => (None, &standard.arguments),
            Type::Enum(found) => (Some(found.scope.namespace.clone()), &[]),
            Type::Toolkit(_) => (Some(Namespace::default()), &[]),
            _ => return,
        };
        if let Some(namespace) = namespace.filter(|namespace| !self.namespaces.contains(namespace)) {
            self.namespaces.push(namespace);
        }
        for argument in arguments.iter().filter(|_| depth < DEEPEST) {
            if let Argument::Type(of) = argument {
                self.add_namespaces(of, depth + 1);
            }
        }
    }
}

impl Walker<'_> {
    /// The functions of this name in the namespaces and classes of the arguments' types.
    pub(super) fn found_by_arguments(&mut self, name: &str, arguments: &[Operand]) -> Vec<Found> {
        let mut associated = Associated::default();
        for argument in arguments {
            self.associate(&mut associated, &argument.of, 0);
        }
        let mut functions = Vec::new();
        for class in &associated.classes {
            functions.extend(self.friends(class, name));
        }
        if associated.namespaces.is_empty() {
            return functions;
        }
        // Outside a template, only what is declared by now counts.
        let end = (self.frame.kind == BodyKind::Plain).then(|| self.frame.text.excerpt.order(self.frame.end));
        for found in self.declarations_named(name).unwrap_or_default().iter() {
            let is_early_enough = end.is_none_or(|end| found.item.excerpt.order(found.token()) <= end);
            if !is_early_enough || !associated.namespaces.contains(&found.scope.namespace) {
                continue;
            }
            match found.declaration() {
                Declaration::Function(_) if !is_second_declaration(found) => functions.push(found.clone()),
                Declaration::UsingName(_) => {
                    let used = self.rehearse(|walker| walker.meaning_of(vec![found.clone()], name, None));
                    if let Meaning::Functions(used) = used {
                        functions.extend(used.overloads.iter().cloned());
                    }
                }
                _ => {}
            }
        }
        functions
    }

    /// Adds a type and its bases.
    fn associate(&mut self, associated: &mut Associated, of: &Type, depth: usize) {
        associated.add_namespaces(of, 0);
        let Type::Class(class) = of.pointee().unwrap_or(of).bare() else { return };
        if depth > DEEPEST || associated.classes.iter().any(|known| known.fingerprint == class.fingerprint) {
            return;
        }
        associated.classes.push(class.clone());
        for base in self.bases(class).iter() {
            self.associate(associated, base, depth + 1);
        }
    }
}
