//! The settings in effect for one file, each from the first of: user, `cuda-lsp.toml`, database, build
//! files, machine, default.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use cuda_lsp_analysis::kernels::Budget;
use cuda_lsp_analysis::rules;
use cuda_lsp_model::nvcc::Target;
use cuda_lsp_model::{Arch, ArchRequest, Finding, Matrix, Release, ReleaseRange, Rule, toolkits};
use cuda_lsp_toolchain::compile::flags::{BuildFlags, CommandLine, Dialect, Meaning, Part, Source};
use cuda_lsp_toolchain::toolkit::Toolkit;

use super::Workspace;
use super::builds::Evaluated;
use super::config::{self, Config};
use super::database::{self, Database};
use super::from_build::FromBuild;
use super::kernel_name::KernelName;
use super::overrides::Overrides;
use super::settings::{self, Settings};
use super::surroundings::{Surroundings, parts_of_settings};
use super::targeting;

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
    layers: [Settings; 2],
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

impl Workspace {
    pub fn config_of(&self, file: &Path) -> Option<Arc<Config>> {
        let path = file
            .ancestors()
            .skip(1)
            .map(|folder| folder.join(config::FILE_NAME))
            .find(|path| self.files.exists(path))?;
        Some(self.configs.of_file(&path, || match self.files.overlay.get(&path).flatten() {
            Some(bytes) => Config::parse(&path, &cuda_lsp_syntax::decode(bytes)),
            None => Config::read(&path),
        }))
    }

    /// With the settings and the releases, and as yet without a command.
    pub(super) fn bare_setup(&self, file: &Path, config: Option<Arc<Config>>) -> Setup {
        let root = self.root_of(file);
        let of_config = config.as_ref().map(|config| config.settings_for(file)).unwrap_or_default();
        let [opened, _] = self.base_folders(file, &root, None);
        let of_user = Overrides::new(&self.settings, &opened).apply(&self.settings, file);
        let mut problems = Vec::from_iter(self.index_problem.clone());
        problems.extend(config.as_ref().and_then(|config| config.problem_summary()));
        let mut setup = Setup {
            config,
            database: None,
            layers: [of_user, of_config],
            matrix: Matrix::new(vec![toolkits::newest().release], Vec::new()),
            range_origin: Origin::Default,
            arch_origin: Origin::Default,
            named_archs: Vec::new(),
            flags: BuildFlags::default(),
            surroundings: Surroundings::default(),
            line: CommandLine::default(),
            command: None,
            build: None,
            builds_consulted: Vec::new(),
            by_release: Vec::new(),
            problems,
            root,
        };
        let folders = self.base_folders(file, &setup.root, setup.config.as_deref());
        setup.surroundings = Surroundings::new(&setup.layers, &folders, &setup.root);
        setup.database = self.database_path(file, &setup.root, setup.config.as_deref());
        setup.matrix = Matrix::new(self.releases(&mut setup), Vec::new());
        setup
    }

    pub(super) fn releases_of(&self, file: &Path) -> Vec<Release> {
        self.bare_setup(file, self.config_of(file)).matrix.releases().to_vec()
    }

    /// Works out the flags and the matrix of a setup that has its command, if there is one.
    pub(super) fn complete(&self, mut setup: Setup, releases: Vec<Release>) -> Setup {
        setup.line = setup.surroundings.around(setup.command.as_ref());
        if setup.build.as_ref().is_some_and(|build| build.doubt().is_some()) {
            setup.line.flags.make_permissive();
        }
        setup.flags = setup.line.flags.clone();
        let targets = self.targets(&mut setup, releases[releases.len() - 1]);
        setup.matrix = Matrix::of_targets(releases, targets);
        setup.matrix.is_one_command = setup.stated_archs().is_none() && !setup.line.has_unknown_words;
        setup.matrix.releases_guessed = setup.range_origin == Origin::Default;
        setup.matrix.archs_guessed = match setup.arch_origin {
            Origin::Build | Origin::Gpu => setup.build.as_ref().is_some_and(|build| build.command.are_archs_guessed),
            origin => origin == Origin::Default,
        };
        setup
    }

    pub(super) fn database_of(&self, file: &Path) -> Option<Arc<Database>> {
        Some(self.database_at(&self.database_path(file, &self.root_of(file), self.config_of(file).as_deref())?))
    }

    pub(super) fn database_at(&self, path: &Path) -> Arc<Database> {
        self.databases.of_file(path, || Database::read(path))
    }

    /// What the relative paths of the user's settings, and of the config's, start from.
    fn base_folders(&self, file: &Path, root: &Path, config: Option<&Config>) -> [PathBuf; 2] {
        let opened = self.folders.iter().filter(|folder| file.starts_with(folder)).max();
        [opened.map_or(root, PathBuf::as_path), config.map_or(root, Config::folder)].map(Path::to_owned)
    }

    fn database_path(&self, file: &Path, root: &Path, config: Option<&Config>) -> Option<PathBuf> {
        let layers = [Some(&self.settings), config.map(|config| &config.settings)];
        let mut named = layers.into_iter().zip(self.base_folders(file, root, config));
        let named = named.find_map(|(layer, folder)| Some(folder.join(layer?.compile_commands.as_ref()?)));
        let named = named.map(|path| if path.is_dir() { path.join(database::FILE_NAME) } else { path });
        named.or_else(|| database::find(&self.files, file, root))
    }

    fn releases(&self, setup: &mut Setup) -> Vec<Release> {
        if let Some((range, origin)) = setup.first(|layer| layer.range().ok()?) {
            match self.releases_in(range) {
                releases if releases.is_empty() => {
                    setup.problems.push(format!("we know no CUDA release in the range that {} gives", origin.text()))
                }
                releases => {
                    setup.range_origin = origin;
                    return releases;
                }
            }
        }
        match setup.toolkit(self) {
            Ok(Some(toolkit)) => {
                setup.range_origin = Origin::Toolkit;
                return vec![toolkit.release];
            }
            Ok(None) => {}
            Err(problem) => setup.problems.push(problem),
        }
        Vec::from_iter(self.index.releases().last().copied())
    }

    /// A release newer than the index is taken to be like the newest in it.
    fn releases_in(&self, range: ReleaseRange) -> Vec<Release> {
        let known = self.index.releases();
        let newer = [range.oldest, range.newest].into_iter().flatten().filter(|release| Some(release) > known.last());
        let mut releases: Vec<Release> =
            known.iter().copied().filter(|release| range.contains(*release)).chain(newer).collect();
        releases.dedup();
        releases
    }

    fn targets(&self, setup: &mut Setup, newest: Release) -> Vec<Target> {
        let stated = setup.stated_archs().map(|(archs, origin)| (targeting::requests_of(&archs), origin));
        let of_flags = || Some((setup.line.targets.clone(), setup.origin_of_targets()?));
        let of_machine = || (targeting::requests_of(&[ArchRequest::Native]), Origin::Gpu);
        let (requests, origin) = stated.or_else(of_flags).unwrap_or_else(of_machine);
        setup.named_archs = targeting::named_archs(&requests);
        let targets = self.expand_targets(&requests, newest);
        if !targets.is_empty() {
            setup.arch_origin = origin;
            return targets;
        }
        // A whole command of nvcc's that names no architecture certainly gets the default.
        let is_listed = setup.origin_of_command() == Origin::Database
            && !setup.flags.are_guessed
            && setup.line.dialect == Dialect::Nvcc;
        if is_listed && origin == Origin::Gpu {
            setup.arch_origin = Origin::Database;
        }
        vec![Target::of(toolkits::of(newest).default_arch)]
    }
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
    fn origin_of_targets(&self) -> Option<Origin> {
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

    pub fn toolkit(&self, workspace: &Workspace) -> Result<Option<Toolkit>, String> {
        workspace.toolkit(self.layers[1].toolkit.as_ref().map(|version| version.text()).as_deref())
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
