//! Stands for a value in identities and keys.

use std::hash::BuildHasher;

pub(crate) fn digest(value: impl std::hash::Hash) -> u64 {
    rustc_hash::FxBuildHasher.hash_one(value)
}
