//! `cuda-lsp check`.

use std::collections::{BTreeMap, BTreeSet};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, anyhow, bail, ensure};
use cuda_lsp_model::{Finding, Rule, Severity, apply_edits_to_bytes, words};
use cuda_lsp_syntax::Source;
use cuda_lsp_toolchain::compile::Job;
use cuda_lsp_toolchain::process::Cancel;
use rayon::prelude::*;

use super::options::{Options, kind_of, shown};
use super::render::{self, FileReport, Format};
use super::{Status, print, progress};
use crate::project::baseline::Baseline;
use crate::project::check::{Checked, Report, first_line};
use crate::project::config::parse_rule;
use crate::project::files::{identity, read_bytes};
use crate::project::kind::Kind;
use crate::project::results::Outcome;
use crate::project::{Workspace, build, fixing, includers};

/// One fix can uncover another in the same statement.
const MOST_FIX_ROUNDS: usize = 8;

#[derive(clap::Args)]
pub struct Arguments {
    /// Files and folders
    #[arg(default_value = ".")]
    paths: Vec<PathBuf>,
    #[command(flatten)]
    options: Options,
    /// Run neither nvcc nor ptxas
    #[arg(long)]
    no_compile: bool,
    #[arg(long, value_enum, default_value_t)]
    format: Format,
    /// Make a rule's findings, or all warnings, errors
    #[arg(long, value_name = "RULE|warnings", value_delimiter = ',')]
    deny: Vec<String>,
    /// Fail only on findings that this baseline lacks, and on kernels that have grown
    #[arg(long, value_name = "FILE")]
    baseline: Option<PathBuf>,
    /// Accept today's findings and figures
    #[arg(long, value_name = "FILE", conflicts_with = "baseline")]
    write_baseline: Option<PathBuf>,
    /// Apply the fixes that keep the program's meaning
    #[arg(long)]
    fix: bool,
    /// Print what --fix would change, and change nothing
    #[arg(long)]
    diff: bool,
    /// Print the toolkits and architectures that the code supports
    #[arg(long, conflicts_with_all = ["fix", "diff", "baseline", "write_baseline"])]
    requires: bool,
}

pub fn run(arguments: Arguments) -> Result<Status> {
    let denied: Vec<Rule> = arguments
        .deny
        .iter()
        .filter(|name| *name != "warnings")
        .map(|name| parse_rule(name))
        .collect::<Result<_, _>>()
        .map_err(|error| anyhow!("--deny: {error}"))?;
    let baseline = arguments.baseline.as_deref().map(Baseline::read).transpose()?;
    let open = || arguments.options.workspace(&arguments.paths, arguments.no_compile.then_some(false));
    let mut workspace = open()?;
    if arguments.options.names_toolkit() {
        workspace.toolkit(None).map_err(anyhow::Error::msg)?;
    }
    let files = collect(&workspace, &arguments.paths)?;
    if arguments.fix || arguments.diff {
        let changed = fix(&workspace, &files, arguments.diff)?;
        if arguments.diff {
            return Ok(if changed > 0 { Status::Failed } else { Status::Clean });
        }
        eprintln!("Fixed {}.", words::count(changed, "file"));
        workspace = open()?;
    }
    let (checked, mut reports) = analyze(&workspace, &files)?;
    if arguments.requires {
        return super::requires::run(&workspace, &checked, &reports, arguments.format);
    }
    reports.extend(compile_and_place(&workspace, checked));
    reports.sort_by(|a, b| a.source.path.cmp(&b.source.path));
    for finding in reports.iter_mut().flat_map(|report| &mut report.results.findings) {
        let is_denied = denied.contains(&finding.rule)
            || finding.severity == Severity::Warning && arguments.deny.iter().any(|name| name == "warnings");
        if is_denied && !finding.incomplete {
            finding.severity = Severity::Error;
        }
    }
    let mut failing = Severity::Error;
    if let Some((baseline, path)) = baseline.zip(arguments.baseline.as_deref()) {
        failing = Severity::Warning;
        reports.iter_mut().for_each(|report| {
            baseline.compare(&baseline_name(&workspace, path, &report.source.path), &report.source, &mut report.results)
        });
    }
    render::print(&reports, arguments.format)?;
    let any = |holds: &dyn Fn(&Finding) -> bool| reports.iter().flat_map(|report| &report.results.findings).any(holds);
    let is_incomplete = any(&|finding| finding.incomplete);
    if let Some(path) = &arguments.write_baseline {
        ensure!(!is_incomplete, "no baseline is written, since not everything could be checked");
        let mut baseline = Baseline::default();
        reports.iter().for_each(|report| {
            baseline.accept(baseline_name(&workspace, path, &report.source.path), &report.source, &report.results)
        });
        baseline.write(path)?;
        eprintln!("Wrote {}.", path.display());
        return Ok(Status::Clean);
    }
    Ok(match any(&|finding| finding.severity >= failing && !finding.incomplete) {
        true => Status::Failed,
        false if is_incomplete => Status::NotDone,
        false => Status::Clean,
    })
}

/// The path from the baseline's folder if the file lies below that, else from its project's top.
fn baseline_name(workspace: &Workspace, baseline: &Path, file: &Path) -> String {
    let (baseline, root) = (identity(baseline), workspace.root_of(file));
    let folder = baseline.parent().filter(|folder| {
        file.starts_with(folder) && (folder.starts_with(&root) || *folder == identity(Path::new(".")))
    });
    let relative = file.strip_prefix(folder.unwrap_or(&root)).unwrap_or(file);
    relative.iter().map(|part| part.to_string_lossy()).collect::<Vec<_>>().join("/")
}

/// The files to check, with the configs that apply to them.
fn collect(workspace: &Workspace, paths: &[PathBuf]) -> Result<BTreeMap<PathBuf, Kind>> {
    let mut files = BTreeMap::new();
    for path in paths {
        if !path.metadata().with_context(|| format!("cannot read {}", path.display()))?.is_dir() {
            files.insert(identity(path), kind_of(path)?);
            continue;
        }
        for entry in includers::walk(&identity(path)) {
            let entry = entry?;
            // CMake's own probes and generated Makefiles are not the project's.
            let is_generated = |kind: Kind| {
                entry.path().iter().any(|part| part == "CMakeFiles")
                    || kind == Kind::BuildFile && entry.path().with_file_name("CMakeFiles").exists()
            };
            if let Some(kind) = Kind::of(entry.path()).filter(|kind| entry.path().is_file() && !is_generated(*kind)) {
                files.insert(if entry.path_is_symlink() { identity(entry.path()) } else { entry.into_path() }, kind);
            }
        }
    }
    ensure!(
        !files.is_empty(),
        "there is no CUDA, PTX, C or C++ file in {}",
        words::or(paths.iter().map(|path| path.display()))
    );
    let configs: Vec<_> = files.keys().filter_map(|file| workspace.config_of(file)).collect();
    files.retain(|file, _| !workspace.config_of(file).is_some_and(|config| config.excludes(file)));
    files.extend(configs.into_iter().map(|config| (config.path.clone(), Kind::Config)));
    Ok(files)
}

/// The checked files, and a report for each that cannot be read.
fn analyze(workspace: &Workspace, files: &BTreeMap<PathBuf, Kind>) -> Result<(Vec<Checked>, Vec<FileReport>)> {
    let bar = progress(files.len(), "Checking");
    let check = |(path, kind): (&PathBuf, &Kind)| {
        let check = |source| catch_unwind(AssertUnwindSafe(|| workspace.check(source, *kind).without_editor_data()));
        let checked = workspace
            .files
            .load(path)
            .and_then(|source| check(source).map_err(|_| std::io::Error::other("cuda-lsp failed on it")));
        bar.inc(1);
        checked.map_err(|error| {
            FileReport::of(
                Source::new(path, "").into(),
                vec![Finding::not_checked(0..0, format!("This file is not checked: {error}."))],
            )
        })
    };
    let (mut checked, mut unread) = (Vec::new(), Vec::new());
    for result in files.par_iter().map(check).collect::<Vec<_>>() {
        result.map_or_else(|report| unread.push(report), |file| checked.push(file));
    }
    // A wrong config shows where it is wrong. With it, nothing else would be checked as its owner means.
    if checked.iter().any(|file| file.kind == Kind::Config && file.findings.iter().any(|finding| finding.incomplete)) {
        checked.retain(|file| file.kind == Kind::Config);
    } else if let Some(problem) = checked.iter().flat_map(|file| &file.setup.problems).next() {
        bail!("{problem}");
    }
    Ok((checked, unread))
}

fn compile_and_place(workspace: &Workspace, mut checked: Vec<Checked>) -> Vec<FileReport> {
    let mut jobs: Vec<Job> = Vec::new();
    let mut said = BTreeSet::new();
    let is_compiled: BTreeSet<PathBuf> =
        checked.iter().filter(|file| file.kind != Kind::Header).map(|file| file.source.path.clone()).collect();
    let mut planned = BTreeSet::new();
    checked.sort_by_key(|file| {
        (matches!(file.kind, Kind::Header | Kind::BuildFile | Kind::Config), file.source.path.clone())
    });
    for file in checked.iter_mut().filter(|file| !matches!(file.report, Report::Nothing)) {
        let plan = workspace.plan(file);
        let is_new = |job: &Job| {
            (file.kind != Kind::Header || !is_compiled.contains(&job.source))
                && planned.insert((job.source.clone(), job.arch))
        };
        jobs.extend(plan.jobs.into_iter().filter(is_new));
        let gaps = plan.gaps.into_iter().map(|gap| Finding::not_checked(first_line(&file.source), gap));
        let once: Vec<Finding> = gaps
            .chain(workspace.matrix_findings(file))
            .filter(|finding| said.insert(finding.message.clone()))
            .collect();
        file.findings.extend(once);
    }
    let outcomes = compile(jobs);
    let mut by_file: BTreeMap<&Path, Vec<Outcome>> = BTreeMap::new();
    for outcome in &outcomes {
        let places = outcome.build.iter().flat_map(|build| {
            build
                .compilation
                .functions
                .iter()
                .filter_map(|function| function.place.as_ref())
                .chain(build.spill_sites.iter().map(|site| &site.1))
        });
        let is_installed = |path: &Path| {
            path.starts_with(&outcome.job.toolkit.root) && !outcome.job.source.starts_with(&outcome.job.toolkit.root)
        };
        let files: BTreeSet<&Path> = places
            .map(|place| place.path.as_path())
            .filter(|path| !is_installed(path))
            .chain([outcome.job.source.as_path()])
            .collect();
        files.into_iter().for_each(|file| by_file.entry(file).or_default().push(outcome.clone()));
    }
    // A header that was not asked for shows the kernels that a checked file makes of it, and nothing else.
    let asked: BTreeSet<&PathBuf> = checked.iter().map(|file| &file.source.path).collect();
    let is_made_here = |outcomes: &[Outcome], path: &Path| {
        outcomes.iter().any(|outcome| asked.contains(&outcome.job.source) && outcome.job.source != path)
    };
    let others =
        by_file.iter().filter(|(path, outcomes)| !asked.contains(&path.to_path_buf()) && is_made_here(outcomes, path));
    let others: Vec<Checked> = others
        .filter_map(|(path, _)| workspace.files.try_load(path))
        .map(|source| Checked { findings: Vec::new(), ..workspace.check(source, Kind::Header) })
        .collect();
    let launches: BTreeMap<&PathBuf, &Checked> = checked.iter().map(|file| (&file.source.path, file)).collect();
    let report = |file: &Checked| {
        let own = || {
            outcomes
                .iter()
                .filter(|outcome| {
                    !launches.contains_key(&outcome.job.source)
                        && file.files_read().first() == Some(&outcome.job.source)
                })
                .cloned()
                .collect()
        };
        let outcomes: Vec<Outcome> = by_file.get(file.source.path.as_path()).cloned().unwrap_or_else(own);
        let sources: BTreeSet<&PathBuf> =
            outcomes.iter().map(|outcome| &outcome.job.source).filter(|source| **source != file.source.path).collect();
        let elsewhere: Vec<_> = sources
            .into_iter()
            .filter_map(|source| launches.get(source))
            .flat_map(|includer| includer.launches().to_vec())
            .collect();
        let mut results = file.results(&outcomes, &elsewhere, &file.source, &Some);
        file.finish(&mut results.findings);
        FileReport { source: file.source.clone(), results }
    };
    let is_wanted = |file: &&Checked| !matches!(file.report, Report::Nothing) || !file.findings.is_empty();
    let mut reports: Vec<FileReport> = checked.par_iter().chain(&others).filter(is_wanted).map(report).collect();
    for report in &mut reports {
        report
            .results
            .findings
            .retain(|finding| finding.rule != Rule::BuildFlags || said.insert(finding.message.clone()));
    }
    reports
}

/// In order, so that each file's first architecture comes first.
fn compile(jobs: Vec<Job>) -> Vec<Outcome> {
    let bar = progress(jobs.len(), "Compiling");
    let run = |(position, job): (usize, Job)| {
        bar.set_message(format!("{} for {}", super::printable(&shown(&job.source)), job.arch));
        let build = build::run(&job, &Cancel::default(), |_| {}).map(Arc::new);
        bar.inc(1);
        (position, Outcome { job, build })
    };
    let outcomes: BTreeMap<usize, Outcome> = jobs.into_iter().enumerate().par_bridge().map(run).collect();
    outcomes.into_values().collect()
}

/// Gives the number of files that change.
fn fix(workspace: &Workspace, files: &BTreeMap<PathBuf, Kind>, only_shows: bool) -> Result<usize> {
    let fixed = |(path, kind): (&PathBuf, &Kind)| {
        let old = read_bytes(path, kind.most_bytes()).ok()?;
        let mut new = old.clone();
        for _ in 0..MOST_FIX_ROUNDS {
            let mut checked = workspace.check(Source::new(path, cuda_lsp_syntax::decode(&new)).into(), *kind);
            let mut findings = std::mem::take(&mut checked.findings);
            checked.finish(&mut findings);
            let edits = fixing::mechanical_edits(&findings);
            if edits.is_empty() || !checked.setup.problems.is_empty() {
                break;
            }
            new = apply_edits_to_bytes(&new, &edits);
        }
        (new != old).then(|| (path.clone(), old, new))
    };
    let changes: Vec<_> =
        files.par_iter().filter(|(_, kind)| matches!(kind, Kind::Source(_) | Kind::Header)).filter_map(fixed).collect();
    for (path, old, new) in &changes {
        if only_shows {
            let (old, new, name) = (String::from_utf8_lossy(old), String::from_utf8_lossy(new), shown(path));
            print(
                &similar::TextDiff::from_lines(&*old, &*new)
                    .unified_diff()
                    .header(&name, &name)
                    .to_string()
                    .replace("\r\n", "\n"),
            )?;
        } else {
            ensure!(!path.metadata()?.permissions().readonly(), "{} is read-only", path.display());
            cuda_lsp_toolchain::folders::write_atomically(path, new)
                .with_context(|| format!("cannot write {}", path.display()))?;
        }
    }
    Ok(changes.len())
}
