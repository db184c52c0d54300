//! A project in a temporary folder, with a home, a cache and a temporary folder of its own.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};

use serde_json::Value;

pub struct Project {
    folder: tempfile::TempDir,
    variables: BTreeMap<String, OsString>,
}

#[derive(Debug)]
pub struct Run {
    pub status: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Project {
    /// With CUDA 13.3.
    pub fn new(files: &[(&str, &str)]) -> Self {
        Self::without_toolkit(files).with("CUDA_PATH", crate::toolkit("13.3"))
    }

    pub fn without_toolkit(files: &[(&str, &str)]) -> Self {
        let project = Self { folder: tempfile::tempdir().expect("a temporary folder"), variables: BTreeMap::new() };
        ["project", "home", "tmp"].iter().for_each(|name| fs::create_dir(project.beside(name)).expect("a new folder"));
        files.iter().for_each(|(name, text)| drop(project.write(name, text)));
        let (home, temporary) = (project.beside("home"), project.beside("tmp"));
        project.with("HOME", home).with("TMPDIR", temporary).with("PATH", "/usr/bin:/bin")
    }

    pub fn with(mut self, variable: &str, value: impl AsRef<OsStr>) -> Self {
        self.variables.insert(variable.to_owned(), value.as_ref().to_owned());
        self
    }

    /// With a toolkit whose nvcc is this shell script. The real one is `$REAL`.
    pub fn with_nvcc(self, script: &str) -> Self {
        let real = crate::toolkit("13.3").join("bin/nvcc");
        self.script(
            "../mock/bin/nvcc",
            &format!("REAL='{}'\n[ \"$1\" = --version ] && exec $REAL --version\n{script}", real.display()),
        );
        let mock = self.beside("mock");
        self.with("CUDA_PATH", mock)
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.beside("project").join(name)
    }

    pub fn beside(&self, name: &str) -> PathBuf {
        self.folder.path().canonicalize().expect("it exists").join(name)
    }

    pub fn write(&self, name: &str, bytes: impl AsRef<[u8]>) -> PathBuf {
        let path = self.path(name);
        fs::create_dir_all(path.parent().expect("a folder"))
            .and_then(|()| fs::write(&path, bytes))
            .expect("a writable folder");
        path
    }

    /// Copied into place by a child, since a file that any thread of ours has open for writing cannot be run.
    pub fn script(&self, name: &str, body: &str) {
        let draft = self.write(&format!("{name}.draft"), format!("#!/bin/sh\n{body}\n"));
        fs::set_permissions(&draft, fs::Permissions::from_mode(0o755)).expect("our own file");
        assert!(Command::new("cp").arg(&draft).arg(self.path(name)).status().is_ok_and(|status| status.success()));
        fs::remove_file(draft).expect("our own file");
    }

    /// Runs a line in the project's folder. It must succeed.
    #[track_caller]
    pub fn shell(&self, line: &str) {
        assert!(self.command("sh").args(["-ec", line]).status().is_ok_and(|status| status.success()), "{line}");
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).expect("a text file")
    }

    pub fn temporary_files(&self) -> usize {
        fs::read_dir(self.beside("tmp")).map_or(0, Iterator::count)
    }

    pub fn command(&self, program: impl AsRef<Path>) -> Command {
        let mut command = Command::new(program.as_ref());
        command.current_dir(self.path("")).env_clear().envs(&self.variables);
        command
    }

    /// `arguments` are split at spaces.
    pub fn run(&self, arguments: &str) -> Run {
        self.run_with(&arguments.split_whitespace().collect::<Vec<_>>())
    }

    pub fn run_with(&self, arguments: &[&str]) -> Run {
        let run = Run::from(self.command(crate::binary()).args(arguments).output().expect("the binary runs"));
        assert!(!run.stderr.contains("panicked"), "{}", run.stderr);
        run
    }

    pub fn check(&self, arguments: &str) -> Run {
        self.run(&format!("check --format json {arguments}"))
    }

    /// Runs a tool of a real toolkit.
    pub fn tool(&self, release: &str, line: &str) -> Run {
        let mut words = line.split_whitespace();
        let program = crate::toolkit(release).join("bin").join(words.next().expect("a tool"));
        self.command(program).args(words).output().expect("the tool runs").into()
    }
}

impl From<Output> for Run {
    fn from(output: Output) -> Self {
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        Self { status: output.status.code().unwrap_or(-1), stdout: text(&output.stdout), stderr: text(&output.stderr) }
    }
}

impl Run {
    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|_| panic!("no JSON in {self:?}"))
    }

    #[track_caller]
    pub fn list(&self, key: &str) -> Vec<Value> {
        self.json()[key].as_array().cloned().expect("a list")
    }

    /// Each error and warning, as `file:line severity rule`.
    #[track_caller]
    pub fn problems(&self) -> Vec<String> {
        let is_problem = |finding: &Value| finding["severity"] == "error" || finding["severity"] == "warning";
        let show = |found: Value| {
            format!("{}:{} {} {}", found["file"], found["line"], found["severity"], found["rule"]).replace('"', "")
        };
        self.list("findings").into_iter().filter(is_problem).map(show).collect()
    }

    #[track_caller]
    pub fn expect(self, status: i32, part: &str) -> Self {
        assert!(
            self.status == status && (self.stdout.contains(part) || self.stderr.contains(part)),
            "expected {status} and {part:?}: {self:?}"
        );
        self
    }
}
