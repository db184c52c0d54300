//! What is said of a file as a whole, on its first line.

use std::collections::BTreeSet;

use cuda_lsp_analysis::{rules, targets};
use cuda_lsp_model::{Finding, Matrix, Release, Severity, toolkits};
use cuda_lsp_syntax::preprocess::Language;
use cuda_lsp_toolchain::compile::flags::{Dialect, Source};

use crate::Workspace;
use crate::check::{Checked, first_line};
use crate::kind::Kind;
use crate::setup::Origin;

impl Workspace {
    /// `gaps` say why some or all of the file is not compiled.
    pub(crate) fn remarks(&self, checked: &Checked, gaps: &[String]) -> Vec<Finding> {
        let span = first_line(&checked.source);
        let mut remarks: Vec<Finding> = gaps.iter().map(|gap| Finding::not_checked(span.clone(), gap)).collect();
        let on_setup = checked.remarks_on_setup.get_or_init(|| {
            let on_flags = checked.ways().flat_map(remarks_on_flags);
            self.remarks_on_targets(checked).into_iter().chain(on_flags).collect()
        });
        remarks.extend(on_setup.iter().map(|remark| Finding { span: span.clone(), ..remark.clone() }));
        remarks
    }

    /// An editor goes on where wrong settings end a run. It also serves those who have no toolkit and want none, so a
    /// compile that is not made is no warning there.
    pub(super) fn remarks_in_editor(&self, checked: &Checked, gaps: &[String]) -> Vec<Finding> {
        // A config has its problems on their own lines.
        if checked.kind == Kind::Config {
            return Vec::new();
        }
        let (span, problems) = (first_line(&checked.source), &checked.setup.problems);
        let mut remarks = Vec::new();
        for problem in problems {
            let message = format!("Checked without some of its settings: {problem}");
            let finding = Finding::new(rules::config::RULE, Severity::Warning, span.clone(), message);
            remarks.push(Finding { incomplete: true, ..finding });
        }
        let gaps: Vec<String> = gaps.iter().filter(|gap| !problems.contains(gap)).cloned().collect();
        for mut remark in self.remarks(checked, &gaps) {
            if remark.incomplete {
                remark.severity = Severity::Info;
            }
            remarks.push(remark);
        }
        remarks
    }

    /// What is wrong with architectures that no file of ours names, and with how they suit the local GPU.
    fn remarks_on_targets(&self, checked: &Checked) -> Vec<Finding> {
        let (setup, span) = (&checked.setup, first_line(&checked.source));
        let mut remarks = Vec::new();
        if matches!(setup.arch_origin, Origin::User | Origin::Database | Origin::Environment) {
            // A build may compile the file in one way with some releases, and in another with the rest.
            let same_file = checked.ways().filter(|way| way.files_read().first() == checked.files_read().first());
            let releases: BTreeSet<Release> = same_file.flat_map(|way| way.setup.matrix.releases()).copied().collect();
            let mut matrix = Matrix::of_targets(Vec::from_iter(releases), setup.matrix.targets().to_vec());
            matrix.releases_guessed = setup.matrix.releases_guessed;
            for arch in &setup.named_archs {
                if let Some(mut finding) = targets::check(*arch, span.clone(), &matrix) {
                    finding.message += &format!(" It comes from {}.", setup.arch_origin.text());
                    remarks.push(finding);
                }
            }
        }
        if setup.compiles() && checked.kind == Kind::Source(Language::Cuda) {
            for message in self.gpu_mismatches(setup) {
                remarks.push(Finding::new(rules::gpu_mismatch::RULE, Severity::Hint, span.clone(), message));
            }
        }
        remarks
    }
}

/// What nvcc refuses of flags that have no line to put a finding on.
fn remarks_on_flags(way: &Checked) -> Vec<Finding> {
    let (setup, span) = (&way.setup, first_line(&way.source));
    let mut remarks = Vec::new();
    if way.language != Language::Cuda || !matches!(way.kind, Kind::Source(_)) || setup.line.dialect != Dialect::Nvcc {
        return remarks;
    }
    for part in setup.line.parts.iter() {
        let origin = match part.source {
            Source::Command if setup.build.is_none() => Origin::Database.text(),
            Source::Environment(variable) => variable,
            _ => continue,
        };
        let check = |argument| rules::option_unsupported::check(&argument, span.clone(), &setup.matrix);
        let Some(mut finding) = part.argument().and_then(check) else { continue };
        finding.message += &format!(" It comes from {origin}.");
        // The command was made for one toolkit. With another, the build may well leave the flag out.
        if finding.cells.len() < setup.matrix.releases().len() {
            finding.severity = finding.severity.min(Severity::Warning);
        }
        remarks.push(finding);
    }
    // A release newer than the tables may take more.
    let is_known = setup.matrix.releases()[0] <= toolkits::newest().release;
    let is_certain = is_known && setup.build.is_none() && !setup.flags.are_guessed;
    let severity = if is_certain { Severity::Error } else { Severity::Warning };
    // Those of a build file's own command stand in that file.
    let of_build = setup.build.as_ref().map_or(&[][..], |build| &build.command.line.refusals);
    for refusal in setup.line.refusals.iter().filter(|refusal| !of_build.contains(refusal)) {
        let message = format!("nvcc refuses this file's command: {refusal}.");
        remarks.push(Finding::new(rules::build_flags::RULE, severity, span.clone(), message));
    }
    remarks
}
