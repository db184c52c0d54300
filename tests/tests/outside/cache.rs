//! The compile cache gives no result that a compile would not.

use cuda_lsp_tests::Project;

/// Has `SIZE` bytes of shared memory, which shows what the compile saw.
const KERNEL: &str = "__global__ void k(char *p, int i) { __shared__ char s[SIZE]; s[i] = 1; *p = s[0]; }";

struct Cached {
    project: Project,
    flags: &'static str,
}

impl Cached {
    /// `a.cu` is `start` and the kernel. nvcc counts its runs, and after each runs `../during` once, if there is one.
    fn new(start: &str, flags: &'static str, files: &[(&str, &str)]) -> Self {
        let project = Project::new(files).with_nvcc(
            "echo >> ../../runs; $REAL \"$@\" || exit\n\
             cd ../../project; if [ -e ../during ]; then sh -e ../during; rm ../during; fi",
        );
        project.write("src/a.cu", format!("{start}\n{KERNEL}\n"));
        project.write("../runs", "");
        Self { project, flags }
    }

    #[track_caller]
    fn size(&self) -> u64 {
        let run = self.project.check(&format!("src/a.cu --arch 80 {}", self.flags));
        run.list("kernels").first().and_then(|kernel| kernel["shared"].as_u64()).unwrap_or_else(|| panic!("{run:?}"))
    }

    fn runs(&self) -> usize {
        self.project.read("../runs").len()
    }

    /// After the change, one compile gives that size and is cached in turn.
    #[track_caller]
    fn expect(&self, change: &str, size: u64) {
        let before = self.runs();
        self.project.shell(change);
        assert_eq!([self.size(), self.size()], [size; 2], "{change}");
        assert_eq!(self.runs(), before + 1, "{change}");
    }
}

#[test]
fn a_new_header_that_hides_an_older_one_is_seen() {
    let files = [("lib/deep/outer.h", "#include \"sub/n.h\""), ("last/sub/n.h", "#define SIZE 2")];
    let cached = Cached::new("#include <deep/outer.h>", "-I first -I lib -I last", &files);
    cached.expect("true", 2);
    cached.expect("mkdir -p first/sub; echo '#define SIZE 3' > first/sub/n.h", 3);
    cached.expect("mkdir lib/deep/sub; echo '#define SIZE 4' > lib/deep/sub/n.h", 4);
}

#[test]
fn a_hidden_header_of_the_toolkit_or_the_system_is_seen() {
    let start = "#include <cuda.h>\n#ifndef SIZE\n#define SIZE 2\n#endif";
    let mut cached = Cached::new(start, "-I inc", &[]);
    let from_variable = cached.project.path("from variable");
    cached.project = cached.project.with("CPATH", from_variable);
    cached.expect("true", 2);
    // Only the toolkit's own headers include it.
    cached
        .expect("mkdir 'from variable'; printf '#include_next <math.h>\\n#define SIZE 3' > 'from variable/math.h'", 3);
    cached.expect("mkdir inc; printf '#undef SIZE\\n#define SIZE 4' > inc/cuda.h", 4);
}

#[test]
fn computed_includes_and_include_next_are_followed() {
    let start = "#define TEXT(x) #x\n#define NAME(x) TEXT(sub/x.h)\n#include NAME(n)";
    let files = [("one/sub/n.h", "#include_next <sub/n.h>"), ("th ree/sub/n.h", "#define SIZE 2")];
    let cached = Cached::new(start, "", &files);
    cached.project.write("cuda-lsp.toml", "include = ['one', 'tw o', 'th ree']");
    cached.expect("true", 2);
    cached.expect("mkdir -p 'tw o/sub'; echo '#define SIZE 3' > 'tw o/sub/n.h'", 3);
    cached.expect("mkdir src/sub; echo '#define SIZE 4' > src/sub/n.h", 4);
}

#[test]
fn what_has_include_finds_is_seen() {
    let start = "#define MY_HAS_INCLUDE(x) __has_include(x)\n#if __has_include(\"../near.h\")\n#define SIZE 4\n\
        #elif MY_HAS_INCLUDE(<lib/far.h>)\n#define SIZE 3\n#else\n#define SIZE 2\n#endif";
    let cached = Cached::new(start, "-I inc", &[]);
    cached.expect("true", 2);
    cached.expect("mkdir -p inc/lib; touch inc/lib/far.h", 3);
    cached.expect("touch near.h", 4);
    cached.expect("rm near.h", 3);

    let start = "#define NAME \"n.h\"\n#if __has_include(NAME)\n#define SIZE 3\n#else\n#define SIZE 2\n#endif";
    let cached = Cached::new(start, "", &[]);
    assert_eq!(cached.size(), 2);
    cached.project.write("src/n.h", "");
    assert_eq!(cached.size(), 3);
}

#[test]
fn links_and_edits_that_keep_size_and_time_are_seen() {
    let files = [("v2/n.h", "#define SIZE 2"), ("v3/n.h", "#define SIZE 3"), ("v4.h", "#define SIZE 4")];
    let cached = Cached::new("#include <n.h>", "-I inc", &files);
    cached.expect("touch -d 2020-01-01 v*/n.h v4.h; ln -s v2 inc", 2);
    cached.expect("ln -sfn v3 inc", 3);
    cached.expect("ln -sf ../v4.h v3/n.h", 4);
    cached.expect("printf '#define SIZE 5' > v4.h; touch -d 2020-01-01 v4.h", 5);
}

#[test]
fn a_header_that_pragma_once_skipped_as_a_copy_is_watched() {
    let copy = "#pragma once\n#undef SIZE\n#define SIZE 2\n";
    let cached = Cached::new("#include \"m.h\"\n#include \"n.h\"", "", &[("src/m.h", copy), ("src/n.h", copy)]);
    cached.expect("touch -r src/m.h src/n.h", 2);
    cached.expect("printf '#undef SIZE\\n#define SIZE 3' > src/n.h", 3);
}

#[test]
fn nothing_is_kept_of_a_compile_during_which_something_changed() {
    let files = [("v2/n.h", "#define SIZE 2"), ("v4/n.h", "#define SIZE 4")];
    let cached = Cached::new("#include \"n.h\"", "-I inc", &files);
    cached.project.shell("ln -s v2 inc");
    let changes = [
        "echo '#define SIZE 3' > v2/n.h; touch -d 2020-01-01 v2/n.h",
        "ln -sfn v4 inc",
        "echo '#define SIZE 5' > src/n.h; touch -d 2020-01-01 src/n.h",
    ];
    for (size, change) in (2..).zip(changes) {
        cached.project.write("../during", change);
        assert_eq!(cached.size(), size, "before {change}");
    }
    assert_eq!(cached.size(), 5);
}

#[test]
fn the_host_compiler_and_the_environment_are_part_of_the_key() {
    let mut cached = Cached::new("#ifndef SIZE\n#define SIZE 2\n#endif", "", &[]);
    let path = format!("{}:/usr/bin:/bin", cached.project.beside("bin").display());
    cached.project = cached.project.with("PATH", path);
    cached.expect("true", 2);
    cached.project.script("../bin/gcc", "exec /usr/bin/gcc -DSIZE=3 \"$@\"");
    cached.expect("touch -d 2020-01-01 ../bin/gcc", 3);
    cached.expect("sed -i s/SIZE=3/SIZE=4/ ../bin/gcc; touch -d 2020-01-01 ../bin/gcc", 4);
    cached.project = cached.project.with("INCLUDES", "-DSIZE=5 ");
    cached.expect("true", 5);
}

#[test]
fn changes_that_do_not_matter_cost_no_compile() {
    let cached =
        Cached::new("#include \"n.h\"\n#include <cuda/std/version>", "-I inc", &[("inc/n.h", "#define SIZE 2")]);
    cached.expect("true", 2);
    cached.project.shell("touch src/a.cu inc/n.h src/other.h inc/other.h; mkdir src/build; cp inc/n.h t; mv t inc/n.h");
    assert_eq!((cached.size(), cached.runs()), (2, 1));
}
