//! Runs the compiles on all cores, with a progress bar.

use std::collections::BTreeMap;
use std::sync::Arc;

use cuda_lsp_project::build;
use cuda_lsp_project::files::shown;
use cuda_lsp_project::results::Outcome;
use cuda_lsp_toolchain::compile::Job;
use cuda_lsp_toolchain::process::Cancel;
use rayon::prelude::*;

use crate::cli::output::{printable, progress};

/// They start in their order, and the outcomes keep it.
pub fn compile(jobs: &[Job]) -> Vec<Outcome> {
    let bar = progress(jobs.len(), "Compiling");
    let run = |(position, job): (usize, &Job)| {
        bar.set_message(format!("{} for {}", printable(&shown(&job.source)), job.arch));
        let build = build::run(job, &Cancel::default(), |_| {}).map(Arc::new);
        bar.inc(1);
        (position, Outcome { job: job.clone(), build })
    };
    let outcomes: BTreeMap<usize, Outcome> = jobs.iter().enumerate().par_bridge().map(run).collect();
    outcomes.into_values().collect()
}
