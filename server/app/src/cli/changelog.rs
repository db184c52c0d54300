//! `cuda-lsp api --compare`, `--since` and `--until`: what changed between releases.

use anyhow::Result;
use cuda_lsp_analysis::markdown;
use cuda_lsp_model::Release;
use cuda_lsp_model::api::{ApiIndex, Entry, Library, Status};
use serde::Serialize;
use serde_json::json;

use super::output::{print, print_json};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    #[default]
    Text,
    Json,
    Markdown,
    Csv,
}

const GROUPS: [&str; 4] = ["added", "deprecated", "removed", "changed"];

#[derive(Serialize)]
struct Change {
    release: String,
    change: &'static str,
    name: String,
    kind: &'static str,
    library: &'static str,
    /// For a signature.
    before: Option<String>,
    after: Option<String>,
}

/// A name of which either release is unknown has no change.
fn changes(entry: &Entry, from: Release, to: Release) -> Vec<Change> {
    let (old, new) = (entry.status_at(from), entry.status_at(to));
    let is_deprecated = |status: Status| matches!(status, Status::Deprecated | Status::Discouraged);
    let signatures = entry
        .signature_changes(&[from.min(to), from.max(to)])
        .into_iter()
        .next()
        .filter(|_| old.is_present() && new.is_present());
    let happened = [
        old.missing().is_possible() && new.is_present(),
        old.is_present() && !is_deprecated(old) && is_deprecated(new),
        old.is_present() && new.missing().is_possible(),
        signatures.is_some(),
    ];
    let change = |(change, _): (&'static str, bool)| {
        let texts = signatures
            .as_ref()
            .filter(|_| change == "changed")
            .map(|found| (found.before.clone(), found.after.clone()));
        let (before, after) =
            texts.map(|(older, newer)| if from < to { (older, newer) } else { (newer, older) }).unzip();
        Change {
            release: to.to_string(),
            change,
            name: entry.name.clone(),
            kind: entry.kind.as_str(),
            library: entry.library.as_str(),
            before,
            after,
        }
    };
    GROUPS.into_iter().zip(happened).filter(|(_, happened)| *happened).map(change).collect()
}

/// The changes from each of `steps` to the next.
pub fn run(index: &ApiIndex, steps: &[Release], library: Option<Library>, format: Format) -> Result<()> {
    let entries: Vec<&Entry> =
        index.entries().filter(|entry| library.is_none_or(|library| entry.library == library)).collect();
    let of_step = |pair: &[Release]| {
        let mut found: Vec<Change> = entries.iter().flat_map(|entry| changes(entry, pair[0], pair[1])).collect();
        found.sort_by_key(|change| (GROUPS.iter().position(|group| *group == change.change), change.library));
        (format!("CUDA {} to {}", pair[0], pair[1]), found)
    };
    let sections: Vec<(String, Vec<Change>)> = steps.windows(2).map(of_step).collect();
    let all = || sections.iter().flat_map(|(_, changes)| changes);
    match format {
        Format::Json => {
            let mut found = json!({ "from": steps[0].to_string(), "to": steps[steps.len() - 1].to_string() });
            GROUPS.iter().for_each(|group| {
                found[group] = json!(all().filter(|change| change.change == *group).collect::<Vec<_>>())
            });
            print_json(&found)
        }
        Format::Csv => {
            let mut table = csv::WriterBuilder::new().has_headers(false).from_writer(Vec::new());
            table.write_record(["release", "change", "name", "kind", "library", "before", "after"])?;
            all().try_for_each(|change| table.serialize(change))?;
            print(&String::from_utf8(table.into_inner()?)?)
        }
        _ => print(
            &sections
                .iter()
                .map(|(title, changes)| section(title, changes, format == Format::Markdown))
                .collect::<Vec<_>>()
                .join("\n"),
        ),
    }
}

fn section(title: &str, changes: &[Change], is_markdown: bool) -> String {
    let code = |text: &str| if is_markdown { markdown::code(text) } else { text.to_owned() };
    let (heading, subheading, item) = if is_markdown { ("## ", "### ", "- ") } else { ("", "", "  ") };
    let mut text = format!("{heading}{title}\n{}", if changes.is_empty() { "\nNo change.\n" } else { "" });
    for group in changes.chunk_by(|a, b| a.change == b.change) {
        text += &format!("\n{subheading}{} {}\n{}", group.len(), group[0].change, if is_markdown { "\n" } else { "" });
        for change in group {
            let signatures = change
                .before
                .as_deref()
                .zip(change.after.as_deref())
                .map(|(before, after)| format!(": from {} to {}", code(before), code(after)));
            text += &format!(
                "{item}{} ({} {}){}\n",
                code(&change.name),
                change.library,
                change.kind,
                signatures.unwrap_or_default()
            );
        }
    }
    text
}
