//! What the source says of kernels and their launches, as plain records that outlive the parse.

use std::path::PathBuf;

use cuda_lsp_model::{Presence, Span};

/// A kernel's definition.
#[derive(Clone, Debug)]
pub struct FunctionSite {
    /// Without its namespaces.
    pub name: String,
    pub span: Span,
    pub bounds: BoundsSite,
}

/// Where a kernel's `__launch_bounds__` can be edited.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum BoundsSite {
    /// The definition has none, and they would go to this offset.
    Absent(usize),
    /// The text from `__launch_bounds__` to its closing parenthesis, and that of each argument.
    Written { whole: Span, arguments: Vec<Span> },
    /// A macro, a directive or `__maxnreg__` is in the way.
    Hidden,
}

/// A template argument or the type of a parameter, as far as it is known.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Argument {
    /// `true` is 1.
    Number(i64),
    /// A built-in type or a pointer to one, without qualifiers: `unsigned int*`.
    Type(String),
    Unknown,
}

impl Argument {
    /// From the source's spelling of a type, or the demangler's.
    pub fn of_type(spelling: &str) -> Self {
        let is_qualifier = |word: &&str| matches!(*word, "" | "const" | "volatile") || word.contains("restrict");
        let words: Vec<&str> = spelling.split([' ', '*']).filter(|word| !is_qualifier(word)).collect();
        let name = match words[..] {
            [name @ ("float" | "double" | "int" | "char" | "bool")] => name,
            ["unsigned"] | ["unsigned", "int"] => "unsigned int",
            ["half" | "__half"] => "__half",
            _ => return Self::Unknown,
        };
        Self::Type(name.to_owned() + &"*".repeat(spelling.matches('*').count()))
    }

    /// Whether a parameter of this type may take the `pointer`.
    pub fn may_take(&self, pointer: &Self) -> bool {
        !matches!(self, Self::Type(name) if name.ends_with('*')) || self.may_equal(pointer)
    }

    pub fn may_equal(&self, other: &Self) -> bool {
        self == other || *self == Self::Unknown || *other == Self::Unknown
    }
}

/// One kernel or kernel template, however often it is declared.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Candidate {
    /// `lib::v1::k`: with inline namespaces, and without anonymous ones.
    pub qualified_name: String,
    /// `None` if it has a parameter pack.
    pub parameters: Option<Vec<Argument>>,
    /// The file that defines it. `None` if this compile only declares it.
    pub defined_in: Option<PathBuf>,
    /// From its `__launch_bounds__`, if every declaration has constant ones.
    pub most_threads: Option<i64>,
}

/// The kernel that a name in the source stands for.
#[derive(Clone, Debug, Default)]
pub struct Callee {
    /// The last part of the name. Empty for a variable that holds a kernel.
    pub name: String,
    /// It is one of these. Empty if that cannot be told.
    pub candidates: Vec<Candidate>,
    /// The leading ones. `None` if it is not known to be a template.
    pub template_arguments: Option<Vec<Argument>>,
    /// The types of a launch's leading arguments, as far as they are pointers. Other types convert too freely to tell.
    pub pointers: Vec<Argument>,
}

#[derive(Clone, Debug)]
pub struct LaunchSite {
    pub callee: Callee,
    /// The source file that the compiler is given.
    pub unit: PathBuf,
    pub span: Span,
    pub presence: Presence,
    /// Under an `if` or in a template, which may keep it from the GPUs that it does not suit.
    pub is_conditional: bool,
    /// All of its blocks must be resident at once.
    pub is_cooperative: bool,
    pub grid: [Option<i64>; 3],
    pub block: [Option<i64>; 3],
    /// Dynamic, in bytes.
    pub shared: Option<i64>,
    /// The dynamic shared memory that the file may opt in to for this kernel; `i64::MAX` if that is not a constant.
    pub opt_in: Option<i64>,
}

impl LaunchSite {
    pub fn threads(&self) -> Option<i64> {
        self.block.iter().try_fold(1i64, |product, axis| product.checked_mul((*axis)?))
    }
}

/// A kernel's name where it is not launched.
#[derive(Clone, Debug)]
pub struct Mention {
    pub callee: Callee,
    pub span: Span,
    pub kind: MentionKind,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MentionKind {
    /// A declaration that is no definition, and has `__launch_bounds__`.
    DeclaredWithBounds,
    /// Its address or its name goes to code that may launch it.
    HandedOn,
}
