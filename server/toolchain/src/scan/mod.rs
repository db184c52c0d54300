//! Lists the GPU code in built binaries, and says whether a GPU can run it. Nothing is run or loaded.

mod binary;
mod bytes;
mod containers;
mod contents;
mod fatbin;
mod loading;
mod package;
mod sections;
mod verdict;

pub use binary::{Binary, Code, Image, Module};
pub use containers::{Scan, scan};
pub use fatbin::Depth;
pub use loading::Target;
pub use package::{Member, verdicts};
pub use verdict::{Runs, Verdict, verdict};
