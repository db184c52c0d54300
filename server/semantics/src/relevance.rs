//! Which items are worth parsing and walking.
//!
//! A sound file names few things that its matrix lacks. This finds those tokens, and then by name alone every item that
//! may lead to one. It may take too many, which costs time. It decides nothing of what a name means.

use std::collections::BTreeSet;

use cuda_lsp_model::api::{Entry, Status};
use cuda_lsp_model::device::{self, DeviceFeature};
use cuda_lsp_model::{Certainty, Presence};
use cuda_lsp_syntax::cuda::{InlineAsm, Item, ItemKind, MentionKind, is_asm_keyword};
use cuda_lsp_syntax::preprocess::Language;
use rustc_hash::{FxHashMap, FxHashSet};
use smol_str::SmolStr;

use crate::catalog::Mentioned;
use crate::history::has_several_signatures;
use crate::lack::Lack;
use crate::program::Program;
use crate::qualified::{QualifiedNames, Spelled};
use crate::toolkit;

/// With more names than this leading to trouble in the headers, all names are taken to.
const MOST_HEADER_NAMES: usize = 96;

/// Generated code can have a new name on each line.
const MOST_REMEMBERED_WORDS: usize = 10_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Purpose {
    /// Only the uses of the API, without device features and launches.
    ApiUses,
    Findings,
    /// Hover and hints as well, which speak of names that give no finding.
    Editor,
}

#[derive(Clone, Default)]
pub(crate) struct Relevance {
    /// It is made by [`Self::of_names`], whose questions are also about the kernels' addresses.
    is_for_own_names: bool,
    /// The items of the file to walk from.
    pub roots: BTreeSet<usize>,
    /// The tokens of the file whose meaning is asked for.
    watched: FxHashSet<usize>,
    /// Those of them that may be names of the API.
    api_names: FxHashSet<usize>,
    /// Of those, the toolkit's names and `asm` statements, by their items.
    watched_by_item: FxHashMap<usize, Vec<usize>>,
    /// Of functions and classes that may lead to a watched token, or to trouble in a header.
    names: FxHashSet<SmolStr>,
    /// Those of them that may lead to a name of the API or a launch. The others matter only in cells with device trouble.
    names_for_every_cell: FxHashSet<SmolStr>,
    is_every_name_relevant: bool,
    /// The roots that have such a name or launch, or may lead to one.
    host_items: FxHashSet<usize>,
    /// Those with a launch or a device feature.
    items_with_more: FxHashSet<usize>,
    types_without_operators: FxHashSet<&'static str>,
    /// The cells in which some device feature of the file or its headers may fail. Only there are kernels followed.
    device_trouble: Option<Presence>,
    /// Some name may fail as soon as it is looked up, so code matters even where it cannot run.
    has_missing_names: bool,
}

impl Relevance {
    pub fn is_watched(&self, token: usize) -> bool {
        self.watched.contains(&token)
    }

    pub fn is_api_name(&self, token: usize) -> bool {
        self.api_names.contains(&token)
    }

    pub fn is_for_own_names(&self) -> bool {
        self.is_for_own_names
    }

    pub fn watched_in(&self, item: usize) -> &[usize] {
        self.watched_by_item.get(&item).map_or(&[], Vec::as_slice)
    }

    pub fn is_name_relevant(&self, name: &str) -> bool {
        self.is_every_name_relevant || self.names.contains(name)
    }

    pub fn is_relevant_in_every_cell(&self, name: &str) -> bool {
        self.is_every_name_relevant || self.names_for_every_cell.contains(name)
    }

    pub fn device_trouble(&self) -> Option<&Presence> {
        self.device_trouble.as_ref()
    }

    /// Whether an item may lead to a name of the API or a launch, and not just to device features.
    pub fn asks_of_every_cell(&self, item: usize) -> bool {
        self.is_every_name_relevant || self.has_api_name_or_launch(item)
    }

    /// Itself or through the names in it.
    pub fn has_api_name_or_launch(&self, item: usize) -> bool {
        self.host_items.contains(&item)
    }

    pub fn has_only_api_names(&self, item: usize) -> bool {
        self.host_items.contains(&item) && !self.has_launch_or_feature(item)
    }

    pub fn has_launch_or_feature(&self, item: usize) -> bool {
        self.items_with_more.contains(&item)
    }

    pub fn lacks_any_operator(&self) -> bool {
        !self.types_without_operators.is_empty()
    }

    /// For one of the 16-bit floats that the file names.
    pub fn lacks_operators_of(&self, name: &str) -> bool {
        self.types_without_operators.contains(name)
    }

    pub fn has_missing_names(&self) -> bool {
        self.has_missing_names
    }

    fn add_device_trouble(&mut self, cells: Presence) {
        let possible = cells.map(|cell| cell.is_possible().into());
        self.device_trouble = Some(self.device_trouble.as_ref().map_or(possible.clone(), |known| known.or(&possible)));
    }

    /// For questions about some names of the project's: the items that have one of them.
    pub fn of_names(program: &Program, is_wanted: impl Fn(&str) -> bool) -> Self {
        let (code, mut relevance) = (program.code(), Self { is_for_own_names: true, ..Self::default() });
        for token in (0..code.tokens.len()).filter(|at| code.is_name(*at) && is_wanted(code.text(*at))) {
            relevance.watched.insert(token);
            relevance.roots.extend(code.outline.item_at(token));
        }
        relevance
    }

    /// What holds for the file and its headers as a whole, without its tokens and items.
    fn of_whole_file(&self) -> Self {
        Self {
            names: self.names.clone(),
            names_for_every_cell: self.names_for_every_cell.clone(),
            is_every_name_relevant: self.is_every_name_relevant,
            types_without_operators: self.types_without_operators.clone(),
            device_trouble: self.device_trouble.clone(),
            has_missing_names: self.has_missing_names,
            ..Self::default()
        }
    }

    /// For the questions that the rules ask. An extract starts from what is known of its `whole` file.
    pub fn of_rules(program: &Program, purpose: Purpose, whole: Option<&Self>) -> Self {
        let mut search = Search {
            program,
            purpose,
            relevance: whole.map(Self::of_whole_file).unwrap_or_default(),
            troubles: FxHashMap::default(),
            fields: FxHashMap::default(),
            words: Default::default(),
        };
        let leading_items = search.own_tokens();
        if search.asks_of_device() && whole.is_none() {
            search.headers();
        }
        search.callers(leading_items);
        search.relevance
    }
}

/// The cells in which a name gives a finding, if it is the toolkit's.
#[derive(Clone)]
struct Trouble {
    of_api: Option<Presence>,
    of_device: Option<Lack>,
}

/// What the toolkit's fields of one name come to in this file.
struct FieldTrouble<'a> {
    /// The cells in which one has a history that its structure has not.
    by_itself: Presence,
    of_named_records: Vec<RecordTrouble<'a>>,
}

/// A field of a structure that the file names.
struct RecordTrouble<'a> {
    record: &'a str,
    cells: Presence,
}

/// The items whose callers matter too.
#[derive(Default)]
struct Leading {
    to_api_or_launch: Vec<usize>,
    to_device_feature: Vec<usize>,
}

struct Search<'a> {
    program: &'a Program<'a>,
    purpose: Purpose,
    relevance: Relevance,
    troubles: FxHashMap<&'a str, Trouble>,
    fields: FxHashMap<&'a str, FieldTrouble<'a>>,
    /// Every name in the file.
    words: std::cell::OnceCell<FxHashSet<&'a str>>,
}

impl<'a> Search<'a> {
    fn asks_of_device(&self) -> bool {
        self.program.unit.options.language == Language::Cuda && self.purpose != Purpose::ApiUses
    }

    fn own_tokens(&mut self) -> Leading {
        let code = self.program.code();
        let gpus = self.program.unit.matrix.presence(|cell| cell.arch.is_some());
        let mut leading = Leading::default();
        let qualified = QualifiedNames::new(self.program);
        for (at, token) in code.tokens.iter().enumerate() {
            let is_launch = toolkit::starts_launch(&token.text) || toolkit::is_shared_attribute(&token.text);
            let is_launch = is_launch && self.purpose != Purpose::ApiUses;
            if !is_launch && !token.is_name() {
                continue;
            }
            let trouble = match token.text.as_str() {
                word if is_asm_keyword(word) => Trouble { of_api: None, of_device: self.of_asm(at) },
                word if matches!(code.before(at), "." | "->") => {
                    Trouble { of_api: self.of_field(word, at), of_device: None }
                }
                word if let Some(Spelled { entry, .. }) = qualified.entry_at(at) => {
                    Trouble { of_api: self.of_entry(entry), ..self.of_name(word) }
                }
                word if self.may_be_bare_field(word, at) => {
                    Trouble { of_api: self.of_field(word, at), of_device: None }
                }
                word => self.of_unqualified(word, at),
            };
            let of_api = trouble.of_api.is_some_and(|cells| cells.and(&token.presence).is_possible());
            let lack = trouble.of_device.filter(|lack| lack.unbuilt.and(&token.presence).is_possible());
            // The host pass does not compile device code, so what it alone lacks is no trouble there.
            let is_in_device_code =
                || code.outline.item_at(at).is_some_and(|item| self.program.focus_item(item).is_for_device_only());
            let on_gpus = lack.as_ref().map(|lack| lack.unbuilt.and(&token.presence).and(&gpus));
            let is_lacking_on_gpus = on_gpus.as_ref().is_some_and(Presence::is_possible);
            let lack = lack.filter(|_| is_lacking_on_gpus || !is_in_device_code());
            let is_troubled = of_api || lack.is_some();
            let Some(item) = (is_troubled || is_launch).then(|| code.outline.item_at(at)).flatten() else { continue };
            self.relevance.roots.insert(item);
            self.relevance.host_items.extend((of_api || is_launch).then_some(item));
            self.relevance.items_with_more.extend((is_launch || lack.is_some()).then_some(item));
            self.relevance.api_names.extend(of_api.then_some(at));
            if is_troubled {
                self.relevance.watched.insert(at);
                self.relevance.watched_by_item.entry(item).or_default().push(at);
            }
            if let Some((lack, on_gpus)) = lack.as_ref().zip(on_gpus).filter(|_| is_lacking_on_gpus) {
                self.relevance.types_without_operators.extend(toolkit::narrow_float(&token.text));
                self.relevance.add_device_trouble(on_gpus);
                self.relevance.has_missing_names |= lack.undeclared.is_possible();
            }
            // A template's arguments matter to a name of the API only as those of a call or as what has a field.
            let may_be_dependent = code.text(at + 1) == "(" || matches!(code.before(at), "." | "->");
            let is_template = self.program.focus_item(item).is_template();
            if is_template && (is_launch || of_api && may_be_dependent) {
                leading.to_api_or_launch.push(item);
            }
            // An alias or a class hands its type on to whoever names it.
            let is_type = is_lacking_on_gpus && toolkit::narrow_float(&token.text).is_some();
            if is_type && code.outline.items[item].kind != ItemKind::Function
                || lack.is_some_and(|lack| is_template || lack.unbuilt != lack.undeclared)
            {
                leading.to_device_feature.push(item);
            }
        }
        leading
    }

    /// The toolkit has everyday names too, such as `min` and `all`, and most code means something else by them.
    fn of_unqualified(&mut self, word: &'a str, at: usize) -> Trouble {
        let (code, mut trouble) = (self.program.code(), self.of_name(word));
        if trouble.of_api.is_some() && self.program.unit.index.get(word).is_none() {
            let owner = code.before(at.wrapping_sub(1));
            let is_anothers = code.before(at) == "::" && (owner == "std" || owner.starts_with('>'));
            let is_own_function = code.before(at) != "::" && matches!(word, "min" | "max");
            trouble.of_api.take_if(|_| is_anothers || is_own_function);
        }
        let is_everyday = || word.bytes().all(|byte| byte.is_ascii_lowercase()) && !device::overloads(word).is_empty();
        trouble.of_device.take_if(|_| code.text(at + 1) != "(" && is_everyday());
        trouble
    }

    fn of_name(&mut self, word: &'a str) -> Trouble {
        if let Some(known) = self.troubles.get(word) {
            return known.clone();
        }
        let unit = self.program.unit;
        let mut entries = Vec::from_iter(unit.index.get(word));
        entries.extend(
            toolkit::bundled_namespaces(unit).filter_map(|namespace| unit.index.get(&format!("{namespace}::{word}"))),
        );
        let of_api = entries.into_iter().filter_map(|entry| self.of_entry(entry)).reduce(|all, one| all.or(&one));
        let trouble = Trouble {
            of_api,
            of_device: self
                .asks_of_device()
                .then(|| self.of_builtin(word, &|name| self.has_type(name)).or_else(|| self.of_operators(word)))
                .flatten(),
        };
        if self.troubles.len() < MOST_REMEMBERED_WORDS {
            self.troubles.insert(word, trouble.clone());
        }
        trouble
    }

    fn of_entry(&self, entry: &Entry) -> Option<Presence> {
        let matrix = self.program.unit.matrix;
        if has_several_signatures(entry) || entry.removed().is_some() {
            return Some(matrix.everywhere());
        }
        (!entry.is_uneventful()).then(|| {
            matrix.presence(|cell| !matches!(entry.status_at(cell.release), Status::Present | Status::Unknown))
        })
    }

    fn of_field(&mut self, field: &'a str, at: usize) -> Option<Presence> {
        if self.program.code().text(at + 1) == "(" {
            return None;
        }
        if !self.fields.contains_key(field) {
            self.fields.insert(field, self.field_trouble(field));
        }
        let mut cells = self.fields[field].by_itself.clone();
        for named in self.fields[field].of_named_records.iter().filter(|named| self.is_named_in_item(named.record, at))
        {
            cells = match self.purpose {
                Purpose::Editor => self.program.unit.matrix.everywhere(),
                Purpose::Findings | Purpose::ApiUses => cells.or(&named.cells),
            };
        }
        Some(cells).filter(Presence::is_possible)
    }

    /// Fields have everyday names such as `x` and `type`, so only those count that this file can mean.
    fn field_trouble(&self, field: &str) -> FieldTrouble<'a> {
        let (index, matrix) = (self.program.unit.index, self.program.unit.matrix);
        let mut found = FieldTrouble { by_itself: matrix.nowhere(), of_named_records: Vec::new() };
        for entry in self.program.fields_named(field) {
            let Some((owner, _)) = entry.name.rsplit_once('.') else { continue };
            let mut path = owner.split('.');
            let record = path.next().unwrap_or(owner);
            // The `x` of `clusterDim.x` cannot be had without naming `clusterDim`.
            if !path.all(|outer_field| self.has_word(outer_field)) {
                continue;
            }
            let all_cells = || self.of_entry(entry).unwrap_or_else(|| matrix.nowhere());
            if toolkit::size_of(record).is_none() && self.has_word(record) {
                found.of_named_records.push(RecordTrouble { record, cells: all_cells() });
            }
            // Where it came or went with its structure, the finding is on the name of that.
            let own_cells = match index.get(owner).filter(|owner| owner.removed() == entry.removed()) {
                Some(owner) if owner.status == entry.status => continue,
                Some(owner) => matrix.presence(|cell| {
                    let status = entry.status_at(cell.release);
                    !matches!(status, Status::Present | Status::Unknown) && status != owner.status_at(cell.release)
                }),
                None => all_cells(),
            };
            found.by_itself = found.by_itself.or(&own_cells);
        }
        found
    }

    /// A field has no `.` before it in `offsetof`, after its structure's name, and in a method of a derived class.
    fn may_be_bare_field(&self, word: &str, at: usize) -> bool {
        let (index, code) = (self.program.unit.index, self.program.code());
        if self.program.fields_named(word).next().is_none() || index.get(word).is_some() {
            return false;
        }
        let item = code.outline.item_at(at).map(|item| &code.outline.items[item]);
        code.before(at) == "::"
            || code.parent(at).is_some_and(|open| code.before(open) == "offsetof")
            || item.is_some_and(|item| item.class.is_some() || !item.owners.is_empty())
    }

    fn is_named_in_item(&self, record: &str, at: usize) -> bool {
        /// So that the search stays linear in a huge function.
        const FURTHEST: usize = 4000;
        let code = self.program.code();
        let is_named = |item: usize| {
            (code.outline.items[item].tokens.start.max(at.saturating_sub(FURTHEST))..at)
                .any(|at| code.text(at) == record)
        };
        code.outline.item_at(at).is_some_and(is_named)
    }

    fn has_word(&self, word: &str) -> bool {
        let code = self.program.code();
        self.words
            .get_or_init(|| {
                code.tokens.iter().filter(|token| token.is_name()).map(|token| token.text.as_str()).collect()
            })
            .contains(word)
            || self.program.extract.is_some_and(|extract| extract.file.has_word(word))
    }

    fn of_asm(&self, keyword: usize) -> Option<Lack> {
        let asm = InlineAsm::at(self.program.code(), keyword).filter(|_| self.asks_of_device())?;
        let lacks = asm.uses.iter().filter_map(|one| self.program.lacks.instruction(&one.mnemonic, one.operands));
        let unbuilt = lacks.map(|lack| lack.unbuilt).reduce(|all, one| all.or(&one))?;
        Some(Lack { unbuilt, undeclared: self.program.unit.matrix.nowhere() })
    }

    /// `may_have` tells whether the code can have a value of one of the toolkit's types.
    fn of_builtin(&self, word: &str, may_have: &dyn Fn(&str) -> bool) -> Option<Lack> {
        let mut lacks = Vec::new();
        for overloads in device::names_ending_in(word).iter().map(|name| device::overloads(name)) {
            // An overload for `float4` or `__nv_bfloat16` alone cannot be meant by code that has no such value.
            let may_be_meant = |overload: &DeviceFeature| {
                let mut types = overload.parameters.iter().flat_map(|parameter| parameter.split([' ', '*']));
                types
                    .find(|name| toolkit::size_of(name).is_some())
                    .is_none_or(|name| toolkit::spellings(name).any(may_have))
            };
            for overload in overloads {
                let lack = self.program.lacks.overload(overload);
                if lack.unbuilt.is_possible() && may_be_meant(overload) {
                    lacks.push(lack);
                }
            }
            lacks.push(self.program.lacks.overloads(&overloads.iter().collect::<Vec<_>>()));
        }
        lacks.into_iter().reduce(Lack::or).filter(|lack| lack.unbuilt.is_possible())
    }

    /// Whether the file names a type, or an alias or class of a header's that leads to it.
    fn has_type(&self, name: &str) -> bool {
        let (mut seen, mut pending) = (FxHashSet::default(), vec![SmolStr::from(name)]);
        while let Some(name) = pending.pop() {
            if self.has_word(&name) || seen.len() > MOST_HEADER_NAMES {
                return true;
            }
            for (header, user) in self.program.users_in_headers(&name) {
                let index = header.index();
                let is_type = index.named(&user).iter().all(|item| index.items[*item].kind != ItemKind::Function);
                if is_type && seen.insert(user.clone()) {
                    pending.push(user);
                }
            }
        }
        false
    }

    /// For the name of a 16-bit float: where one of its operators or constructors is missing.
    fn of_operators(&self, word: &str) -> Option<Lack> {
        let name = toolkit::narrow_float(word)?;
        let operators = device::operators().filter(|operator| operator.parameters.first() == Some(&name));
        operators
            .chain(device::conversions_to(name))
            .map(|operator| self.program.lacks.overload(operator))
            .reduce(Lack::or)
    }

    /// A header reports what may fail in it. Its includer hears only of what certainly does.
    fn headers(&mut self) {
        let code = self.program.code();
        let has_code = |item: &Item| item.kind == ItemKind::Function || code.text(item.tokens.start) == "template";
        if !code.outline.items.iter().any(has_code) {
            return;
        }
        let mut pending: Vec<SmolStr> = Vec::new();
        let (unit, focus) = (self.program.unit, self.program.focus.visit);
        for (mention, places) in self.program.catalog.mentions(unit) {
            let mut places = places.iter().filter(|place| place.visit != focus).peekable();
            let Some(lacking) = places.peek().and_then(|_| self.of_mention(mention)) else { continue };
            let certain = lacking.and(&mention.presence).and(&unit.viable);
            if certain.best() < Certainty::Yes {
                continue;
            }
            self.relevance.add_device_trouble(certain.map(|cell| (cell == Certainty::Yes).into()));
            self.relevance.has_missing_names |= matches!(mention.kind, MentionKind::Builtin(_));
            let mut names = FxHashSet::default();
            for place in places {
                names.extend(unit.visits[place.visit].source.index().names_at(place.offset));
                if names.len() > MOST_HEADER_NAMES + 1 {
                    break;
                }
            }
            pending.extend(names.into_iter().cloned());
        }
        while let Some(name) = pending.pop() {
            if name.starts_with("operator") || self.relevance.names.len() > MOST_HEADER_NAMES {
                self.relevance.is_every_name_relevant = true;
                return;
            }
            if self.relevance.names.insert(name.clone()) {
                pending.extend(self.program.users_in_headers(&name).into_iter().map(|(_, user)| user));
            }
        }
    }

    /// The cells that lack what a header mentions, as far as the file can make that matter.
    fn of_mention(&self, mention: &Mentioned) -> Option<Presence> {
        match &mention.kind {
            MentionKind::Instruction { mnemonic, operands } => {
                Some(self.program.lacks.instruction(mnemonic, *operands)?.unbuilt)
            }
            MentionKind::ComposedAsm => Some(self.program.unit.matrix.presence(|cell| cell.arch.is_some())),
            MentionKind::Builtin(word) => {
                let is_declared = || self.program.places_in_headers(word).next().is_some();
                let is_polyfill = device::overloads(word).len() == 1 && is_declared();
                let may_have = |name: &str| mention.may_depend_on_types && self.has_word(name);
                Some(self.of_builtin(word, &may_have).filter(|_| !is_polyfill)?.unbuilt)
            }
        }
    }

    /// Adds the items of the file that name a leading item or a relevant name, and those that name these.
    fn callers(&mut self, leading: Leading) {
        let (code, relevance) = (self.program.code(), &mut self.relevance);
        let is_any_leading = !leading.to_api_or_launch.is_empty() || !leading.to_device_feature.is_empty();
        if !is_any_leading && relevance.names.is_empty() && !relevance.is_every_name_relevant {
            return;
        }
        let mut users: FxHashMap<&str, Vec<usize>> = FxHashMap::default();
        for (at, token) in code.tokens.iter().enumerate().filter(|(_, token)| token.is_name()) {
            if relevance.names.contains(&token.text) || !code.outline.named(&token.text).is_empty() {
                users.entry(&token.text).or_default().extend(code.outline.item_at(at));
            }
        }
        // Gives the items that lead to one of `pending` or of `names`, and adds the names by which they can be reached.
        let mut spread = |mut pending: Vec<usize>, names: &mut FxHashSet<SmolStr>| {
            pending.extend(names.iter().flat_map(|name| users.remove(name.as_str()).unwrap_or_default()));
            let mut items = FxHashSet::default();
            while let Some(position) = pending.pop() {
                for name in if items.insert(position) { self.program.focus_item(position).ways_in() } else { vec![] } {
                    relevance.is_every_name_relevant |= code.outline.items[position].is_free_operator();
                    pending.extend(users.remove(name.as_str()).unwrap_or_default());
                    names.insert(name);
                }
            }
            items
        };
        let for_every_cell = spread(leading.to_api_or_launch, &mut relevance.names_for_every_cell);
        relevance.names.extend(relevance.names_for_every_cell.iter().cloned());
        relevance.roots.extend(spread(leading.to_device_feature, &mut relevance.names));
        relevance.roots.extend(&for_every_cell);
        relevance.host_items.extend(for_every_cell);
        if self.relevance.is_every_name_relevant {
            let has_code = |position: &usize| {
                code.outline.items[*position].kind == ItemKind::Function
                    || code.text(code.outline.items[*position].tokens.start) == "template"
            };
            self.relevance.roots.extend((0..code.outline.items.len()).filter(has_code));
        }
    }
}
