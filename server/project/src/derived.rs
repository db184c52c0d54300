//! What is worked out from a file or a folder once, by the first thread that needs it.

use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use dashmap::DashMap;

use super::files::{Stamp, stamp};

/// Filled outside the map's lock.
type Slot<T> = Arc<OnceLock<Arc<T>>>;

pub struct Derived<T>(DashMap<PathBuf, (Option<Stamp>, Slot<T>)>);

impl<T> Default for Derived<T> {
    fn default() -> Self {
        Self(DashMap::new())
    }
}

impl<T> Derived<T> {
    /// Kept for as long as the file stays the same.
    pub fn of_file(&self, file: &Path, derive: impl FnOnce() -> T) -> Arc<T> {
        self.get(file, stamp(file).ok(), derive)
    }

    /// Kept until [`clear`](Self::clear), for what rests on more than the path's own time shows, as a folder's files do.
    pub fn of_path(&self, path: &Path, derive: impl FnOnce() -> T) -> Arc<T> {
        self.get(path, None, derive)
    }

    fn get(&self, path: &Path, stamp: Option<Stamp>, derive: impl FnOnce() -> T) -> Arc<T> {
        let slot = {
            let mut entry = self.0.entry(path.to_owned()).or_insert((stamp, Arc::default()));
            if entry.0 != stamp {
                *entry = (stamp, Arc::default());
            }
            entry.1.clone()
        };
        slot.get_or_init(|| derive().into()).clone()
    }

    pub fn clear(&self) {
        self.0.clear();
    }
}
