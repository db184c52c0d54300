//! The targets on which something is accepted, each with its range of PTX versions.

use std::collections::BTreeMap;
use std::fmt;
use std::str::FromStr;

use crate::toolkits::{self, IsaVersion};
use crate::{Arch, Suffix, words};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct VersionRange {
    pub first: IsaVersion,
    /// Set where a later version took the feature away.
    pub last: Option<IsaVersion>,
}

/// Written `7.0=80 86|7.8=89 90`, with `6.0-6.3` for a range that ends.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Support(pub BTreeMap<Arch, VersionRange>);

impl Support {
    pub fn on(&self, arch: Arch) -> Option<VersionRange> {
        self.0.get(&arch).copied()
    }

    pub fn allows(&self, arch: Arch, version: IsaVersion) -> bool {
        self.on(arch).is_some_and(|range| range.first <= version && range.last.is_none_or(|last| version <= last))
    }

    pub fn first_version(&self) -> Option<IsaVersion> {
        self.0.values().map(|range| range.first).min()
    }

    pub fn widen(&mut self, other: &Self) {
        for (arch, wider) in &other.0 {
            let range = self.0.entry(*arch).or_insert(*wider);
            range.first = range.first.min(wider.first);
            range.last = range.last.zip(wider.last).map(|(left, right)| left.max(right));
        }
    }

    /// Takes on the lower bounds of `other`. Its upper bounds may not carry over, so they are left.
    pub fn require(&mut self, other: &Self) {
        self.0
            .retain(|arch, range| other.on(*arch).map(|needed| range.first = range.first.max(needed.first)).is_some());
    }

    /// The targets that still have it: `sm_80 or newer`, `sm_90a`.
    pub fn targets_text(&self) -> String {
        targets_text(|arch| self.on(arch).is_some_and(|range| range.last.is_none()))
    }
}

/// Names a set of architectures from sm_35 on as briefly as is true.
pub fn targets_text(has: impl Fn(Arch) -> bool) -> String {
    let all: Vec<Arch> = toolkits::known_archs().iter().copied().filter(|arch| arch.number >= 35).collect();
    let tail = all.iter().rposition(|arch| !has(*arch)).map_or(0, |gap| gap + 1);
    let tail = (tail..all.len()).find(|start| all[*start].suffix == Suffix::None).unwrap_or(all.len());
    let family_has = |arch: Arch| arch.suffix == Suffix::Specific && has(Arch { suffix: Suffix::Family, ..arch });
    let covered = |arch: Arch| arch.suffix != Suffix::None && (has(Arch::plain(arch.number)) || family_has(arch));
    let singles = all[..tail].iter().filter(|arch| has(**arch) && !covered(**arch)).map(Arch::to_string);
    match tail {
        0 => "any architecture".to_owned(),
        _ => words::or(singles.chain(all.get(tail).map(|first| format!("{first} or newer")))),
    }
}

impl FromStr for Support {
    type Err = ();

    fn from_str(text: &str) -> Result<Self, ()> {
        let mut support = Self::default();
        for group in text.split_terminator('|') {
            let (versions, archs) = group.split_once('=').ok_or(())?;
            let (first, last) = versions.split_once('-').map_or((versions, None), |(first, last)| (first, Some(last)));
            let range = VersionRange { first: first.parse()?, last: last.map(str::parse).transpose()? };
            for arch in archs.split(' ') {
                support.0.insert(arch.parse().map_err(drop)?, range);
            }
        }
        Ok(support)
    }
}

impl fmt::Display for Support {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut groups: BTreeMap<VersionRange, Vec<String>> = BTreeMap::new();
        for (arch, range) in &self.0 {
            groups.entry(*range).or_default().push(arch.short_name());
        }
        let group = |(range, archs): (VersionRange, Vec<String>)| {
            let last = range.last.map(|last| format!("-{last}")).unwrap_or_default();
            format!("{}{last}={}", range.first, archs.join(" "))
        };
        f.write_str(&groups.into_iter().map(group).collect::<Vec<_>>().join("|"))
    }
}
