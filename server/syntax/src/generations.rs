//! A memory of bounded size that all threads share.

use std::borrow::Borrow;
use std::hash::Hash;
use std::sync::{Mutex, MutexGuard, PoisonError};

use rustc_hash::{FxBuildHasher, FxHashMap};

/// What was not asked for while a whole generation filled up is forgotten.
pub(crate) struct Generations<K, V> {
    /// The sum of the weights that one generation holds.
    capacity: usize,
    maps: Mutex<Maps<K, V>>,
}

struct Maps<K, V> {
    recent: FxHashMap<K, Weighed<V>>,
    older: FxHashMap<K, Weighed<V>>,
    recent_weight: usize,
}

struct Weighed<V> {
    value: V,
    weight: usize,
}

impl<K: Hash + Eq, V: Clone> Generations<K, V> {
    pub const fn new(capacity: usize) -> Self {
        let recent = FxHashMap::with_hasher(FxBuildHasher);
        let older = FxHashMap::with_hasher(FxBuildHasher);
        Self { capacity, maps: Mutex::new(Maps { recent, older, recent_weight: 0 }) }
    }

    fn maps(&self) -> MutexGuard<'_, Maps<K, V>> {
        self.maps.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn get<Q: Hash + Eq + ?Sized>(&self, key: &Q) -> Option<V>
    where
        K: Borrow<Q>,
    {
        let mut maps = self.maps();
        if let Some(known) = maps.recent.get(key) {
            return Some(known.value.clone());
        }
        let (key, Weighed { value, weight }) = maps.older.remove_entry(key)?;
        drop(maps);
        self.insert(key, value.clone(), weight);
        Some(value)
    }

    pub fn insert(&self, key: K, value: V, weight: usize) {
        let mut maps = self.maps();
        if maps.recent_weight > self.capacity {
            maps.older = std::mem::take(&mut maps.recent);
            maps.recent_weight = 0;
        }
        maps.recent_weight += weight;
        maps.recent.insert(key, Weighed { value, weight });
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keeps_what_is_asked_for_and_forgets_the_rest() {
        let memory = Generations::new(10);
        memory.insert(0, "asked for", 4);
        memory.insert(1, "left alone", 4);
        for key in 2..20 {
            memory.insert(key, "filler", 4);
            assert_eq!(memory.get(&0), Some("asked for"));
        }
        assert_eq!(memory.get(&1), None);
    }
}
