//! Fixes for the `api-` rules. An edit that cannot be shown safe is withheld, and the finding says why.

mod conditional;
mod location;
mod macros;
mod names;
mod rename;
mod rewrite;
mod withheld;
mod wrap;

#[cfg(test)]
mod tests;

pub(super) use names::Names;
pub(super) use rename::with_rename;
pub(super) use rewrite::with_rewrite;
pub(super) use wrap::guard;
pub(crate) use wrap::version_guard;
