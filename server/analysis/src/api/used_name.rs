//! One use of a toolkit's name, with the cells that do not have it.

use cuda_lsp_model::Release;
use cuda_lsp_model::api::{Status, advice};
use cuda_lsp_semantics::ApiUse;

use super::context::Context;
use super::fixes::Names;
use crate::failure::{Cause, Failure};

pub(crate) struct UsedName<'a, 'u> {
    pub context: &'a Context<'a, 'u>,
    pub names: &'a Names<'a, 'u>,
    pub usage: &'a ApiUse<'u>,
    /// `None` if every cell that compiles the use has the name.
    pub absence: Option<Absence>,
}

pub(crate) struct Absence {
    pub failure: Failure,
    /// The newest release that fails.
    pub newest: Release,
    /// The release that removed the name, if that is why `newest` fails.
    pub removed: Option<Release>,
    /// A sentence, after a space, on why the failure is not certain. Empty if it is.
    pub caveat: &'static str,
}

impl<'a, 'u> UsedName<'a, 'u> {
    pub fn new(context: &'a Context<'a, 'u>, names: &'a Names<'a, 'u>, usage: &'a ApiUse<'u>) -> Self {
        Self { context, names, usage, absence: Absence::of(context, usage) }
    }

    /// Adds what to use instead, if the tables know.
    pub fn with_advice(&self, sentence: String) -> String {
        match advice(&self.usage.entry.name) {
            Some(advice) => format!("{sentence} {advice}"),
            None => sentence,
        }
    }
}

impl Absence {
    fn of(context: &Context, usage: &ApiUse) -> Option<Self> {
        let (matrix, entry) = (context.file.matrix(), usage.entry);
        if entry.is_uneventful() {
            return None;
        }
        let fails = matrix.narrow(&usage.presence, |cell| entry.status_at(cell.release).missing());
        let failure = Failure::of(matrix, &fails, Cause::Release)?;
        let newest = failure.cells.last()?.release;
        let caveat = if !failure.is_only_possible() {
            ""
        } else if failure.cells.iter().all(|cell| entry.status_at(cell.release) == Status::Unlisted) {
            " Only the documentation says so; no header of that release was read."
        } else {
            " This line may not be compiled there: that rests on a macro or template that the build decides."
        };
        Some(Self { failure, newest, removed: entry.removed().filter(|removed| *removed <= newest), caveat })
    }
}
