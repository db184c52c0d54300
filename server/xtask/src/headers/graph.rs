//! One release's headers, and which of them leads to which.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

use anyhow::Result;
use cuda_lsp_model::Certainty;
use cuda_lsp_model::header_macros::{ByDialect, Dialect};

use super::file::{Effect, HeaderFile};

/// A header with a directive in it, and how surely that is reached.
#[derive(Clone, Copy)]
struct Site {
    header: usize,
    reached: ByDialect,
}

#[derive(Default)]
pub struct Graph {
    /// Each header's number, by the name under which it is included.
    pub numbers: BTreeMap<String, usize>,
    /// By header name.
    pub guards: BTreeMap<String, String>,
    pub undefined: BTreeSet<String>,
    definitions: BTreeMap<String, Vec<Site>>,
    /// By the number of the included header.
    includers: Vec<Vec<Site>>,
}

impl Graph {
    pub fn read(include: &Path) -> Result<Self> {
        let mut files = BTreeMap::new();
        read_folder(include, "", &mut files)?;
        let mut graph = Self { numbers: files.keys().cloned().zip(0..).collect(), ..Self::default() };
        graph.includers.resize(files.len(), Vec::new());
        // Thrust chooses its systems' headers by macro. One more header, which may include any, stands for the choice.
        let any_system = graph.includers.len();
        graph.includers.push(Vec::new());
        for (header, (path, file)) in files.into_iter().enumerate() {
            if path.starts_with("thrust/system/") {
                graph.includers[header].push(Site { header: any_system, reached: ByDialect([Certainty::Maybe; 3]) });
            }
            for directive in file.directives {
                let site = Site { header, reached: directive.reached };
                match directive.effect {
                    Effect::Includes { name, is_quoted } => {
                        if let Some(included) = graph.resolve(&name, is_quoted, &path) {
                            graph.includers[included].push(site);
                        }
                    }
                    Effect::IncludesComputed => graph.includers[any_system].push(site),
                    Effect::Defines(name) => graph.definitions.entry(name).or_default().push(site),
                    Effect::Undefines(name) => drop(graph.undefined.insert(name)),
                }
            }
            graph.guards.extend(file.guard.map(|guard| (path, guard)));
        }
        Ok(graph)
    }

    pub fn macros(&self) -> impl Iterator<Item = &String> {
        self.definitions.keys()
    }

    /// By header number, how surely including the header defines `name`.
    pub fn definers(&self, name: &str) -> Vec<ByDialect> {
        let mut defines = vec![ByDialect::NEVER; self.includers.len()];
        let mut pending: Vec<Site> = self.definitions.get(name).cloned().unwrap_or_default();
        while let Some(Site { header, reached }) = pending.pop() {
            let surest = ByDialect(Dialect::ALL.map(|dialect| defines[header][dialect].max(reached[dialect])));
            if surest == defines[header] {
                continue;
            }
            defines[header] = surest;
            for includer in &self.includers[header] {
                let reached = ByDialect(Dialect::ALL.map(|dialect| includer.reached[dialect].min(surest[dialect])));
                pending.push(Site { header: includer.header, reached });
            }
        }
        defines
    }

    fn resolve(&self, name: &str, is_quoted: bool, includer: &str) -> Option<usize> {
        let mut beside: Vec<&str> = includer.split('/').collect();
        beside.pop();
        for part in name.split('/') {
            match part {
                "." => {}
                ".." => drop(beside.pop()),
                _ => beside.push(part),
            }
        }
        let neighbour = self.numbers.get(&beside.join("/")).filter(|_| is_quoted);
        neighbour.or_else(|| self.numbers.get(name)).copied()
    }
}

fn read_folder(folder: &Path, prefix: &str, files: &mut BTreeMap<String, HeaderFile>) -> Result<()> {
    for entry in fs::read_dir(folder)? {
        let entry = entry?;
        let name = format!("{prefix}{}", entry.file_name().to_string_lossy());
        if name == "cccl" {
            // From 13.0 nvcc searches this folder too.
            read_folder(&entry.path(), "", files)?;
        } else if entry.path().is_dir() {
            read_folder(&entry.path(), &format!("{name}/"), files)?;
        } else {
            files.insert(name, HeaderFile::read(&String::from_utf8_lossy(&fs::read(entry.path())?)));
        }
    }
    Ok(())
}
