//! `cuda-lsp check --fix` and `--diff`.

use std::collections::BTreeMap;
use std::path::PathBuf;

use anyhow::Result;
use cuda_lsp_model::apply_edits_to_bytes;
use cuda_lsp_syntax::Source;
use rayon::prelude::*;

use crate::cli::options::shown;
use crate::cli::output::print;
use crate::project::files::read_bytes;
use crate::project::kind::Kind;
use crate::project::rewriting::{Rewrite, write_all};
use crate::project::{Workspace, fixing};

/// One fix can uncover another in the same statement.
const MOST_FIX_ROUNDS: usize = 8;

/// Gives the number of files that change.
pub fn fix(workspace: &Workspace, files: &BTreeMap<PathBuf, Kind>, only_shows: bool) -> Result<usize> {
    let fixed = |(path, kind): (&PathBuf, &Kind)| {
        let old = read_bytes(path, kind.most_bytes()).ok()?;
        let mut new = old.clone();
        for _ in 0..MOST_FIX_ROUNDS {
            let mut checked = workspace.check(Source::new(path, cuda_lsp_syntax::decode(&new)).into(), *kind);
            let mut findings = std::mem::take(&mut checked.findings);
            checked.finish(&mut findings);
            let edits = fixing::mechanical_edits(&findings);
            if edits.is_empty() || !checked.setup.problems.is_empty() {
                break;
            }
            new = apply_edits_to_bytes(&new, &edits);
        }
        (new != old).then(|| Rewrite { path: path.clone(), old, new })
    };
    let changes: Vec<_> =
        files.par_iter().filter(|(_, kind)| matches!(kind, Kind::Source(_) | Kind::Header)).filter_map(fixed).collect();
    for Rewrite { path, old, new } in &changes {
        if only_shows {
            let (old, new, name) = (String::from_utf8_lossy(old), String::from_utf8_lossy(new), shown(path));
            print(
                &similar::TextDiff::from_lines(&*old, &*new)
                    .unified_diff()
                    .header(&name, &name)
                    .to_string()
                    .replace("\r\n", "\n"),
            )?;
        }
    }
    if !only_shows {
        write_all(&changes)?;
    }
    Ok(changes.len())
}
