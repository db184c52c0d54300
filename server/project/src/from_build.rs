//! What a setup takes from CMake files, Makefiles and `setup.py`, and how sure that is.

use std::path::PathBuf;
use std::sync::Arc;

use cuda_lsp_builds::{Place, Reach, Used};
use cuda_lsp_model::SourceLine;

use crate::builds::{BuildCommand, Evaluated, Standing};

#[derive(Clone)]
pub struct FromBuild {
    pub evaluated: Arc<Evaluated>,
    pub command: Arc<BuildCommand>,
}

impl FromBuild {
    /// Where the build names the source.
    pub fn line(&self) -> SourceLine {
        self.evaluated.line_of(&self.command.command.place)
    }

    /// `None` for a word that the build system adds by itself.
    pub fn line_of_word(&self, position: usize) -> Option<SourceLine> {
        let words = &self.command.command.words;
        // A value that it adds, as in `-ccbin $(CXX)`, stands where its option does.
        let is_value = words.get(position)?.text.as_ref().is_some_and(|text| !text.starts_with('-'));
        let of_option = || words[..position].last().filter(|_| is_value)?.place.as_ref();
        Some(self.evaluated.line_of(words[position].place.as_ref().or_else(of_option)?))
    }

    /// Whether the file gets the argument that ends with that word, whatever the things are that we cannot know.
    pub(crate) fn certainly_passes(&self, position: usize) -> bool {
        let words = &self.command.command.words;
        self.command.standing == Standing::Own && words.get(position).is_some_and(|word| word.reach == Reach::Certain)
    }

    /// Why the build may not compile the file just so, worded to follow "since".
    pub fn doubt(&self) -> Option<&'static str> {
        match self.command.standing {
            Standing::OfOtherReleases => Some("the build compiles this file only with other releases of CUDA"),
            Standing::Borrowed => Some("the build does not name this file, and its flags are a guess"),
            Standing::Possible => Some("we cannot tell whether the build compiles this file so"),
            Standing::Own if self.command.line.has_unknown_words => Some("some of the build's flags are not known"),
            Standing::Own => None,
        }
    }

    /// Where the build stops itself with some releases of the range.
    pub(crate) fn stops(&self) -> impl Iterator<Item = &Place> {
        let uses = self.evaluated.evaluations.iter().flat_map(|evaluation| &evaluation.uses);
        uses.filter(|used| used.used == Used::Stop).map(|used| &used.place)
    }

    /// The files that write the command, that stop the build, or that could not be evaluated.
    pub fn files(&self) -> Vec<PathBuf> {
        let of_words = self.command.command.words.iter().filter_map(|word| word.place.as_ref());
        let problems = self.evaluated.evaluations.iter().flat_map(|evaluation| &evaluation.problems);
        let mut places: Vec<&Place> =
            of_words.chain(problems.map(|problem| &problem.place)).chain(self.stops()).collect();
        places.sort_by_key(|place| place.file.as_os_str());
        places.dedup_by_key(|place| place.file.as_os_str());
        places.into_iter().map(|place| self.evaluated.file_of(place)).collect()
    }
}
