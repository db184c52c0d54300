//! The type of an expression, as far as declarations and the API index tell it.

use std::rc::Rc;

use cuda_lsp_model::api::{Entry, Kind, Shape};

use super::declarations::is_specifier;
use super::{Code, DeclarationKind, Declared, Expression, Program, Tokens};

/// How many declarations one question may pass through.
const MOST_STEPS: u8 = 12;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Type {
    /// Without qualifiers, and with aliases followed.
    pub name: String,
    pub indirections: u8,
}

impl Type {
    fn plain(name: &str) -> Self {
        Self { name: name.to_owned(), indirections: 0 }
    }

    fn pointed_to(self, times: u8) -> Self {
        Self { indirections: self.indirections.saturating_add(times), ..self }
    }

    fn element(self) -> Option<Self> {
        Some(Self { indirections: self.indirections.checked_sub(1)?, ..self })
    }

    pub fn is_number(&self) -> bool {
        const WORDS: &str =
            "int unsigned signed long short char bool float double size_t int32_t uint32_t int64_t uint64_t";
        self.indirections == 0 && self.name.split(' ').all(|word| WORDS.split(' ').any(|known| known == word))
    }
}

/// A question asked at one token.
#[derive(Clone, Copy)]
struct Query<'a> {
    program: &'a Program<'a>,
    code: &'a Rc<Code>,
    at: usize,
    steps: u8,
}

/// The one answer that all candidates give.
fn agreed(mut answers: impl Iterator<Item = Option<Type>>) -> Option<Type> {
    let first = answers.next()??;
    answers.enumerate().all(|(count, other)| count < 3 && other.as_ref() == Some(&first)).then_some(first)
}

impl Program<'_> {
    pub fn type_of(&self, code: &Rc<Code>, expression: Tokens) -> Option<Type> {
        Query { program: self, code, at: expression.start, steps: 0 }.of(&code.expression(expression))
    }

    /// The type that `spelling` names at the token `at`.
    pub fn type_named(&self, code: &Rc<Code>, spelling: &str, at: usize) -> Option<Type> {
        Query { program: self, code, at, steps: 0 }.spelled(spelling)
    }

    /// The type of what stands before the `.` or `->` of `member`, or of the object that `.member =` initialises.
    pub fn receiver_type(&self, code: &Rc<Code>, member: usize) -> Option<Type> {
        let dot = member.checked_sub(1)?;
        if matches!(code.before(dot), "{" | ",") {
            let open = code.parent(dot)?;
            let name = open.checked_sub(if code.before(open) == "=" { 2 } else { 1 })?;
            return match code.declaration_at(name) {
                Some(_) => self.type_of(code, name..name + 1),
                None => self.type_named(code, code.text(name), name),
            };
        }
        self.type_of(code, code.postfix_start(dot)?..dot)
    }
}

impl Code {
    /// Where the chain of calls, members and subscripts that ends before `end` starts.
    pub fn postfix_start(&self, mut end: usize) -> Option<usize> {
        for _ in 0..64 {
            let last = end.checked_sub(1)?;
            if matches!(self.text(last), ")" | "]") {
                end = self.partner(last);
                let callee = self.angle_start(end.wrapping_sub(1)).unwrap_or(end);
                if self.is_name(callee.wrapping_sub(1)) && !super::declarations::starts_expression(self.before(callee))
                {
                    end = callee;
                } else if self.before(end) != "]" && !(self.before(end) == ")" && self.text(end) == "[") {
                    return Some(end);
                }
            } else if !self.is_name(last) {
                return None;
            } else if self.is_member_access(last) {
                end = last - 1;
            } else {
                return Some(self.path_start(last));
            }
        }
        None
    }
}

impl Query<'_> {
    fn of(self, expression: &Expression) -> Option<Type> {
        match expression {
            Expression::Number(literal) if crate::preprocess::parse_integer(literal).is_some() => {
                Some(Type::plain("int"))
            }
            Expression::Number(literal) => {
                Some(Type::plain(if literal.ends_with(['f', 'F']) { "float" } else { "double" }))
            }
            Expression::Name(name) if name == "this" => {
                Some(Type::plain(self.code.function_at(self.at)?.scope.last()?).pointed_to(1))
            }
            Expression::Name(name) => match &self.program.resolve(self.code, name, self.at)[..] {
                [] => self.of_api_name(name),
                found => self.of_all(found),
            },
            Expression::Qualified(name) => self.of_all(&self.program.declared(name)),
            Expression::Member(object, member) => self.member(&self.of(object)?, member),
            Expression::Element(array) => self.of(array)?.element(),
            Expression::Call(callee, _) => match &**callee {
                Expression::Member(object, method) if matches!(method.as_str(), "at" | "front" | "back" | "value") => {
                    self.of(object)?.element()
                }
                Expression::Name(name) if self.program.unit.index.get(name).is_some_and(|e| e.kind == Kind::Type) => {
                    self.spelled(name)
                }
                callee => self.of(callee),
            },
            Expression::Cast(target, _) => self.spelled(target),
            Expression::Unary(operator, operand) => match operator.as_str() {
                "&" => Some(self.of(operand)?.pointed_to(1)),
                "*" => self.of(operand)?.element(),
                "-" | "+" => self.of(operand),
                _ => None,
            },
            Expression::Binary(left, operator, right) if operator == "+" => {
                let left = self.of(left)?;
                (left.indirections > 0 || self.of(right).as_ref() == Some(&left)).then_some(left)
            }
            _ => None,
        }
    }

    fn of_api_name(self, name: &str) -> Option<Type> {
        let entry = self.program.unit.index.get(name)?;
        (entry.kind == Kind::Enumerator || name.ends_with("DeviceId") || name == "CU_DEVICE_CPU")
            .then(|| Type::plain("int"))
    }

    fn member(self, object: &Type, member: &str) -> Option<Type> {
        let record = self.program.record_name(&object.name);
        let name = format!("{record}.{member}");
        if let Some(field) = self.program.unit.index.get(&name) {
            return Some(Type::plain(field.last_detail().filter(|detail| *detail != "record").unwrap_or(&name)));
        }
        let owner = |found: &&Declared| {
            let class = found.code.record_at(found.declaration.name);
            class.is_some_and(|class| {
                let typedef_name = found.code.text(class.tokens.end);
                class.name.map(|name| found.code.text(name)) == Some(&object.name) || typedef_name == object.name
            })
        };
        let members: Vec<Declared> = self.program.declared(member).iter().filter(owner).cloned().collect();
        self.of_all(&members)
    }

    fn of_all(self, candidates: &[Declared]) -> Option<Type> {
        agreed(candidates.iter().map(|found| {
            let (code, declaration) = (&found.code, &found.declaration);
            let inner = Query {
                code,
                at: declaration.type_name.start,
                steps: self.steps + candidates.len().min(9) as u8,
                ..self
            };
            match declaration.kind {
                _ if inner.steps > MOST_STEPS => None,
                DeclarationKind::Record => Some(Type::plain(code.text(declaration.name))),
                DeclarationKind::Enumerator => Some(Type::plain("int")),
                DeclarationKind::TemplateParameter => None,
                _ if code.text(declaration.type_name.start) == "{" => Some(Type::plain(code.text(declaration.name))),
                _ if code.text(declaration.type_name.start) == "auto" => {
                    let value = declaration.initializer(code).filter(|_| code.text(declaration.name + 1) == "=")?;
                    inner.of(&code.expression(value))
                }
                _ => Some(
                    inner.spelled(&code.spelling(declaration.type_name.clone()))?.pointed_to(declaration.indirections),
                ),
            }
        }))
    }

    /// `spelling` has a space between its tokens.
    fn spelled(self, spelling: &str) -> Option<Type> {
        if let Some((container, arguments)) = spelling.split_once(" < ") {
            const HOLDERS: [&str; 7] = ["vector", "array", "unique_ptr", "shared_ptr", "optional", "span", "deque"];
            let first = arguments.split([',', '>']).next().filter(|first| !first.contains('<'))?;
            let is_holder = HOLDERS.contains(&container.rsplit(' ').next()?);
            return if is_holder { Some(self.spelled(first)?.pointed_to(1)) } else { None };
        }
        let stars = spelling.matches('*').count().min(9) as u8;
        let is_noise = |word: &&str| is_specifier(word) || matches!(*word, "*" | "&" | "&&" | "struct" | "enum" | "");
        let words: Vec<&str> = spelling.rsplit("::").next()?.split(' ').filter(|word| !is_noise(word)).collect();
        let [name] = words[..] else {
            return (!words.is_empty()).then(|| Type::plain(&words.join(" ")).pointed_to(stars));
        };
        let is_type =
            |found: &Declared| !matches!(found.declaration.kind, DeclarationKind::Value | DeclarationKind::Function);
        let own: Vec<Declared> = self.program.resolve(self.code, name, self.at).into_iter().filter(is_type).collect();
        let named = if own.is_empty() { Type::plain(name) } else { self.of_all(&own)? };
        Some(named.pointed_to(stars))
    }
}

impl Program<'_> {
    /// The name under which the index lists the fields of `type_name`.
    pub fn record_name(&self, type_name: &str) -> String {
        match self.unit.index.get(type_name).and_then(Entry::shape) {
            Some(Shape::Record(record)) => record.to_owned(),
            _ => type_name.to_owned(),
        }
    }
}
