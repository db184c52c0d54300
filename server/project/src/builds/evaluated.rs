//! One build, evaluated for one range of releases.

use std::collections::{BTreeMap, HashMap};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use cuda_lsp_builds::{Command, Compiler, Evaluation, Place, Problem, Tree};
use cuda_lsp_model::{Finding, Release, SourceLine};
use cuda_lsp_toolchain::compile::flags::CommandLine;
use dashmap::DashMap;

use super::commands::{self, Naming, Readings, Target};
use super::entries::Entry;
use super::observing::{Observations, Observer};
use crate::files::{identity, shown};

pub struct Evaluated {
    pub(super) entry: Entry,
    pub evaluations: Vec<Evaluation>,
    pub(super) observations: Observations,
    /// By each source's identity.
    sources: BTreeMap<PathBuf, Compiles>,
    readings: Readings,
    /// Of the build files, by the names under which they were read.
    identities: DashMap<Arc<Path>, PathBuf>,
    /// By build file, and by whether the range is a guess.
    pub(super) findings: DashMap<(PathBuf, bool), Vec<Finding>>,
}

/// Where a source's commands stand.
#[derive(Default)]
struct Compiles {
    positions: Vec<Position>,
    targets: OnceLock<Vec<Target>>,
}

#[derive(Clone, Copy)]
struct Position {
    evaluation: usize,
    command: usize,
}

impl Evaluated {
    pub(super) fn new(entry: &Entry, releases: &[Release], observer: Observer) -> Self {
        // The evaluation rests on it, however that ends.
        observer.read(&entry.path);
        let evaluate = AssertUnwindSafe(|| entry.evaluate(releases, &observer));
        let mut evaluations = catch_unwind(evaluate).unwrap_or_else(|_| vec![failure(entry, releases)]);
        evaluations.iter_mut().for_each(drop_excessive_commands);
        if entry.is_fragment {
            for evaluation in &mut evaluations {
                evaluation.make_uncertain();
                // What goes wrong may be the lack of the build around it.
                evaluation.problems.clear();
            }
        }
        let sources = by_source(&evaluations);
        tracing::debug!("{} is evaluated, and compiles {} sources", shown(&entry.path), sources.len());
        Self {
            entry: entry.clone(),
            evaluations,
            observations: observer.finish(),
            sources,
            readings: Readings::default(),
            identities: DashMap::new(),
            findings: DashMap::new(),
        }
    }

    /// The file that it starts from.
    pub fn path(&self) -> &Path {
        &self.entry.path
    }

    pub fn is_current(&self) -> bool {
        self.observations.still_hold()
    }

    pub(super) fn has_read(&self, file: &Path) -> bool {
        !self.observations.names_of(file).is_empty()
    }

    pub fn line_of(&self, place: &Place) -> SourceLine {
        let text = self.observations.text(&place.file).unwrap_or_default();
        let breaks = text.bytes().take(place.span.start).filter(|byte| *byte == b'\n').count();
        SourceLine { path: self.file_of(place), line: breaks as u32 + 1 }
    }

    pub fn file_of(&self, place: &Place) -> PathBuf {
        self.identities.entry(place.file.clone()).or_insert_with(|| identity(&place.file)).clone()
    }

    fn command_at(&self, position: Position) -> &Command {
        &self.evaluations[position.evaluation].commands[position.command]
    }

    pub(super) fn compiles(&self, source: &Path) -> bool {
        self.sources.contains_key(source)
    }

    /// Each way in which it compiles the file.
    pub(super) fn targets_of(&self, source: &Path) -> &[Target] {
        let Some(compiles) = self.sources.get(source) else { return &[] };
        compiles.targets.get_or_init(|| {
            let naming = |position: &Position| Naming {
                evaluation: &self.evaluations[position.evaluation],
                command: self.command_at(*position),
            };
            commands::targets(&Vec::from_iter(compiles.positions.iter().map(naming)), &self.evaluations, &self.readings)
        })
    }

    /// Of the sources that go to that compiler, the one that lies closest to `file`.
    pub(super) fn nearest_source(&self, file: &Path, compiler: Compiler) -> Option<&Path> {
        let goes_to_it = |(_, compiles): &(&PathBuf, &Compiles)| {
            compiles.positions.iter().any(|position| self.command_at(*position).compiler == compiler)
        };
        // In the order of paths, those that share the most folders with a file stand next to it.
        let before = self.sources.range(..file.to_owned()).rev().find(goes_to_it);
        let after = self.sources.range(file.to_owned()..).find(goes_to_it);
        let both = before.into_iter().chain(after).map(|(source, _)| source.as_path());
        both.max_by_key(|source| closeness(source, file))
    }
}

/// Greater for a path that shares more folders with `file`, and then for one that lies less deep.
pub(super) fn closeness(path: &Path, file: &Path) -> impl Ord + use<> {
    let shared = path.iter().zip(file).take_while(|(one, other)| one == other).count();
    (shared, std::cmp::Reverse(path.iter().count()))
}

fn by_source(evaluations: &[Evaluation]) -> BTreeMap<PathBuf, Compiles> {
    let mut named: HashMap<&Path, Vec<Position>> = HashMap::new();
    for (evaluation, of_releases) in evaluations.iter().enumerate() {
        for (command, compile) in of_releases.commands.iter().enumerate() {
            named.entry(&compile.source).or_default().push(Position { evaluation, command });
        }
    }
    let mut sources: BTreeMap<PathBuf, Compiles> = BTreeMap::new();
    for (path, positions) in named {
        let known = &mut sources.entry(identity(path)).or_default().positions;
        known.extend(positions);
        known.sort_by_key(|position| (position.evaluation, position.command));
    }
    sources
}

fn drop_excessive_commands(evaluation: &mut Evaluation) {
    let mut problem = None;
    evaluation.commands.retain(|command| {
        let excess = CommandLine::excess(command.words.iter().filter_map(|word| word.text.as_deref()));
        let Some(excess) = excess else { return true };
        problem.get_or_insert(Problem { place: command.place.clone(), message: format!("Here {excess}.") });
        false
    });
    evaluation.problems.extend(problem);
}

fn failure(entry: &Entry, releases: &[Release]) -> Evaluation {
    let place = Place { file: entry.path.as_path().into(), span: 0..0 };
    let problem = Problem { place, message: "cuda-lsp failed on it".to_owned() };
    Evaluation { releases: releases.to_vec(), problems: vec![problem], ..Evaluation::default() }
}
