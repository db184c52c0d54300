//! Operators: the language's own, the project's, and those of the toolkit's 16-bit floats.

use cuda_lsp_model::Certainty;
use cuda_lsp_syntax::cuda::ast::{At, Expression, ExpressionKind, Name, NamePart};
use smol_str::format_smolstr;

use super::overloads::Given;
use super::walker::{Target, Walker};
use crate::arithmetic::{self, is_comparison};
use crate::entities::{Functions, Meaning, Operand, Place, Type};
use crate::numbers::{Number, Range};
use crate::sighting::{OutsideName, Subject};
use crate::toolkit;
use crate::values::{Sources, Value, digest};

fn is_narrow_float(of: &Type) -> bool {
    matches!(of.bare(), Type::Toolkit(name) if toolkit::narrow_float(name).is_some())
}

/// Whether an operator on it may be a function of the project's.
fn may_be_overloaded(of: &Type) -> bool {
    matches!(of.bare(), Type::Class(_) | Type::Enum(_) | Type::Toolkit(_))
}

/// The type in which two operands meet.
fn meeting(operator: &str, left: &Type, right: &Type) -> Option<Number> {
    let number = |of: &Type| match of.bare() {
        Type::Enum(found) => (!found.item.says(":")).then_some(Number::Int),
        other => other.number(),
    };
    if matches!(operator, "<<" | ">>") {
        Some(number(left)?.promoted())
    } else {
        Some(number(left)?.common(number(right)?))
    }
}

impl Walker<'_> {
    pub(super) fn unary(&mut self, at: At, operator: &'static str, operand: &Expression) -> Operand {
        let operand = self.evaluate(operand);
        self.applied(at, operator, operand)
    }

    pub(super) fn postfix(&mut self, at: At, operator: &'static str, operand: &Expression) -> Operand {
        let operand = self.evaluate(operand);
        if !may_be_overloaded(&operand.of) || is_narrow_float(&operand.of) {
            return self.applied(at, operator, operand);
        }
        // As a function, it differs from the prefix by a further `int`.
        let operands = [operand, Operand::new(Type::INT, Value::integer(0))];
        self.overloaded(at, operator, &operands).unwrap_or_else(|| self.unknown_operator(&operands))
    }

    fn applied(&mut self, at: At, operator: &'static str, operand: Operand) -> Operand {
        if operator == "&" {
            if matches!(operand.of.bare(), Type::Functions(_)) {
                return operand;
            }
            self.let_escape(std::slice::from_ref(&operand));
            let value = match operand.place {
                Place::Memory(sources) if sources != Sources::ANY => {
                    Value::varying(digest(("address", self.fresh())), sources, Range::ANY)
                }
                _ => Value::Unknown,
            };
            return Operand::new(operand.of.pointer(), value);
        }
        if let Some(result) = self.overloaded(at, operator, std::slice::from_ref(&operand)) {
            return result;
        }
        match operator {
            "*" => self.pointed_to(&operand),
            "++" | "--" => {
                let one = Operand::new(Type::INT, Value::integer(1));
                let changed = self.built_in(if operator == "++" { "+" } else { "-" }, &operand, &one);
                self.store(&operand.place, self.converted(&changed, &operand.of).value);
                // The result may be the value from before.
                Operand { value: Value::Unknown, ..operand }
            }
            "!" => Operand::truth(arithmetic::unary("!", &operand.value, None)),
            _ => {
                let promoted = operand.of.number().map(Number::promoted);
                let value = if operand.value == Value::Fixed {
                    Value::Fixed
                } else {
                    arithmetic::unary(operator, &operand.value, promoted)
                };
                Operand::new(promoted.map_or_else(|| self.without_number(&operand.of), Type::Number), value)
            }
        }
    }

    /// The result's type where an operand is no plain number.
    fn without_number(&self, of: &Type) -> Type {
        match of.bare() {
            Type::Enum(_) | Type::SomeInteger => Type::SomeInteger,
            _ => Type::Unknown,
        }
    }

    pub(super) fn binary(&mut self, at: At, operator: &'static str, left: &Expression, right: &Expression) -> Operand {
        match operator {
            "," => {
                self.evaluate_and_drop(left);
                return self.evaluate(right);
            }
            "&&" | "||" => return self.short_circuit(operator == "&&", left, right),
            _ => {}
        }
        let operands = [self.evaluate(left), self.evaluate(right)];
        if let Some(result) = self.overloaded(at, operator, &operands) {
            return result;
        }
        // As in `stream >> variable`.
        if operator == ">>" && !operands[0].of.is_plain() {
            self.let_escape(&operands);
        }
        self.built_in(operator, &operands[0], &operands[1])
    }

    fn built_in(&mut self, operator: &'static str, left: &Operand, right: &Operand) -> Operand {
        let meeting = meeting(operator, &left.of, &right.of);
        let pointer = [left, right].into_iter().find(|operand| operand.of.pointee().is_some());
        let is_offset = matches!(operator, "+" | "-") && left.of.pointee().is_some() != right.of.pointee().is_some();
        if let Some(pointer) = pointer.filter(|_| is_offset) {
            // It stays a pointer into the same memory.
            let value = match &pointer.value {
                Value::Varying(base) => {
                    let is_never_null =
                        [left, right].iter().any(|one| one.value.number().is_some_and(|offset| offset > 0));
                    let range = if is_never_null { Range { low: 1, ..base.range } } else { base.range };
                    Value::varying(digest(("offset", self.fresh())), base.sources, range)
                }
                _ => Value::Unknown,
            };
            return Operand::new(pointer.of.decayed(), value);
        }
        let are_plain = left.of.is_plain() && right.of.is_plain();
        self.effects += usize::from(!are_plain);
        let of = match meeting {
            _ if is_comparison(operator) && are_plain => Type::Number(Number::Bool),
            Some(number) if left.of.number().is_some() && right.of.number().is_some() => Type::Number(number),
            _ if [left, right]
                .iter()
                .all(|one| matches!(one.of.bare(), Type::Number(_) | Type::Enum(_) | Type::SomeInteger)) =>
            {
                meeting.filter(|number| number.is_real()).map_or(Type::SomeInteger, Type::Number)
            }
            _ => Type::Unknown,
        };
        Operand::new(of, arithmetic::binary(operator, &left.value, &right.value, meeting))
    }

    pub(super) fn assignment(
        &mut self,
        at: At,
        operator: &'static str,
        target: &Expression,
        value: &Expression,
    ) -> Operand {
        let (value, target) = match &value.kind {
            ExpressionKind::List(parts) => {
                let target = self.evaluate(target);
                (self.construct_from(at, &target.of.bare().clone(), parts), target)
            }
            _ => (self.evaluate(value), self.evaluate(target)),
        };
        let operands = [target, value];
        let overloaded = self.overloaded(at, operator, &operands);
        let [target, value] = operands;
        let result = match operator.strip_suffix('=').unwrap_or("") {
            _ if overloaded.is_some() => Operand::default(),
            "" => {
                self.note_conversion(at, &value.of, &target.of);
                value
            }
            operator => self.built_in(operator, &target, &value),
        };
        let value = self.converted(&result, &target.of).value;
        self.store(&target.place, value.clone());
        Operand { value, ..target }
    }

    pub(super) fn store(&mut self, place: &Place, value: Value) {
        self.effects += 1;
        match place {
            Place::Memory(sources) => self.stored = self.stored.with(*sources),
            place => self.variables.assign(place, value),
        }
    }

    /// The result of an operator that is a function. `None` if it is the language's own.
    pub(super) fn overloaded(&mut self, at: At, operator: &str, operands: &[Operand]) -> Option<Operand> {
        if !operands.iter().any(|operand| may_be_overloaded(&operand.of)) {
            return None;
        }
        let name = NamePart { text: format_smolstr!("operator{operator}"), at, arguments: None };
        let as_method = Given { arguments: Some(&operands[1..]), object: Some(&operands[0]) };
        let as_function = Given { arguments: Some(operands), object: None };
        let mut methods = self.operator_methods(&name, as_method, operands);
        let functions = if matches!(operator, "=" | "[]" | "->") {
            Some(Vec::new())
        } else {
            self.operator_functions(&name, operands)
        };
        match functions {
            Some(functions) if functions.is_empty() && methods.is_empty() => {}
            Some(functions) if functions.is_empty() => return Some(self.invoke_all(at, methods, as_method, false)),
            Some(functions) if methods.is_empty() => return Some(self.invoke_all(at, functions, as_function, false)),
            // We do not weigh a method against a function.
            rivals => {
                let mut functions = rivals.unwrap_or_default();
                methods.iter_mut().chain(&mut functions).for_each(|target| target.certainty = Certainty::Maybe);
                self.invoke_all(at, methods, as_method, false);
                self.invoke_all(at, functions, as_function, false);
                return Some(self.unknown_operator(operands));
            }
        }
        if operator != "=" && operands.iter().all(|operand| is_narrow_float(&operand.of)) {
            let outside = OutsideName { name: name.text, arguments: Some(operands.to_vec()), ..OutsideName::default() };
            self.note(at, Subject::Outside(outside), false);
            // Where the toolkit lacks the operator, a conversion may stand in for it and give another type.
            let is_kept = !is_comparison(operator) && !operands[0].of.is_toolkit("__nv_bfloat16");
            return Some(Operand::of_type(if is_kept { operands[0].of.bare().clone() } else { Type::Unknown }));
        }
        operands
            .iter()
            .any(|operand| matches!(operand.of.bare(), Type::Class(_)))
            .then(|| self.unknown_operator(operands))
    }

    fn operator_methods(&mut self, name: &NamePart, given: Given, operands: &[Operand]) -> Vec<Target> {
        let Type::Class(_) = operands[0].of.bare() else { return Vec::new() };
        let Some(Meaning::Functions(methods)) = self.member_of(&operands[0].of, &name.text, None) else {
            return Vec::new();
        };
        let mut targets = self.choose(&methods, given);
        // A copy is often assigned by an operator that nobody wrote.
        let may_be_copy =
            name.text == "operator=" && operands[0].of.bare().is_same(operands[1].of.bare()) != Some(false);
        if may_be_copy {
            targets.iter_mut().for_each(|target| target.certainty = Certainty::Maybe);
        }
        targets
    }

    /// `None` if we cannot tell which there are.
    fn operator_functions(&mut self, name: &NamePart, operands: &[Operand]) -> Option<Vec<Target>> {
        let mut overloads = self.found_by_arguments(&name.text, operands);
        match self.rehearse(|walker| walker.meaning(&Name::plain(name.clone()))) {
            Meaning::Functions(visible) => {
                overloads.extend(visible.overloads.iter().filter(|found| found.scope.class.is_none()).cloned());
            }
            Meaning::Unknown => return None,
            _ => {}
        }
        let given = Given { arguments: Some(operands), object: None };
        Some(self.choose(&Functions { overloads, arguments: None }, given))
    }

    fn unknown_operator(&mut self, operands: &[Operand]) -> Operand {
        self.let_escape(operands);
        Operand::default()
    }

    /// `&&` if `is_and`, or else `||`.
    fn short_circuit(&mut self, is_and: bool, left: &Expression, right: &Expression) -> Operand {
        let left = self.condition(left);
        let first = self.frame.flow.decide(&left);
        let (mut second, mut right_value) = (first.clone(), Value::Unknown);
        self.branch(&first, false, |walker, is_then| {
            if is_then == is_and {
                right_value = walker.condition(right);
                second = walker.frame.flow.decide(&right_value);
            }
        });
        // `a || b` is `!(!a && !b)`.
        let (first, second) = if is_and { (first, second) } else { (first.negated(), second.negated()) };
        let both = first.and(&second);
        let decision = if is_and { both } else { both.negated() };
        let is_constant = left.is_constant() || right_value.is_constant();
        Operand::truth(match decision.then.kept {
            _ if decision.is_open() => arithmetic::condition(decision.into_outcomes()),
            truth
                if truth == !decision.otherwise.kept
                    && (is_constant || truth == Certainty::Yes || truth == Certainty::No) =>
            {
                Value::integer(truth > Certainty::Maybe).at_most(truth.max(!truth))
            }
            _ => Value::Unknown,
        })
    }

    pub(super) fn conditional(&mut self, condition: &Expression, then: &Expression, otherwise: &Expression) -> Operand {
        let condition = self.condition(condition);
        let decision = self.frame.flow.decide(&condition);
        let (mut first, mut second) = (Operand::default(), Operand::default());
        self.branch(&decision, false, |walker, is_then| match is_then {
            true => first = walker.evaluate(then),
            false => second = walker.evaluate(otherwise),
        });
        let of = match (first.of.number(), second.of.number()) {
            _ if first.of.bare().is_same(second.of.bare()) == Some(true) => first.of.blurred(),
            (Some(first), Some(second)) => Type::Number(first.common(second)),
            _ => Type::Unknown,
        };
        let value = match (decision.then.kept, decision.otherwise.kept) {
            (kept, other) if other <= Certainty::Unlikely => first.value.at_most(kept),
            (other, kept) if other <= Certainty::Unlikely => second.value.at_most(kept),
            _ => first.value.join(&second.value),
        };
        let place = Place::Within([first.place.slots(), second.place.slots()].concat().into());
        Operand { value: of.number().map_or(value.clone(), |number| value.converted_to(number)), of, place }
    }

    /// The value of an expression that is taken for true or false.
    pub(super) fn condition(&mut self, expression: &Expression) -> Value {
        let operand = self.evaluate(expression);
        match operand.of.bare() {
            Type::Standard(standard) => standard.value().unwrap_or_default().value,
            // Its conversion may give anything.
            Type::Class(_) => Value::Unknown,
            _ => operand.value,
        }
    }
}
