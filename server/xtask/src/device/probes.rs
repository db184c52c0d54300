//! One small kernel for each device function and type that the headers declare, and for `data/device.txt`.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::Result;
use regex::Regex;

use crate::instructions::alternatives;

const HEADERS: [&str; 8] = [
    "cuda_fp16.h",
    "cuda_bf16.h",
    "cuda_fp8.h",
    "cuda_fp6.h",
    "cuda_fp4.h",
    "mma.h",
    "cooperative_groups.h",
    "cooperative_groups/reduce.h",
];

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Probe {
    pub name: String,
    pub parameters: String,
    /// The header that a user must include, or nothing for what nvcc always declares.
    pub header: String,
    pub attribute: String,
    pub body: String,
}

/// What every probe can use. Values come from memory and go to memory, so that nothing is optimised away.
pub fn prelude(is_needed: impl Fn(&str) -> bool) -> String {
    let include = |header| format!("#if __has_include(<{header}>)\n#include <{header}>\n#endif\n");
    let includes: String = HEADERS.into_iter().filter(|header| is_needed(header)).map(include).collect();
    includes
        + "template <class T> __device__ T &in(char *m, int n) { return *(T *)(m + 256 * n); }\n\
           struct Out { char *m; __device__ explicit Out(char *to) : m(to) {} };\n\
           template <class T> __device__ void operator,(T value, Out out) { *(T *)out.m = value; }\n"
}

/// Whether a row is one of those named. `operator` names all operators.
pub fn is_named(row: &str, name: &str) -> bool {
    row == name || name == "operator" && row.starts_with(name)
}

/// The probes with the names in `only`, or all if it is empty.
pub fn chosen<'a>(compilers: impl Iterator<Item = &'a Path>, only: &[String]) -> Result<Vec<Probe>> {
    let mut probes: BTreeSet<Probe> = written().chain(HEADERS.map(header)).collect();
    let is_written = |name: &String| probes.iter().any(|probe| is_named(&probe.name, name));
    let needs_declarations = only.is_empty() || !only.iter().all(is_written);
    for nvcc in compilers.filter(|_| needs_declarations) {
        let archs = crate::toolkits::archs(&nvcc.with_file_name("ptxas"))?;
        for arch in [archs.first(), archs.last()].into_iter().flatten() {
            let source = tempfile::NamedTempFile::with_suffix(".cu")?;
            fs::write(&source, prelude(|_| true))?;
            let mut preprocess = Command::new(nvcc);
            preprocess.args(["-E", "-w", "-allow-unsupported-compiler", &format!("-arch={arch}")]).arg(source.path());
            probes.extend(declared(&String::from_utf8_lossy(&preprocess.output()?.stdout))?);
        }
    }
    let mut probes = Vec::from_iter(probes);
    probes.dedup_by(|a, b| (&a.name, &a.parameters) == (&b.name, &b.parameters));
    probes.retain(|probe| only.is_empty() || only.iter().any(|name| is_named(&probe.name, name)));
    Ok(probes)
}

fn probe(name: &str, parameters: &str, header: &str, body: String) -> Probe {
    let (name, parameters, header) = (name.to_owned(), parameters.to_owned(), header.to_owned());
    Probe { name, parameters, header, attribute: String::new(), body }
}

fn header(header: &str) -> Probe {
    probe(&format!("<{header}>"), "", "", format!("\n#if !__has_include(<{header}>)\nmissing;\n#endif\n"))
}

fn written() -> impl Iterator<Item = Probe> {
    let lines = include_str!("../../data/device.txt").lines().filter(|line| !line.is_empty() && !line.starts_with('#'));
    lines.flat_map(alternatives).map(|line| {
        let columns: Vec<&str> = line.split('|').map(str::trim).collect();
        let code = columns[3].replace('@', columns[0]).replace('$', columns[0].trim_start_matches("operator"));
        let code = columns[1].split(", ").enumerate().fold(code, |code, (n, p)| code.replace(&format!("%{n}"), p));
        match code.strip_prefix("attribute ") {
            Some(attribute) => Probe { attribute: attribute.to_owned(), ..probe(columns[0], "", "", String::new()) },
            None => probe(columns[0], columns[1], columns[2], code),
        }
    })
}

/// Reads the preprocessor's output, whose line markers tell the header.
fn declared(preprocessed: &str) -> Result<Vec<Probe>> {
    let wanted = Regex::new(r"/(cuda_(?:fp|bf)\d+\.h)$|/(?:sm_\d+_\w+|device_(?:atomic_|double_)?functions)\.h$")?;
    let function = Regex::new(r"\(\(device\)\)(?:\(\([^;{}]*?\)\)|[^;{}()])*?\b(\w+)\s*\(([^(){};]*)\)\s*[;{]")?;
    let number_type = Regex::new(r"\b__nv_(?:fp\d|bfloat|half)\w*")?;
    let mut probes = Vec::new();
    let mut sections: Vec<(&str, String)> = Vec::new();
    for section in preprocessed.split("\n# ") {
        let (marker, text) = section.split_once('\n').unwrap_or((section, ""));
        let path = marker.split('"').nth(1).unwrap_or("");
        match sections.last_mut() {
            Some((last, joined)) if *last == path => *joined += &format!("\n{text}"),
            _ => sections.push((path, text.to_owned())),
        }
    }
    for (path, text) in &sections {
        let Some(found) = wanted.captures(path) else { continue };
        let header = found.get(1).map_or("", |header| header.as_str());
        for (_, [name, list]) in function.captures_iter(text).map(|found| found.extract()) {
            let types: Vec<String> =
                list.split(',').map(parameter_type).filter(|t| !t.is_empty() && t != "void").collect();
            let arguments: Vec<String> = types.iter().enumerate().map(|(n, t)| format!("in<{t}>(m, {n})")).collect();
            let body = format!("{name}({}), Out{{m}};", arguments.join(", "));
            let is_constructor =
                number_type.is_match(name) && !name.contains("_to_") || name.starts_with("__half") && name.len() < 8;
            if !is_constructor && !name.ends_with("_impl") && !list.contains('&') {
                probes.push(probe(name, &types.join(", "), header, body));
            }
        }
        let types = number_type.find_iter(text).map(|name| name.as_str());
        probes.extend(types.map(|name| probe(name, "", header, format!("*({name} **)m = 0;"))));
    }
    Ok(probes)
}

/// `const unsigned int *address = 0` gives `const unsigned int *`.
fn parameter_type(parameter: &str) -> String {
    const TYPE_WORDS: [&str; 8] = ["int", "long", "short", "char", "unsigned", "float", "double", "void"];
    let spaced = parameter.split('=').next().unwrap_or("").replace('*', " * ");
    let mut words: Vec<&str> = spaced.split_whitespace().collect();
    let named = words.iter().filter(|word| **word != "const").count() > 1;
    words.pop_if(|last| named && *last != "*" && !TYPE_WORDS.contains(last));
    words.pop_if(|last| *last == "const");
    let by_value = !words.contains(&"*");
    words.retain(|word| !(by_value && *word == "const"));
    words.join(" ")
}
