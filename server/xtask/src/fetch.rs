//! Downloads one release's headers and compiler from NVIDIA's packages into `target/toolkits/X.Y`.

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use cuda_lsp_model::Release;
use regex::Regex;
use zip::ZipArchive;

use crate::paths;

const COMPONENTS: &str = "cuda-(runtime|nvcc|crt|cccl|nvrtc|profiler-api)|nvvm|cublas|cufft|curand|cusolver|cusparse";

/// 11.7 is older than NVIDIA's `cuda-toolkit` package, which names the parts of later releases.
const PARTS_OF_11_7: [&str; 8] = [
    "nvidia-cuda-runtime-cu11==11.7.99",
    "nvidia-cuda-nvcc-cu11==11.7.99",
    "nvidia-cuda-nvrtc-cu11==11.7.99",
    "nvidia-cublas-cu11==11.10.3.66",
    "nvidia-cufft-cu11==10.7.2.91",
    "nvidia-curand-cu11==10.2.10.91",
    "nvidia-cusolver-cu11==11.4.0.1",
    "nvidia-cusparse-cu11==11.7.4.91",
];

/// The release's folder, downloaded first unless it is there.
pub fn toolkit(release: Release) -> Result<PathBuf> {
    let folder = paths::toolkits().join(release.to_string());
    if folder.exists() {
        return Ok(folder);
    }
    fs::create_dir_all(paths::toolkits())?;
    let staging = tempfile::tempdir_in(paths::toolkits())?;
    for part in parts(release)? {
        eprintln!("{release}: {part}");
        if part.starts_with("nvidia-cuda-runtime") {
            // Only the Windows wheel has the Direct3D headers. The Linux one then overwrites the rest.
            unpack(download(&part, &["--platform", "win_amd64"])?, staging.path())?;
        }
        unpack(download(&part, &[])?, staging.path())?;
    }
    if release.major == 12 {
        add_conda_parts(release, staging.path())?;
    }
    fs::rename(staging.keep(), &folder)?;
    Ok(folder)
}

fn parts(release: Release) -> Result<Vec<String>> {
    if release == Release::new(11, 7) {
        return Ok(PARTS_OF_11_7.map(str::to_owned).to_vec());
    }
    let mut wheel = download(&format!("cuda-toolkit=={release}.*"), &[])?;
    let name = wheel.file_names().find(|name| name.ends_with("/METADATA")).context("no METADATA")?.to_owned();
    let mut metadata = String::new();
    wheel.by_name(&name)?.read_to_string(&mut metadata)?;
    let pin = Regex::new(&format!(r"nvidia-({COMPONENTS})(-cu\d+)?==[\d.*]+"))?;
    let mut parts: Vec<String> = pin.find_iter(&metadata).map(|found| found.as_str().to_owned()).collect();
    parts.sort();
    parts.dedup();
    Ok(parts)
}

fn download(requirement: &str, options: &[&str]) -> Result<ZipArchive<File>> {
    let folder = tempfile::tempdir()?;
    let mut pip = Command::new("python3");
    pip.args(["-m", "pip", "download", "--quiet", "--no-deps", "--no-cache-dir", "--only-binary=:all:", "--dest"]);
    ensure!(pip.arg(folder.path()).args(options).arg(requirement).status()?.success(), "pip failed on {requirement}");
    let wheel = fs::read_dir(folder.path())?.next().context("pip saved no wheel")??;
    Ok(ZipArchive::new(File::open(wheel.path())?)?)
}

/// Takes the headers and the compiler out of `nvidia/COMPONENT/`, and leaves the large libraries.
fn unpack(mut wheel: ZipArchive<File>, folder: &Path) -> Result<()> {
    for position in 0..wheel.len() {
        let mut member = wheel.by_index(position)?;
        let inner: PathBuf = member.enclosed_name().context("unsafe path in a wheel")?.iter().skip(2).collect();
        let wanted = ["include", "bin", "nvvm"].iter().any(|top| inner.starts_with(top));
        if !wanted || member.is_dir() || inner.extension().is_some_and(|extension| extension == "dll") {
            continue;
        }
        let target = folder.join(inner);
        fs::create_dir_all(target.parent().context("no parent")?)?;
        io::copy(&mut member, &mut File::create(&target)?)?;
        #[cfg(unix)]
        fs::set_permissions(&target, std::os::unix::fs::PermissionsExt::from_mode(0o755))?;
    }
    Ok(())
}

/// The 12.x wheels have ptxas and no nvcc, and up to 12.2 they lack the headers that have no extension.
fn add_conda_parts(release: Release, folder: &Path) -> Result<()> {
    let early = release <= Release::new(12, 2);
    if early {
        let headers = add_from_conda(release, &["cuda-cccl_linux-64"], "targets/x86_64-linux", &["include"], folder)?;
        ensure!(headers, "conda-forge has no CCCL for {release}");
    }
    let compiler = ["cuda-nvcc-tools", "cuda-nvvm-tools", "cuda-nvvm-impl"];
    let compiler = if release < Release::new(12, 2) { &compiler[..1] } else { &compiler };
    if !add_from_conda(release, compiler, "", &["bin", "nvvm"], folder)? {
        eprintln!("{release}: conda-forge has no nvcc for it, so its device functions will not be probed");
    }
    Ok(())
}

fn add_from_conda(release: Release, packages: &[&str], below: &str, parts: &[&str], folder: &Path) -> Result<bool> {
    let scratch = tempfile::tempdir()?;
    let prefix = scratch.path().join("conda");
    let mut mamba = Command::new("micromamba");
    mamba.args(["create", "--quiet", "--yes", "--no-deps", "--channel", "conda-forge", "--prefix"]).arg(&prefix);
    let found = mamba.args(packages.iter().map(|name| format!("{name}={release}"))).status()?.success();
    let parts = parts.iter().map(|part| prefix.join(below).join(part));
    Ok(found && Command::new("cp").arg("-Rf").args(parts).arg(folder).status()?.success())
}
