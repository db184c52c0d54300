//! What stands around a build's command: the settings' flags, and those of nvcc's environment variables.

use std::path::{Path, PathBuf};

use cuda_lsp_model::nvcc::NvccOption;
use cuda_lsp_toolchain::compile::flags::{
    CommandLine, Dialect, FolderKind, Meaning, Part, Source, environment, parts_of,
};
use cuda_lsp_toolchain::compile::plain_path;

use super::settings::Settings;

#[derive(Clone, Default)]
pub struct Surroundings {
    /// Those of the settings.
    parts: Vec<Part>,
    /// Where a file without a command is taken to be built.
    root: PathBuf,
}

/// An element of `flags` may hold an option with its value, as in `-Xptxas -O2`.
pub fn flag_words(flag: &str) -> Vec<&str> {
    match flag.trim().split_once(' ') {
        Some((name, value)) if NvccOption::named(name).next().is_some() => vec![name, value.trim_start()],
        _ => vec![flag.trim()],
    }
}

/// Relative paths start from `folder`.
pub fn parts_of_settings(settings: &Settings, folder: &Path) -> Vec<Part> {
    let part = |text: String, meaning: Meaning| Part { text, word: 0, source: Source::Settings, meaning };
    let mut parts = Vec::new();
    for path in &settings.include {
        let path = plain_path(folder.join(path));
        parts.push(part(format!("-I{}", path.display()), Meaning::Folder(FolderKind::Plain, path)));
    }
    let words: Vec<Option<&str>> = settings.flags.iter().flat_map(|flag| flag_words(flag)).map(Some).collect();
    parts.extend(parts_of(Dialect::Nvcc, &words, folder, Source::Settings));
    for (flag, macros) in [("-D", &settings.defines), ("-U", &settings.undefines)] {
        parts.extend(macros.iter().map(|text| part(format!("{flag}{text}"), Meaning::Macro { is_of_host: false })));
    }
    parts
}

impl Surroundings {
    /// `layers` are the settings with the folder of each, the one that wins first.
    pub fn new(layers: &[Settings], folders: &[PathBuf], root: &Path) -> Self {
        let mut parts = Vec::new();
        for (layer, folder) in layers.iter().zip(folders) {
            // Of folders the first wins, and of all else the last.
            let is_folder = |part: &Part| matches!(part.meaning, Meaning::Folder(..));
            let (folders, others): (Vec<Part>, Vec<Part>) =
                parts_of_settings(layer, folder).into_iter().partition(is_folder);
            parts.extend(folders);
            parts.splice(0..0, others);
        }
        Self { parts, root: root.to_owned() }
    }

    /// The whole line that a file is read and compiled with. `command` is the build's, with whether it is the file's own.
    pub fn around(&self, command: Option<&(CommandLine, bool)>) -> CommandLine {
        let none = CommandLine { folder: self.root.clone(), ..CommandLine::default() };
        let (of_build, is_own) = command.map_or((&none, false), |(line, is_own)| (line, *is_own));
        let of_variable = |variable: &'static str| match of_build.dialect {
            Dialect::Nvcc => environment::parts(variable, &of_build.folder),
            Dialect::Host => Vec::new(),
        };
        let (first, last) = (of_variable(environment::PREPEND), of_variable(environment::APPEND));
        let mut line = if command.is_some() && first.is_empty() && self.parts.is_empty() && last.is_empty() {
            // A copy shares the parts, which counts in a build of thousands of sources.
            of_build.clone()
        } else {
            let mut parts = [&first, &of_build.parts[..]].concat();
            if self.parts.iter().any(|part| part.meaning == Meaning::Target) {
                parts.retain(|part| part.meaning != Meaning::Target);
            }
            parts.extend(self.parts.iter().cloned().chain(last));
            CommandLine::of_parts(of_build.dialect, parts, &of_build.folder)
        };
        line.has_unknown_words = of_build.has_unknown_words;
        line.flags.are_guessed = !is_own;
        line.flags.is_standard_chosen = self.parts.iter().any(|part| part.text.starts_with("-std="));
        if command.is_none() {
            line.flags.make_permissive();
            line.flags.is_for_nvcc = false;
        }
        line
    }
}
