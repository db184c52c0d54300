use cuda_lsp_model::{Finding, Rule, Severity};

use crate::check::Check;
use crate::kernels::{Affected, BlockOrigin, BudgetOf, Instance, Kernel};

pub const RULE: Rule = Rule::named("low-occupancy");

pub(super) const MANUAL: &str = r"
A kernel that fills less than half of a multiprocessor's warps.

```cuda fails
// cuda-lsp check --arch sm_86
__global__ void k(int *p) { p[threadIdx.x] = 0; }
void run(int *p) { k<<<1024, 32>>>(p); }
```

```cuda fixed
// cuda-lsp check --arch sm_86
__global__ void k(int *p) { p[threadIdx.x] = 0; }
void run(int *p) { k<<<256, 128>>>(p); }
```
";

pub(super) struct Checker;

impl Check for Checker {
    fn kernel(&self, kernel: &Kernel, _: BudgetOf, findings: &mut Vec<Finding>) {
        let Some(affected) = Affected::by(kernel, shortfall) else { return };
        let worst = affected.worst;
        let Some(occupancy) = worst.occupancy() else { return };
        let step = worst.next_step().map_or(String::new(), |step| format!("; {step}"));
        let message = format!(
            "Occupancy is {}{} {} ({}), limited by {}{step}.",
            occupancy.percent(),
            worst.estimate_note(),
            affected.extent(),
            worst.block_text(),
            occupancy.limit
        );
        let severity = if worst.threads_origin == BlockOrigin::Assumed { Severity::Hint } else { Severity::Info };
        findings.push(affected.finding(RULE, severity, message));
    }
}

const LOW_OCCUPANCY: f64 = 0.5;

/// In thousandths.
fn shortfall(instance: &Instance) -> u32 {
    instance.occupancy().map_or(0, |occupancy| ((LOW_OCCUPANCY - occupancy.fraction) * 1000.0) as u32)
}

#[cfg(test)]
mod tests {
    use crate::testing::kernel_verdicts;

    #[test]
    fn half_of_the_warps_are_enough() {
        assert_eq!(kernel_verdicts(super::RULE, |it| it.compiled.figures.registers = 72), ["hint"]);
        assert!(kernel_verdicts(super::RULE, |it| it.compiled.figures.registers = 64).is_empty());
    }
}
