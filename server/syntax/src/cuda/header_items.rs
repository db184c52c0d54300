//! Expands one item of a header. The result, with the trees that are parsed from it, serves every file and keystroke
//! that reads the item under the same macros.

use std::sync::Arc;

use smol_str::SmolStr;

use super::code::Code;
use crate::generations::Generations;
use crate::preprocess::Unit;

/// The tokens that each of the memory's two generations holds.
const REMEMBERED_TOKENS: usize = 100_000;

#[derive(PartialEq, Eq, Hash)]
struct Key {
    source: u64,
    item: usize,
    /// From [`Unit::conditions_of`].
    conditions: u64,
}

struct Expanded {
    /// Every name that the expansion has met, and a digest of what they stood for.
    names: Vec<SmolStr>,
    macros: u64,
    code: Arc<Code>,
}

static EXPANDED: Generations<Key, Arc<Expanded>> = Generations::new(REMEMBERED_TOKENS);

impl Code {
    /// `item` indexes the [`HeaderIndex`](super::HeaderIndex) of a visit's file. The tokens may be another unit's, so
    /// their [`order`](crate::preprocess::Token::order) tells nothing. `None` past a limit.
    pub fn of_header_item(unit: &Unit, visit: usize, item: usize) -> Option<Arc<Self>> {
        let visit = &unit.visits[visit];
        let (source, indexed) = (&visit.source, &visit.source.index().items[item]);
        let key = Key { source: source.serial, item, conditions: unit.conditions_of(visit, &indexed.span) };
        let macros_of = |names: &[SmolStr]| unit.macros_of(visit, &indexed.span, names);
        if let Some(known) = EXPANDED.get(&key).filter(|known| known.macros == macros_of(&known.names)) {
            return Some(known.code.clone());
        }
        let (tokens, names) = unit.tokens_and_names(visit, indexed.span.clone()).ok()?;
        let code = Arc::new(Self::new(tokens, source, indexed.namespace.clone()).ok()?);
        let expanded = Expanded { macros: macros_of(&names), names, code: code.clone() };
        EXPANDED.insert(key, Arc::new(expanded), code.tokens.capacity());
        Some(code)
    }
}
