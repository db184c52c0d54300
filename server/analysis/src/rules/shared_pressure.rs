use cuda_lsp_model::hardware::{Hardware, Limit};
use cuda_lsp_model::{Finding, Rule, Severity, words};

use crate::check::Check;
use crate::kernels::{Affected, BudgetOf, Instance, Kernel};

pub const RULE: Rule = Rule::named("shared-pressure");

pub(super) const MANUAL: &str = r"
Shared memory that is over 24 KiB, or that limits occupancy.

```cuda fails
// cuda-lsp check --arch sm_80
__global__ void k(float *p, int i) { __shared__ float tile[10000]; tile[i] = *p; *p = tile[0]; }
```

```cuda fixed
// cuda-lsp check --arch sm_80
__global__ void k(float *p, int i) { __shared__ float tile[1000]; tile[i] = *p; *p = tile[0]; }
```
";

pub(super) struct Checker;

impl Check for Checker {
    fn kernel(&self, kernel: &Kernel, _: BudgetOf, findings: &mut Vec<Finding>) {
        let Some(affected) = Affected::by(kernel, crowding_bytes) else { return };
        let Some(occupancy) = affected.worst.occupancy() else { return };
        let (bytes, blocks) = (affected.worst.demand().shared, words::count(occupancy.blocks as usize, "block"));
        let message =
            format!("With {bytes} bytes of shared memory, a multiprocessor holds {blocks} {}.", affected.extent());
        findings.push(affected.finding(RULE, Severity::Hint, message));
    }
}

/// Its shared memory if that is large or limits occupancy, and otherwise 0.
fn crowding_bytes(instance: &Instance) -> u32 {
    let bytes = instance.demand().shared;
    let is_large =
        Hardware::of(instance.arch).is_some_and(|hardware| bytes > hardware.shared_per_block.min(48 << 10) / 2);
    let is_limit = instance.occupancy().is_some_and(|occupancy| occupancy.limit == Limit::Shared);
    if is_large || is_limit { bytes } else { 0 }
}

#[cfg(test)]
mod tests {
    use crate::testing::kernel_verdicts;

    #[test]
    fn dynamic_memory_counts_too() {
        assert_eq!(kernel_verdicts(super::RULE, |it| it.dynamic_shared = 32 << 10), ["hint"]);
        assert!(kernel_verdicts(super::RULE, |it| it.dynamic_shared = 1 << 10).is_empty());
    }
}
