//! The `api-` rules. A use gets its most severe finding only.

mod changed;
mod context;
mod deprecated;
mod fixes;
mod missing;

use cuda_lsp_model::Finding;
use cuda_lsp_model::api::{Entry, Kind, advice};

use crate::hover::Subject;
use crate::{CudaReport, Hint};
pub(crate) use changed::misfits;
pub(crate) use context::Context;
use cuda_lsp_semantics::ApiUse;
use cuda_lsp_semantics::Semantics;
pub(crate) use fixes::version_guard;

fn with_advice(sentence: String, entry: &Entry) -> String {
    advice(&entry.name).map_or(sentence.clone(), |advice| format!("{sentence} {advice}"))
}

pub(crate) fn check(context: &Context) -> Vec<Finding> {
    let names = &fixes::Names::new(context.file);
    let most_severe = |usage: &ApiUse| {
        if usage.entry.is_uneventful() {
            return changed::check(context, names, usage);
        }
        let found = [
            missing::check(context, names, usage),
            changed::check(context, names, usage),
            deprecated::check(context, names, usage),
        ];
        found.into_iter().flatten().rev().max_by_key(|finding| finding.severity)
    };
    context.file.api_uses().iter().filter_map(most_severe).collect()
}

pub(crate) fn annotate(file: &Semantics, report: &mut CudaReport) {
    for usage in file.api_uses() {
        if file.code().tokens[usage.token].is_from_macro {
            continue;
        }
        let entry = &usage.entry;
        report.subjects.push((usage.span.clone(), Subject::Api(entry.name.clone())));
        let since = entry.introduced().filter(|_| !entry.introduced_or_earlier()).map(|release| format!("{release}+"));
        let end = entry.removed().map(|release| format!("removed in {release}"));
        let end = end.or(entry.deprecated().map(|release| format!("deprecated in {release}")));
        let parts: Vec<String> = since.into_iter().chain(end).collect();
        if !parts.is_empty() {
            report.hints.push(Hint { span: usage.span.clone(), label: parts.join(", "), is_plain: false });
        } else if let Some(oldest) = entry.introduced().filter(|_| entry.kind == Kind::Function) {
            report.hints.push(Hint { span: usage.span.clone(), label: format!("{oldest}+"), is_plain: true });
        }
    }
}
