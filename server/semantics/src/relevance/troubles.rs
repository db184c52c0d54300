//! The cells in which a token gives a finding, if it means what the toolkit means by its spelling.

use std::cell::OnceCell;

use cuda_lsp_model::Presence;
use cuda_lsp_model::api::{Entry, Status};
use cuda_lsp_model::device::{self, DeviceFeature};
use cuda_lsp_syntax::cuda::{InlineAsm, ItemKind, is_asm_keyword};
use cuda_lsp_syntax::preprocess::Language;
use rustc_hash::{FxHashMap, FxHashSet};
use smol_str::SmolStr;

use super::choice::Purpose;
use crate::history::has_several_signatures;
use crate::lack::Lack;
use crate::program::Program;
use crate::qualified::{QualifiedNames, Spelled};
use crate::toolkit;

/// With more aliases and classes than this leading to a type, the file is taken to have it.
const MOST_ALIASES: usize = 96;

/// Generated code can have a new name on each line.
const MOST_REMEMBERED_WORDS: usize = 10_000;

#[derive(Clone)]
pub(super) struct Trouble {
    pub of_api: Option<Presence>,
    pub of_device: Option<Lack>,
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

pub(super) struct Troubles<'a> {
    program: &'a Program<'a>,
    purpose: Purpose,
    qualified: QualifiedNames<'a, 'a>,
    names: FxHashMap<&'a str, Trouble>,
    fields: FxHashMap<&'a str, FieldTrouble<'a>>,
    /// Every name in the file.
    words: OnceCell<FxHashSet<&'a str>>,
}

impl<'a> Troubles<'a> {
    pub fn new(program: &'a Program<'a>, purpose: Purpose) -> Self {
        let (names, fields, words) = Default::default();
        Self { program, purpose, qualified: QualifiedNames::new(program), names, fields, words }
    }

    pub fn asks_of_device(&self) -> bool {
        self.program.unit.options.language == Language::Cuda && self.purpose != Purpose::ApiUses
    }

    pub fn of_token(&mut self, at: usize) -> Trouble {
        let code = self.program.code();
        match code.text(at) {
            word if is_asm_keyword(word) => Trouble { of_api: None, of_device: self.of_asm(at) },
            word if matches!(code.before(at), "." | "->") => {
                Trouble { of_api: self.of_field(word, at), of_device: None }
            }
            word if let Some(Spelled { entry, .. }) = self.qualified.entry_at(at) => {
                Trouble { of_api: self.of_entry(entry), ..self.of_name(word) }
            }
            word if self.may_be_bare_field(word, at) => Trouble { of_api: self.of_field(word, at), of_device: None },
            word => self.of_unqualified(word, at),
        }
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
        if let Some(known) = self.names.get(word) {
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
        if self.names.len() < MOST_REMEMBERED_WORDS {
            self.names.insert(word, trouble.clone());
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

    pub fn has_word(&self, word: &str) -> bool {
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
    pub fn of_builtin(&self, word: &str, may_have: &dyn Fn(&str) -> bool) -> Option<Lack> {
        let mut lacks = Vec::new();
        for overloads in device::names_ending_in(word).iter().map(|name| device::overloads(name)) {
            // An overload for `float4` or `__nv_bfloat16` alone cannot be meant by code that has no such value.
            let may_be_meant = |overload: &DeviceFeature| {
                let mut types = overload.parameters.iter().flat_map(|parameter| parameter.split([' ', '*']));
                types
                    .find(|name| toolkit::size_of(name).is_some())
                    .is_none_or(|name| toolkit::spellings_with_element(name).any(may_have))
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
            if self.has_word(&name) || seen.len() > MOST_ALIASES {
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
}
