//! Finds the names that code declares, with their types and scopes.

use rustc_hash::FxHashMap;
use smol_str::SmolStr;

use super::outline::{is_attribute, looks_like_macro};
use super::{Code, Function, Tokens};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DeclarationKind {
    Value,
    Function,
    Alias,
    Record,
    Enumerator,
    TemplateParameter,
}

#[derive(Clone, Debug)]
pub struct Declaration {
    pub name: usize,
    pub kind: DeclarationKind,
    /// The type's name with its qualifiers and template arguments; for a function, of its result.
    pub type_name: Tokens,
    /// Stars and array bounds.
    pub indirections: u8,
    /// The first token of the declaration, specifiers included.
    pub start: usize,
    /// Where the name can be used.
    pub scope: Tokens,
    /// In a function's parameters or body.
    pub is_local: bool,
}

#[derive(Default)]
pub(super) struct Declarations {
    list: Vec<Declaration>,
    by_name: FxHashMap<SmolStr, Vec<u32>>,
}

pub(super) fn starts_expression(word: &str) -> bool {
    matches!(
        word,
        "return"
            | "else"
            | "case"
            | "goto"
            | "new"
            | "delete"
            | "throw"
            | "do"
            | "sizeof"
            | "co_return"
            | "and"
            | "or"
            | "not"
            | "namespace"
            | "using"
            | "operator"
            | "template"
            | "if"
            | "while"
            | "for"
            | "switch"
    )
}

fn is_qualifier(word: &str) -> bool {
    matches!(
        word,
        "const" | "volatile" | "__restrict__" | "__restrict" | "restrict" | "constexpr" | "__grid_constant__"
    )
}

pub(super) fn is_specifier(word: &str) -> bool {
    is_qualifier(word)
        || matches!(
            word,
            "static"
                | "inline"
                | "extern"
                | "typedef"
                | "mutable"
                | "thread_local"
                | "register"
                | "__shared__"
                | "__device__"
                | "__host__"
                | "__global__"
                | "__constant__"
                | "__managed__"
                | "__forceinline__"
        )
}

fn is_number_word(word: &str) -> bool {
    matches!(word, "unsigned" | "signed" | "long" | "short" | "int" | "char" | "double")
}

impl Declarations {
    pub fn of(code: &Code) -> Self {
        let mut found = Self::default();
        // The latest declaration in each open bracket, while its statement lasts: `int a, b;`.
        let mut latest: FxHashMap<Option<usize>, Declaration> = FxHashMap::default();
        let (mut functions, mut started) = (code.functions.iter().peekable(), None);
        for at in 0..code.tokens.len() {
            while let Some(next) = functions.next_if(|function| function.tokens.start <= at) {
                started = Some(next);
            }
            let function = started.filter(|function| function.tokens.contains(&at));
            if code.text(at) == ";" {
                latest.remove(&code.parent(at));
            } else if code.is_name(at)
                && let Some(declaration) = declaration(code, at, function, latest.get(&code.parent(at)))
            {
                if matches!(declaration.kind, DeclarationKind::Value | DeclarationKind::Alias) {
                    latest.insert(code.parent(at), declaration.clone());
                } else {
                    latest.remove(&code.parent(at));
                }
                found.by_name.entry(code.tokens[at].text.clone()).or_default().push(found.list.len() as u32);
                found.list.push(declaration);
            }
        }
        found
    }
}

fn declaration(
    code: &Code,
    name: usize,
    function: Option<&Function>,
    latest: Option<&Declaration>,
) -> Option<Declaration> {
    let word = code.text(name);
    let parent = code.parent(name);
    let is_function = function.is_some_and(|function| function.name == name);
    let next = code.text(name + 1);
    let may_follow =
        matches!(next, ";" | "," | "=" | "(" | "{" | "[" | ")" | ":" | ">" | "}" | "final" | "__attribute__");
    let is_tagged = matches!(code.before(name), "struct" | "class" | "union" | "enum" | "typename");
    if !(may_follow || is_function || is_tagged && next == "<")
        || is_specifier(word)
        || is_number_word(word)
        || is_attribute(word)
        || starts_expression(word)
    {
        return None;
    }
    let make = |kind: DeclarationKind, type_name: Tokens, indirections: u8, start: usize| Declaration {
        name,
        kind,
        type_name,
        indirections: indirections.saturating_add(u8::from(next == "[")),
        start,
        scope: scope_of(code, name),
        is_local: function.is_some() && !is_function,
    };
    if parent.is_some_and(|open| is_enum_body(code, open)) {
        let outer = |found: Declaration| Declaration { scope: name..scope_of(code, parent.unwrap_or(0)).end, ..found };
        return matches!(code.before(name), "{" | ",").then(|| outer(make(DeclarationKind::Enumerator, 0..0, 0, name)));
    }
    if is_tagged && matches!(next, "," | ">" | "=") {
        return Some(make(DeclarationKind::TemplateParameter, 0..0, 0, name - 1));
    }
    if code.record_named(name) || is_tagged && matches!(next, "{" | ":" | "final") {
        return Some(make(DeclarationKind::Record, 0..0, 0, name - 1));
    }
    if code.before(name) == "using" && next == "=" {
        let end = code.top_level(name..code.tokens.len()).take(600).find(|at| code.text(*at) == ";")?;
        let (type_name, stars) = code.type_before(end).unwrap_or((0..0, 0));
        return Some(make(DeclarationKind::Alias, type_name, stars, name - 1));
    }
    if let Some(function) = function.filter(|_| is_function) {
        let (type_name, stars) = code.type_before(code.path_start(name))?;
        return Some(make(DeclarationKind::Function, type_name, stars, function.tokens.start));
    }
    let (end, stars) = skip_pointers(code, name);
    let is_in_list = parent.is_none_or(|open| code.text(open) == "{" || code.before(open) == "for");
    if let Some(first) = latest.filter(|_| code.before(end) == "," && is_in_list && next != ">") {
        return Some(make(first.kind, first.type_name.clone(), stars, first.start));
    }
    if is_tagged || next == "}" {
        return None;
    }
    let (type_name, stars) = code.type_before(name)?;
    let start = statement_start(code, type_name.start);
    let is_only_macro = type_name.len() == 1 && looks_like_macro(code.text(type_name.start));
    let is_expression = match code.before(start) {
        // `f(a * b)` and `f(a < b, c > d)` declare nothing.
        "(" | "," if type_name.end != name || code.before(name).starts_with('>') => {
            parent.is_some_and(|open| code.text(open) != "(" || !holds_declarations(code, open))
        }
        // A macro that stands for a statement, then a call.
        _ if is_only_macro && next == "(" => true,
        "" | ";" | "{" | "}" | "(" | "," | ":" | "<" | ">" | ">>" | "]" => false,
        ")" => type_name.end != name && start == type_name.start && function.is_some(),
        other => !other.starts_with('"'),
    };
    let kind = match code.before(start) {
        _ if code.has(start..name, "typedef") => DeclarationKind::Alias,
        "<" => DeclarationKind::TemplateParameter,
        "," if is_in_list => DeclarationKind::TemplateParameter,
        _ => DeclarationKind::Value,
    };
    (!is_expression && (next != ">" || kind == DeclarationKind::TemplateParameter))
        .then(|| make(kind, type_name, stars, start))
}

fn is_enum_body(code: &Code, open: usize) -> bool {
    let head = (open.saturating_sub(8)..open).rev().map(|at| code.text(at));
    code.text(open) == "{" && head.take_while(|word| !matches!(*word, ";" | "{" | "}" | ")")).any(|word| word == "enum")
}

/// Whether the parentheses at `open` are those of a function, a lambda or a statement such as `for`.
fn holds_declarations(code: &Code, open: usize) -> bool {
    matches!(code.before(open), "for" | "]" | "catch") || code.function_at(open).is_some_and(|found| found.open == open)
}

fn skip_pointers(code: &Code, mut end: usize) -> (usize, u8) {
    let mut stars = 0u8;
    loop {
        match code.before(end) {
            "*" => stars = stars.saturating_add(1),
            "&" | "&&" => {}
            ")" if is_attribute(code.before(code.partner(end - 1)))
                && code.before(code.partner(end - 1)) != "decltype" =>
            {
                end = code.partner(end - 1);
            }
            word if is_specifier(word) => {}
            _ => return (end, stars),
        }
        end -= 1;
    }
}

/// Steps back over the specifiers before a type.
fn statement_start(code: &Code, mut start: usize) -> usize {
    for _ in 0..32 {
        let before = start.wrapping_sub(1);
        if code.is_name(before) && !starts_expression(code.text(before)) {
            start = before;
        } else if code.text(before) == ")" && is_attribute(code.before(code.partner(before))) {
            start = code.partner(before) - 1;
        } else {
            break;
        }
    }
    start
}

fn scope_of(code: &Code, name: usize) -> Tokens {
    let function = code.function_at(name).filter(|function| function.name != name);
    match (code.parent(name), function) {
        (_, Some(function)) if function.body.as_ref().is_none_or(|body| name < body.start) => name..function.tokens.end,
        (Some(open), _) if code.text(open) == "(" => {
            let rest = code.partner(open) + 1..code.tokens.len();
            let end = code.top_level(rest).take(600).find(|at| matches!(code.text(*at), "{" | ";"));
            name..end.map_or(name, |end| code.partner(end))
        }
        (Some(open), None) if code.record_at(name).is_some() => code.inside(open),
        (Some(open), Some(_)) => name..code.partner(open),
        _ => name..code.tokens.len(),
    }
}

impl Code {
    /// The type that ends just before `end`, and how many stars it has.
    pub(super) fn type_before(&self, end: usize) -> Option<(Tokens, u8)> {
        let (end, stars) = skip_pointers(self, end);
        let last = end.checked_sub(1)?;
        let name = match self.text(last) {
            "}" if self.record_at(last.wrapping_sub(1)).is_some_and(|record| record.open == self.partner(last)) => {
                return Some((self.partner(last)..end, stars));
            }
            ")" if self.before(self.partner(last)) == "decltype" => self.partner(last) - 1,
            _ => self.angle_start(last).map_or(last, |open| open.wrapping_sub(1)),
        };
        if !self.is_name(name) || starts_expression(self.text(name)) || self.is_member_access(name) {
            return None;
        }
        let mut start = self.path_start(name);
        while is_number_word(self.text(name)) && is_number_word(self.before(start)) && name - start < 4 {
            start -= 1;
        }
        Some((start..end, stars))
    }

    fn record_named(&self, name: usize) -> bool {
        let next = self.records.partition_point(|record| record.open < name);
        self.records.get(next).is_some_and(|record| record.name == Some(name))
    }

    pub fn declarations(&self) -> &[Declaration] {
        &self.declarations.list
    }

    pub fn declarations_of(&self, name: &str) -> impl DoubleEndedIterator<Item = &Declaration> {
        let positions = self.declarations.by_name.get(name).map_or(&[][..], Vec::as_slice);
        positions.iter().map(|position| &self.declarations.list[*position as usize])
    }

    /// The declaration whose name is the token `at`.
    pub fn declaration_at(&self, at: usize) -> Option<&Declaration> {
        let list = &self.declarations.list;
        list.binary_search_by_key(&at, |declaration| declaration.name).ok().map(|found| &list[found])
    }

    /// The declarations of `name` in the enclosing function that a use at `at` sees: several if `#if` chooses.
    pub fn locals(&self, name: &str, at: usize) -> Vec<&Declaration> {
        let Some(function) = self.function_at(at) else { return Vec::new() };
        let positions = self.declarations.by_name.get(name).map_or(&[][..], Vec::as_slice);
        let of = |position: &u32| &self.declarations.list[*position as usize];
        let before = &positions[..positions.partition_point(|position| of(position).name <= at)];
        let nearest = before.iter().rev().take(200).map(of).take_while(|found| found.name >= function.tokens.start);
        let mut visible: Vec<_> = nearest.filter(|found| found.is_local && found.scope.contains(&at)).collect();
        let innermost = visible.first().map(|found| self.parent(found.name));
        visible.retain(|found| Some(self.parent(found.name)) == innermost);
        visible
    }
}

impl Declaration {
    pub fn says(&self, code: &Code, word: &str) -> bool {
        code.has(self.start..self.name, word)
    }

    /// What follows `=`, or the brackets of `name(…)` and `name{…}`.
    pub fn initializer(&self, code: &Code) -> Option<Tokens> {
        let start = self.name + 1;
        match code.text(start) {
            "(" | "{" => Some(start..(code.partner(start) + 1).min(code.tokens.len())),
            "=" => {
                let ends = |at: &usize| matches!(code.text(*at), ";" | "}" | ")");
                let end = code.top_level(start + 1..code.tokens.len()).take(600).find(ends)?;
                code.split(start + 1..end).into_iter().next()
            }
            _ => None,
        }
    }
}
