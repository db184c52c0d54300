use cuda_lsp_model::{Finding, Rule, Severity};

use crate::check::Check;
use crate::kernels::{Affected, BudgetOf, Instance, Kernel, callee_share};

pub const RULE: Rule = Rule::named("spill");

pub(super) const MANUAL: &str = r"
A kernel that spills registers to memory.

The spills of functions that a kernel calls without inlining count too.

```cuda fails
// cuda-lsp check --arch sm_80
__global__ void __launch_bounds__(1024, 2) k(volatile float *p) {
  float v[48];
  for (int i = 0; i < 48; i++) v[i] = p[i];
  for (int i = 0; i < 48; i++) p[i] = v[47 - i];
}
```

```cuda fixed
// cuda-lsp check --arch sm_80
__global__ void __launch_bounds__(256) k(volatile float *p) {
  float v[48];
  for (int i = 0; i < 48; i++) v[i] = p[i];
  for (int i = 0; i < 48; i++) p[i] = v[47 - i];
}
```
";

pub(super) struct Checker;

impl Check for Checker {
    fn kernel(&self, kernel: &Kernel, _: BudgetOf, findings: &mut Vec<Finding>) {
        let Some(affected) = Affected::by(kernel, spilled_bytes) else { return };
        let figures = affected.worst.compiled.total();
        let cure = match figures.registers {
            0 | 255.. => "Keep fewer values alive at once.".to_owned(),
            registers => format!("It is held to {registers} registers; `cuda-lsp tune` shows what other limits give."),
        };
        let most = if kernel.instances.len() > 1 { "up to " } else { "" };
        let message = format!(
            "`{}` spills registers {}: {most}{} bytes stored and {} loaded.{} {cure}",
            affected.name(),
            affected.extent(),
            figures.spill_stores,
            figures.spill_loads,
            callee_share(affected.worst)
        );
        findings.push(affected.finding(RULE, Severity::Warning, message));
    }
}

fn spilled_bytes(instance: &Instance) -> u32 {
    let total = instance.compiled.total();
    total.spill_stores.max(total.spill_loads)
}

#[cfg(test)]
mod tests {
    use crate::testing::kernel_verdicts;

    #[test]
    fn a_stack_frame_alone_is_no_spill() {
        assert_eq!(kernel_verdicts(super::RULE, |it| it.compiled.figures.spill_loads = 4), ["warning"]);
        assert!(kernel_verdicts(super::RULE, |it| it.compiled.figures.stack = 4).is_empty());
    }
}
