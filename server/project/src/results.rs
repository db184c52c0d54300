//! Puts what the compiler found on a file's lines, and joins it with what we found ourselves.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::PathBuf;
use std::sync::Arc;

use cuda_lsp_analysis::kernels::{self, Instance, Kernel, LaunchSite, base_name, demangle};
use cuda_lsp_analysis::{ptx, suppress};
use cuda_lsp_model::{Arch, Finding, Rule, Severity, SourceLine, Span, words};
use cuda_lsp_syntax::Source;
use cuda_lsp_toolchain::compile::{Failure, Job};
use rayon::prelude::*;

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
    /// The compiles that gave figures, even if none for this file.
    pub measured: Vec<Compile>,
}

/// One source file for one architecture.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Compile {
    pub unit: PathBuf,
    pub arch: Arch,
}

pub(super) fn line_span(source: &Source, line: u32) -> Span {
    source.lines().trimmed(&source.text, (line as usize).saturating_sub(1))
}

pub fn builds(outcomes: &[Outcome]) -> impl Iterator<Item = (&Job, &Build)> {
    outcomes.iter().filter_map(|outcome| Some((&outcome.job, &**outcome.build.as_ref().ok()?)))
}

impl Checked {
    pub fn launches(&self) -> &[LaunchSite] {
        if let Report::Cuda(report) = &self.report { &report.launches } else { &[] }
    }

    /// Every function of the compiles once, wherever it stands. `elsewhere` are launches in other files.
    pub fn instances(&self, outcomes: &[Outcome], elsewhere: &[LaunchSite]) -> Vec<Instance> {
        let block_size = self.setup.setting(|layer| layer.block_size);
        let (mut instances, mut positions) = (Vec::new(), HashMap::new());
        for (job, build) in builds(outcomes) {
            for function in &build.compilation.functions {
                let instance = Instance::new(function.clone(), job.arch, Some(job.toolkit.release), block_size);
                let key = (instance.name.clone(), job.arch, function.place.clone(), function.figures, function.total());
                let position = *positions.entry(key).or_insert(instances.len());
                if position == instances.len() {
                    instances.push(instance);
                }
                instances[position].units.push(job.source.clone());
            }
        }
        for instance in &mut instances {
            // Each source file has its own copy of a header's kernel, and launches that one.
            let units = instance.units.clone();
            let of_its_units = elsewhere.iter().filter(|launch| units.contains(&launch.unit));
            instance.take_launch(self.launches().iter().chain(of_its_units));
        }
        instances
    }

    fn estimates(&self) -> Vec<Kernel> {
        let Report::Ptx(module) = &self.report else { return Vec::new() };
        let arch = module.target.map_or(self.setup.matrix.archs()[0], |(arch, _)| arch);
        let kernel = |function: &cuda_lsp_syntax::ptx::Function| {
            let compiled = ptx::estimate(module, &self.source.text, function)?;
            Some(Kernel {
                span: function.name.span(),
                instances: vec![Instance::new(compiled, arch, None, self.setup.setting(|layer| layer.block_size))],
            })
        };
        module
            .functions
            .par_iter()
            .filter(|function| function.is_kernel && function.has_body)
            .filter_map(kernel)
            .collect()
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
        let functions = builds(outcomes).flat_map(|(_, build)| &build.compilation.functions);
        let called: HashSet<String> =
            functions.flat_map(|function| &function.spilling_callees).map(|callee| demangle(&callee.mangled)).collect();
        for kernel in &found {
            findings.extend(kernels::check_resources(kernel));
            // A function's spills count for the budgets of the kernels that call it, and for its own if none does.
            if let Some(charged) = kernel.only(|instance| !called.contains(&instance.name)) {
                findings.extend(kernels::check_budget(&charged, self.setup.budget(base_name(&kernel.worst().name))));
            }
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
        let built = builds(outcomes).filter(|(_, build)| build.compilation.errors.is_empty());
        let measured = built.map(|(job, _)| Compile { unit: job.source.clone(), arch: job.arch }).collect();
        Results { findings, kernels: found, measured }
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
