use cuda_lsp_model::ptx::{manual, manual_entry};
use cuda_lsp_model::toolkits::{self, IsaVersion};
use cuda_lsp_model::{Finding, Rule, Severity};
use rustc_hash::FxHashSet;

use crate::check::Check;
use crate::ptx::PtxFile;

pub const RULE: Rule = Rule::named("ptx-name");

pub(super) const MANUAL: &str = r"
A PTX name that is not declared, is defined twice, or is no instruction.

```ptx fails
// cuda-lsp check --cuda 12.9
.version 8.0
.target sm_80
.entry k() { .reg .b32 %r<2>; mov.b32 %r2, 0; }
```

```ptx fixed
// cuda-lsp check --cuda 12.9
.version 8.0
.target sm_80
.entry k() { .reg .b32 %r<3>; mov.b32 %r2, 0; }
```
";

pub(super) struct Checker;

impl Check for Checker {
    fn ptx(&self, file: &PtxFile, findings: &mut Vec<Finding>) {
        // Without `.version` it is a fragment, whose names are declared where it is pasted.
        let Some((version, _)) = file.module.version.filter(|_| file.module.is_whole()) else { return };
        undeclared_names(file, version, findings);
        repeated_definitions(file, findings);
        unknown_opcodes(file, findings);
    }
}

/// Text that is no PTX at all would have a new one on every line.
const MOST_OPCODES: usize = 1000;

/// Each once for a function.
fn undeclared_names(&PtxFile { module, text, .. }: &PtxFile, version: IsaVersion, findings: &mut Vec<Finding>) {
    let global_symbols = module.symbols.iter().filter(|symbol| symbol.scope == 0);
    let globals: FxHashSet<&str> = global_symbols.map(|symbol| symbol.name.of(text)).collect();
    let mut reported = FxHashSet::default();
    for reference in module.references.iter().filter(|reference| reference.symbol.is_none() && reference.is_operand) {
        let name = reference.name.of(text);
        let function = module.function_at(reference.name.start as usize).map(|function| function.symbol);
        if is_predefined(name) || !reported.insert((function, name)) {
            continue;
        }
        let may_be_new_register = version > toolkits::newest().isa && name.starts_with('%');
        let severity = if may_be_new_register { Severity::Warning } else { Severity::Error };
        let when = if globals.contains(name) { " before this use" } else { "" };
        findings.push(Finding::new(RULE, severity, reference.name.span(), format!("`{name}` is not declared{when}.")));
    }
}

/// Constants and operators of the language that look like names.
fn is_predefined(name: &str) -> bool {
    matches!(name, "_" | "WARP_SZ" | "generic" | "%") || name.starts_with('%') && manual_entry(name).is_some()
}

fn repeated_definitions(&PtxFile { module, text, .. }: &PtxFile, findings: &mut Vec<Finding>) {
    for repeated in &module.duplicates {
        let name = module.symbols[*repeated as usize].name;
        let message = format!("`{}` is already defined in this scope.", name.of(text));
        findings.push(Finding::new(RULE, Severity::Error, name.span(), message));
    }
}

fn unknown_opcodes(&PtxFile { module, text, .. }: &PtxFile, findings: &mut Vec<Finding>) {
    let documented = manual().iter().filter(|entry| entry.is_instruction());
    let known: Vec<&str> = documented.filter_map(|entry| entry.name.split('.').next()).collect();
    let mut seen = FxHashSet::default();
    let first_uses = module.instructions.iter().filter(|instruction| seen.insert(instruction.opcode(text)));
    for instruction in first_uses.take(MOST_OPCODES) {
        let opcode = instruction.opcode(text);
        // ptxas has undocumented instructions, which start with an underscore.
        if opcode.starts_with('_') || known.contains(&opcode) {
            continue;
        }
        let mut message = format!("`{opcode}` is no instruction of PTX {}.", toolkits::newest().isa);
        if let Some(near) = known.iter().find(|name| strsim::damerau_levenshtein(name, opcode) == 1) {
            message += &format!(" Did you mean `{near}`?");
        }
        findings.push(Finding::new(RULE, Severity::Warning, instruction.mnemonic.span(), message));
    }
}

#[cfg(test)]
mod tests {
    use crate::testing::check_marked_ptx;

    #[test]
    fn undeclared_and_repeated_names() {
        check_marked_ptx(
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
        check_marked_ptx(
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
