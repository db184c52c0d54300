//! Routes each message. Edits are applied before the first `await`, since handlers run concurrently.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::Ordering;

use serde_json::Value;
use tower_lsp::LanguageServer;
use tower_lsp::jsonrpc::{Error, ErrorCode, Result};
use tower_lsp::lsp_types::*;

use super::document::{Document, View};
use super::kernels::KernelParams;
use super::server::{Server, lock};
use super::{actions, capabilities, hints, hover, lenses, ptx, report, semantic_tokens, status};
use crate::project::config;
use crate::project::files::identity;
use crate::project::kind::Kind;

pub struct Handlers(pub Arc<Server>);

pub fn failed(message: impl ToString) -> Error {
    Error { code: ErrorCode::ServerError(-32803), message: message.to_string().into(), data: None }
}

fn path_of(uri: &Url) -> Option<PathBuf> {
    uri.to_file_path().ok().map(|path| identity(&path))
}

impl Handlers {
    /// Answers from the document's view, off the main thread and safe from panics. A closed document has no answer.
    pub async fn answer<T: Send + 'static>(
        &self,
        uri: &Url,
        answer: impl FnOnce(&View) -> Option<T> + Send + 'static,
    ) -> Result<Option<T>> {
        let Some(document) = self.0.document(uri) else { return Ok(None) };
        let view = document.view(&self.0).await.ok_or_else(Error::internal_error)?;
        tokio::task::spawn_blocking(move || answer(&view)).await.map_err(|_| Error::internal_error())
    }

    /// For an answer that holds edits. They are for the text that the editor had when it asked, or there are none.
    async fn answer_with_edits<T: Send + 'static>(
        &self,
        uri: &Url,
        answer: impl FnOnce(&View) -> Option<T> + Send + 'static,
    ) -> Result<Option<T>> {
        let Some(document) = self.0.document(uri) else { return Ok(None) };
        let asked_of = document.source();
        let answer = self.answer(uri, answer).await;
        let is_same = self.0.document(uri).is_some_and(|now| Arc::ptr_eq(&now.source(), &asked_of));
        if is_same { answer } else { Err(Error::content_modified()) }
    }

    pub async fn status(&self, params: KernelParams) -> Result<Option<Value>> {
        self.answer(&params.uri, status::of).await
    }

    pub async fn kernels(&self, params: KernelParams) -> Result<Option<Vec<report::Row>>> {
        self.answer(&params.uri, |view| Some(report::rows(view))).await
    }

    fn refresh_all(&self) {
        for document in self.0.documents() {
            document.invalidate();
            self.0.refresh(document.clone());
            self.0.compile(document);
        }
        self.refresh_hints();
    }

    fn refresh_hints(&self) {
        if self.0.editor().refreshes_hints {
            let client = self.0.client.clone();
            tokio::spawn(async move { client.inlay_hint_refresh().await });
        }
    }

    /// Lets the documents that include this one see its buffer.
    fn share(&self, document: &Document) {
        if matches!(document.kind, Kind::Header | Kind::Source(_)) {
            self.0.workspace().files.set_buffer(document.source());
        }
        self.look_again_at_readers(&document.path);
    }

    /// An open file's text has changed, which is all that we hear when an editor without a watcher reloads it.
    fn look_again_at_readers(&self, path: &Path) {
        let mut readers = self.0.dependents(path);
        if path.ends_with(config::FILE_NAME) {
            readers = self.0.documents();
            readers.retain(|document| document.kind != Kind::Config && self.has_other_config(document));
            if !readers.is_empty() {
                self.refresh_hints();
            }
        }
        readers.into_iter().for_each(|reader| self.look_again(reader));
    }

    fn has_other_config(&self, document: &Document) -> bool {
        let Some(view) = document.last_view() else { return true };
        let now = self.0.workspace().config_of(&document.path);
        now.as_ref().map(Arc::as_ptr) != view.checked.setup.config.as_ref().map(Arc::as_ptr)
    }

    fn look_again(&self, document: Arc<Document>) {
        document.invalidate();
        self.0.refresh(document.clone());
        self.0.compile_if_outdated(document);
    }

    fn changed_on_disk(&self, paths: &[PathBuf], are_new_or_gone: bool) {
        self.0.workspace().forget_project_layout();
        if are_new_or_gone
            || paths.iter().any(|path| path.ends_with(config::FILE_NAME) || path.ends_with("compile_commands.json"))
        {
            return self.refresh_all();
        }
        for dependent in paths.iter().flat_map(|path| self.0.dependents(path)) {
            dependent.invalidate();
            self.0.refresh(dependent.clone());
            self.0.compile(dependent);
        }
    }
}

#[tower_lsp::async_trait]
impl LanguageServer for Handlers {
    async fn initialize(&self, params: InitializeParams) -> Result<InitializeResult> {
        let (editor, capabilities) = capabilities::negotiate(&params);
        _ = self.0.editor.set(editor.into());
        let folders = params
            .workspace_folders
            .iter()
            .flatten()
            .map(|folder| &folder.uri)
            .chain(&params.root_uri)
            .filter_map(path_of);
        let settings = params.initialization_options.and_then(|options| self.0.parse_settings(&options));
        self.0.reconfigure(settings, Some(folders.collect()));
        // On another core, while the editor sends its first file and we read that file's settings.
        let workspace = self.0.workspace();
        rayon::spawn(move || {
            workspace.index.load();
            cuda_lsp_model::device::load();
        });
        let server_info =
            Some(ServerInfo { name: "cuda-lsp".to_owned(), version: Some(env!("CARGO_PKG_VERSION").to_owned()) });
        Ok(InitializeResult { capabilities, server_info })
    }

    async fn initialized(&self, _: InitializedParams) {
        let (client, registrations) = (self.0.client.clone(), self.0.editor().registrations.clone());
        if !registrations.is_empty() {
            tokio::spawn(async move { client.register_capability(registrations).await });
        }
    }

    async fn shutdown(&self) -> Result<()> {
        self.0.has_shut_down.store(true, Ordering::Relaxed);
        self.0.documents().iter().for_each(|document| document.close());
        Ok(())
    }

    async fn did_open(&self, params: DidOpenTextDocumentParams) {
        let Some(document) = Document::new(params.text_document).map(Arc::new) else { return };
        self.0.open(document.clone());
        self.share(&document);
        self.0.refresh(document.clone());
        self.0.compile(document);
    }

    async fn did_change(&self, params: DidChangeTextDocumentParams) {
        let Some(document) = self.0.document(&params.text_document.uri) else { return };
        document.edit(params.text_document.version, params.content_changes, self.0.editor().encoding);
        self.share(&document);
        self.0.refresh(document.clone());
        self.0.compile_if_outdated(document);
    }

    async fn did_save(&self, params: DidSaveTextDocumentParams) {
        if let Some(document) = self.0.document(&params.text_document.uri) {
            document.saved(params.text);
            self.share(&document);
        }
        self.changed_on_disk(&Vec::from_iter(path_of(&params.text_document.uri)), false);
        if let Some(document) = self.0.document(&params.text_document.uri) {
            // Without a file watcher, this is when we see a changed config or header.
            document.invalidate();
            self.0.compile(document.clone());
            self.0.refresh(document);
        }
    }

    async fn did_close(&self, params: DidCloseTextDocumentParams) {
        let Some(document) = self.0.close(&params.text_document.uri) else { return };
        self.look_again_at_readers(&document.path);
        let server = self.0.clone();
        tokio::spawn(async move { server.withdraw(&document).await });
    }

    async fn did_change_configuration(&self, params: DidChangeConfigurationParams) {
        let mut settings = params.settings;
        if settings.is_null() && self.0.editor().answers_configuration {
            let section = ConfigurationItem { scope_uri: None, section: Some("cuda-lsp".to_owned()) };
            settings = self
                .0
                .client
                .configuration(vec![section])
                .await
                .ok()
                .and_then(|mut answers| answers.pop())
                .unwrap_or_default();
        }
        self.0.reconfigure(self.0.parse_settings(&settings), None);
        self.refresh_all();
    }

    async fn did_change_workspace_folders(&self, params: DidChangeWorkspaceFoldersParams) {
        let paths =
            |folders: &[WorkspaceFolder]| folders.iter().filter_map(|folder| path_of(&folder.uri)).collect::<Vec<_>>();
        let (mut folders, removed) = (self.0.workspace().folders.clone(), paths(&params.event.removed));
        folders.retain(|folder| !removed.contains(folder));
        self.0.reconfigure(None, Some([folders, paths(&params.event.added)].concat()));
        self.refresh_all();
    }

    async fn did_change_watched_files(&self, params: DidChangeWatchedFilesParams) {
        let open_paths = self.0.open_paths();
        let mut closed = Vec::new();
        let mut open = Vec::new();
        let mut are_new_or_gone = false;
        for change in &params.changes {
            let Some(path) = path_of(&change.uri) else { continue };
            if open_paths.contains(&path) {
                open.push(path);
            } else {
                let may_be_header = matches!(Kind::of(&path), Some(Kind::Header) | None);
                are_new_or_gone |= may_be_header && change.typ != FileChangeType::CHANGED;
                closed.push(path);
            }
        }
        self.changed_on_disk(&closed, are_new_or_gone);
        // Mostly this is the echo of a save, which has started its compiles already.
        for document in self.0.documents().into_iter().filter(|document| open.contains(&document.path)) {
            self.look_again_at_readers(&document.path);
            self.0.compile_if_outdated(document);
        }
    }

    async fn hover(&self, params: HoverParams) -> Result<Option<Hover>> {
        let at = params.text_document_position_params;
        self.answer(&at.text_document.uri, move |view| hover::at(view, at.position)).await
    }

    async fn inlay_hint(&self, params: InlayHintParams) -> Result<Option<Vec<InlayHint>>> {
        self.answer(&params.text_document.uri, move |view| Some(hints::within(view, params.range))).await
    }

    async fn code_lens(&self, params: CodeLensParams) -> Result<Option<Vec<CodeLens>>> {
        let requirements = self
            .0
            .document(&params.text_document.uri)
            .map(|document| lock(&document.state).requirements.clone())
            .unwrap_or_default();
        self.answer(&params.text_document.uri, move |view| Some(lenses::of(view, &requirements))).await
    }

    async fn code_action(&self, params: CodeActionParams) -> Result<Option<CodeActionResponse>> {
        self.answer_with_edits(&params.text_document.uri, move |view| {
            Some(actions::within(view, params.range, params.context.only))
        })
        .await
    }

    async fn execute_command(&self, params: ExecuteCommandParams) -> Result<Option<Value>> {
        self.execute(params).await
    }

    async fn completion(&self, params: CompletionParams) -> Result<Option<CompletionResponse>> {
        let at = params.text_document_position;
        self.answer(&at.text_document.uri, move |view| ptx::completion(view, at.position)).await
    }

    async fn goto_definition(&self, params: GotoDefinitionParams) -> Result<Option<GotoDefinitionResponse>> {
        let at = params.text_document_position_params;
        self.answer(&at.text_document.uri, move |view| ptx::definition(view, at.position).map(Into::into)).await
    }

    async fn references(&self, params: ReferenceParams) -> Result<Option<Vec<Location>>> {
        let at = params.text_document_position;
        self.answer(&at.text_document.uri, move |view| {
            ptx::references(view, at.position, params.context.include_declaration)
        })
        .await
    }

    async fn document_highlight(&self, params: DocumentHighlightParams) -> Result<Option<Vec<DocumentHighlight>>> {
        let at = params.text_document_position_params;
        self.answer(&at.text_document.uri, move |view| ptx::highlights(view, at.position)).await
    }

    async fn document_symbol(&self, params: DocumentSymbolParams) -> Result<Option<DocumentSymbolResponse>> {
        self.answer(&params.text_document.uri, |view| ptx::symbols(view).map(Into::into)).await
    }

    async fn document_link(&self, params: DocumentLinkParams) -> Result<Option<Vec<DocumentLink>>> {
        self.answer(&params.text_document.uri, ptx::links).await
    }

    async fn folding_range(&self, params: FoldingRangeParams) -> Result<Option<Vec<FoldingRange>>> {
        self.answer(&params.text_document.uri, ptx::folds).await
    }

    async fn prepare_rename(&self, at: TextDocumentPositionParams) -> Result<Option<PrepareRenameResponse>> {
        self.answer(&at.text_document.uri, move |view| {
            ptx::rename_range(view, at.position).map(PrepareRenameResponse::Range)
        })
        .await
    }

    async fn rename(&self, params: RenameParams) -> Result<Option<WorkspaceEdit>> {
        let at = params.text_document_position;
        self.answer_with_edits(&at.text_document.uri, move |view| ptx::rename(view, at.position, &params.new_name))
            .await?
            .transpose()
            .map_err(failed)
    }

    async fn semantic_tokens_full(&self, params: SemanticTokensParams) -> Result<Option<SemanticTokensResult>> {
        self.answer(&params.text_document.uri, |view| semantic_tokens::within(view, None).map(Into::into)).await
    }

    async fn semantic_tokens_range(
        &self,
        params: SemanticTokensRangeParams,
    ) -> Result<Option<SemanticTokensRangeResult>> {
        self.answer(&params.text_document.uri, move |view| {
            semantic_tokens::within(view, Some(params.range)).map(Into::into)
        })
        .await
    }
}
