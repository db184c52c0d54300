//! Writes `device.tsv` from nvcc's and ptxas's answers for each device function, release and architecture.

mod oracle;
mod probes;

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;
use std::fs;
use std::path::PathBuf;

use anyhow::{Result, ensure};
use cuda_lsp_model::device::{ArchSpan, Availability, probed_releases};
use cuda_lsp_model::{Arch, Release, Timeline, toolkits, words};
use rayon::prelude::*;

use crate::paths;
use oracle::Outcome;
use probes::Probe;

/// The architectures at which NVIDIA's headers change what they offer.
const STEPS: [u16; 14] = [35, 50, 53, 60, 61, 70, 72, 75, 80, 86, 89, 90, 100, 120];

type Cell = (Release, Arch);

/// With `only`, probes those names and keeps the other rows.
pub fn generate(only: &[String]) -> Result<()> {
    let compilers: BTreeMap<Release, PathBuf> = paths::installed("nvcc").into_iter().collect();
    let archs = |release: Release| STEPS.map(Arch::plain).into_iter().filter(move |a| toolkits::builds(release, *a));
    let ask = |cells: Vec<Cell>, probes: &[Probe]| -> Result<BTreeMap<Cell, Vec<Outcome>>> {
        let answer = |(release, arch): Cell| {
            eprintln!("{release} {arch}: {} probes", probes.len());
            Ok(((release, arch), oracle::outcomes(&compilers[&release], arch, probes)?))
        };
        cells.into_par_iter().map(answer).collect()
    };

    // What works at both ends of each major release's first and last compiler is not tried in between.
    let releases: Vec<Release> = compilers.keys().copied().collect();
    let ends = releases.chunk_by(|a, b| a.major == b.major).flat_map(|major| [major[0], major[major.len() - 1]]);
    let ends: BTreeSet<Release> = ends.collect();
    ensure!(
        only.is_empty() || releases == probed_releases(),
        "the other rows hold for CUDA {}; download the same releases, or redo all rows",
        words::and(probed_releases())
    );
    let all = probes::chosen(ends.iter().map(|release| compilers[release].as_path()), only)?;
    let corners_of = |release: &Release| {
        let (release, outermost) = (*release, [archs(*release).next(), archs(*release).next_back()]);
        outermost.into_iter().flatten().map(move |arch| (release, arch))
    };
    let corners = ask(ends.iter().flat_map(corners_of).collect(), &all)?;
    let is_eventful = |position: &usize| corners.values().any(|outcomes| outcomes[*position] != Outcome::Builds);
    let eventful: Vec<Probe> = (0..all.len()).filter(is_eventful).map(|position| all[position].clone()).collect();

    // Likewise, a release that builds everything on its first and last architecture is not asked about the others.
    let mut answers = ask(releases.iter().flat_map(corners_of).collect(), &eventful)?;
    let all_build = vec![Outcome::Builds; eventful.len()];
    let mut open_cells = Vec::new();
    for release in &releases {
        let cells = archs(*release).map(|arch| (*release, arch));
        if corners_of(release).all(|corner| answers[&corner] == all_build) {
            answers.extend(cells.map(|cell| (cell, all_build.clone())));
        } else {
            open_cells.extend(cells.filter(|cell| !answers.contains_key(cell)));
        }
    }
    answers.extend(ask(open_cells, &eventful)?);

    let everywhere = Availability { declared: ArchSpan::ALL, assembled: ArchSpan::ALL };
    let mut rows: BTreeMap<&Probe, Timeline<Availability>> =
        all.iter().map(|probe| (probe, [(releases[0], everywhere)].into_iter().collect())).collect();
    let mut names = BTreeSet::new();
    for (position, probe) in eventful.iter().enumerate() {
        let availability = |release: Release| {
            let span = |least: Outcome| span(archs(release).map(|a| (a, answers[&(release, a)][position] >= least)));
            Some((release, Availability { declared: span(Outcome::Declared)?, assembled: span(Outcome::Builds)? }))
        };
        let builds_somewhere = answers.values().any(|outcomes| outcomes[position] == Outcome::Builds);
        match releases.iter().copied().map(availability).collect::<Option<Timeline<_>>>() {
            Some(timeline) if builds_somewhere => {
                rows.insert(probe, timeline);
                names.insert(&probe.name);
            }
            // Left as available everywhere, so that no finding rests on it.
            _ => eprintln!("no clear answer for {}({})", probe.name, probe.parameters),
        }
    }
    rows.retain(|probe, _| names.contains(&probe.name));
    write(&releases, &rows, only)
}

/// `None` if the architectures that pass are not one run.
fn span(passes: impl Iterator<Item = (Arch, bool)>) -> Option<ArchSpan> {
    let passes: Vec<(Arch, bool)> = passes.collect();
    let Some(first) = passes.iter().position(|(_, passed)| *passed) else { return Some(ArchSpan::NONE) };
    let last = passes.iter().rposition(|(_, passed)| *passed)?;
    let (from, before) = ((first > 0).then_some(passes[first].0.number), passes.get(last + 1).map(|(a, _)| a.number));
    passes[first..last].iter().all(|(_, passed)| *passed).then_some(ArchSpan { from, before })
}

fn write(releases: &[Release], rows: &BTreeMap<&Probe, Timeline<Availability>>, only: &[String]) -> Result<()> {
    let probed: String = releases.iter().map(|release| format!(" {release}")).collect();
    let mut table = format!("# Written by `cargo xtask device`.\n# probed:{probed}\n");
    table += "# name\tparameters\theader\tarchitectures that declare it/that assemble it\n";
    let old = fs::read_to_string(paths::data("device.tsv"))?;
    let is_kept = |row: &&str| {
        let row_name = row.split('\t').next().unwrap_or("");
        !only.is_empty() && !row.starts_with('#') && !only.iter().any(|name| probes::is_named(row_name, name))
    };
    let new = rows.iter().map(|(Probe { name, parameters, header, .. }, availability)| {
        format!("{name}\t{parameters}\t{header}\t{availability}")
    });
    for row in old.lines().filter(is_kept).map(str::to_owned).chain(new).collect::<BTreeSet<_>>() {
        writeln!(table, "{row}")?;
    }
    Ok(fs::write(paths::data("device.tsv"), table)?)
}
