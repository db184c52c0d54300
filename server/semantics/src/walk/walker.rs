//! The state of one walk, and its bounds.

use std::rc::Rc;

use cuda_lsp_model::Certainty;
use cuda_lsp_model::api::ApiIndex;
use cuda_lsp_syntax::cuda::ast::{At, NamePart};
use rustc_hash::{FxHashMap, FxHashSet};
use smol_str::SmolStr;

use super::budget::Budget;
use super::frame::Frame;
use crate::entities::{Argument, Binding, BodyKind, Class, Found, Meaning, Namespace, Operand, Scope, Text, Type};
use crate::program::{ItemId, Program};
use crate::relevance::Relevance;
use crate::sighting::{Context, Side, Sighting, Subject};
use crate::values::{Fact, Sources, Value};
use crate::variables::Variables;
use crate::view::CellView;

/// Of statements, expressions and calls within each other. A call below that is walked later, from the top.
const DEEPEST: usize = 1500;
pub(super) const DEEPEST_CALL: usize = 700;

/// One function, chosen for one call.
#[derive(Clone)]
pub(super) struct Target {
    /// The declaration that the call sees, with the default arguments.
    pub declared: Found,
    pub template_arguments: Vec<Argument>,
    pub parameters: Vec<Type>,
    /// How surely the call means this one.
    pub certainty: Certainty,
    /// An explicit instantiation names it, which overrules an `extern template`.
    pub is_instantiated_here: bool,
}

/// A function's body, with what one call gives it.
pub(super) struct Invocation {
    pub definition: Found,
    pub bindings: Vec<Binding>,
    pub arguments: Vec<Operand>,
    pub this: Option<Operand>,
    pub context: Context,
    /// What the conditions before the call have shown.
    pub facts: Vec<Fact>,
    pub is_result_dropped: bool,
    /// It is a scout's. See `scouting.rs`.
    pub is_cursory: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Scouting {
    No,
    Searching,
    /// The scout is on its way back.
    HasFound,
}

/// What a scout says of an instantiation.
#[derive(Clone)]
pub(super) enum Scouted {
    /// It leads to nothing that a cell lacks, if it is instantiated no more surely than this.
    Harmless {
        instantiated: Certainty,
        result: Type,
    },
    WorthWalking,
}

#[derive(Clone)]
pub(super) struct Outcome {
    pub result: Operand,
    /// How surely control comes back.
    pub returns: Certainty,
    /// It does not for some of its arguments' values.
    pub may_trap: bool,
}

/// A body that was walked with these very arguments, and how surely the walk had come to it.
pub(super) struct Remembered {
    pub outcome: Outcome,
    pub instantiated: Certainty,
    pub reached: Certainty,
    pub facts: Vec<Fact>,
}

/// The declaration that a class, or one instantiation of its template, is made from.
pub(super) struct Definition {
    pub found: Found,
    pub bindings: Rc<[Binding]>,
}

/// What is worked out once in a walk. An entry is made before its work begins, which ends circles.
#[derive(Default)]
pub(super) struct Memory {
    pub declared: FxHashMap<SmolStr, Option<Rc<[Found]>>>,
    pub opened: FxHashMap<Namespace, Rc<[Namespace]>>,
    pub definitions: FxHashMap<u64, Option<Rc<Definition>>>,
    pub bases: FxHashMap<u64, Rc<[Type]>>,
    pub meanings: FxHashMap<u64, Meaning>,
    /// Those of the meanings that are instantiations of an alias, and may be ill formed.
    pub doubted_aliases: FxHashSet<u64>,
    pub calls: FxHashMap<u64, Remembered>,
    pub scouted: FxHashMap<u64, Scouted>,
}

/// What one walk has found.
#[derive(Default)]
pub(crate) struct Walked {
    pub sightings: Vec<Sighting>,
    /// The functions that it went into, apart from the one that it began at.
    pub entered: FxHashSet<ItemId>,
}

pub(crate) struct Walker<'w> {
    pub(super) program: &'w Program<'w>,
    pub(super) relevance: &'w Relevance,
    pub(super) view: &'w CellView<'w>,
    pub(super) budget: &'w Budget,
    pub(super) frame: Frame,
    pub(super) variables: Variables,
    pub(super) memory: Memory,
    pub(super) postponed: Vec<Invocation>,
    pub(super) walked: Walked,
    pub(super) depth: usize,
    /// It only finds out what some code would write or whether a template fits. Nothing is noted, and no call followed.
    pub(super) is_rehearsal: bool,
    /// The rehearsal is for what some code would write, so no branch of it counts as dead.
    pub(super) is_collecting_writes: bool,
    pub(super) scouting: Scouting,
    pub(super) has_met_unreadable_code: bool,
    /// See `substitution.rs`.
    pub(super) may_be_ill_formed: bool,
    /// The walk began at a template as it is written, which makes nothing certain in what it calls.
    pub(super) is_from_generic: bool,
    /// A constructor runs for `new`, so the parts that it makes may never be destroyed.
    pub(super) is_allocating: bool,
    /// Those whose bodies are being walked.
    pub(super) active_closures: Vec<u64>,
    /// How many loops around the statement at hand are being walked twice.
    pub(super) unrolled_loops: usize,
    /// Counts what may have an effect or give another value the next time.
    pub(super) effects: usize,
    /// The pointers through which the kernel has stored, so that the compiler may know what a load gives.
    pub(super) stored: Sources,
    /// From the kernel's launch bounds.
    pub(super) most_threads: Option<i128>,
    serial: u64,
}

impl<'w> Walker<'w> {
    pub fn new(program: &'w Program<'w>, relevance: &'w Relevance, view: &'w CellView<'w>, budget: &'w Budget) -> Self {
        let text = Text { excerpt: program.focus.clone(), positions: Default::default(), cell: None };
        let context = Context {
            instantiated: Certainty::Yes,
            reached: Certainty::Yes,
            side: Side::Host,
            is_in_branch: false,
            call: None,
        };
        Self {
            program,
            relevance,
            view,
            budget,
            frame: Frame::new(text, Scope::default(), BodyKind::Plain, context),
            variables: Variables::default(),
            memory: Memory::default(),
            postponed: Vec::new(),
            walked: Walked::default(),
            depth: 0,
            is_rehearsal: false,
            is_collecting_writes: false,
            scouting: Scouting::No,
            has_met_unreadable_code: false,
            may_be_ill_formed: false,
            is_from_generic: false,
            is_allocating: false,
            active_closures: Vec::new(),
            unrolled_loops: 0,
            effects: 0,
            stored: Sources::default(),
            most_threads: None,
            serial: 0,
        }
    }

    pub(super) fn index(&self) -> &'w ApiIndex {
        self.program.unit.index
    }

    /// A number that no other call gives.
    pub(super) fn fresh(&mut self) -> u64 {
        self.serial += 1;
        self.serial
    }

    /// A value that rests on nothing that we have seen.
    pub(super) fn fresh_input(&mut self, of: Type) -> Operand {
        let value = Value::input(("input", self.fresh()), of.range());
        Operand::new(of, value)
    }

    /// Gives the default, which stands for "unknown", past the bound on depth.
    pub(super) fn deeper<T: Default>(&mut self, step: impl FnOnce(&mut Self) -> T) -> T {
        self.budget.take_step(self.frame.context.call.is_some());
        if self.depth >= DEEPEST {
            self.frame.is_unsure = true;
            return T::default();
        }
        self.depth += 1;
        let result = step(self);
        self.depth -= 1;
        result
    }

    /// Runs `step` in another frame, and gives that frame back too.
    pub(super) fn in_frame<T>(&mut self, frame: Frame, step: impl FnOnce(&mut Self) -> T) -> (T, Frame) {
        let outer = std::mem::replace(&mut self.frame, frame);
        let result = step(self);
        (result, std::mem::replace(&mut self.frame, outer))
    }

    /// Runs `step` where a declaration stands, with its template's parameters bound.
    pub(super) fn at_declaration<T: Default>(
        &mut self,
        found: &Found,
        bindings: &[Binding],
        step: impl FnOnce(&mut Self) -> T,
    ) -> T {
        if self.budget.is_spent() {
            return T::default();
        }
        let scope = if bindings.is_empty() { found.scope.clone() } else { found.scope.with(bindings.iter().cloned()) };
        let mut frame = Frame::new(found.text(), scope, BodyKind::Instance, self.frame.here());
        frame.written = found.certainty;
        let effects = self.effects;
        let (result, _) = self.in_frame(frame, |walker| walker.deeper(step));
        self.effects = effects;
        result
    }

    pub(super) fn rehearse<T>(&mut self, step: impl FnOnce(&mut Self) -> T) -> T {
        let outer = std::mem::replace(&mut self.is_rehearsal, true);
        let result = step(self);
        self.is_rehearsal = outer;
        result
    }

    /// How surely the cell has a token of the frame's tree.
    pub(super) fn certainty_at(&self, at: At) -> Certainty {
        self.certainty_of_token(self.frame.text.token(at))
    }

    /// The same, for any token of the frame's code.
    pub(super) fn certainty_of_token(&self, token: usize) -> Certainty {
        let text = &self.frame.text;
        let presence = &text.excerpt.code.tokens[token].presence;
        text.cell.map_or_else(|| self.view.certainty(presence), |cell| presence.cells()[cell])
    }

    /// The same, given that it has the statement at hand.
    pub(super) fn certainty_within_statement(&self, at: At) -> Certainty {
        let certainty = self.certainty_at(at);
        if certainty >= self.frame.written { Certainty::Yes } else { certainty }
    }

    /// `is_dependent` says that a template's parameters may decide what the name means.
    pub(super) fn note(&mut self, at: At, subject: Subject, is_dependent: bool) {
        if self.is_rehearsal {
            return;
        }
        let context = self.frame.here();
        let looked_up = match self.frame.kind {
            BodyKind::Instance => context.instantiated,
            // A device pass reads a template only to instantiate it. The host pass looks up what it can at once, in
            // device code too.
            BodyKind::Generic if is_dependent => Certainty::Maybe,
            BodyKind::Generic => Certainty::Maybe.max(self.view.answer(|cell| cell.arch.is_none()).into()),
            BodyKind::Plain => Certainty::Yes,
        };
        let sighting = Sighting { site: self.frame.text.site(at), subject, looked_up, context };
        if self.is_scouting() && self.is_worth_a_walk(&sighting) {
            self.scouting = Scouting::HasFound;
        } else {
            self.walked.sightings.push(sighting);
        }
    }

    /// Says that a name is the project's here, if the toolkit has one like it.
    pub(super) fn note_own(&mut self, name: &NamePart) {
        if self.frame.text.excerpt.is_focus() && self.relevance.is_watched(self.frame.text.token(name.at)) {
            self.note(name.at, Subject::Own, false);
        }
    }

    pub(super) fn class_scope(class: &Rc<Class>) -> Scope {
        let namespace = class.declarations.first().map(|found| found.scope.namespace.clone()).unwrap_or_default();
        Scope { namespace, class: Some(class.clone()), bindings: Rc::new([]) }
    }
}
