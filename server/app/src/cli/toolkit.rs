//! `cuda-lsp toolkit`.

use anyhow::Result;
use cuda_lsp_model::Release;
use cuda_lsp_toolchain::toolkit::{Environment, HOW_TO_GET_ONE, Toolkit, Toolkits, install};
use serde_json::{Value, json};

use super::Status;
use super::output::{TextOrJson, columns, print, print_json};

#[derive(clap::Subcommand)]
pub enum Command {
    /// List the toolkits of this machine; the one in use comes first
    List {
        #[arg(long, value_enum, default_value_t)]
        format: TextOrJson,
    },
    /// Put NVIDIA's compiler wheels in your data folder, without root
    Install {
        /// Such as 13.3
        version: Release,
        /// Add the headers of cuBLAS, cuFFT, cuRAND, cuSOLVER, cuSPARSE and NVRTC (a large download)
        #[arg(long)]
        libraries: bool,
    },
}

fn parts(toolkit: &Toolkit) -> Vec<&'static str> {
    let parts = [
        ("nvcc", &toolkit.nvcc),
        ("ptxas", &toolkit.ptxas),
        ("nvdisasm", &toolkit.nvdisasm),
        ("headers", &toolkit.include),
    ];
    parts.into_iter().filter(|(_, path)| path.is_some()).map(|(name, _)| name).collect()
}

pub fn row(toolkit: &Toolkit) -> Vec<String> {
    vec![
        toolkit.release.to_string(),
        toolkit.root.display().to_string(),
        parts(toolkit).join(", "),
        format!("from {}", toolkit.origin),
    ]
}

pub fn to_json(toolkit: &Toolkit) -> Value {
    let headers = toolkit.header_release.map(|release| release.to_string());
    json!({ "version": toolkit.release.to_string(), "header_version": headers, "path": toolkit.root.to_string_lossy(), "origin": toolkit.origin, "parts": parts(toolkit) })
}

pub fn run(command: Command) -> Result<Status> {
    match command {
        Command::List { format } => {
            let toolkits = Toolkits::discover(&Environment::current());
            toolkits.rejected.iter().for_each(|rejected| {
                eprintln!(
                    "Not used: {} (from {}), since {}.",
                    rejected.path.display(),
                    rejected.origin,
                    rejected.reason
                )
            });
            match format {
                TextOrJson::Json => print_json(&toolkits.found.iter().map(to_json).collect::<Vec<_>>())?,
                TextOrJson::Text if toolkits.found.is_empty() => {
                    print(&format!("There is no CUDA toolkit. {HOW_TO_GET_ONE}"))?
                }
                TextOrJson::Text => print(&columns(&toolkits.found.iter().map(row).collect::<Vec<_>>()))?,
            }
        }
        Command::Install { version, libraries } => install_if_missing(version, libraries)?,
    }
    Ok(Status::Clean)
}

fn install_if_missing(version: Release, libraries: bool) -> Result<()> {
    let has_libraries =
        |toolkit: &Toolkit| toolkit.include.as_ref().is_some_and(|folder| folder.join("cublas_v2.h").exists());
    let installed = install::folder().and_then(|folder| Toolkit::at(&folder.join(version.to_string()), "").ok());
    let toolkit = match installed.filter(|toolkit| !libraries || has_libraries(toolkit)) {
        Some(toolkit) => toolkit,
        None => {
            eprintln!("Getting NVIDIA's wheels for CUDA {version}. NVIDIA's licence applies: {}", install::LICENCE);
            let root = install::install(version, libraries, |done, all, part| {
                eprintln!("  [{}/{all}] {}", done + 1, part.trim_end_matches(".*"))
            })?;
            Toolkit::at(&root, "").map_err(anyhow::Error::msg)?
        }
    };
    print(&format!("CUDA {version} is in {}.", toolkit.root.display()))?;
    if toolkit.nvcc.is_none() {
        print(&format!(
            "NVIDIA's wheels for {version} hold only ptxas and headers, so this compiles PTX but no `.cu` file. Releases from 13.0 on have nvcc."
        ))?;
    }
    Ok(())
}
