//! Asks one nvcc, for one architecture, about many probes at once.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::{Result, ensure};
use cuda_lsp_model::Arch;
use regex::Regex;

use super::probes::{Probe, prelude};
use crate::toolkits::output;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Outcome {
    Undeclared,
    /// The front end accepts it, and a later stage does not.
    Declared,
    Builds,
}

pub fn outcomes(nvcc: &Path, arch: Arch, probes: &[Probe]) -> Result<Vec<Outcome>> {
    let mut outcomes = vec![Outcome::Builds; probes.len()];
    let (headers, kernels): (Vec<usize>, Vec<usize>) = (0..probes.len()).partition(|at| probes[*at].body == "include");
    for position in headers {
        outcomes[position] = of_including(nvcc, arch, &probes[position].name)?;
    }
    let mut batches = if kernels.is_empty() { Vec::new() } else { vec![kernels] };
    while let Some(mut batch) = batches.pop() {
        match attempt(nvcc, arch, probes, &batch)? {
            Attempt::Refused(failed, outcome) if !failed.is_empty() => {
                failed.iter().for_each(|position| outcomes[*position] = outcome);
                batch.retain(|position| !failed.contains(position));
                batches.push(batch);
            }
            // The compiler named no probe, so halve the batch until one is left.
            Attempt::Refused(..) if batch.len() > 1 => batches.extend([batch.split_off(batch.len() / 2), batch]),
            Attempt::Refused(..) => {
                ensure!(!batch.is_empty(), "{} fails on the headers alone for {arch}", nvcc.display());
                outcomes[batch[0]] = Outcome::Declared;
            }
            Attempt::Assembled(failed) => failed.iter().for_each(|position| outcomes[*position] = Outcome::Declared),
        }
    }
    Ok(outcomes)
}

/// `header` has its angle brackets.
fn of_including(nvcc: &Path, arch: Arch, header: &str) -> Result<Outcome> {
    let folder = tempfile::tempdir()?;
    fs::write(folder.path().join("one.cu"), format!("#if __has_include({header})\n#include {header}\n#endif\n"))?;
    let arguments = "-E -w -allow-unsupported-compiler -o one.ii one.cu".split(' ');
    let messages = output(Command::new(nvcc).current_dir(&folder).arg(format!("-arch={arch}")).args(arguments))?;
    if messages.contains("#error") {
        return Ok(Outcome::Undeclared);
    }
    ensure!(folder.path().join("one.ii").exists(), "{} fails on {header} for {arch}: {messages}", nvcc.display());
    Ok(Outcome::Builds)
}

enum Attempt {
    Refused(BTreeSet<usize>, Outcome),
    /// ptxas read it all, and these failed.
    Assembled(BTreeSet<usize>),
}

fn attempt(nvcc: &Path, arch: Arch, probes: &[Probe], batch: &[usize]) -> Result<Attempt> {
    let folder = tempfile::tempdir()?;
    let kernel = |position: &usize| {
        let Probe { attribute, body, .. } = &probes[*position];
        let name = format!("probe_{position}");
        format!("#line 1 \"{name}\"\nextern \"C\" __global__ void {attribute} {name}(char *m) {{ {body} }}\n")
    };
    let prelude = prelude(|header| probes.iter().any(|probe| probe.header == header));
    fs::write(folder.path().join("all.cu"), prelude + &batch.iter().map(kernel).collect::<String>())?;
    let run = |tool: &Path, arguments: &str| {
        output(Command::new(tool).current_dir(&folder).arg(format!("-arch={arch}")).args(arguments.split(' ')))
    };
    let messages = run(nvcc, "-ptx -w -allow-unsupported-compiler -Xcudafe --error_limit=99999 all.cu")?;
    let numbers = |pattern: &str, text: &str| -> Result<BTreeSet<usize>> {
        Ok(Regex::new(pattern)?.captures_iter(text).filter_map(|found| found[1].parse().ok()).collect())
    };
    let Ok(ptx) = fs::read_to_string(folder.path().join("all.ptx")) else {
        let undeclared = numbers(r"(?m)^probe_(\d+)\(\d+\): error", &messages)?;
        return Ok(match undeclared.is_empty() {
            false => Attempt::Refused(undeclared, Outcome::Undeclared),
            true => Attempt::Refused(numbers(r"probe_(\d+)", &messages)?, Outcome::Declared),
        });
    };

    // The undeclared `%last` shows that ptxas read to the end, and spares the time of generating code.
    fs::write(folder.path().join("all.ptx"), format!("{ptx}\n.entry last() {{ mov.b32 %last, 0; }}\n"))?;
    let messages = run(&nvcc.with_file_name("ptxas"), "-w all.ptx")?;
    let mut failing_lines = numbers(r"all\.ptx, line (\d+); (?:error|fatal)", &messages)?;
    // A function that is declared and nowhere defined is how the headers refuse some uses.
    let external = Regex::new(r"\.extern \.func\s*(?:\([^)]*\))?\s*(\w+)")?;
    let undefined: Vec<&str> = external.captures_iter(&ptx).map(|found| found.extract::<1>().1[0]).collect();
    let provided = ["vprintf", "malloc", "free", "__assertfail"];
    let calls_undefined = |line: &str| {
        undefined.contains(&line.trim_matches([' ', '\t', ','])) && !provided.iter().any(|p| line.contains(p))
    };
    failing_lines.extend((1..).zip(ptx.lines()).filter(|(_, line)| calls_undefined(line)).map(|(number, _)| number));
    let mut failed = BTreeSet::new();
    let mut current: Option<usize> = None;
    for (number, line) in (1..).zip(ptx.lines()) {
        if line.contains(".entry ") || line.contains(".func ") {
            current = line.split_once("probe_").and_then(|(_, rest)| rest.trim_end_matches('(').parse().ok());
        }
        failed.extend(current.filter(|_| failing_lines.contains(&number)));
    }
    Ok(if messages.contains("%last") {
        Attempt::Assembled(failed)
    } else {
        Attempt::Refused(failed, Outcome::Declared)
    })
}
