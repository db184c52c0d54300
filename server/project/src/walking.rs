//! Walks a project's folders by its ignore files.
//!
//! The `ignore` crate would open those itself, and wait for ever on one that is a named pipe.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use ignore::gitignore::{Gitignore, GitignoreBuilder};
use ignore::{DirEntry, Match, Walk, WalkBuilder};

/// One folder's rules.
struct Level {
    folder: PathBuf,
    /// From `.ignore`, `.gitignore` and the repository's `info/exclude`. An earlier kind wins, however far up it lies.
    rules: [Gitignore; 3],
}

pub(super) struct Rules {
    /// From the top of the file system down to the folder of the last entry.
    levels: Vec<Level>,
    of_user: Gitignore,
    /// What [`Rules::reach`] has found of each folder, so that it reads no ignore file for each header anew.
    reached: HashMap<PathBuf, bool>,
}

/// `real_root` is the absolute path of `root`.
pub(super) fn walk(root: &Path, real_root: PathBuf) -> Walk {
    let rules = Mutex::new(Rules::new());
    let named_root = root.to_owned();
    let is_wanted = move |entry: &DirEntry| {
        let path = real_root.join(entry.path().strip_prefix(&named_root).unwrap_or(entry.path()));
        let is_folder = entry.file_type().is_some_and(|kind| kind.is_dir());
        !rules.lock().expect("no panic while it is held").skip(&path, is_folder)
    };
    WalkBuilder::new(root).standard_filters(false).sort_by_file_name(Ord::cmp).filter_entry(is_wanted).build()
}

fn read_rules(folder: &Path, file: &Path) -> Gitignore {
    if !file.is_file() {
        return Gitignore::empty();
    }
    let mut builder = GitignoreBuilder::new(folder);
    // As in git, a bad pattern costs only itself.
    builder.add(file);
    builder.build().unwrap_or_else(|_| Gitignore::empty())
}

fn first_line(file: &Path) -> Option<String> {
    let text = file.is_file().then(|| std::fs::read_to_string(file))?.ok()?;
    text.lines().next().map(str::to_owned)
}

/// In a worktree or a submodule, `.git` is a file that says where the repository is.
fn repository(folder: &Path) -> PathBuf {
    let git = folder.join(".git");
    let own = first_line(&git).and_then(|line| Some(folder.join(line.strip_prefix("gitdir: ")?)));
    match own {
        Some(own) => own.join(first_line(&own.join("commondir")).unwrap_or_default()),
        None => git,
    }
}

impl Level {
    fn read(folder: &Path) -> Self {
        let files = [folder.join(".ignore"), folder.join(".gitignore"), repository(folder).join("info/exclude")];
        Self { folder: folder.to_owned(), rules: files.map(|file| read_rules(folder, &file)) }
    }
}

impl Rules {
    pub fn new() -> Self {
        Self { levels: Vec::new(), of_user: Gitignore::global().0, reached: HashMap::new() }
    }

    /// Whether a walk from `top` comes to the file.
    pub fn reach(&mut self, top: &Path, file: &Path) -> bool {
        if !file.starts_with(top) {
            return false;
        }
        for folder in file.ancestors().skip(1).take_while(|folder| *folder != top) {
            let is_reached = self.reached.get(folder).copied().unwrap_or_else(|| !self.skip(folder, true));
            self.reached.insert(folder.to_owned(), is_reached);
            if !is_reached {
                return false;
            }
        }
        !self.skip(file, false)
    }

    fn skip(&mut self, path: &Path, is_folder: bool) -> bool {
        self.ignore(path, is_folder) || is_folder && path.join("pyvenv.cfg").exists()
    }

    fn enter(&mut self, folder: &Path) {
        while self.levels.pop_if(|level| !folder.starts_with(&level.folder)).is_some() {}
        let known = self.levels.last().map(|level| level.folder.as_path());
        let new: Vec<&Path> = folder.ancestors().take_while(|folder| Some(*folder) != known).collect();
        self.levels.extend(new.into_iter().rev().map(Level::read));
    }

    /// A hidden file is ignored unless a rule asks for it.
    fn ignore(&mut self, path: &Path, is_folder: bool) -> bool {
        self.enter(path.parent().unwrap_or(path));
        let by_rank = (0..3).flat_map(|kind| self.levels.iter().rev().map(move |level| &level.rules[kind]));
        for rules in by_rank.chain([&self.of_user]) {
            match rules.matched(path, is_folder) {
                Match::None => {}
                decided => return decided.is_ignore(),
            }
        }
        path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."))
    }
}
