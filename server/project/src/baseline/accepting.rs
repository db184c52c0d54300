//! Drops the findings that a baseline accepts.

use std::collections::{BTreeMap, HashMap};

use cuda_lsp_analysis::rules;
use cuda_lsp_model::{Finding, Span};

use super::comparison::Comparison;
use super::stored::{AcceptedFinding, RunFile};

impl Comparison<'_> {
    pub fn drop_accepted(&self, files: &mut [RunFile]) {
        let mut left: BTreeMap<(String, AcceptedFinding), usize> = BTreeMap::new();
        for (name, accepted) in &self.baseline.files {
            for finding in &accepted.findings {
                *left.entry((self.today(name), finding.clone())).or_default() += 1;
            }
        }
        let mut kernels: HashMap<(usize, Span), Vec<usize>> = HashMap::new();
        for (new, place) in self.places.iter().enumerate() {
            kernels.entry((place.file, place.span.clone())).or_default().push(new);
        }
        for (position, file) in files.iter_mut().enumerate() {
            file.results.findings.retain(|finding| {
                let Some(accepted) = AcceptedFinding::of(file.source, finding) else { return true };
                // What was accepted of a kernel follows it to another file.
                let news = kernels.get(&(position, finding.span.clone())).map_or(&[][..], Vec::as_slice);
                let former_files = news.iter().filter_map(|new| Some(&self.predecessor(*new)?.file));
                for name in [&file.name].into_iter().chain(former_files) {
                    if let Some(count) = left.get_mut(&(name.clone(), accepted.clone())).filter(|count| **count > 0) {
                        *count -= 1;
                        return false;
                    }
                }
                !self.is_implied_by_early_baseline(finding, news)
            });
        }
    }

    /// An early baseline charges a callee's spills to the callee alone, and knows some functions of an `-rdc` build by
    /// another word than their name. Where its figures still hold, it has accepted the same code.
    fn is_implied_by_early_baseline(&self, finding: &Finding, news: &[usize]) -> bool {
        let entries = || news.iter().map(|new| &self.news[*new]);
        let is_of_figures = match finding.rule {
            rules::spill::RULE | rules::local_memory::RULE => true,
            rules::budget::RULE => {
                finding.message.contains("spill stores")
                    && entries().any(|new| new.total().spill_stores > new.figures.spill_stores)
            }
            _ => false,
        };
        let is_known = |position: &usize| {
            let new = &self.news[*position];
            let is_harmless = !new.total().spills() && new.total().stack == 0;
            is_harmless
                || self.predecessor(*position).is_some_and(|old| old.with_callees.is_none() && !new.has_grown(old))
        };
        is_of_figures && !news.is_empty() && news.iter().all(is_known)
    }
}
