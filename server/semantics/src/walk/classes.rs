//! The project's classes: which declaration an instantiation is made from, its bases, and its members by name.

use std::rc::Rc;

use cuda_lsp_model::Certainty;
use cuda_lsp_syntax::cuda::ast::{self, Declaration, TemplateArgument, TypeName};

use super::deduction::{Deduction, bindings};
use super::substitution::Substituted;
use super::walker::{Definition, Walker};
use crate::entities::{Argument, Class, Fingerprint, Found, Meaning, Type};
use crate::values::digest;

fn class_of(found: &Found) -> Option<&ast::Class> {
    if let Declaration::Class(class) = found.declaration() { Some(class) } else { None }
}

/// The arguments after its name, if it is a specialization.
fn pattern(found: &Found) -> Option<&[TemplateArgument]> {
    class_of(found)?.name.last.arguments.as_deref()
}

impl Walker<'_> {
    /// `declarations` are those of one class or class template, and never empty.
    pub(super) fn class_type(&mut self, declarations: Vec<Found>, arguments: Option<&[Argument]>) -> Type {
        let Some(primary) = declarations.iter().find(|found| pattern(found).is_none()) else { return Type::Unknown };
        let name = class_of(primary).map(|class| class.name.last.text.clone()).unwrap_or_default();
        let outer = primary.scope.class.as_ref().map(|class| class.fingerprint);
        let nameless = name.is_empty().then(|| primary.item.id());
        let template = digest((&primary.scope.namespace, outer, &name, nameless));
        let arguments = match arguments {
            Some(arguments) => self.complete_arguments(primary, arguments),
            None => vec![Argument::Unknown; primary.head.tree.template_parameters().len()],
        };
        if arguments.iter().any(|argument| matches!(argument, Argument::Type(Type::Invalid))) {
            return Type::Invalid;
        }
        let mut fingerprint = Fingerprint::of_instance(template, &arguments);
        fingerprint.is_exact &= outer.is_none_or(|outer| outer.is_exact);
        Type::Class(Rc::new(Class { name, template, arguments, fingerprint, declarations }))
    }

    /// The class that `found` defines, as its own members see it: with its template's parameters unknown.
    pub(super) fn class_as_written(&mut self, found: &Found) -> Type {
        if !found.head.tree.templates.is_empty() || class_of(found).is_some_and(|class| class.name.is_qualified()) {
            let name = class_of(found).map(|class| class.name.last.text.clone()).unwrap_or_default();
            let template = digest(("as written", found.item.id()));
            let fingerprint = Fingerprint { hash: template, is_exact: false };
            let parameters = found.head.tree.template_parameters();
            let definition = Definition { found: found.clone(), bindings: bindings(parameters, &[]).into() };
            self.memory.definitions.insert(template, Some(Rc::new(definition)));
            let arguments = vec![Argument::Unknown; parameters.len()];
            return Type::Class(Rc::new(Class {
                name,
                template,
                arguments,
                fingerprint,
                declarations: vec![found.clone()],
            }));
        }
        self.class_type(vec![found.clone()], None)
    }

    /// `None` if the class is only declared, or if we cannot tell which specialization it is.
    pub(super) fn definition(&mut self, class: &Rc<Class>) -> Option<Rc<Definition>> {
        if let Some(known) = self.memory.definitions.get(&class.fingerprint.hash) {
            return known.clone();
        }
        self.memory.definitions.insert(class.fingerprint.hash, None);
        let definition = self.rehearse(|walker| walker.choose_definition(class)).map(Rc::new);
        self.memory.definitions.insert(class.fingerprint.hash, definition.clone());
        definition
    }

    fn choose_definition(&mut self, class: &Class) -> Option<Definition> {
        let (mut primaries, mut matching, mut has_auto) = (Vec::new(), Vec::new(), false);
        for found in class.declarations.iter().filter(|found| class_of(found).is_some_and(|class| class.is_defined)) {
            let parameters = found.head.tree.template_parameters();
            let Some(pattern) = pattern(found) else {
                has_auto |= parameters.iter().any(|one| matches!(one.value_type, Some(TypeName::Auto)));
                primaries
                    .push(Definition { found: found.clone(), bindings: bindings(parameters, &class.arguments).into() });
                continue;
            };
            match self.specialization_for(found, pattern, &class.arguments) {
                (Certainty::Yes, arguments) if found.certainty == Certainty::Yes => {
                    matching
                        .push(Definition { found: found.clone(), bindings: bindings(parameters, &arguments).into() });
                }
                (Certainty::No, _) => {}
                _ => return None,
            }
        }
        // For `template <auto>`, `1` and `true` differ, and we compare only numbers.
        if has_auto && !matching.is_empty() {
            return None;
        }
        // One with no parameters left is the most special. Partial ones we do not order.
        if matching.len() > 1 {
            matching.retain(|definition| definition.bindings.is_empty());
            return matching.pop();
        }
        matching.pop().or_else(|| primaries.pop().filter(|_| primaries.is_empty()))
    }

    /// Whether a specialization applies to the `actual` arguments of its template, and its own arguments if so.
    pub(super) fn specialization_for(
        &mut self,
        found: &Found,
        pattern: &[TemplateArgument],
        actual: &[Argument],
    ) -> (Certainty, Vec<Argument>) {
        let parameters = found.head.tree.template_parameters();
        let mut deduction = Deduction::new(parameters, &[]);
        if !pattern.iter().zip(actual).all(|(pattern, actual)| deduction.argument(pattern, actual)) {
            return (Certainty::No, Vec::new());
        }
        let arguments: Vec<Argument> = deduction.into_arguments().into_iter().map(Option::unwrap_or_default).collect();
        let Substituted { result: written, may_fail } = self.substituting(|walker| {
            walker.at_declaration(found, &bindings(parameters, &arguments), |walker| walker.template_arguments(pattern))
        });
        let has_concept = |(parameter, argument): (&ast::TemplateParameter, &Argument)| {
            parameter.value_type.is_some() && matches!(argument, Argument::Type(_))
        };
        let is_plain = written.len() == actual.len()
            && !parameters.iter().zip(&arguments).any(has_concept)
            && (!may_fail || parameters.is_empty())
            && !found.head.tree.is_constrained
            && parameters.iter().all(|one| !one.is_pack);
        let mut applies = if is_plain { Certainty::Yes } else { Certainty::Maybe };
        for (written, actual) in written.iter().zip(actual) {
            let is_same =
                if matches!(written, Argument::Type(Type::Invalid)) { Some(false) } else { written.is_same(actual) };
            applies = applies.min(is_same.map_or(Certainty::Maybe, Certainty::from));
        }
        (applies, arguments)
    }

    pub(super) fn bases(&mut self, class: &Rc<Class>) -> Rc<[Type]> {
        if let Some(known) = self.memory.bases.get(&class.fingerprint.hash) {
            return known.clone();
        }
        self.memory.bases.insert(class.fingerprint.hash, Rc::new([]));
        let Some(definition) = self.definition(class) else { return Rc::new([]) };
        let written = class_of(&definition.found).map_or(&[][..], |class| &class.bases);
        let bases: Rc<[Type]> = self.at_declaration(&definition.found, &definition.bindings, |walker| {
            written.iter().map(|base| walker.type_of(base)).collect()
        });
        if self.is_to_be_walked_again() {
            self.memory.bases.remove(&class.fingerprint.hash);
        } else {
            self.memory.bases.insert(class.fingerprint.hash, bases.clone());
        }
        bases
    }

    /// The declarations of `name` between the class's own braces, friends too. `None` if that cannot be told.
    pub(super) fn member_declarations(&mut self, class: &Rc<Class>, name: &str) -> Option<Vec<Found>> {
        let item = self.definition(class)?.found.item.clone();
        let (outline, scope) = (&item.code().outline, Self::class_scope(class));
        let mut declarations = Vec::new();
        let is_member = |position: &&usize| {
            let mut outwards =
                std::iter::successors(outline.items[**position].class, |class| outline.items[*class].class);
            // The members of an anonymous union are those of the class around it.
            outwards.find(|class| *class == item.position || !outline.items[*class].names.is_empty())
                == Some(item.position)
        };
        for &position in outline.named(name).iter().filter(is_member) {
            declarations.extend(self.declarations_in(&item.sibling(position), name, &scope)?);
        }
        Some(declarations)
    }

    pub(super) fn friends(&mut self, class: &Rc<Class>, name: &str) -> Vec<Found> {
        let mut declarations = self.member_declarations(class, name).unwrap_or_default();
        declarations.retain(|found| found.function().is_some_and(|function| function.is_friend));
        declarations
    }

    /// `None` if the class certainly has no such member of its own.
    fn own_member(&mut self, class: &Rc<Class>, name: &str, arguments: Option<&[Argument]>) -> Option<Meaning> {
        if name == class.name {
            let of = if arguments.is_some() {
                self.class_type(class.declarations.clone(), arguments)
            } else {
                Type::Class(class.clone())
            };
            return Some(Meaning::Type(of));
        }
        let Some(mut declarations) = self.member_declarations(class, name) else { return Some(Meaning::Unknown) };
        declarations.retain(|found| found.function().is_none_or(|function| !function.is_friend));
        (!declarations.is_empty()).then(|| self.meaning_with_outliers(declarations, name, arguments))
    }

    /// What `name` means after `T::` or `object.`. `None` if the type certainly has no such member.
    pub(super) fn member_of(&mut self, of: &Type, name: &str, arguments: Option<&[Argument]>) -> Option<Meaning> {
        match of.bare() {
            Type::Class(class) => {
                self.own_member(class, name, arguments).or_else(|| unambiguous(self.in_bases(class, name, arguments)))
            }
            Type::Enum(found) => Some(self.enumerator(found, name).map(Meaning::Value).unwrap_or_default()),
            Type::Standard(standard) => Some(standard.member(name)),
            Type::Toolkit(record) => self.toolkit_member(record, name),
            Type::Invalid => Some(Meaning::Type(Type::Invalid)),
            _ => Some(Meaning::Unknown),
        }
    }

    /// What an unqualified name finds in the class that it stands in.
    pub(super) fn member_from_within(
        &mut self,
        class: &Rc<Class>,
        name: &str,
        arguments: Option<&[Argument]>,
    ) -> Option<Meaning> {
        if let Some(own) = self.own_member(class, name, arguments) {
            return Some(own);
        }
        // C++ does not look into a base that rests on a template's parameter, and most bases of templates do.
        let is_template = self.definition(class)?.found.item.is_template();
        // A base from a header that we have not read is taken to hide nothing.
        let mut inherited = self.in_bases(class, name, arguments);
        inherited.retain(|meaning| !matches!(meaning, Meaning::Unknown));
        if is_template { inherited.pop().map(|_| Meaning::Unknown) } else { unambiguous(inherited) }
    }

    /// What the name means in each base that may have it.
    fn in_bases(&mut self, class: &Rc<Class>, name: &str, arguments: Option<&[Argument]>) -> Vec<Meaning> {
        let bases = self.bases(class);
        bases.iter().filter_map(|base| self.deeper(|walker| walker.member_of(base, name, arguments))).collect()
    }
}

/// What a name means that several bases may have. In code that builds, only one has it, or one hides the others'.
fn unambiguous(mut meanings: Vec<Meaning>) -> Option<Meaning> {
    if meanings.len() <= 1 {
        return meanings.pop();
    }
    // Another base may supply a field that the toolkit's structure has lost.
    meanings.retain(|meaning| !matches!(meaning, Meaning::Field(_) | Meaning::Unknown));
    Some(if meanings.len() == 1 { meanings.remove(0) } else { Meaning::Unknown })
}
