//! Builds that differ from the first guess: further commands, macros with defaults, and flags that nothing states.

use cuda_lsp_tests::{Editor, Project, binary};
use serde_json::{Value, json};

/// Takes more than 32 registers for 64, and fewer for 4.
const BIG: &str = "namespace n { template <int N> __global__ void big(volatile float *p) {
  float v[N];
  for (int i = 0; i < N; i++) v[i] = p[i];
  for (int i = 0; i < N; i++) p[i] = v[N - 1 - i];
} }
";
const LAUNCH_OF_SIZE: &str = "void run(float *p) { n::big<SIZE><<<1, 128>>>(p); }\n";
const DEFAULT_THREADS: &str = "#ifndef THREADS\n#define THREADS 128\n#endif\n";

fn with_commands(text: &str, flags: &[&str]) -> Project {
    let project = Project::new(&[("a.cu", text)]);
    write_commands(&project, flags);
    project
}

fn write_commands(project: &Project, flags: &[&str]) {
    let entry = |flags| json!({ "directory": project.path(""), "file": "a.cu", "command": format!("nvcc -arch=sm_80 {flags}") });
    project.write("compile_commands.json", Value::from_iter(flags.iter().map(entry)).to_string());
}

/// Its only row has 16 blocks of 128 threads, or 4 of 512.
fn tunable(before: &str, bounds: &str, threads: &str) -> String {
    let body = "float v[30]; for (int i = 0; i < 30; i++) v[i] = p[i]; for (int i = 0; i < 30; i++) p[i] = v[29 - i];";
    format!(
        "{before}__global__ void {bounds} k(volatile float *p) {{ {body} }}\nvoid run(float *p) {{ k<<<1, {threads}>>>(p); }}\n"
    )
}

#[track_caller]
fn assert_refused(project: &Project, reason: &str) {
    let before = project.read("a.cu");
    project.run("tune a.cu --arch 80 --apply 16").expect(2, reason);
    assert_eq!(project.read("a.cu"), before);
}

#[test]
fn a_row_is_held_under_every_command() {
    let commands = ["", "-DTHREADS=512"];
    assert_refused(&with_commands(&tunable(DEFAULT_THREADS, "", "THREADS"), &commands), "has 512 threads");
    let with_bounds = tunable(DEFAULT_THREADS, "__launch_bounds__(THREADS)", "THREADS");
    assert_refused(&with_commands(&with_bounds, &commands), "blocks of 512 threads");
}

#[test]
fn a_row_is_refused_while_the_build_may_override_the_block_size() {
    let project = Project::new(&[("size.h", &format!("#ifndef SIZE_H\n#define SIZE_H 1\n{DEFAULT_THREADS}#endif\n"))]);
    let by_mode = "#if !defined(MODE)\n#define MODE 0\n#endif\n#if MODE\n#define N 512\n#else\n#define N 128\n#endif\n";
    let include = "#include \"size.h\"\n";
    for (text, name) in [
        (tunable(by_mode, "", "N"), "MODE"),
        (tunable(include, "__launch_bounds__(THREADS)", "THREADS"), "THREADS"),
        (tunable(&format!("{include}constexpr int warps = THREADS / 32;\n"), "", "dim3(32, warps)"), "THREADS"),
    ] {
        project.write("a.cu", text);
        assert_refused(&project, &format!("rests on the default of `{name}`,"));
    }
    project.write("cuda-lsp.toml", "undefines = [\"THREADS\"]");
    project.run("tune a.cu --arch 80 --apply 16").expect(0, "Wrote __launch_bounds__(128, 16)");
    project.write("cuda-lsp.toml", "");
    project.write("a.cu", tunable(&format!("{include}int unrelated = THREADS;\n"), "", "128"));
    project.run("tune a.cu --arch 80 --apply 16").expect(0, "Wrote __launch_bounds__(128, 16)");
}

#[test]
fn a_baseline_needs_the_figures_of_every_file_with_kernels() {
    let removed = "void stop() { cudaThreadExit(); }\n";
    let project = Project::new(&[("a.cu", removed), ("k.cuh", BIG), ("cuda-lsp.toml", "arch = 80")]);
    project.run("check a.cu --write-baseline b.json").expect(0, "Wrote");
    project.write("a.cu", format!("#include \"k.cuh\"\n{removed}"));
    project.run("check a.cu --baseline b.json").expect(2, "no figures for a baseline");
    project.run("check a.cu --write-baseline new.json").expect(2, "no baseline is written");
    assert!(!project.path("new.json").exists());
    project.run("check a.cu --no-compile --write-baseline new.json").expect(0, "Wrote");
}

#[test]
fn a_budget_goes_by_the_most_precise_name_and_one_that_limits_nothing_is_told() {
    let launches = "void run(float *p) { n::big<4><<<1, 128>>>(p); n::big<64><<<1, 128>>>(p); }";
    let project = Project::new(&[("a.cu", &format!("{BIG}{launches}"))]);
    let problems = |keys: &str, path: &str| {
        project.write("cuda-lsp.toml", format!("arch = 80\n[budget.kernels]\n{keys}"));
        project.check(path).problems()
    };
    for key in ["n::big", "big<64>", "::n::big< 64 >"] {
        assert_eq!(problems(&format!("'{key}'.registers = 32"), "."), ["a.cu:1 error budget"], "{key}");
    }
    assert_eq!(problems("'n::big'.registers = 32\n'big<64>'.registers = 255", "."), [""; 0]);
    assert_eq!(problems("'m::big'.registers = 32", "."), ["cuda-lsp.toml:3 warning config"]);
    assert_eq!(problems("'m::big'.registers = 32", "a.cu"), [""; 0]);
    project.run("check --no-compile").expect(0, "Skipped: cuda-lsp.toml. No kernel is held against `[budget]`");
}

#[test]
fn a_flag_that_nothing_states_is_no_error_of_the_code() {
    let text = "template <class T> concept Word = sizeof(T) == 4;
extern __device__ int elsewhere(int);
template <Word T> __global__ void k(T *p) { *p = elsewhere(*p); }
void run(int *p) { k<<<1, 32>>>(p); }
";
    let project = Project::new(&[("a.cu", text)]);
    for _from_the_cache_too in 0..2 {
        let run = project.check("--arch 80").expect(0, "with `-std=c++20`").expect(0, "with `-rdc=true`");
        assert_eq!(run.list("kernels").len(), 1);
    }
    project.write("a.cu", format!("{text}int wrong = missing;"));
    assert_eq!(project.check("--arch 80").problems(), ["a.cu:5 error compile-error"]);
    project.write("a.cu", text);
    write_commands(&project, &["-std=c++20"]);
    project.check("").expect(1, "Unresolved extern function");
}

#[test]
fn every_command_of_a_file_is_compiled() {
    let project = with_commands("__global__ void k(int *p) {\n#ifdef B\n*p = nope;\n#endif\n}", &["", "-DB"]);
    assert_eq!(project.check("").expect(1, "with `-DB`").problems(), ["a.cu:3 error compile-error"]);
    let mut editor = Editor::start(&project, json!({}));
    editor.open("a.cu");
    editor.expect("a.cu", &["2 compile-error"]);
    write_commands(&project, &["", "-DC"]);
    assert_eq!(project.check("").expect(0, "").list("kernels").len(), 1);
}

#[test]
fn the_figures_of_a_further_command_are_compared() {
    let project = with_commands(&format!("{BIG}{LAUNCH_OF_SIZE}"), &["-DSIZE=64 -maxrregcount=32", "-DSIZE=64"]);
    project.run("check --write-baseline b.json").expect(0, "Wrote");
    project.run("check --baseline b.json").expect(0, "");
    write_commands(&project, &["-DSIZE=64 -maxrregcount=32", "-DSIZE=96"]);
    project.run("check --baseline b.json").expect(1, "`n::big<96>(float volatile*)` has grown");
    project.write("cuda-lsp.toml", "budget.registers = 32");
    project.run("check").expect(1, "over the budget of 32");
}

#[test]
fn a_register_limit_for_ptxas_may_come_in_two_words() {
    let project = with_commands(&format!("{BIG}{LAUNCH_OF_SIZE}"), &["-DSIZE=64 -Xptxas --maxrregcount,32"]);
    assert_eq!(project.check("").list("kernels")[0]["registers"], 32);
    write_commands(&project, &["-DSIZE=64 -Xptxas -maxrregcount -Xptxas 40"]);
    assert_eq!(project.check("").list("kernels")[0]["registers"], 40);
}

#[test]
fn a_diff_gives_the_bytes_that_a_fix_gives() {
    let files: [(&str, &[u8]); 5] = [
        ("crlf.cu", b"\xef\xbb\xbfvoid f() {\r\n  cudaThreadExit();\r\n}\r\n"),
        ("latin1.cu", b"// caf\xe9 \x1b[2J\nvoid f() { cudaThreadExit(); } // \xe9\n"),
        ("cr.cu", b"void f() {\r  cudaThreadExit();\r}\r"),
        ("a b/c d.cu", b"void f() { cudaThreadExit(); }"),
        ("\"\u{e9}\t\\.cu", b"void f() { cudaThreadExit(); }\n"),
    ];
    let check = format!("'{}' check --no-compile --cuda 13.3", binary().display());
    let after = |line: String| {
        let project = Project::new(&[]);
        files.iter().for_each(|(name, bytes)| drop(project.write(name, bytes)));
        project.shell(&line);
        files.map(|(name, _)| std::fs::read(project.path(name)).unwrap())
    };
    let fixed = after(format!("{check} --fix > /dev/null"));
    assert!(fixed.iter().zip(files).all(|(new, (_, old))| new != old));
    for tool in ["git apply -p0", "patch -s -p0"] {
        assert_eq!(after(format!("{check} --diff | {tool}")), fixed, "{tool}");
    }
}

#[test]
fn a_diff_does_not_steer_a_terminal() {
    let project = Project::new(&[("a.cu", "// \x1b[2J\nvoid f() { cudaThreadExit(); }\n")]);
    project.shell(&format!("script -qc \"'{}' check --no-compile --diff\" /dev/null > ../seen", binary().display()));
    assert!(project.read("../seen").contains("// \u{fffd}[2J"));
}

#[test]
fn an_ignored_source_of_the_build_is_named_as_skipped() {
    let project = with_commands("void f() { cudaThreadExit(); }", &[""]);
    project.write("b.cu", "");
    project.write(".gitignore", "a.cu");
    project.run("check --no-compile").expect(0, "Skipped: a.cu. The compilation database lists it");
    assert!(!project.run("check --no-compile . a.cu").expect(1, "cudaThreadExit").stdout.contains("Skipped"));
}
