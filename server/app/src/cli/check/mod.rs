//! `cuda-lsp check`.

mod baseline;
mod compiling;
mod fix;
mod reading;
mod render;
mod requires;

use std::path::PathBuf;

use anyhow::{Result, anyhow, ensure};
use cuda_lsp_model::{Finding, Rule, Severity};

use super::Status;
use super::options::Options;
use crate::project::baseline::Baseline;
use crate::project::settings::parse_rule;
use render::Format;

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
    let files = reading::collect(&workspace, &arguments.paths)?;
    if arguments.diff {
        return fix::diff(&mut workspace, &files);
    }
    let left_alone = if arguments.fix { fix::fix(&mut workspace, &files)? } else { Vec::new() };
    let (checked, mut reports) = reading::analyze(&workspace, &files)?;
    if arguments.requires {
        return requires::run(&workspace, &checked, &reports, arguments.format);
    }
    reports.extend(compiling::compile_and_place(&workspace, checked));
    fix::report_left_alone(&left_alone, &mut reports);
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
        baseline::compare(&workspace, &baseline, path, &mut reports);
    }
    render::print(&reports, arguments.format)?;
    let any = |holds: &dyn Fn(&Finding) -> bool| reports.iter().flat_map(|report| &report.results.findings).any(holds);
    let is_incomplete = any(&|finding| finding.incomplete);
    if let Some(path) = &arguments.write_baseline {
        ensure!(!is_incomplete, "no baseline is written, since not everything could be checked");
        baseline::write(&workspace, path, &mut reports)?;
        eprintln!("Wrote {}.", path.display());
        return Ok(Status::Clean);
    }
    Ok(match any(&|finding| finding.severity >= failing && !finding.incomplete) {
        true => Status::Failed,
        false if is_incomplete => Status::NotDone,
        false => Status::Clean,
    })
}
