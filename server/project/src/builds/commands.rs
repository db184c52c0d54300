//! A build's commands for one source, read as its compiler would read them.

use std::ffi::OsString;
use std::path::Path;
use std::sync::Arc;

use cuda_lsp_builds::{Command, Compiler, Evaluation, Reach, Used, Word};
use cuda_lsp_model::Release;
use cuda_lsp_toolchain::compile::flags::{CommandLine, Dialect};
use dashmap::DashMap;

use super::sifting::{sift, texts};

/// How far a command is the file's own. The later, the less.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Standing {
    Own,
    /// Whether the build runs it rests on something that we cannot know.
    Possible,
    /// The build does not name the file, and this is a neighbour's.
    Borrowed,
    /// The build compiles the file only with releases outside the range.
    OfOtherReleases,
}

/// One compile of a source, for releases that agree on it.
#[derive(Clone)]
pub struct BuildCommand {
    pub releases: Vec<Release>,
    /// With only the words that `line` is made of.
    pub command: Command,
    pub line: CommandLine,
    pub standing: Standing,
    /// The build may well compile for others.
    pub are_archs_guessed: bool,
    /// The options that had to be switched on, such as `GGML_CUDA=ON`.
    pub assumed: Vec<String>,
}

/// One way in which a build compiles a source, release by release. Never empty.
pub type Target = Vec<Arc<BuildCommand>>;

/// A command, and the evaluation that has it.
#[derive(Clone, Copy)]
pub struct Naming<'a> {
    pub evaluation: &'a Evaluation,
    pub command: &'a Command,
}

fn read(command: &Command, words: &[Word]) -> CommandLine {
    let dialect = if command.compiler == Compiler::Nvcc { Dialect::Nvcc } else { Dialect::Host };
    CommandLine::of_words(dialect, &texts(words), &command.directory)
}

/// What we rely on of a command's words.
struct Reading {
    words: Arc<[Word]>,
    line: CommandLine,
    are_archs_guessed: bool,
    /// It has the architectures that the build may add to its certain ones.
    is_only_possible: bool,
}

/// Reads the words that several sources of a build share only once.
#[derive(Default)]
pub struct Readings(DashMap<SharedWords, Arc<[Reading]>>);

#[derive(PartialEq, Eq, Hash)]
struct SharedWords {
    /// The build's evaluations keep them alive.
    address: usize,
    directory: OsString,
    compiler: Compiler,
}

impl Readings {
    fn of(&self, command: &Command) -> Arc<[Reading]> {
        let (address, directory) = (command.words.as_ptr().addr(), command.directory.clone().into());
        let words = SharedWords { address, directory, compiler: command.compiler };
        self.0.entry(words).or_insert_with(|| readings_of(command).into()).clone()
    }
}

fn readings_of(command: &Command) -> Vec<Reading> {
    let mut sifted = sift(&command.words);
    if read(command, &sifted.possible).flags != read(command, &[]).flags {
        sifted.passed.push(Word::UNKNOWN);
    }
    let has_unknown_words = sifted.passed.iter().any(|word| word.text.is_none());
    let with_archs = |archs: &[Word], are_archs_guessed: bool| {
        let words: Arc<[Word]> = sifted.passed.iter().chain(archs).cloned().collect();
        Reading { line: read(command, &words), words, are_archs_guessed, is_only_possible: false }
    };
    if sifted.sure_archs.is_empty() {
        return vec![with_archs(&sifted.possible_archs, has_unknown_words || !sifted.possible_archs.is_empty())];
    }
    let possible = Reading { is_only_possible: true, ..with_archs(&sifted.possible_archs, true) };
    let mut readings = vec![with_archs(&sifted.sure_archs, false)];
    readings.extend((!possible.line.archs.is_empty()).then_some(possible));
    readings
}

impl Naming<'_> {
    fn read_as(self, reading: &Reading) -> BuildCommand {
        let is_own = self.command.reach == Reach::Certain && !reading.is_only_possible;
        BuildCommand {
            releases: self.evaluation.releases.clone(),
            line: reading.line.clone(),
            command: Command { words: reading.words.clone(), ..self.command.clone() },
            standing: if is_own { Standing::Own } else { Standing::Possible },
            are_archs_guessed: reading.are_archs_guessed || !is_own,
            assumed: self.evaluation.assumed.clone(),
        }
    }
}

/// `namings` are all the commands of one source, in the order of `evaluations`.
pub fn targets(namings: &[Naming], evaluations: &[Evaluation], readings: &Readings) -> Vec<Target> {
    let mut targets: Vec<Target> = Vec::new();
    for of_releases in namings.chunk_by(|one, other| std::ptr::eq(one.evaluation, other.evaluation)) {
        // Beside a certain command, a possible one would add only warnings, at the price of a whole check.
        let best = of_releases.iter().map(|naming| naming.command.reach).max();
        for naming in of_releases.iter().filter(|naming| Some(naming.command.reach) == best) {
            readings.of(naming.command).iter().for_each(|reading| add(&mut targets, naming.read_as(reading)));
        }
    }
    let cut_short = releases_cut_short(namings, evaluations);
    if !cut_short.is_empty() {
        targets.push(lent(&targets[0], &cut_short, Standing::Possible));
    }
    targets
}

/// For a file whose architectures the user names. Targets that differ only in how sure theirs are then become one.
pub fn without_regard_to_archs(targets: &[Target]) -> Vec<Target> {
    let mut joined = Vec::new();
    for command in targets.iter().flatten() {
        add(&mut joined, BuildCommand { are_archs_guessed: false, ..(**command).clone() });
    }
    joined
}

/// To the target that does the same for other releases, if there is one.
fn add(targets: &mut Vec<Target>, new: BuildCommand) {
    let continues = |known: &Arc<BuildCommand>| {
        !known.releases.iter().any(|release| new.releases.contains(release))
            && known.command.target == new.command.target
            && (known.standing, known.are_archs_guessed) == (new.standing, new.are_archs_guessed)
            && (known.command.compiler, &known.line.language) == (new.command.compiler, &new.line.language)
    };
    match targets.iter_mut().find(|target| target.iter().all(continues)) {
        Some(target) => target.push(new.into()),
        None => targets.push(vec![new.into()]),
    }
}

/// Those for which the source may lack a command only because we could not evaluate the build to its end.
fn releases_cut_short(namings: &[Naming], evaluations: &[Evaluation]) -> Vec<Release> {
    let mut releases = Vec::new();
    for evaluation in evaluations {
        let is_harmless = |problem| namings.iter().any(|naming| naming.evaluation.problems.contains(problem));
        if !evaluation.problems.iter().all(is_harmless) {
            releases.extend(&evaluation.releases);
        }
    }
    releases
}

/// The target's commands as a guess for `releases`, each of which takes the nearest before it, or else the first.
pub fn lent(target: &Target, releases: &[Release], standing: Standing) -> Target {
    let lender_of = |release: Release| {
        let latest = |command: &BuildCommand| command.releases.iter().copied().filter(|own| *own <= release).max();
        (0..target.len()).rev().max_by_key(|position| latest(&target[*position]))
    };
    let mut lent = Target::new();
    for (position, command) in target.iter().enumerate() {
        let releases: Vec<Release> = releases.iter().copied().filter(|it| lender_of(*it) == Some(position)).collect();
        if !releases.is_empty() {
            lent.push(BuildCommand { releases, standing, are_archs_guessed: true, ..(**command).clone() }.into());
        }
    }
    lent
}

/// A command for `source`, made of the arguments that the build sets for nvcc without using them.
pub fn of_loose_arguments(evaluations: &[Evaluation], directory: &Path, source: &Path) -> Option<Target> {
    let mut target = Target::new();
    for evaluation in evaluations {
        let mut words = Vec::new();
        for used in &evaluation.uses {
            if let Used::Argument(text) = &used.used {
                words.push(Word::new(Some(text.clone()), Some(used.place.clone()), used.reach));
            }
        }
        let Some(place) = words.first().and_then(|word| word.place.clone()) else { continue };
        let command = Command {
            source: source.to_owned(),
            directory: directory.to_owned(),
            compiler: Compiler::Nvcc,
            words: words.into(),
            target: String::new(),
            place,
            reach: Reach::Maybe,
        };
        target.push(Naming { evaluation, command: &command }.read_as(&readings_of(&command)[0]).into());
    }
    (!target.is_empty()).then_some(target)
}
