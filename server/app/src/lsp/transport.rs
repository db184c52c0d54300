//! Runs the server on standard input and output, until the editor says `exit`, closes the pipe or dies.

use std::sync::Arc;

use anyhow::Result;
use cuda_lsp_syntax::limits::STACK_BYTES;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader, DuplexStream};
use tower_lsp::LspService;

use super::handlers::Handlers;
use super::server::Server;
use crate::cli::Status;

/// A whole PTX file of the largest size, escaped.
const LARGEST_MESSAGE: u64 = 1 << 30;
/// Requests that wait for the compiler must not hold up edits.
const CONCURRENT_REQUESTS: usize = 4096;

pub fn serve() -> Result<Status> {
    let runtime = tokio::runtime::Builder::new_current_thread().thread_stack_size(STACK_BYTES).enable_all().build()?;
    let status = runtime.block_on(async {
        let (service, socket) = LspService::build(|client| Handlers(Arc::new(Server::new(client))))
            .custom_method("cuda-lsp/status", Handlers::status)
            .custom_method("cuda-lsp/kernels", Handlers::kernels)
            .custom_method("cuda-lsp/pressure", Handlers::pressure)
            .custom_method("cuda-lsp/listing", Handlers::listing)
            .custom_method("cuda-lsp/tune", Handlers::tune)
            .finish();
        let server = service.inner().0.clone();
        let (to_service, from_editor) = tokio::io::duplex(1 << 16);
        let serving = tower_lsp::Server::new(from_editor, tokio::io::stdout(), socket)
            .concurrency_level(CONCURRENT_REQUESTS)
            .serve(service);
        tokio::select! {
            () = serving => {}
            _ = forward(to_service, &server) => {}
            () = server.editor_gone() => {}
        }
        server.finish()
    });
    // Reading standard input blocks a thread that nothing can wake.
    runtime.shutdown_background();
    Ok(status)
}

/// Passes on the messages that tower-lsp can read. It would end at the first that it cannot, and not at `exit`.
async fn forward(mut service: DuplexStream, server: &Server) -> std::io::Result<()> {
    let mut input = BufReader::with_capacity(1 << 16, tokio::io::stdin());
    let mut length: Option<u64> = None;
    loop {
        let mut line = Vec::new();
        if (&mut input).take(1024).read_until(b'\n', &mut line).await? == 0 {
            break;
        }
        let header = String::from_utf8_lossy(&line).to_lowercase();
        if let Some((_, value)) = header.split_once("content-length:") {
            length = value.trim().parse().ok().filter(|length| *length <= LARGEST_MESSAGE);
        }
        let Some(length) = length.take_if(|_| header.trim().is_empty()) else { continue };
        let mut body = Vec::new();
        (&mut input).take(length).read_to_end(&mut body).await?;
        let body = match readable(body) {
            Ok(Some(body)) => body,
            Ok(None) => break,
            Err(problem) => {
                server
                    .tell_once(format!("A message from the editor is not valid JSON-RPC and was skipped: {problem}."));
                continue;
            }
        };
        service.write_all(format!("Content-Length: {}\r\n\r\n", body.len()).as_bytes()).await?;
        service.write_all(&body).await?;
    }
    // The answer to `shutdown` may still be on its way out.
    drop(service);
    tokio::time::sleep(std::time::Duration::from_millis(100)).await;
    Ok(())
}

/// `None` for `exit`.
fn readable(body: Vec<u8>) -> serde_json::Result<Option<Vec<u8>>> {
    let mut message: serde_json::Value = serde_json::from_slice(&body)?;
    if message["method"] == "exit" {
        return Ok(None);
    }
    // Some clients send `"params": null` with `shutdown`, which tower-lsp refuses.
    let had_null = message.get("params").is_some_and(|params| params.is_null())
        && message.as_object_mut().and_then(|fields| fields.remove("params")).is_some();
    let body = if had_null { serde_json::to_vec(&message)? } else { body };
    match message.get("method") {
        Some(_) => drop(serde_json::from_value::<tower_lsp::jsonrpc::Request>(message)?),
        None => drop(serde_json::from_value::<tower_lsp::jsonrpc::Response>(message)?),
    }
    Ok(Some(body))
}
