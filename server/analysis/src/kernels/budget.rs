//! The limits of `[budget]`.

use super::instance::Instance;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Budget {
    pub registers: Option<u32>,
    /// Of spill stores.
    pub spill_bytes: Option<u32>,
}

/// An instantiation's budget. `None` for a function whose figures count for the kernels that call it.
pub type BudgetOf<'a> = &'a dyn Fn(&Instance) -> Option<Budget>;
