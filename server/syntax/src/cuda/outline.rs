//! Cuts tokens into namespaces and items by their brackets, so that each item can be parsed by itself.

use std::ops::Range;
use std::sync::Arc;

use rustc_hash::FxHashMap;
use smol_str::{SmolStr, format_smolstr};

use super::marks::{Mark, Marks};
use crate::preprocess::digest::digest;

/// Indexes into a list of tokens.
pub type Tokens = Range<usize>;

/// The name under which `using namespace` directives are listed.
pub const USING_NAMESPACE: &str = "using namespace";

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct NamespacePart {
    /// Empty for an anonymous namespace.
    pub name: SmolStr,
    /// Anonymous or inline, so that its names are also those of the namespace around it.
    pub is_transparent: bool,
}

/// Outermost first. Empty for the global namespace.
pub type NamespacePath = Arc<[NamespacePart]>;

/// Tokens that stand together in one namespace.
pub struct Part {
    pub tokens: Tokens,
    pub namespace: NamespacePath,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ItemKind {
    /// With a body.
    Function,
    /// With members, which are items of their own.
    Class,
    /// All that ends in `;` and has no items in it.
    Declaration,
}

#[derive(Clone, Debug)]
pub struct Item {
    pub kind: ItemKind,
    pub tokens: Tokens,
    /// The braces of a function or class, with what they hold. Empty for a declaration.
    pub body: Tokens,
    pub namespace: NamespacePath,
    /// The item of the class that it is a member of.
    pub class: Option<usize>,
    /// The names that it may declare. Only its parsed head tells whether it does.
    pub names: Box<[SmolStr]>,
    /// The classes or namespaces that qualify such a name, as `Stage` does in `void Stage::drain() {}`.
    pub owners: Box<[SmolStr]>,
    /// The token of the last of `names` that parameters follow.
    pub name_token: Option<usize>,
    /// It has `template <…>`, or a parameter with `auto`.
    pub is_template: bool,
}

impl Item {
    /// No token names such a function where it is used, not even that of a class.
    pub fn is_free_operator(&self) -> bool {
        self.class.is_none() && self.owners.is_empty() && self.names.iter().any(|name| name.starts_with("operator"))
    }
}

#[derive(Default)]
pub struct Outline {
    /// In order. A class comes before its members.
    pub items: Vec<Item>,
    pub namespaces: Vec<NamespacePath>,
    /// For the hash of each name, the items that may declare it, as a part of `declaring`. A name with a list of its own
    /// would take four times the memory.
    by_name: FxHashMap<u64, Range<u32>>,
    declaring: Vec<usize>,
}

impl Outline {
    pub(super) fn of<'t>(marks: &Marks, text: &dyn Fn(usize) -> &'t str, parts: &[Part]) -> Self {
        let mut cutter = Cutter { marks, text, outline: Self::default() };
        // Room that is never written to takes no memory, and growing would leave copies behind.
        cutter.outline.items.reserve(marks.count(Mark::CloseBrace));
        for part in parts {
            cutter.scope(part.tokens.clone(), &part.namespace, None);
        }
        cutter.outline.list_by_name();
        cutter.outline
    }

    fn list_by_name(&mut self) {
        let items = self.items.iter().enumerate();
        let mut pairs =
            Vec::from_iter(items.flat_map(|(at, item)| item.names.iter().map(move |name| (digest(name), at))));
        pairs.sort_unstable();
        self.by_name.reserve(pairs.len());
        self.declaring.reserve(pairs.len());
        for namesakes in pairs.chunk_by(|one, other| one.0 == other.0) {
            let start = self.declaring.len() as u32;
            self.declaring.extend(namesakes.iter().map(|(_, item)| item));
            self.by_name.insert(namesakes[0].0, start..self.declaring.len() as u32);
        }
    }

    /// The items that may declare `name`.
    pub fn named(&self, name: &str) -> &[usize] {
        self.by_name.get(&digest(name)).map_or(&[], |part| &self.declaring[part.start as usize..part.end as usize])
    }

    /// The innermost item that holds a token.
    pub fn item_at(&self, token: usize) -> Option<usize> {
        let last_started = self.items.partition_point(|item| item.tokens.start <= token).checked_sub(1);
        let mut outwards = std::iter::successors(last_started, |position| self.items[*position].class);
        outwards.find(|position| self.items[*position].tokens.contains(&token))
    }
}

/// Words that parentheses follow although they name no function.
pub(super) fn is_attribute(word: &str) -> bool {
    matches!(
        word,
        "__attribute__"
            | "__attribute"
            | "__declspec"
            | "__launch_bounds__"
            | "__maxnreg__"
            | "__cluster_dims__"
            | "__block_size__"
            | "__align__"
            | "alignas"
            | "_Pragma"
            | "__pragma"
    )
}

fn is_operator_word(word: &str) -> bool {
    matches!(word, "decltype" | "noexcept" | "throw" | "sizeof" | "explicit" | "static_assert" | "requires")
}

/// What the tokens of an item have shown so far, outside all brackets.
#[derive(Default)]
struct Head {
    names: Vec<SmolStr>,
    owners: Vec<SmolStr>,
    name_token: Option<usize>,
    is_template: bool,
    /// Of `namespace`.
    namespace_keyword: Option<usize>,
    has_class_keyword: bool,
    has_enum_keyword: bool,
    has_parameters: bool,
    /// After `=`, up to the next `,`.
    is_in_initializer: bool,
    /// After the `:` of base classes or of a constructor's initializers, or after a result type's `->`.
    is_past_declarator: bool,
    /// The braces of a class.
    members: Option<Tokens>,
}

struct Cutter<'a, 't> {
    marks: &'a Marks,
    text: &'a dyn Fn(usize) -> &'t str,
    outline: Outline,
}

impl Cutter<'_, '_> {
    fn text(&self, at: usize) -> &str {
        if at < self.marks.len() { (self.text)(at) } else { "" }
    }

    fn before(&self, at: usize) -> &str {
        self.text(at.wrapping_sub(1))
    }

    fn scope(&mut self, range: Tokens, namespace: &NamespacePath, class: Option<usize>) {
        let (mut at, mut opened_by_macro) = (range.start, None);
        while at < range.end {
            at = match self.text(at) {
                ";" | "}" => at + 1,
                "public" | "private" | "protected" if self.text(at + 1) == ":" => at + 2,
                // The toolkit's headers define these, and are not read.
                word @ ("CUB_NAMESPACE_BEGIN" | "THRUST_NAMESPACE_BEGIN") => {
                    let name = if word.starts_with("CUB") { "cub" } else { "thrust" };
                    let part = NamespacePart { name: name.into(), is_transparent: false };
                    let path: NamespacePath = namespace.iter().cloned().chain([part]).collect();
                    self.outline.namespaces.push(path.clone());
                    opened_by_macro = Some(path);
                    at + 1
                }
                "CUB_NAMESPACE_END" | "THRUST_NAMESPACE_END" => {
                    opened_by_macro = None;
                    at + 1
                }
                _ => self.item(at..range.end, opened_by_macro.as_ref().unwrap_or(namespace), class),
            };
        }
    }

    /// Reads the item or namespace that `range` starts with, and gives its end.
    fn item(&mut self, range: Tokens, namespace: &NamespacePath, class: Option<usize>) -> usize {
        let mut head = Head::default();
        let mut function_body = None;
        let mut at = range.start;
        while at < range.end && function_body.is_none() {
            let braces = at..(self.marks.end_of(at) + 1).min(range.end);
            match self.marks.at(at) {
                Mark::OpenBrace if head.namespace_keyword.is_some() || self.before(at).starts_with('"') => {
                    let inner = self.namespace(namespace, head.namespace_keyword, at);
                    self.scope(at + 1..braces.end, &inner, None);
                    return braces.end;
                }
                Mark::OpenBrace if self.is_function_body(&head, at) => function_body = Some(braces.clone()),
                Mark::OpenBrace => self.braces(&mut head, braces.clone()),
                Mark::Other if self.text(at) == ";" => {
                    at += 1;
                    break;
                }
                _ => {
                    at = self.step(&mut head, at).min(range.end);
                    continue;
                }
            }
            at = braces.end;
        }
        let (kind, body) = match (function_body, head.members) {
            (Some(body), _) => (ItemKind::Function, body),
            (None, Some(members)) => (ItemKind::Class, members),
            (None, None) => (ItemKind::Declaration, at..at),
        };
        head.names.dedup();
        self.outline.items.push(Item {
            kind,
            tokens: range.start..at,
            body: body.clone(),
            namespace: namespace.clone(),
            class,
            names: head.names.into(),
            owners: head.owners.into(),
            name_token: head.name_token,
            is_template: head.is_template,
        });
        if kind == ItemKind::Class {
            self.scope(body.start + 1..body.end, namespace, Some(self.outline.items.len() - 1));
        }
        at
    }

    /// The namespace that the brace at `open` opens. Without the keyword it is an `extern "C"`, which opens none.
    fn namespace(&mut self, outer: &NamespacePath, keyword: Option<usize>, open: usize) -> NamespacePath {
        let Some(keyword) = keyword else { return outer.clone() };
        let mut path = outer.to_vec();
        let mut is_inline = self.before(keyword) == "inline";
        let mut at = keyword + 1;
        while at < open {
            match self.text(at) {
                "inline" => is_inline = true,
                name if self.marks.at(at) == Mark::Name && self.text(at + 1) != "(" => {
                    path.push(NamespacePart { name: name.into(), is_transparent: std::mem::take(&mut is_inline) });
                    self.outline.namespaces.push(path.as_slice().into());
                }
                _ => {}
            }
            at = self.marks.end_of(at) + 1;
        }
        if path.len() == outer.len() {
            path.push(NamespacePart { name: SmolStr::default(), is_transparent: true });
        }
        path.into()
    }

    fn is_function_body(&self, head: &Head, open: usize) -> bool {
        let follows_name = self.marks.at(open.wrapping_sub(1)) == Mark::Name || self.before(open).starts_with('>');
        let is_member_initializer = head.is_past_declarator
            && follows_name
            && matches!(self.text(self.marks.end_of(open) + 1), "," | "{" | "...");
        head.has_parameters && !head.is_in_initializer && !is_member_initializer
    }

    /// Braces that hold enumerators, members or an initial value.
    fn braces(&self, head: &mut Head, braces: Tokens) {
        if head.is_in_initializer || head.has_parameters {
            return;
        }
        if std::mem::take(&mut head.has_enum_keyword) {
            let mut at = braces.start + 1;
            while at < braces.end {
                if matches!(self.before(at), "{" | ",") && self.text(at).starts_with(is_name_start) {
                    head.names.push(self.text(at).into());
                }
                at = self.marks.end_of(at) + 1;
            }
        } else if head.has_class_keyword && head.members.is_none() {
            head.members = Some(braces);
        }
        (head.has_class_keyword, head.is_past_declarator) = (false, false);
    }

    /// Takes in the token at `at` with what belongs to it, and gives the next.
    fn step(&self, head: &mut Head, at: usize) -> usize {
        let next = self.marks.end_of(at) + 1;
        match (self.marks.at(at), self.text(at)) {
            (Mark::Aside, word) if word.starts_with(is_name_start) && self.text(at + 1) == "(" => {
                head.names.push(word.into());
            }
            (Mark::Aside, _) => {}
            (_, ",") => head.is_in_initializer = false,
            _ if head.is_in_initializer => {}
            (Mark::Name, _) => return self.word(head, at),
            (Mark::OpenRound, _) if !head.is_past_declarator => self.parentheses(head, at),
            (_, "=") => head.is_in_initializer = true,
            (_, ":" | "->") => head.is_past_declarator = true,
            _ => {}
        }
        next
    }

    fn parentheses(&self, head: &mut Head, open: usize) {
        let close = self.marks.end_of(open);
        // As in `int (*callback)(int)`.
        let holds_declarator = matches!(self.text(close + 1), "(" | "[")
            && close > open + 1
            && self.marks.at(close - 1) == Mark::Name
            && matches!(self.before(close - 1), "*" | "&" | "const" | "(");
        // As in `struct ALIGN(16) Pair`, before macros are expanded.
        let is_class_attribute = matches!(self.before(open.wrapping_sub(1)), "struct" | "class" | "union");
        if holds_declarator {
            head.names.push(self.text(close - 1).into());
        } else if !is_class_attribute {
            head.has_parameters = true;
            let outside_brackets = std::iter::successors(Some(open + 1), |at| Some(self.marks.end_of(*at) + 1));
            head.is_template |= outside_brackets.take_while(|at| *at < close).any(|at| self.text(at) == "auto");
        }
    }

    fn word(&self, head: &mut Head, at: usize) -> usize {
        let word = self.text(at);
        let after_arguments = self.marks.after_template_arguments(at + 1, &|at| self.text(at));
        match word {
            _ if (is_attribute(word) || is_operator_word(word)) && self.text(at + 1) == "(" => {
                return self.marks.end_of(at + 1) + 1;
            }
            "template" => head.is_template |= after_arguments > at + 1,
            "namespace" if self.before(at) == "using" => head.names.push(USING_NAMESPACE.into()),
            "namespace" => head.namespace_keyword = Some(at),
            "enum" => head.has_enum_keyword = true,
            // Parentheses before the keyword are those of a macro that was not expanded.
            "struct" | "class" | "union" => (head.has_class_keyword, head.has_parameters) = (true, false),
            "requires" => head.is_past_declarator |= head.has_parameters,
            _ if head.is_past_declarator => {}
            "operator" => return self.operator(head, at),
            "final" | "const" | "noexcept" | "override" => {}
            _ => match self.text(after_arguments) {
                "::" => head.owners.push(word.into()),
                "(" if self.before(at) == "~" => head.names.push("~".into()),
                "(" => {
                    head.names.push(word.into());
                    head.name_token = Some(at);
                }
                ";" | "=" | "," | "[" | "{" | ":" | "final" | "__attribute__" => head.names.push(word.into()),
                // So the qualifiers so far were those of the result type.
                _ if !head.has_parameters => head.owners.clear(),
                _ => {}
            },
        }
        after_arguments
    }

    /// Gives the `(` of its parameters.
    fn operator(&self, head: &mut Head, keyword: usize) -> usize {
        let symbol = match self.text(keyword + 1) {
            "(" => "()",
            "[" => "[]",
            _ if self.marks.at(keyword + 1) == Mark::Name => "",
            symbol => symbol,
        };
        head.names.push(format_smolstr!("operator{symbol}"));
        let mut at = self.marks.end_of(keyword + 1) + 1;
        while !matches!(self.text(at), "(" | ";" | "{" | "") {
            at += 1;
        }
        at
    }
}

fn is_name_start(character: char) -> bool {
    character.is_alphabetic() || character == '_'
}
