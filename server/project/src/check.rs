//! All that can be said of one file without a compiler.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock};

use cuda_lsp_analysis::requires::{self, Obstacle};
use cuda_lsp_analysis::typing::{Groundwork, analyze_for_typing};
use cuda_lsp_analysis::{CudaReport, Input, Purpose, analyze_cuda_and, ptx, rules};
use cuda_lsp_model::{ArchRequest, Finding, Matrix, Related, Severity, Span};
use cuda_lsp_syntax::Source;
use cuda_lsp_syntax::limits::Refusal;
use cuda_lsp_syntax::preprocess::{Language, Options, Reading, Start, Unit};
use cuda_lsp_syntax::ptx::Module;

use super::Workspace;
use super::builds::{Searcher, Standing};
use super::config::Config;
use super::from_build::FromBuild;
use super::headers::{ProjectHeaders, SearchNotes};
use super::kind::{Kind, has_device_code, may_use_cuda, needs_nvcc, stated_language};
use super::listed::Listings;
use super::macros::Macros;
use super::selection::Search;
use super::setup::{Origin, Setup};
use super::survey::Survey;

/// A finding names this many of the lines that include its header.
pub(super) const MOST_RELATED: usize = 8;

pub enum Report {
    Cuda(CudaReport),
    Ptx(Module),
    /// The architectures that a build file or the config names.
    Archs(Vec<(ArchRequest, Span)>),
    Nothing,
}

/// One way in which a header is read.
#[derive(Clone)]
pub struct Inclusion {
    /// The file that the unit starts from, which may be the header itself.
    pub root: Arc<Source>,
    /// Among the root's [`Workspace::setups`].
    pub setup: usize,
    pub reading: Reading,
    pub width: usize,
    pub included_at: Vec<Related>,
}

pub struct Checked {
    pub source: Arc<Source>,
    pub kind: Kind,
    pub setup: Arc<Setup>,
    pub language: Language,
    /// Before comments and `[rules]` have their say.
    pub findings: Vec<Finding>,
    pub report: Report,
    pub start: Start,
    /// For a header. `setup`, `language` and `start` are then those of its root.
    pub inclusion: Option<Inclusion>,
    /// The file under its other commands and inclusions. Their findings are among this one's.
    pub other_ways: Vec<Checked>,
    /// Include folders that we found ourselves.
    pub guessed_include: Vec<PathBuf>,
    /// What it includes in quotes and no folder holds.
    pub missing_headers: Vec<String>,
    /// A header that has not been checked under all its includers yet. See [`Workspace::search_all_includers`].
    pub is_provisional: bool,
    /// They hold for every text with this setup, so keystrokes share them.
    pub(super) remarks_on_setup: Arc<OnceLock<Vec<Finding>>>,
    /// Only for the file that is being typed in. See [`Self::after_typing`].
    pub(super) groundwork: Mutex<Option<Box<Groundwork>>>,
    /// Until [`Workspace::keep_surveys`] takes it.
    pub(super) survey: Option<Survey>,
}

/// Where a finding about a whole file stands.
pub fn first_line(source: &Source) -> Span {
    source.lines().trimmed(&source.text, 0)
}

impl Checked {
    fn new(source: Arc<Source>, kind: Kind, setup: Arc<Setup>) -> Self {
        let start = if kind == Kind::Header { Start::Header } else { Start::Source };
        Self {
            language: language(&source, kind, &setup),
            source,
            kind,
            setup,
            findings: Vec::new(),
            report: Report::Nothing,
            start,
            inclusion: None,
            other_ways: Vec::new(),
            guessed_include: Vec::new(),
            missing_headers: Vec::new(),
            is_provisional: false,
            remarks_on_setup: Arc::default(),
            groundwork: Mutex::default(),
            survey: None,
        }
    }

    /// A file that a unit starts from, not yet analysed.
    pub(super) fn of_root(source: &Arc<Source>, start: Start, setup: Arc<Setup>) -> Self {
        let kind = match start {
            Start::Source => Kind::of(&source.path).unwrap_or(Kind::Source(Language::Cxx)),
            Start::Header | Start::UnusedHeader => Kind::Header,
        };
        Self { start, ..Self::new(source.clone(), kind, setup) }
    }

    /// This one, then the others.
    pub fn ways(&self) -> impl Iterator<Item = &Self> {
        std::iter::once(self).chain(&self.other_ways)
    }

    pub(super) fn refuse(&mut self, cause: impl std::fmt::Display) {
        let finding = Finding::not_checked(first_line(&self.source), format!("This file is not checked: {cause}."));
        self.findings.push(finding);
    }

    pub(super) fn take_report(&mut self, mut report: CudaReport, notes: &SearchNotes) {
        let mut findings = std::mem::take(&mut report.findings);
        for header in &notes.unreadable {
            if header.includer == self.source.path && !self.setup.excludes(&header.path) {
                let name = header.path.file_name().unwrap_or_default().display();
                let message = format!("`{name}`, which it includes, is not checked: {}.", header.error);
                findings.push(Finding::not_checked(first_line(&self.source), message));
            }
        }
        let missing = notes.missing.iter().filter(|header| header.includer == self.source.path);
        self.missing_headers = missing.map(|header| header.name.clone()).collect();
        self.doubt_if_unbuilt(&mut findings);
        findings.iter_mut().for_each(|finding| self.relate(finding));
        (self.findings, self.guessed_include, self.report) = (findings, notes.guessed.clone(), Report::Cuda(report));
    }

    /// No build in the range fails for a file that none compiles.
    fn doubt_if_unbuilt(&self, findings: &mut [Finding]) {
        let unbuilt = self.setup.build.as_ref().filter(|build| build.command.standing == Standing::OfOtherReleases);
        let mut doubt = unbuilt.and_then(|build| build.doubt());
        if self.start == Start::UnusedHeader {
            doubt = Some("none of your releases and architectures gets to an `#include` of this header");
            // It is kept for other releases, which a fix for these need not suit.
            findings.iter_mut().flat_map(|finding| &mut finding.fixes).for_each(|fix| fix.mechanical = false);
        }
        let Some(doubt) = doubt else { return };
        for finding in findings.iter_mut().filter(|finding| finding.severity == Severity::Error) {
            finding.severity = Severity::Warning;
            finding.message += &format!(" This is no error, since {doubt}.");
        }
    }

    /// Adds the lines that include this header. For mere advice, one is enough.
    pub fn relate(&self, finding: &mut Finding) {
        let most = if finding.severity >= Severity::Warning { usize::MAX } else { 1 };
        finding.related.extend(self.inclusion.iter().flat_map(|found| &found.included_at).take(most).cloned());
    }

    /// The arms of conditions that no cell compiles in any way, but for those that a finding already fades.
    pub fn uncompiled_code(&self) -> Vec<Span> {
        let (Report::Cuda(report), matrix) = (&self.report, &self.setup.matrix) else { return Vec::new() };
        if self.is_provisional || matrix.releases_guessed || matrix.archs_guessed {
            return Vec::new();
        }
        let is_skipped_by = |way: &Self, arm: &Span| match &way.report {
            Report::Cuda(other) => other.skipped.iter().any(|wider| wider.start <= arm.start && arm.end <= wider.end),
            _ => false,
        };
        let faded = self.findings.iter().filter(|finding| finding.rule == rules::guard_dead::RULE);
        let is_faded = |code: &Span| faded.clone().any(|it| it.span.start <= code.start && code.end <= it.span.end);
        let arms = report.skipped.iter().filter(|arm| self.other_ways.iter().all(|way| is_skipped_by(way, arm)));
        let mut code: Vec<Span> = arms.filter_map(|arm| rules::guard_dead::code_of(&self.source, arm)).collect();
        code.retain(|code| !is_faded(code));
        code.sort_by_key(|code| code.start);
        code.dedup_by(|inner, outer| inner.end <= outer.end);
        code
    }

    /// The first is the one that a compiler is given.
    pub fn files_read(&self) -> &[PathBuf] {
        if let Report::Cuda(report) = &self.report { &report.files } else { &[] }
    }

    /// Frees what only hover and hints need, since a run holds every file until its end.
    pub fn drop_editor_data(&mut self) {
        if let Report::Cuda(report) = &mut self.report {
            (report.annotations, report.lines, report.bodies) = Default::default();
            report.files = report.files.iter().take(1).cloned().collect();
        }
        self.other_ways.iter_mut().for_each(Self::drop_editor_data);
    }
}

impl Workspace {
    /// The file under every way in which it is compiled. The headers that it includes are read, and not checked.
    pub fn check(&self, source: Arc<Source>, kind: Kind) -> Checked {
        self.check_with(source, kind, Search::Whole)
    }

    pub fn check_with(&self, source: Arc<Source>, kind: Kind, search: Search) -> Checked {
        let path = &source.path;
        let _file = super::log::about(path);
        if search != Search::Whole {
            // Not every editor tells of a file that has changed on disk.
            self.builds.look_again();
        }
        let kind = match kind {
            Kind::Source(_) | Kind::Header => Listings::new(self).kind_of_named(path).unwrap_or(kind),
            _ => kind,
        };
        let setups = match kind {
            Kind::Header => {
                // A fragment, whose name is no header's, is written in its includer's words.
                let is_relevant = may_use_cuda(&source.text) || needs_nvcc(&source) || Kind::of(path).is_none();
                let is_checked = is_relevant && !self.setup(path).excludes(path);
                return if is_checked { self.check_header(source, search) } else { self.unread(source, kind) };
            }
            Kind::Source(_) => self.setups(path),
            Kind::Config => vec![self.setups_with(path, Some(Config::parse(path, &source.text).into())).remove(0)],
            Kind::Ptx | Kind::BuildFile => vec![self.setup(path)],
        };
        let way = |setup: Arc<Setup>| {
            let mut checked = Checked::new(source.clone(), kind, setup);
            let is_relevant =
                !matches!(kind, Kind::Source(_)) || checked.language == Language::Cuda || may_use_cuda(&source.text);
            let is_excluded = kind != Kind::Config && checked.setup.excludes(path);
            if is_excluded {
                tracing::debug!("is left out by `exclude`");
            } else if !is_relevant {
                tracing::debug!("is not analysed, since nothing in it speaks of CUDA");
            } else {
                self.log_choices(&checked);
                if let Err(refusal) = self.analyze(&mut checked, search) {
                    checked.refuse(refusal);
                }
            }
            checked
        };
        let mut ways: Vec<Checked> = setups.into_iter().map(way).collect();
        self.keep_surveys(&mut ways);
        Checked::merge(ways)
    }

    /// The build files whose findings belong beside those of a file with this setup.
    pub fn build_files_of(&self, setup: &Setup) -> Vec<PathBuf> {
        let mut files: Vec<PathBuf> =
            setup.by_release().iter().flat_map(|part| &part.build).flat_map(FromBuild::files).collect();
        files.sort();
        files.dedup();
        // Whoever names other architectures does not ask about the build's. A walk misses a file of an unusual name.
        let has_refused_flag = |part: &Setup| {
            let mut arguments = part.line.parts.iter().filter_map(|flag| flag.argument());
            !part.line.refusals.is_empty() || arguments.any(|flag| flag.first_lack(part.matrix.releases()).is_some())
        };
        let is_overruled = matches!(setup.arch_origin, Origin::User | Origin::Config)
            && !setup.by_release().iter().any(has_refused_flag)
            && setup.build.iter().flat_map(FromBuild::stops).next().is_none();
        files.retain(|file| match Kind::of(file) {
            Some(kind) => kind == Kind::BuildFile && !is_overruled,
            None => true,
        });
        files
    }

    /// The file with its settings, and no findings.
    pub fn unread(&self, source: Arc<Source>, kind: Kind) -> Checked {
        let setup = self.setup(&source.path);
        Checked::new(source, kind, setup)
    }

    fn analyze(&self, checked: &mut Checked, search: Search) -> Result<(), Refusal> {
        let (source, matrix) = (&checked.source, &checked.setup.matrix);
        if source.text.len() > checked.kind.most_bytes() {
            return Err(Refusal::Size(checked.kind.most_bytes()));
        }
        match checked.kind {
            Kind::Source(_) | Kind::Header if search == Search::Typing => self.analyze_for_typing(checked)?,
            Kind::Source(_) | Kind::Header => {
                // A run goes on to the source's headers, and would walk its directives a second time for that.
                let survey = |unit: &Unit| {
                    let config = checked.setup.config.clone();
                    (!self.files.is_live).then(|| Survey::of(unit, config, |_| true))
                };
                let (analysed, notes) = self.with_input(checked, |input| analyze_cuda_and(input, matrix, survey));
                let (report, survey) = analysed?;
                checked.take_report(report, &notes);
                checked.survey = survey;
            }
            Kind::Ptx => {
                let module = Module::parse(&source.text)?;
                checked.findings =
                    ptx::check(&module, &source.text, matrix, checked.setup.range_origin != Origin::Toolkit);
                checked.findings.extend(self.ptx_against_driver(&module, &checked.setup));
                checked.report = Report::Ptx(module);
            }
            Kind::BuildFile => {
                let mut searcher = Searcher::new(&self.builds, &self.files, &checked.setup.root, matrix.releases());
                let range_of = |file: &Path| self.releases_of(&crate::files::identity(file));
                let found =
                    searcher.check_build_file(source, matrix, checked.setup.has_own_ranges().then_some(&range_of));
                Arc::make_mut(&mut checked.setup).builds_consulted = searcher.consulted;
                (checked.findings, checked.report) = (found.findings, Report::Archs(found.archs));
            }
            Kind::Config => {
                let Some(config) = &checked.setup.config else { return Ok(()) };
                checked.findings = config_findings(config, &checked.setup);
                checked.report = Report::Archs(config.archs.clone());
            }
        }
        Ok(())
    }

    pub(super) fn analyze_for_typing(&self, checked: &mut Checked) -> Result<(), Refusal> {
        let (analysed, notes) = self.with_input(checked, |input| analyze_for_typing(input, &checked.setup.matrix));
        let (report, groundwork) = analysed?;
        checked.take_report(report, &notes);
        checked.groundwork = groundwork.map(Box::new).into();
        Ok(())
    }

    pub(super) fn with_input<T>(&self, checked: &Checked, run: impl FnOnce(&Input) -> T) -> (T, SearchNotes) {
        self.with_newest(checked, Some(&checked.source), run)
    }

    /// `newest` is a file whose text may differ from the one that its path leads to.
    pub(super) fn with_newest<T>(
        &self,
        checked: &Checked,
        newest: Option<&Arc<Source>>,
        run: impl FnOnce(&Input) -> T,
    ) -> (T, SearchNotes) {
        let flags = &checked.setup.flags;
        let lists_every_define = !flags.are_guessed;
        let macros = Macros::of(&checked.setup, checked.language);
        let mut search_path = flags.search_path();
        for older in checked.setup.by_release().iter().skip(1) {
            let others: Vec<PathBuf> =
                older.flags.search_path().into_iter().filter(|it| !search_path.contains(it)).collect();
            search_path.extend(others);
        }
        let options = Options {
            start: checked.start,
            language: checked.language,
            defines: macros.defines,
            partial_defines: macros.partial_defines,
            undefines: macros.undefines,
            pre_include: flags.pre_include.iter().map(|path| path.to_string_lossy().into_owned()).collect(),
            lists_every_define,
            unread_build: if lists_every_define { None } else { self.unread_build_above(&checked.source.path) },
            shares_kernel_templates: flags.shares_kernel_templates(),
            downloads_cccl: checked.setup.downloads_cccl(),
            lacks_cccl_folder: lists_every_define
                && !flags.is_for_nvcc
                && !search_path.iter().any(|folder| folder.ends_with("cccl"))
                // A recent CMake adds it by itself, once it has found CUDA 13.
                && !self.files.exists(&checked.setup.root.join("CMakeLists.txt")),
        };
        let mut headers = ProjectHeaders::new(&self.files, &self.subfolders, &search_path, &checked.setup.root);
        headers.newest = newest;
        headers.knows_folders = checked.setup.command.as_ref().is_some_and(|(line, _)| !line.has_unknown_words);
        let inclusion = checked.inclusion.as_ref();
        let result = run(&Input {
            source: inclusion.map_or(&checked.source, |inclusion| &inclusion.root).clone(),
            focus: inclusion.map(|inclusion| &inclusion.reading),
            options: &options,
            headers: &headers,
            index: &self.index,
            purpose: if self.files.is_live { Purpose::Editor } else { Purpose::Findings },
        });
        (result, headers.notes.into_inner())
    }

    /// What keeps the file from which cells of `whole`, a [`requires::whole_matrix`].
    pub fn obstacles(&self, checked: &Checked, whole: &Matrix) -> Result<Vec<Obstacle<Span>>, Refusal> {
        let mut obstacles = Vec::new();
        for way in checked.ways() {
            if let Report::Ptx(module) = &way.report {
                obstacles.extend(requires::ptx_obstacles(module, whole));
            } else if matches!(way.report, Report::Cuda(_)) || way.inclusion.is_some() {
                obstacles.extend(self.with_input(way, |input| requires::obstacles(input, whole)).0?);
            }
        }
        Ok(obstacles)
    }
}

fn language(source: &Source, kind: Kind, setup: &Setup) -> Language {
    let stated = setup.command.as_ref().filter(|(_, is_own)| *is_own).and_then(|(line, _)| stated_language(line));
    match (stated, kind) {
        (_, Kind::Source(Language::Cuda)) => Language::Cuda,
        (Some(language), _) => language,
        (_, Kind::Header) if needs_nvcc(source) => Language::Cuda,
        _ if source.text.contains("__global__") && has_device_code(&source.text) => Language::Cuda,
        (_, Kind::Source(language)) => language,
        _ => Language::Cxx,
    }
}

fn config_findings(config: &Config, setup: &Setup) -> Vec<Finding> {
    let problem = config.problems.iter().map(|problem| Finding {
        incomplete: true,
        ..Finding::new(rules::config::RULE, Severity::Error, problem.span.clone(), &problem.message)
    });
    problem.chain(super::config_flags::findings(config, &setup.matrix, setup.arch_origin != Origin::User)).collect()
}
