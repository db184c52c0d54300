//! Named pipes, devices and sockets get a quick answer wherever a file is expected.

use cuda_lsp_tests::{Project, Run, binary};

const REMOVED: &str = "void f() { cudaThreadExit(); }";

/// A hang gives status 124.
fn run(project: &Project, arguments: &str) -> Run {
    project.command("timeout").arg("60").arg(binary()).args(arguments.split(' ')).output().unwrap().into()
}

#[test]
fn an_ignore_file_that_is_a_pipe_or_a_device_counts_as_absent() {
    let project = Project::without_toolkit(&[("top/sub/a.cu", REMOVED), ("top/sub/h.cuh", ""), ("top/zero/b.cu", "")]);
    project.shell("mkdir -p .git/info; mkfifo .git/info/exclude .gitignore .ignore top/.gitignore top/sub/.ignore");
    project.shell("ln -s /dev/zero top/zero/.gitignore; mkfifo top/.git top/CMakeLists.txt top/sub/pipe.cuh");
    for path in [".", "top/sub"] {
        run(&project, &format!("check {path} --no-compile --cuda 13.0")).expect(1, "cudaThreadExit");
    }
    run(&project, "init").expect(0, "");
}

#[test]
fn ignore_files_keep_their_order_of_precedence() {
    let rules = [
        (".git/info/exclude", "by_exclude.cu\nkept_by_git.cu"),
        (".gitignore", "/src/by_top.cu\n!kept_by_git.cu\nkept_*_ignore.cu\nkept_below.cu\nout/\n!.kept"),
        (".ignore", "!kept_by_ignore.cu"),
        ("src/.gitignore", "!kept_below.cu\nkept_by_ignore.cu\nnear.cu\n[z-a]"),
    ];
    let project = Project::without_toolkit(&rules);
    let kept = ["src/.kept/a.cu", "src/kept_below.cu", "src/kept_by_git.cu", "src/kept_by_ignore.cu", "test/near.cu"];
    let ignored = ["src/.hidden/a.cu", "src/by_exclude.cu", "src/by_top.cu", "src/near.cu", "src/out/a.cu"];
    for name in kept.iter().chain(&ignored) {
        project.write(name, REMOVED);
    }
    for paths in [".", "src test"] {
        let problems = project.check(&format!("{paths} --no-compile --cuda 13.0")).problems();
        assert_eq!(problems, kept.map(|name| format!("{name}:1 error api-removed")));
    }
}

#[test]
fn a_setting_or_a_source_that_is_a_pipe_is_refused() {
    let database = r#"[{"directory": ".", "file": "a.cu", "command": "nvcc @flags.rsp -c a.cu"}]"#;
    for (pipe, arguments) in [
        ("cuda-lsp.toml", "check a.cu --no-compile"),
        ("compile_commands.json", "check a.cu --no-compile"),
        ("flags.rsp", "check a.cu --no-compile"),
        ("old.json", "check a.cu --baseline old.json"),
        ("b.cu", "check b.cu"),
        ("b.cu", "tune b.cu"),
        ("b.ptx", "show sass b.ptx"),
        ("b.ptx", "scan b.ptx"),
    ] {
        let project = Project::new(&[("a.cu", ""), ("compile_commands.json", database), ("flags.rsp", "")]);
        project.shell(&format!("rm -f {pipe}; mkfifo {pipe}"));
        run(&project, arguments).expect(2, "not a regular file");
    }
}

#[test]
fn a_compile_that_is_led_to_a_pipe_or_a_device_is_stopped() {
    for (text, set_up, named) in [
        ("#include \"p.h\"", "mkfifo p.h", "p.h"),
        ("#define TEXT(x) #x\n#include TEXT(p.h)", "mkfifo p.h", "p.h"),
        ("#if __has_include(<p.h>)\n#endif", "mkfifo 'in c/p.h'", "in c/p.h"),
        ("", "mkfifo 'in c/math.h'", "in c/math.h"),
        ("#include \"p.h\"", "ln -s /dev/urandom p.h", "/dev/urandom"),
    ] {
        let project = Project::new(&[("cuda-lsp.toml", "include = ['in c']"), ("in c/other.h", "")]);
        project.write("a.cu", format!("{text}\n__global__ void k() {{}}"));
        project.shell(set_up);
        run(&project, "check a.cu --format json").expect(2, &format!("{named}, which is not a regular file"));
        assert_eq!(project.temporary_files(), 0);
    }
}

#[test]
fn a_socket_is_refused_and_a_pipe_that_is_never_opened_does_no_harm() {
    let project = Project::new(&[("a.cu", "#if 0\n#include \"p.h\"\n#endif\n__global__ void k() {}")]);
    project.shell("mkfifo p.h");
    run(&project, "check a.cu").expect(0, "");
    let _socket = std::os::unix::net::UnixListener::bind(project.path("s.h")).unwrap();
    project.write("a.cu", "#include \"s.h\"\n__global__ void k() {}");
    run(&project, "check a.cu").expect(1, "s.h: No such device");
}
