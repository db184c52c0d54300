//! What the file system says of a file, to tell that it changed without reading it.

use std::fs::Metadata;
use std::time::{Duration, SystemTime};

/// File systems that keep whole seconds round down by up to this much.
const COARSEST_CLOCK: Duration = Duration::from_secs(2);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Stamp {
    length: u64,
    /// `cp -p`, `tar` and `touch` set this to what they like.
    modified: Option<SystemTime>,
    /// When it was last written, moved or given a time. No program can set this.
    changed: Option<SystemTime>,
}

#[cfg(unix)]
fn change_time(file: &Metadata) -> Option<SystemTime> {
    use std::os::unix::fs::MetadataExt;
    SystemTime::UNIX_EPOCH.checked_add(Duration::new(file.ctime().try_into().ok()?, file.ctime_nsec().try_into().ok()?))
}

#[cfg(not(unix))]
fn change_time(file: &Metadata) -> Option<SystemTime> {
    file.modified().ok().max(file.created().ok())
}

/// A time in the future is that of another machine's clock, and says nothing.
fn lies_since(time: Option<SystemTime>, start: SystemTime) -> bool {
    let Some(time) = time else { return true };
    let is_coarse = time.duration_since(SystemTime::UNIX_EPOCH).is_ok_and(|age| age.subsec_nanos() == 0);
    let earliest = if is_coarse { start - COARSEST_CLOCK } else { start };
    (earliest..=SystemTime::now()).contains(&time)
}

impl From<&Metadata> for Stamp {
    fn from(file: &Metadata) -> Self {
        Self { length: file.len(), modified: file.modified().ok(), changed: change_time(file) }
    }
}

impl Stamp {
    pub(crate) fn changed_since(self, start: SystemTime) -> bool {
        lies_since(self.changed, start)
    }

    /// For a folder, whose own time also changes with each file that is made in it.
    pub(crate) fn moved_since(self, start: SystemTime) -> bool {
        self.changed_since(start) && !lies_since(self.modified, start)
    }
}
