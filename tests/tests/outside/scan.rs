use std::collections::BTreeMap;

use cuda_lsp_tests::{Project, toolkit};
use serde_json::{Value, json};

const KERNEL: &str = "__global__ void k(int *p) { *p = 1; }";

/// cuobjdump 13.3 drops the `f` of sm_100f.
fn listed_by_cuobjdump(project: &Project, file: &str) -> Value {
    let count = |option: &str| {
        let mut counts: BTreeMap<String, usize> = BTreeMap::new();
        let listing = project.tool("13.3", &format!("cuobjdump {option} {file}")).stdout;
        listing
            .lines()
            .filter_map(|line| line.rsplit('.').nth(1))
            .filter(|arch| arch.starts_with("sm_"))
            .for_each(|arch| *counts.entry(arch.to_owned()).or_default() += 1);
        counts
    };
    json!([count("-lelf"), count("-lptx")])
}

#[test]
fn the_counts_are_those_of_cuobjdump_in_every_container_and_compression_mode() {
    let project = Project::new(&[("a.cu", KERNEL)]);
    let targets = "-gencode arch=compute_80,code=[sm_80,compute_80] -gencode arch=compute_90a,code=sm_90a";
    let mut files =
        vec!["a.fatbin".to_owned(), "a.o".to_owned(), "rdc.o".to_owned(), "a.a".to_owned(), "a.so".to_owned()];
    for line in ["-fatbin", "-c -Xcompiler -fPIC", "-dc -o rdc.o"] {
        project.tool("13.3", &format!("nvcc {line} {targets} a.cu")).expect(0, "");
    }
    assert!(
        project
            .command("sh")
            .args(["-c", "ar rc a.a a.o rdc.o && gcc -shared a.o -o a.so && strip a.so"])
            .status()
            .unwrap()
            .success()
    );
    for (release, mode) in ["12.9", "13.3"]
        .into_iter()
        .flat_map(|release| ["none", "speed", "balance", "size"].map(|mode| (release, mode)))
    {
        let name = files.push_mut(format!("{release}-{mode}.fatbin"));
        project
            .tool(
                release,
                &format!("nvcc -fatbin --compress-mode={mode} -Xfatbin=-compress-all {targets} a.cu -o {name}"),
            )
            .expect(0, "");
    }
    for file in &files {
        let found = &project.run(&format!("scan {file} --format json")).expect(0, "sm_90a").list("files")[0];
        assert_eq!(json!([found["sass"], found["ptx"]]), listed_by_cuobjdump(&project, file), "{file}");
    }
    assert!(
        project.command("python3").args(["-m", "zipfile", "-c", "a.whl", "a.so", "a.cu"]).status().unwrap().success()
    );
    project
        .run("scan a.whl --gpu 86")
        .expect(0, "a.whl!a.so\n  SASS  sm_80 ×1, sm_90a ×1\n  PTX   sm_80 ×1\n  Runs natively");
    project.run("scan a.so --gpu 120").expect(0, "Runs by JIT");
    project.run("scan a.so --gpu 75").expect(1, "Does not run");
}

#[test]
fn cubins_keep_their_suffix() {
    let project = Project::new(&[("a.cu", KERNEL)]);
    for (release, arch) in [
        ("12.9", "sm_70"),
        ("12.9", "sm_90a"),
        ("12.9", "sm_100f"),
        ("13.3", "sm_86"),
        ("13.3", "sm_100f"),
        ("13.3", "sm_120a"),
    ] {
        project.tool(release, &format!("nvcc -cubin -arch={arch} a.cu")).expect(0, "");
        assert_eq!(project.run("scan a.cubin --format json").list("files")[0]["sass"], json!({ arch: 1 }), "{release}");
    }
}

/// A fatbin with one empty image.
pub fn fatbin(is_ptx: bool, target: &str, isa: &str) -> Vec<u8> {
    let mut entry = [0u8; 64];
    let version: Vec<u8> = isa.split('.').map(|part| part.parse().unwrap_or(0)).chain([0]).collect();
    (entry[0], entry[4], entry[24], entry[26]) = (if is_ptx { 1 } else { 2 }, 64, version[1], version[0]);
    entry[28] = target[3..].trim_end_matches(['a', 'f']).parse().unwrap();
    entry[42] = if target.ends_with('a') { 0x10 } else { 0x20 * u8::from(target.ends_with('f')) };
    [&[0x50, 0xed, 0x55, 0xba, 1, 0, 16, 0, 64, 0, 0, 0, 0, 0, 0, 0], &entry[..]].concat()
}

#[test]
fn the_verdicts_are_those_of_an_h200s_driver() {
    let project = Project::without_toolkit(&[]);
    for row in include_str!("../../data/loads.csv").lines().skip(1).map(|row| row.split(',').collect::<Vec<_>>()) {
        project.write("a.fatbin", fatbin(row[0] == "ptx", row[1], row[2]));
        let expected = if row[3] != "CUDA_SUCCESS" {
            "no"
        } else if row[0] == "ptx" {
            "jit"
        } else {
            "native"
        };
        assert_eq!(
            project.run("scan a.fatbin --gpu sm_90 --driver 13.0 --format json").list("files")[0]["runs"],
            expected,
            "{row:?}"
        );
    }
    project.write("a.fatbin", [fatbin(false, "sm_90", ""), fatbin(false, "sm_80", "")].concat());
    project.run("scan a.fatbin --gpu sm_90").expect(1, "1 of 2 modules has neither");
}

#[test]
fn a_windows_dll_is_read() {
    let project = Project::without_toolkit(&[]);
    project.write("image", fatbin(false, "sm_89", ""));
    let line =
        "ld -m i386pep --dll -e 0 -b binary image -o b.dll && objcopy --rename-section .data=.nv_fatb b.dll a.dll";
    assert!(project.command("sh").args(["-c", line]).status().unwrap().success());
    assert_eq!(project.run("scan a.dll --format json").list("files")[0]["sass"], json!({ "sm_89": 1 }));
}

#[test]
fn bad_files_are_named_and_the_scan_goes_on() {
    let (project, good) = (Project::without_toolkit(&[]), fatbin(false, "sm_80", ""));
    project.write("good.fatbin", &good);
    project.write("short.fatbin", &good[..50]);
    project.write("future.fatbin", [&good[..4], &[2], &good[5..]].concat());
    project.write("cut.so", &std::fs::read("/bin/sh").unwrap()[..4000]);
    let bomb = "import zipfile; zipfile.ZipFile('bomb.whl', 'w', 8).writestr('a.so', b'\\x7fELF' + bytes(80 << 20))";
    assert!(
        project
            .command("sh")
            .args(["-c", "mkfifo pipe.so && ln -s . loop && python3 -c \"$0\"", bomb])
            .status()
            .unwrap()
            .success()
    );
    let run = project.run("scan . pipe.so gone.so").expect(2, "good.fatbin\n  SASS  sm_80");
    for part in [
        "short.fatbin: the fatbin at byte 0 is truncated",
        "has version 2",
        "cut.so: it is truncated",
        "bomb.whl: it unpacks to more",
        "pipe.so: it is not a regular",
        "gone.so",
    ] {
        assert!(run.stderr.contains(part), "{part}: {run:?}");
    }
}

/// The sources of the programs in `runs.tsv`.
const PROGRAMS: [(&str, &str); 7] = [
    (
        "k.cu",
        r#"__device__ int answer;
__global__ void k() { answer = 42; }
extern "C" int run() {
  int got = 0;
  k<<<1, 1>>>();
  cudaError_t error = cudaGetLastError();
  if (!error) error = cudaMemcpyFromSymbol(&got, answer, sizeof got);
  return error ? error : got != 42;
}"#,
    ),
    (
        "main.cpp",
        r#"extern "C" int run();
extern "C" int printf(const char *, ...);
int main() { printf("%d\n", run()); }"#,
    ),
    ("host.cu", "int host_only() { return 1; }"),
    ("data.cu", "__device__ int unused; __device__ __noinline__ int helper(int x) { return x + 1; }"),
    (
        "uses.cu",
        r#"__device__ int answer;
extern "C" int run() { int got; return cudaMemcpyFromSymbol(&got, answer, sizeof got); }"#,
    ),
    ("std.cu", "#include <cuda/std/array>\n#include <cuda/std/utility>\nint host_only() { return 1; }"),
    (
        "tilerun.cu",
        r#"__tile_global__ void t() {}
extern "C" int run() { t<<<1, 1>>>(); cudaError_t error = cudaGetLastError(); return error ? error : cudaDeviceSynchronize(); }"#,
    ),
];

/// Each file's `runs`.
fn runs(project: &Project, arguments: &str, status: i32) -> Value {
    let files = project.run(&format!("scan {arguments} --format json")).expect(status, "").list("files");
    files.iter().map(|file| file["runs"].clone()).collect()
}

#[test]
fn the_verdicts_are_what_happens_when_programs_run_on_an_h200() {
    let project = Project::new(&PROGRAMS);
    // The compiler's wheels lack the runtime library. Which one is linked does not change the GPU code.
    let libraries =
        toolkit("12.9").join(format!("targets/{}-linux/lib", std::env::consts::ARCH.replace("aarch64", "sbsa")));
    let borrowed_runtime = format!("-L{} -Xlinker --unresolved-symbols=ignore-all", libraries.display());
    for row in include_str!("../../data/runs.tsv").lines().filter(|row| !row.starts_with('#')) {
        let fields: Vec<&str> = row.split('\t').collect();
        let (release, output, arguments) = (fields[0], fields[1], fields[2]);
        let link = if release == "13.3" { &borrowed_runtime } else { "" };
        project.tool(release, &format!("nvcc {arguments} -o {output} {link}")).expect(0, "");
        let expected = match fields[3..] {
            [] => continue,
            ["0", "0"] => "native",
            ["0", _] => "jit",
            _ => "no",
        };
        let run = project.run(&format!("scan {output} --gpu sm_90 --driver 13.0 --format json"));
        assert_eq!(run.list("files")[0]["runs"], expected, "{row}: {run:?}");
    }
    // The link's empty module does not make a program run on the architecture that it was made for.
    assert_eq!(runs(&project, "plain rdc-plain-link --gpu sm_75", 1), json!(["no", "no"]));
    assert_eq!(runs(&project, "lto90.o oldboth80.o --gpu sm_75", 0), json!([null, null]));
    project.run("scan old-data-unit --gpu 90").expect(0, "it fails if it uses the variables of 1 module");
    project.run("scan lto90.o --gpu 90").expect(0, "Other LTO IR ×1\n  Not loaded: it has input for link-time");
    project.run("scan tile-ir --gpu 90").expect(0, "only Tile IR 13.3, which needs a driver for CUDA 13.3");
}

#[test]
fn sass_needs_a_driver_of_its_major_release_that_can_unpack_it() {
    let project = Project::new(&[("a.cu", KERNEL)]);
    for (release, arguments, too_old, new_enough) in [
        ("13.3", "-cubin", "12.4", "13.0"),
        ("13.3", "-c", "12.9", "13.0"),
        ("13.3", "-fatbin -Xfatbin=-compress-all", "12.9", "13.0"),
        ("12.9", "-c", "11.8", "12.0"),
        ("12.9", "-fatbin -Xfatbin=-compress-all --compress-mode=size", "12.3", "12.4"),
    ] {
        project.tool(release, &format!("nvcc {arguments} -arch=sm_80 a.cu -o out")).expect(0, "");
        project.run(&format!("scan out --gpu 80 --driver {too_old}")).expect(1, &format!("CUDA {new_enough} or newer"));
        project.run(&format!("scan out --gpu 80 --driver {new_enough}")).expect(0, "Runs natively");
    }
}

#[test]
fn a_package_needs_one_copy_of_each_kernel_for_the_gpu() {
    let project = Project::new(&[("a.cu", KERNEL), ("b.cu", "__global__ void other() {}"), ("pkg/notes.ptx", "none")]);
    for line in ["-cubin -arch=sm_80 -o pkg/a_sm80.cubin", "-cubin -arch=sm_90 -o pkg/f00d.cubin", "-ptx -arch=sm_90"] {
        project.tool("13.3", &format!("nvcc {line} a.cu")).expect(0, "");
    }
    project.shell("python3 -m zipfile -c cubins.whl pkg && python3 -m zipfile -c ptx.whl a.ptx");
    for package in ["cubins.whl", "pkg"] {
        assert_eq!(runs(&project, &format!("{package} --gpu 90"), 0), json!([null, "native"]));
        assert_eq!(runs(&project, &format!("{package} --gpu 120"), 1), json!(["no", "no"]));
    }
    assert_eq!(runs(&project, "pkg/a_sm80.cubin pkg/f00d.cubin --gpu 90", 1), json!(["no", "native"]));
    assert_eq!(runs(&project, "ptx.whl a.ptx --gpu 120", 0), json!(["jit", "jit"]));
    project.run("scan ptx.whl --gpu 90 --driver 13.0").expect(1, "ptx.whl!a.ptx\n  SASS  none\n  PTX   sm_90 ×1");
    project.tool("13.3", "nvcc -cubin -arch=sm_80 b.cu -o pkg/b_sm80.cubin").expect(0, "");
    assert_eq!(runs(&project, "pkg --gpu 90", 1), json!([null, "no", "native"]));
    project.write("pkg/sm_90a/b.fatbin", fatbin(false, "sm_90a", ""));
    assert_eq!(runs(&project, "pkg --gpu 90", 0), json!([null, null, "native", "native"]));
}

#[test]
fn an_image_of_an_unknown_kind_hides_nothing_and_is_never_taken_to_run() {
    let (project, known) = (Project::without_toolkit(&[]), fatbin(false, "sm_90", ""));
    let mut unknown = known.clone();
    unknown[16] = 77;
    project.write("alone.fatbin", [&unknown[..], &known].concat());
    project.run("scan alone.fatbin").expect(0, "SASS  sm_90 ×1\n  PTX   none\n  Other kind 77 ×1");
    assert_eq!(runs(&project, "alone.fatbin --gpu 90", 2), json!([null]));
    unknown[8] *= 2;
    project.write("beside.fatbin", [&unknown[..], &known[16..]].concat());
    assert_eq!(runs(&project, "beside.fatbin --gpu 90", 0), json!(["native"]));
}

/// A driver for CUDA 13.0 with an sm_90, an sm_87 and another sm_90.
const DRIVER: &str = "int cuInit() { return 0; }
int cuDriverGetVersion(int *version) { *version = 13000; return 0; }
int cuDeviceGetCount(int *count) { *count = 3; return 0; }
int cuDeviceGet(int *device, int ordinal) { *device = ordinal; return 0; }
int cuDeviceGetName(char *name) { name[0] = 'G'; name[1] = 0; return 0; }
int cuDeviceGetAttribute(int *value, int attribute, int device) {
  int capability = device == 1 ? 87 : 90;
  *value = attribute == 75 ? capability / 10 : capability % 10;
  return 0;
}";

#[test]
fn each_gpu_of_the_machine_is_judged() {
    let project = Project::without_toolkit(&[("driver.c", DRIVER)]);
    project.shell("gcc -shared -fPIC driver.c -o libcuda.so");
    project.write("a.fatbin", fatbin(false, "sm_90", ""));
    let folder = project.path("");
    let project = project.with("LD_LIBRARY_PATH", folder);
    project.run("scan a.fatbin").expect(1, "Runs natively on sm_90: it has SASS for sm_90.\n  Does not run on sm_87");
    let report = project.run("scan a.fatbin --format json").json();
    assert_eq!(report["gpus"], json!([{ "arch": "sm_90", "driver": "13.0" }, { "arch": "sm_87", "driver": "13.0" }]));
    let file = &report["files"][0];
    assert_eq!(json!([report["gpu"], file["runs"], file["verdicts"][0]["runs"]]), json!(["sm_87", "no", "native"]));
    project.write("a.fatbin", fatbin(false, "sm_80", ""));
    project.run("scan a.fatbin --gpu 86,87").expect(1, "a Jetson runs only its own SASS");
}
