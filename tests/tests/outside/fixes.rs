use cuda_lsp_tests::{Project, toolkit};

const OLD: &str = "#include <cuda.h>
#include <cuda_runtime.h>
#define CHECK(call) do { if (call) return; } while (0)
void f(void *p, int device, CUcontext *c, cudaGraph_t g, cudaGraphNode_t *n, size_t *count, cudaStream_t s) {
  cudaThreadSynchronize();
  CHECK(cudaMemPrefetchAsync(p, 64, device, s)); // moves it
  if (device) cudaMemAdvise(p, 64, cudaMemAdviseSetReadMostly,
                            cudaCpuDeviceId);
  cuCtxCreate(c, 0, device); cudaGraphGetEdges(g, n, n, count);
  cudaGraphAddDependencies(g, n, n, 1);
  cudaGraphNodeGetDependencies(*n, n, count);
  cudaStreamUpdateCaptureDependencies(s, n, 1, 0);
  cudaStreamGetCaptureInfo(s, 0, 0, 0, 0, count);
  cuMemPrefetchAsync(0, 64, device, s);
  cuMemAdvise(0, 64, CU_MEM_ADVISE_SET_READ_MOSTLY, device);
  cuGraphAddNode(n, g, n, 1, 0);
  cuGraphGetEdges(g, n, n, count);
  cudaSetDeviceFlags(cudaDeviceBlockingSync);
}
";

fn compiles(project: &Project, release: &str, name: &str) -> Result<(), String> {
    let root = toolkit(release);
    let include = [root.join("targets/x86_64-linux/include"), root.join("include")]
        .into_iter()
        .find(|folder| folder.join("cuda.h").exists());
    let output = project
        .command("gcc")
        .args(["-fsyntax-only", "-Werror=incompatible-pointer-types", name, "-I"])
        .arg(include.unwrap())
        .output()
        .unwrap();
    if output.status.success() { Ok(()) } else { Err(String::from_utf8_lossy(&output.stderr).into_owned()) }
}

#[test]
fn fixed_code_compiles_across_the_range_in_c_and_cxx() {
    let old = OLD.replace("cudaStreamGetCaptureInfo(s, 0, 0, 0, 0, count);", "");
    for (name, text) in [("a.c", old.as_str()), ("a.cpp", OLD)] {
        for (range, releases) in [("12.9..13.3", &["12.9", "13.3"][..]), ("13.3", &["13.3"])] {
            let project = Project::new(&[(name, text)]);
            assert!(compiles(&project, "12.9", name).is_ok() && compiles(&project, "13.3", name).is_err());
            assert_eq!(
                project.check(&format!("{name} --cuda {range} --fix")).problems(),
                [""; 0],
                "{}",
                project.read(name)
            );
            assert_eq!(project.read(name).contains("#if"), releases.len() > 1);
            releases
                .iter()
                .for_each(|release| assert_eq!(compiles(&project, release, name), Ok(()), "{}", project.read(name)));
        }
    }
}

#[test]
fn a_fix_changes_no_other_byte_and_a_diff_changes_nothing() {
    let file = |call: &str| [b"\xef\xbb\xbf// \xe9\xd6\xd0\r\nvoid f() {\t", call.as_bytes(), b"(); }"].concat();
    let project = Project::new(&[]);
    let path = project.write("a.cu", file("cudaThreadExit"));
    project.run("check a.cu --cuda 13.0 --diff").expect(1, "+void f() {\tcudaDeviceReset(); }");
    assert_eq!(std::fs::read(&path).unwrap(), file("cudaThreadExit"));
    project.run("check a.cu --cuda 13.0 --fix --no-compile").expect(0, "Fixed 1 file");
    assert_eq!(std::fs::read(&path).unwrap(), file("cudaDeviceReset"));
}

#[test]
fn an_argument_with_an_effect_is_never_repeated() {
    let text = "void f(void *p, int device) { cudaMemPrefetchAsync(p, 64, (int) device++, 0); }";
    let project = Project::new(&[("a.cu", text)]);
    assert_eq!(project.check("a.cu --cuda 13.0 --fix --no-compile").status, 1);
    assert_eq!(project.read("a.cu"), text);
}
