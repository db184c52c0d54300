//! `if`, `switch` and whatever else splits the flow and joins it again.

use cuda_lsp_model::Certainty;
use cuda_lsp_syntax::cuda::ast::{Condition, Statement, StatementKind};

use super::frame::Breakable;
use super::walker::Walker;
use crate::arithmetic;
use crate::entities::BodyKind;
use crate::flow::{Decision, Flow, Way};
use crate::values::Value;
use crate::variables::Changes;

/// One side of a branch, once it is walked.
struct Side {
    start: Certainty,
    end: Flow,
    changes: Changes,
}

impl Side {
    fn is_left(&self) -> bool {
        self.end.reached == Certainty::No
    }
}

impl Walker<'_> {
    /// Walks both ways with `walk`, which is told whether it is the first, and joins what they leave.
    pub(super) fn branch(&mut self, decision: &Decision, is_constexpr: bool, mut walk: impl FnMut(&mut Self, bool)) {
        let entry = self.frame.flow.clone();
        let mut side = |walker: &mut Self, way: &Way, is_then: bool| {
            walker.frame.flow = entry.taking(way, decision);
            if is_constexpr {
                walker.frame.flow.instantiated = entry.instantiated.min(way.kept);
            }
            let (start, checkpoint) = (walker.frame.flow.reached, walker.variables.checkpoint());
            // In an instantiation, the compiler does not so much as look at a discarded statement.
            if !(is_constexpr && way.kept == Certainty::No && walker.frame.kind == BodyKind::Instance) {
                walk(walker, is_then);
            }
            Side { start, end: walker.frame.flow.clone(), changes: walker.variables.roll_back(checkpoint) }
        };
        let (first, second) = (side(self, &decision.then, true), side(self, &decision.otherwise, false));
        let is_whole = first.end.reached >= first.start && second.end.reached >= second.start;
        let reached = if is_whole { entry.reached } else { first.end.reached.max(second.end.reached) };
        let is_in_branch = entry.is_in_branch || !is_whole && (first.end.is_in_branch || second.end.is_in_branch);
        let facts = match (first.is_left(), second.is_left()) {
            (true, false) if !self.is_collecting_writes => {
                self.variables.apply(second.changes);
                second.end.facts
            }
            (false, true) if !self.is_collecting_writes => {
                self.variables.apply(first.changes);
                first.end.facts
            }
            _ => {
                let is_open = decision.is_open() && is_whole && !self.is_collecting_writes;
                let chooser = decision.then.facts.first().filter(|_| is_open && decision.then.facts.len() == 1);
                self.variables.apply_either(&first.changes, &second.changes, chooser);
                entry.facts
            }
        };
        self.frame.flow = Flow { instantiated: entry.instantiated, reached, is_in_branch, facts };
    }

    /// Walks code that the cell has only so surely.
    pub(super) fn perhaps<T: Default>(&mut self, certainty: Certainty, step: impl FnOnce(&mut Self) -> T) -> T {
        let (mut step, mut result) = (Some(step), T::default());
        self.branch(&Decision::of(certainty), true, |walker, is_then| {
            if let Some(step) = step.take_if(|_| is_then) {
                result = step(walker);
            }
        });
        result
    }

    pub(super) fn with_reach_at_most<T>(&mut self, limit: Certainty, step: impl FnOnce(&mut Self) -> T) -> T {
        if limit == Certainty::Yes {
            return step(self);
        }
        let lowered = self.frame.flow.at_most(limit);
        let flow = std::mem::replace(&mut self.frame.flow, lowered);
        let result = step(self);
        self.frame.flow = flow;
        result
    }

    /// True if there is no test.
    pub(super) fn test(&mut self, condition: &Condition) -> Value {
        condition.setup.iter().for_each(|statement| self.statement(statement));
        condition.test.as_ref().map_or(Value::integer(1), |test| self.condition(test))
    }

    pub(super) fn if_statement(
        &mut self,
        is_constexpr: bool,
        condition: &Condition,
        then: &Statement,
        otherwise: Option<&Statement>,
    ) {
        let value = match &condition.test {
            Some(test) if !is_constexpr && condition.setup.is_empty() && self.scout_passes_over_expression(test) => {
                Value::Unknown
            }
            _ => self.test(condition),
        };
        // Whatever we took it for, the condition of `if constexpr` is a constant.
        let decision =
            self.frame.flow.decide(if is_constexpr && !value.is_constant() { &Value::Unknown } else { &value });
        if is_constexpr && self.frame.is_cursory {
            self.note_arm(then, decision.then.kept == Certainty::No);
            otherwise.into_iter().for_each(|arm| self.note_arm(arm, decision.otherwise.kept == Certainty::No));
        }
        self.branch(&decision, is_constexpr, |walker, is_then| {
            if let Some(statement) = if is_then { Some(then) } else { otherwise } {
                walker.block(|walker| walker.statement(statement));
            }
        });
    }

    pub(super) fn switch(&mut self, whole: &Statement, condition: &Condition, body: &[Statement]) {
        let subject = self.test(condition);
        if self.is_collecting_writes || self.frame.ignores_flow() {
            return body.iter().for_each(|statement| self.statement(statement));
        }
        let (entry, departures) = (self.frame.flow.clone(), self.frame.exits.departures + self.frame.exits.jumps);
        let start = body.first().map_or(whole.tokens[1], |first| first.tokens[0]);
        let written = self.written_in([start, whole.tokens[1]], |walker| {
            walker.block(|walker| body.iter().filter(|one| !is_case(one)).for_each(|one| walker.statement(one)))
        });
        let (cases, unmatched) = self.cases(&subject, body);
        let mut cases = cases.into_iter();
        self.frame.exits.open.push(Breakable::new(false));
        self.frame.flow.reached = Certainty::No;
        let checkpoint = self.variables.checkpoint();
        for statement in body {
            if !is_case(statement) {
                self.statement(statement);
                continue;
            }
            let Some(case) = cases.next() else { continue };
            let falling = self.frame.flow.reached;
            if falling == Certainty::No {
                self.variables.roll_back(checkpoint);
                self.frame.flow = case;
            } else {
                self.forget(&written);
                self.frame.flow =
                    Flow { reached: case.reached.max(falling), is_in_branch: case.is_in_branch, ..entry.clone() };
            }
        }
        let broken = self.frame.exits.open.pop().map_or(Certainty::No, |open| open.broken);
        let at_end = self.frame.flow.reached.max(broken).max(unmatched);
        let breaks = body.iter().filter(|statement| matches!(statement.kind, StatementKind::Break)).count();
        let is_whole =
            self.frame.exits.departures + self.frame.exits.jumps <= departures + breaks && at_end > Certainty::No;
        self.frame.flow = Flow { reached: if is_whole { entry.reached } else { at_end }, ..entry };
        self.forget(&written);
    }

    /// The flow at each label, and how surely no label is taken.
    fn cases(&mut self, subject: &Value, body: &[Statement]) -> (Vec<Flow>, Certainty) {
        let entry = self.frame.flow.clone();
        let (mut flows, mut default) = (Vec::new(), None);
        let mut rest = entry.clone();
        for statement in body {
            let StatementKind::Case(label) = &statement.kind else { continue };
            let Some(label) = label else {
                default = Some(flows.len());
                flows.push(entry.clone());
                continue;
            };
            let is_equal = arithmetic::binary("==", subject, &self.evaluate(label).value, None);
            let (decision, of_rest) = (entry.decide(&is_equal), rest.decide(&is_equal));
            flows.push(
                entry.taking(&decision.then, &decision).at_most(self.certainty_within_statement(statement.tokens[0])),
            );
            rest = rest.taking(&of_rest.otherwise, &of_rest);
        }
        match default {
            Some(position) => {
                flows[position] = rest;
                (flows, Certainty::No)
            }
            None => (flows, rest.reached),
        }
    }
}

fn is_case(statement: &Statement) -> bool {
    matches!(statement.kind, StatementKind::Case(_))
}
