//! What a crawl is asked for, and what it tells of its progress.

use std::path::PathBuf;

use cuda_lsp_model::api::Library;
use cuda_lsp_model::{Release, ReleaseRange};

pub struct Options {
    pub base_url: String,
    pub releases: Option<ReleaseRange>,
    pub libraries: Vec<Library>,
    pub concurrency: usize,
    pub cache: Option<PathBuf>,
}

pub enum Event<'a> {
    /// So many manuals are to be read.
    Planned(usize),
    Fetched(&'a str),
    Finished(Library, Release),
}
