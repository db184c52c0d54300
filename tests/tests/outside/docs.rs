//! Runs the examples of the manual, and checks that generated files are current.

use cuda_lsp_tests::{Project, repository};

fn read(name: &str) -> String {
    std::fs::read_to_string(repository().join(name)).unwrap()
}

/// Each fenced block's label and text.
fn blocks(markdown: &str) -> impl Iterator<Item = (&str, &str)> {
    markdown.split("```").skip(1).step_by(2).filter_map(|block| block.split_once('\n'))
}

fn pages() -> Vec<String> {
    let docs = std::fs::read_dir(repository().join("docs"))
        .unwrap()
        .flatten()
        .map(|page| format!("docs/{}", page.file_name().display()));
    docs.filter(|name| name.ends_with(".md")).chain(["README.md".to_owned()]).collect()
}

#[test]
fn generated_files_are_current() {
    let project = Project::without_toolkit(&[]);
    assert!(read("docs/rules.md") == project.run("explain --markdown").stdout, "run scripts/generate");
    assert!(read("editors/vscode/cuda-lsp.schema.json") == project.run("schema").stdout, "run scripts/generate");
}

#[test]
fn each_rules_example_fails_and_its_fixed_form_does_not() {
    let (rules, mut count) = (read("docs/rules.md"), 0);
    for (rule, section) in rules.split("\n## ").skip(1).filter_map(|section| section.split_once('\n')) {
        for (label, text) in blocks(section) {
            let (language, outcome) = label.split_once(' ').unwrap();
            let name = [("cuda", "a.cu"), ("ptx", "a.ptx"), ("cmake", "CMakeLists.txt"), ("toml", "cuda-lsp.toml")]
                .into_iter()
                .find(|kind| kind.0 == language)
                .unwrap()
                .1;
            let options = text.lines().next().unwrap().split_once("check").unwrap().1;
            let run = Project::new(&[(name, text)])
                .check(&format!("{name} {options} {}", if options.contains("--cuda") { "--no-compile" } else { "" }));
            assert_eq!(
                run.list("findings").iter().any(|finding| finding["rule"] == rule),
                outcome == "fails",
                "{rule}: {run:?}"
            );
            assert!(outcome == "fails" || run.problems().is_empty(), "{rule}: {run:?}");
            count += 1;
        }
    }
    assert!(count >= 50);
}

/// In a `console` block, each `$ cuda-lsp …` must print the lines after it. `…` stands for lines left out.
#[test]
fn the_commands_of_the_manual_print_what_it_shows() {
    let examples = ["cuda-lsp.toml", "blur.cu", "device.cu"]
        .map(|name| (format!("examples/{name}"), read(&format!("examples/{name}"))));
    let project = Project::new(&examples.each_ref().map(|(name, text)| (name.as_str(), text.as_str())));
    project.tool("13.3", "nvcc -c -arch=sm_80 examples/blur.cu").expect(0, "");
    let mut count = 0;
    for page in pages().iter().map(|name| read(name)) {
        for (command, shown) in blocks(&page)
            .filter(|(label, _)| *label == "console")
            .flat_map(|(_, text)| text.split("$ cuda-lsp ").skip(1))
            .filter_map(|step| step.split_once('\n'))
        {
            let run = project.run(command);
            shown
                .lines()
                .filter(|line| *line != "…")
                .for_each(|line| assert!((run.stdout.clone() + &run.stderr).contains(line), "{line} in {run:?}"));
            count += 1;
        }
        for (_, text) in blocks(&page).filter(|(label, text)| *label == "toml" && text.starts_with("# cuda-lsp.toml")) {
            assert_eq!(Project::new(&[("cuda-lsp.toml", text)]).check("cuda-lsp.toml").problems(), [""; 0]);
        }
    }
    assert!(count >= 5);
}

#[test]
fn links_between_pages_lead_somewhere() {
    for name in pages() {
        let (page, folder) = (read(&name), repository().join(&name).with_file_name(""));
        let targets = page
            .split("](")
            .skip(1)
            .filter_map(|link| link.split([')', '#']).next())
            .filter(|target| !target.contains("://"));
        targets.for_each(|target| assert!(folder.join(target).exists(), "{name}: {target}"));
    }
}
