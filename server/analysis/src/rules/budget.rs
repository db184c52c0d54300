use cuda_lsp_model::{Finding, Rule, Severity};

use crate::check::Check;
use crate::kernels::{Affected, Budget, BudgetOf, Instance, Kernel, callee_share};

pub const RULE: Rule = Rule::named("budget");

pub(super) const MANUAL: &str = r"
A kernel with more registers or spills than `[budget]` in `cuda-lsp.toml` allows.

With `registers = 32` there, a kernel of 40 registers fails, and `__launch_bounds__(1024, 2)` brings it within.

The spills of functions that a kernel calls without inlining count too.
";

pub(super) struct Checker;

impl Check for Checker {
    fn kernel(&self, kernel: &Kernel, budget_of: BudgetOf, findings: &mut Vec<Finding>) {
        let Some(charged) = kernel.only(|instance| budget_of(instance).is_some()) else { return };
        for resource in [Resource::Registers, Resource::SpillStores] {
            findings.extend(over_budget(&charged, budget_of, resource));
        }
    }
}

#[derive(Clone, Copy)]
enum Resource {
    Registers,
    SpillStores,
}

impl Resource {
    fn used_by(self, instance: &Instance) -> u32 {
        match self {
            Self::Registers => instance.compiled.figures.registers,
            Self::SpillStores => instance.compiled.total().spill_stores,
        }
    }

    fn limit_in(self, budget: Budget) -> Option<u32> {
        match self {
            Self::Registers => budget.registers,
            Self::SpillStores => budget.spill_bytes,
        }
    }
}

fn over_budget(kernel: &Kernel, budget_of: BudgetOf, resource: Resource) -> Option<Finding> {
    // An estimate is held to no budget.
    let limit = |instance: &Instance| instance.toolkit.and(resource.limit_in(budget_of(instance)?));
    let excess =
        |instance: &Instance| limit(instance).map_or(0, |most| resource.used_by(instance).saturating_sub(most));
    let affected = Affected::by(kernel, excess)?;
    let (amount, most) = (resource.used_by(affected.worst), limit(affected.worst)?);
    let (what, detail) = match resource {
        Resource::Registers => ("registers", String::new()),
        Resource::SpillStores => ("bytes of spill stores", callee_share(affected.worst)),
    };
    let (name, extent) = (affected.name(), affected.extent());
    let message = format!("`{name}` has {amount} {what} {extent}, over the budget of {most}.{detail}");
    Some(affected.finding(RULE, Severity::Error, message))
}

#[cfg(test)]
mod tests {
    use crate::testing::kernel_verdicts;

    #[test]
    fn an_estimate_is_held_to_no_budget() {
        assert_eq!(kernel_verdicts(super::RULE, |it| it.compiled.figures.registers = 33), ["error"]);
        assert!(kernel_verdicts(super::RULE, |it| (it.compiled.figures.registers, it.toolkit) = (33, None)).is_empty());
    }
}
