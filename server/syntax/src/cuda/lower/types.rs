//! Names, types and declarators.

use smol_str::format_smolstr;
use tree_sitter::Node;

use super::lowering::{Lowering, child, children, field};
use crate::cuda::ast::{Name, NamePart, TemplateArgument, TypeName};

/// What a declarator such as `*name[4]` or `name(int)` makes of the type before it.
pub(super) struct Declared<'t> {
    pub name: Name,
    /// For a function, its result.
    pub of: TypeName,
    /// The declarator with the parameters, if the name is a function's.
    pub function: Option<Node<'t>>,
    pub is_pack: bool,
}

impl Lowering<'_> {
    pub(super) fn name(&self, mut node: Node) -> Name {
        let mut name = Name::default();
        while matches!(node.kind(), "qualified_identifier" | "nested_namespace_specifier") {
            let parts = children(node);
            match parts[..] {
                [scope, _, ..] => name.qualifiers.push(self.name_part(scope)),
                _ => name.is_global |= self.text(node).starts_with("::"),
            }
            let Some(rest) = parts.last() else { return name };
            node = *rest;
        }
        name.last = self.name_part(node);
        name
    }

    pub(super) fn name_part(&self, node: Node) -> NamePart {
        let plain = |text| NamePart { text, at: self.at(node), arguments: None };
        match node.kind() {
            "template_type" | "template_function" | "template_method" => {
                let name = field(node, "name").map(|name| self.name_part(name)).unwrap_or_default();
                let arguments = field(node, "arguments").map(children).unwrap_or_default();
                NamePart {
                    arguments: Some(arguments.into_iter().map(|node| self.template_argument(node)).collect()),
                    ..name
                }
            }
            "dependent_name" => node.named_child(0).map(|inner| self.name_part(inner)).unwrap_or_default(),
            "operator_name" => plain(format_smolstr!("{}", self.text(node).replace(' ', ""))),
            "decltype" => NamePart {
                arguments: node.named_child(0).map(|inner| vec![TemplateArgument::Value(self.expression(inner))]),
                ..plain("decltype".into())
            },
            "operator_cast" => plain("operator".into()),
            "destructor_name" => plain("~".into()),
            _ if node.named_child_count() == 0 => plain(self.word(node)),
            _ => plain("".into()),
        }
    }

    pub(super) fn template_argument(&self, node: Node) -> TemplateArgument {
        match node.kind() {
            "type_descriptor" => match self.call_read_as_type(node) {
                Some(call) => TemplateArgument::Value(call),
                None => TemplateArgument::Type(self.type_descriptor(node)),
            },
            _ => TemplateArgument::Value(self.expression(node)),
        }
    }

    /// A type without a name, as in a cast.
    pub(super) fn type_descriptor(&self, node: Node) -> TypeName {
        let declared = self.declarator(field(node, "declarator"), self.specified_type(node));
        if declared.function.is_some() { TypeName::Unknown } else { declared.of }
    }

    /// The type that a declaration's specifiers give, with its `const` and `volatile`.
    pub(super) fn specified_type(&self, declaration: Node) -> TypeName {
        let specifier = field(declaration, "type");
        let mut of = specifier.map(|specifier| self.type_specifier(specifier)).unwrap_or_default();
        if let Some(specifier) = specifier.filter(|specifier| specifier.kind() == "sized_type_specifier") {
            of = self.qualified(specifier, of);
        }
        self.qualified(declaration, of)
    }

    fn qualified(&self, node: Node, mut of: TypeName) -> TypeName {
        if self.says(node, "const") {
            of = TypeName::Const(of.into());
        }
        if self.says(node, "volatile") {
            of = TypeName::Volatile(of.into());
        }
        of
    }

    pub(super) fn type_specifier(&self, node: Node) -> TypeName {
        let lowered = self.deeper(|| match node.kind() {
            "primitive_type" | "sized_type_specifier" => Some(TypeName::Builtin(self.word(node))),
            "placeholder_type_specifier" if child(node, "auto").is_some() => Some(TypeName::Auto),
            // `decltype(auto)` may be a copy or a reference, as `auto &&` may be bound to either.
            "placeholder_type_specifier" => Some(TypeName::RvalueReference(TypeName::Auto.into())),
            "decltype" => Some(TypeName::Decltype(self.expression(node.named_child(0)?).into())),
            "dependent_type" => Some(self.type_specifier(node.named_child(0)?)),
            "type_descriptor" => Some(self.type_descriptor(node)),
            "enum_specifier" if field(node, "name").is_none() => Some(TypeName::Unknown),
            "struct_specifier" | "class_specifier" | "union_specifier" if field(node, "body").is_some() => {
                Some(TypeName::DefinedHere)
            }
            "struct_specifier" | "class_specifier" | "union_specifier" | "enum_specifier" => {
                Some(TypeName::Named(self.name(field(node, "name")?).into()))
            }
            "type_identifier" | "template_type" | "qualified_identifier" => {
                Some(TypeName::Named(self.name(node).into()))
            }
            _ => None,
        });
        lowered.unwrap_or_default()
    }

    /// Reads from the outside in, which is the order in which C applies a declarator's parts to the type.
    pub(super) fn declarator<'t>(&self, mut next: Option<Node<'t>>, of: TypeName) -> Declared<'t> {
        /// Deeper types are of no use to us, and would be dropped by recursion.
        const MOST_PARTS: usize = 32;
        let mut declared = Declared { name: Name::default(), of, function: None, is_pack: false };
        let mut parts = 0;
        while let Some(node) = next {
            parts += 1;
            let kind = node.kind().trim_start_matches("abstract_");
            next = field(node, "declarator");
            let mut wrap = |make: &dyn Fn(Box<TypeName>) -> TypeName| {
                // So those parameters belong to a pointer to a function.
                let is_lost = declared.function.take().is_some() || parts > MOST_PARTS;
                let inner = std::mem::take(&mut declared.of);
                declared.of = make(if is_lost { TypeName::Unknown } else { inner }.into());
            };
            match kind {
                "pointer_declarator" | "pointer_type_declarator" => {
                    wrap(&|inner| self.qualified(node, TypeName::Pointer(inner)))
                }
                "reference_declarator" => {
                    wrap(&if self.text(node).starts_with("&&") {
                        TypeName::RvalueReference
                    } else {
                        TypeName::Reference
                    });
                    next = node.named_child(0);
                }
                "array_declarator" => {
                    wrap(&|inner| TypeName::Array(inner, field(node, "size").map(|size| self.expression(size).into())));
                }
                "function_declarator" => declared.function = Some(node),
                "init_declarator" => {}
                "parenthesized_declarator" | "attributed_declarator" => next = node.named_child(0),
                "variadic_declarator" => (declared.is_pack, next) = (true, node.named_child(0)),
                _ => {
                    declared.name = self.name(node);
                    // A conversion's name holds its parameters.
                    let conversion = std::iter::successors(Some(node), |node| field(*node, "name")).last();
                    next = conversion
                        .filter(|node| node.kind() == "operator_cast")
                        .and_then(|node| field(node, "declarator"));
                }
            }
        }
        declared
    }
}
