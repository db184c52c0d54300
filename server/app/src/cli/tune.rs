//! `cuda-lsp tune`.

use anyhow::{Context, Result, bail, ensure};
use cuda_lsp_analysis::kernels::base_name;
use cuda_lsp_model::apply_edits_to_bytes;
use cuda_lsp_toolchain::process::Cancel;
use serde_json::json;

use super::Status;
use super::kernel::{Choice, Chosen};
use super::output::{TextOrJson, columns, print, print_json};
use crate::project::tune;

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    choice: Choice,
    /// Write the launch bounds of the row with so many blocks
    #[arg(long, value_name = "BLOCKS")]
    apply: Option<u32>,
    #[arg(long, value_enum, default_value_t)]
    format: TextOrJson,
}

pub fn run(arguments: Arguments) -> Result<Status> {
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
