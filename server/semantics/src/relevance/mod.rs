//! Which items are worth parsing and walking.
//!
//! A sound file names few things that its matrix lacks. This finds those tokens, and then by name alone every item that
//! may lead to one. It may take too many, which costs time. It decides nothing of what a name means.

mod choice;
mod headers;
mod search;
mod troubles;

pub use choice::Purpose;
pub(crate) use choice::Relevance;
