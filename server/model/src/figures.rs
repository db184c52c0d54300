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
    pub least_blocks: Option<u32>,
    /// For a kernel: the functions that it calls, at any depth, that were not inlined and spill.
    pub spilling_callees: Vec<CalledFunction>,
    /// What calls add to the function's own stack frame, in bytes. Recursion counts once.
    pub callee_stack: u32,
    /// Bytes of local variables in the PTX, which spills come on top of.
    pub local: u32,
    /// The library code that those bytes belong to, such as `printf`.
    pub local_owner: Option<String>,
}

/// A function's spills as one kernel calls it. They differ by kernel, since it shares the kernel's register limit.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct CalledFunction {
    pub mangled: String,
    pub spill_stores: u32,
    pub spill_loads: u32,
}

impl Compiled {
    /// Its own figures, with the spills and the stack of the functions that it calls.
    pub fn total(&self) -> Figures {
        let mut total = self.figures;
        total.stack = total.stack.saturating_add(self.callee_stack);
        for callee in &self.spilling_callees {
            total.spill_stores = total.spill_stores.saturating_add(callee.spill_stores);
            total.spill_loads = total.spill_loads.saturating_add(callee.spill_loads);
        }
        total
    }
}
