//! Compiles many programs as one translation unit, since nvcc spends most of its time on headers.

use std::collections::BTreeMap;
use std::fmt;

use super::program::{Program, seed_of_file, seed_of_name};
use crate::{Project, Run};

#[derive(Clone, Copy, PartialEq)]
pub struct Cell {
    pub release: &'static str,
    pub arch: &'static str,
}

pub const CELLS: [Cell; 4] = [
    Cell { release: "12.9", arch: "sm_60" },
    Cell { release: "12.9", arch: "sm_80" },
    Cell { release: "13.3", arch: "sm_75" },
    Cell { release: "13.3", arch: "sm_90" },
];

impl fmt::Display for Cell {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{}-{}", self.release, self.arch)
    }
}

/// nvcc's errors for each seed. A program that builds has none.
pub type Errors = BTreeMap<u64, Vec<String>>;

/// The errors of `nvcc -c` on the program's own file, as a user would run it.
pub fn compile_alone(program: &Program, cell: Cell) -> Vec<String> {
    let project = Project::without_toolkit(&[]);
    program.write_into(&project);
    let run = project.tool(cell.release, &format!("nvcc -w -c -arch={} {}", cell.arch, program.file_name()));
    let errors: Vec<String> = error_lines(&run).map(str::to_owned).collect();
    assert_eq!(run.status == 0, errors.is_empty(), "{run:?}\n{program}");
    errors
}

/// Each stage of nvcc hides the errors of the next, so the programs that fail are taken out until the rest builds.
pub fn compile_together(programs: &[&Program], cell: Cell) -> Errors {
    let project = Project::without_toolkit(&[]);
    for program in programs {
        program.write_into(&project);
    }
    let command = format!("nvcc -w -c -arch={} --keep -Xcudafe --error_limit=100000 all.cu", cell.arch);
    let mut errors = Errors::new();
    let mut remaining = programs.to_vec();
    while remaining.len() > 1 {
        let includes: Vec<_> = remaining.iter().map(|one| format!("#include \"{}\"\n", one.file_name())).collect();
        project.write("all.cu", includes.concat());
        let run = project.tool(cell.release, &command);
        if run.status == 0 {
            errors.extend(remaining.iter().map(|program| (program.seed, Vec::new())));
            return errors;
        }
        let blamed = blame(&run, &project);
        if blamed.is_empty() {
            let other_half = remaining.split_off(remaining.len() / 2);
            errors.extend(compile_together(&other_half, cell));
        }
        remaining.retain(|program| !blamed.contains_key(&program.seed));
        errors.extend(blamed);
    }
    errors.extend(remaining.iter().map(|program| (program.seed, compile_alone(program, cell))));
    errors
}

fn error_lines(run: &Run) -> impl Iterator<Item = &str> {
    let is_error = |line: &&str| [": error", "; error", "Error:"].iter().any(|sign| line.contains(sign));
    run.stderr.lines().chain(run.stdout.lines()).filter(is_error)
}

/// The front ends name a program's file. ptxas names a line of PTX, which lies in one of a program's functions.
fn blame(run: &Run, project: &Project) -> Errors {
    let ptx = std::fs::read_to_string(project.path("all.ptx")).unwrap_or_default();
    let ptx: Vec<&str> = ptx.lines().collect();
    let mut errors = Errors::new();
    for error in error_lines(run) {
        if let Some(seed) = seed_of_file(error).or_else(|| seed_of_ptx_error(error, &ptx)) {
            errors.entry(seed).or_default().push(error.to_owned());
        }
    }
    errors
}

fn seed_of_ptx_error(error: &str, ptx: &[&str]) -> Option<u64> {
    let (line, _) = error.strip_prefix("ptxas all.ptx, line ")?.split_once(';')?;
    let before = ptx.get(..line.parse().ok()?)?;
    let heading = before.iter().rfind(|line| line.contains(".entry ") || line.contains(".func "))?;
    seed_of_name(heading)
}
