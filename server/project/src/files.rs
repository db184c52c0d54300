//! Reads each file once, and prefers an editor's buffer to the disk.

use std::ffi::OsString;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock};

use cuda_lsp_syntax::limits::Refusal;
use cuda_lsp_syntax::{Source, decode};
use cuda_lsp_toolchain::compile::{Overlay, plain_path};
pub(super) use cuda_lsp_toolchain::stamp::Stamp;
use dashmap::DashMap;

/// Hashing a path as bytes is several times faster than by its components.
type ByPath<T> = DashMap<OsString, T, rustc_hash::FxBuildHasher>;

#[derive(Clone, Default)]
pub struct Files {
    /// Files may change under us, so each use asks the disk whether they have.
    pub(super) is_live: bool,
    buffers: Arc<DashMap<PathBuf, Arc<Source>>>,
    read: Arc<DashMap<PathBuf, (Stamp, Arc<Source>)>>,
    /// For a run that is not live: what each path that was tried led to.
    tried: Arc<ByPath<Option<Arc<Source>>>>,
    existing: Arc<ByPath<bool>>,
    files_and_links: Arc<ByPath<bool>>,
    /// Its files are among the buffers too.
    pub(super) overlay: Overlay,
}

/// The one name by which we know a file, whether or not it exists yet.
pub fn identity(path: &Path) -> PathBuf {
    let through_folder = || Some(path.parent()?.canonicalize().ok()?.join(path.file_name()?));
    plain_path(
        path.canonicalize()
            .ok()
            .or_else(through_folder)
            .or_else(|| std::path::absolute(path).ok())
            .unwrap_or_else(|| path.to_owned()),
    )
}

pub fn shown(path: &Path) -> String {
    from_working_folder(path).display().to_string()
}

/// The whole path, if it does not lie below that.
pub fn from_working_folder(path: &Path) -> &Path {
    static HERE: LazyLock<PathBuf> = LazyLock::new(|| identity(Path::new(".")));
    path.strip_prefix(&*HERE).unwrap_or(path)
}

/// Honours `.gitignore` outside a repository too, and skips hidden folders and Python environments.
pub fn walk(root: &Path) -> ignore::Walk {
    super::walking::walk(root, identity(root))
}

pub fn read_bytes(path: &Path, most: usize) -> io::Result<Vec<u8>> {
    let file = path.metadata()?;
    if !file.is_file() {
        return Err(io::Error::other("it is not a regular file"));
    } else if file.len() > most as u64 {
        return Err(io::Error::other(Refusal::Size(most)));
    }
    let bytes = std::fs::read(path)?;
    match bytes[..] {
        [0xff, 0xfe, ..] | [0xfe, 0xff, ..] | [1..=255, 0, 1..=255, 0, ..] => {
            Err(io::Error::other("it is UTF-16, which nvcc does not read; save it as UTF-8"))
        }
        _ => Ok(bytes),
    }
}

pub fn read_source(path: &Path) -> io::Result<Source> {
    let most = super::kind::Kind::of(path).unwrap_or(super::kind::Kind::Header).most_bytes();
    Ok(Source::new(path, decode(&read_bytes(path, most)?)))
}

impl Files {
    pub fn live() -> Self {
        Self { is_live: true, ..Self::default() }
    }

    /// For a run that is not live. What has been read from the disk serves both.
    pub(super) fn under(&self, overlay: Overlay) -> Self {
        let files = Self { overlay: overlay.clone(), read: self.read.clone(), ..Self::default() };
        for (path, bytes) in overlay.files() {
            files.existing.insert(path.into(), bytes.is_some());
            bytes.into_iter().for_each(|bytes| files.set_buffer(Source::new(path, decode(bytes)).into()));
        }
        files
    }

    pub fn set_buffer(&self, source: Arc<Source>) {
        self.buffers.insert(source.path.clone(), source);
    }

    pub fn buffers(&self) -> Vec<Arc<Source>> {
        self.buffers.iter().map(|buffer| buffer.clone()).collect()
    }

    pub fn drop_buffer(&self, path: &Path) {
        self.buffers.remove(path);
    }

    pub fn keep_only(&self, is_needed: impl Fn(&Path) -> bool) {
        self.read.retain(|_, (_, source)| is_needed(&source.path));
    }

    pub fn exists(&self, path: &Path) -> bool {
        self.ask_once(&self.existing, path, Path::exists)
    }

    /// Also true of a link that leads nowhere.
    pub(super) fn is_file_or_link(&self, path: &Path) -> bool {
        self.ask_once(&self.files_and_links, path, |path| path.symlink_metadata().is_ok_and(|entry| !entry.is_dir()))
    }

    /// For a path that may well not exist, such as each place where a header might be.
    pub fn try_load(&self, path: &Path) -> Option<Arc<Source>> {
        self.ask_once(&self.tried, path, |path| self.load(path).ok())
    }

    /// A run that is not live asks the disk each question about a path only once.
    fn ask_once<T: Clone>(&self, answers: &ByPath<T>, path: &Path, ask: impl FnOnce(&Path) -> T) -> T {
        if self.is_live {
            return ask(path);
        }
        let known = answers.get(path.as_os_str()).map(|known| known.clone());
        known.unwrap_or_else(|| {
            let answer = ask(path);
            answers.entry(path.into()).or_insert(answer).clone()
        })
    }

    pub fn load(&self, path: &Path) -> io::Result<Arc<Source>> {
        let buffer = |path: &Path| self.buffers.get(path).map(|buffer| buffer.clone());
        if let Some(buffer) = buffer(path) {
            return Ok(buffer);
        }
        if let Some(real) = self.overlay.has_name_of(path).then(|| identity(path)).filter(|it| self.overlay.covers(it))
        {
            return buffer(&real).ok_or_else(|| io::ErrorKind::NotFound.into());
        }
        let stamp = stamp(path)?;
        let current = |path: &Path| self.read.get(path).filter(|known| known.0 == stamp).map(|known| known.1.clone());
        if let Some(known) = current(path) {
            return Ok(buffer(&known.path).unwrap_or(known));
        }
        let real = identity(path);
        let source = current(&real).map_or_else(|| read_source(&real).map(Arc::new), Ok)?;
        self.read.insert(real.clone(), (stamp, source.clone()));
        self.read.insert(path.to_owned(), (stamp, source.clone()));
        Ok(buffer(&real).unwrap_or(source))
    }
}

pub(super) fn stamp(path: &Path) -> io::Result<Stamp> {
    path.metadata().map(|file| Stamp::from(&file))
}
