use cuda_lsp_model::{Finding, Rule, Severity, toolkits};

use crate::arch_standing::{NamedArch, Standing};
use crate::check::Check;

pub const RULE: Rule = Rule::named("arch-deprecated");

pub(super) const MANUAL: &str = r"
An architecture that a targeted release deprecates.

It is a warning if the whole range does, and otherwise an info.

```cmake fails
# cuda-lsp check --cuda 12.9
set(CMAKE_CUDA_ARCHITECTURES 70)
```

```cmake fixed
# cuda-lsp check --cuda 12.9
set(CMAKE_CUDA_ARCHITECTURES 75)
```
";

pub(super) struct Checker;

impl Check for Checker {
    fn architecture(&self, named: &NamedArch, findings: &mut Vec<Finding>) {
        let NamedArch { arch, matrix, standing: Standing::Deprecated { since, dropped }, .. } = *named else { return };
        let cells = named.cells(|release| toolkits::deprecates(release, arch));
        let is_whole_range = cells.len() == matrix.releases().len() && !matrix.releases_guessed;
        let severity = if is_whole_range { Severity::Warning } else { Severity::Info };
        let end = dropped.map_or(String::new(), |dropped| format!(", and {dropped} drops it"));
        let message = format!("CUDA {since} deprecates {}{end} ({}).", arch.with_generation(), matrix.target_text());
        findings.push(Finding::new(RULE, severity, named.span.clone(), message).with_cells(cells));
    }
}

#[cfg(test)]
mod tests {
    use crate::testing::arch_verdict;

    #[test]
    fn it_is_a_warning_if_the_whole_range_deprecates_it() {
        assert_eq!(arch_verdict("12.9", "sm_70").as_deref(), Some("warning: arch-deprecated"));
        assert_eq!(arch_verdict("12.0..12.9", "sm_70").as_deref(), Some("info: arch-deprecated"));
    }
}
