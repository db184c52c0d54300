//! The project layer raises this rule, from this machine's GPU.

use cuda_lsp_model::Rule;

use crate::check::Check;

pub const RULE: Rule = Rule::named("gpu-mismatch");

pub(super) const MANUAL: &str = r#"
Targets that cannot run on this machine's GPU, or PTX that is too new for its driver.

With `arch = ["sm_90a"]` on an sm_86 GPU it shows; adding `"sm_86"` ends it.
"#;

pub(super) struct Checker;

impl Check for Checker {}
