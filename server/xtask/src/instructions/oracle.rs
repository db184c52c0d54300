//! Asks one ptxas about many probes at once.

use std::collections::HashSet;
use std::fmt::Write;
use std::path::PathBuf;
use std::process::Command;
use std::sync::Mutex;

use anyhow::{Context, Result, ensure};
use cuda_lsp_model::Arch;
use cuda_lsp_model::ptx::declaration;
use cuda_lsp_model::toolkits::IsaVersion;

use super::probes::Probe;

const DECLARATIONS: &str = ".reg .pred %p<400>; .reg .b8 %c<400>; .reg .b16 %h<400>; .reg .b32 %r<400>; \
    .reg .b64 %l<400>; top:";

/// The line of a [`module`]'s first probe, below the [`header`].
pub const FIRST_LINE: usize = 5;

/// Probes in one run of ptxas. One that stops early is run again in parts.
const BATCH: usize = 1024;

pub struct Oracle {
    pub ptxas: PathBuf,
    /// Probes that this ptxas cannot parse, whatever the target and version. They are left out from then on.
    unparsable: Mutex<HashSet<String>>,
}

impl Oracle {
    pub fn new(ptxas: PathBuf) -> Self {
        Self { ptxas, unparsable: Mutex::default() }
    }

    /// Whether ptxas succeeds, and its messages.
    fn run(&self, arch: Arch, version: IsaVersion, body: &str, options: &[&str]) -> Result<(bool, String)> {
        let file = tempfile::NamedTempFile::with_suffix(".ptx")?;
        std::fs::write(&file, header(arch, version) + body)?;
        let mut ptxas = Command::new(&self.ptxas);
        ptxas.arg(format!("-arch={arch}")).args(["-w", "-o", "/dev/null"]).args(options).arg(file.path());
        let output = ptxas.output().with_context(|| format!("running {ptxas:?}"))?;
        Ok((output.status.success(), String::from_utf8_lossy(&output.stderr).into_owned()))
    }

    pub fn has_target(&self, arch: Arch, version: IsaVersion) -> Result<bool> {
        Ok(self.run(arch, version, ".entry kernel() { ret; }\n", &[])?.0)
    }

    /// Whether ptxas accepts each probe.
    pub fn accepts(&self, arch: Arch, version: IsaVersion, probes: &[Probe]) -> Result<Vec<bool>> {
        let mut accepted = vec![false; probes.len()];
        let positions = Vec::from_iter(0..probes.len());
        let mut batches: Vec<&[usize]> = positions.chunks(BATCH).rev().collect();
        while let Some(batch) = batches.pop() {
            let unparsable = self.unparsable.lock().expect("no panic");
            let asked: Vec<usize> =
                batch.iter().copied().filter(|at| !unparsable.contains(&probes[*at].text)).collect();
            drop(unparsable);
            if asked.is_empty() {
                continue;
            }
            let (_, answer) =
                self.run(arch, version, &module(asked.iter().map(|at| &probes[*at]), arch, version), &[])?;
            match asked[..] {
                _ if answer.contains("%last") => {
                    let refused: HashSet<usize> = answer.lines().filter_map(line_of).collect();
                    (FIRST_LINE..).zip(asked).for_each(|(line, at)| accepted[at] = !refused.contains(&line));
                }
                [at] if answer.contains("syntax error") || answer.contains("known instruction") => {
                    self.unparsable.lock().expect("no panic").insert(probes[at].text.clone());
                }
                [at] => ensure!(
                    answer.lines().any(|message| line_of(message) == Some(FIRST_LINE)),
                    "ptxas gives no verdict on `{}` for {arch} and {version}: {answer}",
                    probes[at].text
                ),
                // Some errors are fatal and some make ptxas crash, so only a run that got to the end counts.
                _ => batches.extend(batch.chunks(batch.len().div_ceil(4)).rev()),
            }
        }
        Ok(accepted)
    }

    /// Whether ptxas generates code for each probe. It [accepts](Self::accepts) some for which it has none.
    pub fn builds(&self, arch: Arch, version: IsaVersion, probes: &[&Probe]) -> Result<Vec<bool>> {
        if probes.is_empty() {
            return Ok(Vec::new());
        }
        let whole = module(probes.iter().copied(), arch, version).replace("%last", "0");
        let (is_built, _) = self.run(arch, version, &whole, &["--compile-only"])?;
        if is_built || probes.len() == 1 {
            return Ok(vec![is_built; probes.len()]);
        }
        let parts = probes.chunks(probes.len().div_ceil(4)).map(|part| self.builds(arch, version, part));
        Ok(parts.collect::<Result<Vec<_>>>()?.concat())
    }
}

/// ptxas also reports lines of its own `<builtin>` code.
fn line_of(message: &str) -> Option<usize> {
    message.split_once(".ptx, line ")?.1.split_once(';')?.0.parse().ok()
}

pub fn header(arch: Arch, version: IsaVersion) -> String {
    format!(".version {version}\n.target {arch}\n.address_size 64\n")
}

/// The undeclared `%last` shows that ptxas read to the end, and spares the time of generating code.
pub fn module<'a>(probes: impl IntoIterator<Item = &'a Probe>, arch: Arch, version: IsaVersion) -> String {
    let wide = if arch.number >= 70 && version >= IsaVersion(8, 3) { ".reg .b128 %q<16>;" } else { "" };
    let choices = if version >= IsaVersion(6, 0) { "choices: .branchtargets top;" } else { "" };
    let open = |number: usize, directive: &str| {
        format!(
            ".entry kernel{number}(.param .align 16 .b8 argument[32]) {directive} {{ {wide} {DECLARATIONS} {choices}"
        )
    };
    let mut text = format!(".func helper() {{ ret; }} {}\n", open(0, ""));
    for (position, probe) in probes.into_iter().enumerate() {
        let _ = match (declaration(&probe.text), probe.text.starts_with('.')) {
            (Some(declaration), _) => writeln!(text, "}} {declaration} {}", open(position + 1, "")),
            (None, true) => writeln!(text, "}} {}", open(position + 1, &probe.text)),
            (None, false) => writeln!(text, "{};", probe.text),
        };
    }
    text + "mov.b32 %r0, %last; }\n"
}
