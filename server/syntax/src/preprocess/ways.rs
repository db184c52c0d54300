//! Tells when two readings of a header are alike, without expanding them, so that one analysis serves both.

use std::cell::{LazyCell, OnceCell};
use std::path::Path;
use std::sync::{Arc, PoisonError};

use cuda_lsp_model::device;
use rustc_hash::{FxHashMap, FxHashSet};
use smol_str::SmolStr;

use super::digest::digest;
use super::expand::Expander;
use super::macros::Meaning;
use super::shape::{Notable, Shape};
use super::{Options, Place, Start, Unit, Visit};
use crate::{Source, TokenKind};

/// One reading of a file, with a digest of all that its analysis rests on.
pub struct Way<'a> {
    pub visit: &'a Visit,
    /// Equal for readings of the file, in any units, that see it alike.
    pub identity: u64,
    /// Whether its code uses any macro of the project's.
    pub uses_macros: bool,
}

/// What the preprocessor makes of one reading.
#[derive(Clone, Copy)]
struct Preprocessed {
    identity: u64,
    uses_macros: bool,
}

/// The macros of one reading, as far as they have been followed.
#[derive(Default)]
struct Followed {
    identity: Option<u64>,
    seen: FxHashSet<SmolStr>,
    pastes: bool,
}

struct Comparer<'u, 'a> {
    unit: &'u Unit<'a>,
    /// For each notable name that the project declares itself, a digest of the files that do.
    polyfills: FxHashMap<&'u str, u64>,
    by_route: FxHashMap<u64, &'u Visit>,
    preprocessed: FxHashMap<u64, Preprocessed>,
    headers_by_name: OnceCell<FxHashMap<&'u str, Vec<usize>>>,
    command: OnceCell<u64>,
    /// Of the cells that the unit's code rules out, and why.
    refusals: u64,
}

impl Unit<'_> {
    /// Every reading of the files that are wanted.
    pub fn ways(&self, is_wanted: impl Fn(&Path) -> bool) -> Vec<Way<'_>> {
        let mut comparer = LazyCell::new(|| self.comparer());
        let mut ways = Vec::new();
        for visit in self.readings().filter(|visit| is_wanted(&visit.source.path)) {
            // A source's own text is checked with that file, and compared with no other reading.
            let is_source = self.is_own_text_of_source(visit);
            ways.push(if is_source { Way { visit, identity: 0, uses_macros: false } } else { comparer.way(visit) });
        }
        ways
    }

    fn is_own_text_of_source(&self, visit: &Visit) -> bool {
        self.options.start == Start::Source && std::ptr::eq(visit, &self.visits[0])
    }

    fn comparer(&self) -> Comparer<'_, '_> {
        let mut polyfills: FxHashMap<&str, u64> = FxHashMap::default();
        for visit in &self.visits {
            for name in &self.notable(visit).declared {
                *polyfills.entry(name).or_default() ^= digest(visit.source.path.as_os_str());
            }
        }
        let refusals: Vec<_> = self.ruled_out.iter().map(|out| (out.source.path.as_os_str(), out.doubt)).collect();
        Comparer {
            unit: self,
            polyfills,
            by_route: self.readings().map(|visit| (visit.trail.route(), visit)).collect(),
            preprocessed: FxHashMap::default(),
            headers_by_name: OnceCell::new(),
            command: OnceCell::new(),
            refusals: digest((&self.viable, refusals)),
        }
    }

    /// The positions of its headers among the visits, by the names that they seem to declare.
    fn headers_by_name(&self) -> FxHashMap<&str, Vec<usize>> {
        let mut by_name: FxHashMap<&str, Vec<usize>> = FxHashMap::default();
        for (position, header) in self.visits.iter().enumerate().skip(1) {
            for name in shape_of(header).declared.keys() {
                by_name.entry(name).or_default().push(position);
            }
        }
        by_name
    }

    /// A digest of the files that it reads and of the macros that it is given.
    fn command(&self) -> u64 {
        let Options { defines, partial_defines, undefines, pre_include, .. } = self.options;
        let files = self.visits.iter().map(|visit| visit.source.path.as_os_str());
        digest((Vec::from_iter(files), defines, partial_defines, undefines, pre_include))
    }

    fn is_notable(&self, name: &str) -> bool {
        self.index.get(name).is_some_and(|entry| !entry.is_uneventful()) || !device::overloads(name).is_empty()
    }

    fn notable<'v>(&self, visit: &'v Visit) -> &'v Notable {
        let shape = shape_of(visit);
        shape.notable.get_or_init(|| {
            let mentioned: Vec<SmolStr> = shape.names.iter().filter(|name| self.is_notable(name)).cloned().collect();
            let is_declared = |name: &&SmolStr| shape.declared.contains_key(*name);
            Notable { declared: mentioned.iter().filter(is_declared).cloned().collect(), mentioned }
        })
    }
}

/// Stays the same while only the file's code is edited.
pub fn directives_digest(source: &Source) -> u64 {
    source.directives().digest
}

fn shape_of(visit: &Visit) -> &Shape {
    visit.source.directives().shape(&visit.source.text)
}

impl<'u> Comparer<'u, '_> {
    fn way(&mut self, visit: &'u Visit) -> Way<'u> {
        let own = self.preprocessed(visit);
        let identity =
            digest((self.unit.identity, self.refusals, own.identity, self.includers(visit), self.declarers(visit)));
        Way { visit, identity, uses_macros: own.uses_macros }
    }

    fn preprocessed(&mut self, visit: &Visit) -> Preprocessed {
        let route = visit.trail.route();
        if let Some(known) = self.preprocessed.get(&route) {
            return *known;
        }
        let mut identity = digest((visit.source.path.as_os_str(), &visit.presence));
        for arm in visit.conditionals.iter().flat_map(|conditional| &conditional.arms) {
            identity = digest((identity, &arm.presence));
        }
        for name in &self.unit.notable(visit).mentioned {
            identity = digest((identity, self.standing(name)));
        }
        let macros = self.macros(visit, identity);
        let found = Preprocessed { identity: digest((identity, macros)), uses_macros: macros.is_some() };
        self.preprocessed.insert(route, found);
        found
    }

    /// What decides whether a notable name is the toolkit's.
    fn standing(&self, name: &str) -> u64 {
        let unit = self.unit;
        let circumstance = match unit.index.get(name) {
            Some(_) if name.starts_with("cu") || name.starts_with("CU") => false,
            Some(entry) => unit.includes_library(entry.library),
            None => unit.has_foreign_headers(),
        };
        digest((self.polyfills.get(name), circumstance))
    }

    /// What the macros of its code mean, and the macros in those. `None` if it uses none. `arms` is a digest of
    /// which of its code is compiled.
    fn macros(&self, visit: &Visit, arms: u64) -> Option<u64> {
        let mut followed = Followed::default();
        let macros = shape_of(visit).names.iter().filter(|name| self.unit.macros.is_mentioned(name));
        self.follow(visit, macros, &mut followed);
        while followed.pastes {
            let before = followed.identity;
            let pasted = self.pasted_names(visit, digest((arms, before, &self.unit.viable)));
            self.follow(visit, pasted.iter(), &mut followed);
            followed.pastes = followed.identity != before;
        }
        followed.identity
    }

    fn follow<'n>(&self, visit: &Visit, names: impl Iterator<Item = &'n SmolStr>, followed: &mut Followed) {
        let unit = self.unit;
        let mut pending: Vec<SmolStr> = names.filter(|name| followed.seen.insert((*name).clone())).cloned().collect();
        while let Some(name) = pending.pop() {
            if self.polyfills.contains_key(name.as_str()) {
                followed.identity = Some(digest((followed.identity, self.standing(&name))));
            }
            if !unit.macros.is_mentioned(&name) {
                continue;
            }
            for place in self.places_to_ask(visit, &name) {
                for (meaning, presence) in unit.meanings(&name, place, &visit.presence) {
                    let Meaning::Defined(definition) = meaning else { continue };
                    let body = &definition.body;
                    followed.identity = Some(digest((followed.identity, &name, definition.identity, presence)));
                    followed.pastes |= body.windows(2).any(|pair| pair[1].text == "##" && pair[0].text != ",");
                    let inner = body.iter().filter(|word| word.kind == TokenKind::Name).map(|word| &word.text);
                    pending.extend(inner.filter(|name| followed.seen.insert((*name).clone())).cloned());
                }
            }
        }
    }

    /// These are written nowhere, so only an expansion tells them. One serves every reading with the same `macros`.
    fn pasted_names(&self, visit: &Visit, macros: u64) -> Arc<[SmolStr]> {
        let mut known = shape_of(visit).pasted.lock().unwrap_or_else(PoisonError::into_inner);
        let expand = || {
            let mut expander = Expander::for_code(self.unit);
            expander.pasted = Some(Vec::new());
            // The analysis reports an expansion that is refused.
            drop(expander.expand(self.unit.unexpanded(visit, 0..visit.source.text.len())));
            let mut names = expander.pasted.unwrap_or_default();
            names.sort();
            names.dedup();
            names.into()
        };
        known.entry(macros).or_insert_with(expand).clone()
    }

    /// The start of the reading's code, and the first code after each change of the macro within it.
    fn places_to_ask(&self, visit: &Visit, name: &str) -> Vec<Place> {
        let code_from = |time: u32| {
            let position = visit.segments.partition_point(|segment| segment.place.time < time);
            visit.segments.get(position).map(|segment| segment.place)
        };
        let Some(first) = code_from(0) else { return Vec::new() };
        let mut places = vec![first];
        places.extend(self.unit.macros.changes_after(name, first.time).map_while(code_from));
        places.dedup();
        places
    }

    /// The code of its includers that it leans on: what holds it, and what they declare for it beforehand.
    fn includers(&mut self, visit: &Visit) -> u64 {
        let names = &shape_of(visit).names;
        let mut identity = 0;
        for step in visit.trail.steps() {
            let Some(includer) = self.by_route.get(&step.outer.route()).copied() else { break };
            if step.enclosure().is_some() || shape_of(includer).declares_one_of(names, step.span.start) {
                identity = digest((identity, self.of_includer(includer), step.span.start));
            }
        }
        identity
    }

    /// No other source has this one's text, so its command tells it apart, which spares expanding all of it.
    fn of_includer(&mut self, includer: &Visit) -> u64 {
        if !self.unit.is_own_text_of_source(includer) {
            return self.preprocessed(includer).identity;
        }
        *self.command.get_or_init(|| self.unit.command())
    }

    /// A kernel's calls are followed into other headers, and their constants and types decide where it gets. So every
    /// header counts that declares one of its names.
    fn declarers(&mut self, visit: &Visit) -> u64 {
        let (unit, names) = (self.unit, &shape_of(visit).names);
        if !names.contains("__global__") {
            return 0;
        }
        let by_name = self.headers_by_name.get_or_init(|| unit.headers_by_name());
        let declarers: FxHashSet<usize> =
            names.iter().filter_map(|name| by_name.get(name.as_str())).flatten().copied().collect();
        let mut identity = 0;
        for other in declarers.into_iter().map(|position| &unit.visits[position]) {
            if other.source.serial != visit.source.serial {
                identity ^= self.preprocessed(other).identity;
            }
        }
        identity
    }
}
