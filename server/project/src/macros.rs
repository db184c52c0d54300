//! The macros that a file is read with, where they may differ by release or be a guess.

use cuda_lsp_model::Certainty;
use cuda_lsp_syntax::preprocess::{Language, PartialDefine};
use cuda_lsp_toolchain::compile::flags::Source;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::setup::Setup;

pub struct Macros {
    /// Certain, with every release.
    pub defines: Vec<String>,
    pub partial_defines: Vec<PartialDefine>,
    pub undefines: Vec<String>,
}

impl Macros {
    pub fn of(setup: &Setup, language: Language) -> Self {
        let mut partial_defines: Vec<PartialDefine> = Vec::new();
        let mut positions: FxHashMap<(&str, Certainty), usize> = FxHashMap::default();
        for part in setup.by_release() {
            let (flags, guessed) = (&part.flags, guessed_defines(part));
            let knows_options = language == Language::Cuda && (!flags.are_guessed || flags.is_standard_chosen);
            let implied = if knows_options { flags.implied_defines() } else { Vec::new() };
            for define in implied.into_iter().chain(flags.defines.iter().map(String::as_str)) {
                let certainty = if guessed.contains(define) { Certainty::Likely } else { Certainty::Yes };
                let position = *positions.entry((define, certainty)).or_insert(partial_defines.len());
                if position == partial_defines.len() {
                    partial_defines.push(PartialDefine { define: define.to_owned(), releases: Vec::new(), certainty });
                }
                partial_defines[position].releases.extend(part.matrix.releases());
            }
        }
        let is_whole = |partial: &mut PartialDefine| {
            partial.certainty == Certainty::Yes
                && setup.matrix.releases().iter().all(|it| partial.releases.contains(it))
        };
        let defines = partial_defines.extract_if(.., is_whole).map(|whole| whole.define).collect();
        let mut undefines = setup.flags.undefines.clone();
        for older in setup.by_release().iter().skip(1) {
            let also: FxHashSet<&String> = older.flags.undefines.iter().collect();
            undefines.retain(|name| also.contains(name));
        }
        Self { defines, partial_defines, undefines }
    }
}

/// The macros that the build may not pass to this file. They hold only as defaults do.
fn guessed_defines(setup: &Setup) -> FxHashSet<&str> {
    let mut guessed = FxHashSet::default();
    let Some(build) = &setup.build else { return guessed };
    for part in setup.line.parts.iter() {
        match part.text.strip_prefix("-D") {
            Some(define) if part.source == Source::Command && !build.certainly_passes(part.word) => {
                guessed.insert(define)
            }
            Some(define) => guessed.remove(define),
            None => continue,
        };
    }
    guessed
}
