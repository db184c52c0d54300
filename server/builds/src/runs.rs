//! What the three evaluators share in running a build: once for each group of releases, and again with other settings.

use crate::evaluation::Evaluation;

/// Room for the deepest nesting that the limits allow, whatever the caller's thread has.
const STACK_BYTES: usize = 64 << 20;

/// A variable or an argument that the user may give.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Setting {
    pub name: String,
    pub value: String,
}

impl Setting {
    pub fn spelled(&self) -> String {
        if self.name.starts_with('-') { self.name.clone() } else { format!("{}={}", self.name, self.value) }
    }
}

/// Whether a name, such as `USE_CUDA`, speaks of CUDA.
pub fn speaks_of_cuda(name: &str) -> bool {
    let name = name.to_ascii_uppercase();
    ["CUDA", "GPU", "NVCC", "NVIDIA", "CUBLAS"].iter().any(|word| name.contains(word))
}

pub fn with_deep_stack(work: impl FnOnce() -> Vec<Evaluation> + Send) -> Vec<Evaluation> {
    std::thread::scope(|scope| {
        let thread = std::thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, work);
        thread.expect("a thread can be started").join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    })
}

/// Adds `evaluation`, to one that is the same but for its releases if there is one.
pub fn merge(evaluations: &mut Vec<Evaluation>, evaluation: Evaluation) {
    let is_same = |known: &&mut Evaluation| {
        known.uses == evaluation.uses && known.problems == evaluation.problems && known.commands == evaluation.commands
    };
    match evaluations.iter_mut().find(is_same) {
        Some(known) => {
            known.releases.extend(evaluation.releases);
            known.releases.sort();
            known.downloads_cccl |= evaluation.downloads_cccl;
        }
        None => evaluations.push(evaluation),
    }
}
