//! One file's code, with the items of its headers at hand. A header's item is expanded when its name is first asked for.

use std::cell::{OnceCell, RefCell};
use std::rc::Rc;
use std::sync::Arc;

use cuda_lsp_model::api::Entry;
use cuda_lsp_syntax::Source;
use cuda_lsp_syntax::cuda::{Code, Item, ItemKind, NamespacePath, Outline};
use cuda_lsp_syntax::preprocess::{Unit, Visit};
use rustc_hash::{FxHashMap, FxHashSet};
use smol_str::SmolStr;

use crate::catalog::{Catalog, HeaderPlace};
use crate::clauses::is_delimiter;
use crate::extract::Extract;
use crate::lack::Lacks;
use crate::library_names::never_returns;
use crate::values::digest;

/// A name that the headers declare more often than this is unknown, which bounds the work of one lookup.
const MOST_HEADER_ITEMS: usize = 64;

/// Expanded code: the whole file in focus, or one item of a header.
pub(crate) struct Excerpt {
    /// 0 for the file in focus.
    pub id: usize,
    /// Indexes [`Unit::visits`].
    pub visit: usize,
    pub code: Arc<Code>,
    /// For a header's item, where it stands in the order of this unit.
    order: Option<u32>,
}

impl Excerpt {
    pub fn is_focus(&self) -> bool {
        self.id == 0
    }

    /// Orders the tokens of all excerpts as the compiler meets them.
    pub fn order(&self, token: usize) -> impl Ord + Copy + use<> {
        let (place, offset) = self.code.tokens[token].order();
        // The tokens of one macro's body share an offset.
        (self.order.unwrap_or(place), offset, token)
    }
}

/// A token of some excerpt.
#[derive(Clone)]
pub(crate) struct Site {
    pub excerpt: Rc<Excerpt>,
    pub token: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) struct ItemId {
    pub excerpt: usize,
    pub item: usize,
}

#[derive(Clone)]
pub(crate) struct ItemRef {
    pub excerpt: Rc<Excerpt>,
    pub position: usize,
}

impl ItemRef {
    pub fn id(&self) -> ItemId {
        ItemId { excerpt: self.excerpt.id, item: self.position }
    }

    pub fn code(&self) -> &Code {
        &self.excerpt.code
    }

    pub fn item(&self) -> &Item {
        &self.code().outline.items[self.position]
    }

    /// Another item of the same excerpt.
    pub fn sibling(&self, position: usize) -> Self {
        Self { excerpt: self.excerpt.clone(), position }
    }

    /// For a class, the items between its own braces.
    pub fn members(&self) -> impl Iterator<Item = &Item> {
        let later = self.code().outline.items.iter().skip(self.position + 1);
        let inner = later.take_while(|member| member.tokens.end <= self.item().tokens.end);
        inner.filter(|member| member.class == Some(self.position))
    }

    pub fn says(&self, word: &str) -> bool {
        self.code().find_in_head(self.position, word).is_some()
    }

    pub fn never_returns(&self) -> bool {
        let code = self.code();
        let is_mark = |at: usize| matches!(code.text(at), "noreturn" | "__noreturn__" | "_Noreturn");
        code.head_tokens(self.position).any(is_mark) || self.ends_in_exit()
    }

    /// Whether it is a plain function whose last statement ends the program or throws, with no `return` before that.
    fn ends_in_exit(&self) -> bool {
        let (item, body) = (self.item(), &self.code().tokens[self.item().body.clone()]);
        let is_plain = item.kind == ItemKind::Function && item.class.is_none() && !item.is_template;
        let ([earlier @ .., _semicolon, close], true) = (body, is_plain) else { return false };
        let last = earlier.rsplit(is_delimiter).next().unwrap_or_default();
        let word = last.iter().find(|token| !matches!(token.text.as_str(), "std" | "::"));
        word.is_some_and(|word| (word.text == "throw" || never_returns(&word.text)) && word.presence == close.presence)
            && !earlier.iter().any(|token| token.text == "return")
    }

    /// `constexpr` counts, since the build may let device code call such a function.
    pub fn is_marked_for_device(&self) -> bool {
        self.says("__global__") || self.says("__device__") || self.says("constexpr")
    }

    pub fn is_for_device_only(&self) -> bool {
        self.says("__global__") || self.says("__device__") && !self.says("__host__")
    }

    /// The names by which other items can lead into it. A kernel or host function that is no template has none, as it is
    /// compiled whoever calls it.
    pub fn ways_in(&self) -> Vec<SmolStr> {
        let item = self.item();
        if item.kind == ItemKind::Function && !self.is_template() && !self.says("__device__") && !self.says("constexpr")
        {
            return Vec::new();
        }
        let class_names = item.class.iter().flat_map(|class| &self.code().outline.items[*class].names);
        item.names.iter().chain(&item.owners).chain(class_names).cloned().collect()
    }

    /// Itself or through a class around it.
    pub fn is_template(&self) -> bool {
        let items = &self.code().outline.items;
        let mut outwards = std::iter::successors(Some(self.position), |position| items[*position].class);
        outwards.any(|position| items[position].is_template)
    }
}

pub(crate) struct Program<'a> {
    pub unit: &'a Unit<'a>,
    pub catalog: &'a Catalog,
    pub lacks: Lacks<'a>,
    pub focus: Rc<Excerpt>,
    /// Set if `focus` holds only some of the file's items.
    pub extract: Option<Extract<'a>>,
    excerpts: RefCell<FxHashMap<HeaderPlace, Option<Rc<Excerpt>>>>,
    named: RefCell<FxHashMap<SmolStr, Option<Rc<[ItemRef]>>>>,
    launched: OnceCell<FxHashSet<SmolStr>>,
    used: OnceCell<FxHashSet<SmolStr>>,
    /// The digests of their names.
    declarators: OnceCell<FxHashSet<u64>>,
    namespaces: RefCell<FxHashMap<SmolStr, Rc<[NamespacePath]>>>,
}

impl<'a> Program<'a> {
    /// `focus` indexes [`Unit::visits`], and `code` is that file's.
    pub fn new(unit: &'a Unit<'a>, catalog: &'a Catalog, focus: usize, code: Code) -> Self {
        Self {
            unit,
            catalog,
            lacks: Lacks::of(unit.matrix),
            focus: Rc::new(Excerpt { id: 0, visit: focus, code: code.into(), order: None }),
            extract: None,
            excerpts: RefCell::default(),
            named: RefCell::default(),
            launched: OnceCell::new(),
            used: OnceCell::new(),
            declarators: OnceCell::new(),
            namespaces: RefCell::default(),
        }
    }

    /// That of the whole file, even for an extract. Only the names in it are up to date.
    pub fn file_outline(&self) -> &Outline {
        self.extract.map_or(&self.code().outline, |extract| &extract.file.outline)
    }

    pub fn file_length(&self) -> usize {
        self.extract.map_or(self.code().tokens.len(), |extract| extract.file.tokens.len())
    }

    /// Whether an item of the file, or a member of one of its classes, may declare `name`.
    pub fn is_declared_in_file(&self, name: &str) -> bool {
        !self.file_outline().named(name).is_empty()
    }

    /// Whether `name` stands in an item of the file that does not itself declare it.
    pub fn has_user_in_file(&self, name: &str) -> bool {
        let collect = || {
            let (code, mut used) = (self.code(), FxHashSet::default());
            for (at, token) in code.tokens.iter().enumerate().filter(|(_, token)| token.is_name()) {
                let declaring = code.outline.named(&token.text);
                let is_other = |item: usize| declaring.binary_search(&item).is_err();
                if !declaring.is_empty() && code.outline.item_at(at).is_some_and(is_other) {
                    used.insert(token.text.clone());
                }
            }
            used
        };
        self.used.get_or_init(collect).contains(name)
    }

    pub fn code(&self) -> &Code {
        &self.focus.code
    }

    pub fn focus_item(&self, position: usize) -> ItemRef {
        ItemRef { excerpt: self.focus.clone(), position }
    }

    pub fn source_of(&self, excerpt: &Excerpt) -> &'a Source {
        &self.unit.visits[excerpt.visit].source
    }

    /// Every file of the unit but the one in focus.
    pub fn headers(&self) -> impl Iterator<Item = &'a Visit> {
        self.unit.includable().filter(|(visit, _)| *visit != self.focus.visit).map(|(_, header)| header)
    }

    /// The items of other files than the one in focus that may declare `name`.
    pub fn places_in_headers(&self, name: &str) -> impl Iterator<Item = HeaderPlace> {
        self.outside_focus(self.catalog.declaring(self.unit, name))
    }

    fn outside_focus(&self, places: &'a [HeaderPlace]) -> impl Iterator<Item = HeaderPlace> {
        places.iter().copied().filter(|place| place.visit != self.focus.visit)
    }

    /// The macros and items of other files in which `name` stands, each with its file.
    pub fn users_in_headers(&self, name: &str) -> Vec<(&'a Source, SmolStr)> {
        let mut found = Vec::new();
        for users in self.catalog.users(self.unit, name).iter().filter(|users| users.visit != self.focus.visit) {
            let source = &*self.unit.visits[users.visit].source;
            found.extend(users.names.iter().map(|user| (source, user.clone())));
        }
        found
    }

    /// The items outside classes that may declare `name`. `None` if there are too many to tell.
    pub fn items_named(&self, name: &str) -> Option<Rc<[ItemRef]>> {
        if let Some(known) = self.named.borrow().get(name) {
            return known.clone();
        }
        let found = self.find_items(name).map(Rc::from);
        self.named.borrow_mut().insert(name.into(), found.clone());
        found
    }

    fn find_items(&self, name: &str) -> Option<Vec<ItemRef>> {
        let mut places: Vec<HeaderPlace> = self.places_in_headers(name).take(MOST_HEADER_ITEMS + 1).collect();
        if crate::history::has_history(self.unit.index, name) {
            places.extend(self.generators_of(name));
        }
        if places.is_empty() && !self.is_declared_in_file(name) && self.is_launched(name) {
            // A macro may have pasted the kernel's name together.
            places.extend(self.outside_focus(self.catalog.generators(self.unit)).take(MOST_HEADER_ITEMS));
        }
        if places.len() > MOST_HEADER_ITEMS {
            return None;
        }
        let others = self.extract.iter().flat_map(|extract| extract.others_named(name));
        places.extend(others.map(|item| HeaderPlace { visit: self.focus.visit, item }));
        let mut excerpts: Vec<Rc<Excerpt>> = places.into_iter().filter_map(|place| self.excerpt(place)).collect();
        excerpts.sort_by_key(|excerpt| excerpt.id);
        excerpts.dedup_by_key(|excerpt| excerpt.id);
        excerpts.push(self.focus.clone());
        let mut items = Vec::new();
        for excerpt in excerpts {
            let outline = &excerpt.code.outline;
            let outside_classes =
                outline.named(name).iter().filter(|position| outline.items[**position].class.is_none());
            items.extend(outside_classes.map(|position| ItemRef { excerpt: excerpt.clone(), position: *position }));
        }
        Some(items)
    }

    fn is_launched(&self, name: &str) -> bool {
        let code = self.code();
        let collect = || {
            (1..code.tokens.len())
                .filter(|at| code.text(*at) == "<<<")
                .map(|at| code.tokens[at - 1].text.clone())
                .collect()
        };
        self.launched.get_or_init(collect).contains(name)
    }

    /// The calls of macros in the headers that may declare `name`, as loaders and polyfills are often written.
    fn generators_of(&self, name: &str) -> Vec<HeaderPlace> {
        let generators = self.catalog.generators(self.unit);
        if generators.is_empty() {
            return Vec::new();
        }
        let mut macros = self.users_in_headers(name);
        macros.retain(|(_, user)| self.unit.has_macro(user));
        let may_declare = |place: &HeaderPlace| {
            let source = &self.unit.visits[place.visit].source;
            let text = &source.text[source.index().items[place.item].span.clone()];
            text.contains(name) || macros.iter().any(|(_, generator)| text.starts_with(generator.as_str()))
        };
        self.outside_focus(generators).filter(may_declare).collect()
    }

    fn excerpt(&self, place: HeaderPlace) -> Option<Rc<Excerpt>> {
        let mut excerpts = self.excerpts.borrow_mut();
        let id = excerpts.len() + 1;
        let expand = || {
            let visit = &self.unit.visits[place.visit];
            let (code, order) = match self.extract.filter(|_| place.visit == self.focus.visit) {
                Some(extract) => (extract.code_of_other(place.item, &visit.source)?.into(), None),
                None => {
                    let order = visit.order_of(&visit.source.index().items[place.item].span);
                    (Code::of_header_item(self.unit, place.visit, place.item)?, Some(order))
                }
            };
            Some(Rc::new(Excerpt { id, visit: place.visit, code, order }))
        };
        excerpts.entry(place).or_insert_with(expand).clone()
    }

    /// The fields of this name, in the toolkit's structures that the unit may have.
    pub fn fields_named(&self, name: &str) -> impl Iterator<Item = &'a Entry> {
        let unit = self.unit;
        unit.index.fields_named(name, |library| unit.includes_library(library))
    }

    /// Whether `name` stands anywhere in the file where a declaration could put it.
    pub fn may_be_local(&self, name: &str) -> bool {
        let code = self.code();
        let collect = || {
            let is_declared =
                |at: &usize| code.may_be_declared_at(*at) && (code.text(at + 1) != "(" || code.is_name(at - 1));
            (0..code.tokens.len()).filter(is_declared).map(|at| digest(code.text(at))).collect()
        };
        self.declarators.get_or_init(collect).contains(&digest(name))
    }

    /// The namespaces whose own name is `name`.
    pub fn namespaces_named(&self, name: &str) -> Rc<[NamespacePath]> {
        let collect = || {
            let of_headers = self.catalog.namespaces(self.unit, name);
            let mut found: Vec<NamespacePath> = Vec::new();
            for path in self.file_outline().namespaces.iter().chain(of_headers) {
                if path.last().is_some_and(|last| last.name == name) && !found.contains(path) {
                    found.push(path.clone());
                }
            }
            Rc::from(found)
        };
        self.namespaces.borrow_mut().entry(name.into()).or_insert_with(collect).clone()
    }
}
