//! Chooses what to compile for a file, and with which toolkit.

use std::collections::HashSet;
use std::path::Path;
use std::time::Duration;

use cuda_lsp_analysis::CudaReport;
use cuda_lsp_model::{Arch, Cell, toolkits};
use cuda_lsp_syntax::preprocess::{Language, Start};
use cuda_lsp_syntax::ptx::Module;
use cuda_lsp_toolchain::compile::{Job, JobKey};
use cuda_lsp_toolchain::toolkit::{HOW_TO_GET_ONE, Toolkit, none_found};

use super::check::{Checked, Report};
use super::kind::Kind;
use super::{Workspace, python};

const DEFAULT_TIME_LIMIT: u32 = 300;

#[derive(Default)]
pub struct Plan {
    pub jobs: Vec<Job>,
    /// Why some or all of it cannot be compiled.
    pub gaps: Vec<String>,
}

impl Workspace {
    /// A source file is compiled with each of its commands. A header is compiled through each file that sees it in a
    /// way of its own, and through another header only if no source file will do.
    pub fn plan(&self, checked: &Checked) -> Plan {
        let mut plan = self.plan_way(checked);
        let has_cuda_includer = checked.start == Start::Source && checked.language == Language::Cuda;
        let is_compiled = |way: &&Checked| match checked.kind {
            Kind::Header => way.start == Start::Source || !has_cuda_includer,
            _ => way.inclusion.is_none(),
        };
        let mut planned: HashSet<JobKey> = plan.jobs.iter().map(Job::key).collect();
        for way in checked.other_ways.iter().filter(is_compiled) {
            let Plan { mut jobs, mut gaps } = self.plan_way(way);
            jobs.retain(|job| planned.insert(job.key()));
            gaps.retain(|gap| !plan.gaps.contains(gap));
            plan.jobs.append(&mut jobs);
            plan.gaps.append(&mut gaps);
        }
        plan
    }

    fn plan_way(&self, checked: &Checked) -> Plan {
        let setup = &checked.setup;
        let source = match &checked.report {
            _ if !setup.compiles() => return Plan::default(),
            Report::Ptx(module) if module.is_whole() => &checked.source.path,
            Report::Cuda(report) if checked.language == Language::Cuda && is_worth_compiling(checked, report) => {
                &report.files[0]
            }
            _ => return Plan::default(),
        };
        let gap = |gap: String| Plan { jobs: Vec::new(), gaps: vec![gap] };
        let chosen = match setup.toolkit(self) {
            Ok(Some(toolkit)) => toolkit,
            Ok(None) => return gap(none_found()),
            Err(problem) => return gap(problem),
        };
        let mut plan = Plan::default();
        for arch in archs_to_compile(checked, &chosen) {
            match self.toolkit_for(checked, arch, &chosen) {
                Ok(toolkit) if is_refused(checked, Cell { release: toolkit.release, arch: Some(arch) }) => {}
                Ok(toolkit) => plan.jobs.push(checked.job(source, arch, toolkit)),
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

impl Checked {
    /// The way whose command `job` compiles, or else the main one.
    pub(crate) fn way_of(&self, job: &Job) -> &Self {
        let has_it = |way: &&Self| {
            way.files_read().first() == Some(&job.source)
                && way.setup.flags == job.flags
                && way.setup.matrix.archs().contains(&job.arch)
        };
        self.ways().find(has_it).filter(|_| !job.flags.are_guessed).unwrap_or(self)
    }

    /// Compiles `unit`, which is this file or includes it. Without a command, it gets the folders that we found.
    pub(crate) fn job(&self, unit: &Path, arch: Arch, toolkit: Toolkit) -> Job {
        let setup = &self.setup;
        let mut flags = setup.flags.clone();
        if let (None, Report::Cuda(report)) = (&setup.command, &self.report) {
            flags.include.extend(self.guessed_include.iter().cloned());
            flags.include.extend(python::include_folders(&report.unread_headers, &setup.root, &toolkit));
        }
        let seconds = setup.setting(|layer| layer.compile_timeout).unwrap_or(DEFAULT_TIME_LIMIT);
        Job { source: unit.to_owned(), arch, toolkit, flags, time_limit: Duration::from_secs(seconds.into()) }
    }
}

/// `ruled-out` has said all that a compiler would.
fn is_refused(checked: &Checked, cell: Cell) -> bool {
    matches!(&checked.report, Report::Cuda(report) if report.refused.contains(&cell))
}

/// A header is compiled for its kernels alone.
fn is_worth_compiling(checked: &Checked, report: &CudaReport) -> bool {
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
