use cuda_lsp_model::{Finding, Matrix, Release, Rule, toolkits, words};

use crate::check::Check;
use crate::failure::{Cause, Failure};
use crate::ptx::{Culprit, Header, PtxFile};

pub const RULE: Rule = Rule::named("ptx-version");

pub(super) const MANUAL: &str = r"
A `.version` too old for an instruction or the target, or too new for a toolkit or the local driver.

```ptx fails
// cuda-lsp check --cuda 12.9
.version 7.0
.target sm_90
```

```ptx fixed
// cuda-lsp check --cuda 12.9
.version 7.8
.target sm_90
```
";

pub(super) struct Checker;

impl Check for Checker {
    fn ptx(&self, file: &PtxFile, findings: &mut Vec<Finding>) {
        findings.extend(too_new_for_a_toolkit(file));
        findings.extend(file.header.as_ref().and_then(|header| too_old_for_the_target(header, file.matrix)));
        for form in file.refused_forms.iter().filter(|form| form.culprit == Culprit::Version) {
            findings.extend(form.findings(RULE));
        }
    }
}

fn too_new_for_a_toolkit(&PtxFile { module, matrix, .. }: &PtxFile) -> Option<Finding> {
    let (version, at) = module.version?;
    let is_too_old = |release: &Release| toolkits::of(*release).isa < version && *release <= toolkits::newest().release;
    let failure = Failure::of(matrix, &matrix.presence(|cell| is_too_old(&cell.release)), Cause::Release)?;
    let cure = match toolkits::first_reading(version) {
        Some(first) => format!("it needs CUDA {first} or newer"),
        None => "no release that we know has it".to_owned(),
    };
    let (releases, target) = (words::runs(matrix.releases(), is_too_old), matrix.target_text());
    Some(failure.finding(RULE, at.span(), format!("CUDA {releases} cannot read PTX {version}: {cure} ({target}).")))
}

fn too_old_for_the_target(header: &Header, matrix: &Matrix) -> Option<Finding> {
    let Header { version, target, version_of_target: needed, .. } = *header;
    if version >= needed {
        return None;
    }
    let rejection = header.rejection(".target", version, matrix);
    let message = format!("`.target {target}` needs `.version {needed}` or newer, and this file says {version}.");
    let finding = rejection.failure.finding(RULE, header.target_span.clone(), message + &rejection.caveat);
    Some(finding.with_fixes([header.raise(needed, None)]))
}

#[cfg(test)]
mod tests {
    use crate::testing::check_marked_ptx;

    #[test]
    fn a_directive_can_set_the_requirement() {
        check_marked_ptx(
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
    fn one_release_takes_a_target_before_its_version() {
        check_marked_ptx(
            "13.0",
            "
            .version 8.0
            .target sm_88
            //      ^^^^^ warning: ptx-version
            .func f() { fence.acquire.gpu; }
            //          ^^^^^^^^^^^^^^^^^ warning: arch-feature",
        );
        check_marked_ptx("13.0..13.1", ".version 8.0\n.target sm_88\n//      ^^^^^ error: ptx-version");
    }

    #[test]
    fn launch_bounds_are_in_every_version_of_an_old_target() {
        check_marked_ptx(
            "12.6",
            ".version 8.5\n.target sm_52\n.entry k() .maxntid 64 .minnctapersm 2 { .reg .b16 a; add.s16 a, a, a; }",
        );
    }

    #[test]
    fn the_version_is_held_against_the_toolkits_and_the_target() {
        check_marked_ptx(
            "12.2..12.9",
            "
            .version 8.5
            //       ^^^ error: ptx-version
            .target sm_120
            //      ^^^^^^ error: ptx-version",
        );
    }
}
