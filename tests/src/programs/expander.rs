//! Fills the holes of the grammar's forms at random.

use std::collections::HashMap;

use fastrand::Rng;

use super::grammar::{Form, Grammar};

type Variables = HashMap<String, String>;

pub struct Expander<'a> {
    grammar: &'a Grammar,
    seed: u64,
    random: Rng,
    forms_taken: usize,
    /// The rules that are being expanded, outermost first.
    open_rules: Vec<String>,
    /// Each stands after all that it uses.
    declarations: Vec<String>,
}

/// One use of a form.
struct Scope {
    number: usize,
    variables: Variables,
}

impl<'a> Expander<'a> {
    /// The declarations of one program. Every name in them holds `_s{seed}_`, so programs can share a compile.
    pub fn declarations(grammar: &'a Grammar, seed: u64, flags: &[&str]) -> Vec<String> {
        let random = Rng::with_seed(seed);
        let mut expander = Self { grammar, seed, random, forms_taken: 0, open_rules: vec![], declarations: vec![] };
        let variables = flags.iter().map(|flag| (flag.to_string(), String::new())).collect();
        expander.expand_rule("program", variables);
        expander.declarations
    }

    fn expand_rule(&mut self, name: &str, variables: Variables) -> String {
        let form = self.choose(name, &variables);
        self.forms_taken += 1;
        self.open_rules.push(name.to_owned());
        let mut scope = Scope { number: self.forms_taken, variables };
        for binding in &form.bindings {
            let value = self.expand_text(&binding.text, &scope);
            scope.variables.insert(binding.variable.clone(), value);
        }

        let mut file_scope = Scope { number: scope.number, variables: scope.variables.clone() };
        file_scope.variables.retain(|variable, _| !variable.starts_with('.'));
        for lines in &form.declarations {
            let declaration = self.expand_lines(lines, &file_scope);
            self.declarations.push(declaration);
        }

        let text = self.expand_lines(&form.lines, &scope);
        self.open_rules.pop();
        text
    }

    fn choose(&mut self, name: &str, variables: &Variables) -> &'a Form {
        let rule = self.grammar.rule(name);
        let must_end = self.open_rules.iter().filter(|open| *open == name).count() >= rule.most_nested;
        let is_set = |variable: &String| variables.contains_key(variable);
        let mut lots = Vec::new();
        for form in &rule.forms {
            let fits = form.required.iter().all(is_set) && !form.forbidden.iter().any(is_set);
            if fits && (form.is_last || !must_end) {
                lots.extend((0..form.weight).map(|_| form));
            }
        }
        self.random.choice(lots).unwrap_or_else(|| panic!("no form of {name} fits {variables:?}"))
    }

    fn expand_lines(&mut self, lines: &[String], scope: &Scope) -> String {
        let mut expanded = Vec::new();
        for line in lines {
            let indent = &line[..line.len() - line.trim_start().len()];
            let line_break = if line.starts_with("#define") { " \\\n  ".to_owned() } else { format!("\n{indent}") };
            expanded.push(self.expand_text(line, scope).replace('\n', &line_break));
        }
        expanded.join("\n")
    }

    fn expand_text(&mut self, text: &str, scope: &Scope) -> String {
        let mut expanded = String::new();
        let mut rest = text;
        while let Some(start) = rest.find(['$', '@']) {
            expanded += &rest[..start];
            rest = &rest[start..];
            if let Some(after) = rest.strip_prefix("@#") {
                expanded += &scope.number.to_string();
                rest = after;
            } else if let Some(after) = rest.strip_prefix('@') {
                let end = after.find(|letter: char| !letter.is_ascii_alphabetic()).unwrap_or(after.len());
                expanded += &format!("{}_s{}_{}", &after[..end], self.seed, scope.number);
                rest = &after[end..];
            } else {
                let hole = Hole::at_start_of(rest);
                expanded += &self.fill(&hole, scope);
                rest = hole.after;
            }
        }
        expanded + rest
    }

    fn fill(&mut self, hole: &Hole, scope: &Scope) -> String {
        if hole.name.contains(|letter: char| letter.is_ascii_uppercase()) {
            return scope.variables.get(hole.name).unwrap_or_else(|| panic!("{} is not set", hole.name)).clone();
        }
        let mut variables = scope.variables.clone();
        for setting in &hole.settings {
            if let Some(variable) = setting.strip_prefix('-') {
                variables.remove(variable);
            } else {
                let (variable, text) = setting.split_once('=').unwrap_or((setting, ""));
                variables.insert(variable.to_owned(), self.expand_text(text, scope));
            }
        }
        self.expand_rule(hole.name, variables)
    }
}

/// `$[name | setting | setting]`
struct Hole<'a> {
    name: &'a str,
    settings: Vec<&'a str>,
    after: &'a str,
}

impl<'a> Hole<'a> {
    fn at_start_of(text: &'a str) -> Self {
        let mut parts = Vec::new();
        let mut start = "$[".len();
        let mut depth = 0;
        for (at, letter) in text.char_indices() {
            match letter {
                '[' => depth += 1,
                ']' if depth > 1 => depth -= 1,
                ']' => {
                    parts.push(&text[start..at]);
                    return Self { name: parts.remove(0), settings: parts, after: &text[at + 1..] };
                }
                ' ' if depth == 1 && text[at..].starts_with(" | ") => {
                    parts.push(&text[start..at]);
                    start = at + " | ".len();
                }
                _ => {}
            }
        }
        panic!("a hole does not end: {text}")
    }
}
