//! The names of the headers that may lead to a device feature that some cell lacks.

use cuda_lsp_model::{Certainty, Presence, device};
use cuda_lsp_syntax::cuda::{Item, ItemKind, MentionKind};
use rustc_hash::FxHashSet;
use smol_str::SmolStr;

use super::choice::Relevance;
use super::troubles::Troubles;
use crate::catalog::Mentioned;
use crate::program::Program;

/// With more names than this leading to trouble, all names are taken to.
const MOST_HEADER_NAMES: usize = 96;

/// A header reports what may fail in it. Its includer hears only of what certainly does.
pub(super) fn add_headers(relevance: &mut Relevance, program: &Program, troubles: &Troubles) {
    let code = program.code();
    let has_code = |item: &Item| {
        item.kind == ItemKind::Function
            || code.text(item.tokens.start) == "template"
            || item.tokens.clone().any(|at| code.text(at) == "=")
    };
    if !code.outline.items.iter().any(has_code) {
        return;
    }
    let mut pending: Vec<SmolStr> = Vec::new();
    let (unit, focus) = (program.unit, program.focus.visit);
    for (mention, places) in program.catalog.mentions(unit) {
        let mut places = places.iter().filter(|place| place.visit != focus).peekable();
        let Some(lacking) = places.peek().and_then(|_| of_mention(program, troubles, mention)) else { continue };
        let certain = lacking.and(&mention.presence).and(&unit.viable);
        if certain.best() < Certainty::Yes {
            continue;
        }
        relevance.add_device_trouble(certain.map(|cell| (cell == Certainty::Yes).into()));
        relevance.has_missing_names |= matches!(mention.kind, MentionKind::Builtin(_));
        let mut names = FxHashSet::default();
        for place in places {
            names.extend(unit.visits[place.visit].source.index().names_at(place.offset));
            if names.len() > MOST_HEADER_NAMES + 1 {
                break;
            }
        }
        pending.extend(names.into_iter().cloned());
    }
    while let Some(name) = pending.pop() {
        if name.starts_with("operator") || relevance.names.len() > MOST_HEADER_NAMES {
            relevance.is_every_name_relevant = true;
            return;
        }
        if relevance.names.insert(name.clone()) {
            pending.extend(program.users_in_headers(&name).into_iter().map(|(_, user)| user));
        }
    }
}

/// The cells that lack what a header mentions, as far as the file can make that matter.
fn of_mention(program: &Program, troubles: &Troubles, mention: &Mentioned) -> Option<Presence> {
    match &mention.kind {
        MentionKind::Instruction { mnemonic, operands } => {
            Some(program.lacks.instruction(mnemonic, *operands)?.unbuilt)
        }
        MentionKind::ComposedAsm => Some(program.unit.matrix.presence(|cell| cell.arch.is_some())),
        MentionKind::Builtin(word) => {
            let is_declared = || program.places_in_headers(word).next().is_some();
            let is_polyfill = device::overloads(word).len() == 1 && is_declared();
            let may_have = |name: &str| mention.may_depend_on_types && troubles.has_word(name);
            Some(troubles.of_builtin(word, &may_have).filter(|_| !is_polyfill)?.unbuilt)
        }
    }
}
