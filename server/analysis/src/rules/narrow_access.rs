use cuda_lsp_model::{Finding, Rule, Severity};

use crate::check::Check;
use crate::ptx::{Cost, CostlyInstructions};

pub const RULE: Rule = Rule::named("narrow-access");

pub(super) const MANUAL: &str = r"
A PTX function with four or more global accesses of 32 bits or less.

```ptx fails
// cuda-lsp check --cuda 12.9
.version 8.0
.target sm_80
.entry k() { .reg .b32 r; .reg .b64 a;
  ld.global.b32 r, [a]; ld.global.b32 r, [a+4]; ld.global.b32 r, [a+8]; ld.global.b32 r, [a+12]; }
```

```ptx fixed
// cuda-lsp check --cuda 12.9
.version 8.0
.target sm_80
.entry k() { .reg .b32 r<4>; .reg .b64 a; ld.global.v4.b32 {r0, r1, r2, r3}, [a]; }
```
";

pub(super) struct Checker;

impl Check for Checker {
    fn costly_instructions(&self, costly: &CostlyInstructions, findings: &mut Vec<Finding>) {
        let count = costly.instructions.len();
        if costly.cost == Cost::NarrowAccess && count >= MANY_ACCESSES && !costly.is_source_line {
            let message =
                format!("{count} global accesses move 32 bits or less. Neighbouring ones could be one vector access.");
            findings.push(costly.finding(RULE, Severity::Hint, message));
        }
    }
}

/// Fewer narrow accesses than this are not worth a vector.
const MANY_ACCESSES: usize = 4;

#[cfg(test)]
mod tests {
    use crate::testing::check_marked_ptx;

    #[test]
    fn a_wide_access_does_not_count() {
        check_marked_ptx(
            "12.9",
            "
            .version 8.0
            .target sm_80
            .entry k() { .reg .b32 r; .reg .b64 a; ld.global.b64 a, [a];
              ld.global.b32 r, [a]; ld.global.b32 r, [a]; st.global.b32 [a], r; st.global.b8 [a], r;
            //^^^^^^^^^^^^^ hint: narrow-access
            }",
        );
    }
}
