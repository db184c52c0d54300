//! Finds the files that paths stand for, and checks each without a compiler.

use std::collections::BTreeMap;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::PathBuf;

use anyhow::{Context, Result, bail, ensure};
use cuda_lsp_model::{Finding, words};
use cuda_lsp_syntax::Source;
use rayon::prelude::*;

use super::render::FileReport;
use crate::cli::options::kind_of;
use crate::cli::output::progress;
use crate::project::Workspace;
use crate::project::check::Checked;
use crate::project::files::{identity, walk};
use crate::project::kind::Kind;

/// The files to check, with the configs that apply to them.
pub fn collect(workspace: &Workspace, paths: &[PathBuf]) -> Result<BTreeMap<PathBuf, Kind>> {
    let mut files = BTreeMap::new();
    for path in paths {
        if !path.metadata().with_context(|| format!("cannot read {}", path.display()))?.is_dir() {
            files.insert(identity(path), kind_of(path)?);
            continue;
        }
        for entry in walk(&identity(path)) {
            let entry = entry?;
            // CMake's own probes and generated Makefiles are not the project's.
            let is_generated = |kind: Kind| {
                entry.path().iter().any(|part| part == "CMakeFiles")
                    || kind == Kind::BuildFile && entry.path().with_file_name("CMakeFiles").exists()
            };
            if let Some(kind) = Kind::of(entry.path()).filter(|kind| entry.path().is_file() && !is_generated(*kind)) {
                files.insert(if entry.path_is_symlink() { identity(entry.path()) } else { entry.into_path() }, kind);
            }
        }
    }
    ensure!(
        !files.is_empty(),
        "there is no CUDA, PTX, C or C++ file in {}",
        words::or(paths.iter().map(|path| path.display()))
    );
    let configs: Vec<_> = files.keys().filter_map(|file| workspace.config_of(file)).collect();
    files.retain(|file, _| !workspace.config_of(file).is_some_and(|config| config.excludes(file)));
    files.extend(configs.into_iter().map(|config| (config.path.clone(), Kind::Config)));
    Ok(files)
}

/// The checked files, and a report for each that cannot be read.
pub fn analyze(workspace: &Workspace, files: &BTreeMap<PathBuf, Kind>) -> Result<(Vec<Checked>, Vec<FileReport>)> {
    let bar = progress(files.len(), "Checking");
    let check = |(path, kind): (&PathBuf, &Kind)| {
        let check = |source| catch_unwind(AssertUnwindSafe(|| workspace.check(source, *kind).without_editor_data()));
        let checked = workspace
            .files
            .load(path)
            .and_then(|source| check(source).map_err(|_| std::io::Error::other("cuda-lsp failed on it")));
        bar.inc(1);
        checked.map_err(|error| {
            FileReport::of(
                Source::new(path, "").into(),
                vec![Finding::not_checked(0..0, format!("This file is not checked: {error}."))],
            )
        })
    };
    let (mut checked, mut unread) = (Vec::new(), Vec::new());
    for result in files.par_iter().map(check).collect::<Vec<_>>() {
        result.map_or_else(|report| unread.push(report), |file| checked.push(file));
    }
    // A wrong config shows where it is wrong. With it, nothing else would be checked as its owner means.
    if checked.iter().any(|file| file.kind == Kind::Config && file.findings.iter().any(|finding| finding.incomplete)) {
        checked.retain(|file| file.kind == Kind::Config);
    } else if let Some(problem) = checked.iter().flat_map(|file| &file.setup.problems).next() {
        bail!("{problem}");
    }
    Ok((checked, unread))
}
