//! Which functions of a PTX module call which.

use std::collections::{BTreeSet, HashMap};

use cuda_lsp_syntax::ptx::{Module, Reference, SymbolKind};

#[derive(Default)]
pub(super) struct CallGraph<'a> {
    callees: HashMap<&'a str, BTreeSet<&'a str>>,
}

impl<'a> CallGraph<'a> {
    /// A call through a pointer may go to any function whose address is taken.
    pub fn of(module: &Module, ptx: &'a str) -> Self {
        let mut graph = Self::default();
        let kernels: BTreeSet<&str> =
            module.functions.iter().filter(|it| it.is_kernel).map(|it| it.name.of(ptx)).collect();
        if kernels.len() == module.functions.len() {
            return graph;
        }
        let function_named = |reference: &Reference| {
            let symbol = module.symbol_of(reference).filter(|symbol| symbol.kind == SymbolKind::Function)?;
            Some(symbol.name.of(ptx)).filter(|name| !kernels.contains(name))
        };
        let in_tables = module.references.iter().filter(|reference| !reference.is_operand);
        let mut addressed: BTreeSet<&str> = in_tables.filter_map(function_named).collect();
        let mut indirect_callers = BTreeSet::new();
        for function in &module.functions {
            let caller = function.name.of(ptx);
            for instruction in &module.instructions[function.instructions.clone()] {
                let named = module.references_of(instruction).iter().find_map(function_named);
                match (instruction.opcode(ptx) == "call", named) {
                    (true, Some(callee)) => drop(graph.callees.entry(caller).or_default().insert(callee)),
                    (true, None) => drop(indirect_callers.insert(caller)),
                    (false, named) => addressed.extend(named),
                }
            }
        }
        for caller in indirect_callers {
            graph.callees.entry(caller).or_default().extend(&addressed);
        }
        graph
    }

    pub fn callees(&self, caller: &str) -> impl Iterator<Item = &'a str> + use<'a, '_> {
        self.callees.get(caller).into_iter().flatten().copied()
    }
}
