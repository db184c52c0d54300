use crate::{Outline, Patch};

const FILE: &str = r#"# 1 "a.cu"
namespace n { enum { WIDE = 4, TALL }; constexpr int TILE = 16; }
struct Pair { int a; __attribute__((device)) int sum() const; };
typedef Pair Twin;
__attribute__((device)) int Pair::sum() const { return a + 1; }
__attribute__((device)) Twin operator+(Twin x, Twin y) { return x; }
__attribute__((device)) int twice(int x) { return 2 * x; }
__attribute__((global)) void plain(int *p) { *p = twice(n::TILE); check(7); }
__attribute__((global)) void pairs(Pair *p) {
#pragma unroll 2
  for (;;) *p = *p + *p;
}
template <int N, class = enable_if_t<N < 9>> __attribute__((global)) void sized(int *p) { *p = N; }
template <int N> void launch(int *p) { sized<N><<<1, 1>>>(p); }
void log_it() { unrelated(); }
void run(int *p) { launch<n::WIDE>(p); plain<<<1, 1>>>(p); log_it(); }
"#;

/// `None` if it may reach anything.
fn reached(old: &str, new: &str) -> Option<String> {
    assert!(FILE.contains(old));
    let edited = FILE.replacen(old, new, 1);
    let outline = Outline::of(&edited).unwrap();
    let reach = outline.reach_since(&Outline::of(FILE).unwrap().digest())?;
    Some(Vec::from_iter(outline.kernels().map(|kernel| kernel.name).filter(|name| reach.has(name))).join(" "))
}

#[test]
fn an_edit_reaches_the_kernels_that_use_what_it_changes() {
    for (old, new, kernels) in [
        ("*p = N", "*p = -N", "sized"),
        ("2 * x", "3 * x", "plain"),
        ("TILE = 16", "TILE = 32", "plain"),
        ("unroll 2", "unroll 4", "pairs"),
        ("a + 1", "a + 2", "pairs"),
        ("return x;", "return y;", "pairs"),
        ("WIDE = 4", "WIDE = 8", "sized"),
        ("launch<n::WIDE>", "launch<2>", "sized"),
        ("unrelated();", "", ""),
        ("__attribute__((device)) int twice(int x) { return 2 * x; }", "", "plain"),
    ] {
        assert_eq!(reached(old, new).as_deref(), Some(kernels), "{new}");
    }
    assert_eq!(reached("typedef", "using namespace n; typedef"), None);
    assert_eq!(reached("typedef", "__attribute__((device)) int *end(Pair p); typedef"), None);
}

#[test]
fn a_line_number_in_the_code_moves_with_its_line() {
    let moved = FILE.replace("check(7)", "check(8)").replace("namespace n", "\nnamespace n");
    assert!(!Outline::of(&moved).unwrap().reach_since(&Outline::of(FILE).unwrap().digest()).unwrap().has("plain"));
}

#[test]
fn a_slice_keeps_what_instantiates_a_kernel_and_every_lines_number() {
    let slice = Outline::of(FILE).unwrap().slice(&["sized"]);
    assert_eq!(
        slice.lines().position(|line| line.contains("*p = N")),
        FILE.lines().position(|it| it.contains("*p = N"))
    );
    for kept in ["launch<n::WIDE>(p)", "WIDE = 4", "void plain(int *p) {}", "void log_it() {}"] {
        assert!(slice.contains(kept), "{kept} in {slice}");
    }
    assert!(["Pair", "twice", "TILE", "unroll"].iter().all(|dropped| !slice.contains(dropped)), "{slice}");
}

#[test]
fn no_part_of_a_text_makes_it_panic() {
    let tokens: Vec<&str> = FILE.split_inclusive([' ', ';', '(', ')']).collect();
    for (start, end) in
        (0..tokens.len()).flat_map(|start| (start..tokens.len().min(start + 24)).map(move |end| (start, end)))
    {
        let text = tokens[start..end].concat();
        let Some(outline) = Outline::of(&text) else { continue };
        assert!(outline.slice(&Vec::from_iter(outline.kernels().map(|kernel| kernel.name))).len() <= text.len());
    }
}

#[test]
fn a_template_that_calls_a_generic_lambda_keeps_its_body() {
    let text = "template <class T> __attribute__((global)) void k(T) {}
        template <class F> void each(F f) { f(1); f(1.0); } void run() { each([](auto x) { k<<<1, 1>>>(x); }); }";
    assert_eq!(Outline::of(text).unwrap().slice(&["k"]), text);
}

#[test]
fn a_patch_replaces_the_code_between_two_directives_and_moves_what_follows() {
    let old = "#define A 1\n__attribute__((global)) void k() { A; }\n#undef A\n__attribute__((global)) void l() { __LINE__; }\n";
    let text = format!("# 1 \"a.cu\"\n{}", old.replace("{ A", "{ 1").replace("__LINE__", "4"));
    let patch = |new: &str| Patch::new(&text, old, new, |name| name == "a.cu");
    assert!(patch(&old.replace("A 1", "A 2")).is_none() && patch(&old.replace("{ A;", "{\n#if 0\n#endif\n")).is_none());

    let patch = patch(&old.replace("{ A;", "{\n-A;")).unwrap();
    assert_eq!(patch.input, "#define A 1\n#line 2 \"a.cu\"\n__attribute__((global)) void k() {\n-A; }\n\n");
    let patched = patch.apply("# 1 \"in\"\n# 2 \"a.cu\"\n__attribute__((global)) void k() {\n-1; }\n").unwrap();
    let outline = Outline::of_patched(&patched).unwrap();
    let reach = outline.reach_since(&Outline::of(&text).unwrap().digest()).unwrap();
    let kernels = Vec::from_iter(outline.kernels().map(|kernel| (kernel.lines, reach.has(kernel.name))));
    assert_eq!(kernels, [(2..=3, true), (5..=5, false)]);
    assert!(!outline.slice(&["k"]).contains("#define"));
}

#[test]
fn an_overload_or_a_specialisation_goes_only_if_nothing_can_choose_it() {
    let text = "template <class T> struct Used {}; template <class T> struct Unused {}; struct Plain {};
        template <class T, class = void> struct Trait {};
        template <class T> struct Trait<Used<T>> { int a; }; template <class T> struct Trait<Unused<T>> { int b; };
        template <class T> struct Trait<T, typename Unused2<T>::type> { int c; };
        template <class T> void f(const Used<T> &d); template <class T> void f(Unused<T> &e);
        template <class T> void f(Plain g, T);
        namespace n { template <class T> struct Own {}; template <class T> void f(Own<T> &only); } using n::f;
        __attribute__((global)) void k() { Trait<Used<int>> t; f(1, 2); }";
    let slice = Outline::of(text).unwrap().slice(&["k"]);
    let kept = ["int a", "int b", "int c", "&d", "&e", "Plain g", "&only"].map(|part| slice.contains(part));
    assert_eq!(kept, [true, false, true, true, false, true, true], "{slice}");
}
