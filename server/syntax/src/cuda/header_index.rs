//! Where a header may declare or mention each name. It is read without a matrix and without expanding macros, so that
//! every includer shares it, and it tells which stretches of the header are worth expanding.

use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use cuda_lsp_model::{Span, device};
use rustc_hash::{FxHashMap, FxHashSet};
use smol_str::SmolStr;

use super::asm_text::{is_asm_keyword, string_content, uses_in};
use super::marks::{Mark, Marks};
use super::outline::{ItemKind, NamespacePath, Outline, Part};
use crate::preprocess::{DirectiveKind, Directives, repeated_arms};
use crate::{Lexer, TokenKind};

/// What stands directly in a namespace: a function, a declaration, or a class with all its members.
#[derive(Clone, Debug)]
pub struct HeaderItem {
    pub kind: ItemKind,
    pub span: Span,
    pub namespace: NamespacePath,
    /// What it may declare, and the classes whose members it may define.
    pub names: Vec<SmolStr>,
}

/// Something that not every GPU or release may have.
#[derive(Clone, Debug)]
pub struct Mention {
    pub offset: usize,
    pub kind: MentionKind,
    /// It stands in a macro, or in a template with a type among its parameters.
    pub may_depend_on_types: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum MentionKind {
    /// A name of the table of device features.
    Builtin(SmolStr),
    Instruction {
        mnemonic: SmolStr,
        operands: u8,
    },
    /// `asm` whose text macros put together.
    ComposedAsm,
}

#[derive(Default)]
pub struct HeaderIndex {
    pub items: Vec<HeaderItem>,
    pub namespaces: Vec<NamespacePath>,
    /// The items that start with a call, which can only be that of a macro that makes declarations.
    pub generators: Vec<usize>,
    by_name: FxHashMap<SmolStr, Vec<usize>>,
    members: FxHashSet<SmolStr>,
    /// Each `#define` with its name.
    macros: Vec<(Span, SmolStr)>,
    /// The offsets of `asm` and of the names of device features.
    feature_words: Vec<Span>,
    mentions: OnceLock<Vec<Mention>>,
    users: Mutex<FxHashMap<SmolStr, Arc<[SmolStr]>>>,
}

/// So many bytes of an item are searched for the parameters of its template.
const LONGEST_HEAD: usize = 2000;

/// Whether it is `asm`, or may name a device feature that some GPU or release lacks.
pub fn is_feature_word(word: &str) -> bool {
    is_asm_keyword(word) || !device::names_ending_in(word).is_empty()
}

/// The code of a file without its directives, with all arms of each `#if`.
struct Unexpanded {
    spans: Vec<Span>,
    marks: Vec<Mark>,
}

impl Unexpanded {
    fn of(text: &str, directives: &Directives) -> Self {
        let mut code = Self { spans: Vec::new(), marks: Vec::new() };
        let mut arm_starts: Vec<Vec<usize>> = Vec::new();
        let mut code_from = 0;
        for directive in directives.list.iter().filter(|found| text[found.span.clone()].starts_with('#')) {
            code.add(text, code_from..directive.span.start);
            code_from = directive.span.end;
            match (&directive.kind, arm_starts.last_mut()) {
                (DirectiveKind::If(_), _) => arm_starts.push(vec![code.marks.len()]),
                (DirectiveKind::Elif(_) | DirectiveKind::Else, Some(starts)) => starts.push(code.marks.len()),
                (DirectiveKind::Endif, _) => code.end_conditional(arm_starts.pop().unwrap_or_default()),
                _ => {}
            }
        }
        code.add(text, code_from..text.len());
        code
    }

    fn add(&mut self, text: &str, span: Span) {
        for lexeme in Lexer::within(text, span).without_comments() {
            // Tables of numbers can be most of a header, and declare nothing.
            let is_in_table =
                lexeme.kind == TokenKind::Number && self.spans.last().is_some_and(|last| &text[last.clone()] == ",");
            if is_in_table {
                self.spans.pop();
                self.marks.pop();
            } else {
                self.marks.push(Mark::of(lexeme.kind, &text[lexeme.span.clone()], false));
                self.spans.push(lexeme.span);
            }
        }
    }

    fn end_conditional(&mut self, mut starts: Vec<usize>) {
        if starts.len() < 2 {
            return;
        }
        starts.push(self.marks.len());
        let arms = starts.windows(2).map(|arm| arm[0].min(arm[1])..arm[1].min(self.marks.len()));
        for arm in repeated_arms(arms, |at| self.marks[at].depth_change()) {
            self.marks[arm].fill(Mark::Aside);
        }
    }
}

impl HeaderIndex {
    pub(crate) fn of(text: &str, directives: &Directives, indent_at: &dyn Fn(usize) -> usize) -> Self {
        let Unexpanded { spans, marks } = Unexpanded::of(text, directives);
        let word = |at: usize| &text[spans[at].clone()];
        let mut index = Self::default();
        for at in
            (0..marks.len()).filter(|at| matches!(marks[*at], Mark::Name | Mark::Aside) && is_feature_word(word(*at)))
        {
            index.feature_words.push(spans[at].clone());
        }
        for directive in &directives.list {
            let DirectiveKind::Define(definition) = &directive.kind else { continue };
            index.macros.push((directive.span.clone(), definition.name.clone()));
            let features = definition.body.iter().filter(|word| is_feature_word(&word.text));
            index.feature_words.extend(features.map(|word| word.span.clone()));
        }
        let Ok(marks) = Marks::new(marks, &|at| indent_at(spans[at].start)) else { return index };
        let outline =
            Outline::of(&marks, &word, &[Part { tokens: 0..marks.len(), namespace: NamespacePath::default() }]);
        let mut declarators = FxHashSet::default();
        for item in outline.items {
            if item.class.is_some() {
                index.members.extend(item.names);
                continue;
            }
            for name in &item.names {
                index.by_name.entry(name.clone()).or_default().push(index.items.len());
            }
            // The project's own function of that name is no use of the toolkit's.
            declarators.extend(item.name_token.filter(|_| item.kind == ItemKind::Function).map(|at| spans[at].start));
            let first = item.tokens.start;
            if marks.at(first) == Mark::Name && marks.at(first + 1) == Mark::OpenRound && word(first) != "static_assert"
            {
                index.generators.push(index.items.len());
            }
            index.items.push(HeaderItem {
                kind: item.kind,
                span: spans[first].start..spans[item.tokens.end - 1].end,
                namespace: item.namespace,
                names: [item.names, item.owners].concat(),
            });
        }
        index.feature_words.retain(|word| !declarators.contains(&word.start));
        index.namespaces = outline.namespaces;
        index
    }

    /// The items that may declare `name`.
    pub fn named(&self, name: &str) -> &[usize] {
        self.by_name.get(name).map_or(&[], Vec::as_slice)
    }

    /// Each name with the items that may declare it.
    pub fn declared(&self) -> impl Iterator<Item = (&SmolStr, &[usize])> {
        self.by_name.iter().map(|(name, items)| (name, items.as_slice()))
    }

    /// Whether one of its classes may have a member of this name.
    pub fn has_member(&self, name: &str) -> bool {
        self.members.contains(name)
    }

    /// The names of the macro or item that holds `offset`.
    pub fn names_at(&self, offset: usize) -> &[SmolStr] {
        let last_macro = self.macros.partition_point(|(span, _)| span.start <= offset).checked_sub(1);
        if let Some((_, name)) = last_macro.map(|last| &self.macros[last]).filter(|(span, _)| span.contains(&offset)) {
            return std::slice::from_ref(name);
        }
        self.item_at(offset).map_or(&[], |item| &item.names)
    }

    fn item_at(&self, offset: usize) -> Option<&HeaderItem> {
        let last = self.items.partition_point(|item| item.span.start <= offset).checked_sub(1)?;
        Some(&self.items[last]).filter(|item| item.span.contains(&offset))
    }

    /// The names of the macros and items in which `name` stands. `text` is the header's.
    pub fn users_of(&self, name: &str, text: &str) -> Arc<[SmolStr]> {
        let search = || {
            let is_name_byte =
                |at: usize| text.as_bytes().get(at).is_some_and(|byte| byte.is_ascii_alphanumeric() || *byte == b'_');
            let mut users: Vec<SmolStr> = Vec::new();
            for offset in memchr::memmem::find_iter(text.as_bytes(), name) {
                if !is_name_byte(offset.wrapping_sub(1)) && !is_name_byte(offset + name.len()) {
                    users.extend_from_slice(self.names_at(offset));
                }
            }
            users.sort_unstable();
            users.dedup();
            Arc::from(users)
        };
        self.users.lock().unwrap_or_else(PoisonError::into_inner).entry(name.into()).or_insert_with(search).clone()
    }

    /// The device features that it names. `text` is the header's.
    pub fn mentions(&self, text: &str) -> &[Mention] {
        self.mentions.get_or_init(|| {
            let mut mentions = Vec::new();
            for span in &self.feature_words {
                let kinds = match &text[span.clone()] {
                    word if is_asm_keyword(word) => instructions_after(text, span.end),
                    word => vec![MentionKind::Builtin(word.into())],
                };
                let is_generic = |before: &str| ["typename", "class", "auto"].iter().any(|word| before.contains(word));
                let item = self.item_at(span.start);
                let may_depend_on_types = item.is_none_or(|item| {
                    is_generic(
                        &text
                            [item.span.start..text.floor_char_boundary(span.start.min(item.span.start + LONGEST_HEAD))],
                    )
                });
                mentions.extend(kinds.into_iter().map(|kind| Mention {
                    offset: span.start,
                    kind,
                    may_depend_on_types,
                }));
            }
            mentions
        })
    }
}

/// Of the `asm` statement whose keyword ends at `offset`.
fn instructions_after(text: &str, offset: usize) -> Vec<MentionKind> {
    let lexemes = Lexer::within(text, offset..text.len()).without_comments();
    let mut ptx = String::new();
    for lexeme in lexemes.skip_while(|lexeme| lexeme.kind == TokenKind::Name).skip(1) {
        match &text[lexeme.span] {
            ":" | "::" | ")" => break,
            literal if lexeme.kind == TokenKind::String => ptx.push_str(&string_content(literal).text),
            _ => return vec![MentionKind::ComposedAsm],
        }
    }
    let uses = uses_in(&ptx);
    uses.into_iter()
        .map(|found| MentionKind::Instruction { mnemonic: found.mnemonic.into(), operands: found.operands })
        .collect()
}
