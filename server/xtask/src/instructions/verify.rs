//! Holds the built `cuda-lsp`'s verdict on each form, target and PTX version against that of one ptxas.

use std::collections::BTreeSet;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use cuda_lsp_model::toolkits::IsaVersion;
use cuda_lsp_model::{Arch, Release};
use cuda_lsp_toolchain::toolkit::tool_release;
use rayon::prelude::*;

use super::Target;
use super::oracle::{self, FIRST_LINE, Oracle};
use super::probes::{self, Probe};

const SAMPLE_STEP: usize = 29;

pub fn verify(toolkit: &Path, is_sample: bool) -> Result<()> {
    let ptxas = toolkit.join("bin/ptxas");
    let release = tool_release(&ptxas.canonicalize()?).map_err(anyhow::Error::msg)?;
    let oracle = Oracle::new(ptxas);
    let targets = Target::all_of(&oracle)?;
    let all: Vec<Probe> = probes::all().into_iter().step_by(if is_sample { SAMPLE_STEP } else { 1 }).collect();
    let probes = super::built_somewhere(&targets, &all)?;
    let is_chosen = |target: &Target, at: usize| !is_sample || at == 0 || at + 1 == target.versions.len();
    let cells: Vec<(Arch, IsaVersion)> = (targets.iter())
        .flat_map(|target| {
            target
                .versions
                .iter()
                .enumerate()
                .filter(|(at, _)| is_chosen(target, *at))
                .map(|(_, version)| (target.arch, *version))
        })
        .collect();
    let compare = |&(arch, version): &(Arch, IsaVersion)| {
        let accepted = oracle.accepts(arch, version, &probes)?;
        let refused = refused_by_us(release, arch, version, &probes)?;
        let mut differences = Vec::new();
        for (at, probe) in probes.iter().enumerate().filter(|(at, _)| accepted[*at] == refused.contains(at)) {
            if !accepted[at] || oracle.builds(arch, version, &[probe])?[0] {
                let verdict = if accepted[at] { "false error" } else { "missed" };
                differences.push(format!("{verdict} {arch} {version}: {}", probe.text));
            }
        }
        Ok(differences)
    };
    let differences: Vec<String> = cells.par_iter().map(compare).collect::<Result<Vec<Vec<String>>>>()?.concat();
    differences.iter().for_each(|difference| println!("{difference}"));
    println!(
        "{} forms on {} pairs of target and version: {} differences",
        probes.len(),
        cells.len(),
        differences.len()
    );
    ensure!(differences.is_empty() && !probes.is_empty(), "our verdicts are not those of ptxas");
    Ok(())
}

fn refused_by_us(release: Release, arch: Arch, version: IsaVersion, probes: &[Probe]) -> Result<BTreeSet<usize>> {
    let file = tempfile::NamedTempFile::with_suffix(".ptx")?;
    std::fs::write(&file, oracle::header(arch, version) + &oracle::module(probes, arch, version))?;
    let mut check = Command::new(std::env::current_exe()?.with_file_name("cuda-lsp"));
    let output = check
        .args(["check", "--no-compile", "--cuda", &release.to_string(), "--format", "github"])
        .arg(file.path())
        .output()
        .context("build cuda-lsp first")?;
    let errors = String::from_utf8(output.stdout)?;
    let errors = errors.lines().filter(|line| {
        line.starts_with("::error") && (line.contains("=arch-feature") || line.contains("=ptx-version"))
    });
    Ok(errors
        .filter_map(|error| {
            error.split_once(",line=")?.1.split(',').next()?.parse::<usize>().ok()?.checked_sub(FIRST_LINE)
        })
        .collect())
}
