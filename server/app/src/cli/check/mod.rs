//! `cuda-lsp check`.

mod compiling;
mod fix;
mod patch;
mod render;
mod requires;

use std::io::IsTerminal;
use std::mem::ManuallyDrop;
use std::path::PathBuf;

use anyhow::{Result, anyhow, ensure};
use cuda_lsp_model::Severity;
use cuda_lsp_project::Workspace;
use cuda_lsp_project::baseline::Baseline;
use cuda_lsp_project::judging::Judges;
use cuda_lsp_project::run::{self, Analysis, Collection, Denial, FiguresFor, FileReport, Finishing, Order, Record};

use super::Status;
use super::options::Options;
use super::output::{checking_progress, printable};
use super::scheduling::Jobs;
use render::{Format, Printed};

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
    /// Compile with every installed toolkit of the range, and not only with the oldest and the newest
    #[arg(long, conflicts_with = "no_compile")]
    matrix: bool,
    #[command(flatten)]
    jobs: Jobs,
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
    /// Also print every info and hint
    #[arg(from_global)]
    verbose: bool,
}

pub fn run(arguments: Arguments) -> Result<Status> {
    let denial = Denial::parse(&arguments.deny).map_err(|error| anyhow!("--deny: {error}"))?;
    let baseline = arguments.baseline.as_deref().map(Baseline::read).transpose()?;
    let workspace = arguments.options.workspace(&arguments.paths, arguments.no_compile.then_some(false))?;
    // The process ends with the command, which frees it all much sooner than its parts can be dropped.
    let mut workspace = ManuallyDrop::new(workspace);
    if arguments.options.names_toolkit() {
        workspace.toolkit(None).map_err(anyhow::Error::msg)?;
    }
    std::thread::spawn(workspace.tables_loader());
    let mut record = Record::default();
    let collection = run::collect(&workspace, &arguments.paths, &mut record)?;
    if let Some(configs) = run::wrong_configs(&workspace, &collection, &mut record)? {
        return print_wrong_configs(configs, record, &arguments);
    }
    if arguments.requires {
        return requires::run(&workspace, &collection, record, arguments.format);
    }
    if arguments.diff {
        return print_diff(&mut workspace, &collection, record);
    }
    let mut left_alone = Vec::new();
    if arguments.fix {
        left_alone = fix::fix(&mut workspace, &collection.files)?;
        workspace.forget_project_layout();
    }
    let has_baseline = baseline.is_some() || arguments.write_baseline.is_some();
    let purpose = if has_baseline { FiguresFor::Baseline } else { FiguresFor::Showing };
    // A baseline and a fix that was left alone change the findings afterwards, and the log would tell each file twice.
    let prints_early = arguments.format == Format::Text && !has_baseline && left_alone.is_empty() && !arguments.verbose;
    let mut printed = Printed::default();
    let mut print_early = |mut reports: Vec<FileReport>| {
        denial.apply(&mut reports);
        printed.add(reports);
    };
    let tell: Option<Tell> = if prints_early { Some(&mut print_early) } else { None };
    let mut reports = check(&workspace, &collection, purpose, &arguments, &mut record, tell)?;
    run::report_unfixed(&collection.files, &left_alone, &mut reports);
    denial.apply(&mut reports);
    answer(&mut record, &reports);
    let mut failing = Severity::Error;
    if let Some((baseline, path)) = baseline.zip(arguments.baseline.as_deref()) {
        failing = Severity::Warning;
        run::compare_with_baseline(&workspace, &baseline, path, &mut reports);
        answer(&mut record, &reports);
    }
    let account = record.close();
    render::print(&reports, &account, arguments.format, arguments.verbose, &printed)?;
    if let Some(path) = &arguments.write_baseline {
        ensure!(account.is_complete(), "no baseline is written, since not everything could be checked");
        run::write_baseline(&workspace, path, &mut reports)?;
        eprintln!("Wrote {}.", path.display());
        return Ok(Status::Clean);
    }
    let mut findings = reports.iter().flat_map(|report| &report.results.findings);
    Ok(Status::of_run(&account, findings.any(|finding| finding.severity >= failing && !finding.incomplete)))
}

/// Gets the reports of source files whose compiles have ended.
type Tell<'a> = &'a mut (dyn FnMut(Vec<FileReport>) + Send);

fn check(
    workspace: &Workspace,
    collection: &Collection,
    purpose: FiguresFor,
    arguments: &Arguments,
    record: &mut Record,
    mut tell: Option<Tell>,
) -> Result<Vec<FileReport>> {
    let analysis = run::analyze(workspace, collection, record, &checking_progress())?;
    let judges = if arguments.matrix { Judges::All } else { Judges::Ends };
    let planned = run::plan(workspace, collection, analysis.checked, judges);
    let order = if std::io::stdout().is_terminal() { Order::AsTheyEnd } else { Order::ByPath };
    let mut finishing = Finishing::new(workspace, &planned, order);
    let outcomes = compiling::compile(workspace, &planned, &arguments.jobs, |position, outcome| {
        tell.iter_mut().for_each(|tell| tell(finishing.take(position, outcome)));
    })?;
    planned.note_coverage(workspace, collection, &outcomes, record);
    run::note_unmeasured(workspace, &planned, &outcomes, purpose, record);
    Ok(run::all_reports(workspace, collection, &planned, &outcomes, analysis.unread, record))
}

fn print_wrong_configs(configs: Analysis, record: Record, arguments: &Arguments) -> Result<Status> {
    let reports = configs.into_reports();
    let account = record.close();
    // Standard output is for a patch or for bounds then, and there are none.
    match arguments.diff || arguments.requires {
        true => eprint!("{}", printable(&account.summary())),
        false => render::print(&reports, &account, arguments.format, arguments.verbose, &Printed::default())?,
    }
    Ok(Status::of_run(&account, false))
}

fn print_diff(workspace: &mut Workspace, collection: &Collection, mut record: Record) -> Result<Status> {
    run::analyze(workspace, collection, &mut record, &checking_progress())?;
    let of_fixes = fix::diff(workspace, &collection.files)?;
    let account = record.close();
    eprint!("{}", printable(&account.summary()));
    Ok(if of_fixes == Status::Clean { Status::of_run(&account, false) } else { of_fixes })
}

fn answer(record: &mut Record, reports: &[FileReport]) {
    reports.iter().for_each(|report| record.answer(&report.source.path, &report.results.findings));
}
