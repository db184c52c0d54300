//! From the targets that a run has made to its commands.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use cuda_lsp_model::nvcc;
use rustc_hash::FxHashSet;

use super::commands::{project, properties};
use super::flags::{self, SourceFlags};
use super::genex::Context;
use super::platform::Language;
use super::state::{CustomCompile, NEEDED_FILES, State};
use super::store::{EXISTS, Owner};
use super::toolkit::{self, ToolkitTarget};
use super::usage::Usage;
use super::value::{Origin, Sureness, Value};
use super::{architectures, paths};
use crate::evaluation::{Command, Compiler, Evaluation, Reach, Use, Used, Word};
use crate::script::compiles::known_text;

struct Generator<'s, 'a> {
    state: &'s State<'a>,
    /// Sources that need no command.
    covered: &'s FxHashSet<PathBuf>,
    evaluation: Evaluation,
}

pub fn evaluation(state: &State, covered: &FxHashSet<PathBuf>) -> Evaluation {
    let mut generator = Generator { state, covered, evaluation: Evaluation::default() };
    for target in 0..state.targets.len() {
        generator.add_target(target);
    }
    generator.doubt_excluded_targets();
    let needed = if state.custom_compiles.is_empty() { FxHashSet::default() } else { needed_files(state) };
    for compile in &state.custom_compiles {
        let is_needed = |output: &Value| !output.has_unknown() && needed.contains(paths::file_name(output));
        let is_run = compile.outputs.as_ref().is_none_or(|outputs| outputs.iter().any(is_needed));
        generator.add_custom(compile, if is_run { compile.reach } else { Reach::Maybe });
    }
    for loose in &state.loose_flags {
        generator.add_arguments(&loose.words, loose.reach);
    }
    if !generator.evaluation.commands.iter().any(|command| command.compiler == Compiler::Nvcc) {
        generator.add_unused_flags();
    }
    Evaluation { downloads_cccl: state.downloads_cccl, ..generator.evaluation }
}

/// The names of the files that a plain build certainly needs.
fn needed_files(state: &State) -> FxHashSet<String> {
    let mut files = state.property(Owner::Global, NEEDED_FILES).elements();
    for owner in (0..state.targets.len()).map(Owner::Target) {
        if state.property(owner, EXISTS).sureness() == Sureness::Certain && !is_excluded(state, owner) {
            files.extend(state.property(owner, "SOURCES").elements());
        }
    }
    files.retain(|file| file.sureness() == Sureness::Certain);
    files.iter().map(|file| paths::file_name(file).to_owned()).collect()
}

fn is_excluded(state: &State, target: Owner) -> bool {
    state.property(target, "EXCLUDE_FROM_ALL").is_on()
}

impl Generator<'_, '_> {
    /// A target that a plain build leaves out speaks only for the sources that no other target has.
    fn doubt_excluded_targets(&mut self) {
        let state = self.state;
        let is_of_excluded = |command: &Command| {
            state.target(&command.target).is_some_and(|target| is_excluded(state, Owner::Target(target)))
        };
        let (excluded, plain): (Vec<_>, Vec<_>) =
            self.evaluation.commands.iter_mut().partition(|command| is_of_excluded(command));
        let built: FxHashSet<&Path> = plain.iter().map(|command| command.source.as_path()).collect();
        for command in excluded.into_iter().filter(|command| built.contains(command.source.as_path())) {
            command.reach = Reach::Maybe;
        }
    }

    /// CMake writes these flags into the command as they are, where the `;` of a list ends it.
    fn add_list_for_flags(&mut self, flags: &Value, reach: Reach) {
        if flags.contains(';') && !flags.contains(['"', '\'', '\\']) {
            let reason = "`CMAKE_CUDA_FLAGS` is a list, and its `;` ends the command. Use `string(APPEND …)`";
            let before = flags.split(';').next().and_then(|start| start.rsplit(' ').next()).unwrap_or(flags);
            let origin = flags.part(before).origin().or(flags.origin());
            self.add_use(Used::Refused(reason.to_owned()), origin, reach.min(flags.sureness().reach()));
        }
    }

    fn add_target(&mut self, target: usize) {
        let state = self.state;
        let owner = Owner::Target(target);
        if state.store.get(owner, "SOURCES").is_none() || state.store.get(owner, "policy CMP0128").is_none() {
            return;
        }
        let folder = state.targets[target].folder;
        let reach = state.property(owner, EXISTS).sureness().reach().min(state.reach_of_folder(folder));
        let usage_in = |language| Usage::of(Context { state, folder, target: Some(target), language }, target);
        let general = usage_in(Language::Cxx);
        self.add_toolkit_targets(&general, reach);

        let mut seen = FxHashSet::default();
        let mut sources = Vec::new();
        for name in general.gather("SOURCES").elements().into_iter().filter(|name| !name.has_unknown()) {
            let path = paths::resolve(&state.folders[folder].source, &name);
            if !self.covered.contains(&path)
                && let Some(language) = self.language_of(folder, &path, &name)
                && seen.insert(path.clone())
            {
                sources.push(Source { path, name, language });
            }
        }
        for language in Language::ALL {
            let Some(enabled) = self.reach_of(language) else { continue };
            let mut sources = sources.iter().filter(|source| source.language == language).peekable();
            if sources.peek().is_none() {
                continue;
            }
            let usage = usage_in(language);
            if language == Language::Cuda && !is_excluded(state, owner) {
                self.add_list_for_flags(&usage.context.variable("CMAKE_CUDA_FLAGS"), reach.min(enabled));
            }
            let shared = self.words(&flags::of_compile(&usage, &SourceFlags::default()));
            for source in sources {
                let own = SourceFlags::of(&usage, &source.path);
                let words = own.map_or_else(|| shared.clone(), |own| self.words(&flags::of_compile(&usage, &own)));
                state.spend(1 + words.len() / 16);
                if state.is_spent() {
                    return;
                }
                self.evaluation.commands.push(Command {
                    source: source.path.clone(),
                    directory: state.folders[folder].binary.clone(),
                    compiler: if language == Language::Cuda { Compiler::Nvcc } else { Compiler::Host },
                    words,
                    target: state.targets[target].name.clone(),
                    place: state.files.place(source.name.origin().unwrap_or(state.targets[target].origin)),
                    reach: reach.min(enabled).min(source.name.sureness().reach()),
                });
            }
        }
    }

    fn language_of(&self, folder: usize, path: &Path, name: &str) -> Option<Language> {
        let property = |name| self.state.store.get(Owner::Folder(folder), &properties::of_source(path, name));
        match property("LANGUAGE") {
            _ if property("HEADER_FILE_ONLY").is_some_and(|only| only.is_on()) => None,
            Some(language) => Language::named(language),
            None => Language::of_source(name),
        }
    }

    /// CMake leaves out the sources of a language that is not enabled. A file without `project` is a part of another.
    fn reach_of(&self, language: Language) -> Option<Reach> {
        let Some(enabled) = self.state.store.get(Owner::Global, "ENABLED_LANGUAGES") else {
            return Some(Reach::Certain);
        };
        match enabled.elements().iter().find(|name| name.as_str() == language.name()) {
            Some(name) => Some(name.sureness().reach()),
            None => self.state.has_unseen_variables.then_some(Reach::Maybe),
        }
    }

    fn add_custom(&mut self, compile: &CustomCompile, reach: Reach) {
        let state = self.state;
        let folder = &state.folders[compile.folder];
        let source = paths::resolve(&folder.source, &compile.source);
        if compile.source.has_unknown() || self.covered.contains(&source) || state.is_spent() {
            return;
        }
        let target = compile.target.as_ref().and_then(|name| state.target(name));
        let context = Context { state, folder: compile.folder, target, language: Language::Cxx };
        let mut words = context.evaluate(&Value::join(&compile.words, ";")).elements();
        if let Some(target) = target {
            let usage = Usage::of(context, target);
            words.extend(flags::definitions(&usage, false));
            words.extend(flags::include_folders(&usage, &Value::default()));
            words.extend(usage.links_unseen_target().then(Value::unknown));
        }
        self.evaluation.commands.push(Command {
            source,
            directory: folder.binary.clone(),
            compiler: Compiler::Nvcc,
            words: self.words(&words),
            target: compile.target.clone().unwrap_or_default(),
            place: state.files.place(compile.source.origin().unwrap_or(compile.origin)),
            reach: reach.min(compile.source.sureness().reach()).min(state.reach_of_folder(compile.folder)),
        });
    }

    fn add_toolkit_targets(&mut self, usage: &Usage, reach: Reach) {
        // Code that we could not read may have made a target of that name.
        let is_sure = toolkit::has_targets(self.state) && !self.state.has_unseen_variables;
        for name in usage.links.others.iter().filter(|name| ToolkitTarget::named(name).is_some()) {
            let reach = if is_sure { reach.min(name.sureness().reach()) } else { Reach::Maybe };
            self.add_use(Used::Target(name.to_string()), name.origin(), reach);
        }
    }

    /// What a build without CUDA sources sets for them: it is a part of a larger one, or they are yet to be written.
    fn add_unused_flags(&mut self) {
        let state = self.state;
        let mut words = state.read("CMAKE_CUDA_FLAGS").shell_words();
        words.extend(state.read("CUDA_NVCC_FLAGS").elements().iter().flat_map(Value::shell_words));
        if state.peek("CMAKE_CUDA_ARCHITECTURES").is_some_and(|archs| archs.origin().is_some()) {
            words.extend(architectures::flags(state, &state.read("CMAKE_CUDA_ARCHITECTURES")));
        }
        let is_part = state.peek("PROJECT_NAME").is_none();
        let is_for_all_sources = state.targets.is_empty() && (is_part || project::is_enabled(state, Language::Cuda));
        self.add_arguments(&words, if is_for_all_sources { Reach::Certain } else { Reach::Maybe });
    }

    fn add_arguments(&mut self, words: &[Value], reach: Reach) {
        let texts: Vec<Option<&str>> =
            words.iter().map(|word| (!word.has_unknown()).then_some(word.as_str())).collect();
        for argument in nvcc::in_effect(nvcc::arguments(&texts)) {
            let whole = Value::join(&words[argument.word..=argument.last_word], "=");
            if argument.option.is_some() && !whole.has_unknown() {
                let reach = reach.min(whole.sureness().reach()).min(self.state.reach_of_folder(0));
                self.add_use(Used::Argument(whole.to_string()), telling_origin(&whole), reach);
            }
        }
    }

    fn add_use(&mut self, used: Used, origin: Option<Origin>, reach: Reach) {
        let Some(origin) = origin else { return };
        let found = Use { used, place: self.state.files.place(origin), reach };
        self.state.spend(self.evaluation.uses.len() / 16);
        if !self.evaluation.uses.contains(&found) {
            self.evaluation.uses.push(found);
        }
    }

    fn words(&self, values: &[Value]) -> Arc<[Word]> {
        let mut words: Vec<Word> = Vec::with_capacity(values.len());
        let mut is_open = false;
        for value in &with_host_flags_apart(values) {
            let follows_folder_option = || matches!(words.last()?.text.as_deref()?, "-I" | "-isystem").then_some(());
            // The toolkit's folders are the checker's to give, and one that we cannot know gives no word.
            if value.contains(paths::TOOLKIT) || value.has_unknown() {
                if follows_folder_option().is_some() {
                    words.pop();
                    continue;
                } else if value.starts_with("-I") || value.starts_with("-isystem") {
                    continue;
                }
            }
            let sureness = value.sureness();
            let text = known_text(value).filter(|_| !value.contains(paths::TOOLKIT));
            is_open |= text.is_some() && sureness == Sureness::Guess;
            words.push(Word {
                text,
                place: telling_origin(value).map(|origin| self.state.files.place(origin)),
                reach: sureness.reach(),
                is_likely: sureness != Sureness::Unlikely,
            });
        }
        // Something else may stand where we guessed.
        if is_open {
            words.push(Word::UNKNOWN);
        }
        words.into()
    }
}

struct Source {
    path: PathBuf,
    /// As the build wrote it.
    name: Value,
    language: Language,
}

fn is_host_option(word: &str) -> bool {
    matches!(word, "-Xcompiler" | "--compiler-options")
}

/// A word that hands several flags to the host compiler is only as sure as the least sure of them. So unless it is
/// certain, each flag gets a word of its own.
fn with_host_flags_apart(values: &[Value]) -> Vec<Value> {
    let mut words: Vec<Value> = Vec::with_capacity(values.len());
    for value in values {
        let joined = value.split_once(['=', ' ']).filter(|(option, _)| is_host_option(option));
        let is_next_word = words.last().is_some_and(|last| is_host_option(last));
        let flags = if is_next_word { Some(value.as_str()) } else { joined.map(|(_, flags)| flags) };
        let Some(flags) = flags.filter(|flags| value.sureness() != Sureness::Certain && !flags.contains('"')) else {
            words.push(value.clone());
            continue;
        };
        let option = words.pop_if(|_| is_next_word).unwrap_or_else(|| value.slice(0..value.len() - flags.len()));
        for flag in flags.split([' ', ',']).filter(|flag| !flag.is_empty()) {
            words.push(value.part(flag).prefixed("-Xcompiler=").doubted(option.sureness()));
        }
        words.extend((value.gaps <= Sureness::Guess).then(Value::unknown));
    }
    words
}

/// Where the number of an architecture or a standard in the word was written, or else the word's start.
fn telling_origin(word: &Value) -> Option<Origin> {
    let starts = ["sm_", "compute_", "c++"].map(|prefix| word.rfind(prefix).map(|start| start + prefix.len()));
    let Some(start) = starts.into_iter().flatten().next() else { return word.origin() };
    let length = word[start..].bytes().take_while(u8::is_ascii_alphanumeric).count();
    word.slice(start..start + length).origin().or_else(|| word.origin())
}
