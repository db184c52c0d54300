//! The structure of CUDA C++.
//!
//! Real code does not parse without its macros, so all of this works on expanded tokens. An [`Outline`] cuts them into
//! items by their brackets alone. tree-sitter then parses an item's head or body when someone asks for it, as one cell
//! compiles it, and the result is kept for as long as the text stays the same.

mod asm;
mod asm_text;
pub mod ast;
mod code;
mod function_head;
mod header_index;
mod header_items;
mod lower;
mod marks;
mod outline;
mod parse;
mod spelling;

#[cfg(test)]
mod tests;

pub use asm::InlineAsm;
pub use asm_text::{AsmUse, is_asm_keyword};
pub use code::{Code, Parsed};
pub use function_head::{FunctionHead, WrittenParameter};
pub use header_index::{HeaderIndex, HeaderItem, Mention, MentionKind, is_feature_word};
pub use outline::{Item, ItemKind, NamespacePart, NamespacePath, Outline, Part, Tokens, USING_NAMESPACE};
