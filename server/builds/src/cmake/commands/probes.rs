//! The commands that ask the machine something. Only nvcc's answers are known.

use crate::cmake::state::State;
use crate::cmake::store::Owner;
use crate::cmake::value::{Sureness, UNKNOWN, Value, after, before, has_keyword, texts};
use crate::cmake::{paths, toolkit};
use crate::runs::speaks_of_cuda;

const PROCESS_KEYWORDS: &[&str] = &[
    "COMMAND",
    "WORKING_DIRECTORY",
    "TIMEOUT",
    "RESULT_VARIABLE",
    "RESULTS_VARIABLE",
    "OUTPUT_VARIABLE",
    "ERROR_VARIABLE",
    "OUTPUT_QUIET",
    "ERROR_QUIET",
    "OUTPUT_STRIP_TRAILING_WHITESPACE",
    "ERROR_STRIP_TRAILING_WHITESPACE",
    "COMMAND_ERROR_IS_FATAL",
];

/// Makes each variable unknown that a keyword such as `OUTPUT_VARIABLE` names.
fn forget_outputs(state: &mut State, arguments: &[Value]) {
    for pair in arguments.windows(2) {
        if pair[0].ends_with("_VARIABLE") || matches!(pair[0].as_str(), "RETURN_VALUE" | "RESULT" | "OUTPUT") {
            state.set(&pair[1], Value::unknown());
        }
    }
}

/// What commands print, each of which reads the one before, if they ask nvcc about itself.
fn output_of(state: &State, pipeline: &[&[Value]]) -> Option<String> {
    let mut scripts = Vec::new();
    for command in pipeline {
        scripts.push(match texts(command).as_slice() {
            [shell, "-c", script] if matches!(paths::file_name(shell), "sh" | "bash") => format!("({script})"),
            words => words.iter().map(|word| format!("'{}' ", word.replace('\'', "'\\''"))).collect(),
        });
    }
    let script = scripts.join(" | ");
    // With `-Xcompiler`, it is the host compiler that answers.
    let is_known = script.contains("nvcc") && !script.contains("-Xcompiler") && state.inputs.get() > Sureness::Unknown;
    is_known.then(|| toolkit::answer(state, &script))?
}

pub fn execute_process(state: &mut State, arguments: &[Value]) -> Option<()> {
    forget_outputs(state, arguments);
    let commands = arguments.split(|argument| argument.as_str() == "COMMAND").skip(1);
    let output = output_of(state, &commands.map(|command| before(command, PROCESS_KEYWORDS)).collect::<Vec<_>>())?;
    let output = if has_keyword(arguments, "OUTPUT_STRIP_TRAILING_WHITESPACE") { output.trim_end() } else { &output };
    for (keyword, text) in [("RESULT_VARIABLE", "0"), ("ERROR_VARIABLE", ""), ("OUTPUT_VARIABLE", output)] {
        if let Some(name) = after(arguments, keyword) {
            state.set(name, text);
        }
    }
    Some(())
}

pub fn exec_program(state: &mut State, arguments: &[Value]) -> Option<()> {
    forget_outputs(state, arguments);
    let output = output_of(state, &[&[arguments.first()?.clone(), after(arguments, "ARGS")?.clone()]])?;
    state.set(after(arguments, "OUTPUT_VARIABLE")?, output.trim_end());
    Some(())
}

pub fn try_compile(state: &mut State, arguments: &[Value]) -> Option<()> {
    forget_outputs(state, arguments);
    state.set(arguments.first()?, Value::guess("TRUE"));
    Some(())
}

pub fn try_run(state: &mut State, arguments: &[Value]) -> Option<()> {
    unknown_result(state, arguments)?;
    try_compile(state, &arguments[1..])
}

pub fn unknown_result(state: &mut State, arguments: &[Value]) -> Option<()> {
    state.set(arguments.first()?, Value::unknown());
    Some(())
}

pub fn host_information(state: &mut State, arguments: &[Value]) -> Option<()> {
    forget_outputs(state, arguments);
    Some(())
}

/// Whether it is a command of CMake's `Check…` modules.
pub fn is_check(name: &str) -> bool {
    let ends = ["_flag", "_compiles", "_runs", "_exists", "_file", "_files", "_file_cxx", "_size", "_supported"];
    name.starts_with("check_") && ends.iter().any(|end| name.ends_with(end))
}

pub fn check(state: &mut State, arguments: &[Value]) -> Option<()> {
    let named = before(arguments, &["FAIL_REGEX", "LANGUAGE", "SRC_EXT"]).last();
    let output = after(arguments, "RESULT").or(named)?;
    forget_outputs(state, arguments);
    state.set(output, Value::guess("1"));
    Some(())
}

pub fn find_library(state: &mut State, arguments: &[Value]) -> Option<()> {
    // It is a file, and so no target with flags of its own.
    find_or(state, arguments, format!("{UNKNOWN}.so").into())
}

pub fn find(state: &mut State, arguments: &[Value]) -> Option<()> {
    find_or(state, arguments, Value::unknown())
}

fn find_or(state: &mut State, arguments: &[Value], elsewhere: Value) -> Option<()> {
    let (output, rest) = arguments.split_first()?;
    if state.peek(output).is_some_and(|found| !found.is_off()) {
        return Some(());
    }
    let name = after(rest, "NAMES").or(rest.first())?;
    let top = paths::text(&state.folders[0].source);
    let holds_it =
        |folder: &&Value| folder.starts_with(&top) && state.files.tree.is_file(&state.resolve(folder).join(&**name));
    let found = match rest.iter().find(holds_it) {
        _ if toolkit::is_nvcc(name) => toolkit::nvcc().into(),
        Some(folder) if output.contains("DIR") || output.contains("INCLUDE") => folder.clone(),
        _ => elsewhere,
    };
    state.store.set(Owner::Cache, output, found);
    state.unset(output);
    Some(())
}

pub fn handle_standard_args(state: &mut State, arguments: &[Value]) -> Option<()> {
    let package = arguments.first()?.as_str();
    let is_required = state.peek(&format!("{package}_FIND_REQUIRED")).is_some_and(|required| required.is_on());
    let found = Value::from("TRUE").doubted(if is_required { Sureness::Certain } else { Sureness::Unlikely });
    state.set(&format!("{}_FOUND", package.to_ascii_uppercase()), found.clone());
    state.set(&format!("{package}_FOUND"), found);
    Some(())
}

pub fn pkg_config(state: &mut State, arguments: &[Value]) -> Option<()> {
    state.miss_package(arguments.first()?);
    Some(())
}

pub fn fetch_content(state: &mut State, names: &[Value]) -> Option<()> {
    for name in names {
        state.miss_package(name);
    }
    Some(())
}

/// Whether a command of CMake, CPM or rapids-cmake fetches CCCL or one of its parts.
pub fn downloads_cccl(command: &str, arguments: &[Value]) -> bool {
    let is_cccl = |name: &str| matches!(name.to_lowercase().as_str(), "cccl" | "thrust" | "cub" | "libcudacxx");
    match command {
        "fetchcontent_declare" | "externalproject_add" | "cpmaddpackage" | "cpmfindpackage" | "rapids_cpm_find" => {
            // CPM takes `NAME CCCL` or `gh:NVIDIA/cccl@2.8.0`.
            let package = arguments.iter().find(|argument| &***argument != "NAME");
            package.is_some_and(|package| package.split(['/', '@', '#']).any(is_cccl))
        }
        _ => command.strip_prefix("rapids_cpm_").is_some_and(is_cccl),
    }
}

/// A command of code that we could not read. It may set the variables and change the targets that it is given.
pub fn unknown_command(state: &mut State, name: &str, arguments: &[Value]) {
    if speaks_of_cuda(name) || name.contains("arch") {
        state.doubt_cuda_flags();
    }
    state.has_unseen_targets = true;
    state.has_unseen_variables = true;
    for argument in arguments {
        let is_a_name =
            argument.contains('_') && argument.chars().all(|letter| letter.is_alphanumeric() || letter == '_');
        if let Some(target) = state.target(argument) {
            state.store.append(Owner::Target(target), "COMPILE_OPTIONS", &Value::unknown());
        } else if is_a_name {
            let old = state.read(argument);
            state.set(argument, if old.is_empty() { Value::unknown() } else { old.doubted(Sureness::Guess) });
        }
    }
}
