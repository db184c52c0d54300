//! The settings, as `cuda-lsp.toml`, the editor and the command line give them.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use cuda_lsp_model::{ArchRequest, Release, ReleaseRange, Rule, Severity, Span};
use ignore::gitignore::{Gitignore, GitignoreBuilder};
use schemars::JsonSchema;
use serde::Deserialize;

pub const FILE_NAME: &str = "cuda-lsp.toml";

/// People write versions and architectures with quotes and without.
#[derive(Clone, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(untagged, expecting = "expected a string or a number")]
pub enum Spelling {
    Text(String),
    Whole(u32),
    Decimal(f64),
}

#[derive(Clone, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(untagged, expecting = "expected an architecture or a list of them")]
pub enum Spellings {
    List(Vec<Spelling>),
    One(Spelling),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Level {
    Off,
    Hint,
    Info,
    Warning,
    Error,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum InlayHints {
    Off,
    #[default]
    Notable,
    All,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct Budget {
    /// The most registers per thread.
    pub registers: Option<u32>,
    /// The most bytes of spill stores.
    pub spill_bytes: Option<u32>,
    /// Budgets of single kernels, by name without namespace or template arguments.
    pub kernels: BTreeMap<String, Budget>,
}

/// The settings of cuda-lsp.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
#[schemars(title = "cuda-lsp.toml")]
pub struct Settings {
    /// The toolkits that you ship to: "12.4", "11.8..13.0" or "12.0..". Both ends count.
    pub cuda: Option<Spelling>,
    /// The GPU architectures that you ship to, such as ["sm_80", "sm_90a"].
    pub arch: Option<Spellings>,
    /// The toolkit to compile with: a version or, outside cuda-lsp.toml, a folder.
    pub toolkit: Option<Spelling>,
    /// Include folders.
    pub include: Vec<PathBuf>,
    /// Macros that the build sets: "NAME" or "NAME=VALUE".
    pub defines: Vec<String>,
    /// Macros that the build never sets.
    pub undefines: Vec<String>,
    /// Paths to leave out, as patterns of .gitignore.
    pub exclude: Vec<String>,
    /// The compile_commands.json to read, or its folder.
    #[serde(alias = "compileCommands")]
    pub compile_commands: Option<PathBuf>,
    /// Whether to run nvcc and ptxas.
    pub compile: Option<bool>,
    /// Seconds that one compile may take. The default is 300.
    #[serde(alias = "compileTimeout")]
    pub compile_timeout: Option<u32>,
    /// Threads per block for occupancy, where no launch or launch bounds say.
    #[serde(alias = "blockSize")]
    pub block_size: Option<u32>,
    /// Which inlay hints to show. "all" adds names that every release has.
    #[serde(alias = "inlayHints")]
    pub inlay_hints: Option<InlayHints>,
    /// A severity, or "off", for each rule that should differ from its default.
    pub rules: BTreeMap<String, Level>,
    /// Limits past which a kernel is an error.
    pub budget: Budget,
}

impl Spelling {
    pub fn text(&self) -> String {
        match self {
            Self::Text(text) => text.clone(),
            Self::Whole(number) => number.to_string(),
            Self::Decimal(number) => format!("{number:?}"),
        }
    }
}

impl Level {
    pub fn severity(self) -> Option<Severity> {
        [None, Some(Severity::Hint), Some(Severity::Info), Some(Severity::Warning), Some(Severity::Error)]
            [self as usize]
    }
}

pub fn parse_rule(name: &str) -> Result<Rule, String> {
    name.parse().map_err(|_| {
        let nearest = Rule::ALL.iter().min_by_key(|rule| strsim::levenshtein(rule.as_str(), name));
        format!("there is no rule `{name}`; did you mean `{}`?", nearest.map_or("", |rule| rule.as_str()))
    })
}

impl Settings {
    pub fn range(&self) -> Result<Option<ReleaseRange>, String> {
        self.cuda.as_ref().map(|range| range.text().parse().map_err(|error| format!("{error}"))).transpose()
    }

    pub fn arch_words(&self) -> Vec<String> {
        let items = match &self.arch {
            Some(Spellings::List(items)) => &items[..],
            Some(Spellings::One(item)) => std::slice::from_ref(item),
            None => &[],
        };
        items
            .iter()
            .flat_map(|item| {
                item.text()
                    .split([',', ';', ' '])
                    .filter(|word| !word.is_empty())
                    .map(str::to_owned)
                    .collect::<Vec<_>>()
            })
            .collect()
    }

    pub fn archs(&self) -> Result<Vec<ArchRequest>, String> {
        self.arch_words().iter().map(|word| word.parse().map_err(|error| format!("{error}"))).collect()
    }

    /// The key that is wrong, and why.
    pub fn validate(&self) -> Result<(), (&'static str, String)> {
        self.range().map_err(|error| ("cuda", error))?;
        self.archs().map_err(|error| ("arch", error))?;
        self.rules.keys().try_for_each(|name| parse_rule(name).map(drop)).map_err(|error| ("rules", error))?;
        match (self.block_size, self.compile_timeout) {
            (Some(0 | 1025..), _) => Err(("block-size", "a block has 1 to 1024 threads".to_owned())),
            (_, Some(0)) => Err(("compile-timeout", "it is at least 1 second".to_owned())),
            _ => Ok(()),
        }
    }
}

/// One `cuda-lsp.toml`. A wrong one has no settings.
pub struct Config {
    pub path: PathBuf,
    pub settings: Settings,
    pub problem: Option<(Span, String)>,
    /// Where each architecture is written.
    pub archs: Vec<(ArchRequest, Span)>,
    excluded: Gitignore,
}

impl Config {
    pub fn read(path: &Path) -> Self {
        match super::files::read_source(path) {
            Ok(source) => Self::parse(path, &source.text),
            Err(error) => {
                Self { problem: Some((0..0, format!("it cannot be read: {error}"))), ..Self::parse(path, "") }
            }
        }
    }

    pub fn parse(path: &Path, text: &str) -> Self {
        let mut config = Self {
            path: path.to_owned(),
            settings: Settings::default(),
            problem: None,
            archs: Vec::new(),
            excluded: Gitignore::empty(),
        };
        config.problem = config.fill(text).err();
        config
    }

    fn fill(&mut self, text: &str) -> Result<(), (Span, String)> {
        let located = |error: toml::de::Error| (error.span().unwrap_or(0..0), error.message().to_owned());
        let settings: Settings = toml::from_str(text).map_err(located)?;
        let places: BTreeMap<String, toml::Spanned<toml::Value>> = toml::from_str(text).unwrap_or_default();
        let place = |key: &str| places.get(key).map_or(0..0, toml::Spanned::span);
        settings.validate().map_err(|(key, error)| (place(key), format!("`{key}`: {error}")))?;
        if settings
            .toolkit
            .as_ref()
            .is_some_and(|choice| choice.text().contains(['/', '\\']) || choice.text().parse::<Release>().is_err())
        {
            let reason = "`toolkit` takes only a version here, since a project must not choose a program to run; name a folder with `--toolkit`, in the editor or with CUDA_PATH";
            return Err((place("toolkit"), reason.to_owned()));
        }
        let mut patterns = GitignoreBuilder::new(self.folder());
        let added = settings.exclude.iter().try_for_each(|pattern| patterns.add_line(None, pattern).map(drop));
        self.excluded =
            added.and_then(|()| patterns.build()).map_err(|error| (place("exclude"), format!("`exclude`: {error}")))?;
        let mut rest = place("arch");
        for (word, request) in settings.arch_words().iter().zip(settings.archs().unwrap_or_default()) {
            let is_code = |at: &usize| !text[..rest.start + at].rsplit('\n').next().unwrap_or("").contains('#');
            let found = text[rest.clone()]
                .match_indices(word)
                .map(|(at, _)| at)
                .find(is_code)
                .map(|at| rest.start + at..rest.start + at + word.len());
            rest.start = found.as_ref().map_or(rest.start, |span| span.end);
            self.archs.push((request, found.unwrap_or(place("arch"))));
        }
        self.settings = settings;
        Ok(())
    }

    pub fn folder(&self) -> &Path {
        self.path.parent().unwrap_or(&self.path)
    }

    pub fn excludes(&self, file: &Path) -> bool {
        file.starts_with(self.folder()) && self.excluded.matched_path_or_any_parents(file, false).is_ignore()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn problem(text: &str) -> Option<(&str, String)> {
        Config::parse(Path::new("/p/cuda-lsp.toml"), text).problem.map(|(span, message)| (&text[span], message))
    }

    #[test]
    fn other_spellings_and_encodings_mean_the_same() {
        let text = "\u{feff}cuda = 13.0\r\narch = [ # not 80\r\n 80, 8.6, \"SM_90a\"]\r\n[rules]\r\nspill = \"off\"";
        let config = Config::parse(Path::new("/p/cuda-lsp.toml"), text);
        assert_eq!(config.problem, None);
        assert_eq!(config.settings.range(), Ok("13.0".parse().ok()));
        assert_eq!(
            config.archs.iter().map(|(_, span)| &text[span.start - 1..span.end + 1]).collect::<Vec<_>>(),
            [" 80,", " 8.6,", "\"SM_90a\""]
        );
    }

    #[test]
    fn a_mistake_is_named_where_it_stands() {
        assert!(problem("archs = []").is_some_and(|(at, message)| at == "archs" && message.contains("`arch`")));
        assert!(problem("toolkit = \"./bin\"").is_some_and(|(at, _)| at == "\"./bin\""));
        assert!(problem("[rules]\nspil = \"off\"").is_some_and(|(_, message)| message.contains("`spill`")));
    }
}
