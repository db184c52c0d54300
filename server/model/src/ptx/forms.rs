//! What ptxas said of each form: `data/forms.tsv` and `data/supports.tsv`.

use std::collections::{BTreeMap, HashMap};
use std::sync::{LazyLock, OnceLock};

use super::mnemonic::Modifiers;
use super::{ManualEntry, Support, manual, manual_entry};
use crate::table;

struct Form {
    modifiers: Modifiers<'static>,
    operands: usize,
    support: &'static Support,
}

fn support(id: &str) -> Option<&'static Support> {
    static SUPPORTS: LazyLock<HashMap<&str, (&str, OnceLock<Support>)>> = LazyLock::new(|| {
        table::rows(include_str!("../../data/supports.tsv")).map(|[id, text]| (id, (text, OnceLock::new()))).collect()
    });
    SUPPORTS.get(id).map(|(text, parsed)| parsed.get_or_init(|| text.parse().expect("supports.tsv is well formed")))
}

/// The PTX versions in which each `.target` exists.
pub fn target_versions() -> &'static Support {
    support("targets").expect("supports.tsv lists the targets")
}

fn forms_of(entry: &ManualEntry) -> &'static [Form] {
    static BY_NAME: LazyLock<HashMap<&str, OnceLock<Vec<Form>>>> =
        LazyLock::new(|| manual().iter().map(|entry| (entry.name, OnceLock::new())).collect());
    let form = |row: &'static str| {
        let [_, modifiers, operands, id] = table::columns(row);
        Some(Form { modifiers: Modifiers::parse(modifiers), operands: operands.parse().ok()?, support: support(id)? })
    };
    let parse =
        || table::rows_of(include_str!("../../data/forms.tsv"), entry.name).into_iter().filter_map(form).collect();
    BY_NAME.get(entry.name).map_or(&[], |forms| forms.get_or_init(parse))
}

pub(super) fn is_tried(entry: &ManualEntry, modifiers: &Modifiers) -> bool {
    forms_of(entry).iter().any(|form| form.modifiers == *modifiers)
}

fn union<'a>(forms: impl Iterator<Item = &'a Form>) -> Option<Support> {
    let mut supports: Vec<&Support> = Vec::new();
    for form in forms {
        if !supports.iter().any(|seen| std::ptr::eq(*seen, form.support)) {
            supports.push(form.support);
        }
    }
    let mut all = supports.pop()?.clone();
    supports.into_iter().for_each(|other| all.widen(other));
    Some(all)
}

/// Where a mnemonic, special register or directive is accepted. `None` if the table does not know it.
///
/// A form that was tried gets ptxas's own answer. Any other needs at least what each of its modifiers needs
/// and what each tried form within it needs.
pub fn support_of(text: &str, operands: Option<usize>) -> Option<Support> {
    let entry = manual_entry(text)?;
    let forms = forms_of(entry);
    let written = Modifiers::after(entry, text);
    let alike = |modifiers: &'static Modifiers| forms.iter().filter(move |form| form.modifiers == *modifiers);
    if let Some(exact) = forms.iter().find(|form| form.modifiers == written) {
        let counted = alike(&exact.modifiers).filter(|form| Some(form.operands) == operands);
        return union(counted).or_else(|| union(alike(&exact.modifiers)));
    }
    let mut needed = union(forms.iter())?;
    let singles = written.iter().filter_map(|one| union(forms.iter().filter(|f| f.modifiers.iter().any(|m| m == one))));
    let bases = forms.iter().filter(|form| form.modifiers.is_base_of(&written));
    for support in singles.chain(bases.filter_map(|base| union(alike(&base.modifiers)))) {
        needed.require(&support);
    }
    Some(needed)
}

/// The modifiers that can join those already `written`, each with where that is accepted.
pub fn modifiers_of(entry: &ManualEntry, written: &[&str]) -> BTreeMap<&'static str, Support> {
    let has = |form: &Form, modifier: &str| form.modifiers.iter().any(|other| other == modifier);
    let forms = forms_of(entry);
    let mut fitting: Vec<&Form> = forms.iter().filter(|form| written.iter().all(|one| has(form, one))).collect();
    if fitting.is_empty() {
        fitting = forms.iter().collect();
    }
    let names: std::collections::BTreeSet<&str> = fitting.iter().flat_map(|form| form.modifiers.iter()).collect();
    let with = |name: &'static str| Some((name, union(fitting.iter().copied().filter(|form| has(form, name)))?));
    names.into_iter().filter_map(with).collect()
}
