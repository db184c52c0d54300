//! Shows the editor that a tool is running.

use std::sync::atomic::{AtomicU64, Ordering};

use tower_lsp::lsp_types::notification::Progress;
use tower_lsp::lsp_types::request::WorkDoneProgressCreate;
use tower_lsp::lsp_types::{
    ProgressParams, ProgressParamsValue, ProgressToken, WorkDoneProgress, WorkDoneProgressBegin,
    WorkDoneProgressCreateParams, WorkDoneProgressEnd,
};

use super::server::Server;

impl Server {
    /// Shows progress until the returned sender is dropped.
    pub fn progress(&self, title: &str, message: String) -> tokio::sync::oneshot::Sender<()> {
        static COUNT: AtomicU64 = AtomicU64::new(0);
        let (done, finished) = tokio::sync::oneshot::channel();
        let (client, token) =
            (self.client.clone(), ProgressToken::String(format!("cuda-lsp/{}", COUNT.fetch_add(1, Ordering::Relaxed))));
        let begin = WorkDoneProgressBegin {
            title: title.to_owned(),
            message: Some(self.editor().plain(&message)),
            ..Default::default()
        };
        let show = async move {
            client
                .send_request::<WorkDoneProgressCreate>(WorkDoneProgressCreateParams { token: token.clone() })
                .await
                .ok()?;
            let send = |step| {
                client.send_notification::<Progress>(ProgressParams {
                    token: token.clone(),
                    value: ProgressParamsValue::WorkDone(step),
                })
            };
            send(WorkDoneProgress::Begin(begin)).await;
            _ = finished.await;
            send(WorkDoneProgress::End(WorkDoneProgressEnd::default())).await;
            Some(())
        };
        if self.editor().shows_progress {
            tokio::spawn(show);
        }
        done
    }
}
