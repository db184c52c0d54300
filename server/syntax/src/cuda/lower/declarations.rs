//! Declarations, and the heads of items.

use tree_sitter::Node;

use super::lowering::{Lowering, child, children, field};
use crate::cuda::ast::{
    Class, Declaration, Enum, Enumerator, Function, Head, Initializer, Name, Parameter, TemplateArgument,
    TemplateParameter, TypeName, Variable,
};

impl Lowering<'_> {
    /// For `namespace _ { ITEM };` and `struct _ { ITEM };`.
    pub fn head(&self, root: Node) -> Option<Head> {
        if root.has_error() {
            return None;
        }
        let mut head = Head::default();
        let mut node = field(root.named_child(0)?, "body")?.named_child(0)?;
        let mut is_friend = false;
        loop {
            match node.kind() {
                "template_declaration" => {
                    head.templates.push(self.template_parameters(field(node, "parameters")?));
                    head.is_constrained |= child(node, "requires_clause").is_some();
                }
                "friend_declaration" => is_friend = true,
                "linkage_specification" => {}
                _ => break,
            }
            node = *children(node).last()?;
        }
        head.is_instantiation = node.kind() == "template_instantiation";
        head.is_misread = node.kind() == "expression_statement" && child(node, "assignment_expression").is_some();
        head.is_constrained |= self.text(node).contains(" requires ");
        head.declarations = self.declarations(node, false).unwrap_or_default();
        for declaration in &mut head.declarations {
            if let Declaration::Function(function) = declaration {
                function.is_friend = is_friend;
                head.is_constrained |= function.parameters.iter().any(|parameter| parameter.has_concept);
            }
        }
        Some(head).filter(|_| !self.has_gap.get())
    }

    /// `None` if the node is no declaration.
    pub(super) fn declarations(&self, node: Node, is_local: bool) -> Option<Vec<Declaration>> {
        let mut declarations = Vec::from_iter(self.defined_type(field(node, "type").unwrap_or(node), node));
        match node.kind() {
            "declaration" | "field_declaration" | "function_definition" | "template_instantiation" => {
                for declarator in node.children_by_field_name("declarator", &mut node.walk()) {
                    declarations.push(self.variable_or_function(node, declarator, is_local));
                    declarations.extend(self.structured_bindings(declarator));
                }
            }
            "type_definition" => {
                for declarator in node.children_by_field_name("declarator", &mut node.walk()) {
                    let declared = self.declarator(Some(declarator), self.specified_type(node));
                    let of = if declared.function.is_some() { TypeName::Unknown } else { declared.of };
                    declarations.push(Declaration::Alias { name: declared.name.last, of });
                }
            }
            "alias_declaration" => declarations.push(Declaration::Alias {
                name: self.name_part(field(node, "name")?),
                of: self.type_descriptor(field(node, "type")?),
            }),
            "concept_definition" => declarations.push(Declaration::Variable(Variable {
                name: Name::plain(self.name_part(field(node, "name")?)),
                ..Variable::default()
            })),
            "using_declaration" => {
                let name = self.name(*children(node).last()?);
                let is_directive = self.says(node, "namespace") || self.says(node, "enum");
                declarations.push(if is_directive {
                    Declaration::UsingNamespace(name)
                } else {
                    Declaration::UsingName(name)
                });
            }
            "namespace_alias_definition" => declarations.push(Declaration::NamespaceAlias {
                name: self.name_part(field(node, "name")?),
                of: self.name(*children(node).last()?),
            }),
            "struct_specifier" | "class_specifier" | "union_specifier" | "enum_specifier" => {}
            _ => return None,
        }
        Some(declarations)
    }

    /// The class or enum that a type specifier defines or, standing alone, declares.
    fn defined_type(&self, specifier: Node, declaration: Node) -> Option<Declaration> {
        let body = field(specifier, "body");
        if body.is_none() && field(declaration, "declarator").is_some() {
            return None;
        }
        let name = || field(specifier, "name").map(|name| self.name(name)).unwrap_or_default();
        match specifier.kind() {
            "struct_specifier" | "class_specifier" | "union_specifier" => {
                let mut bases = child(specifier, "base_class_clause").map(children).unwrap_or_default();
                bases.retain(|base| base.kind() != "access_specifier");
                let bases = bases.into_iter().map(|base| self.type_specifier(base)).collect();
                Some(Declaration::Class(Class { name: name(), bases, is_defined: body.is_some() }))
            }
            "enum_specifier" => {
                let enumerator = |node: Node| {
                    let value = field(node, "value").map(|value| self.expression(value));
                    Some(Enumerator { name: self.name_part(field(node, "name")?), value })
                };
                Some(Declaration::Enum(Enum {
                    name: name().last,
                    is_scoped: self.says(specifier, "class") || self.says(specifier, "struct"),
                    enumerators: body.map(children).unwrap_or_default().into_iter().filter_map(enumerator).collect(),
                }))
            }
            _ => None,
        }
    }

    fn variable_or_function(&self, declaration: Node, declarator: Node, is_local: bool) -> Declaration {
        let is_constexpr = self.says(declaration, "constexpr") || self.says(declaration, "consteval");
        let declared = self.declarator(Some(declarator), self.specified_type(declaration));
        let mut initializer = self.initializer(declaration, declarator);
        if let Some(function) = declared.function {
            // Hardly anyone declares a function inside another.
            match self.arguments_read_as_parameters(function).filter(|arguments| is_local && !arguments.is_empty()) {
                Some(arguments) => initializer = Initializer::Arguments(arguments),
                None => {
                    let trailing = child(function, "trailing_return_type").and_then(|result| result.named_child(0));
                    return Declaration::Function(Function {
                        name: declared.name,
                        result: trailing.map_or(declared.of, |result| self.type_descriptor(result)),
                        parameters: self.parameters(function),
                        is_variadic: field(function, "parameters").is_some_and(|list| self.says(list, "...")),
                        is_constexpr,
                        is_virtual: self.says(declaration, "virtual") || child(function, "virtual_specifier").is_some(),
                        is_const: self.says(function, "const"),
                        is_friend: false,
                        member_initializers: self.member_initializers(declaration),
                    });
                }
            }
        }
        Declaration::Variable(Variable {
            name: declared.name,
            of: if is_constexpr { TypeName::Const(declared.of.into()) } else { declared.of },
            is_static: ["static", "extern", "thread_local"].iter().any(|word| self.says(declaration, word)),
            initializer,
        })
    }

    fn initializer(&self, declaration: Node, declarator: Node) -> Initializer {
        // The value of a member, or of a variable in a condition, stands beside its declarator.
        let beside = || {
            field(declaration, "default_value").or(field(declaration, "value"))?;
            let values = [field(declaration, "default_value"), field(declaration, "value")];
            let next = declarator.next_named_sibling()?;
            let is_value =
                values.contains(&Some(next)) || next.prev_sibling().is_some_and(|before| before.kind() == "=");
            is_value.then_some(next)
        };
        match field(declarator, "value").or_else(beside) {
            Some(list) if matches!(list.kind(), "argument_list" | "initializer_list") => {
                Initializer::Arguments(self.expressions(list))
            }
            Some(value) => Initializer::Value(self.expression(value)),
            None => Initializer::None,
        }
    }

    /// The names of `auto [a, b]`, whose types we do not follow.
    pub(super) fn structured_bindings(&self, declarator: Node) -> Vec<Declaration> {
        let mut inwards = std::iter::successors(Some(declarator), |node| node.named_child(0)).take(3);
        let names =
            inwards.find(|node| node.kind() == "structured_binding_declarator").map(children).unwrap_or_default();
        let variable = |(position, name): (usize, Node)| Variable {
            name: Name::plain(self.name_part(name)),
            initializer: Initializer::Part(position),
            ..Variable::default()
        };
        names.into_iter().enumerate().map(variable).map(Declaration::Variable).collect()
    }

    fn member_initializers(&self, definition: Node) -> Vec<Variable> {
        let initializer = |node: Node| {
            let parts = children(node);
            Some(Variable {
                name: self.name(*parts.first()?),
                initializer: Initializer::Arguments(self.expressions(*parts.get(1)?)),
                ..Variable::default()
            })
        };
        let list = child(definition, "field_initializer_list").map(children).unwrap_or_default();
        list.into_iter().filter_map(initializer).collect()
    }

    /// Those of a function's, lambda's or handler's declarator.
    pub(super) fn parameters(&self, declarator: Node) -> Vec<Parameter> {
        let mut list = field(declarator, "parameters").map(children).unwrap_or_default();
        list.retain(|parameter| self.text(*parameter) != "void");
        list.into_iter().map(|parameter| self.parameter(parameter)).collect()
    }

    fn parameter(&self, node: Node) -> Parameter {
        let declared = self.declarator(field(node, "declarator"), self.specified_type(node));
        Parameter {
            name: declared.name.last,
            of: if declared.function.is_some() { TypeName::Unknown } else { declared.of },
            default: field(node, "default_value").map(|value| self.expression(value)),
            is_pack: declared.is_pack,
            has_concept: field(node, "type").is_some_and(|specifier| field(specifier, "constraint").is_some()),
        }
    }

    pub(super) fn template_parameters(&self, list: Node) -> Vec<TemplateParameter> {
        children(list).into_iter().map(|node| self.template_parameter(node)).collect()
    }

    fn template_parameter(&self, node: Node) -> TemplateParameter {
        match node.kind() {
            "parameter_declaration" | "optional_parameter_declaration" | "variadic_parameter_declaration" => {
                let Parameter { name, of, default, is_pack, .. } = self.parameter(node);
                TemplateParameter { name, value_type: Some(of), default: default.map(TemplateArgument::Value), is_pack }
            }
            "template_template_parameter_declaration" if node.named_child_count() > 1 => {
                self.template_parameter(children(node)[1])
            }
            kind => {
                let default = field(node, "default_type");
                let name = node.named_child(0).filter(|name| Some(*name) != default);
                TemplateParameter {
                    name: name.map(|name| self.name_part(name)).unwrap_or_default(),
                    value_type: None,
                    default: default.map(|default| TemplateArgument::Type(self.type_specifier(default))),
                    is_pack: kind == "variadic_type_parameter_declaration",
                }
            }
        }
    }
}
