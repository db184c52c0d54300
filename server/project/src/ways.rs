//! Chooses the ways in which headers are checked: one for each distinct way in which they are included.

use std::collections::{BTreeMap, HashSet};
use std::ffi::OsStr;
use std::hash::BuildHasher;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use cuda_lsp_model::{Matrix, Related};
use cuda_lsp_syntax::Source;
use cuda_lsp_syntax::preprocess::{Language, Reading, Start, directives_digest};
use rayon::prelude::*;
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

use super::Workspace;
use super::check::{Checked, Inclusion, MOST_RELATED};
use super::files::stamp;
use super::includers::MOST_UNMARKED_ENTRIES;
use super::kind::{Kind, needs_nvcc};
use super::survey::{Interest, Root, Survey, SurveyedFile};

#[derive(Clone, Copy, Default)]
pub struct Request<'a> {
    pub headers: &'a [Arc<Source>],
    pub sources: &'a [Arc<Source>],
    /// Whether all that those files include is wanted too.
    pub follows_includes: bool,
    /// Stands in for each file's own.
    pub matrix: Option<&'a Matrix>,
}

#[derive(Default)]
pub struct Choice {
    /// Not yet analysed. Those of one unit stand together.
    pub ways: Vec<Checked>,
    /// For each file that was asked for, why some of its ways may be missing.
    pub gaps: BTreeMap<PathBuf, Vec<String>>,
    /// The files that may include the headers.
    pub includers: Vec<PathBuf>,
}

struct Chosen {
    root: Root,
    setup: usize,
    language: Language,
    header: Arc<Source>,
    route: u64,
    width: usize,
    included_at: Vec<Related>,
}

/// How far the units so far cover a header that was asked for.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Coverage {
    None,
    /// Under another config than its own, or without nvcc although it has device code.
    Partial,
    Whole,
}

struct Asked<'a> {
    header: &'a Arc<Source>,
    needs_nvcc: bool,
    config: Option<PathBuf>,
    coverage: Coverage,
}

struct Chooser<'a> {
    workspace: &'a Workspace,
    request: Request<'a>,
    asked: FxHashMap<&'a OsStr, Asked<'a>>,
    sources: FxHashSet<&'a OsStr>,
    chosen: Vec<Chosen>,
    /// For each identity, its place in `chosen`, or nothing if it is not to be checked.
    by_identity: FxHashMap<u64, Option<usize>>,
    choice: Choice,
}

impl Workspace {
    pub fn choose_ways(&self, request: Request) -> Choice {
        let mut chooser = Chooser::new(self, request);
        let roots = chooser.roots();
        let only = request.headers.first().filter(|_| self.files.is_live && !request.follows_includes);
        let version = only.map_or(0, |header| self.version_of(header, &chooser.choice.includers));
        let interest = Interest { only, version, matrix: request.matrix };
        chooser.read(&roots, interest, false);
        chooser.read(&chooser.uncovered(), interest, true);
        let way = |chosen: Chosen| {
            let setup = self.setups(&chosen.root.source.path).into_iter().nth(chosen.setup)?;
            let inclusion = Inclusion {
                root: chosen.root.source.clone(),
                setup: chosen.setup,
                reading: Reading { path: chosen.header.path.clone(), route: chosen.route },
                width: chosen.width,
                included_at: chosen.included_at,
            };
            let root = Checked::of_root(&chosen.root.source, chosen.root.start, setup);
            let (source, language) = (chosen.header, chosen.language);
            Some(Checked { source, language, kind: Kind::Header, inclusion: Some(inclusion), ..root })
        };
        Choice { ways: chooser.chosen.into_par_iter().filter_map(way).collect(), ..chooser.choice }
    }

    /// Typing code changes no way of inclusion that matters before the next save, so a keystroke walks only the units
    /// that were chosen.
    fn version_of(&self, header: &Arc<Source>, includers: &[PathBuf]) -> u64 {
        let setup = self.setup(&header.path);
        let on_disk = [Some(&header.path), setup.config.as_ref().map(|config| &config.path), setup.database.as_ref()];
        let stamps: Vec<_> = on_disk.into_iter().flatten().map(|path| stamp(path).ok()).collect();
        let includers = includers.iter().filter_map(|path| self.files.try_load(path));
        let directives: Vec<u64> = includers.chain([header.clone()]).map(|file| directives_digest(&file)).collect();
        FxBuildHasher.hash_one((stamps, directives))
    }
}

impl<'a> Chooser<'a> {
    fn new(workspace: &'a Workspace, request: Request<'a>) -> Self {
        let asked = |header: &'a Arc<Source>| {
            let config = workspace.config_of(&header.path).map(|config| config.path.clone());
            (
                header.path.as_os_str(),
                Asked { header, needs_nvcc: needs_nvcc(header), config, coverage: Coverage::None },
            )
        };
        Self {
            workspace,
            request,
            asked: request.headers.par_iter().map(asked).collect(),
            sources: request.sources.iter().map(|source| source.path.as_os_str()).collect(),
            chosen: Vec::new(),
            by_identity: FxHashMap::default(),
            choice: Choice::default(),
        }
    }

    fn add_gap(&mut self, file: &Path, reason: String) {
        self.choice.gaps.entry(file.to_owned()).or_default().push(reason);
    }

    /// The sources that were asked for or may include the headers, then such headers as nothing includes.
    fn roots(&mut self) -> Vec<Root> {
        let workspace = self.workspace;
        let mut by_project: BTreeMap<PathBuf, Vec<&Path>> = BTreeMap::new();
        for header in self.request.headers {
            by_project.entry(workspace.root_of(&header.path)).or_default().push(&header.path);
        }
        let mut roots: Vec<Root> =
            self.request.sources.iter().map(|source| Root { source: source.clone(), start: Start::Source }).collect();
        for (project, headers) in &by_project {
            let graph = workspace.include_graph(project);
            for header in headers.iter().filter(|_| graph.is_partial) {
                let reason = format!(
                    "Its includers were looked for in only {MOST_UNMARKED_ENTRIES} entries of its folder. Put a cuda-lsp.toml at the project's top."
                );
                self.add_gap(header, reason);
            }
            let above = graph.above(headers);
            self.choice.includers.extend(above.iter().map(|path| path.to_path_buf()));
            for path in above.iter().chain(headers).filter(|path| graph.is_source(path) || !graph.is_included(path)) {
                let asked = self.asked.get(path.as_os_str()).map(|asked| asked.header.clone());
                let start = if graph.is_source(path) { Start::Source } else { Start::Header };
                roots.extend(asked.or_else(|| workspace.files.try_load(path)).map(|source| Root { source, start }));
            }
        }
        self.choice.includers.sort();
        roots.sort_by(|a, b| (a.start, &a.source.path).cmp(&(b.start, &b.source.path)));
        let mut seen = HashSet::new();
        roots.retain(|root| seen.insert(root.source.path.clone()));
        roots
    }

    /// The headers that must also be read by themselves.
    fn uncovered(&self) -> Vec<Root> {
        let root = |header: &Arc<Source>| {
            let start = match self.asked[header.path.as_os_str()].coverage {
                Coverage::None => Start::UnusedHeader,
                Coverage::Partial => Start::Header,
                Coverage::Whole => return None,
            };
            Some(Root { source: header.clone(), start })
        };
        self.request.headers.iter().filter_map(root).collect()
    }

    /// A last resort speaks for its own root, and for no other header that was asked for.
    fn read(&mut self, roots: &[Root], interest: Interest, is_last_resort: bool) {
        let workspace = self.workspace;
        let surveyed: Vec<_> = roots.par_iter().map(|root| workspace.survey(root, interest)).collect();
        for (root, surveyed) in roots.iter().zip(surveyed) {
            let surveys = match &*surveyed {
                Ok(surveys) => surveys,
                Err(refusal) => {
                    self.note_refusal(&root.source.path, &refusal.to_string());
                    continue;
                }
            };
            for survey in surveys {
                for file in self.wanted(root, survey) {
                    let is_asked = self.asked.contains_key(file.source.path.as_os_str());
                    if !is_last_resort || !is_asked || file.source.path == root.source.path {
                        self.take(root, survey, file);
                    }
                }
            }
        }
    }

    fn note_refusal(&mut self, root: &Path, refusal: &str) {
        if self.sources.contains(root.as_os_str()) || self.asked.contains_key(root.as_os_str()) {
            self.add_gap(root, format!("This file is not checked: {refusal}."));
            // Reading it by itself once more would end the same way.
            if let Some(asked) = self.asked.get_mut(root.as_os_str()) {
                asked.coverage = Coverage::Whole;
            }
            return;
        }
        for header in self.request.headers {
            if self.workspace.include_graph(&self.workspace.root_of(&header.path)).above(&[&header.path]).contains(root)
            {
                let name = root.file_name().unwrap_or_default().display();
                self.add_gap(
                    &header.path,
                    format!("It is not checked as {name} includes it, since of that file {refusal}."),
                );
            }
        }
    }

    /// The unit's files that were asked for and, if that is wanted, all that those include.
    fn wanted<'s>(&self, root: &Root, survey: &'s Survey) -> Vec<&'s SurveyedFile> {
        let path = root.source.path.as_os_str();
        if self.request.follows_includes && (self.sources.contains(path) || self.asked.contains_key(path)) {
            return survey.files.values().collect();
        }
        let mut wanted: Vec<&SurveyedFile> = self.asked.keys().filter_map(|path| survey.files.get(*path)).collect();
        let mut seen: FxHashSet<&OsStr> = wanted.iter().map(|file| file.source.path.as_os_str()).collect();
        let mut next = 0;
        while let Some(file) = wanted.get(next).copied().filter(|_| self.request.follows_includes) {
            let included = file.includes.iter().map(|source| source.path.as_os_str()).filter(|path| seen.insert(path));
            wanted.extend(included.filter_map(|path| survey.files.get(path)));
            next += 1;
        }
        wanted
    }

    fn take(&mut self, root: &Root, survey: &Survey, file: &SurveyedFile) {
        let mut header = &file.source;
        if let Some(asked) = self.asked.get_mut(header.path.as_os_str()) {
            let config = survey.config.as_ref().map(|config| &config.path);
            let is_whole = (survey.language == Language::Cuda || !asked.needs_nvcc)
                && (asked.config.is_none() || asked.config.as_ref() == config);
            asked.coverage = asked.coverage.max(if is_whole { Coverage::Whole } else { Coverage::Partial });
            header = asked.header;
        }
        // A source file's own text is checked with that file.
        let is_of_header = |route: u64| route != 0 || root.start != Start::Source;
        for sighting in file.sightings.iter().filter(|sighting| sighting.is_relevant && is_of_header(sighting.route)) {
            if let Some(known) = self.by_identity.get(&sighting.identity) {
                let known = known.map(|position| &mut self.chosen[position].included_at);
                if let Some(included_at) = known.filter(|included_at| included_at.len() < MOST_RELATED) {
                    included_at.extend(sighting.included_at.first().filter(|new| !included_at.contains(new)).cloned());
                }
                continue;
            }
            let configs = [survey.config.clone(), self.workspace.config_of(&header.path)];
            let is_excluded = configs.iter().flatten().any(|config| config.excludes(&header.path));
            self.by_identity.insert(sighting.identity, (!is_excluded).then_some(self.chosen.len()));
            self.chosen.extend((!is_excluded).then(|| Chosen {
                root: root.clone(),
                setup: survey.setup,
                language: survey.language,
                header: header.clone(),
                route: sighting.route,
                width: sighting.width,
                included_at: sighting.included_at.clone(),
            }));
        }
    }
}
