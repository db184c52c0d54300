//! Makes a keystroke cost what it has touched.
//!
//! An edit within a function's body is first tried on an extract of the file: that function, the items that lead to it,
//! and those that it leads to. If the rules find in the extract what they found before the edit, the file's report only
//! has to move with the text. If not, the file is analysed as a whole. Most statements of host code bear on no
//! other, and for these the extract is the statement alone.

mod groundwork;
mod moving;

pub use groundwork::{Effort, Groundwork, analyze_for_typing};
pub use moving::Move;
