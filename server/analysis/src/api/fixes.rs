//! Fixes for the `api-` rules.

use cuda_lsp_model::api::{Entry, Library, Successor, successors};
use cuda_lsp_model::{Certainty, Edit, Fix, Release, Rule, Span};
use cuda_lsp_syntax::preprocess::Language;

use super::{ApiUse, Context};

fn is_written_here(context: &Context, usage: &ApiUse) -> bool {
    !context.facts.program.code.tokens[usage.token].is_from_macro
}

/// The macro that is certainly defined wherever the name is.
fn version_macro(context: &Context, entry: &Entry) -> Option<&'static str> {
    match entry.library {
        Library::Driver => Some("CUDA_VERSION"),
        Library::Runtime => Some("CUDART_VERSION"),
        _ => (context.facts.program.unit.options.language == Language::Cuda).then_some("CUDART_VERSION"),
    }
}

/// Offered where every release that compiles the line has the new name.
pub(super) fn rename(context: &Context, usage: &ApiUse) -> Option<Fix> {
    let Successor::Rename(new) = successors(&usage.entry.name).next()? else { return None };
    let entry = context.facts.program.unit.index.get(new)?;
    let lacking = context.facts.matrix.narrow(&usage.presence, |cell| entry.status_at(cell.release).missing());
    let is_safe = lacking.best() == Certainty::No && is_written_here(context, usage);
    // A vector type also changes the functions that take it, which may be declared elsewhere.
    let mechanical = !new.ends_with("_16a");
    is_safe.then(|| Fix {
        title: format!("Replace with {new}"),
        edits: vec![Edit::replace(usage.span.clone(), new)],
        mechanical,
    })
}

pub(super) fn guard(context: &Context, usage: &ApiUse, rule: Rule) -> Option<Fix> {
    let name = version_macro(context, usage.entry)?;
    let condition = match rule {
        Rule::ApiRemoved => format!("{name} < {}", usage.entry.removed()?.macro_value()),
        _ => format!("{name} >= {}", usage.entry.introduced()?.macro_value()),
    };
    version_guard(context, &usage.span, &condition)
}

/// Leaves the other cells without the statement, so it is never applied unasked.
pub(crate) fn version_guard(context: &Context, span: &Span, condition: &str) -> Option<Fix> {
    let written = (context.written)();
    let edits = written.guard(written.statement(span.start)?, condition, None);
    Some(Fix { title: format!("Wrap in #if {condition}"), edits, mechanical: false })
}

/// The call as releases from `changed` on take it, beside the old one if the range needs both.
pub(super) fn rewrite(context: &Context, usage: &ApiUse, changed: Release) -> Option<Fix> {
    let (facts, written) = (context.facts, (context.written)());
    let text = facts.text();
    let (call, arguments) = written.call(usage.span.start).filter(|_| is_written_here(context, usage))?;
    let template = successors(&usage.entry.name).find_map(|successor| match successor {
        Successor::Rewrite { arguments: count, call } if count == arguments.len() => Some(call),
        _ => None,
    })?;
    let arguments: Vec<&str> = arguments.into_iter().map(|span| &text[span]).collect();
    let new_call = fill(template, &usage.entry.name, &arguments, facts.program.unit.options.language)?;
    let title = format!("Rewrite the call for CUDA {changed}");
    if !facts.matrix.narrow(&usage.presence, |cell| cell.release < changed).is_possible() {
        return Some(Fix {
            title,
            edits: vec![Edit::replace(call, new_call)],
            mechanical: !new_call_hides_bytes(&arguments),
        });
    }
    let statement = written.statement(call.start).filter(|statement| statement.end >= call.end)?;
    let new_statement = [&text[statement.start..call.start], &new_call, &text[call.end..statement.end]].concat();
    let condition = format!("{} >= {}", version_macro(context, usage.entry)?, changed.macro_value());
    Some(Fix { title, edits: written.guard(statement, &condition, Some(&new_statement)), mechanical: true })
}

/// A `?` may stand for a byte that is not UTF-8, which a replacement would lose.
fn new_call_hides_bytes(arguments: &[&str]) -> bool {
    arguments.iter().any(|argument| argument.contains('?') && argument.contains(['"', '/']))
}

/// `None` if an argument with an effect would be repeated or dropped.
fn fill(template: &str, name: &str, arguments: &[&str], language: Language) -> Option<String> {
    let is_plain =
        |argument: &str| !argument.contains(['(', '=']) && !argument.contains("++") && !argument.contains("--");
    let is_null = |argument: &str| matches!(argument, "0" | "NULL" | "nullptr");
    let keeps_meaning = arguments.iter().enumerate().all(|(position, argument)| {
        match template.matches(&format!("${position}")).count() {
            0 => is_null(argument),
            1 => true,
            _ => is_plain(argument),
        }
    });
    let mut template = template.replace("$name", name);
    if let Some((before, literal)) = template.split_once('@') {
        let (record, rest) = literal.split_once('{')?;
        let tag = if record.starts_with("cuda") { "struct " } else { "" };
        template = match language {
            Language::C => format!("{before}({tag}{record}){{{rest}"),
            _ => format!("{before}{record}{{{rest}"),
        };
    }
    let mut pieces = template.split('$');
    let mut call = pieces.next()?.to_owned();
    for piece in pieces {
        call.extend([arguments[piece[..1].parse::<usize>().ok()?], &piece[1..]]);
    }
    keeps_meaning.then_some(call)
}
