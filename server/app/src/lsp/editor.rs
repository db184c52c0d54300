//! What the editor can do.

use tower_lsp::lsp_types::Registration;

use super::positions::Encoding;

#[derive(Default)]
pub struct Editor {
    pub encoding: Encoding,
    pub process: Option<u32>,
    pub shows_progress: bool,
    pub shows_documents: bool,
    pub refreshes_lenses: bool,
    pub refreshes_hints: bool,
    pub answers_configuration: bool,
    /// It takes edits that name the version of the text, and refuses them for any other.
    pub takes_versions: bool,
    /// VS Code turns `[text](address)` in a message into a link, which can run a command.
    pub makes_links: bool,
    /// To send once the editor is ready.
    pub registrations: Vec<Registration>,
}

impl Editor {
    /// `text`, as it is safe in a message or a progress line.
    pub fn plain(&self, text: &str) -> String {
        if self.makes_links { text.replace("](", "] (") } else { text.to_owned() }
    }
}
