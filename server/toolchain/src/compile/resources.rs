//! Reads `ptxas -v`, and finds in the PTX where each function came from.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use cuda_lsp_model::{Compiled, Edit, SourceLine, apply_edits};
use cuda_lsp_syntax::LineIndex;
use cuda_lsp_syntax::ptx::{Function, Location, Module};

use super::workspace::original_path;

/// The PTX of a compile, and what its file names mean.
pub(super) struct Origin<'a> {
    pub module: &'a Module,
    pub ptx: &'a str,
    pub source: &'a Path,
    pub links: &'a [(PathBuf, PathBuf)],
}

/// Undoes the escapes of a C string, in which tools print file names.
pub(super) fn unescape(text: &str) -> String {
    let (mut bytes, mut rest) = (Vec::new(), text.as_bytes());
    loop {
        let (byte, length) = match *rest {
            [] => return String::from_utf8_lossy(&bytes).into_owned(),
            [b'\\', a @ b'0'..=b'3', b @ b'0'..=b'7', c @ b'0'..=b'7', ..] => ((a & 7) << 6 | (b & 7) << 3 | c & 7, 4),
            [b'\\', escaped @ (b'\\' | b'"' | b'\'' | b'?'), ..] => (escaped, 2),
            [b'\\', b't', ..] if !cfg!(windows) => (b'\t', 2),
            [byte, ..] => (byte, 1),
        };
        bytes.push(byte);
        rest = &rest[length..];
    }
}

impl Origin<'_> {
    pub fn line_of(&self, location: &Location) -> Option<SourceLine> {
        let name = self.module.file_name(self.ptx, location.file)?;
        Some(SourceLine { path: original_path(self.links, &unescape(name)), line: location.line })
    }

    /// A function's first `.loc` is the line of its name.
    pub fn place(&self, function: &Function, lines: &LineIndex) -> Option<SourceLine> {
        if super::is_ptx(self.source) {
            return Some(SourceLine {
                path: self.source.to_owned(),
                line: lines.line_of(function.name.start as usize) as u32 + 1,
            });
        }
        let locations = &self.module.locations;
        let first = locations.get(locations.partition_point(|location| location.whole.start < function.whole.start))?;
        self.line_of(first).filter(|_| first.whole.end < function.whole.end)
    }

    /// The library code that a function's few local bytes come from.
    fn local_owner(&self, function: &Function, local: u32) -> Option<&'static str> {
        let body = function.whole.of(self.ptx);
        match local {
            1..=64 if body.contains("__cudart_i2opi") || body.contains("__internal_trig_reduction") => {
                Some("the slow path of `sin`, `cos` or `tan`")
            }
            1..=128 if body.contains("vprintf") => Some("the arguments of `printf`"),
            _ => None,
        }
    }
}

/// The number before `unit` in a list such as `8 bytes stack frame, 0 bytes spill stores`.
fn number_before(line: &str, unit: &str) -> Option<u32> {
    line[..line.find(unit)?].split_whitespace().next_back()?.parse().ok()
}

/// The stack line comes before the `Used` line, and once more for each function that is not inlined.
fn figures(output: &str) -> Vec<Compiled> {
    let mut functions: Vec<Compiled> = Vec::new();
    let mut positions: HashMap<&str, usize> = HashMap::new();
    let (mut entry, mut described) = (None, None);
    for line in output.lines() {
        let mut position = |name| {
            *positions.entry(name).or_insert_with(|| {
                functions.push(Compiled { mangled: name.to_owned(), ..Compiled::default() });
                functions.len() - 1
            })
        };
        if let Some((_, rest)) = line.split_once("Compiling entry function '") {
            entry = rest.split('\'').next().map(&mut position);
        } else if let Some((_, name)) = line.split_once("Function properties for ") {
            described = Some(position(name.trim()));
        } else if let Some((stack, at)) = number_before(line, " bytes stack frame").zip(described) {
            // A function that several kernels call is compiled for each. We keep its worst.
            let figures = &mut functions[at].figures;
            figures.stack = figures.stack.max(stack);
            figures.spill_stores = figures.spill_stores.max(number_before(line, " bytes spill stores").unwrap_or(0));
            figures.spill_loads = figures.spill_loads.max(number_before(line, " bytes spill loads").unwrap_or(0));
        } else if let Some((registers, at)) =
            number_before(line, " registers").filter(|_| line.contains(": Used ")).zip(entry)
        {
            let function = &mut functions[at];
            (function.is_kernel, function.figures.registers) = (true, registers);
            function.figures.shared = number_before(line, " bytes smem").unwrap_or(0);
            entry = None;
        }
    }
    functions
}

pub(super) fn functions(output: &str, origin: &Origin) -> Vec<Compiled> {
    let lines = LineIndex::new(if super::is_ptx(origin.source) { origin.ptx } else { "" });
    let defined = origin.module.functions.iter().filter(|function| function.has_body);
    let by_name: HashMap<&str, &Function> = defined.map(|function| (function.name.of(origin.ptx), function)).collect();
    let complete = |compiled: Compiled| {
        let function = by_name.get(compiled.mangled.as_str())?;
        let local = origin.module.bytes_used(origin.ptx, function, ".local");
        let local_owner = origin.local_owner(function, local).map(str::to_owned);
        Some(Compiled {
            place: origin.place(function, &lines),
            most_threads: function.most_threads(origin.ptx),
            local,
            local_owner,
            ..compiled
        })
    };
    figures(output).into_iter().filter_map(complete).collect()
}

/// The PTX with one kernel's launch bounds replaced.
pub(super) fn with_bounds(ptx: &str, kernel: &str, threads: u32, blocks: u32) -> Option<String> {
    let module = Module::parse(ptx).ok()?;
    let function = module.functions.iter().find(|function| function.has_body && function.name.of(ptx) == kernel)?;
    let brace = function.name.end as usize + ptx[function.name.end as usize..].find('{')?;
    let ends = function.tuning.iter().skip(1).map(|(directive, _)| directive.start as usize).chain([brace]);
    let is_bound = |name: &str| matches!(name, ".maxntid" | ".minnctapersm" | ".maxnreg");
    let old = function.tuning.iter().zip(ends).filter(|((directive, _), _)| is_bound(directive.of(ptx)));
    let threads =
        if function.tuning(ptx, ".reqntid").is_some() { String::new() } else { format!(".maxntid {threads}, 1, 1\n") };
    let new = Edit::insert(brace, format!("\n{threads}.minnctapersm {blocks}\n"));
    Some(apply_edits(
        ptx,
        &old.map(|((directive, _), end)| Edit::replace(directive.start as usize..end, ""))
            .chain([new])
            .collect::<Vec<_>>(),
    ))
}

#[cfg(test)]
mod tests {
    use cuda_lsp_model::Figures;

    use super::*;

    #[test]
    fn a_callees_stack_line_does_not_go_to_its_kernel() {
        let found = figures(
            "ptxas info    : Compiling entry function 'k' for 'sm_80'\r
ptxas info    : Function properties for k
    200 bytes stack frame, 8 bytes spill stores, 4 bytes spill loads
ptxas info    : Used 29 registers, used 0 barriers, 200 bytes cumulative stack size, 16 bytes smem, 364 bytes cmem[0]
ptxas info    : Function properties for helper
    0 bytes stack frame, 12 bytes spill stores, 12 bytes spill loads",
        );
        assert_eq!(
            found[0].figures,
            Figures { registers: 29, spill_stores: 8, spill_loads: 4, stack: 200, shared: 16 }
        );
        assert_eq!((found[1].is_kernel, found[1].figures.spill_stores), (false, 12));
    }

    #[test]
    fn escaped_file_names_are_read_back() {
        assert_eq!(unescape(r#"/a\303\251 \"b\\"#), "/aé \"b\\");
    }
}
