//! A kernel's PTX or SASS as lines, each with the source line that it came from.

use cuda_lsp_model::SourceLine;
use cuda_lsp_syntax::LineIndex;
use cuda_lsp_syntax::ptx::Module;

use super::Artifacts;

#[derive(Clone, Debug, Default)]
pub struct ListingLine {
    pub text: String,
    /// Its own source line first, then the calls that it was inlined into.
    pub trail: Vec<SourceLine>,
    /// General registers alive at this instruction. SASS only.
    pub live: Option<u32>,
}

pub fn ptx_listing(artifacts: &Artifacts, mangled: &str) -> Option<Vec<ListingLine>> {
    let ptx = &artifacts.ptx;
    let (module, lines) = (Module::parse(ptx).ok()?, LineIndex::new(ptx));
    let function = module.functions.iter().find(|function| function.has_body && function.name.of(ptx) == mangled)?;
    let paths: Vec<_> = module
        .files
        .iter()
        .filter_map(|(number, _)| Some((*number, artifacts.source_path(module.file_name(ptx, *number)?))))
        .collect();
    let spans = (lines.line_of(function.whole.start as usize)..=lines.line_of(function.whole.end as usize))
        .map(|line| lines.trimmed(ptx, line));
    let shown = spans.filter(|span| {
        !span.is_empty() && !ptx[span.clone()].starts_with(".loc\t") && !ptx[span.clone()].starts_with(".loc ")
    });
    let line = |span: std::ops::Range<usize>| {
        let path = |file: u32| paths.iter().find(|(number, _)| *number == file).map(|(_, path)| path.clone());
        let trail = module
            .inlining_before(span.start)
            .filter_map(|location| Some(SourceLine { path: path(location.file)?, line: location.line }));
        let text = ptx[lines.span(lines.line_of(span.start)).start..span.end].replace(" \t", " ").replace('\t', "    ");
        ListingLine { text, trail: trail.collect(), live: None }
    };
    Some(shown.map(line).collect())
}
