//! `cuda-lsp init`.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use anyhow::{Context, Result, ensure};
use cuda_lsp_analysis::build_files;
use cuda_lsp_model::{Arch, ArchRequest, Release, toolkits};
use cuda_lsp_project::Workspace;
use cuda_lsp_project::config::FILE_NAME;
use cuda_lsp_project::files::{Files, identity, read_source, walk};
use cuda_lsp_project::settings::Settings;
use regex::Regex;

use super::Status;
use super::output::print;

#[derive(clap::Args)]
pub struct Arguments {
    #[arg(default_value = ".")]
    folder: PathBuf,
}

/// What a project declares, each with the file that does.
#[derive(Default)]
struct Declared {
    oldest: Option<(Release, String)>,
    archs: Option<(Vec<ArchRequest>, String)>,
}

fn declared(folder: &Path) -> Declared {
    static OLDEST: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?im)^\s*find_package\s*\(\s*CUDA(?:Toolkit)?\s+(\d+(?:\.\d+)?)").expect("a valid pattern")
    });
    let mut files: Vec<PathBuf> =
        walk(folder).flatten().map(|entry| entry.into_path()).filter(|path| build_files::is_build_file(path)).collect();
    files.sort_by_key(|path| path.components().count());
    let mut found = Declared::default();
    for source in files.iter().filter_map(|path| read_source(path).ok()) {
        let name = source
            .path
            .strip_prefix(folder)
            .unwrap_or(&source.path)
            .display()
            .to_string()
            .replace(char::is_control, "?");
        let oldest = || {
            OLDEST.captures(&source.text).and_then(|found| {
                if found[1].contains('.') { found[1].parse().ok() } else { format!("{}.0", &found[1]).parse().ok() }
            })
        };
        found.oldest = found.oldest.or_else(|| Some((oldest()?, name.clone())));
        let mut mentions = build_files::mentions(&source.path, &source.text);
        if mentions.iter().any(|mention| !mention.is_conditional) {
            mentions.retain(|mention| !mention.is_conditional);
        }
        let requests: Vec<ArchRequest> =
            mentions.iter().map(|mention| mention.request).filter(|request| *request != ArchRequest::Native).collect();
        found.archs = found.archs.or((!requests.is_empty()).then_some((requests, name)));
    }
    found
}

pub fn run(arguments: Arguments) -> Result<Status> {
    let folder = identity(&arguments.folder);
    ensure!(folder.is_dir(), "{} is no folder", folder.display());
    let path = folder.join(FILE_NAME);
    ensure!(path.symlink_metadata().is_err(), "{} exists already", path.display());
    let workspace = Workspace::new(Settings::default(), vec![folder.clone()], Files::default());
    let (declared, setup) = (declared(&folder), workspace.setup(&folder.join("any.cu")));
    let built: Vec<ArchRequest> =
        workspace.database_commands(&folder).into_iter().flat_map(|command| command.archs).collect();
    let (requests, arch_origin) = match declared.archs {
        Some(found) => found,
        None if !built.is_empty() => (built, "compile_commands.json".to_owned()),
        None => {
            (setup.matrix.archs().iter().copied().map(ArchRequest::One).collect(), setup.arch_origin.text().to_owned())
        }
    };
    let newest = setup.matrix.newest();
    let mut archs: Vec<Arch> = requests
        .into_iter()
        .flat_map(
            |request| if let ArchRequest::One(arch) = request { vec![arch] } else { toolkits::expand(request, newest) },
        )
        .collect();
    archs.sort();
    archs.dedup();
    // A project that names an old architecture cannot be using a toolkit that has dropped it.
    let last = archs
        .iter()
        .filter_map(|arch| toolkits::building(*arch).last().copied())
        .min()
        .map_or(newest, |last| last.min(newest));
    let (range, range_origin) = match declared.oldest {
        Some((oldest, file)) if oldest < last => (format!("{oldest}..{last}"), file),
        Some((oldest, file)) => (oldest.to_string(), file),
        None if last < newest => (last.to_string(), "the last release that builds these architectures".to_owned()),
        None => (last.to_string(), setup.range_origin.text().to_owned()),
    };
    let archs = archs.iter().map(|arch| format!("\"{arch}\"")).collect::<Vec<_>>().join(", ");
    let text = format!(
        "# The toolkits that you ship to, such as \"11.8..13.0\". From {range_origin}.\ncuda = \"{range}\"\n\n\
         # The GPU architectures that you ship to. From {arch_origin}.\narch = [{archs}]\n"
    );
    cuda_lsp_toolchain::folders::write_atomically(&path, text.as_bytes())
        .with_context(|| format!("cannot write {}", path.display()))?;
    eprintln!("Wrote {}:\n", path.display());
    print(&text).map(|()| Status::Clean)
}
