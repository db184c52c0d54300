//! One file's code, with the declarations of its headers at hand.

use std::cell::RefCell;
use std::rc::Rc;
use std::sync::Arc;

use cuda_lsp_model::{Presence, Span};
use rustc_hash::FxHashMap;
use smol_str::SmolStr;

use super::{Code, Declaration, DeclarationKind, Function};
use crate::Source;
use crate::limits::Refusal;
use crate::preprocess::{Unit, Visit};

/// A declaration, and the code that its token positions refer to.
#[derive(Clone)]
pub struct Declared {
    pub code: Rc<Code>,
    pub declaration: Declaration,
}

impl Declared {
    pub fn presence(&self) -> &Presence {
        &self.code.tokens[self.declaration.name].presence
    }

    pub fn function(&self) -> Option<&Function> {
        self.code.function_at(self.declaration.name).filter(|function| function.name == self.declaration.name)
    }

    pub fn is_member(&self) -> bool {
        let record = self.code.record_at(self.declaration.name);
        let outer =
            record.and_then(|record| if record.is_enum { self.code.record_at(record.open) } else { Some(record) });
        outer.is_some() && !self.declaration.is_local
    }
}

/// A visit of the unit, and a part of its text.
type Stretch = (usize, Span);

pub struct Program<'a> {
    pub unit: Unit<'a>,
    /// The file in focus: the one that the unit starts from, or one of its headers.
    pub code: Rc<Code>,
    focus: usize,
    excerpts: RefCell<FxHashMap<Stretch, Option<Rc<Code>>>>,
    declared: RefCell<FxHashMap<SmolStr, Rc<[Declared]>>>,
}

impl<'a> Program<'a> {
    /// `focus` indexes [`Unit::visits`].
    pub fn new(unit: Unit<'a>, focus: usize) -> Result<Self, Refusal> {
        let code = Code::new(unit.tokens(focus, 0..unit.visits[focus].source.text.len())?)?.into();
        Ok(Self { unit, code, focus, excerpts: Default::default(), declared: Default::default() })
    }

    pub fn visit(&self) -> &Visit {
        &self.unit.visits[self.focus]
    }

    pub fn source(&self) -> &Arc<Source> {
        &self.visit().source
    }

    fn excerpt(&self, visit: usize, span: &Span) -> Option<Rc<Code>> {
        let expand = || Some(Code::new(self.unit.tokens(visit, span.clone()).ok()?).ok()?.into());
        self.excerpts.borrow_mut().entry((visit, span.clone())).or_insert_with(expand).clone()
    }

    /// How many places in the headers declare `name`. Cheaper than reading them.
    pub fn header_declarations(&self, name: &str) -> usize {
        self.headers().map(|(_, visit)| visit.source.definitions().spans(name).len()).sum()
    }

    fn headers(&self) -> impl Iterator<Item = (usize, &Visit)> {
        self.unit.visits.iter().enumerate().filter(|(position, _)| *position != self.focus)
    }

    /// Whether the file or one of its headers adds to a namespace.
    pub fn opens_namespace(&self, name: &str) -> bool {
        self.unit.visits.iter().any(|visit| visit.source.definitions().namespaces.contains(name))
    }

    /// Every declaration of `name` outside functions, members too, in the file and its headers.
    pub fn declared(&self, name: &str) -> Rc<[Declared]> {
        if let Some(known) = self.declared.borrow().get(name) {
            return known.clone();
        }
        let mut codes = vec![self.code.clone()];
        for (position, visit) in self.headers() {
            codes.extend(visit.source.definitions().spans(name).iter().filter_map(|span| self.excerpt(position, span)));
        }
        let mut found = Vec::new();
        for code in &codes {
            let outer =
                code.declarations_of(name).filter(|d| !d.is_local && d.kind != DeclarationKind::TemplateParameter);
            found.extend(outer.map(|declaration| Declared { code: code.clone(), declaration: declaration.clone() }));
        }
        self.declared.borrow_mut().entry(name.into()).or_insert(found.into()).clone()
    }

    /// What an unqualified `name` may mean at the token `at`.
    pub fn resolve(&self, code: &Rc<Code>, name: &str, at: usize) -> Vec<Declared> {
        let here = |declaration: &Declaration| Declared { code: code.clone(), declaration: declaration.clone() };
        let locals = code.locals(name, at);
        if !locals.is_empty() {
            return locals.into_iter().map(here).collect();
        }
        let classes: Vec<_> = std::iter::successors(code.record_at(at), |record| code.record_at(record.open)).collect();
        let of_class = |found: &&Declaration| match found.kind {
            DeclarationKind::TemplateParameter => {
                classes.iter().any(|class| (class.tokens.start..class.open).contains(&found.name))
            }
            _ => {
                !found.is_local
                    && classes.iter().any(|class| code.record_at(found.name).is_some_and(|r| r.open == class.open))
            }
        };
        let members: Vec<_> = code.declarations_of(name).take(200).filter(of_class).map(here).collect();
        if !members.is_empty() {
            return members;
        }
        // A method may also see members that it inherits, or those of a class that is defined elsewhere.
        let is_method = code.function_at(at).is_some_and(|f| f.is_in_class || code.before(f.name) == "::");
        self.declared(name).iter().take(200).filter(|found| is_method || !found.is_member()).cloned().collect()
    }
}
