//! Plans a file's compiles, and runs one through the cache.

use std::collections::HashMap;
use std::time::Duration;

use cuda_lsp_analysis::ptx::advice_by_line;
use cuda_lsp_model::{Arch, Compiled, SourceLine, toolkits};
use cuda_lsp_syntax::preprocess::Language;
use cuda_lsp_syntax::ptx::{Module, is_ptx};
use cuda_lsp_toolchain::compile::sass::{self, LineCost};
use cuda_lsp_toolchain::compile::{Artifacts, Cache, Compilation, Failure, Job};
use cuda_lsp_toolchain::process::Cancel;
use cuda_lsp_toolchain::toolkit::{HOW_TO_GET_ONE, Toolkit};
use serde::{Deserialize, Serialize};

use super::check::{Checked, Report};
use super::kind::Kind;
use super::{Workspace, python};

const DEFAULT_TIME_LIMIT: u32 = 300;
/// Disassembly is slow, so only the worst instantiations of so many kernels get their spill sites.
const MOST_DISASSEMBLED: usize = 32;

/// What one compile found.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Build {
    pub compilation: Compilation,
    /// Each with its rule, severity and message.
    pub advice: Vec<(SourceLine, [String; 3])>,
    /// By mangled name.
    pub spill_sites: Vec<(String, SourceLine, LineCost)>,
    /// What went wrong beside the compile.
    #[serde(skip)]
    pub notes: Vec<String>,
}

#[derive(Default)]
pub struct Plan {
    pub jobs: Vec<Job>,
    /// Why some or all of it cannot be compiled.
    pub gaps: Vec<String>,
}

impl Workspace {
    pub fn plan(&self, checked: &Checked) -> Plan {
        let setup = &checked.setup;
        let (source, unread) = match &checked.report {
            _ if !setup.compiles() => return Plan::default(),
            Report::Ptx(module) if module.is_whole() => (&checked.source.path, &[][..]),
            Report::Cuda(report) if checked.language == Language::Cuda && is_worth_compiling(checked, report) => {
                (&report.files[0], &report.unread_headers[..])
            }
            _ => return Plan::default(),
        };
        let gap = |gap: String| Plan { jobs: Vec::new(), gaps: vec![gap] };
        let chosen = match setup.toolkit(self) {
            Ok(Some(toolkit)) => toolkit,
            Ok(None) => return gap(format!("There is no CUDA toolkit, so nothing is compiled. {HOW_TO_GET_ONE}")),
            Err(problem) => return gap(problem),
        };
        let mut plan = Plan::default();
        for arch in archs_to_compile(checked, &chosen) {
            match self.toolkit_for(checked, arch, &chosen) {
                Ok(toolkit) => {
                    let mut flags = setup.flags.clone();
                    if setup.command.is_none() {
                        flags.include.extend(checked.guessed_include.iter().cloned().chain(python::include_folders(
                            unread,
                            &setup.root,
                            &toolkit,
                        )));
                    }
                    let time_limit = Duration::from_secs(
                        setup.setting(|layer| layer.compile_timeout).unwrap_or(DEFAULT_TIME_LIMIT).into(),
                    );
                    plan.jobs.push(Job { source: source.clone(), arch, toolkit, flags, time_limit });
                }
                Err(gap) => plan.gaps.extend(gap.filter(|gap| !plan.gaps.contains(gap))),
            }
        }
        plan
    }

    /// The chosen toolkit if it lies in the range and builds `arch`, else another that does, else the chosen one.
    fn toolkit_for(&self, checked: &Checked, arch: Arch, chosen: &Toolkit) -> Result<Toolkit, Option<String>> {
        let (releases, needs_nvcc) = (checked.setup.matrix.releases(), checked.kind != Kind::Ptx);
        let is_named = checked.setup.setting(|layer| layer.toolkit.clone()).is_some();
        let able = Some(chosen).filter(|toolkit| toolkit.can_compile(arch, needs_nvcc));
        let preferred = able.filter(|toolkit| is_named || releases.contains(&toolkit.release));
        let Some(toolkit) = preferred.or_else(|| self.toolkits().building(arch, releases, needs_nvcc)).or(able) else {
            // Where the range has no release for it at all, `arch-unsupported` has said so.
            let wanted = releases.iter().rfind(|release| toolkits::builds(**release, arch)).ok_or(None)?;
            return Err(Some(match toolkits::builds(chosen.release, arch) {
                true => format!(
                    "The toolkit in {} has no {}, so nothing is compiled. {HOW_TO_GET_ONE}",
                    chosen.root.display(),
                    if needs_nvcc { "nvcc" } else { "ptxas" }
                ),
                false => format!("No installed toolkit builds {arch}, so it is not compiled. CUDA {wanted} does."),
            }));
        };
        // nvdisasm reads the cubins of older releases.
        let borrowed = || {
            self.toolkits()
                .found
                .iter()
                .filter(|other| other.release >= toolkit.release && toolkits::builds(other.release, arch))
                .find_map(|other| other.nvdisasm.clone())
        };
        Ok(Toolkit { nvdisasm: toolkit.nvdisasm.clone().or_else(borrowed), ..toolkit.clone() })
    }
}

/// A header is compiled for its kernels alone.
fn is_worth_compiling(checked: &Checked, report: &cuda_lsp_analysis::CudaReport) -> bool {
    checked.kind != Kind::Header || !report.functions.is_empty()
}

fn archs_to_compile(checked: &Checked, toolkit: &Toolkit) -> Vec<Arch> {
    let matrix = &checked.setup.matrix;
    let Report::Ptx(Module { target: Some((target, _)), .. }) = &checked.report else { return matrix.archs().to_vec() };
    let takes_it = |arch: &Arch| arch.takes_ptx_of(*target);
    let configured: Vec<Arch> =
        matrix.archs().iter().copied().filter(|arch| !matrix.archs_guessed && takes_it(arch)).collect();
    let successor = toolkits::of(toolkit.release).archs.iter().copied().filter(takes_it).min();
    if configured.is_empty() {
        vec![successor.filter(|_| toolkits::building(*target).first() <= Some(&toolkit.release)).unwrap_or(*target)]
    } else {
        configured
    }
}

/// Calls `figures_known` before the slow search for spill sites, if there is one.
pub fn run(job: &Job, cancel: &Cancel, figures_known: impl FnOnce(&Build)) -> Result<Build, Failure> {
    match Cache::of_user().and_then(|cache| cache.result(job)) {
        Some(build) => Ok(build),
        None => compile(job, cancel, figures_known).map(|(build, _)| build),
    }
}

pub fn with_artifacts(job: &Job, cancel: &Cancel) -> Result<(Build, Artifacts), Failure> {
    if let Some(entry) = Cache::of_user().and_then(|cache| cache.entry(job)) {
        return Ok(entry);
    }
    match compile(job, cancel, |_| {})? {
        (build, Some(artifacts)) => Ok((build, artifacts)),
        (build, None) => Err(Failure::Other(format!(
            "It does not compile: {}",
            build.compilation.errors.first().map_or("", |error| &error.text)
        ))),
    }
}

fn compile(
    job: &Job,
    cancel: &Cancel,
    figures_known: impl FnOnce(&Build),
) -> Result<(Build, Option<Artifacts>), Failure> {
    let (compilation, artifacts) = job.compile(cancel)?;
    let mut build = Build { compilation, ..Build::default() };
    let Some(artifacts) = artifacts else { return Ok((build, None)) };
    if !is_ptx(&job.source) {
        let mut paths = HashMap::new();
        for advice in advice_by_line(&Module::parse(&artifacts.ptx).unwrap_or_default(), &artifacts.ptx) {
            let path = paths.entry(advice.file).or_insert_with_key(|name| artifacts.source_path(name)).clone();
            build.advice.push((
                SourceLine { path, line: advice.line },
                [advice.rule.to_string(), advice.severity.to_string(), advice.message],
            ));
        }
    }
    let spilling = worst_spillers(&build.compilation.functions);
    if !spilling.is_empty() && job.toolkit.nvdisasm.is_some() && !is_ptx(&job.source) {
        figures_known(&build);
        match spill_sites(job, &artifacts, &spilling, cancel) {
            Ok(sites) => build.spill_sites = sites,
            Err(Failure::Other(problem)) => {
                return Ok((
                    Build { notes: vec![format!("Spill sites are not shown. {problem}")], ..build },
                    Some(artifacts),
                ));
            }
            Err(cancelled) => return Err(cancelled),
        }
    }
    if let Some(cache) = Cache::of_user()
        && let Err(error) = cache.store(job, &build, &artifacts)
    {
        build.notes.push(format!(
            "Results are not cached, since {} cannot be written: {error}. CUDA_LSP_CACHE_DIR moves it.",
            cache.folder().display()
        ));
    }
    Ok((build, Some(artifacts)))
}

/// For each place in the source, the function that spills most.
fn worst_spillers(functions: &[Compiled]) -> Vec<Compiled> {
    let mut spilling: Vec<Compiled> = functions.iter().filter(|function| function.figures.spills()).cloned().collect();
    spilling.sort_by_key(|function| std::cmp::Reverse(function.figures.spill_stores));
    let mut seen = std::collections::HashSet::new();
    spilling.into_iter().filter(|function| seen.insert(function.place.clone())).take(MOST_DISASSEMBLED).collect()
}

fn spill_sites(
    job: &Job,
    artifacts: &Artifacts,
    functions: &[Compiled],
    cancel: &Cancel,
) -> Result<Vec<(String, SourceLine, LineCost)>, Failure> {
    let names: Vec<&str> = functions.iter().map(|function| function.mangled.as_str()).collect();
    let listings = sass::disassemble(job, artifacts, &names, false, cancel)?;
    let mut sites = Vec::new();
    for (function, listing) in
        functions.iter().filter_map(|function| Some((function, listings.get(&function.mangled)?)))
    {
        let costs = sass::costs_by_line(listing, function)
            .into_iter()
            .filter(|(_, cost)| cost.spill_stores + cost.spill_loads > 0);
        sites.extend(costs.map(|(line, cost)| (function.mangled.clone(), line, cost)));
    }
    Ok(sites)
}
