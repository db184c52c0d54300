//! The command line of a job's nvcc.
//!
//! nvcc hands its arguments to a shell. So a source, folder or define that is not plainly safe goes through an
//! `#include`, a link or a `#define`: no other text of the project's is on the command line.

use std::path::Path;

use cuda_lsp_model::nvcc::{self, Target};
use cuda_lsp_model::{Certainty, Release, Suffix};
use cuda_lsp_syntax::preprocess::Language;

use super::workspace::{Workspace, is_plainly_safe};
use super::{Failure, Job, Passes};
use crate::toolkit::release_of_folder;

/// The oldest release in which `--fdevice-syntax-only`, which spares the optimiser's time, is known to work.
const CHECKS_SYNTAX_ALONE: Release = Release::new(12, 9);
/// nvcc defines them for C and C++ too, and the compiler that the build uses does not.
const MACROS_OF_NVCC: [&str; 7] = [
    "__NVCC__",
    "__NVCC_DIAG_PRAGMA_SUPPORT__",
    "__CUDA_ARCH_LIST__",
    "__CUDACC_VER_MAJOR__",
    "__CUDACC_VER_MINOR__",
    "__CUDACC_VER_BUILD__",
    "__CUDACC_DEVICE_ATOMIC_BUILTINS__",
];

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

/// Some warnings are given only for the main file, so a source is named itself where that is safe. nvcc also hands the
/// shell its real path, and its stem as the start of other arguments.
fn as_main_file(source: &Path) -> Option<&str> {
    let is_source = ["cu", "c", "cc", "cpp", "cxx"].contains(&source.extension()?.to_str()?);
    let name = source.file_name()?.to_str()?;
    let is_simple = name.starts_with(|letter: char| letter.is_ascii_alphanumeric()) && !name.contains('=');
    let is_real = source.canonicalize().is_ok_and(|real| real == source);
    source.to_str().filter(|path| is_source && is_simple && is_real && is_plainly_safe(path))
}

/// A flag of GCC on Windows, or one of cl.exe elsewhere.
fn is_for_other_host(option: &str) -> bool {
    option.strip_prefix("-Xcompiler=").is_some_and(|flag| flag.starts_with('/') == cfg!(unix))
}

impl Job {
    /// All but what says where nvcc stops. It writes the files that the arguments name.
    pub(super) fn common_arguments(&self, workspace: &mut Workspace) -> Result<Vec<String>, Failure> {
        let mut arguments = self.toolkit.host_arguments.clone();
        arguments.push("-Wno-deprecated-gpu-targets".to_owned());
        arguments.extend(self.language_arguments());
        arguments.extend(self.folder_arguments(workspace)?);
        let mut preamble = String::new();
        if matches!(self.passes, Passes::Plain(_)) && !self.flags.is_for_nvcc {
            preamble.extend(MACROS_OF_NVCC.map(|name| format!("#undef {name}\n")));
        }
        for define in self.flags.defines.iter() {
            let (name, value) = define.split_once('=').unwrap_or((define, "1"));
            if is_plainly_safe(define) && !define.contains(' ') {
                arguments.push(format!("-D{define}"));
            } else {
                preamble += format!("#define {name} {value}").replace(['\n', '\r'], " ").trim_end_matches(['\\', ' ']);
                preamble.push('\n');
            }
        }
        let undefines = self.flags.undefines.iter().filter(|name| is_plainly_safe(name));
        arguments.extend(undefines.map(|name| format!("-U{name}")));
        for file in &self.flags.pre_include {
            preamble += &include_line(file)?;
        }
        if !preamble.is_empty() {
            std::fs::write(workspace.file("preamble.h"), preamble)?;
            arguments.push("-include=preamble.h".to_owned());
        }
        if let Some(source) = as_main_file(&self.source) {
            arguments.push(source.to_owned());
        } else {
            std::fs::write(workspace.file("unit.cu"), include_line(&self.source)?)?;
            arguments.push("unit.cu".to_owned());
            // GCC gives it only for a class outside the main file.
            let is_cxx = cfg!(unix) && self.passes != Passes::Plain(Language::C);
            arguments.extend(is_cxx.then(|| "-Xcompiler=-Wno-subobject-linkage".to_owned()));
        }
        Ok(arguments)
    }

    /// Where nvcc stops, and what it is to tell and to leave behind.
    pub(super) fn phase_arguments(&self) -> Vec<String> {
        let mut arguments = match self.passes {
            Passes::Device if self.target.gpu.is_some() => vec!["-cubin", "-o", "unit.cubin", "--keep", "-Xptxas=-v"],
            Passes::Device => vec!["-ptx", "-o", "unit.ptx", "--keep"],
            // With `-v` it names each step, which tells the passes' messages apart.
            Passes::Both => vec!["-c", "-v", "--keep", "-Xptxas=-v"],
            Passes::Host if self.toolkit.release < CHECKS_SYNTAX_ALONE => vec!["-c", "-v", "--keep"],
            Passes::Host => vec!["-c", "-v", "--keep", "--fdevice-syntax-only"],
            Passes::Plain(_) => vec!["-c"],
        };
        let is_plain = matches!(self.passes, Passes::Plain(_));
        arguments.extend((!is_plain && !self.flags.is_debug()).then_some("-lineinfo"));
        if cfg!(unix) {
            // The host compiler then says where it looks for headers, and with `-H` which it reads.
            arguments.push("-Xcompiler=-v");
            arguments.extend(is_plain.then_some("-Xcompiler=-H"));
            arguments.extend((self.passes != Passes::Device).then_some("-Xcompiler=-fsyntax-only"));
        }
        arguments.into_iter().map(str::to_owned).collect()
    }

    /// The language, the target and the options.
    pub fn language_arguments(&self) -> Vec<String> {
        let language = match self.passes {
            Passes::Plain(Language::C) => "c",
            Passes::Plain(_) => "c++",
            _ => "cu",
        };
        let mut arguments = vec![format!("-x={language}")];
        if language == "cu" {
            // With a suffix, the short form would add a pass.
            let has_short_form = self.target == Target::of(self.arch()) && self.arch().suffix == Suffix::None;
            arguments.push(if has_short_form { format!("-arch={}", self.arch()) } else { self.target.argument() });
        }
        if language == "cu" && !self.arch_list.is_empty() {
            let list: Vec<String> = self.arch_list.iter().map(i64::to_string).collect();
            arguments.push("-U__CUDA_ARCH_LIST__".to_owned());
            arguments.push(format!("-D__CUDA_ARCH_LIST__={}", list.join("\\,")));
        }
        arguments.extend(self.flags.options().iter().filter_map(|option| self.as_passed(option)));
        arguments
    }

    /// `None` for an option that does not suit the language, the host compiler or the release.
    fn as_passed(&self, option: &str) -> Option<String> {
        let Passes::Plain(language) = self.passes else {
            let is_lacking = nvcc::argument_at(&[Some(option)], 0)?.lacks(self.toolkit.release);
            let is_for_c = option.starts_with("-Xcompiler=-std=") && !option.contains("++");
            let is_left_out = is_lacking.is_some_and(|lack| lack.certainty == Certainty::Yes)
                || is_for_c
                || is_for_other_host(option);
            return (!is_left_out).then(|| option.to_owned());
        };
        let of_host = option.strip_prefix("-Xcompiler=");
        match of_host.unwrap_or(option) {
            standard if standard.starts_with("-std=") && standard.contains("++") == (language == Language::C) => None,
            flag if flag.starts_with('/') => (!is_for_other_host(option)).then(|| option.to_owned()),
            // The host compiler may know a newer standard than nvcc.
            flag if cfg!(unix) && (of_host.is_some() || flag.starts_with("-std=")) => {
                Some(format!("-Xcompiler={flag}"))
            }
            "-w" | "--Wno-deprecated-declarations" | "--no-exceptions" | "-default-stream=per-thread" => {
                Some(option.to_owned())
            }
            flag if flag.starts_with("-std=") => Some(flag.to_owned()),
            _ => None,
        }
    }

    pub(super) fn folder_arguments(&self, workspace: &mut Workspace) -> Result<Vec<String>, Failure> {
        let flags = &self.flags;
        let quote = if cfg!(unix) { "-Xcompiler=-iquote" } else { "-I" };
        let mut arguments = Vec::new();
        for (flag, folders) in
            [(quote, &flags.quote_include), ("-I", &flags.include), ("-isystem=", &flags.system_include)]
        {
            // The build names the headers of the toolkit that it was set up with. Another brings its own.
            let is_of_another =
                |folder: &Path| release_of_folder(folder).is_some_and(|release| release != self.toolkit.release);
            for folder in folders.iter().filter(|folder| !is_of_another(folder)) {
                arguments.push(format!("{flag}{}", workspace.safe_folder(folder)?));
            }
        }
        Ok(arguments)
    }
}
