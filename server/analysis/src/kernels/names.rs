//! Mangled names, as people read them.

use std::sync::LazyLock;

use cpp_demangle::{DemangleOptions, Symbol};
use regex::Regex;

const ANONYMOUS: &str = "(anonymous namespace)";

/// `ns::kernel<8>(float*)`. A name that is not mangled stays as it is.
pub fn demangle(mangled: &str) -> String {
    let mangled = without_file_prefix(mangled).unwrap_or(mangled);
    // With `-rdc`, calls from a function's own file go to a clone, whose name ends in `$` and a number.
    let clone = mangled.rsplit_once('$').filter(|(_, number)| number.parse::<u32>().is_ok());
    let original = clone.map_or(mangled, |(original, _)| original);
    let symbol = mangled.starts_with("_Z").then(|| Symbol::new(original).ok()).flatten();
    let name = symbol.and_then(|symbol| symbol.demangle_with_options(&DemangleOptions::new().no_return_type()).ok());
    // nvcc puts a file's static functions in a namespace whose name changes with the file's path.
    static INTERNAL: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"(?-u)_INTERNAL_\w+::").expect("a valid pattern"));
    name.map_or_else(|| mangled.to_owned(), |name| INTERNAL.replace_all(&name, "").into_owned())
}

/// With `-rdc`, a static kernel is called `__nv_static_LENGTH_FILE_NAME`.
fn without_file_prefix(mangled: &str) -> Option<&str> {
    let (length, rest) = mangled.strip_prefix("__nv_static_")?.split_once('_')?;
    rest.get(length.parse().ok()?..)?.strip_prefix('_')
}

/// The `kernel` of `ns::kernel<8>(float*)`.
pub fn base_name(demangled: &str) -> &str {
    NameParts::of(demangled).base
}

/// A demangled name, taken apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct NameParts<'a> {
    /// `ns::`, with the colons.
    pub scope: &'a str,
    pub base: &'a str,
    /// What stands between the angle brackets.
    pub template_arguments: Option<&'a str>,
    /// What stands between the parentheses. An `extern "C"` name has none.
    pub parameters: Option<&'a str>,
}

impl<'a> NameParts<'a> {
    pub fn of(demangled: &'a str) -> Self {
        let mut parts = Self { scope: "", base: demangled, template_arguments: None, parameters: None };
        let (mut depth, mut opened) = (0, 0);
        for (at, character) in demangled.char_indices() {
            match character {
                '<' | '(' if depth == 0 => {
                    parts.base = &parts.base[..parts.base.len().min(at - parts.scope.len())];
                    (depth, opened) = (1, at + 1);
                }
                '<' | '(' => depth += 1,
                '>' if depth == 1 => (depth, parts.template_arguments) = (0, Some(&demangled[opened..at])),
                ')' if depth == 1 => (depth, parts.parameters) = (0, Some(&demangled[opened..at])),
                '>' | ')' => depth -= 1,
                ':' if depth == 0 => {
                    let (scope, base) = demangled.split_at(at + 1);
                    parts = Self { scope, base, template_arguments: None, parameters: None };
                }
                _ => {}
            }
        }
        parts
    }

    /// `ns::kernel`, without anonymous namespaces.
    pub fn qualified(&self) -> String {
        self.scope.replace(&format!("{ANONYMOUS}::"), "") + self.base
    }
}

/// The members of a demangled list of parameters or template arguments.
pub(super) fn members(list: &str) -> Vec<&str> {
    let mut depth = 0;
    let is_separator = |character: char| {
        match character {
            '<' | '(' | '{' => depth += 1,
            '>' | ')' | '}' => depth -= 1,
            _ => {}
        }
        character == ',' && depth == 0
    };
    list.split(is_separator).map(str::trim).filter(|member| !member.is_empty()).collect()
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
        assert_eq!(demangle("__nv_static_25__7197ade1_4_a_cu_74cf9d6d__ZN1a1sEv"), "a::s()");
        assert_eq!(demangle("_Z3recPii$5"), "rec(int*, int)");
    }

    #[test]
    fn a_name_comes_apart() {
        let parts = NameParts::of("a::(anonymous namespace)::k<4, P<int, b::C> >(float*, void (*)(int, int))");
        assert_eq!(parts.qualified(), "a::k");
        assert_eq!(members(parts.template_arguments.unwrap()), ["4", "P<int, b::C>"]);
        assert_eq!(members(parts.parameters.unwrap()), ["float*", "void (*)(int, int)"]);
    }
}
