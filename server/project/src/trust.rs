//! A workspace that the user does not trust: no program of any toolkit runs, whatever the settings say.

use std::sync::OnceLock;

use cuda_lsp_toolchain::toolkit::Toolkits;

use super::Workspace;
use super::settings::Spelling;

impl Workspace {
    /// Finding a toolkit asks its nvcc for the version, and an activated environment may lie in the project. So this
    /// workspace has no toolkit at all, and without one there is no job that any caller could run.
    pub fn untrusted(mut self) -> Self {
        self.settings.compile = Some(false);
        self.toolkits = OnceLock::from(Toolkits::default());
        // The user's choice wins over the version that a project asks for, which would be missed as "not installed".
        self.settings.toolkit = Some(Spelling::Text("none".to_owned()));
        self.toolkit = OnceLock::from(Ok(None));
        self
    }
}
