//! Reads the conditions of `#if` lines, for the `guard-` rules and the hints.

use cuda_lsp_model::Span;
use cuda_lsp_semantics::Semantics;
use cuda_lsp_syntax::preprocess::{Conditional, Word, parse_integer};

/// Arms of one `#if` that are searched for its topics.
const MOST_ARMS: usize = 64;

/// Those that some cell may come to.
pub(crate) fn compiled_conditionals<'a>(file: &Semantics<'a>) -> impl Iterator<Item = &'a Conditional> + use<'a> {
    file.visit().conditionals.iter().filter(|conditional| conditional.presence.is_possible())
}

/// `NAME OPERATOR NUMBER` in a condition, whichever way round it is written.
pub(crate) struct Comparison<'a> {
    pub name: &'a Word,
    pub operator: &'a str,
    pub number: &'a Word,
    pub value: i64,
}

impl Comparison<'_> {
    pub fn span(&self) -> Span {
        self.name.span.start.min(self.number.span.start)..self.name.span.end.max(self.number.span.end)
    }
}

pub(crate) fn comparisons(condition: &[Word]) -> impl Iterator<Item = Comparison<'_>> {
    (1..condition.len()).filter_map(|at| comparison_at(condition, at))
}

fn comparison_at(condition: &[Word], at: usize) -> Option<Comparison<'_>> {
    let operator = condition[at].text.as_str();
    let mirrored = match operator {
        "<" => ">",
        ">" => "<",
        "<=" => ">=",
        ">=" => "<=",
        "==" | "!=" => operator,
        _ => return None,
    };
    let is_no_parenthesis = |word: &&Word| word.text != "(" && word.text != ")";
    let mut before = condition[..at].iter().rev().filter(is_no_parenthesis);
    let mut after = condition[at + 1..].iter().filter(is_no_parenthesis);
    let (left, right) = (before.next()?, after.next()?);
    // In `X / 100 > 112`, it is not the name that is compared.
    let ends_it =
        |next: Option<&Word>| next.is_none_or(|word| matches!(word.text.as_str(), "&&" | "||" | "!" | "and" | "or"));
    if !ends_it(before.next()) || !ends_it(after.next()) {
        return None;
    }
    Some(match parse_integer(&right.text) {
        Some(value) => Comparison { name: left, operator, number: right, value },
        None => Comparison { name: right, operator: mirrored, number: left, value: parse_integer(&left.text)? },
    })
}

pub(crate) fn is_release_macro(name: &str) -> bool {
    matches!(name, "CUDART_VERSION" | "CUDA_VERSION")
}

/// What the conditions of an `#if` rest on, also through the project's macros.
#[derive(Clone, Copy, Default)]
pub(crate) struct Topics {
    pub releases: bool,
    pub architectures: bool,
}

impl Topics {
    pub fn of(file: &Semantics, conditional: &Conditional) -> Self {
        let mut topics = Self::default();
        for arm in conditional.arms.iter().take(MOST_ARMS) {
            for name in file.unit().names_behind(arm) {
                let is_library_version = name.contains("_VER") && file.index().get(&name).is_some();
                topics.releases |= is_release_macro(&name) || name.starts_with("__CUDACC_VER_") || is_library_version;
                topics.architectures |= name.starts_with("__CUDA_ARCH_");
            }
        }
        topics
    }
}
