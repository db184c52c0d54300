//! Reads `cuda-lsp.toml`, and keeps the places that findings point at.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use cuda_lsp_model::{ArchRequest, Release, Span};
use ignore::gitignore::{Gitignore, GitignoreBuilder};

use super::settings::Settings;

pub const FILE_NAME: &str = "cuda-lsp.toml";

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
