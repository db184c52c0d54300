//! How an architecture stands with the targeted releases, for `arch-unsupported` and `arch-deprecated`.

use cuda_lsp_model::{Arch, Cell, Matrix, Release, Span, toolkits};

/// The first of these that holds.
#[derive(Clone, Copy)]
pub(crate) enum Standing {
    /// No known release builds it.
    Unknown,
    /// A targeted release has dropped it.
    Dropped {
        last: Release,
        dropped: Release,
    },
    /// No targeted release builds it yet.
    TooNew {
        first: Release,
    },
    /// `dropped` lies after the range.
    Deprecated {
        since: Release,
        dropped: Option<Release>,
    },
    /// Only the newer part of the range builds it.
    PartlyTooNew {
        first: Release,
    },
    Supported,
}

/// An architecture, where it is written.
pub(crate) struct NamedArch<'a> {
    pub arch: Arch,
    pub span: Span,
    pub matrix: &'a Matrix,
    pub standing: Standing,
}

impl<'a> NamedArch<'a> {
    pub fn new(arch: Arch, span: Span, matrix: &'a Matrix) -> Self {
        Self { arch, span, matrix, standing: Standing::of(arch, matrix.releases()) }
    }

    /// This architecture with each targeted release that is `chosen`, whether or not that builds it.
    pub fn cells(&self, chosen: impl Fn(Release) -> bool) -> Vec<Cell> {
        let releases = self.matrix.releases().iter().filter(|release| chosen(**release));
        releases.map(|&release| Cell { release, arch: Some(self.arch) }).collect()
    }
}

impl Standing {
    fn of(arch: Arch, targeted: &[Release]) -> Self {
        let building = toolkits::building(arch);
        let (Some(&first), Some(&last)) = (building.first(), building.last()) else { return Self::Unknown };
        let all = toolkits::releases();
        let dropped = all.iter().copied().find(|release| *release > last);
        let refuses = |release: &Release| !toolkits::builds(*release, arch);
        let deprecates = |release: &Release| toolkits::deprecates(*release, arch);

        if let Some(dropped) = dropped
            && targeted.iter().any(|release| *release > last && refuses(release))
        {
            Self::Dropped { last, dropped }
        } else if targeted.iter().all(refuses) {
            Self::TooNew { first }
        } else if targeted.iter().any(deprecates)
            && let Some(since) = all.iter().copied().find(deprecates)
        {
            Self::Deprecated { since, dropped }
        } else if targeted.iter().any(refuses) {
            Self::PartlyTooNew { first }
        } else {
            Self::Supported
        }
    }
}
