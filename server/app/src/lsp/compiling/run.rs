//! The plan of one save's compiles, and how their results reach the document.

use std::path::Path;
use std::sync::Arc;

use cuda_lsp_project::Workspace;
use cuda_lsp_project::build::Build;
use cuda_lsp_project::check::Checked;
use cuda_lsp_project::files::read_source;
use cuda_lsp_project::judging::{Judges, join_passes};
use cuda_lsp_project::results::Outcome;
use cuda_lsp_toolchain::compile::{Failure, Job};
use cuda_lsp_toolchain::process::Cancel;
use cuda_lsp_toolchain::toolkit::none_found;

use crate::lsp::compiles::Compiles;
use crate::lsp::document::Document;
use crate::lsp::editor::Ability;
use crate::lsp::history::History;
use crate::lsp::inputs::Inputs;
use crate::lsp::locking::lock;
use crate::lsp::publishing::publish;
use crate::lsp::server::Server;
use crate::lsp::view::View;

/// The compiles of one save.
pub struct Run {
    pub server: Arc<Server>,
    pub document: Arc<Document>,
    pub cancel: Cancel,
    pub jobs: Vec<Job>,
    pub workspace: Arc<Workspace>,
    pub checked: Arc<Checked>,
    /// With no outcomes yet.
    pub start: Compiles,
}

fn why_unread(path: &Path) -> String {
    match read_source(path) {
        Err(error) if path.exists() => format!("It is not compiled: {error}."),
        _ => "It is compiled once it is saved.".to_owned(),
    }
}

pub fn panicked() -> Failure {
    Failure::Other("cuda-lsp failed on the compiler's output. Its log says where.".to_owned())
}

impl Run {
    pub fn plan(server: Arc<Server>, document: Arc<Document>, cancel: Cancel, view: &View) -> Self {
        let mut plan = view.workspace.plan_with_judges(&view.checked, Judges::Ends);
        join_passes(&mut plan.jobs, false);
        plan.jobs.iter_mut().for_each(|job| job.is_in_background = !job.is_for_figures);
        // No toolkit can do any of it, which concerns other files too.
        if plan.jobs.is_empty() {
            let is_offered = |gap: &String| view.editor.can(Ability::TOOLKIT_OFFER) && *gap == none_found();
            plan.gaps.iter().filter(|gap| !is_offered(gap)).for_each(|gap| server.tell_once(gap.clone()));
        }
        // The compiler reads the disk, which an edit or another encoding can set apart from the buffer.
        let inputs = Inputs::read(&view.workspace, &view.checked, &server.open_paths());
        let on_disk = inputs.on_disk(&document.path);
        if on_disk.is_none() && !plan.jobs.is_empty() {
            plan.jobs.clear();
            plan.gaps.push(why_unread(&document.path));
        }
        let start = Compiles {
            source: on_disk.unwrap_or_else(|| view.checked.source.clone()),
            inputs: inputs.into(),
            outcomes: Vec::new(),
            running: plan.jobs.iter().filter(|job| job.is_for_figures).count(),
            gaps: plan.gaps,
            earlier_figures: view.compiles.as_deref().map(Compiles::latest_figures).unwrap_or_default(),
        };
        let (workspace, checked) = (view.workspace.clone(), view.checked.clone());
        Self { server, document, cancel, jobs: plan.jobs, workspace, checked, start }
    }

    /// `None` once a newer save has taken over.
    pub fn with_history<T>(&self, work: impl FnOnce(&mut History) -> T) -> Option<T> {
        let mut compiling = lock(&self.document.compiling);
        (!self.cancel.is_cancelled()).then(|| work(&mut compiling.history))
    }

    pub fn put(&self, compiles: &mut Compiles, position: usize, build: Result<Build, Failure>) {
        let job = self.jobs[position].clone();
        compiles.outcomes.retain(|known| known.job.key() != job.key());
        compiles.outcomes.insert(position.min(compiles.outcomes.len()), Outcome { job, build: build.map(Arc::new) });
    }

    /// The first record of a save replaces all the results of the save before.
    pub async fn record(&self, update: impl FnOnce(&mut Compiles)) {
        {
            let mut compiling = lock(&self.document.compiling);
            if self.cancel.is_cancelled() {
                return;
            }
            let mut compiles = match compiling.results.as_deref() {
                Some(ours) if Arc::ptr_eq(&ours.inputs, &self.start.inputs) => ours.clone(),
                _ => self.start.clone(),
            };
            update(&mut compiles);
            compiling.results = Some(compiles.into());
            compiling.is_starting = false;
        }
        self.document.has_new_results.notify_waiters();
        publish(&self.server, &self.document).await;
        self.server.refresh_lenses();
    }
}
