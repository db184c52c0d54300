//! `cuda-lsp check --fix` and `--diff`.

use std::collections::BTreeMap;
use std::io::{IsTerminal, Write};
use std::path::PathBuf;

use anyhow::Result;
use cuda_lsp_model::words;
use cuda_lsp_project::Workspace;
use cuda_lsp_project::files::{from_working_folder, shown};
use cuda_lsp_project::fixing::{Remark, drafts, forget_texts, verify};
use cuda_lsp_project::kind::Kind;
use cuda_lsp_project::rewriting::{Rewrite, write_all};

use super::patch::write_patch;
use crate::cli::Status;
use crate::cli::output::{print, printable};

/// What `--fix` would do, and what it would not.
struct Proposal {
    rewrites: Vec<Rewrite>,
    /// The files that have fixes and do not get them.
    left_alone: Vec<Remark>,
}

fn propose(workspace: &mut Workspace, files: &BTreeMap<PathBuf, Kind>) -> Result<Proposal> {
    let drafts = drafts(workspace, files)?;
    let verified = verify(workspace, drafts.rewrites);
    tell("is fixed without the compiler's full verdict", &verified.unproven);
    let left_alone = drafts.left_alone.into_iter().chain(verified.left_alone).collect();
    Ok(Proposal { rewrites: verified.accepted, left_alone })
}

fn tell(fate: &str, remarks: &[Remark]) {
    for Remark { path, text } in remarks {
        eprintln!("{}", printable(&format!("{} {fate}. {text}", shown(path))));
    }
}

/// Gives the files that have fixes and are left alone. The check that follows reports those that it cannot read.
pub fn fix(workspace: &mut Workspace, files: &BTreeMap<PathBuf, Kind>) -> Result<Vec<Remark>> {
    let proposal = propose(workspace, files)?;
    write_all(&proposal.rewrites)?;
    forget_texts(workspace);
    eprintln!("Fixed {}.", words::count(proposal.rewrites.len(), "file"));
    Ok(proposal.left_alone)
}

pub fn diff(workspace: &mut Workspace, files: &BTreeMap<PathBuf, Kind>) -> Result<Status> {
    let Proposal { rewrites, left_alone } = propose(workspace, files)?;
    let mut patch = Vec::new();
    for Rewrite { path, old, new } in &rewrites {
        write_patch(&mut patch, from_working_folder(path), old, new)?;
    }
    // A tool needs every byte as it is, and a terminal must get none that steers it.
    match std::io::stdout().is_terminal() {
        true => print(&String::from_utf8_lossy(&patch).replace("\r\n", "\n").replace('\r', "\n"))?,
        false => std::io::stdout().lock().write_all(&patch)?,
    }
    eprintln!("`--fix` would change {}.", words::count(rewrites.len(), "file"));
    tell("would be left alone", &left_alone);
    Ok(match () {
        () if !rewrites.is_empty() => Status::Failed,
        () if !left_alone.is_empty() => Status::NotDone,
        () => Status::Clean,
    })
}
