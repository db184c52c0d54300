//! Headers that Python packages bring, found by their folders. No Python is run.

use std::path::{Path, PathBuf};

use cuda_lsp_toolchain::toolkit::{Environment, Toolkit, site_packages_of};

/// Folders that go together.
const PACKAGES: [&[&str]; 6] = [
    &["torch/include", "torch/include/torch/csrc/api/include"],
    &["cutlass_library/source/include", "cutlass_library/source/tools/util/include"],
    &["nvidia/cu13/include/cccl"],
    &["nvidia/cuda_cccl/include"],
    &["cuda/cccl/headers/include"],
    &["pybind11/include"],
];

/// The folders that hold those of `headers` that the toolkit lacks.
pub fn include_folders(headers: &[String], root: &Path, toolkit: &Toolkit) -> Vec<PathBuf> {
    let in_toolkit = |name: &&String| {
        toolkit.include.iter().any(|folder| folder.join(name).exists() || folder.join("cccl").join(name).exists())
    };
    let wanted: Vec<&String> = headers.iter().filter(|name| !in_toolkit(name)).collect();
    let of_project = [".venv", "venv"].iter().flat_map(|name| site_packages_of(&root.join(name)));
    let mut found: Vec<PathBuf> = Vec::new();
    for packages in Environment::current().site_packages().into_iter().chain(of_project) {
        for group in PACKAGES.map(|group| group.iter().map(|folder| packages.join(folder)).collect::<Vec<_>>()) {
            let has = |folders: &[PathBuf], name: &str| folders.iter().any(|folder| folder.join(name).is_file());
            if wanted.iter().any(|name| has(&group, name) && !has(&found, name)) {
                found.extend(group);
            }
        }
        // PyTorch's headers go on to include `Python.h` and the math libraries'.
        if found.iter().any(|folder| folder.starts_with(packages.join("torch"))) {
            let version = packages.parent().and_then(Path::file_name).unwrap_or_default();
            let prefixes = packages.ancestors().nth(3).into_iter().chain([Path::new("/usr/local"), Path::new("/usr")]);
            found.extend(
                prefixes
                    .map(|prefix| prefix.join("include").join(version))
                    .find(|folder| folder.join("Python.h").is_file()),
            );
        }
    }
    found
}
