//! What the `api-` rules and their fixes are given.

use cuda_lsp_model::{Certainty, Presence, Release};

use super::uses::ApiUse;
use crate::facts::Facts;
use crate::statement::Written;

/// The facts, and two more that are worked out only if a rule asks.
pub(crate) struct Context<'a> {
    pub facts: &'a Facts<'a>,
    /// The same file in every indexed release.
    pub wide: &'a dyn Fn() -> Option<&'a Facts<'a>>,
    pub written: &'a dyn Fn() -> &'a Written<'a>,
}

impl Context<'_> {
    /// The first release after the range that compiles this use and `breaks` it.
    pub(super) fn breaks_later(&self, usage: &ApiUse, breaks: impl Fn(Release) -> bool) -> Option<Release> {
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
    pub(super) fn named(&self, usage: &ApiUse) -> String {
        format!("`{}`{}", usage.entry.display_name(), self.facts.through(usage.token))
    }

    /// The cells that an edit at this use must suit. Another file may include a header in cells where this one does not.
    pub(super) fn reach(&self, usage: &ApiUse) -> Presence {
        let program = &self.facts.program;
        let of_token = &program.code.tokens[usage.token].presence;
        let of_file = program.visit().presence.and(&program.unit.viable);
        let is_header = program.source().path != program.unit.visits[0].source.path;
        let elsewhere = of_file.map(|certainty| Certainty::from(is_header && certainty == Certainty::No));
        usage.presence.or(of_token).or(&elsewhere)
    }
}
