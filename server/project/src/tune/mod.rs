//! What a kernel's figures would be at each register limit at which its occupancy steps, and the edit that sets one.

mod bounds;
mod defaults;
mod trial;
mod uses;

use cuda_lsp_analysis::kernels::{Instance, demangle};
use cuda_lsp_model::hardware::{Demand, Hardware, MOST_REGISTERS};
use cuda_lsp_model::{Compiled, Edit, Span};
use cuda_lsp_toolchain::compile::{Failure, Job};
use cuda_lsp_toolchain::process::Cancel;
use rayon::prelude::*;
use serde::Serialize;

use super::check::Checked;
use super::{Workspace, build};
use bounds::Bounds;
pub use trial::{Approval, Trial};

/// Spills and stack include the functions that the kernel calls.
#[derive(Clone, Debug, Serialize)]
pub struct Row {
    /// The values of the arguments of `__launch_bounds__`. None for the kernel as it is.
    pub bounds: Option<[u32; 2]>,
    pub registers: u32,
    pub spill_stores: u32,
    pub spill_loads: u32,
    pub stack: u32,
    pub occupancy: f64,
    /// The bounds as they would be written.
    #[serde(skip)]
    pub label: String,
    /// Why the edit is refused, or the edit. Only [`rows_with_edits`] fills it.
    #[serde(skip)]
    pub edit: Option<Result<Edit, String>>,
    /// What the edited text compiled to, so that a trial need not compile it again.
    #[serde(skip)]
    functions: Option<Vec<Compiled>>,
}

impl Row {
    fn of(instance: &Instance) -> Self {
        let figures = instance.compiled.total();
        Self {
            bounds: None,
            registers: figures.registers,
            spill_stores: figures.spill_stores,
            spill_loads: figures.spill_loads,
            stack: figures.stack,
            occupancy: instance.occupancy().map_or(0.0, |found| found.fraction),
            label: "as it is".to_owned(),
            edit: None,
            functions: None,
        }
    }
}

/// The kernel as it is, then one row for each count of blocks that gives other figures. Its name stands at `name`.
pub fn rows(
    checked: &Checked,
    name: &Span,
    job: &Job,
    instance: &Instance,
    cancel: &Cancel,
) -> Result<Vec<Row>, Failure> {
    let bounds = Bounds::of(checked, name, instance);
    let (_, artifacts) = build::with_artifacts(job, cancel)?;
    let row = |blocks: &u32| {
        // Bounds also steer the compiler before ptxas, so only a compile of the edited text gives a row that comes true.
        let _file = crate::log::about(&checked.source.path);
        let functions = match bounds.edit(*blocks).map(|edit| bounds.compile(job, &edit, checked.files_read(), cancel))
        {
            Some(Ok(compilation)) if compilation.errors.is_empty() => Some(compilation.functions),
            // Such as with `-rdc`, where a function that it calls needs more registers.
            Some(Ok(_)) => return Ok(None),
            Some(Err(Failure::Cancelled)) => return Err(Failure::Cancelled),
            Some(Err(_)) | None => None,
        };
        let is_edited = |function: &&Compiled| {
            function.least_blocks == Some(*blocks) && demangle(&function.mangled) == instance.name
        };
        let compiled = match functions.iter().flatten().find(is_edited) {
            Some(compiled) => compiled.clone(),
            None => job.with_bounds(&artifacts.ptx, &instance.compiled.mangled, bounds.threads, *blocks, cancel)?,
        };
        let row = Row::of(&Instance { compiled, ..instance.clone() });
        Ok(Some(Row { bounds: Some([bounds.threads, *blocks]), label: bounds.label(*blocks), functions, ..row }))
    };
    let rows: Vec<Option<Row>> =
        block_counts(instance, bounds.threads)?.par_iter().map(row).collect::<Result<_, _>>()?;
    let mut rows: Vec<Row> = rows.into_iter().flatten().collect();
    rows.dedup_by_key(|row| (row.registers, row.spill_stores, row.spill_loads));
    rows.insert(0, Row::of(instance));
    Ok(rows)
}

/// Each count of blocks of `threads` that another register limit lets a multiprocessor hold.
fn block_counts(instance: &Instance, threads: u32) -> Result<Vec<u32>, Failure> {
    let hardware = Hardware::of(instance.arch)
        .ok_or_else(|| Failure::Other(format!("We do not know the limits of {}.", instance.arch)))?;
    let mut demand = Demand { threads, ..instance.demand() };
    let mut counts = Vec::new();
    // A kernel that spills, or that is held back already, may do better with more registers.
    if instance.compiled.total().spills() || instance.compiled.most_threads.is_some() {
        demand.registers = MOST_REGISTERS;
        counts.push(hardware.occupancy(demand).blocks);
    }
    counts.extend(hardware.register_steps(demand).into_iter().map(|(_, occupancy)| occupancy.blocks));
    counts.retain(|blocks| *blocks > 0);
    Ok(counts)
}

/// For an editor, which applies a row without asking again: each has been through its [`Trial`].
pub fn rows_with_edits(
    workspace: &Workspace,
    checked: &Checked,
    name: &Span,
    job: &Job,
    instance: &Instance,
    cancel: &Cancel,
) -> Result<Vec<Row>, Failure> {
    let mut rows = rows(checked, name, job, instance, cancel)?;
    let trial = Trial::new(workspace, checked, name, instance, cancel);
    rows.par_iter_mut().filter(|row| row.bounds.is_some()).for_each(|row| {
        let _file = crate::log::about(&checked.source.path);
        let approval = trial.as_ref().map_err(String::clone).and_then(|trial| trial.judge_row(row, job));
        row.edit = Some(approval.map(|approval| approval.edit).map_err(|reason| row.refusal(&reason)));
    });
    Ok(rows)
}

impl Row {
    pub fn refusal(&self, reason: &str) -> String {
        format!("`{}` is not written. {reason}", self.label)
    }
}

impl Trial<'_> {
    /// `job` is the compile that the row was made with.
    pub fn judge_row(&self, row: &Row, job: &Job) -> Result<Approval, String> {
        let [_, blocks] = row.bounds.ok_or("It changes nothing.")?;
        self.judge(blocks, row.functions.as_deref().map(|functions| (job, functions)))
    }
}
