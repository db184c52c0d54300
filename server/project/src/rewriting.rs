//! Writes new contents into users' files: into all of them, or into none.

use std::fs::File;
use std::io::{self, Read, Seek, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, ensure};
use tempfile::NamedTempFile;

pub struct Rewrite {
    pub path: PathBuf,
    /// What the file held when it was read. If it holds anything else now, nothing is written.
    pub old: Vec<u8>,
    pub new: Vec<u8>,
}

/// Each file keeps its mode, its owner and its links. After an error, which names the file, all are as they were.
pub fn write_all(rewrites: &[Rewrite]) -> Result<()> {
    let refusal =
        |rewrite: &Rewrite| format!("no file was changed, since {} cannot be written", rewrite.path.display());
    let mut prepared = Vec::new();
    for rewrite in rewrites {
        prepared.push(Prepared::new(rewrite).with_context(|| refusal(rewrite))?);
    }
    let mut written: Vec<&Rewrite> = Vec::new();
    for file in prepared {
        let rewrite = file.rewrite;
        if let Err(error) = file.commit() {
            undo(&written).with_context(|| format!("cannot write {}: {error:#}", rewrite.path.display()))?;
            return Err(error.context(refusal(rewrite)));
        }
        written.push(rewrite);
    }
    Ok(())
}

/// A file that is ready to be written, and is still untouched.
struct Prepared<'a> {
    rewrite: &'a Rewrite,
    /// With symbolic links followed.
    target: PathBuf,
    /// The new contents, in a file that can take the old one's place. Without it the old one is overwritten.
    replacement: Option<tempfile::TempPath>,
}

impl<'a> Prepared<'a> {
    fn new(rewrite: &'a Rewrite) -> Result<Self> {
        let target = rewrite.path.canonicalize()?;
        ensure!(target.is_file(), "it is not a regular file");
        // The system lets an administrator write anything, so opening the file would not show this.
        ensure!(!target.metadata()?.permissions().readonly(), "it is read-only");
        let mut file = open(&target)?;
        ensure!(contents(&mut file)? == rewrite.old, CHANGED);
        let replacement = match NamedTempFile::with_prefix_in(".cuda-lsp-", target.parent().unwrap_or(&target)) {
            Ok(mut copy) => {
                copy.as_file_mut().write_all(&rewrite.new)?;
                copy.as_file().sync_all()?;
                make_alike(copy.as_file(), &file).is_ok().then(|| copy.into_temp_path())
            }
            Err(error) if error.kind() == io::ErrorKind::PermissionDenied => None,
            Err(error) => return Err(error.into()),
        };
        Ok(Self { rewrite, target, replacement })
    }

    fn commit(self) -> Result<()> {
        let Rewrite { old, new, .. } = self.rewrite;
        let found = std::fs::read(&self.target)?;
        if found == *new {
            // Another name of the same file came first.
            return Ok(());
        }
        ensure!(found == *old, CHANGED);
        // Renaming fails for a file that is mounted by itself, as containers do it.
        if self.replacement.is_some_and(|replacement| replacement.persist(&self.target).is_ok()) {
            return Ok(());
        }
        Ok(overwrite(&self.target, old, new)?)
    }
}

const CHANGED: &str = "it has changed since it was read";

fn open(path: &Path) -> io::Result<File> {
    File::options().read(true).write(true).open(path)
}

fn contents(file: &mut File) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    file.read_to_end(&mut bytes)?;
    Ok(bytes)
}

/// Gives `copy` the owner and mode of `original`. Fails where no other file can stand in for that one.
#[cfg(unix)]
fn make_alike(copy: &File, original: &File) -> io::Result<()> {
    use std::os::unix::fs::MetadataExt;

    let metadata = original.metadata()?;
    // Access control lists are among the extended attributes.
    let has_attributes = |file| rustix::fs::flistxattr(file, &mut [0u8; 0]).is_ok_and(|length| length > 0);
    if metadata.nlink() > 1 || has_attributes(original) || has_attributes(copy) {
        return Err(io::ErrorKind::Unsupported.into());
    }
    std::os::unix::fs::fchown(copy, Some(metadata.uid()), Some(metadata.gid()))?;
    copy.set_permissions(metadata.permissions())
}

#[cfg(not(unix))]
fn make_alike(_copy: &File, _original: &File) -> io::Result<()> {
    Err(io::ErrorKind::Unsupported.into())
}

/// Writes into the file itself. If that fails, the old contents go back into the room that they had.
fn overwrite(path: &Path, old: &[u8], new: &[u8]) -> io::Result<()> {
    let mut file = open(path)?;
    let mut fill = |bytes: &[u8]| {
        file.rewind()?;
        file.write_all(bytes)?;
        file.set_len(bytes.len() as u64)?;
        file.sync_all()
    };
    fill(new).or_else(|error| fill(old).and(Err(error)))
}

fn undo(written: &[&Rewrite]) -> Result<()> {
    let mut still_changed = Vec::new();
    for rewrite in written {
        if overwrite(&rewrite.path, &rewrite.new, &rewrite.old).is_err() {
            still_changed.push(rewrite.path.display().to_string());
        }
    }
    match still_changed.is_empty() {
        true => Ok(()),
        false => Err(anyhow!("the changes to {} could not be taken back", still_changed.join(", "))),
    }
}

#[cfg(all(test, unix))]
mod tests {
    use std::fs;
    use std::os::unix::fs::{MetadataExt, PermissionsExt};

    use super::*;

    fn rewrite(path: PathBuf, new: &str) -> Rewrite {
        Rewrite { path, old: "old".into(), new: new.into() }
    }

    fn folder_with(names: &[&str]) -> tempfile::TempDir {
        let folder = tempfile::tempdir().unwrap();
        for name in names {
            fs::write(folder.path().join(name), "old").unwrap();
        }
        folder
    }

    #[test]
    fn links_and_modes_stay() {
        let folder = folder_with(&["linked", "pointed"]);
        let path = |name: &str| folder.path().join(name);
        fs::hard_link(path("linked"), path("hard")).unwrap();
        std::os::unix::fs::symlink("pointed", path("symbolic")).unwrap();
        fs::set_permissions(path("pointed"), fs::Permissions::from_mode(0o751)).unwrap();
        write_all(&["linked", "hard", "symbolic"].map(|name| rewrite(path(name), "newer"))).unwrap();
        for name in ["linked", "hard", "pointed"] {
            assert_eq!(fs::read_to_string(path(name)).unwrap(), "newer");
        }
        assert_eq!(path("linked").metadata().unwrap().nlink(), 2);
        assert!(path("symbolic").is_symlink());
        assert_eq!(path("pointed").metadata().unwrap().mode() & 0o777, 0o751);
        assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 4);
    }

    #[test]
    fn a_file_that_has_changed_keeps_all_from_being_written() {
        let folder = folder_with(&["a", "b"]);
        let path = |name: &str| folder.path().join(name);
        fs::write(path("b"), "edited").unwrap();
        let error = write_all(&["a", "b"].map(|name| rewrite(path(name), "new"))).unwrap_err();
        assert!(format!("{error:#}").ends_with(CHANGED), "{error:#}");
        assert_eq!(["a", "b"].map(|name| fs::read_to_string(path(name)).unwrap()), ["old", "edited"]);
        assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 2);
    }

    #[test]
    fn a_late_failure_takes_back_what_was_written() {
        let folder = folder_with(&["a", "b"]);
        let path = |name: &str| folder.path().join(name);
        fs::hard_link(path("b"), path("c")).unwrap();
        write_all(&[rewrite(path("a"), "new"), rewrite(path("b"), "one"), rewrite(path("c"), "other")]).unwrap_err();
        assert_eq!(["a", "b", "c"].map(|name| fs::read_to_string(path(name)).unwrap()), ["old"; 3]);
    }
}
