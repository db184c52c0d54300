//! Holds `check --no-compile` against nvcc, on generated programs, cell by cell.
//!
//! `CUDA_LSP_LONG_TESTS` runs 2,000 programs, and `CUDA_LSP_SEEDS=100..200` runs those. With `--nocapture` the figures
//! are printed. Every disagreement is written to `target/oracle/disagreements`, with its program.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::ops::Range;

use cuda_lsp_tests::programs::{CELLS, Cell, Generator, Program, Verdicts, seed_of_file};
use cuda_lsp_tests::{Project, repository, rounds, toolkit};
use serde_json::Value;

const SAMPLE: usize = 60;
const LONG_RUN: usize = 2000;

/// How many false errors, and how many misses, of a cell are compiled again alone. That is slow, and a run with more
/// fails anyway.
const MOST_CONFIRMED: usize = 50;

/// What nvcc says of a name or feature that a cell lacks. Any other error is a fault of the grammar.
const EXPECTED_ERRORS: &[&str] = &[
    "identifier \"cu",
    "identifier \"__",
    "identifier \"double4_32a\"",
    "the global scope has no \"",
    "class \"cudaDeviceProp\" has no member",
    "'struct cudaDeviceProp' has no member",
    "arguments in function call",
    "to \"cudaMemLocation\"",
    "to 'cudaMemLocation'",
    "to \"__half2\" exists",
    "is incompatible with parameter of type",
    "no instance of overloaded function \"atomic",
    "no instance of overloaded function \"cudaMem",
    "requires .target",
    "not supported on .target",
];

/// A field that a class inherits from `cudaDeviceProp` is reported under that class's name, or none.
const FIELDS: &[&str] = &["clockRate", "memoryClockRate", "computeMode", "deviceOverlap", "hostNumaId", "mpsEnabled"];

#[derive(Clone, Copy, PartialEq, Debug)]
enum Outcome {
    Clean,
    Found,
    Missed,
    FalseError,
}

/// One program in one cell.
struct Trial<'a> {
    program: &'a Program,
    cell: Cell,
    nvcc_errors: Vec<String>,
    our_errors: Vec<String>,
}

impl Trial<'_> {
    fn outcome(&self) -> Outcome {
        match (self.nvcc_errors.is_empty(), self.our_errors.is_empty()) {
            (true, true) => Outcome::Clean,
            (true, false) => Outcome::FalseError,
            (false, true) => Outcome::Missed,
            (false, false) => Outcome::Found,
        }
    }

    fn describe(&self) -> String {
        let mut text = format!("// {:?}: seed {} in {}\n", self.outcome(), self.program.seed, self.cell);
        for error in &self.nvcc_errors {
            text += &format!("// nvcc: {error}\n");
        }
        for error in &self.our_errors {
            text += &format!("// cuda-lsp: {error}\n");
        }
        format!("{text}{}", self.program)
    }
}

fn seeds() -> Range<u64> {
    let Ok(range) = std::env::var("CUDA_LSP_SEEDS") else { return 0..rounds(SAMPLE).min(LONG_RUN) as u64 };
    let (first, end) = range.split_once("..").expect("CUDA_LSP_SEEDS is like 100..200");
    first.parse().expect("a seed")..end.parse().expect("a seed")
}

/// What one run is told to check.
#[derive(Clone, Copy)]
enum Scope {
    OneCell,
    /// A matrix that holds all of [`CELLS`], so that one walk has to stand for several cells.
    WholeMatrix,
}

/// Our errors in a cell for each seed, from one run over all programs.
fn check(programs: &[Program], cell: Cell, scope: Scope) -> BTreeMap<u64, Vec<String>> {
    let project = Project::without_toolkit(&[]).with("CUDA_PATH", toolkit(cell.release));
    for program in programs {
        program.write_into(&project);
    }
    let run = project.check(&match scope {
        Scope::OneCell => format!("--no-compile --cuda {} --arch {}", cell.release, cell.arch),
        Scope::WholeMatrix => "--no-compile --cuda 12.9..13.3 --arch 60,75,80,90".to_owned(),
    });
    let is_in_cell = |finding: &Value| {
        let is_ours =
            |named: &Value| named["cuda"] == cell.release && (named["arch"].is_null() || named["arch"] == cell.arch);
        matches!(scope, Scope::OneCell) || finding["cells"].as_array().expect("a list").iter().any(is_ours)
    };
    let mut errors = BTreeMap::<u64, Vec<String>>::new();
    for finding in run.list("findings") {
        if finding["severity"] == "error" && is_in_cell(&finding) {
            let file = finding["file"].as_str().expect("a file");
            let seed = seed_of_file(file).unwrap_or_else(|| panic!("a false error in {cell}: {finding}"));
            let error = format!("{file}:{} {} {}", finding["line"], finding["rule"], finding["message"]);
            errors.entry(seed).or_default().push(error);
        }
    }
    errors
}

fn try_cell(programs: &[Program], cell: Cell, scope: Scope) -> Vec<Trial<'_>> {
    let mut verdicts = Verdicts::of(programs, cell);
    let mut our_errors = check(programs, cell, scope);
    let mut trials = Vec::new();
    for program in programs {
        let our_errors = our_errors.remove(&program.seed).unwrap_or_default();
        trials.push(Trial { program, cell, nvcc_errors: verdicts.errors(program).to_vec(), our_errors });
    }
    for outcome in [Outcome::FalseError, Outcome::Missed] {
        for trial in trials.iter().filter(|trial| trial.outcome() == outcome).take(MOST_CONFIRMED) {
            assert!(verdicts.confirm(trial.program), "alone, nvcc says otherwise:\n{}", trial.describe());
        }
    }
    trials
}

fn is_expected(error: &str) -> bool {
    EXPECTED_ERRORS.iter().any(|part| error.contains(part))
        || FIELDS.iter().any(|field| error.contains(&format!("\"{field}\"")))
}

fn write_disagreements(trials: &[Trial]) {
    let folder = repository().join("target/oracle/disagreements");
    if folder.exists() {
        fs::remove_dir_all(&folder).expect("our own folder");
    }
    fs::create_dir_all(&folder).expect("a writable folder");
    for trial in trials {
        if matches!(trial.outcome(), Outcome::FalseError | Outcome::Missed) {
            let name = format!("{:?}-{}-{}.txt", trial.outcome(), trial.program.seed, trial.cell);
            fs::write(folder.join(name), trial.describe()).expect("a writable folder");
        }
    }
}

/// The trials with one outcome.
struct Tally {
    cells: usize,
    seeds: BTreeSet<u64>,
    first: String,
}

impl Tally {
    fn of(trials: &[Trial], outcome: Outcome) -> Self {
        let matching: Vec<_> = trials.iter().filter(|trial| trial.outcome() == outcome).collect();
        let seeds = matching.iter().map(|trial| trial.program.seed).collect();
        let first = matching.first().map(|trial| trial.describe()).unwrap_or_default();
        Self { cells: matching.len(), seeds, first }
    }
}

fn percent(part: usize, whole: usize) -> f64 {
    if whole == 0 { 100.0 } else { 100.0 * part as f64 / whole as f64 }
}

#[test]
fn an_error_is_a_failure_of_nvcc_and_nearly_every_failure_is_an_error() {
    let generator = Generator::default();
    let programs: Vec<Program> = seeds().map(|seed| generator.program(seed)).collect();
    eprintln!("each cell by itself:");
    hold_against_nvcc(&programs, Scope::OneCell);
    eprintln!("all in one matrix:");
    hold_against_nvcc(&programs, Scope::WholeMatrix);
}

fn hold_against_nvcc(programs: &[Program], scope: Scope) {
    let trials: Vec<Trial> = CELLS.iter().flat_map(|cell| try_cell(programs, *cell, scope)).collect();
    write_disagreements(&trials);

    let false_errors = Tally::of(&trials, Outcome::FalseError);
    let found = Tally::of(&trials, Outcome::Found);
    let missed = Tally::of(&trials, Outcome::Missed);
    let failing_cells = found.cells + missed.cells;
    let failing_programs = found.seeds.union(&missed.seeds).count();
    let wholly_found = failing_programs - missed.seeds.len();
    let recall = percent(found.cells, failing_cells);
    eprintln!("{} programs in {} cells each; nvcc fails {failing_programs} of them", programs.len(), CELLS.len());
    eprintln!("false errors: {} cells of {} programs", false_errors.cells, false_errors.seeds.len());
    eprintln!("failing cells found: {} of {failing_cells} ({recall:.1}%)", found.cells);
    eprintln!(
        "failing programs found: {} in some failing cell ({:.1}%), {wholly_found} in all ({:.1}%)",
        found.seeds.len(),
        percent(found.seeds.len(), failing_programs),
        percent(wholly_found, failing_programs)
    );

    for trial in &trials {
        assert!(trial.nvcc_errors.iter().all(|error| is_expected(error)), "not valid:\n{}", trial.describe());
    }
    assert!(false_errors.cells == 0, "false errors for seeds {:?}\n{}", false_errors.seeds, false_errors.first);
    // A small sample strays further from the true share.
    let least_recall = if programs.len() >= LONG_RUN { 95.0 } else { 85.0 };
    assert!(recall >= least_recall, "missed seeds {:?}\n{}", missed.seeds, missed.first);
}
