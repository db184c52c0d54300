//! One expression, parsed by tree-sitter.

use std::cell::RefCell;
use std::sync::{LazyLock, Mutex, PoisonError};

use rustc_hash::FxHashMap;
use tree_sitter::{Node, Parser};

use super::{Code, Tokens};
use crate::TokenKind;

/// Longer expressions are unknown, which also bounds the recursion over them.
const LONGEST: usize = 200;

/// With the next, bounds what is kept for the next keystroke to a few MiB.
const MOST_REMEMBERED: usize = 4096;
const LONGEST_REMEMBERED_BYTES: usize = 256;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Expression {
    Number(String),
    Name(String),
    /// `a::b`, as its last name.
    Qualified(String),
    Member(Box<Self>, String),
    Element(Box<Self>),
    /// Also `dim3(1, 2)` and `int{3}`.
    Call(Box<Self>, Vec<Self>),
    Cast(String, Box<Self>),
    Unary(String, Box<Self>),
    Binary(Box<Self>, String, Box<Self>),
    Choice(Box<[Self; 3]>),
    SizeOf(String),
    List(Vec<Self>),
    Unknown,
}

thread_local! {
    static PARSER: RefCell<Parser> = {
        let mut parser = Parser::new();
        parser.set_language(&tree_sitter_cuda::LANGUAGE.into()).expect("the grammar matches the library");
        parser.into()
    };
}

impl Code {
    pub fn expression(&self, range: Tokens) -> Expression {
        if range.is_empty() || range.len() > LONGEST || !self.is_uniform(range.clone(), range.start) {
            return Expression::Unknown;
        }
        self.plain_expression(range.clone()).unwrap_or_else(|| parse_once(self.spelling(range)))
    }

    /// A number, a name or `a.b->c`. Most expressions are, and tree-sitter takes far longer over them.
    fn plain_expression(&self, range: Tokens) -> Option<Expression> {
        let (first, members) = self.tokens[range].split_first()?;
        let start = match first.kind {
            TokenKind::Number => Expression::Number(first.text.to_string()),
            TokenKind::Name if !matches!(&*first.text, "true" | "false") => Expression::Name(first.text.to_string()),
            _ => return None,
        };
        members.chunks(2).try_fold(start, |object, access| match access {
            [dot, member] if matches!(&*dot.text, "." | "->") && member.is_name() => {
                Some(Expression::Member(object.into(), member.text.to_string()))
            }
            _ => None,
        })
    }
}

/// A keystroke leaves nearly all of a file's expressions as they were.
fn parse_once(spelling: String) -> Expression {
    static PARSED: LazyLock<Mutex<FxHashMap<String, Expression>>> = LazyLock::new(Mutex::default);
    let parsed = || PARSED.lock().unwrap_or_else(PoisonError::into_inner);
    if let Some(known) = parsed().get(&spelling) {
        return known.clone();
    }
    let expression = parse(&spelling).unwrap_or(Expression::Unknown);
    if spelling.len() <= LONGEST_REMEMBERED_BYTES {
        let mut parsed = parsed();
        if parsed.len() == MOST_REMEMBERED {
            parsed.clear();
        }
        parsed.insert(spelling, expression.clone());
    }
    expression
}

fn parse(spelling: &str) -> Option<Expression> {
    let text = format!("auto _ = {spelling};");
    let tree =
        PARSER.with_borrow_mut(|parser| parser.parse(&text, None)).filter(|tree| !tree.root_node().has_error())?;
    convert(tree.root_node().child(0)?.child_by_field_name("declarator")?.child_by_field_name("value")?, &text)
}

fn convert(node: Node, source: &str) -> Option<Expression> {
    let text = |node: Node| source[node.byte_range()].to_owned();
    let field = |name: &str| node.child_by_field_name(name);
    let of = |node: Node| convert(node, source).unwrap_or(Expression::Unknown);
    let part = |name: &str| field(name).map(|node| Box::new(of(node)));
    let list = |node: Node| node.named_children(&mut node.walk()).map(of).collect::<Vec<_>>();
    Some(match node.kind() {
        "number_literal" => Expression::Number(text(node)),
        "true" | "false" => Expression::Number(u8::from(node.kind() == "true").to_string()),
        "identifier" | "this" | "type_identifier" | "primitive_type" => Expression::Name(text(node)),
        "qualified_identifier" | "template_function" => match *part("name")? {
            Expression::Name(name) | Expression::Qualified(name) => Expression::Qualified(name),
            _ => return None,
        },
        "parenthesized_expression" => of(node.named_child(0)?),
        "field_expression" => Expression::Member(part("argument")?, text(field("field")?)),
        "subscript_expression" => Expression::Element(part("argument")?),
        "call_expression" => {
            let (callee, mut arguments) = (field("function")?, list(field("arguments")?));
            match callee.child_by_field_name("arguments").and_then(|types| types.named_child(0)) {
                Some(target) if text(callee.child_by_field_name("name")?).ends_with("_cast") => {
                    Expression::Cast(text(target), arguments.pop()?.into())
                }
                _ => Expression::Call(of(callee).into(), arguments),
            }
        }
        "compound_literal_expression" => Expression::Call(part("type")?, list(field("value")?)),
        "cast_expression" => Expression::Cast(text(field("type")?), part("value")?),
        "unary_expression" | "pointer_expression" => Expression::Unary(text(field("operator")?), part("argument")?),
        "binary_expression" => Expression::Binary(part("left")?, text(field("operator")?), part("right")?),
        "conditional_expression" => {
            Expression::Choice([*part("condition")?, *part("consequence")?, *part("alternative")?].into())
        }
        "sizeof_expression" => {
            Expression::SizeOf(text(field("type").or(field("value"))?).replace(['(', ')'], "").trim().to_owned())
        }
        "initializer_list" => Expression::List(list(node)),
        _ => return None,
    })
}
