//! What names stand for. Types, classes and scopes hold each other, so they are defined together.

use std::cell::Cell;
use std::rc::Rc;
use std::sync::Arc;

use cuda_lsp_model::Certainty;
use cuda_lsp_syntax::cuda::Parsed;
use cuda_lsp_syntax::cuda::ast::{self, At, Declaration, Head, Lambda};
use smol_str::SmolStr;

use crate::numbers::Number;
use crate::program::{Excerpt, ItemRef, Site};
use crate::values::{Sources, Value};

#[derive(Clone, Default)]
pub(crate) enum Type {
    #[default]
    Unknown,
    /// It cannot be formed, as `enable_if_t<false>` cannot.
    Invalid,
    Void,
    Null,
    Number(Number),
    /// An integer or an enum, and we do not know which.
    SomeInteger,
    Enum(Rc<Found>),
    Pointer(Rc<Self>),
    Array(Rc<Self>, Option<i128>),
    Const(Rc<Self>),
    Volatile(Rc<Self>),
    Reference(Rc<Self>),
    /// This type, perhaps with `const` or as a reference.
    Blurred(Rc<Self>),
    Class(Rc<Class>),
    /// By its name in the toolkit's headers.
    Toolkit(SmolStr),
    Standard(Rc<Standard>),
    Lambda(Rc<Closure>),
    Functions(Rc<Functions>),
}

/// A template's argument.
#[derive(Clone, Default)]
pub(crate) enum Argument {
    #[default]
    Unknown,
    Type(Type),
    Value(Operand),
}

/// Stands for a type in keys, and tells whether two types are the same.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Fingerprint {
    pub hash: u64,
    /// Nothing in the type is unknown.
    pub is_exact: bool,
}

/// A class of the project's, or an instantiation of its template.
pub(crate) struct Class {
    pub name: SmolStr,
    /// Equal for all instantiations of one template.
    pub template: u64,
    pub arguments: Vec<Argument>,
    pub fingerprint: Fingerprint,
    /// Its specializations too.
    pub declarations: Vec<Found>,
}

/// A container or trait of the standard library, such as `vector<int>`, or a `wmma::fragment`.
pub(crate) struct Standard {
    pub name: SmolStr,
    pub arguments: Vec<Argument>,
    pub fingerprint: Fingerprint,
}

/// The functions that a name stands for, with the template arguments after it.
pub(crate) struct Functions {
    pub overloads: Vec<Found>,
    pub arguments: Option<Vec<Argument>>,
}

pub(crate) struct Closure {
    pub identity: u64,
    pub lambda: Arc<Lambda>,
    pub text: Text,
    pub scope: Scope,
    pub captured: Vec<Binding>,
    pub opened: Vec<Namespace>,
    pub this: Option<Operand>,
    /// Of the function that it stands in.
    pub kind: BodyKind,
    pub is_for_device: bool,
    pub was_called: Cell<bool>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum BodyKind {
    /// No template, so the compiler looks up every name in it, used or not.
    Plain,
    /// A template as it is written, with its parameters unknown.
    Generic,
    /// A template with the arguments of one use.
    Instance,
}

/// The names of a namespace from the outermost on, without anonymous and inline ones.
pub(crate) type Namespace = Rc<[SmolStr]>;

/// Where a name is looked up, outside a function's own variables.
#[derive(Clone, Default)]
pub(crate) struct Scope {
    pub namespace: Namespace,
    pub class: Option<Rc<Class>>,
    /// A template's parameters.
    pub bindings: Rc<[Binding]>,
}

#[derive(Clone)]
pub(crate) struct Binding {
    pub name: SmolStr,
    pub meaning: Meaning,
}

/// One declaration of an item, as the cell at hand has it.
#[derive(Clone)]
pub(crate) struct Found {
    pub item: ItemRef,
    pub head: Parsed<Head>,
    /// Among the head's declarations.
    pub position: usize,
    /// The scope that it is declared in.
    pub scope: Scope,
    pub certainty: Certainty,
}

#[derive(Clone, Default)]
pub(crate) enum Meaning {
    #[default]
    Unknown,
    /// A local variable or parameter.
    Variable(Slot),
    Value(Operand),
    Type(Type),
    Namespace(Namespace),
    Functions(Rc<Functions>),
    /// A data member of this type, which each object has for itself.
    Member(Type),
    /// A field of one of the toolkit's structures, by its name in the index.
    Field(SmolStr),
    /// Not the project's, so the toolkit's or another library's. With its namespaces.
    Outside(SmolStr),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) struct Slot(pub usize);

/// What an expression gives.
#[derive(Clone, Default)]
pub(crate) struct Operand {
    pub of: Type,
    pub value: Value,
    pub place: Place,
}

/// What an assignment to an expression would change.
#[derive(Clone, Default)]
pub(crate) enum Place {
    #[default]
    None,
    Variable(Slot),
    /// The x, y or z of a local `dim3`.
    Axis(Slot, usize),
    /// Some part of one of these.
    Within(Rc<[Slot]>),
    /// What a pointer with these sources points to.
    Memory(Sources),
}

/// The way from the nodes of one tree back to the tokens.
#[derive(Clone)]
pub(crate) struct Text {
    pub excerpt: Rc<Excerpt>,
    pub positions: Arc<[u32]>,
    /// The cell whose tree it is, if a scout reads it for another than the view's.
    pub cell: Option<usize>,
}

impl Text {
    pub fn of<T>(item: &ItemRef, parsed: &Parsed<T>) -> Self {
        Self { excerpt: item.excerpt.clone(), positions: parsed.positions.clone(), cell: None }
    }

    pub fn token(&self, at: At) -> usize {
        self.positions[at as usize] as usize
    }

    pub fn site(&self, at: At) -> Site {
        Site { excerpt: self.excerpt.clone(), token: self.token(at) }
    }
}

impl Found {
    pub fn declaration(&self) -> &Declaration {
        &self.head.tree.declarations[self.position]
    }

    pub fn function(&self) -> Option<&ast::Function> {
        if let Declaration::Function(function) = self.declaration() { Some(function) } else { None }
    }

    pub fn text(&self) -> Text {
        Text::of(&self.item, &self.head)
    }

    /// The token of its name.
    pub fn token(&self) -> usize {
        self.declaration().name().map_or(self.item.item().tokens.start, |name| self.head.token(name.at))
    }
}

impl Scope {
    pub fn with(&self, bindings: impl IntoIterator<Item = Binding>) -> Self {
        Self { bindings: bindings.into_iter().chain(self.bindings.iter().cloned()).collect(), ..self.clone() }
    }
}

impl Operand {
    pub fn new(of: Type, value: Value) -> Self {
        Self { of, value, place: Place::None }
    }

    pub fn of_type(of: Type) -> Self {
        Self::new(of, Value::Unknown)
    }

    pub fn truth(value: Value) -> Self {
        Self::new(Type::Number(Number::Bool), value)
    }
}

impl Place {
    /// The local variables that it may be a part of.
    pub fn slots(&self) -> &[Slot] {
        match self {
            Self::Variable(slot) | Self::Axis(slot, _) => std::slice::from_ref(slot),
            Self::Within(slots) => slots,
            Self::None | Self::Memory(_) => &[],
        }
    }

    /// The place of a member or an element.
    pub fn part(&self) -> Self {
        match self {
            Self::Variable(_) | Self::Axis(..) => Self::Within(self.slots().into()),
            other => other.clone(),
        }
    }
}

impl From<Argument> for Meaning {
    fn from(argument: Argument) -> Self {
        match argument {
            Argument::Unknown => Self::Unknown,
            Argument::Type(of) => Self::Type(of),
            Argument::Value(operand) => Self::Value(operand),
        }
    }
}
