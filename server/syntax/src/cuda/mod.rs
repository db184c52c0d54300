//! The structure of CUDA C++, read from expanded tokens.
//!
//! Real code does not parse without its macros and all its headers, so this reads only what the rules need, by
//! brackets, and answers "unknown" for the rest. Single expressions go to tree-sitter.

mod asm;
mod calls;
mod code;
mod constants;
mod declarations;
mod definitions;
mod expression;
mod outline;
mod program;
mod types;

#[cfg(test)]
mod tests;

pub use asm::InlineAsm;
pub use calls::{Call, Launch};
pub use code::{Code, Tokens};
pub use declarations::{Declaration, DeclarationKind};
pub(crate) use definitions::Definitions;
pub use expression::Expression;
pub use outline::{Function, Record, Space};
pub use program::{Declared, Program};
pub use types::Type;
