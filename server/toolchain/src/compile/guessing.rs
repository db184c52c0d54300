//! Where the build's flags are not known, finds those that the code needs, so that their lack is no error of the code.

use std::sync::LazyLock;

use cuda_lsp_model::Release;
use regex::Regex;

use super::{Artifacts, Compilation, Failure, Job, Message, MessageKind};
use crate::process::Cancel;

const RELOCATABLE: &str = "-rdc=true";
const CXX_20: &str = "-std=c++20";
const FIRST_WITH_CXX_20: Release = Release::new(12, 0);
const KEYWORDS_OF_CXX_20: [&str; 8] =
    ["concept", "requires", "consteval", "constinit", "char8_t", "co_await", "co_return", "co_yield"];

impl Job {
    pub fn compile(&self, cancel: &Cancel) -> Result<(Compilation, Option<Artifacts>), Failure> {
        let (mut compilation, mut artifacts) = self.compile_as_given(cancel)?;
        let mut job = self.clone();
        let mut added = Vec::new();
        while let Some(flag) = job.flag_to_try(&compilation) {
            job.flags.add_option(flag);
            let (retried, its_artifacts) = job.compile_as_given(cancel)?;
            if !has_helped(&compilation.errors, &retried.errors) {
                break;
            }
            (compilation, artifacts) = (retried, its_artifacts);
            added.push(flag.to_owned());
        }
        compilation.added_flags = added;
        Ok((compilation, artifacts))
    }

    fn flag_to_try(&self, compilation: &Compilation) -> Option<&'static str> {
        if !self.flags.are_guessed {
            return None;
        }
        let lacks = |flag: &str| !self.flags.options().iter().any(|option| option == flag);
        if lacks(RELOCATABLE) && compilation.errors.iter().any(asks_for_linking) {
            return Some(RELOCATABLE);
        }
        let may_help = !compilation.has_reached_ptxas && compilation.errors.iter().any(may_be_of_cxx_20);
        (may_help && lacks(CXX_20) && self.toolkit.release >= FIRST_WITH_CXX_20).then_some(CXX_20)
    }
}

fn asks_for_linking(error: &Message) -> bool {
    ["Unresolved extern", "separate compilation mode"].iter().any(|sign| error.text.contains(sign))
}

/// Newer syntax mostly gets errors as vague as `expected a ";"`. So any may be one, but for a name that is not there.
fn may_be_of_cxx_20(error: &Message) -> bool {
    static UNDEFINED: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r#"^identifier "(\w+)" is undefined$"#).expect("a valid pattern"));
    let undefined = UNDEFINED.captures(&error.text);
    error.kind == MessageKind::Code && undefined.is_none_or(|found| KEYWORDS_OF_CXX_20.contains(&&found[1]))
}

/// Whether the tools took the flag, and an error has gone. Others may come to light behind it.
fn has_helped(before: &[Message], after: &[Message]) -> bool {
    let has_gone = |old: &Message| !after.iter().any(|new| new.text == old.text && new.trail == old.trail);
    after.iter().all(|error| error.kind != MessageKind::Setup) && before.iter().any(has_gone)
}
