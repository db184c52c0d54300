//! `CUDACXX`, which CMake reads as a compiler and its arguments.

use std::path::Path;

#[derive(Debug, PartialEq, Eq)]
pub(super) struct NamedCompiler {
    /// A path, or a name to look up on `PATH`.
    pub program: String,
    /// The arguments without which it may not run at all. The compilation database has the others.
    pub host_arguments: Vec<String>,
}

fn is_nvcc(word: &str) -> bool {
    !word.starts_with('-') && Path::new(word).file_name().is_some_and(|name| name.to_string_lossy().starts_with("nvcc"))
}

fn words(text: &str) -> Vec<String> {
    let text = if cfg!(windows) { text.replace('\\', "/") } else { text.to_owned() };
    shlex::split(&text).unwrap_or_else(|| text.split_whitespace().map(str::to_owned).collect())
}

/// `None` if it names another compiler, such as clang, which is no toolkit.
pub(super) fn parse(value: &str) -> Option<NamedCompiler> {
    let value = value.trim();
    // A path with spaces needs no quotes, so each start of the value is tried as one.
    let ends = value.match_indices(' ').map(|(at, _)| at).chain([value.len()]);
    let mut starts = ends.map(|end| value.split_at(end));
    if let Some((program, rest)) = starts.find(|(program, _)| is_nvcc(program) && Path::new(program).is_file()) {
        return Some(NamedCompiler { program: program.to_owned(), host_arguments: host_arguments(&words(rest)) });
    }
    // A launcher such as ccache may stand before it.
    let words = words(value);
    let position = words.iter().take_while(|word| !word.starts_with('-')).position(|word| is_nvcc(word))?;
    Some(NamedCompiler { program: words[position].clone(), host_arguments: host_arguments(&words[position + 1..]) })
}

fn host_arguments(arguments: &[String]) -> Vec<String> {
    let (mut kept, mut arguments) = (Vec::new(), arguments.iter().map(String::as_str));
    while let Some(argument) = arguments.next() {
        let (flag, value) = argument.split_once('=').map_or((argument, None), |(flag, value)| (flag, Some(value)));
        match flag.trim_start_matches('-') {
            "ccbin" | "compiler-bindir" => {
                if let Some(compiler) = value.or_else(|| arguments.next()) {
                    kept.extend(["-ccbin".to_owned(), compiler.to_owned()]);
                }
            }
            "allow-unsupported-compiler" => kept.push(argument.to_owned()),
            _ => {}
        }
    }
    kept
}
