//! C++ name lookup through namespaces, `using` and aliases, read from tokens.

use cuda_lsp_syntax::cuda::Code;
use rustc_hash::{FxHashMap, FxHashSet};

/// Where more namespaces than this are in use at once, no name is looked up, since each would cost too much.
const MOST_NOMINATED: usize = 64;

/// `a::b::`, or empty for the global namespace. Anonymous namespaces are left out; a block has its position as a name.
pub(super) type Scope = String;

#[derive(Clone, Copy, PartialEq, Eq)]
enum LinkKind {
    /// `using namespace n;`
    Directive,
    /// `inline namespace n {`
    Inline,
    /// `using n::k;` or `namespace m = n;`
    Alias,
}

struct Link {
    kind: LinkKind,
    /// Qualified.
    target: String,
    /// The token of the file in focus from which it holds.
    from: usize,
}

#[derive(Default)]
pub(super) struct Scopes {
    /// The qualified names of kernels, and of namespaces with their closing `::`, with the token that first shows each.
    names: FxHashMap<String, usize>,
    /// A directive by its scope, and an alias by the qualified name that it declares.
    links: FxHashMap<String, Vec<Link>>,
}

fn enclosing(scope: &str) -> impl Iterator<Item = &str> {
    scope.rmatch_indices("::").map(|(at, _)| &scope[..at + 2]).chain([""])
}

/// The `namespace` keyword of the namespace that the brace at `open` starts.
fn namespace_keyword(code: &Code, open: usize) -> Option<usize> {
    let mut at = open.checked_sub(1)?;
    while code.text(at) != "namespace" {
        if !code.is_name(at) && !matches!(code.text(at), "::" | ")" | "]") {
            return None;
        }
        at = code.partner(at).min(at).checked_sub(1)?;
    }
    Some(at)
}

pub(super) fn scope_at(code: &Code, at: usize) -> Scope {
    let mut braces: Vec<usize> = std::iter::successors(code.parent(at), |open| code.parent(*open)).collect();
    braces.retain(|open| code.text(*open) == "{");
    let mut scope = Scope::new();
    for open in braces.into_iter().rev() {
        if let Some(keyword) = namespace_keyword(code, open) {
            let names = code.top_level(keyword + 1..open).filter(|at| code.is_name(*at) && code.text(at + 1) != "(");
            scope.extend(names.map(|at| code.text(at)).filter(|name| *name != "inline").flat_map(|name| [name, "::"]));
        } else if !code.before(open).starts_with('"') {
            // The body of `void n::f()` lies in `n`.
            let starts_body = |body: &std::ops::Range<usize>| body.start == open + 1;
            if let Some(function) = code.function_at(open).filter(|found| found.body.as_ref().is_some_and(starts_body))
            {
                scope.extend(code.qualifiers(function.name).into_iter().flat_map(|name| [name, "::"]));
            }
            scope += &format!("{open}::");
        }
    }
    scope
}

/// The name that ends at `name` with its qualifiers, as written.
pub(super) fn path_of(code: &Code, name: usize) -> String {
    (code.path_start(name)..=name).map(|at| code.text(at)).filter(|text| *text != "template").collect()
}

impl Scopes {
    pub fn declare(&mut self, qualified_name: &str, from: usize) {
        for name in enclosing(qualified_name).chain([qualified_name]) {
            let first = self.names.entry(name.to_owned()).or_insert(from);
            *first = from.min(*first);
        }
    }

    /// Takes in the namespaces of a file. Those of a header hold from the first token of the file in focus.
    pub fn read_namespaces(&mut self, code: &Code, is_focus: bool) {
        for open in (0..code.tokens.len()).filter(|at| code.text(*at) == "{") {
            let Some(keyword) = namespace_keyword(code, open) else { continue };
            let (inner, from) = (scope_at(code, open + 1), if is_focus { open } else { 0 });
            self.declare(&inner, from);
            let is_inline = code.before(keyword) == "inline" || code.has(keyword..open, "inline");
            if let Some(outer) = enclosing(&inner).nth(1).filter(|_| is_inline && keyword + 1 < open) {
                let link = Link { kind: LinkKind::Inline, target: inner.clone(), from };
                self.links.entry(outer.to_owned()).or_default().push(link);
            }
        }
    }

    /// Takes in a file's `using` lines and aliases, as far as they lead to names that are declared.
    pub fn read_links(&mut self, code: &Code, is_focus: bool) {
        for at in 0..code.tokens.len() {
            let (kind, start, alias) = match [code.text(at), code.text(at + 1), code.text(at + 2)] {
                ["using", "namespace", _] => (LinkKind::Directive, at + 2, None),
                ["namespace", alias, "="] => (LinkKind::Alias, at + 3, Some(format!("{alias}::"))),
                ["using", ..] => (LinkKind::Alias, at + 1, None),
                _ => continue,
            };
            let length = (start..).take_while(|at| code.is_name(*at) || code.text(*at) == "::").count();
            if length == 0 || code.text(start + length) != ";" {
                continue;
            }
            let (last, scope, from) = (start + length - 1, scope_at(code, at), if is_focus { at } else { 0 });
            let (path, key) = match (kind, alias) {
                (LinkKind::Directive, _) => (path_of(code, last) + "::", scope.clone()),
                (_, Some(alias)) => (path_of(code, last) + "::", scope.clone() + &alias),
                (_, None) => (path_of(code, last), scope.clone() + code.text(last)),
            };
            for target in self.look_up(&path, &scope, from) {
                let links = self.links.entry(key.clone()).or_default();
                if !links.iter().any(|link| link.target == target) {
                    links.push(Link { kind, target, from });
                }
            }
        }
    }

    /// The qualified names that `path` may stand for at the token `at` of `scope`. A namespace's path ends in `::`.
    pub fn look_up(&self, path: &str, scope: &str, at: usize) -> Vec<String> {
        let mut parts = path.split_inclusive("::");
        let mut found = match parts.next() {
            Some("::") | None => vec![Scope::new()],
            Some(first) => self.unqualified(first, scope, at).unwrap_or_default(),
        };
        for part in parts {
            found = found.iter().filter_map(|namespace| self.qualified(part, namespace, at)).flatten().collect();
            found.sort();
            found.dedup();
        }
        found
    }

    fn unqualified(&self, name: &str, scope: &str, at: usize) -> Option<Vec<String>> {
        let mut nominated = FxHashSet::default();
        for level in enclosing(scope) {
            nominated.extend(self.reached(level, at, |kind| kind != LinkKind::Alias)?);
            // A nominated namespace's names appear in the nearest scope that holds both it and the directive.
            let found = self.members(nominated.iter().copied().filter(|inner| inner.starts_with(level)), name, at);
            if !found.is_empty() {
                return Some(found);
            }
        }
        None
    }

    fn qualified(&self, name: &str, namespace: &str, at: usize) -> Option<Vec<String>> {
        let own = self.members(self.reached(namespace, at, |kind| kind == LinkKind::Inline)?, name, at);
        if !own.is_empty() {
            return Some(own);
        }
        Some(self.members(self.reached(namespace, at, |kind| kind != LinkKind::Alias)?, name, at))
    }

    fn links_of(&self, key: &str, at: usize) -> impl Iterator<Item = &Link> + use<'_> {
        self.links.get(key).into_iter().flatten().filter(move |link| link.from <= at)
    }

    /// A scope, and every namespace that its links of the `followed` kinds lead to. `None` if they are too many.
    fn reached<'a>(&'a self, scope: &'a str, at: usize, followed: fn(LinkKind) -> bool) -> Option<FxHashSet<&'a str>> {
        let (mut reached, mut pending) = (FxHashSet::default(), vec![scope]);
        while let Some(next) = pending.pop() {
            if reached.insert(next) {
                pending.extend(self.links_of(next, at).filter(|link| followed(link.kind)).map(|link| &*link.target));
            }
            if reached.len() + pending.len() > MOST_NOMINATED {
                return None;
            }
        }
        Some(reached)
    }

    fn members<'a>(&self, scopes: impl IntoIterator<Item = &'a str>, name: &str, at: usize) -> Vec<String> {
        let mut found = Vec::new();
        for scope in scopes {
            let qualified = format!("{scope}{name}");
            let aliases = self.links_of(&qualified, at).filter(|link| link.kind == LinkKind::Alias);
            found.extend(aliases.map(|link| link.target.clone()));
            if self.names.get(&qualified).is_some_and(|from| *from <= at) {
                found.push(qualified);
            }
        }
        found.sort();
        found.dedup();
        found
    }
}
