//! Names that the project does not declare: the toolkit's, the standard library's, and those of headers not read.

use std::rc::Rc;

use cuda_lsp_model::api::{Kind, Shape};
use cuda_lsp_model::{Certainty, device};
use cuda_lsp_syntax::cuda::ast::{Expression, NamePart};
use smol_str::{SmolStr, format_smolstr};

use super::calls::Arguments;
use super::fragments::fragment;
use super::walker::Walker;
use crate::entities::{Argument, Meaning, Operand, Type};
use crate::library_names::{never_returns, parsed_number};
use crate::numbers::Range;
use crate::sighting::{OutsideName, Side, Subject, WrittenArgument};
use crate::values::Value;
use crate::{standard, toolkit};

/// The most that x, y and z of a block and of a grid can be.
const BLOCK: [i128; 3] = [1024, 1024, 64];
const GRID: [i128; 3] = [i32::MAX as i128, 65_535, 65_535];

impl Walker<'_> {
    fn is_watched(&self, name: &str) -> bool {
        self.index().get(name).is_some() || !device::overloads(name).is_empty()
    }

    fn sighted(&self, name: &SmolStr, part: &NamePart, template_arguments: Vec<Argument>) -> OutsideName {
        let code = &self.frame.text.excerpt.code;
        let is_through_using = *name != part.text && code.before(self.frame.text.token(part.at)) != "::";
        OutsideName { name: name.clone(), template_arguments, is_through_using, ..OutsideName::default() }
    }

    /// Notes the name, and gives its meaning if we model it.
    pub(super) fn outside_meaning(&mut self, name: SmolStr, part: &NamePart, arguments: Vec<Argument>) -> Meaning {
        if name == toolkit::FRAGMENT {
            return Meaning::Type(self.named_type(part.at, fragment(arguments)));
        }
        let in_std = standard::unqualified(&name);
        let modelled = in_std.and_then(|name| standard::meaning(name, &arguments));
        if self.is_watched(&name) {
            let is_dependent =
                arguments.iter().any(|argument| !argument.fingerprint().is_exact) && device::overloads(&name).len() > 1;
            let sighted = self.sighted(&name, part, arguments);
            self.note(part.at, Subject::Outside(sighted), is_dependent);
        }
        let as_type = || toolkit::type_named(self.index(), in_std.filter(|name| name.ends_with("_t")).unwrap_or(&name));
        match modelled {
            Some(meaning) => meaning,
            None if toolkit::is_fragment_tag(&name) => Meaning::Type(Type::Toolkit(part.text.clone())),
            None => as_type().map_or(Meaning::Outside(name), Meaning::Type),
        }
    }

    /// What follows one of the toolkit's types after `.` or `::`. `None` if the type certainly has no such member.
    pub(super) fn toolkit_member(&self, record: &str, name: &str) -> Option<Meaning> {
        let field = format_smolstr!("{record}.{name}");
        match self.index().get(record).and_then(|entry| entry.shape()) {
            Some(Shape::Enum) => Some(Meaning::Outside(name.into())),
            Some(Shape::Record(_)) if self.index().get(&field).is_none() && toolkit::size_of(record).is_none() => None,
            _ => Some(Meaning::Field(field)),
        }
    }

    pub(super) fn outside_value(&mut self, name: &str) -> Operand {
        let axes = |most: [i128; 3], is_size: bool| {
            let range =
                |most: i128| if is_size { Range { low: 1, high: most } } else { Range { low: 0, high: most - 1 } };
            let value = Value::Triple(Rc::new([0, 1, 2].map(|axis| Value::input((name, axis), range(most[axis])))));
            Operand::new(Type::Toolkit("uint3".into()).constant(), value)
        };
        let block = BLOCK.map(|most| most.min(self.most_threads.filter(|threads| *threads > 0).unwrap_or(most)));
        let version = |number: Option<i64>| Operand::new(Type::INT, number.map(Value::integer).unwrap_or_default());
        match name {
            "threadIdx" => axes(block, false),
            "blockDim" => axes(block, true),
            "blockIdx" => axes(GRID, false),
            "gridDim" => axes(GRID, true),
            "warpSize" => Operand::of_type(Type::INT.constant()),
            "__CUDA_ARCH__" => version(self.view.answer(|cell| cell.arch.map(|arch| arch.macro_value()))),
            "CUDART_VERSION" | "CUDA_VERSION" => version(Some(self.view.answer(|cell| cell.release.macro_value()))),
            "__CUDACC_VER_MAJOR__" => version(Some(self.view.answer(|cell| cell.release.major.into()))),
            "__CUDACC_VER_MINOR__" => version(Some(self.view.answer(|cell| cell.release.minor.into()))),
            "cudaCpuDeviceId" | "cudaInvalidDeviceId" | "CU_DEVICE_CPU" | "CU_DEVICE_INVALID" => {
                Operand::of_type(Type::INT)
            }
            _ if self.index().get(name).is_some_and(|entry| entry.kind == Kind::Enumerator) => {
                Operand::of_type(Type::SomeInteger)
            }
            _ => Operand::default(),
        }
    }

    pub(super) fn call_outside(
        &mut self,
        part: &NamePart,
        name: SmolStr,
        template_arguments: Vec<Argument>,
        written: &[Expression],
        arguments: Arguments,
    ) -> Operand {
        let operands = &arguments.operands;
        let made = standard::unqualified(&name).and_then(|name| standard::made_by(name, &template_arguments));
        if self.is_watched(&name) {
            let written_argument = |(expression, is_repeatable): (&Expression, &bool)| WrittenArgument {
                tokens: self.frame.text.token(expression.tokens[0])..self.frame.text.token(expression.tokens[1]) + 1,
                is_repeatable: *is_repeatable,
            };
            let sighted = OutsideName {
                arguments: arguments.counted().map(<[Operand]>::to_vec),
                written: written.iter().zip(&arguments.are_repeatable).map(written_argument).collect(),
                ..self.sighted(&name, part, template_arguments)
            };
            // Only an unqualified call waits for its template's arguments, since these may bring in further functions.
            let is_dependent = arguments.is_open || operands.iter().any(|operand| operand.of.is_partly_unknown());
            self.note(part.at, Subject::Outside(sighted), is_dependent);
        }
        self.note_runtime_call(part.at, &name, written, operands);
        if never_returns(&name) {
            self.leave_unless(Certainty::No);
        } else if let ("assert" | "__builtin_assume" | "__assume", [claim]) = (name.as_str(), &operands[..]) {
            self.frame.flow.doubt(&claim.value);
            if claim.value.number() == Some(0) {
                self.leave_unless(Certainty::Maybe);
            }
        }
        if !toolkit::takes_copies(self.index(), &name) {
            self.call_unknown(part, &arguments);
        } else if name.ends_with("memset") || name.ends_with("memcpy") {
            self.let_store_through(operands.get(..1).unwrap_or_default());
        }
        made.map(Operand::of_type).unwrap_or_else(|| self.outside_result(&name, operands))
    }

    fn outside_result(&mut self, name: &str, arguments: &[Operand]) -> Operand {
        let of = parsed_number(name).map_or_else(|| toolkit::result_type(self.index(), name), Type::Number);
        match (standard::unqualified(name).unwrap_or(name), arguments) {
            (function @ ("min" | "max"), [left, right]) => {
                let Some(number) = left.of.number().zip(right.of.number()).map(|(left, right)| left.common(right))
                else {
                    return Operand::default();
                };
                let value = match (left.value.converted_to(number), right.value.converted_to(number)) {
                    (Value::Integer(left), Value::Integer(right)) => {
                        let chosen = if (left.number < right.number) == (function == "min") { left } else { right };
                        Value::integer(chosen.number).at_most(left.certainty.min(right.certainty))
                    }
                    _ => Value::Unknown,
                };
                Operand::new(Type::Number(number).blurred(), value)
            }
            ("move" | "forward", [operand]) => Operand::new(operand.of.blurred(), operand.value.clone()),
            _ if toolkit::gives_varying_result(name)
                && arguments.iter().any(|one| matches!(one.value, Value::Varying(_))) =>
            {
                self.fresh_input(of)
            }
            _ if self.frame.context.side == Side::Host && !name.contains("::") && self.index().get(name).is_some() => {
                self.fresh_input(of)
            }
            _ => Operand::of_type(of),
        }
    }
}
