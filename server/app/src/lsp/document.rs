//! An open document: its text, its compiles, and the latest view of both.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock, Weak};

use cuda_lsp_analysis::typing::Effort;
use cuda_lsp_project::Workspace;
use cuda_lsp_project::check::Checked;
use cuda_lsp_project::files::identity;
use cuda_lsp_project::kind::Kind;
use cuda_lsp_project::ways::Search;
use cuda_lsp_syntax::Source;
use cuda_lsp_syntax::preprocess::Language;
use cuda_lsp_toolchain::process::Cancel;
use tower_lsp::lsp_types::{TextDocumentItem, Url};

use super::buffer::Buffer;
use super::compiles::Compiles;
use super::editor::Editor;
use super::history::{Cursor, History};
use super::inputs::Inputs;
use super::locking::lock;
use super::view::{Basis, View};

pub struct Document {
    pub uri: Url,
    pub path: PathBuf,
    pub kind: Kind,
    text: Mutex<Text>,
    pub compiling: Mutex<Compiling>,
    /// Also wakes its waiters when the document is closed.
    pub has_new_results: tokio::sync::Notify,
    latest: Mutex<Option<Latest>>,
    /// Held while a view is made, so that a burst of edits is analysed once.
    analysing: tokio::sync::Mutex<()>,
    /// Held while diagnostics are sent, so that they leave in order.
    pub published: tokio::sync::Mutex<Published>,
}

struct Text {
    buffer: Buffer,
    /// The same text, as the analysis reads it.
    source: Arc<Source>,
    /// Rises with every reason to analyse again.
    revision: u64,
    /// The revision at which something other than the text last changed.
    invalidated_at: u64,
    /// The latest keystroke was in this document.
    is_typed_in: bool,
    is_closed: bool,
}

#[derive(Default)]
pub struct Compiling {
    pub results: Option<Arc<Compiles>>,
    /// Stops the newest compile.
    pub cancel: Cancel,
    /// The newest compile has recorded nothing yet, so `results` are those of an earlier one.
    pub is_starting: bool,
    /// Those of the newest compile, which may still be running.
    pub inputs: Option<Arc<Inputs>>,
    /// Counts the reasons to look at the disk again, so that a burst of them is one look.
    pub looks: u64,
    /// It takes the whole matrix, which is slow, and so is worked out once for each save.
    pub supports: Arc<OnceLock<Supports>>,
    pub history: History,
}

/// The toolkits and architectures that a file supports, and the text for which that was worked out.
pub struct Supports {
    pub source: Arc<Source>,
    pub summary: Option<String>,
}

#[derive(Clone)]
struct Latest {
    view: Arc<View>,
    revision: u64,
    /// The latest analysis of the whole file. The view's may have been carried over some keystrokes from it.
    whole: Arc<Checked>,
}

/// What the next view is made from.
struct Step {
    basis: Basis,
    source: Arc<Source>,
    revision: u64,
    is_typed_in: bool,
    /// `None` if more than the text and the compiles has changed since.
    latest: Option<Latest>,
}

/// In a longer text, even slight work would hold up the messages that follow.
pub const LONGEST_QUICK_TEXT: usize = 1 << 20;

/// What the editor was last told of a document.
#[derive(Default)]
pub struct Published {
    pub view: Weak<View>,
    pub compiles: Weak<Compiles>,
    pub is_old: bool,
}

pub fn path_of(uri: &Url) -> Option<PathBuf> {
    uri.to_file_path().ok().map(|path| identity(&path))
}

fn kind_of_language(id: &str) -> Option<Kind> {
    match id {
        "cuda" | "cuda-cpp" => Some(Kind::Source(Language::Cuda)),
        "cpp" => Some(Kind::Source(Language::Cxx)),
        "c" => Some(Kind::Source(Language::C)),
        "ptx" => Some(Kind::Ptx),
        _ => None,
    }
}

impl Document {
    /// `None` for a kind of file that is not ours.
    pub fn new(item: TextDocumentItem) -> Option<Self> {
        let path = match path_of(&item.uri) {
            Some(path) if item.uri.scheme() == "file" => path,
            // An unsaved buffer gets a path at which nothing lies.
            _ => Path::new("/unsaved").join(item.uri.as_str().replace(['/', '\\', ':'], "_")),
        };
        let kind = Kind::of(&path).or(kind_of_language(&item.language_id))?;
        let buffer = Buffer::new(&item.text, item.version);
        let source = Source::new(&path, item.text).into();
        let text = Text { buffer, source, revision: 0, invalidated_at: 0, is_typed_in: false, is_closed: false };
        Some(Self {
            uri: item.uri,
            path,
            kind,
            text: text.into(),
            compiling: Default::default(),
            has_new_results: Default::default(),
            latest: Default::default(),
            analysing: Default::default(),
            published: Default::default(),
        })
    }

    pub fn change(&self, change: impl FnOnce(&mut Buffer)) {
        let mut text = lock(&self.text);
        change(&mut text.buffer);
        text.source = Source::new(&self.path, &text.buffer.text).into();
        text.revision += 1;
    }

    pub fn move_cursor(&self, cursor: Cursor) {
        lock(&self.compiling).history.cursor = cursor;
    }

    /// Something that the analysis reads has changed, other than the text.
    pub fn invalidate(&self) {
        let mut text = lock(&self.text);
        text.revision += 1;
        text.invalidated_at = text.revision;
    }

    /// Only one document keeps what makes its keystrokes quick, since that takes many times the memory of its text.
    pub fn set_typed_in(&self, is_typed_in: bool) {
        let was_typed_in = std::mem::replace(&mut lock(&self.text).is_typed_in, is_typed_in);
        if was_typed_in && !is_typed_in {
            lock(&self.latest).iter().for_each(|latest| latest.whole.end_typing());
        }
    }

    /// Whether the latest view was carried over keystrokes, with no analysis of the whole file and no look at the disk.
    pub fn is_carried(&self) -> bool {
        lock(&self.latest).as_ref().is_some_and(|latest| !Arc::ptr_eq(&latest.whole, &latest.view.checked))
    }

    pub fn close(&self) {
        lock(&self.text).is_closed = true;
        lock(&self.compiling).cancel.cancel();
        self.has_new_results.notify_waiters();
    }

    pub fn is_closed(&self) -> bool {
        lock(&self.text).is_closed
    }

    /// Whether no later reason to look at the disk has come up.
    pub fn is_newest_look(&self, look: u64) -> bool {
        !self.is_closed() && lock(&self.compiling).looks == look
    }

    pub fn is_in_step(&self) -> bool {
        lock(&self.text).buffer.is_in_step
    }

    pub fn version(&self) -> i32 {
        lock(&self.text).buffer.version
    }

    pub fn source(&self) -> Arc<Source> {
        lock(&self.text).source.clone()
    }

    /// It may be out of date.
    pub fn last_view(&self) -> Option<Arc<View>> {
        lock(&self.latest).as_ref().map(|latest| latest.view.clone())
    }

    /// One that has not been analysed yet may be reading anything.
    pub fn reads(&self, path: &Path) -> bool {
        self.last_view().is_none_or(|view| view.checked.files_read().iter().any(|file| file == path))
    }

    /// The view of the latest text and compiles. `None` if the analysis panicked.
    pub async fn view(self: Arc<Self>, workspace: Arc<Workspace>, editor: Arc<Editor>) -> Option<Arc<View>> {
        // In a task of its own, so that a cancelled request does not throw the work away.
        let task = tokio::spawn(async move {
            let _analysing = self.analysing.lock().await;
            let step = self.next_step(workspace, editor);
            // Handing so little to another thread would take longer than doing it.
            if let Some(view) = self.view_with_slight_effort(&step) {
                return Some(view);
            }
            let document = self.clone();
            tokio::task::spawn_blocking(move || document.analyse(step)).await.ok()
        });
        task.await.ok()?
    }

    fn next_step(&self, workspace: Arc<Workspace>, editor: Arc<Editor>) -> Step {
        let text = lock(&self.text);
        let source = text.source.clone();
        let Buffer { version, is_in_step, .. } = text.buffer;
        let Text { revision, invalidated_at, is_typed_in, .. } = *text;
        drop(text);
        let compiles = lock(&self.compiling).results.clone();
        let latest = lock(&self.latest).clone();
        let latest = latest.filter(|it| it.revision >= invalidated_at && Arc::ptr_eq(&it.view.workspace, &workspace));
        let basis = Basis { uri: self.uri.clone(), version, is_in_step, editor, workspace, compiles };
        Step { basis, source, revision, is_typed_in, latest }
    }

    fn view_with_slight_effort(&self, step: &Step) -> Option<Arc<View>> {
        let latest = step.latest.as_ref()?;
        if latest.view.compiles.as_ref().map(Arc::as_ptr) != step.basis.compiles.as_ref().map(Arc::as_ptr) {
            return None;
        }
        if latest.revision == step.revision {
            return Some(latest.view.clone());
        }
        if step.source.text.len() > LONGEST_QUICK_TEXT || !latest.view.is_small() {
            return None;
        }
        let carried = latest.whole.after_typing(&latest.view.checked, &step.source, Effort::Slight)?;
        Some(self.keep_view(step, carried.into(), latest.whole.clone()))
    }

    /// Keeps as much of the latest view as still holds.
    fn analyse(&self, step: Step) -> Arc<View> {
        match &step.latest {
            Some(latest) if latest.revision == step.revision => {
                self.keep_view(&step, latest.view.checked.clone(), latest.whole.clone())
            }
            Some(latest)
                if let Some(carried) =
                    latest.whole.after_typing(&latest.view.checked, &step.source, Effort::OfExtract) =>
            {
                self.keep_view(&step, carried.into(), latest.whole.clone())
            }
            _ => {
                let search = if step.is_typed_in { Search::Typing } else { Search::Quick };
                let whole = Arc::new(step.basis.workspace.check_with(step.source.clone(), self.kind, search));
                self.keep_view(&step, whole.clone(), whole)
            }
        }
    }

    fn keep_view(&self, step: &Step, checked: Arc<Checked>, whole: Arc<Checked>) -> Arc<View> {
        let view = Arc::new(View::new(step.basis.clone(), checked));
        *lock(&self.latest) = Some(Latest { view: view.clone(), revision: step.revision, whole });
        view
    }
}
