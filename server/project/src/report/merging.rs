//! Joins what the compiler found with what we found ourselves.

use std::collections::{HashMap, HashSet};
use std::sync::LazyLock;

use cuda_lsp_analysis::kernels::threads::KernelsOfFile;
use cuda_lsp_analysis::kernels::{self, Instance, Kernel, LaunchSite, demangle};
use cuda_lsp_analysis::ptx;
use cuda_lsp_model::{Cell, Finding, Severity, Span};
use cuda_lsp_syntax::Source;
use cuda_lsp_syntax::ptx::Function;
use rayon::prelude::*;
use regex::{Captures, Regex};

use super::following::Follower;
use super::{compiler_notes, compiler_warnings};
use crate::check::{Checked, Report, first_line};
use crate::results::{Compile, Outcome, Results, builds};
use crate::verdicts::Verdicts;

#[derive(Clone, Copy)]
pub struct Evidence<'a> {
    pub checked: &'a Checked,
    /// On the file as a whole.
    pub remarks: &'a [Finding],
    pub outcomes: &'a [Outcome],
    pub launches_elsewhere: &'a [LaunchSite],
    /// `None` if they are not of this code, and so overrule nothing.
    pub verdicts: Option<&'a Verdicts>,
    /// `None` if the compiler saw the text that was checked.
    pub follower: Option<&'a Follower>,
}

impl<'a> Evidence<'a> {
    /// Nothing beyond the file's own findings.
    pub fn none(checked: &'a Checked) -> Self {
        Self { checked, remarks: &[], outcomes: &[], launches_elsewhere: &[], verdicts: None, follower: None }
    }

    pub fn merge(&self) -> Results {
        let (checked, outcomes) = (self.checked, self.outcomes);
        let instances = checked.instances(outcomes, self.launches_elsewhere);
        let mut findings = checked.findings.clone();
        if let Some(verdicts) = self.verdicts {
            checked.overrule(&mut findings, verdicts, self.follower);
        }
        self.add_launch_findings(&instances, &mut findings);
        let kernels = self.kernels(instances);
        findings.extend(self.judge(&kernels));
        let studied = KernelsOfFile { source: self.compiled_text(), kernels: &kernels };
        findings.extend(self.followed(kernels::check_threads(studied)).into_iter().map(|it| self.with_lines_now(it)));
        findings.extend(self.followed(compiler_notes::spill_sites(self.compiled_text(), outcomes)));
        findings.extend(self.followed(compiler_notes::advice(self.compiled_text(), outcomes)));
        findings.extend(self.compiler_errors_beyond(&findings));
        findings.extend(self.compiler_warnings_beyond(&findings));
        findings.extend_from_slice(self.remarks);
        findings.extend(compiler_notes::on_the_compiles(checked, outcomes, !kernels.is_empty()));
        let built = builds(outcomes).filter(|(job, build)| job.is_for_figures && build.compilation.errors.is_empty());
        let measured = built.map(|(job, _)| Compile { unit: job.source.clone(), arch: job.arch() }).collect();
        Results { findings, kernels, measured }
    }

    /// The launches under one command are held against the kernels that this command makes.
    fn add_launch_findings(&self, all_instances: &[Instance], findings: &mut Vec<Finding>) {
        let checked = self.checked;
        if checked.other_ways.is_empty() {
            return findings.extend(kernels::check_launches(checked.launches(), &checked.setup.matrix, all_instances));
        }
        for way in checked.ways().filter(|way| !way.launches().is_empty()) {
            let is_own = |outcome: &&Outcome| std::ptr::eq(checked.way_of(&outcome.job), way);
            let outcomes: Vec<Outcome> = self.outcomes.iter().filter(is_own).cloned().collect();
            // Without figures, the other ways' launches have been judged already.
            if outcomes.is_empty() && !std::ptr::eq(way, checked) {
                continue;
            }
            for new in kernels::check_launches(way.launches(), &way.setup.matrix, &way.instances(&outcomes, &[])) {
                match findings.iter_mut().find(|known| known.rule == new.rule && known.span == new.span) {
                    Some(known) if known.severity >= new.severity => {}
                    Some(known) => *known = new,
                    None => findings.push(new),
                }
            }
        }
    }

    fn compiled_text(&self) -> &Source {
        self.follower.map_or(&self.checked.source, Follower::old_text)
    }

    /// Where a span of the compiled text stands now.
    fn follow(&self, span: &Span) -> Option<Span> {
        match self.follower {
            Some(follower) => follower.follow(span.clone()),
            None => Some(span.clone()),
        }
    }

    /// Both count from 1. A line that is gone keeps its number.
    fn line_now(&self, line: u32) -> u32 {
        let followed = self.follower.and_then(|follower| follower.line((line as usize).checked_sub(1)?));
        followed.map_or(line, |line| line as u32 + 1)
    }

    /// For a message that names another line of the compiled text.
    fn with_lines_now(&self, finding: Finding) -> Finding {
        static LINE: LazyLock<Regex> = LazyLock::new(|| Regex::new("on line ([0-9]+)").expect("a valid pattern"));
        let moved = |found: &Captures| format!("on line {}", self.line_now(found[1].parse().unwrap_or(0)));
        Finding { message: LINE.replace_all(&finding.message, moved).into_owned(), ..finding }
    }

    /// A finding goes with its line, unless it says what was not checked.
    fn followed(&self, mut findings: Vec<Finding>) -> Vec<Finding> {
        findings.retain_mut(|finding| {
            match self.follow(&finding.span) {
                Some(span) => finding.span = span,
                None if finding.incomplete => finding.span = first_line(&self.checked.source),
                None => return false,
            }
            for related in finding.related.iter_mut().filter(|it| it.place.path == self.checked.source.path) {
                related.place.line = self.line_now(related.place.line);
            }
            true
        });
        findings
    }

    fn kernels(&self, instances: Vec<Instance>) -> Vec<Kernel> {
        let mut found = Vec::new();
        for kernel in kernels::group(self.compiled_text(), instances) {
            found.extend(self.follow(&kernel.span).map(|span| Kernel { span, ..kernel }));
        }
        if found.is_empty() { self.estimates() } else { found }
    }

    fn estimates(&self) -> Vec<Kernel> {
        let Checked { source, setup, report: Report::Ptx(module), .. } = self.checked else { return Vec::new() };
        let arch = module.target.map_or(setup.matrix.archs()[0], |(arch, _)| arch);
        let block_size = setup.setting(|layer| layer.block_size);
        let estimate = |function: &Function| {
            let instance = Instance::new(ptx::estimate(module, &source.text, function), arch, None, block_size);
            Kernel { span: function.name.span(), instances: vec![instance] }
        };
        let kernels = module.functions.par_iter().filter(|function| function.is_kernel && function.has_body);
        kernels.map(estimate).collect()
    }

    fn judge(&self, kernels: &[Kernel]) -> Vec<Finding> {
        let functions = builds(self.outcomes).flat_map(|(_, build)| &build.compilation.functions);
        let callees = functions.flat_map(|function| &function.spilling_callees);
        let called: HashSet<String> = callees.map(|callee| demangle(&callee.mangled)).collect();
        let mut findings = Vec::new();
        for kernel in kernels {
            // A function's spills count for the budgets of the kernels that call it, and for its own if none does.
            let budget_of = |instance: &Instance| {
                (!called.contains(&instance.name)).then(|| self.checked.setup.budget(&instance.name))
            };
            findings.extend(kernels::check_kernel(kernel, &budget_of));
        }
        findings
    }

    /// On a line with an error of our own, the compiler's says no more, unless it is of a release that ours is not.
    fn compiler_errors_beyond(&self, ours: &[Finding]) -> Vec<Finding> {
        let by_line = self.by_line(ours);
        let is_said = |error: &Finding| {
            let on_line = by_line.get(&self.line_of(error)).into_iter().flatten();
            let own_errors = on_line.filter(|own| own.severity == Severity::Error);
            let names = |own: &Finding, cell: &Cell| {
                own.cells.is_empty() || own.cells.iter().any(|other| other.release == cell.release)
            };
            error.cells.iter().all(|cell| own_errors.clone().any(|own| names(own, cell)))
        };
        let mut errors = self.followed(self.checked.compiler_errors(self.compiled_text(), self.outcomes));
        errors.retain(|error| error.incomplete || !is_said(error));
        errors
    }

    fn compiler_warnings_beyond(&self, ours: &[Finding]) -> Vec<Finding> {
        let mut warnings = self.followed(compiler_warnings::warnings(self.compiled_text(), self.outcomes));
        if warnings.is_empty() || self.checked.setup.excludes(&self.checked.source.path) {
            return Vec::new();
        }
        let by_line = self.by_line(ours);
        warnings.retain(|warning| {
            let mut on_line = by_line.get(&self.line_of(warning)).into_iter().flatten();
            !on_line.any(|own| compiler_warnings::repeats(warning, own))
        });
        warnings
    }

    fn line_of(&self, finding: &Finding) -> usize {
        self.checked.source.lines().line_of(finding.span.start)
    }

    fn by_line<'f>(&self, findings: &'f [Finding]) -> HashMap<usize, Vec<&'f Finding>> {
        let mut by_line: HashMap<usize, Vec<&Finding>> = HashMap::new();
        findings.iter().for_each(|finding| by_line.entry(self.line_of(finding)).or_default().push(finding));
        by_line
    }
}
