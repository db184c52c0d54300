//! The promise that an error is certain, kept in one place.

use cuda_lsp_model::{Cell, Certainty, Matrix, Presence, Severity};

pub(crate) struct Failure {
    pub severity: Severity,
    pub cells: Vec<Cell>,
    /// Whether the code certainly fails in those cells, be they guessed or not.
    pub is_certain: bool,
}

/// Where something fails: the certain cells if there are any, else the possible ones.
pub(crate) fn failure(matrix: &Matrix, fails: &Presence, is_guessed: bool) -> Option<Failure> {
    let is_certain = fails.best() == Certainty::Yes;
    let cells = matrix.cells_at(fails, if is_certain { Certainty::Yes } else { Certainty::Maybe });
    let severity = if is_certain && !is_guessed { Severity::Error } else { Severity::Warning };
    (!cells.is_empty()).then_some(Failure { severity, cells, is_certain })
}
