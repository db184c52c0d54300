//! The project layer raises this rule, from the way a file was compiled.

use cuda_lsp_model::Rule;

use crate::check::Check;

pub const RULE: Rule = Rule::named("build-flags");

pub(super) const MANUAL: &str = r"
Something about how the figures were made.

It names flags of the compilation database that were not passed on, flags such as `-G` that make the figures unlike
a release build's, flags that were added because the code needs them, and a cache that cannot be written.
";

pub(super) struct Checker;

impl Check for Checker {}
