//! Says what has grown since a baseline, what is new or gone, and what could not be compared.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use cuda_lsp_analysis::kernels::base_name;
use cuda_lsp_analysis::rules;
use cuda_lsp_model::{Cell, Finding, Severity, words};
use cuda_lsp_syntax::preprocess::Language;

use super::comparison::{Comparison, copy_key};
use super::names::Names;
use super::pairing::Entry;
use super::stored::{Baseline, RunFile};
use crate::check::first_line;
use crate::kind::Kind;

/// Drops what the baseline accepts, and adds findings for kernels that have grown, are new or gone, or cannot be
/// compared. Returns those that belong to no file of the run.
pub fn compare(baseline: &Baseline, files: &mut [RunFile], names: &Names) -> Vec<Finding> {
    let comparison = Comparison::new(baseline, files, names);
    comparison.drop_accepted(files);
    comparison.report_growth(files);
    for file in files.iter_mut() {
        let findings = &mut file.results.findings;
        if !findings.iter().any(|finding| matches!(finding.rule, rules::spill::RULE | rules::regression::RULE)) {
            findings.retain(|finding| finding.rule != rules::spill_site::RULE);
        }
    }
    comparison.report_unmatched(files);
    comparison.report_uncompiled(files);
    let homeless = comparison.report_gone(files);
    for file in files {
        file.results.findings.sort_by_key(|finding| finding.span.start);
    }
    homeless
}

/// Many entries can lead to one message.
fn cell_of(kernel: &Entry) -> Option<Cell> {
    Some(Cell { release: kernel.toolkit.parse().ok()?, arch: Some(kernel.arch.parse().ok()?) })
}

fn say_once(findings: &mut Vec<Finding>, finding: Finding) {
    if !findings.contains(&finding) {
        findings.push(finding);
    }
}

/// Why figures are not compared.
enum Gap<'a> {
    Toolkit { old: &'a str, new: &'a str },
    WhichCopy { kernel: &'a str },
    NotInBaseline { arch: &'a str },
    NotMeasured { archs: BTreeSet<&'a str> },
}

fn not_compared(file: &mut RunFile, gap: Gap) {
    let reason = match gap {
        Gap::Toolkit { old, new } => format!(
            "The baseline's figures are from CUDA {old}, and these from {new}, so they are not compared. Write it again."
        ),
        Gap::WhichCopy { kernel } => format!(
            "The baseline has several copies of `{kernel}`, and does not say which source file each is from. \
             Check all files at once, or write it again."
        ),
        Gap::NotInBaseline { arch } => format!(
            "The baseline has no figures for {arch}, so these are not compared. \
             Write it again for the architectures that you check."
        ),
        Gap::NotMeasured { archs } => format!(
            "The baseline has figures for {}, and this run has none to compare with them. \
             Compile for those, or use a baseline that was written like this run.",
            words::and(archs)
        ),
    };
    say_once(&mut file.results.findings, Finding::not_checked(first_line(file.source), reason));
}

impl Comparison<'_> {
    fn report_growth(&self, files: &mut [RunFile]) {
        let (copies, taken) = (self.copies(), self.taken());
        for (position, (new, place)) in self.news.iter().zip(&self.places).enumerate() {
            let (file, copies) = (&mut files[place.file], copies.get(&copy_key(new)).map_or(&[][..], Vec::as_slice));
            // A copy in a further source file may be as large as any of the old ones.
            let likest_copy =
                || copies.iter().map(|old| &self.olds[*old]).min_by_key(|old| (new.has_grown(old), new.distance(old)));
            let Some(old) = self.predecessor(position).or_else(likest_copy) else { continue };
            let may_have_grown_from = |other: &usize| {
                !taken.contains(other) && self.olds[*other].unit.is_none() && new.has_grown(&self.olds[*other])
            };
            if old.toolkit != new.toolkit {
                not_compared(file, Gap::Toolkit { old: &old.toolkit, new: &new.toolkit });
            } else if new.has_grown(old) {
                let finding =
                    Finding::new(rules::regression::RULE, Severity::Error, place.span.clone(), regression(new, old))
                        .with_cells(cell_of(new));
                say_once(&mut file.results.findings, finding);
            } else if new.distance(old) > 0 && copies.iter().any(may_have_grown_from) {
                not_compared(file, Gap::WhichCopy { kernel: &new.name });
            }
        }
    }

    /// An entry without a predecessor is new, unless the baseline could not have had it.
    fn report_unmatched(&self, files: &mut [RunFile]) {
        let mut archs_by_name: HashMap<[&str; 2], BTreeSet<&String>> = HashMap::new();
        for old in &self.olds {
            archs_by_name.entry([&old.file, base_name(&old.name)]).or_default().insert(&old.arch);
        }
        let with_figures: BTreeSet<String> = self.olds.iter().map(|old| old.arch.clone()).collect();
        // An early baseline without figures may be of a project that had no kernels.
        let all_archs = self.baseline.archs.as_ref().or(Some(&with_figures).filter(|archs| !archs.is_empty()));
        let copies = self.copies();
        for (position, (new, place)) in self.news.iter().zip(&self.places).enumerate() {
            if self.predecessor(position).is_some() || copies.contains_key(&copy_key(new)) || !new.is_kernel() {
                continue;
            }
            let own_archs = archs_by_name.get(&[&*new.file, base_name(&new.name)]);
            let file = &mut files[place.file];
            if all_archs.is_some_and(|archs| !archs.contains(&new.arch))
                || own_archs.is_some_and(|archs| !archs.contains(&new.arch))
            {
                not_compared(file, Gap::NotInBaseline { arch: &new.arch });
            } else {
                let message = format!("`{}` is new since the baseline.", new.name);
                say_once(
                    &mut file.results.findings,
                    Finding::new(rules::regression::RULE, Severity::Info, place.span.clone(), message),
                );
            }
        }
    }

    /// A file with old figures, none of which the run has measured again, is not checked.
    fn report_uncompiled(&self, files: &mut [RunFile]) {
        let all_archs: BTreeSet<&String> = self.compiled.values().flatten().collect();
        let taken = self.taken();
        let (mut missing, mut compared): (BTreeMap<usize, BTreeSet<&str>>, HashSet<usize>) = Default::default();
        for (position, old) in self.olds.iter().enumerate() {
            let Some(file) = self.position_of(old) else { continue };
            let is_in_header = old.unit.as_ref() != Some(&old.file);
            if taken.contains(&position)
                || self.is_recompiled(old)
                || old.unit.is_none() && all_archs.contains(&old.arch)
            {
                compared.insert(file);
            } else if !is_in_header || !self.is_deleted(old) && !self.has_left_its_file(old) {
                missing.entry(file).or_default().insert(&old.arch);
            }
        }
        // The run does not even know which headers' kernels its source files would make.
        let is_cuda = |file: &RunFile| Kind::of(&file.source.path) == Some(Kind::Source(Language::Cuda));
        if let Some(file) = files.iter().position(is_cuda).filter(|_| all_archs.is_empty() && missing.is_empty()) {
            missing.entry(file).or_default().extend(self.olds.iter().map(|old| old.arch.as_str()));
        }
        for (file, archs) in missing.into_iter().filter(|(file, archs)| !compared.contains(file) && !archs.is_empty()) {
            not_compared(&mut files[file], Gap::NotMeasured { archs });
        }
    }

    /// Only of what the run covers. Returns the findings whose file is not among those of the run.
    fn report_gone(&self, files: &mut [RunFile]) -> Vec<Finding> {
        let taken = self.taken();
        let present: HashSet<[&str; 3]> = self.news.iter().map(copy_key).collect();
        let mut homeless = Vec::new();
        for (position, old) in self.olds.iter().enumerate() {
            if taken.contains(&position) || !old.is_kernel() || present.contains(&copy_key(old)) {
                continue;
            }
            let file = self.position_of(old);
            let has_left_header = old.unit.is_none() && file.is_some() && self.has_left_its_file(old);
            if self.is_recompiled(old) || self.is_deleted(old) || has_left_header {
                let message = format!("`{}` of {} is gone since the baseline.", old.name, old.file);
                let span = file.map_or(0..0, |file| first_line(files[file].source));
                let findings = file.map_or(&mut homeless, |file| &mut files[file].results.findings);
                say_once(findings, Finding::new(rules::regression::RULE, Severity::Info, span, message));
            }
        }
        homeless
    }
}

fn regression(new: &Entry, old: &Entry) -> String {
    let unit = new.unit.as_ref().filter(|unit| **unit != new.file);
    let unit = unit.map_or(String::new(), |unit| format!(", as {unit} compiles it"));
    let mut message = format!("`{}` has grown on {}{unit}: {}.", new.name, new.arch, new.growth(old));
    if old.name != new.name || old.file != new.file {
        message += &format!(" It was `{}` of {}.", old.name, old.file);
    }
    message
}
