//! Finds a file's commands, in the compilation database or else in the build files, and makes a setup of each.

use std::cmp::Reverse;
use std::path::Path;
use std::sync::Arc;

use cuda_lsp_model::Matrix;
use cuda_lsp_toolchain::compile::flags::{CommandLine, Meaning};

use super::Workspace;
use super::builds::{BuildCommand, Evaluated, Owner, Searcher, Standing, without_regard_to_archs};
use super::config::Config;
use super::from_build::FromBuild;
use super::setup::{Origin, Setup};

/// Where a file's commands come from.
enum Commands {
    /// So many of its own, or one that is borrowed or missing.
    OfDatabase(usize),
    OfBuild(Owner),
}

impl Workspace {
    /// The first of [`Self::setups`].
    pub fn setup(&self, file: &Path) -> Arc<Setup> {
        self.setups(file).remove(0)
    }

    /// One for each distinct command with which the build compiles the file, and at least one.
    pub fn setups(&self, file: &Path) -> Vec<Arc<Setup>> {
        let work_out = || self.setups_with(file, self.config_of(file));
        if self.files.is_live { work_out() } else { self.setups.of_path(file, work_out).to_vec() }
    }

    pub(super) fn setups_with(&self, file: &Path, config: Option<Arc<Config>>) -> Vec<Arc<Setup>> {
        let mut bare = self.bare_setup(file, config);
        let all: Vec<Setup> = match self.commands_of(file, &mut bare) {
            Commands::OfDatabase(count) => {
                (0..count).map(|position| self.setup_of_database(bare.clone(), file, position)).collect()
            }
            Commands::OfBuild(owner) => {
                owner.targets.iter().map(|target| self.setup_of_target(&bare, &owner.build, target)).collect()
            }
        };
        let mut distinct: Vec<Arc<Setup>> = Vec::new();
        for setup in all {
            if !distinct.iter().any(|known| known.says_all_of(&setup)) {
                distinct.push(setup.into());
            }
        }
        distinct
    }

    /// A file's own command comes before a neighbour's, and then the database before the build files.
    fn commands_of(&self, file: &Path, bare: &mut Setup) -> Commands {
        let database = bare.database.as_ref().map(|path| self.database_at(path));
        let count = database.as_ref().map_or(0, |database| database.count_of(file));
        // What is wrong with a database is told with its commands.
        if count > 0 || database.as_ref().is_some_and(|database| database.is_stale()) {
            return Commands::OfDatabase(count.max(1));
        }
        let borrowed = database.map_or(Ok(None), |database| database.command(file, 0));
        let Ok(borrowed) = borrowed else { return Commands::OfDatabase(1) };
        let mut searcher = Searcher::new(&self.builds, &self.files, &bare.root, bare.matrix.releases());
        let owner = searcher.owner_of(file);
        bare.builds_consulted = searcher.consulted;
        match owner {
            Some(mut owner) if borrowed.is_none() || !owner.is_guess() => {
                if owner.targets.len() > 1 && bare.stated_archs().is_some() {
                    owner.targets = without_regard_to_archs(&owner.targets);
                }
                Commands::OfBuild(owner)
            }
            _ => Commands::OfDatabase(1),
        }
    }

    fn setup_of_database(&self, mut setup: Setup, file: &Path, position: usize) -> Setup {
        if let Some(path) = &setup.database {
            let database = self.database_at(path);
            let cure = "Generate it again, or name another with `compile-commands`";
            match database.command(file, position) {
                Ok(Some((line, true))) => setup.command = Some((line, true)),
                _ if database.is_stale() => {
                    setup.problems.push(format!("{} is stale: none of its files exists. {cure}", path.display()))
                }
                Ok(command) => setup.command = command,
                Err(problem) => setup.problems.push(format!("{problem}. {cure}")),
            }
        }
        let releases = setup.matrix.releases().to_vec();
        self.complete(setup, releases)
    }

    fn setup_of_target(&self, bare: &Setup, build: &Arc<Evaluated>, target: &[Arc<BuildCommand>]) -> Setup {
        let setup = self.joined_setup(bare, build, target, CommandLine::clone);
        if setup.arch_origin != Origin::Build || setup.matrix.cells().iter().any(|cell| cell.arch.is_some()) {
            return setup;
        }
        // The build file is told that no release builds its architectures. The kernels are to be checked all the same.
        let mut setup = self.joined_setup(bare, build, target, without_archs);
        setup.matrix.archs_guessed = true;
        setup
    }

    fn joined_setup(
        &self,
        bare: &Setup,
        build: &Arc<Evaluated>,
        target: &[Arc<BuildCommand>],
        adapt: fn(&CommandLine) -> CommandLine,
    ) -> Setup {
        let mut parts = Vec::new();
        for command in target {
            let mut setup = bare.clone();
            setup.command = Some((adapt(&command.line), command.standing <= Standing::Possible));
            setup.build = Some(FromBuild { evaluated: build.clone(), command: command.clone() });
            let mut releases = command.releases.clone();
            releases.sort();
            parts.push(self.complete(setup, releases));
        }
        if parts.len() == 1 {
            return parts.remove(0);
        }
        parts.sort_by_key(|part| Reverse(part.matrix.newest()));
        let mut joined = parts[0].clone();
        joined.matrix = Matrix::joined(&Vec::from_iter(parts.iter().map(|part| &part.matrix)));
        joined.by_release = parts;
        joined
    }
}

fn without_archs(line: &CommandLine) -> CommandLine {
    let parts = line.parts.iter().filter(|part| part.meaning != Meaning::Target).cloned().collect();
    CommandLine {
        has_unknown_words: line.has_unknown_words,
        ..CommandLine::of_parts(line.dialect, parts, &line.folder)
    }
}

impl Setup {
    /// Whether checking a file under `other` could add nothing.
    fn says_all_of(&self, other: &Self) -> bool {
        let has_same_flags =
            self.by_release().iter().map(|own| &own.flags).eq(other.by_release().iter().map(|its| &its.flags));
        // Architectures that the build may add count for nothing once the user has named others.
        let is_overruled_variant = matches!(other.arch_origin, Origin::User | Origin::Config)
            && other.build.as_ref().is_some_and(|build| build.command.standing == Standing::Possible)
            && (&self.flags.defines, &self.flags.include) == (&other.flags.defines, &other.flags.include);
        (has_same_flags || is_overruled_variant)
            && (&self.matrix, &self.problems, &self.line.language)
                == (&other.matrix, &other.problems, &other.line.language)
    }
}
