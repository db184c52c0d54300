//! A kernel's name as a user writes it: `k`, `n::k`, `k<64>` or `::n::k<64>(float*)`.

use std::sync::LazyLock;

use cuda_lsp_analysis::kernels::NameParts;
use regex::Regex;

pub struct KernelName<'a>(NameParts<'a>);

impl<'a> KernelName<'a> {
    pub fn new(written: &'a str) -> Self {
        Self(NameParts::of(written.trim()))
    }

    /// What it leaves out may be anything.
    pub fn means(&self, demangled: &str) -> bool {
        let (wanted, name) = (self.0, NameParts::of(demangled));
        let fits = |wanted: Option<&str>, list: Option<&str>| wanted.is_none() || wanted.map(plain) == list.map(plain);
        wanted.base.trim() == name.base
            && self.has_scope_of(&name)
            && fits(wanted.template_arguments, name.template_arguments)
            && fits(wanted.parameters, name.parameters)
    }

    fn has_scope_of(&self, name: &NameParts) -> bool {
        let (wanted, whole) = (plain(&self.0.qualified()), format!("::{}", plain(&name.qualified())));
        if wanted.starts_with("::") { whole == wanted } else { whole.ends_with(&format!("::{wanted}")) }
    }

    /// Of two names that mean one kernel, the one that says more has the greater.
    pub fn precision(&self) -> impl Ord + use<> {
        (self.0.template_arguments.is_some(), self.0.parameters.is_some(), self.0.scope.len())
    }
}

/// Without spaces, and with `64` for `64u` and `(unsigned int)64`.
fn plain(text: &str) -> String {
    static TYPED_NUMBER: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"(?-u)(?:\([a-z ]+\))?(-?\b\d+)[uUlL]*\b").expect("a valid pattern"));
    TYPED_NUMBER.replace_all(text, "$1").replace(' ', "")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_means_the_kernels_that_have_all_it_says() {
        let kernel = "a::(anonymous namespace)::bn::k<(unsigned int)64, true>(float*, int)";
        for name in ["k", "bn::k", "::a::bn::k", "k<64,true>", "a::bn::k<64u, true>(float *, int)"] {
            assert!(KernelName::new(name).means(kernel), "{name}");
        }
        for name in ["", "bn", "n::k", "::k", "a::k", "k<6, true>", "k(float*)", ">é<"] {
            assert!(!KernelName::new(name).means(kernel), "{name}");
        }
    }
}
