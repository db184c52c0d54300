//! The semantic model on input that the generator of programs does not write: half-typed, very deep or very costly.

use cuda_lsp_tests::Project;

const FLAGS: &str = "--no-compile --cuda 12.9 --arch 75,90";
const NEEDS_SM_90: &str = "asm volatile(\"griddepcontrol.wait;\");";

/// The line and severity of each `arch-feature` finding, and of each other error.
fn findings(text: &str) -> Vec<String> {
    findings_in("a.cu", &[("a.cu", text)], FLAGS)
}

/// The same, for one of several files that are checked together.
fn findings_in(file: &str, files: &[(&str, &str)], flags: &str) -> Vec<String> {
    let run = Project::without_toolkit(files).check(flags);
    let mut found = Vec::new();
    for finding in run.list("findings").iter().filter(|finding| finding["file"] == file) {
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

/// A kernel for 200 sizes, each with a few hundred steps of arithmetic, and then `last`.
fn many_sizes(last: &str) -> String {
    let arithmetic = "x = x * 3 + i; ".repeat(20);
    let launches: String = (1..=200).map(|size| format!("sum<float, {size}, false><<<1, 1>>>(p); ")).collect();
    format!(
        "#include \"lib.cuh\"\n\
         template <class T, int N, bool Waits> __global__ void sum(T *p) {{\n\
         int x = 0; for (int i = 0; i < N; i++) {{ {arithmetic} }}\n\
         if constexpr (Waits) wait();\n\
         store(p, x);\n}}\n\
         void run(float *p, double *q) {{ {launches} {last} }}\n"
    )
}

#[test]
fn one_instantiation_with_a_feature_is_found_after_many_without() {
    let header = format!(
        "#include <type_traits>\n\
         __device__ inline void wait() {{ {NEEDS_SM_90} }}\n\
         template <class T> __device__ void store(T *p, int x) {{\n\
         if constexpr (std::is_same_v<T, double>) wait();\n*p = x;\n}}\n"
    );
    let found = |last: &str| findings_in("a.cu", &[("a.cu", &many_sizes(last)), ("lib.cuh", &header)], FLAGS);
    assert_eq!(found(""), [""; 0]);
    assert_eq!(found("sum<double, 1, false><<<1, 1>>>(q);"), ["5 error"]);
    assert_eq!(found("sum<float, 1, true><<<1, 1>>>(p);"), ["4 error"]);
}

#[test]
fn a_header_is_followed_in_the_arms_of_each_cell() {
    let header = format!(
        "__device__ inline void old() {{ __reduce_add_sync(1u, 1u); }}\n\
         __device__ inline void wait() {{ {NEEDS_SM_90} }}\n\
         __device__ inline void step() {{\n#if __CUDA_ARCH__ >= 800\nwait();\n#endif\n}}\n"
    );
    let files = [("a.cu", "#include \"lib.cuh\"\n__global__ void k() { step(); }\n"), ("lib.cuh", &header)];
    assert_eq!(findings_in("a.cu", &files, "--no-compile --cuda 12.9 --arch 75,80,90"), ["2 error"]);
    assert_eq!(findings_in("a.cu", &files, "--no-compile --cuda 12.9 --arch 75,90"), [""; 0]);
}

#[test]
fn each_file_of_a_run_reads_a_header_under_its_own_macros() {
    let header = format!(
        "__device__ inline void wait() {{ {NEEDS_SM_90} }}\n#define IS_ON(switch) (switch)\n#define WAITS IS_ON(MODE)\n\
         __device__ inline void step() {{ if (WAITS) wait(); }}\n"
    );
    let source = |mode: u8| format!("#define MODE {mode}\n#include \"lib.cuh\"\n__global__ void k() {{ step(); }}\n");
    let (on, off) = (source(1), source(0));
    let files = [("a.cu", &*off), ("b.cu", &on), ("c.cu", &off), ("d.cu", &on), ("lib.cuh", &header)];
    let found = ["a.cu", "b.cu", "c.cu", "d.cu"].map(|file| findings_in(file, &files, FLAGS).join(" "));
    assert_eq!(found, ["", "3 error", "", "3 error"]);
}

#[test]
fn a_header_is_checked_for_each_constant_that_an_earlier_header_gives_it() {
    let kernel = format!("__global__ void k() {{ if (STAGES > 1) {NEEDS_SM_90} }}\n");
    let files = [
        ("a.cu", "#include \"one.h\"\n#include \"kernel.cuh\"\n"),
        ("b.cu", "#include \"two.h\"\n#include \"kernel.cuh\"\n"),
        ("one.h", "constexpr int STAGES = 1;\n"),
        ("two.h", "constexpr int STAGES = 2;\n"),
        ("kernel.cuh", &kernel),
    ];
    assert_eq!(findings_in("kernel.cuh", &files, FLAGS), ["1 error"]);
}

#[test]
fn a_headers_kernel_is_followed_from_a_table_and_through_a_trait() {
    let header = "#include <cuda_bf16.h>\n\
        template <class T> struct Pair;\n\
        template <> struct Pair<nv_bfloat16> { using type = nv_bfloat162; };\n\
        template <class T> __global__ void k(T *p) {\n\
        auto *q = reinterpret_cast<typename Pair<T>::type *>(p); q[0] = __hfma2(q[1], q[1], q[1]);\n}\n";
    let files = [("a.cu", "#include \"k.cuh\"\nvoid *table[] = {(void *) k<nv_bfloat16>};\n"), ("k.cuh", header)];
    assert_eq!(findings_in("a.cu", &files, FLAGS), ["2 error"]);
}

#[test]
fn a_fragment_of_a_headers_template_fails_where_an_object_is_made() {
    let header = "#include <mma.h>\nusing namespace nvcuda::wmma;\n\
        template <class T> using Factor = fragment<matrix_a, 16, 16, 16, T, row_major>;\n\
        template <class T> struct Tile { Factor<T> a; };\n";
    let source = "#include \"k.cuh\"\n\
        __global__ void alias() { Factor<nv_bfloat16> a; }\n\
        __global__ void member() { Tile<nv_bfloat16> tile; }\n\
        __global__ void sound() { Tile<half> tile; Tile<nv_bfloat16> *pointer; using Unused = Factor<nv_bfloat16>; }\n";
    assert_eq!(findings_in("a.cu", &[("a.cu", source), ("k.cuh", header)], FLAGS), ["2 error", "3 error"]);
}
