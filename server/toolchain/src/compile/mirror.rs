//! Compiles with one file changed, and leaves the user's own alone.
//!
//! The folders on the way to the changed file and to the source are made anew, and all else in them is a link.

use std::io;
use std::path::{Path, PathBuf};

use super::{Failure, Job, Workspace};

pub struct Mirror {
    pub job: Job,
    _folder: Workspace,
}

impl Job {
    pub fn with_file_changed(&self, file: &Path, text: &[u8]) -> Result<Mirror, Failure> {
        let folder = Workspace::new()?;
        let top = folder.file("mirror");
        let mirrored = |path: &PathBuf| path.strip_prefix("/").map_or(path.clone(), |relative| top.join(relative));
        mirror(Path::new("/"), &top, &[file, &self.source])?;
        let changed = mirrored(&file.to_owned());
        // Only a new file, so that no link can lead the text to the user's own.
        std::fs::remove_file(&changed)?;
        io::Write::write_all(&mut std::fs::File::create_new(&changed)?, text)?;
        let mut job = Job { source: mirrored(&self.source), ..self.clone() };
        job.flags.include = self.flags.include.iter().map(mirrored).collect();
        job.flags.pre_include = self.flags.pre_include.iter().map(mirrored).collect();
        Ok(Mirror { job, _folder: folder })
    }
}

#[cfg(unix)]
fn mirror(folder: &Path, copy: &Path, files: &[&Path]) -> io::Result<()> {
    std::fs::create_dir(copy)?;
    let ways = files.iter().filter_map(|file| Some(folder.join(file.strip_prefix(folder).ok()?.iter().next()?)));
    let listed = std::fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path());
    for path in ways.chain(listed).collect::<std::collections::BTreeSet<_>>() {
        let twin = copy.join(path.file_name().unwrap_or_default());
        match files.iter().any(|file| file.starts_with(&path) && *file != path) {
            true => mirror(&path, &twin, files)?,
            false => std::os::unix::fs::symlink(&path, twin)?,
        }
    }
    Ok(())
}

#[cfg(not(unix))]
fn mirror(_: &Path, _: &Path, _: &[&Path]) -> io::Result<()> {
    Err(io::ErrorKind::Unsupported.into())
}
