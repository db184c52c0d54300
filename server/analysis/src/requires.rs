//! Which toolkits and architectures a file supports, and the line that excludes each of the others.

use std::collections::BTreeMap;

use cuda_lsp_model::{Arch, Cell, Certainty, Matrix, Presence, Release, Span, ptx, toolkits, words};
use cuda_lsp_syntax::limits::Refusal;
use cuda_lsp_syntax::preprocess::Doubt;
use cuda_lsp_syntax::ptx::Module;

use crate::Input;
use crate::api::misfits;
use cuda_lsp_semantics::Semantics;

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
    let mut seen = rustc_hash::FxHashSet::default();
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

impl<'a, Place> Requirements<'a, Place> {
    pub fn of(matrix: &'a Matrix, obstacles: &'a [Obstacle<Place>]) -> Self {
        let blockers =
            |cell: usize| obstacles.iter().filter(move |obstacle| obstacle.fails.cells()[cell] >= Certainty::Likely);
        let cells: BTreeMap<(Release, Option<Arch>), usize> =
            (matrix.cells().iter().zip(0..)).map(|(cell, at)| ((cell.release, cell.arch), at)).collect();
        let blocker = |release: Release, arch: Option<Arch>| blockers(*cells.get(&(release, arch))?).next();
        let works = |cell: &&Cell| {
            cell.arch.is_some() && blocker(cell.release, None).or(blocker(cell.release, cell.arch)).is_none()
        };
        let working: Vec<&Cell> = matrix.cells().iter().filter(works).collect();
        let releases: Vec<Release> =
            matrix.releases().iter().copied().filter(|r| working.iter().any(|cell| cell.release == *r)).collect();
        let archs: Vec<Arch> =
            matrix.archs().iter().copied().filter(|arch| working.iter().any(|cell| cell.arch == Some(*arch))).collect();
        let in_release = |release: Release| {
            blocker(release, None)
                .or_else(|| matrix.archs().iter().rev().find_map(|arch| blocker(release, Some(*arch))))
        };
        let mut bounds = Vec::new();
        for pair in matrix.releases().windows(2) {
            match (releases.contains(&pair[0]), releases.contains(&pair[1])) {
                (false, true) => {
                    bounds.extend(in_release(pair[0]).map(|found| (format!("needs CUDA {}", pair[1]), found)))
                }
                (true, false) => {
                    bounds.extend(in_release(pair[1]).map(|found| (format!("breaks in CUDA {}", pair[1]), found)))
                }
                _ => {}
            }
        }
        let mut excluded: Vec<(Vec<Arch>, &Obstacle<Place>)> = Vec::new();
        for &arch in matrix.archs().iter().filter(|arch| !archs.contains(arch)) {
            let Some(found) = releases.iter().rev().find_map(|release| blocker(*release, Some(arch))) else { continue };
            match excluded.iter_mut().find(|(_, other)| std::ptr::eq(*other, found)) {
                Some((archs, _)) => archs.push(arch),
                None => excluded.push((vec![arch], found)),
            }
        }
        let runs = |archs: &[Arch]| words::runs(matrix.archs(), |arch| archs.contains(arch));
        bounds.extend(excluded.into_iter().map(|(archs, found)| (format!("rules out {}", runs(&archs)), found)));
        if releases.is_empty() {
            bounds.extend(obstacles.iter().map(|found| {
                (
                    format!(
                        "rules out CUDA {}",
                        matrix.releases_text(&matrix.cells_at(&found.fails, Certainty::Likely))
                    ),
                    found,
                )
            }));
        }
        Self { releases, archs, bounds, matrix }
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
