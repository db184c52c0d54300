//! A run of expanded tokens with its outline, whose items are parsed on demand.

use std::hash::Hash;
use std::sync::{Arc, Mutex, PoisonError};

use cuda_lsp_model::{Certainty, Presence};
use rustc_hash::FxHashMap;

use super::ast::{At, Expression, Head, Statement};
use super::marks::{Mark, Marks};
use super::outline::{ItemKind, NamespacePath, Outline, Part, Tokens};
use super::parse;
use super::spelling::{Spelling, is_space_word};
use crate::limits::Refusal;
use crate::preprocess::Token;
use crate::{Source, TokenKind};

/// The values of a longer table are not parsed.
const LONGEST_TABLE: usize = 2000;

/// How many macros that we cannot see may stand before a declaration.
const MOST_UNSEEN_MACROS: usize = 2;

/// A tree, and the way from its nodes back to the tokens, which know their source, macro and cells.
pub struct Parsed<T> {
    pub tree: Arc<T>,
    pub positions: Arc<[u32]>,
}

impl<T> Clone for Parsed<T> {
    fn clone(&self) -> Self {
        Self { tree: self.tree.clone(), positions: self.positions.clone() }
    }
}

impl<T> Parsed<T> {
    pub fn token(&self, at: At) -> usize {
        self.positions[at as usize] as usize
    }
}

/// For each of the presences that some tokens have, its certainty in one cell. Cells that agree share a tree.
type Variant = Vec<Certainty>;

type Trees<T> = Answers<(usize, Variant), Option<Parsed<T>>>;

/// Each is worked out when it is first asked for. The files that include a header share those of its items.
struct Answers<K, V>(Mutex<FxHashMap<K, V>>);

impl<K: Hash + Eq, V: Clone> Answers<K, V> {
    fn new() -> Self {
        Self(Mutex::default())
    }

    fn get_or(&self, question: K, answer: impl FnOnce() -> V) -> V {
        let mut known = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        known.entry(question).or_insert_with(answer).clone()
    }
}

pub struct Code {
    pub tokens: Vec<Token>,
    pub outline: Outline,
    marks: Marks,
    has_asides: bool,
    presences: Answers<Tokens, Arc<[Presence]>>,
    heads: Trees<Head>,
    bodies: Trees<Statement>,
}

/// How surely the cell at hand has the tokens of a presence.
pub type Cell<'a> = &'a dyn Fn(&Presence) -> Certainty;

impl Code {
    /// `namespace` is the one in which the tokens stand.
    pub fn new(tokens: Vec<Token>, source: &Source, namespace: NamespacePath) -> Result<Self, Refusal> {
        let whole = Part { tokens: 0..tokens.len(), namespace };
        Self::of_parts(tokens, source, &[whole])
    }

    /// For tokens that are taken from several places of a file.
    pub fn of_parts(tokens: Vec<Token>, source: &Source, parts: &[Part]) -> Result<Self, Refusal> {
        let marks = tokens.iter().map(|token| Mark::of(token.kind, &token.text, token.is_aside)).collect();
        let marks = Marks::new(marks, &|at| source.indent_at(tokens[at].span().start))?;
        let outline = Outline::of(&marks, &|at| tokens[at].text.as_str(), parts);
        Ok(Self {
            tokens,
            outline,
            has_asides: marks.count(Mark::Aside) > 0,
            marks,
            presences: Answers::new(),
            heads: Answers::new(),
            bodies: Answers::new(),
        })
    }

    /// Empty past either end.
    #[inline]
    pub fn text(&self, at: usize) -> &str {
        self.tokens.get(at).map_or("", |token| &token.text)
    }

    pub fn before(&self, at: usize) -> &str {
        self.text(at.wrapping_sub(1))
    }

    pub fn is_name(&self, at: usize) -> bool {
        self.tokens.get(at).is_some_and(Token::is_name)
    }

    /// The closing partner of an opening bracket, or else the token itself.
    pub fn end_of(&self, at: usize) -> usize {
        self.marks.end_of(at)
    }

    /// The bracket that holds a token.
    pub fn parent(&self, at: usize) -> Option<usize> {
        self.marks.parent(at)
    }

    /// The tokens of `range` that no bracket within it holds, opening brackets included.
    pub fn top_level(&self, range: Tokens) -> impl Iterator<Item = usize> {
        std::iter::successors(Some(range.start), |at| Some(self.end_of(*at) + 1)).take_while(move |at| *at < range.end)
    }

    /// The token after the `>` that closes the `<` at `open`, or `open` if these are no template arguments.
    pub fn after_template_arguments(&self, open: usize) -> usize {
        self.marks.after_template_arguments(open, &|at| self.text(at))
    }

    /// The first token of the qualified name that ends at `name`, unless template arguments stand in it.
    pub fn qualified_start(&self, mut name: usize) -> usize {
        while self.before(name) == "::" {
            let is_qualifier =
                self.is_name(name.wrapping_sub(2)) && !matches!(self.before(name - 1), "void" | "return" | "else");
            if !is_qualifier {
                return name - 1;
            }
            name -= 2;
        }
        name
    }

    /// Whether an item's head parses as it stands, with no macro in it that we cannot see.
    pub fn is_head_whole(&self, item: usize) -> bool {
        let widest = |presence: &Presence| presence.best();
        let unseen = self.unseen_macro(&self.chosen(self.head_tokens(item), &widest));
        let is_kept = |head: Parsed<Head>| {
            unseen.is_none_or(|position| {
                head.positions.contains(&(self.chosen(self.head_tokens(item), &widest)[position] as u32))
            })
        };
        self.head(item, &widest).is_some_and(is_kept)
    }

    /// Whether a name stands where a declaration could put it. For text that does not parse.
    pub fn may_be_declared_at(&self, at: usize) -> bool {
        let starts_expression =
            matches!(self.before(at), "return" | "else" | "do" | "case" | "new" | "throw" | "sizeof" | "const");
        let follows_type =
            self.is_name(at.wrapping_sub(1)) && !starts_expression || matches!(self.before(at), "*" | "&" | "&&" | ">");
        let is_operand =
            matches!(self.before(at), "*" | "&") && matches!(self.before(at.wrapping_sub(1)), "=" | "return");
        self.is_name(at)
            && follows_type
            && !is_operand
            && matches!(self.text(at + 1), ";" | "," | "=" | "(" | ")" | "{" | "[" | ":" | ">")
    }

    /// The tokens of an item before its body.
    pub fn head_tokens(&self, item: usize) -> Tokens {
        let item = &self.outline.items[item];
        item.tokens.start..item.body.start
    }

    /// Where `word` stands in an item's head, outside all brackets.
    pub fn find_in_head(&self, item: usize, word: &str) -> Option<usize> {
        self.top_level(self.head_tokens(item)).find(|at| self.text(*at) == word)
    }

    /// What an item declares in a cell. `None` if the cell lacks it or it does not parse.
    pub fn head(&self, item: usize, cell: Cell) -> Option<Parsed<Head>> {
        let outlined = &self.outline.items[item];
        // An arm that repeats the head lies within the braces of the first.
        let has_repeated_head = outlined.kind == ItemKind::Function && self.has_asides(outlined.body.clone());
        let tokens = if has_repeated_head { outlined.tokens.clone() } else { self.head_tokens(item) };
        // A class's variables stand after its braces.
        let mut variant = self.variant(tokens.clone(), cell);
        if outlined.kind == ItemKind::Class {
            variant.extend(self.variant(outlined.body.end..outlined.tokens.end, cell));
        }
        self.heads.get_or((item, variant), || {
            let mut chosen = self.chosen(tokens, cell);
            if has_repeated_head {
                chosen.truncate(self.body_start(&chosen));
            }
            self.parse_head(item, chosen, cell)
        })
    }

    fn parse_head(&self, item: usize, mut chosen: Vec<usize>, cell: Cell) -> Option<Parsed<Head>> {
        let outlined = &self.outline.items[item];
        // The grammar has `template struct A<int>;` only without the keyword, as the instantiation of a variable.
        chosen.retain(|at| !(self.before(*at) == "template" && matches!(self.text(*at), "struct" | "class")));
        for _ in 0..=MOST_UNSEEN_MACROS {
            let (&first, &last) = chosen.first().zip(chosen.last())?;
            let mut spelling = Spelling::default();
            // Members have a grammar of their own.
            spelling.add(if outlined.class.is_some() { "struct _ {" } else { "namespace _ {" }, first);
            spelling.add_tokens(&self.tokens, &self.without_long_tables(&chosen));
            if outlined.kind != ItemKind::Declaration {
                spelling.add("{ }", last);
                spelling.add_tokens(&self.tokens, &self.chosen(outlined.body.end..outlined.tokens.end, cell));
            }
            spelling.add("} ;", last);
            if let Some(tree) = parse::head(&spelling) {
                return Some(Parsed { tree, positions: spelling.tokens.into() });
            }
            chosen.remove(self.unseen_macro(&chosen)?);
        }
        None
    }

    /// The position of a head's first word that is no keyword, if it can be a macro from a header that was not read.
    fn unseen_macro(&self, chosen: &[usize]) -> Option<usize> {
        let mut depth = 0;
        let position = chosen.iter().position(|at| {
            let word = self.text(*at);
            depth += word.matches('<').count() as i32 - word.matches('>').count() as i32;
            let is_specifier = matches!(
                word,
                "template" | "static" | "inline" | "extern" | "constexpr" | "friend" | "struct" | "class"
            );
            depth == 0 && self.is_name(*at) && !is_specifier && !is_space_word(word)
        })?;
        self.is_name(*chosen.get(position + 1)?).then_some(position)
    }

    fn without_long_tables(&self, chosen: &[usize]) -> Vec<usize> {
        let mut skipped = 0..0;
        let is_kept = |at: &usize| {
            if self.text(*at) == "{" && self.before(*at) == "=" && self.end_of(*at) - at > LONGEST_TABLE {
                skipped = at + 1..self.end_of(*at);
            }
            !skipped.contains(at)
        };
        chosen.iter().copied().filter(is_kept).collect()
    }

    /// The body of a function in a cell. `None` if the cell lacks it or it is too broken or too long to parse.
    pub fn body(&self, item: usize, cell: Cell) -> Option<Parsed<Statement>> {
        let outlined = self.outline.items.get(item).filter(|item| item.kind == ItemKind::Function)?;
        let key = (item, self.variant(outlined.body.clone(), cell));
        self.bodies.get_or(key, || self.parse_body(&self.chosen(outlined.body.clone(), cell)))
    }

    /// The same, with nothing in the blocks that hold none of the `wanted` tokens, which are in order.
    pub fn thinned_body(&self, item: usize, wanted: &[usize], cell: Cell) -> Option<Parsed<Statement>> {
        let body = self.outline.items[item].body.clone();
        if body.is_empty() || self.has_asides(body.clone()) {
            return self.body(item, cell);
        }
        let holds_wanted = |open: usize| {
            wanted.get(wanted.partition_point(|at| *at < open)).is_some_and(|at| *at <= self.end_of(open))
        };
        let next = |&at: &usize| match self.starts_block(at) && !holds_wanted(at) {
            true => Some(self.end_of(at).max(at + 1)),
            false => Some(at + 1),
        };
        self.parse_body(
            &self.chosen(std::iter::successors(Some(body.start), next).take_while(|at| *at < body.end), cell),
        )
    }

    /// Whether the token opens the block of an `if`, a loop or the like. What that declares is not seen outside it.
    fn starts_block(&self, at: usize) -> bool {
        let keyword = || self.parent(at.wrapping_sub(2)).map(|open| self.before(open));
        self.marks.at(at) == Mark::OpenBrace
            && match self.before(at) {
                "else" | "do" | "try" | ";" | ":" => true,
                ")" => matches!(keyword(), Some("if" | "constexpr" | "for" | "while" | "switch")),
                _ => false,
            }
    }

    fn parse_body(&self, chosen: &[usize]) -> Option<Parsed<Statement>> {
        let chosen = &chosen[self.body_start(chosen)..];
        let mut spelling = Spelling::default();
        spelling.add("void _ ( )", *chosen.first()?);
        spelling.add_tokens(&self.tokens, chosen);
        Some(Parsed { tree: parse::body(&spelling)?, positions: spelling.tokens.into() })
    }

    /// What stands in the parentheses at `open`, such as those of `__launch_bounds__`.
    pub fn arguments(&self, open: usize, cell: Cell) -> Option<Parsed<Vec<Expression>>> {
        let mut spelling = Spelling::default();
        spelling.add("auto _ = _", open);
        spelling.add_tokens(&self.tokens, &self.chosen(open..self.end_of(open) + 1, cell));
        spelling.add(";", open);
        Some(Parsed { tree: parse::arguments(&spelling)?, positions: spelling.tokens.into() })
    }

    fn has_asides(&self, tokens: Tokens) -> bool {
        self.has_asides && tokens.into_iter().any(|at| self.marks.at(at) == Mark::Aside)
    }

    /// The position among `chosen` of the brace that its last token closes.
    fn body_start(&self, chosen: &[usize]) -> usize {
        let mut depth = 0;
        for (position, at) in chosen.iter().enumerate().rev() {
            depth += i32::from(self.text(*at) == "}") - i32::from(self.text(*at) == "{");
            if depth <= 0 {
                return if self.text(*at) == "{" { position } else { 0 };
            }
        }
        0
    }

    /// The tokens that a cell may have. Of arms that do not nest, it must be sure of one to take another than the first.
    fn chosen(&self, tokens: impl Iterator<Item = usize>, cell: Cell) -> Vec<usize> {
        let is_chosen = |at: &usize| {
            let token = &self.tokens[*at];
            cell(&token.presence) >= if token.is_aside { Certainty::Likely } else { Certainty::Maybe }
        };
        let mut chosen = Vec::with_capacity(tokens.size_hint().0);
        chosen.extend(tokens.filter(is_chosen));
        // A macro may stand for either of two numbers. One is enough, since its presence keeps it from counting as known.
        let is_doubtful_number = |at: &usize| {
            self.tokens[*at].kind == TokenKind::Number && cell(&self.tokens[*at].presence) == Certainty::Maybe
        };
        chosen.dedup_by(|later, first| is_doubtful_number(first) && is_doubtful_number(later));
        chosen
    }

    fn variant(&self, tokens: Tokens, cell: Cell) -> Variant {
        self.presences(tokens).iter().map(cell).collect()
    }

    /// The different presences that some tokens have.
    pub fn presences(&self, tokens: Tokens) -> Arc<[Presence]> {
        let collect = || {
            let mut seen = rustc_hash::FxHashSet::default();
            let runs = self.tokens[tokens.clone()].chunk_by(|a, b| a.presence.is_same_as(&b.presence));
            runs.map(|run| &run[0].presence).filter(|presence| seen.insert(*presence)).cloned().collect()
        };
        self.presences.get_or(tokens.clone(), collect)
    }
}
