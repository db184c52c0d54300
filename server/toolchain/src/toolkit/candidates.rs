//! The places where a toolkit may be, in order of preference.
//!
//! None lies in a project unless the user has named it or activated its environment.

use std::collections::HashMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use cuda_lsp_model::Release;

const VARIABLES: [&str; 5] = ["CUDA_TOOLKIT_PATH", "CUDA_PATH", "CUDA_HOME", "CUDA_ROOT", "CUDACXX"];

/// What discovery reads of a machine.
pub struct Environment {
    pub variables: HashMap<String, OsString>,
    /// The root of the file system.
    pub root: PathBuf,
    pub installed: Option<PathBuf>,
}

pub(super) struct Candidate {
    pub path: PathBuf,
    pub origin: String,
    pub is_explicit: bool,
    /// Not worth a word if there is no toolkit.
    pub is_guess: bool,
}

pub(super) fn is_explicit(origin: &str) -> bool {
    VARIABLES.contains(&origin)
}

/// The folders in `folder` whose names start so, the highest version first.
fn children(folder: &Path, start: &str) -> Vec<PathBuf> {
    let entries = std::fs::read_dir(folder).into_iter().flatten().flatten();
    let mut found: Vec<PathBuf> = entries
        .filter(|entry| entry.file_name().to_string_lossy().starts_with(start))
        .map(|entry| entry.path())
        .collect();
    found.retain(|path| path.is_dir() && !path.file_name().is_some_and(|name| name.to_string_lossy().starts_with('.')));
    found.sort_by_key(|path| {
        std::cmp::Reverse((path.file_name().and_then(|name| name.to_str()?.parse::<Release>().ok()), path.clone()))
    });
    found
}

impl Environment {
    pub fn current() -> Self {
        let variables =
            std::env::vars_os().filter_map(|(name, value)| Some((name.into_string().ok()?.to_uppercase(), value)));
        Self { variables: variables.collect(), root: "/".into(), installed: super::install::folder() }
    }

    fn path(&self, variable: &str) -> Option<PathBuf> {
        self.variables.get(variable).filter(|value| !value.is_empty()).map(PathBuf::from)
    }

    /// The package folders of the active Python environment.
    pub fn site_packages(&self) -> Vec<PathBuf> {
        let prefixes = ["VIRTUAL_ENV", "CONDA_PREFIX"].into_iter().filter_map(|variable| self.path(variable));
        prefixes.flat_map(|prefix| site_packages_of(&prefix)).collect()
    }

    /// A relative entry of `PATH` would be looked up in the project.
    fn on_path(&self, tool: &str) -> Vec<PathBuf> {
        let folders = self
            .variables
            .get("PATH")
            .into_iter()
            .flat_map(std::env::split_paths)
            .filter(|folder| folder.is_absolute());
        folders
            .map(|folder| folder.join(tool).with_extension(std::env::consts::EXE_EXTENSION))
            .filter(|path| path.is_file())
            .collect()
    }

    pub(super) fn candidates(&self) -> Vec<Candidate> {
        let mut found = Vec::new();
        let mut add = |paths: Vec<PathBuf>, origin: &str, is_guess: bool| {
            found.extend(paths.into_iter().map(|path| Candidate {
                path,
                origin: origin.to_owned(),
                is_explicit: is_explicit(origin),
                is_guess,
            }));
        };
        for variable in VARIABLES {
            let value = self.path(variable);
            let is_command =
                variable == "CUDACXX" && value.as_ref().is_some_and(|value| value.components().count() == 1);
            match value {
                // CMake takes clang here too, which is no toolkit.
                Some(path) if variable == "CUDACXX" && !path.to_string_lossy().contains("nvcc") => {}
                Some(_) if is_command => add(self.on_path("nvcc"), variable, false),
                _ => add(Vec::from_iter(value), variable, false),
            }
        }
        add(self.on_path("nvcc"), "PATH", false);
        add(Vec::from_iter(self.path("CONDA_PREFIX")), "the conda environment", true);
        for nvidia in self.site_packages().iter().map(|packages| packages.join("nvidia")) {
            add([children(&nvidia, "cu1"), vec![nvidia]].concat(), "the Python environment", true);
        }
        let existing = |path: &str| Vec::from_iter(Some(self.root.join(path)).filter(|path| path.exists()));
        add(
            [existing("usr/local/cuda"), children(&self.root.join("usr/local"), "cuda-"), existing("opt/cuda")]
                .concat(),
            "a usual place",
            false,
        );
        add(vec![self.root.join("usr")], "the system's packages", true);
        let sdks = children(&self.root.join("opt/nvidia/hpc_sdk"), "Linux")
            .into_iter()
            .flat_map(|platform| children(&platform, ""));
        add(
            sdks.chain(self.path("NVHPC_ROOT")).flat_map(|sdk| children(&sdk.join("cuda"), "1")).collect(),
            "the HPC SDK",
            false,
        );
        let mut versioned: Vec<&String> =
            self.variables.keys().filter(|name| name.starts_with("CUDA_PATH_V")).collect();
        versioned.sort_by(|a, b| b.cmp(a));
        versioned.into_iter().for_each(|variable| add(Vec::from_iter(self.path(variable)), variable, false));
        let programs = self.path("PROGRAMFILES").map(|folder| folder.join("NVIDIA GPU Computing Toolkit").join("CUDA"));
        add(programs.map_or(Vec::new(), |folder| children(&folder, "v")), "Program Files", false);
        add(
            self.installed.as_ref().map_or(Vec::new(), |folder| children(folder, "")),
            "`cuda-lsp toolkit install`",
            false,
        );
        add(self.on_path("ptxas"), "PATH", false);
        found
    }
}

pub fn site_packages_of(prefix: &Path) -> Vec<PathBuf> {
    let libraries = children(&prefix.join("lib"), "python").into_iter().chain([prefix.join("Lib")]);
    libraries.map(|library| library.join("site-packages")).filter(|packages| packages.is_dir()).collect()
}
