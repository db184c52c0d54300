//! Drives the `cuda-lsp` binary from outside. `scripts/test` builds it and installs the tools that the tests need.

mod editor;
pub mod programs;
mod project;

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

pub use editor::Editor;
pub use project::{Project, Run};

/// Generous, since it only ends a test that has failed anyway.
pub const PATIENCE: Duration = Duration::from_secs(120);

pub fn repository() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().expect("the tests lie in the repository")
}

fn required(path: PathBuf) -> PathBuf {
    assert!(path.exists(), "{} is missing; run scripts/test", path.display());
    path
}

pub fn binary() -> PathBuf {
    required(std::env::var_os("CUDA_LSP").map_or(repository().join("target/debug/cuda-lsp"), PathBuf::from))
}

/// 11.8 (ptxas and headers) and 13.3 are NVIDIA's wheels, and 12.9 is a conda environment.
pub fn toolkit(release: &str) -> PathBuf {
    required(repository().join("target/tools").join(if release == "12.9" {
        "conda".to_owned()
    } else {
        format!("toolkits/{release}")
    }))
}

pub fn neovim() -> PathBuf {
    required(repository().join("target/tools/conda/bin/nvim"))
}

/// Reference data from outside the repository. Without it a test says so and passes.
pub fn reference(name: &str) -> Option<PathBuf> {
    let path = repository().join("../shared").join(name);
    if !path.exists() {
        eprintln!("skipped: there is no ../shared/{name}");
    }
    path.exists().then_some(path)
}

/// `usual`, or a hundred times as many if `CUDA_LSP_LONG_TESTS` is set.
pub fn rounds(usual: usize) -> usize {
    if std::env::var_os("CUDA_LSP_LONG_TESTS").is_some() { usual * 100 } else { usual }
}

#[track_caller]
pub fn wait_until(what: &str, holds: impl Fn() -> bool) {
    let start = Instant::now();
    while !holds() {
        assert!(start.elapsed() < PATIENCE, "gave up waiting until {what}");
        std::thread::sleep(Duration::from_millis(10));
    }
}

/// Whether a process exists and is no zombie.
pub fn is_running(id: &str) -> bool {
    std::fs::read_to_string(format!("/proc/{}/stat", id.trim())).is_ok_and(|status| !status.contains(") Z "))
}

/// Spills under its bounds, and not under `__launch_bounds__(256)`.
pub const SPILLING: &str = "__global__ void __launch_bounds__(1024, 2) turn(volatile float *p) {
  float v[48];
  for (int i = 0; i < 48; i++) v[i] = p[i];
  for (int i = 0; i < 48; i++) p[i] = v[47 - i];
}
";
