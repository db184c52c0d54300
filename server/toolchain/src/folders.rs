//! Where the program keeps things, and how it writes them.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use etcetera::BaseStrategy;

fn folder(variable: &str, of_user: impl Fn() -> Option<PathBuf>) -> Option<PathBuf> {
    if let Some(chosen) = std::env::var_os(variable).filter(|value| !value.is_empty()) {
        return std::path::absolute(chosen).ok();
    }
    Some(of_user()?.join("cuda-lsp"))
}

/// Installed toolkits and the crawled index. `None` if the user has no home folder.
pub fn data() -> Option<PathBuf> {
    folder("CUDA_LSP_DATA_DIR", || Some(etcetera::choose_base_strategy().ok()?.data_dir()))
}

/// All that can be made again.
pub fn cache() -> Option<PathBuf> {
    folder("CUDA_LSP_CACHE_DIR", || Some(etcetera::choose_base_strategy().ok()?.cache_dir()))
}

/// Readers see the old file or the new, never a part. A link is followed, and permissions are kept.
pub fn write_atomically(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let path = path.canonicalize().or_else(|_| std::path::absolute(path))?;
    let folder = path.parent().ok_or(io::ErrorKind::IsADirectory)?;
    std::fs::create_dir_all(folder)?;
    let create = |path: &Path| std::fs::File::create_new(path);
    let mut file = tempfile::Builder::new().make_in(folder, create)?;
    file.write_all(bytes)?;
    if let Ok(old) = path.metadata() {
        file.as_file().set_permissions(old.permissions())?;
    }
    file.persist(&path).map(drop).map_err(|failure| failure.error)
}

/// For the names and checksums of cache entries. Another build of the program may hash otherwise.
pub(crate) fn hash(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}
