//! Binds each name to its declaration, through nested scopes and `%r<N>` ranges.

use std::collections::hash_map::Entry;

use rustc_hash::FxHashMap;

use super::{Module, SymbolKind};

/// Scope, name, and whether it is the prefix of a range.
type Names<'a> = FxHashMap<(u32, &'a str, bool), u32>;

pub(super) fn resolve(module: &mut Module, text: &str) {
    let names = declared_names(module, text);
    let Module { references, symbols, scopes, .. } = module;
    for reference in references {
        let name = reference.name.of(text);
        let digits_from = name.trim_end_matches(|c: char| c.is_ascii_digit()).len();
        let in_scope = |scope: u32| {
            let in_range = |split: usize| {
                let symbol = *names.get(&(scope, &name[..split], true))?;
                let number: u32 = name[split..].parse().ok()?;
                (Some(number) < symbols[symbol as usize].count).then_some((symbol, number))
            };
            let ranged = (digits_from.max(name.len().saturating_sub(10))..name.len()).find_map(in_range);
            ranged.or_else(|| Some((*names.get(&(scope, name, false))?, 0)))
        };
        let outwards =
            std::iter::successors(Some(reference.scope), |scope| (*scope > 0).then(|| scopes[*scope as usize]));
        // Labels and functions may be named before they are declared; a later variable hides nothing yet.
        let is_visible = |(symbol, _): &(u32, u32)| {
            let symbol = &symbols[*symbol as usize];
            symbol.scope == 0 || symbol.kind == SymbolKind::Label || symbol.name.start < reference.name.start
        };
        if let Some((symbol, number)) = outwards.filter_map(in_scope).find(is_visible) {
            (reference.symbol, reference.number) = (Some(symbol), number);
        }
    }
}

fn declared_names<'a>(module: &mut Module, text: &'a str) -> Names<'a> {
    let mut names = Names::default();
    for (position, symbol) in (0..).zip(&module.symbols).filter(|(_, symbol)| symbol.name.of(text) != "_") {
        match names.entry((symbol.scope, symbol.name.of(text), symbol.count.is_some())) {
            Entry::Vacant(free) => drop(free.insert(position)),
            Entry::Occupied(_) if !symbol.is_definition => {}
            Entry::Occupied(first) if module.symbols[*first.get() as usize].is_definition => {
                module.duplicates.push((position, *first.get()));
            }
            Entry::Occupied(mut prototype) => drop(prototype.insert(position)),
        }
    }
    names
}
