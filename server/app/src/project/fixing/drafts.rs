//! Applies the mechanical fixes to files in memory.

use std::collections::BTreeMap;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use cuda_lsp_model::{Edit, apply_edits_to_bytes};
use cuda_lsp_syntax::{Source, decode};
use rayon::prelude::*;

use super::choice::mechanical_edits;
use super::remark::Remark;
use crate::project::Workspace;
use crate::project::files::{Files, read_bytes};
use crate::project::kind::Kind;
use crate::project::rewriting::Rewrite;

/// One fix can uncover another in the same statement.
const MOST_ROUNDS: usize = 16;

/// Edits, and the text that they were worked out for.
struct Step {
    source: Arc<Source>,
    kind: Kind,
    edits: Vec<Edit>,
}

pub struct Drafts {
    /// Each file that has fixes, with all of them.
    pub rewrites: Vec<Rewrite>,
    /// The files of which it is not known whether they have any.
    pub unexamined: Vec<Remark>,
}

/// Afterwards the workspace reads from the disk again.
pub fn drafts(workspace: &mut Workspace, files: &BTreeMap<PathBuf, Kind>) -> Result<Drafts> {
    let mut drafts: BTreeMap<PathBuf, Rewrite> = BTreeMap::new();
    let mut unexamined = Vec::new();
    let mut pending = files.clone();
    pending.retain(|_, kind| !matches!(kind, Kind::Ptx | Kind::BuildFile));
    for _ in 0..MOST_ROUNDS {
        let mut steps = Vec::new();
        for result in pending.par_iter().map(|(path, kind)| step(workspace, path, *kind)).collect::<Vec<_>>() {
            match result {
                Ok(step) => steps.extend(step),
                Err(remark) => unexamined.push(remark),
            }
        }
        if steps.is_empty() {
            break;
        }
        pending.clear();
        for Step { source, kind, edits } in steps {
            let mut draft = drafts.remove(&source.path).map_or_else(|| untouched(&source, kind), Ok)?;
            draft.new = apply_edits_to_bytes(&draft.new, &edits);
            drafts.insert(source.path.clone(), draft);
            pending.insert(source.path.clone(), kind);
        }
        // A header is read through its includers, so these must find the draft too.
        workspace.files = Files::default();
        workspace.surveys.clear();
        for draft in drafts.values() {
            workspace.files.set_buffer(Source::new(&draft.path, decode(&draft.new)).into());
        }
    }
    if !drafts.is_empty() {
        workspace.files = Files::default();
    }
    Ok(Drafts { rewrites: drafts.into_values().collect(), unexamined })
}

/// `None` if there is nothing to fix. An error says why that is not known.
fn step(workspace: &Workspace, path: &Path, kind: Kind) -> Result<Option<Step>, Remark> {
    let remark = |text: String| Remark { path: path.to_owned(), text };
    let source = workspace.files.load(path).map_err(|error| remark(format!("It cannot be read: {error}.")))?;
    let check = AssertUnwindSafe(|| workspace.check(source.clone(), kind));
    let mut checked = catch_unwind(check).map_err(|_| remark("cuda-lsp failed on it.".to_owned()))?;
    let gap = checked.findings.iter().find(|finding| finding.incomplete).map(|finding| &finding.message);
    if let Some(problem) = gap.or(checked.setup.problems.first()) {
        return Err(remark(problem.clone()));
    }
    let mut findings = std::mem::take(&mut checked.findings);
    checked.finish(&mut findings);
    let edits = mechanical_edits(&findings);
    Ok((!edits.is_empty()).then_some(Step { source, kind, edits }))
}

/// The bytes behind a text, which has a `?` for each that is not UTF-8.
fn untouched(source: &Source, kind: Kind) -> Result<Rewrite> {
    let name = source.path.display();
    let old = read_bytes(&source.path, kind.most_bytes()).with_context(|| format!("cannot read {name}"))?;
    ensure!(decode(&old) == source.text, "no file was changed, since {name} has changed since it was read");
    Ok(Rewrite { path: source.path.clone(), new: old.clone(), old })
}
