//! Finds the functions and classes of a file.

use smol_str::SmolStr;

use super::{Code, Tokens};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Space {
    Kernel,
    Device,
    HostDevice,
    Host,
    /// Marked by a macro that we could not see.
    Unknown,
}

#[derive(Clone, Debug)]
pub struct Function {
    pub name: usize,
    pub tokens: Tokens,
    /// Of the `(` before the parameters.
    pub open: usize,
    pub body: Option<Tokens>,
    pub space: Space,
    /// Itself or through its class.
    pub is_template: bool,
    /// The namespaces and classes around it, then those that qualify its name.
    pub scope: Vec<SmolStr>,
    pub is_in_class: bool,
}

#[derive(Clone, Debug)]
pub struct Record {
    pub name: Option<usize>,
    pub tokens: Tokens,
    /// Of the `{`.
    pub open: usize,
    pub is_enum: bool,
    pub is_template: bool,
}

#[derive(Clone, Default)]
struct Scope {
    names: Vec<SmolStr>,
    is_template: bool,
    is_class: bool,
}

struct Outliner<'a> {
    code: &'a Code,
    functions: Vec<Function>,
    records: Vec<Record>,
}

pub(super) fn outline(code: &Code) -> (Vec<Function>, Vec<Record>) {
    let mut outliner = Outliner { code, functions: Vec::new(), records: Vec::new() };
    outliner.scope(0..code.tokens.len(), &Scope::default());
    (outliner.functions, outliner.records)
}

/// Followed by parentheses, yet no function.
pub(super) fn is_attribute(name: &str) -> bool {
    matches!(
        name,
        "__attribute__"
            | "__declspec"
            | "__launch_bounds__"
            | "__maxnreg__"
            | "__cluster_dims__"
            | "__block_size__"
            | "__align__"
            | "alignas"
            | "decltype"
            | "noexcept"
            | "throw"
            | "requires"
            | "sizeof"
            | "explicit"
            | "_Pragma"
            | "__pragma"
            | "static_assert"
            | "asm"
            | "__asm__"
    )
}

pub(super) fn looks_like_macro(name: &str) -> bool {
    name.len() > 2 && !name.contains(char::is_lowercase)
}

impl Outliner<'_> {
    fn scope(&mut self, range: Tokens, scope: &Scope) {
        let code = self.code;
        let mut start = range.start;
        let mut is_in_initializer = false;
        for at in code.top_level(range).filter(|at| !code.tokens[*at].is_aside) {
            match code.text(at) {
                ":" if matches!(code.before(at), "public" | "private" | "protected") => {}
                ";" if is_in_initializer => {}
                ";" => drop(self.function(start..at, None, scope)),
                "{" if is_in_initializer => continue,
                "{" if self.is_member_initializer(at) => continue,
                "{" if self.block(start..at, scope) => {}
                "{" => {
                    is_in_initializer = code.has(self.after_template(start..at), "=");
                    if is_in_initializer {
                        continue;
                    }
                }
                _ => continue,
            }
            start = code.partner(at).max(at) + 1;
            is_in_initializer = false;
        }
    }

    /// Braces that belong to a head: `a{1}` before a constructor's body, or `T{}` in template arguments.
    fn is_member_initializer(&self, open: usize) -> bool {
        let code = self.code;
        let follows_name = code.is_name(open.wrapping_sub(1)) || code.before(open).starts_with('>');
        follows_name && matches!(code.text(code.partner(open) + 1), "," | "{" | ">" | ">>" | "...")
    }

    fn after_template(&self, mut head: Tokens) -> Tokens {
        let code = self.code;
        while let Some(keyword) = code.top_level(head.clone()).take(64).find(|at| code.text(*at) == "template")
            && let Some(end) = code.angle_end(keyword + 1).filter(|end| *end < head.end)
        {
            head.start = end + 1;
        }
        head
    }

    /// Reads the block that follows `head`. False if it is none that we know.
    fn block(&mut self, head: Tokens, scope: &Scope) -> bool {
        let (code, open) = (self.code, head.end);
        let rest = self.after_template(head.clone());
        let find = |words: &[&str]| code.top_level(rest.clone()).find(|at| words.contains(&code.text(*at)));
        let mut inner = Scope { is_template: scope.is_template || rest != head, ..scope.clone() };
        if let Some(keyword) = find(&["namespace"]) {
            let names = code.top_level(keyword + 1..open).filter(|at| code.is_name(*at) && code.text(at + 1) != "(");
            inner.names.extend(names.map(|at| code.tokens[at].text.clone()));
        } else if let Some(keyword) = find(&["struct", "class", "union", "enum"])
            && let Some(name) = self.record_name(keyword + 1..open)
        {
            let is_enum = code.text(keyword) == "enum";
            let tokens = head.start..(code.partner(open) + 1).min(code.tokens.len());
            self.records.push(Record { name, tokens, open, is_enum, is_template: inner.is_template });
            if is_enum {
                return true;
            }
            inner.names.extend(name.map(|at| code.tokens[at].text.clone()));
            inner.is_class = true;
        } else if !code.before(open).starts_with('"') {
            return self.function(head, Some(open), scope);
        }
        self.scope(code.inside(open), &inner);
        true
    }

    /// `None` if what follows the keyword is no class head; `Some(None)` if the class has no name.
    fn record_name(&self, head: Tokens) -> Option<Option<usize>> {
        let code = self.code;
        let mut name = None;
        let mut skip_to = 0;
        for at in code.top_level(head) {
            match code.text(at) {
                _ if at < skip_to => {}
                ":" => break,
                "<" => skip_to = code.angle_end(at)? + 1,
                "(" if is_attribute(code.before(at)) || looks_like_macro(code.before(at)) => {}
                "(" | "=" => return None,
                "final" | "class" | "struct" => {}
                _ if code.is_name(at) && code.text(at + 1) != "(" => name = Some(at),
                _ => {}
            }
        }
        Some(name)
    }

    /// The name of the function that `head` declares, and the `(` of its parameters.
    fn declarator(&self, head: Tokens) -> Option<(usize, usize)> {
        let code = self.code;
        let mut best: Option<(usize, usize)> = None;
        let mut skip_to = 0;
        for at in code.top_level(head.clone()).filter(|at| !code.tokens[*at].is_aside) {
            match code.text(at) {
                _ if at < skip_to => {}
                "operator" => {
                    return Some((
                        at,
                        code.top_level(at + 2..head.end)
                            .find(|at| code.text(*at) == "(")
                            .or(code.top_level(at + 1..head.end).filter(|at| code.text(*at) == "(").last())?,
                    ));
                }
                "typedef" | "using" => return None,
                "=" | ":" | "->" | "requires" if best.is_some() => break,
                "=" => return None,
                name if code.is_name(at) && !is_attribute(name) => {
                    skip_to = code.angle_end(at + 1).unwrap_or(at) + 1;
                    if code.text(skip_to) == "(" && (best.is_none() || !looks_like_macro(name)) {
                        best = Some((at, skip_to));
                    }
                }
                _ => {}
            }
        }
        best
    }

    fn function(&mut self, head: Tokens, body: Option<usize>, scope: &Scope) -> bool {
        let code = self.code;
        let rest = self.after_template(head.clone());
        let Some((name, open)) = self.declarator(rest.clone()) else { return false };
        let has = |word: &str| code.has(head.clone(), word);
        let is_unseen_macro = |at: usize| code.is_name(at) && looks_like_macro(code.text(at));
        let space = match (has("__global__"), has("__device__"), has("__host__")) {
            (true, ..) => Space::Kernel,
            (_, true, true) => Space::HostDevice,
            (_, true, false) => Space::Device,
            _ if has("constexpr") || code.top_level(rest.start..name + 1).any(is_unseen_macro) => Space::Unknown,
            _ => Space::Host,
        };
        let qualifiers = code.qualifiers(name).into_iter().map(SmolStr::from);
        self.functions.push(Function {
            name,
            tokens: head.start..body.map_or(head.end, |open| code.partner(open).min(code.tokens.len() - 1)) + 1,
            open,
            body: body.map(|open| code.inside(open)),
            space,
            is_template: scope.is_template || rest != head || code.has(code.inside(open), "auto"),
            scope: scope.names.iter().cloned().chain(qualifiers).collect(),
            is_in_class: scope.is_class,
        });
        true
    }
}

impl Function {
    /// The arguments of an attribute such as `__launch_bounds__`, with the position of its name.
    pub fn attribute(&self, code: &Code, name: &str) -> Option<(usize, Vec<Tokens>)> {
        let head = self.tokens.start..self.body.as_ref().map_or(self.tokens.end, |body| body.start - 1);
        let at = code.top_level(head).find(|at| code.text(*at) == name && code.text(at + 1) == "(")?;
        Some((at, code.split(code.inside(at + 1))))
    }

    pub fn says(&self, code: &Code, word: &str) -> bool {
        code.has(self.tokens.start..self.name, word)
    }

    /// The least and the most arguments that it takes.
    pub fn arity(&self, code: &Code) -> std::ops::RangeInclusive<usize> {
        let mut parameters = code.split(code.inside(self.open));
        parameters.retain(|parameter| code.spelling(parameter.clone()) != "void");
        let with = |text: &str| parameters.iter().filter(|parameter| code.has((*parameter).clone(), text)).count();
        let most = if with("...") > 0 { usize::MAX } else { parameters.len() };
        parameters.len().saturating_sub(with("=") + with("..."))..=most
    }
}
