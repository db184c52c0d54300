//! The instructions, special registers and directives that a file's `.target` or `.version` does not have.

use std::borrow::Cow;

use cuda_lsp_model::{Finding, Fix, Matrix, Rule, Span, ptx, toolkits};
use cuda_lsp_syntax::ptx::Module;
use rustc_hash::FxHashMap;

use super::header::{Header, Rejection};
use crate::failure::{Doubt, Failure};

/// One form gets this many findings; a generated file may repeat it without end.
const MOST_REPEATS: usize = 50;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Culprit {
    Target,
    Version,
}

pub(crate) struct RefusedForm {
    pub culprit: Culprit,
    failure: Failure,
    message: String,
    fix: Option<Fix>,
    places: Vec<Span>,
}

impl RefusedForm {
    pub fn findings(&self, rule: Rule) -> impl Iterator<Item = Finding> {
        self.places
            .iter()
            .map(move |span| self.failure.finding(rule, span.clone(), &self.message).with_fixes(self.fix.clone()))
    }
}

#[derive(PartialEq, Eq, Hash)]
struct Form<'a> {
    mnemonic: Cow<'a, str>,
    operands: u8,
}

pub(super) fn refused_forms<'a>(module: &Module, text: &'a str, header: &Header, matrix: &Matrix) -> Vec<RefusedForm> {
    let mut verdicts: FxHashMap<Form, Option<RefusedForm>> = FxHashMap::default();
    let mut visit = |form: Form<'a>, span: Span| {
        let verdict = verdicts.entry(form).or_insert_with_key(|form| judge(form, header, matrix));
        if let Some(refused) = verdict
            && refused.places.len() < MOST_REPEATS
        {
            refused.places.push(span);
        }
    };
    for instruction in &module.instructions {
        visit(
            Form { mnemonic: instruction.mnemonic(text), operands: instruction.operands },
            instruction.mnemonic.span(),
        );
    }
    let undeclared = module.references.iter().filter(|reference| reference.symbol.is_none());
    let registers = undeclared.map(|reference| reference.name).filter(|name| name.of(text).starts_with('%'));
    for name in registers.chain(module.features.iter().copied()) {
        visit(Form { mnemonic: name.of(text).into(), operands: 0 }, name.span());
    }
    verdicts.into_values().flatten().collect()
}

fn judge(Form { mnemonic, operands }: &Form, header: &Header, matrix: &Matrix) -> Option<RefusedForm> {
    let support = ptx::support_of(mnemonic, Some((*operands).into()))?;
    // A `.version` too old for the target is reported once, and not again on every instruction.
    let (target, version) = (header.target, header.version.max(header.version_of_target));
    if support.allows(target, version) {
        return None;
    }
    let mut fix = None;
    let message = match support.on(target) {
        Some(range) if version < range.first => {
            fix = Some(header.raise(range.first, None));
            format!(
                "`{mnemonic}` needs `.version {}` or newer on {target}, and this file says {}.",
                range.first, header.version
            )
        }
        Some(range) => {
            format!("On {target}, `{mnemonic}` ends with PTX {}, and this file says {version}.", range.last?)
        }
        None => {
            let next = support.0.iter().find(|(arch, range)| **arch > target && range.last.is_none());
            fix = next.map(|(arch, range)| header.raise(range.first, Some(*arch)));
            format!("`{mnemonic}` is not in `.target {target}`. It needs {}.", support.targets_text())
        }
    };
    let Rejection { mut failure, caveat } = header.rejection(mnemonic, version, matrix);
    if version > toolkits::newest().isa {
        failure.doubt = Some(Doubt::Other("a version that the tables do not know may have brought it"));
    }
    let culprit = if support.on(target).is_some() { Culprit::Version } else { Culprit::Target };
    Some(RefusedForm { culprit, failure, message: message + &caveat, fix, places: Vec::new() })
}
