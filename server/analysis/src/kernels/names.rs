//! Mangled names, as people read them.

use std::sync::LazyLock;

use cpp_demangle::{DemangleOptions, Symbol};
use regex::Regex;

/// `ns::kernel<8>(float*)`. A name that is not mangled stays as it is.
pub fn demangle(mangled: &str) -> String {
    let symbol = mangled.starts_with("_Z").then(|| Symbol::new(mangled).ok()).flatten();
    let name = symbol.and_then(|symbol| symbol.demangle_with_options(&DemangleOptions::new().no_return_type()).ok());
    // nvcc puts a file's static functions in a namespace whose name changes with the file's path.
    static INTERNAL: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"(?-u)_INTERNAL_\w+::").expect("a valid pattern"));
    name.map_or_else(|| mangled.to_owned(), |name| INTERNAL.replace_all(&name, "").into_owned())
}

/// The `kernel` of `ns::kernel<8>(float*)`.
pub fn base_name(demangled: &str) -> &str {
    let (mut depth, mut start, mut end) = (0, 0, None);
    for (at, character) in demangled.char_indices() {
        match character {
            '<' | '(' => {
                end = end.or((depth == 0).then_some(at));
                depth += 1;
            }
            '>' | ')' => depth -= 1,
            ':' if depth == 0 => (start, end) = (at + 1, None),
            _ => {}
        }
    }
    &demangled[start..end.unwrap_or(demangled.len())]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_base_name_has_no_scope_and_no_arguments() {
        assert_eq!(demangle("_ZN1n1kILi4EEEvPfi"), "n::k<4>(float*, int)");
        assert_eq!(base_name("(anonymous namespace)::A<b::C>::k<d::E>(f::G)"), "k");
        assert_eq!(demangle("_Z1kIXadL_ZN14_INTERNAL_a_cu2opEfEEEvv"), "k<&op(float)>()");
        assert_eq!(base_name(&demangle("plain")), "plain");
    }
}
