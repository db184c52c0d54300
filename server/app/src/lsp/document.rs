//! An open document, and the immutable view of it that requests read.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock};

use cuda_lsp_model::{Arch, Figures, Finding, Rule, Severity};
use cuda_lsp_syntax::Source;
use cuda_lsp_syntax::preprocess::Language;
use cuda_lsp_toolchain::process::Cancel;
use ropey::Rope;
use tower_lsp::lsp_types::{TextDocumentContentChangeEvent, TextDocumentItem, Url};

use super::following::Follower;
use super::positions::{Encoding, Positions};
use super::server::{Server, lock};
use crate::project::Workspace;
use crate::project::check::{Checked, Report, first_line};
use crate::project::files::{identity, read_source};
use crate::project::kind::Kind;
use crate::project::results::{Outcome, Results};

/// What the compiler has said of a saved text.
#[derive(Clone)]
pub struct Compiles {
    pub source: Arc<Source>,
    pub outcomes: Vec<Outcome>,
    pub gaps: Vec<String>,
    /// By name and architecture, at the save before.
    pub before: Arc<HashMap<(String, Arch), Figures>>,
}

pub struct State {
    text: Rope,
    /// The same text, as the analysis reads it.
    source: Arc<Source>,
    version: i32,
    /// Rises with every reason to analyse again.
    revision: u64,
    pub compiles: Option<Arc<Compiles>>,
    pub compiling: Cancel,
    /// The lens for the whole matrix, which is slow and so waits for a save.
    pub requirements: Arc<OnceLock<Option<String>>>,
    pub is_closed: bool,
    last: Option<Arc<View>>,
}

pub struct Document {
    pub uri: Url,
    pub path: PathBuf,
    pub kind: Kind,
    pub state: Mutex<State>,
    /// Held while a view is made, so that a burst of edits is analysed once.
    analysing: tokio::sync::Mutex<()>,
    /// Held while diagnostics are sent, so that they leave in order. The view that was sent last.
    pub published: tokio::sync::Mutex<std::sync::Weak<View>>,
}

pub struct View {
    pub uri: Url,
    pub version: i32,
    revision: u64,
    pub workspace: Arc<Workspace>,
    pub checked: Arc<Checked>,
    pub compiles: Option<Arc<Compiles>>,
    pub results: Results,
    pub follower: Follower,
    encoding: Encoding,
}

impl Document {
    pub fn new(item: TextDocumentItem) -> Option<Self> {
        let of_language = match item.language_id.as_str() {
            "cuda" | "cuda-cpp" => Some(Kind::Source(Language::Cuda)),
            "cpp" => Some(Kind::Source(Language::Cxx)),
            "c" => Some(Kind::Source(Language::C)),
            "ptx" => Some(Kind::Ptx),
            _ => None,
        };
        // An unsaved buffer gets a path at which nothing lies.
        let path = item.uri.to_file_path().ok().filter(|_| item.uri.scheme() == "file");
        let path = path.map_or_else(
            || Path::new("/unsaved").join(item.uri.as_str().replace(['/', '\\', ':'], "_")),
            |path| identity(&path),
        );
        let kind = Kind::of(&path).or(of_language)?;
        let (compiles, compiling, requirements, last, analysing, published) = Default::default();
        let state = State {
            text: item.text.as_str().into(),
            source: Source::new(&path, item.text).into(),
            version: item.version,
            revision: 0,
            compiles,
            compiling,
            requirements,
            is_closed: false,
            last,
        };
        Some(Self { uri: item.uri, path, kind, state: state.into(), analysing, published })
    }

    pub fn edit(&self, version: i32, changes: Vec<TextDocumentContentChangeEvent>, encoding: Encoding) {
        let mut state = lock(&self.state);
        for change in changes {
            match change.range {
                Some(range) => {
                    let (start, end) =
                        (encoding.char_in(&state.text, range.start), encoding.char_in(&state.text, range.end));
                    state.text.remove(start.min(end)..start.max(end));
                    state.text.insert(start.min(end), &change.text);
                }
                None => state.text = change.text.into(),
            }
        }
        state.source = Source::new(&self.path, &state.text).into();
        state.version = version;
        state.revision += 1;
    }

    pub fn invalidate(&self) {
        lock(&self.state).revision += 1;
    }

    pub fn close(&self) {
        let mut state = lock(&self.state);
        state.is_closed = true;
        state.compiling.cancel();
    }

    pub fn source(&self) -> Arc<Source> {
        lock(&self.state).source.clone()
    }

    pub fn last_view(&self) -> Option<Arc<View>> {
        lock(&self.state).last.clone()
    }

    pub fn files_read(&self) -> Vec<PathBuf> {
        self.last_view().map_or(Vec::new(), |view| view.checked.files_read().to_vec())
    }

    /// One that has not been analysed yet may be reading anything.
    pub fn reads(&self, path: &Path) -> bool {
        self.last_view().is_none_or(|view| view.checked.files_read().iter().any(|file| file == path))
    }

    /// Whether the file on disk is no longer the one that was compiled, as after a change of branch.
    pub fn is_compile_outdated(&self) -> bool {
        let compiles = lock(&self.state).compiles.clone();
        compiles.is_some_and(|compiles| read_source(&self.path).is_ok_and(|now| now.text != compiles.source.text))
    }

    /// The view of the latest text and compiles. `None` if the analysis panicked.
    pub async fn view(self: &Arc<Self>, server: &Server) -> Option<Arc<View>> {
        // In a task of its own, so that a cancelled request does not throw the work away.
        let (document, workspace, encoding) = (self.clone(), server.workspace(), server.editor().encoding);
        tokio::spawn(async move {
            let _analysing = document.analysing.lock().await;
            let working = document.clone();
            tokio::task::spawn_blocking(move || working.current_view(workspace, encoding)).await.ok()
        })
        .await
        .ok()?
    }

    fn current_view(&self, workspace: Arc<Workspace>, encoding: Encoding) -> Arc<View> {
        let (source, version, revision, compiles, last) = {
            let state = lock(&self.state);
            (state.source.clone(), state.version, state.revision, state.compiles.clone(), state.last.clone())
        };
        let last = last.filter(|last| last.revision == revision && Arc::ptr_eq(&last.workspace, &workspace));
        let checked = match last {
            Some(last) if last.compiles.as_ref().map(Arc::as_ptr) == compiles.as_ref().map(Arc::as_ptr) => return last,
            Some(last) => last.checked.clone(),
            None => workspace.check(source, self.kind).into(),
        };
        let compiled = compiles.as_ref().map_or(&checked.source, |compiles| &compiles.source);
        let follower = Follower::new(compiled.clone(), checked.source.clone());
        let mut results =
            checked.results(compiles.as_ref().map_or(&[], |compiles| &compiles.outcomes), &[], compiled, &|span| {
                follower.follow(span)
            });
        if !matches!(checked.report, Report::Nothing) && self.kind != Kind::Config {
            let span = first_line(&checked.source);
            let problem = |problem: &String| Finding {
                incomplete: true,
                ..Finding::new(
                    Rule::Config,
                    Severity::Warning,
                    span.clone(),
                    format!("Checked without some of its settings: {problem}"),
                )
            };
            results
                .findings
                .extend(checked.setup.problems.iter().map(problem).chain(workspace.matrix_findings(&checked)));
            let gaps =
                compiles.iter().flat_map(|compiles| &compiles.gaps).filter(|gap| !checked.setup.problems.contains(gap));
            results.findings.extend(
                gaps.map(|gap| Finding { severity: Severity::Info, ..Finding::not_checked(span.clone(), gap) }),
            );
        }
        checked.finish(&mut results.findings);
        let view = Arc::new(View {
            uri: self.uri.clone(),
            version,
            revision,
            workspace,
            checked,
            compiles,
            results,
            follower,
            encoding,
        });
        lock(&self.state).last = Some(view.clone());
        view
    }
}

impl View {
    pub fn text(&self) -> &str {
        &self.checked.source.text
    }

    pub fn positions(&self) -> Positions<'_> {
        Positions::new(&self.checked.source, self.encoding)
    }
}
