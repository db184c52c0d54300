//! Finds the files that have been renamed or moved since the baseline.

use std::collections::{BTreeSet, HashMap, HashSet};

use cuda_lsp_analysis::kernels::base_name;
use cuda_lsp_model::Figures;

use super::names::Names;
use super::stored::{Accepted, AcceptedFinding, Baseline, RunFile};

/// What a file is recognised by.
#[derive(Default)]
struct Marks {
    findings: BTreeSet<AcceptedFinding>,
    kernels: BTreeSet<String>,
    figures: HashSet<Figures>,
}

/// The greater, the likelier that two names are of one file.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Likeness {
    shared_marks: usize,
    /// How many parts at the end of their paths are the same.
    same_parts: usize,
    shared_figures: usize,
}

impl Marks {
    fn of(accepted: &Accepted) -> Self {
        Self {
            findings: accepted.findings.iter().cloned().collect(),
            kernels: accepted.kernels.iter().map(|kernel| base_name(&kernel.name).to_owned()).collect(),
            figures: accepted.kernels.iter().map(|kernel| kernel.figures).collect(),
        }
    }

    fn count(&self) -> usize {
        self.findings.len() + self.kernels.len()
    }
}

/// `None` unless they have one file name, or share half the marks of the one that has fewer.
fn likeness(old_name: &str, old: &Marks, new_name: &str, new: &Marks) -> Option<Likeness> {
    let shared_marks =
        old.findings.intersection(&new.findings).count() + old.kernels.intersection(&new.kernels).count();
    let same_parts = old_name.rsplit('/').zip(new_name.rsplit('/')).take_while(|(old, new)| old == new).count();
    let is_alike = same_parts > 0 || shared_marks > 0 && shared_marks * 2 >= old.count().min(new.count());
    is_alike.then(|| Likeness {
        shared_marks,
        same_parts,
        shared_figures: old.figures.intersection(&new.figures).count(),
    })
}

/// For a file of the baseline that no longer exists, the file of the run that has taken its place.
pub(super) fn find(baseline: &Baseline, files: &[RunFile], names: &Names) -> HashMap<String, String> {
    let is_known = |name: &String| baseline.files.contains_key(name) || baseline.clean.contains(name);
    let unknown = files.iter().filter(|file| !is_known(&file.name));
    let unknown: Vec<_> = unknown.map(|file| (&file.name, Marks::of(&Accepted::of(file, names)))).collect();
    if unknown.is_empty() {
        return HashMap::new();
    }
    let mut pairs = Vec::new();
    for old_name in baseline.files.keys().chain(&baseline.clean).filter(|name| !names.exists(name)) {
        let old = baseline.files.get(old_name).map(Marks::of).unwrap_or_default();
        for (new_name, new) in &unknown {
            pairs.extend(likeness(old_name, &old, new_name, new).map(|likeness| (likeness, old_name, *new_name)));
        }
    }
    pairs.sort_by(|one, other| other.0.cmp(&one.0));
    let (mut renames, mut taken) = (HashMap::new(), HashSet::new());
    for (_, old_name, new_name) in pairs {
        if !renames.contains_key(old_name) && taken.insert(new_name) {
            renames.insert(old_name.clone(), new_name.clone());
        }
    }
    renames
}
