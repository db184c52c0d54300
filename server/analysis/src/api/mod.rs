//! The `api-` rules. A use gets its most severe finding only.

mod changed;
mod deprecated;
mod fixes;
mod missing;
mod uses;

use cuda_lsp_model::api::{Entry, Kind, advice};
use cuda_lsp_model::{Finding, Release};

use crate::facts::Facts;
use crate::hover::Subject;
use crate::statement::Written;
use crate::{CudaReport, Hint};
pub(crate) use changed::misfits;
pub(crate) use fixes::version_guard;
pub(crate) use uses::{ApiUse, is_dependent_call, uses};

/// The facts, and two more that are worked out only if a rule asks.
pub(crate) struct Context<'a> {
    pub facts: &'a Facts<'a>,
    /// The same file in every indexed release.
    pub wide: &'a dyn Fn() -> Option<&'a Facts<'a>>,
    pub written: &'a dyn Fn() -> &'a Written<'a>,
}

impl Context<'_> {
    /// The first release after the range that compiles this use and `breaks` it.
    fn breaks_later(&self, usage: &ApiUse, breaks: impl Fn(Release) -> bool) -> Option<Release> {
        let newest = self.facts.matrix.newest();
        let first =
            self.facts.program.unit.index.releases().iter().find(|release| **release > newest && breaks(**release))?;
        let wide = (self.wide)()?;
        let same = wide.api_uses[wide.api_uses.partition_point(|other| other.span.start < usage.span.start)..].iter();
        let same =
            same.take_while(|other| other.span == usage.span).find(|other| other.entry.name == usage.entry.name)?;
        wide.matrix.narrow(&same.presence, |cell| cell.release == *first).is_possible().then_some(*first)
    }

    /// `` `name` ``, with the macro that it comes through.
    fn named(&self, usage: &ApiUse) -> String {
        format!("`{}`{}", usage.entry.display_name(), self.facts.through(usage.token))
    }
}

fn with_advice(sentence: String, entry: &Entry) -> String {
    advice(&entry.name).map_or(sentence.clone(), |advice| format!("{sentence} {advice}"))
}

pub(crate) fn check(context: &Context) -> Vec<Finding> {
    let most_severe = |usage: &ApiUse| {
        if usage.entry.is_uneventful() {
            return changed::check(context, usage);
        }
        let found = [missing::check(context, usage), changed::check(context, usage), deprecated::check(context, usage)];
        found.into_iter().flatten().rev().max_by_key(|finding| finding.severity)
    };
    context.facts.api_uses.iter().filter_map(most_severe).collect()
}

pub(crate) fn annotate(facts: &Facts, report: &mut CudaReport) {
    for usage in &facts.api_uses {
        if facts.program.code.tokens[usage.token].is_from_macro {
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
