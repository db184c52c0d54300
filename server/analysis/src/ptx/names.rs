//! `ptx-name`: names that are not declared, declared twice, or no instruction.

use cuda_lsp_model::ptx::{manual, manual_entry};
use cuda_lsp_model::{Finding, Rule, Severity, toolkits};
use cuda_lsp_syntax::ptx::Module;
use rustc_hash::FxHashSet;

/// Constants and operators of the language that look like names.
fn is_predefined(name: &str) -> bool {
    matches!(name, "_" | "WARP_SZ" | "generic" | "%") || name.starts_with('%') && manual_entry(name).is_some()
}

pub(super) fn check(module: &Module, text: &str) -> Vec<Finding> {
    // Without `.version` it is a fragment, whose names are declared where it is pasted.
    let Some((version, _)) = module.version.filter(|_| module.is_whole()) else { return Vec::new() };
    let mut findings = Vec::new();
    let mut seen = FxHashSet::default();
    let later: FxHashSet<&str> =
        module.symbols.iter().filter(|symbol| symbol.scope == 0).map(|symbol| symbol.name.of(text)).collect();
    for reference in module.references.iter().filter(|reference| reference.symbol.is_none() && reference.is_operand) {
        let name = reference.name.of(text);
        let function = module.function_at(reference.name.start as usize).map(|function| function.symbol);
        if !is_predefined(name) && seen.insert((function, name)) {
            let severity = if version > toolkits::newest().isa && name.starts_with('%') {
                Severity::Warning
            } else {
                Severity::Error
            };
            findings.push(Finding::new(
                Rule::PtxName,
                severity,
                reference.name.span(),
                format!("`{name}` is not declared{}.", if later.contains(name) { " before this use" } else { "" }),
            ));
        }
    }
    for again in &module.duplicates {
        let name = module.symbols[*again as usize].name;
        findings.push(Finding::new(
            Rule::PtxName,
            Severity::Error,
            name.span(),
            format!("`{}` is already defined in this scope.", name.of(text)),
        ));
    }
    let mut opcodes = FxHashSet::default();
    for instruction in
        module.instructions.iter().filter(|instruction| opcodes.insert(instruction.opcode(text))).take(1000)
    {
        let opcode = instruction.opcode(text);
        let known =
            || manual().iter().filter(|entry| entry.is_instruction()).filter_map(|entry| entry.name.split('.').next());
        // ptxas has undocumented instructions, which start with an underscore.
        if !opcode.starts_with('_') && !known().any(|name| name == opcode) {
            let near = known()
                .filter(|name| strsim::damerau_levenshtein(name, opcode) == 1)
                .map(|name| format!(" Did you mean `{name}`?"))
                .next();
            let message =
                format!("`{opcode}` is no instruction of PTX {}.{}", toolkits::newest().isa, near.unwrap_or_default());
            findings.push(Finding::new(Rule::PtxName, Severity::Warning, instruction.mnemonic.span(), message));
        }
    }
    findings
}

#[cfg(test)]
mod tests {
    use super::super::check_marked;

    #[test]
    fn undeclared_and_repeated_names() {
        check_marked(
            "12.9",
            "
            .version 8.0
            .target sm_80
            .entry k() { .reg .b32 %r<2>;
              mov.u32 %r1, %tid.x; mov.u32 %r2, %envreg3;
              //                           ^^^ error: ptx-name
              A: bra B; { A: } A:
              //     ^ error: ptx-name
              //               ^ error: ptx-name
              mvo.u32 %r0, WARP_SZ;
            //^^^^^^^ warning: ptx-name
            }",
        );
    }

    #[test]
    fn ranges_order_and_numbered_registers_count() {
        check_marked(
            "12.9",
            "
            .version 8.0
            .target sm_80
            .func early();
            .entry k() { .reg .b32 %r<2>, %r1, %r2;
            //                            ^^^ error: ptx-name
              call early; call late; mov.b32 %r2, %pm7; mov.b32 %r2, %pm8;
              //               ^^^^ error: ptx-name
              //                                                     ^^^^ error: ptx-name
              ld
                .global
                .u32 %r2, [%r2];
            }
            .func early() { ret; } .func late() { ret; }",
        );
    }
}
