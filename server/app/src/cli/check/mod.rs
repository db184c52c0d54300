//! `cuda-lsp check`.

mod baseline;
mod collecting;
mod compiling;
mod echoes;
mod fix;
mod reading;
mod record;
mod render;
mod requires;
mod third_party;

use std::path::PathBuf;

use anyhow::{Result, anyhow, ensure};
use cuda_lsp_model::{Rule, Severity};
use cuda_lsp_project::baseline::Baseline;
use cuda_lsp_project::settings::parse_rule;

use super::Status;
use super::options::Options;
use super::output::printable;
use record::Record;
use render::{FileReport, Format};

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
    let mut workspace = arguments.options.workspace(&arguments.paths, arguments.no_compile.then_some(false))?;
    if arguments.options.names_toolkit() {
        workspace.toolkit(None).map_err(anyhow::Error::msg)?;
    }
    let mut record = Record::default();
    let collection = collecting::collect(&workspace, &arguments.paths, &mut record)?;
    if let Some(configs) = reading::wrong_configs(&workspace, &collection, &mut record)? {
        let mut reports = configs.unread;
        reports.extend(configs.checked.into_iter().map(|config| FileReport::of(config.source, config.findings)));
        let account = record.close();
        // Standard output is for a patch or for bounds then, and there are none.
        match arguments.diff || arguments.requires {
            true => eprint!("{}", printable(&account.summary())),
            false => render::print(&reports, &account, arguments.format)?,
        }
        return Ok(account.status(false));
    }
    if arguments.requires {
        return requires::run(&workspace, &collection, record, arguments.format);
    }
    if arguments.diff {
        reading::analyze(&workspace, &collection, &mut record)?;
        let of_fixes = fix::diff(&mut workspace, &collection.files)?;
        let account = record.close();
        eprint!("{}", printable(&account.summary()));
        return Ok(if of_fixes == Status::Clean { account.status(false) } else { of_fixes });
    }
    let mut left_alone = Vec::new();
    if arguments.fix {
        left_alone = fix::fix(&mut workspace, &collection.files)?;
        workspace.forget_project_layout();
    }
    let analysis = reading::analyze(&workspace, &collection, &mut record)?;
    let mut reports = analysis.unread;
    reports.extend(compiling::compile_and_place(&workspace, &collection, analysis.checked, &mut record));
    fix::report_unfixed(&collection.files, &left_alone, &mut reports);
    reports.sort_by(|a, b| a.source.path.cmp(&b.source.path));
    deny(&mut reports, &denied, arguments.deny.iter().any(|name| name == "warnings"));
    answer(&mut record, &reports);
    let mut failing = Severity::Error;
    if let Some((baseline, path)) = baseline.zip(arguments.baseline.as_deref()) {
        failing = Severity::Warning;
        baseline::compare(&workspace, &baseline, path, &mut reports);
        answer(&mut record, &reports);
    }
    let account = record.close();
    render::print(&reports, &account, arguments.format)?;
    if let Some(path) = &arguments.write_baseline {
        ensure!(account.is_complete(), "no baseline is written, since not everything could be checked");
        baseline::write(&workspace, path, &mut reports)?;
        eprintln!("Wrote {}.", path.display());
        return Ok(account.status(false));
    }
    let mut findings = reports.iter().flat_map(|report| &report.results.findings);
    Ok(account.status(findings.any(|finding| finding.severity >= failing && !finding.incomplete)))
}

fn deny(reports: &mut [FileReport], rules: &[Rule], denies_warnings: bool) {
    for finding in reports.iter_mut().flat_map(|report| &mut report.results.findings) {
        let is_denied = rules.contains(&finding.rule) || finding.severity == Severity::Warning && denies_warnings;
        if is_denied && !finding.incomplete {
            finding.severity = Severity::Error;
        }
    }
}

fn answer(record: &mut Record, reports: &[FileReport]) {
    reports.iter().for_each(|report| record.answer(&report.source.path, &report.results.findings));
}
