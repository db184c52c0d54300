//! Puts what the compiler found on a file's lines, and joins it with what we found ourselves.

use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;

use cuda_lsp_analysis::kernels::{self, Instance, Kernel, LaunchSite, base_name, demangle};
use cuda_lsp_analysis::{ptx, suppress};
use cuda_lsp_model::api::Library;
use cuda_lsp_model::{Arch, Finding, Rule, Severity, SourceLine, Span, words};
use cuda_lsp_syntax::Source;
use cuda_lsp_toolchain::compile::{Failure, Job, Message, MessageKind};

use super::build::Build;
use super::check::{Checked, Report, first_line};
use super::kind::Kind;

#[derive(Clone)]
pub struct Outcome {
    pub job: Job,
    pub build: Result<Arc<Build>, Failure>,
}

#[derive(Default)]
pub struct Results {
    pub findings: Vec<Finding>,
    pub kernels: Vec<Kernel>,
}

fn line_span(source: &Source, line: u32) -> Span {
    source.lines().trimmed(&source.text, (line as usize).saturating_sub(1))
}

fn builds(outcomes: &[Outcome]) -> impl Iterator<Item = (&Job, &Build)> {
    outcomes.iter().filter_map(|outcome| Some((&outcome.job, &**outcome.build.as_ref().ok()?)))
}

impl Checked {
    pub fn launches(&self) -> &[LaunchSite] {
        if let Report::Cuda(report) = &self.report { &report.launches } else { &[] }
    }

    /// Every function of the compiles once, wherever it stands. `elsewhere` are launches in other files.
    pub fn instances(&self, outcomes: &[Outcome], elsewhere: &[LaunchSite]) -> Vec<Instance> {
        let launches = [self.launches(), elsewhere].concat();
        let (block_size, mut seen) = (self.setup.setting(|layer| layer.block_size), HashSet::new());
        let functions = builds(outcomes)
            .flat_map(|(job, build)| build.compilation.functions.iter().map(move |function| (job, function)));
        let instance = |(job, function): (&Job, &cuda_lsp_model::Compiled)| {
            Instance::new(function.clone(), job.arch, Some(job.toolkit.release), &launches, block_size)
        };
        functions
            .map(instance)
            .filter(|found| {
                seen.insert((found.name.clone(), found.arch, found.compiled.place.clone(), found.compiled.figures))
            })
            .collect()
    }

    fn estimates(&self) -> Vec<Kernel> {
        let Report::Ptx(module) = &self.report else { return Vec::new() };
        let arch = module.target.map_or(self.setup.matrix.archs()[0], |(arch, _)| arch);
        let kernel = |function: &cuda_lsp_syntax::ptx::Function| {
            let compiled = ptx::estimate(module, &self.source.text, function)?;
            Some(Kernel {
                span: function.name.span(),
                instances: vec![Instance::new(compiled, arch, None, &[], self.setup.setting(|layer| layer.block_size))],
            })
        };
        module.functions.iter().filter(|function| function.is_kernel && function.has_body).filter_map(kernel).collect()
    }

    /// `compiled` is the text that the compiler saw, and `follow` finds a span of it in the text of today.
    pub fn results(
        &self,
        outcomes: &[Outcome],
        elsewhere: &[LaunchSite],
        compiled: &Source,
        follow: &dyn Fn(Span) -> Option<Span>,
    ) -> Results {
        let instances = self.instances(outcomes, elsewhere);
        let mut findings = self.findings.clone();
        findings.extend(kernels::check_launches(self.launches(), &self.setup.matrix, &instances));
        let mut found: Vec<Kernel> = kernels::group(compiled, instances)
            .into_iter()
            .filter_map(|kernel| Some(Kernel { span: follow(kernel.span.clone())?, ..kernel }))
            .collect();
        if found.is_empty() {
            found = self.estimates();
        }
        for kernel in &found {
            findings.extend(kernels::check_resources(kernel));
            findings.extend(kernels::check_budget(kernel, self.setup.budget(base_name(&kernel.worst().name))));
        }
        let followed = |finding: Finding| {
            let span = follow(finding.span.clone()).or_else(|| finding.incomplete.then(|| first_line(&self.source)))?;
            Some(Finding { span, ..finding })
        };
        findings.extend(
            [spill_sites(compiled, outcomes), advice(compiled, outcomes)].into_iter().flatten().filter_map(followed),
        );
        let line = |finding: &Finding| self.source.lines().line_of(finding.span.start);
        let own_errors: HashSet<usize> =
            findings.iter().filter(|finding| finding.severity == Severity::Error).map(line).collect();
        findings.extend(
            self.compiler_errors(compiled, outcomes)
                .into_iter()
                .filter_map(followed)
                .filter(|error| error.incomplete || !own_errors.contains(&line(error))),
        );
        findings.extend(self.remarks(outcomes, !found.is_empty()));
        Results { findings, kernels: found }
    }

    /// Lets comments and `[rules]` have their say.
    pub fn finish(&self, findings: &mut Vec<Finding>) {
        suppress::apply(&self.source, findings);
        self.setup.apply_levels(findings);
        findings.sort_by_key(|finding| (finding.span.start, std::cmp::Reverse(finding.severity)));
    }

    /// What is to be said of the compiles themselves.
    fn remarks(&self, outcomes: &[Outcome], has_kernels: bool) -> Vec<Finding> {
        let (span, name) =
            (first_line(&self.source), |job: &Job| format!("{} with CUDA {}", job.arch, job.toolkit.release));
        let mut failures: BTreeMap<&str, Vec<String>> = BTreeMap::new();
        for outcome in outcomes {
            if let Err(Failure::Other(problem)) = &outcome.build {
                failures.entry(problem).or_default().push(name(&outcome.job));
            }
        }
        let failures = failures.into_iter().map(|(problem, jobs)| {
            Finding::not_checked(span.clone(), format!("Not compiled for {}. {problem}", words::and(jobs)))
        });
        let mut notes: Vec<String> = builds(outcomes).flat_map(|(_, build)| build.notes.clone()).collect();
        if !outcomes.is_empty() && self.kind != Kind::Ptx {
            notes.extend(self.setup.flags.caveat().filter(|_| has_kernels).map(str::to_owned));
            let dropped = self
                .setup
                .command
                .iter()
                .flat_map(|(line, _)| &line.dropped)
                .map(|flag| format!("`{}`", flag.chars().take(80).collect::<String>()))
                .take(12);
            notes.extend(
                Some(words::and(dropped))
                    .filter(|flags| !flags.is_empty())
                    .map(|flags| format!("Compiled without {flags}: only known flags are passed on.")),
            );
        }
        notes.sort();
        notes.dedup();
        failures
            .chain(notes.into_iter().map(|note| Finding::new(Rule::BuildFlags, Severity::Info, span.clone(), note)))
            .collect()
    }

    fn compiler_errors(&self, compiled: &Source, outcomes: &[Outcome]) -> Vec<Finding> {
        let mut errors: Vec<(Finding, Vec<Arch>, &Job)> = Vec::new();
        for (job, build) in builds(outcomes) {
            // Of the errors in a file that includes this one, the first is enough to say why there are no figures.
            let concerns_us = |message: &Message| {
                job.source == compiled.path || message.trail.iter().any(|place| place.path == compiled.path)
            };
            let messages = build
                .compilation
                .errors
                .iter()
                .enumerate()
                .filter(|(position, message)| *position == 0 || concerns_us(message));
            for finding in messages.map(|(_, message)| self.compiler_error(compiled, job, message)) {
                match errors
                    .iter_mut()
                    .find(|(known, _, other)| *known == finding && other.toolkit.release == job.toolkit.release)
                {
                    Some((_, archs, _)) => archs.extend((!archs.contains(&job.arch)).then_some(job.arch)),
                    None => errors.push((finding, vec![job.arch], job)),
                }
            }
        }
        let with_cells = |(finding, archs, job): (Finding, Vec<Arch>, &Job)| Finding {
            message: format!("{} (CUDA {}, {})", finding.message, job.toolkit.release, words::and(archs)),
            ..finding
        };
        errors.into_iter().map(with_cells).collect()
    }

    fn compiler_error(&self, compiled: &Source, job: &Job, message: &Message) -> Finding {
        let here = message.trail.iter().find(|place| place.path == compiled.path);
        let is_root = job.source == compiled.path;
        let elsewhere = message.trail.first().filter(|place| place.path != compiled.path && place.path.is_absolute());
        let location = elsewhere.map_or(String::new(), |place| {
            format!("In {}:{}: ", place.path.file_name().unwrap_or_default().display(), place.line)
        });
        let span = here
            .map(|place| line_span(compiled, place.line))
            .or_else(|| include_of(compiled, elsewhere?))
            .unwrap_or_else(|| first_line(compiled));
        let matrix = &self.setup.matrix;
        let doubt = match &message.kind {
            MessageKind::MissingHeader(name) => {
                return unjudged(
                    span,
                    format!("{location}`{name}` was not found, so nothing is compiled. {}", how_to_find(name, job)),
                );
            }
            MessageKind::Setup => Some("The compiler cannot run as it is set up; see `cuda-lsp doctor`."),
            MessageKind::Code if !matrix.releases().contains(&job.toolkit.release) => {
                Some("This toolkit lies outside your range, and no installed one lies inside.")
            }
            MessageKind::Code if is_root && self.kind == Kind::Header => {
                Some("No source file includes this header, so it was compiled by itself.")
            }
            MessageKind::Code if here.is_none() && !is_root => {
                Some("So the file that includes this header gives no figures.")
            }
            MessageKind::Code
                if matrix.archs_guessed && self.kind != Kind::Ptx && self.rests_on_arch(message, &span) =>
            {
                Some("The architecture is only the toolkit's default; set `arch`.")
            }
            MessageKind::Code => None,
        };
        let text = format!("{location}{}", message.text);
        doubt.map_or(Finding::new(Rule::CompileError, Severity::Error, span.clone(), &text), |doubt| {
            unjudged(span, format!("{text}. {doubt}"))
        })
    }

    fn rests_on_arch(&self, message: &Message, span: &Span) -> bool {
        let is_ours_too =
            self.findings.iter().any(|finding| finding.rule == Rule::ArchFeature && span.contains(&finding.span.start));
        is_ours_too || ["sm_", "compute_", ".target", "architecture"].iter().any(|sign| message.text.contains(sign))
    }
}

/// The compiler stopped, and the code may not be to blame.
fn unjudged(span: Span, message: String) -> Finding {
    Finding { rule: Rule::CompileError, ..Finding::not_checked(span, message) }
}

fn how_to_find(header: &str, job: &Job) -> String {
    let libraries = [Library::Blas, Library::Fft, Library::Rand, Library::Solver, Library::Sparse, Library::Rtc];
    match libraries.iter().any(|library| library.has_header(header)) {
        true => {
            format!("`cuda-lsp toolkit install {} --libraries` gets the math libraries' headers.", job.toolkit.release)
        }
        false => "Add its folder to `include` in cuda-lsp.toml or pass `-I`; if the build generates it, build first."
            .to_owned(),
    }
}

/// The `#include` that names the file of `place`.
fn include_of(source: &Source, place: &SourceLine) -> Option<Span> {
    let name = place.path.file_name()?.to_str()?;
    let lines =
        source.text.match_indices(name).map(|(at, _)| source.lines().trimmed(&source.text, source.lines().line_of(at)));
    lines.take(100).find(|line| source.text[line.clone()].starts_with('#'))
}

fn advice(source: &Source, outcomes: &[Outcome]) -> Vec<Finding> {
    let mut seen = HashSet::new();
    let all = builds(outcomes)
        .flat_map(|(_, build)| &build.advice)
        .filter(|(place, [rule, ..])| place.path == source.path && seen.insert((place.line, rule)));
    all.filter_map(|(place, [rule, severity, message])| {
        Some(Finding::new(rule.parse().ok()?, severity.parse().ok()?, line_span(source, place.line), message))
    })
    .collect()
}

/// For each line, the kernel and architecture that spill most on it.
fn spill_sites(source: &Source, outcomes: &[Outcome]) -> Vec<Finding> {
    let sites = builds(outcomes).flat_map(|(job, build)| {
        build.spill_sites.iter().map(move |(name, place, cost)| (job.arch, name, place, cost))
    });
    let mut sites: Vec<_> = sites.filter(|(_, _, place, _)| place.path == source.path).collect();
    sites.sort_by_key(|(_, _, place, cost)| (place.line, std::cmp::Reverse(cost.spill_stores + cost.spill_loads)));
    sites.dedup_by_key(|(_, _, place, _)| place.line);
    let finding =
        |(arch, name, place, cost): (Arch, &String, &SourceLine, &cuda_lsp_toolchain::compile::sass::LineCost)| {
            let amounts = [(cost.spill_stores, "stored"), (cost.spill_loads, "loaded")]
                .into_iter()
                .filter(|(bytes, _)| *bytes > 0);
            let amounts = words::and(amounts.map(|(bytes, verb)| format!("{bytes} bytes {verb}")));
            Finding::new(
                Rule::SpillSite,
                Severity::Info,
                kernels::name_span(source, place.line, ""),
                format!("`{}` spills here on {arch}: {amounts}.", base_name(&demangle(name))),
            )
        };
    sites.into_iter().map(finding).collect()
}
