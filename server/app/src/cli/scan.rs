//! `cuda-lsp scan`.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::path::{Path, PathBuf};

use anyhow::Result;
use cuda_lsp_model::{Arch, Release, words};
use cuda_lsp_toolchain::gpu;
use cuda_lsp_toolchain::scan::{self, Binary, Depth, Member, Runs, Scan, Target, Verdict};
use rayon::prelude::*;
use serde_json::{Value, json};

use super::Status;
use super::output::{TextOrJson, print, print_json, printable, progress};

#[derive(clap::Args)]
pub struct Arguments {
    /// Libraries, archives, objects, executables, cubins, fatbins, PTX files, wheels and folders
    #[arg(required = true)]
    paths: Vec<PathBuf>,
    /// The GPUs to judge by; the default is each of this machine's
    #[arg(long, value_name = "ARCH", value_delimiter = ',')]
    gpu: Vec<Arch>,
    /// The newest CUDA that their driver supports, which limits the SASS and PTX that it loads
    #[arg(long, value_name = "VERSION")]
    driver: Option<Release>,
    #[arg(long, value_enum, default_value_t)]
    format: TextOrJson,
}

struct Input<'a> {
    path: PathBuf,
    /// The argument that it was found in, unless it was named itself.
    folder: Option<&'a Path>,
}

struct Found {
    path: String,
    /// The wheel or the folder that it is a part of, else the file itself.
    package: PathBuf,
    binary: Binary,
    /// One for each target, unless it has no GPU code.
    verdicts: Vec<Verdict>,
}

/// Links inside folders are not followed.
fn collect<'a>(paths: &'a [PathBuf], problems: &mut Vec<String>) -> Vec<Input<'a>> {
    let mut inputs = Vec::new();
    for path in paths {
        if !path.is_dir() {
            inputs.push(Input { path: path.clone(), folder: None });
            continue;
        }
        for entry in ignore::WalkBuilder::new(path).standard_filters(false).sort_by_file_name(Ord::cmp).build() {
            match entry {
                Ok(entry) if entry.file_type().is_some_and(|kind| kind.is_file()) => {
                    inputs.push(Input { path: entry.into_path(), folder: Some(path) })
                }
                Ok(_) => {}
                Err(error) => problems.push(error.to_string()),
            }
        }
    }
    inputs
}

/// Each architecture once.
fn targets(arguments: &Arguments) -> Vec<Target> {
    let mut targets = Vec::new();
    for gpu in &arguments.gpu {
        targets.push(Target { gpu: Arch::plain(gpu.number), driver: arguments.driver });
    }
    if targets.is_empty() {
        for gpu in gpu::probe().unwrap_or_default() {
            targets.push(Target { gpu: gpu.arch(), driver: arguments.driver.or(gpu.driver()) });
        }
    }
    let mut seen = std::collections::HashSet::new();
    targets.retain(|target| seen.insert(target.gpu));
    targets
}

fn binaries_of(input: &Input, mut scan: Scan, problems: &mut Vec<String>) -> Vec<Found> {
    if input.folder.is_none() && scan.problems.is_empty() {
        if !scan.is_known {
            scan.problems.push("it is no binary, PTX file or wheel that we know".to_owned());
        } else if scan.binaries.is_empty() {
            scan.binaries.push(Binary::default());
        }
    }
    let file = input.path.display();
    problems.extend(scan.problems.iter().map(|problem| format!("{file}: {problem}")));
    let mut found = Vec::new();
    for binary in scan.binaries {
        let (path, package) = match binary.member.as_str() {
            "" => (file.to_string(), input.folder.unwrap_or(&input.path).to_owned()),
            member => (format!("{file}!{member}"), input.path.clone()),
        };
        found.push(Found { path, package, binary, verdicts: Vec::new() });
    }
    found
}

fn judge(found: &mut [Found], targets: &[Target]) {
    let mut packages: BTreeMap<PathBuf, Vec<&mut Found>> = BTreeMap::new();
    for one in found.iter_mut().filter(|one| one.binary.has_code()) {
        packages.entry(one.package.clone()).or_default().push(one);
    }
    for package in packages.values_mut() {
        for target in targets {
            let members: Vec<_> = package.iter().map(|one| Member { name: &one.path, binary: &one.binary }).collect();
            let verdicts = scan::verdicts(&members, *target);
            for (one, verdict) in package.iter_mut().zip(verdicts) {
                one.verdicts.push(verdict);
            }
        }
    }
}

pub fn run(arguments: Arguments) -> Result<Status> {
    let targets = targets(&arguments);
    let depth = if targets.is_empty() { Depth::Headers } else { Depth::Contents };
    let mut problems = Vec::new();
    let inputs = collect(&arguments.paths, &mut problems);
    let bar = progress(inputs.len(), "Scanning");
    let scans: Vec<_> = inputs.par_iter().map(|input| scan::scan(&input.path, depth)).inspect(|_| bar.inc(1)).collect();
    bar.finish_and_clear();
    let mut found = Vec::new();
    for (input, scan) in inputs.iter().zip(scans) {
        found.extend(binaries_of(input, scan, &mut problems));
    }
    judge(&mut found, &targets);
    for one in &found {
        let unknown = one.verdicts.iter().filter(|verdict| verdict.runs == Runs::Unknown);
        problems.extend(unknown.map(|verdict| format!("{}: {}", one.path, verdict.reason)));
    }
    match arguments.format {
        TextOrJson::Json => print_json(&to_json(&found, &targets, &problems))?,
        TextOrJson::Text => print(&found.iter().map(|one| to_text(one, &targets)).collect::<String>())?,
    }
    problems.iter().for_each(|problem| eprintln!("error: {}", printable(problem)));
    if arguments.format == TextOrJson::Text {
        let with_code = found.iter().filter(|one| one.binary.has_code()).count();
        eprintln!("Read {}; found GPU code in {with_code}.", words::count(inputs.len(), "file"));
        if targets.is_empty() && with_code > 0 {
            eprintln!("This machine has no GPU to judge by. Name one with `--gpu`.");
        }
    }
    let fails = found.iter().flat_map(|one| &one.verdicts).any(|verdict| verdict.runs == Runs::No);
    Ok(match fails {
        _ if !problems.is_empty() => Status::NotDone,
        true => Status::Failed,
        false => Status::Clean,
    })
}

/// The position of the first target with the worst verdict.
fn worst_target(found: &[Found], targets: &[Target]) -> usize {
    let worst_verdict = |target: &usize| {
        let runs = found.iter().filter_map(|one| Some(one.verdicts.get(*target)?.runs));
        runs.filter(|runs| *runs != Runs::NotLoaded).min()
    };
    (0..targets.len()).min_by_key(worst_verdict).unwrap_or(0)
}

fn counts_json(counts: BTreeMap<impl Display, usize>) -> Value {
    Value::Object(counts.into_iter().map(|(name, count)| (name.to_string(), count.into())).collect())
}

fn runs_json(verdict: &Verdict) -> Option<&'static str> {
    (verdict.runs.is_yes() || verdict.runs == Runs::No).then(|| verdict.runs.as_str())
}

/// `gpu`, `runs` and `reason` speak of one GPU: the one that fares worst.
fn to_json(found: &[Found], targets: &[Target], problems: &[String]) -> Value {
    let worst = worst_target(found, targets);
    let mut files = Vec::new();
    for Found { path, binary, verdicts, .. } in found {
        let for_each_gpu = verdicts.iter().zip(targets).map(|(verdict, target)| {
            json!({ "gpu": target.gpu.to_string(), "runs": runs_json(verdict), "reason": verdict.reason })
        });
        files.push(json!({
            "path": path,
            "sass": counts_json(binary.sass()),
            "ptx": counts_json(binary.ptx()),
            "other": counts_json(binary.other()),
            "modules": binary.listed_modules().count(),
            "runs": verdicts.get(worst).and_then(runs_json),
            "reason": verdicts.get(worst).map(|verdict| &verdict.reason),
            "verdicts": for_each_gpu.collect::<Vec<_>>(),
        }));
    }
    let gpu = |target: &Target| json!({ "arch": target.gpu.to_string(), "driver": target.driver.map(|driver| driver.to_string()) });
    json!({
        "files": files,
        "gpu": targets.get(worst).map(|target| target.gpu.to_string()),
        "gpus": targets.iter().map(gpu).collect::<Vec<_>>(),
        "problems": problems,
    })
}

fn counts_text(counts: BTreeMap<impl Display, usize>) -> String {
    let each: Vec<String> = counts.iter().map(|(name, count)| format!("{name} ×{count}")).collect();
    if each.is_empty() { "none".to_owned() } else { each.join(", ") }
}

fn to_text(found: &Found, targets: &[Target]) -> String {
    let Found { path, binary, .. } = found;
    if !binary.has_code() {
        return format!("{path}\n  no GPU code\n");
    }
    let mut text = format!("{path}\n  SASS  {}\n  PTX   {}\n", counts_text(binary.sass()), counts_text(binary.ptx()));
    if !binary.other().is_empty() {
        text += &format!("  Other {}\n", counts_text(binary.other()));
    }
    for (verdict, target) in found.verdicts.iter().zip(targets) {
        let how = match verdict.runs {
            Runs::No => "Does not run",
            Runs::Unknown => "No verdict",
            Runs::NotLoaded => "Not loaded",
            Runs::Jit => "Runs by JIT",
            Runs::Native => "Runs natively",
        };
        let on = if targets.len() > 1 { format!(" on {}", target.gpu) } else { String::new() };
        text += &format!("  {how}{on}: {}.\n", verdict.reason);
    }
    text
}
