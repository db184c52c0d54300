use cuda_lsp_model::{Finding, Rule, Severity};

use crate::check::Check;
use crate::kernels::{Affected, BudgetOf, Instance, Kernel};

pub const RULE: Rule = Rule::named("high-registers");

pub(super) const MANUAL: &str = r"
A kernel with more than 64 registers per thread.

That is often right for a kernel that computes much. `cuda-lsp tune` shows what fewer would cost.

```cuda fails
// cuda-lsp check --arch sm_80
__global__ void k(volatile float *p) {
  float v[96];
#pragma unroll
  for (int i = 0; i < 96; i++) v[i] = p[i];
#pragma unroll
  for (int i = 0; i < 96; i++) p[i] = v[95 - i];
}
```

```cuda fixed
// cuda-lsp check --arch sm_80
__global__ void k(volatile float *p) {
  float first = p[threadIdx.x];
  p[threadIdx.x] = p[95 - threadIdx.x];
  p[95 - threadIdx.x] = first;
}
```
";

pub(super) struct Checker;

impl Check for Checker {
    fn kernel(&self, kernel: &Kernel, _: BudgetOf, findings: &mut Vec<Finding>) {
        let excess = |instance: &Instance| instance.compiled.figures.registers.saturating_sub(MANY_REGISTERS);
        let Some(affected) = Affected::by(kernel, excess) else { return };
        let message = format!(
            "{} registers per thread{} {}, which limits how many threads run at once.",
            affected.worst.compiled.figures.registers,
            affected.worst.estimate_note(),
            affected.extent()
        );
        findings.push(affected.finding(RULE, Severity::Hint, message));
    }
}

const MANY_REGISTERS: u32 = 64;

#[cfg(test)]
mod tests {
    use crate::testing::kernel_verdicts;

    #[test]
    fn it_starts_above_64() {
        assert_eq!(kernel_verdicts(super::RULE, |it| it.compiled.figures.registers = 65), ["hint"]);
        assert!(kernel_verdicts(super::RULE, |it| it.compiled.figures.registers = 64).is_empty());
    }
}
