//! Shows a compiler a job's overlay, and leaves the user's own files alone.
//!
//! The folders on the way to the files that matter are made anew, and all else in them is a link.

use std::collections::BTreeSet;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use super::flags::BuildFlags;
use super::workspace::Workspace;
use super::{Failure, Job, Overlay};

impl Job {
    /// The job with its paths led into a mirror of the file system, which this makes in the workspace.
    pub(super) fn mirrored(&self, workspace: &mut Workspace) -> Result<Self, Failure> {
        let top = workspace.mirror_top()?;
        let others = self.files_read.iter().chain([&self.source]).map(PathBuf::as_path);
        let files = self.overlay.files().map(|(path, _)| path).chain(others);
        let mut folders: BTreeSet<&Path> = files.flat_map(|file| file.ancestors().skip(1)).collect();
        // From a link, the `..` of `<../a.h>` would lead out of the mirror.
        let search_path = self.flags.search_path();
        let is_in_mirror = |folder: &&PathBuf| {
            folder.parent().is_some_and(|parent| folders.contains(parent))
                && folder.canonicalize().is_ok_and(|real| real == **folder && real.is_dir())
        };
        let searched: Vec<&Path> = search_path.iter().filter(is_in_mirror).map(PathBuf::as_path).collect();
        folders.extend(searched);
        mirror(&folders, &self.overlay, &top)?;
        for (path, bytes) in self.overlay.files() {
            // Only a new file, so that no link can lead the text to the user's own.
            if let Some(bytes) = bytes.filter(|_| !mirrored(&top, path).is_dir()) {
                std::fs::File::create_new(mirrored(&top, path))?.write_all(bytes)?;
            }
        }
        let mut job = Self { source: mirrored(&top, &self.source), overlay: Overlay::default(), ..self.clone() };
        let BuildFlags { quote_include, include, system_include, pre_include, .. } = &mut job.flags;
        for path in [quote_include, include, system_include, pre_include].into_iter().flatten() {
            *path = mirrored(&top, path);
        }
        Ok(job)
    }

    /// An `#include` of an absolute path leads out of the mirror, to the text that the overlay was to hide.
    pub(super) fn check_overlay_held(&self, workspace: &Workspace, output: &str) -> Result<(), Failure> {
        if self.overlay.is_empty() {
            return Ok(());
        }
        let names = workspace.names_read(output).into_iter().filter(|name| self.overlay.has_name_of(Path::new(name)));
        match names.filter_map(|name| workspace.file(&name).canonicalize().ok()).find(|it| self.overlay.covers(it)) {
            Some(path) => Err(Failure::Other(format!(
                "It includes {} by a path that leads only to the file on disk, such as an absolute one or `folder/../`.",
                path.display()
            ))),
            None => Ok(()),
        }
    }
}

fn mirrored(top: &Path, path: &Path) -> PathBuf {
    path.strip_prefix("/").map_or(path.to_owned(), |relative| top.join(relative))
}

/// `folders` holds the parents of each of its members.
#[cfg(unix)]
fn mirror(folders: &BTreeSet<&Path>, overlay: &Overlay, top: &Path) -> io::Result<()> {
    for folder in folders {
        std::fs::create_dir(mirrored(top, folder))?;
        for entry in std::fs::read_dir(folder).into_iter().flatten().flatten() {
            let path = entry.path();
            if folders.contains(path.as_path()) || overlay.covers(&path) {
                continue;
            }
            // The user's own links must lead to the overlay's files too.
            let is_link = entry.file_type().is_ok_and(|kind| kind.is_symlink());
            let target = match is_link.then(|| path.canonicalize()) {
                Some(Ok(target)) => mirrored(top, &target),
                _ => path.clone(),
            };
            std::os::unix::fs::symlink(target, mirrored(top, &path))?;
        }
    }
    Ok(())
}

#[cfg(not(unix))]
fn mirror(_: &BTreeSet<&Path>, _: &Overlay, _: &Path) -> io::Result<()> {
    Err(io::ErrorKind::Unsupported.into())
}
