//! What a build does with one release of the toolkit.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use cuda_lsp_model::{Release, Span};

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Evaluation {
    /// All the releases for which the build does just this.
    pub releases: Vec<Release>,
    pub commands: Vec<Command>,
    pub uses: Vec<Use>,
    pub problems: Vec<Problem>,
    /// Settings without which the build compiles no CUDA, and which we took as made: `GGML_CUDA=ON`.
    pub assumed: Vec<String>,
    /// It may fetch CUB, Thrust or libcu++, which then stand in for the toolkit's.
    pub downloads_cccl: bool,
}

impl Evaluation {
    /// For releases with which the build stops at `place`, and so compiles nothing.
    pub(crate) fn stopped(releases: Vec<Release>, place: Place) -> Self {
        Self { releases, uses: vec![Use { used: Used::Stop, place, reach: Reach::Certain }], ..Self::default() }
    }

    /// One for each run of commands that differ only in their source, as those of a target mostly do.
    pub fn distinct_commands(&self) -> impl Iterator<Item = &Command> {
        let is_alike = |one: &Command, other: &Command| {
            (one.compiler, one.reach) == (other.compiler, other.reach) && one.words == other.words
        };
        self.commands.chunk_by(is_alike).map(|alike| &alike[0])
    }

    /// For one that a plain build may not come to.
    pub fn make_uncertain(&mut self) {
        self.commands.iter_mut().for_each(|command| command.reach = Reach::Maybe);
        self.uses.iter_mut().for_each(|used| used.reach = Reach::Maybe);
    }
}

/// Bytes of a build file's text.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Place {
    pub file: Arc<Path>,
    pub span: Span,
}

/// Whether a plain build, with every option at its default, gets there.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Reach {
    /// It rests on something that we cannot know, such as a command's output.
    Maybe,
    Certain,
}

/// One compile of one source.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Command {
    /// Absolute.
    pub source: PathBuf,
    /// What relative paths among the words start from.
    pub directory: PathBuf,
    pub compiler: Compiler,
    /// The arguments as the compiler gets them, after any shell, without the compiler's name and the sources.
    /// The sources of one target often share them.
    pub words: Arc<[Word]>,
    /// The target or extension that it is for, and where the build gives it this source.
    pub target: String,
    pub place: Place,
    pub reach: Reach,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Compiler {
    Nvcc,
    /// gcc, clang or their kin.
    Host,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Word {
    /// `None` stands for any number of arguments that we cannot know.
    pub text: Option<String>,
    /// The text that says the most about it: for `-gencode=arch=compute_70,code=sm_70` the `70` in a list of
    /// architectures. `None` for what the build system adds by itself.
    pub place: Option<Place>,
    pub reach: Reach,
    /// It is certain, or the build is likelier to pass it than not.
    pub is_likely: bool,
}

impl Word {
    pub const UNKNOWN: Self = Self { text: None, place: None, reach: Reach::Maybe, is_likely: false };

    pub fn new(text: Option<String>, place: Option<Place>, reach: Reach) -> Self {
        Self { text, place, reach, is_likely: reach == Reach::Certain }
    }
}

/// Something that a release may lack, which the build asks for whether or not a command comes of it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Use {
    pub used: Used,
    pub place: Place,
    pub reach: Reach,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Used {
    /// An argument for nvcc, such as `-arch=sm_70`.
    Argument(String),
    /// A CMake target such as `CUDA::nvToolsExt`.
    Target(String),
    /// Something for which nvcc refuses a command, though its words do not show it.
    Refused(String),
    /// The build stops itself here with these releases, and accepts others.
    Stop,
}

/// Why a file, or a part of it, could not be evaluated.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Problem {
    pub place: Place,
    pub message: String,
}
