//! `textDocument/codeLens`.

use std::sync::OnceLock;

use cuda_lsp_analysis::kernels::{Instance, lens};
use cuda_lsp_analysis::requires::{Requirements, whole_matrix};
use tower_lsp::lsp_types::{CodeLens, Range};

use super::ageing::OLD_MARK;
use super::commands;
use super::document::{Supports, View};
use super::following::is_same_code;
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

fn marked(title: String, is_old: bool) -> String {
    if is_old { format!("{OLD_MARK} {title}") } else { title }
}

pub fn of(view: &View, known_requirements: &OnceLock<Supports>) -> Vec<CodeLens> {
    let (positions, mut lenses) = (view.positions(), Vec::new());
    let supports = known_requirements
        .get_or_init(|| Supports { source: view.checked.source.clone(), summary: requirements(view) });
    if let Some(summary) = supports.summary.as_ref().and_then(|text| text.lines().next()) {
        let title = marked(format!("Supports {summary}"), !is_same_code(&supports.source, &view.checked.source));
        let command = commands::command(&title, commands::REQUIRES, view, None);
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
            let title = marked(title, view.is_kernel_old(kernel));
            lenses.push(CodeLens {
                range: positions.range(&kernel.span),
                command: Some(commands::command(&title, commands::REPORT, view, instance)),
                data: None,
            });
        }
    }
    lenses
}
