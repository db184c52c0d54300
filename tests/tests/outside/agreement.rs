//! The editor and `check` say the same of each file.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use cuda_lsp_tests::{Editor, Project, reference, repository, rounds};
use serde_json::{Value, json};

/// For a file beside the cases, such as a header of theirs.
const USUAL_FLAGS: &str = "--cuda 12.0..13.3 --arch sm_80 --no-compile";
/// Of the cases that need no compiler, one in so many is compiled all the same. The long tests compile all.
const SAMPLE: usize = 12;

#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Said {
    /// Line and column of the start and of the end, from 1.
    range: [u64; 4],
    rule: String,
    severity: String,
    message: String,
    /// Each as `file:line message`.
    related: Vec<String>,
}

fn text(value: &Value) -> String {
    value.as_str().unwrap().to_owned()
}

fn place(file: &Value, line: u64, message: &Value) -> String {
    format!("{}:{line} {}", text(file).rsplit('/').next().unwrap(), text(message))
}

fn list(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().into_iter().flatten()
}

impl Said {
    fn by_check(finding: &Value) -> Self {
        let related = |other: &Value| place(&other["file"], other["line"].as_u64().unwrap(), &other["message"]);
        Self {
            range: ["line", "column", "end_line", "end_column"].map(|key| finding[key].as_u64().unwrap()),
            rule: text(&finding["rule"]),
            severity: text(&finding["severity"]),
            message: text(&finding["message"]),
            related: list(&finding["related"]).map(related).collect(),
        }
    }

    fn by_editor(diagnostic: &Value) -> Self {
        let from_one = |range: &Value, pointer: &str| range.pointer(pointer).unwrap().as_u64().unwrap() + 1;
        let related = |other: &Value| {
            place(&other["location"]["uri"], from_one(&other["location"]["range"], "/start/line"), &other["message"])
        };
        let ends = ["/start/line", "/start/character", "/end/line", "/end/character"];
        let rule = text(&diagnostic["code"]);
        let severity = match diagnostic["severity"].as_u64().unwrap() {
            1 => "error",
            2 => "warning",
            // The one difference that is meant: an editor does not warn of a toolkit that is not installed.
            3 if rule == "not-checked" => "warning",
            3 => "info",
            _ => "hint",
        };
        Self {
            range: ends.map(|end| from_one(&diagnostic["range"], end)),
            rule,
            severity: severity.to_owned(),
            message: text(&diagnostic["message"]),
            related: list(&diagnostic["relatedInformation"]).map(related).collect(),
        }
    }
}

/// By name within their folder of cases.
fn files_below(folder: &Path, top: &Path, files: &mut BTreeMap<PathBuf, String>) {
    for path in std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()) {
        if path.is_dir() {
            files_below(&path, top, files);
        } else if folder != top {
            files.insert(path.strip_prefix(top).unwrap().to_owned(), std::fs::read_to_string(&path).unwrap());
        }
    }
}

fn cases() -> BTreeMap<PathBuf, String> {
    let mut files = BTreeMap::new();
    for top in reference("cases").into_iter().chain([repository().join("tests/cases")]) {
        files_below(&top, &top, &mut files);
    }
    assert!(files.len() >= 27);
    files
}

fn flags_of(case: &str) -> &str {
    case.lines().next().and_then(|line| line.split_once(" check:")).map_or(USUAL_FLAGS, |(_, flags)| flags)
}

/// The editor's settings that mean the same as `flags`.
fn settings(flags: &[&str]) -> Value {
    let mut settings = json!({ "compile": true, "defines": [], "undefines": [] });
    let mut flags = flags.iter();
    while let Some(flag) = flags.next() {
        match *flag {
            "--no-compile" => settings["compile"] = json!(false),
            "--cuda" => settings["cuda"] = json!(flags.next()),
            "--arch" => settings["arch"] = json!(Vec::from_iter(flags.next().unwrap().split(','))),
            _ => {
                let (key, name) = match flag.split_at(2) {
                    ("-D", name) => ("defines", name),
                    ("-U", name) => ("undefines", name),
                    _ => panic!("{flag} has no setting here"),
                };
                let name = if name.is_empty() { flags.next().unwrap() } else { name };
                settings[key].as_array_mut().unwrap().push(json!(name));
            }
        }
    }
    settings
}

/// Returns how many findings the two share.
#[track_caller]
fn assert_agreement(project: &Project, name: &str, flags: &[&str]) -> usize {
    let run = project.check(&format!("--verbose {name} {}", flags.join(" ")));
    if run.stderr.contains("going by its name") {
        return 0;
    }
    let (own, of_headers): (Vec<Value>, Vec<Value>) =
        run.list("findings").into_iter().partition(|finding| finding["file"] == name);
    let mut expected: Vec<Said> = own.iter().map(Said::by_check).collect();

    let mut editor = Editor::start(project, settings(flags));
    editor.open(name);
    editor.wait(|editor| !editor.published(name).is_null());
    if run.stderr.contains(": compile for") || run.stdout.contains("No installed toolkit") {
        editor.expect_message("$/cuda-lsp/figures");
    }
    let mut shown: Vec<Said> = list(&editor.published(name)["diagnostics"]).map(Said::by_editor).collect();
    // `check` shows a header's fault in the header. The editor, which has only this file open, shows the `#include`.
    let is_shown_in_header = |related: &String| {
        let line_of = |finding: &Value| place(&finding["file"], finding["line"].as_u64().unwrap(), &json!(""));
        of_headers.iter().any(|finding| related.starts_with(&line_of(finding)))
    };
    shown.retain(|said| expected.contains(said) || !said.related.iter().any(is_shown_in_header));
    shown.sort();
    expected.sort();
    assert!(shown == expected, "{name} with {flags:?}: the editor has {shown:#?}, and `check` {expected:#?}");
    shown.len()
}

/// `flags_for` is given each case's position and its own flags, and may leave the case out.
fn assert_agreement_on_cases(flags_for: impl Fn(usize, Vec<&str>) -> Option<Vec<&str>>) {
    let project = Project::new(&[]);
    let cases = cases();
    for (name, case) in &cases {
        project.write(name.to_str().unwrap(), case);
    }
    let mut shared = 0;
    for (position, (name, case)) in cases.iter().enumerate() {
        if let Some(flags) = flags_for(position, flags_of(case).split_whitespace().collect()) {
            shared += assert_agreement(&project, name.to_str().unwrap(), &flags);
        }
    }
    assert!(shared >= 10, "only {shared} findings were compared");
}

#[test]
fn the_editor_and_check_agree_without_a_compiler() {
    assert_agreement_on_cases(|_, mut flags| {
        flags.retain(|flag| *flag != "--no-compile");
        flags.push("--no-compile");
        Some(flags)
    });
}

#[test]
fn the_editor_and_check_agree_with_a_compiler() {
    assert_agreement_on_cases(|position, mut flags| {
        let is_taken = !flags.contains(&"--no-compile") || position % SAMPLE < rounds(1);
        flags.retain(|flag| *flag != "--no-compile");
        is_taken.then_some(flags)
    });
}

#[test]
fn they_agree_on_a_header_that_is_compiled_through_two_includers() {
    let project = Project::new(&[
        ("k.cuh", "__global__ void k(int *p) {\n#if WAY == 1\n  p[0] = one;\n#else\n  p[0] = other;\n#endif\n}\n"),
        ("a.cu", "#define WAY 1\n#include \"k.cuh\"\n"),
        ("b.cu", "#define WAY 2\n#include \"k.cuh\"\n"),
    ]);
    assert_eq!(assert_agreement(&project, "k.cuh", &["--arch", "sm_80"]), 2);
}

#[test]
fn they_agree_on_a_compilers_error_on_the_first_line() {
    let project = Project::new(&[("a.cu", "int x = missing;\n")]);
    assert_eq!(assert_agreement(&project, "a.cu", &["--cuda", "13.3", "--arch", "sm_70,sm_80"]), 2);
}

#[test]
fn the_editor_offers_no_fix_that_check_would_not_make_for_one_includer() {
    let project = Project::without_toolkit(&[
        ("h.cuh", "inline void f() { WAIT(); cudaThreadSynchronize(); }\n"),
        ("a.cu", "#define WAIT()\n#include \"h.cuh\"\n"),
        ("b.cu", "#define WAIT() 0\n#include \"h.cuh\"\n"),
    ]);
    let is_offered = || {
        let mut editor = Editor::start(&project, json!({ "cuda": "13.0", "arch": "sm_80", "compile": false }));
        editor.open("h.cuh");
        editor.expect("h.cuh", &["0 api-removed"]);
        editor.ask("codeAction", "h.cuh", 0, 30).to_string().contains("cudaDeviceSynchronize\"")
    };
    assert!(is_offered());
    project.write("b.cu", "#define WAIT()\n#define cudaThreadSynchronize own\nvoid own();\n#include \"h.cuh\"\n");
    assert!(!is_offered());
    // This one sees the header as a.cu does, and only the edit would set them apart.
    project.write("b.cu", "#define WAIT()\n#define cudaDeviceSynchronize own\n#include \"h.cuh\"\n");
    assert!(!is_offered());
}
