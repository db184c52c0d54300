//! What one header includes and defines, and how surely in each dialect.

use cuda_lsp_model::Certainty;
use cuda_lsp_model::header_macros::{ByDialect, Dialect};

use super::condition::{holds, words};

const ALWAYS: ByDialect = ByDialect([Certainty::Yes; 3]);

pub enum Effect {
    Includes {
        name: String,
        is_quoted: bool,
    },
    /// `#include MACRO`.
    IncludesComputed,
    Defines(String),
    Undefines(String),
}

pub struct Directive {
    pub effect: Effect,
    pub reached: ByDialect,
}

pub struct HeaderFile {
    pub guard: Option<String>,
    pub directives: Vec<Directive>,
}

struct OpenConditional {
    outer: ByDialect,
    /// That no arm so far is taken.
    rest: ByDialect,
}

impl HeaderFile {
    pub fn read(text: &str) -> Self {
        let text = text.replace("\\\r\n", " ").replace("\\\n", " ");
        let lines: Vec<Vec<&str>> = directive_lines(&text).into_iter().map(words).collect();
        let guard = guard(&lines);
        let mut directives = Vec::new();
        let mut open: Vec<OpenConditional> = Vec::new();
        let mut reached = ALWAYS;
        for (position, line) in lines.iter().enumerate() {
            let Some((keyword, operands)) = line.split_first() else { continue };
            if keyword.starts_with("if") {
                open.push(OpenConditional { outer: reached, rest: ALWAYS });
            }
            if *keyword == "endif" {
                reached = open.pop().map_or(ALWAYS, |conditional| conditional.outer);
            } else if let Some(effect) = effect(keyword, operands) {
                directives.push(Directive { effect, reached });
            } else if let Some(conditional) = open.last_mut().filter(|_| is_arm(keyword)) {
                for dialect in Dialect::ALL {
                    let is_taken =
                        if guard == Some(position) { Certainty::Yes } else { test(keyword, operands, dialect) };
                    reached[dialect] = conditional.outer[dialect].min(conditional.rest[dialect]).min(is_taken);
                    conditional.rest[dialect] = conditional.rest[dialect].min(!is_taken);
                }
            }
        }
        let guard = guard.and_then(|position| tested_as_undefined(&lines[position]));
        Self { guard: guard.map(str::to_owned), directives }
    }
}

fn is_arm(keyword: &str) -> bool {
    keyword.starts_with("if") || keyword.starts_with("el")
}

fn test(keyword: &str, operands: &[&str], dialect: Dialect) -> Certainty {
    match keyword {
        "else" => Certainty::Yes,
        "ifndef" | "elifndef" => !holds(operands, dialect),
        _ => holds(operands, dialect),
    }
}

fn effect(keyword: &str, operands: &[&str]) -> Option<Effect> {
    let first = *operands.first()?;
    Some(match keyword {
        "define" => Effect::Defines(first.to_owned()),
        "undef" => Effect::Undefines(first.to_owned()),
        "include" if first.starts_with(['<', '"']) => Effect::Includes {
            name: operands.concat().trim_matches(['<', '>', '"']).to_owned(),
            is_quoted: first.starts_with('"'),
        },
        "include" => Effect::IncludesComputed,
        _ => return None,
    })
}

/// What follows the `#` of each directive. Comments hold examples with directives of their own.
fn directive_lines(text: &str) -> Vec<&str> {
    let mut directives = Vec::new();
    let mut is_in_comment = false;
    for mut line in text.lines() {
        if !is_in_comment {
            directives.extend(line.trim_start().strip_prefix('#'));
        }
        while let Some((before, after)) = line.split_once(if is_in_comment { "*/" } else { "/*" }) {
            if !is_in_comment && (before.contains("//") || before.matches('"').count() % 2 == 1) {
                break;
            }
            (is_in_comment, line) = (!is_in_comment, after);
        }
    }
    directives
}

fn tested_as_undefined<'a>(line: &[&'a str]) -> Option<&'a str> {
    let bare: Vec<&str> = line.iter().copied().filter(|word| !matches!(*word, "(" | ")")).collect();
    match bare[..] {
        ["ifndef", name] | ["if", "!", "defined", name] => Some(name),
        _ => None,
    }
}

/// The outermost `#ifndef X` that defines `X` at once and holds most of the file's directives. Some headers have
/// a few outside it.
fn guard(lines: &[Vec<&str>]) -> Option<usize> {
    let mut open = Vec::new();
    for (position, line) in lines.iter().enumerate() {
        match line.first() {
            Some(keyword) if keyword.starts_with("if") => open.push(position),
            Some(&"endif") => {
                let start = open.pop()?;
                let defines = |name| lines[start + 1].starts_with(&["define", name]);
                let holds_most = 2 * (position - start) >= lines.len();
                if open.is_empty() && holds_most && tested_as_undefined(&lines[start]).is_some_and(defines) {
                    return Some(start);
                }
            }
            _ => {}
        }
    }
    None
}
