//! `spill`, `local-memory`, `budget`, and the advice that rests on a kernel's figures.

use cuda_lsp_model::hardware::{Hardware, Limit};
use cuda_lsp_model::{Finding, Rule, Severity, words};

use super::{BlockOrigin, Instance, Kernel, base_name, demangle};

const MANY_REGISTERS: u32 = 64;
const LOW_OCCUPANCY: f64 = 0.5;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Budget {
    pub registers: Option<u32>,
    /// Of spill stores.
    pub spill_bytes: Option<u32>,
}

/// `on sm_80 and sm_90`, and how many instantiations, if `affected` are not all alike.
fn extent(kernel: &Kernel, affected: &[&Instance]) -> String {
    let distinct = |mut names: Vec<&str>| {
        names.sort_unstable();
        names.dedup();
        names.len()
    };
    let mut archs: Vec<_> = affected.iter().map(|instance| instance.arch).collect();
    archs.sort();
    archs.dedup();
    let (some, all) = (
        distinct(affected.iter().map(|i| &*i.name).collect()),
        distinct(kernel.instances.iter().map(|i| &*i.name).collect()),
    );
    let count = if all > 1 { format!(", in {some} of {all} instantiations") } else { String::new() };
    format!("on {}{count}", words::and(archs))
}

/// The instances that `amount` is not zero for, and the one with the most.
fn affected(kernel: &Kernel, amount: impl Fn(&Instance) -> u32) -> Option<(String, &Instance)> {
    let some: Vec<&Instance> = kernel.instances.iter().filter(|instance| amount(instance) > 0).collect();
    let worst = some.iter().rev().max_by_key(|instance| amount(instance))?;
    Some((extent(kernel, &some), worst))
}

pub fn check_resources(kernel: &Kernel) -> Vec<Finding> {
    [spill(kernel), local_memory(kernel)].into_iter().chain(advice(kernel)).flatten().collect()
}

fn spill(kernel: &Kernel) -> Option<Finding> {
    let (extent, worst) = affected(kernel, |instance| {
        let total = instance.compiled.total();
        total.spill_stores.max(total.spill_loads)
    })?;
    let (name, figures) = (base_name(&worst.name), worst.compiled.total());
    let cure = match figures.registers {
        0 | 255.. => "Keep fewer values alive at once.".to_owned(),
        registers => format!("It is held to {registers} registers; `cuda-lsp tune` shows what other limits give."),
    };
    let most = if kernel.instances.len() > 1 { "up to " } else { "" };
    let message = format!(
        "`{name}` spills registers {extent}: {most}{} bytes stored and {} loaded.{} {cure}",
        figures.spill_stores,
        figures.spill_loads,
        callee_share(worst)
    );
    Some(Finding::new(Rule::Spill, Severity::Warning, kernel.span.clone(), message))
}

/// A sentence on the stores that lie in the functions that a kernel calls, if any do.
fn callee_share(instance: &Instance) -> String {
    const MOST_NAMED: usize = 3;
    let mut callees = instance.compiled.spilling_callees.clone();
    if callees.is_empty() {
        return String::new();
    }
    callees.sort_by_key(|callee| std::cmp::Reverse(callee.spill_stores));
    let mut shares = Vec::new();
    for callee in callees.iter().take(MOST_NAMED) {
        shares.push(format!("{} bytes in `{}`", callee.spill_stores, base_name(&demangle(&callee.mangled))));
    }
    format!(" Calls that were not inlined store {}.", words::and(shares))
}

fn local_memory(kernel: &Kernel) -> Option<Finding> {
    let bytes = |instance: &Instance| match instance.compiled.figures {
        figures if figures.spills() => figures.stack.min(instance.compiled.local),
        figures => figures.stack,
    };
    let (extent, worst) = affected(kernel, bytes)?;
    let (severity, cause) = match &worst.compiled.local_owner {
        Some(owner) => (Severity::Info, format!("It belongs to {owner}.")),
        None if worst.toolkit.is_none() => (Severity::Info, "ptxas may yet move it to registers.".to_owned()),
        None if worst.compiled.local == 0 => {
            (Severity::Warning, "It belongs to a function that was not inlined.".to_owned())
        }
        None => (
            Severity::Warning,
            "An array with a run-time index, or a variable whose address escapes, cannot stay in registers.".to_owned(),
        ),
    };
    let message = format!(
        "`{}` keeps {} bytes per thread in local memory {extent}. {cause}",
        base_name(&worst.name),
        bytes(worst)
    );
    Some(Finding::new(Rule::LocalMemory, severity, kernel.span.clone(), message))
}

fn advice(kernel: &Kernel) -> [Option<Finding>; 3] {
    let say =
        |rule: Rule, severity: Severity, message: String| Finding::new(rule, severity, kernel.span.clone(), message);
    let basis = |instance: &Instance| if instance.toolkit.is_none() { " (an estimate)" } else { "" };
    let registers = affected(kernel, |instance| instance.compiled.figures.registers.saturating_sub(MANY_REGISTERS))
        .map(|(extent, worst)| {
            let message = format!(
                "{} registers per thread{} {extent}, which limits how many threads run at once.",
                worst.compiled.figures.registers,
                basis(worst)
            );
            say(Rule::HighRegisters, Severity::Hint, message)
        });
    let shortfall = |instance: &Instance| {
        instance.occupancy().map_or(0, |found| ((LOW_OCCUPANCY - found.fraction) * 1000.0) as u32)
    };
    let occupancy = affected(kernel, shortfall).and_then(|(extent, worst)| {
        let (found, step) = (worst.occupancy()?, worst.next_step().map_or(String::new(), |step| format!("; {step}")));
        let message = format!(
            "Occupancy is {}{} {extent} ({}), limited by {}{step}.",
            found.percent(),
            basis(worst),
            worst.block_text(),
            found.limit
        );
        Some(say(
            Rule::LowOccupancy,
            if worst.threads_origin == BlockOrigin::Assumed { Severity::Hint } else { Severity::Info },
            message,
        ))
    });
    let crowding = |instance: &Instance| {
        let is_large = Hardware::of(instance.arch)
            .is_some_and(|hardware| instance.demand().shared > hardware.shared_per_block.min(48 << 10) / 2);
        let is_limit = instance.occupancy().is_some_and(|found| found.limit == Limit::Shared);
        if is_large || is_limit { instance.demand().shared } else { 0 }
    };
    let shared = affected(kernel, crowding).and_then(|(extent, worst)| {
        let blocks = words::count(worst.occupancy()?.blocks as usize, "block");
        Some(say(
            Rule::SharedPressure,
            Severity::Hint,
            format!("With {} bytes of shared memory, a multiprocessor holds {blocks} {extent}.", worst.demand().shared),
        ))
    });
    [registers, occupancy, shared]
}

/// Each instantiation can have a budget of its own.
pub fn check_budget(kernel: &Kernel, budget: impl Fn(&Instance) -> Budget) -> Vec<Finding> {
    type Most = fn(Budget) -> Option<u32>;
    let over = |what: &str, limit: Most, figure: fn(&Instance) -> u32, detail: fn(&Instance) -> String| {
        let most = |instance: &Instance| instance.toolkit.and(limit(budget(instance)));
        let excess = |instance: &Instance| most(instance).map_or(0, |most| figure(instance).saturating_sub(most));
        let (extent, worst) = affected(kernel, excess)?;
        let (name, amount, most) = (base_name(&worst.name), figure(worst), most(worst)?);
        let message = format!("`{name}` has {amount} {what} {extent}, over the budget of {most}.{}", detail(worst));
        Some(Finding::new(Rule::Budget, Severity::Error, kernel.span.clone(), message))
    };
    let registers = over("registers", |most| most.registers, |it| it.compiled.figures.registers, |_| String::new());
    let spills =
        over("bytes of spill stores", |most| most.spill_bytes, |it| it.compiled.total().spill_stores, callee_share);
    registers.into_iter().chain(spills).collect()
}
