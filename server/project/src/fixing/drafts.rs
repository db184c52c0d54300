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
use super::includers::objection_of_includers;
use super::remark::Remark;
use crate::Workspace;
use crate::files::{Files, read_bytes};
use crate::kind::Kind;
use crate::rewriting::Rewrite;

/// One fix can uncover another in the same statement.
const MOST_ROUNDS: usize = 16;

/// Edits, and the text that they were worked out for.
struct Step {
    source: Arc<Source>,
    kind: Kind,
    edits: Vec<Edit>,
    /// Why the edits must not be made.
    objection: Option<String>,
}

pub struct Drafts {
    /// Each file that has fixes, with all of them.
    pub rewrites: Vec<Rewrite>,
    /// The files whose fixes cannot be shown safe.
    pub left_alone: Vec<Remark>,
}

/// Afterwards the workspace reads from the disk again.
pub fn drafts(workspace: &mut Workspace, files: &BTreeMap<PathBuf, Kind>) -> Result<Drafts> {
    let mut drafts: BTreeMap<PathBuf, Rewrite> = BTreeMap::new();
    let mut left_alone = Vec::new();
    let mut pending = files.clone();
    pending.retain(|_, kind| matches!(kind, Kind::Source(_) | Kind::Header));
    for _ in 0..MOST_ROUNDS {
        let steps: Vec<Step> = pending.par_iter().filter_map(|(path, kind)| step(workspace, path, *kind)).collect();
        if steps.is_empty() {
            break;
        }
        pending.clear();
        for Step { source, kind, edits, objection } in steps {
            let earlier = drafts.remove(&source.path);
            if let Some(text) = objection {
                left_alone.push(Remark { path: source.path.clone(), text });
                continue;
            }
            let mut draft = earlier.map_or_else(|| untouched(&source, kind), Ok)?;
            draft.new = apply_edits_to_bytes(&draft.new, &edits);
            drafts.insert(source.path.clone(), draft);
            pending.insert(source.path.clone(), kind);
        }
        // A header is read through its includers, so these must find the draft too.
        forget_texts(workspace);
        for draft in drafts.values() {
            workspace.files.set_buffer(Source::new(&draft.path, decode(&draft.new)).into());
        }
    }
    forget_texts(workspace);
    Ok(Drafts { rewrites: drafts.into_values().collect(), left_alone })
}

/// The next check reads every file anew.
pub fn forget_texts(workspace: &mut Workspace) {
    workspace.files = Files::default();
    workspace.surveys.clear();
    workspace.setups.clear();
}

/// A file that cannot be read or analysed has no step. The check that goes with every `--fix` reports it.
fn step(workspace: &Workspace, path: &Path, kind: Kind) -> Option<Step> {
    let source = workspace.files.try_load(path)?;
    let examine = || {
        let checked = workspace.check(source.clone(), kind);
        let findings = checked.graded_findings();
        let edits = mechanical_edits(&findings);
        if edits.is_empty() || !checked.setup.problems.is_empty() {
            return None;
        }
        let objection = match findings.iter().any(|finding| finding.incomplete) {
            true => Some("It could not be checked in full.".to_owned()),
            false => objection_of_includers(workspace, &source, &edits),
        };
        Some(Step { source: source.clone(), kind, edits, objection })
    };
    catch_unwind(AssertUnwindSafe(examine)).ok()?
}

/// The bytes behind a text, which has a `?` for each that is not UTF-8.
fn untouched(source: &Source, kind: Kind) -> Result<Rewrite> {
    let name = source.path.display();
    let old = read_bytes(&source.path, kind.most_bytes()).with_context(|| format!("cannot read {name}"))?;
    ensure!(decode(&old) == source.text, "no file was changed, since {name} has changed since it was read");
    Ok(Rewrite { path: source.path.clone(), new: old.clone(), old })
}
