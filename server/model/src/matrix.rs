//! The toolkits times the architectures that a project ships to.

use crate::{Arch, Certainty, Presence, Release, toolkits, words};

/// One run of the preprocessor: a release's host pass, or its device pass for one architecture.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Cell {
    pub release: Release,
    pub arch: Option<Arch>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Matrix {
    releases: Vec<Release>,
    archs: Vec<Arch>,
    cells: Vec<Cell>,
    everywhere: Presence,
    nowhere: Presence,
    /// Nobody named a release, so nothing that depends on it is an error.
    pub releases_guessed: bool,
    /// Nobody named an architecture, likewise.
    pub archs_guessed: bool,
}

impl Matrix {
    /// A release that cannot build an architecture has no cell for it. `archs` keeps its order.
    pub fn new(releases: Vec<Release>, archs: Vec<Arch>) -> Self {
        let passes = |&release: &Release| {
            let device = archs.iter().copied().filter(move |arch| toolkits::builds(release, *arch)).map(Some);
            [None].into_iter().chain(device).map(move |arch| Cell { release, arch })
        };
        let cells: Vec<Cell> = releases.iter().flat_map(passes).collect();
        let [everywhere, nowhere] = [Certainty::Yes, Certainty::No].map(|all| cells.iter().map(|_| all).collect());
        Self { releases, archs, cells, everywhere, nowhere, releases_guessed: false, archs_guessed: false }
    }

    /// Oldest first, never empty.
    pub fn releases(&self) -> &[Release] {
        &self.releases
    }

    pub fn newest(&self) -> Release {
        self.releases[self.releases.len() - 1]
    }

    pub fn archs(&self) -> &[Arch] {
        &self.archs
    }

    pub fn cells(&self) -> &[Cell] {
        &self.cells
    }

    pub fn presence<T: Into<Certainty>>(&self, of_cell: impl Fn(Cell) -> T) -> Presence {
        self.cells.iter().map(|cell| of_cell(*cell).into()).collect()
    }

    pub fn everywhere(&self) -> Presence {
        self.everywhere.clone()
    }

    pub fn nowhere(&self) -> Presence {
        self.nowhere.clone()
    }

    /// `presence`, lowered to what `of_cell` says of each cell.
    pub fn narrow<T: Into<Certainty>>(&self, presence: &Presence, of_cell: impl Fn(Cell) -> T) -> Presence {
        let lower = |(cell, certainty): (&Cell, &Certainty)| match certainty {
            Certainty::No => Certainty::No,
            _ => of_cell(*cell).into().min(*certainty),
        };
        self.cells.iter().zip(presence.cells()).map(lower).collect()
    }

    /// The cells in which `presence` reaches `level`.
    pub fn cells_at(&self, presence: &Presence, level: Certainty) -> Vec<Cell> {
        let reached = self.cells.iter().zip(presence.cells()).filter(|(_, certainty)| **certainty >= level);
        reached.map(|(cell, _)| *cell).collect()
    }

    /// `12.4 to 13.3`.
    pub fn range_text(&self) -> String {
        match self.releases.as_slice() {
            [first, .., last] => format!("{first} to {last}"),
            only => words::and(only),
        }
    }

    /// `you target 12.4 to 13.3`, or what stands in for it.
    pub fn target_text(&self) -> String {
        if self.releases_guessed {
            format!("assuming {}, since no toolkit or range is configured", self.range_text())
        } else {
            format!("you target {}", self.range_text())
        }
    }

    pub fn releases_text(&self, cells: &[Cell]) -> String {
        words::runs(&self.releases, |release| cells.iter().any(|cell| cell.release == *release))
    }

    /// Names device cells: `sm_70 and sm_75`, or `sm_70 with CUDA 11.0 to 12.1` where the release matters.
    pub fn device_text(&self, cells: &[Cell]) -> String {
        let mut groups: Vec<(Option<String>, Vec<Arch>)> = Vec::new();
        for &arch in &self.archs {
            let of_arch = |cells: &[Cell]| cells.iter().filter(|c| c.arch == Some(arch)).copied().collect::<Vec<_>>();
            let chosen = of_arch(cells);
            if chosen.is_empty() {
                continue;
            }
            let releases = (chosen.len() < of_arch(&self.cells).len()).then(|| self.releases_text(&chosen));
            match groups.iter_mut().find(|(text, _)| *text == releases) {
                Some((_, archs)) => archs.push(arch),
                None => groups.push((releases, vec![arch])),
            }
        }
        let text = |(releases, archs): (Option<String>, Vec<Arch>)| match releases {
            Some(releases) => format!("{} with CUDA {releases}", words::and(archs)),
            None => words::and(archs),
        };
        groups.into_iter().map(text).collect::<Vec<_>>().join("; ")
    }
}
