//! Finds what a whole project does with one kernel.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use cuda_lsp_analysis::Input;
use cuda_lsp_analysis::kernels::{Callee, Instance, LaunchSite, MatchesCompiled, MentionKind, NameParts};
use cuda_lsp_model::Span;
use cuda_lsp_syntax::Source;
use cuda_lsp_toolchain::compile::Job;
use cuda_lsp_toolchain::process::Cancel;
use rayon::prelude::*;

use super::defaults::{Overridden, Probe};
use crate::Workspace;
use crate::check::{Checked, Report};
use crate::files::{identity, walk};
use crate::kind::{Kind, may_use_cuda};

/// Each place is `file:line`, or `file`.
#[derive(Default)]
pub(super) struct Uses {
    pub launches: Vec<Launch>,
    pub overridable: Vec<OverridableLaunch>,
    pub declared_with_bounds: Vec<String>,
    pub handed_on: Vec<String>,
    /// Files that may use it, and could not be analysed.
    pub unread: Vec<String>,
    /// The compiles that read its definition.
    pub jobs: Vec<Job>,
    /// The files that those read.
    pub read: Vec<PathBuf>,
    /// Why some of those cannot be made.
    pub gaps: Vec<String>,
}

pub(super) struct Launch {
    pub place: String,
    pub site: LaunchSite,
}

pub(super) struct OverridableLaunch {
    pub place: String,
    pub overridden: Overridden,
}

struct Search<'a> {
    workspace: &'a Workspace,
    /// The file that defines the kernel.
    home: &'a Checked,
    instance: &'a Instance,
    name: NameParts<'a>,
}

impl Uses {
    pub fn of(workspace: &Workspace, home: &Checked, instance: &Instance, cancel: &Cancel) -> Self {
        let search = Search { workspace, home, instance, name: NameParts::of(&instance.name) };
        let mut uses = Self::default();
        search.add(home, &mut uses);
        let mut seen = BTreeSet::from([home.source.path.clone()]);
        let mut pending = home.files_read().to_vec();
        for entry in walk(&home.setup.root) {
            match entry {
                Ok(entry) if matches!(Kind::of(entry.path()), Some(Kind::Source(_) | Kind::Header)) => {
                    pending.push(identity(entry.path()));
                }
                Ok(_) => {}
                Err(error) => uses.unread.push(error.to_string()),
            }
        }
        // Later rounds take the headers that the walk does not show: ignored ones, and those of other names or folders.
        while !pending.is_empty() && !cancel.is_cancelled() {
            pending.retain(|path| seen.insert(path.clone()));
            let found: Vec<_> = pending.par_iter().map(|path| search.read(path, cancel)).collect();
            pending.clear();
            for file in found {
                match file {
                    Ok(Some(checked)) => {
                        search.add(&checked, &mut uses);
                        pending.extend(checked.files_read().iter().filter(|path| !seen.contains(*path)).cloned());
                    }
                    Ok(None) => {}
                    Err(unread) => uses.unread.push(unread),
                }
            }
        }
        uses
    }
}

impl Search<'_> {
    fn shown(&self, path: &Path) -> String {
        path.strip_prefix(&self.home.setup.root).unwrap_or(path).display().to_string()
    }

    fn is_named_in(&self, text: &str) -> bool {
        let is_name_part = |character: char| character.is_alphanumeric() || character == '_';
        let is_whole_word = |(at, name): (usize, &str)| {
            !text[..at].ends_with(is_name_part) && !text[at + name.len()..].starts_with(is_name_part)
        };
        text.match_indices(self.name.base).any(is_whole_word)
    }

    /// `None` if the file has nothing to do with the kernel.
    fn read(&self, path: &Path, cancel: &Cancel) -> Result<Option<Checked>, String> {
        if cancel.is_cancelled() || !path.is_file() {
            return Ok(None);
        }
        let source = self.workspace.files.load(path).map_err(|_| self.shown(path))?;
        let is_named = self.is_named_in(&source.text);
        let checked = self.workspace.check(source, Kind::of(path).unwrap_or(Kind::Header));
        if !matches!(checked.report, Report::Cuda(_)) {
            let may_launch = is_named && may_use_cuda(&checked.source.text);
            return if may_launch { Err(self.shown(path)) } else { Ok(None) };
        }
        // A macro can launch it where its name does not stand.
        let is_related = is_named
            || checked.files_read().contains(&self.home.source.path)
            || checked.ways().flat_map(Checked::launches).any(|launch| self.may_be_meant(&launch.callee));
        Ok(is_related.then_some(checked))
    }

    /// In doubt it is.
    fn may_be_meant(&self, callee: &Callee) -> bool {
        callee.name == self.name.base
            && (callee.candidates.is_empty() || callee.may_be_source_of(&self.name, &self.instance.compiled))
    }

    /// Launches can differ with each command of a file, and each way in which a header is included.
    fn add(&self, file: &Checked, uses: &mut Uses) {
        let read: BTreeSet<&PathBuf> = file.files_read().iter().collect();
        let sources: Vec<_> = read.into_iter().filter_map(|path| self.workspace.files.try_load(path)).collect();
        file.ways().for_each(|way| self.add_way(way, &sources, uses));
    }

    fn add_way(&self, file: &Checked, sources: &[Arc<Source>], uses: &mut Uses) {
        let path = &file.source.path;
        let place = |span: &Span| format!("{}:{}", self.shown(path), file.source.lines().line_of(span.start) + 1);
        for site in file.launches().iter().filter(|site| self.may_be_meant(&site.callee)) {
            uses.launches.push(Launch { place: place(&site.span), site: site.clone() });
        }
        let is_of_kernel = &|callee: &Callee| self.may_be_meant(callee);
        let probe = Probe { workspace: self.workspace, way: file, sources, is_of_kernel };
        match probe.overridden_launches() {
            Ok(launches) => {
                for overridden in launches {
                    uses.overridable.push(OverridableLaunch { place: place(&overridden.site.span), overridden });
                }
            }
            Err(_) => uses.unread.push(self.shown(path)),
        }
        let find = |input: &Input| input.ask(&file.setup.matrix, |read| read.kernel_mentions(self.name.base));
        let mentions = self.workspace.with_input(file, find).0.unwrap_or_else(|_| {
            uses.unread.push(self.shown(path));
            Vec::new()
        });
        for mention in mentions.iter().filter(|mention| self.may_be_meant(&mention.callee)) {
            match mention.kind {
                MentionKind::DeclaredWithBounds => uses.declared_with_bounds.push(place(&mention.span)),
                MentionKind::HandedOn => uses.handed_on.push(place(&mention.span)),
            }
        }
        let home = &self.home.source.path;
        if path == home || file.kind != Kind::Header && file.files_read().contains(home) {
            let plan = self.workspace.plan(file);
            for job in plan.jobs {
                if !uses.jobs.iter().any(|known| known.key() == job.key()) {
                    uses.jobs.push(job);
                }
            }
            uses.read.extend_from_slice(file.files_read());
            uses.gaps.extend(plan.gaps);
        }
    }
}
