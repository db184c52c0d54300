//! Text to facts: CUDA C++ through a preprocessor that follows every cell of a matrix at once, and PTX.

mod addition;
mod change;
mod code_by_line;
pub mod cuda;
mod generations;
mod lexer;
pub mod limits;
mod lines;
pub mod preprocess;
pub mod ptx;
mod source;

pub use addition::{Addition, last_delimiter};
pub use change::Change;
pub use code_by_line::NO_CODE;
pub use lexer::{Lexeme, Lexer, TokenKind};
pub use lines::LineIndex;
pub use source::{Source, decode};
