//! Which toolkits and architectures a file supports, and the line that excludes each of the others.

use cuda_lsp_model::{Arch, Cell, Certainty, Matrix, Presence, Release, Span, ptx, toolkits, words};
use cuda_lsp_semantics::Semantics;
use cuda_lsp_syntax::limits::Refusal;
use cuda_lsp_syntax::preprocess::Doubt;
use cuda_lsp_syntax::ptx::Module;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::Input;
use crate::api::misfits;

/// A place in the code that some cells certainly cannot build.
#[derive(Clone, Debug)]
pub struct Obstacle<Place> {
    pub place: Place,
    pub what: String,
    pub fails: Presence,
}

/// Every indexed release times every architecture from sm_35 on.
pub fn whole_matrix(releases: &[Release]) -> Matrix {
    Matrix::new(releases.to_vec(), toolkits::known_archs().iter().copied().filter(|arch| arch.number >= 35).collect())
}

pub fn obstacles(input: &Input, matrix: &Matrix) -> Result<Vec<Obstacle<Span>>, Refusal> {
    input.ask(matrix, obstacles_in)
}

fn obstacles_in(file: &Semantics) -> Vec<Obstacle<Span>> {
    let (matrix, mut found) = (file.matrix(), Vec::new());
    for usage in file.api_uses() {
        let mut fails = matrix.narrow(&usage.presence, |cell| usage.entry.status_at(cell.release).missing());
        for call in &usage.calls {
            let misfits = misfits(file, usage.entry, call);
            let misfits = if misfits.may_be_anothers { Vec::new() } else { misfits.releases };
            fails = fails.or(&matrix.narrow(&call.presence, |cell| misfits.contains(&cell.release)));
        }
        found.push(Obstacle { place: usage.span.clone(), what: usage.entry.display_name(), fails });
    }
    for usage in file.device_uses() {
        found.push(Obstacle { place: usage.span.clone(), what: usage.feature.name(), fails: usage.fails.clone() });
    }
    // A fragment comes with its includer's code around it, which has empty spans.
    found.retain(|obstacle| !obstacle.place.is_empty());
    for out in file.unit().ruled_out.iter().filter(|out| out.doubt != Some(Doubt::NotBuiltHere)) {
        let fails = out.cells.clone();
        if out.source.path == file.source().path {
            found.push(Obstacle { place: out.span.clone(), what: "#error".to_owned(), fails });
        } else {
            let what = format!("#error in {}", out.source.path.file_name().unwrap_or_default().display());
            found.push(Obstacle { place: 0..0, what, fails });
        }
    }
    let mut seen = FxHashSet::default();
    found.retain(|obstacle| obstacle.fails.best() >= Certainty::Likely && seen.insert(obstacle.fails.clone()));
    found
}

pub fn ptx_obstacles(module: &Module, matrix: &Matrix) -> Vec<Obstacle<Span>> {
    let of_version = module.version.map(|(version, at)| Obstacle {
        place: at.span(),
        what: format!(".version {version}"),
        fails: matrix.presence(|cell| toolkits::of(cell.release).isa < version),
    });
    let of_target = module.target.map(|(target, at)| {
        let fails = matrix.presence(|cell| cell.arch.is_some_and(|arch| !arch.takes_ptx_of(target)));
        Obstacle { place: at.span(), what: format!(".target {target}"), fails }
    });
    of_version.into_iter().chain(of_target).collect()
}

pub struct Requirements<'a, Place> {
    pub releases: Vec<Release>,
    pub archs: Vec<Arch>,
    /// What each edge of the two sets is, such as `needs CUDA 11.2`, with the obstacle that sets it.
    pub bounds: Vec<(String, &'a Obstacle<Place>)>,
    matrix: &'a Matrix,
}

/// For each cell that cannot be built, the first obstacle to that.
struct Blockers<'a, Place> {
    matrix: &'a Matrix,
    by_cell: FxHashMap<Cell, &'a Obstacle<Place>>,
}

/// The architectures that one obstacle rules out.
struct Exclusion<'a, Place> {
    archs: Vec<Arch>,
    obstacle: &'a Obstacle<Place>,
}

impl<'a, Place> Blockers<'a, Place> {
    fn new(matrix: &'a Matrix, obstacles: &'a [Obstacle<Place>]) -> Self {
        let mut by_cell = FxHashMap::default();
        for obstacle in obstacles {
            for cell in matrix.cells_at(&obstacle.fails, Certainty::Likely) {
                by_cell.entry(cell).or_insert(obstacle);
            }
        }
        Self { matrix, by_cell }
    }

    fn of_cell(&self, release: Release, arch: Option<Arch>) -> Option<&'a Obstacle<Place>> {
        self.by_cell.get(&Cell { release, arch }).copied()
    }

    /// That of its host pass, or else that of its newest architecture that has one.
    fn of_release(&self, release: Release) -> Option<&'a Obstacle<Place>> {
        let of_device = || self.matrix.archs().iter().rev().find_map(|arch| self.of_cell(release, Some(*arch)));
        self.of_cell(release, None).or_else(of_device)
    }

    /// The device cells that build, as does their release's host pass.
    fn working_cells(&self) -> Vec<Cell> {
        let works = |&Cell { release, arch }: &Cell| {
            arch.is_some() && self.of_cell(release, None).is_none() && self.of_cell(release, arch).is_none()
        };
        self.matrix.cells().iter().copied().filter(works).collect()
    }
}

impl<'a, Place> Requirements<'a, Place> {
    pub fn of(matrix: &'a Matrix, obstacles: &'a [Obstacle<Place>]) -> Self {
        let blockers = Blockers::new(matrix, obstacles);
        let working = blockers.working_cells();
        let (mut releases, mut archs) = (matrix.releases().to_vec(), matrix.archs().to_vec());
        releases.retain(|release| working.iter().any(|cell| cell.release == *release));
        archs.retain(|arch| working.iter().any(|cell| cell.arch == Some(*arch)));

        let mut requirements = Self { releases, archs, bounds: Vec::new(), matrix };
        requirements.add_release_bounds(&blockers);
        requirements.add_arch_bounds(&blockers);
        if requirements.releases.is_empty() {
            for obstacle in obstacles {
                let releases = matrix.releases_text(&matrix.cells_at(&obstacle.fails, Certainty::Likely));
                requirements.bounds.push((format!("rules out CUDA {releases}"), obstacle));
            }
        }
        requirements
    }

    fn add_release_bounds(&mut self, blockers: &Blockers<'a, Place>) {
        for neighbours in self.matrix.releases().windows(2) {
            let (older, newer) = (neighbours[0], neighbours[1]);
            let (edge, failing) = match (self.releases.contains(&older), self.releases.contains(&newer)) {
                (false, true) => (format!("needs CUDA {newer}"), older),
                (true, false) => (format!("breaks in CUDA {newer}"), newer),
                _ => continue,
            };
            if let Some(obstacle) = blockers.of_release(failing) {
                self.bounds.push((edge, obstacle));
            }
        }
    }

    fn add_arch_bounds(&mut self, blockers: &Blockers<'a, Place>) {
        let mut exclusions: Vec<Exclusion<Place>> = Vec::new();
        for &arch in self.matrix.archs().iter().filter(|arch| !self.archs.contains(arch)) {
            let newest = self.releases.iter().rev().find_map(|release| blockers.of_cell(*release, Some(arch)));
            let Some(obstacle) = newest else { continue };
            match exclusions.iter_mut().find(|known| std::ptr::eq(known.obstacle, obstacle)) {
                Some(known) => known.archs.push(arch),
                None => exclusions.push(Exclusion { archs: vec![arch], obstacle }),
            }
        }
        for Exclusion { archs, obstacle } in exclusions {
            let archs = words::runs(self.matrix.archs(), |arch| archs.contains(arch));
            self.bounds.push((format!("rules out {archs}"), obstacle));
        }
    }

    /// `CUDA 11.2 to 12.9; sm_80 or newer`.
    pub fn summary(&self) -> String {
        if self.releases.is_empty() {
            return "no toolkit builds all of it".to_owned();
        }
        let is_built = |arch: Arch| self.releases.iter().any(|release| toolkits::builds(*release, arch));
        let is_free = self.matrix.archs().iter().all(|arch| self.archs.contains(arch) || !is_built(*arch));
        // An architecture that none of these releases builds goes with the one before it.
        let stand_in =
            |arch: Arch| self.matrix.archs().iter().copied().rfind(|other| *other <= arch && is_built(*other));
        let archs = if is_free {
            "every architecture".to_owned()
        } else {
            ptx::targets_text(|arch| stand_in(arch).is_some_and(|arch| self.archs.contains(&arch)))
        };
        format!("CUDA {}; {archs}", words::runs(self.matrix.releases(), |release| self.releases.contains(release)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_bound_names_its_line() {
        let text = "void f() { cudaFreeAsync(0, 0); cudaThreadExit(); }\n__global__ void k() { asm volatile(\"cp.async.wait_all;\"); }";
        crate::testing::with_input(text, |input| {
            let matrix = whole_matrix(input.index.releases());
            let obstacles = obstacles(input, &matrix).unwrap();
            let found = Requirements::of(&matrix, &obstacles);
            assert_eq!(found.summary(), "CUDA 11.2 to 12.9; sm_80 or newer");
            let bounds: Vec<_> = found.bounds.iter().map(|(bound, by)| format!("{} {bound}", by.what)).collect();
            assert_eq!(
                bounds,
                [
                    "cudaFreeAsync needs CUDA 11.2",
                    "cudaThreadExit breaks in CUDA 13.0",
                    "cp.async.wait_all rules out sm_35 to sm_75"
                ]
            );
        });
    }
}
