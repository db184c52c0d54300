//! A class may be defined or specialized outside its namespace or class, as in `template <> struct traits::Fast<float>`.

use cuda_lsp_syntax::cuda::ast::{Declaration, Name};

use super::deduction::bindings;
use super::lookup::as_namespace;
use super::walker::Walker;
use crate::entities::{Argument, Found, Meaning, Scope, Type};

/// The name of a class, or of a variable's specialization.
fn name_of(found: &Found) -> Option<&Name> {
    match found.declaration() {
        _ if found.head.tree.is_instantiation => None,
        Declaration::Class(class) => Some(&class.name),
        Declaration::Variable(variable) if found.item.is_template() => Some(&variable.name),
        _ => None,
    }
}

impl Walker<'_> {
    /// What the declarations of one name in one scope make it mean, together with those that stand outside the scope.
    pub(super) fn meaning_with_outliers(
        &mut self,
        mut declarations: Vec<Found>,
        name: &str,
        arguments: Option<&[Argument]>,
    ) -> Meaning {
        let may_have_outliers = |found: &&Found| match found.declaration() {
            Declaration::Variable(variable) => {
                found.item.is_template() && (variable.is_static || found.scope.class.is_none())
            }
            other => matches!(other, Declaration::Class(_)),
        };
        let Some(scope) = declarations.iter().find(may_have_outliers).map(|found| found.scope.clone()) else {
            return self.meaning_of(declarations, name, arguments);
        };
        for found in self.declarations_named(name).unwrap_or_default().iter() {
            let Some(written) = name_of(found).filter(|written| written.is_qualified()) else { continue };
            // `template <class T> const int Tile<T>::size;` only gives the member a place in memory.
            let is_specialization =
                written.last.arguments.is_some() || found.head.tree.templates.iter().any(Vec::is_empty);
            let is_class = matches!(found.declaration(), Declaration::Class(_));
            if !is_class && !is_specialization {
                continue;
            }
            match self.belongs_to(found, written, &scope) {
                Some(false) => {}
                Some(true) if is_class => declarations.push(Found { scope: scope.clone(), ..found.clone() }),
                _ => return Meaning::Unknown,
            }
        }
        self.meaning_of(declarations, name, arguments)
    }

    /// Whether the qualifiers of a declared name stand for the scope. `None` if that cannot be told.
    fn belongs_to(&mut self, found: &Found, name: &Name, scope: &Scope) -> Option<bool> {
        let unknown: Vec<_> = found.head.tree.templates.iter().flat_map(|list| bindings(list, &[])).collect();
        let owner = self.rehearse(|walker| walker.at_declaration(found, &unknown, |walker| walker.owner_of(name)));
        match (owner, &scope.class) {
            (None, class) => Some(class.is_none() && scope.namespace.is_empty()),
            (Some(Meaning::Type(owner)), Some(class)) => owner.is_same(&Type::Class(class.clone())),
            (Some(Meaning::Type(_)), None) => Some(false),
            (Some(owner), class) => Some(as_namespace(&owner)? == scope.namespace && class.is_none()),
        }
    }
}
