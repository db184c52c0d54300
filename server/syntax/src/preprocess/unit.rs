//! A file with its headers, after the walk over their directives.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use cuda_lsp_model::api::{ApiIndex, Library};
use cuda_lsp_model::{Certainty, Matrix, Presence, Release, Span};

use rustc_hash::FxHashMap;

use super::branches::Branches;
use super::libraries::Libraries;
use super::macros::{Macros, Meaning};
use super::memo::Known;
use super::unread::UnreadHeaders;
use super::{Place, PlaceId, Token, Trail, Word};
use crate::Source;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Language {
    #[default]
    Cuda,
    Cxx,
    C,
}

/// What the unit's first file is.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Start {
    #[default]
    Source,
    /// A header that is read by itself, so that nothing is known of what comes before it.
    Header,
    /// Likewise, and the project includes it only in branches that no cell takes.
    UnusedHeader,
}

#[derive(Clone, Debug, Default)]
pub struct Options {
    pub start: Start,
    pub language: Language,
    /// `NAME` or `NAME=VALUE`.
    pub defines: Vec<String>,
    pub partial_defines: Vec<PartialDefine>,
    pub undefines: Vec<String>,
    /// Headers that the build includes before the file.
    pub pre_include: Vec<String>,
    /// `defines` is the build's own list, so other macros are probably not set.
    pub lists_every_define: bool,
    pub unread_build: Option<UnreadBuild>,
    /// The build passes `-rdc` or `-static-global-template-stub=false`.
    pub shares_kernel_templates: bool,
    /// The build gives the file to the host compiler, and names no include folder `cccl`.
    pub lacks_cccl_folder: bool,
    /// The build fetches its own CUB, Thrust and libcu++, whose version we do not know.
    pub downloads_cccl: bool,
}

/// A macro that the build passes only with some releases, or only probably.
#[derive(Clone, Debug, Hash)]
pub struct PartialDefine {
    /// `NAME` or `NAME=VALUE`.
    pub define: String,
    pub releases: Vec<Release>,
    pub certainty: Certainty,
}

/// The project has build files, and no compile command tells which macros they pass.
#[derive(Clone, Debug, Default, Hash)]
pub struct UnreadBuild {
    /// Names that their text sets.
    pub seems_to_define: Vec<String>,
}

/// Finds a project's own headers. Those of the toolkit and the system are not read: the tables stand for them.
pub trait Headers {
    fn find(&self, name: &str, is_quoted: bool, includer: &Path) -> Option<Arc<Source>>;
}

/// The code between two directives.
#[derive(Clone)]
pub(super) struct Segment {
    pub span: Span,
    pub presence: Presence,
    pub place: Place,
    pub place_id: PlaceId,
}

/// An `#if`, `#elif` or `#else` with its code.
#[derive(Clone)]
pub struct Arm {
    pub directive: Span,
    /// Empty for `#else`.
    pub condition: Arc<[Word]>,
    pub body: Span,
    pub presence: Presence,
    pub(super) place: Place,
}

#[derive(Clone)]
pub struct Conditional {
    /// Where the `#if` itself is reached.
    pub presence: Presence,
    pub arms: Vec<Arm>,
}

#[derive(Clone)]
pub struct Include {
    pub name: String,
    pub span: Span,
    pub presence: Presence,
    pub is_read: bool,
    /// Among [`Unit::visits`], the file that it names.
    pub visit: Option<usize>,
}

/// Why a build may not fail although we reach an `#error`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Doubt {
    /// The file is for another vendor's compiler or for other targets. Its code is read all the same, as possible.
    NotBuiltHere,
    /// A header may refuse only to be included directly.
    ReadByItself,
    /// The build may give the file to nvcc.
    Language,
    /// The build, or a header that we have not read, may set a macro.
    Macro,
    GuessedRelease,
    GuessedArch,
}

/// An `#error` or `static_assert` by which the code says that it does not support some cells.
pub struct RuledOut {
    pub source: Arc<Source>,
    pub trail: Trail,
    pub span: Span,
    pub cells: Presence,
    pub doubt: Option<Doubt>,
}

/// Names one reading of one file of a unit.
#[derive(Clone, Debug)]
pub struct Reading {
    pub path: PathBuf,
    /// From [`Trail::route`].
    pub route: u64,
}

/// The reading that [`Unit::focus`] has put in its file's place.
pub(super) struct Focus {
    pub visit: usize,
    /// Where among the other readings the file's widest one lies meanwhile.
    pub displaced: Option<usize>,
}

/// One reading of one file. A file that no cell includes has none.
#[derive(Clone)]
pub struct Visit {
    pub source: Arc<Source>,
    pub presence: Presence,
    /// Inner ones first.
    pub conditionals: Vec<Conditional>,
    pub includes: Vec<Include>,
    pub trail: Trail,
    pub(super) segments: Vec<Segment>,
}

pub struct Unit<'a> {
    pub matrix: &'a Matrix,
    pub index: &'a ApiIndex,
    pub options: &'a Options,
    /// For each file its widest reading. The first is the file that the walk started from.
    pub visits: Vec<Visit>,
    pub(super) visit_by_path: FxHashMap<OsString, usize>,
    pub(super) other_readings: Vec<Visit>,
    pub(super) unread_includes: BTreeMap<String, Presence>,
    pub(super) focus: Option<Focus>,
    pub ruled_out: Vec<RuledOut>,
    /// The cells that no `#error` rules out.
    pub viable: Presence,
    pub(super) everywhere: Presence,
    pub(super) macros: Macros,
    /// The latest result for each condition's text.
    pub(super) conditions: RefCell<FxHashMap<u64, Known>>,
    pub(super) branches: Branches,
    /// What each [`PlaceId`] stands for.
    pub(super) places: RefCell<Vec<Place>>,
    pub(super) libraries: Libraries,
    /// Equal for units with the same matrix, options and index.
    pub(super) identity: u64,
    pub(super) unread: UnreadHeaders,
    /// When a header first came that may define anything at all.
    pub(super) foreign_header_from: Option<u32>,
}

impl Visit {
    /// The cells that get to the code or directive at `offset`.
    pub fn presence_at(&self, offset: usize) -> &Presence {
        let segment = self.segments.get(self.segments.partition_point(|segment| segment.span.end <= offset));
        if let Some(segment) = segment.filter(|segment| segment.span.start <= offset) {
            return &segment.presence;
        }
        let mut arms = self.conditionals.iter().flat_map(|conditional| &conditional.arms);
        arms.find(|arm| arm.body.contains(&offset)).map_or(&self.presence, |arm| &arm.presence)
    }

    /// Those that overlap `span`.
    pub(super) fn segments_in(&self, span: &Span) -> &[Segment] {
        let from_first = &self.segments[self.segments.partition_point(|segment| segment.span.end <= span.start)..];
        &from_first[..from_first.partition_point(|segment| segment.span.start < span.end)]
    }

    /// The first part of [`Token::order`] for the code in `span`.
    pub fn order_of(&self, span: &Span) -> u32 {
        self.segments_in(span).first().map_or(0, |segment| segment.place_id.0)
    }

    /// The code between its directives, with the cells that get there. An `#if` counts before its `#endif` is written.
    pub fn code_between_directives(&self) -> impl Iterator<Item = (Span, &Presence)> {
        self.segments.iter().map(|segment| (segment.span.clone(), &segment.presence))
    }

    /// How surely, and in how many cells, it is read.
    pub fn width(&self) -> usize {
        self.presence.cells().iter().map(|cell| *cell as usize).sum()
    }
}

impl Unit<'_> {
    pub(super) fn new_place_id(&self, place: Place) -> PlaceId {
        let mut places = self.places.borrow_mut();
        places.push(place);
        PlaceId(places.len() as u32 - 1)
    }

    pub(super) fn place_of(&self, token: &Token) -> Place {
        self.places.borrow()[token.place.0 as usize]
    }

    /// The words of a directive at `place`, to be expanded.
    pub(super) fn tokens_of_words(&self, words: &[Word], presence: &Presence, place: Place) -> Vec<Token> {
        let place = self.new_place_id(place);
        words.iter().map(|word| Token::new(word.kind, &word.text, word.span.clone(), presence, place)).collect()
    }

    /// Every reading of every file.
    pub fn readings(&self) -> impl Iterator<Item = &Visit> {
        self.visits.iter().chain(&self.other_readings)
    }

    pub fn visit_of(&self, path: &Path) -> Option<usize> {
        self.visit_by_path.get(path.as_os_str()).copied()
    }

    /// The widest reading of each file whose declarations a file in focus may lean on, with its place among the visits.
    /// The first file is one of them only once a header has been in focus.
    pub fn includable(&self) -> impl Iterator<Item = (usize, &Visit)> {
        let visits = self.visits.iter().enumerate().skip(usize::from(self.focus.is_none()));
        visits.map(|(position, visit)| match self.focus {
            Some(Focus { visit, displaced: Some(widest) }) if visit == position => {
                (position, &self.other_readings[widest])
            }
            _ => (position, visit),
        })
    }

    /// Each header that is included and was not read, with the cells that include it.
    pub fn unread_includes(&self) -> impl Iterator<Item = (&str, &Presence)> {
        self.unread_includes.iter().map(|(name, presence)| (name.as_str(), presence))
    }

    pub fn includes_library(&self, library: Library) -> bool {
        let is_implied = library == Library::Runtime && self.options.language == Language::Cuda;
        is_implied || self.libraries.includes(library)
    }

    /// Whether it includes a header that was not read and is neither the toolkit's nor the system's.
    pub fn has_foreign_headers(&self) -> bool {
        self.foreign_header_from.is_some()
    }

    /// Whether it may include a header that was not read and that the tables do not know, under any macros.
    pub fn may_have_unknown_headers(&self) -> bool {
        self.unread.has_any_foreign()
    }

    /// Whether the project brings the library's headers along, and so does not depend on the toolkit's.
    pub fn has_own_copy(&self, library: Library) -> bool {
        self.libraries.has_own_copy(library)
    }

    /// Whether the code or the build defines `name` anywhere.
    pub fn has_macro(&self, name: &str) -> bool {
        self.macros.is_mentioned(name)
    }

    /// Where `name` is defined when the condition of `arm` is read.
    pub fn defined_at(&self, name: &str, arm: &Arm) -> Presence {
        self.is_defined(name, arm.place)
    }

    /// The names that a condition rests on, through the code's own macros.
    pub fn names_behind(&self, arm: &Arm) -> Vec<smol_str::SmolStr> {
        self.names_in(&arm.condition, arm.place)
    }

    pub(super) fn names_in(&self, condition: &[Word], place: Place) -> Vec<smol_str::SmolStr> {
        let mut names: Vec<_> = condition.iter().map(|word| word.text.clone()).collect();
        let mut next = 0;
        while next < names.len().min(500) {
            for (meaning, _) in self.meanings(&names[next].clone(), place, &self.everywhere) {
                let Meaning::Defined(definition) = meaning else { continue };
                for word in &definition.body {
                    if !names.contains(&word.text) {
                        names.push(word.text.clone());
                    }
                }
            }
            next += 1;
        }
        names
    }

    pub(super) fn meanings(&self, name: &str, place: Place, within: &Presence) -> Vec<(Meaning, Presence)> {
        let mut meanings = self.macros.meanings(name, place, &self.branches, within);
        // The only one holds wherever the name is, however unsure each arm that defines it.
        if let [(_, presence)] = &mut meanings[..] {
            *presence = within.clone();
        }
        meanings
    }
}
