//! Lays out a seed's declarations as files.

use std::fmt;

use super::expander::Expander;
use super::grammar::Grammar;
use crate::Project;

/// Gives names that CUDA lacks in some cells, at file scope, as projects do.
const COMPATIBILITY_HEADER: &str = include_str!("compatibility.cuh");

struct Include {
    header: &'static str,
    /// A program that holds one of these needs the header.
    signs: &'static [&'static str],
}

const INCLUDES: &[Include] = &[
    Include { header: "cuda_fp16.h", signs: &["__half"] },
    Include { header: "cuda_bf16.h", signs: &["__nv_bfloat"] },
    Include { header: "array", signs: &["std::array"] },
    Include { header: "cstddef", signs: &["offsetof"] },
    Include { header: "map", signs: &["std::map"] },
    Include { header: "memory", signs: &["_ptr<", "std::make_unique"] },
    Include { header: "optional", signs: &["std::optional"] },
    Include { header: "type_traits", signs: &["std::"] },
    Include { header: "utility", signs: &["std::pair", "std::declval"] },
    Include { header: "vector", signs: &["std::vector"] },
];

pub struct Generator {
    grammar: Grammar,
}

pub struct Program {
    pub seed: u64,
    /// Such a program includes `compatibility.cuh`, and not `cuda.h`. Both change what other code means, so it shares
    /// a compile only with its like.
    pub uses_compatibility_header: bool,
    source: String,
    header: Option<String>,
}

impl Default for Generator {
    fn default() -> Self {
        Self { grammar: Grammar::read() }
    }
}

impl Generator {
    pub fn program(&self, seed: u64) -> Program {
        let uses_compatibility_header = seed % 8 == 7;
        let flag = if uses_compatibility_header { "compatibility" } else { "driver" };
        let declarations = Expander::declarations(&self.grammar, seed, &[flag]);

        let mut includes = String::from("#include <cuda_runtime.h>\n");
        for include in INCLUDES {
            if include.signs.iter().any(|sign| declarations.iter().any(|text| text.contains(sign))) {
                includes += &format!("#include <{}>\n", include.header);
            }
        }
        includes += if uses_compatibility_header { "#include \"compatibility.cuh\"\n" } else { "#include <cuda.h>\n" };

        if !seed.is_multiple_of(3) {
            let source = format!("{includes}\n{}\n", declarations.join("\n"));
            return Program { seed, uses_compatibility_header, source, header: None };
        }
        let in_header = fastrand::Rng::with_seed(seed).usize(declarations.len() / 2..declarations.len());
        let (first, rest) = declarations.split_at(in_header);
        let header = format!("#pragma once\n// The header of program {seed}.\n{includes}\n{}\n", first.join("\n"));
        let source = format!("#include \"program_{seed}.cuh\"\n\n{}\n", rest.join("\n"));
        Program { seed, uses_compatibility_header, source, header: Some(header) }
    }
}

impl Program {
    pub fn file_name(&self) -> String {
        format!("program_{}.cu", self.seed)
    }

    pub fn write_into(&self, project: &Project) {
        project.write(&self.file_name(), &self.source);
        if let Some(header) = &self.header {
            project.write(&format!("program_{}.cuh", self.seed), header);
        }
        if self.uses_compatibility_header {
            project.write("compatibility.cuh", COMPATIBILITY_HEADER);
        }
    }
}

/// All of the program's files.
impl fmt::Display for Program {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        if self.uses_compatibility_header {
            writeln!(out, "// ---- compatibility.cuh\n{COMPATIBILITY_HEADER}")?;
        }
        if let Some(header) = &self.header {
            writeln!(out, "// ---- program_{}.cuh\n{header}", self.seed)?;
        }
        write!(out, "// ---- {}\n{}", self.file_name(), self.source)
    }
}

/// The seed of the program whose source or header is named at the start of `text`.
pub fn seed_of_file(text: &str) -> Option<u64> {
    let (seed, _) = text.strip_prefix("program_")?.split_once(".cu")?;
    seed.parse().ok()
}

/// The seed of the program that a name, mangled or not, in `text` belongs to.
pub fn seed_of_name(text: &str) -> Option<u64> {
    text.split("_s").skip(1).find_map(|after| after.split_once('_')?.0.parse().ok())
}
