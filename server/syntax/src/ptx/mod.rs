//! PTX: a parser that recovers from errors, and the names that it resolves.

mod lexer;
mod module;
mod parser;
mod resolve;

#[cfg(test)]
mod tests;

pub use lexer::{Kind, Lexer, Word};
pub use module::{Function, Instruction, Location, Module, Offsets, Reference, Symbol, SymbolKind};
