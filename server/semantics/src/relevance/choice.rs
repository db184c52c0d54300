//! The items, tokens and names that a search has chosen.

use std::collections::BTreeSet;

use cuda_lsp_model::Presence;
use rustc_hash::{FxHashMap, FxHashSet};
use smol_str::SmolStr;

use crate::program::Program;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Purpose {
    /// Only the uses of the API, without device features and launches.
    ApiUses,
    Findings,
    /// Hover and hints as well, which speak of names that give no finding.
    Editor,
}

#[derive(Clone, Default)]
pub(crate) struct Relevance {
    /// It is made by [`Self::of_names`], whose questions are also about the kernels' addresses.
    pub(super) is_for_own_names: bool,
    /// The items of the file to walk from.
    pub roots: BTreeSet<usize>,
    /// The tokens of the file whose meaning is asked for.
    pub(super) watched: FxHashSet<usize>,
    /// Those of them that may be names of the API.
    pub(super) api_names: FxHashSet<usize>,
    /// Of the watched ones, the toolkit's names and `asm` statements, by their items.
    pub(super) watched_by_item: FxHashMap<usize, Vec<usize>>,
    /// Of functions and classes that may lead to a watched token, or to trouble in a header.
    pub(super) names: FxHashSet<SmolStr>,
    /// Those of them that may lead to a name of the API or a launch. The others matter only in cells with device trouble.
    pub(super) names_for_every_cell: FxHashSet<SmolStr>,
    pub(super) is_every_name_relevant: bool,
    /// The roots that have such a name or launch, or may lead to one.
    pub(super) host_items: FxHashSet<usize>,
    /// Those with a launch or a device feature.
    pub(super) items_with_more: FxHashSet<usize>,
    pub(super) types_without_operators: FxHashSet<&'static str>,
    /// The cells in which some device feature of the file or its headers may fail. Only there are kernels followed.
    pub(super) device_trouble: Option<Presence>,
    /// Some name may fail as soon as it is looked up, so code matters even where it cannot run.
    pub(super) has_missing_names: bool,
}

impl Relevance {
    pub fn is_watched(&self, token: usize) -> bool {
        self.watched.contains(&token)
    }

    pub fn is_api_name(&self, token: usize) -> bool {
        self.api_names.contains(&token)
    }

    pub fn is_for_own_names(&self) -> bool {
        self.is_for_own_names
    }

    pub fn watched_in(&self, item: usize) -> &[usize] {
        self.watched_by_item.get(&item).map_or(&[], Vec::as_slice)
    }

    pub fn is_name_relevant(&self, name: &str) -> bool {
        self.is_every_name_relevant || self.names.contains(name)
    }

    pub fn is_relevant_in_every_cell(&self, name: &str) -> bool {
        self.is_every_name_relevant || self.names_for_every_cell.contains(name)
    }

    pub fn device_trouble(&self) -> Option<&Presence> {
        self.device_trouble.as_ref()
    }

    /// Whether an item may lead to a name of the API or a launch, and not just to device features.
    pub fn asks_of_every_cell(&self, item: usize) -> bool {
        self.is_every_name_relevant || self.has_api_name_or_launch(item)
    }

    /// Itself or through the names in it.
    pub fn has_api_name_or_launch(&self, item: usize) -> bool {
        self.host_items.contains(&item)
    }

    pub fn has_only_api_names(&self, item: usize) -> bool {
        self.host_items.contains(&item) && !self.has_launch_or_feature(item)
    }

    pub fn has_launch_or_feature(&self, item: usize) -> bool {
        self.items_with_more.contains(&item)
    }

    pub fn lacks_any_operator(&self) -> bool {
        !self.types_without_operators.is_empty()
    }

    /// For one of the 16-bit floats that the file names.
    pub fn lacks_operators_of(&self, name: &str) -> bool {
        self.types_without_operators.contains(name)
    }

    pub fn has_missing_names(&self) -> bool {
        self.has_missing_names
    }

    pub(super) fn add_device_trouble(&mut self, cells: Presence) {
        let possible = cells.map(|cell| cell.is_possible().into());
        self.device_trouble = Some(self.device_trouble.as_ref().map_or(possible.clone(), |known| known.or(&possible)));
    }

    /// For questions about some names of the project's: the items that have one of them.
    pub fn of_names(program: &Program, is_wanted: impl Fn(&str) -> bool) -> Self {
        let (code, mut relevance) = (program.code(), Self { is_for_own_names: true, ..Self::default() });
        for token in (0..code.tokens.len()).filter(|at| code.is_name(*at) && is_wanted(code.text(*at))) {
            relevance.watched.insert(token);
            relevance.roots.extend(code.outline.item_at(token));
        }
        relevance
    }

    /// What holds for the file and its headers as a whole, without its tokens and items.
    pub(super) fn of_whole_file(&self) -> Self {
        Self {
            names: self.names.clone(),
            names_for_every_cell: self.names_for_every_cell.clone(),
            is_every_name_relevant: self.is_every_name_relevant,
            types_without_operators: self.types_without_operators.clone(),
            device_trouble: self.device_trouble.clone(),
            has_missing_names: self.has_missing_names,
            ..Self::default()
        }
    }
}
