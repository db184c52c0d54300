//! Whichever part cannot do its work raises this rule, through `Finding::not_checked`.

use cuda_lsp_model::Rule;

use crate::check::Check;

pub const RULE: Rule = Rule::NOT_CHECKED;

pub(super) const MANUAL: &str = r"
A file, or part of the check, that could not be done.

The message names the cause: no toolkit, a compiler that hangs, a file past a limit. `check` then ends with status 2
unless it found an error. No comment, level or baseline hides it. `--no-compile` asks only for the checks that need no toolkit.
";

pub(super) struct Checker;

impl Check for Checker {}
