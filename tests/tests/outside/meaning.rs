//! The semantic model on input that the generator of programs does not write: half-typed, very deep or very costly.

use cuda_lsp_tests::Project;

const FLAGS: &str = "--no-compile --cuda 12.9 --arch 75,90";
const NEEDS_SM_90: &str = "asm volatile(\"griddepcontrol.wait;\");";

/// The line and severity of each `arch-feature` finding, and of each other error.
fn findings(text: &str) -> Vec<String> {
    let run = Project::without_toolkit(&[("a.cu", text)]).check(FLAGS);
    let mut found = Vec::new();
    for finding in run.list("findings") {
        if finding["rule"] == "arch-feature" || finding["severity"] == "error" {
            found.push(format!("{} {}", finding["line"], finding["severity"].as_str().unwrap()));
        }
    }
    found
}

#[test]
fn a_half_typed_function_gains_no_error_and_leaves_those_of_the_others() {
    let typed = "for (int i = 0; i < 2; i++) { auto twice = [&](int x) { return 2 * x; }; out[i] = twice(i); }";
    for end in (0..typed.len()).step_by(3) {
        let text = format!(
            "__global__ void a() {{ {NEEDS_SM_90} }}\n__global__ void b(int *out) {{\n  {}\n}}\n\
             __global__ void c() {{ {NEEDS_SM_90} }}\n",
            &typed[..end]
        );
        assert_eq!(findings(&text), ["1 error", "5 error"], "{text}");
    }
}

#[test]
fn a_kernel_is_followed_through_thousands_of_calls() {
    let mut text = format!("__device__ void step0() {{ {NEEDS_SM_90} }}\n");
    for step in 1..=2000 {
        text += &format!("__device__ void step{step}() {{ step{}(); }}\n", step - 1);
    }
    assert_eq!(findings(&(text + "__global__ void start() { step2000(); }\n")), ["1 error"]);
}

#[test]
fn a_feature_behind_more_instantiations_than_are_followed_is_still_reported() {
    let text = format!(
        "template <int Depth, int Way> __device__ void tree() {{\n\
         if constexpr (Depth > 0) {{ tree<Depth - 1, 2 * Way>(); tree<Depth - 1, 2 * Way + 1>(); }}\n\
         else if constexpr (Way == 16383) {{ {NEEDS_SM_90} }}\n}}\n\
         __global__ void start() {{ tree<14, 0>(); }}\n"
    );
    let found = findings(&text);
    assert!(matches!(&found[..], [one] if one.starts_with("3 ")), "{found:?}");
}
