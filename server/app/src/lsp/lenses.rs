//! `textDocument/codeLens`.

use std::sync::OnceLock;

use cuda_lsp_analysis::kernels::{Instance, lens};
use cuda_lsp_analysis::requires::{Requirements, whole_matrix};
use tower_lsp::lsp_types::{CodeLens, Range};

use super::commands;
use super::document::View;
use crate::project::check::Report;

/// With more architectures than this, a lens shows the first and the worst, and hover the rest.
const MOST_ARCHS: usize = 2;

/// The summary, then one line for each bound. `None` if nothing limits the file.
pub fn requirements(view: &View) -> Option<String> {
    let whole = whole_matrix(view.workspace.index.releases());
    let obstacles = view
        .workspace
        .obstacles(&view.checked, &whole)
        .ok()
        .filter(|_| matches!(view.checked.report, Report::Cuda(_)))?;
    let found = Requirements::of(&whole, &obstacles);
    let bounds = found.bounds.iter().map(|(bound, by)| {
        format!("\nLine {}: `{}` {bound}.", view.checked.source.lines().line_of(by.place.start) + 1, by.what)
    });
    (!found.bounds.is_empty()).then(|| found.summary() + &bounds.collect::<String>())
}

pub fn of(view: &View, known_requirements: &OnceLock<Option<String>>) -> Vec<CodeLens> {
    let (positions, mut lenses) = (view.positions(), Vec::new());
    if let Some(summary) =
        known_requirements.get_or_init(|| requirements(view)).as_ref().and_then(|text| text.lines().next())
    {
        let command = commands::command(&format!("Supports {summary}"), commands::REQUIRES, view, None);
        lenses.push(CodeLens { range: Range::default(), command: Some(command), data: None });
    }
    let before =
        |instance: &Instance| view.compiles.as_ref()?.before.get(&(instance.name.clone(), instance.arch)).copied();
    for kernel in &view.results.kernels {
        let mut archs = kernel.archs();
        if archs.len() > MOST_ARCHS {
            archs = vec![archs[0], kernel.worst().arch];
            archs.dedup();
        }
        for (arch, title) in archs.into_iter().filter_map(|arch| Some((arch, lens(kernel, arch, before)?))) {
            let instance = kernel.worst_on(arch);
            lenses.push(CodeLens {
                range: positions.range(&kernel.span),
                command: Some(commands::command(&title, commands::REPORT, view, instance)),
                data: None,
            });
        }
    }
    lenses
}
