//! Reads and writes `forms.tsv` and `supports.tsv`.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::fs;

use anyhow::Result;
use cuda_lsp_model::ptx::Support;

use crate::paths;

/// For each name, modifiers and operand count, its support as the table spells it.
pub type Rows = BTreeMap<(String, String, usize), String>;

pub fn read() -> Result<Rows> {
    let (forms, supports) =
        (fs::read_to_string(paths::data("forms.tsv"))?, fs::read_to_string(paths::data("supports.tsv"))?);
    let supports: BTreeMap<&str, &str> = supports.lines().filter_map(|row| row.split_once('\t')).collect();
    let row = |row: &str| {
        let [name, modifiers, operands, id] = row.split('\t').collect::<Vec<_>>()[..] else { return None };
        Some(((name.to_owned(), modifiers.to_owned(), operands.parse().ok()?), (*supports.get(id)?).to_owned()))
    };
    Ok(forms.lines().filter_map(row).collect())
}

pub fn write(forms: &Rows, targets: &Support) -> Result<()> {
    const WRITTEN: &str = "# Written by `cargo xtask instructions`.";
    let mut rows = format!("{WRITTEN}\n# name\tmodifiers\toperands\trow of supports.tsv\n");
    let mut supports = format!("{WRITTEN}\n# first form with this support\tPTX versions=targets\ntargets\t{targets}\n");
    let mut ids: BTreeMap<&String, String> = BTreeMap::new();
    for ((name, modifiers, operands), support) in forms {
        let id = ids.entry(support).or_insert_with(|| {
            let id = format!("{name}/{}", supports.matches(&format!("\n{name}/")).count() + 1);
            let _ = writeln!(supports, "{id}\t{support}");
            id
        });
        writeln!(rows, "{name}\t{modifiers}\t{operands}\t{id}")?;
    }
    fs::write(paths::data("forms.tsv"), rows)?;
    Ok(fs::write(paths::data("supports.tsv"), supports)?)
}
