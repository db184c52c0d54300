use std::collections::BTreeSet;

use cuda_lsp_model::{Finding, Rule, Severity, words};
use cuda_lsp_syntax::ptx::{Instruction, Reference, SymbolKind};

use crate::check::Check;
use crate::kernels::{base_name, demangle};
use crate::ptx::{Cost, CostlyInstructions};

pub const RULE: Rule = Rule::named("not-inlined");

pub(super) const MANUAL: &str = r"
A call that stayed a call.

```cuda fails
// cuda-lsp check --arch sm_80
__device__ __noinline__ int twice(int x) { return 2 * x; }
__global__ void k(int *p) { *p = twice(*p); }
```

```cuda fixed
// cuda-lsp check --arch sm_80
__device__ int twice(int x) { return 2 * x; }
__global__ void k(int *p) { *p = twice(*p); }
```
";

pub(super) struct Checker;

impl Check for Checker {
    fn costly_instructions(&self, costly: &CostlyInstructions, findings: &mut Vec<Finding>) {
        if costly.cost != Cost::Call {
            return;
        }
        let is_to_library = |call: &&Instruction| callee(costly, call).is_some_and(|name| !name.starts_with("_Z"));
        if costly.is_source_line && costly.instructions.iter().all(is_to_library) {
            return;
        }
        let mut names = BTreeSet::new();
        for call in costly.instructions.iter().take(MOST_READ) {
            names.insert(match callee(costly, call) {
                Some(mangled) => format!("`{}`", base_name(&demangle(mangled))),
                None => "a pointer".to_owned(),
            });
        }
        let names = words::and(names.iter().take(MOST_NAMED));
        let message = format!("{} not inlined, to {names}. A call costs registers and stack.", costly.count("call"));
        findings.push(costly.finding(RULE, Severity::Hint, message));
    }
}

/// Of so many calls the callee is looked up, and so many callees are named.
const MOST_READ: usize = 50;
const MOST_NAMED: usize = 4;

/// `None` for a call through a pointer.
fn callee<'a>(
    &CostlyInstructions { module, text, .. }: &CostlyInstructions<'a>,
    call: &Instruction,
) -> Option<&'a str> {
    let is_function =
        |reference: &&Reference| module.symbol_of(reference).is_some_and(|symbol| symbol.kind == SymbolKind::Function);
    module.references_of(call).iter().find(is_function).map(|reference| reference.name.of(text))
}

#[cfg(test)]
mod tests {
    use crate::testing::check_marked_ptx;

    #[test]
    fn it_stands_on_the_first_call() {
        check_marked_ptx(
            "12.9",
            "
            .version 8.0
            .target sm_80
            .func f() { ret; }
            .entry k() { call f; call f; }
            //           ^^^^ hint: not-inlined",
        );
    }
}
