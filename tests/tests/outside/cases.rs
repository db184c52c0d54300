//! The files in `tests/cases`. Each starts with `// check: FLAGS`, and marks `// expect: SEVERITY RULE`.
//! Any other error or warning needs `// allow: RULE[:SEVERITY]`. The marks are model-labelled.

use cuda_lsp_tests::{Project, repository};

pub fn all() -> Vec<std::path::PathBuf> {
    let folders = std::fs::read_dir(repository().join("tests/cases")).unwrap().flatten();
    let mut files: Vec<_> = folders
        .flat_map(|folder| std::fs::read_dir(folder.path()).unwrap().flatten())
        .map(|file| file.path())
        .collect();
    files.retain(|file| std::fs::read_to_string(file).is_ok_and(|text| text.starts_with("// check:")));
    files.sort();
    files
}

#[test]
fn each_case_gets_the_findings_that_it_marks() {
    let project = Project::new(&[]);
    assert!(all().len() >= 27);
    for case in all() {
        let text = std::fs::read_to_string(&case).unwrap();
        let flags = text.lines().next().unwrap()["// check:".len()..].split_whitespace();
        let run = project.run_with(
            &["check", "--format", "json", case.to_str().unwrap()].into_iter().chain(flags).collect::<Vec<_>>(),
        );
        let lines: Vec<&str> = text.lines().collect();
        let mut missing: Vec<String> = (1..)
            .zip(&lines)
            .flat_map(|(number, line)| {
                line.split("// expect: ").skip(1).map(move |mark| {
                    format!("{number} {}", mark.split_whitespace().take(2).collect::<Vec<_>>().join(" "))
                })
            })
            .collect();
        let expected = missing.clone();
        for finding in run.list("findings") {
            let found = format!("{} {} {}", finding["line"], finding["severity"], finding["rule"]).replace('"', "");
            let (rule, severity) = (finding["rule"].as_str().unwrap(), finding["severity"].as_str().unwrap());
            let allows =
                |mark: &str| text.split("// allow: ").skip(1).any(|rest| rest.split_whitespace().next() == Some(mark));
            let is_allowed =
                !matches!(severity, "error" | "warning") || allows(rule) || allows(&format!("{rule}:{severity}"));
            assert!(is_allowed || expected.contains(&found), "{}: unexpected {finding}", case.display());
            missing.retain(|mark| *mark != found);
        }
        assert!(missing.is_empty() && run.status != 2, "{}: missing {missing:?} in {run:?}", case.display());
    }
}
