//! Definitions, references and renaming in PTX.

use cuda_lsp_model::{Edit, Span};
use cuda_lsp_syntax::ptx::Module;

/// A declaration and, for `%r<N>`, one of its registers or all of them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Target {
    pub symbol: usize,
    pub number: Option<u32>,
}

pub struct Occurrence {
    pub span: Span,
    pub is_declaration: bool,
    pub is_written: bool,
}

pub fn target_at(module: &Module, offset: usize) -> Option<(Target, Span)> {
    if let Some(reference) = module.reference_at(offset) {
        let number = module.symbol_of(reference)?.count.map(|_| reference.number);
        return Some((Target { symbol: reference.symbol? as usize, number }, reference.name.span()));
    }
    module.symbol_at(offset).map(|symbol| (Target { symbol, number: None }, module.symbols[symbol].name.span()))
}

/// A function's prototypes count as its declarations.
pub fn occurrences(module: &Module, text: &str, target: Target) -> Vec<Occurrence> {
    let wanted = &module.symbols[target.symbol];
    let is_same = |position: usize| {
        let symbol = &module.symbols[position];
        position == target.symbol
            || symbol.scope == 0 && wanted.scope == 0 && symbol.name.of(text) == wanted.name.of(text)
    };
    let declarations = (0..module.symbols.len()).filter(|position| is_same(*position));
    let declarations = declarations.map(|position| Occurrence {
        span: module.symbols[position].name.span(),
        is_declaration: true,
        is_written: false,
    });
    let references = module.references.iter().filter(|reference| {
        reference.symbol.is_some_and(|symbol| is_same(symbol as usize))
            && target.number.is_none_or(|number| number == reference.number)
    });
    declarations
        .chain(references.map(|found| Occurrence {
            span: found.name.span(),
            is_declaration: false,
            is_written: found.is_written,
        }))
        .collect()
}

fn is_identifier(name: &str) -> bool {
    let is_tail = |tail: &str| tail.chars().all(|c| c.is_ascii_alphanumeric() || c == '_' || c == '$');
    match name.strip_prefix(['%', '_', '$']) {
        Some(tail) => !tail.is_empty() && is_tail(tail),
        None => name.starts_with(|c: char| c.is_ascii_alphabetic()) && is_tail(name),
    }
}

/// One register of a range gets a declaration of its own. The error says why the name will not do.
pub fn rename(module: &Module, text: &str, target: Target, new: &str) -> Result<Vec<Edit>, String> {
    if !is_identifier(new) || cuda_lsp_model::ptx::manual_entry(new).is_some() {
        return Err(format!("`{new}` cannot be a name in PTX."));
    }
    let symbol = &module.symbols[target.symbol];
    let edit = |occurrence: Occurrence| match (target.number, occurrence.is_declaration) {
        (Some(_), true) => Edit::insert(occurrence.span.start, format!("{new}, ")),
        (Some(_), false) => Edit::replace(occurrence.span, new),
        (None, _) => Edit::replace(occurrence.span.start..occurrence.span.start + symbol.name.span().len(), new),
    };
    let mut edits: Vec<Edit> = occurrences(module, text, target).into_iter().map(edit).collect();
    edits.sort_by_key(|edit| edit.span.start);
    // The surest test for a clash or a capture is to read the result.
    let renamed = Module::parse(&cuda_lsp_model::apply_edits(text, &edits)).map_err(|refusal| refusal.to_string())?;
    let added = u32::from(target.number.is_some());
    let keeps_meaning = module.references.iter().zip(&renamed.references).all(|(old, new)| {
        let is_target = old.symbol == Some(target.symbol as u32) && target.number == Some(old.number);
        new.symbol == old.symbol.map(|at| if at >= target.symbol as u32 && !is_target { at + added } else { at })
    });
    if keeps_meaning && renamed.duplicates.len() == module.duplicates.len() {
        Ok(edits)
    } else {
        Err(format!("`{new}` would clash with another name."))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn renamed(at: &str, new: &str) -> Result<String, String> {
        let text = ".entry k() { .reg .b32 %r<3>, x; add.s32 %r1, %r2, x; { .reg .b32 y; mov.b32 y, %r1; } }";
        let module = Module::parse(text).unwrap();
        let edits = rename(&module, text, target_at(&module, text.find(at).unwrap()).unwrap().0, new)?;
        Ok(cuda_lsp_model::apply_edits(text, &edits)[13..].to_owned())
    }

    #[test]
    fn a_range_is_renamed_whole_or_one_register_at_a_time() {
        assert_eq!(
            renamed("%r<", "%q").unwrap(),
            ".reg .b32 %q<3>, x; add.s32 %q1, %q2, x; { .reg .b32 y; mov.b32 y, %q1; } }"
        );
        assert_eq!(
            renamed("%r1", "sum").unwrap(),
            ".reg .b32 sum, %r<3>, x; add.s32 sum, %r2, x; { .reg .b32 y; mov.b32 y, sum; } }"
        );
    }

    #[test]
    fn a_name_that_would_clash_or_be_captured_is_refused() {
        for new in ["x", "y", "%r2", "%tid", "1st", "a b"] {
            assert!(renamed("%r1", new).is_err(), "{new}");
        }
    }
}
