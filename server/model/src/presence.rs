//! How sure we are, cell by cell, that a piece of code is compiled.

use std::hash::{Hash, Hasher};
use std::sync::Arc;

/// Ordered so that "and" is the minimum and "or" the maximum.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[repr(u8)]
pub enum Certainty {
    No,
    /// Only if the build overrides a default that the code itself sets.
    Unlikely,
    /// Depends on something that only the build knows.
    Maybe,
    /// Unless the build overrides a default that the code itself sets.
    Likely,
    Yes,
}

impl Certainty {
    #[inline]
    pub fn is_possible(self) -> bool {
        self >= Self::Maybe
    }
}

impl std::ops::Not for Certainty {
    type Output = Self;

    fn not(self) -> Self {
        match self {
            Self::No => Self::Yes,
            Self::Unlikely => Self::Likely,
            Self::Maybe => Self::Maybe,
            Self::Likely => Self::Unlikely,
            Self::Yes => Self::No,
        }
    }
}

impl From<bool> for Certainty {
    fn from(truth: bool) -> Self {
        if truth { Self::Yes } else { Self::No }
    }
}

/// One [`Certainty`] for each cell of a [`Matrix`](crate::Matrix), in its order. Cheap to clone.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Presence(Arc<Shared>);

/// Behind one pointer, because every token holds a presence.
#[derive(Debug, PartialEq, Eq)]
struct Shared {
    cells: Box<[Certainty]>,
    /// Kept so that most operations, where one side is the same in all cells, need no pass over them.
    worst: Certainty,
    best: Certainty,
}

impl Hash for Shared {
    /// Eight cells at a time, since a large matrix has hundreds.
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        let (eights, rest) = self.cells.as_chunks::<8>();
        eights.iter().for_each(|cells| hasher.write_u64(u64::from_le_bytes(cells.map(|cell| cell as u8))));
        rest.hash(hasher);
    }
}

impl Presence {
    #[inline]
    pub fn cells(&self) -> &[Certainty] {
        &self.0.cells
    }

    /// The certainty in the best cell.
    #[inline]
    pub fn best(&self) -> Certainty {
        self.0.best
    }

    #[inline]
    pub fn worst(&self) -> Certainty {
        self.0.worst
    }

    #[inline]
    pub fn is_possible(&self) -> bool {
        self.0.best.is_possible()
    }

    /// Whether both are clones of one. Cheaper than `==`, which may hold all the same.
    #[inline]
    pub fn is_same_as(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }

    pub fn map(&self, change: impl Fn(Certainty) -> Certainty) -> Self {
        self.0.cells.iter().copied().map(change).collect()
    }

    pub fn zip(&self, other: &Self, combine: impl Fn(Certainty, Certainty) -> Certainty) -> Self {
        self.0.cells.iter().zip(other.cells()).map(|(left, right)| combine(*left, *right)).collect()
    }

    pub fn and(&self, other: &Self) -> Self {
        match () {
            () if self.0.best <= other.0.worst || Arc::ptr_eq(&self.0, &other.0) => self.clone(),
            () if other.0.best <= self.0.worst => other.clone(),
            () => self.zip(other, Certainty::min),
        }
    }

    pub fn or(&self, other: &Self) -> Self {
        match () {
            () if self.0.worst >= other.0.best => self.clone(),
            () if other.0.worst >= self.0.best => other.clone(),
            () => self.zip(other, Certainty::max),
        }
    }

    pub fn and_not(&self, other: &Self) -> Self {
        if self.0.best <= !other.0.best { self.clone() } else { self.zip(other, |left, right| left.min(!right)) }
    }

    /// Whether it is at least as sure as `other` in every cell.
    pub fn covers(&self, other: &Self) -> bool {
        self.0.worst >= other.0.best
            || Arc::ptr_eq(&self.0, &other.0)
            || self.0.cells.iter().zip(other.cells()).all(|(own, other)| own >= other)
    }

    pub fn at_most(&self, limit: Certainty) -> Self {
        if self.0.best <= limit { self.clone() } else { self.map(|certainty| certainty.min(limit)) }
    }

    /// Drops the cells in which `other` is so much as possible.
    pub fn without(&self, other: &Self) -> Self {
        self.zip(other, |left, right| if right.is_possible() { Certainty::No } else { left })
    }
}

impl FromIterator<Certainty> for Presence {
    fn from_iter<I: IntoIterator<Item = Certainty>>(cells: I) -> Self {
        let cells: Box<[Certainty]> = cells.into_iter().collect();
        let (worst, best) = cells
            .iter()
            .fold((Certainty::Yes, Certainty::No), |(worst, best), cell| (worst.min(*cell), best.max(*cell)));
        Self(Arc::new(Shared { cells, worst, best }))
    }
}
