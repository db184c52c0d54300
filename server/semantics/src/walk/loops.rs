//! Loops. The first turn is walked with the values that it starts from, and then any turn, without those that change.

use cuda_lsp_model::Certainty;
use cuda_lsp_syntax::cuda::ast::{Condition, Expression, Statement, StatementKind, Variable};

use super::frame::Breakable;
use super::walker::Walker;
use crate::entities::Type;
use crate::flow::Flow;
use crate::values::Value;

/// Each doubles the work, so a loop within more than these is walked only for any turn.
const MOST_UNROLLED_LOOPS: usize = 3;

/// One turn of a loop, once it is walked.
struct Turn {
    /// How surely its test lets it run, and how surely not.
    runs: Certainty,
    is_skipped: Certainty,
    /// How surely control gets to the next test, and to a `break`.
    goes_on: Certainty,
    breaks: Certainty,
}

impl Walker<'_> {
    pub(super) fn for_or_while(
        &mut self,
        whole: &Statement,
        condition: &Condition,
        step: Option<&Expression>,
        body: &Statement,
    ) {
        condition.setup.iter().for_each(|statement| self.statement(statement));
        let is_wanted = |expression: &&Expression| !self.scout_passes_over_expression(expression);
        let (test, step) = (condition.test.as_ref().filter(is_wanted), step.filter(is_wanted));
        let test = |walker: &mut Self| test.map_or(Value::integer(1), |test| walker.condition(test));
        self.repeat(whole, &test, body, &|walker| step.into_iter().for_each(|step| walker.evaluate_and_drop(step)));
    }

    pub(super) fn do_while(&mut self, whole: &Statement, body: &Statement, condition: &Expression) {
        let is_once = self.rehearse(|walker| walker.unevaluated(condition)).value.number() == Some(0)
            && condition.tokens[1] - condition.tokens[0] == 2;
        if !is_once {
            let once_more = |walker: &mut Self| {
                // Leaving by the test is as good as a `break`.
                let value = walker.condition(condition);
                let (decision, reached) = (walker.frame.flow.decide(&value), walker.frame.flow.reached);
                if let Some(open) = walker.frame.exits.open.last_mut() {
                    open.broken = open.broken.max(reached.min(decision.otherwise.kept));
                }
                walker.frame.flow.reached = reached.min(decision.then.kept);
            };
            return self.repeat(whole, &|_| Value::integer(1), body, &once_more);
        }
        // The `do { … } while (0)` of macros.
        let (entry, departures, checkpoint) =
            (self.frame.flow.reached, self.frame.exits.departures, self.variables.checkpoint());
        self.frame.exits.open.push(Breakable::new(true));
        self.statement(body);
        let jumped = self.frame.exits.open.pop().map_or(Certainty::No, |open| open.broken.max(open.continued));
        if jumped > Certainty::No {
            let written: Vec<_> = self.variables.roll_back(checkpoint).into_keys().collect();
            self.forget(&written);
            let flow = &mut self.frame.flow;
            flow.reached = if self.frame.exits.departures == departures { entry } else { flow.reached.max(jumped) };
            flow.facts.clear();
        }
    }

    pub(super) fn range_for(&mut self, whole: &Statement, element: &Variable, range: &Expression, body: &Statement) {
        let range = self.evaluate(range);
        let given = match range.of.bare() {
            Type::Standard(standard) => standard.element().blurred(),
            Type::Array(element, _) => (**element).clone(),
            _ => Type::Unknown,
        };
        let of = self.type_for(&element.of, &given);
        self.declare_variable(element, of, Value::Unknown);
        let has_elements = match range.of.bare() {
            Type::Array(..) => Value::integer(1),
            Type::Standard(_) => self.fresh_input(Type::INT).value,
            _ => Value::Unknown,
        };
        self.let_escape(&[range]);
        // It ends by itself, whatever its first test gives.
        let end = |walker: &mut Self| {
            let reached = walker.frame.flow.reached;
            walker.frame.exits.open.last_mut().into_iter().for_each(|open| open.broken = open.broken.max(reached));
        };
        self.repeat(whole, &|_| has_elements.clone(), body, &end);
    }

    /// `after` runs at the end of each turn.
    fn repeat(
        &mut self,
        whole: &Statement,
        test: &dyn Fn(&mut Self) -> Value,
        body: &Statement,
        after: &dyn Fn(&mut Self),
    ) {
        if self.is_collecting_writes || self.frame.ignores_flow() {
            self.turn(test, body, after);
            return;
        }
        let (entry, departures) = (self.frame.flow.clone(), self.frame.exits.departures);
        let start = match &whole.kind {
            StatementKind::Loop { condition, .. } if let Some(setup) = condition.setup.last() => setup.tokens[1],
            _ => whole.tokens[0],
        };
        let written = self.written_in([start, whole.tokens[1]], |walker| {
            walker.turn(test, body, after);
        });
        if !self.is_of_interest(whole) && matches!(whole.kind, StatementKind::Loop { .. }) {
            // Nothing in it bears on a rule, and it is taken to end unless it plainly does not.
            self.forget(&written);
            let may_end = self.rehearse(test).number().is_none_or(|truth| truth == 0);
            self.frame.flow.reached = entry.reached.min(if may_end { Certainty::Yes } else { Certainty::Maybe });
            return;
        }
        let earlier_returns = self.frame.exits.left_under.len();
        let is_start_known = written.iter().any(|slot| self.variables.value(*slot) != Value::Unknown);
        let mut first = None;
        let may_unroll = self.unrolled_loops < MOST_UNROLLED_LOOPS && !self.is_from_generic && !self.budget.is_spent();
        if is_start_known && may_unroll {
            self.unrolled_loops += 1;
            first = Some(self.turn(test, body, after));
            self.unrolled_loops -= 1;
        }
        self.forget(&written);
        let comes_again = first.as_ref().map_or(entry.reached, |first| first.goes_on);
        self.frame.flow = Flow { reached: comes_again, ..entry.clone() };
        let later = self.turn(test, body, after);
        self.forget(&written);
        let first = first.as_ref().unwrap_or(&later);
        let at_end = first.is_skipped.max(first.breaks).max(later.is_skipped).max(later.breaks);
        // Without a `return` in it, a loop that may end does end.
        let is_whole =
            self.frame.exits.departures == departures || first.goes_on >= first.runs && later.goes_on >= later.runs;
        self.frame.flow =
            Flow { reached: if is_whole && at_end > Certainty::No { entry.reached } else { at_end }, ..entry };
        self.frame.flow.add_doubts(&self.frame.exits.left_under[earlier_returns..]);
    }

    fn turn(&mut self, test: &dyn Fn(&mut Self) -> Value, body: &Statement, after: &dyn Fn(&mut Self)) -> Turn {
        let value = test(self);
        let decision = self.frame.flow.decide(&value);
        let is_skipped = self.frame.flow.reached.min(decision.otherwise.kept);
        let is_in_branch = self.frame.flow.is_in_branch;
        self.frame.flow = Flow { is_in_branch, ..self.frame.flow.taking(&decision.then, &decision) };
        let runs = self.frame.flow.reached;
        self.frame.exits.open.push(Breakable::new(true));
        self.block(|walker| walker.statement(body));
        let continued = self.frame.exits.open.last().map_or(Certainty::No, |open| open.continued);
        self.frame.flow.reached = self.frame.flow.reached.max(continued);
        after(self);
        let breaks = self.frame.exits.open.pop().map_or(Certainty::No, |open| open.broken);
        Turn { runs, is_skipped, goes_on: self.frame.flow.reached, breaks }
    }
}
