//! Chooses a run's compiles, each once.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::path::{Path, PathBuf};

use cuda_lsp_model::Finding;
use cuda_lsp_toolchain::compile::Job;

use super::collecting::Collection;
use crate::Workspace;
use crate::check::{Checked, Report};
use crate::kind::Kind;

pub struct Planned {
    /// Each file's first architecture comes first.
    pub jobs: Vec<Job>,
    pub(super) files: Vec<Checked>,
    /// What concerns several files is said on the first of them.
    pub(super) remarks: BTreeMap<PathBuf, Vec<Finding>>,
}

pub fn plan(workspace: &Workspace, collection: &Collection, mut files: Vec<Checked>) -> Planned {
    let comes_last = |file: &Checked| matches!(file.kind, Kind::Header | Kind::BuildFile | Kind::Config);
    files.sort_by_cached_key(|file| (comes_last(file), file.source.path.clone()));
    let sources: BTreeSet<&Path> =
        files.iter().filter(|file| file.kind != Kind::Header).map(|file| &*file.source.path).collect();
    let mut jobs = Vec::new();
    let mut remarks = BTreeMap::new();
    let mut planned = HashSet::new();
    let mut said = BTreeSet::new();
    for file in &files {
        if !collection.files.contains_key(&file.source.path) || matches!(file.report, Report::Nothing) {
            continue;
        }
        let plan = workspace.plan(file);
        for job in plan.jobs {
            let is_left_to_includer = file.kind == Kind::Header && sources.contains(&*job.source);
            if !is_left_to_includer && planned.insert(job.key()) {
                jobs.push(job);
            }
        }
        let mut new_remarks = workspace.remarks(file, &plan.gaps);
        new_remarks.retain(|remark| said.insert(remark.message.clone()));
        remarks.insert(file.source.path.clone(), new_remarks);
    }
    Planned { jobs, files, remarks }
}
