//! A header is checked in each way in which it is included.

use cuda_lsp_tests::{Editor, Project};
use serde_json::json;

const STATIC: &str = "--cuda 13.0 --arch 75,90 --no-compile";
const OLD: &str = "inline void f() { cudaThreadExit(); }\n";
const GUARDED: &str = "#pragma once\n#ifdef OLD\ninline void f() { cudaThreadExit(); }\n#endif\n";

fn problems(project: &Project, paths: &str) -> Vec<String> {
    project.check(&format!("{paths} {STATIC}")).problems()
}

/// Each command ends with its file.
pub fn database(project: &Project, commands: &[&str]) {
    let entry = |command: &&str| json!({ "directory": project.path(""), "command": command, "file": command.rsplit(' ').next() });
    project.write("compile_commands.json", json!(commands.iter().map(entry).collect::<Vec<_>>()).to_string());
}

#[test]
fn a_fault_in_an_included_file_of_any_name_stands_once_on_its_own_line() {
    for name in ["h.cuh", "h.tcc", "h.inc", "plain", "other.cu"] {
        let middle = format!("#include \"{name}\"");
        let project = Project::without_toolkit(&[
            ("a.cu", "\n#include \"middle.def\""),
            ("b.cu", &middle),
            ("middle.def", &middle),
            (name, OLD),
        ]);
        for paths in ["a.cu", "a.cu b.cu", ".", name, "middle.def"] {
            assert_eq!(problems(&project, paths), [format!("{name}:1 error api-removed")], "{paths}");
        }
    }
}

#[test]
fn a_header_that_only_other_releases_include_gets_no_error_and_no_fix() {
    let includer = "#if CUDART_VERSION < 12000\n#include \"old.h\"\n#endif\n";
    let project = Project::new(&[("a.cu", includer), ("old.h", OLD)]);
    project.run(&format!("check --fix {STATIC}")).expect(0, "gets to an `#include` of this header");
    assert_eq!(project.read("old.h"), OLD);
    project.write("other/old.h", OLD);
    project.run(&format!("check {STATIC}")).expect(1, "other/old.h:1");
}

#[test]
fn a_header_that_the_search_misses_or_mistakes_hides_nothing() {
    let removed = "#include <thrust/complex.h>\n#include <thrust/functional.h>\nstruct F : thrust::unary_function<int, int> {};\n";
    let computed = "#define BACKEND <backends/UNSEEN/all.h>\n#include BACKEND\n";
    let project = Project::new(&[("a.cu", removed), ("spare/thrust/complex.h", ""), ("b.cu", computed)]);
    project.run(&format!("check a.cu {STATIC}")).expect(1, "unary_function");
    project.run(&format!("check b.cu {STATIC}")).expect(0, "`backends/UNSEEN/all.h`, which no include folder holds");
}

#[test]
fn each_format_names_the_includer() {
    let project = Project::without_toolkit(&[("a.cu", "\n#include \"h.inc\""), ("h.inc", OLD)]);
    let finding = &project.check(&format!("a.cu {STATIC}")).expect(1, "").list("findings")[0];
    assert_eq!(finding["related"], json!([{ "file": "a.cu", "line": 2, "message": "Included here." }]));
    project.run(&format!("check a.cu {STATIC}")).expect(1, "note: a.cu:2: Included here.");
    let sarif = project.run(&format!("check a.cu {STATIC} --format sarif")).json();
    let place = &sarif["runs"][0]["results"][0]["relatedLocations"][0]["physicalLocation"];
    assert_eq!((&place["artifactLocation"]["uri"], &place["region"]["startLine"]), (&json!("a.cu"), &json!(2)));
}

#[test]
fn the_compiler_does_not_repeat_it_in_the_includer() {
    let project = Project::new(&[("a.cu", "#include \"h.inc\""), ("h.inc", OLD)]);
    assert_eq!(project.check("a.cu --arch 80").problems(), ["h.inc:1 error api-removed"]);
}

#[test]
fn a_fragment_is_read_within_the_function_that_includes_it() {
    let source = "int f(cudaDeviceProp p) {\n  cudaThreadExit();\n#include \"host.inc\"\n}
__global__ void k(int *p) {\n#include \"device.inc\"\n}";
    let project = Project::without_toolkit(&[
        ("a.cu", source),
        ("host.inc", "cudaThreadSynchronize();\nreturn p.clockRate;"),
        ("device.inc", "asm volatile(\"cp.async.wait_all;\");"),
    ]);
    assert_eq!(
        problems(&project, "a.cu"),
        [
            "a.cu:2 error api-removed",
            "device.inc:1 error arch-feature",
            "host.inc:1 error api-removed",
            "host.inc:2 error api-removed"
        ]
    );
}

#[test]
fn each_inclusion_within_one_file_counts() {
    let twice = |first: &str, second: &str| format!("{first}\n#include \"h.h\"\n{second}\n#include \"h.h\"\n");
    let maybe = "#ifdef UNKNOWN\n#include \"h.h\"\n#endif\n".repeat(6);
    for (source, header) in [
        (twice("#define CALL g", "#undef CALL\n#define CALL cudaThreadExit"), "\n\nvoid f() { CALL(); }"),
        (twice("#undef OLD", "#define OLD"), &GUARDED["#pragma once".len()..]),
        (
            twice("#undef OLD", "#define OLD\n#undef H"),
            "#ifndef H\n#ifdef OLD\nint x = cudaThreadExit();\n#endif\n#define H\n#endif",
        ),
        (
            twice("#define X_1 g", "#undef X_1\n#define X_1 cudaThreadExit"),
            "#define X(n) X_##n\n\nvoid f() { X(1)(); }",
        ),
        (format!("#define OLD\n{maybe}#include \"h.h\""), GUARDED),
    ] {
        let project = Project::without_toolkit(&[("a.cu", &source), ("h.h", header)]);
        assert_eq!(problems(&project, "a.cu"), ["h.h:3 error api-removed"], "{source}");
    }
}

#[test]
fn the_verdict_does_not_rest_on_which_includer_is_the_odd_one() {
    let shim = "inline void cudaThreadExit() {}\n";
    for (usual, odd, header) in [
        ("#undef OLD", "#define OLD", GUARDED),
        ("#include \"shim.h\"", "", &format!("\n\n{OLD}")),
        ("typedef Mine Props;", "typedef cudaDeviceProp Props;", "// CUDA\n\nint f(Props p) { return p.clockRate; }"),
    ] {
        for odd_name in ["a.cu", "z.cu", "z.cpp", "top.cuh"] {
            let project = Project::without_toolkit(&[("h.h", header), ("shim.h", shim)]);
            (0..9)
                .for_each(|number| drop(project.write(&format!("m{number}.cu"), format!("{usual}\n#include \"h.h\""))));
            project.write(odd_name, format!("{odd}\n#include \"h.h\""));
            for paths in [".", "h.h"] {
                assert_eq!(problems(&project, paths), ["h.h:3 error api-removed"], "{odd} in {odd_name}: {paths}");
            }
            assert_eq!(problems(&project, "m0.cu"), [""; 0]);
        }
    }
}

#[test]
fn each_command_of_the_database_is_a_way() {
    let project = Project::without_toolkit(&[("a.cu", "#include \"h.h\""), ("b.cu", ""), ("h.h", GUARDED)]);
    for commands in [["nvcc -c a.cu", "nvcc -DOLD -c a.cu"], ["nvcc -c a.cu", "nvcc -DOLD -include h.h -c b.cu"]] {
        database(&project, &commands);
        for paths in [".", "h.h", "a.cu b.cu"] {
            assert_eq!(problems(&project, paths), ["h.h:3 error api-removed"], "{commands:?}: {paths}");
        }
    }
}

#[test]
fn each_includers_config_is_a_way() {
    let project = Project::without_toolkit(&[
        (".git/HEAD", ""),
        ("h.h", OLD),
        ("a/cuda-lsp.toml", "cuda = \"12.0\""),
        ("a/a.cu", "#include \"../h.h\""),
        ("b/cuda-lsp.toml", "cuda = \"13.0\""),
        ("b/b.cu", "#include \"../h.h\""),
    ]);
    for paths in [".", "h.h"] {
        assert_eq!(project.check(&format!("{paths} --no-compile")).problems(), ["h.h:1 error api-removed"]);
    }
}

#[test]
fn code_is_faded_and_fixed_only_if_every_way_agrees() {
    let header = "#if CUDART_VERSION < LIMIT\nint x;\n#endif\ninline void f() { cudaThreadExit(); }";
    let project = Project::without_toolkit(&[
        ("h.h", header),
        ("a.cu", "#define LIMIT 1\n#include \"h.h\""),
        ("b.cu", "#define LIMIT 99999\nvoid cudaThreadExit() {}\n#include \"h.h\""),
    ]);
    let findings = project.check(&format!("h.h {STATIC}")).list("findings");
    let found: Vec<_> = findings.iter().map(|finding| json!([finding["rule"], finding["fixable"]])).collect();
    assert_eq!(found, [json!(["api-removed", false])]);
}

#[test]
fn comments_and_exclusions_hold_and_others_headers_get_only_errors() {
    let both = "inline void f() { cudaThreadExit(); }\ninline void g() { cudaDeviceSetSharedMemConfig({}); }";
    let names = ["allowed.h", "vendor/h.h", "build/h.h", "../outside/h.h"];
    let project = Project::without_toolkit(&[
        ("cuda-lsp.toml", "exclude = [\"vendor/\"]"),
        (".gitignore", "build/"),
        ("a.cu", &names.map(|name| format!("#include \"{name}\"\n")).concat()),
        (names[0], &format!("// cuda-lsp: allow(api-removed)\n{both}")),
    ]);
    names[1..].iter().for_each(|name| drop(project.write(name, both)));
    let outside = format!("{}:1 error api-removed", project.beside("outside/h.h").display());
    assert_eq!(
        problems(&project, "."),
        [&outside, "allowed.h:3 warning api-deprecated", "build/h.h:1 error api-removed"]
    );
}

#[test]
fn a_headers_kernels_are_compiled_in_each_way() {
    let header = "__global__ void k(float *p, int i) { __shared__ float t[N]; t[i] = *p; *p = t[0]; }";
    let project = Project::new(&[
        ("h.cuh", header),
        ("a.cu", "#define N 100\n#include \"h.cuh\""),
        ("b.cu", "#define N 200\n#include \"h.cuh\""),
    ]);
    let kernels = project.check("h.cuh --arch 80").expect(0, "").list("kernels");
    let mut shared: Vec<_> = kernels.iter().map(|kernel| kernel["shared"].as_u64()).collect();
    shared.sort();
    assert_eq!(shared, [Some(400), Some(800)]);
}

#[test]
fn requires_counts_headers_that_only_other_targets_include() {
    let source = "#if CUDART_VERSION < 12000\n#include \"h.inc\"\n#endif";
    let project = Project::without_toolkit(&[("a.cu", source), ("h.inc", "void f() { cudaFreeAsync(0, 0); }")]);
    project.run("check a.cu --requires --cuda 13.0").expect(0, "h.inc:1  `cudaFreeAsync` needs CUDA 11.2");
}

#[test]
fn the_editor_checks_a_header_in_each_way_as_it_is_typed() {
    let project = Project::without_toolkit(&[
        ("h.cuh", "#pragma once\n"),
        ("a.cu", "#undef OLD\n#include \"h.cuh\""),
        ("b.cu", "#define OLD\n#include \"h.cuh\""),
    ]);
    let mut editor = Editor::start(&project, json!({ "cuda": "13.0", "compile": false }));
    editor.open("h.cuh");
    editor.expect("h.cuh", &[]);
    editor.change("h.cuh", json!({ "text": GUARDED }));
    editor.expect("h.cuh", &["2 api-removed"]);
}
