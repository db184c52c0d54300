//! Picks one reading for each distinct way in which headers are included.

use std::collections::{BTreeMap, HashSet};
use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use cuda_lsp_syntax::Source;
use cuda_lsp_syntax::preprocess::{Language, Start};
use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use super::Workspace;
use super::check::MOST_RELATED;
use super::includer_cost::Ranking;
use super::includers::MOST_UNMARKED_ENTRIES;
use super::kind::{Kind, needs_nvcc};
use super::selection::{Chosen, Request, Search, Selection};
use super::survey::{Root, Survey, Surveyed, SurveyedFile};
use super::surveying::Surveyor;

/// A quick search still walks all includers if there are only so many to walk.
const MOST_WALKED_QUICKLY: usize = 8;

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

pub struct Chooser<'a> {
    workspace: &'a Workspace,
    surveyor: Surveyor<'a>,
    request: Request<'a>,
    asked: FxHashMap<&'a OsStr, Asked<'a>>,
    sources: FxHashSet<&'a OsStr>,
    /// For each identity, its place among the chosen, or nothing if it is not to be checked.
    by_identity: FxHashMap<u64, Option<usize>>,
    selection: Selection,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Role {
    Includer,
    /// It speaks for its own root, and for no other header that was asked for.
    LastResort,
}

impl<'a> Chooser<'a> {
    pub fn new(surveyor: Surveyor<'a>, request: Request<'a>) -> Self {
        let workspace = surveyor.workspace;
        let asked = |header: &'a Arc<Source>| {
            let config = workspace.config_of(&header.path).map(|config| config.path.clone());
            let asked = Asked { header, needs_nvcc: needs_nvcc(header), config, coverage: Coverage::None };
            (header.path.as_os_str(), asked)
        };
        Self {
            workspace,
            surveyor,
            request,
            asked: request.headers.par_iter().map(asked).collect(),
            sources: request.sources.iter().map(|source| source.path.as_os_str()).collect(),
            by_identity: FxHashMap::default(),
            selection: Selection::default(),
        }
    }

    pub fn select(mut self) -> Selection {
        let mut roots = self.roots();
        if self.request.search != Search::Whole && self.has_many_to_walk(&roots) {
            self.read_nearest(roots);
        } else {
            self.in_order_of_choice(&mut roots);
            self.read_all(&roots, Role::Includer);
        }
        self.read_all(&self.uncovered(), Role::LastResort);
        self.selection
    }

    /// For a header that is asked for by itself, since it is compiled through the first root that sees it in each way.
    fn ranking(&self) -> Option<Ranking<'a>> {
        let ([header], []) = (self.request.headers, self.request.sources) else { return None };
        Ranking::of(header)
    }

    fn in_order_of_choice(&self, roots: &mut [Root]) {
        let ranking = self.ranking();
        let rank = |root: &Root| ranking.as_ref().map(|ranking| ranking.rank(&root.source));
        roots.sort_by_cached_key(|root| (root.start, rank(root), root.source.path.clone()));
    }

    fn add_gap(&mut self, file: &Path, reason: String) {
        self.selection.gaps.entry(file.to_owned()).or_default().push(reason);
    }

    /// The sources that were asked for or may include the headers, and such headers as nothing includes. The nearest
    /// come first.
    pub fn roots(&mut self) -> Vec<Root> {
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
            self.selection.includers.extend(above.iter().map(|path| path.to_path_buf()));
            for path in above.iter().chain(headers).filter(|path| graph.is_source(path) || !graph.is_included(path)) {
                let asked = self.asked.get(path.as_os_str()).map(|asked| asked.header.clone());
                let start = if graph.is_source(path) { Start::Source } else { Start::Header };
                roots.extend(asked.or_else(|| workspace.files.try_load(path)).map(|source| Root { source, start }));
            }
        }
        self.selection.includers.sort();
        // A file that is listed in both roles is a source.
        roots.sort_by_key(|root| root.start);
        let mut seen = HashSet::new();
        roots.retain(|root| seen.insert(root.source.path.clone()));
        roots
    }

    fn has_many_to_walk(&self, roots: &[Root]) -> bool {
        roots.iter().filter(|root| self.surveyor.still_valid(root).is_none()).nth(MOST_WALKED_QUICKLY).is_some()
    }

    fn read_all(&mut self, roots: &[Root], role: Role) {
        let surveyor = self.surveyor;
        let surveyed: Vec<_> = roots.par_iter().map(|root| surveyor.survey(root)).collect();
        for (root, surveyed) in roots.iter().zip(surveyed) {
            self.read(root, &surveyed, role);
        }
    }

    /// Goes by earlier surveys, even if they are out of date, and walks only as many includers as cover the headers.
    fn read_nearest(&mut self, roots: Vec<Root>) {
        self.selection.is_provisional = true;
        let surveyor = self.surveyor;
        let (mut known, mut unknown): (Vec<Root>, Vec<Root>) =
            roots.into_iter().partition(|root| surveyor.earlier(root).is_some());
        self.in_order_of_choice(&mut known);
        for root in &known {
            // An old refusal would be a false word on today's code.
            if let Some(surveyed) = surveyor.earlier(root).filter(|surveyed| surveyed.surveys.is_ok()) {
                self.read(root, &surveyed, Role::Includer);
            }
        }
        let ranking = self.ranking();
        unknown.sort_by_cached_key(|root| {
            let is_cuda = Kind::of(&root.source.path) == Some(Kind::Source(Language::Cuda));
            (!is_cuda, ranking.as_ref().map(|ranking| ranking.rank(&root.source)))
        });
        for root in &unknown {
            if self.uncovered().is_empty() {
                break;
            }
            self.read(root, &surveyor.survey(root), Role::Includer);
        }
    }

    /// The headers that must also be read by themselves.
    fn uncovered(&self) -> Vec<Root> {
        let root = |header: &Arc<Source>| {
            let start = match self.asked[header.path.as_os_str()].coverage {
                Coverage::None if !self.is_only_a_namesake(&header.path) => Start::UnusedHeader,
                Coverage::None | Coverage::Partial => Start::Header,
                Coverage::Whole => return None,
            };
            Some(Root { source: header.clone(), start })
        };
        self.request.headers.iter().filter_map(root).collect()
    }

    /// Whether each file that seems to include the header has another of that name beside it.
    fn is_only_a_namesake(&self, header: &Path) -> bool {
        let graph = self.workspace.include_graph(&self.workspace.root_of(header));
        let beside = |includer: &Path| includer.with_file_name(header.file_name().unwrap_or_default());
        graph.includers_of(header).map(beside).all(|other| other != header && self.workspace.files.exists(&other))
    }

    fn read(&mut self, root: &Root, surveyed: &Surveyed, role: Role) {
        let surveys = match &surveyed.surveys {
            Ok(surveys) => surveys,
            Err(refusal) => return self.note_refusal(&root.source.path, &refusal.to_string()),
        };
        for (setup, survey) in surveys.iter().enumerate() {
            for file in self.wanted(root, survey) {
                let is_asked = self.asked.contains_key(file.source.path.as_os_str());
                if role == Role::Includer || !is_asked || file.source.path == root.source.path {
                    self.take(root, setup, survey, file);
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
            let graph = self.workspace.include_graph(&self.workspace.root_of(&header.path));
            if graph.above(&[&header.path]).contains(&root) {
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

    fn take(&mut self, root: &Root, setup: usize, survey: &Survey, file: &SurveyedFile) {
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
                let known = known.map(|position| &mut self.selection.chosen[position].included_at);
                if let Some(included_at) = known.filter(|included_at| included_at.len() < MOST_RELATED) {
                    included_at.extend(sighting.included_at.first().filter(|new| !included_at.contains(new)).cloned());
                }
                continue;
            }
            let configs = [survey.config.clone(), self.workspace.config_of(&header.path)];
            let is_excluded = configs.iter().flatten().any(|config| config.excludes(&header.path));
            self.by_identity.insert(sighting.identity, (!is_excluded).then_some(self.selection.chosen.len()));
            self.selection.chosen.extend((!is_excluded).then(|| Chosen {
                root: root.clone(),
                setup,
                language: survey.language,
                header: header.clone(),
                route: sighting.route,
                width: sighting.width,
                included_at: sighting.included_at.clone(),
            }));
        }
    }
}
