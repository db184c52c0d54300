//! Reads a git repository, and runs none of the programs that it names.
//!
//! Only commands that read objects and lists are used, so git applies no filter, textconv or external diff, and writes
//! nothing. What those could still start is switched off: the file system monitor, a fetch of missing objects, and hooks.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail};
use rattler_digest::Sha256;
use sha1::{Digest, Sha1};

use crate::compile::{plain_path, search_path};
use crate::process::{Cancel, run_with_input};

const TIME_LIMIT: Duration = Duration::from_secs(300);
/// A hook that runs us sets them for its own repository, which a submodule is not.
const VARIABLES_OF_HOOKS: [&str; 4] = ["GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR"];
/// Keeps git's answer within the limit on a tool's output.
const BLOBS_AT_ONCE: usize = 256;
const SHA1_DIGITS: usize = 40;

pub struct Repository {
    program: PathBuf,
    /// The work tree.
    pub top: PathBuf,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum EntryKind {
    File,
    Link,
    Submodule,
}

/// One path of a commit.
pub struct TreeEntry {
    /// Absolute, in the work tree.
    pub path: PathBuf,
    pub kind: EntryKind,
    pub object: String,
}

impl TreeEntry {
    /// Whether the work tree has these very bytes.
    pub fn is_on_disk(&self) -> bool {
        let Ok(bytes) = std::fs::read(&self.path) else { return false };
        match self.object.len() {
            SHA1_DIGITS => blob_name::<Sha1>(&bytes) == self.object,
            _ => blob_name::<Sha256>(&bytes) == self.object,
        }
    }
}

fn blob_name<Hash: Digest>(bytes: &[u8]) -> String {
    hex::encode(Hash::new().chain_update(format!("blob {}\0", bytes.len())).chain_update(bytes).finalize())
}

#[cfg(unix)]
fn path_of(bytes: &[u8]) -> PathBuf {
    <std::ffi::OsStr as std::os::unix::ffi::OsStrExt>::from_bytes(bytes).into()
}

#[cfg(not(unix))]
fn path_of(bytes: &[u8]) -> PathBuf {
    String::from_utf8_lossy(bytes).into_owned().into()
}

fn line_of(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).trim().to_owned()
}

fn records(bytes: &[u8]) -> impl Iterator<Item = &[u8]> {
    bytes.split(|byte| *byte == 0).filter(|record| !record.is_empty())
}

impl Repository {
    /// The one whose work tree holds `folder`.
    pub fn around(folder: &Path) -> Result<Self> {
        let program = which::which_in_global("git", std::env::join_paths(search_path()).ok());
        let program =
            program.ok().and_then(|mut found| found.next()).context("git is not installed, or not on PATH")?;
        let within = Self { program, top: folder.to_owned() };
        let top = within.git(&["rev-parse", "--show-toplevel"], b"").map_err(|error| {
            match error.to_string().contains("not a git repository") {
                true => anyhow!("{} is not in a git repository", folder.display()),
                false => error,
            }
        })?;
        Ok(Self { top: plain_path(path_of(top.strip_suffix(b"\n").unwrap_or(&top)).canonicalize()?), ..within })
    }

    fn git(&self, arguments: &[&str], input: &[u8]) -> Result<Vec<u8>> {
        let mut command = Command::new(&self.program);
        command.args(["--no-pager", "--no-optional-locks", "-c", "core.fsmonitor=", "-c", "core.hooksPath=/dev/null"]);
        command.args(arguments).current_dir(&self.top);
        // Older releases of git lack the first, and the second leaves them no way to fetch.
        command.env("GIT_NO_LAZY_FETCH", "1").env("GIT_ALLOW_PROTOCOL", "");
        for variable in VARIABLES_OF_HOOKS {
            command.env_remove(variable);
        }
        let (messages, answer) =
            run_with_input(command, input, TIME_LIMIT, &Cancel::default()).map_err(|error| anyhow!("git {error}"))?;
        if !messages.status.success() {
            bail!("git says: {}", messages.text.trim().trim_start_matches("fatal: "));
        }
        Ok(answer)
    }

    /// The commit that a revision means. `A...` is where the histories of `A` and `HEAD` part.
    pub fn commit(&self, revision: &str) -> Result<String> {
        if let Some(branch) = revision.strip_suffix("...").or(revision.strip_suffix("...HEAD")) {
            let base = self.git(&["merge-base", &self.commit(branch)?, "HEAD"], b"");
            return base
                .map(|base| line_of(&base))
                .map_err(|_| self.unless_shallow(format!("`{branch}` and HEAD have no commit in common")));
        }
        if revision.contains("..") {
            bail!("`{revision}` is a range. Name one revision, which is compared with the work tree");
        }
        let resolve = |revision: &str| {
            let found = self.git(&["rev-parse", "--verify", "--quiet", &format!("{revision}^{{commit}}")], b"");
            found.ok().filter(|_| !revision.starts_with('^')).map(|found| line_of(&found))
        };
        // git would take it for an option.
        match (!revision.starts_with('-')).then(|| resolve(revision)).flatten() {
            Some(commit) => Ok(commit),
            None if revision.starts_with("HEAD") && resolve("HEAD").is_none() => bail!("this branch has no commit yet"),
            None => Err(self.unless_shallow(format!("git knows no revision `{revision}`"))),
        }
    }

    fn unless_shallow(&self, problem: String) -> anyhow::Error {
        match self.git(&["rev-parse", "--is-shallow-repository"], b"").is_ok_and(|answer| line_of(&answer) == "true") {
            true => anyhow!(
                "{problem} in this shallow clone, which lacks older commits and other branches. \
                 Run `git fetch --unshallow`, or set `fetch-depth: 0` for actions/checkout"
            ),
            false => anyhow!(problem),
        }
    }

    pub fn tree(&self, commit: &str) -> Result<Vec<TreeEntry>> {
        let entry = |record: &[u8]| {
            let tab = record.iter().position(|byte| *byte == b'\t')?;
            let head = line_of(&record[..tab]);
            let kind = match head.split(' ').next()? {
                "120000" => EntryKind::Link,
                "160000" => EntryKind::Submodule,
                _ => EntryKind::File,
            };
            let path = self.inside(&record[tab + 1..])?;
            Some(TreeEntry { path, kind, object: head.rsplit(' ').next()?.to_owned() })
        };
        Ok(records(&self.git(&["ls-tree", "-r", "-z", "--full-tree", commit], b"")?).filter_map(entry).collect())
    }

    /// A damaged tree can hold a name such as `..`.
    fn inside(&self, name: &[u8]) -> Option<PathBuf> {
        let path = path_of(name);
        path.components().all(|part| matches!(part, std::path::Component::Normal(_))).then(|| self.top.join(path))
    }

    /// The paths of the index, and those of them that a sparse checkout leaves off the disk.
    pub fn tracked(&self) -> Result<Tracked> {
        let mut tracked = Tracked::default();
        for record in records(&self.git(&["ls-files", "-z", "-t"], b"")?) {
            let Some(path) = record.get(2..).and_then(|name| self.inside(name)) else { continue };
            tracked.left_out.extend((record[0] == b'S').then(|| path.clone()));
            tracked.all.insert(path);
        }
        Ok(tracked)
    }

    /// The bytes of each, in their order.
    pub fn blobs(&self, entries: &[&TreeEntry]) -> Result<Vec<Vec<u8>>> {
        const CURE: &str = "A partial clone has only the files that were checked out, and cuda-lsp fetches none. \
                            Run `git diff` with this revision once, which does";
        let mut blobs = Vec::new();
        for some in entries.chunks(BLOBS_AT_ONCE) {
            let input = String::from_iter(some.iter().map(|entry| format!("{}\n", entry.object)));
            let answer = self.git(&["cat-file", "--batch"], input.as_bytes());
            let answer = answer.map_err(|error| anyhow!("the old files cannot be read. {CURE} ({error})"))?;
            let mut rest = &answer[..];
            for entry in some {
                let lacking = || format!("the repository lacks the old text of {}. {CURE}", entry.path.display());
                blobs.push(take_blob(&mut rest).with_context(lacking)?.to_vec());
            }
        }
        Ok(blobs)
    }
}

#[derive(Default)]
pub struct Tracked {
    pub all: BTreeSet<PathBuf>,
    pub left_out: BTreeSet<PathBuf>,
}

/// Each answer is a line `NAME blob LENGTH`, the bytes and a line break, or else `NAME missing`.
fn take_blob<'a>(rest: &mut &'a [u8]) -> Option<&'a [u8]> {
    let (head, body) = rest.split_at(rest.iter().position(|byte| *byte == b'\n')? + 1);
    let length: usize = line_of(head).rsplit(' ').next()?.parse().ok()?;
    *rest = body.get(length + 1..)?;
    Some(&body[..length])
}
