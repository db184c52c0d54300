//! The promise that an error is certain, kept in one place: a rule says where the code fails, and the severity follows.

use cuda_lsp_model::{Cell, Certainty, Finding, Matrix, Presence, Rule, Severity, Span};

/// What makes a cell fail. A failure that rests on a guessed part of the matrix is no error.
#[derive(Clone, Copy)]
pub(crate) enum Cause {
    /// It would fail with any release and architecture.
    Code,
    Release,
    Architecture,
}

/// Why a failure is no error.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Doubt {
    OnlyPossible,
    GuessedRange,
    GuessedArchitecture,
    /// This alone makes it an info.
    UnusedFunction,
    /// A reason of the rule's own, worded to follow "since".
    Other(&'static str),
}

impl Doubt {
    pub fn of_guess(matrix: &Matrix, cause: Cause) -> Option<Self> {
        match cause {
            Cause::Release if matrix.releases_guessed => Some(Self::GuessedRange),
            Cause::Architecture if matrix.archs_guessed => Some(Self::GuessedArchitecture),
            _ => None,
        }
    }

    fn reason(self) -> &'static str {
        match self {
            Self::OnlyPossible => "the failure is only possible",
            Self::GuessedRange => "the range of releases is a guess",
            Self::GuessedArchitecture => "the architecture is a guess",
            Self::UnusedFunction => "no kernel uses the function",
            Self::Other(reason) => reason,
        }
    }
}

#[derive(Clone)]
pub(crate) struct Failure {
    pub cells: Vec<Cell>,
    pub doubt: Option<Doubt>,
}

impl Failure {
    /// No cell fails yet.
    pub const AFTER_THE_RANGE: Self =
        Self { cells: Vec::new(), doubt: Some(Doubt::Other("only a release after the range fails")) };

    /// Makes it no error, and gives the sentence that says why.
    pub fn doubt_since(&mut self, reason: &'static str) -> String {
        self.doubt = Some(Doubt::Other(reason));
        format!(" This is not certain, since {reason}.")
    }

    /// In the cells that certainly fail if there are any, else in those that may. `None` if no cell does.
    pub fn of(matrix: &Matrix, fails: &Presence, cause: Cause) -> Option<Self> {
        if fails.best() == Certainty::Yes {
            Some(Self { cells: matrix.cells_at(fails, Certainty::Yes), doubt: Doubt::of_guess(matrix, cause) })
        } else if fails.is_possible() {
            Some(Self { cells: matrix.cells_at(fails, Certainty::Maybe), doubt: Some(Doubt::OnlyPossible) })
        } else {
            None
        }
    }

    /// Whether the code may yet work in its cells.
    pub fn is_only_possible(&self) -> bool {
        self.doubt == Some(Doubt::OnlyPossible)
    }

    pub fn finding(&self, rule: Rule, span: Span, message: impl Into<String>) -> Finding {
        let severity = match self.doubt {
            None => Severity::Error,
            Some(Doubt::UnusedFunction) => Severity::Info,
            Some(_) => Severity::Warning,
        };
        let finding = Finding::new(rule, severity, span, message).with_cells(self.cells.iter().copied());
        log_severity(&finding, self.doubt.map_or("the failure is certain", Doubt::reason));
        finding
    }
}

/// `reason` is worded to follow "since".
pub(crate) fn log_severity(finding: &Finding, reason: &str) {
    tracing::debug!("{} has severity {}, since {reason}: {}", finding.rule, finding.severity, finding.message);
}
