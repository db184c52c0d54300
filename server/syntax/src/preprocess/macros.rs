//! Every `#define` and `#undef` of a unit, in order, so that a name can be looked up as of any place.

use std::ops::RangeInclusive;
use std::sync::Arc;

use cuda_lsp_model::{Certainty, Presence};
use rustc_hash::FxHashMap;
use smol_str::SmolStr;

use super::Place;
use super::branches::{Branch, Branches};
use super::digest::digest;
use super::directive::Macro;

/// More definitions than this in doubt at once leave the rest unknown.
const MOST_MEANINGS: usize = 24;

#[derive(Clone)]
pub(super) enum Meaning {
    Defined(Arc<Macro>),
    Undefined,
    /// The code does not say: the toolkit or the build may define it.
    Unknown,
}

struct Event {
    place: Place,
    meaning: Meaning,
    /// That of the history, up to this event.
    identity: u64,
}

struct History {
    /// When the code first defined the name, even in an arm that no cell takes.
    owned_from: u32,
    events: Vec<Event>,
    /// Equal in other units whose events so far are the same.
    identity: u64,
}

/// Definitions that read the same are one meaning.
fn add(meanings: &mut Vec<(Meaning, Presence)>, meaning: &Meaning, presence: Presence) {
    let is_same = |other: &Meaning| matches!((other, meaning), (Meaning::Defined(a), Meaning::Defined(b)) if a.identity == b.identity);
    match meanings.iter_mut().find(|(other, _)| is_same(other)) {
        Some((_, known)) => *known = known.or(&presence),
        None if presence.best() > Certainty::No => meanings.push((meaning.clone(), presence)),
        None => {}
    }
}

/// For each `#if`, by when it came: the arm from which on all, up to an `#else`, define or undefine a name.
#[derive(Default)]
struct SettledArms(FxHashMap<(u64, u32), usize>);

impl SettledArms {
    /// Takes arms last first. True once every arm of that `#if` is among them.
    fn add(&mut self, arm: &Branch) -> bool {
        let conditional = (arm.conditional, arm.opened);
        let joins = arm.is_else || self.0.get(&conditional) == Some(&(arm.position + 1));
        self.0.extend(joins.then_some((conditional, arm.position)));
        joins && arm.position == 0
    }
}

#[derive(Default)]
pub(super) struct Macros(FxHashMap<SmolStr, History>);

impl Macros {
    /// A name that the code defines under some condition is taken to be undefined where that fails.
    pub fn own(&mut self, name: &SmolStr, time: u32) {
        self.0.entry(name.clone()).or_insert(History { owned_from: time, events: Vec::new(), identity: 1 });
    }

    pub fn record(&mut self, name: &SmolStr, place: Place, meaning: Meaning, branches: &Branches) {
        let history =
            self.0.entry(name.clone()).or_insert(History { owned_from: u32::MAX, events: Vec::new(), identity: 2 });
        let definition = if let Meaning::Defined(definition) = &meaning { Some(definition.identity) } else { None };
        // One outside every condition hides all before it.
        let before = if place.branch == 0 { u64::from(history.owned_from == u32::MAX) } else { history.identity };
        history.identity =
            digest((before, definition, matches!(meaning, Meaning::Unknown), branches.get(place.branch).identity));
        history.events.push(Event { place, meaning, identity: history.identity });
    }

    /// The identity of its history, and when that last changed.
    pub fn state(&self, name: &str) -> (u64, u32) {
        self.0
            .get(name)
            .map_or((0, 0), |history| (history.identity, history.events.last().map_or(0, |event| event.place.time)))
    }

    /// Equal in other units in which it goes through the same meanings during `times`.
    pub fn identity_during(&self, name: &str, times: &RangeInclusive<u32>) -> u64 {
        let Some(History { events, .. }) = self.0.get(name) else { return 0 };
        let count_until = |time: &u32| events.partition_point(|event| event.place.time <= *time);
        let current = &events[count_until(times.start()).saturating_sub(1)..count_until(times.end())];
        current.iter().fold(0, |all, event| digest((all, event.identity, event.place.time > *times.start())))
    }

    /// The times after `time` at which it was defined or undefined.
    pub fn changes_after(&self, name: &str, time: u32) -> impl Iterator<Item = u32> {
        let events = self.0.get(name).map_or(&[][..], |history| &history.events);
        events[events.partition_point(|event| event.place.time <= time)..].iter().map(|event| event.place.time)
    }

    pub fn is_mentioned(&self, name: &str) -> bool {
        self.0.contains_key(name)
    }

    pub fn is_owned(&self, name: &str, place: Place) -> bool {
        self.0.get(name).is_some_and(|history| history.owned_from <= place.time)
    }

    /// What `name` means at `place`, and in which of the cells `within`, newest definition first.
    pub fn meanings(
        &self,
        name: &str,
        place: Place,
        branches: &Branches,
        within: &Presence,
    ) -> Vec<(Meaning, Presence)> {
        let events = self.0.get(name).map_or(&[][..], |history| &history.events);
        let events = &events[..events.partition_point(|event| event.place.time <= place.time)];
        let mut meanings: Vec<(Meaning, Presence)> = Vec::new();
        let mut rest = within.clone();
        let mut settled = SettledArms::default();
        for event in events.iter().rev().take(MOST_MEANINGS) {
            let Some(seen) = branches.seen_from(event.place.branch, place.branch) else {
                add(&mut meanings, &event.meaning, rest);
                return meanings;
            };
            let here = rest.and(&seen);
            add(&mut meanings, &event.meaning, here);
            rest = rest.and_not(&seen);
            let mut branch = branches.get(event.place.branch);
            // Whichever arm is taken, nothing older shows through.
            while settled.add(branch) {
                let Some(parent) = branches.seen_from(branch.parent, place.branch) else { return meanings };
                (rest, branch) = (rest.and_not(&parent), branches.get(branch.parent));
            }
            if rest.best() == Certainty::No {
                return meanings;
            }
        }
        meanings.push((Meaning::Unknown, rest));
        meanings
    }
}
