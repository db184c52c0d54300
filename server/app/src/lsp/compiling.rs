//! Compiles a saved document in the background. A newer save cancels an older one.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use cuda_lsp_analysis::kernels::demangle;
use cuda_lsp_model::{Arch, Figures, words};
use cuda_lsp_toolchain::compile::{Failure, Job};
use cuda_lsp_toolchain::process::Cancel;

use super::document::{Compiles, Document};
use super::inputs::Inputs;
use super::server::{Server, lock};
use crate::project::build::{self, Build};
use crate::project::files::read_source;
use crate::project::results::{Outcome, builds};

/// A change of branch reaches us as several messages in any order, and a save may follow them.
const SETTLING: Duration = Duration::from_millis(300);

/// One save's compiles.
struct Generation {
    server: Arc<Server>,
    document: Arc<Document>,
    cancel: Cancel,
    /// With no outcomes.
    start: Arc<Compiles>,
}

impl Server {
    /// Queues the work and returns.
    pub fn compile(self: &Arc<Self>, document: Arc<Document>) {
        let (server, cancel) = (self.clone(), Cancel::default());
        {
            let mut state = lock(&document.state);
            std::mem::replace(&mut state.compiling, cancel.clone()).cancel();
            state.requirements = Arc::default();
        }
        tokio::spawn(async move {
            let Some((start, jobs)) = server.prepare(&document).await else { return };
            if cancel.is_cancelled() {
                return;
            }
            lock(&document.state).inputs = Some(start.inputs.clone());
            let generation = Generation { server, document, cancel, start: start.into() };
            generation.run(jobs).await;
        });
    }

    /// Compiles again if the disk or the settings turn out to have changed, as they do without a save when a branch is
    /// checked out. Queues the work and returns.
    pub fn compile_if_outdated(self: &Arc<Self>, document: Arc<Document>) {
        let server = self.clone();
        let look = {
            let mut state = lock(&document.state);
            state.looks += 1;
            state.looks
        };
        tokio::spawn(async move {
            tokio::time::sleep(SETTLING).await;
            let is_wanted = || {
                let state = lock(&document.state);
                state.looks == look && !state.is_closed
            };
            if !is_wanted() {
                return;
            }
            let Some(view) = document.view(&server).await else { return };
            let open = server.open_paths();
            let reading = tokio::task::spawn_blocking(move || Inputs::read(&view.workspace, &view.checked, &open));
            let Ok(now) = reading.await else { return };
            let then = lock(&document.state).inputs.clone();
            if is_wanted() && then.is_none_or(|then| then.are_outdated_by(&now)) {
                server.compile(document);
            }
        });
    }

    async fn prepare(self: &Arc<Self>, document: &Arc<Document>) -> Option<(Compiles, Vec<Job>)> {
        let (server, view) = (self.clone(), document.view(self).await?);
        let prepare = move || {
            let (mut plan, path) = (view.workspace.plan(&view.checked), &view.checked.source.path);
            // No toolkit can do any of it, which concerns other files too.
            if plan.jobs.is_empty() {
                plan.gaps.iter().for_each(|gap| server.tell_once(gap.clone()));
            }
            // The compiler reads the disk, which an edit or another encoding can set apart from the buffer.
            let inputs = Inputs::read(&view.workspace, &view.checked, &server.open_paths());
            let on_disk = inputs.on_disk(path);
            if on_disk.is_none() && !plan.jobs.is_empty() {
                plan.jobs.clear();
                plan.gaps.push(match read_source(path) {
                    Err(error) if path.exists() => format!("It is not compiled: {error}."),
                    _ => "It is compiled once it is saved.".to_owned(),
                });
            }
            (
                Compiles {
                    source: on_disk.unwrap_or_else(|| view.checked.source.clone()),
                    inputs: inputs.into(),
                    outcomes: Vec::new(),
                    running: plan.jobs.len(),
                    gaps: plan.gaps,
                    before: figures(view.compiles.as_deref()).into(),
                },
                plan.jobs,
            )
        };
        tokio::task::spawn_blocking(prepare).await.ok()
    }
}

/// The figures to compare the next compile with. One that failed keeps those before it.
fn figures(compiles: Option<&Compiles>) -> HashMap<(String, Arch), Figures> {
    let builds = compiles.iter().flat_map(|compiles| builds(&compiles.outcomes));
    let functions = builds.flat_map(|(job, build)| {
        build.compilation.functions.iter().map(|function| ((demangle(&function.mangled), job.arch), function.total()))
    });
    let figures: HashMap<_, _> = functions.collect();
    compiles.filter(|_| figures.is_empty()).map_or(figures, |compiles| (*compiles.before).clone())
}

impl Generation {
    async fn run(self, jobs: Vec<Job>) {
        if jobs.is_empty() {
            let has_news = !self.start.gaps.is_empty() || lock(&self.document.state).compiles.is_some();
            return if has_news {
                self.record(None, 0).await
            };
        }
        let name = self.document.path.file_name().unwrap_or_default().display();
        let _progress =
            self.server.progress("Compiling", format!("{name} for {}", words::and(jobs.iter().map(|job| job.arch))));
        // The semaphore is fair, so the first architecture starts first.
        futures::future::join_all(jobs.into_iter().enumerate().map(|(position, job)| self.run_one(position, job)))
            .await;
    }

    async fn run_one(&self, position: usize, job: Job) {
        let Ok(permit) = self.server.compilers.acquire().await else { return };
        if self.cancel.is_cancelled() {
            return;
        }
        let (send_figures, figures) = tokio::sync::oneshot::channel();
        let (running, cancel) = (job.clone(), self.cancel.clone());
        let task = tokio::task::spawn_blocking(move || {
            build::run(&running, &cancel, |build: &Build| drop(send_figures.send(build.clone())))
        });
        if let Ok(build) = figures.await {
            self.record(Some((position, Outcome { job: job.clone(), build: Ok(build.into()) })), 0).await;
        }
        let build = task
            .await
            .unwrap_or(Err(Failure::Other("cuda-lsp failed on the compiler's output. Its log says where.".to_owned())));
        drop(permit);
        self.record(Some((position, Outcome { job, build: build.map(Arc::new) })), 1).await;
    }

    /// The first outcome of a save replaces all those of the save before.
    async fn record(&self, outcome: Option<(usize, Outcome)>, jobs_ended: usize) {
        {
            let mut state = lock(&self.document.state);
            if self.cancel.is_cancelled() {
                return;
            }
            let ours = state.compiles.as_deref().filter(|compiles| Arc::ptr_eq(&compiles.before, &self.start.before));
            let mut compiles = ours.unwrap_or(&self.start).clone();
            if let Some((position, outcome)) = outcome {
                compiles.outcomes.retain(|known| known.job.arch != outcome.job.arch);
                compiles.outcomes.insert(position.min(compiles.outcomes.len()), outcome);
            }
            compiles.running -= jobs_ended;
            state.compiles = Some(compiles.into());
        }
        self.server.publish(&self.document).await;
        self.server.refresh_lenses();
    }
}
