//! Turns tree-sitter's tree into ours.

mod declarations;
mod expressions;
mod lowering;
mod statements;
mod types;

pub(super) use lowering::Lowering;
