//! A keystroke is tried on an extract of the file. What the editor then gets is what the whole file gives.

use cuda_lsp_tests::programs::Generator;
use cuda_lsp_tests::{Editor, Project, rounds};
use serde_json::{Value, json};

const CONFIG: (&str, &str) = ("cuda-lsp.toml", "cuda = '12.9..13.3'\narch = ['sm_60', 'sm_90']\ncompile = false\n");

struct Typist<'a> {
    editor: Editor<'a>,
    file: String,
    text: String,
    /// How many of the comparisons were with a view that had been carried over keystrokes.
    carried: usize,
}

impl<'a> Typist<'a> {
    fn new(project: &'a Project) -> Self {
        Self { editor: Editor::start(project, json!({})), file: String::new(), text: String::new(), carried: 0 }
    }

    /// Only a keystroke's analysis is kept for the next, so this presses one.
    fn open(&mut self, project: &Project, file: &str) {
        (self.file, self.text) = (file.to_owned(), project.read(file));
        self.editor.open(file);
        self.replace(self.text.len()..self.text.len(), " ");
    }

    fn replace(&mut self, span: std::ops::Range<usize>, text: &str) {
        self.text.replace_range(span, text);
        let version = self.editor.change(&self.file, json!({ "text": self.text }));
        self.editor.wait(|editor| editor.published(&self.file)["version"] == version);
    }

    fn type_at(&mut self, offset: usize, text: &str) {
        for (at, letter) in text.char_indices() {
            self.replace(offset + at..offset + at, &letter.to_string());
        }
    }

    fn after(&self, part: &str) -> usize {
        self.text.find(part).unwrap() + part.len()
    }

    fn shown(&mut self) -> Value {
        json!([self.editor.ask("inlayHint", &self.file, 0, 0), self.editor.published(&self.file)])
    }

    /// A request for fixes has the whole file analysed. That is published only if the view had been carried.
    #[track_caller]
    fn expect_same_as_whole(&mut self) {
        let quick = self.shown();
        let published = self.editor.diagnostics.remove(&self.editor.uri(&self.file)).unwrap();
        self.editor.ask("codeAction", &self.file, 0, 0);
        // Diagnostics and answers leave by different queues.
        self.editor.ask("inlayHint", &self.file, 0, 0);
        self.carried += usize::from(!self.editor.published(&self.file).is_null());
        self.editor.diagnostics.entry(self.editor.uri(&self.file)).or_insert(published);
        let whole = self.shown();
        assert!(quick == whole, "{}\n{quick:#}\n{whole:#}", self.text);
    }

    fn errors(&self) -> Vec<String> {
        let all = self.editor.published(&self.file)["diagnostics"].as_array().unwrap().iter();
        all.filter(|it| it["severity"] == 1)
            .map(|it| format!("{} {}", it["range"]["start"]["line"], it["code"]))
            .collect()
    }
}

#[test]
fn a_finding_comes_and_goes_with_the_key_that_decides_it() {
    let text = "template <int N> __device__ void sum(int *p) { if constexpr (N > 1) *p = __reduce_add_sync(~0u, *p); }
__device__ void step(int *p) { sum<1>(p); }
__global__ void k(int *p) { step(p); }
void run(int *p) {
  int threads = 256;
  p++;
  k<<<1, threads>>>(p);
}
void end() { cudaThreadExit(); }
";
    let project = Project::new(&[CONFIG, ("a.cu", text)]);
    let mut typist = Typist::new(&project);
    typist.open(&project, "a.cu");

    typist.type_at(typist.after("p++;"), "\n  int other = 3;");
    assert_eq!(typist.errors(), ["9 \"api-removed\""]);
    typist.expect_same_as_whole();
    typist.type_at(typist.after("p++;"), " threads *= 8;");
    assert_eq!(typist.errors(), ["7 \"launch-invalid\"", "9 \"api-removed\""]);
    typist.type_at(typist.after("*= 8;"), " return;");
    assert_eq!(typist.errors(), ["9 \"api-removed\""]);
    typist.type_at(typist.after("sum<1"), "0");
    assert_eq!(typist.errors(), ["0 \"arch-feature\"", "9 \"api-removed\""]);
    typist.type_at(typist.after("other = 3;"), " cudaThreadExit();");
    assert_eq!(typist.errors(), ["0 \"arch-feature\"", "6 \"api-removed\"", "9 \"api-removed\""]);
    typist.type_at(typist.after("p++;"), "/*");
    assert_eq!(typist.errors(), ["0 \"arch-feature\""]);
}

#[test]
fn unfinished_code_keeps_the_findings_until_its_semicolon() {
    let text = "template <int N> __device__ void sum(int *p) { if constexpr (N > 1) *p = __reduce_add_sync(~0u, *p); }
#define RUN(n) sum<n>(p);
__global__ void k(int *p) {
  p++;
  sum<1>(p);
}
void end() { cudaThreadExit(); }
";
    let project = Project::new(&[CONFIG, ("a.cu", text)]);
    let mut typist = Typist::new(&project);
    typist.open(&project, "a.cu");

    typist.type_at(typist.after("p++;"), " sum<2>(p)");
    assert_eq!(typist.errors(), ["6 \"api-removed\""]);
    typist.type_at(typist.after("sum<2>(p)"), ";");
    assert_eq!(typist.errors(), ["0 \"arch-feature\"", "6 \"api-removed\""]);
    typist.replace(typist.after("p++;")..typist.after("sum<2>(p);"), "");
    // The macro brings its own semicolon.
    typist.type_at(typist.after("p++;"), " RUN(2)");
    assert_eq!(typist.errors(), ["0 \"arch-feature\"", "6 \"api-removed\""]);
}

#[test]
fn a_statement_that_is_typed_on_after_a_pause_counts_with_its_semicolon() {
    let text = "__global__ void k() {}
void run() {
  dim3 block;
  k<<<1, block>>>();
  cudaThreadExit();
}
";
    let project = Project::new(&[CONFIG, ("a.cu", text)]);
    let mut typist = Typist::new(&project);
    typist.open(&project, "a.cu");

    typist.type_at(typist.after("dim3 block;"), "\n  int other = 1;\n  block = {64,");
    assert_eq!(typist.errors(), ["6 \"api-removed\""]);
    // Like a pause, this has the whole file analysed, with the unfinished statement in it.
    typist.editor.ask("codeAction", "a.cu", 0, 0);
    typist.type_at(typist.after("{64,"), " 64}");
    assert_eq!(typist.errors(), ["6 \"api-removed\""]);
    typist.type_at(typist.after("64}"), ";");
    assert_eq!(typist.errors(), ["5 \"launch-invalid\"", "6 \"api-removed\""]);
    typist.expect_same_as_whole();
}

#[test]
fn a_statement_over_several_lines_is_not_taken_for_an_unfinished_one() {
    let text = "__global__ void k() {}\nvoid run() {\n  int rows = 32;\n  int threads = 32\n    * rows;\n  k<<<1, threads>>>();\n}\n";
    let project = Project::new(&[CONFIG, ("a.cu", text)]);
    let mut typist = Typist::new(&project);
    typist.open(&project, "a.cu");
    typist.type_at(typist.after("threads = 32"), "0");
    assert_eq!(typist.errors(), ["5 \"launch-invalid\""]);
}

#[test]
fn the_key_that_ends_a_class_or_a_dead_arm_gives_what_the_whole_file_gives() {
    let text = "cudaDeviceProp q;\nint f() {\n#if CUDART_VERSION < 9000\n  int a;\n#endif\n  int n = 0;\n  return q.clockRate;\n}\n";
    let project = Project::new(&[CONFIG, ("a.cu", text)]);
    let mut typist = Typist::new(&project);
    typist.open(&project, "a.cu");
    for (place, keys) in [
        ("int a;", "\n  int b;"),
        ("n = 0;", "\n  struct S { int clockRate; };"),
        ("clockRate; };", "\n  struct { int clockRate; } q;"),
        ("q.clockRate;", "\n  if (n) {}"),
    ] {
        typist.type_at(typist.after(place), keys);
        typist.expect_same_as_whole();
    }
}

#[test]
fn a_comment_outside_functions_moves_the_findings_and_can_allow_one() {
    let project = Project::new(&[CONFIG, ("a.cu", "int a;\n//\nvoid end() { cudaThreadExit(); }\n")]);
    let mut typist = Typist::new(&project);
    typist.open(&project, "a.cu");
    typist.type_at("int a;".len(), " \n\n");
    assert_eq!(typist.errors(), ["4 \"api-removed\""]);
    typist.type_at(typist.text.find("//").unwrap() + 2, " cuda-lsp: allow(api-removed)");
    assert!(typist.errors().is_empty());
    typist.expect_same_as_whole();
    assert_eq!(typist.carried, 1);
}

#[test]
fn an_opt_in_counts_at_once_for_a_launch_in_another_function() {
    let text = "__global__ void k() {}
void allow() { cudaFuncSetAttribute(k, cudaFuncAttributeMaxDynamicSharedMemorySize, 60000); }
void run() { k<<<1, 1, 50000>>>(); }
";
    let project = Project::new(&[("cuda-lsp.toml", "arch = 'sm_90'\ncompile = false\n"), ("a.cu", text)]);
    let mut typist = Typist::new(&project);
    typist.open(&project, "a.cu");
    let digit = text.find("60000").unwrap();
    typist.replace(digit + 1..digit + 2, "");
    assert!(typist.shown().to_string().contains("opts in to 6000."));
}

#[test]
fn half_typed_code_hides_no_error_below_it_and_gets_no_guard_around_its_neighbour() {
    let text = "__global__ void k(int *p,
                  int n) {
  if (n) {
    return;

  n = __reduce_add_sync(1, 1)
  __syncthreads();
}
int rate(cudaDeviceProp properties) {
  return properties.clockRate;
}
";
    let project = Project::new(&[CONFIG, ("a.cu", text)]);
    let mut typist = Typist::new(&project);
    typist.open(&project, "a.cu");
    assert!(typist.errors().contains(&"9 \"api-removed\"".to_owned()), "{:?}", typist.errors());
    let offers_guard =
        |typist: &mut Typist| typist.editor.ask("codeAction", "a.cu", 5, 10).to_string().contains("Wrap in");
    typist.type_at(text.find("\n\n").unwrap() + 1, "  }");
    assert!(!offers_guard(&mut typist));
    typist.type_at(typist.text.find("1, 1)").unwrap() + 5, ";");
    assert!(offers_guard(&mut typist));
}

#[test]
fn a_pause_brings_in_what_has_changed_on_disk() {
    let text = "#include \"a.h\"\nvoid f() {\n#if OLD\n  cudaThreadExit();\n#endif\n}\nvoid g() { }\n";
    let project = Project::new(&[CONFIG, ("a.h", "#define OLD 0\n"), ("a.cu", text)]);
    let mut typist = Typist::new(&project);
    typist.open(&project, "a.cu");
    project.write("a.h", "#define OLD (1)\n");
    typist.type_at(text.len() - 2, "f();");
    typist.editor.expect("a.cu", &["3 api-removed"]);
}

#[test]
fn edits_of_generated_programs_give_what_the_whole_file_gives() {
    const STATEMENTS: [&str; 8] = [
        " int unused = 1;",
        "\n",
        " /* no code */",
        " return;",
        " cudaDeviceSynchronize();",
        " cudaThreadExit();",
        " __nanosleep(1);",
        " if (false) { }",
    ];
    let (generator, project) = (Generator::default(), Project::new(&[CONFIG]));
    let mut typist = Typist::new(&project);
    let mut edits = 0;
    for seed in 0..rounds(25) as u64 {
        let (program, mut random) = (generator.program(seed), fastrand::Rng::with_seed(seed));
        program.write_into(&project);
        let header = program.file_name() + "h";
        let name = &if project.path(&header).exists() && random.bool() { header } else { program.file_name() };
        typist.open(&project, name);
        for _ in 0..6 {
            let text = typist.text.clone();
            let ends = Vec::from_iter(text.match_indices([';', '{']).map(|(at, _)| at + 1));
            let digits = Vec::from_iter(text.match_indices(|it: char| it.is_ascii_digit()).map(|(at, _)| at));
            let Some(&end) = random.choice(&ends) else { break };
            let next =
                ends.iter().find(|next| **next > end).filter(|next| !text[end..**next].contains(['{', '}', '#']));
            match (random.usize(..4), next, random.choice(&digits)) {
                (0, Some(&next), _) => typist.replace(end..next, ""),
                (1, _, Some(&digit)) => typist.replace(digit..digit + 1, &random.u8(..10).to_string()),
                _ => typist.replace(end..end, random.choice(STATEMENTS).unwrap()),
            }
            typist.expect_same_as_whole();
            edits += 1;
        }
        typist.editor.close(name);
    }
    assert!(typist.carried > edits / 5, "{} of {edits}", typist.carried);
}
