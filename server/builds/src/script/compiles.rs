//! From a compiler's command line to one [`Command`] for each source.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use cuda_lsp_model::nvcc::{self, NvccOption, Takes};
use rustc_hash::{FxHashMap, FxHashSet};

use super::budget::Stop;
use super::guard::Guard;
use super::machine::{Machine, TOOLKIT};
use super::paths;
use super::text::{Piece, Text, UNKNOWN};
use crate::evaluation::{Command, Compiler, Evaluation, Place, Reach, Use, Used, Word};

/// Options whose value is the next argument, and may look like a source.
const TAKE_A_VALUE: [&str; 13] = [
    "-o",
    "--output-file",
    "-include",
    "--pre-include",
    "-imacros",
    "-MF",
    "-MT",
    "-MQ",
    "-D",
    "-I",
    "-Xcompiler",
    "--compiler-options",
    "-Xlinker",
];

const ONLY_PREPROCESS: [&str; 6] =
    ["-E", "-M", "-MM", "--preprocess", "--generate-dependencies", "--generate-nonsystem-dependencies"];

const ARCHITECTURE_OPTIONS: [&str; 6] =
    ["-arch", "--gpu-architecture", "-code", "--gpu-code", "-gencode", "--generate-code"];

const FOLDER_OPTIONS: [&str; 4] = ["-I", "-isystem", "-L", "-l"];

/// One run of a compiler.
pub struct Invocation<'a> {
    pub compiler: Compiler,
    pub arguments: &'a [Piece],
    pub directory: &'a Path,
    pub target: &'a str,
    /// For a source that has no place of its own.
    pub place: &'a Place,
    pub guard: Guard,
}

#[derive(Default)]
pub struct Compiles {
    commands: Vec<Command>,
    /// For each command.
    guards: Vec<Guard>,
    by_source: FxHashMap<PathBuf, Vec<usize>>,
    uses: Vec<Use>,
}

pub fn compiler_named(program: &str) -> Option<Compiler> {
    // A name may have a target before it and a version after it: `aarch64-linux-gnu-g++-12`.
    let name = paths::file_name(program).trim_end_matches(".exe");
    let name = name.trim_end_matches(|letter: char| letter.is_ascii_digit() || letter == '.' || letter == '-');
    match name.rsplit('-').next()? {
        "nvcc" | "nvcc_wrapper" => Some(Compiler::Nvcc),
        "cc" | "c++" | "gcc" | "g++" | "clang" | "clang++" | "CC" | "icc" | "icpc" | "icx" | "icpx" | "nvc"
        | "nvc++" | "mpicc" | "mpicxx" | "mpic++" | "mpiCC" => Some(Compiler::Host),
        _ => None,
    }
}

impl Compiles {
    pub fn add(&mut self, machine: &Machine, invocation: &Invocation) -> Result<(), Stop> {
        let mut sources = Vec::new();
        let mut words = Vec::new();
        let mut previous = "";
        let arguments = with_option_files(machine, invocation)?;
        let arguments = paired(arguments.iter().filter_map(|argument| argument.given(invocation.guard)));
        for argument in &arguments {
            let text = argument.text.as_str();
            let is_value = TAKE_A_VALUE.contains(&previous);
            if !is_value && ONLY_PREPROCESS.contains(&text) {
                return Ok(());
            }
            if invocation.compiler == Compiler::Nvcc && is_left_without_value(previous, text) {
                words.push(Word::UNKNOWN);
            }
            if is_value || text.starts_with('-') || !paths::is_source(text) {
                if previous == "-o" && argument.text.has_unknown() {
                    words.pop();
                } else if !is_foreign_folder(machine, previous, argument, invocation.directory) {
                    let mut word = word(machine, argument);
                    // An architecture from a command's output has no place, and is still the project's choice.
                    if word.place.is_none() && architecture_number(text).is_some() {
                        word.place = Some(invocation.place.clone());
                    }
                    words.push(word);
                } else if FOLDER_OPTIONS.contains(&previous) {
                    words.pop();
                }
            } else if !argument.text.has_unknown() {
                sources.push(argument);
            }
            previous = text;
        }
        if sources.is_empty() && invocation.compiler == Compiler::Nvcc {
            self.add_architectures(&words, invocation.guard.reach());
        }
        let words: Arc<[Word]> = words.into();
        for source in sources {
            machine.budget.spend(words.len())?;
            let Some(guard) = invocation.guard.and(source.guard) else { continue };
            let command = Command {
                source: paths::resolve(invocation.directory, source.text.as_str()),
                directory: invocation.directory.to_owned(),
                compiler: invocation.compiler,
                words: words.clone(),
                target: invocation.target.to_owned(),
                place: source.text.place().unwrap_or_else(|| invocation.place.clone()),
                reach: guard.reach(),
            };
            self.push(command, guard);
        }
        Ok(())
    }

    /// A command that comes of both answers to a condition is certain.
    fn push(&mut self, command: Command, guard: Guard) {
        let earlier = self.by_source.entry(command.source.clone()).or_default();
        for &index in earlier.iter().rev().take(16) {
            let twin = &mut self.commands[index];
            if let Some(either) = self.guards[index].or(guard).filter(|_| is_same_compile(twin, &command)) {
                self.guards[index] = either;
                twin.reach = either.reach();
                return;
            }
        }
        earlier.push(self.commands.len());
        self.commands.push(command);
        self.guards.push(guard);
    }

    /// Notes the architectures among arguments of nvcc that compile nothing, as when it links.
    pub fn add_architectures(&mut self, words: &[Word], reach: Reach) {
        let texts: Vec<Option<&str>> = words.iter().map(|word| word.text.as_deref()).collect();
        for argument in nvcc::in_effect(nvcc::arguments(&texts)).iter().filter(|argument| argument.is_target()) {
            let word = &words[argument.last_word];
            if let (Some(place), Some(value)) = (word.place.clone(), argument.value) {
                let used = Used::Argument(format!("{}={value}", argument.name));
                let found = Use { used, place, reach: reach.min(word.reach) };
                if !self.uses.contains(&found) {
                    self.uses.push(found);
                }
            }
        }
    }

    /// Notes the architectures of commands that run on some machines only, unless ours have them too.
    pub fn add_architectures_of(&mut self, other: Self) {
        let mut seen: FxHashSet<Vec<&str>> = self.commands.iter().map(architectures).collect();
        let further: Vec<&Command> =
            other.commands.iter().filter(|command| seen.insert(architectures(command))).collect();
        for command in further {
            self.add_architectures(&command.words, Reach::Maybe);
        }
    }

    /// Adds what another goal does for the sources that the first `settled` commands do not compile.
    pub fn add_other_goal(&mut self, other: Self, settled: usize) {
        let earlier_goals = self.commands.len();
        for (command, guard) in other.commands.into_iter().zip(other.guards) {
            let first = self.by_source.get(&command.source).map(|indexes| indexes[0]);
            match first.filter(|first| *first < earlier_goals) {
                // Which of the goals the user picks is unknown.
                Some(first) if first >= settled && architectures(&self.commands[first]) != architectures(&command) => {
                    self.commands[first].reach = Reach::Maybe;
                }
                Some(_) => {}
                None => self.push(command, guard),
            }
        }
    }

    pub fn count(&self) -> usize {
        self.commands.len()
    }

    pub fn has_nvcc(&self) -> bool {
        !self.uses.is_empty() || self.commands.iter().any(|command| command.compiler == Compiler::Nvcc)
    }

    pub fn into_evaluation(self) -> Evaluation {
        Evaluation { commands: self.commands, uses: self.uses, ..Evaluation::default() }
    }
}

/// The arguments, with what an `--options-file` holds in its place, if that is plain to read.
fn with_option_files(machine: &Machine, invocation: &Invocation) -> Result<Vec<Piece>, Stop> {
    let mut arguments = Vec::new();
    let texts: Vec<Option<&str>> = invocation.arguments.iter().map(|argument| argument.text.known()).collect();
    let mut done = 0;
    for option in nvcc::arguments(&texts).iter().filter(|argument| argument.long() == "options-file") {
        let Some(name) = option.value else { continue };
        let Some(text) = machine.read(&paths::resolve(invocation.directory, name))? else { continue };
        if !text.as_str().contains(['"', '\'', '\\']) {
            arguments.extend_from_slice(&invocation.arguments[done..option.word]);
            machine.budget.allow(text.len())?;
            arguments.extend(text.guarded(invocation.arguments[option.last_word].guard).words());
            done = option.last_word + 1;
        }
    }
    arguments.extend_from_slice(&invocation.arguments[done..]);
    Ok(arguments)
}

/// Whether `option` would take `next` for its value only because a variable is not set, as in `-arch $(ARCH) -c`.
fn is_left_without_value(option: &str, next: &str) -> bool {
    let takes_no_flag = |option: &NvccOption| {
        option.takes != Takes::Nothing && !option.long.ends_with("-options") && option.long != "Werror"
    };
    let is_another = next.starts_with('-') || paths::is_source(next);
    is_another && !TAKE_A_VALUE.contains(&option) && NvccOption::named(option).any(takes_no_flag)
}

/// Where an option's value is one of several words, gives each of them the option.
fn paired(arguments: impl Iterator<Item = Piece>) -> Vec<Piece> {
    let mut paired: Vec<Piece> = Vec::new();
    for argument in arguments {
        if let [.., option, value] = &mut paired[..]
            && [&ARCHITECTURE_OPTIONS[..], &TAKE_A_VALUE, &FOLDER_OPTIONS]
                .iter()
                .any(|options| options.contains(&option.text.as_str()))
            && !argument.text.as_str().starts_with('-')
            && argument.guard.and(value.guard).is_none()
        {
            option.guard = value.guard;
            let repeated = Piece { text: option.text.clone(), guard: argument.guard };
            paired.push(repeated);
        }
        paired.push(argument);
    }
    paired
}

/// Whether the argument names the toolkit's own headers, or a folder or library that we do not know. The first are
/// those of whichever toolkit compiles, and leaving out the others can at worst leave a header missing.
fn is_foreign_folder(machine: &Machine, previous: &str, argument: &Piece, directory: &Path) -> bool {
    let text = argument.text.as_str();
    let attached =
        FOLDER_OPTIONS.iter().find_map(|option| text.strip_prefix(option)).filter(|folder| !folder.is_empty());
    let Some(folder) = attached.or(FOLDER_OPTIONS.contains(&previous).then_some(text)) else { return false };
    let folder = paths::resolve(directory, folder);
    let is_doubtful = argument.text.has_unknown() || !argument.guard.is_always() && !machine.is_folder(&folder);
    is_doubtful || folder.starts_with(Path::new(TOOLKIT).join("include"))
}

fn is_same_compile(one: &Command, other: &Command) -> bool {
    let same_word = |(one, other): (&Word, &Word)| one.text == other.text && one.reach == other.reach;
    one.compiler == other.compiler
        && one.directory == other.directory
        && one.words.len() == other.words.len()
        && one.words.iter().zip(other.words.iter()).all(same_word)
}

fn architectures(command: &Command) -> Vec<&str> {
    let texts = command.words.iter().filter_map(|word| word.text.as_deref());
    texts.filter(|text| architecture_number(text).is_some()).collect()
}

/// Where the number of the first architecture in `text` should start.
fn architecture_number(text: &str) -> Option<usize> {
    ["compute_", "sm_", "lto_"].iter().filter_map(|prefix| Some(text.find(prefix)? + prefix.len())).min()
}

pub fn word(machine: &Machine, argument: &Piece) -> Word {
    let text = argument.text.as_str();
    let known = if machine.is_made_up(text) { None } else { known_text(text) };
    Word::new(known.map(|text| paths::from_word(&text)), telling_place(&argument.text), argument.guard.reach())
}

/// `None` if the word is not known. A macro that is a string does not need its letters, which are often a commit's hash.
pub fn known_text(text: &str) -> Option<String> {
    let value =
        text.strip_prefix("-D").and_then(|rest| rest.split_once('=')).filter(|(name, _)| !name.contains(UNKNOWN));
    let is_string = value.is_some_and(|(_, value)| value.len() > 1 && value.starts_with('"') && value.ends_with('"'));
    let is_known = (is_string || !text.contains(UNKNOWN)) && !lacks_its_value(text);
    is_known.then(|| text.replace(UNKNOWN, "unknown"))
}

/// Whether the word is left for the user to complete, as `-arch=sm_$(SM)` is while nothing sets `SM`.
fn lacks_its_value(text: &str) -> bool {
    let option = text.split('=').next().unwrap_or_default();
    let names_architecture = ARCHITECTURE_OPTIONS.contains(&option) || matches!(option, "arch" | "sm_" | "compute_");
    if names_architecture && architecture_number(text).is_some() {
        let mut names = text.split(['=', ',', '[', ']', '"', '\\']);
        return names.any(|name| matches!(name.trim_end_matches(['a', 'f']), "sm_" | "compute_" | "lto_"));
    }
    let takes_a_value =
        names_architecture || NvccOption::named(option).any(|option| !option.long.ends_with("-options"));
    takes_a_value && (text.ends_with('=') || text.ends_with("std=c++"))
}

fn telling_place(word: &Text) -> Option<Place> {
    let text = word.as_str();
    let telling =
        if text.trim_start_matches('-').starts_with("std=") { Some(text.len() - 1) } else { architecture_number(text) };
    telling.and_then(|offset| word.place_at(offset)).or_else(|| word.place())
}
