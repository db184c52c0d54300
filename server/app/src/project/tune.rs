//! What a kernel's figures would be at each register limit at which its occupancy steps.

use cuda_lsp_analysis::kernels::{BoundsSite, Instance, base_name, demangle};
use cuda_lsp_model::hardware::{Demand, Hardware, MOST_REGISTERS};
use cuda_lsp_model::{Compiled, Edit, Span, apply_edits};
use cuda_lsp_toolchain::compile::{Failure, Job};
use cuda_lsp_toolchain::process::Cancel;
use rayon::prelude::*;
use serde::Serialize;

use super::build;
use super::check::{Checked, Report};

#[derive(Clone, Debug, Serialize)]
pub struct Row {
    /// The arguments of `__launch_bounds__`. None for the kernel as it is.
    pub bounds: Option<[u32; 2]>,
    pub registers: u32,
    pub spill_stores: u32,
    pub spill_loads: u32,
    pub stack: u32,
    pub occupancy: f64,
}

impl Row {
    fn of(instance: &Instance, bounds: Option<[u32; 2]>) -> Self {
        let figures = instance.compiled.figures;
        let occupancy = instance.occupancy().map_or(0.0, |found| found.fraction);
        Self {
            bounds,
            registers: figures.registers,
            spill_stores: figures.spill_stores,
            spill_loads: figures.spill_loads,
            stack: figures.stack,
            occupancy,
        }
    }

    pub fn label(&self) -> String {
        self.bounds.map_or("as it is".to_owned(), bounds_text)
    }
}

fn bounds_text([threads, blocks]: [u32; 2]) -> String {
    format!("__launch_bounds__({threads}, {blocks})")
}

/// The kernel as it is, then one row for each count of blocks that gives other figures.
pub fn rows(
    checked: &Checked,
    name: &Span,
    job: &Job,
    instance: &Instance,
    cancel: &Cancel,
) -> Result<Vec<Row>, Failure> {
    let hardware = Hardware::of(instance.arch)
        .ok_or_else(|| Failure::Other(format!("We do not know the limits of {}.", instance.arch)))?;
    let (_, artifacts) = build::with_artifacts(job, cancel)?;
    let (demand, figures) = (instance.demand(), instance.compiled.figures);
    // A kernel that spills, or that is held back already, may do better with more registers.
    let is_held = figures.spills() || instance.compiled.most_threads.is_some();
    let start = Demand { registers: if is_held { MOST_REGISTERS } else { demand.registers }, ..demand };
    let steps = hardware.register_steps(start).into_iter().map(|(_, occupancy)| occupancy.blocks);
    let counts: Vec<u32> = is_held
        .then(|| hardware.occupancy(start).blocks)
        .into_iter()
        .chain(steps)
        .filter(|blocks| *blocks > 0)
        .collect();
    let row = |blocks: &u32| {
        let compiled = match from_source(checked, name, job, instance, [instance.threads, *blocks], cancel) {
            Some(compiled) => compiled,
            None => job.with_bounds(&artifacts.ptx, &instance.compiled.mangled, instance.threads, *blocks, cancel)?,
        };
        Ok(Row::of(&Instance { compiled, ..instance.clone() }, Some([instance.threads, *blocks])))
    };
    let mut rows: Vec<Row> = counts.par_iter().map(row).collect::<Result<_, Failure>>()?;
    rows.dedup_by_key(|row| (row.registers, row.spill_stores, row.spill_loads));
    rows.insert(0, Row::of(instance, None));
    Ok(rows)
}

/// Bounds also steer the compiler before ptxas, so only a compile of the edited text gives a row that comes true.
fn from_source(
    checked: &Checked,
    name: &Span,
    job: &Job,
    instance: &Instance,
    bounds: [u32; 2],
    cancel: &Cancel,
) -> Option<Compiled> {
    let edited = apply_edits(&checked.source.text, &[bounds_edit(checked, name, instance, bounds).ok()?]);
    let (compilation, _) =
        job.with_file_changed(&checked.source.path, edited.as_bytes()).ok()?.job.compile(cancel).ok()?;
    compilation
        .functions
        .into_iter()
        .find(|function| demangle(&function.mangled) == instance.name && function.most_threads == Some(bounds[0]))
}

/// Writes launch bounds on the kernel whose name stands at `name`.
pub fn bounds_edit(checked: &Checked, name: &Span, instance: &Instance, bounds: [u32; 2]) -> Result<Edit, String> {
    let sites = if let Report::Cuda(report) = &checked.report { &report.functions[..] } else { &[] };
    let site = sites.iter().find(|site| site.span.start == name.start && site.name == base_name(&instance.name));
    let by_hand = || {
        format!("The bounds of this kernel do not stand in its own text, so write `{}` by hand.", bounds_text(bounds))
    };
    let span = match site.map(|site| &site.bounds) {
        Some(BoundsSite::Absent(offset)) => *offset..*offset,
        Some(BoundsSite::Written { whole, .. }) => whole.clone(),
        _ => return Err(by_hand()),
    };
    let space = if span.is_empty() { " " } else { "" };
    Ok(Edit::replace(span, bounds_text(bounds) + space))
}
