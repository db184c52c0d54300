//! Input past a limit is refused, and input below it is checked, both under a cap on memory and processor time.

use cuda_lsp_tests::{Project, Run, binary};

fn capped(project: &Project, name: &str) -> Run {
    let line = format!(
        "ulimit -d 2000000; ulimit -t 60; RAYON_NUM_THREADS=1 exec \"$0\" check {name} --no-compile --cuda 12.9..13.0 --arch 75"
    );
    project.command("sh").args(["-c", &line]).arg(binary()).output().unwrap().into()
}

#[test]
fn each_limit_gets_a_clear_refusal() {
    let doubling: String = (1..60).map(|level| format!("#define m{level} m{0} m{0}\n", level - 1)).collect();
    let project = Project::without_toolkit(&[]);
    (0..300)
        .for_each(|level| drop(project.write(&format!("deep{level}.h"), format!("#include \"deep{}.h\"", level + 1))));
    (0..30).for_each(|level| {
        drop(project.write(&format!("wide{level}.h"), format!("#include \"wide{}.h\"\n", level + 1).repeat(2)))
    });
    for (name, text, message) in [
        ("a.cu", " ".repeat(17 << 20), "larger than 16 MiB"),
        ("a.cu", "(".repeat(100_000), "brackets nest more than 256 deep"),
        ("a.cu", "#if 1\n".repeat(100_000), "conditions nest"),
        ("a.cu", format!("#define F(x) x\n{}{}", "F(".repeat(1000), ")".repeat(1000)), "macros nest"),
        ("a.cu", doubling + "m59", "macros expand to more"),
        ("a.cu", "#include \"deep0.h\"".to_owned(), "includes nest"),
        ("a.cu", "#include \"wide0.h\"".to_owned(), "enters headers more than"),
        ("a.ptx", "{".repeat(100_000), "braces nest"),
    ] {
        project.write(name, text);
        capped(&project, name).expect(2, message);
    }
    std::fs::File::create(project.path("a.ptx")).unwrap().set_len(8 << 30).unwrap();
    capped(&project, "a.ptx").expect(2, "larger than 256 MiB");
}

#[test]
fn cycles_and_long_repetitions_are_checked() {
    let project =
        Project::without_toolkit(&[("a.h", "#include \"b.h\""), ("b.h", "#include \"a.h\"\n#include \"/dev/zero\"")]);
    let repeated = [
        "a < ",
        "if (x) y; else ",
        "x = a ? b : ",
        "p->a.",
        "n::",
        "int a; ",
        "k<<<a, a>>>(); ",
        "const ",
        "\n#ifdef X\n#define Y 1\n#endif\nY ",
        "cudaFree(0); ",
    ];
    let bodies = repeated
        .map(|piece| piece.repeat(20_000))
        .into_iter()
        .chain([format!("\n#if {}1\n#endif\n", "!(".repeat(20_000)), "\n#include \"a.h\"\n".to_owned()]);
    for body in bodies {
        project.write(
            "a.cu",
            format!("void f() {{ cudaThreadExit(); }}\n__global__ void k() {{ {body} asm(\"cp.async.wait_all;\"); }}"),
        );
        let run = capped(&project, "a.cu");
        assert!(run.status == 1 && run.stdout.contains("api-removed"), "{}: {}", &body[..15], run.stderr);
    }
}

#[test]
fn long_repetitions_in_ptx_are_checked() {
    let project = Project::without_toolkit(&[]);
    for piece in [
        ".reg .b32 r#;",
        ".reg .b32 r#; mov.b32 r#, 1; @p bra top; L#: add.s32 r, r, r#;",
        "{ .reg .b32 r; mov.b32 r, r; }",
        "mov.b32 r, unknown#;\n",
        "ld.mode#.b32 r, [r];\n",
        "op# r;\n",
        ".loc 1 # 1\nret\n",
        "} .func f#() { call f#; ",
        "} .entry k#() { .reg .b32 r; mov.b32 r, 1; ",
    ] {
        let body: String = (0..30_000).map(|number| piece.replace('#', &number.to_string())).collect();
        let start = ".version 8.0\n.target sm_75\n.entry k() { .reg .b32 r; .reg .pred p; top: cp.async.wait_all;";
        project.write("a.ptx", format!("{start}{body}}}"));
        let run = capped(&project, "a.ptx --format github");
        assert!(run.status == 1 && run.stdout.contains("arch-feature"), "{piece}: {}", run.stderr);
    }
}
