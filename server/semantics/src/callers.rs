//! What the file's own calls of a plain host function say of the launches and opt-ins in it.
//!
//! Such a function is walked by itself, as if it were always called. This takes further walks, so it is asked only about
//! a size that may be refused.

use std::cell::OnceCell;

use cuda_lsp_model::Certainty;
use cuda_lsp_syntax::cuda::{Code, ItemKind};
use rustc_hash::FxHashMap;

use crate::gpu_guards::guard;
use crate::kernel_records::Guard;
use crate::program::Program;
use crate::relevance::Relevance;
use crate::sighting::Subject;
use crate::survey::Survey;

/// Each takes a pass over the file. Any further function counts as always called.
const MOST_FUNCTIONS: usize = 32;

/// The least hindered way into a function.
#[derive(Clone, Copy)]
pub(crate) struct WayIn {
    /// `Maybe` if no call in the file can run, since another file may still have one.
    pub reached: Certainty,
    pub guard: Guard,
}

const FREE: WayIn = WayIn { reached: Certainty::Yes, guard: Guard::None };

pub(crate) struct Callers<'p, 'a> {
    program: &'p Program<'a>,
    /// By item. An entry is made before its work begins, which ends circles.
    known: FxHashMap<usize, WayIn>,
    judges_the_gpu: OnceCell<bool>,
}

impl<'p, 'a> Callers<'p, 'a> {
    pub fn new(program: &'p Program<'a>) -> Self {
        Self { program, known: FxHashMap::default(), judges_the_gpu: OnceCell::new() }
    }

    /// For the function that holds a token of the file.
    pub fn way_to(&mut self, token: usize) -> WayIn {
        let Some(function) = self.program.code().outline.item_at(token) else { return FREE };
        if !self.known.contains_key(&function) && self.known.len() < MOST_FUNCTIONS {
            self.known.insert(function, FREE);
            let way = self.through_calls(function).unwrap_or(FREE);
            self.known.insert(function, way);
        }
        let way = self.known.get(&function).copied().unwrap_or(FREE);
        // Any function that runs earlier may then have given up on a GPU.
        let may_have_ended = *self.judges_the_gpu.get_or_init(|| judges_the_gpu(self.program.code()));
        if may_have_ended { WayIn { guard: Guard::Test, ..way } } else { way }
    }

    /// `None` if no other function of the file names it, and for a template, which is walked for each of its uses.
    fn through_calls(&mut self, function: usize) -> Option<WayIn> {
        let (program, code) = (self.program, self.program.code());
        let item = Some(program.focus_item(function)).filter(|item| !item.is_template())?;
        let name = code.text(item.item().name_token?);
        let is_in_other_function = |token: usize| {
            let caller = code.outline.item_at(token).filter(|caller| *caller != function);
            let caller = caller.map(|caller| &code.outline.items[caller]);
            caller.is_some_and(|caller| caller.kind == ItemKind::Function && caller.body.contains(&token))
        };
        let survey = Survey::of(program, &Relevance::of_names(program, |word| word == name));
        let mut ways = Vec::new();
        for (run, call) in survey.sightings() {
            let is_of_name = matches!(call.subject, Subject::Own) && call.site.excerpt.is_focus();
            if is_of_name && is_in_other_function(call.site.token) {
                let to_caller = self.way_to(call.site.token);
                ways.push(WayIn {
                    reached: if call.context.reached == Certainty::No { Certainty::Maybe } else { to_caller.reached },
                    guard: to_caller.guard.max(guard(program, run, call)),
                });
            }
        }
        ways.into_iter().min_by_key(|way| (!way.reached, way.guard))
    }
}

/// Whether the code asks for the GPU's generation or its shared memory, other than to print it.
fn judges_the_gpu(code: &Code) -> bool {
    (0..code.tokens.len()).any(|at| match code.text(at) {
        "major" | "sharedMemPerBlockOptin" if matches!(code.before(at), "." | "->") => {
            !matches!(code.text(at + 1), "," | ")" | "<<")
        }
        word => matches!(word, "cudaDevAttrComputeCapabilityMajor" | "cudaDevAttrMaxSharedMemoryPerBlockOptin"),
    })
}
