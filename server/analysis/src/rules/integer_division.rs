use cuda_lsp_model::{Finding, Rule, Severity};

use crate::check::Check;
use crate::ptx::{Cost, CostlyInstructions};

pub const RULE: Rule = Rule::named("integer-division");

pub(super) const MANUAL: &str = r"
An integer division or remainder by a value that is not a constant.

```cuda fails
// cuda-lsp check --arch sm_80
__global__ void k(unsigned *p, unsigned size) { *p %= size; }
```

```cuda fixed
// cuda-lsp check --arch sm_80
__global__ void k(unsigned *p, unsigned mask) { *p &= mask; }
```
";

pub(super) struct Checker;

impl Check for Checker {
    fn costly_instructions(&self, costly: &CostlyInstructions, findings: &mut Vec<Finding>) {
        if costly.cost == Cost::IntegerDivision {
            let count = costly.count("integer division");
            let message = format!("{count} by a run-time value. A GPU has no instruction for it, and takes dozens.");
            findings.push(costly.finding(RULE, Severity::Hint, message));
        }
    }
}

#[cfg(test)]
mod tests {
    use crate::testing::check_marked_ptx;

    #[test]
    fn a_constant_divisor_is_cheap() {
        check_marked_ptx(
            "12.9",
            "
            .version 8.0
            .target sm_80
            .entry k() { .reg .b32 %r;
              div.s32 %r, %r, 3; rem.u32 %r, %r, %r;
              //                 ^^^^^^^ hint: integer-division
            }",
        );
    }
}
