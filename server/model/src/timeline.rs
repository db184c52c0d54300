//! A value that changes from release to release, kept as the releases in which it changes.

use std::fmt;
use std::str::FromStr;

use crate::Release;

/// Written `11.2=present|13.0=absent`. The last value holds for all later releases.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Timeline<T>(Vec<(Release, T)>);

impl<T> Default for Timeline<T> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<T> Timeline<T> {
    pub fn at(&self, release: Release) -> Option<&T> {
        self.0.iter().rev().find(|(since, _)| *since <= release).map(|(_, value)| value)
    }

    pub fn changes(&self) -> &[(Release, T)] {
        &self.0
    }
}

/// Takes values in release order, and drops those that repeat the one before.
impl<T: PartialEq> FromIterator<(Release, T)> for Timeline<T> {
    fn from_iter<I: IntoIterator<Item = (Release, T)>>(values: I) -> Self {
        let mut changes: Vec<_> = values.into_iter().collect();
        changes.dedup_by(|later, earlier| later.1 == earlier.1);
        Self(changes)
    }
}

impl<T: FromStr> FromStr for Timeline<T> {
    type Err = ();

    fn from_str(text: &str) -> Result<Self, ()> {
        let change = |change: &str| {
            let (release, value) = change.split_once('=')?;
            Some((release.parse().ok()?, value.parse().ok()?))
        };
        text.split_terminator('|').map(change).collect::<Option<_>>().map(Self).ok_or(())
    }
}

impl<T: fmt::Display> fmt::Display for Timeline<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let changes: Vec<String> = self.0.iter().map(|(release, value)| format!("{release}={value}")).collect();
        f.write_str(&changes.join("|"))
    }
}
