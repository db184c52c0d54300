//! `textDocument/codeAction`.

use cuda_lsp_analysis::kernels::{Instance, base_name};
use cuda_lsp_model::{Span, touch};
use cuda_lsp_project::fixing::mechanical_edits;
use cuda_lsp_project::kind::Kind;
use serde_json::json;
use tower_lsp::lsp_types::{CodeAction, CodeActionKind, CodeActionOrCommand, Command, Range};

use crate::lsp::editor::Ability;
use crate::lsp::edits::{PendingEdit, workspace_edit};
use crate::lsp::view::View;
use crate::lsp::{accesses, commands, diagnostics};

const QUICK_FIX: &str = "quickfix";
const FIX_ALL: &str = "source.fixAll.cuda-lsp";
/// Editors show this kind under the light bulb.
const ON_KERNEL: &str = "refactor.cuda-lsp";
pub const KINDS: [&str; 3] = [QUICK_FIX, FIX_ALL, ON_KERNEL];

const MOST_FINDINGS: usize = 50;
const MOST_KERNELS: usize = 4;

pub fn answer(view: &View, range: Range, only: Option<Vec<CodeActionKind>>) -> Vec<CodeActionOrCommand> {
    let wanted = view.positions().span(range);
    let mut actions = quick_fixes(view, &wanted);
    // Editors ask at each move of the cursor, and a header's fixes are slow to prove.
    let asks_for_all = only.iter().flatten().any(|kind| is_within(FIX_ALL, kind));
    if view.checked.kind != Kind::Header || asks_for_all || !actions.is_empty() {
        actions.extend(fix_all(view));
    }
    for instance in kernels_on(view, view.line_of(wanted.start)).take(MOST_KERNELS) {
        actions.extend(on_kernel(view, instance));
    }
    actions.extend(draw_access(view, view.line_of(wanted.start)));
    if let Some(kinds) = only {
        actions.retain(|action| kinds.iter().any(|kind| is_of_kind(action, kind)));
    }
    match view.editor.can(Ability::ACTION_LITERALS) {
        true => actions.into_iter().map(Into::into).collect(),
        false => actions.into_iter().filter_map(|action| as_command(view, action)).map(Into::into).collect(),
    }
}

/// An edit then comes back to us, to be sent as a request.
fn as_command(view: &View, action: CodeAction) -> Option<Command> {
    let Some(edit) = action.edit else { return action.command };
    let argument = json!(PendingEdit { uri: view.uri.clone(), version: view.version, edit });
    let command = Command::new(action.title, commands::APPLY_EDIT.to_owned(), Some(vec![argument]));
    view.editor.can(Ability::APPLY_EDIT).then_some(command)
}

fn is_of_kind(action: &CodeAction, kind: &CodeActionKind) -> bool {
    action.kind.as_ref().is_some_and(|own| is_within(own.as_str(), kind))
}

/// Kinds nest at their dots.
fn is_within(own: &str, kind: &CodeActionKind) -> bool {
    own.strip_prefix(kind.as_str()).is_some_and(|rest| rest.is_empty() || rest.starts_with('.') || rest == own)
}

fn action(title: String, kind: &'static str) -> CodeAction {
    CodeAction { title, kind: Some(CodeActionKind::new(kind)), ..CodeAction::default() }
}

fn quick_fixes(view: &View, wanted: &Span) -> Vec<CodeAction> {
    let positions = view.positions();
    let mut actions = Vec::new();
    for finding in view.results.findings.iter().filter(|finding| touch(&finding.span, wanted)).take(MOST_FINDINGS) {
        for fix in finding.fixes.iter().filter(|fix| !fix.mechanical || view.is_fixing_safe()) {
            let Ok(edit) = workspace_edit(view, &fix.edits) else { continue };
            actions.push(CodeAction {
                diagnostics: Some(vec![diagnostics::of_finding(view, &positions, finding)]),
                edit: Some(edit),
                is_preferred: Some(fix.mechanical),
                ..action(fix.title.clone(), QUICK_FIX)
            });
        }
    }
    actions
}

fn fix_all(view: &View) -> Option<CodeAction> {
    let edits = mechanical_edits(&view.results.findings);
    if edits.is_empty() || !view.is_fixing_safe() {
        return None;
    }
    let edit = workspace_edit(view, &edits).ok()?;
    Some(CodeAction { edit: Some(edit), ..action("Apply every safe CUDA migration".to_owned(), FIX_ALL) })
}

/// The worst instance of each compiled kernel whose name stands on `line`.
fn kernels_on(view: &View, line: usize) -> impl Iterator<Item = &Instance> {
    let kernels = view.results.kernels.iter().filter(move |kernel| view.line_of(kernel.span.start) == line);
    kernels.map(|kernel| kernel.worst()).filter(|instance| instance.toolkit.is_some() && instance.compiled.is_kernel)
}

fn draw_access(view: &View, line: usize) -> Option<CodeAction> {
    let title = "Draw this line's memory access";
    let command =
        commands::command(title, commands::ACCESSES, view, Some(accesses::on_line(view, line).first()?.instance));
    Some(CodeAction { command: Some(commands::on_line(command, line)), ..action(title.to_owned(), ON_KERNEL) })
}

fn on_kernel(view: &View, instance: &Instance) -> Vec<CodeAction> {
    let offer = |what: &str, command: &str| {
        let title = format!("{what} of {}", base_name(&instance.name));
        let command = commands::command(&title, command, view, Some(instance));
        CodeAction { command: Some(command), ..action(title, ON_KERNEL) }
    };
    let mut actions = vec![offer("Show the SASS", commands::SHOW_SASS)];
    if view.checked.kind != Kind::Ptx {
        actions.push(offer("Show the PTX", commands::SHOW_PTX));
        actions.push(offer("Tune the launch bounds", commands::TUNE));
    }
    actions
}
