//! `textDocument/hover`.

use cuda_lsp_analysis::hover::{Subject, render};
use cuda_lsp_analysis::{kernels, markdown, ptx};
use cuda_lsp_model::{ArchRequest, Span};
use cuda_lsp_toolchain::toolkit::header_entry;
use tower_lsp::lsp_types::{Hover, HoverContents, MarkupContent, MarkupKind, Position};

use super::ageing::OLD_NOTE;
use super::document::View;
use super::hints::arch_words;
use crate::project::check::Report;

pub fn at(view: &View, position: Position) -> Option<Hover> {
    let positions = view.positions();
    let offset = positions.offset(position);
    let (span, value) = of_kernel(view, offset).or_else(|| of_subject(view, offset))?;
    Some(Hover {
        contents: HoverContents::Markup(MarkupContent { kind: MarkupKind::Markdown, value }),
        range: Some(positions.range(&span)),
    })
}

fn of_kernel(view: &View, offset: usize) -> Option<(Span, String)> {
    let here: Vec<_> = view.results.kernels.iter().filter(|kernel| kernel.span.contains(&offset)).take(4).collect();
    let mut paragraphs = Vec::new();
    if here.iter().any(|kernel| view.is_kernel_old(kernel)) {
        paragraphs.push(format!("**{OLD_NOTE}**"));
    }
    paragraphs.extend(here.iter().map(|kernel| kernels::hover(kernel)));
    paragraphs.extend(view.checked.setup.flags.caveat().map(str::to_owned));
    Some((here.first()?.span.clone(), paragraphs.join("\n\n")))
}

fn of_subject(view: &View, offset: usize) -> Option<(Span, String)> {
    let matrix = &view.checked.setup.matrix;
    let (span, subject) = match &view.checked.report {
        Report::Ptx(module) => return ptx::hover(module, view.text(), offset, matrix),
        Report::Archs(archs) => archs
            .iter()
            .find(|(_, span)| span.contains(&offset))
            .map(|(request, span)| (span.clone(), Subject::Arch(*request)))?,
        Report::Cuda(report) => {
            let line = view.checked.source.lines().span(view.checked.source.lines().line_of(offset));
            let arch = || {
                arch_words(view.text(), line)
                    .find(|(_, span)| span.contains(&offset))
                    .map(|(arch, span)| (span, Subject::Arch(ArchRequest::One(arch))))
            };
            report
                .subjects
                .iter()
                .filter(|(span, _)| span.contains(&offset))
                .min_by_key(|(span, _)| span.len())
                .cloned()
                .or_else(arch)?
        }
        Report::Nothing => return None,
    };
    let text = render(&subject, matrix, &view.workspace.index)?;
    Some((span, from_headers(view, &subject).map_or(text.clone(), |own| format!("{own}\n\n---\n\n{text}"))))
}

/// The declaration and description in the user's own toolkit.
fn from_headers(view: &View, subject: &Subject) -> Option<String> {
    let Subject::Api(name) = subject else { return None };
    let (entry, chosen) = (view.workspace.index.get(name)?, view.checked.setup.toolkit(&view.workspace).ok().flatten());
    let mut toolkits = chosen
        .iter()
        .chain(&view.workspace.toolkits().found)
        .filter(|toolkit| entry.status_at(toolkit.release).is_present());
    let found = toolkits.find_map(|toolkit| header_entry(toolkit.include.as_ref()?, entry))?;
    let parts = [
        found.declaration.map(|text| markdown::block("cpp", &text)),
        found.description.map(|text| markdown::escape(&text)),
    ];
    Some(parts.into_iter().flatten().collect::<Vec<_>>().join("\n\n")).filter(|text| !text.is_empty())
}
