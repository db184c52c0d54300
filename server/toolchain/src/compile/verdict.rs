//! Asks the compiler only whether a file builds, host code included.

use cuda_lsp_model::Release;
use cuda_lsp_syntax::preprocess::Language;

use super::workspace::Workspace;
use super::{Failure, Job, Message, messages, resources};
use crate::process::Cancel;

/// The oldest release that is known to take `--fdevice-syntax-only`, which spares the optimiser's time.
const CHECKS_SYNTAX_ALONE: Release = Release::new(12, 9);

impl Job {
    /// Empty if the file builds. Nothing is cached.
    pub fn errors(&self, language: Language, cancel: &Cancel) -> Result<Vec<Message>, Failure> {
        let mut workspace = Workspace::new()?;
        let mut arguments = workspace.nvcc_arguments(self)?;
        arguments.retain(|argument| argument != "-cubin" && argument != "--keep");
        let own: &[&str] = match language {
            Language::Cuda if self.toolkit.release >= CHECKS_SYNTAX_ALONE => &["-c", "--fdevice-syntax-only"],
            Language::Cuda => &["-c"],
            Language::Cxx => &["-c", "-x", "c++", "-Xcompiler=-fsyntax-only"],
            Language::C => &["-c", "-x", "c", "-Xcompiler=-fsyntax-only"],
        };
        arguments.extend(own.iter().map(|argument| (*argument).to_owned()));
        let output = self.run(&workspace, self.toolkit.nvcc.as_ref(), arguments, cancel)?;
        if output.status.success() {
            return Ok(Vec::new());
        }
        let module = Default::default();
        let origin = resources::Origin { module: &module, ptx: "", source: &self.source, links: &workspace.links };
        let errors = messages::errors(&output.text, &origin);
        if errors.is_empty() {
            let cause = messages::cause(&output.text);
            return Err(Failure::Other(format!("nvcc failed ({}): {cause}", output.status)));
        }
        Ok(errors)
    }
}
