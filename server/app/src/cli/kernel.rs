//! `cuda-lsp tune` and `cuda-lsp show`, which look closely at single kernels.

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};
use cuda_lsp_analysis::kernels::{Instance, Kernel, base_name};
use cuda_lsp_model::{apply_edits_to_bytes, words};
use cuda_lsp_toolchain::compile::Job;
use cuda_lsp_toolchain::process::Cancel;
use serde_json::json;

use super::options::{Options, check_one};
use super::{Status, TextOrJson, columns, print, print_json};
use crate::project::check::Checked;
use crate::project::listing::{self, Form};
use crate::project::results::Outcome;
use crate::project::{build, tune};

#[derive(clap::Args)]
struct Choice {
    file: PathBuf,
    /// A kernel's name; with template arguments or mangled, one instantiation. The default is every kernel
    #[arg(long, value_name = "NAME")]
    kernel: Option<String>,
    #[command(flatten)]
    options: Options,
}

#[derive(clap::Args)]
pub struct Tune {
    #[command(flatten)]
    choice: Choice,
    /// Write the launch bounds of the row with so many blocks
    #[arg(long, value_name = "BLOCKS")]
    apply: Option<u32>,
    #[arg(long, value_enum, default_value_t)]
    format: TextOrJson,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum View {
    Ptx,
    Sass,
    Pressure,
}

#[derive(clap::Args)]
pub struct Show {
    view: View,
    #[command(flatten)]
    choice: Choice,
}

/// A kernel's worst instantiation among the chosen ones, for one architecture.
struct Chosen {
    job: Job,
    kernel: Kernel,
}

impl Choice {
    fn resolve(&self) -> Result<(Checked, Vec<Chosen>)> {
        let workspace = self.options.workspace(&[], Some(true))?;
        let checked = check_one(&workspace, &self.file)?;
        let plan = workspace.plan(&checked);
        ensure!(plan.gaps.is_empty(), "{}", plan.gaps.join(" "));
        let (mut chosen, mut names) = (Vec::new(), Vec::new());
        for job in plan.jobs {
            let (build, _) = build::with_artifacts(&job, &Cancel::default())?;
            let outcome = Outcome { job: job.clone(), build: Ok(Arc::new(build)) };
            for mut kernel in cuda_lsp_analysis::kernels::group(&checked.source, checked.instances(&[outcome], &[])) {
                names.extend(kernel.worst().compiled.is_kernel.then(|| base_name(&kernel.worst().name).to_owned()));
                kernel.instances.retain(|instance| instance.compiled.is_kernel && self.means(instance));
                chosen.extend((!kernel.instances.is_empty()).then(|| Chosen { job: job.clone(), kernel }));
            }
        }
        names.sort();
        names.dedup();
        ensure!(!names.is_empty(), "{} compiles to no kernel for these architectures", self.file.display());
        ensure!(!chosen.is_empty(), "there is no such kernel in {}; it has {}", self.file.display(), words::and(names));
        Ok((checked, chosen))
    }

    fn means(&self, instance: &Instance) -> bool {
        let squeezed = |text: &str| text.replace(' ', "");
        self.kernel.as_ref().is_none_or(|wanted| {
            let (name, wanted) = (format!("::{}", squeezed(&instance.name)), squeezed(wanted));
            let follows = |rest: &str| rest.is_empty() || rest.starts_with(['<', '(']);
            instance.compiled.mangled == wanted
                || name.split_once(&format!("::{wanted}")).is_some_and(|(_, rest)| follows(rest))
        })
    }
}

pub fn tune(arguments: Tune) -> Result<Status> {
    let (checked, chosen) = arguments.choice.resolve()?;
    let (mut text, mut tables) = (String::new(), Vec::new());
    for Chosen { job, kernel } in &chosen {
        let instance = kernel.worst();
        let rows = tune::rows(&checked, &kernel.span, job, instance, &Cancel::default())?;
        if let Some(blocks) = arguments.apply {
            ensure!(
                chosen.iter().all(|other| other.kernel.span == kernel.span),
                "--apply changes one kernel; name it with --kernel"
            );
            let Some(bounds) = rows.iter().filter_map(|row| row.bounds).find(|bounds| bounds[1] == blocks) else {
                bail!("no row has {blocks} blocks")
            };
            let edit = tune::bounds_edit(&checked, &kernel.span, instance, bounds).map_err(anyhow::Error::msg)?;
            let (path, old) = (&checked.source.path, std::fs::read(&checked.source.path)?);
            ensure!(
                cuda_lsp_syntax::decode(&old) == checked.source.text,
                "{} changed while it was compiled",
                path.display()
            );
            cuda_lsp_toolchain::folders::write_atomically(
                path,
                &apply_edits_to_bytes(&old, std::slice::from_ref(&edit)),
            )
            .context("cannot write the file")?;
            return print(&format!("Wrote {} on {}.", edit.text.trim(), base_name(&instance.name)))
                .map(|()| Status::Clean);
        }
        let heading = ["", "registers", "spill stores", "spill loads", "occupancy"].map(str::to_owned).to_vec();
        let cells = |row: &tune::Row| {
            vec![
                format!("  {}", row.label()),
                row.registers.to_string(),
                format!("{} B", row.spill_stores),
                format!("{} B", row.spill_loads),
                format!("{:.0}%", row.occupancy * 100.0),
            ]
        };
        let table = columns(&[vec![heading], rows.iter().map(cells).collect()].concat());
        text += &format!("{} on {}, with blocks of {}\n{table}\n", instance.name, instance.arch, instance.block_text());
        tables.push(json!({ "name": instance.name, "mangled": instance.compiled.mangled, "arch": instance.arch.to_string(), "block_size": instance.threads, "rows": rows }));
    }
    match arguments.format {
        TextOrJson::Json => print_json(&json!({ "kernels": tables }))?,
        TextOrJson::Text => {
            print(&(text + "These are ptxas's figures, not timings: higher occupancy is not always faster."))?
        }
    }
    Ok(Status::Clean)
}

pub fn show(arguments: Show) -> Result<Status> {
    let (checked, chosen) = arguments.choice.resolve()?;
    let (source, cancel) = (&checked.source, Cancel::default());
    for Chosen { job, kernel } in &chosen {
        let instance = kernel.worst();
        let text = match arguments.view {
            View::Ptx => listing::listing(job, instance, source, Form::Ptx, &cancel)?.text,
            View::Sass => listing::listing(job, instance, source, Form::Sass, &cancel)?.text,
            View::Pressure => {
                let costs = listing::line_costs(job, instance, &source.path, &cancel)?;
                let peak = costs.values().map(|cost| cost.live).max();
                let row = |(line, cost): (&u32, &cuda_lsp_toolchain::compile::sass::LineCost)| {
                    let code = &source.text[source.lines().trimmed(&source.text, (*line as usize).saturating_sub(1))];
                    let live = format!("{}{}", cost.live, if Some(cost.live) == peak { " peak" } else { "" });
                    vec![line.to_string(), live, format!("{} B", cost.spill_stores + cost.spill_loads), code.to_owned()]
                };
                let heading = ["line", "live registers", "spilled", ""].map(str::to_owned).to_vec();
                format!(
                    "{} on {}\n{}",
                    instance.name,
                    instance.arch,
                    columns(&[vec![heading], costs.iter().map(row).collect()].concat())
                )
            }
        };
        print(&(text + "\n"))?;
    }
    Ok(Status::Clean)
}
