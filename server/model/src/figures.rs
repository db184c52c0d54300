//! What ptxas says a function uses.

use serde::{Deserialize, Serialize};

/// All but `registers` are bytes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Figures {
    pub registers: u32,
    pub spill_stores: u32,
    pub spill_loads: u32,
    pub stack: u32,
    pub shared: u32,
}

impl Figures {
    pub fn spills(&self) -> bool {
        self.spill_stores > 0 || self.spill_loads > 0
    }
}

/// Counted from 1.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct SourceLine {
    pub path: std::path::PathBuf,
    pub line: u32,
}

/// A kernel, or a function that was not inlined, as compiled for one architecture.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Compiled {
    pub mangled: String,
    pub is_kernel: bool,
    pub figures: Figures,
    pub place: Option<SourceLine>,
    /// From `__launch_bounds__`.
    pub most_threads: Option<u32>,
    /// Bytes of local variables in the PTX, which spills come on top of.
    pub local: u32,
    /// The library code that those bytes belong to, such as `printf`.
    pub local_owner: Option<String>,
}
