//! The instantiations of a kernel that a finding on its figures is about.

use std::collections::BTreeSet;

use cuda_lsp_model::{Arch, Finding, Rule, Severity, words};

use super::instance::{Instance, Kernel};
use super::names::{base_name, demangle};

pub(crate) struct Affected<'a> {
    kernel: &'a Kernel,
    instances: Vec<&'a Instance>,
    /// The first of those with the largest amount.
    pub worst: &'a Instance,
}

impl<'a> Affected<'a> {
    /// The instances for which `amount` is not zero, if there are any.
    pub fn by(kernel: &'a Kernel, amount: impl Fn(&Instance) -> u32) -> Option<Self> {
        let instances: Vec<&Instance> = kernel.instances.iter().filter(|instance| amount(instance) > 0).collect();
        let worst = *instances.iter().rev().max_by_key(|instance| amount(instance))?;
        Some(Self { kernel, instances, worst })
    }

    pub fn name(&self) -> &'a str {
        base_name(&self.worst.name)
    }

    /// `on sm_80 and sm_90`, and for a template `, in 2 of 3 instantiations`.
    pub fn extent(&self) -> String {
        let archs: BTreeSet<Arch> = self.instances.iter().map(|instance| instance.arch).collect();
        let affected: BTreeSet<&String> = self.instances.iter().map(|instance| &instance.name).collect();
        let all: BTreeSet<&String> = self.kernel.instances.iter().map(|instance| &instance.name).collect();
        match all.len() {
            1 => format!("on {}", words::and(archs)),
            count => format!("on {}, in {} of {count} instantiations", words::and(archs), affected.len()),
        }
    }

    /// On the kernel's name.
    pub fn finding(&self, rule: Rule, severity: Severity, message: String) -> Finding {
        let mut finding = Finding::new(rule, severity, self.kernel.span.clone(), message);
        for cell in self.instances.iter().filter_map(|instance| instance.cell()) {
            if !finding.cells.contains(&cell) {
                finding.cells.push(cell);
            }
        }
        finding
    }
}

/// A sentence on the stores that lie in the functions that a kernel calls, if any do.
pub(crate) fn callee_share(instance: &Instance) -> String {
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
