//! Binds each name to its declaration, through nested scopes and `%r<N>` ranges.

use std::collections::hash_map::Entry;

use rustc_hash::FxHashMap;

use super::{Module, Symbol, SymbolKind};

/// By scope, name, and whether it is the prefix of a range: the symbol, and where the name is first declared.
type Names<'a> = FxHashMap<(u32, &'a str, bool), (u32, u32)>;

pub(super) fn resolve(module: &mut Module, text: &str) {
    let names = declared_names(module, text);
    let Module { references, symbols, scopes, .. } = module;
    for reference in references {
        let name = reference.name.of(text);
        let in_scope = |scope: u32| {
            in_range(&names, symbols, scope, name).or_else(|| Some((*names.get(&(scope, name, false))?, 0)))
        };
        let outwards =
            std::iter::successors(Some(reference.scope), |scope| (*scope > 0).then(|| scopes[*scope as usize]));
        // An instruction can name only a label ahead of its declaration.
        let is_visible = |((symbol, declared_at), _): &((u32, u32), u32)| {
            *declared_at < reference.name.start
                || !reference.is_operand
                || symbols[*symbol as usize].kind == SymbolKind::Label
        };
        if let Some(((symbol, _), number)) = outwards.filter_map(in_scope).find(is_visible) {
            (reference.symbol, reference.number) = (Some(symbol), number);
        }
    }
}

/// The range that holds `name`, and its number there.
fn in_range(names: &Names, symbols: &[Symbol], scope: u32, name: &str) -> Option<((u32, u32), u32)> {
    let digits = name.bytes().rev().take(10).take_while(u8::is_ascii_digit).count();
    (name.len() - digits..name.len()).find_map(|split| {
        let range = *names.get(&(scope, &name[..split], true))?;
        let number: u32 = name[split..].parse().ok()?;
        (Some(number) < symbols[range.0 as usize].count).then_some((range, number))
    })
}

fn declared_names<'a>(module: &mut Module, text: &'a str) -> Names<'a> {
    let Module { symbols, duplicates, .. } = module;
    let mut names = Names::default();
    for (position, symbol) in (0..).zip(&*symbols).filter(|(_, symbol)| symbol.name.of(text) != "_") {
        match names.entry((symbol.scope, symbol.name.of(text), symbol.count.is_some())) {
            Entry::Vacant(free) => drop(free.insert((position, symbol.name.start))),
            Entry::Occupied(_) if !symbol.is_definition => {}
            Entry::Occupied(first) if symbols[first.get().0 as usize].is_definition => duplicates.push(position),
            Entry::Occupied(mut prototype) => prototype.get_mut().0 = position,
        }
    }
    let is_in_range = |symbol: &Symbol| {
        symbol.kind == SymbolKind::Register
            && symbol.count.is_none()
            && in_range(&names, symbols, symbol.scope, symbol.name.of(text)).is_some()
    };
    duplicates.extend((0..).zip(&*symbols).filter(|(_, symbol)| is_in_range(symbol)).map(|(position, _)| position));
    duplicates.sort_unstable();
    duplicates.dedup();
    names
}
