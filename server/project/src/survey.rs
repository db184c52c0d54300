//! The way in which one file reads each of its headers.

use std::ffi::OsString;
use std::hash::BuildHasher;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use cuda_lsp_model::{Related, SourceLine};
use cuda_lsp_syntax::Source;
use cuda_lsp_syntax::limits::Refusal;
use cuda_lsp_syntax::preprocess::{Language, Start, Step, Unit, Way};
use dashmap::DashMap;
use rustc_hash::{FxBuildHasher, FxHashMap};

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
    pub language: Language,
    pub config: Option<Arc<Config>>,
    pub files: FxHashMap<OsString, SurveyedFile>,
}

/// A root under each of its commands, in the order of its setups.
pub struct Surveyed {
    pub surveys: Result<Vec<Survey>, Refusal>,
    /// In an editor, the files that were read, and a digest of all that the surveys rest on.
    pub read: Vec<Arc<Source>>,
    pub fingerprint: u64,
}

#[derive(PartialEq, Eq, Hash)]
pub struct SurveyKey {
    pub root: OsString,
    pub start: Start,
    /// The one header that it is for.
    pub only: Option<PathBuf>,
    pub matrix: Option<u64>,
}

/// Each root is walked once, however many of its headers are checked.
pub type Surveys = DashMap<SurveyKey, Arc<Surveyed>>;

impl Survey {
    pub fn of(unit: &Unit, config: Option<Arc<Config>>, is_wanted: impl Fn(&Path) -> bool) -> Self {
        let mut survey = Self { language: unit.options.language, config, files: FxHashMap::default() };
        unit.ways(is_wanted).iter().for_each(|way| survey.add(unit, way));
        survey
    }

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
