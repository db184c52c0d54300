//! What a run says of one file.

use std::sync::Arc;

use cuda_lsp_model::Finding;
use cuda_lsp_syntax::Source;

use crate::files::shown;
use crate::results::Results;

pub struct FileReport {
    pub source: Arc<Source>,
    pub results: Results,
    /// False for a file or folder that only has a finding to say why it was not.
    pub is_read: bool,
}

impl FileReport {
    pub fn of(source: Arc<Source>, findings: Vec<Finding>) -> Self {
        Self { source, results: Results { findings, ..Results::default() }, is_read: true }
    }

    pub fn name(&self) -> String {
        Some(shown(&self.source.path)).filter(|name| !name.is_empty()).unwrap_or_else(|| ".".to_owned())
    }
}
