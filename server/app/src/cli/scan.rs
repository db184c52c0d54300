//! `cuda-lsp scan`.

use std::collections::BTreeMap;
use std::path::PathBuf;

use anyhow::Result;
use cuda_lsp_model::{Arch, Release, words};
use cuda_lsp_toolchain::scan::{self, Binary, Runs, Verdict};
use rayon::prelude::*;
use serde_json::{Value, json};

use super::Status;
use super::output::{TextOrJson, print, print_json, printable, progress};

#[derive(clap::Args)]
pub struct Arguments {
    /// Libraries, archives, objects, executables, cubins, fatbins, wheels and folders
    #[arg(required = true)]
    paths: Vec<PathBuf>,
    /// The GPU to judge by; the default is this machine's
    #[arg(long, value_name = "ARCH")]
    gpu: Option<Arch>,
    /// The newest CUDA that its driver supports, which limits the PTX that it can compile
    #[arg(long, value_name = "VERSION")]
    driver: Option<Release>,
    #[arg(long, value_enum, default_value_t)]
    format: TextOrJson,
}

struct Found {
    path: String,
    binary: Binary,
    verdict: Option<Verdict>,
}

/// Each file, and whether it was named itself. Links inside folders are not followed.
fn collect(paths: &[PathBuf], problems: &mut Vec<String>) -> Vec<(PathBuf, bool)> {
    let mut files = Vec::new();
    for path in paths {
        if !path.is_dir() {
            files.push((path.clone(), true));
            continue;
        }
        for entry in ignore::WalkBuilder::new(path).standard_filters(false).sort_by_file_name(Ord::cmp).build() {
            match entry {
                Ok(entry) if entry.file_type().is_some_and(|kind| kind.is_file()) => {
                    files.push((entry.into_path(), false))
                }
                Ok(_) => {}
                Err(error) => problems.push(error.to_string()),
            }
        }
    }
    files
}

pub fn run(arguments: Arguments) -> Result<Status> {
    let local =
        || cuda_lsp_toolchain::gpu::probe().ok()?.first().map(|gpu| (gpu.arch(), arguments.driver.or(gpu.driver())));
    let gpu = arguments.gpu.map(|gpu| (Arch::plain(gpu.number), arguments.driver)).or_else(local);
    let mut problems = Vec::new();
    let files = collect(&arguments.paths, &mut problems);
    let bar = progress(files.len(), "Scanning");
    let scans: Vec<_> = files.par_iter().map(|(path, _)| scan::scan(path)).inspect(|_| bar.inc(1)).collect();
    bar.finish_and_clear();
    let mut found = Vec::new();
    for ((path, is_named), mut scan) in files.iter().zip(scans) {
        if *is_named && scan.problems.is_empty() {
            scan.problems.extend((!scan.is_known).then(|| "it is no binary or wheel that we know".to_owned()));
            scan.binaries.extend((scan.is_known && scan.binaries.is_empty()).then(Binary::default));
        }
        problems.extend(scan.problems.iter().map(|problem| format!("{}: {problem}", path.display())));
        found.extend(scan.binaries.into_iter().map(|binary| {
            Found {
                path: if binary.member.is_empty() {
                    path.display().to_string()
                } else {
                    format!("{}!{}", path.display(), binary.member)
                },
                verdict: gpu
                    .filter(|_| !binary.modules.is_empty())
                    .map(|(gpu, driver)| scan::verdict(&binary.modules, gpu, driver)),
                binary,
            }
        }));
    }
    match arguments.format {
        TextOrJson::Json => print_json(
            &json!({ "files": found.iter().map(to_json).collect::<Vec<_>>(), "gpu": gpu.map(|(gpu, _)| gpu.to_string()), "problems": problems }),
        )?,
        TextOrJson::Text => print(&found.iter().map(to_text).collect::<String>())?,
    }
    problems.iter().for_each(|problem| eprintln!("error: {}", printable(problem)));
    if arguments.format == TextOrJson::Text {
        let with_code = found.iter().filter(|found| !found.binary.modules.is_empty()).count();
        eprintln!("Read {}; found GPU code in {with_code}.", words::count(files.len(), "file"));
    }
    Ok(match found.iter().any(|found| found.verdict.as_ref().is_some_and(|verdict| verdict.runs == Runs::No)) {
        _ if !problems.is_empty() => Status::NotDone,
        true => Status::Failed,
        false => Status::Clean,
    })
}

fn to_json(found: &Found) -> Value {
    let counts = |counts: BTreeMap<Arch, usize>| {
        Value::Object(counts.into_iter().map(|(arch, count)| (arch.to_string(), count.into())).collect())
    };
    json!({
        "path": found.path, "sass": counts(found.binary.sass()), "ptx": counts(found.binary.ptx()), "modules": found.binary.modules.len(),
        "runs": found.verdict.as_ref().map(|verdict| verdict.runs.as_str()), "reason": found.verdict.as_ref().map(|verdict| &verdict.reason),
    })
}

fn to_text(found: &Found) -> String {
    if found.binary.modules.is_empty() {
        return format!("{}\n  no GPU code\n", found.path);
    }
    let counts = |counts: BTreeMap<Arch, usize>| match counts.is_empty() {
        true => "none".to_owned(),
        false => counts.iter().map(|(arch, count)| format!("{arch} ×{count}")).collect::<Vec<_>>().join(", "),
    };
    let verdict = found.verdict.as_ref().map_or(String::new(), |verdict| {
        let how = ["Does not run", "Runs by JIT", "Runs natively"][verdict.runs as usize];
        format!("  {how}: {}.\n", verdict.reason)
    });
    format!(
        "{}\n  SASS  {}\n  PTX   {}\n{verdict}",
        found.path,
        counts(found.binary.sass()),
        counts(found.binary.ptx())
    )
}
