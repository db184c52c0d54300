//! The settings in effect for one file, each from the first of: user, `cuda-lsp.toml`, database, build
//! files, machine, default.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use cuda_lsp_analysis::kernels::Budget;
use cuda_lsp_analysis::rules;
use cuda_lsp_model::{Arch, ArchRequest, Finding, Matrix, Release, Rule};
use cuda_lsp_toolchain::compile::flags::{BuildFlags, CommandLine, Meaning, Part, Source};

use super::builds::Evaluated;
use super::config::{self, Config};
use super::database;
use super::from_build::FromBuild;
use super::kernel_name::KernelName;
use super::settings::{self, Settings};
use super::surroundings::{Surroundings, parts_of_settings};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Origin {
    User,
    Config,
    Database,
    Build,
    Toolkit,
    Gpu,
    Default,
    Environment,
}

impl Origin {
    pub fn text(self) -> &'static str {
        [
            "the command line or the editor",
            config::FILE_NAME,
            database::FILE_NAME,
            "the build files",
            "the toolkit",
            "the local GPU",
            "the default",
            "nvcc's environment variables",
        ][self as usize]
    }
}

#[derive(Clone)]
pub struct Setup {
    pub root: PathBuf,
    pub config: Option<Arc<Config>>,
    pub database: Option<PathBuf>,
    /// The user's, then the config's.
    pub(super) layers: [Settings; 2],
    pub matrix: Matrix,
    pub range_origin: Origin,
    pub arch_origin: Origin,
    /// Those named one by one, which `all` and its kin do not do.
    pub named_archs: Vec<Arch>,
    pub flags: BuildFlags,
    /// That of the database or the build files, and whether it is this file's own.
    pub command: Option<(CommandLine, bool)>,
    /// Set if `command` is from the build files.
    pub build: Option<FromBuild>,
    /// All the builds that were asked about the file.
    pub builds_consulted: Vec<Arc<Evaluated>>,
    /// If the command differs by release, a setup for each group of releases, the newest first. `matrix` then joins
    /// theirs, and all else is the first's.
    pub(crate) by_release: Vec<Setup>,
    pub(crate) surroundings: Surroundings,
    /// The command with the settings' and the environment's flags. `flags` are its flags.
    pub line: CommandLine,
    /// Settings that are wrong. The file is checked without them, and never passes as clean.
    pub problems: Vec<String>,
}

impl Setup {
    pub fn origin_of_command(&self) -> Origin {
        match (&self.build, &self.command) {
            (Some(_), _) => Origin::Build,
            (None, Some(_)) => Origin::Database,
            (None, None) => Origin::Default,
        }
    }

    /// The builds above the file count too, since an example's own build gets the library through theirs.
    pub(super) fn downloads_cccl(&self) -> bool {
        self.builds_consulted.iter().flat_map(|build| &build.evaluations).any(|evaluation| evaluation.downloads_cccl)
    }

    /// Whether an override of its config gives some files another range.
    pub(super) fn has_own_ranges(&self) -> bool {
        self.config.as_ref().is_some_and(|config| config.settings.overrides.iter().any(|it| it.cuda.is_some()))
    }

    /// One for each group of releases that share a command.
    pub fn by_release(&self) -> &[Self] {
        if self.by_release.is_empty() { std::slice::from_ref(self) } else { &self.by_release }
    }

    /// With the flags that this release compiles with.
    pub fn for_release(&self, release: Release) -> &Self {
        self.by_release.iter().find(|part| part.matrix.releases().contains(&release)).unwrap_or(self)
    }

    /// Which of the settings a part of `line` comes from.
    pub fn origin_of_setting(&self, part: &Part) -> Origin {
        let is_users = |own: &Part| own.text == part.text;
        let of_user = parts_of_settings(&self.layers[0], &self.root);
        if of_user.iter().any(is_users) { Origin::User } else { Origin::Config }
    }

    /// What `arch` says.
    pub(super) fn stated_archs(&self) -> Option<(Vec<ArchRequest>, Origin)> {
        self.first(|layer| layer.archs().ok().filter(|archs| !archs.is_empty()))
    }

    /// Where the last architecture among the flags comes from.
    pub(super) fn origin_of_targets(&self) -> Option<Origin> {
        let names_target = |layer: &Settings| {
            parts_of_settings(layer, &self.root).into_iter().find(|part| part.meaning == Meaning::Target)
        };
        Some(match self.line.parts.iter().rfind(|part| part.meaning == Meaning::Target)?.source {
            Source::Command => self.origin_of_command(),
            Source::Settings => self.first(names_target)?.1,
            Source::Environment(_) => Origin::Environment,
        })
    }

    pub fn first<T>(&self, get: impl Fn(&Settings) -> Option<T>) -> Option<(T, Origin)> {
        self.layers.iter().zip([Origin::User, Origin::Config]).find_map(|(layer, origin)| Some((get(layer)?, origin)))
    }

    pub fn setting<T>(&self, get: impl Fn(&Settings) -> Option<T>) -> Option<T> {
        self.first(get).map(|(value, _)| value)
    }

    pub fn compiles(&self) -> bool {
        self.setting(|layer| layer.compile).unwrap_or(true)
    }

    /// `kernel` is a demangled name. Each limit is that of the most precise key that means it and sets one.
    pub fn budget(&self, kernel: &str) -> Budget {
        let limit = |get: fn(&settings::Budget) -> Option<u32>| {
            self.setting(|layer| {
                let named = layer.budget.kernels.iter().map(|(key, budget)| (KernelName::new(key), get(budget)));
                let fitting = named.filter(|(name, limit)| limit.is_some() && name.means(kernel));
                fitting.max_by_key(|(name, _)| name.precision()).map_or(get(&layer.budget), |(_, limit)| limit)
            })
        };
        Budget { registers: limit(|budget| budget.registers), spill_bytes: limit(|budget| budget.spill_bytes) }
    }

    pub fn excludes(&self, file: &Path) -> bool {
        let by_user = |pattern: &String| {
            let mut patterns = ignore::gitignore::GitignoreBuilder::new(&self.root);
            let patterns = patterns.add_line(None, pattern).and_then(|patterns| patterns.build());
            file.starts_with(&self.root)
                && patterns.is_ok_and(|patterns| patterns.matched_path_or_any_parents(file, false).is_ignore())
        };
        self.config.as_ref().is_some_and(|config| config.excludes(file)) || self.layers[0].exclude.iter().any(by_user)
    }

    /// Applies `[rules]`. What was not checked cannot be switched off, or it would pass as clean.
    pub fn apply_levels(&self, findings: &mut Vec<Finding>) {
        let level = |rule: Rule| {
            self.setting(|layer| {
                layer.rules.iter().find(|(name, _)| rules::named(name) == Some(rule)).map(|(_, level)| *level)
            })
        };
        findings.retain_mut(|finding| match level(finding.rule).map(|level| level.severity()) {
            Some(Some(severity)) => {
                finding.severity = severity;
                true
            }
            Some(None) => finding.incomplete,
            None => true,
        });
    }
}
