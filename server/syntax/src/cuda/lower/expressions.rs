//! Expressions.

use tree_sitter::Node;

use super::lowering::{Lowering, child, children, field};
use crate::cuda::ast::{
    Expression, ExpressionKind as Kind, Initializer, Lambda, Name, NamePart, TemplateArgument, TypeName, Variable,
};

/// The operator in its usual spelling.
fn symbol(operator: Node) -> &'static str {
    const SYMBOLS: &str = "+ - * / % & | ^ ~ ! < > <= >= == != && || << >> ++ -- = += -= *= /= %= &= |= ^= <<= >>=";
    let spelling = match operator.kind() {
        "and" => "&&",
        "or" => "||",
        "not" => "!",
        other => other,
    };
    SYMBOLS.split(' ').find(|symbol| *symbol == spelling).unwrap_or("")
}

impl Lowering<'_> {
    pub(super) fn expression(&self, node: Node) -> Expression {
        let at = self.at(field(node, "operator").unwrap_or(node));
        Expression {
            at,
            tokens: self.extent(node),
            kind: self.deeper(|| self.expression_kind(node)).unwrap_or(Kind::Other(Vec::new())),
        }
    }

    /// Those in a node such as an argument list.
    pub(super) fn expressions(&self, list: Node) -> Vec<Expression> {
        children(list).into_iter().map(|node| self.expression(node)).collect()
    }

    /// For `auto _ = _(…);`.
    pub fn initial_arguments(&self, root: Node) -> Option<Vec<Expression>> {
        let call = field(field(root.named_child(0)?, "declarator")?, "value")?;
        Some(self.expressions(field(call, "arguments")?)).filter(|_| !root.has_error())
    }

    fn expression_kind(&self, node: Node) -> Option<Kind> {
        let part = |name: &str| Some(Box::new(self.expression(field(node, name)?)));
        let operator = || field(node, "operator").map(symbol);
        Some(match node.kind() {
            "number_literal" => Kind::Number(self.word(node)),
            "true" => Kind::Bool(true),
            "false" => Kind::Bool(false),
            "null" => Kind::Null,
            "this" => Kind::This,
            "string_literal" | "concatenated_string" | "raw_string_literal" => Kind::Text,
            "identifier" | "qualified_identifier" | "template_function" => Kind::Name(self.name(node).into()),
            "parenthesized_expression" => Kind::Parenthesized(self.expression(node.named_child(0)?).into()),
            "compound_statement" => Kind::Block(self.statement(node).into()),
            "field_expression" => Kind::Member {
                object: part("argument")?,
                is_arrow: field(node, "operator")?.kind() == "->",
                member: self.name_part(field(node, "field")?).into(),
            },
            "subscript_expression" => {
                Kind::Index { object: part("argument")?, indexes: self.expressions(field(node, "indices")?) }
            }
            "call_expression" => self.call(node)?,
            "cast_expression" => Kind::Cast { to: self.type_descriptor(field(node, "type")?), value: part("value")? },
            "compound_literal_expression" => Kind::Construct {
                of: self.type_specifier(field(node, "type")?),
                arguments: self.expressions(field(node, "value")?),
            },
            "new_expression" => Kind::New {
                of: self.type_specifier(field(node, "type")?),
                arguments: field(node, "arguments").map(|list| self.expressions(list)).unwrap_or_default(),
            },
            "update_expression" if field(node, "argument")?.start_byte() == node.start_byte() => {
                Kind::Postfix { operator: operator()?, operand: part("argument")? }
            }
            "offsetof_expression" => Kind::OffsetOf {
                of: self.type_descriptor(field(node, "type")?),
                member: self.name_part(field(node, "member")?),
            },
            "unary_expression" | "pointer_expression" | "update_expression" => {
                Kind::Unary { operator: operator()?, operand: part("argument")? }
            }
            "binary_expression" => Kind::Binary { operator: operator()?, left: part("left")?, right: part("right")? },
            "comma_expression" => Kind::Binary { operator: ",", left: part("left")?, right: part("right")? },
            "assignment_expression" => {
                Kind::Assign { operator: operator()?, target: part("left")?, value: part("right")? }
            }
            "conditional_expression" => Kind::Conditional {
                condition: part("condition")?,
                then: part("consequence").or_else(|| part("condition"))?,
                otherwise: part("alternative")?,
            },
            "sizeof_expression" if self.says(node, "...") => Kind::Other(Vec::new()),
            "sizeof_expression" => {
                Kind::SizeOf(self.template_argument(field(node, "type").or(field(node, "value"))?).into())
            }
            "initializer_list" => Kind::List(self.expressions(node)),
            "initializer_pair" => Kind::Designated { members: self.designators(node), value: part("value")? },
            "lambda_expression" => Kind::Lambda(self.lambda(node)?.into()),
            "gnu_asm_expression" => Kind::Asm {
                is_volatile: self.says(node, "volatile"),
                outputs: self.asm_operands(field(node, "output_operands")),
                inputs: self.asm_operands(field(node, "input_operands")),
            },
            "parameter_pack_expansion" | "fold_expression" => Kind::Expansion(self.expressions(node)),
            "delete_expression" | "co_await_expression" | "extension_expression" => Kind::Other(self.expressions(node)),
            _ => Kind::Other(Vec::new()),
        })
    }

    fn call(&self, node: Node) -> Option<Kind> {
        let (function, mut arguments) = (field(node, "function")?, self.expressions(field(node, "arguments")?));
        if function.kind() == "primitive_type" {
            return Some(Kind::Construct { of: self.type_specifier(function), arguments });
        }
        let callee = self.expression(function);
        if let Some(configuration) = child(node, "kernel_call_syntax") {
            return Some(Kind::Launch {
                kernel: callee.into(),
                configuration: self.expressions(configuration),
                arguments,
            });
        }
        if let Kind::Name(name) = &callee.kind
            && matches!(name.last.text.as_str(), "static_cast" | "reinterpret_cast" | "const_cast" | "dynamic_cast")
        {
            let to = match name.last.arguments.as_deref() {
                Some([TemplateArgument::Type(to)]) => to.clone(),
                _ => TypeName::Unknown,
            };
            return Some(Kind::Cast { to, value: arguments.pop()?.into() });
        }
        Some(Kind::Call { callee: callee.into(), arguments })
    }

    /// Empty unless all are members.
    fn designators(&self, pair: Node) -> Vec<NamePart> {
        let member = |designator: Node| {
            (designator.kind() == "field_designator").then_some(self.name_part(designator.named_child(0)?))
        };
        pair.children_by_field_name("designator", &mut pair.walk())
            .map(member)
            .collect::<Option<_>>()
            .unwrap_or_default()
    }

    fn asm_operands(&self, list: Option<Node>) -> Vec<Expression> {
        let operands = list.map(children).unwrap_or_default();
        operands.into_iter().filter_map(|operand| Some(self.expression(field(operand, "value")?))).collect()
    }

    fn lambda(&self, node: Node) -> Option<Lambda> {
        let captures = field(node, "captures")?;
        let mut capture_values = Vec::new();
        for capture in children(captures).into_iter().filter(|capture| capture.kind() == "lambda_capture_initializer") {
            let is_reference = self.text(capture).starts_with('&');
            capture_values.push(Variable {
                name: Name::plain(self.name_part(field(capture, "left")?)),
                of: if is_reference { TypeName::Reference(TypeName::Auto.into()) } else { TypeName::Auto },
                is_static: false,
                initializer: Initializer::Value(self.expression(field(capture, "right")?)),
            });
        }
        Some(Lambda {
            tokens: self.extent(node),
            captures_by_reference: self.text(captures).contains('&'),
            has_result_type: field(node, "declarator")
                .and_then(|declarator| child(declarator, "trailing_return_type"))
                .is_some(),
            capture_values,
            template_parameters: field(node, "template_parameters")
                .map(|list| self.template_parameters(list))
                .unwrap_or_default(),
            parameters: field(node, "declarator").map(|declarator| self.parameters(declarator)).unwrap_or_default(),
            body: self.statement(field(node, "body")?),
        })
    }

    /// The grammar reads the `f(a)` of `T<f(a)>` as the type of a function.
    pub(super) fn call_read_as_type(&self, descriptor: Node) -> Option<Expression> {
        field(descriptor, "declarator").filter(|declarator| declarator.kind() == "abstract_function_declarator")?;
        self.expression_read_as_parameter(descriptor)
    }

    /// The grammar reads `dim3 block(a, b * c, f(d));` as a function with three parameters.
    pub(super) fn expression_read_as_parameter(&self, parameter: Node) -> Option<Expression> {
        let named =
            |name: Name| Expression { at: name.last.at, tokens: [name.last.at; 2], kind: Kind::Name(name.into()) };
        let TypeName::Named(name) = self.specified_type(parameter) else { return None };
        let left = named(*name);
        let Some(declarator) = field(parameter, "declarator") else { return Some(left) };
        let (at, inner) = (self.at(declarator), field(declarator, "declarator"));
        let kind = match declarator.kind() {
            "pointer_declarator" if inner?.kind() == "identifier" => {
                Kind::Binary { operator: "*", left: left.into(), right: named(self.name(inner?)).into() }
            }
            "abstract_function_declarator" if inner.is_none() => {
                Kind::Call { callee: left.into(), arguments: self.arguments_read_as_parameters(declarator)? }
            }
            "abstract_array_declarator" if inner.is_none() => {
                Kind::Index { object: left.into(), indexes: vec![self.expression(field(declarator, "size")?)] }
            }
            _ => return None,
        };
        Some(Expression { at, tokens: self.extent(parameter), kind })
    }

    pub(super) fn arguments_read_as_parameters(&self, declarator: Node) -> Option<Vec<Expression>> {
        let parameters = children(field(declarator, "parameters")?);
        parameters.into_iter().map(|parameter| self.deeper(|| self.expression_read_as_parameter(parameter))).collect()
    }
}
