//! `cuda-lsp/listing`, `pressure` and `tune`: the requests that run a tool on one kernel.

use std::sync::Arc;

use cuda_lsp_analysis::kernels::{Instance, Kernel, base_name};
use cuda_lsp_model::Span;
use cuda_lsp_toolchain::compile::sass::LineCost;
use cuda_lsp_toolchain::compile::{Failure, Job};
use cuda_lsp_toolchain::process::Cancel;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tower_lsp::jsonrpc::{Error, Result};
use tower_lsp::lsp_types::{Url, WorkspaceEdit};

use super::actions::versioned_edit;
use super::ageing::OLD_NOTE;
use super::document::View;
use super::handlers::{Handlers, failed};
use crate::project::listing::{self, Form, Listing};
use crate::project::tune::{self, Row};

/// Names a kernel by `mangled`, else by a line in it; without `arch`, its worst instance.
#[derive(Clone, Deserialize)]
pub struct KernelParams {
    pub uri: Url,
    pub mangled: Option<String>,
    /// Stands in for `mangled` and `arch` once a save has done away with them, as a new parameter does.
    pub name: Option<String>,
    pub line: Option<usize>,
    pub arch: Option<String>,
    pub form: Option<Form>,
}

pub struct Chosen {
    pub view: Arc<View>,
    job: Option<Job>,
    span: Span,
    pub instance: Instance,
}

#[derive(Serialize)]
pub struct TunedRow {
    #[serde(flatten)]
    pub row: Row,
    pub label: String,
    pub edit: Option<WorkspaceEdit>,
    /// Why there is no edit.
    pub problem: Option<String>,
}

#[derive(Serialize)]
pub struct Tuning {
    pub name: String,
    pub arch: String,
    /// That of the text which the edits are for.
    pub version: i32,
    pub rows: Vec<TunedRow>,
}

/// A listing, and how to ask for the same kernel after the next save.
#[derive(Serialize)]
pub struct KernelListing {
    #[serde(flatten)]
    pub listing: Listing,
    kernel: Value,
}

/// With its namespaces, and without template arguments.
fn without_parameters(name: &str) -> &str {
    let base = base_name(name);
    let starts = name.match_indices(base).map(|(at, _)| at + base.len());
    let mut ends = starts.filter(|end| name[*end..].starts_with(['<', '(']));
    ends.next().map_or(name, |end| &name[..end])
}

/// Stops the compiler when the request is cancelled.
struct CancelOnDrop(Cancel);

impl Drop for CancelOnDrop {
    fn drop(&mut self) {
        self.0.cancel();
    }
}

impl Handlers {
    pub async fn chosen(&self, params: &KernelParams) -> Result<Chosen> {
        let document = self.0.document(&params.uri).ok_or_else(|| failed("That file is not open."))?;
        let view = document.view(&self.0).await.ok_or_else(Error::internal_error)?;
        let is_meant = |instance: &Instance| {
            params.mangled.as_ref().is_none_or(|name| *name == instance.compiled.mangled)
                && params.arch.as_ref().is_none_or(|arch| *arch == instance.arch.to_string())
        };
        let has_name = |instance: &Instance| params.name.as_deref() == Some(without_parameters(&instance.name));
        let has_name_and_arch =
            |instance: &Instance| has_name(instance) && params.arch == Some(instance.arch.to_string());
        let those = |is_one: &dyn Fn(&Instance) -> bool| -> Vec<Kernel> {
            view.results.kernels.iter().filter_map(|kernel| kernel.only(is_one)).collect()
        };
        let mut kernels = those(&is_meant);
        if kernels.is_empty() {
            kernels = those(&has_name_and_arch);
        }
        if kernels.is_empty() {
            kernels = those(&has_name);
        }
        let is_above = |kernel: &&Kernel| {
            params.line.is_some_and(|line| view.checked.source.lines().line_of(kernel.span.start) <= line)
        };
        let kernel = kernels
            .iter()
            .rfind(is_above)
            .or(kernels.first())
            .ok_or_else(|| failed("There is no compiled kernel here. Save the file, and wait for the compiler."))?;
        let (span, instance) = (kernel.span.clone(), kernel.worst().clone());
        let job = view
            .compiles
            .iter()
            .flat_map(|compiles| &compiles.outcomes)
            .find(|outcome| outcome.job.arch == instance.arch)
            .map(|outcome| outcome.job.clone());
        Ok(Chosen { view, job, span, instance })
    }

    async fn with_compiler<T: Send + 'static>(
        &self,
        params: &KernelParams,
        title: &str,
        work: impl FnOnce(&Chosen, &Job, &Cancel) -> std::result::Result<T, Failure> + Send + 'static,
    ) -> Result<T> {
        if !self.0.is_trusted {
            return Err(failed("Nothing is compiled in a workspace that is not trusted."));
        }
        let chosen = self.chosen(params).await?;
        let job = chosen
            .job
            .clone()
            .filter(|_| chosen.view.checked.setup.compiles())
            .ok_or_else(|| failed("This needs a toolkit, and compiling switched on."))?;
        let (_progress, cancel) =
            (self.0.progress(title, base_name(&chosen.instance.name).to_owned()), CancelOnDrop(Cancel::default()));
        let running = cancel.0.clone();
        tokio::task::spawn_blocking(move || work(&chosen, &job, &running))
            .await
            .map_err(|_| Error::internal_error())?
            .map_err(failed)
    }

    pub async fn listing(&self, params: KernelParams) -> Result<KernelListing> {
        let form = params.form.unwrap_or(Form::Sass);
        self.with_compiler(&params, "Disassembling", move |Chosen { view, instance, .. }, job, cancel| {
            let compiled = view.compiles.as_ref().map_or(&view.checked.source, |compiles| &compiles.source);
            let mut listing = listing::listing(job, instance, compiled, form, cancel)?;
            listing
                .source_lines
                .iter_mut()
                .for_each(|line| *line = line.and_then(|line| Some(view.follower.line(line as usize - 1)? as u32 + 1)));
            if view.is_old {
                listing.text.insert_str(0, &format!("// {OLD_NOTE}\n"));
                listing.source_lines.insert(0, None);
            }
            let name = without_parameters(&instance.name);
            let kernel =
                json!({ "mangled": instance.compiled.mangled, "name": name, "arch": instance.arch.to_string() });
            Ok(KernelListing { listing, kernel })
        })
        .await
    }

    pub async fn pressure(&self, params: KernelParams) -> Result<Value> {
        self.with_compiler(&params, "Disassembling", |Chosen { view, instance, .. }, job, cancel| {
            // A bar in the gutter has no room to say that it is old.
            let costs = match view.is_old {
                true => Default::default(),
                false => listing::line_costs(job, instance, &view.checked.source.path, cancel)?,
            };
            let line = |(line, cost): (u32, LineCost)| {
                let line = view.follower.line((line as usize).checked_sub(1)?)? + 1;
                Some(json!({ "line": line, "live": cost.live, "spill_stores": cost.spill_stores, "spill_loads": cost.spill_loads }))
            };
            Ok(json!({ "name": instance.name, "arch": instance.arch.to_string(), "lines": costs.into_iter().filter_map(line).collect::<Vec<_>>() }))
        })
        .await
    }

    pub async fn tune(&self, params: KernelParams) -> Result<Tuning> {
        self.with_compiler(&params, "Tuning", |Chosen { view, span, instance, .. }, job, cancel| {
            if view.is_old {
                return Err(Failure::Other(
                    "The figures are old. Save the file, and wait for the compiler.".to_owned(),
                ));
            }
            let tuned = |row: Row| {
                let edit = row.edit.clone().map(|edit| edit.and_then(|edit| versioned_edit(view, &[edit])));
                TunedRow {
                    label: row.label.clone(),
                    problem: edit.clone().and_then(|edit| edit.err()),
                    edit: edit.and_then(|edit| edit.ok()),
                    row,
                }
            };
            Ok(Tuning {
                name: instance.name.clone(),
                arch: instance.arch.to_string(),
                version: view.version,
                rows: tune::rows_with_edits(&view.workspace, &view.checked, span, job, instance, cancel)?
                    .into_iter()
                    .map(tuned)
                    .collect(),
            })
        })
        .await
    }
}
