//! Finds the files that a compiler is given and that a change may reach, without analysing any.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use cuda_lsp_toolchain::compile::flags::{BuildFlags, Meaning};
use rayon::prelude::*;

use super::changes::{Changes, is_of_another_repository};
use super::likeness::{Fingerprint, renames};
use crate::Workspace;
use crate::include_graph::Graph;
use crate::kind::Kind;
use crate::run::Record;

/// One such file, by its path on each side that has it.
pub(super) struct Unit {
    pub old: Option<PathBuf>,
    pub new: Option<PathBuf>,
}

pub(super) struct Reach<'a> {
    pub top: &'a Path,
    pub changes: &'a Changes,
    pub graph: &'a Graph,
    pub before: &'a Workspace,
    pub after: &'a Workspace,
}

impl Reach<'_> {
    /// The first changed file on the way from a unit to any other is reached alike on both sides, so today's graph does.
    pub fn units(&self, record: &mut Record) -> Vec<Unit> {
        let changed: Vec<&Path> = self.changes.old.keys().map(PathBuf::as_path).collect();
        let reached: BTreeSet<&Path> = self.graph.above(&changed).into_iter().chain(changed).collect();
        let mut paths: BTreeSet<PathBuf> = reached.iter().map(|path| path.to_path_buf()).collect();
        if reached.iter().any(|path| !matches!(Kind::of(path), Some(Kind::Source(_)))) {
            let sources = self.graph.sources.par_iter().filter(|source| self.is_reached_by_flags(source, &reached));
            paths.extend(sources.map(|source| source.to_path_buf()).collect::<Vec<_>>());
            self.note_unread_flags(record);
        }
        self.note_unread_build_files(record);
        self.note_generators(record);
        let untracked = &self.changes.uncommitted;
        paths.extend(untracked.iter().cloned());
        paths.retain(|path| self.is_unit(path));
        for path in paths.extract_if(.., |path| is_of_another_repository(path, self.top)) {
            record.leave_out(&path, "It lies in another repository, such as a submodule. Run `diff` there.");
        }

        let is_new = |path: &PathBuf| untracked.contains(path) || self.changes.old.get(path) == Some(&None);
        let (added, rest): (Vec<PathBuf>, Vec<PathBuf>) = paths.into_iter().partition(is_new);
        let (kept, gone): (Vec<PathBuf>, Vec<PathBuf>) = rest.into_iter().partition(|path| path.exists());
        self.with_renames(gone, added.into_iter().filter(|path| path.exists()).collect())
            .chain(kept.into_iter().map(|path| Unit { old: Some(path.clone()), new: Some(path) }))
            .collect()
    }

    fn note_unread_build_files(&self, record: &mut Record) {
        let build_files = self.changes.old.keys().filter(|path| Kind::of(path) == Some(Kind::BuildFile));
        for path in build_files.filter(|path| self.after.database_of(path).is_some()) {
            record.leave_out(
                path,
                "It has changed, but the files that the compilation database lists have today's flags on both sides.",
            );
        }
    }

    /// No build is run, so nothing makes the header as it was.
    fn note_generators(&self, record: &mut Record) {
        let may_make_header = |path: &&PathBuf| match Kind::of(path) {
            Some(Kind::BuildFile) => {
                self.after.files.try_load(path).is_some_and(|it| it.text.contains("configure_file"))
            }
            Some(_) => false,
            None => {
                path.extension().is_some_and(|it| it == "in")
                    && Kind::of(&path.with_extension("")) == Some(Kind::Header)
            }
        };
        for path in self.changes.old.keys().filter(may_make_header) {
            record.leave_out(path, "It has changed, but both sides have any header that it generates as that is now.");
        }
    }

    /// A flag that is not passed on may name a file of further flags, as `--options-file` does.
    fn note_unread_flags(&self, record: &mut Record) {
        let others = self.changes.old.keys().filter(|path| Kind::of(path).is_none());
        let names: Vec<&str> = others.filter_map(|path| path.file_name()?.to_str()).collect();
        for source in self.graph.sources.iter().filter(|_| !names.is_empty()) {
            for setup in self.after.setups(source) {
                let mut dropped = setup.line.parts.iter().filter(|part| part.meaning == Meaning::Dropped);
                let names_one =
                    |text: &str| text.rsplit(['=', '/', '@', ' ', ',']).next().is_some_and(|it| names.contains(&it));
                if let Some(flag) = dropped.find(|part| names_one(&part.text)) {
                    record.gap(
                        source,
                        &format!("The file of `{}` has changed, and that flag is not passed on.", flag.text),
                    );
                }
            }
        }
    }

    fn is_reached_by_flags(&self, source: &Path, reached: &BTreeSet<&Path>) -> bool {
        let now = flags_of(self.after, source);
        now.iter().flat_map(|flags| &flags.pre_include).any(|header| reached.contains(header.as_path()))
            || now != flags_of(self.before, source)
    }

    /// A header that nothing includes is compiled by itself.
    fn is_unit(&self, path: &Path) -> bool {
        match Kind::of(path) {
            Some(Kind::Source(_) | Kind::Ptx) => true,
            Some(Kind::Header) => !self.graph.is_included(path) && !self.was_included(path),
            _ => self.graph.is_source(path),
        }
    }

    fn was_included(&self, header: &Path) -> bool {
        let name = header.file_name().unwrap_or_default().as_encoded_bytes();
        let names_it = |old: &Vec<u8>| {
            let mut includes = old.split(|byte| *byte == b'\n').filter(|line| line.trim_ascii().starts_with(b"#"));
            includes.any(|line| line.windows(name.len()).any(|part| part == name))
        };
        self.changes.old.iter().any(|(path, old)| path != header && old.as_ref().is_some_and(names_it))
    }

    fn with_renames(&self, mut gone: Vec<PathBuf>, mut added: Vec<PathBuf>) -> impl Iterator<Item = Unit> {
        let fingerprints = |workspace: &Workspace, paths: &[PathBuf]| -> Vec<(PathBuf, Fingerprint)> {
            let sources = paths.iter().filter_map(|path| workspace.files.try_load(path));
            sources.map(|source| (source.path.clone(), Fingerprint::of_file(&source))).collect()
        };
        let pairs = renames(&fingerprints(self.before, &gone), &fingerprints(self.after, &added));
        gone.retain(|path| pairs.iter().all(|(old, _)| old != path));
        added.retain(|path| pairs.iter().all(|(_, new)| new != path));
        let renamed = pairs.into_iter().map(|(old, new)| Unit { old: Some(old), new: Some(new) });
        renamed
            .chain(gone.into_iter().map(|path| Unit { old: Some(path), new: None }))
            .chain(added.into_iter().map(|path| Unit { old: None, new: Some(path) }))
    }
}

pub(super) fn flags_of(workspace: &Workspace, source: &Path) -> Vec<BuildFlags> {
    workspace.setups(source).iter().flat_map(|setup| setup.by_release()).map(|part| part.flags.clone()).collect()
}
