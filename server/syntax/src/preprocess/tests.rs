use std::path::Path;
use std::sync::Arc;

use cuda_lsp_model::api::ApiIndex;
use cuda_lsp_model::{Certainty, Matrix};

use super::*;
use crate::Source;
use crate::limits::Refusal;

struct Files<'a>(&'a [(&'a str, &'a str)]);

impl Headers for Files<'_> {
    fn find(&self, name: &str, _: bool, _: &Path) -> Option<Arc<Source>> {
        self.0.iter().find(|(path, _)| *path == name).map(|(path, text)| Source::new(path, *text).into())
    }
}

/// Each token with its presence in 12.9 (host, sm_75, sm_90a) and 13.0 (likewise), unless that is everywhere.
fn try_expand(text: &str, headers: &[(&str, &str)]) -> Result<String, Refusal> {
    let releases = vec!["12.9".parse().unwrap(), "13.0".parse().unwrap()];
    let matrix = Matrix::new(releases, vec!["75".parse().unwrap(), "90a".parse().unwrap()]);
    let (index, options) = (ApiIndex::default(), Options::default());
    let unit = Unit::read(Source::new("a.cu", text).into(), &matrix, &index, &options, &Files(headers))?;
    let show = |token: &Token| {
        let cells: String = token.presence.cells().iter().map(|cell| b"-u?lY"[*cell as usize] as char).collect();
        let is_everywhere = token.presence.cells().iter().all(|cell| *cell == Certainty::Yes);
        if is_everywhere { token.text.to_string() } else { format!("{}[{cells}]", token.text) }
    };
    Ok(unit.tokens(0, 0..text.len())?.iter().map(show).collect::<Vec<_>>().join(" "))
}

fn expand(text: &str) -> String {
    try_expand(text, &[]).unwrap()
}

#[test]
fn arms_share_out_the_cells() {
    let text = "#if CUDART_VERSION >= 13000\na\n#elif __CUDA_ARCH__ >= 800\nb\n#elif defined(X)\nc\n#else\nd\n#endif";
    assert_eq!(expand(text), "a[---YYY] b[--Y---] c[??----] d[??----]");
}

#[test]
fn a_macro_means_in_each_cell_what_that_cell_defined() {
    let text = "#ifdef __CUDA_ARCH_FEAT_SM90_ALL\n#define F(x) new_##x\n#else\n#define F(x) old\n#endif\nF(call)";
    assert_eq!(expand(text), "new_call[--Y--Y] old[YY-YY-]");
}

#[test]
fn conditions_follow_derived_macros_through_headers() {
    let header = "#pragma once\n#define AT_LEAST(a, b) (CUDART_VERSION >= a * 1000 + b * 10)\n\
        #if AT_LEAST(13, 0)\n#define HAS 1\n#endif";
    assert_eq!(try_expand("#include \"h\"\n#if HAS\na\n#endif", &[("h", header)]).unwrap(), "a[---YYY]");
}

#[test]
fn what_holds_in_every_arm_of_an_unknown_condition_is_certain() {
    assert_eq!(expand("#ifdef X\n#define N 1\n#else\n#define N 2\n#endif\n#if N > 0\na\n#endif"), "a");
}

#[test]
fn a_default_is_likely_and_not_certain() {
    assert_eq!(expand("#ifndef N\n#define N 1\n#endif\n#if N\na\n#else\nb\n#endif"), "a[llllll]");
}

#[test]
fn error_and_static_assert_rule_cells_out() {
    assert_eq!(expand("a\n#if CUDART_VERSION < 13000\n#error old\n#endif"), "a[---YYY]");
    assert!(expand("static_assert(CUDART_VERSION < 13000, \"\"); a").ends_with("a[YYY---]"));
}

#[test]
fn an_assertion_that_may_hold_rules_nothing_out() {
    for assertion in [
        "template <int N> void f() { static_assert(CUDART_VERSION < 13000); }",
        "template <int N> A<N>::A() : a{1} { static_assert(false); }",
        "auto f = [](auto x) { static_assert(false); };",
        "TEMPLATE_HEAD void f() { static_assert(false); }",
        "static_assert(N + CUDART_VERSION < 13000);",
        "static_assert(-1 == 0xffffffff);",
    ] {
        assert!(expand(&format!("{assertion} last")).ends_with(" last"), "{assertion}");
    }
}

#[test]
fn an_error_counts_only_where_no_include_guard_skips_it() {
    let header = "#pragma once\n#if defined(__CUDA_ARCH__) && SEEN\n#error twice\n#endif\n#define SEEN 1";
    let text = "#undef SEEN\n#if __CUDA_ARCH__ > 800\n#include \"h\"\n#endif\n#include \"h\"\na";
    assert_eq!(try_expand(text, &[("h", header)]).unwrap(), "a");
}

#[test]
fn nv_target_chooses_by_architecture() {
    assert_eq!(expand("NV_IF_TARGET(NV_PROVIDES_SM_80, (a), (b))"), "{ a[--Y--Y] } { b[YY-YY-] }");
}

#[test]
fn other_vendors_branches_are_not_ours() {
    assert_eq!(expand("#if defined(GGML_USE_HIP) || __MUSACC__\na\n#else\nb\n#endif"), "b");
}

#[test]
fn expansion_follows_the_standard() {
    assert_eq!(expand("#define f(x) x f\n#define g f\ng(1)(2)"), "1 f ( 2 )");
    assert_eq!(expand("#define f(x) <x>\n#define apply(g, args) g args\napply(f, (1))"), "< 1 >");
    assert_eq!(expand("#define A 1\n#pragma push_macro(\"A\")\n#undef A\nA\n#pragma pop_macro(\"A\")\nA"), "A 1");
    assert_eq!(expand("#ifdef A\n#undef A\n#endif\n#ifndef A\na\n#endif"), "a");
    assert_eq!(expand("#define s(x, ...) #x __VA_OPT__(, ) __VA_ARGS__\ns(a.b) s(a, b, c)"), "\"a.b\" \"a\" , b , c");
}

#[test]
fn a_macro_bomb_is_refused() {
    let doubling: String = (1..40).map(|n| format!("#define m{n} m{0} m{0}\n", n - 1)).collect();
    assert_eq!(try_expand(&format!("{doubling}m39"), &[]), Err(Refusal::Expansion));
}

#[test]
fn an_older_definition_shows_through_unless_every_arm_hides_it() {
    let after = |first_arm: &str| {
        let text = format!(
            "#define A a\n#if __CUDA_ARCH__ == 750\n{first_arm}\n#elif __CUDA_ARCH__\n#define A b\n#else\n#define A b\n#endif\nA"
        );
        try_expand(&text, &[]).unwrap()
    };
    assert_eq!(after(""), "a[-Y--Y-] b[Y-YY-Y]");
    assert_eq!(after("#define A b"), "b");
}
