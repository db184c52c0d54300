//! Compiles the checked files, and gives each file what the compiles say of it.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::sync::Arc;

use cuda_lsp_model::{Finding, Rule, Severity};
use cuda_lsp_project::check::{Checked, Report, first_line};
use cuda_lsp_project::kind::Kind;
use cuda_lsp_project::results::{Outcome, builds};
use cuda_lsp_project::settings::Budget;
use cuda_lsp_project::{Workspace, build};
use cuda_lsp_toolchain::compile::Job;
use cuda_lsp_toolchain::process::Cancel;
use rayon::prelude::*;

use super::collecting::Collection;
use super::echoes::Originals;
use super::record::Record;
use super::render::FileReport;
use crate::cli::options::shown;
use crate::cli::output::{printable, progress};

pub fn compile_and_place(
    workspace: &Workspace,
    collection: &Collection,
    mut checked: Vec<Checked>,
    record: &mut Record,
) -> Vec<FileReport> {
    let outcomes = compile(plan(workspace, collection, &mut checked));
    note_failed_builds(&checked, &outcomes, record);
    let mut reports = place(workspace, collection, &checked, &outcomes);
    let mut said = BTreeSet::new();
    for findings in reports.iter_mut().map(|report| &mut report.results.findings) {
        findings.retain(|finding| finding.rule != Rule::BuildFlags || said.insert(finding.message.clone()));
    }
    reports
}

/// A comment or a baseline may accept the error that stopped a build. Its kernels were not measured all the same.
fn note_failed_builds(checked: &[Checked], outcomes: &[Outcome], record: &mut Record) {
    let failed = builds(outcomes).filter(|(_, build)| !build.compilation.errors.is_empty());
    let failed: BTreeSet<&Path> = failed.map(|(job, _)| &*job.source).collect();
    for file in checked.iter().filter(|file| failed.contains(&*file.source.path)) {
        let has_budget = file.setup.first(|layer| (layer.budget != Budget::default()).then_some(())).is_some();
        if has_budget {
            record.gap(&file.source.path, "Where it does not compile, its kernels are not held against `[budget]`.");
        } else {
            record.leave_out(&file.source.path, "Where it does not compile, its kernels get no figures.");
        }
    }
}

/// Each compile once. What keeps files from being compiled is said on the first that it concerns.
fn plan(workspace: &Workspace, collection: &Collection, checked: &mut [Checked]) -> Vec<Job> {
    let (mut jobs, mut planned, mut said) = (Vec::new(), BTreeSet::new(), BTreeSet::new());
    let sources: BTreeSet<_> =
        checked.iter().filter(|file| file.kind != Kind::Header).map(|file| file.source.path.clone()).collect();
    checked.sort_by_key(|file| {
        (matches!(file.kind, Kind::Header | Kind::BuildFile | Kind::Config), file.source.path.clone())
    });
    let is_asked = |file: &Checked| collection.files.contains_key(&file.source.path);
    for file in checked.iter_mut().filter(|file| is_asked(file) && !matches!(file.report, Report::Nothing)) {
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

fn place(workspace: &Workspace, collection: &Collection, checked: &[Checked], outcomes: &[Outcome]) -> Vec<FileReport> {
    let mut by_file: BTreeMap<&Path, Vec<Outcome>> = BTreeMap::new();
    for outcome in outcomes {
        files_of(outcome).into_iter().for_each(|file| by_file.entry(file).or_default().push(outcome.clone()));
    }
    let known: BTreeMap<&Path, &Checked> = checked.iter().map(|file| (&*file.source.path, file)).collect();
    let is_asked = |path: &Path| collection.files.contains_key(path);
    let originals = Originals::of(checked);
    // A header that was not read shows the kernels that a checked file makes of it, and nothing else.
    let others: Vec<Checked> = by_file
        .iter()
        .filter(|(path, outcomes)| {
            !known.contains_key(*path) && outcomes.iter().any(|outcome| is_asked(&outcome.job.source))
        })
        .filter_map(|(path, _)| workspace.files.try_load(path))
        .map(|source| workspace.unread(source, Kind::Header))
        .collect();
    let report = |file: &Checked| {
        let mut outcomes = by_file.get(&*file.source.path).cloned().unwrap_or_default();
        // A header that got no function still hears why an includer gave none.
        for includer in file.ways().filter_map(|way| way.files_read().first()) {
            let is_heard = is_asked(includer) || outcomes.iter().any(|outcome| outcome.job.source == *includer);
            if file.kind == Kind::Header && is_asked(&file.source.path) && !is_heard {
                outcomes.extend(by_file.get(&**includer).into_iter().flatten().cloned());
            }
        }
        let outcomes = &outcomes[..];
        let sources: BTreeSet<&Path> = outcomes.iter().map(|outcome| &*outcome.job.source).collect();
        let includers = sources.into_iter().filter(|source| *source != file.source.path).filter_map(|s| known.get(s));
        let elsewhere: Vec<_> = includers.flat_map(|includer| includer.launches().to_vec()).collect();
        let mut results = file.results(outcomes, &elsewhere, &file.source, &Some);
        originals.drop_echoes(&mut results.findings);
        let unrelated = results.findings.iter_mut().filter(|finding| finding.related.is_empty());
        unrelated.filter(|finding| finding.severity >= Severity::Warning).for_each(|finding| file.relate(finding));
        file.finish(&mut results.findings);
        FileReport { source: file.source.clone(), results, is_read: true }
    };
    let is_wanted = |file: &&Checked| !matches!(file.report, Report::Nothing) || !file.findings.is_empty();
    checked.par_iter().chain(&others).filter(is_wanted).map(report).collect()
}
