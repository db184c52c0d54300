//! Finds the files in which the work tree differs from a commit, with their old text.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use anyhow::Result;
use cuda_lsp_syntax::{Lexer, decode};
use cuda_lsp_toolchain::git::{EntryKind, Repository, TreeEntry};
use rayon::prelude::*;

use crate::files::walk;
use crate::include_graph::Graph;
use crate::kind::Kind;
use crate::run::Record;

/// A larger file is looked at only if it is code, or something includes it.
const LARGEST_OTHER_FILE: u64 = 1 << 20;
const LFS_POINTER: &[u8] = b"version https://git-lfs";

#[derive(Default)]
pub(super) struct Changes {
    /// The old bytes of each file that has changed or gone. `None` for one that has been added to git since.
    pub old: BTreeMap<PathBuf, Option<Vec<u8>>>,
    /// Those that the commit lacks and that are not ignored, whether or not git knows them yet.
    pub uncommitted: BTreeSet<PathBuf>,
    /// All files of the commit.
    committed: BTreeSet<PathBuf>,
}

impl Changes {
    pub fn since(repository: &Repository, commit: &str, graph: &Graph, record: &mut Record) -> Result<Self> {
        let mut changes = Self::default();
        changes.add(repository, commit, graph, record)?;
        changes.add_untracked(&repository.top, graph, record);
        Ok(changes)
    }

    /// An untracked header may well be generated, so the old side has it too, unless that has its own of the name.
    fn add_untracked(&mut self, top: &Path, graph: &Graph, record: &mut Record) {
        let files = walk(top).flatten().filter(|entry| entry.file_type().is_some_and(|kind| kind.is_file()));
        // CMake's own probes are not the project's.
        let is_new = |path: &PathBuf| !self.committed.contains(path) && !path.iter().any(|part| part == "CMakeFiles");
        self.uncommitted = files.map(ignore::DirEntry::into_path).filter(is_new).collect();
        self.uncommitted.retain(|path| !is_of_another_repository(path, top));
        let names: HashSet<&OsStr> = self.committed.iter().filter_map(|path| path.file_name()).collect();
        for header in self.uncommitted.iter().filter(|path| graph.is_included(path)) {
            let is_generated = header.ancestors().any(|folder| folder != top && folder.join("CMakeCache.txt").exists());
            if self.old.contains_key(header) || is_generated {
                continue;
            } else if header.file_name().is_some_and(|name| names.contains(name)) {
                self.old.insert(header.clone(), None);
            } else if !graph
                .above(&[header])
                .iter()
                .any(|it| self.old.contains_key(*it) || self.uncommitted.contains(*it))
            {
                record.leave_out(header, "It is not tracked, so both sides have it. After `git add` it counts as new.");
            }
        }
    }

    /// The names of the files that only one side has. Any `#include` of such a name may find another file.
    pub fn names_of_one_side(&self) -> BTreeSet<&str> {
        let of_one_side = self.old.iter().filter(|(path, old)| old.is_none() || !path.exists());
        of_one_side.filter_map(|(path, _)| path.file_name()?.to_str()).collect()
    }

    fn add(&mut self, repository: &Repository, commit: &str, graph: &Graph, record: &mut Record) -> Result<()> {
        let is_code = |path: &Path| Kind::of(path).is_some() || graph.is_included(path);
        let (mut tree, tracked) = (repository.tree(commit)?, repository.tracked()?);
        self.committed.extend(tree.iter().map(|entry| entry.path.clone()));
        tree.retain(|entry| !tracked.left_out.contains(&entry.path) || entry.path.exists());
        // A first config says what the build has always done, so it holds for the old files too.
        let added = tracked.all.into_iter().filter(|path| !self.committed.contains(path));
        self.old.extend(added.filter(|path| Kind::of(path) != Some(Kind::Config)).map(|path| (path, None)));

        let of_kind = |kind: EntryKind| tree.iter().filter(move |entry| entry.kind == kind);
        let is_small = |path: &Path| path.metadata().is_ok_and(|file| file.len() <= LARGEST_OTHER_FILE);
        let (mut present, mut differing): (Vec<&TreeEntry>, Vec<&TreeEntry>) =
            of_kind(EntryKind::File).partition(|entry| entry.path.is_file());
        present.retain(|entry| is_small(&entry.path) || is_code(&entry.path));
        differing.par_extend(present.into_par_iter().filter(|entry| !entry.is_on_disk()));
        for (TreeEntry { path, .. }, old) in differing.iter().zip(repository.blobs(&differing)?) {
            if old.starts_with(LFS_POINTER) && is_code(path) {
                record.gap(path, "Git LFS holds its old text, and is not run.");
            } else if !old.starts_with(LFS_POINTER) && !is_as_it_was(path, &old) {
                self.old.insert(path.clone(), Some(old));
            }
        }

        let links: Vec<&TreeEntry> = of_kind(EntryKind::Link).collect();
        for (TreeEntry { path, .. }, old) in links.iter().zip(repository.blobs(&links)?) {
            let leads_elsewhere = path.read_link().is_ok_and(|target| target.as_os_str().as_encoded_bytes() != old);
            if leads_elsewhere && (is_code(path) || path.is_dir()) {
                record.gap(path, "This link leads elsewhere than it did, and both sides follow it as it is now.");
            }
        }

        for TreeEntry { path, object, .. } in of_kind(EntryKind::Submodule).filter(|it| it.path.join(".git").exists()) {
            let within = |inner: Repository| self.add(&inner, &inner.commit(object)?, graph, record);
            if let Err(error) = Repository::around(path).and_then(within) {
                record.gap(path, &format!("Both sides have this submodule as it is now, since {error}."));
            }
        }
        Ok(())
    }
}

pub(super) fn is_of_another_repository(path: &Path, top: &Path) -> bool {
    let mut folders = path.ancestors().skip(1).take_while(|folder| *folder != top);
    path.starts_with(top) && folders.any(|folder| folder.join(".git").exists())
}

/// Whether the file differs at most in its line endings, which git may have converted, or as C++ in its comments.
fn is_as_it_was(path: &Path, old: &[u8]) -> bool {
    let Some(new) = path.is_file().then(|| std::fs::read(path).ok()).flatten() else { return false };
    let is_no_return = |byte: &&u8| **byte != b'\r';
    if old.iter().filter(is_no_return).eq(new.iter().filter(is_no_return)) {
        return true;
    }
    let (old_text, new_text) = (decode(old), decode(&new));
    matches!(Kind::of(path), Some(Kind::Source(_) | Kind::Header)) && tokens(old, &old_text).eq(tokens(&new, &new_text))
}

/// A directive ends with its line, and `#define F(x)` is not `#define F (x)`.
#[derive(PartialEq)]
struct Token<'a> {
    bytes: &'a [u8],
    starts_line: bool,
    follows_closely: bool,
    /// What a `__LINE__` in the code stands for.
    line: Option<usize>,
}

fn tokens<'a>(bytes: &'a [u8], text: &'a str) -> impl Iterator<Item = Token<'a>> {
    Lexer::new(text).without_comments().scan((0, false), |(end, is_in_macro), lexeme| {
        let (start, word) = (lexeme.span.start, &bytes[lexeme.span.clone()]);
        let follows_closely = !lexeme.starts_line && *end == start;
        *is_in_macro = !lexeme.starts_line && (*is_in_macro || word == b"define");
        *end = lexeme.span.end;
        let line = (matches!(word, b"__LINE__" | b"__builtin_LINE") && !*is_in_macro)
            .then(|| text[..start].matches('\n').count());
        Some(Token { bytes: word, starts_line: lexeme.starts_line, follows_closely, line })
    })
}
