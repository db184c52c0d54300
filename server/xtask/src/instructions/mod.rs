//! Makes the instruction tables from ptxas's answers for every form, target and PTX version.

pub mod lenient;
mod oracle;
mod probes;
mod table;
mod verify;

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Result, ensure};
use cuda_lsp_model::Arch;
use cuda_lsp_model::ptx::{Support, VersionRange};
use cuda_lsp_model::toolkits::IsaVersion;
use rayon::prelude::*;

use crate::{paths, toolkits};
use oracle::Oracle;
use probes::Probe;
pub use probes::alternatives;
pub use verify::verify;

/// The version that brought sm_35.
const OLDEST: IsaVersion = IsaVersion(3, 1);

/// ptxas takes more than linear time to generate code.
const BUILT_AT_ONCE: usize = 64;

struct Target<'a> {
    arch: Arch,
    /// The newest ptxas that builds it.
    oracle: &'a Oracle,
    versions: Vec<IsaVersion>,
}

impl<'a> Target<'a> {
    fn new(arch: Arch, oracle: &'a Oracle, versions: &[IsaVersion]) -> Self {
        let has = |version: &IsaVersion| oracle.has_target(arch, *version).unwrap_or(false);
        Self { arch, oracle, versions: versions.iter().copied().filter(has).collect() }
    }

    /// Every target of one ptxas.
    fn all_of(oracle: &'a Oracle) -> Result<Vec<Self>> {
        let versions = versions();
        Ok(toolkits::archs(&oracle.ptxas)?.into_par_iter().map(|arch| Self::new(arch, oracle, &versions)).collect())
    }

    fn newest(&self) -> IsaVersion {
        self.versions[self.versions.len() - 1]
    }
}

/// Every version that may exist; [`Target::new`] keeps those that ptxas takes.
fn versions() -> Vec<IsaVersion> {
    (3..=12)
        .flat_map(|major| (0..=9).map(move |minor| IsaVersion(major, minor)))
        .filter(|version| *version >= OLDEST)
        .collect()
}

/// With `only`, probes those names and keeps the other rows.
pub fn generate(only: &[String]) -> Result<()> {
    let installed = paths::installed("ptxas");
    ensure!(!installed.is_empty(), "run `cargo xtask fetch` first");
    let oracles: Vec<Oracle> = installed.iter().map(|(_, ptxas)| Oracle::new(ptxas.clone())).collect();
    let mut newest_oracle = BTreeMap::new();
    for ((_, ptxas), oracle) in installed.iter().zip(&oracles) {
        newest_oracle.extend(toolkits::archs(ptxas)?.into_iter().map(|arch| (arch, oracle)));
    }
    let targets: Vec<Target> =
        newest_oracle.par_iter().map(|(arch, oracle)| Target::new(*arch, oracle, &versions())).collect();

    let probes = valid_probes(&targets, only)?;
    let columns: Vec<Vec<Option<VersionRange>>> =
        targets.par_iter().map(|t| ranges(t, &probes)).collect::<Result<_>>()?;
    let mut forms: BTreeMap<(&str, &str, usize), Support> = BTreeMap::new();
    for (position, probe) in probes.iter().enumerate() {
        let on = targets.iter().zip(&columns).filter_map(|(target, column)| Some((target.arch, column[position]?)));
        forms.entry((probe.entry.name, probe.modifiers(), probe.operands)).or_default().widen(&Support(on.collect()));
    }
    let from = |target: &Target| (target.arch, VersionRange { first: target.versions[0], last: None });
    let row = |((name, modifiers, operands), support): ((&str, &str, usize), Support)| {
        ((name.to_owned(), modifiers.to_owned(), operands), support.to_string())
    };
    let mut rows = if only.is_empty() { table::Rows::new() } else { table::read()? };
    rows.retain(|(name, ..), _| !only.contains(name));
    rows.extend(forms.into_iter().map(row));
    table::write(&rows, &Support(targets.iter().map(from).collect()))
}

/// The probes that some target builds, one for each form, mnemonic and operand count.
fn built_somewhere(targets: &[Target], all: &[Probe]) -> Result<Vec<Probe>> {
    let answers: Vec<Vec<bool>> =
        targets.par_iter().map(|t| t.oracle.accepts(t.arch, t.newest(), all)).collect::<Result<_>>()?;
    let mut is_built = vec![false; all.len()];
    for (target, accepted) in targets.iter().zip(answers) {
        let untried = Vec::from_iter((0..all.len()).filter(|at| accepted[*at] && !is_built[*at]));
        let build = |batch: &[usize]| {
            target.oracle.builds(target.arch, target.newest(), &Vec::from_iter(batch.iter().map(|at| &all[*at])))
        };
        let built = untried.par_chunks(BUILT_AT_ONCE).map(build).collect::<Result<Vec<_>>>()?.concat();
        untried.into_iter().zip(built).for_each(|(at, built)| is_built[at] = built);
    }
    let mut seen = BTreeSet::new();
    Ok((all.iter().zip(is_built))
        .filter(|(probe, is_built)| *is_built && seen.insert((probe.form, &probe.mnemonic, probe.operands)))
        .map(|(probe, _)| probe.clone())
        .collect())
}

fn valid_probes(targets: &[Target], only: &[String]) -> Result<Vec<Probe>> {
    let mut all = probes::all();
    all.retain(|probe| only.is_empty() || only.iter().any(|name| name == probe.entry.name));
    let valid = built_somewhere(targets, &all)?;
    let fruitful: BTreeSet<&str> = valid.iter().map(|probe| probe.form).collect();
    let barren: BTreeSet<&str> = all.iter().map(|probe| probe.form).filter(|form| !fruitful.contains(form)).collect();
    ensure!(barren.is_empty(), "no ptxas accepts any alternative of:\n{}", Vec::from_iter(barren).join("\n"));
    eprintln!("{} of {} probes are valid", valid.len(), all.len());
    Ok(valid)
}

fn ranges(target: &Target, probes: &[Probe]) -> Result<Vec<Option<VersionRange>>> {
    let answer = |version: &IsaVersion| target.oracle.accepts(target.arch, *version, probes);
    let answers: Vec<Vec<bool>> = target.versions.iter().map(answer).collect::<Result<_>>()?;
    let range = |probe: usize| {
        let (first, last) = (answers.iter().position(|a| a[probe])?, answers.iter().rposition(|a| a[probe])?);
        let ends = last + 1 < answers.len();
        Some(VersionRange { first: target.versions[first], last: ends.then(|| target.versions[last]) })
    };
    Ok((0..probes.len()).map(range).collect())
}
