//! `diff`, with the real git.

use cuda_lsp_tests::{Project, Run, SPILLING, wait_until};
use serde_json::{Value, json};

const COMMIT: &str = "git add -A && git -c user.name=test -c user.email=test@example.org commit -qm step";
const CONFIG: (&str, &str) = ("cuda-lsp.toml", "arch = 'sm_80'\n");

fn committed(project: Project) -> Project {
    project.shell(&format!("git init -q -b main && {COMMIT}"));
    project
}

/// PTX, since ptxas alone is quick. It has so many bytes of shared memory.
fn ptx(name: &str, bytes: u32) -> String {
    format!(
        ".version 8.0\n.target sm_80\n.address_size 64\n.visible .entry {name}() {{\n.shared .b8 s[{bytes}];\n\
         .reg .b32 r;\nmov.u32 r, %tid.x;\nst.volatile.shared.u32 [s], r;\nret;\n}}\n"
    )
}

/// Each row as `name: before -> after`, with the value of one figure.
#[track_caller]
fn rows(run: &Run, figure: &str) -> Vec<String> {
    let row = |row: Value| format!("{}: {} -> {}", row["name"], row["before"][figure], row["after"][figure]);
    run.list("kernels").into_iter().map(|it| row(it).replace('"', "")).collect()
}

fn compiled_files(run: &Run) -> Vec<&str> {
    let misses = run.stderr.lines().filter(|line| line.ends_with("cache miss"));
    let mut files: Vec<&str> = misses.filter_map(|line| line.split(": ").nth(1)).collect();
    files.sort();
    files
}

#[test]
fn a_change_is_followed_through_headers_renames_and_parameters_and_only_that_is_compiled() {
    let kernels = format!(
        "#include \"../inc/sizes.h\"\n{SPILLING}\
         __global__ void tiled(int *p) {{ __shared__ int s[SIZE]; s[threadIdx.x] = *p; __syncthreads(); *p = s[1]; }}\n\
         __global__ void copy(float *p) {{ p[threadIdx.x] = 1; }}\n\
         __global__ void same(float *p) {{ *p = 2; }}\n\
         __global__ void dropped(float *p) {{ *p = 3; }}\n"
    );
    let project = committed(Project::new(&[
        CONFIG,
        ("my src/a.cu", &kernels),
        ("inc/sizes.h", "#include \"old/size.h\"\n"),
        ("inc/old/size.h", "#define SIZE 256\n"),
        ("far.cu", "__global__ void far() {}\n"),
        ("dead.cu", "#if 0\n#include \"inc/sizes.h\"\n#endif\n__global__ void dead() {}\n"),
    ]));
    project.shell("git mv 'my src/a.cu' 'my src/b.cu' && rm -r inc/old");
    project.write("inc/sizes.h", "#define SIZE 512\n");
    project.write("far.cu", "// A comment.\r\n__global__ void far() {}\r\n");
    let edited = kernels
        .replace("(1024, 2) turn", "(256) flip")
        .replace("copy(float *p) { p[", "copy(float *p, int) { p[32 * ")
        .replace("dropped(float *p) { *p = 3", "added(float *p) { *p = 4");
    project.write("my src/b.cu", &edited);
    let index = std::fs::read(project.path(".git/index")).unwrap();

    let run = project.run("diff --format json -v");
    assert_eq!((run.status, compiled_files(&run)), (0, vec!["my src/a.cu", "my src/b.cu"]), "{run:?}");
    let expected = [
        "dropped(float*): 0 -> null",
        "flip(float volatile*): 0 -> 0",
        "tiled(int*): 1024 -> 2048",
        "copy(float*, int): 0 -> 0",
        "added(float*): null -> 0",
    ];
    assert_eq!(rows(&run, "shared"), expected);
    let by_name = |name: &str| run.list("kernels").into_iter().find(|row| row["name"] == name).unwrap();
    let flip = by_name("flip(float volatile*)");
    assert_eq!(
        (&flip["before"]["name"], &flip["before"]["file"]),
        (&json!("turn(float volatile*)"), &json!("my src/a.cu"))
    );
    assert!(flip["before"]["spill_stores"].as_u64() > Some(0) && flip["after"]["spill_stores"] == 0, "{flip}");
    let copy = by_name("copy(float*, int)");
    assert_eq!(
        ["before", "after"].map(|side| copy[side]["accesses"][0]["cost_ratio"].as_f64()),
        [Some(1.0), Some(8.0)]
    );

    let again = project.run("diff -v").expect(0, "  shared memory    1024 B → 2048 B (+1024)\n");
    assert!(compiled_files(&again).is_empty() && again.stdout.contains("global accesses  ideal → 8×"), "{again:?}");
    project.run("diff main... --format markdown").expect(0, "| `tiled(int*)` | `my src/b.cu:7` | sm_80 |");
    assert_eq!((project.read("my src/b.cu"), project.temporary_files()), (edited, 0));
    assert!(index == std::fs::read(project.path(".git/index")).unwrap() && !project.path("inc/old").exists());
}

#[test]
fn a_flag_of_the_build_counts_and_a_side_that_fails_is_never_a_clean_table() {
    let build = |size: u32| format!("a.o: a.cu\n\tnvcc -arch=sm_80 -DSIZE={size} -c a.cu\n");
    let kernel =
        "__global__ void k(int *p) { __shared__ int s[SIZE]; s[threadIdx.x] = *p; __syncthreads(); *p = s[1]; }\n";
    let project = committed(Project::new(&[("Makefile", &build(64)), ("a.cu", kernel)]));
    project.write("Makefile", build(128));
    assert_eq!(rows(&project.run("diff --format json"), "shared"), ["k(int*): 256 -> 512"]);
    project.write(
        "compile_commands.json",
        r#"[{"directory": ".", "file": "a.cu", "command": "nvcc -DSIZE=128 -c a.cu"}]"#,
    );
    project.run("diff").expect(0, "Skipped: Makefile. It has changed, but");
    project.shell("rm compile_commands.json");
    project.write("Makefile", build(64));
    project.write("a.cu", kernel.replace("s[1]", "missing"));
    let run = project.run("diff --format json").expect(2, "It does not compile for sm_80. a.cu:1: identifier");
    assert!(run.list("kernels").is_empty() && run.json()["complete"] == false, "{run:?}");
}

#[test]
fn a_file_that_comes_or_goes_reaches_all_that_look_for_its_name() {
    let kernel = "__global__ void k(int *p) { __shared__ int s[HIDDEN + MOVED + ASKED + __LINE__]; s[threadIdx.x] = *p; *p = s[*p]; }";
    let text = format!(
        "#include \"hidden.h\"\n#include \"moved.h\"\n#if __has_include(\"asked.h\")\n#define ASKED 40\n#else\n#define ASKED 0\n#endif\n{kernel}\n"
    );
    let project = committed(Project::new(&[
        ("Makefile", "a.o: a.cu\n\tnvcc -arch=sm_80 -Iinc -ccbin=tools/compiler -c a.cu\n"),
        ("tools/compiler", ""),
        ("a.cu", &text),
        ("hidden.h", "#define HIDDEN 1\n"),
        ("inc/hidden.h", "#define HIDDEN 11\n"),
        ("inc/moved.h", "#define MOVED 1\n"),
    ]));
    for (change, bytes) in [
        ("git rm -q hidden.h", 80),
        ("echo '#define MOVED 21' > moved.h", 120),
        ("touch asked.h; git add asked.h", 200),
        ("sed -i '1i // A comment.' a.cu", 44),
    ] {
        project.shell(&format!("git reset -q --hard; git clean -qf; {change}"));
        assert_eq!(rows(&project.run("diff --format json"), "shared"), [format!("k(int*): 40 -> {bytes}")], "{change}");
    }
    project.shell("git reset -q --hard; touch asked.h; echo other > tools/compiler");
    let run = project.run("diff").expect(2, "Skipped: asked.h. It is not tracked, so both sides have it.");
    run.expect(2, "has changed, and that flag is not passed on");
}

#[test]
fn a_change_is_followed_through_links_and_parent_folders() {
    let kernel = |name: &str, header: &str| {
        format!(
            "#include {header}\n__global__ void {name}(int *p) {{ __shared__ int s[SIZE]; s[threadIdx.x] = *p; *p = s[*p]; }}\n"
        )
    };
    let project = Project::new(&[
        CONFIG,
        ("real/size.h", "#define SIZE 64\n"),
        ("real/inner/other.h", ""),
        ("a.cu", &kernel("linked", "\"link/size.h\"")),
        ("b.cu", &kernel("above", "<../size.h>")),
        ("real/c.inc", &kernel("renamed", "<../size.h>")),
        ("version.h.in", "#define VERSION 1\n"),
    ]);
    project.shell("ln -s real link && ln -s real/c.inc c.cu");
    let project = committed(project);
    project.write("real/size.h", "#define SIZE 128\n");
    project.write("version.h.in", "#define VERSION 2\n");
    let run = project.run("diff -Ireal/inner --format json").expect(0, "any header that it generates");
    let mut changed = rows(&run, "shared");
    changed.sort();
    assert_eq!(changed, ["above", "linked", "renamed"].map(|name| format!("{name}(int*): 256 -> 512")));
}

#[test]
fn the_old_side_never_silently_reads_todays_header() {
    let project = Project::new(&[CONFIG, ("size.h", "#define SIZE 1\n")]);
    project.write("a.cu", format!("#include \"{}\"\n__global__ void k() {{}}\n", project.path("size.h").display()));
    let project = committed(project);
    project.write("size.h", "#define SIZE 2\n");
    project.run("diff").expect(2, "by a path that leads only to the file on disk");
}

#[test]
fn no_program_that_the_repository_names_is_run() {
    let attributes = "* filter=own diff=own\n";
    let project = committed(Project::new(&[CONFIG, ("a.ptx", &ptx("k", 64)), (".gitattributes", attributes)]));
    project.write("a.ptx", ptx("k", 128));
    project.shell(COMMIT);
    let (program, trace) = (project.beside("program"), project.beside("trace"));
    project.script("../program", &format!("echo \"$0 $*\" >> {}; exit 1", trace.display()));
    let keys = "filter.own.clean filter.own.smudge filter.own.process diff.own.textconv diff.own.command diff.external \
                core.fsmonitor core.pager core.alternateRefsCommand remote.origin.uploadpack";
    let name_it = format!(
        "for key in {keys}; do git config $key {0}; done; git config protocol.file.allow always; mkdir -p .git/hooks
         for hook in post-index-change reference-transaction post-checkout pre-auto-gc; do cp {0} .git/hooks/$hook; done",
        program.display()
    );
    project.shell("git config uploadpack.allowFilter true; git clone -q --filter=blob:none file://$PWD ../partial");
    project.shell(&format!("{name_it}; cd ../partial; {name_it}; touch a.ptx"));
    project.write("a.ptx", ptx("k", 256));

    assert_eq!(rows(&project.run("diff HEAD~1 --format json"), "shared"), ["k: 64 -> 256"]);
    project.run("diff :a.ptx").expect(2, "no revision");
    let mut in_partial = project.command(cuda_lsp_tests::binary());
    Run::from(in_partial.args(["diff", "HEAD~1"]).current_dir(project.beside("partial")).output().unwrap())
        .expect(2, "A partial clone has only the files that were checked out");
    assert_eq!(std::fs::read_to_string(&trace).unwrap_or_default(), "");
    // git itself does run them.
    for line in ["git diff", "cd ../partial; git cat-file -p HEAD~1:a.ptx"] {
        project.shell(&format!("rm -f {0}; ({line}) >/dev/null 2>&1 || true; test -s {0}", trace.display()));
    }
}

#[test]
fn a_repository_may_name_its_objects_by_sha_256() {
    let project = Project::new(&[CONFIG, ("a.ptx", &ptx("k", 16)), ("b.ptx", &ptx("same", 16))]);
    project.shell(&format!("git init -q --object-format=sha256 && {COMMIT}"));
    project.write("a.ptx", ptx("k", 32));
    assert_eq!(rows(&project.run("diff --format json"), "shared"), ["k: 16 -> 32"]);
}

#[test]
fn bad_input_gets_its_cause() {
    let project = Project::new(&[CONFIG, ("a.ptx", &ptx("k", 64))]);
    project.run("diff").expect(2, "is not in a git repository");
    project.shell("git init -q -b main");
    project.run("diff").expect(2, "this branch has no commit yet");
    project.shell(&format!("{COMMIT}; echo >> a.ptx; {COMMIT}"));
    project.run("diff").expect(0, "no kernel has changed");
    project.run("diff nowhere").expect(2, "git knows no revision `nowhere`\n");
    project.run("diff -- --output=made").expect(2, "no revision `--output=made`");
    project.run("diff HEAD~1..HEAD").expect(2, "is a range");
    project.shell("git clone -q --depth 1 file://$PWD ../shallow; rm -rf .git; mv ../shallow/.git .");
    project.run("diff HEAD~1").expect(2, "in this shallow clone");
    project.with("PATH", "/nowhere").run("diff").expect(2, "git is not installed");
}

#[test]
fn odd_names_stay_text_and_a_submodules_header_is_followed() {
    let project = Project::new(&[CONFIG, ("lib/size.h", "#define SIZE 64\n"), ("a|`b\n.ptx", &ptx("p", 64))]);
    let kernel =
        "__global__ void k(int *p) { __shared__ int s[SIZE]; s[threadIdx.x] = *p; __syncthreads(); *p = s[1]; }";
    project.write("a.cu", format!("#include \"lib/size.h\"\n{kernel}\n"));
    project.shell(&format!("(cd lib; git init -q; {COMMIT}); git init -q; ({COMMIT}) 2>/dev/null"));
    project.write("lib/size.h", "#define SIZE 128\n");
    project.write("a|`b\n.ptx", ptx("p", 32));
    let run = project.run("diff --format markdown").expect(0, "| `p` | `` a\\|`b .ptx:4 `` |");
    run.expect(0, "| **256 B → 512 B (+256)** |");
}

#[test]
fn an_interrupted_run_leaves_nothing_behind() {
    let project = Project::new(&[CONFIG, ("a.cu", "__global__ void k() {}\n")]);
    let started = project.beside("started");
    let project = committed(project.with_nvcc(&format!("echo $$ > {}; exec sleep 100", started.display())));
    project.write("a.cu", "__global__ void k(int) {}\n");
    let mut diff = project.command(cuda_lsp_tests::binary()).args(["diff", "-j", "1"]).spawn().unwrap();
    let compiler = || std::fs::read_to_string(&started).unwrap_or_default();
    wait_until("the compiler runs", || compiler().ends_with('\n'));
    assert!(project.temporary_files() > 0);
    project.shell(&format!("kill -INT {}", diff.id()));
    assert_eq!((diff.wait().unwrap().code(), project.temporary_files()), (Some(2), 0));
    assert!(!cuda_lsp_tests::is_running(&compiler()));
    project.shell("test \"$(git status --porcelain --ignored)\" = ' M a.cu'");
}
