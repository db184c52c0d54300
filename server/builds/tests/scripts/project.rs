//! A project on disk, and evaluations in a form that is easy to compare.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use cuda_lsp_builds::{Command, Evaluation, Place, Reach, Tree};
use cuda_lsp_model::Release;
use tempfile::TempDir;

pub struct Project(TempDir);

impl Tree for Project {
    fn read(&self, file: &Path) -> Option<Arc<str>> {
        Some(fs::read_to_string(file).ok()?.into())
    }

    fn is_file(&self, path: &Path) -> bool {
        path.is_file()
    }

    fn is_folder(&self, path: &Path) -> bool {
        path.is_dir()
    }

    fn list(&self, folder: &Path) -> Vec<PathBuf> {
        let mut paths: Vec<_> = fs::read_dir(folder).into_iter().flatten().map(|entry| entry.unwrap().path()).collect();
        paths.sort();
        paths
    }
}

impl Project {
    /// With these files, all empty.
    pub fn with(files: &str) -> Self {
        Self::in_folder("project", files)
    }

    pub fn in_folder(prefix: &str, files: &str) -> Self {
        let project = Self(TempDir::with_prefix(prefix).unwrap());
        for file in files.split_whitespace() {
            project.write(file, "");
        }
        project
    }

    pub fn root(&self) -> &Path {
        self.0.path()
    }

    pub fn write(&self, name: &str, text: &str) -> &Self {
        let file = self.root().join(name);
        fs::create_dir_all(file.parent().unwrap()).unwrap();
        fs::write(file, text).unwrap();
        self
    }

    pub fn make(&self, makefile: &str, releases: &str) -> Vec<Evaluation> {
        self.write("Makefile", makefile);
        cuda_lsp_builds::make::evaluate(&self.root().join("Makefile"), &parse(releases), self)
    }

    pub fn python(&self, setup_py: &str, releases: &str) -> Vec<Evaluation> {
        self.write("setup.py", setup_py);
        cuda_lsp_builds::python::evaluate(&self.root().join("setup.py"), &parse(releases), self)
    }

    /// One line for each command. A `?` marks what is not certain, and `…` what is unknown.
    pub fn lines(&self, evaluation: &Evaluation) -> Vec<String> {
        evaluation.commands.iter().map(|command| self.line(command)).collect()
    }

    fn line(&self, command: &Command) -> String {
        let mark = |reach| if reach == Reach::Maybe { "?" } else { "" };
        let mut line = format!("{}{}:", mark(command.reach), command.source.display());
        for word in command.words.iter() {
            line += &format!(" {}{}", mark(word.reach), word.text.as_deref().unwrap_or("…"));
        }
        line.replacen(&format!("{}/", self.root().display()), "", 1).replace(self.root().to_str().unwrap(), "ROOT")
    }

    /// Such as `Makefile:3 70`.
    pub fn at(&self, place: &Place) -> String {
        let text = self.read(&place.file).unwrap();
        let line = text[..place.span.start].matches('\n').count() + 1;
        format!("{}:{line} {}", place.file.file_name().unwrap().display(), &text[place.span.clone()])
    }

    /// Where the first word that holds `part` was written.
    pub fn origin(&self, evaluation: &Evaluation, part: &str) -> String {
        let mut words = evaluation.commands.iter().flat_map(|command| command.words.iter());
        let word = words.find(|word| word.text.as_ref().is_some_and(|text| text.contains(part))).expect(part);
        self.at(word.place.as_ref().expect(part))
    }

    /// A real program, in the project's folder and with an empty environment.
    pub fn command(&self, program: &str) -> std::process::Command {
        let mut command = std::process::Command::new(program);
        command.current_dir(self.root()).env_clear().env("PATH", std::env::var_os("PATH").unwrap());
        command
    }
}

pub fn parse(releases: &str) -> Vec<Release> {
    releases.split_whitespace().map(|release| release.parse().unwrap()).collect()
}

/// `CUDA_LSP_SEEDS=100..200` picks others.
pub fn seeds(usual: u64) -> std::ops::Range<u64> {
    if let Some((first, end)) = std::env::var("CUDA_LSP_SEEDS").unwrap_or_default().split_once("..") {
        return first.parse().unwrap()..end.parse().unwrap();
    }
    0..if std::env::var_os("CUDA_LSP_LONG_TESTS").is_some() { usual * 100 } else { usual }
}

/// The text with a few stretches dropped, or replaced by something that has a meaning.
pub fn garbled(text: &str, seed: u64) -> String {
    let mut random = fastrand::Rng::with_seed(seed);
    let mut letters: Vec<char> = text.chars().collect();
    for _ in 0..3 {
        let start = random.usize(..=letters.len());
        let end = letters.len().min(start + random.usize(..4));
        letters.splice(start..end, random.choice("$(){}[]'\"`\\,:;=%|&#-*/\n\t é0".chars().collect::<Vec<_>>()));
    }
    letters.into_iter().collect()
}
