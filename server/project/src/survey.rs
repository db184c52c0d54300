//! Walks one file's directives, and notes the way in which it reads each header.

use std::ffi::OsString;
use std::hash::BuildHasher;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use cuda_lsp_model::{Matrix, Related, SourceLine};
use cuda_lsp_syntax::Source;
use cuda_lsp_syntax::limits::Refusal;
use cuda_lsp_syntax::preprocess::{Doubt, Language, Start, Step, Unit, Way};
use dashmap::DashMap;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::Workspace;
use super::check::Checked;
use super::config::Config;
use super::kind::may_use_cuda;

/// A file that a unit starts from.
#[derive(Clone)]
pub struct Root {
    pub source: Arc<Source>,
    pub start: Start,
}

/// One reading of a header.
pub struct Sighting {
    pub route: u64,
    /// Equal for readings that see the header alike, under the same config.
    pub identity: u64,
    pub width: usize,
    /// Whether CUDA may have anything to do with it.
    pub is_relevant: bool,
    /// The `#include` in the root, and the one that names the header if that is another.
    pub included_at: Vec<Related>,
}

pub struct SurveyedFile {
    pub source: Arc<Source>,
    pub sightings: Vec<Sighting>,
    pub includes: Vec<Arc<Source>>,
}

/// A root under one of its commands.
pub struct Survey {
    /// Among [`Workspace::setups`].
    pub setup: usize,
    pub language: Language,
    pub config: Option<Arc<Config>>,
    pub files: FxHashMap<OsString, SurveyedFile>,
}

pub type Surveyed = Arc<Result<Vec<Survey>, Refusal>>;

/// What a survey is for.
#[derive(Clone, Copy, Default)]
pub struct Interest<'a> {
    /// An editor asks for one header, whose text may be newer than the disk's.
    pub only: Option<&'a Arc<Source>>,
    /// Changes when what was surveyed for that header may no longer hold.
    pub version: u64,
    /// Stands in for each file's own.
    pub matrix: Option<&'a Matrix>,
}

#[derive(PartialEq, Eq, Hash)]
struct Key {
    root: OsString,
    start: Start,
    only: Option<PathBuf>,
    matrix: Option<u64>,
}

struct Remembered {
    version: u64,
    surveyed: Surveyed,
}

/// Each root is walked once, however many of its headers are checked.
#[derive(Default)]
pub struct Surveys(DashMap<Key, Remembered>);

impl Surveys {
    pub fn clear(&self) {
        self.0.clear();
    }
}

impl Workspace {
    pub(super) fn survey(&self, root: &Root, interest: Interest) -> Surveyed {
        let key = Key {
            root: root.source.path.clone().into(),
            start: root.start,
            only: interest.only.map(|header| header.path.clone()),
            matrix: interest.matrix.map(|matrix| FxBuildHasher.hash_one(matrix)),
        };
        if let Some(known) = self.surveys.0.get(&key).filter(|known| known.version == interest.version) {
            return known.surveyed.clone();
        }
        let setups = self.setups(&root.source.path).into_iter().enumerate();
        let surveys = setups.map(|(position, setup)| {
            self.survey_one(Checked::of_root(&root.source, root.start, setup), position, interest)
        });
        let surveyed: Surveyed = Arc::new(surveys.collect());
        self.surveys.0.insert(key, Remembered { version: interest.version, surveyed: surveyed.clone() });
        surveyed
    }

    fn survey_one(&self, root: Checked, setup: usize, interest: Interest) -> Result<Survey, Refusal> {
        let (language, config) = (root.language, root.setup.config.clone());
        let mut survey = Survey { setup, language, config, files: FxHashMap::default() };
        let (walked, _) = self.with_newest(&root, interest.only, |input| {
            let unit = input.unit(interest.matrix.unwrap_or(&root.setup.matrix))?;
            let is_wanted = |path: &Path| interest.only.is_none_or(|header| header.path.as_os_str() == path);
            unit.ways(is_wanted).iter().for_each(|way| survey.add(&unit, way));
            Ok(unit.ruled_out.iter().any(|out| out.doubt == Some(Doubt::Language)))
        });
        let asks_for_nvcc = walked?;
        // A header has no language of its own.
        if asks_for_nvcc && root.start != Start::Source && language != Language::Cuda {
            return self.survey_one(Checked { language: Language::Cuda, ..root }, setup, interest);
        }
        Ok(survey)
    }
}

impl Survey {
    fn add(&mut self, unit: &Unit, way: &Way) {
        let (visit, source) = (way.visit, &way.visit.source);
        let file = self.files.entry(source.path.clone().into()).or_insert_with(|| SurveyedFile {
            source: source.clone(),
            sightings: Vec::new(),
            includes: Vec::new(),
        });
        let included = visit.includes.iter().filter_map(|include| include.visit);
        file.includes.extend(included.map(|other| unit.visits[other].source.clone()));
        let steps: Vec<&Step> = visit.trail.steps().collect();
        let included_at = match steps[..] {
            [] => Vec::new(),
            [only] => vec![related(only, "Included here.")],
            [direct, .., first] => {
                vec![related(first, "Included through this line."), related(direct, "Included here.")]
            }
        };
        file.sightings.push(Sighting {
            route: visit.trail.route(),
            identity: FxBuildHasher
                .hash_one((way.identity, self.config.as_ref().map(|config| config.path.as_os_str()))),
            width: visit.width(),
            is_relevant: self.language == Language::Cuda || way.uses_macros || may_use_cuda(&source.text),
            included_at,
        });
    }
}

fn related(step: &Step, message: &str) -> Related {
    let line = step.includer.lines().line_of(step.span.start) as u32 + 1;
    let message = if step.span.is_empty() { "The build includes it before this file." } else { message };
    Related { place: SourceLine { path: step.includer.path.clone(), line }, message: message.to_owned() }
}
