//! Statements.

use std::sync::Arc;

use tree_sitter::Node;

use super::lowering::{Lowering, child, children, field};
use crate::cuda::ast::{
    Condition, Declaration, Expression, ExpressionKind, Initializer, Lambda, Name, Statement, StatementKind as Kind,
    TypeName, Variable,
};

/// Statements that hold others. A mistake in one of those leaves the rest of them readable.
fn holds_statements(kind: &str) -> bool {
    matches!(kind, "compound_statement" | "else_clause" | "case_statement" | "labeled_statement")
        || matches!(kind, "if_statement" | "for_statement" | "for_range_loop" | "while_statement" | "switch_statement")
}

fn is_unreadable(node: Node) -> bool {
    let is_broken_part = |part: Node| part.has_error() && !holds_statements(part.kind());
    match node.kind() {
        _ if !node.has_error() => false,
        "compound_statement" | "case_statement" => false,
        kind => !holds_statements(kind) || node.children(&mut node.walk()).any(is_broken_part),
    }
}

impl Lowering<'_> {
    /// For `void _() { … }`.
    pub fn body(&self, root: Node) -> Option<Statement> {
        let function = root.named_child(0).filter(|node| node.kind() == "function_definition")?;
        let mut body = self.statement(field(function, "body")?);
        // A mistake has ended the function early, so what follows it is unread.
        if let (Kind::Block(statements), Some(rest)) = (&mut body.kind, function.next_sibling()) {
            statements.push(Statement { tokens: [self.at(rest), self.extent(root)[1]], kind: Kind::Unreadable });
        }
        Some(body)
    }

    pub(super) fn statement(&self, node: Node) -> Statement {
        let outer_gap = self.has_gap.replace(false);
        let kind = if is_unreadable(node) { None } else { self.deeper(|| self.statement_kind(node)) };
        let has_gap = self.has_gap.replace(outer_gap);
        Statement { tokens: self.extent(node), kind: kind.filter(|_| !has_gap).unwrap_or(Kind::Unreadable) }
    }

    fn statement_kind(&self, node: Node) -> Option<Kind> {
        let part = |name: &str| Some(Box::new(self.statement(field(node, name)?)));
        let value = || node.named_child(0).map(|value| self.expression(value));
        Some(match node.kind() {
            "compound_statement" => Kind::Block(self.statements(node, false)),
            "expression_statement" => value().map_or(Kind::Block(Vec::new()), Kind::Expression),
            "if_statement" => Kind::If {
                is_constexpr: child(node, "constexpr").is_some(),
                condition: self.condition(field(node, "condition")?).into(),
                then: part("consequence")?,
                otherwise: field(node, "alternative")
                    .and_then(|clause| Some(self.statement(clause.named_child(0)?).into())),
            },
            "switch_statement" => Kind::Switch {
                condition: self.condition(field(node, "condition")?).into(),
                body: self.statements(field(node, "body")?, true),
            },
            "while_statement" => Kind::Loop {
                condition: self.condition(field(node, "condition")?).into(),
                step: None,
                body: part("body")?,
            },
            "for_statement" => Kind::Loop {
                condition: Box::new(Condition {
                    setup: field(node, "initializer").map(|setup| self.setup(setup)).into_iter().collect(),
                    test: field(node, "condition").map(|test| self.expression(test)),
                }),
                step: field(node, "update").map(|step| self.expression(step)),
                body: part("body")?,
            },
            "do_statement" => {
                Kind::DoWhile { body: part("body")?, condition: self.expression(field(node, "condition")?) }
            }
            "for_range_loop" => self.range_for(node)?,
            "return_statement" | "co_return_statement" => Kind::Return(value()),
            "throw_statement" => Kind::Throw(value()),
            "break_statement" => Kind::Break,
            "continue_statement" => Kind::Continue,
            "goto_statement" => Kind::Goto,
            // Outside the braces of its `switch`, a `case` is a label like any other.
            "labeled_statement" | "case_statement" => {
                let mut statements = vec![Statement { tokens: [self.at(node); 2], kind: Kind::Label }];
                statements.extend(self.labelled(node));
                Kind::Block(statements)
            }
            "try_statement" => Kind::Try { body: part("body")?, handlers: self.handlers(node) },
            "static_assert_declaration" => Kind::Block(Vec::new()),
            _ => self.local_declarations(node)?,
        })
    }

    /// Labels become statements of their own, so that what follows them stays in the block.
    fn statements(&self, block: Node, is_switch: bool) -> Vec<Statement> {
        let mut statements = Vec::new();
        for node in children(block) {
            let label = match node.kind() {
                "case_statement" if is_switch => Kind::Case(field(node, "value").map(|value| self.expression(value))),
                "labeled_statement" => Kind::Label,
                _ => {
                    statements.push(self.statement(node));
                    continue;
                }
            };
            statements.push(Statement { tokens: [self.at(node); 2], kind: label });
            statements.extend(self.labelled(node));
        }
        statements
    }

    fn labelled(&self, label: Node) -> Vec<Statement> {
        let own = field(label, "value").or(field(label, "label"));
        children(label).into_iter().filter(|node| Some(*node) != own).map(|node| self.statement(node)).collect()
    }

    /// A declaration, a statement or a bare expression before a condition.
    fn setup(&self, node: Node) -> Statement {
        match node.kind() {
            "init_statement" => self.statement(node.named_child(0).unwrap_or(node)),
            "declaration" => self.statement(node),
            _ => Statement { tokens: self.extent(node), kind: Kind::Expression(self.expression(node)) },
        }
    }

    fn condition(&self, clause: Node) -> Condition {
        let mut setup: Vec<Statement> = field(clause, "initializer").map(|node| self.setup(node)).into_iter().collect();
        let Some(value) = field(clause, "value") else { return Condition { setup, test: None } };
        if value.kind() != "declaration" {
            return Condition { setup, test: Some(self.expression(value)) };
        }
        let name = self.declarator(field(value, "declarator"), TypeName::Unknown).name;
        setup.push(self.statement(value));
        Condition {
            setup,
            test: Some(Expression {
                at: name.last.at,
                tokens: [name.last.at; 2],
                kind: ExpressionKind::Name(name.into()),
            }),
        }
    }

    fn range_for(&self, node: Node) -> Option<Kind> {
        let declarator = field(node, "declarator")?;
        let declared = self.declarator(Some(declarator), self.specified_type(node));
        let element =
            Variable { name: declared.name, of: declared.of, is_static: false, initializer: Initializer::None };
        let tokens = self.extent(node);
        let mut body = self.statement(field(node, "body")?);
        let bindings = self.structured_bindings(declarator);
        if !bindings.is_empty() {
            let bindings = Statement { tokens: self.extent(declarator), kind: Kind::Declarations(bindings) };
            body = Statement { tokens, kind: Kind::Block(vec![bindings, body]) };
        }
        let kind = Kind::RangeFor {
            element: element.into(),
            range: self.expression(field(node, "right")?),
            body: body.into(),
        };
        Some(match field(node, "initializer") {
            Some(setup) => Kind::Block(vec![self.setup(setup), Statement { tokens, kind }]),
            None => kind,
        })
    }

    fn handlers(&self, node: Node) -> Vec<Statement> {
        let mut handlers = Vec::new();
        for clause in children(node).into_iter().filter(|clause| clause.kind() == "catch_clause") {
            let caught = self.parameters(clause).into_iter().map(|parameter| {
                Declaration::Variable(Variable { name: Name::plain(parameter.name), ..Variable::default() })
            });
            let tokens = self.extent(clause);
            let mut statements = vec![Statement { tokens, kind: Kind::Declarations(caught.collect()) }];
            statements.extend(field(clause, "body").map(|body| self.statement(body)));
            handlers.push(Statement { tokens, kind: Kind::Block(statements) });
        }
        handlers
    }

    fn local_declarations(&self, node: Node) -> Option<Kind> {
        let declarations = self.declarations(node, true)?;
        let class = field(node, "type").unwrap_or(node);
        let Some(members) = child(class, "field_declaration_list") else {
            return Some(Kind::Declarations(declarations));
        };
        let mut methods = Vec::new();
        for method in children(members).into_iter().filter(|member| member.kind() == "function_definition") {
            let function = self.declarator(field(method, "declarator"), TypeName::Unknown).function;
            let Some((function, body)) = function.zip(field(method, "body")) else { continue };
            methods.push(Arc::new(Lambda {
                tokens: self.extent(method),
                captures_by_reference: false,
                has_result_type: true,
                capture_values: Vec::new(),
                template_parameters: Vec::new(),
                parameters: self.parameters(function),
                body: self.statement(body),
            }));
        }
        Some(Kind::LocalClass { declarations, methods })
    }
}
