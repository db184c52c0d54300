//! `Row (*rows)[4];` declares `rows` if `Row` is a type. The grammar knows no types, and reads a call and an index.

use cuda_lsp_syntax::cuda::ast::{Expression, ExpressionKind, Name};

use super::walker::Walker;
use crate::entities::{Meaning, Type};
use crate::sighting::TypeUse;
use crate::values::Value;

/// The parts of an expression that has the shape of a declaration.
struct Disguised<'e> {
    /// `None` for one of the language's own types.
    of: Option<&'e Name>,
    name: &'e Name,
    initializer: Option<&'e Expression>,
}

fn plain_name(expression: &Expression) -> Option<&Name> {
    if let ExpressionKind::Name(name) = &expression.kind { Some(name) } else { None }
}

/// The name in `*name`, `**name` or `&name`.
fn indirect_name(declarator: &Expression) -> Option<&Name> {
    let ExpressionKind::Unary { operator: "*" | "&", operand } = &declarator.kind else { return None };
    plain_name(operand).or_else(|| indirect_name(operand))
}

impl<'e> Disguised<'e> {
    fn of(statement: &'e Expression) -> Option<Self> {
        let (mut declarator, initializer) = match &statement.kind {
            ExpressionKind::Assign { operator: "=", target, value } => (&**target, Some(&**value)),
            _ => (statement, None),
        };
        let (of, arguments) = loop {
            match &declarator.kind {
                ExpressionKind::Call { callee, arguments } if let Some(of) = plain_name(callee) => {
                    break (Some(of), arguments);
                }
                ExpressionKind::Construct { arguments, .. } if initializer.is_some() => break (None, arguments),
                ExpressionKind::Call { callee: inner, .. } | ExpressionKind::Index { object: inner, .. } => {
                    declarator = inner;
                }
                _ => return None,
            }
        };
        let [inner] = &arguments[..] else { return None };
        // Without an initializer, `f(x);` is far too common a call to look its name up twice.
        let name = indirect_name(inner).or_else(|| initializer.and(plain_name(inner)))?;
        Some(Self { of, name, initializer })
    }
}

impl Walker<'_> {
    /// False if the statement is the expression that it seems to be. The type that it declares is not worked out.
    pub(super) fn declare_disguised(&mut self, statement: &Expression) -> bool {
        let Some(Disguised { of, name, initializer }) = Disguised::of(statement) else { return false };
        if let Some(of) = of {
            if !matches!(self.rehearse(|walker| walker.meaning(of)), Meaning::Type(_)) {
                return false;
            }
            self.using_type_as(TypeUse::Indirect, |walker| walker.meaning(of));
        }
        if let Some(initializer) = initializer {
            let operand = self.evaluate(initializer);
            self.let_escape(&[operand]);
        }
        let slot = self.variables.declare(Type::Unknown, Value::Unknown);
        self.variables.escape(slot);
        self.declare_local(&name.last, Meaning::Variable(slot));
        true
    }
}
