//! How well an argument fits a parameter.

use cuda_lsp_model::api::ApiIndex;

use crate::entities::{Operand, Type};
use crate::numbers::Number;
use crate::toolkit;

/// The better first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Rank {
    Exact,
    /// It points to something that the parameter makes `const`.
    AddsConst,
    Promotion,
    Conversion,
    /// It fits at best through a constructor, a conversion function or a base.
    Perhaps,
    /// One of the types is unknown.
    Unsure,
    Never,
}

pub(super) fn rank(index: &ApiIndex, parameter: &Type, argument: &Operand) -> Rank {
    let (wanted, given) = (parameter.decayed(), argument.of.decayed());
    let must_be_same =
        matches!(parameter, Type::Reference(inner) if !inner.is_const() && !matches!(**inner, Type::Blurred(_)));
    match (&wanted, &given) {
        (Type::Invalid, _) => Rank::Never,
        (Type::Unknown, _) | (_, Type::Unknown) => Rank::Unsure,
        _ if must_be_same && argument.of.is_const() => Rank::Never,
        (Type::Pointer(wanted), Type::Pointer(given)) => of_pointers(wanted, given),
        _ if wanted.is_same(&given) == Some(true) => Rank::Exact,
        (Type::Number(_), Type::Number(_)) if must_be_same => Rank::Never,
        (Type::Number(wanted), Type::Number(given)) => {
            let is_promotion = given.promoted() == *wanted || (*given, *wanted) == (Number::Float, Number::Double);
            if is_promotion { Rank::Promotion } else { Rank::Conversion }
        }
        (Type::Number(Number::Bool), Type::Pointer(_)) | (Type::Pointer(_), Type::Null) => Rank::Conversion,
        (Type::Pointer(_), Type::Number(_)) if argument.value.number() == Some(0) => Rank::Perhaps,
        (Type::Pointer(_), Type::Number(_) | Type::Enum(_) | Type::SomeInteger) => Rank::Never,
        (Type::Number(_), Type::Pointer(_)) | (Type::Enum(_), Type::Number(_) | Type::Pointer(_)) => Rank::Never,
        (Type::Class(_) | Type::Standard(_), _) | (_, Type::Class(_) | Type::Standard(_) | Type::Lambda(_)) => {
            if wanted.is_same(&given) == Some(false) { Rank::Perhaps } else { Rank::Unsure }
        }
        _ if wanted.is_same(&given).is_none() => Rank::Unsure,
        _ if toolkit::is_plain_record(index, &wanted) || toolkit::is_plain_record(index, &given) => Rank::Never,
        (Type::Toolkit(_), Type::Number(_)) | (Type::Number(_), Type::Toolkit(_)) => Rank::Perhaps,
        (Type::Toolkit(_), Type::Pointer(_)) | (Type::Pointer(_), Type::Toolkit(_)) => Rank::Never,
        (Type::Toolkit(_), Type::Toolkit(_)) => Rank::Perhaps,
        _ => Rank::Unsure,
    }
}

fn of_pointers(wanted: &Type, given: &Type) -> Rank {
    match (wanted.bare(), given.bare()) {
        _ if given.is_const() && !wanted.is_const() && !wanted.is_unknown() && !matches!(wanted, Type::Blurred(_)) => {
            Rank::Never
        }
        (bare, other) if bare.is_same(other) == Some(true) => match wanted.is_same(given) {
            Some(true) => Rank::Exact,
            Some(false) => Rank::AddsConst,
            None if wanted.is_const() && !given.is_const() && !matches!(given, Type::Blurred(_)) => Rank::AddsConst,
            None => Rank::Unsure,
        },
        (Type::Void, other) if !other.is_unknown() => Rank::Conversion,
        (bare, other) if bare.is_same(other).is_none() => Rank::Unsure,
        (Type::Class(_) | Type::Toolkit(_), Type::Class(_)) => Rank::Perhaps,
        _ => Rank::Never,
    }
}
