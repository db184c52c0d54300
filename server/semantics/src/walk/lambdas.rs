//! Lambdas: what they capture, and their bodies, which are walked where they are called.

use std::cell::Cell;
use std::rc::Rc;
use std::sync::Arc;

use cuda_lsp_model::Certainty;
use cuda_lsp_syntax::cuda::ast::{At, Lambda, TypeName};
use rustc_hash::FxHashSet;

use super::calls::Arguments;
use super::deduction::{Deduction, bindings};
use super::frame::Frame;
use super::walker::{DEEPEST_CALL, Outcome, Walker};
use crate::entities::{Binding, BodyKind, Closure, Meaning, Operand, Type};
use crate::sighting::{Call, Context, Side};
use crate::values::Value;

pub(super) fn is_generic(lambda: &Lambda) -> bool {
    !lambda.template_parameters.is_empty() || lambda.parameters.iter().any(|parameter| parameter.of.has_auto())
}

impl Walker<'_> {
    pub(super) fn closure(&mut self, lambda: &Arc<Lambda>) -> Operand {
        let outer = self.frame.locals.enter();
        for capture in &lambda.capture_values {
            self.local_variable(capture);
        }
        if lambda.captures_by_reference {
            self.let_written_captures_escape(lambda);
        }
        let text = self.frame.text.clone();
        let code = &text.excerpt.code;
        let mut seen = FxHashSet::default();
        let mut captured = Vec::new();
        for token in code.tokens[text.token(lambda.tokens[0])..=text.token(lambda.tokens[1])]
            .iter()
            .filter(|token| token.is_name())
        {
            if let Some(meaning) = self.frame.locals.get(&token.text).filter(|_| seen.insert(&token.text)) {
                captured.push(Binding { name: token.text.clone(), meaning: self.captured(lambda, meaning) });
            }
        }
        let opened = self.frame.locals.opened.clone();
        self.frame.locals.leave(outer);
        let mut head = text.token(lambda.tokens[0])..text.token(lambda.body.tokens[0]);
        let closure = Rc::new(Closure {
            identity: self.fresh(),
            lambda: lambda.clone(),
            is_for_device: head.any(|at| code.text(at) == "__device__"),
            text: text.clone(),
            scope: self.frame.scope.clone(),
            captured,
            opened,
            this: self.frame.this.clone(),
            kind: self.frame.kind,
            was_called: Cell::new(false),
        });
        if !self.is_rehearsal {
            let context = self.frame.here();
            self.frame.closures.push((closure.clone(), context));
        }
        Operand::of_type(Type::Lambda(closure))
    }

    /// A copy keeps the value that it has now. A reference is read when the lambda is called.
    fn captured(&self, lambda: &Lambda, meaning: &Meaning) -> Meaning {
        match meaning {
            Meaning::Variable(slot) if !lambda.captures_by_reference => {
                let Operand { of, value, .. } = self.variables.read(*slot);
                Meaning::Value(Operand::new(of.blurred(), value))
            }
            other => other.clone(),
        }
    }

    /// We do not follow when the lambda runs, so what it writes is unknown from now on.
    fn let_written_captures_escape(&mut self, lambda: &Lambda) {
        let written = self.written_by(|walker| {
            let outer = walker.frame.locals.enter();
            walker.declare_parameters(&lambda.parameters, &[], false);
            walker.statement(&lambda.body);
            walker.frame.locals.leave(outer);
        });
        written.into_iter().for_each(|slot| self.variables.escape(slot));
    }

    pub(super) fn call_closure(&mut self, at: At, closure: &Rc<Closure>, arguments: &Arguments) -> Operand {
        for (position, argument) in arguments.operands.iter().enumerate() {
            let parameter = closure.lambda.parameters.get(position).map(|parameter| &parameter.of);
            if arguments.is_open
                || matches!(parameter, None | Some(TypeName::Reference(_) | TypeName::RvalueReference(_)))
            {
                self.let_escape(std::slice::from_ref(argument));
            }
        }
        if self.is_rehearsal
            || self.budget.is_spent()
            || self.depth > DEEPEST_CALL
            || self.active_closures.contains(&closure.identity)
        {
            return Operand::default();
        }
        let mut context = self.frame.here();
        closure.was_called.set(true);
        let call =
            Call { site: self.frame.text.site(at), callee: "".into(), is_launch: false, caller: context.call.take() };
        context.call = Some(Rc::new(call));
        let kind = if is_generic(&closure.lambda) { BodyKind::Instance } else { closure.kind };
        let outcome = self.walk_closure(closure, arguments.counted().unwrap_or_default(), kind, context);
        self.leave_unless(outcome.returns);
        outcome.result
    }

    fn walk_closure(&mut self, closure: &Closure, arguments: &[Operand], kind: BodyKind, context: Context) -> Outcome {
        let lambda = &closure.lambda;
        let mut deduction = Deduction::new(&lambda.template_parameters, &[]);
        for (parameter, argument) in lambda.parameters.iter().zip(arguments) {
            deduction.parameter(&parameter.of, &argument.of);
        }
        let deduced: Vec<_> = deduction.into_arguments().into_iter().map(Option::unwrap_or_default).collect();
        let mut frame = Frame::new(closure.text.clone(), closure.scope.clone(), kind, context);
        (frame.this, frame.end) = (closure.this.clone(), closure.text.token(lambda.tokens[1]));
        (frame.locals.opened, frame.is_cursory) = (closure.opened.clone(), self.frame.is_cursory);
        frame.flow.facts = self.frame.flow.facts.clone();
        for Binding { name, meaning } in
            closure.captured.iter().cloned().chain(bindings(&lambda.template_parameters, &deduced))
        {
            let meaning = match meaning {
                // A `mutable` lambda may change its copy.
                Meaning::Value(copy) if matches!(copy.of, Type::Blurred(_)) => {
                    Meaning::Variable(self.variables.declare(copy.of, copy.value))
                }
                other => other,
            };
            frame.locals.declare(&name, meaning);
        }
        self.active_closures.push(closure.identity);
        let (outcome, _) = self.in_frame(frame, |walker| {
            walker.frame.written = walker.certainty_at(lambda.tokens[0]);
            walker.frame.locals.enter();
            walker.declare_parameters(&lambda.parameters, arguments, false);
            walker.statement(&lambda.body);
            walker.walk_uncalled_closures();
            walker.outcome(Type::Unknown, if lambda.has_result_type { &TypeName::Unknown } else { &TypeName::Auto })
        });
        self.active_closures.pop();
        outcome
    }

    /// Something that we have not read may call them.
    pub(super) fn walk_uncalled_closures(&mut self) {
        for (closure, mut context) in std::mem::take(&mut self.frame.closures) {
            if closure.was_called.get() || self.budget.is_spent() {
                continue;
            }
            context.reached = context.reached.min(Certainty::Maybe);
            context.is_in_branch = true;
            if closure.is_for_device && context.side == Side::Host {
                (context.side, context.reached) = (Side::Kernel, context.instantiated.min(Certainty::Maybe));
            }
            let kind = if is_generic(&closure.lambda) { BodyKind::Generic } else { closure.kind };
            if kind == BodyKind::Generic {
                context.instantiated = context.instantiated.min(Certainty::Maybe);
            }
            // What it refers to may have had any value when it ran.
            let checkpoint = self.variables.checkpoint();
            for binding in &closure.captured {
                if let Meaning::Variable(slot) = binding.meaning {
                    self.variables.write(slot, Value::Unknown);
                }
            }
            self.walk_closure(&closure, &[], kind, context);
            self.variables.roll_back(checkpoint);
        }
    }
}
