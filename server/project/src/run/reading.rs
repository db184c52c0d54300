//! Checks the collected files, and the headers that they include, without a compiler.

use std::collections::{BTreeMap, BTreeSet};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Result, anyhow, bail};
use cuda_lsp_analysis::rules;
use cuda_lsp_model::{Finding, Matrix, Severity};
use cuda_lsp_syntax::Source;
use rayon::prelude::*;

use super::collecting::Collection;
use super::file_report::FileReport;
use super::record::{Record, first_few};
use super::third_party::ThirdParty;
use crate::check::Checked;
use crate::kind::Kind;
use crate::report::Originals;
use crate::verdicts::Verdicts;
use crate::ways::{Request, Search};
use crate::{Workspace, log};

/// Called for each file that has been checked, with the number of all.
pub type Progress<'a> = &'a (dyn Fn(usize) + Sync);

#[derive(Default)]
pub struct Analysis {
    pub checked: Vec<Checked>,
    /// A report for each file and folder that cannot be read.
    pub unread: Vec<FileReport>,
}

impl Analysis {
    /// For files of which nothing is compiled.
    pub fn into_reports(self) -> Vec<FileReport> {
        let checked = self.checked.into_iter().map(|file| FileReport::of(file.source, file.findings));
        self.unread.into_iter().chain(checked).collect()
    }

    fn add_unread(&mut self, path: &Path, reason: String, record: &mut Record) {
        record.gap(path, &reason);
        let mut report = FileReport::of(Source::new(path, "").into(), vec![Finding::not_checked(0..0, reason)]);
        report.is_read = false;
        self.unread.push(report);
    }
}

/// The files of a collection that could be read.
pub struct Loaded {
    headers: Vec<Arc<Source>>,
    sources: Vec<Arc<Source>>,
    /// All but the headers.
    others: Vec<(Arc<Source>, Kind)>,
}

impl Loaded {
    pub fn request<'a>(&'a self, matrix: Option<&'a Matrix>) -> Request<'a> {
        Request {
            headers: &self.headers,
            sources: &self.sources,
            follows_includes: true,
            matrix,
            search: Search::Whole,
        }
    }
}

/// With a wrong setting nothing would be checked, or fixed, as its owner means. A wrong config shows where it is
/// wrong, so this gives the configs if one is; any other wrong setting is an error.
pub fn wrong_configs(workspace: &Workspace, collection: &Collection, record: &mut Record) -> Result<Option<Analysis>> {
    let mut analysis = Analysis::default();
    let (configs, others): (Vec<_>, Vec<_>) = collection.files.iter().partition(|(_, kind)| **kind == Kind::Config);
    for (path, kind) in configs {
        match workspace.files.load(path) {
            Ok(source) => analysis.checked.push(workspace.check(source, *kind)),
            Err(error) => analysis.add_unread(path, format!("This file is not checked: {error}."), record),
        }
    }
    let findings = analysis.checked.iter().flat_map(|config| &config.findings);
    if analysis.unread.is_empty() && !findings.into_iter().any(|finding| finding.incomplete) {
        let problem = others.par_iter().find_map_first(|(path, _)| workspace.setup(path).problems.first().cloned());
        return problem.map_or(Ok(None), |problem| Err(anyhow!(problem)));
    }
    analysis.checked.iter().for_each(|config| record.answer(&config.source.path, &config.findings));
    others.iter().for_each(|(path, _)| record.gap(path, "Nothing is checked while a cuda-lsp.toml is wrong."));
    collection.gaps.iter().for_each(|(path, reason)| record.gap(path, reason));
    Ok(Some(analysis))
}

/// Reads all, and checks all but the headers.
pub fn analyze_sources(
    workspace: &Workspace,
    collection: &Collection,
    record: &mut Record,
    progress: Progress,
) -> (Analysis, Loaded) {
    let mut analysis = Analysis::default();
    collection.gaps.iter().for_each(|(path, reason)| analysis.add_unread(path, reason.clone(), record));
    let mut loaded = Loaded { headers: Vec::new(), sources: Vec::new(), others: Vec::new() };
    let read: Vec<_> = collection.files.par_iter().map(|(path, _)| workspace.files.load(path)).collect();
    for ((path, kind), source) in collection.files.iter().zip(read) {
        match source {
            Ok(source) if *kind == Kind::Header => loaded.headers.push(source),
            Ok(source) => loaded.others.push((source, *kind)),
            Err(error) => analysis.add_unread(path, format!("This file is not checked: {error}."), record),
        }
    }
    let check = |(source, kind): &(Arc<Source>, Kind)| {
        if workspace.cancel.is_cancelled() {
            return None;
        }
        let checked = catch_unwind(AssertUnwindSafe(|| workspace.check(source.clone(), *kind)));
        progress(loaded.others.len());
        let mut checked = checked.ok()?;
        checked.drop_editor_data();
        Some(checked)
    };
    let checked: Vec<Option<Checked>> = loaded.others.par_iter().map(check).collect();
    for ((source, kind), checked) in loaded.others.iter().zip(checked) {
        let Some(checked) = checked else {
            analysis.add_unread(&source.path, "This file is not checked: cuda-lsp failed on it.".to_owned(), record);
            continue;
        };
        loaded.sources.extend(matches!(kind, Kind::Source(_)).then(|| source.clone()));
        analysis.checked.push(checked);
    }
    (analysis, loaded)
}

pub fn analyze(
    workspace: &Workspace,
    collection: &Collection,
    record: &mut Record,
    progress: Progress,
) -> Result<Analysis> {
    let (mut analysis, loaded) = analyze_sources(workspace, collection, record, progress);
    let mut by_path: BTreeMap<PathBuf, Checked> =
        analysis.checked.drain(..).map(|file| (file.source.path.clone(), file)).collect();
    let mut third_party = ThirdParty::new(workspace);
    for mut header in workspace.check_headers(loaded.request(None)) {
        let path = header.source.path.clone();
        if !collection.files.contains_key(&path) && third_party.owns(&header) {
            // As a compiler does for a system header: what breaks the build is told, and advice is not.
            log::regrading(&header.source, &mut header.findings, "its place outside the project", |findings| {
                findings.retain(|finding| finding.severity == Severity::Error || finding.incomplete)
            });
        }
        // A source file may be included as well.
        let ways = by_path.remove(&path).into_iter().chain([header]).collect();
        by_path.insert(path, Checked::merge(ways));
    }
    analysis.checked = by_path.into_values().collect();
    if let Some(problem) = analysis.checked.iter().flat_map(|file| &file.setup.problems).next() {
        bail!("{problem}");
    }
    let originals = Originals::of(&analysis.checked, &Verdicts::default());
    for file in &mut analysis.checked {
        originals.drop_echoes(&mut file.findings);
        record.answer(&file.source.path, &file.findings);
        let missing: BTreeSet<String> =
            file.ways().flat_map(|way| &way.missing_headers).map(|name| format!("`{name}`")).collect();
        if !missing.is_empty() {
            let names = first_few(&Vec::from_iter(missing));
            record.leave_out(&file.source.path, &format!("It includes {names}, which no include folder holds."));
        }
        if file
            .findings
            .iter()
            .any(|finding| finding.rule == rules::ruled_out::RULE && finding.severity == Severity::Error)
        {
            record.leave_out(&file.source.path, "Where the code stops its own build, nothing else is checked.");
        }
    }
    Ok(analysis)
}
