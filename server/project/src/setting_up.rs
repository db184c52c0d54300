//! Works out a file's [`Setup`] from its settings, its command and the machine.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use cuda_lsp_model::nvcc::Target;
use cuda_lsp_model::{ArchRequest, Matrix, Release, ReleaseRange, toolkits};
use cuda_lsp_toolchain::compile::flags::{BuildFlags, CommandLine, Dialect};
use cuda_lsp_toolchain::toolkit::Toolkit;

use super::Workspace;
use super::config::{self, Config};
use super::database::{self, Database};
use super::overrides::Overrides;
use super::setup::{Origin, Setup};
use super::surroundings::Surroundings;
use super::targeting;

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
    pub fn toolkit(&self, workspace: &Workspace) -> Result<Option<Toolkit>, String> {
        workspace.toolkit(self.layers[1].toolkit.as_ref().map(|version| version.text()).as_deref())
    }
}
