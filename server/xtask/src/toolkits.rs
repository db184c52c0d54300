//! Rewrites the rows of `toolkits.tsv` whose compilers have been downloaded.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result};
use cuda_lsp_model::toolkits::IsaVersion;
use cuda_lsp_model::{Arch, Release};
use regex::Regex;

use crate::paths;

/// What a tool prints on both streams.
pub fn output(command: &mut Command) -> Result<String> {
    let output = command.output().with_context(|| format!("running {command:?}"))?;
    Ok(String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned())
}

pub fn archs(ptxas: &Path) -> Result<BTreeSet<Arch>> {
    let help = output(Command::new(ptxas).arg("--help"))?;
    Ok(Regex::new(r"'(sm_\d+[af]?)'")?.captures_iter(&help).filter_map(|found| found[1].parse().ok()).collect())
}

pub fn isa(ptxas: &Path) -> Result<IsaVersion> {
    let file = tempfile::NamedTempFile::with_suffix(".ptx")?;
    fs::write(&file, ".version 99.0\n.target sm_75\n")?;
    let refusal = output(Command::new(ptxas).arg(file.path()))?;
    let found = Regex::new(r"current version is '([\d.]+)'")?.captures(&refusal).context(refusal.clone())?;
    found[1].parse().ok().context("odd version")
}

pub fn generate() -> Result<()> {
    let table = fs::read_to_string(paths::data("toolkits.tsv"))?;
    let (comments, rows): (Vec<&str>, Vec<&str>) = table.lines().partition(|line| line.starts_with('#'));
    let keyed = |row: &str| Some((row.split('\t').next()?.parse().ok()?, row.to_owned()));
    let mut rows: BTreeMap<Release, String> = rows.into_iter().filter_map(keyed).collect();
    let mut deprecated = Vec::new();
    let default_value = Regex::new(r"Default value:\s+'sm_(\d+)'")?;
    for (release, ptxas) in paths::installed("ptxas") {
        let archs = archs(&ptxas)?;
        let help = output(Command::new(&ptxas).arg("--help"))?;
        let default = default_value.captures(&help).context("no default")?[1].to_owned();
        // Only nvcc warns. A release without one keeps the deprecations of the release before it.
        let nvcc = ptxas.with_file_name("nvcc");
        if nvcc.exists() {
            let warns = |arch: &Arch| {
                let arguments = ["--dryrun", "-cubin", "-x", "cu", "none", &format!("-arch={arch}")];
                output(Command::new(&nvcc).args(arguments)).is_ok_and(|text| text.contains("nvcc warning"))
            };
            deprecated = archs.iter().copied().filter(warns).collect();
        }
        let list = |archs: &mut dyn Iterator<Item = &Arch>| archs.map(|a| a.short_name()).collect::<Vec<_>>().join(" ");
        let (built, warned) = (list(&mut archs.iter()), list(&mut deprecated.iter().filter(|a| archs.contains(a))));
        rows.insert(release, format!("{release}\tprobed\t{}\t{default}\t{built}\t{warned}", isa(&ptxas)?));
    }
    let lines = comments.into_iter().chain(rows.values().map(|row| row.trim_end()));
    Ok(fs::write(paths::data("toolkits.tsv"), lines.map(|line| format!("{line}\n")).collect::<String>())?)
}
