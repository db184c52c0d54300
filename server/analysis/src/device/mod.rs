//! `arch-feature`: device code that some targeted architecture or release cannot compile.

mod conditions;
mod needs;
mod reach;

use cuda_lsp_model::{Certainty, Finding, Rule, Severity, ptx};
use cuda_lsp_syntax::cuda::Space;

use crate::CudaReport;
use crate::api::{Context, version_guard};
use crate::facts::Facts;
use crate::hover::Subject;
use crate::severity::failure;
pub(crate) use conditions::Conditions;
pub(crate) use needs::{Feature, Need};
use reach::Reach;

/// The file's needs, with `fails` lowered to how surely a kernel gets to each.
pub(crate) fn needs(facts: &Facts) -> Vec<Need> {
    let mut needs = needs::of_file(&facts.program);
    if needs.iter().any(|need| need.fails.is_possible()) {
        let reach = Reach::of(&facts.program);
        for need in needs.iter_mut().filter(|need| need.fails.is_possible()) {
            let reached = need.token.map_or(facts.matrix.everywhere(), |token| reach.at(token));
            need.fails = need.fails.and(&reached).or(&need.fails_unreached);
        }
    }
    needs
}

pub(crate) fn check(context: &Context, needs: &[Need]) -> Vec<Finding> {
    needs.iter().filter_map(|need| finding(context, need)).collect()
}

fn finding(context: &Context, need: &Need) -> Option<Finding> {
    let (matrix, code) = (context.facts.matrix, &context.facts.program.code);
    let by_arch = matrix.narrow(&need.fails, |cell| {
        cell.arch.is_some_and(|arch| need.feature.is_in(cell.release) || !need.feature.is_on(arch))
    });
    let by_arch = matrix
        .narrow(&by_arch, |cell| need.feature.is_in(cell.release) || matches!(need.feature, Feature::Instruction(..)));
    let what = match &need.through {
        Some(callee) => format!("`{callee}` uses `{}`, which", need.feature.name()),
        None => format!(
            "`{}`{}",
            need.feature.name(),
            need.token.map_or(String::new(), |token| context.facts.through(token))
        ),
    };
    let (rule, failure, sentence, guard) = match failure(matrix, &by_arch, matrix.archs_guessed) {
        Some(failure) => {
            let last = *failure.cells.last()?;
            let on = |arch| {
                need.feature.is_on(arch)
                    && (need.feature.works(last.release, arch) || !cuda_lsp_model::toolkits::builds(last.release, arch))
            };
            let lacks_arch = !need.feature.is_on(last.arch?);
            let targets = ptx::targets_text(|arch| if lacks_arch { need.feature.is_on(arch) } else { on(arch) });
            let mut sentence = format!("{what} does not compile for {}.", matrix.device_text(&failure.cells));
            match need.feature.first_release(last.arch?).filter(|first| *first > last.release) {
                Some(first) => sentence += &format!(" There it needs CUDA {first} or newer."),
                None if !targets.is_empty() => sentence += &format!(" It needs {targets}."),
                None => {}
            }
            (Rule::ArchFeature, failure, sentence, need.feature.guard())
        }
        // The API index speaks of its own names' releases.
        None if context.facts.program.unit.index.get(&need.feature.name()).is_some() => return None,
        None => {
            let failure = failure(matrix, &need.fails, matrix.releases_guessed)?;
            let (releases, target) = (matrix.releases_text(&failure.cells), matrix.target_text());
            let last = failure.cells.last()?.release;
            let later = cuda_lsp_model::toolkits::all()
                .iter()
                .map(|toolkit| toolkit.release)
                .find(|r| *r > last && need.feature.is_in(*r));
            let cure = later.map_or(String::new(), |release| format!(" It needs CUDA {release} or newer."));
            let rule = if later.is_some() { Rule::ApiUnavailable } else { Rule::ApiRemoved };
            let guard = later.map(|release| format!("CUDART_VERSION >= {}", release.macro_value()));
            (rule, failure, format!("{what} is missing in CUDA {releases} ({target}).{cure}"), guard)
        }
    };
    let function = need.token.and_then(|token| code.function_at(token));
    // Libraries keep a template or a class for each case, and pick one elsewhere. A method with no guard at all on
    // the architecture is still worth a warning: there the custom is to have one.
    let is_unguarded = rule == Rule::ArchFeature
        && function.is_some_and(|function| function.is_in_class)
        && need.token.is_some_and(|token| code.tokens[token].presence.best() == Certainty::Yes);
    let is_picked_elsewhere = function.is_some_and(|f| f.space != Space::Kernel && (f.is_template || f.is_in_class));
    let (severity, doubt) = match failure.is_certain {
        true => (failure.severity, ""),
        false if is_picked_elsewhere && !is_unguarded && need.fails_unreached.best() < Certainty::Maybe => {
            (Severity::Info, " That matters only if a kernel uses this function there.")
        }
        false => (failure.severity, " The build fails only if a kernel gets here, which this file does not settle."),
    };
    let fix = guard.filter(|_| function.is_some()).and_then(|condition| version_guard(context, &need.span, &condition));
    Some(Finding::new(rule, severity, need.span.clone(), sentence + doubt).with_fixes(fix))
}

pub(crate) fn annotate(facts: &Facts, needs: &[Need], report: &mut CudaReport) {
    let is_written_here =
        |need: &&Need| need.through.is_none() && need.token.is_none_or(|t| !facts.program.code.tokens[t].is_from_macro);
    report.subjects.extend(needs.iter().filter(is_written_here).map(|need| {
        let subject = match &need.feature {
            Feature::Instruction(mnemonic, _) => Subject::Instruction(mnemonic.clone()),
            Feature::Builtin(overloads) => Subject::Builtin(overloads[0].name),
        };
        (need.span.clone(), subject)
    }));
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
            //                                                             ^^^^^^^^^^^^^^^^^ warning: arch-feature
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
