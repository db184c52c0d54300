//! Accepts today's findings and figures, so that only new findings and growth fail.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Context, Result, bail};
use cuda_lsp_analysis::kernels::{Instance, Kernel};
use cuda_lsp_model::{Figures, Finding, Rule, Severity};
use cuda_lsp_syntax::{Source, decode};
use serde::{Deserialize, Serialize};

use super::files::read_bytes;
use super::results::Results;

const FORMAT: u32 = 1;
const LARGEST: usize = 256 << 20;

#[derive(Default, Serialize, Deserialize)]
pub struct Baseline {
    format: u32,
    /// By path from the project's top, with `/`.
    files: BTreeMap<String, Accepted>,
}

#[derive(Default, Serialize, Deserialize)]
struct Accepted {
    findings: Vec<AcceptedFinding>,
    kernels: Vec<AcceptedKernel>,
}

/// Known by the text that it points at, which stays when lines move.
#[derive(PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
struct AcceptedFinding {
    rule: String,
    severity: String,
    text: String,
}

#[derive(Serialize, Deserialize)]
struct AcceptedKernel {
    name: String,
    arch: String,
    toolkit: String,
    #[serde(flatten)]
    figures: Figures,
}

/// Findings on a whole file stand on its first line, whose text says nothing of them.
fn accepted(source: &Source, finding: &Finding) -> AcceptedFinding {
    let is_of_file = finding.span == super::check::first_line(source)
        && matches!(finding.rule, Rule::ArchUnsupported | Rule::ArchDeprecated);
    let text =
        if is_of_file { finding.message.split('(').next().unwrap_or("") } else { &source.text[finding.span.clone()] };
    let text = text.split_whitespace().take(40).collect::<Vec<_>>().join(" ");
    AcceptedFinding { rule: finding.rule.to_string(), severity: finding.severity.to_string(), text }
}

fn counts(finding: &Finding) -> bool {
    finding.severity >= Severity::Warning && !finding.incomplete
}

fn measured(kernels: &[Kernel]) -> impl Iterator<Item = (&Kernel, &Instance, String)> {
    kernels.iter().flat_map(|kernel| {
        kernel.instances.iter().filter_map(move |instance| Some((kernel, instance, instance.toolkit?.to_string())))
    })
}

impl Baseline {
    pub fn read(path: &Path) -> Result<Self> {
        let bytes =
            read_bytes(path, LARGEST).with_context(|| format!("cannot read the baseline {}", path.display()))?;
        Self::parse(&decode(&bytes)).with_context(|| format!("cannot use the baseline {}", path.display()))
    }

    fn parse(text: &str) -> Result<Self> {
        let json: serde_json::Value = serde_json::from_str(text.trim_start_matches('\u{feff}'))?;
        match json["format"].as_u64() {
            Some(format) if format == u64::from(FORMAT) => Ok(serde_json::from_value(json)?),
            Some(format) => bail!("it has format {format}, and this cuda-lsp reads format {FORMAT}; upgrade cuda-lsp"),
            None => bail!("it states no format"),
        }
    }

    pub fn write(mut self, path: &Path) -> Result<()> {
        self.format = FORMAT;
        self.files.retain(|_, file| !file.findings.is_empty() || !file.kernels.is_empty());
        let text = serde_json::to_string_pretty(&self)? + "\n";
        cuda_lsp_toolchain::folders::write_atomically(path, text.as_bytes())
            .with_context(|| format!("cannot write {}", path.display()))
    }

    pub fn accept(&mut self, name: String, source: &Source, results: &Results) {
        let file = self.files.entry(name).or_default();
        file.findings
            .extend(results.findings.iter().filter(|finding| counts(finding)).map(|finding| accepted(source, finding)));
        file.findings.sort();
        let kernel = |(_, instance, toolkit): (_, &Instance, String)| AcceptedKernel {
            name: instance.name.clone(),
            arch: instance.arch.to_string(),
            toolkit,
            figures: instance.compiled.figures,
        };
        file.kernels.extend(measured(&results.kernels).map(kernel));
        file.kernels.sort_by(|a, b| (&a.name, &a.arch).cmp(&(&b.name, &b.arch)));
    }

    /// Drops the accepted findings, and adds one for each kernel that has grown.
    pub fn compare(&self, name: &str, source: &Source, results: &mut Results) {
        let Some(file) = self.files.get(name) else { return };
        let mut left: BTreeMap<&AcceptedFinding, usize> = BTreeMap::new();
        file.findings.iter().for_each(|finding| *left.entry(finding).or_default() += 1);
        let mut take = |finding: &Finding| {
            left.get_mut(&accepted(source, finding)).filter(|count| **count > 0).map(|count| *count -= 1).is_some()
        };
        results.findings.retain(|finding| !counts(finding) || !take(finding));
        let mut olds: BTreeMap<(String, String), Vec<&AcceptedKernel>> = BTreeMap::new();
        file.kernels.iter().for_each(|old| olds.entry((old.name.clone(), old.arch.clone())).or_default().push(old));
        let mut other_toolkit = None;
        for (kernel, instance, toolkit) in measured(&results.kernels) {
            let Some(olds) = olds.get(&(instance.name.clone(), instance.arch.to_string())) else { continue };
            if olds[0].toolkit != toolkit {
                other_toolkit = Some(format!(
                    "The baseline's figures are from CUDA {}, and these from {toolkit}, so they are not compared. Write it again.",
                    olds[0].toolkit
                ));
            } else if let Some(grown) = olds
                .iter()
                .map(|old| growth(old.figures, instance.compiled.figures))
                .min_by_key(String::len)
                .filter(|text| !text.is_empty())
            {
                let message = format!("`{}` has grown on {}: {grown}.", instance.name, instance.arch);
                results.findings.push(Finding::new(Rule::Regression, Severity::Error, kernel.span.clone(), message));
            }
        }
        results
            .findings
            .extend(other_toolkit.map(|message| Finding::not_checked(super::check::first_line(source), message)));
        let is_accepted_spill =
            !results.findings.iter().any(|finding| matches!(finding.rule, Rule::Spill | Rule::Regression));
        results.findings.retain(|finding| finding.rule != Rule::SpillSite || !is_accepted_spill);
    }
}

fn growth(old: Figures, new: Figures) -> String {
    let listed = |f: Figures| [f.registers, f.spill_stores, f.spill_loads, f.stack, f.shared];
    let names = ["registers", "spill stores", "spill loads", "stack", "shared memory"];
    let grown = names.iter().zip(listed(old)).zip(listed(new)).filter(|((_, old), new)| new > old);
    grown.map(|((name, old), new)| format!("{name} from {old} to {new}")).collect::<Vec<_>>().join(", ")
}
