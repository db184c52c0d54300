use cuda_lsp_model::{Finding, Rule, Severity};

use crate::check::Check;
use crate::ptx::PtxFile;

pub const RULE: Rule = Rule::named("no-launch-bounds");

pub(super) const MANUAL: &str = r"
A PTX kernel that does not state its block size.

```ptx fails
// cuda-lsp check --cuda 12.9
.version 8.0
.target sm_80
.entry k() { ret; }
```

```ptx fixed
// cuda-lsp check --cuda 12.9
.version 8.0
.target sm_80
.entry k() .maxntid 256 { ret; }
```
";

pub(super) struct Checker;

impl Check for Checker {
    fn ptx(&self, file: &PtxFile, findings: &mut Vec<Finding>) {
        for kernel in file.module.functions.iter().filter(|function| function.is_kernel && function.has_body) {
            let states = |directive: &str| kernel.tuning(file.text, directive).is_some();
            if !states(".maxntid") && !states(".reqntid") && !states(".maxnreg") {
                let message =
                    "It has no `.maxntid` or `.reqntid`, so ptxas chooses registers without knowing the block size.";
                findings.push(Finding::new(RULE, Severity::Hint, kernel.name.span(), message));
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use crate::testing::check_marked_ptx;

    #[test]
    fn it_stands_on_the_kernels_name() {
        check_marked_ptx(
            "12.9",
            "
            .version 8.0
            .target sm_80
            .entry k() { ret; }
            //     ^ hint: no-launch-bounds",
        );
    }
}
