//! The one result type that the editor and the command line both render.

use crate::{Cell, Rule, SourceLine, spelled_enum};

/// Byte offsets into a file's text.
pub type Span = std::ops::Range<usize>;

/// Whether two spans overlap, or one ends where the other starts.
pub fn touch(one: &Span, other: &Span) -> bool {
    one.start <= other.end && other.start <= one.end
}

spelled_enum! {
    pub enum Severity {
        Hint = "hint",
        Info = "info",
        /// It may fail, is deprecated, or costs speed.
        Warning = "warning",
        /// A build or launch in some cell certainly fails.
        Error = "error",
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Finding {
    pub rule: Rule,
    pub severity: Severity,
    pub span: Span,
    pub message: String,
    /// The releases and architectures that it concerns. Empty if it is not about any.
    pub cells: Vec<Cell>,
    pub fixes: Vec<Fix>,
    pub related: Vec<Related>,
    /// Part of the check could not be done, so the file must not pass as clean.
    pub incomplete: bool,
}

impl Finding {
    pub fn new(rule: Rule, severity: Severity, span: Span, message: impl Into<String>) -> Self {
        Self {
            rule,
            severity,
            span,
            message: message.into(),
            cells: Vec::new(),
            fixes: Vec::new(),
            related: Vec::new(),
            incomplete: false,
        }
    }

    pub fn not_checked(span: Span, message: impl Into<String>) -> Self {
        Self { incomplete: true, ..Self::new(Rule::NOT_CHECKED, Severity::Warning, span, message) }
    }

    pub fn with_cells(mut self, cells: impl IntoIterator<Item = Cell>) -> Self {
        self.cells.extend(cells);
        self
    }

    pub fn with_fixes(mut self, fixes: impl IntoIterator<Item = Fix>) -> Self {
        self.fixes.extend(fixes);
        self
    }
}

/// Another line that explains a finding, such as the `#include` through which it is compiled.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Related {
    pub place: SourceLine,
    pub message: String,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Fix {
    pub title: String,
    pub edits: Vec<Edit>,
    /// Keeps the program's meaning in every cell, so `--fix` and fix-all apply it unasked.
    pub mechanical: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Edit {
    pub span: Span,
    pub text: String,
}

impl Edit {
    pub fn replace(span: Span, text: impl Into<String>) -> Self {
        Self { span, text: text.into() }
    }

    pub fn insert(offset: usize, text: impl Into<String>) -> Self {
        Self::replace(offset..offset, text)
    }
}

/// `edits` are in order and do not overlap.
pub fn apply_edits(text: &str, edits: &[Edit]) -> String {
    String::from_utf8(apply_edits_to_bytes(text.as_bytes(), edits)).expect("edits lie between characters")
}

/// Keeps every other byte, UTF-8 or not.
pub fn apply_edits_to_bytes(bytes: &[u8], edits: &[Edit]) -> Vec<u8> {
    let (mut result, mut kept_from) = (Vec::with_capacity(bytes.len()), 0);
    for edit in edits {
        result.extend(&bytes[kept_from..edit.span.start]);
        result.extend(edit.text.as_bytes());
        kept_from = edit.span.end;
    }
    result.extend(&bytes[kept_from..]);
    result
}
