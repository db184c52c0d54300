//! Reads `// cuda-lsp: allow(RULE, …)` for a line and `// cuda-lsp: allow-file(RULE, …)` for a file.

use cuda_lsp_model::{Finding, Span};
use cuda_lsp_syntax::Source;
use rustc_hash::FxHashSet;

const MARKER: &str = "cuda-lsp:";

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Scope {
    File,
    Line(usize),
}

pub(crate) struct Comment<'a> {
    pub marker: Span,
    /// As written: they may be no rule's.
    pub names: Vec<&'a str>,
    scope: Scope,
}

pub(crate) struct Allowances<'a> {
    source: &'a Source,
    pub comments: Vec<Comment<'a>>,
    /// With the names in lower case.
    allowed: FxHashSet<(Scope, String)>,
}

impl<'a> Allowances<'a> {
    pub fn of(source: &'a Source) -> Self {
        let markers = memchr::memmem::find_iter(source.text.as_bytes(), MARKER);
        let comments: Vec<Comment> = markers.filter_map(|at| comment_at(source, at)).collect();
        let mut allowed = FxHashSet::default();
        for comment in &comments {
            allowed.extend(comment.names.iter().map(|name| (comment.scope, name.to_ascii_lowercase())));
        }
        Self { source, comments, allowed }
    }

    /// What was not checked cannot be allowed, or it would pass as clean.
    pub fn covers(&self, finding: &Finding) -> bool {
        if finding.incomplete || self.allowed.is_empty() {
            return false;
        }
        let line = Scope::Line(self.source.lines().line_of(finding.span.start));
        [Scope::File, line].into_iter().any(|scope| self.allowed.contains(&(scope, finding.rule.to_string())))
    }
}

fn comment_at(source: &Source, at: usize) -> Option<Comment<'_>> {
    let marker = at..at + MARKER.len();
    let line = source.lines().line_of(at);
    let whole_line = source.lines().span(line);
    let before = source.text[whole_line.start..at].trim_end();
    let code = ["//", "/*", "#"].iter().find_map(|opener| before.strip_suffix(opener))?;
    let (call, _) = source.text[marker.end..whole_line.end].split_once(')')?;
    let (verb, names) = call.split_once('(')?;
    let stands_alone = code.trim_matches([' ', '\t', '/', '\u{feff}']).is_empty();
    let scope = match verb.trim() {
        "allow-file" => Scope::File,
        "allow" if stands_alone => Scope::Line(line + 1),
        "allow" => Scope::Line(line),
        _ => return None,
    };
    Some(Comment { marker, names: names.split(',').map(str::trim).collect(), scope })
}
