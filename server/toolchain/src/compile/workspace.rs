//! The private folder that a compile runs in.
//!
//! nvcc hands its arguments to a shell. So the source is reached through an `#include`, and a folder or define that
//! is not plainly safe goes through a link or a `#define`: no other text of the project's is on the command line.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use tempfile::TempDir;

use super::inputs::Inputs;
use super::paths::{through_links, unescape};
use super::{Failure, Job};
use crate::process::InUse;

pub(super) struct Workspace {
    folder: TempDir,
    /// Each link of ours, and the folder that it stands for.
    pub links: Vec<(PathBuf, PathBuf)>,
    _in_use: InUse,
}

pub(super) fn is_plainly_safe(text: &str) -> bool {
    let is_safe = |c: char| c.is_ascii_alphanumeric() || "_-./+=".contains(c) || cfg!(windows) && ":\\ ~()".contains(c);
    !text.is_empty() && text.chars().all(is_safe)
}

fn include_line(path: &Path) -> Result<String, Failure> {
    let text = path.to_str().map(|text| if cfg!(windows) { text.replace('\\', "/") } else { text.to_owned() });
    let text = text.filter(|text| !text.contains(['"', '\n', '\r', '\\']));
    let refusal = || {
        Failure::Other(format!(
            "{path:?} is not compiled: an `#include` cannot name a path with a quote, a backslash, a line break or bytes that are not UTF-8."
        ))
    };
    Ok(format!("#include \"{}\"\n", text.ok_or_else(refusal)?))
}

impl Workspace {
    pub fn new() -> Result<Self, Failure> {
        let in_use = InUse::new().map_err(|_| Failure::Cancelled)?;
        let mut builder = tempfile::Builder::new();
        #[cfg(unix)]
        builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700));
        let folder = builder.prefix("cuda-lsp-").tempdir()?;
        if folder.path().to_string_lossy().contains(['$', '`', '"']) {
            return Err(Failure::Other("The temporary folder's path holds `$`, a backtick or a quote, which nvcc hands to a shell. Set TMPDIR.".to_owned()));
        }
        Ok(Self { folder, links: Vec::new(), _in_use: in_use })
    }

    pub fn path(&self) -> &Path {
        self.folder.path()
    }

    pub fn file(&self, name: &str) -> PathBuf {
        self.path().join(name)
    }

    fn safe_folder(&mut self, folder: &Path) -> Result<String, Failure> {
        if let Some(safe) = folder.to_str().filter(|text| is_plainly_safe(text)) {
            return Ok(safe.to_owned());
        }
        let name = format!("include{}", self.links.len() / 2);
        #[cfg(unix)]
        std::os::unix::fs::symlink(folder, self.file(&name))?;
        #[cfg(windows)]
        std::os::windows::fs::symlink_dir(folder, self.file(&name))?;
        self.links.extend([(self.file(&name), folder.to_owned()), (name.clone().into(), folder.to_owned())]);
        Ok(name)
    }

    /// Writes `unit.cu`, and gives the arguments that compile it.
    pub fn nvcc_arguments(&mut self, job: &Job) -> Result<Vec<String>, Failure> {
        let fixed =
            ["-cubin", "unit.cu", "-o", "unit.cubin", "--keep", "-Xptxas=-v", "-w", "-Wno-deprecated-gpu-targets"];
        let mut arguments: Vec<String> = fixed.map(str::to_owned).to_vec();
        arguments.push(format!("-arch={}", job.arch));
        arguments.extend(job.toolkit.host_arguments.iter().cloned());
        arguments.extend((!job.flags.is_debug()).then(|| "-lineinfo".to_owned()));
        arguments.extend(job.flags.options().iter().cloned());
        for folder in &job.flags.include {
            arguments.push(format!("-I{}", self.safe_folder(folder)?));
        }
        let mut unit = String::new();
        for define in &job.flags.defines {
            let (name, value) = define.split_once('=').unwrap_or((define, "1"));
            match is_plainly_safe(define) && !define.contains(' ') {
                true => arguments.push(format!("-D{define}")),
                false => {
                    unit += format!("#define {name} {value}").replace(['\n', '\r'], " ").trim_end_matches(['\\', ' '])
                }
            }
            unit.push('\n');
        }
        arguments
            .extend(job.flags.undefines.iter().filter(|name| is_plainly_safe(name)).map(|name| format!("-U{name}")));
        for file in job.flags.pre_include.iter().chain([&job.source]) {
            unit += &include_line(file)?;
        }
        std::fs::write(self.file("unit.cu"), unit)?;
        Ok(arguments)
    }

    /// `output` is what the compiler printed.
    pub fn inputs(&self, source: &Path, output: &str, started: SystemTime) -> Inputs {
        let mut inputs = Inputs::new(self.files_read(source), started);
        inputs.add_report(output, |folder| through_links(&self.links, folder));
        inputs
    }

    /// From the preprocessor's line markers.
    fn files_read(&self, source: &Path) -> Vec<PathBuf> {
        let mut names = BTreeSet::new();
        let passes = ["unit.cpp1.ii", "unit.cpp4.ii"].map(|name| std::fs::read(self.file(name)).unwrap_or_default());
        for text in &passes {
            for marker in ["\n# 1 \"", "\n#line 1 \""] {
                let starts = memchr::memmem::find_iter(text, marker).map(|at| &text[at + marker.len()..]);
                names.extend(starts.filter_map(|rest| Some(&rest[..memchr::memchr(b'"', rest)?])));
            }
        }
        let path = |name: &[u8]| through_links(&self.links, &unescape(&String::from_utf8_lossy(name)));
        let files = names.into_iter().map(path).filter(|path| path.is_absolute() && !path.starts_with(self.path()));
        files.chain([source.to_owned()]).collect::<BTreeSet<_>>().into_iter().collect()
    }
}
