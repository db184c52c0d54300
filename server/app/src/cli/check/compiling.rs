//! Compiles the checked files, and gives each file what the compiles say of it.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::sync::Arc;

use cuda_lsp_model::{Finding, Rule};
use cuda_lsp_toolchain::compile::Job;
use cuda_lsp_toolchain::process::Cancel;
use rayon::prelude::*;

use super::render::FileReport;
use crate::cli::options::shown;
use crate::cli::output::{printable, progress};
use crate::project::check::{Checked, Report, first_line};
use crate::project::kind::Kind;
use crate::project::results::Outcome;
use crate::project::{Workspace, build};

pub fn compile_and_place(workspace: &Workspace, mut checked: Vec<Checked>) -> Vec<FileReport> {
    let outcomes = compile(plan(workspace, &mut checked));
    let mut reports = place(workspace, &checked, &outcomes);
    let mut said = BTreeSet::new();
    for findings in reports.iter_mut().map(|report| &mut report.results.findings) {
        findings.retain(|finding| finding.rule != Rule::BuildFlags || said.insert(finding.message.clone()));
    }
    reports
}

/// Each compile once. What keeps files from being compiled is said on the first that it concerns.
fn plan(workspace: &Workspace, checked: &mut [Checked]) -> Vec<Job> {
    let (mut jobs, mut planned, mut said) = (Vec::new(), BTreeSet::new(), BTreeSet::new());
    let sources: BTreeSet<_> =
        checked.iter().filter(|file| file.kind != Kind::Header).map(|file| file.source.path.clone()).collect();
    checked.sort_by_key(|file| {
        (matches!(file.kind, Kind::Header | Kind::BuildFile | Kind::Config), file.source.path.clone())
    });
    for file in checked.iter_mut().filter(|file| !matches!(file.report, Report::Nothing)) {
        let plan = workspace.plan(file);
        let is_new = |job: &Job| {
            (file.kind != Kind::Header || !sources.contains(&job.source))
                && planned.insert((job.source.clone(), job.arch))
        };
        jobs.extend(plan.jobs.into_iter().filter(is_new));
        let gaps = plan.gaps.into_iter().map(|gap| Finding::not_checked(first_line(&file.source), gap));
        let findings: Vec<Finding> = gaps.chain(workspace.matrix_findings(file)).collect();
        file.findings.extend(findings.into_iter().filter(|finding| said.insert(finding.message.clone())));
    }
    jobs
}

/// In order, so that each file's first architecture comes first.
fn compile(jobs: Vec<Job>) -> Vec<Outcome> {
    let bar = progress(jobs.len(), "Compiling");
    let run = |(position, job): (usize, Job)| {
        bar.set_message(format!("{} for {}", printable(&shown(&job.source)), job.arch));
        let build = build::run(&job, &Cancel::default(), |_| {}).map(Arc::new);
        bar.inc(1);
        (position, Outcome { job, build })
    };
    let outcomes: BTreeMap<usize, Outcome> = jobs.into_iter().enumerate().par_bridge().map(run).collect();
    outcomes.into_values().collect()
}

/// The compiled file, and the project's files that hold its functions and spill sites.
fn files_of(Outcome { job, build }: &Outcome) -> BTreeSet<&Path> {
    let places = build.iter().flat_map(|build| {
        let functions = build.compilation.functions.iter().filter_map(|function| function.place.as_ref());
        functions.chain(build.spill_sites.iter().map(|(_, place, _)| place))
    });
    places.map(|place| place.path.as_path()).filter(|path| !job.is_of_toolkit(path)).chain([&*job.source]).collect()
}

fn place(workspace: &Workspace, checked: &[Checked], outcomes: &[Outcome]) -> Vec<FileReport> {
    let mut by_file: BTreeMap<&Path, Vec<Outcome>> = BTreeMap::new();
    for outcome in outcomes {
        files_of(outcome).into_iter().for_each(|file| by_file.entry(file).or_default().push(outcome.clone()));
    }
    let asked: BTreeMap<&Path, &Checked> = checked.iter().map(|file| (&*file.source.path, file)).collect();
    let is_asked = |outcome: &Outcome| asked.contains_key(&*outcome.job.source);
    // A header that was not asked for shows the kernels that a checked file makes of it, and nothing else.
    let others: Vec<Checked> = by_file
        .iter()
        .filter(|(path, outcomes)| !asked.contains_key(*path) && outcomes.iter().any(is_asked))
        .filter_map(|(path, _)| workspace.files.try_load(path))
        .map(|source| Checked { findings: Vec::new(), ..workspace.check(source, Kind::Header) })
        .collect();
    let report = |file: &Checked| {
        // A header that got no function still hears why its includer gave none.
        let includer = file.files_read().first().map(|path| &**path).filter(|path| !asked.contains_key(path));
        let outcomes =
            by_file.get(&*file.source.path).or_else(|| by_file.get(includer?)).map_or(&[][..], Vec::as_slice);
        let sources: BTreeSet<&Path> = outcomes.iter().map(|outcome| &*outcome.job.source).collect();
        let includers = sources.into_iter().filter(|source| *source != file.source.path).filter_map(|s| asked.get(s));
        let elsewhere: Vec<_> = includers.flat_map(|includer| includer.launches().to_vec()).collect();
        let mut results = file.results(outcomes, &elsewhere, &file.source, &Some);
        file.finish(&mut results.findings);
        FileReport { source: file.source.clone(), results }
    };
    let is_wanted = |file: &&Checked| !matches!(file.report, Report::Nothing) || !file.findings.is_empty();
    checked.par_iter().chain(&others).filter(is_wanted).map(report).collect()
}
