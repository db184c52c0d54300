//! What is to be compiled, and how that can fail.

use std::path::{Path, PathBuf};
use std::time::Duration;

use cuda_lsp_model::Arch;

use super::flags::BuildFlags;
use crate::toolkit::Toolkit;

#[derive(Clone, Debug)]
pub struct Job {
    /// Absolute. A `.ptx` file goes straight to ptxas.
    pub source: PathBuf,
    pub arch: Arch,
    pub toolkit: Toolkit,
    pub flags: BuildFlags,
    pub time_limit: Duration,
}

/// Equal for jobs that make the same compile.
#[derive(PartialEq, Eq, Hash)]
pub struct JobKey {
    source: PathBuf,
    arch: Arch,
    /// `None` for a file without commands of its own, which is compiled in one way only.
    flags: Option<BuildFlags>,
}

impl Job {
    pub fn key(&self) -> JobKey {
        let flags = (!self.flags.are_guessed).then(|| self.flags.clone());
        JobKey { source: self.source.clone(), arch: self.arch, flags }
    }

    /// Whether the toolkit brings the file. A project that lies within a toolkit's folder is its own.
    pub fn is_of_toolkit(&self, file: &Path) -> bool {
        file.starts_with(&self.toolkit.root) && !self.source.starts_with(&self.toolkit.root)
    }
}

/// The compiler gave no verdict.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Failure {
    #[error("The compile was cancelled.")]
    Cancelled,
    #[error("{0}")]
    Other(String),
}

impl From<std::io::Error> for Failure {
    fn from(error: std::io::Error) -> Self {
        Self::Other(format!("The compiler's files could not be written or read: {error}."))
    }
}
