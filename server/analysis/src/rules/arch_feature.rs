use cuda_lsp_model::{Finding, Rule};
use cuda_lsp_semantics::Semantics;

use crate::check::Check;
use crate::missing_feature::{Blame, MissingFeature};
use crate::ptx::{Culprit, PtxFile};

pub const RULE: Rule = Rule::named("arch-feature");

pub(super) const MANUAL: &str = r"
An intrinsic, type, header or PTX instruction that some targeted architecture lacks.

It is an error where the C++ front end refuses it, or a kernel certainly reaches it. In a function that no kernel of
the file calls it is a warning, and in a function template that no other code names an info.

It follows calls through methods, constructors, operators, lambdas and template instantiations, and names the chain
from the kernel as related places. It covers the operators of `__half` and its kin too, and their conversion from integers.

```cuda fails
// cuda-lsp check --cuda 13.0 --arch sm_75,sm_90
__global__ void sum(int *p) { *p = __reduce_add_sync(~0u, *p); }
```

```cuda fixed
// cuda-lsp check --cuda 13.0 --arch sm_75,sm_90
__global__ void sum(int *p) {
#if __CUDA_ARCH__ >= 800
  *p = __reduce_add_sync(~0u, *p);
#else
  int total = *p;
  for (int lane = 16; lane > 0; lane /= 2) total += __shfl_xor_sync(~0u, total, lane);
  *p = total;
#endif
}
```
";

pub(super) struct Checker;

impl Check for Checker {
    fn cuda(&self, file: &Semantics, findings: &mut Vec<Finding>) {
        findings.extend(crate::language::annotations_of_newer_gpus(file, RULE));
    }

    fn missing_feature(&self, missing: &MissingFeature, findings: &mut Vec<Finding>) {
        if missing.blame() == Blame::Architecture {
            findings.push(missing.finding(RULE));
        }
    }

    fn ptx(&self, file: &PtxFile, findings: &mut Vec<Finding>) {
        for form in file.refused_forms.iter().filter(|form| form.culprit == Culprit::Target) {
            findings.extend(form.findings(RULE));
        }
    }
}

#[cfg(test)]
mod tests {
    use crate::testing::{check_marked, check_marked_ptx};

    #[test]
    fn sync_may_follow_the_mode() {
        check_marked(
            "12.9..13.0 sm_80",
            r#"
            __global__ void k(unsigned *p) {
              asm volatile("{ .reg .pred p; vote.ballot.sync.b32 %0, p, -1; }" : "=r"(p[0]));
              asm volatile("shfl.down.sync.b32 %0, %1, 1, 31, -1;" : "=r"(p[1]) : "r"(p[2]));
            }"#,
        );
    }

    #[test]
    fn an_integer_becomes_a_small_float_only_where_the_toolkit_has_that_constructor() {
        let code = r"
            template <class T> struct Box { static __device__ T of(int n) { return
              n; } };
            //^ error: arch-feature
            __global__ void k(__nv_bfloat16 *p, __half *q, int n) {
              p[0] = n;
              //   ^ error: arch-feature
              p[1] = (float) n;
              p[2] = Box<__nv_bfloat16>::of(n);
              q[0] = n;
            }";
        check_marked("12.0..12.2 sm_75", code);
        check_marked("12.0..12.2 sm_80", &code.replace("^ error: arch-feature", ""));
    }

    #[test]
    fn a_member_of_a_full_specialization_is_compiled_unasked() {
        check_marked(
            "12.1 sm_50",
            r"
            #include <cuda_fp16.h>
            template <class T> struct Twice { __device__ __half2 f(__half2 a) { return __hadd2(a, a); } };
            //                                                                         ^^^^^^^ warning: arch-feature
            template <> struct Twice<int> { __device__ __half2 f(__half2 a) { return __hadd2(a, a); } };
            //                                                                       ^^^^^^^ error: arch-feature",
        );
    }

    #[test]
    fn a_template_that_other_code_names_is_a_warning_and_a_spare_one_an_info() {
        check_marked(
            "12.9 sm_75",
            r#"
            template <int N> __device__ void wait() { asm volatile("cp.async.wait_all;"); }
            //                                                      ^^^^^^^^^^^^^^^^^ warning: arch-feature
            template <int N> __device__ void idle() { asm volatile("cp.async.wait_all;"); }
            //                                                      ^^^^^^^^^^^^^^^^^ info: arch-feature
            template <int N> __global__ void k() { wait<N>(); }"#,
        );
    }

    #[test]
    fn an_overload_is_chosen_by_its_argument() {
        check_marked(
            "12.9 sm_52 sm_80",
            r"
            __global__ void k(double *d, float *f) {
              atomicAdd(f, 1); atomicAdd(&d[0], 1);
              //               ^^^^^^^^^ error: arch-feature
            #if __CUDA_ARCH__ >= 600
              atomicAdd(d, 1);
            #endif
            }",
        );
    }

    #[test]
    fn an_instruction_that_an_older_ptxas_lets_pass_fails_only_with_the_newer() {
        let kernel = "__global__ void k() {\n  asm volatile(\"fence.acquire.gpu;\");\n";
        check_marked("12.9 sm_80", &format!("{kernel}}}"));
        check_marked("12.9..13.5 sm_80", &format!("{kernel}//              ^^^^^^^^^^^^^^^^^ error: arch-feature\n}}"));
    }

    #[test]
    fn a_polyfill_silences_it() {
        check_marked(
            "12.9 sm_52",
            r"
            #if defined(__CUDA_ARCH__) && __CUDA_ARCH__ < 600
            __device__ double atomicAdd(double *p, double v) { return 0; }
            #endif
            __global__ void k(double *d) { atomicAdd(d, 1); }",
        );
    }

    #[test]
    fn an_instruction_is_an_error_only_where_a_kernel_certainly_reaches_it() {
        check_marked(
            "13.0 sm_75 sm_90",
            r#"
            __device__ inline void called() { asm volatile("fence.sc.gpu;\n"
               "  cp.async.commit_group;"); }
              //  ^^^^^^^^^^^^^^^^^^^^^ error: arch-feature
            __device__ inline void unused() { asm volatile("cp.async.wait_all;"); }
            //                                              ^^^^^^^^^^^^^^^^^ warning: arch-feature
            __device__ inline void guarded() { asm volatile("cp.async.wait_all;"); }
            __device__ inline void folded(bool on) { if (on) asm volatile("cp.async.wait_all;"); }
            __global__ void k(int n) {
              if (threadIdx.x < n) called();
              folded(false);
            #if __CUDA_ARCH__ >= 800
              guarded();
            #endif
            }"#,
        );
    }

    #[test]
    fn a_condition_on_the_architecture_is_a_guard() {
        check_marked(
            "13.0 sm_75 sm_90",
            r#"
            template <int Arch> __global__ void k() {
              if constexpr (Arch < 800) return;
              asm volatile("cp.async.wait_all;");
            }
            void run() { k<750><<<1, 1>>>(); }"#,
        );
    }

    #[test]
    fn a_headers_need_shows_at_the_call() {
        check_marked(
            "13.0 sm_75",
            r#"
            #include "sum.cuh"
            __global__ void k(int *p) { *p = sum(*p); }
            //                               ^^^ error: arch-feature"#,
        );
    }

    #[test]
    fn a_modifier_or_a_type_can_set_the_requirement() {
        check_marked_ptx(
            "12.9",
            "
            .version 7.0
            .target sm_75
            .entry k() { .reg .b32 %r; .reg .b64 %a;
              atom.add.f32 %r, [%a], %r; min.NaN.f32 %r, %r, %r;
              //                         ^^^^^^^^^^^ error: arch-feature
              ld.shared::cta.b32 %r, [%a];
            //^^^^^^^^^^^^^^^^^^ error: ptx-version
              mov.u32 %r, %clusterid.x;
              //          ^^^^^^^^^^ error: arch-feature
            }",
        );
    }

    #[test]
    fn what_only_a_later_ptxas_refuses_is_an_error_only_if_that_is_in_the_range() {
        for (range, severity) in [("12.9", "warning"), ("12.9..13.5", "error"), ("12.4..12.9", "error")] {
            check_marked_ptx(
                range,
                &format!(
                    "
                    .version 8.0
                    .target sm_80
                    .entry k() .maxntid 32 {{
                      fence.acquire.gpu;
                    //^^^^^^^^^^^^^^^^^ {severity}: arch-feature
                    }}"
                ),
            );
        }
    }

    #[test]
    fn a_concept_hides_a_builtin_of_its_name() {
        let concepts = "template <class T> concept all = true;\ntemplate <class T> concept tile = all<T> && true;";
        check_marked("13.3 sm_80", &format!("{concepts}\ntemplate <class T> constexpr bool is_tile = all<T>;"));
    }

    #[test]
    fn a_remote_arrival_is_in_hopper() {
        check_marked_ptx(
            "12.9",
            ".version 8.0\n.target sm_90\n.entry k() { .reg .b32 a; mbarrier.arrive.shared::cluster.b64 _, [a]; }",
        );
    }
}
