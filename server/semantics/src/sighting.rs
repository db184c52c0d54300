//! What a walk comes across that a rule may ask about.

use std::rc::Rc;

use cuda_lsp_model::Certainty;
use cuda_lsp_syntax::cuda::Tokens;
use smol_str::SmolStr;

use crate::entities::{Argument, Found, Operand, Type};
use crate::program::{ItemRef, Site};
use crate::values::Value;

pub(crate) struct Sighting {
    pub site: Site,
    pub subject: Subject,
    /// How surely the front end looks the name up here.
    pub looked_up: Certainty,
    pub context: Context,
}

/// How the walk came to a function or a statement.
#[derive(Clone)]
pub(crate) struct Context {
    /// How surely the front end gets here from where the walk began.
    pub instantiated: Certainty,
    /// How surely the code is left after the compiler has dropped what cannot run.
    pub reached: Certainty,
    pub side: Side,
    pub is_in_branch: bool,
    /// The last call on the way.
    pub call: Option<Rc<Call>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Side {
    Host,
    /// In a device function that the walk began at.
    Device,
    /// In a kernel, or below one.
    Kernel,
}

pub(crate) struct Call {
    pub site: Site,
    pub callee: SmolStr,
    /// It names a kernel, so the calls before it ran on the host.
    pub is_launch: bool,
    pub caller: Option<Rc<Self>>,
}

impl Drop for Call {
    /// In a loop, since a chain can be far longer than the stack is deep.
    fn drop(&mut self) {
        let mut next = self.caller.take();
        while let Some(mut call) = next.and_then(Rc::into_inner) {
            next = call.caller.take();
        }
    }
}

pub(crate) enum Subject {
    /// A name that the toolkit has too, and that means something of the project's here.
    Own,
    Outside(OutsideName),
    /// By its name in the index.
    Field(SmolStr),
    Asm,
    Launch(Launched),
    /// A kernel is named as a value, and goes to code that may launch it.
    KernelAddress(Vec<NamedKernel>),
    /// A kernel's declaration that is no definition, and has `__launch_bounds__`.
    BoundedDeclaration(NamedKernel),
    /// A kernel's dynamic shared memory is raised, or may be.
    OptIn {
        kernels: Vec<NamedKernel>,
        bytes: Value,
    },
}

#[derive(Default)]
pub(crate) struct OutsideName {
    /// With its namespaces. An operator is `operator+`.
    pub name: SmolStr,
    pub template_arguments: Vec<Argument>,
    /// `None` if it is not called, or their number is not known.
    pub arguments: Option<Vec<Operand>>,
    pub written: Vec<WrittenArgument>,
    /// It is found only through `using namespace`.
    pub is_through_using: bool,
    /// For a `wmma::fragment`.
    pub usage: TypeUse,
}

/// How much code needs of a type that it names, the least first.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum TypeUse {
    /// Nothing, until the alias is used.
    Alias,
    /// A pointer, a reference, a template's argument or a mere declaration, whose users may need the definition.
    Indirect,
    /// An object, unless it is an array.
    Parameter,
    #[default]
    Object,
}

impl TypeUse {
    pub fn needs_definition(self) -> bool {
        self >= Self::Parameter
    }

    /// What the code needs of an array's elements.
    pub fn of_elements(self) -> Self {
        if self == Self::Parameter { Self::Indirect } else { self }
    }
}

pub(crate) struct WrittenArgument {
    pub tokens: Tokens,
    pub is_repeatable: bool,
}

pub(crate) struct Launched {
    /// For a kernel that the project does not declare. Empty for any other.
    pub name: SmolStr,
    /// Those that it may mean. Empty if that is unknown.
    pub kernels: Vec<NamedKernel>,
    pub grid: [Value; 3],
    pub block: [Value; 3],
    pub shared: Value,
    pub arguments: Vec<Value>,
    pub is_cooperative: bool,
}

/// A kernel, or one instantiation of its template, as a launch names it.
pub(crate) struct NamedKernel {
    pub declared: Found,
    pub definition: Option<ItemRef>,
    pub template_arguments: Vec<Argument>,
    pub parameters: Vec<Type>,
    /// From `__launch_bounds__`.
    pub most_threads: Value,
    /// Their second argument, if the definition has one.
    pub least_blocks: Value,
}
