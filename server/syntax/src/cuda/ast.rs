//! The syntax tree, in the few shapes that meaning depends on. It is made from tree-sitter's tree, and holds no
//! position in a file, so that every file and keystroke with the same text shares it.

use std::sync::Arc;

use smol_str::SmolStr;

/// A token among those that were parsed. [`Parsed::token`](super::Parsed::token) finds it in the code.
pub type At = u32;

/// `a::b<int>::c`.
#[derive(Clone, Debug, Default)]
pub struct Name {
    /// It starts with `::`.
    pub is_global: bool,
    pub qualifiers: Vec<NamePart>,
    pub last: NamePart,
}

#[derive(Clone, Debug, Default)]
pub struct NamePart {
    /// Also `operator+`, `operator` for a conversion, `~` for a destructor, and `decltype` with its operand as the
    /// argument. Empty where there is no name.
    pub text: SmolStr,
    pub at: At,
    pub arguments: Option<Vec<TemplateArgument>>,
}

#[derive(Clone, Debug)]
pub enum TemplateArgument {
    /// Also a plain name, which may turn out to be a value.
    Type(TypeName),
    Value(Expression),
}

/// A type as it is written.
#[derive(Clone, Debug, Default)]
pub enum TypeName {
    #[default]
    Unknown,
    Auto,
    /// Words of the language or of `<stdint.h>`, with spaces between them.
    Builtin(SmolStr),
    Named(Box<Name>),
    /// The class whose braces stand in this very declaration.
    DefinedHere,
    Decltype(Box<Expression>),
    Const(Box<Self>),
    Volatile(Box<Self>),
    Pointer(Box<Self>),
    Reference(Box<Self>),
    RvalueReference(Box<Self>),
    Array(Box<Self>, Option<Box<Expression>>),
}

#[derive(Clone, Debug)]
pub struct Expression {
    /// Its operator if it has one, or else its first token.
    pub at: At,
    /// Its first and last token.
    pub tokens: [At; 2],
    pub kind: ExpressionKind,
}

#[derive(Clone, Debug)]
pub enum ExpressionKind {
    Number(SmolStr),
    Bool(bool),
    Null,
    Text,
    This,
    Name(Box<Name>),
    Parenthesized(Box<Expression>),
    Member {
        object: Box<Expression>,
        is_arrow: bool,
        member: Box<NamePart>,
    },
    Index {
        object: Box<Expression>,
        indexes: Vec<Expression>,
    },
    /// Also `T(a, b)`, since only meaning tells a type from a function.
    Call {
        callee: Box<Expression>,
        arguments: Vec<Expression>,
    },
    Launch {
        kernel: Box<Expression>,
        configuration: Vec<Expression>,
        arguments: Vec<Expression>,
    },
    Cast {
        to: TypeName,
        value: Box<Expression>,
    },
    /// `T{a, b}` and `int(a)`.
    Construct {
        of: TypeName,
        arguments: Vec<Expression>,
    },
    New {
        of: TypeName,
        arguments: Vec<Expression>,
    },
    /// `a++` and `a--`.
    Postfix {
        operator: &'static str,
        operand: Box<Expression>,
    },
    OffsetOf {
        of: TypeName,
        member: NamePart,
    },
    Unary {
        operator: &'static str,
        operand: Box<Expression>,
    },
    /// Also the comma.
    Binary {
        operator: &'static str,
        left: Box<Expression>,
        right: Box<Expression>,
    },
    /// `=`, `+=` and their kin.
    Assign {
        operator: &'static str,
        target: Box<Expression>,
        value: Box<Expression>,
    },
    Conditional {
        condition: Box<Expression>,
        then: Box<Expression>,
        otherwise: Box<Expression>,
    },
    SizeOf(Box<TemplateArgument>),
    /// `{a, b}`.
    List(Vec<Expression>),
    /// `.a.b = value` in a list.
    Designated {
        members: Vec<NamePart>,
        value: Box<Expression>,
    },
    Lambda(Arc<Lambda>),
    Asm {
        is_volatile: bool,
        outputs: Vec<Expression>,
        inputs: Vec<Expression>,
    },
    /// `pattern...` or a fold, which stands for any number of expressions.
    Expansion(Vec<Expression>),
    /// GCC's `({ … })`.
    Block(Box<Statement>),
    /// Something whose value we do not model, with the expressions in it.
    Other(Vec<Expression>),
}

#[derive(Debug)]
pub struct Lambda {
    /// Its first and last token.
    pub tokens: [At; 2],
    pub captures_by_reference: bool,
    pub has_result_type: bool,
    /// Such as `[n = size]`.
    pub capture_values: Vec<Variable>,
    pub template_parameters: Vec<TemplateParameter>,
    pub parameters: Vec<Parameter>,
    pub body: Statement,
}

#[derive(Clone, Debug)]
pub struct Statement {
    /// Its first and last token.
    pub tokens: [At; 2],
    pub kind: StatementKind,
}

#[derive(Clone, Debug)]
pub enum StatementKind {
    Block(Vec<Statement>),
    Expression(Expression),
    Declarations(Vec<Declaration>),
    If {
        is_constexpr: bool,
        condition: Box<Condition>,
        then: Box<Statement>,
        otherwise: Option<Box<Statement>>,
    },
    Switch {
        condition: Box<Condition>,
        body: Vec<Statement>,
    },
    /// The label alone. `None` for `default`.
    Case(Option<Expression>),
    /// `while` and `for`.
    Loop {
        condition: Box<Condition>,
        step: Option<Expression>,
        body: Box<Statement>,
    },
    DoWhile {
        body: Box<Statement>,
        condition: Expression,
    },
    RangeFor {
        element: Box<Variable>,
        range: Expression,
        body: Box<Statement>,
    },
    Return(Option<Expression>),
    Throw(Option<Expression>),
    Break,
    Continue,
    Goto,
    Label,
    Try {
        body: Box<Statement>,
        handlers: Vec<Statement>,
    },
    /// Calls of its methods are not followed.
    LocalClass {
        declarations: Vec<Declaration>,
        methods: Vec<Arc<Lambda>>,
    },
    /// It did not parse.
    Unreadable,
}

/// What stands in the parentheses of `if`, `switch`, `while` and `for`, up to the step.
#[derive(Clone, Debug, Default)]
pub struct Condition {
    pub setup: Vec<Statement>,
    pub test: Option<Expression>,
}

/// What an item declares, without a function's body or a class's members.
#[derive(Debug, Default)]
pub struct Head {
    /// One list for each `template <…>`, outermost first. An empty one marks a specialization.
    pub templates: Vec<Vec<TemplateParameter>>,
    /// With `requires`, or a concept before an `auto`.
    pub is_constrained: bool,
    /// `template void f<int>();`. A class that is instantiated so is declared as a variable.
    pub is_instantiation: bool,
    /// The grammar has taken it for an assignment, as it does `void (*handler)() = first;`.
    pub is_misread: bool,
    pub declarations: Vec<Declaration>,
}

#[derive(Clone, Debug)]
pub struct TemplateParameter {
    pub name: NamePart,
    /// `None` for a type or a template.
    pub value_type: Option<TypeName>,
    pub default: Option<TemplateArgument>,
    pub is_pack: bool,
}

#[derive(Clone, Debug)]
pub enum Declaration {
    Variable(Variable),
    Function(Function),
    Alias { name: NamePart, of: TypeName },
    Class(Class),
    Enum(Enum),
    UsingName(Name),
    UsingNamespace(Name),
    NamespaceAlias { name: NamePart, of: Name },
}

#[derive(Clone, Debug, Default)]
pub struct Variable {
    pub name: Name,
    /// `constexpr` makes it `const`.
    pub of: TypeName,
    pub is_static: bool,
    pub initializer: Initializer,
}

#[derive(Clone, Debug, Default)]
pub enum Initializer {
    #[default]
    None,
    /// `= value`.
    Value(Expression),
    /// `(a, b)`, `{a, b}` or `= {a, b}`.
    Arguments(Vec<Expression>),
    /// One name of `auto [a, b] = …`, by its position. The whole is the nameless variable before it.
    Part(usize),
}

#[derive(Clone, Debug, Default)]
pub struct Function {
    pub name: Name,
    pub result: TypeName,
    pub parameters: Vec<Parameter>,
    /// It ends in C's `...`.
    pub is_variadic: bool,
    pub is_constexpr: bool,
    pub is_virtual: bool,
    /// `const` after a method's parameters.
    pub is_const: bool,
    pub is_friend: bool,
    pub member_initializers: Vec<Variable>,
}

#[derive(Clone, Debug, Default)]
pub struct Parameter {
    pub name: NamePart,
    pub of: TypeName,
    pub default: Option<Expression>,
    pub is_pack: bool,
    /// As in `std::integral auto count`.
    pub has_concept: bool,
}

#[derive(Clone, Debug, Default)]
pub struct Class {
    /// With template arguments if it is a specialization.
    pub name: Name,
    pub bases: Vec<TypeName>,
    pub is_defined: bool,
}

#[derive(Clone, Debug, Default)]
pub struct Enum {
    pub name: NamePart,
    pub is_scoped: bool,
    pub enumerators: Vec<Enumerator>,
}

#[derive(Clone, Debug)]
pub struct Enumerator {
    pub name: NamePart,
    pub value: Option<Expression>,
}

impl Name {
    pub fn plain(last: NamePart) -> Self {
        Self { last, ..Self::default() }
    }

    pub fn is_qualified(&self) -> bool {
        self.is_global || !self.qualifiers.is_empty()
    }
}

impl Expression {
    pub fn without_parentheses(&self) -> &Self {
        match &self.kind {
            ExpressionKind::Parenthesized(inner) => inner.without_parentheses(),
            _ => self,
        }
    }
}

impl Declaration {
    /// The name that it brings into its scope, enumerators aside.
    pub fn name(&self) -> Option<&NamePart> {
        match self {
            Self::Variable(Variable { name, .. })
            | Self::Function(Function { name, .. })
            | Self::Class(Class { name, .. })
            | Self::UsingName(name) => Some(&name.last),
            Self::Alias { name, .. } | Self::Enum(Enum { name, .. }) | Self::NamespaceAlias { name, .. } => Some(name),
            Self::UsingNamespace(_) => None,
        }
    }
}

impl Head {
    /// Those of the innermost `template <…>`.
    pub fn template_parameters(&self) -> &[TemplateParameter] {
        self.templates.last().map_or(&[], Vec::as_slice)
    }

    pub fn function(&self) -> Option<&Function> {
        self.declarations.iter().find_map(|declaration| match declaration {
            Declaration::Function(function) => Some(function),
            _ => None,
        })
    }
}

impl TypeName {
    pub fn has_auto(&self) -> bool {
        match self {
            Self::Auto => true,
            Self::Const(inner) | Self::Volatile(inner) | Self::Pointer(inner) => inner.has_auto(),
            Self::Reference(inner) | Self::RvalueReference(inner) | Self::Array(inner, _) => inner.has_auto(),
            _ => false,
        }
    }
}
