//! What the source says of kernels and their launches, as plain records that outlive the parse.

use std::path::PathBuf;

use cuda_lsp_model::hardware::{DEFAULT_SHARED, MOST_THREADS};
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

    /// Whether no pair of them is known to differ.
    pub fn agree(some: &[Self], others: &[Self]) -> bool {
        some.iter().zip(others).all(|(one, other)| one == other || *one == Self::Unknown || *other == Self::Unknown)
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

impl Candidate {
    fn may_equal(&self, other: &Self) -> bool {
        let parameters = self.parameters.as_ref().zip(other.parameters.as_ref());
        self.qualified_name == other.qualified_name
            && parameters.is_none_or(|(own, others)| own.len() == others.len() && Argument::agree(own, others))
    }
}

/// The kernel that a name in the source stands for.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Callee {
    /// The last part of the name. Empty for a variable that holds a kernel.
    pub name: String,
    /// It is one of these. Empty if that cannot be told.
    pub candidates: Vec<Candidate>,
    /// The leading ones. `None` if it is not known to be a template.
    pub template_arguments: Option<Vec<Argument>>,
}

impl Callee {
    /// Whether this compile defines whatever it may stand for.
    pub fn is_defined_here(&self) -> bool {
        !self.candidates.is_empty() && self.candidates.iter().all(|candidate| candidate.defined_in.is_some())
    }

    /// Whether two names of one file may stand for the same kernel.
    pub fn may_equal(&self, other: &Self) -> bool {
        if self.name.is_empty() || other.name.is_empty() {
            return true;
        }
        let is_unknown = self.candidates.is_empty() || other.candidates.is_empty();
        let arguments = self.template_arguments.as_ref().zip(other.template_arguments.as_ref());
        self.name == other.name
            && (is_unknown
                || self.candidates.iter().any(|own| other.candidates.iter().any(|others| own.may_equal(others))))
            && arguments.is_none_or(|(own, others)| Argument::agree(own, others))
    }

    /// The most threads that the launch bounds of any candidate allow.
    pub fn most_threads(&self) -> Option<i64> {
        let bounds: Option<Vec<i64>> = self.candidates.iter().map(|candidate| candidate.most_threads).collect();
        bounds?.into_iter().max()
    }
}

/// What may keep a launch or an opt-in from the GPUs that it does not suit.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Guard {
    None,
    /// A loop or a template, which may run otherwise on another GPU.
    Indirect,
    /// An `if` or its like, which may ask what the GPU is.
    Test,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct LaunchSite {
    pub callee: Callee,
    /// The source file that the compiler is given.
    pub unit: PathBuf,
    pub span: Span,
    pub presence: Presence,
    pub guard: Guard,
    /// All of its blocks must be resident at once.
    pub is_cooperative: bool,
    pub grid: [Option<i64>; 3],
    pub block: [Option<i64>; 3],
    /// Dynamic, in bytes.
    pub shared: Option<i64>,
    /// The integers among them. Empty if their number is not known.
    pub arguments: Vec<Option<i64>>,
    /// The dynamic shared memory that the file may opt in to for this kernel; `i64::MAX` if that is not a constant.
    pub opt_in: Option<i64>,
}

impl LaunchSite {
    pub fn threads(&self) -> Option<i64> {
        self.block.iter().try_fold(1i64, |product, axis| product.checked_mul((*axis)?))
    }

    /// Whether the source alone shows a size that not every GPU takes without more ado. It may take too many.
    pub fn is_unusual(&self) -> bool {
        let most_threads = self.callee.most_threads().unwrap_or(i64::MAX).min(MOST_THREADS.into());
        self.shared > Some(DEFAULT_SHARED.into())
            || self.threads() > Some(most_threads)
            || self.grid.iter().chain(&self.block).flatten().any(|size| !(1..=u16::MAX.into()).contains(size))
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
