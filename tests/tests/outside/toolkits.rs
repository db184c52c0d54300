use cuda_lsp_tests::{Project, SPILLING, toolkit};
use cuda_lsp_toolchain::toolkit::{Environment, Toolkits};
use serde_json::json;

fn mock(project: &Project, root: &str, include: &str, release: u32) {
    project.script(
        &format!("{root}/bin/nvcc"),
        &format!("echo 'Cuda compilation tools, release 12.{release}, V12.{release}.1'"),
    );
    project.write(&format!("{root}/{include}/cuda.h"), format!("#define CUDA_VERSION 120{release}0\r\n"));
}

#[test]
fn every_layout_is_found_in_order() {
    let project = Project::without_toolkit(&[("broken/bin/notes", "")]);
    let layouts = [
        ("named", "include", 1),
        ("on path", "include", 2),
        ("conda", "targets/sbsa-linux/include", 3),
        ("venv/lib/python3.12/site-packages/nvidia/cu12", "include", 4),
        ("usr/local/cuda-12.6", "include", 6),
        ("usr/local/cuda-12.5", "include", 5),
        ("opt/cuda", "include", 8),
        ("usr", "include", 9),
        ("opt/nvidia/hpc_sdk/Linux_x86_64/24.1/cuda/12.3", "include", 3),
        ("versioned", "include", 4),
        ("Program Files/NVIDIA GPU Computing Toolkit/CUDA/v12.5", "include", 5),
    ];
    layouts.iter().for_each(|(root, include, release)| mock(&project, root, include, *release));
    std::os::unix::fs::symlink("cuda-12.6", project.path("usr/local/cuda")).unwrap();
    let variables = [
        ("CUDA_PATH", "named"),
        ("CUDA_HOME", "broken"),
        ("PATH", "on path/bin"),
        ("CONDA_PREFIX", "conda"),
        ("VIRTUAL_ENV", "venv"),
        ("CUDA_PATH_V12_4", "versioned"),
        ("PROGRAMFILES", "Program Files"),
    ];
    let variables = variables.map(|(name, path)| (name.to_owned(), project.path(path).into())).into();
    let toolkits = Toolkits::discover(&Environment { variables, root: project.path(""), installed: None });
    let found: Vec<_> = toolkits
        .found
        .iter()
        .map(|toolkit| {
            (toolkit.root.clone(), u32::from(toolkit.release.minor), toolkit.header_release == Some(toolkit.release))
        })
        .collect();
    assert_eq!(found, layouts.map(|(root, _, release)| (project.path(root), release, true)));
    assert_eq!(
        toolkits.rejected.iter().map(|one| (&*one.origin, &*one.reason)).collect::<Vec<_>>(),
        [("CUDA_HOME", "it holds no nvcc, ptxas or cuda.h")]
    );
    for spelling in ["12.5", "12-5", "cuda12_5", "v12.5", "12.5.1"] {
        assert_eq!(toolkits.choose(Some(spelling)).unwrap().unwrap().root, project.path("usr/local/cuda-12.5"));
    }
    assert!(toolkits.choose(Some("12.0")).is_err());
}

#[test]
fn a_wrong_choice_is_an_error_and_no_fall_back() {
    let project = Project::new(&[("a.cu", "")]).with("CUDA_TOOLKIT_PATH", "/nowhere");
    project.run("check a.cu").expect(2, "CUDA_TOOLKIT_PATH names `/nowhere`");
}

#[test]
fn each_architecture_is_compiled_by_a_toolkit_of_the_range_that_builds_it() {
    let project = Project::new(&[("a.cu", SPILLING)]).with("CONDA_PREFIX", toolkit("12.9"));
    let kernels = project.check("a.cu --cuda 12.9..13.3 --arch 70,110").list("kernels");
    assert_eq!(
        json!(kernels.iter().map(|kernel| [&kernel["arch"], &kernel["toolkit"]]).collect::<Vec<_>>()),
        json!([["sm_70", "12.9"], ["sm_110", "13.3"]])
    );
}

#[test]
fn a_toolkit_with_only_ptxas_serves_ptx() {
    let ptx = ".version 7.0\n.target sm_35\n.address_size 64\n.entry k() { ret; }";
    let project = Project::new(&[("a.ptx", ptx), ("a.cu", "")]).with("CUDA_PATH", toolkit("11.8"));
    assert_eq!(project.check("a.ptx").list("kernels")[0]["toolkit"], "11.8");
    project.check("a.cu").expect(2, "has no nvcc");
}

#[test]
fn doctor_gives_origins_and_a_fix_for_each_problem() {
    let report = Project::new(&[("cuda-lsp.toml", "arch = [70]")]).run("doctor --format json").json();
    assert_eq!(
        (&report["host_compiler"]["accepted"], &report["settings"][1]["origin"]),
        (&json!(true), &json!("cuda-lsp.toml"))
    );
    assert!(report["problems"][0].as_str().unwrap().contains("build it with 12.9"));
    let project = Project::without_toolkit(&[]);
    project.run("doctor").expect(0, "cuda-lsp toolkit install");
    mock(&project, "mixed", "include", 4);
    project.write("mixed/include/cuda.h", "#define CUDA_VERSION 11080");
    project.run("doctor --toolkit mixed/").expect(0, "Its tools are 12.4 and its headers 11.8");
}

#[test]
fn an_install_that_fails_leaves_nothing() {
    let project = Project::without_toolkit(&[]).with("CUDA_LSP_DATA_DIR", "data");
    project.script("../bin/python3", "echo 'no network'; exit 1");
    let path = project.beside("bin");
    let project = project.with("PATH", path);
    project.run("toolkit install 13.3").expect(2, "no network");
    assert_eq!(std::fs::read_dir(project.path("data/toolkits")).unwrap().count(), 0);
}
