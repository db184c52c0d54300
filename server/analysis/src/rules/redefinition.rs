use cuda_lsp_model::definitions::Passes;
use cuda_lsp_model::{Cell, Certainty, Finding, Fix, Matrix, Rule};
use cuda_lsp_semantics::Semantics;
use cuda_lsp_syntax::preprocess::Language;

use crate::api::guard_polyfill;
use crate::check::Check;
use crate::failure::{Cause, Doubt, Failure};
use crate::polyfills::{Polyfill, polyfills};

pub const RULE: Rule = Rule::named("redefinition");

pub(super) const MANUAL: &str = r"
A function, operator, type or enumerator of the project's that the toolkit defines too.

Such a definition once filled a gap, and fails to compile in the releases and passes where the toolkit has closed it.
The fix keeps it exactly where the toolkit has none. It is a warning where the build may switch the toolkit's operators
off, as PyTorch does with `__CUDA_NO_HALF_OPERATORS__`, and where the two are overloads that make a call ambiguous.

```cuda fails
// cuda-lsp check --cuda 12.1..12.9 --arch sm_80,sm_90
#ifdef __CUDA_ARCH__
inline __device__ float2 atomicAdd(float2 *at, float2 v) { return {atomicAdd(&at->x, v.x), atomicAdd(&at->y, v.y)}; }
#endif
```

```cuda fixed
// cuda-lsp check --cuda 12.1..12.9 --arch sm_80,sm_90
#if CUDART_VERSION < 12010 || (defined(__CUDA_ARCH__) && __CUDA_ARCH__ < 900)
inline __device__ float2 atomicAdd(float2 *at, float2 v) { return {atomicAdd(&at->x, v.x), atomicAdd(&at->y, v.y)}; }
#endif
```
";

pub(super) struct Checker;

impl Check for Checker {
    fn cuda(&self, file: &Semantics, findings: &mut Vec<Finding>) {
        findings.extend(polyfills(file).iter().filter_map(|polyfill| collision(file, polyfill)));
    }
}

fn collision(file: &Semantics, polyfill: &Polyfill) -> Option<Finding> {
    let (matrix, is_cuda) = (file.matrix(), file.unit().options.language == Language::Cuda);
    let is_defined = |cell: Cell| polyfill.defined(cell.release).unwrap_or(Passes::NONE).contains(cell.arch, is_cuda);
    let limit = if polyfill.doubt.is_some() { Certainty::Maybe } else { Certainty::Yes };
    let fails = matrix.narrow(&polyfill.presence, is_defined).at_most(limit);
    let mut failure = Failure::of(matrix, &fails, Cause::Release)?;
    if failure.cells.iter().all(|cell| cell.arch.is_some()) {
        failure.doubt = failure.doubt.or(Doubt::of_guess(matrix, Cause::Architecture));
    }
    let guard = |item| guard_polyfill(file, item, polyfill.version_macro, &|release| polyfill.defined(release));
    let fix = polyfill.item.clone().and_then(guard);
    let mut message = format!(
        "The toolkit has its own `{}` {} ({}).",
        polyfill.name,
        cells_text(matrix, &failure.cells),
        matrix.target_text()
    );
    message += match polyfill.doubt {
        Some(doubt) => doubt,
        None if failure.is_only_possible() => " The two collide if both are compiled there, which the build decides.",
        None => "",
    };
    message += if fix.is_some() { " Keep yours only where it has none." } else { " Guard, rename or remove yours." };
    let is_certain = !failure.is_only_possible();
    let fix = fix.map(|fix| Fix { mechanical: fix.mechanical && is_certain, ..fix });
    Some(failure.finding(RULE, polyfill.span.clone(), message).with_fixes(fix))
}

/// `in CUDA 12.2 to 12.9`, `for sm_90`, or the host pass alone.
fn cells_text(matrix: &Matrix, cells: &[Cell]) -> String {
    let (host, device): (Vec<Cell>, Vec<Cell>) = cells.iter().partition(|cell| cell.arch.is_none());
    let is_whole = |cell: &Cell| cells.contains(cell) || !cells.iter().any(|other| other.release == cell.release);
    let in_host_pass = format!("in the host pass of CUDA {}", matrix.releases_text(&host));
    match (host.is_empty(), device.is_empty()) {
        _ if matrix.cells().iter().all(is_whole) => format!("in CUDA {}", matrix.releases_text(cells)),
        (true, _) => format!("for {}", matrix.device_text(&device)),
        (false, true) => in_host_pass,
        (false, false) => format!("{in_host_pass}, and for {}", matrix.device_text(&device)),
    }
}

#[cfg(test)]
mod tests {
    use crate::testing::{analyze, check_marked};

    fn guard(targets: &str, text: &str) -> String {
        analyze(targets, text).findings[0].fixes[0].title.replace("Wrap in #if ", "")
    }

    #[test]
    fn an_alias_collides_if_it_is_plainly_of_another_type() {
        check_marked(
            "12.9..13.0 sm_80",
            r"
            #include <cuda.h>
            using double4_16a = double4;
            //    ^^^^^^^^^^^ error: redefinition
            //                  ^^^^^^^ warning: api-deprecated
            struct double4_32a { double a, b, c, d; };
            //     ^^^^^^^^^^^ error: redefinition
            typedef int CUgreenCtxCreate_flags;
            //          ^^^^^^^^^^^^^^^^^^^^^^ error: redefinition
            typedef struct CUtensorMap_st CUtensorMap;",
        );
    }

    #[test]
    fn the_host_pass_has_what_some_architecture_has() {
        check_marked(
            "12.9 sm_52",
            r"
            #if __CUDA_ARCH__ < 600
            __device__ double atomicAdd(double *const at, const double value) { return 0; }
            //                ^^^^^^^^^ error: redefinition
            #endif
            #if defined(__CUDA_ARCH__) && __CUDA_ARCH__ < 600
            __device__ double atomicAdd_block(double *at, double value) { return 0; }
            #endif",
        );
    }

    #[test]
    fn other_overloads_templates_and_namespaces_are_left_alone() {
        check_marked(
            "13.0 sm_90",
            r"
            struct half { short bits; };
            __device__ half __hmax(half a, half b) { return a; }
            __device__ float3 atomicAdd(float3 *at, float3 value) { return value; }
            __device__ Pair<int> atomicAdd(Pair<int> *at, Pair<int> value) { return value; }
            template <int N> __device__ float2 atomicAdd(float2 *at, float2 value) { return value; }
            namespace mine { __device__ float2 atomicAdd(float2 *at, float2 value) { return value; } }
            struct Counter { __device__ int atomicAdd(int *at, int value) { return value; } };
            __device__ float4 atomicAdd(float4 *at, float4 value);
            #ifndef HAVE_VECTOR_ATOMICS
            __device__ float4 atomicAdd(float4 *at, float4 value) { return value; }
            #endif",
        );
    }

    #[test]
    fn an_operator_collides_unless_the_toolkits_are_switched_off() {
        let code = r"
            #include <cuda_fp16.h>
            __device__ half operator+(const half &a, const half &b) { return a; }";
        check_marked("12.9 sm_80", &format!("{code}\n//                          ^^^^^^^^ error: redefinition"));
        check_marked("12.9 sm_80", &format!("#define __CUDA_NO_HALF_OPERATORS__{code}"));
        let with_torch =
            format!("#include <torch/all.h>{code}\n//                          ^^^^^^^^ warning: redefinition");
        check_marked("12.9 sm_80", &with_torch);
    }

    #[test]
    fn a_type_collides_only_if_its_header_is_included() {
        let code = "\ntypedef struct { char opaque[128]; } CUtensorMap;\n";
        check_marked("11.8..12.0 sm_80", code);
        let mark = "//                                   ^^^^^^^^^^^ error: redefinition";
        check_marked("11.8..12.0 sm_80", &format!("#include <cuda.h>{code}{mark}"));
    }

    #[test]
    fn the_guard_holds_exactly_where_the_toolkit_has_none() {
        let of =
            |head: &str| guard("12.0..13.0 sm_75 sm_90", &format!("#include <cuda_fp16.h>\n{head} {{ return {{}}; }}"));
        assert_eq!(
            of("__device__ double atomicAdd(double *, double)"),
            "defined(__CUDA_ARCH__) && __CUDA_ARCH__ < 600"
        );
        assert_eq!(
            of("__device__ float2 atomicAdd(float2 *, float2)"),
            "CUDART_VERSION < 12010 || (defined(__CUDA_ARCH__) && __CUDA_ARCH__ < 900)"
        );
        assert_eq!(
            of("__device__ half __hmax_nan(half a, half b)"),
            "CUDART_VERSION < 12020 && defined(__CUDA_ARCH__) && __CUDA_ARCH__ < 800"
        );
    }
}
