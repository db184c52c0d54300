//! Where the generators read and write.

use std::path::{Path, PathBuf};

use cuda_lsp_model::Release;

pub fn workspace() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).ancestors().nth(2).expect("xtask lies two folders down").to_owned()
}

pub fn toolkits() -> PathBuf {
    workspace().join("target/toolkits")
}

/// The downloaded releases that have `tool`, oldest first, with its path.
pub fn installed(tool: &str) -> Vec<(Release, PathBuf)> {
    let folders = std::fs::read_dir(toolkits()).into_iter().flatten().flatten();
    let tools = folders.filter_map(|f| Some((f.file_name().to_str()?.parse().ok()?, f.path().join("bin").join(tool))));
    let mut tools: Vec<(Release, PathBuf)> = tools.filter(|(_, path)| path.exists()).collect();
    tools.sort();
    tools
}

pub fn data(name: &str) -> PathBuf {
    workspace().join("server/model/data").join(name)
}
