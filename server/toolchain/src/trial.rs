//! Tries a toolkit on an empty kernel, and works out what is to blame if that fails.

use std::fmt;
use std::path::PathBuf;
use std::process::Command;
use std::time::Duration;

use cuda_lsp_model::toolkits;

use crate::compile::flags::BuildFlags;
use crate::compile::{Job, Message, MessageKind};
use crate::process::{Cancel, run};
use crate::toolkit::Toolkit;

const TIME_LIMIT: Duration = Duration::from_secs(60);
const FLAG_VARIABLES: [&str; 2] = ["NVCC_PREPEND_FLAGS", "NVCC_APPEND_FLAGS"];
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
    toolkit: PathBuf,
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "nvcc cannot compile an empty kernel: {}. ", self.said.trim_end_matches('.'))?;
        if self.culprit == Culprit::HostCompiler {
            return f.write_str("Install a C++ compiler that it supports, and name it with NVCC_CCBIN.");
        }
        for variable in FLAG_VARIABLES.iter().filter(|variable| std::env::var_os(variable).is_some()) {
            write!(f, "Look at the flags in {variable}. ")?;
        }
        write!(f, "If the toolkit in {} is incomplete, install it again or name another.", self.toolkit.display())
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
    let fault = |said: String, is_of_host: bool| {
        let is_of_host = is_of_host || SIGNS_OF_HOST.iter().any(|sign| said.contains(sign));
        let culprit = if is_of_host { Culprit::HostCompiler } else { Culprit::Other };
        Fault { culprit, said, toolkit: toolkit.root.clone() }
    };
    let file = tempfile::NamedTempFile::with_suffix(".cu")
        .and_then(|file| std::fs::write(&file, "__global__ void k() {}\n").map(|()| file))
        .map_err(|error| fault(error.to_string(), false))?;
    let job = Job {
        source: file.path().to_owned(),
        arch: toolkits::of(toolkit.release).default_arch,
        toolkit: toolkit.clone(),
        flags: BuildFlags::default(),
        time_limit: TIME_LIMIT,
    };
    let (compilation, _) = job.compile(&Cancel::default()).map_err(|failure| fault(failure.to_string(), false))?;
    match compilation.errors.first() {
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
