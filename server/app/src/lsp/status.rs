//! `cuda-lsp/status`: the targets and toolkits in effect for a file, and those to choose from.

use cuda_lsp_model::{Arch, toolkits};
use cuda_lsp_toolchain::toolkit::Toolkit;
use serde_json::{Value, json};

use super::document::View;
use crate::project::check::Report;

pub fn of(view: &View) -> Option<Value> {
    if matches!(view.checked.report, Report::Nothing) {
        return None;
    }
    let (setup, workspace) = (&view.checked.setup, &view.workspace);
    let toolkit =
        |toolkit: &Toolkit| json!({ "version": toolkit.release.to_string(), "path": toolkit.root.to_string_lossy() });
    let arch =
        |arch: &Arch| json!({ "name": arch.to_string(), "generation": arch.generation(), "products": arch.products() });
    let is_built = |arch: &&Arch| setup.matrix.releases().iter().any(|release| toolkits::builds(*release, **arch));
    // Looking for toolkits runs them, which must wait until compiling is allowed.
    let toolkits = if setup.compiles() { &workspace.toolkits().found[..] } else { &[] };
    Some(json!({
        "cuda": setup.matrix.range_text(),
        "cuda_origin": setup.range_origin.text(),
        "arch": setup.matrix.archs().iter().map(ToString::to_string).collect::<Vec<_>>(),
        "arch_origin": setup.arch_origin.text(),
        "compiles": setup.compiles(),
        "toolkit": setup.compiles().then(|| setup.toolkit(workspace).ok().flatten().as_ref().map(toolkit)),
        "toolkits": toolkits.iter().map(toolkit).collect::<Vec<_>>(),
        "known_archs": toolkits::known_archs().iter().filter(is_built).map(arch).collect::<Vec<_>>(),
    }))
}
