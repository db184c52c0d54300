//! Runs a job's tools, and collects what they leave.

use std::path::PathBuf;
use std::process::Command;
use std::time::SystemTime;

use cuda_lsp_model::Compiled;
use cuda_lsp_syntax::ptx::{Module, Symbol, is_ptx};
use serde::{Deserialize, Serialize};

use super::workspace::Workspace;
use super::{Artifacts, Failure, Job, Message, messages, resources, tools};
use crate::process::{Cancel, Output, RunError, run};

/// The compiler's verdict. With errors there are no functions.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Compilation {
    pub functions: Vec<Compiled>,
    pub errors: Vec<Message>,
    /// Those that the code turned out to need, where the build's own are not known.
    #[serde(default)]
    pub added_flags: Vec<String>,
    /// Only of a compile with errors: the C++ itself is sound.
    #[serde(skip)]
    pub(super) has_reached_ptxas: bool,
}

/// Whether it names something that neither it nor the driver defines. ptxas takes that only with `-c`.
fn needs_linking(ptx: &str) -> bool {
    let module = Module::parse(ptx).unwrap_or_default();
    let is_foreign = |symbol: &Symbol| {
        !symbol.is_definition
            && symbol.space.of(ptx) != ".shared"
            && !matches!(symbol.name.of(ptx), "vprintf" | "malloc" | "free" | "__assertfail")
    };
    module.references.iter().filter_map(|reference| module.symbol_of(reference)).any(is_foreign)
        || module.features.iter().any(|feature| feature.of(ptx) == ".unified")
}

impl Job {
    pub(super) fn run(
        &self,
        workspace: &Workspace,
        tool: Option<&PathBuf>,
        arguments: Vec<String>,
        cancel: &Cancel,
    ) -> Result<Output, Failure> {
        let tool = tool.ok_or_else(|| {
            Failure::Other(format!("The toolkit in {} lacks the tool for this.", self.toolkit.root.display()))
        })?;
        tracing::debug!("runs {} {}", tool.display(), arguments.join(" "));
        let mut command = Command::new(tool);
        command
            .args(arguments)
            .current_dir(workspace.path())
            .envs(["TMPDIR", "TMP", "TEMP"].map(|name| (name, workspace.path())));
        command.env("PATH", std::env::join_paths(tools::search_path()).unwrap_or_default());
        let name = tool.file_stem().unwrap_or_default().display();
        run(command, self.time_limit, cancel).map_err(|error| match error {
            RunError::Cancelled => Failure::Cancelled,
            RunError::TimedOut(_) => {
                Failure::Other(format!("{name} {error}. Raise `compile-timeout` in cuda-lsp.toml."))
            }
            _ => Failure::Other(format!("{name} {error}.")),
        })
    }

    pub(super) fn compile_as_given(&self, cancel: &Cancel) -> Result<(Compilation, Option<Artifacts>), Failure> {
        let started = SystemTime::now();
        // An editor's buffer can be named like a pipe, which would wait for a writer.
        if self.source.metadata().is_ok_and(|file| !file.is_file()) {
            return Err(Failure::Other(format!("{} is not a regular file.", self.source.display())));
        }
        let mut workspace = Workspace::new()?;
        let output = if is_ptx(&self.source) {
            let text = cuda_lsp_syntax::decode(&std::fs::read(&self.source)?);
            self.assemble_in(&workspace, &text, &[], cancel)?
        } else {
            let mut arguments = workspace.nvcc_arguments(self)?;
            // The host compiler then says where it looks for headers.
            arguments.extend(cfg!(unix).then(|| "-Xcompiler=-v".to_owned()));
            self.run(&workspace, self.toolkit.nvcc.as_ref(), arguments, cancel)?
        };
        let ptx =
            std::fs::read(workspace.file("unit.ptx")).map_or(String::new(), |bytes| cuda_lsp_syntax::decode(&bytes));
        let module = Module::parse(&ptx).unwrap_or_default();
        let origin = resources::Origin { module: &module, ptx: &ptx, source: &self.source, links: &workspace.links };
        if !output.status.success() {
            let errors = messages::errors(&output.text, &origin);
            let crashed = || {
                Failure::Other(format!("The compiler failed ({}): {}", output.status, messages::cause(&output.text)))
            };
            return if errors.is_empty() {
                Err(crashed())
            } else {
                Ok((Compilation { errors, has_reached_ptxas: !ptx.is_empty(), ..Compilation::default() }, None))
            };
        }
        let functions = resources::functions(&output.text, &origin);
        if functions.is_empty() && module.functions.iter().any(|function| function.is_kernel && function.has_body) {
            return Err(Failure::Other("ptxas ran, and we could not read its figures.".to_owned()));
        }
        let cubin = std::fs::read(workspace.file("unit.cubin"))?;
        let inputs = workspace.inputs(&self.source, &output.text, started);
        let artifacts = Artifacts { ptx, cubin, links: workspace.links.clone(), inputs };
        Ok((Compilation { functions, ..Compilation::default() }, Some(artifacts)))
    }

    fn assemble_in(
        &self,
        workspace: &Workspace,
        ptx: &str,
        extra: &[String],
        cancel: &Cancel,
    ) -> Result<Output, Failure> {
        // ptxas refuses a BOM and any byte outside ASCII, even in a comment. Lines keep their numbers.
        let ascii: String =
            ptx.trim_start_matches('\u{feff}').chars().map(|c| if c.is_ascii() { c } else { '?' }).collect();
        std::fs::write(workspace.file("unit.ptx"), ascii)?;
        let mut arguments =
            vec![format!("-arch={}", self.arch), "-v".into(), "unit.ptx".into(), "-o".into(), "unit.cubin".into()];
        let may_be_linked = is_ptx(&self.source) || self.flags.are_guessed;
        arguments.extend((may_be_linked && needs_linking(ptx)).then(|| "-c".to_owned()));
        arguments.extend(self.flags.ptxas_options().into_iter().chain(extra.iter().cloned()));
        self.run(workspace, self.toolkit.ptxas.as_ref(), arguments, cancel)
    }

    /// The figures of one kernel if it had `__launch_bounds__(threads, blocks)`.
    pub fn with_bounds(
        &self,
        ptx: &str,
        kernel: &str,
        threads: u32,
        blocks: u32,
        cancel: &Cancel,
    ) -> Result<Compiled, Failure> {
        let lost = || Failure::Other(format!("ptxas gave no figures for `{kernel}`."));
        let ptx = resources::with_bounds(ptx, kernel, threads, blocks).ok_or_else(lost)?;
        let output = self.assemble_in(&Workspace::new()?, &ptx, &["-e".to_owned(), kernel.to_owned()], cancel)?;
        let module = Module::parse(&ptx).map_err(|_| lost())?;
        let origin = resources::Origin { module: &module, ptx: &ptx, source: &self.source, links: &[] };
        resources::functions(&output.text, &origin)
            .into_iter()
            .find(|function| function.mangled == kernel)
            .ok_or_else(lost)
    }
}
