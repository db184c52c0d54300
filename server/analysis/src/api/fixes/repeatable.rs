//! Whether an expression can be evaluated twice with no one the wiser.

use std::ops::Range;
use std::rc::Rc;

use cuda_lsp_model::api::{Entry, Shape};
use cuda_lsp_syntax::TokenKind;
use cuda_lsp_syntax::cuda::{Code, DeclarationKind, Program, Type};
use rustc_hash::FxHashSet;

/// On numbers and raw pointers, none of them has an effect.
const OPERATORS: &str = ") [ ] . -> :: + - * / % & | ^ ~ ! < > <= >= == != && || ? :";
/// More names than this behind an expression's types are not followed.
const MOST_NAMES: usize = 200;

/// True only for arithmetic on numbers that are read from variables, members and arrays, none of them volatile.
/// A class may overload any operator, and converts to a number through a function.
pub(super) fn is_repeatable(program: &Program, expression: Range<usize>) -> bool {
    let code = &program.code;
    let is_harmless = |at: usize| match (code.tokens[at].kind, code.text(at)) {
        (TokenKind::Number, literal) => !literal.contains('_'),
        (TokenKind::Name, name) => is_number_keyword(name) || is_built_in_operand(program, at),
        (_, "]") => is_built_in_operand(program, at),
        (_, "(") => at == expression.start || !opens_a_call(code, at),
        (_, operator) => OPERATORS.split(' ').any(|known| known == operator),
    };
    expression.clone().all(is_harmless) && !may_be_volatile(program, expression)
}

fn is_number_keyword(name: &str) -> bool {
    matches!(name, "int" | "unsigned" | "signed" | "long" | "short" | "static_cast")
}

fn opens_a_call(code: &Code, open: usize) -> bool {
    match code.before(open) {
        // `(int)(x)` and `static_cast<int>(x)`.
        ")" => !is_number_keyword(code.before(open - 1)),
        ">" => code.angle_start(open - 1).is_none_or(|angle| code.before(angle) != "static_cast"),
        "]" => true,
        name => code.is_name(open - 1) && !is_number_keyword(name),
    }
}

/// Whether what is done with the name, member or element that ends at `last` is done by the language itself.
fn is_built_in_operand(program: &Program, last: usize) -> bool {
    let code = &program.code;
    let next = code.text(last + 1);
    if matches!(next, "." | "::") {
        return true;
    }
    let Some(first) = code.postfix_start(last + 1) else { return false };
    let Some(found) = program.type_of(code, first..last + 1) else {
        let declared = program.resolve(code, code.text(last), last);
        let is_parameter = declared.iter().any(|found| found.declaration.kind == DeclarationKind::TemplateParameter);
        return first == last && is_parameter && !matches!(next, "->" | "[" | ")");
    };
    match next {
        "->" | "[" => found.indirections > 0,
        _ if found.indirections == 1 && code.before(first) == "*" => {
            is_number(program, Type { indirections: 0, ..found })
        }
        _ => is_number(program, found),
    }
}

fn is_number(program: &Program, of: Type) -> bool {
    let shape = program.unit.index.get(&of.name).and_then(Entry::shape);
    of.is_number() || of.indirections == 0 && matches!(shape, Some(Shape::Number))
}

/// Looks for the word in the declaration of each name, and of the names in that.
fn may_be_volatile(program: &Program, expression: Range<usize>) -> bool {
    let mut pending: Vec<(Rc<Code>, Range<usize>)> = vec![(program.code.clone(), expression)];
    let mut seen = FxHashSet::default();
    while let Some((code, tokens)) = pending.pop() {
        for at in tokens.filter(|at| code.is_name(*at)) {
            let name = code.text(at);
            if name == "volatile" || seen.len() > MOST_NAMES {
                return true;
            }
            if !seen.insert(name.to_owned()) {
                continue;
            }
            let is_in_a_scope = code.is_member_access(at) || code.before(at) == "::";
            let declared =
                if is_in_a_scope { program.declared(name).to_vec() } else { program.resolve(&code, name, at) };
            for found in declared {
                let declaration = &found.declaration;
                pending.push((found.code.clone(), declaration.start..declaration.name));
                pending.push((found.code.clone(), declaration.type_name.clone()));
                if found.code.text(declaration.type_name.start) == "auto" {
                    pending.extend(declaration.initializer(&found.code).map(|value| (found.code.clone(), value)));
                }
            }
        }
    }
    false
}
