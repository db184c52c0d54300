//! Which functions an edit can have changed.

use rustc_hash::FxHashSet;

use crate::items::{Item, Role, name_hash};
use crate::outline::Outline;

/// A range-`for` and a structured binding call these.
const CALLED_WITHOUT_NAME: [&str; 3] = ["begin", "end", "get"];

/// Enough of a text to tell later what has changed, in a small part of its room. It is sorted.
pub struct Digest(Vec<Entry>);

/// An item's hash, with that of one of its names. An item without a name may matter to all.
type Entry = (u64, Option<u64>);

/// The functions whose code may differ, by name. Other things' names are among them too.
pub struct Reach(FxHashSet<u64>);

impl Reach {
    pub fn has(&self, name: &str) -> bool {
        self.0.contains(&name_hash(name))
    }
}

fn entries(item: &Item) -> impl Iterator<Item = Entry> {
    let names = item.names.iter().map(|name| Some(name_hash(name)));
    names.chain(item.names.is_empty().then_some(None)).map(|name| (item.hash, name))
}

impl<'a> Outline<'a> {
    pub fn digest(&self) -> Digest {
        let mut all: Vec<Entry> =
            self.items.iter().filter(|item| item.role != Role::Needless).flat_map(entries).collect();
        all.sort_unstable();
        Digest(all)
    }

    /// `None` if the edit may have changed anything.
    pub fn reach_since(&self, before: &Digest) -> Option<Reach> {
        let hashes: FxHashSet<u64> = self.items.iter().map(|item| item.hash).collect();
        let lost = before.0.iter().filter(|(hash, _)| !hashes.contains(hash));
        let mut names: FxHashSet<u64> = lost.map(|(_, name)| *name).collect::<Option<_>>()?;
        let is_new = |at: &usize| before.0.binary_search_by_key(&self.items[*at].hash, |(hash, _)| *hash).is_err();
        let mut pending: Vec<usize> = (0..self.items.len()).filter(is_new).collect();
        // What has only been edited is among the pending, and spreads from there as far as its role lets it.
        let edited: FxHashSet<&str> = pending.iter().flat_map(|at| self.items[*at].names.iter().copied()).collect();
        let gone = self.used_names().filter(|name| names.contains(&name_hash(name)) && !edited.contains(name));
        pending.extend(gone.flat_map(|name| self.users(name)));

        let (mut reached, mut spread) = (FxHashSet::default(), FxHashSet::default());
        while let Some(position) = pending.pop() {
            let item = &self.items[position];
            if item.role == Role::Needless || !reached.insert(position) {
                continue;
            } else if item.names.is_empty() {
                return None;
            }
            names.extend(item.names.iter().copied().map(name_hash));
            if !matches!(item.role, Role::Kernel | Role::HostFunction) {
                pending
                    .extend(item.names.iter().filter(|name| spread.insert(**name)).flat_map(|name| self.users(name)));
            }
        }
        names.extend(self.templates_launched_by(&reached).into_iter().map(name_hash));
        let has_unnamed_users = CALLED_WITHOUT_NAME.iter().any(|name| names.contains(&name_hash(name)));
        (!has_unnamed_users).then_some(Reach(names))
    }

    /// The kernel templates that these items may instantiate otherwise than before.
    fn templates_launched_by(&self, items: &FxHashSet<usize>) -> Vec<&'a str> {
        self.kernel_templates().into_iter().filter(|name| !self.launchers(&[name]).is_disjoint(items)).collect()
    }
}
