use cuda_lsp_model::{Finding, Rule, Severity};

use crate::check::Check;
use crate::ptx::{Cost, CostlyInstructions};

pub const RULE: Rule = Rule::named("fp64");

pub(super) const MANUAL: &str = r"
Double-precision work, which most GPUs run far slower.

In a CUDA file it shows only where floats are widened and narrowed again.

```cuda fails
// cuda-lsp check --arch sm_80
__global__ void k(float *p) { *p = *p * 1.1; }
```

```cuda fixed
// cuda-lsp check --arch sm_80
__global__ void k(float *p) { *p = *p * 1.1f; }
```
";

pub(super) struct Checker;

impl Check for Checker {
    fn costly_instructions(&self, costly: &CostlyInstructions, findings: &mut Vec<Finding>) {
        if costly.cost != Cost::DoublePrecision {
            return;
        }
        let count = costly.count("FP64 instruction");
        if is_promoted(costly) {
            let cure = "A literal such as `1.0` or a function such as `pow` does that; write `1.0f` or `powf`.";
            let message =
                format!("Floats are widened to double here ({count}), which most GPUs run far slower. {cure}");
            findings.push(costly.finding(RULE, Severity::Info, message));
        } else if !costly.is_source_line {
            let message = format!("{count}. Most GPUs run them far slower than FP32.");
            findings.push(costly.finding(RULE, Severity::Hint, message));
        }
    }
}

/// Whether doubles are made from floats and turned back, which is what a `1.0` literal does.
fn is_promoted(CostlyInstructions { text, instructions, .. }: &CostlyInstructions) -> bool {
    let has = |end: &str| {
        instructions.iter().any(|found| found.opcode(text) == "cvt" && found.mnemonic.of(text).ends_with(end))
    };
    has(".f64.f32") && (has(".f32.f64") || instructions.iter().any(|found| found.opcode(text) == "setp"))
}

#[cfg(test)]
mod tests {
    use crate::testing::check_marked_ptx;

    #[test]
    fn repeats_are_folded_into_the_first() {
        check_marked_ptx(
            "12.9",
            "
            .version 8.0
            .target sm_80
            .entry k() { .reg .b32 %r; .reg .b64 %d;
              cvt.f64.f32 %d, %r; mul.f64 %d, %d, %d; cvt.rn.f32.f64 %r, %d;
            //^^^^^^^^^^^ info: fp64
            }",
        );
    }
}
