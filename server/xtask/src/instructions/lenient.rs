//! Makes `lenient.tsv`: asks each ptxas about every form, target and version that the instruction table refuses.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::path::Path;

use anyhow::Result;
use cuda_lsp_model::ptx::{Support, VersionRange, target_versions};
use cuda_lsp_model::toolkits::IsaVersion;
use cuda_lsp_model::{Arch, Release};
use rayon::prelude::*;

use super::oracle::Oracle;
use super::probes::{self, Probe};
use super::{Target, table};
use crate::paths;

/// A name and its modifiers.
type Form = (&'static str, String);

pub fn generate() -> Result<()> {
    let rows = table::read()?;
    let with_support = |probe: Probe| {
        let support = rows.get(&(probe.entry.name.to_owned(), probe.modifiers().to_owned(), probe.operands))?;
        Some((probe, support.parse().ok()?))
    };
    let known: Vec<(Probe, Support)> = probes::all().into_iter().filter_map(with_support).collect();
    let installed = paths::installed("ptxas");
    let mut found: BTreeMap<(Form, Support), Vec<Release>> = BTreeMap::new();
    for (release, ptxas) in &installed {
        let forms = let_pass_by(ptxas, &known)?;
        eprintln!("{release}: {} forms", forms.len());
        forms.into_iter().for_each(|form| found.entry(form).or_default().push(*release));
    }
    let spelled = |releases: Vec<Release>| Vec::from_iter(releases.iter().map(Release::to_string)).join(" ");
    let mut text = format!(
        "# Written by `cargo xtask lenient`.\n# probed: {}\n# name\tmodifiers\treleases\tPTX versions=targets\n",
        spelled(installed.iter().map(|(release, _)| *release).collect())
    );
    for (((name, modifiers), support), releases) in found {
        writeln!(text, "{name}\t{modifiers}\t{}\t{support}", spelled(releases))?;
    }
    Ok(std::fs::write(paths::data("lenient.tsv"), text)?)
}

fn let_pass_by(ptxas: &Path, known: &[(Probe, Support)]) -> Result<BTreeMap<Form, Support>> {
    let oracle = Oracle::new(ptxas.to_owned());
    let targets = Target::all_of(&oracle)?;
    let cells: Vec<(Arch, IsaVersion)> =
        targets.iter().flat_map(|target| target.versions.iter().map(|version| (target.arch, *version))).collect();
    let ask = |&(arch, version): &(Arch, IsaVersion)| {
        if !target_versions().allows(arch, version) {
            return Ok(vec![(".target", String::new())]);
        }
        let refused = known.iter().filter(|(_, support)| !support.allows(arch, version));
        let refused: Vec<Probe> = refused.map(|(probe, _)| probe.clone()).collect();
        let accepted = oracle.accepts(arch, version, &refused)?;
        let accepted: Vec<&Probe> =
            refused.iter().zip(accepted).filter_map(|(probe, is)| is.then_some(probe)).collect();
        let built = accepted.iter().zip(oracle.builds(arch, version, &accepted)?).filter(|(_, is_built)| *is_built);
        Ok(built.map(|(probe, _)| (probe.entry.name, probe.modifiers().to_owned())).collect())
    };
    let answers: Vec<Vec<Form>> = cells.par_iter().map(ask).collect::<Result<_>>()?;
    let mut forms: BTreeMap<Form, Support> = BTreeMap::new();
    for ((arch, version), built) in cells.into_iter().zip(answers) {
        let here = Support([(arch, VersionRange { first: version, last: Some(version) })].into());
        built.into_iter().for_each(|form| forms.entry(form).or_default().widen(&here));
    }
    Ok(forms)
}
