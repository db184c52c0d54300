//! The flags that a file is read and compiled with.

use std::collections::HashSet;
use std::path::PathBuf;
use std::sync::Arc;

use cuda_lsp_model::nvcc::{self, Takes};

const HOST_STANDARD: [&str; 2] = ["-Xcompiler=-std=c++", "-Xcompiler=-std=gnu++"];

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct BuildFlags {
    /// Absolute, like the two below. Only names in quotes are looked for in these.
    pub quote_include: Vec<PathBuf>,
    pub include: Vec<PathBuf>,
    /// Searched after the toolkit's own folder.
    pub system_include: Vec<PathBuf>,
    pub pre_include: Vec<PathBuf>,
    /// `NAME` or `NAME=VALUE`.
    pub defines: Arc<[String]>,
    pub undefines: Vec<String>,
    /// They are not from a command of the file's own, so the build may pass others.
    pub are_guessed: bool,
    /// The user has named the C++ standard, so no other is tried even if the rest is guessed.
    pub is_standard_chosen: bool,
    /// The build compiles no host code of the file.
    pub is_device_only: bool,
    /// The build gives the file to nvcc, whatever its language.
    pub is_for_nvcc: bool,
    /// Only what the allowlist lets through.
    options: Vec<String>,
}

fn macro_name(define: &str) -> &str {
    define.split(['=', '(']).next().unwrap_or(define)
}

/// The option's long name, if a later use replaces an earlier one.
fn single_name(option: &str) -> Option<&'static str> {
    let option = nvcc::argument_at(&[Some(option)], 0)?.option?;
    (option.takes != Takes::List).then_some(option.long)
}

impl BuildFlags {
    /// For a file whose build we do not know: accept what any build might.
    pub fn make_permissive(&mut self) {
        self.are_guessed = true;
        self.add_option("--expt-relaxed-constexpr");
        self.add_option("--extended-lambda");
    }

    /// `flags` are `-DNAME=VALUE` and `-UNAME`, of which the last for each name counts.
    pub(super) fn set_macros(&mut self, flags: &[&str]) {
        let (mut seen, mut defines) = (HashSet::new(), Vec::new());
        for flag in flags.iter().rev() {
            let (option, text) = flag.split_at("-D".len());
            if seen.insert(macro_name(text)) {
                let list = if option == "-D" { &mut defines } else { &mut self.undefines };
                list.push(text.to_owned());
            }
        }
        self.defines = defines.into_iter().rev().collect();
        self.undefines.reverse();
    }

    pub(in crate::compile) fn add_option(&mut self, option: &str) {
        let name = single_name(option);
        self.options.retain(|earlier| earlier != option && (name.is_none() || single_name(earlier) != name));
        if name == Some("std") {
            self.options.retain(|earlier| !HOST_STANDARD.iter().any(|start| earlier.starts_with(start)));
        }
        self.options.push(option.to_owned());
    }

    pub(in crate::compile) fn remove_option(&mut self, option: &str) {
        self.options.retain(|other| other != option);
    }

    pub fn options(&self) -> &[String] {
        &self.options
    }

    fn has(&self, option: &str) -> bool {
        self.options.iter().any(|other| other == option)
    }

    /// All include folders, in the order in which they are searched.
    pub fn search_path(&self) -> Vec<PathBuf> {
        [&self.quote_include[..], &self.include, &self.system_include].concat()
    }

    /// The year of the C++ standard, as in `-std=c++17`.
    pub fn standard(&self) -> Option<u8> {
        self.options.iter().find_map(|option| option.strip_prefix("-std=c++")?.parse().ok())
    }

    pub fn is_debug(&self) -> bool {
        self.has("-G")
    }

    pub fn is_relocatable(&self) -> bool {
        self.has("-rdc=true")
    }

    /// Whether other files can launch the kernel templates that a file instantiates, even with CUDA 13.
    pub fn shares_kernel_templates(&self) -> bool {
        self.is_relocatable() || self.has("-static-global-template-stub=false")
    }

    /// Whether the host compiler may keep quiet about an implicit declaration or an incompatible type.
    pub fn hides_warnings(&self) -> bool {
        let hides = |option: &String| option == "-Xcompiler=-w" || option.starts_with("-Xcompiler=-Wno-i");
        self.has("-w") || self.options.iter().any(hides)
    }

    /// The macros that the options make the compiler define in a CUDA file.
    pub fn implied_defines(&self) -> Vec<&'static str> {
        let implied = [
            ("-rdc=true", "__CUDACC_RDC__"),
            ("-G", "__CUDACC_DEBUG__"),
            ("--extensible-whole-program", "__CUDACC_EWP__"),
            ("--expt-relaxed-constexpr", "__CUDACC_RELAXED_CONSTEXPR__"),
            ("--extended-lambda", "__CUDACC_EXTENDED_LAMBDA__"),
            ("--expt-extended-lambda", "__CUDACC_EXTENDED_LAMBDA__"),
            ("-default-stream=per-thread", "CUDA_API_PER_THREAD_DEFAULT_STREAM"),
            ("-std=c++03", "__cplusplus=199711L"),
            ("-std=c++11", "__cplusplus=201103L"),
            ("-std=c++14", "__cplusplus=201402L"),
            ("-std=c++17", "__cplusplus=201703L"),
            ("-std=c++20", "__cplusplus=202002L"),
        ];
        implied.iter().filter(|(option, _)| self.has(option)).map(|(_, define)| *define).collect()
    }

    /// The macros and options, as arguments that tell one command from another.
    pub fn distinctive_arguments(&self) -> Vec<String> {
        let mut arguments: Vec<String> = self.defines.iter().map(|define| format!("-D{define}")).collect();
        arguments.extend(self.undefines.iter().map(|name| format!("-U{name}")));
        arguments.extend(self.options.iter().cloned());
        arguments
    }

    /// All of it as plain arguments of nvcc, to be shown. They are not safe to run.
    pub fn arguments(&self) -> Vec<String> {
        let paths = [
            ("-Xcompiler=-iquote", &self.quote_include),
            ("-I", &self.include),
            ("-isystem=", &self.system_include),
            ("-include=", &self.pre_include),
        ];
        let mut arguments = self.distinctive_arguments();
        for (flag, paths) in paths {
            arguments.extend(paths.iter().map(|path| format!("{flag}{}", path.display())));
        }
        arguments
    }

    /// Why the figures are not those of a release build.
    pub fn caveat(&self) -> Option<&'static str> {
        let is_unoptimised = |option: &String| {
            option.starts_with("-Xptxas")
                && option.ends_with(['0', '1'])
                && (option.contains("-O") || option.contains("opt-level"))
        };
        match () {
            () if self.is_debug() => Some("The build passes `-G`, so these are the figures of a debug build."),
            () if self.options.iter().any(is_unoptimised) => {
                Some("The build lowers ptxas's optimisation, so these are not the figures of a release build.")
            }
            () if self.is_relocatable() => {
                Some("The build passes `-rdc`, so these figures come before device linking, which can raise them.")
            }
            () => None,
        }
    }

    /// What nvcc would hand to ptxas.
    pub(in crate::compile) fn ptxas_options(&self) -> Vec<String> {
        let passed = self.options.iter().filter_map(|option| option.strip_prefix("-Xptxas="));
        let mut options: Vec<String> = passed.map(str::to_owned).collect();
        let is_shared = |option: &&String| option.starts_with("-maxrregcount=") || option.starts_with("-fmad=");
        options.extend(self.options.iter().filter(is_shared).cloned());
        options.extend(self.is_relocatable().then(|| "-c".to_owned()));
        if self.is_debug() {
            options.extend(["-g", "--dont-merge-basicblocks", "--return-at-end"].map(str::to_owned));
        }
        options
    }
}
