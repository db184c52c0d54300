//! Shows the editor that a tool is running.

use std::sync::atomic::{AtomicU64, Ordering};

use tokio::sync::oneshot;
use tower_lsp::Client;
use tower_lsp::lsp_types::request::WorkDoneProgressCreate;
use tower_lsp::lsp_types::{
    ProgressParams, ProgressParamsValue, ProgressToken, WorkDoneProgress, WorkDoneProgressBegin,
    WorkDoneProgressCreateParams, WorkDoneProgressEnd, notification,
};

use super::server::Server;

/// It is shown until it is dropped.
pub struct Progress {
    _ends_on_drop: oneshot::Sender<()>,
}

impl Progress {
    pub fn begin(server: &Server, title: &str, message: &str) -> Self {
        let (sender, ended) = oneshot::channel();
        if server.editor().shows_progress {
            let message = Some(server.editor().plain(message));
            let begin = WorkDoneProgressBegin { title: title.to_owned(), message, ..Default::default() };
            tokio::spawn(show(server.client.clone(), begin, ended));
        }
        Self { _ends_on_drop: sender }
    }
}

async fn show(client: Client, begin: WorkDoneProgressBegin, ended: oneshot::Receiver<()>) {
    static COUNT: AtomicU64 = AtomicU64::new(0);
    let token = ProgressToken::String(format!("cuda-lsp/{}", COUNT.fetch_add(1, Ordering::Relaxed)));
    let create = WorkDoneProgressCreateParams { token: token.clone() };
    if client.send_request::<WorkDoneProgressCreate>(create).await.is_err() {
        return;
    }
    let send = |step| {
        let params = ProgressParams { token: token.clone(), value: ProgressParamsValue::WorkDone(step) };
        client.send_notification::<notification::Progress>(params)
    };
    send(WorkDoneProgress::Begin(begin)).await;
    _ = ended.await;
    send(WorkDoneProgress::End(WorkDoneProgressEnd::default())).await;
}
