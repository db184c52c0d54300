//! Asks one ptxas about many probes at once.

use std::collections::HashSet;
use std::fmt::Write;
use std::path::PathBuf;
use std::process::Command;
use std::sync::Mutex;

use anyhow::{Result, ensure};
use cuda_lsp_model::Arch;
use cuda_lsp_model::toolkits::IsaVersion;

use super::probes::Probe;
use crate::toolkits::output;

const DECLARATIONS: &str = ".reg .pred %p<400>; .reg .b8 %c<400>; .reg .b16 %h<400>; .reg .b32 %r<400>; \
    .reg .b64 %l<400>; top:";

/// The line of a [`module`]'s first probe, below the [`header`].
pub const FIRST_LINE: usize = 5;

pub struct Oracle {
    ptxas: PathBuf,
    /// Mnemonics that this ptxas cannot parse, whatever the target and version. They are left out from then on.
    unparsable: Mutex<HashSet<String>>,
}

impl Oracle {
    pub fn new(ptxas: PathBuf) -> Self {
        Self { ptxas, unparsable: Mutex::default() }
    }

    fn run(&self, arch: Arch, version: IsaVersion, body: &str) -> Result<String> {
        let file = tempfile::NamedTempFile::with_suffix(".ptx")?;
        std::fs::write(&file, header(arch, version) + body)?;
        let mut ptxas = Command::new(&self.ptxas);
        output(ptxas.arg(format!("-arch={arch}")).args(["-w", "-o", "/dev/null"]).arg(file.path()))
    }

    pub fn has_target(&self, arch: Arch, version: IsaVersion) -> Result<bool> {
        Ok(self.run(arch, version, ".entry kernel() { ret; }\n")?.is_empty())
    }

    /// Whether ptxas accepts each probe, which has a line to itself.
    pub fn accepts(&self, arch: Arch, version: IsaVersion, probes: &[Probe]) -> Result<Vec<bool>> {
        let (mut accepted, mut sound) = (vec![true; probes.len()], Vec::new());
        loop {
            let unparsable = self.unparsable.lock().expect("no panic").clone();
            accepted
                .iter_mut()
                .zip(probes)
                .for_each(|(verdict, probe)| *verdict &= !unparsable.contains(&probe.mnemonic));
            let before = accepted.clone();
            let answer = self.run(arch, version, &module(probes, &accepted, version))?;
            let mut stopped_at = None;
            for message in answer.lines() {
                let line = message.split_once(", line ").and_then(|(_, rest)| rest.split_once(';')?.0.parse().ok());
                let position = line.and_then(|line: usize| line.checked_sub(FIRST_LINE));
                if let Some(position) = position.filter(|position| *position < probes.len()) {
                    accepted[position] = false;
                    stopped_at = stopped_at.or(message.contains("; fatal").then_some(position));
                }
            }
            match stopped_at {
                // After many errors ptxas may stop at a sound line, so the probe is asked about by itself.
                Some(position) => {
                    match self.run(arch, version, &module(&probes[position..=position], &[true], version))? {
                        alone if alone.contains("syntax error") || alone.contains("known instruction") => {
                            self.leave_out(&probes[position], probes, &alone)
                        }
                        alone if !alone.contains(&format!("line {FIRST_LINE};")) => sound.push(position),
                        _ => {}
                    }
                }
                None if answer.contains("%last") => {
                    sound.into_iter().for_each(|position| accepted[position] = true);
                    return Ok(accepted);
                }
                // Some errors make ptxas crash. The next run goes without the probes that it has rejected.
                None if accepted != before => {}
                None => {
                    let reads_through = |last: &usize| {
                        let answer = self.run(arch, version, &module(&probes[..=*last], &accepted, version));
                        answer.is_ok_and(|answer| answer.contains("%last"))
                    };
                    let culprit = Vec::from_iter(0..probes.len()).partition_point(reads_through);
                    ensure!(
                        accepted.get(culprit) == Some(&true),
                        "ptxas stops early for {arch} and {version}: {answer}"
                    );
                    // Some crashes come and go, and then the search blames a sound probe.
                    let alone = self.run(arch, version, &module(&probes[culprit..=culprit], &[true], version))?;
                    sound.extend(
                        (alone.contains("%last") && !alone.contains(&format!("line {FIRST_LINE};"))).then_some(culprit),
                    );
                    accepted[culprit] = false;
                }
            }
        }
    }

    /// Leaves out the probe, and those that share the word that ptxas did not know.
    fn leave_out(&self, probe: &Probe, probes: &[Probe], answer: &str) {
        let word =
            answer.rsplit_once("near '").and_then(|(_, rest)| rest.split_once('\'')).map_or("", |(word, _)| word);
        let unknown_opcode = answer.contains(&format!("known instruction: '{}'", probe.entry.name));
        let shares = |other: &&Probe| {
            other.mnemonic == probe.mnemonic
                || (other.entry.name == probe.entry.name
                    && (unknown_opcode || word.len() > 2 && word.starts_with(':') && other.mnemonic.contains(word)))
        };
        self.unparsable.lock().expect("no panic").extend(probes.iter().filter(shares).map(|p| p.mnemonic.clone()));
    }
}

pub fn header(arch: Arch, version: IsaVersion) -> String {
    format!(".version {version}\n.target {arch}\n.address_size 64\n")
}

/// The undeclared `%last` shows that ptxas read to the end, and spares the time of generating code.
pub fn module(probes: &[Probe], included: &[bool], version: IsaVersion) -> String {
    let wide = if version >= IsaVersion(8, 3) { ".reg .b128 %q<16>;" } else { "" };
    let choices = if version >= IsaVersion(6, 0) { "choices: .branchtargets top;" } else { "" };
    let open = |number: usize, directive: &str| {
        // Old targets refuse this declaration, which must not count against a directive on its line.
        let wide = if directive.is_empty() { wide } else { "" };
        format!(
            ".entry kernel{number}(.param .align 16 .b8 argument[32]) {directive} {{ {wide} {DECLARATIONS} {choices}"
        )
    };
    let mut text = format!(".func helper() {{ ret; }} {}\n", open(0, ""));
    for (position, (probe, included)) in probes.iter().zip(included).enumerate() {
        let _ = match (included, probe.text.starts_with('.')) {
            (false, _) => writeln!(text),
            (true, true) => writeln!(text, "}} {}", open(position + 1, &probe.text)),
            (true, false) => writeln!(text, "{};", probe.text),
        };
    }
    text + "mov.b32 %r0, %last; }\n"
}
