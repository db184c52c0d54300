//! What the builds that read a build file find in it.

use std::path::Path;
use std::sync::Arc;

use cuda_lsp_analysis::build_files;
use cuda_lsp_builds::{Evaluation, Place, Reach, Used};
use cuda_lsp_model::{ArchRequest, Finding, Matrix, Release, Span};
use cuda_lsp_syntax::Source;

use super::entries::{Entry, System};
use super::evaluated::Evaluated;
use super::observing::Observer;
use super::searching::Searcher;

/// The releases that each source ships to, where these differ by source.
pub type OwnRanges<'a> = &'a dyn Fn(&Path) -> Vec<Release>;

#[derive(Default)]
pub struct InBuildFile {
    pub findings: Vec<Finding>,
    /// The architectures that it names.
    pub archs: Vec<(ArchRequest, Span)>,
}

impl Searcher<'_> {
    /// `source` may have a text that is not saved yet.
    pub fn check_build_file(&mut self, source: &Source, matrix: &Matrix, ranges: Option<OwnRanges>) -> InBuildFile {
        let mut found = InBuildFile::default();
        for mut build in self.readers_of(&source.path) {
            let name = build.observations.names_of(&source.path).first();
            if name.and_then(|name| build.observations.text(name)) != Some(&source.text) {
                build = Evaluated::new(&build.entry, self.releases, Observer::new(Some(source))).into();
            }
            for name in build.observations.names_of(&source.path) {
                let findings = match ranges {
                    Some(ranges) => build_files::findings(&as_shipped(&build.evaluations, ranges), name, matrix),
                    None => build.findings_in(name, matrix),
                };
                findings.into_iter().for_each(|finding| add(&mut found.findings, finding));
                found.archs.extend(archs_in(&build.evaluations, name, &source.text));
            }
        }
        found.archs.sort_by_key(|(_, span)| span.start);
        found.archs.dedup();
        found
    }

    /// At least one, since a file that no build reads is evaluated by itself.
    fn readers_of(&mut self, file: &Path) -> Vec<Arc<Evaluated>> {
        if let Some(build) = self.find_above(file, |build| build.has_read(file)) {
            return vec![build];
        }
        let name = file.file_name().unwrap_or_default().to_string_lossy();
        let mut readers = self.elsewhere(file, |listed| listed.text.contains(&*name));
        readers.retain(|build| build.has_read(file));
        if readers.is_empty() {
            let system = System::of(file);
            let entry = Entry { path: file.to_owned(), system, is_fragment: !system.starts_from(file) };
            readers.push(self.consult(&entry));
        }
        readers
    }
}

impl Evaluated {
    /// `matrix` has the releases that it was evaluated for.
    fn findings_in(&self, name: &Path, matrix: &Matrix) -> Vec<Finding> {
        let known = self.findings.entry((name.to_owned(), matrix.releases_guessed));
        known.or_insert_with(|| build_files::findings(&self.evaluations, name, matrix)).clone()
    }
}

/// With each command only for the releases that its source ships to.
fn as_shipped(evaluations: &[Evaluation], ranges: OwnRanges) -> Vec<Evaluation> {
    let mut shipped = Vec::new();
    for evaluation in evaluations {
        let ranges: Vec<Vec<Release>> = evaluation.commands.iter().map(|command| ranges(&command.source)).collect();
        let are_alike =
            |one: &Release, other: &Release| ranges.iter().all(|range| range.contains(one) == range.contains(other));
        for releases in evaluation.releases.chunk_by(are_alike) {
            let mut part = Evaluation { releases: releases.to_vec(), ..evaluation.clone() };
            let mut is_shipped = ranges.iter().map(|range| range.contains(&releases[0]));
            part.commands.retain(|_| is_shipped.next() == Some(true));
            // A link may be that of the sources which are left out.
            if part.commands.len() < evaluation.commands.len() {
                part.uses.iter_mut().for_each(|used| used.reach = Reach::Maybe);
            }
            shipped.push(part);
        }
    }
    shipped
}

/// Of what several builds say of one place, the most severe stays.
fn add(findings: &mut Vec<Finding>, new: Finding) {
    let subject = |finding: &Finding| finding.cells.first().map(|cell| cell.arch);
    let is_alike =
        |known: &Finding| known.rule == new.rule && known.span == new.span && subject(known) == subject(&new);
    match findings.iter_mut().find(|known| is_alike(known)) {
        Some(known) if known.severity >= new.severity => {}
        Some(known) => *known = new,
        None => findings.push(new),
    }
}

fn archs_in(evaluations: &[Evaluation], name: &Path, text: &str) -> Vec<(ArchRequest, Span)> {
    let mut spans: Vec<Span> = Vec::new();
    let mut take = |argument: &str, place: &Place| {
        let names_arch = ["arch", "sm_", "compute_"].iter().any(|sign| argument.contains(sign));
        if names_arch && *place.file == *name && !spans.contains(&place.span) {
            spans.push(place.span.clone());
        }
    };
    for evaluation in evaluations {
        for word in evaluation.distinct_commands().flat_map(|command| command.words.iter()) {
            if let (Some(argument), Some(place)) = (&word.text, &word.place) {
                take(argument, place);
            }
        }
        for used in &evaluation.uses {
            if let Used::Argument(argument) = &used.used {
                take(argument, &used.place);
            }
        }
    }
    spans.into_iter().flat_map(|span| archs_within(text, span)).collect()
}

fn archs_within(text: &str, span: Span) -> Vec<(ArchRequest, Span)> {
    let is_separator = |letter: char| letter.is_ascii() && !letter.is_ascii_alphanumeric() && !"_.+-".contains(letter);
    let mut archs = Vec::new();
    let mut start = span.start;
    for word in text.get(span).unwrap_or_default().split(is_separator) {
        archs.extend(word.parse().ok().map(|request| (request, start..start + word.len())));
        start += word.len() + 1;
    }
    archs
}
