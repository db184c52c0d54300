//! What kernels ask of a GPU or of the linker: resident blocks, shared memory, and instantiations in other files.

use cuda_lsp_model::{Certainty, Presence, Span};
use cuda_lsp_syntax::cuda::{Code, ItemKind};
use cuda_lsp_syntax::preprocess::Start;

use crate::callers::Callers;
use crate::gpu_guards::{guard, reached};
use crate::kernel_records::Guard;
use crate::program::{ItemRef, Program};
use crate::relevance::Relevance;
use crate::sighting::{NamedKernel, Subject};
use crate::survey::{Survey, Tally};
use crate::toolkit::is_shared_attribute;
use crate::values::Value;
use crate::view::CellView;
use crate::walk::{Budget, Walker};

/// `__launch_bounds__(threads, blocks)`, as some cells see it.
pub struct BoundsUse {
    pub kernel: String,
    /// The kernel's name where it is defined, or where it is launched if a header defines it.
    pub span: Span,
    pub threads: u32,
    pub blocks: u32,
    /// Among the matrix's cells.
    pub cells: Vec<usize>,
}

/// A call that raises a kernel's dynamic shared memory.
pub struct OptIn {
    pub span: Span,
    pub bytes: i64,
    pub presence: Presence,
    pub guard: Guard,
    pub status: StatusUse,
}

/// What becomes of the status that a call returns.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum StatusUse {
    Dropped,
    /// It goes to a checking macro or function.
    Checked,
    /// The code around the call looks at it, and may go on in another way.
    Examined,
}

/// A launch or an `extern template` that needs another file's instantiation of a kernel template.
pub struct TemplateUse {
    pub kernel: String,
    pub span: Span,
    pub presence: Presence,
}

pub(crate) fn bounds_uses(program: &Program, survey: &Survey) -> Vec<BoundsUse> {
    let code = program.code();
    let mut uses = Vec::new();
    for (run, sighting) in survey.sightings().filter(|(run, _)| !run.is_generic) {
        let Subject::Launch(launched) = &sighting.subject else { continue };
        let [kernel] = &launched.kernels[..] else { continue };
        let Some(definition) = kernel.definition.as_ref().filter(|item| item.is_template()) else { continue };
        let name = definition.item().name_token.filter(|_| definition.excerpt.is_focus());
        let launch = &code.tokens[sighting.site.token];
        let is_launched =
            |cell: &usize| launch.presence.cells()[*cell].min(sighting.context.instantiated).is_possible();
        let cells = run.cells.iter().copied().filter(is_launched).collect();
        uses.extend(bounds_use(code, kernel, name.unwrap_or(sighting.site.token), cells));
    }
    for position in 0..code.outline.items.len() {
        let item = program.focus_item(position);
        if item.item().kind == ItemKind::Function && item.says("__launch_bounds__") && !item.is_template() {
            add_plain_bounds(program, &item, &mut uses);
        }
    }
    uses
}

/// The bounds may differ from cell to cell, as they do when a macro derives them from `__CUDA_ARCH__`.
fn add_plain_bounds(program: &Program, item: &ItemRef, uses: &mut Vec<BoundsUse>) {
    let (code, matrix) = (program.code(), program.unit.matrix);
    let Some(name) = item.item().name_token else { return };
    let (relevance, budget) = (Relevance::default(), Budget::for_tokens(program.file_length()));
    let is_compiled = |cell: &usize| code.tokens[name].presence.cells()[*cell].is_possible();
    let mut pending: Vec<usize> = (0..matrix.cells().len()).filter(is_compiled).collect();
    while !pending.is_empty() {
        let view = CellView::new(matrix, pending.clone(), None);
        let kernel = Walker::new(program, &relevance, &view, &budget).plain_kernel(item);
        let alike = view.into_alike();
        pending.retain(|cell| !alike.contains(cell));
        uses.extend(kernel.and_then(|kernel| bounds_use(code, &kernel, name, alike)));
    }
}

fn bounds_use(code: &Code, kernel: &NamedKernel, name: usize, cells: Vec<usize>) -> Option<BoundsUse> {
    Some(BoundsUse {
        kernel: kernel.declared.declaration().name()?.text.to_string(),
        span: code.tokens[name].span(),
        threads: likely_count(&kernel.most_threads)?,
        blocks: likely_count(&kernel.least_blocks)?,
        cells,
    })
}

/// Also a number that rests on a default of the code's own.
fn likely_count(value: &Value) -> Option<u32> {
    crate::kernels::likely(value)?.try_into().ok()
}

pub(crate) fn opt_ins(program: &Program, survey: &Survey) -> Vec<OptIn> {
    let code = program.code();
    let (mut opt_ins, mut callers) = (Vec::new(), Callers::new(program));
    for (run, sighting) in survey.sightings().filter(|(_, sighting)| sighting.site.excerpt.is_focus()) {
        let Subject::OptIn { bytes, .. } = &sighting.subject else { continue };
        let Some(number) = crate::kernels::likely(bytes) else { continue };
        let name = sighting.site.token;
        let close = code.end_of(name + 1);
        // The attribute may also be a variable, which may stand for any.
        let names_attribute = (name..close).any(|at| is_shared_attribute(code.text(at)));
        if !names_attribute || run.is_generic && survey.is_superseded(run) {
            continue;
        }
        let surest = if bytes.number().is_some() { Certainty::Yes } else { Certainty::Likely };
        let way_in = callers.way_to(name);
        let reached = reached(program, run, sighting).min(surest).min(way_in.reached);
        let mut tally = Tally::new(program);
        tally.raise(run, |cell| code.tokens[name].presence.cells()[cell].min(reached));
        opt_ins.push(OptIn {
            span: code.tokens[name].span(),
            bytes: number,
            presence: tally.presence(),
            guard: guard(program, run, sighting).max(way_in.guard),
            status: status_use(code, name),
        });
    }
    opt_ins
}

fn status_use(code: &Code, name: usize) -> StatusUse {
    let before = code.qualified_start(name).wrapping_sub(1);
    let ends_statement = code.text(code.end_of(name + 1) + 1) == ";";
    if ends_statement && matches!(code.text(before), ";" | "{" | "}" | ")" | "else") {
        return StatusUse::Dropped;
    }
    let is_in_macro = code.tokens.get(before).is_some_and(|token| token.is_from_macro);
    // Such as `check(…);`, or a macro from a header that was not read.
    let is_handed_to_check = code.text(before) == "(" && code.before(before).to_lowercase().contains("check");
    if is_in_macro || is_handed_to_check { StatusUse::Checked } else { StatusUse::Examined }
}

pub(crate) fn templates_from_elsewhere(program: &Program, survey: &Survey) -> Vec<TemplateUse> {
    let code = program.code();
    let mut uses = Vec::new();
    // A header that is read by itself may count on its includer for the definition.
    let is_whole = program.unit.options.start == Start::Source;
    for (run, sighting) in survey.sightings().filter(|(run, _)| is_whole && !run.is_generic) {
        let Subject::Launch(launched) = &sighting.subject else { continue };
        let [kernel] = &launched.kernels[..] else { continue };
        let Some(name) = kernel.declared.declaration().name() else { continue };
        if kernel.definition.is_some() || !is_only_declared_template(program, kernel, &name.text) {
            continue;
        }
        let token = &code.tokens[sighting.site.token];
        let mut tally = Tally::new(program);
        tally.raise(run, |cell| token.presence.cells()[cell].min(sighting.context.instantiated));
        uses.push(TemplateUse { kernel: name.text.to_string(), span: token.span(), presence: tally.presence() });
    }
    for (position, item) in code.outline.items.iter().enumerate() {
        let is_extern = code.text(item.tokens.start) == "extern" && code.text(item.tokens.start + 1) == "template";
        let Some(name) = item.name_token.filter(|_| is_extern) else { continue };
        if program.focus_item(position).says("__global__") {
            let token = &code.tokens[name];
            let (kernel, span) = (token.text.to_string(), token.span());
            uses.push(TemplateUse { kernel, span, presence: token.presence.clone() });
        }
    }
    uses
}

/// An explicit specialization keeps its external linkage, so none may be declared.
fn is_only_declared_template(program: &Program, kernel: &NamedKernel, name: &str) -> bool {
    let is_specialization = |item: &ItemRef| {
        let (code, start) = (item.code(), item.item().tokens.start);
        [code.text(start), code.text(start + 1), code.text(start + 2)] == ["template", "<", ">"]
    };
    let declared = &kernel.declared.item;
    declared.is_template()
        && declared.says("__global__")
        && program.items_named(name).is_some_and(|namesakes| !namesakes.iter().any(is_specialization))
}
