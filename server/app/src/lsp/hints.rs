//! `textDocument/inlayHint`.

use std::sync::LazyLock;

use cuda_lsp_analysis::kernels::demangle;
use cuda_lsp_model::{Arch, ArchRequest, Span};
use regex::Regex;
use tower_lsp::lsp_types::{InlayHint, InlayHintLabel, Range};

use super::document::View;
use crate::project::check::Report;
use crate::project::settings::InlayHints;

const LONGEST_NAME: usize = 60;

/// Each `sm_80` or `compute_90a` in `span`.
pub fn arch_words(text: &str, span: Span) -> impl Iterator<Item = (Arch, Span)> {
    static WORD: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"(?-u)\b(?:sm|compute)_\d{2,3}[af]?\b").expect("a valid pattern"));
    WORD.find_iter(&text[span.clone()])
        .filter_map(move |word| Some((word.as_str().parse().ok()?, span.start + word.start()..span.start + word.end())))
}

pub fn within(view: &View, range: Range) -> Vec<InlayHint> {
    let (mode, positions) =
        (view.checked.setup.setting(|layer| layer.inlay_hints).unwrap_or_default(), view.positions());
    let wanted = positions.span(range);
    let generation = |(arch, span): (Arch, Span)| Some((span.end, arch.generation()?.to_owned()));
    let mut hints: Vec<(usize, String)> = match &view.checked.report {
        _ if mode == InlayHints::Off || wanted.end < wanted.start => Vec::new(),
        Report::Cuda(report) => {
            let own = report
                .hints
                .iter()
                .filter(|hint| !hint.is_plain || mode == InlayHints::All)
                .map(|hint| (hint.span.end, hint.label.clone()));
            own.chain(arch_words(view.text(), wanted.clone()).filter_map(generation)).collect()
        }
        Report::Ptx(module) => {
            let mangled = module
                .functions
                .iter()
                .map(|function| function.name)
                .filter(|name| wanted.contains(&(name.end as usize)) && name.of(view.text()).starts_with("_Z"));
            let names = mangled.map(|name| {
                (
                    name.end as usize,
                    demangle(name.of(view.text()))
                        .split('(')
                        .next()
                        .unwrap_or("")
                        .chars()
                        .take(LONGEST_NAME)
                        .collect::<String>(),
                )
            });
            names
                .filter(|(_, name)| !name.is_empty())
                .chain(module.target.and_then(|(arch, at)| generation((arch, at.span()))))
                .collect()
        }
        Report::Archs(archs) => {
            let after_quote =
                |span: &Span| span.start..span.end + usize::from(view.text()[span.end..].starts_with(['"', '\'']));
            archs
                .iter()
                .filter_map(|(request, span)| {
                    if let ArchRequest::One(arch) = request { generation((*arch, after_quote(span))) } else { None }
                })
                .collect()
        }
        Report::Nothing => Vec::new(),
    };
    hints.retain(|(offset, _)| (wanted.start..=wanted.end).contains(offset));
    hints.sort_by_key(|(offset, _)| *offset);
    let hint = |(offset, label): (usize, String)| InlayHint {
        position: positions.position(offset),
        label: InlayHintLabel::String(label),
        kind: None,
        text_edits: None,
        tooltip: None,
        padding_left: Some(true),
        padding_right: None,
        data: None,
    };
    hints.into_iter().map(hint).collect()
}
