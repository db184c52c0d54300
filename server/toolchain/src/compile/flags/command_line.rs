//! What the parts of a command line come to.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use cuda_lsp_model::nvcc::{self, Argument, Lack, TargetRequest, TargetRequests};
use cuda_lsp_model::{ArchRequest, Release};

use super::build_flags::BuildFlags;
use super::msvc;
use super::part::{Dialect, FolderKind, Meaning, Part, Source};
use super::reading::parts_of;

#[derive(Clone, Debug, Default)]
pub struct CommandLine {
    pub dialect: Dialect,
    /// Where it runs.
    pub folder: PathBuf,
    pub parts: Arc<[Part]>,
    pub has_unknown_words: bool,
    pub flags: BuildFlags,
    pub targets: Vec<TargetRequest>,
    /// The GPUs of `targets`.
    pub archs: Vec<ArchRequest>,
    /// From `-x`.
    pub language: Option<String>,
    /// Flags that may matter and are not passed on.
    pub dropped: Vec<String>,
    /// Why every nvcc refuses it.
    pub refusals: Vec<String>,
}

impl Part {
    pub fn argument(&self) -> Option<Argument<'_>> {
        nvcc::argument_at(&[Some(&self.text)], 0)
    }

    pub fn lacks(&self, release: Release) -> Option<Lack> {
        self.argument()?.lacks(release)
    }
}

fn program_name(word: &str) -> &str {
    word.rsplit(['/', '\\']).next().unwrap_or(word)
}

impl CommandLine {
    /// The work on a command grows with the square of its flags.
    const MOST_FLAGS: usize = 20_000;

    /// Why a command with these words is not read.
    pub fn excess<'a>(words: impl Iterator<Item = &'a str>) -> Option<String> {
        let flags: usize = words.filter(|word| word.starts_with('-')).map(|word| word.split(',').count()).sum();
        (flags > Self::MOST_FLAGS).then(|| format!("a command has more than {} flags", Self::MOST_FLAGS))
    }

    /// `arguments` start with the compiler's name, or with a launcher's.
    pub fn parse(arguments: &[String], folder: &Path) -> Self {
        let programs = arguments.iter().take_while(|word| !word.starts_with('-')).map(|word| program_name(word));
        let runs = |wanted: &str| programs.clone().any(|name| name.to_lowercase().trim_end_matches(".exe") == wanted);
        let is_nvcc = runs("nvcc");
        let translated = (!is_nvcc && (runs("cl") || runs("clang-cl"))).then(|| msvc::command_as_gcc(arguments));
        let words: Vec<Option<&str>> =
            translated.as_deref().unwrap_or(arguments).iter().map(|word| Some(word.as_str())).collect();
        let mut parts = parts_of(if is_nvcc { Dialect::Nvcc } else { Dialect::Host }, &words, folder, Source::Command);
        // Our host compiler warns of other things than clang, so its warnings must not stop the compile.
        let named = parts.iter().filter_map(|part| part.text.strip_prefix("-ccbin=")).map(program_name);
        if programs.take(2).chain(named).any(|name| name.starts_with("clang") || name.starts_with("ic")) {
            parts.retain(|part| !part.text.starts_with("-Xcompiler=-Werror"));
        }
        Self::of_parts(if is_nvcc { Dialect::Nvcc } else { Dialect::Host }, parts, folder)
    }

    /// `words` are without the compiler's name, and `None` stands for those that are not known.
    pub fn of_words(dialect: Dialect, words: &[Option<&str>], folder: &Path) -> Self {
        let line = Self::of_parts(dialect, parts_of(dialect, words, folder, Source::Command), folder);
        Self { has_unknown_words: words.contains(&None), ..line }
    }

    pub fn of_parts(dialect: Dialect, parts: Vec<Part>, folder: &Path) -> Self {
        let mut line = Self { dialect, folder: folder.to_owned(), ..Self::default() };
        let mut requests = TargetRequests::default();
        let forwards_unknown = parts.iter().any(|part| part.text.starts_with("--forward-unknown"));
        for part in &parts {
            match &part.meaning {
                Meaning::PreInclude(file) => line.flags.pre_include.push(file.clone()),
                Meaning::Language(language) => line.language = Some(language.clone()),
                Meaning::Target => part.argument().iter().for_each(|argument| requests.take(argument)),
                Meaning::DeviceOnly => line.flags.is_device_only = true,
                Meaning::Option => line.flags.add_option(&part.text),
                Meaning::Dropped if !line.dropped.contains(&part.text) => {
                    line.dropped.push(part.text.clone());
                    let refusal = part.argument().and_then(|argument| argument.wrong_value());
                    line.refusals.extend(refusal.filter(|_| dialect == Dialect::Nvcc));
                }
                Meaning::Foreign => {
                    line.refusals.extend(part.argument().and_then(|argument| argument.wrong_word(forwards_unknown)))
                }
                _ => {}
            }
        }
        line.flags.is_for_nvcc = dialect == Dialect::Nvcc;
        line.add_macros(&parts);
        line.add_folders(&parts);
        line.add_targets(&requests);
        Self { parts: parts.into(), ..line }
    }

    fn add_macros(&mut self, parts: &[Part]) {
        // nvcc's own come later on the preprocessor's command line, so they win.
        let of = |is_of_host: bool| parts.iter().filter(move |part| part.meaning == Meaning::Macro { is_of_host });
        let flags: Vec<&str> = of(true).chain(of(false)).map(|part| part.text.as_str()).collect();
        self.flags.set_macros(&flags);
    }

    fn add_folders(&mut self, parts: &[Part]) {
        let mut folders = Vec::new();
        for part in parts {
            if let Meaning::Folder(kind, folder) = &part.meaning {
                folders.push((*kind, part.source != Source::Settings, folder));
            }
        }
        // Those of the settings hide the build's.
        folders.sort_by_key(|(kind, is_of_build, _)| (*kind, *is_of_build));
        let is_system = |kind: FolderKind| kind > FolderKind::Plain;
        let of_system: HashSet<&PathBuf> =
            folders.iter().filter(|(kind, ..)| is_system(*kind)).map(|(.., folder)| *folder).collect();
        let flags = &mut self.flags;
        for (kind, _, folder) in folders {
            match kind {
                FolderKind::Quote => flags.quote_include.push(folder.clone()),
                FolderKind::SystemOfHost | FolderKind::SystemForwarded | FolderKind::System | FolderKind::Last => {
                    flags.system_include.push(folder.clone())
                }
                // A folder that is named in both ways is searched as a system folder only.
                FolderKind::OfHost | FolderKind::Plain if of_system.contains(folder) => {}
                FolderKind::OfHost | FolderKind::Plain => flags.include.push(folder.clone()),
            }
        }
        for list in [&mut flags.quote_include, &mut flags.include, &mut flags.system_include] {
            let mut seen = HashSet::new();
            list.retain(|folder| seen.insert(folder.clone()));
        }
    }

    fn add_targets(&mut self, requests: &TargetRequests) {
        let (targets, refusals) = requests.resolve();
        self.refusals.extend(refusals);
        for request in targets {
            let arch = match request {
                TargetRequest::One(target) if target.is_plain_pass && self.flags.is_device_only => continue,
                TargetRequest::One(target) if target.is_plain_pass => None,
                TargetRequest::One(target) => Some(ArchRequest::One(target.arch())),
                TargetRequest::Group(group) => Some(group),
            };
            self.targets.push(request);
            self.archs.extend(arch.filter(|arch| !self.archs.contains(arch)));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(line: &str) -> CommandLine {
        CommandLine::parse(&line.split(' ').map(str::to_owned).collect::<Vec<_>>(), Path::new("/b"))
    }

    #[test]
    fn a_cmake_command_gives_its_flags_and_architectures() {
        let line = parse(
            "ccache nvcc -forward-unknown-to-host-compiler -DA=1 -D B -UA -isystem=/s -I../i -std=c++17 --generate-code=arch=compute_80,code=[compute_80,sm_86] -Xcompiler=-fPIC -maxrregcount 64 -Xptxas -v,-O2 -x cu -c a.cu -o a.o",
        );
        assert_eq!(line.flags.options(), ["-std=c++17", "-maxrregcount=64", "-Xptxas=-O2"]);
        assert_eq!(line.flags.search_path(), [Path::new("/i"), Path::new("/s")]);
        assert_eq!(line.flags.defines[..], ["B"]);
        assert_eq!((line.archs, line.dropped), (vec!["sm_86".parse().unwrap()], vec![]));
    }

    #[test]
    fn a_host_compilers_command_has_no_lists() {
        let line = parse("clang++ -xcuda -DF(a,b)=1 -Ix,y --cuda-gpu-arch=sm_90a -std=gnu++2a -Werror -Wall -O2 -o a");
        assert_eq!((line.language.as_deref(), line.targets.len()), (Some("cuda"), 1));
        assert_eq!(
            (&line.flags.defines[..], &line.flags.include[..]),
            (&["F(a,b)=1".into()][..], &["/b/x,y".into()][..])
        );
        assert_eq!(
            line.flags.options(),
            ["-std=c++20", "-Xcompiler=-std=gnu++2a", "-Xcompiler=-Wall", "-Xcompiler=-O2"]
        );
    }

    #[test]
    fn system_folders_are_searched_in_nvccs_order() {
        let line = parse("nvcc -forward-unknown-to-host-compiler -isystem c -isystemb -Xcompiler -isystem,a");
        assert_eq!(line.flags.system_include, ["/b/a", "/b/b", "/b/c"].map(Path::new));
    }

    #[test]
    fn a_value_for_ptxas_may_stand_in_the_next_word() {
        let line = parse("nvcc -Xptxas --maxrregcount,32,-v -Xptxas -dlcm -c --ptxas-options=cg -Xptxas -fmad,$(x)");
        assert_eq!(line.flags.options(), ["-Xptxas=--maxrregcount=32", "-Xptxas=-dlcm=cg"]);
        assert_eq!(line.dropped, ["-Xptxas=-fmad=$(x)"]);
    }

    #[test]
    fn an_unknown_word_costs_only_its_own_argument() {
        let words = [Some("-I"), None, Some("-std"), Some("c++20"), None, Some("-DA,B")];
        let line = CommandLine::of_words(Dialect::Nvcc, &words, Path::new("/b"));
        let parts: Vec<_> = line.parts.iter().map(|part| (part.text.as_str(), part.word)).collect();
        assert_eq!((parts, line.has_unknown_words), (vec![("-std=c++20", 3), ("-DA", 5), ("-DB", 5)], true));
    }

    #[test]
    fn flags_that_choose_a_program_are_dropped_and_named() {
        let line = parse(
            "nvcc -ccbin ./evil -Xcompiler -fplugin=./evil.so -wrapper evil -std=c++17;evil -Xptxas=-o=/etc/x -Xcompiler -Wp\\,-MD\\,x",
        );
        assert_eq!(line.flags.options(), [""; 0]);
        assert_eq!(
            line.dropped,
            [
                "-ccbin=./evil",
                "-Xcompiler -fplugin=./evil.so",
                "-Xcompiler -wrapper=evil",
                "-std=c++17;evil",
                "-Xptxas=-o=/etc/x",
                "-Xcompiler -Wp,-MD,x"
            ]
        );
    }
}
