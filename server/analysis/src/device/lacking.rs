//! `arch-feature`: device code that some targeted architecture cannot compile. What a release lacks on all of them
//! gets an `api-` rule.

use cuda_lsp_model::{Arch, Cell, Certainty, Finding, Matrix, Rule, Severity, ptx, toolkits};
use cuda_lsp_semantics::{DeviceUse, Feature};

use crate::api::{Context, version_guard};
use crate::severity::{Failure, failure};

struct Lack {
    rule: Rule,
    failure: Failure,
    /// The sentence after the feature's name.
    predicate: String,
    /// The `#if` condition that cures it.
    guard: Option<String>,
}

pub(crate) fn check(context: &Context) -> Vec<Finding> {
    context.file.device_uses().iter().filter_map(|need| finding(context, need)).collect()
}

fn of_architecture(matrix: &Matrix, DeviceUse { feature, fails, .. }: &DeviceUse) -> Option<Lack> {
    let is_instruction = matches!(feature, Feature::Instruction(..));
    let is_to_blame = |cell: Cell| {
        cell.arch.is_some_and(|arch| feature.is_in(cell.release) || is_instruction && !feature.is_on(arch))
    };
    let failure = failure(matrix, &matrix.narrow(fails, is_to_blame), matrix.archs_guessed)?;
    let Cell { release, arch: Some(failing) } = *failure.cells.last()? else { return None };
    let has_it = |arch: Arch| {
        feature.is_on(arch)
            && (!feature.is_on(failing) || feature.works(release, arch) || !toolkits::builds(release, arch))
    };
    let cure = match (feature.first_release(failing).filter(|first| *first > release), ptx::targets_text(has_it)) {
        (Some(first), _) => format!(" There it needs CUDA {first} or newer."),
        (None, targets) if !targets.is_empty() => format!(" It needs {targets}."),
        (None, _) => String::new(),
    };
    let predicate = format!("does not compile for {}.{cure}", matrix.device_text(&failure.cells));
    Some(Lack { rule: Rule::ArchFeature, failure, predicate, guard: feature.guard() })
}

fn of_release(matrix: &Matrix, need: &DeviceUse) -> Option<Lack> {
    let failure = failure(matrix, &need.fails, matrix.releases_guessed)?;
    let (releases, last) = (matrix.releases_text(&failure.cells), failure.cells.last()?.release);
    let later = toolkits::releases().into_iter().find(|release| *release > last && need.feature.is_in(*release));
    let cure = later.map_or(String::new(), |release| format!(" It needs CUDA {release} or newer."));
    Some(Lack {
        rule: if later.is_some() { Rule::ApiUnavailable } else { Rule::ApiRemoved },
        failure,
        predicate: format!("is missing in CUDA {releases} ({}).{cure}", matrix.target_text()),
        guard: later.map(|release| format!("CUDART_VERSION >= {}", release.macro_value())),
    })
}

fn finding(context: &Context, need: &DeviceUse) -> Option<Finding> {
    let (file, name) = (context.file, need.feature.name());
    let (matrix, code) = (file.matrix(), file.code());
    // The API index speaks of its own names' releases.
    let by_release = || of_release(matrix, need).filter(|_| file.index().get(&name).is_none());
    let Lack { rule, failure, predicate, guard } = of_architecture(matrix, need).or_else(by_release)?;
    let subject = match &need.through {
        Some(callee) => format!("`{callee}` uses `{name}`, which"),
        None => format!("`{name}`{}", need.token.map_or(String::new(), |token| file.through(token))),
    };
    let function = need.token.and_then(|token| file.function_at(token));
    // Libraries keep a template for each case, and pick one elsewhere. One with no guard at all on the architecture is
    // still worth a warning: there the custom is to have one.
    let is_unguarded = rule == Rule::ArchFeature
        && function.as_ref().is_some_and(|function| function.is_in_class)
        && need.token.is_some_and(|token| code.tokens[token].presence.best() == Certainty::Yes);
    let is_picked_elsewhere = function.as_ref().is_some_and(|f| !f.is_kernel && (f.is_template || f.is_in_class));
    let (severity, doubt) = match failure.is_certain {
        true => (failure.severity, ""),
        false if is_picked_elsewhere && !is_unguarded && !need.is_used => {
            (Severity::Info, " That matters only if a kernel uses this function there.")
        }
        false => (failure.severity, " The build fails only if a kernel gets here, which this file does not settle."),
    };
    let fix = guard.filter(|_| function.is_some()).and_then(|condition| version_guard(context, &need.span, &condition));
    let finding = Finding::new(rule, severity, need.span.clone(), format!("{subject} {predicate}{doubt}"));
    Some(Finding { related: need.chain.clone(), ..finding.with_fixes(fix) })
}

#[cfg(test)]
mod tests {
    use crate::testing::check_marked;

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
    fn a_release_that_was_not_probed_may_be_as_lenient_as_its_neighbour() {
        let kernel = "__global__ void k() {\n  asm volatile(\"ld.shared::cta.u32 _, [0];\");\n";
        check_marked("11.7 sm_80", &format!("{kernel}}}"));
        check_marked("11.6 sm_80", &format!("{kernel}//              ^^^^^^^^^^^^^^^^^^ warning: api-unavailable\n}}"));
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
}
