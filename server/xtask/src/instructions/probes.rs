//! Turns the forms in `instructions.txt` into lines of PTX.

use std::sync::LazyLock;

use cuda_lsp_model::ptx::{self, ManualEntry, type_bits};
use regex::{Captures, Regex};

#[derive(Clone)]
pub struct Probe {
    pub entry: &'static ManualEntry,
    /// The line of `instructions.txt` that it came from.
    pub form: &'static str,
    pub mnemonic: String,
    pub operands: usize,
    pub text: String,
}

impl Probe {
    pub fn modifiers(&self) -> &str {
        self.mnemonic.strip_prefix(self.entry.name).unwrap_or("")
    }
}

pub fn all() -> Vec<Probe> {
    let forms = ptx::manual().iter().flat_map(|entry| entry.forms.iter().map(move |form| (entry, *form)));
    forms.flat_map(|(entry, form)| alternatives(form).into_iter().map(move |text| probe(entry, form, &text))).collect()
}

/// Spells out each `{a,b}`.
pub fn alternatives(form: &str) -> Vec<String> {
    let Some((before, (choices, after))) = form.split_once('{').and_then(|(b, rest)| Some((b, rest.split_once('}')?)))
    else {
        return vec![form.to_owned()];
    };
    // `{,, c:r}` is an optional operand: a comma before a space separates operands, not choices.
    let choices = choices.replace(", ", "\0");
    let list = |choice: &str| ptx::named_lists().find(|(name, _)| *name == choice).map(|(_, list)| list.to_owned());
    let choices: Vec<String> = choices.split(',').map(|choice| list(choice).unwrap_or(choice.to_owned())).collect();
    let endings = alternatives(after);
    let choices = choices.iter().flat_map(|choice| choice.split(',')).map(|choice| choice.replace('\0', ", "));
    choices.flat_map(|choice| endings.iter().map(move |ending| format!("{before}{choice}{ending}"))).collect()
}

fn probe(entry: &'static ManualEntry, form: &'static str, text: &str) -> Probe {
    static OPERAND: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"\w+=|\w+:(\w)(?:\*(\w+))?").expect("valid"));
    let (mnemonic, operands) = text.split_once(' ').unwrap_or((text, ""));
    let mut next = 0;
    let written = OPERAND.replace_all(operands, |found: &Captures| {
        let Some(class) = found.get(1) else { return String::new() };
        let class = register_class(class.as_str(), mnemonic);
        let count = found.get(2).and_then(|count| vector_length(count.as_str(), mnemonic));
        let registers: Vec<String> = (next..next + count.unwrap_or(1)).map(|n| format!("%{class}{n}")).collect();
        next += registers.len();
        if count.is_some() { format!("{{{}}}", registers.join(", ")) } else { registers.concat() }
    });
    let outside_brackets = operands.split(['[', ']']).step_by(2).map(|part| part.matches(',').count()).sum::<usize>();
    let operands = outside_brackets + usize::from(!operands.is_empty());
    Probe { entry, form, mnemonic: mnemonic.to_owned(), operands, text: format!("{mnemonic} {written}") }
}

fn widths(mnemonic: &str) -> Vec<u32> {
    mnemonic.split('.').filter_map(type_bits).collect()
}

fn register_class<'a>(class: &'a str, mnemonic: &str) -> &'a str {
    let widths = widths(mnemonic);
    let bits = match class {
        "T" => widths.last().copied(),
        "D" => widths.first().copied(),
        "W" => widths.last().map(|bits| bits * 2),
        fixed => return fixed,
    };
    match bits {
        Some(1) => "p",
        Some(..=8) => "c",
        Some(16) => "h",
        Some(64) => "l",
        Some(128) => "q",
        _ => "r",
    }
}

fn vector_length(count: &str, mnemonic: &str) -> Option<usize> {
    let numbered = |prefix: &str, suffix: &str| {
        mnemonic.split('.').find_map(|part| part.strip_prefix(prefix)?.strip_suffix(suffix)?.parse().ok())
    };
    match count {
        "V" => numbered("v", ""),
        "X" => numbered("x", ""),
        "N" => numbered("", "d"),
        "A" | "B" | "Z" => fragment_length(count, mnemonic),
        number => number.parse().ok(),
    }
}

/// The registers that each thread holds of a matrix operand.
fn fragment_length(operand: &str, mnemonic: &str) -> Option<usize> {
    static SHAPE: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"m(\d+)n(\d+)k(\d+)").expect("valid"));
    let [m, n, k] = SHAPE.captures(mnemonic)?.extract().1.map(|size: &str| size.parse::<u32>().unwrap_or(0));
    let widths = widths(mnemonic);
    let stored = |bits: u32| if mnemonic.contains("f8f6f4") { 8 } else { bits };
    let (elements, bits) = match operand {
        "A" => (m * k / if mnemonic.contains(".sp") { 2 } else { 1 }, stored(*widths.get(1)?)),
        "B" => (n * k, stored(*widths.get(2)?)),
        _ => (m * n, *widths.first()?),
    };
    let threads = if mnemonic.starts_with("wgmma") { 128 } else { 32 };
    Some((elements * bits.min(32) / 32 / threads).max(1) as usize)
}
