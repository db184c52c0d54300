//! Evaluates each build once, for all files and threads, and again when something that it looked at has changed.

use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, PoisonError};

use cuda_lsp_model::Release;
use cuda_lsp_toolchain::compile::Overlay;
use dashmap::DashMap;

use super::entries::{Entry, Listed};
use super::evaluated::Evaluated;
use super::observing::Observer;
use crate::derived::Derived;

#[derive(PartialEq, Eq, Hash)]
struct Key {
    entry: Entry,
    releases: Vec<Release>,
}

struct Kept {
    evaluated: Arc<Evaluated>,
    /// The look at which it was last found to be current.
    look: u64,
}

#[derive(Default)]
pub struct Builds {
    /// Each slot is filled outside the map's lock.
    slots: DashMap<Key, Arc<Mutex<Option<Kept>>>>,
    /// The entries of each project.
    pub(super) listed: Derived<Vec<Listed>>,
    /// For each CMakeLists.txt that was asked about in this look, whether it declares a project.
    pub(super) have_projects: Derived<bool>,
    /// Within one look, the disk is asked about a build only once.
    look: AtomicU64,
    renewals: AtomicU64,
    overlay: Overlay,
}

impl Builds {
    pub fn under(overlay: Overlay) -> Self {
        Self { overlay, ..Self::default() }
    }

    /// Any file may have changed.
    pub fn look_again(&self) {
        self.have_projects.clear();
        self.look.fetch_add(1, Ordering::Relaxed);
    }

    /// Files may also have come or gone.
    pub fn forget_layout(&self) {
        self.listed.clear();
        self.look_again();
    }

    /// How often a build has turned out to have changed.
    pub fn renewals(&self) -> u64 {
        self.renewals.load(Ordering::Relaxed)
    }

    pub(super) fn get(&self, entry: &Entry, releases: &[Release]) -> Arc<Evaluated> {
        let slot = self.slots.entry(Key { entry: entry.clone(), releases: releases.to_vec() }).or_default().clone();
        let mut slot = slot.lock().unwrap_or_else(PoisonError::into_inner);
        let look = self.look.load(Ordering::Relaxed);
        if let Some(kept) = &mut *slot {
            if kept.look == look || kept.evaluated.is_current() {
                kept.look = look;
                return kept.evaluated.clone();
            }
            self.renewals.fetch_add(1, Ordering::Relaxed);
        }
        let evaluated = Evaluated::new(entry, releases, Observer::under(self.overlay.clone()));
        slot.insert(Kept { evaluated: evaluated.into(), look }).evaluated.clone()
    }
}
