//! Statements, one after the other.

use cuda_lsp_model::Certainty;
use cuda_lsp_syntax::cuda::ast::{Expression, Statement, StatementKind as Kind};

use super::frame::Return;
use super::walker::Walker;
use crate::entities::Meaning;
use crate::values::Value;

impl Walker<'_> {
    pub(super) fn statement(&mut self, statement: &Statement) {
        if self.passes_over(statement) || self.scout_passes_over(statement) {
            return;
        }
        // A lambda is part of the function around it, and no other walk would come to its body.
        let is_in_callee = self.frame.context.call.is_some() && self.active_closures.is_empty();
        if is_in_callee && !self.budget.allows_call() {
            self.frame.is_unsure = true;
            return;
        }
        let certainty = self.certainty_of(statement);
        if certainty >= self.frame.written {
            return self.deeper(|walker| walker.statement_kind(statement));
        }
        let written = std::mem::replace(&mut self.frame.written, certainty);
        match statement.kind {
            // Its variables stay, whether or not we are sure of it.
            Kind::Declarations(_) => {
                let (flow, surely) = (self.frame.flow.clone(), self.frame.declared_so_surely);
                self.frame.flow = flow.at_most(certainty);
                self.frame.declared_so_surely = certainty;
                self.statement_kind(statement);
                (self.frame.flow, self.frame.declared_so_surely) = (flow, surely);
            }
            _ => self.perhaps(certainty, |walker| walker.deeper(|walker| walker.statement_kind(statement))),
        }
        self.frame.written = written;
    }

    /// How surely the cell has a statement, going by its ends. A default such as a macro's lowers only its own value.
    fn certainty_of(&self, statement: &Statement) -> Certainty {
        let [first, last] = statement.tokens.map(|at| self.certainty_at(at));
        if let Kind::Declarations(_) = statement.kind { last } else { first.min(last) }
    }

    pub(super) fn block(&mut self, step: impl FnOnce(&mut Self)) {
        let outer = self.frame.locals.enter();
        step(self);
        self.frame.locals.leave(outer);
    }

    fn statement_kind(&mut self, statement: &Statement) {
        match &statement.kind {
            Kind::Block(statements) => self.block(|walker| statements.iter().for_each(|inner| walker.statement(inner))),
            Kind::Expression(expression) => {
                if !self.declare_disguised(expression) {
                    self.evaluate_and_drop(expression);
                }
            }
            Kind::Declarations(declarations) => declarations.iter().for_each(|one| self.local_declaration(one)),
            Kind::LocalClass { declarations, methods } => {
                declarations.iter().for_each(|one| self.local_declaration(one));
                for method in methods {
                    self.closure(method);
                }
            }
            Kind::If { is_constexpr, condition, then, otherwise } => {
                self.block(|walker| walker.if_statement(*is_constexpr, condition, then, otherwise.as_deref()));
            }
            Kind::Switch { condition, body } => self.block(|walker| walker.switch(statement, condition, body)),
            Kind::Loop { condition, step, body } => {
                self.block(|walker| walker.for_or_while(statement, condition, step.as_ref(), body))
            }
            Kind::DoWhile { body, condition } => self.do_while(statement, body, condition),
            Kind::RangeFor { element, range, body } => {
                self.block(|walker| walker.range_for(statement, element, range, body))
            }
            Kind::Return(value) => self.return_statement(value.as_ref()),
            Kind::Throw(value) => {
                self.evaluate_all(value.as_slice());
                self.leave_unless(Certainty::No);
            }
            Kind::Break | Kind::Continue => self.jump(matches!(statement.kind, Kind::Continue)),
            Kind::Goto => {
                self.frame.exits.departures += 1;
                self.frame.flow.reached = Certainty::No;
            }
            // Control may come here from anywhere, with any values.
            Kind::Label | Kind::Case(_) => {
                self.forget_locals();
                self.frame.flow.reached = self.frame.flow.reached.max(Certainty::Maybe);
                self.frame.flow.facts.clear();
            }
            Kind::Try { body, handlers } => {
                let (entry, written) =
                    (self.frame.flow.clone(), self.written_in(body.tokens, |walker| walker.statement(body)));
                self.statement(body);
                let after = std::mem::replace(&mut self.frame.flow, entry);
                self.forget(&written);
                handlers.iter().for_each(|handler| self.perhaps(Certainty::Maybe, |walker| walker.statement(handler)));
                self.frame.flow.reached = after.reached.max(self.frame.flow.reached.min(Certainty::Maybe));
            }
            Kind::Unreadable => self.unreadable(statement),
        }
    }

    fn return_statement(&mut self, value: Option<&Expression>) {
        let result = match value {
            Some(value) if self.frame.is_result_dropped => {
                self.evaluate_and_drop(value);
                Default::default()
            }
            Some(value) => self.evaluate(value),
            None => Default::default(),
        };
        if let Some(value) = value {
            self.note_conversion(value.at, &result.of, &self.frame.result.clone());
        }
        let flow = &mut self.frame.flow;
        if flow.instantiated > Certainty::No {
            self.frame.exits.returns.push(Return { result, reached: flow.reached });
        }
        if flow.reached > Certainty::No {
            self.frame.exits.departures += 1;
            self.frame.exits.left_under.extend(flow.facts.last());
        }
        flow.reached = Certainty::No;
    }

    fn jump(&mut self, is_continue: bool) {
        let reached = std::mem::replace(&mut self.frame.flow.reached, Certainty::No);
        if let Some(target) = self.frame.exits.open.iter_mut().rfind(|open| open.is_loop || !is_continue) {
            let way = if is_continue { &mut target.continued } else { &mut target.broken };
            *way = reached.max(*way);
        }
        self.frame.exits.jumps += usize::from(reached > Certainty::No);
    }

    fn forget_locals(&mut self) {
        for slot in self.frame.locals.variables() {
            self.variables.write(slot, Value::Unknown);
        }
    }

    /// It may do anything to the variables that it names, and declare any name that follows another.
    fn unreadable(&mut self, statement: &Statement) {
        (self.frame.is_unsure, self.has_met_unreadable_code) = (true, true);
        let text = self.frame.text.clone();
        let code = &text.excerpt.code;
        for at in (text.token(statement.tokens[0])..=text.token(statement.tokens[1])).filter(|at| code.is_name(*at)) {
            let name = &code.tokens[at].text;
            if let Some(Meaning::Variable(slot)) = self.frame.locals.get(name) {
                self.variables.escape(*slot);
            }
            if code.may_be_declared_at(at) {
                self.frame.locals.declare(name, Meaning::Unknown);
            }
        }
    }
}
