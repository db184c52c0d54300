//! The state of one function, lambda or declaration while it is walked.

use std::rc::Rc;

use cuda_lsp_model::Certainty;
use rustc_hash::FxHashMap;
use smol_str::SmolStr;

use crate::entities::{BodyKind, Closure, Meaning, Namespace, Operand, Scope, Slot, Text, Type};
use crate::flow::Flow;
use crate::sighting::{Context, TypeUse};
use crate::values::Fact;

pub(super) struct Frame {
    pub text: Text,
    pub scope: Scope,
    pub kind: BodyKind,
    /// How the walk came here. `flow` counts from the frame's start.
    pub context: Context,
    pub flow: Flow,
    pub this: Option<Operand>,
    pub locals: Locals,
    /// How surely the cell has the statement at hand.
    pub written: Certainty,
    /// Below `Yes` in a declaration that the cell may lack although it has the block around it.
    pub declared_so_surely: Certainty,
    /// A statement did not parse, so nothing after it is certain.
    pub is_unsure: bool,
    /// What the function is declared to give.
    pub result: Type,
    /// The caller does nothing with the result.
    pub is_result_dropped: bool,
    /// The function's item, if only its names matter. See `skimming.rs`.
    pub skimmed: Option<usize>,
    /// A scout reads it, without its values and flow. See `scouting.rs`.
    pub is_cursory: bool,
    /// What the code wants of the type at hand. See `fragments.rs`.
    pub type_use: TypeUse,
    /// Counts those that may or may not separate a template's arguments. See `comparisons.rs`.
    pub doubtful_commas: usize,
    /// The last token of the body.
    pub end: usize,
    pub exits: Exits,
    /// Each with how the walk came to it.
    pub closures: Vec<(Rc<Closure>, Context)>,
}

/// The ways in which control has left the straight path.
#[derive(Default)]
pub(super) struct Exits {
    pub returns: Vec<Return>,
    /// Some path ends the program or the thread.
    pub has_trap: bool,
    /// Counts `return`, traps and `goto`.
    pub departures: usize,
    /// The conditions under which `return` was reached.
    pub left_under: Vec<Fact>,
    /// Counts `break` and `continue`.
    pub jumps: usize,
    /// For each loop and `switch` around the statement at hand.
    pub open: Vec<Breakable>,
}

pub(super) struct Return {
    pub result: Operand,
    pub reached: Certainty,
}

pub(super) struct Breakable {
    pub is_loop: bool,
    pub broken: Certainty,
    pub continued: Certainty,
}

impl Breakable {
    pub fn new(is_loop: bool) -> Self {
        Self { is_loop, broken: Certainty::No, continued: Certainty::No }
    }
}

/// The names that a function's own blocks declare.
#[derive(Default)]
pub(super) struct Locals {
    declared: Vec<Local>,
    /// Where each name's innermost declaration stands among them.
    innermost: FxHashMap<SmolStr, usize>,
    /// By `using namespace`.
    pub opened: Vec<Namespace>,
    block: Block,
}

struct Local {
    name: SmolStr,
    meaning: Meaning,
    /// The position of the one that it hides.
    hidden: Option<usize>,
}

/// Where a block's own names start.
#[derive(Clone, Copy, Default)]
pub(super) struct Block {
    declared: usize,
    opened: usize,
}

impl Locals {
    pub fn get(&self, name: &str) -> Option<&Meaning> {
        Some(&self.declared[*self.innermost.get(name)?].meaning)
    }

    pub fn declare(&mut self, name: &SmolStr, meaning: Meaning) {
        let hidden = self.innermost.insert(name.clone(), self.declared.len());
        self.declared.push(Local { name: name.clone(), meaning, hidden });
    }

    pub fn variables(&self) -> Vec<Slot> {
        let slot = |meaning: &Meaning| if let Meaning::Variable(slot) = meaning { Some(*slot) } else { None };
        self.declared.iter().filter_map(|local| slot(&local.meaning)).collect()
    }

    /// As when two arms of an `#if` both declare it.
    pub fn is_in_this_block(&self, name: &SmolStr) -> bool {
        self.innermost.get(name).is_some_and(|position| *position >= self.block.declared)
    }

    /// Gives the block around it, for [`Self::leave`].
    pub fn enter(&mut self) -> Block {
        std::mem::replace(&mut self.block, Block { declared: self.declared.len(), opened: self.opened.len() })
    }

    pub fn leave(&mut self, outer: Block) {
        for Local { name, hidden, .. } in self.declared.drain(self.block.declared..).rev() {
            match hidden {
                Some(position) => self.innermost.insert(name, position),
                None => self.innermost.remove(&name),
            };
        }
        self.opened.truncate(self.block.opened);
        self.block = outer;
    }
}

impl Frame {
    pub fn new(text: Text, scope: Scope, kind: BodyKind, context: Context) -> Self {
        Self {
            text,
            scope,
            kind,
            flow: Flow::start(),
            this: None,
            locals: Locals::default(),
            written: Certainty::Yes,
            declared_so_surely: Certainty::Yes,
            is_unsure: false,
            context,
            result: Type::Unknown,
            is_result_dropped: false,
            skimmed: None,
            is_cursory: false,
            type_use: TypeUse::Object,
            doubtful_commas: 0,
            end: 0,
            exits: Exits::default(),
            closures: Vec::new(),
        }
    }

    /// Whether loops and `switch` are walked once, from top to bottom.
    pub fn ignores_flow(&self) -> bool {
        self.skimmed.is_some() || self.is_cursory
    }

    /// How the walk came to the statement at hand.
    pub fn here(&self) -> Context {
        let limit = if self.is_unsure { Certainty::Maybe } else { Certainty::Yes };
        Context {
            instantiated: self.context.instantiated.min(self.flow.instantiated).min(limit),
            reached: self.context.reached.min(self.flow.reached).min(limit),
            is_in_branch: self.context.is_in_branch || self.flow.is_in_branch,
            ..self.context.clone()
        }
    }
}
