//! What a name means: in blocks, templates, classes and namespaces, and through `using`.

use std::rc::Rc;

use cuda_lsp_model::api::Kind;
use cuda_lsp_model::{Certainty, device};
use cuda_lsp_syntax::cuda::ast::{Declaration, Head, Name, NamePart, TemplateArgument};
use cuda_lsp_syntax::cuda::{NamespacePath, Parsed, USING_NAMESPACE};
use smol_str::{SmolStr, format_smolstr};

use super::substitution::Substituted;
use super::walker::Walker;
use crate::entities::{Argument, Found, Functions, Meaning, Namespace, Operand, Scope, Type};
use crate::program::ItemRef;
use crate::sighting::TypeUse;
use crate::standard;
use crate::values::Value;

const MOST_QUALIFIERS: usize = 32;

pub(super) fn namespace_of(path: &NamespacePath) -> Namespace {
    path.iter().filter(|part| !part.is_transparent).map(|part| part.name.clone()).collect()
}

fn outside_name(namespace: &[SmolStr], name: &str) -> SmolStr {
    if namespace.is_empty() { name.into() } else { format_smolstr!("{}::{name}", namespace.join("::")) }
}

/// The namespace that a qualifier stands for, be it the project's or not.
pub(super) fn as_namespace(meaning: &Meaning) -> Option<Namespace> {
    match meaning {
        Meaning::Namespace(namespace) => Some(namespace.clone()),
        Meaning::Outside(name) => Some(name.split("::").map(SmolStr::from).collect()),
        _ => None,
    }
}

/// Whether a declaration brings `name` into the scope that it stands in.
fn declares(declaration: &Declaration, name: &str) -> bool {
    let is_enumerator = matches!(declaration, Declaration::Enum(of) if !of.is_scoped && of.enumerators.iter().any(|one| one.name.text == name));
    let is_directive = matches!(declaration, Declaration::UsingNamespace(_)) && name == USING_NAMESPACE;
    is_enumerator || is_directive || declaration.name().is_some_and(|own| own.text == name)
}

/// It defines what a class or another namespace declares, or instantiates it.
pub(super) fn is_second_declaration(found: &Found) -> bool {
    let is_qualified = match found.declaration() {
        Declaration::Function(function) => function.name.is_qualified(),
        Declaration::Variable(variable) => variable.name.is_qualified(),
        Declaration::Class(class) => class.name.is_qualified(),
        _ => false,
    };
    is_qualified || found.head.tree.is_instantiation
}

impl Walker<'_> {
    /// The declarations of `name` in an item. `None` if the cell has the item and it does not parse.
    pub(super) fn declarations_in(&self, item: &ItemRef, name: &str, scope: &Scope) -> Option<Vec<Found>> {
        let Some(head) = self.view.head(item).filter(|head| !head.tree.is_misread) else {
            let code = item.code();
            // An operator's name is several tokens.
            let spells_name = |word: &str| word == name || word == "operator" && name.starts_with(word);
            let is_there =
                |at: usize| spells_name(code.text(at)) && self.view.certainty(&code.tokens[at].presence).is_possible();
            return (!code.head_tokens(item.position).any(is_there)).then(Vec::new);
        };
        let mut declarations = Vec::new();
        for (position, declaration) in head.tree.declarations.iter().enumerate() {
            if declares(declaration, name) {
                declarations.push(self.found_at(item, &head, position, scope));
            }
        }
        Some(declarations)
    }

    /// One of the declarations of an item's head.
    pub(super) fn found_at(&self, item: &ItemRef, head: &Parsed<Head>, position: usize, scope: &Scope) -> Found {
        let (item, head, scope) = (item.clone(), head.clone(), scope.clone());
        let found = Found { item, head, position, scope, certainty: Certainty::Yes };
        Found { certainty: self.view.certainty(&found.item.code().tokens[found.token()].presence), ..found }
    }

    /// Those of every namespace. `None` if that cannot be told.
    pub(super) fn declarations_named(&mut self, name: &str) -> Option<Rc<[Found]>> {
        if let Some(known) = self.memory.declared.get(name) {
            return known.clone();
        }
        let collect = || {
            let mut all = Vec::new();
            for item in self.program.items_named(name)?.iter() {
                let scope = Scope { namespace: namespace_of(&item.item().namespace), ..Scope::default() };
                all.extend(self.declarations_in(item, name, &scope)?);
            }
            Some(Rc::from(all))
        };
        let all = collect();
        self.memory.declared.insert(name.into(), all.clone());
        all
    }

    /// What a whole name means, with its template arguments applied to a class or an alias.
    pub(super) fn meaning(&mut self, name: &Name) -> Meaning {
        if name.qualifiers.len() > MOST_QUALIFIERS {
            return Meaning::Unknown;
        }
        let mut owner = name.is_global.then(|| Meaning::Namespace(Namespace::default()));
        for qualifier in &name.qualifiers {
            owner = Some(self.part_meaning(owner.as_ref(), qualifier));
        }
        self.part_meaning(owner.as_ref(), &name.last)
    }

    fn part_meaning(&mut self, owner: Option<&Meaning>, part: &NamePart) -> Meaning {
        if let ("decltype", Some([TemplateArgument::Value(operand)])) = (part.text.as_str(), part.arguments.as_deref())
        {
            return Meaning::Type(self.decltype(operand));
        }
        let arguments = part.arguments.as_ref().map(|written| self.template_arguments(written));
        let meaning = self.deeper(|walker| match owner {
            None => walker.unqualified(part, arguments.as_deref()),
            Some(Meaning::Type(of)) => walker.member_of(of, &part.text, arguments.as_deref()).unwrap_or_default(),
            Some(owner) => as_namespace(owner)
                .map(|namespace| walker.qualified(&namespace, part, arguments.as_deref()))
                .unwrap_or_default(),
        });
        self.may_be_ill_formed |= matches!(meaning, Meaning::Unknown);
        match meaning {
            Meaning::Outside(name) => self.outside_meaning(name, part, arguments.unwrap_or_default()),
            own => {
                self.note_own(part);
                match own {
                    Meaning::Type(of) if self.frame.type_use > TypeUse::Alias => {
                        Meaning::Type(self.named_type(part.at, of))
                    }
                    other => other,
                }
            }
        }
    }

    fn unqualified(&mut self, part: &NamePart, arguments: Option<&[Argument]>) -> Meaning {
        if let Some(local) = self.frame.locals.get(&part.text) {
            return match (local, arguments) {
                (Meaning::Functions(functions), Some(arguments)) => Meaning::Functions(Rc::new(Functions {
                    overloads: functions.overloads.clone(),
                    arguments: Some(arguments.to_vec()),
                })),
                (Meaning::Outside(_), _) | (_, None) => local.clone(),
                _ => Meaning::Unknown,
            };
        }
        self.outwards_from(self.frame.scope.clone(), part, arguments)
    }

    fn outwards_from(&mut self, mut scope: Scope, part: &NamePart, arguments: Option<&[Argument]>) -> Meaning {
        loop {
            if let Some(binding) = scope.bindings.iter().find(|binding| binding.name == part.text) {
                // With arguments it is a parameter that stands for a template, which we do not follow.
                return if arguments.is_some() { Meaning::Unknown } else { binding.meaning.clone() };
            }
            let Some(class) = scope.class.take() else { break };
            let member = match self.member_from_within(&class, &part.text, arguments) {
                Some(field @ Meaning::Field(_)) => Some(field),
                Some(member) => return member,
                None => None,
            };
            let Some(definition) = self.definition(&class) else { return Meaning::Unknown };
            scope = definition.found.scope.with(definition.bindings.iter().cloned());
            if let Some(field) = member {
                // A release whose structure lacks the field looks further out.
                let has_no_rival = matches!(self.outwards_from(scope, part, arguments), Meaning::Outside(_));
                return if has_no_rival { field } else { Meaning::Unknown };
            }
        }
        let mut opened = self.frame.locals.opened.clone();
        for length in (0..=scope.namespace.len()).rev() {
            let namespace: Namespace = scope.namespace[..length].into();
            opened.extend(self.opened_in(&namespace).iter().cloned());
            // The names of an opened namespace count as those of the one that holds both it and this place.
            let mut visible = vec![namespace.clone()];
            visible.extend(opened.iter().filter(|other| other.starts_with(&namespace)).cloned());
            if let Some(meaning) = self.in_namespaces(&visible, part, arguments) {
                return meaning;
            }
        }
        // What the project adds to CUB's or Thrust's namespace sees their names too.
        let around = scope.namespace.first().filter(|name| matches!(name.as_str(), "cub" | "thrust"));
        opened.extend(around.map(|name| Namespace::from([name.clone()])));
        let through_using =
            opened.iter().map(|namespace| outside_name(namespace, &part.text)).find(|name| self.is_known_outside(name));
        Meaning::Outside(through_using.unwrap_or_else(|| part.text.clone()))
    }

    fn is_known_outside(&self, name: &str) -> bool {
        let is_standard = standard::unqualified(name).is_some_and(|name| standard::meaning(name, &[]).is_some());
        // `min` and its like are as likely CUDA's own, so of functions only those with a capital count, such as `LaneId`.
        let has_capital = || name.contains(|letter: char| letter.is_ascii_uppercase());
        let is_indexed = self.index().get(name).is_some_and(|entry| entry.kind != Kind::Function || has_capital());
        is_standard || is_indexed || !device::overloads(name).is_empty()
    }

    fn qualified(&mut self, namespace: &Namespace, part: &NamePart, arguments: Option<&[Argument]>) -> Meaning {
        let direct = self.in_namespaces(std::slice::from_ref(namespace), part, arguments);
        let through_using = || {
            let opened = self.opened_in(namespace);
            self.in_namespaces(&opened, part, arguments)
        };
        direct.or_else(through_using).unwrap_or_else(|| Meaning::Outside(outside_name(namespace, &part.text)))
    }

    /// `None` if none of them has the name.
    fn in_namespaces(
        &mut self,
        namespaces: &[Namespace],
        part: &NamePart,
        arguments: Option<&[Argument]>,
    ) -> Option<Meaning> {
        let Some(all) = self.declarations_named(&part.text) else { return Some(Meaning::Unknown) };
        let text = &self.frame.text;
        let here = text.excerpt.order(text.token(part.at));
        let is_visible = |found: &&Found| {
            // A class template's later specializations count, and a function's definition is looked for apart.
            let is_early_enough =
                matches!(found.declaration(), Declaration::Class(_)) || found.item.excerpt.order(found.token()) <= here;
            namespaces.contains(&found.scope.namespace) && !is_second_declaration(found) && is_early_enough
        };
        let visible: Vec<Found> = all.iter().filter(is_visible).cloned().collect();
        if !visible.is_empty() {
            return Some(self.meaning_with_outliers(visible, &part.text, arguments));
        }
        let inner = self.program.namespaces_named(&part.text);
        let is_inside = |path: &&NamespacePath| namespaces.contains(&namespace_of(&path[..path.len() - 1].into()));
        inner.iter().find(is_inside).map(|path| Meaning::Namespace(namespace_of(path)))
    }

    /// The namespaces that `using namespace` opens in one, directly or through each other.
    pub(super) fn opened_in(&mut self, namespace: &Namespace) -> Rc<[Namespace]> {
        if let Some(known) = self.memory.opened.get(namespace) {
            return known.clone();
        }
        self.memory.opened.insert(namespace.clone(), Rc::new([]));
        let mut opened: Vec<Namespace> = Vec::new();
        for found in self.declarations_named(USING_NAMESPACE).unwrap_or_default().iter() {
            let Declaration::UsingNamespace(name) = found.declaration() else { continue };
            if found.scope.namespace != *namespace {
                continue;
            }
            let Some(other) =
                as_namespace(&self.rehearse(|walker| walker.at_declaration(found, &[], |walker| walker.meaning(name))))
            else {
                continue;
            };
            for one in [other.clone()].iter().chain(self.opened_in(&other).iter()) {
                if !opened.contains(one) {
                    opened.push(one.clone());
                }
            }
            // The next directive may name a namespace within this one.
            self.memory.opened.insert(namespace.clone(), opened.as_slice().into());
        }
        opened.into()
    }

    /// What the declarations of one name in one scope make it mean.
    pub(super) fn meaning_of(
        &mut self,
        declarations: Vec<Found>,
        name: &str,
        arguments: Option<&[Argument]>,
    ) -> Meaning {
        let mut functions = Vec::new();
        let mut classes = Vec::new();
        let mut others = Vec::new();
        for found in declarations {
            match found.declaration() {
                Declaration::Function(_) => functions.push(found),
                Declaration::Class(_) => classes.push(found),
                _ => match self.single_meaning(&found, name, arguments) {
                    Meaning::Functions(more) => functions.extend(more.overloads.iter().cloned()),
                    other => others.push(other),
                },
            }
        }
        if !functions.is_empty() {
            // A `using` declaration may bring in functions that we cannot see.
            if others.iter().any(|other| matches!(other, Meaning::Unknown)) {
                return Meaning::Unknown;
            }
            return Meaning::Functions(Rc::new(Functions {
                overloads: functions,
                arguments: arguments.map(<[Argument]>::to_vec),
            }));
        }
        // `typedef struct S {…} S;` declares one type twice.
        if !classes.is_empty() && others.iter().all(|other| matches!(other, Meaning::Type(_))) {
            return Meaning::Type(self.class_type(classes, arguments));
        }
        others.into_iter().reduce(agreed).unwrap_or_default()
    }

    fn single_meaning(&mut self, found: &Found, name: &str, arguments: Option<&[Argument]>) -> Meaning {
        let mut key = crate::values::digest((
            found.item.id(),
            found.position,
            name,
            found.scope.class.as_ref().map(|class| class.fingerprint),
        ));
        key = crate::entities::Fingerprint::of_instance(key, arguments.unwrap_or_default()).hash;
        if let Some(known) = self.memory.meanings.get(&key) {
            self.may_be_ill_formed |= self.memory.doubted_aliases.contains(&key);
            return known.clone();
        }
        self.memory.meanings.insert(key, Meaning::Unknown);
        let Substituted { result: meaning, may_fail } =
            self.substituting(|walker| walker.declared_meaning(found, name, arguments));
        // A mistake in anything but an alias template stops the build, and strikes no template off.
        if may_fail && arguments.is_some() && matches!(meaning, Meaning::Type(_)) {
            self.may_be_ill_formed = true;
            self.memory.doubted_aliases.insert(key);
        }
        if self.is_to_be_walked_again() {
            self.memory.meanings.remove(&key);
        } else {
            self.memory.meanings.insert(key, meaning.clone());
        }
        meaning
    }

    fn declared_meaning(&mut self, found: &Found, name: &str, arguments: Option<&[Argument]>) -> Meaning {
        let parameters = found.head.tree.template_parameters();
        let bound = self.complete_arguments(found, arguments.unwrap_or_default());
        let bindings = super::deduction::bindings(parameters, &bound);
        self.at_declaration(found, &bindings, |walker| match found.declaration() {
            Declaration::Alias { of, .. } => {
                Meaning::Type(walker.using_type_as(TypeUse::Alias, |walker| walker.declared_type(found, of)))
            }
            Declaration::Variable(variable) if variable.name.last.arguments.is_some() => Meaning::Unknown,
            // These brackets are comparisons.
            Declaration::Variable(_) | Declaration::Enum(_) if arguments.is_some() && parameters.is_empty() => {
                Meaning::Unknown
            }
            Declaration::Variable(variable) => walker.outer_variable(found, variable),
            Declaration::Enum(of) if of.name.text == name => Meaning::Type(Type::Enum(Rc::new(found.clone()))),
            Declaration::Enum(_) => walker.enumerator(found, name).map(Meaning::Value).unwrap_or_default(),
            Declaration::UsingName(target) | Declaration::NamespaceAlias { of: target, .. } => {
                walker.used_name(target, arguments)
            }
            _ => Meaning::Unknown,
        })
    }

    /// What `using a::b;` brings in, with the template arguments of a later use.
    pub(super) fn used_name(&mut self, target: &Name, arguments: Option<&[Argument]>) -> Meaning {
        let Some((last, qualifiers)) = target.qualifiers.split_last() else {
            return self.rehearse(|walker| walker.meaning(target));
        };
        let owner = Name { is_global: target.is_global, qualifiers: qualifiers.to_vec(), last: last.clone() };
        match self.meaning(&owner) {
            Meaning::Type(of) => self.member_of(&of, &target.last.text, arguments).unwrap_or_default(),
            owner => as_namespace(&owner)
                .map(|namespace| self.qualified(&namespace, &target.last, arguments))
                .unwrap_or_default(),
        }
    }
}

/// What a name means if either of two declarations may be the one.
fn agreed(first: Meaning, second: Meaning) -> Meaning {
    match (first, second) {
        (Meaning::Type(first), Meaning::Type(second)) if first.is_same(&second) == Some(true) => Meaning::Type(first),
        (Meaning::Value(first), Meaning::Value(second)) if first.of.is_same(&second.of) == Some(true) => {
            let is_input = matches!(first.value, Value::Varying(_));
            Meaning::Value(if is_input { first } else { Operand::new(first.of, first.value.join(&second.value)) })
        }
        (Meaning::Member(first), Meaning::Member(second)) if first.is_same(&second) == Some(true) => {
            Meaning::Member(first)
        }
        (Meaning::Outside(first), Meaning::Outside(second)) if first == second => Meaning::Outside(first),
        (Meaning::Namespace(first), Meaning::Namespace(second)) if first == second => Meaning::Namespace(first),
        _ => Meaning::Unknown,
    }
}
