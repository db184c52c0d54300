//! Walks each relevant item, once for every group of cells that see it alike.

use cuda_lsp_model::{Certainty, Presence};
use cuda_lsp_syntax::cuda::ItemKind;
use rustc_hash::FxHashSet;

use crate::program::{ItemId, ItemRef, Program};
use crate::relevance::Relevance;
use crate::sighting::{Side, Sighting};
use crate::view::CellView;
use crate::walk::{Budget, Walker, is_generic};

/// One walk from one item.
pub(crate) struct Run {
    /// The cells that it stands for.
    pub cells: Vec<usize>,
    pub sightings: Vec<Sighting>,
    root: ItemId,
    /// It began at a template as it is written.
    pub is_generic: bool,
    is_from_kernel: bool,
}

pub(crate) struct Survey {
    pub runs: Vec<Run>,
    /// The functions that some walk has come to from another item.
    entered: FxHashSet<ItemId>,
}

impl Survey {
    pub fn of(program: &Program, relevance: &Relevance) -> Self {
        let (matrix, code) = (program.unit.matrix, program.code());
        let budget = Budget::for_tokens(program.file_length());
        let mut survey = Self { runs: Vec::new(), entered: FxHashSet::default() };
        let mut roots: Vec<ItemRef> = relevance.roots.iter().map(|position| program.focus_item(*position)).collect();
        // The walks that can make an error certain have the first claim on the budget.
        roots.sort_by_cached_key(|root| (is_generic(root), root.is_for_device_only() && !root.says("__global__")));
        for root in roots {
            let present =
                code.presences(root.item().tokens.clone()).iter().fold(matrix.nowhere(), |all, one| all.or(one));
            // Code that leads to no name of the API and no launch needs no walk in the cells that lack nothing.
            let present = match relevance.device_trouble().filter(|_| !relevance.asks_of_every_cell(root.position)) {
                Some(trouble) => present.and(trouble),
                None => present,
            };
            survey
                .entered
                .extend(relevance.device_trouble().into_iter().flat_map(|trouble| called_elsewhere(&root, trouble)));
            if survey.has_nothing_to_add(&root, relevance) && !budget.has_run_out() {
                continue;
            }
            let mut cells: Vec<usize> =
                (0..matrix.cells().len()).filter(|cell| present.cells()[*cell].is_possible()).collect();
            while !cells.is_empty() {
                let view = CellView::new(matrix, cells.clone(), relevance.device_trouble());
                let walked = Walker::new(program, relevance, &view, &budget).walk(&root);
                let alike = view.into_alike();
                cells.retain(|cell| alike.binary_search(cell).is_err());
                survey.entered.extend(walked.entered);
                survey.runs.push(Run {
                    cells: alike,
                    sightings: walked.sightings,
                    root: root.id(),
                    is_generic: is_generic(&root),
                    is_from_kernel: root.says("__global__"),
                });
            }
        }
        // The uses that were followed then say nothing of the others.
        if budget.has_run_out() {
            survey.entered.clear();
        }
        survey
    }

    /// The walk of a template as it is written follows no call, so it can only come across what the template itself has.
    fn has_nothing_to_add(&self, root: &ItemRef, relevance: &Relevance) -> bool {
        let may_use_operator = relevance.lacks_any_operator() && root.is_marked_for_device();
        if relevance.is_for_own_names() {
            return false;
        }
        let start = root.item().tokens.start;
        // Another file compiles it.
        if [root.code().text(start), root.code().text(start + 1)] == ["extern", "template"] {
            return !relevance.has_api_name_or_launch(root.position);
        }
        is_generic(root)
            && root.item().kind == ItemKind::Function
            && relevance.watched_in(root.position).is_empty()
            && !may_use_operator
            && (!relevance.has_launch_or_feature(root.position) || self.entered.contains(&root.id()))
    }

    pub fn sightings(&self) -> impl Iterator<Item = (&Run, &Sighting)> {
        self.runs.iter().flat_map(|run| run.sightings.iter().map(move |sighting| (run, sighting)))
    }

    /// Whether the run only supposes a use of its function, although the file shows the real ones.
    pub fn is_superseded(&self, run: &Run) -> bool {
        self.entered.contains(&run.root) && (run.is_generic || !run.is_from_kernel)
    }

    /// How surely what was sighted is compiled for the GPU.
    pub fn on_device(&self, run: &Run, sighting: &Sighting) -> Certainty {
        let context = &sighting.context;
        match context.side {
            // A plain host function instantiates its kernels, whoever calls it.
            Side::Kernel if !run.is_generic => context.reached,
            _ if self.is_superseded(run) => Certainty::No,
            Side::Kernel | Side::Device => context.reached,
            // A macro that we cannot see, or `constexpr`, may make it a device function.
            Side::Host if context.call.is_none() => context.reached.min(Certainty::Maybe),
            Side::Host => Certainty::No,
        }
    }
}

/// The functions of the file that an item names only in cells without `trouble`, where no call is followed.
fn called_elsewhere(root: &ItemRef, trouble: &Presence) -> Vec<ItemId> {
    let (code, mut called) = (root.code(), Vec::new());
    for run in code.tokens[root.item().body.clone()].chunk_by(|a, b| a.presence.is_same_as(&b.presence)) {
        if !run[0].presence.and(trouble).is_possible() {
            let named = run.iter().flat_map(|token| code.outline.named(&token.text));
            called.extend(
                named.filter(|position| **position != root.position).map(|position| root.sibling(*position).id()),
            );
        }
    }
    called
}

/// A certainty for each cell, which sightings raise.
#[derive(Clone)]
pub(crate) struct Tally(Vec<Certainty>);

impl Tally {
    pub fn new(program: &Program) -> Self {
        Self(vec![Certainty::No; program.unit.matrix.cells().len()])
    }

    pub fn raise(&mut self, run: &Run, in_cell: impl Fn(usize) -> Certainty) {
        for &cell in &run.cells {
            self.0[cell] = self.0[cell].max(in_cell(cell));
        }
    }

    pub fn presence(&self) -> Presence {
        self.0.iter().copied().collect()
    }
}
