//! What can be told of a type by itself.

use std::rc::Rc;

use crate::entities::{Argument, Fingerprint, Type};
use crate::numbers::{Number, Range};
use crate::toolkit;
use crate::values::digest;

/// A type with more pointers and qualifiers than this is unknown, which bounds the recursion over types.
const DEEPEST: usize = 16;

impl Fingerprint {
    const UNKNOWN: Self = Self { hash: 0, is_exact: false };

    fn exact(of: impl std::hash::Hash) -> Self {
        Self { hash: digest(of), is_exact: true }
    }

    fn and(self, other: Self) -> Self {
        Self { hash: digest((self.hash, other.hash)), is_exact: self.is_exact && other.is_exact }
    }

    pub fn of_instance(template: u64, arguments: &[Argument]) -> Self {
        arguments.iter().fold(Self::exact(template), |all, argument| all.and(argument.fingerprint()))
    }
}

impl Argument {
    pub fn fingerprint(&self) -> Fingerprint {
        match self {
            Self::Unknown => Fingerprint::UNKNOWN,
            Self::Type(of) => of.fingerprint(),
            Self::Value(operand) => match operand.value.number() {
                Some(number) => Fingerprint::exact(("value", number)),
                None => Fingerprint { hash: digest((&operand.value, operand.of.fingerprint())), is_exact: false },
            },
        }
    }

    pub fn as_type(&self) -> Type {
        if let Self::Type(of) = self { of.clone() } else { Type::Unknown }
    }

    /// `None` if that cannot be told.
    pub fn is_same(&self, other: &Self) -> Option<bool> {
        match (self, other) {
            (Self::Type(left), Self::Type(right)) => left.is_same(right),
            (Self::Value(left), Self::Value(right)) => Some(left.value.number()? == right.value.number()?),
            _ => None,
        }
    }
}

impl Type {
    pub const INT: Self = Self::Number(Number::Int);

    fn inner(&self) -> Option<&Self> {
        match self {
            Self::Pointer(inner) | Self::Array(inner, _) | Self::Reference(inner) => Some(inner),
            Self::Const(inner) | Self::Volatile(inner) | Self::Blurred(inner) => Some(inner),
            _ => None,
        }
    }

    /// Such as `Type::Pointer` around it.
    pub fn wrapped(self, wrap: impl FnOnce(Rc<Self>) -> Self) -> Self {
        match self {
            Self::Invalid => self,
            _ if std::iter::successors(Some(&self), |of| of.inner()).count() > DEEPEST => Self::Unknown,
            _ => wrap(Rc::new(self)),
        }
    }

    pub fn pointer(self) -> Self {
        self.wrapped(Self::Pointer)
    }

    pub fn constant(self) -> Self {
        match self {
            Self::Const(_) | Self::Reference(_) | Self::Unknown => self,
            Self::Array(element, length) => {
                (*element).clone().constant().wrapped(|element| Self::Array(element, length))
            }
            _ => self.wrapped(Self::Const),
        }
    }

    pub fn reference(self) -> Self {
        match self {
            Self::Reference(_) => self,
            Self::Void => Self::Invalid,
            _ => self.wrapped(Self::Reference),
        }
    }

    pub fn blurred(&self) -> Self {
        self.bare().clone().wrapped(Self::Blurred)
    }

    pub fn referent(&self) -> &Self {
        if let Self::Reference(inner) = self { inner } else { self }
    }

    /// Without a reference, `const` and `volatile`.
    pub fn bare(&self) -> &Self {
        match self {
            Self::Reference(inner) | Self::Const(inner) | Self::Volatile(inner) | Self::Blurred(inner) => inner.bare(),
            _ => self,
        }
    }

    /// As when it is passed by value.
    pub fn decayed(&self) -> Self {
        match self.bare() {
            Self::Array(element, _) => Self::Pointer(element.clone()),
            other => other.clone(),
        }
    }

    pub fn is_const(&self) -> bool {
        match self.referent() {
            Self::Volatile(inner) => inner.is_const(),
            other => matches!(other, Self::Const(_)),
        }
    }

    pub fn is_volatile(&self) -> bool {
        match self.referent() {
            Self::Const(inner) => inner.is_volatile(),
            other => matches!(other, Self::Volatile(_)),
        }
    }

    pub fn is_unknown(&self) -> bool {
        matches!(self.bare(), Self::Unknown)
    }

    /// Whether it, or what it points to, is unknown.
    pub fn is_partly_unknown(&self) -> bool {
        match self.bare() {
            Self::Class(class) => !class.fingerprint.is_exact,
            Self::Standard(standard) => !standard.fingerprint.is_exact,
            bare => bare.is_unknown() || bare.inner().is_some_and(Self::is_partly_unknown),
        }
    }

    pub fn number(&self) -> Option<Number> {
        if let Self::Number(number) = self.bare() { Some(*number) } else { None }
    }

    pub fn pointee(&self) -> Option<&Self> {
        if let Self::Pointer(inner) | Self::Array(inner, _) = self.bare() { Some(inner) } else { None }
    }

    pub fn is_toolkit(&self, name: &str) -> bool {
        matches!(self.bare(), Self::Toolkit(own) if own == name)
    }

    /// Whether its values are plain data that no constructor or operator of the project's stands behind.
    pub fn is_plain(&self) -> bool {
        let bare = self.bare();
        matches!(
            bare,
            Self::Number(_) | Self::SomeInteger | Self::Enum(_) | Self::Pointer(_) | Self::Null | Self::Toolkit(_)
        ) || matches!(bare, Self::Array(element, _) if element.is_plain())
    }

    /// All that a varying value of this type can be.
    pub fn range(&self) -> Range {
        self.number().map_or(Range::ANY, Number::range)
    }

    pub fn size(&self) -> Option<i128> {
        match self.bare() {
            Self::Number(number) => Some(number.bytes().into()),
            Self::Pointer(_) => Some(8),
            Self::Array(element, length) => element.size()?.checked_mul((*length)?),
            Self::Toolkit(name) => toolkit::size_of(name),
            _ => None,
        }
    }

    pub fn fingerprint(&self) -> Fingerprint {
        let kind = Fingerprint::exact(std::mem::discriminant(self));
        let inexact = |hash: u64| Fingerprint { hash, is_exact: false };
        kind.and(match self {
            Self::Unknown | Self::Invalid | Self::SomeInteger => Fingerprint::UNKNOWN,
            Self::Void | Self::Null => kind,
            Self::Number(number) => Fingerprint::exact(number),
            Self::Enum(found) => {
                Fingerprint { is_exact: !found.item.is_template(), ..Fingerprint::exact(found.item.id()) }
            }
            Self::Pointer(inner) | Self::Const(inner) | Self::Reference(inner) => inner.fingerprint(),
            Self::Volatile(inner) | Self::Blurred(inner) => inexact(inner.fingerprint().hash),
            Self::Array(element, length) => {
                element.fingerprint().and(length.map_or(Fingerprint::UNKNOWN, Fingerprint::exact))
            }
            Self::Class(class) => class.fingerprint,
            Self::Standard(standard) => standard.fingerprint,
            // The API has several names for some of its types.
            Self::Toolkit(name) => {
                Fingerprint { is_exact: toolkit::size_of(name).is_some(), ..Fingerprint::exact(name) }
            }
            Self::Lambda(closure) => Fingerprint::exact(closure.identity),
            Self::Functions(functions) => inexact(digest(functions.overloads.first().map(|found| found.item.id()))),
        })
    }

    /// `None` if that cannot be told.
    pub fn is_same(&self, other: &Self) -> Option<bool> {
        let (left, right) = (self.fingerprint(), other.fingerprint());
        if left.is_exact && right.is_exact {
            return Some(left == right);
        }
        let differs = match (self.bare(), other.bare()) {
            (Self::Toolkit(left), Self::Toolkit(right)) if left == right => {
                return matches!((self, other), (Self::Toolkit(_), Self::Toolkit(_))).then_some(true);
            }
            (Self::Class(left), Self::Class(right)) => {
                let mut pairs = left.arguments.iter().zip(&right.arguments);
                left.template != right.template
                    || pairs.any(|(a, b)| {
                        a.fingerprint().is_exact && b.fingerprint().is_exact && a.is_same(b) == Some(false)
                    })
            }
            (Self::Class(_), Self::Unknown) | (Self::Unknown, Self::Class(_)) => false,
            (Self::Class(_), _) | (_, Self::Class(_)) => true,
            (Self::Pointer(left), Self::Pointer(right)) => left.is_same(right) == Some(false),
            (Self::Pointer(_), Self::Number(_)) | (Self::Number(_), Self::Pointer(_)) => true,
            (left, right) => {
                let (left, right) = (left.fingerprint(), right.fingerprint());
                left.is_exact && right.is_exact && left != right
            }
        };
        differs.then_some(false)
    }
}
