//! Functions of the standard library and of the compiler, known by their names.

/// Whether a call never returns.
/// `__trap` is not among them: nvcc compiles what follows it.
pub(crate) fn never_returns(function: &str) -> bool {
    matches!(
        without_std(function.strip_prefix("cuda::").unwrap_or(function)),
        "__builtin_trap" | "__builtin_unreachable" | "abort" | "exit" | "terminate" | "unreachable"
    )
}

pub(crate) fn without_std(function: &str) -> &str {
    function.strip_prefix("std::").unwrap_or(function)
}
