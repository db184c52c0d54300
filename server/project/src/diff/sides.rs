//! Plans and runs the compiles of both sides, for the units that a change does reach.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use cuda_lsp_model::Arch;
use cuda_lsp_toolchain::compile::{Failure, Job};
use cuda_lsp_toolchain::git::Repository;
use rayon::prelude::*;

use super::changes::Changes;
use super::comparing::{Side, Summary, compare};
use super::figures::Measured;
use super::pair::{Outcomes, Pair};
use super::reach::{Reach, Unit, flags_of};
use crate::Workspace;
use crate::check::{Checked, Report};
use crate::files::identity;
use crate::measuring::Subject;
use crate::results::Outcome;
use crate::run::Record;

pub struct Planned {
    commit: String,
    before: Workspace,
    after: Workspace,
    units: Vec<Versions>,
    record: Record,
}

/// A unit on both sides.
struct Versions {
    old: Option<Subject>,
    new: Option<Subject>,
    /// The old version's own build did not have these.
    borrowed_archs: Vec<Arch>,
    /// Another file includes it, and no build is known to compile it.
    may_be_fragment: bool,
}

impl Planned {
    /// For the whole repository that holds `folder`.
    pub fn new(after: Workspace, folder: &Path, revision: &str) -> Result<Self> {
        let repository = Repository::around(folder)?;
        let commit = repository.commit(revision)?;
        let mut record = Record::default();
        let graph = after.include_graph(&repository.top);
        let changes = Changes::since(&repository, &commit, &graph, &mut record)?;
        let before = after.under(changes.old.clone().into_iter().collect(), after.settings.clone());
        let reach = Reach { top: &repository.top, changes: &changes, graph: &graph, before: &before, after: &after };
        let units = reach.units(&mut record).par_iter().filter_map(|unit| Versions::plan(unit, &reach)).collect();
        Ok(Self { commit, before, after, units, record })
    }

    pub fn pairs(&self) -> Vec<Pair<'_>> {
        let mut pairs = Vec::new();
        for unit in &self.units {
            let mut olds = unit.old.iter().flat_map(|old| old.compiles(&self.before));
            let mut news = unit.new.iter().flat_map(|new| new.compiles(&self.after));
            pairs.extend((0..unit.pair_count()).map(|_| Pair([olds.next(), news.next()])));
        }
        pairs
    }

    /// `outcomes` are those of the [`pairs`](Self::pairs), in their order.
    pub fn compare(self, outcomes: Vec<Outcomes>) -> Result<Summary> {
        let mut all = outcomes.iter().flat_map(|pair| pair.0.iter().flatten());
        ensure!(!all.any(|outcome| matches!(outcome.build, Err(Failure::Cancelled))), "interrupted");
        let Self { commit, before, after, units, mut record } = self;
        let (mut olds, mut news) = (Side::new(&before), Side::new(&after));
        let mut outcomes = outcomes.into_iter();
        let mut compiled_files = 0;
        for unit in &units {
            let (mut of_old, mut of_new) = (Vec::new(), Vec::new());
            for Outcomes([old, new]) in outcomes.by_ref().take(unit.pair_count()) {
                of_old.extend(old);
                of_new.extend(new);
            }
            if unit.note_gaps(&mut record) || of_old.is_empty() && of_new.is_empty() {
                continue;
            }
            // Against a failed compile, every kernel would seem to be new or gone.
            let failed = unit.note_failures(&of_old, &of_new, &mut record);
            for (side, version, outcomes) in [(&mut olds, &unit.old, &mut of_old), (&mut news, &unit.new, &mut of_new)]
            {
                outcomes.retain(|outcome| !failed.contains(&outcome.job.arch()));
                let kernels = version.iter().flat_map(|version| version.kernels(outcomes));
                side.kernels.extend(kernels.map(|instance| Measured { instance, unit: unit.path().to_owned() }));
            }
            compiled_files += usize::from(!of_old.is_empty() || !of_new.is_empty());
        }
        Ok(Summary { commit, kernels: compare(&olds, &news), compiled_files, account: record.close() })
    }
}

impl Versions {
    /// `None` if the change turns out not to reach it.
    fn plan(unit: &Unit, reach: &Reach) -> Option<Self> {
        let Reach { before, after, graph, .. } = reach;
        let mut new = unit.new.as_ref().map(|path| Subject::check(after, path));
        if new.as_ref().is_some_and(|new| unit.old == unit.new && !is_reached(&new.checked, reach)) {
            return None;
        }
        let mut old = unit.old.as_ref().map(|path| Subject::check(before, path));
        old.iter_mut().for_each(|old| old.plan(before));
        new.iter_mut().for_each(|new| new.plan(after));
        let borrowed_archs = old.as_mut().zip(new.as_ref()).map_or(Vec::new(), |(old, new)| make_comparable(old, new));
        let checked = &new.as_ref().or(old.as_ref())?.checked;
        let may_be_fragment = checked.setup.flags.are_guessed && graph.is_included(&checked.source.path);
        Some(Self { old, new, borrowed_archs, may_be_fragment })
    }

    fn pair_count(&self) -> usize {
        self.old.iter().chain(&self.new).map(|version| version.jobs.len()).max().unwrap_or(0)
    }

    /// Today's, if it still exists.
    fn path(&self) -> &Path {
        &self.new.as_ref().or(self.old.as_ref()).expect("one side has it").checked.source.path
    }

    /// True if nothing of it can be compared.
    fn note_gaps(&self, record: &mut Record) -> bool {
        let versions = || self.old.iter().chain(&self.new);
        versions().flat_map(|version| &version.gaps).for_each(|gap| record.gap(self.path(), gap));
        let is_off = versions().any(|version| !version.checked.setup.compiles());
        let is_excluded = versions().any(|version| version.checked.setup.excludes(&version.checked.source.path));
        if is_off || is_excluded {
            record.leave_out(self.path(), "cuda-lsp.toml excludes it, or switches compiling off.");
        }
        is_off || is_excluded || versions().any(|version| version.jobs.is_empty() && !version.gaps.is_empty())
    }

    /// Gives the architectures that cannot be compared.
    fn note_failures(&self, of_old: &[Outcome], of_new: &[Outcome], record: &mut Record) -> HashSet<Arch> {
        let mut failed = HashSet::new();
        let was_built = |outcome: &&Outcome| !self.borrowed_archs.contains(&outcome.job.arch());
        let news = of_new.iter().map(|outcome| ("It does not compile", outcome));
        let olds = of_old.iter().filter(was_built).map(|outcome| ("Its old version does not compile", outcome));
        for (subject, outcome) in news.chain(olds) {
            let arch = outcome.job.arch();
            let Some(cause) = outcome.why_unbuilt().filter(|_| failed.insert(arch)) else { continue };
            match self.may_be_fragment {
                true => record.leave_out(self.path(), "It is compared only as a part of the files that include it."),
                false => record.gap(self.path(), &format!("{subject} for {arch}. {cause}")),
            }
        }
        failed
    }
}

/// Until it meets a changed file, or the name of one that has come or gone, the old side reads the same as this one.
fn is_reached(today: &Checked, Reach { before, after, changes, .. }: &Reach) -> bool {
    let (path, names) = (&today.source.path, changes.names_of_one_side());
    let has_such_name = |text: &str| names.iter().any(|name| text.contains(name));
    let is_touched = |file: &PathBuf| {
        // A source may be a link.
        let has_changed = changes.old.contains_key(file) || changes.old.contains_key(&identity(file));
        has_changed || after.files.try_load(file).is_some_and(|source| has_such_name(&source.text))
    };
    let is_unknown = |way: &Checked| !matches!(way.report, Report::Cuda(_)) && !way.findings.is_empty();
    let flags = flags_of(after, path);
    today.ways().flat_map(Checked::files_read).chain([path]).any(is_touched)
        || today.ways().any(is_unknown)
        || flags.iter().any(|flags| has_such_name(&flags.arguments().join(" ")))
        || flags != flags_of(before, path)
}

/// Has the old version compiled for today's GPUs, with today's toolkit. Gives those that its own build did not have.
fn make_comparable(old: &mut Subject, new: &Subject) -> Vec<Arch> {
    let is_guessed = |version: &Subject| version.checked.setup.flags.are_guessed;
    // A compilation database knows a renamed file only by its new name.
    let has_lost_command = old.checked.source.path != new.checked.source.path && is_guessed(old) && !is_guessed(new);
    let cells = |jobs: &[Job]| HashSet::<_>::from_iter(jobs.iter().map(|job| (job.target, job.toolkit.release)));
    if new.jobs.is_empty() || cells(&old.jobs) == cells(&new.jobs) && !has_lost_command {
        return Vec::new();
    }
    let own_jobs = std::mem::take(&mut old.jobs);
    let mut seen = HashSet::new();
    for (own, today) in own_jobs.iter().flat_map(|own| new.jobs.iter().map(move |today| (own, today))) {
        let flags = if has_lost_command { &today.flags } else { &own.flags }.clone();
        let job = Job { source: own.source.clone(), flags, ..today.with_overlay(own.overlay.clone(), &own.files_read) };
        old.jobs.extend(seen.insert(job.key()).then_some(job));
    }
    let is_borrowed = |arch: &Arch| !has_lost_command && own_jobs.iter().all(|job| job.arch() != *arch);
    new.jobs.iter().map(Job::arch).filter(is_borrowed).collect()
}
