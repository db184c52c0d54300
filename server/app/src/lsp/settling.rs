//! Keystrokes get a view that is carried over from the last analysis of the whole file. This brings on the next one.

use std::sync::Arc;
use std::time::Duration;

use super::compiling::refresh_after_burst;
use super::document::Document;
use super::publishing::publish;
use super::server::Server;

/// Longer than the gaps within a statement, so that a keystroke seldom has to wait for the whole file.
const PAUSE: Duration = Duration::from_secs(1);

/// Queues the work and returns.
pub fn settle_after_pause(server: &Arc<Server>, document: &Arc<Document>) {
    let (server, document, typed) = (server.clone(), document.clone(), document.source().serial);
    tokio::spawn(async move {
        tokio::time::sleep(PAUSE).await;
        if document.source().serial == typed && !document.is_closed() && settle(&server, &document).await {
            refresh_after_burst(&server, &document);
        }
    });
}

/// Analyses the whole file and publishes the result. False if the latest view was of such an analysis already.
pub async fn settle(server: &Server, document: &Arc<Document>) -> bool {
    server.view(document).await;
    let is_carried = document.is_carried();
    if is_carried {
        document.invalidate();
        publish(server, document).await;
    }
    is_carried
}
