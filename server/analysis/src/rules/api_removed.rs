use cuda_lsp_model::{Certainty, Finding, Release, Rule};
use cuda_lsp_semantics::Semantics;

use crate::api::{MissingHeader, UsedName, guard_until_removal, with_replacement};
use crate::check::Check;
use crate::failure::Failure;
use crate::missing_feature::{Blame, MissingFeature};

pub const RULE: Rule = Rule::named("api-removed");

pub(super) const MANUAL: &str = r"
A name or a header that some targeted release no longer has.

A removal after your range is a warning, unless a guard already keeps the line from that release.

```cuda fails
// cuda-lsp check --cuda 12.4..13.0
int clock_of(const cudaDeviceProp &p) { return p.clockRate; }
```

```cuda fixed
// cuda-lsp check --cuda 12.4..13.0
int clock_of(int device) {
  int rate = 0;
  cudaDeviceGetAttribute(&rate, cudaDevAttrClockRate, device);
  return rate;
}
```
";

pub(super) struct Checker;

impl Check for Checker {
    fn cuda(&self, file: &Semantics, findings: &mut Vec<Finding>) {
        findings.extend(crate::language::waits_in_device_code(file, RULE));
        let removed = MissingHeader::all(file).filter(|missing| missing.removed.is_some());
        findings.extend(removed.map(|missing| missing.finding(RULE, file)));
    }

    fn api_use(&self, name: &UsedName, findings: &mut Vec<Finding>) {
        let found = if name.absence.is_some() { removed_in_range(name) } else { removed_later(name) };
        let Some(finding) = found else { return };
        let UsedName { context, names, usage, .. } = *name;
        findings.push(with_replacement(finding, context, names, usage).with_fixes(guard_until_removal(context, usage)));
    }

    fn missing_feature(&self, missing: &MissingFeature, findings: &mut Vec<Finding>) {
        if missing.blame() == Blame::LateRelease {
            findings.push(missing.finding(RULE));
        }
    }
}

fn removed_in_range(name: &UsedName) -> Option<Finding> {
    let UsedName { context, usage, .. } = *name;
    let absence = name.absence.as_ref()?;
    let removed = absence.removed?;
    let (named, target) = (context.named(usage), context.file.matrix().target_text());
    let when = if usage.entry.removed_or_earlier() { "by" } else { "in" };
    let sentence = name.with_advice(format!("{named} was removed {when} CUDA {removed} ({target})."));
    Some(absence.failure.finding(RULE, usage.span.clone(), sentence + absence.caveat))
}

fn removed_later(name: &UsedName) -> Option<Finding> {
    let UsedName { context, usage, .. } = *name;
    if usage.entry.is_uneventful() {
        return None;
    }
    let removed = usage.entry.removed()?;
    let is_gone = |release: Release| release >= removed && usage.entry.status_at(release).missing() > Certainty::No;
    let release = context.breaks_later(usage, is_gone)?;
    let (named, target) = (context.named(usage), context.file.matrix().target_text());
    let sentence = name.with_advice(format!("{named} is removed in CUDA {release}, after your range ({target})."));
    Some(Failure::AFTER_THE_RANGE.finding(RULE, usage.span.clone(), sentence))
}

#[cfg(test)]
mod tests {
    use crate::testing::check_marked;

    #[test]
    fn no_build_emulates_a_gpu() {
        let code = "#if !__DEVICE_EMULATION__\nint f(cudaDeviceProp p) { return p.clockRate; }\n";
        check_marked(
            "13.0 sm_80",
            &format!("{code}//                                 ^^^^^^^^^ error: api-removed\n#endif"),
        );
    }

    #[test]
    fn a_name_in_every_arm_fails_whichever_the_build_takes() {
        check_marked(
            "13.0 sm_80",
            r"
            int f(cudaDeviceProp &p) {
            #if defined(__arm__)
              return p.clockRate / 100 + p.computeMode;
              //       ^^^^^^^^^ error: api-removed
              //                           ^^^^^^^^^^^ warning: api-removed
            #else
              return p.clockRate;
              //       ^^^^^^^^^ error: api-removed
            #endif
            #if defined(ONE)
              return p.deviceOverlap;
              //       ^^^^^^^^^^^^^ warning: api-removed
            #elif defined(OTHER)
              return p.deviceOverlap;
              //       ^^^^^^^^^^^^^ warning: api-removed
            #endif
            }",
        );
    }

    #[test]
    fn a_guard_covers_the_old_call() {
        check_marked(
            "12.9..13.0 sm_80",
            r#"
            void f() {
              cudaThreadExit(); puts("cudaThreadExit()"); // cudaThreadExit()
            //^^^^^^^^^^^^^^ error: api-removed
            #if CUDART_VERSION < 13000
              cudaThreadExit();
            //^^^^^^^^^^^^^^ warning: api-deprecated
            #endif
            #ifdef LEGACY
              cudaThreadExit();
            //^^^^^^^^^^^^^^ warning: api-removed
            #endif
            }"#,
        );
    }

    #[test]
    fn a_removal_after_the_range_warns_unless_a_guard_is_ready_for_it() {
        check_marked(
            "11.8 sm_80",
            r"
            int f(cudaDeviceProp &p, Mine &mine) {
            #if CUDART_VERSION < 13000
              return p.clockRate;
            #endif
              return p.clockRate + mine.clockRate;
              //       ^^^^^^^^^ warning: api-removed
            }",
        );
    }

    #[test]
    fn a_wrapper_that_the_code_defines_if_need_be_hides_nothing() {
        let code = "#ifndef CHECK\n#define CHECK(call) report(call)\n#endif\nvoid f() { CHECK(cudaThreadExit()); }\n";
        let mark = "//               ^^^^^^^^^^^^^^";
        check_marked("13.0 sm_80", &format!("{code}{mark} error: api-removed"));
        check_marked("13.0 sm_80", &format!("#include <their/checks.h>\n{code}{mark} warning: api-removed"));
    }

    #[test]
    fn a_header_that_went_is_an_error_unless_the_code_asks_for_it() {
        check_marked(
            "12.8..13.0 sm_80",
            r"
            #include <nvToolsExt.h>
            //       ^^^^^^^^^^^^^^ error: api-removed
            #if __has_include(<thrust/optional.h>)
            #include <thrust/optional.h>
            #endif",
        );
        check_marked(
            "12.4 sm_80",
            r"
            #include <nvToolsExt.h>
            //       ^^^^^^^^^^^^^^ warning: api-removed
            #if CUDART_VERSION < 13000
            #include <thrust/optional.h>
            #endif",
        );
    }

    #[test]
    fn nested_names_are_found_through_aliases_and_reported_once() {
        check_marked(
            "11.8..13.0 sm_80",
            r"
            #include <cooperative_groups.h>
            #include <cub/cub.cuh>
            namespace cg = cooperative_groups;
            __global__ void k() { __shared__ cg::experimental::block_tile_memory<4, 128> room; }
            //                                                 ^^^^^^^^^^^^^^^^^ error: api-removed
            auto multiply = cub::DeviceSpmv::CsrMV<float>;
            //                   ^^^^^^^^^^ error: api-removed",
        );
    }

    #[test]
    fn the_projects_own_names_are_silent() {
        check_marked(
            "12.9..13.0 sm_80",
            r"
            #if CUDART_VERSION >= 13000
            static int cudaThreadGetLimit(size_t *, int) { return 0; }
            #endif
            struct Max {};
            void f(int texture) { Max(); int cudaThreadExit = texture < 3; use(cudaThreadExit); cub::Max();
            //                                                                                       ^^^ error: api-removed
              cudaThreadGetLimit(0, 0); }
            //^^^^^^^^^^^^^^^^^^ warning: api-deprecated",
        );
    }

    #[test]
    fn the_host_pass_looks_up_the_names_in_a_device_template() {
        check_marked(
            "13.0 sm_80",
            r"
            template <class T> __device__ T f(T t) { return cub::Sum()(t, t); }
            //                                                   ^^^ error: api-removed
            template <class T> __global__ void k(T t) {
            #ifdef __CUDA_ARCH__
              cub::Sum()(t, t);
              //   ^^^ warning: api-removed
            #endif
            }",
        );
    }

    #[test]
    fn a_dependent_call_fails_only_if_it_is_instantiated() {
        check_marked(
            "13.0 sm_80",
            r"
            template <class T> void f(T t) { cudaUnbindTexture(t); cudaThreadExit(); }
            //                               ^^^^^^^^^^^^^^^^^ warning: api-removed
            //                                                     ^^^^^^^^^^^^^^ error: api-removed",
        );
    }
}
