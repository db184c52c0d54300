//! Builds `api.tsv`, one release at a time.

mod backfill;
mod declarations;
mod headers;
mod history;
mod namespaces;
mod tables;

use std::path::Path;

use anyhow::Result;
use cuda_lsp_model::Release;

use history::History;

/// Records what the headers in `include` declare as the truth about `release`.
pub fn add(release: Release, include: &Path) -> Result<()> {
    let snapshot = headers::read(release, include)?;
    eprintln!("{release}: {} names", snapshot.len());
    let mut history = History::load()?;
    history.record(release, snapshot);
    history.save()
}

/// Fills the releases whose headers cannot be had from the reference tables in `folder`.
pub fn backfill(folder: &Path) -> Result<()> {
    let mut history = History::load()?;
    backfill::run(&mut history, &tables::Tables::read(folder)?);
    history.save()
}
