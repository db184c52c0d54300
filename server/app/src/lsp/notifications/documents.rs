//! `textDocument/didOpen`, `didChange`, `didSave` and `didClose`.

use std::sync::Arc;

use tower_lsp::lsp_types::{
    DidChangeTextDocumentParams, DidCloseTextDocumentParams, DidOpenTextDocumentParams, DidSaveTextDocumentParams,
};

use crate::lsp::buffer::Buffer;
use crate::lsp::compiling::{compile, refresh_after_burst};
use crate::lsp::document::{Document, path_of};
use crate::lsp::history::Cursor;
use crate::lsp::publishing::{publish_soon, withdraw};
use crate::lsp::renewing::{files_changed, look_again_at_readers, renew, share_buffer};
use crate::lsp::server::Server;
use crate::lsp::settling::settle_after_pause;
use crate::lsp::wire::MissedChange;

const BOM: char = '\u{feff}';

pub fn opened(server: &Arc<Server>, params: DidOpenTextDocumentParams) {
    let Some(document) = Document::new(params.text_document).map(Arc::new) else { return };
    server.open(document.clone());
    share_buffer(server, &document);
    publish_soon(server, &document);
    compile(server, &document);
}

pub fn changed(server: &Arc<Server>, params: DidChangeTextDocumentParams) {
    let Some(document) = server.document(&params.text_document.uri) else { return };
    let encoding = server.editor().encoding;
    for open in server.documents() {
        open.set_typed_in(Arc::ptr_eq(&open, &document));
    }
    document.move_cursor(Cursor::AtEditOf(document.source()));
    document.change(|buffer| buffer.change(params.text_document.version, params.content_changes, encoding));
    share_buffer(server, &document);
    publish_soon(server, &document);
    refresh_after_burst(server, &document);
    settle_after_pause(server, &document);
}

pub fn change_missed(server: &Arc<Server>, missed: &MissedChange) {
    let documents = match missed {
        MissedChange::None => Vec::new(),
        MissedChange::Of(uri) => Vec::from_iter(server.document(uri)),
        MissedChange::OfAnyDocument => server.documents(),
    };
    for document in documents {
        document.change(|buffer| buffer.is_in_step = false);
        publish_soon(server, &document);
    }
}

pub fn saved(server: &Arc<Server>, params: DidSaveTextDocumentParams) {
    let document = server.document(&params.text_document.uri);
    if let Some(document) = &document {
        take_saved_text(document, params.text);
        share_buffer(server, document);
    }
    files_changed(server, path_of(&params.text_document.uri).as_slice());
    if let Some(document) = &document {
        // Without a file watcher, this is when we see a changed config or header.
        renew(server, document);
    }
}

/// A save settles what the text is. If the editor does not send it, the disk has it.
fn take_saved_text(document: &Document, sent: Option<String>) {
    let text = match sent {
        None if !document.is_in_step() => std::fs::read_to_string(&document.path).ok(),
        sent => sent,
    };
    let Some(text) = text else { return };
    let ours = document.source();
    // Most editors keep a byte order mark out of the buffer.
    let text = if ours.text.starts_with(BOM) { &text } else { text.trim_start_matches(BOM) };
    if !document.is_in_step() || text != ours.text {
        document.change(|buffer| *buffer = Buffer::new(text, buffer.version));
    }
}

pub fn closed(server: &Arc<Server>, params: DidCloseTextDocumentParams) {
    let Some(document) = server.close(&params.text_document.uri) else { return };
    look_again_at_readers(server, &document.path);
    let server = server.clone();
    tokio::spawn(async move { withdraw(&server, &document).await });
}
