//! `cuda-lsp explain`. The texts are in `rules.md`, whose examples a test runs.

use anyhow::Result;
use cuda_lsp_model::Rule;
use cuda_lsp_project::settings::parse_rule;

use super::Status;
use super::output::{columns, print};

const RULES: &str = include_str!("rules.md");

#[derive(clap::Args)]
pub struct Arguments {
    #[arg(value_parser = parse_rule)]
    rule: Option<Rule>,
    /// Print every rule as one Markdown page
    #[arg(long, conflicts_with = "rule")]
    markdown: bool,
}

pub fn text(rule: Rule) -> &'static str {
    let mut sections = RULES.split("\n## ").filter_map(|section| section.split_once('\n'));
    sections.find(|(name, _)| name.trim() == rule.as_str()).map_or("", |(_, text)| text.trim())
}

pub fn summary(rule: Rule) -> &'static str {
    text(rule).lines().next().unwrap_or("")
}

pub fn run(arguments: Arguments) -> Result<Status> {
    print(&match arguments.rule {
        Some(rule) => format!("{rule}\n\n{}", text(rule)),
        None if arguments.markdown => {
            let rows = Rule::ALL.iter().map(|rule| vec![format!("[`{rule}`](#{rule})"), summary(*rule).to_owned()]);
            let table = cuda_lsp_analysis::markdown::table(
                &[vec![vec!["Rule".to_owned(), "Reports".to_owned()]], rows.collect()].concat(),
            );
            format!(
                "<!-- Written by `cuda-lsp explain --markdown`. -->\n{}",
                RULES.replacen("\n## ", &format!("\n{table}\n\n## "), 1)
            )
        }
        None => {
            columns(&Rule::ALL.iter().map(|rule| vec![rule.to_string(), summary(*rule).to_owned()]).collect::<Vec<_>>())
        }
    })?;
    Ok(Status::Clean)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_rule_is_explained() {
        assert_eq!(Rule::ALL.iter().filter(|rule| text(**rule).is_empty()).collect::<Vec<_>>(), [&Rule::Spill; 0]);
    }
}
