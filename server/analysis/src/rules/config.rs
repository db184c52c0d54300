//! The project layer raises this rule, from the settings; `suppress` raises it for comments.

use cuda_lsp_model::Rule;

use crate::check::Check;

pub const RULE: Rule = Rule::named("config");

pub(super) const MANUAL: &str = r#"
A wrong key or value in `cuda-lsp.toml`, a budget for a kernel that does not exist, or a comment that allows no known rule.

```toml fails
# cuda-lsp check
archs = ["sm_80"]
```

```toml fixed
# cuda-lsp check
arch = ["sm_80"]
```
"#;

pub(super) struct Checker;

impl Check for Checker {}
