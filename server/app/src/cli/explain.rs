//! `cuda-lsp explain`. Each rule's text stands in its file, and a test runs its examples.

use anyhow::Result;
use cuda_lsp_analysis::{markdown, rules};
use cuda_lsp_model::Rule;
use cuda_lsp_project::settings::parse_rule;

use super::Status;
use super::output::{columns, print};

const INTRODUCTION: &str = "\
<!-- Written by `cuda-lsp explain --markdown`. -->
# Rules

| Severity | Means |
|---|---|
| error | A build or launch certainly fails with some toolkit and GPU that you target. The message names them. |
| warning | It may fail, is deprecated, is removed after your range, or spills. |
| info, hint | Advice and detail. |

The first line of each example gives the options to check it with.";

#[derive(clap::Args)]
pub struct Arguments {
    #[arg(value_parser = parse_rule)]
    rule: Option<Rule>,
    /// Print every rule as one Markdown page
    #[arg(long, conflicts_with = "rule")]
    markdown: bool,
}

pub fn run(arguments: Arguments) -> Result<Status> {
    print(&match rules::ALL.iter().find(|definition| Some(definition.rule) == arguments.rule) {
        Some(definition) => format!("{}\n\n{}", definition.rule, definition.manual()),
        None if arguments.markdown => page(),
        None => columns(&summaries(|rule| rule.to_string())),
    })?;
    Ok(Status::Clean)
}

/// A row for each rule.
fn summaries(label: impl Fn(Rule) -> String) -> Vec<Vec<String>> {
    rules::ALL.iter().map(|definition| vec![label(definition.rule), definition.summary().to_owned()]).collect()
}

fn page() -> String {
    let mut rows = vec![vec!["Rule".to_owned(), "Reports".to_owned()]];
    rows.extend(summaries(|rule| format!("[`{rule}`](#{rule})")));
    let mut page = format!("{INTRODUCTION}\n\n{}", markdown::table(&rows));
    for definition in rules::ALL {
        page += &format!("\n\n## {}\n\n{}", definition.rule, definition.manual());
    }
    page
}
