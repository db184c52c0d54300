//! One file's text, with what can be known of it without a matrix. Shared by every file that includes it.

use std::path::PathBuf;
use std::sync::OnceLock;

use crate::LineIndex;
use crate::cuda::Definitions;
use crate::preprocess::{Directives, scan_directives};

pub struct Source {
    pub path: PathBuf,
    pub text: String,
    directives: OnceLock<Directives>,
    definitions: OnceLock<Definitions>,
    lines: OnceLock<LineIndex>,
}

/// Each byte that is not UTF-8 becomes one `?`, so that offsets into the text are offsets into the file.
pub fn decode(bytes: &[u8]) -> String {
    let mut text = String::with_capacity(bytes.len());
    for chunk in bytes.utf8_chunks() {
        text.push_str(chunk.valid());
        text.extend(chunk.invalid().iter().map(|_| '?'));
    }
    text
}

impl Source {
    pub fn new(path: impl Into<PathBuf>, text: impl Into<String>) -> Self {
        let (directives, definitions, lines) = Default::default();
        Self { path: path.into(), text: text.into(), directives, definitions, lines }
    }

    pub fn lines(&self) -> &LineIndex {
        self.lines.get_or_init(|| LineIndex::new(&self.text))
    }

    /// Whether [`Self::index`] has run, or a lookup has done the same.
    pub fn is_indexed(&self) -> bool {
        self.definitions.get().is_some()
    }

    /// Finds its declarations now, as the first lookup of a name would.
    pub fn index(&self) {
        self.definitions();
    }

    pub(crate) fn directives(&self) -> &Directives {
        self.directives.get_or_init(|| scan_directives(&self.text))
    }

    pub(crate) fn definitions(&self) -> &Definitions {
        self.definitions.get_or_init(|| Definitions::of(self))
    }
}
