//! The text of a project's first `cuda-lsp.toml`: only what its build does not say.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use cuda_lsp_model::{Arch, Release, Severity, toolkits};
use cuda_lsp_syntax::preprocess::Language;
use rayon::prelude::*;
use regex::Regex;

use crate::Workspace;
use crate::files::{read_source, walk};
use crate::kind::Kind;
use crate::run::{self, Record};
use crate::settings::{Settings, Spelling};
use crate::setup::{Origin, Setup};
use crate::targeting;

/// If the build fails with the machine's toolkit, older ones are tried down to this.
const OLDEST_TRIED: Release = Release::new(10, 0);

/// A release, and the file that leads to it.
struct Bound {
    release: Release,
    file: PathBuf,
}

/// An error that some releases have.
struct Failure {
    releases: Vec<Release>,
    file: PathBuf,
}

struct Drafter<'a> {
    workspace: &'a Workspace,
    folder: &'a Path,
    /// Those of the `.cu` files, or of one that might be there.
    setups: Vec<Arc<Setup>>,
    /// The shallowest first.
    build_files: Vec<PathBuf>,
}

pub(crate) fn files_of_kind(folder: &Path, kind: Kind) -> Vec<PathBuf> {
    let paths = walk(folder).flatten().map(|entry| entry.into_path());
    let is_of_cmake = |path: &Path| path.iter().any(|part| part == "CMakeFiles");
    paths.filter(|path| Kind::of(path) == Some(kind) && path.is_file() && !is_of_cmake(path)).collect()
}

pub fn text(workspace: &Workspace, folder: &Path) -> String {
    let sources = files_of_kind(folder, Kind::Source(Language::Cuda));
    let mut setups: Vec<Arc<Setup>> = sources.par_iter().map(|source| workspace.setup(source)).collect();
    if setups.is_empty() {
        setups.push(workspace.setup(&folder.join("any.cu")));
    }
    let mut build_files = files_of_kind(folder, Kind::BuildFile);
    build_files.sort_by_key(|path| path.components().count());
    let drafter = Drafter { workspace, folder, setups, build_files };
    format!("{}\n{}", drafter.range_lines(), drafter.arch_lines())
}

impl Drafter<'_> {
    fn name(&self, file: &Path) -> String {
        file.strip_prefix(self.folder).unwrap_or(file).display().to_string().replace(char::is_control, "?")
    }

    fn range_lines(&self) -> String {
        let mut text = "# The toolkits that you ship to, such as \"11.8..13.0\".\n".to_owned();
        let (of_machine, origin) = (self.setups[0].matrix.newest(), self.setups[0].range_origin);
        if let Some(Bound { release, file }) = self.declared(r"(?:\.\d+)?\s+EXACT\b") {
            return text + &format!("# {} asks for just {release}.\ncuda = \"{release}\"\n", self.name(&file));
        }
        let (declared, capped) = (self.declared(""), self.newest_that_builds(of_machine));
        if declared.is_none() && capped.is_none() && origin == Origin::Default {
            // Written down, a guess would make errors.
            return text + &format!("# No toolkit was found, and the build names none.\n# cuda = \"{of_machine}\"\n");
        }
        let newest = capped.as_ref().map_or(of_machine, |bound| bound.release);
        match &capped {
            Some(bound) => text += &format!("# {} fails with releases after {newest}.\n", self.name(&bound.file)),
            None => text += &format!("# {newest} is from {}.\n", origin.text()),
        }
        let Some(declared) = declared else { return text + &format!("cuda = \"{newest}\"\n") };
        text += &format!("# {} asks for at least {}.\n", self.name(&declared.file), declared.release);
        let mut oldest = declared.release;
        if let Some(bound) = self.oldest_that_builds(oldest, newest) {
            text += &format!("# But {} fails with a release before {}.\n", self.name(&bound.file), bound.release);
            oldest = bound.release;
        }
        let range = if oldest < newest { format!("{oldest}..{newest}") } else { oldest.to_string() };
        text + &format!("cuda = \"{range}\"\n")
    }

    /// The version in a `find_package` for CUDA, where the pattern `after` follows it.
    fn declared(&self, after: &str) -> Option<Bound> {
        let pattern = format!(r"(?im)^\s*find_package\s*\(\s*CUDA(?:Toolkit)?\s+(\d+)(?:\.(\d+))?{after}");
        let pattern = Regex::new(&pattern).expect("a valid pattern");
        self.build_files.iter().find_map(|file| {
            let source = read_source(file).ok()?;
            let found = pattern.captures(&source.text)?;
            let minor = found.get(2).map_or("0", |minor| minor.as_str());
            Some(Bound { release: format!("{}.{minor}", &found[1]).parse().ok()?, file: file.clone() })
        })
    }

    /// A project whose build asks for what `newest` has dropped cannot be using that.
    fn newest_that_builds(&self, newest: Release) -> Option<Bound> {
        let file = self.failures_of_build(newest, newest).into_iter().next()?.file;
        let failures = self.failures_of_build(OLDEST_TRIED, newest);
        let builds = |release: &Release| !failures.iter().any(|failure| failure.releases.contains(release));
        let mut tried = toolkits::releases().into_iter().filter(|release| (OLDEST_TRIED..newest).contains(release));
        Some(Bound { release: tried.rfind(builds)?, file })
    }

    /// A build's minimum is often years behind its code.
    fn oldest_that_builds(&self, oldest: Release, newest: Release) -> Option<Bound> {
        let mut failures =
            if oldest < newest { self.failures(oldest, newest, &[self.folder.to_owned()]) } else { vec![] };
        failures.retain(|failure| !failure.releases.contains(&newest));
        let latest = failures.into_iter().max_by_key(|failure| failure.releases.iter().max().copied())?;
        let failing = latest.releases.into_iter().max()?;
        Some(Bound { release: toolkits::releases().into_iter().find(|release| *release > failing)?, file: latest.file })
    }

    fn failures_of_build(&self, oldest: Release, newest: Release) -> Vec<Failure> {
        let mut failures = self.failures(oldest, newest, &self.build_files);
        for setup in self.setups.iter().filter(|setup| setup.arch_origin == Origin::Database) {
            let mut releases = toolkits::releases();
            releases.retain(|release| setup.named_archs.iter().any(|arch| !toolkits::builds(*release, *arch)));
            if releases.contains(&newest) {
                failures.extend(setup.database.clone().map(|file| Failure { releases, file }));
            }
        }
        failures
    }

    /// The errors that `check --no-compile` finds in that range.
    fn failures(&self, oldest: Release, newest: Release, paths: &[PathBuf]) -> Vec<Failure> {
        let cuda = Some(Spelling::Text(format!("{oldest}..{newest}")));
        let settings = Settings { cuda, compile: Some(false), ..Settings::default() };
        let workspace = Workspace::new(settings, self.workspace.folders.clone(), self.workspace.files.clone());
        let mut record = Record::default();
        let analysis = run::collect(&workspace, paths, &mut record)
            .and_then(|collection| run::analyze(&workspace, &collection, &mut record, &|_| {}));
        let mut failures = Vec::new();
        for checked in analysis.unwrap_or_default().checked {
            for finding in checked.graded_findings() {
                let releases: Vec<Release> = finding.cells.iter().map(|cell| cell.release).collect();
                if finding.severity == Severity::Error && !releases.is_empty() {
                    failures.push(Failure { releases, file: checked.source.path.clone() });
                }
            }
        }
        failures
    }

    /// `arch` would overrule the build for every file, and would turn a guess into grounds for errors.
    fn arch_lines(&self) -> String {
        let heading = "# The GPU architectures that you ship to.";
        if let Some(archs) = self.setups.iter().find_map(|setup| archs_of_build(setup)) {
            let note = "Each file gets them from the build, which this would overrule.";
            return format!("{heading} {note}\n# {}", arch_line(&archs));
        }
        let Setup { matrix, arch_origin, .. } = &*self.setups[0];
        let line = arch_line(matrix.gpus());
        if *arch_origin == Origin::Gpu && !self.setups.iter().any(|setup| setup.matrix.archs_guessed) {
            return format!("{heading} From the local GPU.\n{line}");
        }
        format!("{heading} Until you name them, nothing that depends on one is an error.\n# {line}")
    }
}

fn archs_of_build(setup: &Setup) -> Option<Vec<Arch>> {
    if matches!(setup.arch_origin, Origin::Database | Origin::Build) {
        return Some(setup.matrix.gpus().to_vec());
    }
    // The matrix lacks them if the machine's toolkit builds none.
    let named = targeting::named_archs(&setup.build.as_ref()?.command.line.targets);
    (!named.is_empty()).then_some(named)
}

fn arch_line(archs: &[Arch]) -> String {
    let quoted: Vec<String> = archs.iter().map(|arch| format!("\"{arch}\"")).collect();
    format!("arch = [{}]\n", quoted.join(", "))
}
