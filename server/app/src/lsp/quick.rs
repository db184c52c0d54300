//! Runs a request's handler on the text as it is being typed, without waiting for its analysis.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use cuda_lsp_model::Span;
use cuda_lsp_project::kind::Kind;
use cuda_lsp_project::typing::Typing;
use cuda_lsp_syntax::Source;
use tower_lsp::jsonrpc::{Error, Result};
use tower_lsp::lsp_types::{Location, Position, Url};

use super::document::LONGEST_QUICK_TEXT;
use super::editor::Editor;
use super::positions::Positions;
use super::server::Server;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Urgency {
    /// It is asked with each key and reads no file. Handing it to another thread would take longer than answering.
    EachKey,
    Usual,
}

pub struct Asked {
    pub typing: Typing,
    pub editor: Arc<Editor>,
    pub uri: Url,
    /// Of the request's position.
    pub offset: usize,
}

impl Asked {
    pub fn text(&self) -> &str {
        &self.typing.source.text
    }

    pub fn positions(&self) -> Positions<'_> {
        Positions::new(&self.typing.source, self.editor.encoding)
    }

    pub fn location(&self, source: &Source, span: &Span) -> Option<Location> {
        let is_here = source.path == self.typing.source.path;
        let uri = if is_here { self.uri.clone() } else { self.editor.addresses.of(&source.path)? };
        Some(Location::new(uri, Positions::new(source, self.editor.encoding).range(span)))
    }
}

/// Its answers come from its view, which is quick to make.
pub fn is_ptx(server: &Server, uri: &Url) -> bool {
    server.document(uri).is_some_and(|document| document.kind == Kind::Ptx)
}

/// There is no answer for a text that may not be the editor's.
pub async fn from_typing<T: Send + 'static>(
    server: &Server,
    uri: Url,
    position: Position,
    urgency: Urgency,
    handler: impl FnOnce(&Asked) -> Option<T> + Send + 'static,
) -> Result<Option<T>> {
    let Some(document) = server.document(&uri).filter(|document| document.is_in_step()) else { return Ok(None) };
    let source = document.source();
    let (workspace, editor) = (server.settled_workspace().await, server.editor().clone());
    let latest = document.last_view().filter(|view| Arc::ptr_eq(&view.workspace, &workspace));
    let is_quick = urgency == Urgency::EachKey && latest.is_some() && source.text.len() <= LONGEST_QUICK_TEXT;
    let answer = move || {
        let offset = Positions::new(&source, editor.encoding).offset(position);
        let typing = Typing::new(workspace, source, document.kind, latest.map(|view| view.checked.clone()))?;
        handler(&Asked { typing, editor, uri, offset })
    };
    if is_quick {
        return catch_unwind(AssertUnwindSafe(answer)).map_err(|_| Error::internal_error());
    }
    tokio::task::spawn_blocking(answer).await.map_err(|_| Error::internal_error())
}
