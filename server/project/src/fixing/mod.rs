//! Works out what `--fix` changes. Nothing here writes a user's file.

mod choice;
mod drafts;
mod includers;
mod remark;
mod trial;
mod verification;

pub use choice::mechanical_edits;
pub use drafts::{drafts, forget_texts};
pub use includers::objection_of_includers;
pub use remark::Remark;
pub use verification::verify;
