//! The crawled index on disk.

use std::collections::BTreeMap;
use std::io::ErrorKind;
use std::path::PathBuf;

use anyhow::{Context, Result};
use cuda_lsp_model::Release;
use cuda_lsp_model::api::{Crawled, Library, Listing};

pub fn path() -> Option<PathBuf> {
    Some(crate::folders::data()?.join("index.tsv"))
}

/// Empty if nothing was ever crawled.
pub fn load() -> Result<Crawled> {
    let Some(path) = path() else { return Ok(Crawled::default()) };
    let opened = match std::fs::read_to_string(&path) {
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => {
            return Ok(Crawled::default());
        }
        text => text.map_err(anyhow::Error::from).and_then(|text| Ok(Crawled::open(&text)?)),
    };
    opened.with_context(|| format!("the crawled index {} cannot be read (delete it to start afresh)", path.display()))
}

/// Replaces the manuals that were read again, and keeps the rest.
pub fn add(listings: BTreeMap<(Library, Release), Listing>) -> Result<PathBuf> {
    let path = path().context("there is no home folder; set CUDA_LSP_DATA_DIR")?;
    let mut all = load()?.listings();
    all.extend(listings);
    let text = Crawled::from_listings(&all).stored_text();
    crate::folders::write_atomically(&path, text.as_bytes())
        .with_context(|| format!("cannot write {}", path.display()))?;
    Ok(path)
}
