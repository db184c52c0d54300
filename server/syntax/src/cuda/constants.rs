//! Folds integer constants and `dim3` values. A variable counts only if nothing can have changed it.

use std::rc::Rc;

use super::{Code, DeclarationKind, Declared, Expression, Program, Tokens};
use crate::preprocess::{exact_operation, parse_integer};

/// How many names one constant may pass through, in all.
const MOST_NAMES: u32 = 200;

struct Folder<'a> {
    program: &'a Program<'a>,
    names_left: u32,
}

type Site<'a> = (&'a Rc<Code>, usize);

impl Program<'_> {
    pub fn constant(&self, code: &Rc<Code>, expression: Tokens) -> Option<i64> {
        let mut folder = Folder { program: self, names_left: MOST_NAMES };
        folder.integer(&code.expression(expression.clone()), (code, expression.start))
    }

    /// Each of x, y and z that is known.
    pub fn dimensions(&self, code: &Rc<Code>, expression: Tokens) -> [Option<i64>; 3] {
        let mut folder = Folder { program: self, names_left: MOST_NAMES };
        folder.dimensions(&code.expression(expression.clone()), (code, expression.start)).unwrap_or_default()
    }
}

fn size_of(type_name: &str) -> Option<i64> {
    Some(match type_name.trim_start_matches("unsigned ").trim_start_matches("signed ") {
        "char" | "bool" | "int8_t" | "uint8_t" => 1,
        "short" | "int16_t" | "uint16_t" | "half" | "__half" | "__nv_bfloat16" | "nv_bfloat16" => 2,
        "int" | "unsigned" | "float" | "int32_t" | "uint32_t" | "half2" | "__half2" => 4,
        "double" | "long long" | "int64_t" | "uint64_t" | "size_t" | "float2" | "int2" | "uint2" => 8,
        "float4" | "int4" | "uint4" | "double2" => 16,
        _ => return None,
    })
}

/// Whether a type holds every value that a launch can ask for.
fn is_wide_integer(type_name: &str) -> bool {
    const WORDS: &str = "int unsigned long size_t int32_t uint32_t int64_t uint64_t uint auto bool std :: const";
    type_name.split(' ').all(|word| WORDS.split(' ').any(|known| known == word))
}

impl Folder<'_> {
    fn integer(&mut self, expression: &Expression, site: Site) -> Option<i64> {
        match expression {
            Expression::Number(literal) => parse_integer(literal),
            Expression::Name(name) => {
                let found = self.variable(name, site)?;
                let (code, declaration) = (&found.code, &found.declaration);
                let is_integer = is_wide_integer(&code.spelling(declaration.type_name.clone()));
                let value = declaration.initializer(code).filter(|_| is_integer || declaration.type_name.is_empty())?;
                self.integer(&code.expression(value), (code, declaration.name))
                    .filter(|value| i32::try_from(*value).is_ok())
            }
            Expression::Member(object, axis) => self.dimensions(object, site)?["xyz".find(axis.as_str())?],
            Expression::List(items) if items.len() == 1 => self.integer(&items[0], site),
            Expression::Cast(target, value) if is_wide_integer(target) => self.integer(value, site),
            Expression::Call(callee, arguments) => match (&**callee, &arguments[..]) {
                (Expression::Name(name) | Expression::Qualified(name), [left, right])
                    if name == "min" || name == "max" =>
                {
                    let (left, right) = (self.integer(left, site)?, self.integer(right, site)?);
                    Some(if name == "min" { left.min(right) } else { left.max(right) })
                }
                (Expression::Name(name), [value]) if is_wide_integer(name) => self.integer(value, site),
                _ => None,
            },
            Expression::Unary(operator, operand) => match operator.as_str() {
                "-" => self.integer(operand, site)?.checked_neg(),
                "!" => Some((self.integer(operand, site)? == 0).into()),
                _ => None,
            },
            Expression::Binary(left, operator, right) => {
                exact_operation(self.integer(left, site)?, operator, self.integer(right, site)?)
            }
            Expression::Choice(parts) => {
                let chosen = if self.integer(&parts[0], site)? != 0 { 1 } else { 2 };
                self.integer(&parts[chosen], site)
            }
            Expression::SizeOf(name) => {
                let is_variable = |found: &Declared| found.declaration.kind == DeclarationKind::Value;
                let is_variable = self.program.resolve(site.0, name, site.1).iter().any(is_variable);
                let named = self.program.type_named(site.0, name, site.1).filter(|_| !is_variable)?;
                if named.indirections > 0 { None } else { size_of(&named.name) }
            }
            _ => None,
        }
    }

    fn dimensions(&mut self, expression: &Expression, site: Site) -> Option<[Option<i64>; 3]> {
        let mut of = |axes: &[Expression], site: Site| match axes {
            [only] => self.dimensions(only, site),
            _ => Some([0, 1, 2].map(|axis| axes.get(axis).map_or(Some(1), |value| self.integer(value, site)))),
        };
        match expression {
            Expression::List(axes) => of(axes, site),
            Expression::Call(callee, axes) if **callee == Expression::Name("dim3".into()) => of(axes, site),
            Expression::Name(name) => {
                let found = self.variable(name, site)?;
                let (code, declaration) = (&found.code, &found.declaration);
                if !matches!(code.text(declaration.type_name.start), "dim3" | "auto") {
                    return Some([Some(self.integer(expression, site)?), Some(1), Some(1)]);
                }
                let value =
                    declaration.initializer(code).filter(|value| code.is_uniform(value.clone(), declaration.name))?;
                let value = match code.text(declaration.name + 1) {
                    "(" => Expression::List(
                        code.split(code.inside(value.start)).into_iter().map(|axis| code.expression(axis)).collect(),
                    ),
                    _ => code.expression(value),
                };
                self.dimensions(&value, (code, declaration.name))
            }
            _ => Some([Some(self.integer(expression, site)?), Some(1), Some(1)]),
        }
    }

    fn variable(&mut self, name: &str, (code, at): Site) -> Option<Declared> {
        self.names_left = self.names_left.checked_sub(1)?;
        let [found] = <[Declared; 1]>::try_from(self.program.resolve(code, name, at)).ok()?;
        let declaration = &found.declaration;
        let is_parameter = found.code.parent(declaration.name).is_some_and(|open| found.code.text(open) == "(");
        let is_const = declaration.says(&found.code, "const") || declaration.says(&found.code, "constexpr");
        let is_fixed = match declaration.kind {
            DeclarationKind::Enumerator => true,
            DeclarationKind::Value if is_parameter || declaration.indirections > 0 => false,
            DeclarationKind::Value if found.is_member() => is_const && declaration.says(&found.code, "static"),
            DeclarationKind::Value => is_const || declaration.is_local && !may_change(&found),
            _ => false,
        };
        is_fixed.then_some(found)
    }
}

/// Whether any mention of a local variable writes it, takes its address or hands it to a function.
fn may_change(variable: &Declared) -> bool {
    let (code, declaration) = (&variable.code, &variable.declaration);
    let name = code.text(declaration.name);
    let changes = |at: usize| {
        let end = if code.text(at + 1) == "." { at + 3 } else { at + 1 };
        let after = code.text(end);
        let is_written =
            after.ends_with('=') && !matches!(after, "==" | "!=" | "<=" | ">=") || matches!(after, "++" | "--");
        let callee = code.parent(at).filter(|open| code.text(*open) == "(").map(|open| open.wrapping_sub(1));
        let takes_copy = |callee: usize| {
            let name = code.text(callee);
            matches!(name, "dim3" | ">>>" | "printf" | "min" | "max" | "if")
                || name.starts_with("cuda")
                || code.declaration_at(callee).is_some_and(|found| code.text(found.type_name.start) == "dim3")
        };
        let is_argument = matches!(code.before(at), "(" | ",") && matches!(after, ")" | ",");
        let is_aliased = code.before(at) == "=" && code.text(at.wrapping_sub(3)) == "&";
        is_written
            || is_aliased
            || matches!(code.before(at), "&" | "++" | "--" | ">>")
            || is_argument && callee.is_some_and(|callee| !takes_copy(callee))
    };
    let scope = declaration.name + 1..declaration.scope.end.min(code.tokens.len());
    scope.len() > 20_000 || scope.filter(|at| code.text(*at) == name && !code.is_member_access(*at)).any(changes)
}
