//! Seeded CUDA programs, and what nvcc says of them.
//!
//! A program is valid C++ but for one to three versioned names or device features. The generator does not know in
//! which cells it builds: only nvcc decides that.

mod batch;
mod expander;
mod grammar;
mod program;
mod verdicts;

pub use batch::{CELLS, Cell};
pub use program::{Generator, Program, seed_of_file};
pub use verdicts::Verdicts;
