//! Advice on speed that can be read off the instructions. Each kind is said once for a function.

use std::collections::BTreeMap;

use cuda_lsp_model::ptx::type_bits;
use cuda_lsp_model::{Finding, Rule, Severity, words};
use cuda_lsp_syntax::ptx::{Function, Instruction, Module, SymbolKind};

use crate::kernels::{base_name, demangle};

/// Fewer narrow accesses than this are not worth a vector.
const MANY_ACCESSES: usize = 4;

/// Advice for a line of the CUDA file that the PTX came from.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct LineAdvice {
    /// The name in `.file`.
    pub file: String,
    pub line: u32,
    pub rule: Rule,
    pub severity: Severity,
    pub message: String,
}

fn callee<'a>(module: &Module, text: &'a str, instruction: &Instruction) -> Option<&'a str> {
    let is_function = |reference: &&cuda_lsp_syntax::ptx::Reference| {
        module.symbol_of(reference).is_some_and(|symbol| symbol.kind == SymbolKind::Function)
    };
    module.references_of(instruction).iter().find(is_function).map(|reference| reference.name.of(text))
}

fn kind_of(text: &str, instruction: &Instruction) -> Option<Rule> {
    let mnemonic = instruction.mnemonic.of(text);
    let last = || mnemonic.rsplit('.').next().unwrap_or(mnemonic);
    let is_by_constant = || {
        text[instruction.span()]
            .rsplit(',')
            .next()
            .is_some_and(|divisor| divisor.trim_start().starts_with(|c: char| c.is_ascii_digit() || c == '-'))
    };
    match instruction.opcode(text) {
        "div" | "rem" if last().starts_with(['s', 'u']) && !is_by_constant() => Some(Rule::IntegerDivision),
        "call" => Some(Rule::NotInlined),
        "ld" | "st" if mnemonic.contains(".global") && !mnemonic.contains(".v") && type_bits(last())? <= 32 => {
            Some(Rule::NarrowAccess)
        }
        "ld" | "st" | "mov" | "selp" => None,
        _ => mnemonic.contains(".f64").then_some(Rule::Fp64),
    }
}

/// Whether doubles are made from floats and turned back, which is what a `1.0` literal does.
fn is_promoted(text: &str, instructions: &[&Instruction]) -> bool {
    let has = |end: &str| {
        instructions.iter().any(|found| found.opcode(text) == "cvt" && found.mnemonic.of(text).ends_with(end))
    };
    has(".f64.f32") && (has(".f32.f64") || instructions.iter().any(|found| found.opcode(text) == "setp"))
}

fn say(module: &Module, text: &str, rule: Rule, found: &[&Instruction]) -> Option<(Severity, String)> {
    let count = |noun: &str| words::count(found.len(), noun);
    Some(match rule {
        Rule::Fp64 if is_promoted(text, found) => {
            let cure = "A literal such as `1.0` or a function such as `pow` does that; write `1.0f` or `powf`.";
            (
                Severity::Info,
                format!(
                    "Floats are widened to double here ({}), which most GPUs run far slower. {cure}",
                    count("FP64 instruction")
                ),
            )
        }
        Rule::Fp64 => {
            (Severity::Hint, format!("{}. Most GPUs run them far slower than FP32.", count("FP64 instruction")))
        }
        Rule::IntegerDivision => (
            Severity::Hint,
            format!(
                "{} by a run-time value. A GPU has no instruction for it, and takes dozens.",
                count("integer division")
            ),
        ),
        Rule::NotInlined => {
            let mut names: Vec<String> = found
                .iter()
                .take(50)
                .map(|call| {
                    callee(module, text, call)
                        .map_or("a pointer".to_owned(), |name| format!("`{}`", base_name(&demangle(name))))
                })
                .collect();
            names.sort();
            names.dedup();
            (
                Severity::Hint,
                format!(
                    "{} not inlined, to {}. A call costs registers and stack.",
                    count("call"),
                    words::and(names.iter().take(4))
                ),
            )
        }
        _ if found.len() < MANY_ACCESSES => return None,
        _ => (
            Severity::Hint,
            format!(
                "{} global accesses move 32 bits or less. Neighbouring ones could be one vector access.",
                found.len()
            ),
        ),
    })
}

fn by_rule<'a>(module: &'a Module, text: &str, function: &Function) -> Vec<(Rule, Vec<&'a Instruction>)> {
    let mut groups =
        [Rule::Fp64, Rule::IntegerDivision, Rule::NotInlined, Rule::NarrowAccess].map(|rule| (rule, Vec::new()));
    for instruction in &module.instructions[function.instructions.clone()] {
        let kind = kind_of(text, instruction);
        groups.iter_mut().filter(|(rule, _)| Some(*rule) == kind).for_each(|(_, found)| found.push(instruction));
    }
    groups.into_iter().filter(|(_, found)| !found.is_empty()).collect()
}

pub(super) fn check(module: &Module, text: &str) -> Vec<Finding> {
    let mut findings = Vec::new();
    for function in module.functions.iter().filter(|function| function.has_body) {
        for (rule, found) in by_rule(module, text, function) {
            findings.extend(
                say(module, text, rule, &found)
                    .map(|(severity, message)| Finding::new(rule, severity, found[0].mnemonic.span(), message)),
            );
        }
        if function.is_kernel
            && [".maxntid", ".reqntid", ".maxnreg"].iter().all(|directive| function.tuning(text, directive).is_none())
        {
            let message =
                "It has no `.maxntid` or `.reqntid`, so ptxas chooses registers without knowing the block size.";
            findings.push(Finding::new(Rule::NoLaunchBounds, Severity::Hint, function.name.span(), message));
        }
    }
    findings
}

/// Only what a programmer can change on that line: doubles by accident, divisions and calls.
pub fn advice_by_line(module: &Module, text: &str) -> Vec<LineAdvice> {
    let mut advice: BTreeMap<(u32, u32, &str), LineAdvice> = BTreeMap::new();
    for (rule, found) in module.functions.iter().flat_map(|function| by_rule(module, text, function)) {
        let mut lines: BTreeMap<(u32, u32), Vec<&Instruction>> = BTreeMap::new();
        for instruction in found.into_iter().filter(|_| rule != Rule::NarrowAccess) {
            let location =
                module.location_before(instruction.mnemonic.start as usize).filter(|location| location.line > 0);
            location
                .into_iter()
                .for_each(|location| lines.entry((location.file, location.line)).or_default().push(instruction));
        }
        for ((file, line), found) in
            lines.into_iter().filter(|(_, found)| rule != Rule::Fp64 || is_promoted(text, found))
        {
            let is_library_call = rule == Rule::NotInlined
                && found.iter().all(|call| callee(module, text, call).is_some_and(|name| !name.starts_with("_Z")));
            if let (Some(name), Some((severity, message)), false) =
                (module.file_name(text, file), say(module, text, rule, &found), is_library_call)
            {
                advice.entry((file, line, rule.as_str())).or_insert(LineAdvice {
                    file: name.to_owned(),
                    line,
                    rule,
                    severity,
                    message,
                });
            }
        }
    }
    advice.into_values().collect()
}

#[cfg(test)]
mod tests {
    use super::super::check_marked;

    #[test]
    fn repeats_are_folded_into_the_first() {
        check_marked(
            "12.9",
            "
            .version 8.0
            .target sm_80
            .entry k() { .reg .b32 %r; .reg .b64 %d;
            //     ^ hint: no-launch-bounds
              cvt.f64.f32 %d, %r; mul.f64 %d, %d, %d; cvt.rn.f32.f64 %r, %d;
            //^^^^^^^^^^^ info: fp64
              div.s32 %r, %r, 3; rem.u32 %r, %r, %r;
              //                 ^^^^^^^ hint: integer-division
            }",
        );
    }
}
