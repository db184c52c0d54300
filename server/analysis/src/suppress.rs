//! `// cuda-lsp: allow(RULE, …)` for a line and `// cuda-lsp: allow-file(RULE, …)` for a file.

use cuda_lsp_model::{Finding, Rule, Severity};
use cuda_lsp_syntax::Source;
use rustc_hash::FxHashSet;

const MARKER: &str = "cuda-lsp:";

/// Drops the findings that a comment allows, and reports comments that name no rule. What was not checked cannot be
/// allowed, or it would pass as clean.
pub fn apply(source: &Source, findings: &mut Vec<Finding>) {
    let text = &source.text;
    // `None` stands for every line.
    let mut allowed: FxHashSet<(Option<usize>, &str)> = FxHashSet::default();
    let mut mistakes = Vec::new();
    for at in memchr::memmem::find_iter(text.as_bytes(), MARKER) {
        let (lines, rest) = (source.lines(), at + MARKER.len());
        let line = lines.line_of(at);
        let before = text[lines.span(line).start..at].trim_end();
        let Some(code) = ["//", "/*", "#"].iter().find_map(|opener| before.strip_suffix(opener)) else { continue };
        let Some((verb, list)) =
            text[rest..lines.span(line).end].split_once(')').and_then(|(call, _)| call.split_once('('))
        else {
            continue;
        };
        let scope = match verb.trim() {
            "allow-file" => None,
            "allow" if code.trim_matches([' ', '\t', '/', '\u{feff}']).is_empty() => Some(line + 1),
            "allow" => Some(line),
            _ => continue,
        };
        for name in list.split(',').map(str::trim) {
            match name.parse::<Rule>() {
                Ok(rule) => drop(allowed.insert((scope, rule.as_str()))),
                Err(_) => {
                    let message = format!("There is no rule `{name}`. `cuda-lsp explain` lists them.");
                    mistakes.push(Finding::new(Rule::Config, Severity::Warning, at..rest, message));
                }
            }
        }
    }
    if !allowed.is_empty() {
        let scopes = |finding: &Finding| [None, Some(source.lines().line_of(finding.span.start))];
        let is_allowed =
            |finding: &Finding| scopes(finding).iter().any(|scope| allowed.contains(&(*scope, finding.rule.as_str())));
        findings.retain(|finding| finding.incomplete || !is_allowed(finding));
    }
    findings.append(&mut mistakes);
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{analyze, assert_marks};

    #[test]
    fn a_comment_covers_its_own_line_or_the_next() {
        let text = "
            // cuda-lsp: allow-file(api-deprecated)
            void f() {
              cudaThreadExit(); // cuda-lsp: allow(spill, api-removed)
              // cuda-lsp: allow(api-removed)
              cudaThreadExit(); cudaMemcpyToArray();
              cudaThreadExit(); // cuda-lsp: allow(api-remove)
            //^^^^^^^^^^^^^^ error: api-removed
              //                   ^^^^^^^^^ warning: config
            }";
        let mut findings = analyze("13.0 sm_80", text).findings;
        apply(&Source::new("", text), &mut findings);
        assert_marks(text, &findings);
    }
}
