//! Functions of the standard library and of the compiler, known by their names.

use crate::numbers::Number;

/// Whether a call never returns.
/// `__trap` is not among them: nvcc compiles what follows it.
pub(crate) fn never_returns(function: &str) -> bool {
    matches!(
        without_std(function.strip_prefix("cuda::").unwrap_or(function)),
        "__builtin_trap" | "__builtin_unreachable" | "abort" | "exit" | "terminate" | "unreachable"
    )
}

/// What a function that reads a number from text returns.
pub(crate) fn parsed_number(function: &str) -> Option<Number> {
    match without_std(function) {
        "atoi" | "stoi" => Some(Number::Int),
        "atol" | "stol" | "strtol" => Some(Number::Long),
        "stoul" | "strtoul" => Some(Number::UnsignedLong),
        _ => None,
    }
}

pub(crate) fn without_std(function: &str) -> &str {
    function.strip_prefix("std::").unwrap_or(function)
}
