//! The type and value of an expression.

use std::rc::Rc;

use cuda_lsp_model::Certainty;
use cuda_lsp_syntax::cuda::ast::{At, Expression, ExpressionKind as Kind, Name, TemplateArgument, TypeName};
use cuda_lsp_syntax::preprocess::parse_integer;

use super::walker::Walker;
use crate::entities::{Argument, Meaning, Operand, Place, Type};
use crate::numbers::Number;
use crate::sighting::Subject;
use crate::values::{Value, digest};

fn literal(text: &str) -> Operand {
    if let Some(number) = parse_integer(text) {
        return Operand::new(Type::Number(Number::of_literal(text, number.into())), Value::integer(number));
    }
    match text.to_ascii_lowercase() {
        // An integer that is too large for us.
        lower if lower.starts_with("0x") || !lower.contains(['.', 'e']) => Operand::of_type(Type::SomeInteger),
        lower if lower.ends_with('f') => Operand::new(Type::Number(Number::Float), Value::Fixed),
        _ => Operand::new(Type::Number(Number::Double), Value::Fixed),
    }
}

/// Whether a name stands for several functions, or for a template without its arguments.
fn is_overload_set(of: &Type) -> bool {
    let Type::Functions(functions) = of.bare() else { return false };
    match &functions.overloads[..] {
        [only] => only.item.item().is_template && functions.arguments.is_none(),
        _ => true,
    }
}

impl Walker<'_> {
    pub(super) fn evaluate(&mut self, expression: &Expression) -> Operand {
        let mut operand = self.deeper(|walker| walker.evaluate_kind(expression));
        operand.value = operand.value.at_most(self.certainty_within_statement(expression.at));
        let is_read_of_volatile = operand.of.is_volatile();
        if is_read_of_volatile || operand.of.is_unknown() && !operand.value.is_constant() {
            self.effects += 1;
        }
        operand
    }

    pub(super) fn evaluate_all(&mut self, expressions: &[Expression]) -> Vec<Operand> {
        expressions.iter().map(|expression| self.evaluate(expression)).collect()
    }

    fn evaluate_kind(&mut self, expression: &Expression) -> Operand {
        let at = expression.at;
        match &expression.kind {
            Kind::Number(text) => literal(text),
            Kind::Bool(truth) => Operand::truth(Value::integer(*truth)),
            Kind::Null => Operand::new(Type::Null, Value::integer(0)),
            Kind::Text => Operand::new(Type::Number(Number::Char).constant().pointer(), Value::Fixed),
            Kind::This => {
                self.frame.this.clone().map(|this| Operand::new(this.of.pointer(), Value::Unknown)).unwrap_or_default()
            }
            Kind::Name(name) => {
                let meaning = self.meaning(name);
                if let Meaning::Functions(functions) = &meaning {
                    self.name_functions(functions, name.last.at);
                }
                let may_be_compared = self.may_be_compared(&name.last, &meaning);
                let operand = self.operand_of(meaning, name);
                if may_be_compared { Operand::default() } else { operand }
            }
            Kind::Parenthesized(inner) => self.evaluate(inner),
            Kind::Member { object, is_arrow, member } => {
                let object = self.object(object, *is_arrow);
                self.member(&object, member)
            }
            Kind::Index { object, indexes } => self.element(at, object, indexes),
            Kind::Call { callee, arguments } => self.call(callee, arguments, false),
            Kind::Launch { kernel, configuration, arguments } => self.launch(kernel, configuration, arguments),
            Kind::Cast { to, value } => self.cast(at, to, value),
            Kind::Construct { of, arguments } => {
                let of = self.type_of(of);
                self.construct_from(at, &of, arguments)
            }
            Kind::New { of, arguments } => self.allocate(at, of, arguments),
            Kind::Unary { operator, operand } => self.unary(at, operator, operand),
            Kind::Postfix { operator, operand } => self.postfix(at, operator, operand),
            Kind::OffsetOf { of, member } => {
                let object = Operand::of_type(self.type_of(of));
                self.member(&object, member);
                Operand::of_type(Type::Number(Number::UnsignedLong))
            }
            Kind::Binary { operator, left, right } => self.binary(at, operator, left, right),
            Kind::Assign { operator, target, value } => self.assignment(at, operator, target, value),
            Kind::Conditional { condition, then, otherwise } => self.conditional(condition, then, otherwise),
            Kind::SizeOf(subject) => self.size_of(subject),
            Kind::Lambda(lambda) => self.closure(lambda),
            Kind::Asm { is_volatile, outputs, inputs } => self.asm(expression, *is_volatile, outputs, inputs),
            Kind::Designated { value, .. } => self.unfollowed(std::slice::from_ref(value)),
            Kind::List(parts) | Kind::Other(parts) => self.unfollowed(parts),
            Kind::Expansion(parts) => self.perhaps(Certainty::Maybe, |walker| walker.unfollowed(parts)),
            Kind::Block(block) => {
                self.statement(block);
                Operand::default()
            }
        }
    }

    /// Expressions whose results go where we do not follow.
    fn unfollowed(&mut self, parts: &[Expression]) -> Operand {
        let operands = self.evaluate_all(parts);
        self.let_escape(&operands);
        Operand::default()
    }

    pub(super) fn let_escape(&mut self, operands: &[Operand]) {
        self.effects += 1;
        for operand in operands {
            operand.place.slots().iter().for_each(|slot| self.variables.escape(*slot));
            if let (Place::Memory(sources), false) = (&operand.place, operand.of.is_const()) {
                self.stored = self.stored.with(*sources);
            }
        }
    }

    /// What a name gives where a value is wanted.
    pub(super) fn operand_of(&mut self, meaning: Meaning, name: &Name) -> Operand {
        match meaning {
            Meaning::Variable(slot) => self.variables.read(slot),
            Meaning::Value(operand) => operand,
            Meaning::Functions(functions) => Operand::new(Type::Functions(functions), Value::Fixed),
            Meaning::Member(_) | Meaning::Field(_) => {
                let this = self.frame.this.clone().unwrap_or_default();
                self.member_operand(&this, meaning, &name.last)
            }
            Meaning::Outside(name) => self.outside_value(&name),
            Meaning::Unknown | Meaning::Type(_) | Meaning::Namespace(_) => Operand::default(),
        }
    }

    /// An operand as a value of another type.
    pub(super) fn converted(&self, operand: &Operand, to: &Type) -> Operand {
        let value = match (to.bare(), &operand.value) {
            (Type::Number(number), value) => value.converted_to(*number),
            (Type::Toolkit(name), Value::Triple(_)) if name == "dim3" || name == "uint3" => operand.value.clone(),
            (Type::Toolkit(name), single) if name == "dim3" && operand.of.is_plain() => {
                Value::Triple(Rc::new([single.converted_to(Number::UnsignedInt), Value::integer(1), Value::integer(1)]))
            }
            (Type::Enum(_) | Type::SomeInteger | Type::Pointer(_), value) => value.clone(),
            (Type::Functions(_), Value::Fixed) => Value::Fixed,
            // A copy of an object is as little known to the compiler as the object. A constructor may make anything of it.
            (Type::Class(_), value @ Value::Varying(_)) if to.bare().is_same(operand.of.bare()) == Some(true) => {
                value.clone()
            }
            (Type::Toolkit(_), value @ Value::Varying(_)) => value.clone(),
            _ => Value::Unknown,
        };
        Operand::new(to.clone(), value)
    }

    fn cast(&mut self, at: At, to: &TypeName, value: &Expression) -> Operand {
        let to = self.type_of(to);
        if matches!(to, Type::Void) {
            self.evaluate_and_drop(value);
            return Operand::of_type(to);
        }
        let operand = self.evaluate(value);
        let operand = self.through_conversion(at, operand, &to);
        match to.bare() {
            // Also `(a) & b`, which the grammar takes for a cast.
            Type::Unknown => {
                self.let_escape(&[operand]);
                Operand::default()
            }
            _ if matches!(to, Type::Reference(_)) => {
                Operand { of: to.referent().clone(), value: Value::Unknown, place: operand.place.part() }
            }
            // The type of a pointer to a function picks one of several, and we do not follow that.
            Type::Pointer(pointee) if pointee.is_unknown() && is_overload_set(&operand.of) => Operand::default(),
            // So that a kernel is still known as `(void *) kernel`.
            Type::Pointer(_) if matches!(operand.of.bare(), Type::Functions(_)) => operand,
            Type::Class(_) => self.construct(at, &to, Some(vec![operand])),
            _ => {
                self.effects += usize::from(!operand.of.is_plain());
                self.converted(&operand, &to)
            }
        }
    }

    fn size_of(&mut self, subject: &TemplateArgument) -> Operand {
        let of = match subject {
            TemplateArgument::Value(expression) => match &expression.without_parentheses().kind {
                Kind::Name(name) => {
                    self.type_or_value(&TemplateArgument::Type(TypeName::Named(name.clone()))).measured_type()
                }
                _ => self.unevaluated(expression).of,
            },
            written => self.type_or_value(written).measured_type(),
        };
        Operand::new(Type::Number(Number::UnsignedLong), of.size().map(Value::integer).unwrap_or_default())
    }

    /// For an expression that stands as a statement.
    pub(super) fn evaluate_and_drop(&mut self, expression: &Expression) {
        match &expression.without_parentheses().kind {
            Kind::Call { callee, arguments } => drop(self.deeper(|walker| walker.call(callee, arguments, true))),
            _ => drop(self.evaluate(expression)),
        }
    }

    fn asm(
        &mut self,
        statement: &Expression,
        is_volatile: bool,
        outputs: &[Expression],
        inputs: &[Expression],
    ) -> Operand {
        self.evaluate_all(inputs);
        let results = self.evaluate_all(outputs);
        // The compiler drops a statement that is not volatile if nothing uses its results.
        let is_used = |(output, result): (&Expression, &Operand)| {
            matches!(result.place, Place::Memory(_)) || self.is_read_after(output, statement)
        };
        let is_kept = is_volatile || outputs.is_empty() || outputs.iter().zip(&results).any(is_used);
        let reached = self.frame.flow.reached;
        self.frame.flow.reached = reached.min(if is_kept { Certainty::Yes } else { Certainty::Maybe });
        self.note(statement.at, Subject::Asm, false);
        self.frame.flow.reached = reached;
        for result in results {
            let value = Value::input(digest(("asm", self.fresh())), result.of.range());
            self.store(&result.place, value);
        }
        Operand::default()
    }

    /// Whether the variable behind an output of `asm` is seen again, by the function or by a caller that wants it.
    fn is_read_after(&self, output: &Expression, statement: &Expression) -> bool {
        let text = &self.frame.text;
        let code = &text.excerpt.code;
        let is_variable = |at: &usize| code.is_name(*at) && self.frame.locals.get(code.text(*at)).is_some();
        let Some(variable) = (text.token(output.tokens[0])..=text.token(output.tokens[1])).find(is_variable) else {
            return true;
        };
        if matches!(self.frame.locals.get(code.text(variable)), Some(Meaning::Variable(slot)) if matches!(self.variables.type_of(*slot), Type::Reference(_) | Type::Pointer(_)))
        {
            return true;
        }
        let mut later = text.token(statement.tokens[1])..self.frame.end;
        later.any(|at| {
            code.text(at) == code.text(variable) && !(self.frame.is_result_dropped && code.before(at) == "return")
        })
    }
}

impl Argument {
    /// What `sizeof` measures.
    fn measured_type(&self) -> Type {
        if let Self::Value(operand) = self { operand.of.clone() } else { self.as_type() }
    }
}
