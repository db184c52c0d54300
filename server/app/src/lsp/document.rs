//! An open document, and the immutable view of it that requests read.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock, Weak};

use cuda_lsp_analysis::kernels::Kernel;
use cuda_lsp_model::{Arch, Figures, Finding, Rule, Severity};
use cuda_lsp_syntax::Source;
use cuda_lsp_syntax::preprocess::Language;
use cuda_lsp_toolchain::process::Cancel;
use tower_lsp::lsp_types::{TextDocumentContentChangeEvent, TextDocumentItem, Url};

use super::ageing::age;
use super::buffer::Buffer;
use super::capabilities::Editor;
use super::following::Follower;
use super::inputs::Inputs;
use super::positions::{Encoding, Positions};
use super::server::{Server, lock};
use crate::project::Workspace;
use crate::project::check::{Checked, Report, first_line};
use crate::project::files::identity;
use crate::project::kind::Kind;
use crate::project::results::{Outcome, Results};

const BOM: char = '\u{feff}';
pub const OUT_OF_STEP: &str =
    "A change to this file did not arrive whole, so places may be off and no edit is offered. Save the file.";

/// What the compiler has said of a saved text.
#[derive(Clone)]
pub struct Compiles {
    pub source: Arc<Source>,
    pub inputs: Arc<Inputs>,
    pub outcomes: Vec<Outcome>,
    /// How many jobs have not ended yet.
    pub running: usize,
    pub gaps: Vec<String>,
    /// By name and architecture, at the save before.
    pub before: Arc<HashMap<(String, Arch), Figures>>,
}

/// The summary of what a file supports, and the text for which it was worked out.
pub struct Supports {
    pub source: Arc<Source>,
    pub summary: Option<String>,
}

/// What the editor was last told of a document.
#[derive(Default)]
pub struct Published {
    pub view: Weak<View>,
    pub compiles: Weak<Compiles>,
    pub is_old: bool,
}

pub struct State {
    pub buffer: Buffer,
    /// The same text, as the analysis reads it.
    source: Arc<Source>,
    /// Rises with every reason to analyse again.
    revision: u64,
    pub compiles: Option<Arc<Compiles>>,
    pub compiling: Cancel,
    /// Those of the newest compile, which may still be running.
    pub inputs: Option<Arc<Inputs>>,
    /// Counts the reasons to look at the disk again, so that a burst of them is one look.
    pub looks: u64,
    /// The lens for the whole matrix, which is slow and so waits for a save.
    pub requirements: Arc<OnceLock<Supports>>,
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
    /// Held while diagnostics are sent, so that they leave in order.
    pub published: tokio::sync::Mutex<Published>,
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
    /// The compiler's results are for other code or settings than these.
    pub is_old: bool,
    /// The text is certainly the editor's.
    pub is_in_step: bool,
    pub editor: Arc<Editor>,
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
            buffer: Buffer::new(&item.text, item.version),
            source: Source::new(&path, item.text).into(),
            inputs: None,
            looks: 0,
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
        self.change_buffer(|buffer| buffer.change(version, changes, encoding));
    }

    /// A save settles what the text is. If the editor does not send it, the disk has it.
    pub fn saved(&self, sent: Option<String>) {
        let is_in_step = lock(&self.state).buffer.is_in_step;
        let text = match sent {
            None if !is_in_step => std::fs::read_to_string(&self.path).ok(),
            sent => sent,
        };
        let Some(text) = text else { return };
        // Editors keep a byte order mark out of the buffer.
        let text = if self.source().text.starts_with(BOM) { &text } else { text.trim_start_matches(BOM) };
        if !is_in_step || text != self.source().text {
            self.change_buffer(|buffer| *buffer = Buffer::new(text, buffer.version));
        }
    }

    pub fn miss_change(&self) {
        self.change_buffer(|buffer| buffer.is_in_step = false);
    }

    fn change_buffer(&self, change: impl FnOnce(&mut Buffer)) {
        let mut state = lock(&self.state);
        change(&mut state.buffer);
        state.source = Source::new(&self.path, &state.buffer.text).into();
        state.revision += 1;
    }

    pub fn version(&self) -> i32 {
        lock(&self.state).buffer.version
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

    /// The view of the latest text and compiles. `None` if the analysis panicked.
    pub async fn view(self: &Arc<Self>, server: &Server) -> Option<Arc<View>> {
        // In a task of its own, so that a cancelled request does not throw the work away.
        let (document, workspace, editor) = (self.clone(), server.workspace(), server.editor().clone());
        tokio::spawn(async move {
            let _analysing = document.analysing.lock().await;
            let working = document.clone();
            tokio::task::spawn_blocking(move || working.current_view(workspace, editor)).await.ok()
        })
        .await
        .ok()?
    }

    fn current_view(&self, workspace: Arc<Workspace>, editor: Arc<Editor>) -> Arc<View> {
        let (source, version, is_in_step, revision, compiles, last) = {
            let state = lock(&self.state);
            (
                state.source.clone(),
                state.buffer.version,
                state.buffer.is_in_step,
                state.revision,
                state.compiles.clone(),
                state.last.clone(),
            )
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
        let is_old = compiles.as_ref().is_some_and(|compiles| {
            let is_current = || follower.is_same_code() && compiles.inputs.still_surround(&workspace, &checked);
            !compiles.outcomes.is_empty() && !is_current()
        });
        if is_old {
            let own = checked.results(&[], &[], &checked.source, &Some);
            age(&mut results, &own.findings, &checked.source, &follower);
        }
        if !is_in_step && !matches!(checked.report, Report::Nothing) {
            results.findings.push(Finding::not_checked(first_line(&checked.source), OUT_OF_STEP));
        }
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
            is_old,
            is_in_step,
            editor,
        });
        lock(&self.state).last = Some(view.clone());
        view
    }
}

impl View {
    pub fn text(&self) -> &str {
        &self.checked.source.text
    }

    /// An estimate is never old, since it comes from the text as it is.
    pub fn is_kernel_old(&self, kernel: &Kernel) -> bool {
        self.is_old && kernel.worst().toolkit.is_some()
    }

    pub fn positions(&self) -> Positions<'_> {
        Positions::new(&self.checked.source, self.editor.encoding)
    }
}
