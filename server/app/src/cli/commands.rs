//! For `doctor`: the commands under which a file is checked, and where each part of them is written.

use std::path::{Path, PathBuf};

use cuda_lsp_model::{Severity, SourceLine, toolkits, words};
use cuda_lsp_project::Workspace;
use cuda_lsp_project::check::Checked;
use cuda_lsp_project::files::{identity, shown};
use cuda_lsp_project::kind::Kind;
use cuda_lsp_project::setup::{Origin, Setup};
use cuda_lsp_toolchain::compile::flags::{Meaning, Source};
use serde_json::{Value, json};

use super::output::columns;

pub struct Command {
    file: PathBuf,
    /// The file that the compiler is given, which for a header is an includer.
    unit: PathBuf,
    setup: Setup,
    parts: Vec<Part>,
}

struct Part {
    argument: String,
    origin: String,
    line: Option<SourceLine>,
    is_passed_on: bool,
}

/// Folders, and files that no compiler gets, have none.
pub fn of_files(workspace: &Workspace, paths: &[PathBuf]) -> Vec<Command> {
    let mut commands = Vec::new();
    for file in paths.iter().map(|path| identity(path)) {
        match Kind::of(&file) {
            Some(Kind::Source(_)) => {
                workspace.setups(&file).iter().for_each(|setup| commands.extend(of_setup(&file, &file, setup)))
            }
            Some(Kind::Header) => {
                let Some(source) = workspace.files.try_load(&file) else { continue };
                let Checked { setup, inclusion, .. } = workspace.check(source, Kind::Header);
                let unit = inclusion.map_or(file.clone(), |inclusion| inclusion.root.path.clone());
                commands.extend(of_setup(&file, &unit, &setup));
            }
            _ => {}
        }
    }
    commands
}

fn of_setup(file: &Path, unit: &Path, setup: &Setup) -> Vec<Command> {
    let command = |setup: &Setup| Command {
        file: file.to_owned(),
        unit: unit.to_owned(),
        setup: setup.clone(),
        parts: parts(setup),
    };
    setup.by_release().iter().rev().map(command).collect()
}

fn parts(setup: &Setup) -> Vec<Part> {
    let is_overruled = setup.first(|layer| layer.arch_words().pop()).is_some();
    let mut parts = Vec::new();
    let mut names_target = false;
    for part in setup.line.parts.iter() {
        if matches!(part.meaning, Meaning::Irrelevant | Meaning::Foreign) {
            continue;
        }
        let is_target = part.meaning == Meaning::Target;
        names_target |= is_target && !is_overruled;
        let (origin, line) = match part.source {
            Source::Command => {
                (setup.origin_of_command().text(), setup.build.as_ref().and_then(|build| build.line_of_word(part.word)))
            }
            Source::Settings => (setup.origin_of_setting(part).text(), None),
            Source::Environment(variable) => (variable, None),
        };
        let is_passed_on = part.meaning != Meaning::Dropped && !(is_target && is_overruled);
        parts.push(Part { argument: part.text.clone(), origin: origin.to_owned(), line, is_passed_on });
    }
    // The build's own architectures, if others stand in for them.
    let is_shown =
        setup.line.parts.iter().any(|part| part.meaning == Meaning::Target && part.source == Source::Command);
    if let Some(build) = setup.build.as_ref().filter(|_| !is_shown) {
        for part in build.command.line.parts.iter().filter(|part| part.meaning == Meaning::Target) {
            let (argument, origin) = (part.text.clone(), Origin::Build.text().to_owned());
            parts.push(Part { argument, origin, line: build.line_of_word(part.word), is_passed_on: false });
        }
    }
    let ours = |argument: String, origin: Origin| Part {
        argument,
        origin: origin.text().to_owned(),
        line: None,
        is_passed_on: true,
    };
    for option in setup.flags.options() {
        if !parts.iter().any(|part| part.argument == *option) {
            parts.push(ours(option.clone(), Origin::Default));
        }
    }
    if !names_target {
        parts.extend(setup.matrix.targets().iter().map(|target| ours(target.argument(), setup.arch_origin)));
    }
    parts
}

fn line_text(line: &SourceLine) -> String {
    format!("{}:{}", shown(&line.path), line.line)
}

impl Command {
    /// As a shell would take it.
    fn line(&self) -> String {
        let unit = shown(&self.unit);
        let arguments = self.parts.iter().filter(|part| part.is_passed_on).map(|part| part.argument.as_str());
        let is_plain = |word: &str| word.chars().all(|letter| letter.is_alphanumeric() || "-_=+,./:".contains(letter));
        let quoted = |word| if is_plain(word) { word.into() } else { shlex::try_quote(word).unwrap_or_default() };
        ["nvcc"].into_iter().chain(arguments).chain(["-c", &unit]).map(quoted).collect::<Vec<_>>().join(" ")
    }

    fn origin(&self) -> String {
        match (&self.setup.build, &self.setup.command, &self.setup.database) {
            (Some(build), ..) if build.command.command.target.is_empty() => line_text(&build.line()),
            (Some(build), ..) => format!("{} ({})", line_text(&build.line()), build.command.command.target),
            (None, Some(_), Some(database)) => shown(database),
            _ => "the settings alone".to_owned(),
        }
    }

    fn notes(&self) -> Vec<String> {
        let mut notes = Vec::new();
        if let Some(build) = &self.setup.build {
            notes.extend(build.doubt().map(|doubt| format!("The real command may differ, since {doubt}.")));
            let assumed = &build.command.assumed;
            notes
                .extend((!assumed.is_empty()).then(|| format!("The build is evaluated with {}.", words::and(assumed))));
        } else if self.setup.command.as_ref().is_some_and(|(_, is_own)| !is_own) {
            notes.push("The database does not list this file, so this is the nearest file's command.".to_owned());
        }
        if self.setup.matrix.archs_guessed {
            notes.push("The architectures are a guess, so nothing that depends on them is an error.".to_owned());
        }
        notes
    }

    pub fn text(&self) -> String {
        let releases = self.setup.matrix.releases();
        let mut all = toolkits::releases();
        all.extend(releases.iter().filter(|release| **release > toolkits::newest().release));
        let releases = words::runs(&all, |release| releases.contains(release));
        let mut text = format!("Command for {} with CUDA {releases}, from {}\n", shown(&self.file), self.origin());
        let row = |part: &Part| {
            let origin = part.line.as_ref().map_or(part.origin.clone(), line_text);
            vec![part.argument.clone(), origin, if part.is_passed_on { "" } else { "not passed on" }.to_owned()]
        };
        let table = columns(&Vec::from_iter(self.parts.iter().map(row)));
        for line in [self.line()].into_iter().chain(table.lines().map(str::to_owned)).chain(self.notes()) {
            text += &format!("  {line}\n");
        }
        text
    }

    pub fn to_json(&self) -> Value {
        let part = |part: &Part| {
            json!({
                "argument": part.argument,
                "origin": part.origin,
                "file": part.line.as_ref().map(|line| line.path.to_string_lossy()),
                "line": part.line.as_ref().map(|line| line.line),
                "passed_on": part.is_passed_on,
            })
        };
        json!({
            "file": self.file.to_string_lossy(),
            "cuda": Vec::from_iter(self.setup.matrix.releases().iter().map(ToString::to_string)),
            "command": self.line(),
            "origin": self.origin(),
            "parts": Vec::from_iter(self.parts.iter().map(part)),
            "notes": self.notes(),
        })
    }
}

/// The errors and warnings of the build files that give a file its command.
pub fn problems_of_build(workspace: &Workspace, setup: &Setup) -> Vec<String> {
    let mut problems = Vec::new();
    for source in workspace.build_files_of(setup).iter().filter_map(|path| workspace.files.try_load(path)) {
        for finding in workspace.check(source.clone(), Kind::BuildFile).graded_findings() {
            if finding.severity >= Severity::Warning {
                let line = source.lines().line_of(finding.span.start) + 1;
                problems.push(format!("{}:{line}: {}", shown(&source.path), finding.message));
            }
        }
    }
    problems
}
