//! Reads `ptxas -v`.
//!
//! ptxas compiles a function that is not inlined anew for each kernel that calls it, and prints it after that kernel.
//! With `-rdc` or `-G` it compiles it once, and prints it anywhere.

use std::collections::{HashMap, HashSet, VecDeque};

use cuda_lsp_model::{CalledFunction, Compiled, Figures};

use super::calls::CallGraph;

/// One `Function properties` entry.
struct Entry<'a> {
    figures: Figures,
    /// The kernel that it is, or is printed after.
    kernel: Option<&'a str>,
}

#[derive(Default)]
pub(super) struct Printed<'a> {
    /// In the order of their first entries.
    names: Vec<&'a str>,
    entries: HashMap<&'a str, Vec<Entry<'a>>>,
    /// By kernel, with 0 where ptxas does not know it.
    cumulative_stacks: HashMap<&'a str, u32>,
}

/// The number before `unit` in a list such as `8 bytes stack frame, 0 bytes spill stores`.
fn number_before(line: &str, unit: &str) -> Option<u32> {
    line[..line.find(unit)?].split_whitespace().next_back()?.parse().ok()
}

impl<'a> Printed<'a> {
    pub fn read(output: &'a str) -> Self {
        let mut printed = Self::default();
        let (mut kernel, mut described) = (None, None);
        for line in output.lines() {
            let bytes = |what: &str| number_before(line, what).unwrap_or(0);
            if let Some((_, rest)) = line.split_once("Compiling entry function '") {
                kernel = rest.split('\'').next();
            } else if let Some((_, name)) = line.split_once("Function properties for ") {
                described = Some(name.trim());
            } else if let Some((stack, name)) = number_before(line, " bytes stack frame").zip(described) {
                let (spill_stores, spill_loads) = (bytes(" bytes spill stores"), bytes(" bytes spill loads"));
                let figures = Figures { stack, spill_stores, spill_loads, ..Figures::default() };
                printed.entries_of(name).push(Entry { figures, kernel });
            } else if let Some((registers, name)) =
                number_before(line, " registers").filter(|_| line.contains(": Used ")).zip(kernel)
            {
                let figures = Figures { registers, shared: bytes(" bytes smem"), ..Figures::default() };
                printed.entries_of(name).push(Entry { figures, kernel });
                printed.cumulative_stacks.insert(name, bytes(" bytes cumulative stack size"));
            }
        }
        printed
    }

    fn entries_of(&mut self, name: &'a str) -> &mut Vec<Entry<'a>> {
        self.entries.entry(name).or_insert_with(|| {
            self.names.push(name);
            Vec::new()
        })
    }

    /// Each with the worst figures that it has for any kernel.
    pub fn functions(&self) -> Vec<Compiled> {
        let function = |name: &&str| {
            Some(Compiled {
                mangled: (*name).to_owned(),
                is_kernel: self.cumulative_stacks.contains_key(name),
                figures: worst(self.entries[name].iter())?,
                ..Compiled::default()
            })
        };
        self.names.iter().filter_map(function).collect()
    }

    /// The figures of `function` when `kernel` calls it. `None` if ptxas inlined it, or another file defines it.
    fn as_called_by(&self, function: &str, kernel: &str) -> Option<Figures> {
        let entries = self.entries.get(function)?;
        let compiled_once = || Some(entries).filter(|entries| entries.len() == 1).map(|entries| entries[0].figures);
        worst(entries.iter().filter(|entry| entry.kernel == Some(kernel))).or_else(compiled_once)
    }

    /// Gives a kernel the spills and the stack of all that it calls.
    pub fn add_callees(&self, kernel: &mut Compiled, calls: &CallGraph) {
        let (mut seen, mut deepest) = (HashSet::new(), 0);
        let mut pending = VecDeque::from([(kernel.mangled.as_str(), 0u32)]);
        while let Some((caller, stack)) = pending.pop_front() {
            deepest = deepest.max(stack);
            for callee in calls.callees(caller).filter(|callee| seen.insert(*callee)) {
                let figures = self.as_called_by(callee, &kernel.mangled).unwrap_or_default();
                pending.push_back((callee, stack.saturating_add(figures.stack)));
                if figures.spills() {
                    let Figures { spill_stores, spill_loads, .. } = figures;
                    kernel.spilling_callees.push(CalledFunction {
                        mangled: callee.to_owned(),
                        spill_stores,
                        spill_loads,
                    });
                }
            }
        }
        // ptxas gives no cumulative size with recursion or `-rdc`.
        kernel.callee_stack = match self.cumulative_stacks[kernel.mangled.as_str()] {
            0 => deepest,
            cumulative => cumulative.saturating_sub(kernel.figures.stack),
        };
    }
}

fn worst<'a>(entries: impl Iterator<Item = &'a Entry<'a>>) -> Option<Figures> {
    entries.map(|entry| entry.figures).reduce(|one, other| Figures {
        registers: one.registers.max(other.registers),
        spill_stores: one.spill_stores.max(other.spill_stores),
        spill_loads: one.spill_loads.max(other.spill_loads),
        stack: one.stack.max(other.stack),
        shared: one.shared.max(other.shared),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_callees_stack_line_does_not_go_to_its_kernel() {
        let output = "ptxas info    : Compiling entry function 'k' for 'sm_80'\r
ptxas info    : Function properties for k
    200 bytes stack frame, 8 bytes spill stores, 4 bytes spill loads
ptxas info    : Used 29 registers, used 0 barriers, 200 bytes cumulative stack size, 16 bytes smem, 364 bytes cmem[0]
ptxas info    : Function properties for helper
    0 bytes stack frame, 12 bytes spill stores, 12 bytes spill loads";
        let found = Printed::read(output).functions();
        assert_eq!(
            found[0].figures,
            Figures { registers: 29, spill_stores: 8, spill_loads: 4, stack: 200, shared: 16 }
        );
        assert_eq!((found[1].is_kernel, found[1].figures.spill_stores), (false, 12));
    }
}
