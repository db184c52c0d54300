//! What CUDA releases and GPUs offer, and the vocabulary that the other crates share. No I/O.

pub mod api;
mod arch;
pub mod declarations;
pub mod definitions;
pub mod device;
mod figures;
mod finding;
pub mod hardware;
pub mod header_macros;
pub mod includes;
mod matrix;
mod misspelling;
pub mod nvcc;
mod presence;
pub mod ptx;
mod release;
mod rule;
mod spellings;
mod table;
mod timeline;
pub mod toolkits;
pub mod words;

pub use arch::{Arch, ArchError, ArchRequest, Suffix};
pub use figures::{CalledFunction, Compiled, Figures, SourceLine};
pub use finding::{Edit, Finding, Fix, Related, Severity, Span, apply_edits, apply_edits_to_bytes, touch};
pub use matrix::{Cell, Matrix};
pub use misspelling::Misspelling;
pub use presence::{Certainty, Presence};
pub use release::{Release, ReleaseError, ReleaseRange};
pub use rule::Rule;
pub use spellings::Spellings;
pub use timeline::Timeline;
