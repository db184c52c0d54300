//! `arch-unsupported` and `arch-deprecated`: an architecture held against the toolkits, where it is written.

use cuda_lsp_model::{Arch, Finding, Matrix, Release, Rule, Severity, Span, toolkits, words};

pub fn check(arch: Arch, span: Span, matrix: &Matrix) -> Option<Finding> {
    let releases = matrix.releases();
    let all = toolkits::releases();
    let building = toolkits::building(arch);
    let (name, target) = (arch.with_generation(), matrix.target_text());
    let error = if matrix.releases_guessed { Severity::Warning } else { Severity::Error };
    let unsupported = |severity: Severity, message: String| {
        Some(Finding::new(Rule::ArchUnsupported, severity, span.clone(), message))
    };
    let (Some(first), Some(last)) = (building.first(), building.last()) else {
        let severity = if matrix.newest() > toolkits::newest().release { Severity::Warning } else { error };
        return unsupported(
            severity,
            format!("No CUDA release from {} to {} builds {arch}.", all[0], toolkits::newest().release),
        );
    };
    let lacks = |release: &Release| !toolkits::builds(*release, arch);
    if let Some(dropped) =
        all.iter().find(|release| *release > last).filter(|_| releases.iter().any(|r| r > last && lacks(r)))
    {
        return unsupported(
            error,
            format!("CUDA {dropped} dropped {name} ({target}). Remove it, or build it with {last} or older."),
        );
    }
    if releases.iter().all(lacks) {
        return unsupported(error, format!("{name} needs CUDA {first} or newer ({target})."));
    }
    let deprecates = |release: &Release| toolkits::deprecates(*release, arch);
    if releases.iter().any(deprecates) {
        let severity = if releases.iter().all(deprecates) && !matrix.releases_guessed {
            Severity::Warning
        } else {
            Severity::Info
        };
        let since = all.iter().find(|release| deprecates(release))?;
        let end = all
            .iter()
            .find(|release| *release > last)
            .map_or(String::new(), |dropped| format!(", and {dropped} drops it"));
        return Some(Finding::new(
            Rule::ArchDeprecated,
            severity,
            span,
            format!("CUDA {since} deprecates {name}{end} ({target})."),
        ));
    }
    let older = words::runs(releases, lacks);
    releases.iter().any(lacks).then(|| {
        unsupported(Severity::Info, format!("{name} needs CUDA {first} or newer, so it is not checked with {older}."))
    })?
}

#[cfg(test)]
mod tests {
    use super::*;

    fn verdict(range: &str, arch: &str) -> Option<String> {
        let found = check(arch.parse().unwrap(), 0..0, &crate::testing::matrix(&format!("{range} {arch}")))?;
        Some(format!("{}: {}", found.severity, found.rule))
    }

    #[test]
    fn an_architecture_against_a_range() {
        assert_eq!(verdict("12.0..13.0", "sm_70").as_deref(), Some("error: arch-unsupported"));
        assert_eq!(verdict("12.9", "sm_70").as_deref(), Some("warning: arch-deprecated"));
        assert_eq!(verdict("12.0..12.6", "sm_120").as_deref(), Some("error: arch-unsupported"));
        assert_eq!(verdict("12.0..13.0", "sm_120").as_deref(), Some("info: arch-unsupported"));
        assert_eq!(verdict("12.0..13.0", "sm_80"), None);
    }
}
