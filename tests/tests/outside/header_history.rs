//! What the tables say of includes, nested namespaces and polyfills, with nvcc as the judge.

use std::collections::BTreeSet;

use cuda_lsp_model::api::{ApiIndex, Entry};
use cuda_lsp_model::includes::{Declarers, Reach};
use cuda_lsp_tests::Project;

/// The lines of `a.cu` that nvcc's front end refuses.
fn refused_lines(project: &Project, release: &str, flags: &str) -> BTreeSet<usize> {
    let run = project.tool(release, &format!("nvcc -w -Xcudafe --error_limit=9999 {flags} a.cu -o out"));
    let line_of = |message: &str| message.strip_prefix("a.cu(")?.split_once("): error")?.0.parse().ok();
    run.stderr.lines().filter_map(line_of).collect()
}

fn error_lines(project: &Project, flags: &str) -> BTreeSet<usize> {
    let findings = project.run(&format!("check a.cu --no-compile --format json {flags}")).list("findings");
    let errors = findings.iter().filter(|finding| finding["severity"] == "error");
    errors.map(|error| error["line"].as_u64().unwrap() as usize).collect()
}

#[test]
fn names_in_namespaces_fail_where_nvcc_says_so() {
    const HEADERS: [&str; 4] =
        ["thrust/device_ptr.h", "cub/block/block_reduce.cuh", "cuda/std/tuple", "cooperative_groups.h"];
    let index = ApiIndex::default();
    let reaches = HEADERS.map(|header| Reach::of(header).unwrap());
    // Names that these headers declare in some release. No `using` can name a class's member.
    let is_brought = |entry: &&Entry| {
        let declarers = Declarers::of(&entry.name).filter(|_| !entry.name.starts_with("cub::Device"));
        declarers.is_some_and(|declarers| reaches.iter().any(|reach| !reach.declares(&declarers).is_empty()))
    };
    let mut entries: Vec<&Entry> = index.entries().filter(|entry| entry.is_in_namespace()).filter(is_brought).collect();
    fastrand::Rng::with_seed(1).shuffle(&mut entries);
    let mut lines: Vec<String> = HEADERS.iter().map(|header| format!("#include <{header}>")).collect();
    lines.extend(
        entries.iter().take(1000).zip(0..).map(|(entry, n)| format!("namespace use{n} {{ using ::{}; }}", entry.name)),
    );
    let project = Project::new(&[("a.cu", &lines.join("\n"))]);
    for release in ["12.9", "13.3"] {
        let refused = refused_lines(&project, release, "-ptx -arch=sm_90");
        let reported = error_lines(&project, &format!("--cuda {release} --arch sm_90"));
        let false_errors: Vec<&String> = reported.difference(&refused).map(|line| &lines[line - 1]).collect();
        assert_eq!(false_errors, [""; 0], "{release}");
        // The rest need C++20, or a macro that asks for them.
        assert!(
            refused.len() > 100 && reported.len() * 10 >= refused.len() * 8,
            "{} of {}",
            reported.len(),
            refused.len()
        );
    }
}

const POLYFILLS: &str = "#include <cuda.h>
#include <cuda_fp16.h>
#include <cuda_bf16.h>
inline __device__ float2 atomicAdd(float2 *at, float2 value) { return value; }
static __device__ half __hfma_relu(half a, const half b, half c) { return a; }
inline __device__ float3 atomicAdd(float3 *at, float3 value) { return value; }
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 900
inline __device__ float4 atomicAdd_block(float4 *at, float4 value) { return value; }
#endif
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ < 800
inline __device__ nv_bfloat162 __bfloat162bfloat162(const nv_bfloat16 a) { return {a, a}; }
inline __device__ float4 atomicAdd(float4 *at, float4 value) { return value; }
inline __device__ nv_bfloat16 operator*(const nv_bfloat16 &a, const nv_bfloat16 &b) { return a; }
#endif
typedef struct { char opaque[128]; } CUtensorMap;
enum { CU_DEVICE_ATTRIBUTE_MULTICAST_SUPPORTED = 132 };
";

#[test]
fn polyfills_collide_where_nvcc_says_so() {
    let project = Project::new(&[("a.cu", POLYFILLS)]);
    for (release, arch) in [("12.9", "sm_75"), ("13.3", "sm_90")] {
        let mut refused = refused_lines(&project, release, &format!("-ptx -arch={arch}"));
        refused.extend(refused_lines(&project, release, &format!("-cuda -arch={arch}")));
        assert_eq!(error_lines(&project, &format!("--cuda {release} --arch {arch}")), refused, "{release}");
    }
}

#[test]
fn the_fixes_end_in_a_build() {
    let more = "#include <cub/block/block_reduce.cuh>\r\n__global__ void k(float *p) { *p = FLT_MAX; }\r\n";
    let project = Project::new(&[("a.cu", &(POLYFILLS.replace('\n', "\r\n") + more))]);
    project.run("check a.cu --fix --no-compile --cuda 11.8..13.3 --arch sm_75,sm_90").expect(0, "");
    assert!(!project.read("a.cu").replace("\r\n", "").contains('\n'));
    for (release, arch) in [("12.9", "sm_75"), ("13.3", "sm_90")] {
        project.tool(release, &format!("nvcc -c -arch={arch} a.cu")).expect(0, "");
    }
}

#[test]
fn the_standard_comes_from_the_flags() {
    let files = [("a.cu", "#include <cuda/std/cstdint>\n"), ("cuda-lsp.toml", "flags = [\"-std=c++14\"]")];
    let project = Project::new(&files);
    for (release, status) in [("12.9", 0), ("13.3", 1)] {
        assert_eq!(project.tool(release, "nvcc -std=c++14 -E a.cu -o out").status, status);
        assert_eq!(error_lines(&project, &format!("--cuda {release}")).len(), status as usize);
    }
}

#[test]
fn a_header_that_moved_is_renamed() {
    let project = Project::without_toolkit(&[("a.cpp", "#include \"nvToolsExt.h\" // ranges\n")]);
    project.run("check a.cpp --fix --no-compile --cuda 12.1..12.9").expect(0, "");
    assert_eq!(project.read("a.cpp"), "#include \"nvtx3/nvToolsExt.h\" // ranges\n");
}

#[test]
fn a_projects_own_copy_is_not_the_toolkits() {
    let code = "#include <nvToolsExt.h>\n#include <cuda/std/tuple>\n#include <thrust/optional.h>\ncub::Max most;\n";
    assert_eq!(error_lines(&Project::without_toolkit(&[("a.cu", code)]), "--cuda 13.0"), [1, 3, 4].into());
    let project = Project::without_toolkit(&[("a.cu", code), ("own/nvToolsExt.h", ""), ("own/cuda/std/tuple", "")]);
    assert_eq!(error_lines(&project, "--cuda 13.0 -I own"), [].into());
}

#[test]
fn a_copy_is_known_by_its_paths_and_a_wrapper_is_none() {
    let code = "nvtx3::domain *one;\n";
    let copy = ("third/nvtx3/nvtx3.hpp", "namespace nvtx3 { INLINE namespace VERSION { class domain; } }\n");
    let project = Project::without_toolkit(&[("a.cu", &format!("#include \"third/nvtx3/nvtx3.hpp\"\n{code}")), copy]);
    assert_eq!(error_lines(&project, "--cuda 12.0"), [].into());
    project.write(copy.0, "#include <nvtx3/nvToolsExt.h>\n");
    assert_eq!(error_lines(&project, "--cuda 12.0"), [2].into());
}

#[test]
fn a_library_that_the_build_fetches_is_not_the_toolkits() {
    let code = "#include <cuda/cmath>\n#include <cuda/version>\nint n = cuda::ceil_div(1, 2);\n\
                #if CCCL_MAJOR_VERSION < 3 || THRUST_VERSION < 300000\n#error too old\n#endif\n";
    let errors = |fetch: &str| {
        let build = format!("project(p CUDA)\n{fetch}\nadd_library(a a.cu)\n");
        error_lines(&Project::without_toolkit(&[("a.cu", code), ("CMakeLists.txt", &build)]), "--cuda 12.4 --arch 80")
    };
    for fetch in ["rapids_cpm_cccl()", "FetchContent_Declare(CCCL URL x)", "CPMAddPackage(gh:NVIDIA/cccl@3.0.0)"] {
        assert_eq!(errors(fetch), [].into(), "{fetch}");
    }
    for other in
        ["CPMAddPackage(NAME fmt)", "if(CMAKE_CUDA_COMPILER_VERSION VERSION_LESS 11)\nrapids_cpm_cccl()\nendif()"]
    {
        assert_eq!(errors(other), [5].into(), "{other}");
    }
}

#[test]
fn a_name_without_nvidias_prefix_may_be_amds() {
    let code = "#include <cusparse.h>\ncsrsv2Info_t info;\n";
    let errors = |code: &str| error_lines(&Project::without_toolkit(&[("a.cu", code)]), "--cuda 12.0");
    assert_eq!(errors(code), [2].into());
    assert_eq!(errors(&format!("#include <hipsparse.h>\n{code}")), [].into());
}

#[test]
fn a_copy_that_the_build_does_not_use_hides_nothing() {
    let project = Project::without_toolkit(&[
        ("a.cu", "#include <cub/cub.cuh>\ncub::Max most;\n"),
        ("old/cub/cub.cuh", "namespace cub { struct Max {}; }"),
    ]);
    assert_eq!(error_lines(&project, "--cuda 13.0"), [2].into());
    project.write("old/thrust/version.h", "");
    assert_eq!(error_lines(&project, "--cuda 13.0"), [].into());
    project.write("Makefile", "a.o: a.cu\n\tnvcc -c a.cu\n");
    assert_eq!(error_lines(&project, "--cuda 13.0"), [2].into());
}

#[test]
fn a_conflict_behind_a_header_is_reported_at_its_include() {
    let code = "#include <cublas_v2.h>\n#include \"old.h\"\n";
    let project = Project::without_toolkit(&[("a.cu", code), ("old.h", "#pragma once\n#include <cublas.h>\n")]);
    assert_eq!(error_lines(&project, "--cuda 12.4"), [2].into());
}

#[test]
fn a_header_is_fixed_although_one_target_leaves_the_line_out() {
    let project = Project::without_toolkit(&[
        ("wait.h", "#ifdef WITH_GPU\ninline void wait() { cudaThreadSynchronize(); }\n#endif\n"),
        ("gpu.cu", "#include \"wait.h\"\n"),
        ("cpu.cu", "#include \"wait.h\"\n"),
        ("Makefile", "all:\n\tnvcc -DWITH_GPU -c gpu.cu\n\tnvcc -c cpu.cu\n"),
    ]);
    project.run("check --fix --no-compile --cuda 12.9..13.0 --arch 80").expect(0, "");
    assert!(project.read("wait.h").contains("cudaDeviceSynchronize"));
}

#[test]
fn a_host_file_is_checked_for_any_header_that_may_be_or_bring_the_toolkits() {
    let project = Project::without_toolkit(&[
        ("image.cpp", "#include <npp.h>\nvoid f(NppStreamContext *c) { nppGetStreamContext(c); }\n"),
        ("old.c", "#include <texture_fetch_functions.h>\n"),
        ("user.cpp", "#include <own/wait.h>\nvoid f() { WAIT(); }\n"),
        ("include/own/wait.h", "#include <cuda_runtime.h>\n#define WAIT() cudaThreadSynchronize()\n"),
    ]);
    let problems = project.check("--no-compile --cuda 12.9..13.0").problems();
    assert_eq!(
        problems,
        ["image.cpp:2 error api-removed", "old.c:1 error api-removed", "user.cpp:2 error api-removed"]
    );
}

#[test]
fn a_host_compiler_needs_the_folder_that_thrust_moved_to() {
    let project = Project::without_toolkit(&[("a.cpp", "#include <thrust/version.h>\n")]);
    let include = cuda_lsp_tests::toolkit("13.3").join("include");
    for (flags, builds) in
        [(format!("-I{0}", include.display()), false), (format!("-I{0} -I{0}/cccl", include.display()), true)]
    {
        project.write("Makefile", format!("a.o: a.cpp\n\tg++ {flags} -c a.cpp\n"));
        assert_eq!(project.command("make").arg("-B").output().unwrap().status.success(), builds);
        let problems = project.check("--no-compile --cuda 12.9..13.3").problems();
        assert_eq!(problems, Vec::from_iter((!builds).then_some("a.cpp:1 warning cccl-folder")));
    }
}
