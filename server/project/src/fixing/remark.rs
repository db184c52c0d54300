//! What `--fix` has to say of a file.

use std::path::PathBuf;

pub struct Remark {
    pub path: PathBuf,
    /// Whole sentences.
    pub text: String,
}
