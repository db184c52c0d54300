//! All that is known of one version of a document. It never changes, so requests read it without a lock.

use std::sync::{Arc, OnceLock};

use cuda_lsp_analysis::kernels::{Instance, Kernel};
use cuda_lsp_project::Workspace;
use cuda_lsp_project::build::Standing;
use cuda_lsp_project::check::Checked;
use cuda_lsp_project::fixing::{mechanical_edits, objection_of_includers};
use cuda_lsp_project::kind::Kind;
use cuda_lsp_project::report::{Follower, InEditor, Occasion};
use cuda_lsp_project::results::Results;
use cuda_lsp_syntax::Source;
use tower_lsp::lsp_types::Url;

use super::buffer::OUT_OF_STEP;
use super::compiles::Compiles;
use super::editor::Editor;
use super::positions::Positions;

/// With more findings or kernels than this, making a view takes over a millisecond.
const MOST_IN_SMALL_VIEW: usize = 100;

/// What a view is made from, beside the checked text.
#[derive(Clone)]
pub struct Basis {
    pub uri: Url,
    pub version: i32,
    pub is_in_step: bool,
    pub editor: Arc<Editor>,
    pub workspace: Arc<Workspace>,
    pub compiles: Option<Arc<Compiles>>,
}

pub struct View {
    pub uri: Url,
    pub version: i32,
    /// The text is certainly the editor's.
    pub is_in_step: bool,
    pub editor: Arc<Editor>,
    pub workspace: Arc<Workspace>,
    pub checked: Arc<Checked>,
    pub compiles: Option<Arc<Compiles>>,
    /// Leads from the text that was compiled to this one.
    pub follower: Follower,
    /// The compiler's results are for other code or settings than these.
    pub is_old: bool,
    pub results: Results,
    is_fixing_safe: OnceLock<bool>,
}

impl View {
    pub fn new(basis: Basis, checked: Arc<Checked>) -> Self {
        let Basis { uri, version, is_in_step, editor, workspace, compiles } = basis;
        let compiled = compiles.as_ref().map_or(&checked.source, |compiles| &compiles.source);
        let follower = Follower::new(compiled.clone(), checked.source.clone());
        let is_old = compiles.as_ref().is_some_and(|compiles| {
            let is_current = || follower.is_same_code() && compiles.inputs.still_surround(&workspace, &checked);
            !compiles.outcomes.is_empty() && !is_current()
        });
        let in_editor = InEditor {
            gaps: compiles.as_ref().map_or(&[], |compiles| &compiles.gaps),
            follower: &follower,
            is_old,
            doubt: (!is_in_step).then_some(OUT_OF_STEP),
        };
        let outcomes = compiles.as_ref().map_or(&[][..], |compiles| &compiles.outcomes);
        let results = workspace.report(&checked, outcomes, Occasion::Editor(in_editor));
        Self {
            uri,
            version,
            is_in_step,
            editor,
            workspace,
            checked,
            compiles,
            follower,
            is_old,
            results,
            is_fixing_safe: OnceLock::new(),
        }
    }

    /// Whether every includer would make a header's safe fixes, as `--fix` demands. The first call analyses them all.
    pub fn is_fixing_safe(&self) -> bool {
        *self.is_fixing_safe.get_or_init(|| {
            let edits = mechanical_edits(&self.results.findings);
            let concerns_includers = self.checked.kind == Kind::Header && !edits.is_empty();
            !concerns_includers || objection_of_includers(&self.workspace, &self.checked.source, &edits).is_none()
        })
    }

    pub fn is_small(&self) -> bool {
        let instances: usize = self.results.kernels.iter().map(|kernel| kernel.instances.len()).sum();
        instances + self.results.findings.len() <= MOST_IN_SMALL_VIEW
    }

    pub fn source(&self) -> &Source {
        &self.checked.source
    }

    pub fn text(&self) -> &str {
        &self.source().text
    }

    /// Counted from 0.
    pub fn line_of(&self, offset: usize) -> usize {
        self.source().lines().line_of(offset)
    }

    pub fn positions(&self) -> Positions<'_> {
        Positions::new(self.source(), self.editor.encoding)
    }

    /// Where a line of the text that was compiled stands now. Both count from 1, as the compiler does.
    pub fn line_now(&self, compiled_line: u32) -> Option<u32> {
        let line = self.follower.line((compiled_line as usize).checked_sub(1)?)?;
        Some(line as u32 + 1)
    }

    /// An estimate is never old, since it comes from the text as it is.
    pub fn is_kernel_old(&self, kernel: &Kernel) -> bool {
        let is_outdated = |instance: &Instance| self.standing(instance) == Standing::Outdated;
        self.is_old && kernel.worst().toolkit.is_some() || kernel.instances.iter().any(is_outdated)
    }

    pub fn standing(&self, instance: &Instance) -> Standing {
        self.compiles.as_ref().map_or(Standing::Whole, |compiles| compiles.standing(instance))
    }
}
