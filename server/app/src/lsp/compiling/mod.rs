//! Compiles a saved document in the background: the kernels that the save has reached, then the whole file, then the
//! passes and toolkits that only judge. A newer save cancels an older one.

mod figures;
mod run;

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use cuda_lsp_model::words;
use cuda_lsp_project::build;
use cuda_lsp_project::judging::batches;
use cuda_lsp_toolchain::compile::Job;
use cuda_lsp_toolchain::process::Cancel;
use futures::future::join_all;
use tokio::task::spawn_blocking;

use super::document::Document;
use super::includers::view_under_all_includers;
use super::inputs::Inputs;
use super::locking::lock;
use super::progress::Progress;
use super::publishing::publish;
use super::server::Server;
use run::{Run, panicked};

/// A change of branch reaches us as several messages in any order, and a save may follow them.
const SETTLING: Duration = Duration::from_millis(300);

/// Queues the work and returns.
pub fn compile(server: &Arc<Server>, document: &Arc<Document>) {
    let cancel = Cancel::default();
    {
        let mut compiling = lock(&document.compiling);
        compiling.cancel.cancel();
        compiling.cancel = cancel.clone();
        compiling.is_starting = true;
        compiling.supports = Arc::default();
    }
    let (server, document) = (server.clone(), document.clone());
    tokio::spawn(async move {
        plan_and_run(server, document.clone(), cancel.clone()).await;
        // It may have ended with nothing to record.
        let mut compiling = lock(&document.compiling);
        if !cancel.is_cancelled() {
            compiling.is_starting = false;
            document.has_new_results.notify_waiters();
        }
    });
}

async fn plan_and_run(server: Arc<Server>, document: Arc<Document>, cancel: Cancel) {
    let Some(view) = server.view(&document).await else { return };
    if view.checked.is_provisional {
        refresh_after_burst(&server, &document);
    }
    if let Ok(run) = spawn_blocking(move || Run::plan(server, document, cancel, &view)).await {
        run.run().await;
    }
}

/// Publishes the document's findings once a burst of changes is over. Then compiles again if the disk or the settings
/// turn out to have changed, as they do without a save when a branch is checked out, or if a header turns out to have
/// other includers. Queues the work and returns.
pub fn refresh_after_burst(server: &Arc<Server>, document: &Arc<Document>) {
    let look = {
        let mut compiling = lock(&document.compiling);
        compiling.looks += 1;
        compiling.looks
    };
    let (server, document) = (server.clone(), document.clone());
    tokio::spawn(async move {
        let is_wanted = || document.is_newest_look(look);
        tokio::time::sleep(SETTLING).await;
        if !is_wanted() {
            return;
        }
        publish(&server, &document).await;
        let Some(view) = view_under_all_includers(&server, &document, look).await else { return };
        let open = server.open_paths();
        let Ok(now) = spawn_blocking(move || Inputs::read(&view.workspace, &view.checked, &open)).await else { return };
        let then = lock(&document.compiling).inputs.clone();
        if is_wanted() && then.is_none_or(|then| then.are_outdated_by(&now)) {
            compile(&server, &document);
        }
    });
}

impl Run {
    async fn run(self) {
        if self.cancel.is_cancelled() {
            return;
        }
        lock(&self.document.compiling).inputs = Some(self.start.inputs.clone());
        if self.jobs.is_empty() {
            let has_earlier_results = lock(&self.document.compiling).results.is_some();
            if has_earlier_results || !self.start.gaps.is_empty() {
                self.record(|_| {}).await;
            }
            return;
        }
        let name = self.document.path.file_name().unwrap_or_default().display();
        let (for_figures, to_judge): (Vec<_>, Vec<_>) =
            batches(&self.jobs).into_iter().partition(|batch| self.jobs[batch[0]].is_for_figures);
        let archs: BTreeSet<_> = for_figures.iter().map(|batch| self.jobs[batch[0]].arch()).collect();
        let subject = if archs.is_empty() { name.to_string() } else { format!("{name} for {}", words::and(archs)) };
        let _progress = Progress::begin(&self.server, "Compiling", &subject);
        self.get_figures(for_figures.iter().map(|batch| batch[0]).collect()).await;
        join_all(to_judge.iter().map(|batch| self.judge(batch))).await;
    }

    async fn judge(&self, positions: &[usize]) {
        let Ok(permit) = self.server.judges.acquire().await else { return };
        if self.cancel.is_cancelled() {
            return;
        }
        let jobs: Vec<Job> = positions.iter().map(|position| self.jobs[*position].clone()).collect();
        let cancel = self.cancel.clone();
        let task = spawn_blocking(move || build::run_alike(&Vec::from_iter(&jobs), &cancel));
        let builds = task.await.unwrap_or_else(|_| vec![Err(panicked()); positions.len()]);
        drop(permit);
        self.record(|compiles| {
            positions.iter().zip(builds).for_each(|(position, build)| self.put(compiles, *position, build))
        })
        .await;
    }
}
