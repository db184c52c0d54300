//! Tries a toolkit on an empty kernel, and works out what is to blame if that fails.

use std::fmt;
use std::path::PathBuf;
use std::process::Command;
use std::time::Duration;

use cuda_lsp_model::nvcc::Target;
use cuda_lsp_model::{Release, toolkits};

use crate::compile::flags::{BuildFlags, CommandLine, Dialect, environment};
use crate::compile::{Compilation, Failure, Job, Message, MessageKind, Passes};
use crate::process::{Cancel, run};
use crate::toolkit::Toolkit;

const TIME_LIMIT: Duration = Duration::from_secs(60);
const FLAG_VARIABLES: [&str; 2] = [environment::PREPEND, environment::APPEND];
/// The oldest release that is known to read `NVCC_CCBIN`.
const READS_CCBIN: Release = Release::new(12, 6);
/// What nvcc, its headers and GCC say of a host compiler that is missing, too new, or without C++.
const SIGNS_OF_HOST: [&str; 5] =
    ["host compiler", "unsupported GNU", "unsupported clang", "Visual Studio", "'cc1plus'"];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Culprit {
    HostCompiler,
    /// The toolkit, the flags in the environment, or the machine.
    Other,
}

pub struct Fault {
    pub culprit: Culprit,
    /// In the compiler's words.
    said: String,
    release: Release,
    root: PathBuf,
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        // What follows in nvcc's own sentence is about a flag, and `way_out` says it better.
        let said = self.said.split(" The nvcc flag").next().unwrap_or("").trim_start_matches("#error -- ");
        write!(f, "nvcc cannot compile an empty kernel: {}. ", said.trim_end_matches(['.', '!']))?;
        if self.culprit == Culprit::HostCompiler {
            return f.write_str(&self.way_out());
        }
        for variable in FLAG_VARIABLES.iter().filter(|variable| std::env::var_os(variable).is_some()) {
            write!(f, "Look at the flags in {variable}. ")?;
        }
        write!(f, "If the toolkit in {} is incomplete, install it again or name another.", self.root.display())
    }
}

impl Fault {
    /// For a host compiler that is to blame.
    fn way_out(&self) -> String {
        let release = self.release;
        let newest_gcc = self.said.split("gcc versions later than ").nth(1).and_then(|rest| rest.split(' ').next());
        let compiler = newest_gcc.map_or("PATH".to_owned(), |version| format!("g++-{version}"));
        let naming = match release >= READS_CCBIN {
            true => format!("name it with NVCC_CCBIN={compiler}"),
            false => format!("name it with NVCC_APPEND_FLAGS='-ccbin {compiler}'"),
        };
        let Some(version) = newest_gcc else {
            return format!("Install a C++ compiler that it supports, and {naming}.");
        };
        format!(
            "The host compiler is too new for CUDA {release}. Install GCC {version} and {naming}, or try this one all the same with `flags = [\"-allow-unsupported-compiler\"]` in cuda-lsp.toml."
        )
    }
}

/// The first line of `--version` of the compiler that nvcc would use.
pub fn host_compiler_version(toolkit: Option<&Toolkit>) -> Option<String> {
    let usual = if cfg!(windows) { "cl" } else { "gcc" };
    let of_toolkit = toolkit.and_then(|toolkit| toolkit.host_arguments.iter().rfind(|word| !word.starts_with('-')));
    let named = of_toolkit.map(PathBuf::from).or(std::env::var_os("NVCC_CCBIN").map(PathBuf::from));
    let program = match named {
        Some(folder) if folder.is_dir() => folder.join(usual),
        named => named.unwrap_or(usual.into()),
    };
    let mut command = Command::new(program);
    command.arg("--version").current_dir(std::env::temp_dir());
    run(command, TIME_LIMIT, &Cancel::default()).ok()?.text.lines().next().map(str::to_owned)
}

pub fn compile_empty_kernel(toolkit: &Toolkit) -> Result<(), Fault> {
    compile_with(toolkit, &BuildFlags::default(), &Cancel::default())
}

/// Fails if the job's errors are the toolkit's and not the code's.
pub fn blame_toolkit(job: &Job, compilation: &Compilation, cancel: &Cancel) -> Result<(), Failure> {
    // A toolkit that cannot run fails in the headers that nvcc includes by itself, before it reads the file.
    let is_before_the_code = |error: &Message| !error.trail.iter().any(|place| place.path == job.source);
    let is_cuda = !matches!(job.passes, Passes::Plain(_)) && !cuda_lsp_syntax::ptx::is_ptx(&job.source);
    if !is_cuda || !compilation.all_errors().next().is_some_and(is_before_the_code) {
        return Ok(());
    }
    match compile_with(&job.toolkit, &job.flags, cancel) {
        _ if cancel.is_cancelled() => Err(Failure::Cancelled),
        result => result.map_err(|fault| Failure::Other(fault.to_string())),
    }
}

/// Of `flags` only those count that say which host compilers and which of their headers will do.
fn compile_with(toolkit: &Toolkit, flags: &BuildFlags, cancel: &Cancel) -> Result<(), Fault> {
    let fault = |said: String, is_of_host: bool| {
        let is_of_host = is_of_host || SIGNS_OF_HOST.iter().any(|sign| said.contains(sign));
        let culprit = if is_of_host { Culprit::HostCompiler } else { Culprit::Other };
        Fault { culprit, said, release: toolkit.release, root: toolkit.root.clone() }
    };
    let file = tempfile::NamedTempFile::with_suffix(".cu")
        .and_then(|file| std::fs::write(&file, "__global__ void k() {}\n").map(|()| file))
        .map_err(|error| fault(error.to_string(), false))?;
    let folder = std::env::temp_dir();
    let counts = |option: &&String| option.starts_with("-std=") || *option == "--allow-unsupported-compiler";
    let options: Vec<Option<&str>> = flags.options().iter().filter(counts).map(|option| Some(&**option)).collect();
    let mut parts = CommandLine::of_words(Dialect::Nvcc, &options, &folder).parts.to_vec();
    parts.extend(FLAG_VARIABLES.into_iter().flat_map(|variable| environment::parts(variable, &folder)));
    let flags = CommandLine::of_parts(Dialect::Nvcc, parts, &folder).flags;
    let target = Target::of(toolkits::of(toolkit.release).default_arch);
    let job = Job::new(file.path().to_owned(), target, toolkit.clone(), flags, TIME_LIMIT);
    let job = Job { passes: Passes::Both, ..job };
    let (compilation, _) = job.compile(cancel).map_err(|failure| fault(failure.to_string(), false))?;
    match compilation.all_errors().next() {
        Some(error) => Err(fault(error.text.clone(), concerns_standard_library(error, toolkit))),
        None => Ok(()),
    }
}

/// The error lies in a header of the host compiler's, or one of those is missing.
fn concerns_standard_library(error: &Message, toolkit: &Toolkit) -> bool {
    if let MessageKind::MissingHeader(name) = &error.kind {
        return cuda_lsp_syntax::preprocess::is_standard_header(name)
            || name.starts_with("bits/")
            || name == "features.h";
    }
    error.trail.first().is_some_and(|place| place.path.is_absolute() && !place.path.starts_with(&toolkit.root))
}
