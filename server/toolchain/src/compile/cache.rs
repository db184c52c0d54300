//! Keeps compiles on disk, by the content of all that they read, the flags and the toolkit.
//!
//! An entry is one file, written atomically and checked when read, so processes can share the cache and a corrupt
//! entry is only a miss.

use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Read};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::{Artifacts, Job};
use crate::folders::hash;

const MOST_BYTES: u64 = 1 << 30;
/// They change what nvcc does.
const VARIABLES: [&str; 6] =
    ["NVCC_PREPEND_FLAGS", "NVCC_APPEND_FLAGS", "NVCC_CCBIN", "CPATH", "CPLUS_INCLUDE_PATH", "PATH"];

pub struct Cache {
    folder: PathBuf,
    most_bytes: u64,
}

/// The first line of an entry, after its own hash. The PTX and the cubin follow.
#[derive(Serialize, Deserialize)]
struct Head<T> {
    inputs: Vec<(PathBuf, u64)>,
    /// Where a new file would hide a header that was read.
    absent: Vec<PathBuf>,
    links: Vec<(PathBuf, PathBuf)>,
    ptx_length: usize,
    artifacts_hash: u64,
    result: T,
}

/// Installed headers change only by being replaced, which their size and time show. The rest is read.
fn fingerprint(path: &Path, job: &Job) -> Option<u64> {
    if job.is_of_toolkit(path) || path.starts_with("/usr/include") || path.starts_with("/usr/lib") {
        return path.metadata().ok().map(|file| hash((file.len(), file.modified().ok())));
    }
    fs::read(path).ok().map(hash)
}

impl Cache {
    pub fn of_user() -> Option<Self> {
        let most_bytes =
            std::env::var("CUDA_LSP_CACHE_MIB").ok().and_then(|text| text.parse::<u64>().ok()?.checked_mul(1 << 20));
        Some(Self { folder: crate::folders::cache()?.join("compiles"), most_bytes: most_bytes.unwrap_or(MOST_BYTES) })
    }

    pub fn folder(&self) -> &Path {
        &self.folder
    }

    fn path(&self, job: &Job) -> PathBuf {
        let stamp = |path: Option<PathBuf>| path.and_then(|path| Some((path.metadata().ok()?.modified().ok()?, path)));
        let tools = [
            job.toolkit.nvcc.clone(),
            job.toolkit.ptxas.clone(),
            job.toolkit.nvdisasm.clone(),
            std::env::current_exe().ok(),
        ]
        .map(stamp);
        self.folder
            .join(format!("{:016x}", hash((&job.source, job.arch, &job.flags, tools, VARIABLES.map(std::env::var_os)))))
    }

    fn open<T: DeserializeOwned>(&self, job: &Job) -> Option<(Head<T>, BufReader<File>)> {
        let mut reader = BufReader::new(File::open(self.path(job)).ok()?);
        let mut line = String::new();
        reader.read_line(&mut line).ok()?;
        let (_, json) = line.trim_end().split_once(' ').filter(|(sum, json)| sum.parse() == Ok(hash(json)))?;
        let head: Head<T> = serde_json::from_str(json).ok()?;
        let is_current = head.inputs.iter().all(|(path, then)| fingerprint(path, job) == Some(*then))
            && !head.absent.iter().any(|path| path.exists());
        // The time of last use decides what is dropped first. A read-only cache still serves.
        let _ = reader.get_ref().set_modified(SystemTime::now());
        is_current.then_some((head, reader))
    }

    pub fn result<T: DeserializeOwned>(&self, job: &Job) -> Option<T> {
        self.open(job).map(|(head, _)| head.result)
    }

    pub fn entry<T: DeserializeOwned>(&self, job: &Job) -> Option<(T, Artifacts)> {
        let (head, mut reader) = self.open::<T>(job)?;
        let mut ptx = Vec::new();
        reader.read_to_end(&mut ptx).ok()?;
        let cubin = (head.ptx_length <= ptx.len()).then(|| ptx.split_off(head.ptx_length))?;
        let ptx = String::from_utf8(ptx).ok().filter(|ptx| hash((ptx, &cubin)) == head.artifacts_hash)?;
        let inputs = head.inputs.into_iter().map(|(path, _)| path).collect();
        Some((head.result, Artifacts { ptx, cubin, links: head.links, inputs, started: SystemTime::now() }))
    }

    /// Keeps nothing if a file changed while it was compiled.
    pub fn store<T: Serialize>(&self, job: &Job, result: &T, artifacts: &Artifacts) -> io::Result<()> {
        let fingerprints = artifacts.inputs.iter().filter(|path| !path.is_dir()).map(|path| {
            let content = fingerprint(path, job)?;
            let changed = path.metadata().and_then(|file| file.modified()).ok()?;
            (changed < artifacts.started || changed > SystemTime::now()).then(|| (path.clone(), content))
        });
        let Some(inputs) = fingerprints.collect::<Option<Vec<_>>>() else { return Ok(()) };
        let folders: Vec<&Path> =
            job.source.parent().into_iter().chain(job.flags.include.iter().map(PathBuf::as_path)).collect();
        let rivals = |path: &PathBuf| {
            let (position, name) = folders
                .iter()
                .enumerate()
                .rev()
                .find_map(|(position, folder)| Some((position, path.strip_prefix(folder).ok()?)))?;
            Some(
                folders[..position]
                    .iter()
                    .map(|earlier| earlier.join(name))
                    .filter(|rival| !rival.exists())
                    .collect::<Vec<_>>(),
            )
        };
        let absent = artifacts.inputs.iter().filter_map(rivals).flatten().collect();
        let artifacts_hash = hash((&artifacts.ptx, &artifacts.cubin));
        let json = serde_json::to_string(&Head {
            inputs,
            absent,
            links: artifacts.links.clone(),
            ptx_length: artifacts.ptx.len(),
            artifacts_hash,
            result,
        })?;
        let head = format!("{} {json}\n", hash(json.as_str()));
        crate::folders::write_atomically(
            &self.path(job),
            &[head.as_bytes(), artifacts.ptx.as_bytes(), &artifacts.cubin].concat(),
        )?;
        self.trim()
    }

    fn trim(&self) -> io::Result<()> {
        let stat =
            |entry: fs::DirEntry| entry.metadata().ok().map(|file| (file.modified().ok(), file.len(), entry.path()));
        let mut entries: Vec<_> = fs::read_dir(&self.folder)?.flatten().filter_map(stat).collect();
        entries.sort_by(|a, b| b.cmp(a));
        let mut total = 0;
        for (_, length, path) in entries {
            total += length;
            if total > self.most_bytes {
                // Another process may have been faster.
                let _ = fs::remove_file(path);
            }
        }
        Ok(())
    }
}
