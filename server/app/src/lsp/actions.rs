//! `textDocument/codeAction`.

use std::collections::HashMap;

use cuda_lsp_analysis::kernels::base_name;
use cuda_lsp_model::{Edit, Span};
use tower_lsp::lsp_types::{
    CodeAction, CodeActionKind, CodeActionOrCommand, DocumentChanges, OneOf, OptionalVersionedTextDocumentIdentifier,
    Range, TextDocumentEdit, TextEdit, WorkspaceEdit,
};

use super::buffer::HALF_CHARACTER;
use super::commands;
use super::diagnostics::full_diagnostic;
use super::document::{OUT_OF_STEP, View};
use crate::project::fixing::mechanical_edits;
use crate::project::kind::Kind;

pub const FIX_ALL: &str = "source.fixAll.cuda-lsp";
/// The actions on a kernel. Editors show this kind under the light bulb.
pub const LOOK: &str = "refactor.cuda-lsp";
const MOST_FINDINGS: usize = 50;

/// The error says why the edits cannot be offered.
pub fn workspace_edit(view: &View, edits: &[Edit]) -> Result<WorkspaceEdit, String> {
    if view.editor.takes_versions {
        return versioned_edit(view, edits);
    }
    Ok(WorkspaceEdit::new(HashMap::from([(view.uri.clone(), text_edits(view, edits)?)])))
}

/// With the version, so that the editor refuses it once the text has moved on.
pub fn versioned_edit(view: &View, edits: &[Edit]) -> Result<WorkspaceEdit, String> {
    let text_document = OptionalVersionedTextDocumentIdentifier::new(view.uri.clone(), view.version);
    let edits = text_edits(view, edits)?.into_iter().map(OneOf::Left).collect();
    let changes = DocumentChanges::Edits(vec![TextDocumentEdit { text_document, edits }]);
    Ok(WorkspaceEdit { document_changes: Some(changes), ..WorkspaceEdit::default() })
}

fn text_edits(view: &View, edits: &[Edit]) -> Result<Vec<TextEdit>, String> {
    if !view.is_in_step {
        return Err(OUT_OF_STEP.to_owned());
    }
    if edits.iter().any(|edit| edit.text.contains(HALF_CHARACTER)) {
        return Err("The edit would copy a broken character.".to_owned());
    }
    Ok(view.positions().edits(edits))
}

pub fn within(view: &View, range: Range, only: Option<Vec<CodeActionKind>>) -> Vec<CodeActionOrCommand> {
    let positions = view.positions();
    let wanted = positions.span(range);
    let touches = |span: &Span| span.start <= wanted.end && wanted.start <= span.end;
    let action = |title: String, kind: &'static str| CodeAction {
        title,
        kind: Some(CodeActionKind::new(kind)),
        ..CodeAction::default()
    };
    let mut actions = Vec::new();
    for finding in view.results.findings.iter().filter(|finding| touches(&finding.span)).take(MOST_FINDINGS) {
        for fix in &finding.fixes {
            let Ok(edit) = workspace_edit(view, &fix.edits) else { continue };
            actions.push(CodeAction {
                diagnostics: Some(vec![full_diagnostic(view, &positions, finding)]),
                edit: Some(edit),
                is_preferred: Some(fix.mechanical),
                ..action(fix.title.clone(), "quickfix")
            });
        }
    }
    let all = mechanical_edits(&view.results.findings);
    if !all.is_empty()
        && let Ok(edit) = workspace_edit(view, &all)
    {
        actions.push(CodeAction { edit: Some(edit), ..action("Apply every safe CUDA migration".to_owned(), FIX_ALL) });
    }
    let lines = view.checked.source.lines();
    let on_line =
        view.results.kernels.iter().filter(|kernel| lines.line_of(kernel.span.start) == lines.line_of(wanted.start));
    for instance in on_line
        .map(|kernel| kernel.worst())
        .filter(|instance| instance.toolkit.is_some() && instance.compiled.is_kernel)
        .take(4)
    {
        let name = base_name(&instance.name);
        let offers = [
            (format!("Show the SASS of {name}"), commands::SHOW_SASS),
            (format!("Show the PTX of {name}"), commands::SHOW_PTX),
            (format!("Tune the launch bounds of {name}"), commands::TUNE),
        ];
        for (title, command) in offers.into_iter().take(if view.checked.kind == Kind::Ptx { 1 } else { 3 }) {
            actions.push(CodeAction {
                command: Some(commands::command(&title, command, view, Some(instance))),
                ..action(title, LOOK)
            });
        }
    }
    let is_asked = |action: &CodeAction| {
        only.as_ref().is_none_or(|kinds| {
            kinds.iter().any(|kind| action.kind.as_ref().is_some_and(|own| own.as_str().starts_with(kind.as_str())))
        })
    };
    actions.into_iter().filter(is_asked).map(Into::into).collect()
}
