//! Runs the server on standard input and output, until the editor says `exit`, closes the pipe or dies.

use std::future::{pending, poll_fn, ready};
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use cuda_lsp_syntax::limits::STACK_BYTES;
use futures::channel::mpsc;
use futures::{FutureExt, Sink, SinkExt, StreamExt, stream};
use tower_lsp::jsonrpc::{Request, Response};
use tower_lsp::{ClientSocket, LspService};
use tower_service::Service;

use super::handlers::Handlers;
use super::server::Server;
use super::wire::{self, Message, MissedChange};
use crate::cli::Status;

type Call = <LspService<Handlers> as Service<Request>>::Future;

const QUEUED_REQUESTS: usize = 100;
/// Requests that wait for the compiler must not hold up edits.
const CONCURRENT_REQUESTS: usize = 4096;

pub fn serve(is_trusted: bool) -> Result<Status> {
    let runtime = tokio::runtime::Builder::new_current_thread().thread_stack_size(STACK_BYTES).enable_all().build()?;
    let status = runtime.block_on(async {
        let (service, socket) = LspService::build(|client| Handlers(Arc::new(Server::new(client, is_trusted))))
            .custom_method("cuda-lsp/status", Handlers::status)
            .custom_method("cuda-lsp/kernels", Handlers::kernels)
            .custom_method("cuda-lsp/pressure", Handlers::pressure)
            .custom_method("cuda-lsp/listing", Handlers::listing)
            .custom_method("cuda-lsp/tune", Handlers::tune)
            .finish();
        let server = service.inner().0.clone();
        tokio::select! {
            () = exchange(service, socket) => {}
            () = server.editor_gone() => {}
        }
        server.finish()
    });
    // Shutting it down would wait for analyses, or detach threads as they end, which can crash glibc.
    std::mem::forget(runtime);
    Ok(status)
}

async fn exchange(service: LspService<Handlers>, socket: ClientSocket) {
    let (to_editor, from_editor) = socket.split();
    let ((calls, queued), (answers, answered)) = (mpsc::channel(QUEUED_REQUESTS), mpsc::channel(0));
    let reading = async {
        dispatch(service, from_editor, calls).await;
        // The answer to `shutdown` may still be on its way out.
        tokio::time::sleep(Duration::from_millis(100)).await;
    };
    // Apart from the writing, so that edits are applied while the editor is not reading.
    let answering = (queued.buffer_unordered(CONCURRENT_REQUESTS))
        .filter_map(|answer| ready(answer.ok().flatten().map(|response| Ok(Message::Response(response)))))
        .forward(answers);
    let writing = async {
        let until_last_answer = answered.map(Some).chain(stream::iter([None]));
        let mut outgoing = stream::select(until_last_answer, to_editor.map(|request| Some(Message::Request(request))));
        let mut output = tokio::io::stdout();
        while let Some(Some(message)) = outgoing.next().await
            && wire::write(&mut output, &message).await.is_ok()
        {}
    };
    tokio::select! {
        () = reading => {}
        () = writing => {}
        () = answering.then(|_| pending()) => {}
    }
}

/// Starts a call for each message, in their order, until `exit` or the end of the input.
async fn dispatch(
    mut service: LspService<Handlers>,
    mut responses: impl Sink<Response> + Unpin,
    mut calls: mpsc::Sender<Call>,
) -> Option<()> {
    let mut incoming = wire::incoming();
    loop {
        match incoming.recv().await? {
            Ok(Message::Request(request)) if request.method() == "exit" => return None,
            Ok(Message::Request(request)) => {
                poll_fn(|context| service.poll_ready(context)).await.ok()?;
                calls.send(service.call(request)).await.ok()?;
            }
            Ok(Message::Response(response)) => responses.send(response).await.ok()?,
            Err(unreadable) => {
                let server = service.inner().0.clone();
                let problem = unreadable.problem;
                server
                    .tell_once(format!("A message from the editor is not valid JSON-RPC and was skipped: {problem}."));
                // In its turn among the calls, since one before it may open the document or send its whole text.
                let note = async move {
                    miss_change(&server, &unreadable.missed);
                    Ok(None)
                };
                calls.send(note.boxed()).await.ok()?;
            }
        }
    }
}

fn miss_change(server: &Arc<Server>, missed: &MissedChange) {
    let documents = match missed {
        MissedChange::None => Vec::new(),
        MissedChange::Of(uri) => Vec::from_iter(server.document(uri)),
        MissedChange::OfAnyDocument => server.documents(),
    };
    for document in documents {
        document.miss_change();
        server.refresh(document);
    }
}
