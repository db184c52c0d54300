use cuda_lsp_model::api::Status;
use cuda_lsp_model::{Certainty, Finding, Rule, Severity};

use crate::api::{UsedName, with_rename};
use crate::check::Check;

pub const RULE: Rule = Rule::named("api-deprecated");

pub(super) const MANUAL: &str = r"
A name that some targeted release deprecates.

It is an info where only the documentation says so.

```cuda fails
// cuda-lsp check --cuda 12.4
void banks() { cudaDeviceSetSharedMemConfig(cudaSharedMemBankSizeEightByte); }
```

```cuda fixed
// cuda-lsp check --cuda 12.4
void banks() {}
```
";

pub(super) struct Checker;

impl Check for Checker {
    fn api_use(&self, name: &UsedName, findings: &mut Vec<Finding>) {
        let UsedName { context, names, usage, .. } = *name;
        let (matrix, entry) = (context.file.matrix(), usage.entry);
        if entry.is_uneventful() {
            return;
        }
        let cells_with =
            |status: Status| matrix.narrow(&usage.presence, |cell| entry.status_at(cell.release) == status);
        let (deprecated, discouraged) = (cells_with(Status::Deprecated), cells_with(Status::Discouraged));
        let (severity, manner) = if deprecated.is_possible() {
            (Severity::Warning, "")
        } else if discouraged.is_possible() {
            (Severity::Info, ", though the compiler does not say so")
        } else {
            return;
        };
        let since = entry.deprecated().map_or(String::new(), |release| format!(" since CUDA {release}"));
        let sentence = name.with_advice(format!("{} is deprecated{since}{manner}.", context.named(usage)));
        let cells = matrix.cells_at(&deprecated.or(&discouraged), Certainty::Maybe);
        let finding = Finding::new(RULE, severity, usage.span.clone(), sentence).with_cells(cells);
        findings.push(with_rename(finding, context, names, usage));
    }
}

#[cfg(test)]
mod tests {
    use crate::testing::analyze;

    #[test]
    fn only_the_releases_that_deprecate_a_name_are_its_cells() {
        let text = "void f() { cudaDeviceSetSharedMemConfig(cudaSharedMemConfig()); }";
        let finding = analyze("12.0..12.4 sm_80", text).findings.remove(0);
        assert_eq!(finding.rule, super::RULE);
        assert_eq!(finding.cells.iter().map(|cell| cell.release.to_string()).collect::<Vec<_>>(), ["12.4", "12.4"]);
    }
}
