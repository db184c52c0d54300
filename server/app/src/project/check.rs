//! All that can be said of one file without a compiler.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use cuda_lsp_analysis::requires::{self, Obstacle};
use cuda_lsp_analysis::{CudaReport, Input, analyze_cuda, build_files, ptx, targets};
use cuda_lsp_model::{ArchRequest, Finding, Matrix, Rule, Severity, Span};
use cuda_lsp_syntax::Source;
use cuda_lsp_syntax::limits::Refusal;
use cuda_lsp_syntax::preprocess::{Language, Options};
use cuda_lsp_syntax::ptx::Module;

use super::Workspace;
use super::config::Config;
use super::headers::ProjectHeaders;
use super::kind::{Kind, has_device_code, may_use_cuda};
use super::setup::{Origin, Setup};

pub enum Report {
    Cuda(CudaReport),
    Ptx(Module),
    /// The architectures that a build file or the config names.
    Archs(Vec<(ArchRequest, Span)>),
    Nothing,
}

pub struct Checked {
    pub source: Arc<Source>,
    pub kind: Kind,
    pub setup: Setup,
    pub language: Language,
    /// Before comments and `[rules]` have their say.
    pub findings: Vec<Finding>,
    pub report: Report,
    /// For a header: source files that may include it.
    pub includers: Vec<PathBuf>,
    /// Include folders that we found ourselves.
    pub guessed_include: Vec<PathBuf>,
}

/// Where a finding about a whole file stands.
pub fn first_line(source: &Source) -> Span {
    source.lines().trimmed(&source.text, 0)
}

impl Checked {
    /// The first is the one that a compiler is given.
    pub fn files_read(&self) -> &[PathBuf] {
        if let Report::Cuda(report) = &self.report { &report.files } else { &[] }
    }

    /// Frees what only hover and hints need, since a run holds every file until its end.
    pub fn without_editor_data(mut self) -> Self {
        if let Report::Cuda(report) = &mut self.report {
            (report.hints, report.subjects) = Default::default();
            report.files.truncate(1);
            report.files.shrink_to_fit();
        }
        self
    }
}

impl Workspace {
    pub fn check(&self, source: Arc<Source>, kind: Kind) -> Checked {
        let path = &source.path;
        let is_relevant = !matches!(kind, Kind::Source(Language::C | Language::Cxx) | Kind::Header)
            || may_use_cuda(&source.text)
            || is_cuda_header(path);
        let includers =
            if kind == Kind::Header && is_relevant { self.includers.of(path, &self.root_of(path)) } else { Vec::new() };
        let setup = match kind {
            Kind::Config => self.setup_with(path, Some(Config::parse(path, &source.text).into())),
            _ => self.setup_with(includers.first().unwrap_or(path), self.config_of(path)),
        };
        let language = language(&source, kind, includers.first(), &setup);
        let mut checked = Checked {
            source,
            kind,
            setup,
            language,
            findings: Vec::new(),
            report: Report::Nothing,
            includers,
            guessed_include: Vec::new(),
        };
        if is_relevant
            && !checked.setup.excludes(&checked.source.path)
            && let Err(refusal) = self.analyze(&mut checked)
        {
            checked.findings.push(Finding::not_checked(
                first_line(&checked.source),
                format!("This file is not checked: {refusal}."),
            ));
        }
        checked
    }

    fn analyze(&self, checked: &mut Checked) -> Result<(), Refusal> {
        let (source, matrix) = (&checked.source, &checked.setup.matrix);
        if source.text.len() > checked.kind.most_bytes() {
            return Err(Refusal::Size(checked.kind.most_bytes()));
        }
        match checked.kind {
            Kind::Source(_) | Kind::Header => {
                let (report, guessed) = self.with_input(checked, |input| analyze_cuda(input, matrix));
                let mut report = report?;
                (checked.findings, checked.guessed_include) = (std::mem::take(&mut report.findings), guessed);
                checked.report = Report::Cuda(report);
            }
            Kind::Ptx => {
                let module = Module::parse(&source.text)?;
                checked.findings =
                    ptx::check(&module, &source.text, matrix, checked.setup.range_origin != Origin::Toolkit);
                checked.findings.extend(self.ptx_against_driver(&module, &checked.setup));
                checked.report = Report::Ptx(module);
            }
            Kind::BuildFile => {
                let mentions = build_files::mentions(&source.path, &source.text);
                checked.findings = build_files::check(&mentions, matrix);
                checked.report =
                    Report::Archs(mentions.into_iter().map(|mention| (mention.request, mention.span)).collect());
            }
            Kind::Config => {
                let Some(config) = &checked.setup.config else { return Ok(()) };
                checked.findings = config_findings(config, &checked.setup);
                checked.report = Report::Archs(config.archs.clone());
            }
        }
        Ok(())
    }

    pub(super) fn with_input<T>(&self, checked: &Checked, run: impl FnOnce(&Input) -> T) -> (T, Vec<PathBuf>) {
        let flags = &checked.setup.flags;
        let options = Options {
            language: checked.language,
            defines: flags.defines.clone(),
            undefines: flags.undefines.clone(),
            pre_include: flags.pre_include.iter().map(|path| path.to_string_lossy().into_owned()).collect(),
            lists_every_define: checked.setup.command.as_ref().is_some_and(|(_, is_own)| *is_own),
        };
        let headers = ProjectHeaders::new(&self.files, &self.subfolders, &flags.include, &checked.setup.root);
        let includers = checked.includers.iter().filter_map(|path| self.files.try_load(path)).collect();
        let result = run(&Input {
            source: checked.source.clone(),
            includers,
            options: &options,
            headers: &headers,
            index: &self.index,
        });
        (result, headers.guessed.into_inner())
    }

    /// What keeps the file from which cells of `whole`, a [`requires::whole_matrix`].
    pub fn obstacles(&self, checked: &Checked, whole: &Matrix) -> Result<Vec<Obstacle<Span>>, Refusal> {
        match &checked.report {
            Report::Cuda(_) => self.with_input(checked, |input| requires::obstacles(input, whole)).0,
            Report::Ptx(module) => Ok(requires::ptx_obstacles(module, whole)),
            _ => Ok(Vec::new()),
        }
    }

    /// What is wrong with architectures that no file of ours names, and with how they suit the local GPU.
    pub fn matrix_findings(&self, checked: &Checked) -> Vec<Finding> {
        let (setup, span) = (&checked.setup, first_line(&checked.source));
        let mut findings = Vec::new();
        if matches!(setup.arch_origin, Origin::User | Origin::Database) {
            let found = setup.named_archs.iter().filter_map(|arch| targets::check(*arch, span.clone(), &setup.matrix));
            findings.extend(found.map(|finding| Finding {
                message: format!("{} It comes from {}.", finding.message, setup.arch_origin.text()),
                ..finding
            }));
        }
        if setup.compiles() && checked.kind == Kind::Source(Language::Cuda) {
            findings.extend(
                self.gpu_mismatches(setup)
                    .into_iter()
                    .map(|message| Finding::new(Rule::GpuMismatch, Severity::Hint, span.clone(), message)),
            );
        }
        findings
    }
}

fn is_cuda_header(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("cuh"))
}

fn language(source: &Source, kind: Kind, includer: Option<&PathBuf>, setup: &Setup) -> Language {
    let stated = setup.command.as_ref().filter(|(_, is_own)| *is_own).and_then(|(line, _)| line.language.as_deref());
    match (stated, includer.and_then(|includer| Kind::of(includer)).unwrap_or(kind)) {
        (Some("cu" | "cuda"), _) | (_, Kind::Source(Language::Cuda)) => Language::Cuda,
        (Some("c++"), _) => Language::Cxx,
        _ if is_cuda_header(&source.path)
            || has_device_code(&source.text) && (kind == Kind::Header || source.text.contains("__global__")) =>
        {
            Language::Cuda
        }
        (_, Kind::Source(language)) => language,
        _ => Language::Cxx,
    }
}

fn config_findings(config: &Config, setup: &Setup) -> Vec<Finding> {
    let problem = config.problems.iter().map(|problem| Finding {
        incomplete: true,
        ..Finding::new(Rule::Config, Severity::Error, problem.span.clone(), &problem.message)
    });
    let archs =
        config.archs.iter().filter(|_| setup.arch_origin != Origin::User).filter_map(|(request, span)| match request {
            ArchRequest::One(arch) => targets::check(*arch, span.clone(), &setup.matrix),
            _ => None,
        });
    problem.chain(archs).collect()
}
