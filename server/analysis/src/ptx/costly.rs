//! Sorts out the instructions that cost speed, in one pass for all rules that give advice on them.

use std::collections::BTreeMap;

use cuda_lsp_model::ptx::type_bits;
use cuda_lsp_model::{Finding, Rule, Severity, words};
use cuda_lsp_syntax::ptx::{Function, Instruction, Module};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Cost {
    DoublePrecision,
    /// Or a remainder, by a value that is not a constant.
    IntegerDivision,
    Call,
    /// Of global memory, and of 32 bits or less.
    NarrowAccess,
}

pub(crate) struct CostlyInstructions<'a> {
    pub module: &'a Module,
    pub text: &'a str,
    pub cost: Cost,
    /// Never empty.
    pub instructions: Vec<&'a Instruction>,
    /// They stem from one line of a CUDA file, where only what a programmer can change is worth a word. Otherwise they
    /// are those of a whole function.
    pub is_source_line: bool,
}

impl<'a> CostlyInstructions<'a> {
    pub(super) fn in_function(module: &'a Module, text: &'a str, function: &Function) -> Vec<Self> {
        let mut by_cost: BTreeMap<Cost, Vec<&Instruction>> = BTreeMap::new();
        for instruction in &module.instructions[function.instructions.clone()] {
            if let Some(cost) = cost_of(text, instruction) {
                by_cost.entry(cost).or_default().push(instruction);
            }
        }
        by_cost
            .into_iter()
            .map(|(cost, instructions)| Self { module, text, cost, instructions, is_source_line: false })
            .collect()
    }

    /// `3 calls`.
    pub fn count(&self, noun: &str) -> String {
        words::count(self.instructions.len(), noun)
    }

    /// One finding stands for them all, on the first.
    pub fn finding(&self, rule: Rule, severity: Severity, message: String) -> Finding {
        Finding::new(rule, severity, self.instructions[0].mnemonic.span(), message)
    }
}

fn cost_of(text: &str, instruction: &Instruction) -> Option<Cost> {
    let mnemonic = instruction.mnemonic.of(text);
    let operand_type = || mnemonic.rsplit('.').next().unwrap_or(mnemonic);
    match instruction.opcode(text) {
        "div" | "rem" if operand_type().starts_with(['s', 'u']) && !ends_with_constant(text, instruction) => {
            Some(Cost::IntegerDivision)
        }
        "call" => Some(Cost::Call),
        "ld" | "st" if mnemonic.contains(".global") && !mnemonic.contains(".v") => {
            (type_bits(operand_type())? <= 32).then_some(Cost::NarrowAccess)
        }
        "ld" | "st" | "mov" | "selp" => None,
        _ => mnemonic.contains(".f64").then_some(Cost::DoublePrecision),
    }
}

fn ends_with_constant(text: &str, instruction: &Instruction) -> bool {
    let last = text[instruction.span()].rsplit(',').next().unwrap_or("");
    last.trim_start().starts_with(|first: char| first.is_ascii_digit() || first == '-')
}
