//! Names the file that the log is about, and tells what became of its findings.

use std::collections::HashMap;
use std::path::Path;

use cuda_lsp_model::Finding;
use cuda_lsp_syntax::Source;
use tracing::span::EnteredSpan;
use tracing::{Level, debug};

use super::files::shown;

pub fn is_on() -> bool {
    tracing::enabled!(Level::DEBUG)
}

/// Until it is dropped, this thread's events concern the file.
pub fn about(file: &Path) -> EnteredSpan {
    tracing::debug_span!(parent: None, "file", file = %shown(file)).entered()
}

/// Runs a step that may drop findings or change their severity, and tells of each, with `cause`.
pub fn regrading(source: &Source, findings: &mut Vec<Finding>, cause: &str, step: impl FnOnce(&mut Vec<Finding>)) {
    let before = if is_on() { findings.clone() } else { Vec::new() };
    step(findings);
    changes(source, &before, findings, cause);
}

pub fn changes(source: &Source, before: &[Finding], after: &[Finding], cause: &str) {
    if before.is_empty() {
        return;
    }
    let _file = about(&source.path);
    let now: HashMap<_, _> = after.iter().map(|finding| ((&finding.span, &finding.message), finding)).collect();
    for old in before {
        let line = source.lines().line_of(old.span.start) + 1;
        match now.get(&(&old.span, &old.message)) {
            None => debug!("line {line}: {} is dropped by {cause}", old.rule),
            Some(new) if new.severity != old.severity => {
                debug!("line {line}: {} goes from {} to {} by {cause}", old.rule, old.severity, new.severity)
            }
            Some(_) => {}
        }
    }
}
