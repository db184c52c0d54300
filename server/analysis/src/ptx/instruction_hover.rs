//! Hover on a PTX instruction, in a PTX file or in inline assembly.

use cuda_lsp_model::Arch;
use cuda_lsp_model::ptx::{self, ManualEntry};
use cuda_lsp_model::toolkits::IsaVersion;

use crate::markdown::{block, code};

const MOST_FORMS: usize = 8;

/// A probe's form as a reader wants it: `add.{s32,u32} d, a, b`.
fn readable(form: &str) -> String {
    if let Some(declaration) = ptx::declaration(form) {
        return declaration;
    }
    let mut form = form.to_owned();
    let mut lists: Vec<_> = ptx::named_lists().collect();
    lists.sort_by_key(|(name, _)| std::cmp::Reverse(name.len()));
    for (name, values) in lists {
        form = form.replace(name, values);
    }
    let (mnemonic, operands) = form.split_once(' ').unwrap_or((&form, ""));
    static KIND: std::sync::LazyLock<regex::Regex> = std::sync::LazyLock::new(|| {
        regex::Regex::new(r"\b(\w+)(?::[a-zA-Z](\*(?:\{[^}]*\}|\w+))?|=(?:\{[^}]*\}|[^,\]\s)]+))")
            .expect("a valid pattern")
    });
    let operands = KIND.replace_all(operands, |found: &regex::Captures| {
        if found.get(2).is_some() { format!("{{{}…}}", &found[1]) } else { found[1].to_owned() }
    });
    format!("{} {operands}", mnemonic.replace("{,", "{")).trim_end().to_owned()
}

fn forms(entry: &ManualEntry) -> Option<String> {
    let forms: Vec<String> = entry
        .forms
        .iter()
        .filter(|_| !entry.name.starts_with('%'))
        .take(MOST_FORMS)
        .map(|form| readable(form))
        .collect();
    (!forms.is_empty()).then(|| block("ptx", &forms.join("\n")))
}

/// For an instruction with its modifiers, a special register or a directive.
pub fn instruction_hover(mnemonic: &str, header: Option<(Arch, IsaVersion)>) -> Option<String> {
    let entry = ptx::manual_entry(mnemonic)?;
    let mut paragraphs = vec![format!("{} · {}", code(entry.name), entry.summary)];
    paragraphs.extend(forms(entry));
    let modifiers = mnemonic.strip_prefix(entry.name).unwrap_or("").split('.').filter(|_| entry.is_instruction());
    let meanings: Vec<String> = modifiers
        .filter_map(|modifier| {
            Some(format!("- {} {}", code(&format!(".{modifier}")), ptx::describe_modifier(modifier)?))
        })
        .collect();
    paragraphs.extend((!meanings.is_empty()).then(|| meanings.join("\n")));
    if let Some(support) = ptx::support_of(mnemonic, None) {
        let since = support.first_version().filter(|first| Some(*first) > ptx::target_versions().first_version());
        let version = since.map_or(String::new(), |first| format!("PTX {first} or newer, and "));
        let verdict = header.map_or("", |(arch, version)| {
            if support.allows(arch, version) { " ✓ This file has that." } else { " ✗ This file lacks that." }
        });
        paragraphs.push(format!("Needs {version}{}.{verdict}", support.targets_text()));
    }
    paragraphs.push(format!("[NVIDIA's PTX manual]({})", entry.link()));
    Some(paragraphs.join("\n\n"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_instruction_has_forms_modifiers_needs_and_a_link() {
        let hover = instruction_hover("redux.sync.add.s32", Some((Arch::plain(75), IsaVersion(7, 0)))).unwrap();
        for part in [
            "```ptx\nredux.sync",
            "- `.s32` a signed integer of 32 bits",
            "PTX 7.0 or newer, and sm_80 or newer. ✗",
            "#parallel-sync",
        ] {
            assert!(hover.contains(part), "{part} in {hover}");
        }
    }

    #[test]
    fn no_form_shows_the_notation_of_the_probes() {
        let forms = ptx::manual().iter().filter_map(forms);
        assert_eq!(forms.filter(|text| text.contains(['$', '*', '='])).collect::<Vec<_>>(), [""; 0]);
    }
}
