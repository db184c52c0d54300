//! A package that ships a file for each architecture loads only the one for its GPU.

use std::collections::HashMap;
use std::sync::LazyLock;

use regex::Regex;

use super::binary::Binary;
use super::loading::Target;
use super::verdict::{Runs, Verdict, verdict};

/// `sm_90a`, `Sm80`, `compute_80`, `cc8.6` or `hopper`, with the separator before it.
static ARCHITECTURE: LazyLock<Regex> = LazyLock::new(|| {
    let numbered = r"(?:sm|compute|arch|cc)[_-]?[0-9]{1,2}[._]?[0-9][af]?";
    let named = "maxwell|pascal|volta|turing|ampere|hopper|blackwell";
    Regex::new(&format!(r"(?i-u)[_./\\-]?(?:{numbered}|{named})")).expect("a valid pattern")
});

/// A binary in a wheel or a folder.
pub struct Member<'a> {
    pub name: &'a str,
    pub binary: &'a Binary,
}

/// Files that agree in one of these are copies of the same code.
#[derive(PartialEq, Eq, Hash)]
enum Likeness<'a> {
    /// The name without its architecture.
    Name(String),
    Functions(&'a [String]),
}

impl<'a> Member<'a> {
    fn likenesses(&self) -> Vec<Likeness<'a>> {
        let binary = self.binary;
        if !binary.is_bare {
            // Programs in a folder are each started by themselves.
            let is_in_wheel = !binary.member.is_empty();
            return Vec::from_iter(is_in_wheel.then(|| Likeness::Name(ARCHITECTURE.replace_all(self.name, "").into())));
        }
        let stem = std::path::Path::new(self.name).with_extension("");
        let mut name = ARCHITECTURE.replace_all(&stem.to_string_lossy(), "").into_owned();
        // A bare number, as in `gemm_80.cubin`, is an architecture only if it is the file's own.
        for arch in binary.sass().keys().chain(binary.ptx().keys()) {
            for separator in ['_', '.', '-', '/'] {
                name = name.replace(&format!("{separator}{}", arch.short_name()), "");
            }
        }
        let functions = (!binary.functions.is_empty()).then_some(Likeness::Functions(&binary.functions));
        [Likeness::Name(name)].into_iter().chain(functions).collect()
    }
}

/// The verdict of each member of one package.
pub fn verdicts(members: &[Member], target: Target) -> Vec<Verdict> {
    let mut verdicts: Vec<Verdict> = members.iter().map(|member| verdict(&member.binary.modules, target)).collect();
    let mut running = HashMap::new();
    for (member, verdict) in members.iter().zip(&verdicts) {
        if verdict.runs.is_yes() {
            running.extend(member.likenesses().into_iter().map(|likeness| (likeness, member.name)));
        }
    }
    for (member, verdict) in members.iter().zip(&mut verdicts) {
        if verdict.runs == Runs::No
            && let Some(other) = member.likenesses().iter().find_map(|likeness| running.get(likeness))
        {
            *verdict = Verdict { runs: Runs::NotLoaded, reason: format!("{other} is its copy for {}", target.gpu) };
        }
    }
    verdicts
}
