//! `arch-feature` and `ptx-version`: instructions against `.target` and `.version`, and those against the toolkits.

use std::borrow::Cow;

use cuda_lsp_model::ptx::{self, Support};
use cuda_lsp_model::toolkits::{self, IsaVersion};
use cuda_lsp_model::{Arch, Edit, Finding, Fix, Matrix, Release, Rule, Severity, Span, words};
use cuda_lsp_syntax::ptx::{Module, Offsets};
use rustc_hash::FxHashMap;

/// One form gets this many findings; a generated file may repeat it without end.
const MOST_REPEATS: usize = 50;

struct Header {
    version: (IsaVersion, Offsets),
    target: (Arch, Offsets),
}

pub(super) fn check(module: &Module, text: &str, matrix: &Matrix, is_range_declared: bool) -> Vec<Finding> {
    let mut findings: Vec<Finding> =
        module.version.and_then(|version| against_toolkits(version, matrix)).into_iter().collect();
    let (Some(version), Some(target)) = (module.version, module.target) else { return findings };
    let header = Header { version, target };
    findings.extend(target_against_toolkits(target, matrix, is_range_declared));
    let Some(exists) = ptx::target_versions().on(target.0) else { return findings };
    if version.0 < exists.first {
        let message = format!(
            "`.target {}` needs `.version {}` or newer, and this file says {}.",
            target.0, exists.first, version.0
        );
        let finding = Finding::new(Rule::PtxVersion, Severity::Error, target.1.span(), message);
        findings.push(header.soften(
            finding.with_fixes([header.raise(exists.first, None)]),
            ".target",
            version.0,
            matrix,
        ));
    }
    // A `.version` too old for the target is reported once, above, and not again on every instruction.
    let judged_as = version.0.max(exists.first);
    let instructions =
        module.instructions.iter().map(|found| (found.mnemonic(text), found.operands, found.mnemonic.span()));
    let unresolved =
        module.references.iter().filter(|reference| reference.symbol.is_none()).map(|reference| reference.name);
    let others = unresolved
        .filter(|name| name.of(text).starts_with('%'))
        .chain(module.features.iter().copied())
        .map(|name| (Cow::from(name.of(text)), 0, name.span()));
    let mut verdicts: FxHashMap<(Cow<str>, u8), (Option<Finding>, usize)> = FxHashMap::default();
    for (mnemonic, operands, span) in instructions.chain(others) {
        let (verdict, repeats) = verdicts.entry((mnemonic, operands)).or_insert_with_key(|(mnemonic, _)| {
            (
                ptx::support_of(mnemonic, Some(operands.into()))
                    .and_then(|support| header.judge(mnemonic, &support, judged_as))
                    .map(|finding| header.soften(finding, mnemonic, judged_as, matrix)),
                0,
            )
        });
        *repeats += 1;
        findings.extend(
            verdict
                .iter()
                .filter(|_| *repeats <= MOST_REPEATS)
                .map(|found| Finding { span: span.clone(), ..found.clone() }),
        );
    }
    findings
}

/// A toolkit that has dropped a target still takes its PTX, and compiles that for a newer GPU.
fn target_against_toolkits((target, at): (Arch, Offsets), matrix: &Matrix, is_range_declared: bool) -> Option<Finding> {
    let mut finding = crate::targets::check(target, at.span(), matrix)?;
    let is_dropped = toolkits::building(target).last().is_some_and(|last| *last < matrix.newest());
    let is_for_newer =
        !matrix.archs_guessed && matrix.archs().iter().all(|arch| toolkits::builds(matrix.newest(), *arch));
    if is_dropped && target.suffix == cuda_lsp_model::Suffix::None && (is_for_newer || !is_range_declared) {
        finding.severity = Severity::Warning;
        finding.message += " Its PTX can still be compiled for a newer GPU.";
    }
    Some(finding)
}

fn against_toolkits((version, at): (IsaVersion, Offsets), matrix: &Matrix) -> Option<Finding> {
    let is_too_old = |release: &Release| toolkits::of(*release).isa < version && *release <= toolkits::newest().release;
    matrix.releases().iter().find(|release| is_too_old(release))?;
    let needs = toolkits::first_reading(version)
        .map_or("no release that we know has it".to_owned(), |first| format!("it needs CUDA {first} or newer"));
    let message = format!(
        "CUDA {} cannot read PTX {version}: {needs} ({}).",
        words::runs(matrix.releases(), is_too_old),
        matrix.target_text()
    );
    Some(Finding::new(
        Rule::PtxVersion,
        if matrix.releases_guessed { Severity::Warning } else { Severity::Error },
        at.span(),
        message,
    ))
}

impl Header {
    fn raise(&self, version: IsaVersion, target: Option<Arch>) -> Fix {
        let new_version = (version > self.version.0)
            .then(|| (format!(".version {version}"), Edit::replace(self.version.1.span(), version.to_string())));
        let new_target =
            target.map(|arch| (format!(".target {arch}"), Edit::replace(self.target.1.span(), arch.to_string())));
        let (titles, edits): (Vec<_>, Vec<_>) = new_version.into_iter().chain(new_target).unzip();
        Fix { title: format!("Set {}", words::and(titles)), edits, mechanical: false }
    }

    /// It is no error if every toolkit of the range that takes the file lets the form pass.
    fn soften(&self, finding: Finding, mnemonic: &str, version: IsaVersion, matrix: &Matrix) -> Finding {
        let (target, leniency) = (self.target.0, ptx::Leniency::of(mnemonic));
        let takes_file =
            |release: &Release| toolkits::of(*release).isa >= version && toolkits::builds(*release, target);
        let lets_pass = |release: &Release| leniency.lets_pass(*release, target, version).is_possible();
        let mut judges = matrix.releases().iter().filter(|release| takes_file(release)).peekable();
        if judges.peek().is_none() || !judges.all(lets_pass) {
            return finding;
        }
        let lenient = words::runs(matrix.releases(), takes_file);
        let message = format!("{} CUDA {lenient} may let it pass; later releases do not.", finding.message);
        Finding { severity: Severity::Warning, message, ..finding }
    }

    /// The finding for a form, with an empty span.
    fn judge(&self, mnemonic: &str, support: &Support, version: IsaVersion) -> Option<Finding> {
        let target = self.target.0;
        // A version that the table has not seen may have brought the form to this target.
        let severity = if version > toolkits::newest().isa { Severity::Warning } else { Severity::Error };
        let found = |rule: Rule, message: String| Finding::new(rule, severity, Span::default(), message);
        match support.on(target) {
            _ if support.allows(target, version) => None,
            Some(range) if version < range.first => {
                let message = format!(
                    "`{mnemonic}` needs `.version {}` or newer on {target}, and this file says {}.",
                    range.first, self.version.0
                );
                Some(found(Rule::PtxVersion, message).with_fixes([self.raise(range.first, None)]))
            }
            Some(range) => Some(found(
                Rule::PtxVersion,
                format!("On {target}, `{mnemonic}` ends with PTX {}, and this file says {version}.", range.last?),
            )),
            None => {
                let next = support.0.iter().find(|(arch, range)| **arch > target && range.last.is_none());
                let message =
                    format!("`{mnemonic}` is not in `.target {target}`. It needs {}.", support.targets_text());
                Some(
                    found(Rule::ArchFeature, message)
                        .with_fixes(next.map(|(arch, range)| self.raise(range.first, Some(*arch)))),
                )
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::super::check_marked;

    #[test]
    fn a_modifier_or_a_type_can_set_the_requirement() {
        check_marked(
            "12.9",
            "
            .version 7.0
            .target sm_75
            .entry k() { .reg .b32 %r; .reg .b64 %a;
              atom.add.f32 %r, [%a], %r; min.NaN.f32 %r, %r, %r;
              //                         ^^^^^^^^^^^ error: arch-feature
              ld.shared::cta.b32 %r, [%a];
            //^^^^^^^^^^^^^^^^^^ error: ptx-version
              mov.u32 %r, %clusterid.x;
              //          ^^^^^^^^^^ error: arch-feature
            }",
        );
    }

    #[test]
    fn a_directive_can_set_the_requirement() {
        check_marked(
            "12.9",
            "
            .version 6.3
            .target sm_75
            .func a() .noreturn { trap; } .func b(); .alias b, a;
            //        ^^^^^^^^^ error: ptx-version
            .entry k() { .reg .b128 wide; }
            //                ^^^^^ error: ptx-version",
        );
    }

    #[test]
    fn what_only_a_later_ptxas_refuses_is_an_error_only_if_that_is_in_the_range() {
        for (range, severity) in [("12.9", "warning"), ("12.9..13.5", "error"), ("12.4..12.9", "error")] {
            check_marked(
                range,
                &format!(
                    "
                    .version 8.0
                    .target sm_80
                    .entry k() .maxntid 32 {{
                      fence.acquire.gpu;
                    //^^^^^^^^^^^^^^^^^ {severity}: arch-feature
                    }}"
                ),
            );
        }
    }

    #[test]
    fn one_release_takes_a_target_before_its_version() {
        check_marked(
            "13.0",
            "
            .version 8.0
            .target sm_88
            //      ^^^^^ warning: ptx-version
            .func f() { fence.acquire.gpu; }
            //          ^^^^^^^^^^^^^^^^^ warning: arch-feature",
        );
        check_marked("13.0..13.1", ".version 8.0\n.target sm_88\n//      ^^^^^ error: ptx-version");
    }

    #[test]
    fn a_remote_arrival_is_in_hopper() {
        check_marked(
            "12.9",
            ".version 8.0\n.target sm_90\n.entry k() { .reg .b32 a; mbarrier.arrive.shared::cluster.b64 _, [a]; }",
        );
    }

    #[test]
    fn launch_bounds_are_in_every_version_of_an_old_target() {
        check_marked(
            "12.6",
            ".version 8.5\n.target sm_52\n.entry k() .maxntid 64 .minnctapersm 2 { .reg .b16 a; add.s16 a, a, a; }",
        );
    }

    #[test]
    fn the_version_is_held_against_the_toolkits_and_the_target() {
        check_marked(
            "12.2..12.9",
            "
            .version 8.5
            //       ^^^ error: ptx-version
            .target sm_120
            //      ^^^^^^ error: ptx-version",
        );
    }
}
