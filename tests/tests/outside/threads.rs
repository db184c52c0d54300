//! What a kernel's threads do with memory: the costs, the advice, the pictures and the baseline.

use std::collections::{BTreeMap, BTreeSet};

use cuda_lsp_tests::{Editor, Project, Run, repository, rounds};
use serde_json::{Value, json};

const TRANSPOSE: &str = "__global__ void transpose(const float *in, float *out) {
  __shared__ float tile[32][32];
  tile[threadIdx.y][threadIdx.x] = in[threadIdx.y * 1024 + threadIdx.x];
  __syncthreads();
  out[threadIdx.y * 1024 + threadIdx.x] = tile[threadIdx.x][threadIdx.y];
}
void run(const float *in, float *out) { transpose<<<1, dim3(32, 32)>>>(in, out); }
";

/// The `cost_ratio` of a line, in the kernel whose name starts so.
fn ratio(kernels: &[Value], name: &str, line: u64, space: &str) -> Option<Value> {
    let is_it = |kernel: &&Value| kernel["name"].as_str().unwrap().starts_with(&format!("{name}("));
    let accesses = kernels.iter().find(is_it)?["accesses"].as_array()?;
    accesses.iter().find(|access| access["line"] == line && access["space"] == space).map(|it| it["cost_ratio"].clone())
}

fn messages(run: &Run, rule: &str) -> Vec<String> {
    let findings = run.list("findings").into_iter().filter(|finding| finding["rule"] == rule);
    findings.map(|finding| format!("{}: {}", finding["line"], finding["message"].as_str().unwrap())).collect()
}

/// `accesses.csv` holds what Nsight Compute counted on an H200.
#[test]
fn each_line_costs_what_the_profiler_counted() {
    let read = |name: &str| std::fs::read_to_string(repository().join("tests/data").join(name)).unwrap();
    let kernels = Project::new(&[("a.cu", &read("accesses.cu"))]).check("a.cu --arch sm_90").list("kernels");
    for row in read("accesses.csv").lines().skip(1) {
        let [ideal, cost, space, line, name] = row.rsplitn(5, ',').collect::<Vec<_>>()[..] else { panic!("{row}") };
        let (name, line) = (name.trim_matches('"'), line.parse().unwrap());
        // ptxas can give a load the line after its own.
        let ours = ratio(&kernels, name, line, space).or_else(|| ratio(&kernels, name, line - 1, space));
        match (ours.unwrap_or_else(|| panic!("nothing for {row}")).as_f64(), cost.parse::<f64>()) {
            (Some(ours), Ok(cost)) => {
                assert!((ours - cost / ideal.parse::<f64>().unwrap()).abs() < 0.01, "{row}: {ours}")
            }
            (ours, cost) => assert!(ours.is_none() && cost.is_err(), "{row}: {ours:?}"),
        }
    }
}

/// An index in C++, with its value in each of 64 threads.
struct Index {
    text: String,
    values: Vec<u32>,
}

type Leaf = (&'static str, fn(u32) -> u32);
type Operation = (&'static str, fn(u32, u32) -> u32);

fn random_index(random: &mut fastrand::Rng, depth: u32) -> Index {
    if depth == 0 {
        let leaves: [Leaf; 3] =
            [("threadIdx.x", |thread| thread % 16), ("threadIdx.y", |thread| thread / 16), ("five", |_| 5)];
        let (text, value) = leaves[random.usize(..3)];
        return Index { text: text.to_owned(), values: (0..64).map(value).collect() };
    }
    let operations: [Operation; 12] = [
        ("(A + B)", u32::wrapping_add),
        ("(A - B)", u32::wrapping_sub),
        ("(A * 33 + B)", |a, b| a.wrapping_mul(33).wrapping_add(b)),
        ("(A * B)", u32::wrapping_mul),
        ("(A ^ B)", |a, b| a ^ b),
        ("(A << B % 7)", |a, b| a << (b % 7)),
        ("(A >> 1 | (B & 12))", |a, b| a >> 1 | (b & 12)),
        ("(A / 3 + B % 5)", |a, b| (a / 3).wrapping_add(b % 5)),
        ("(A % (B % 9 + 1))", |a, b| a % (b % 9 + 1)),
        ("unsigned(int(A) / 6 + (short)(B))", |a, b| (a as i32 / 6 + i32::from(b as i16)) as u32),
        ("min(A * 8, B * 16)", |a, b| a.wrapping_mul(8).min(b.wrapping_mul(16))),
        (
            "(A % 2 ? B * 64 : __popc(B) * 32u)",
            |a, b| if a % 2 == 1 { b.wrapping_mul(64) } else { b.count_ones() * 32 },
        ),
    ];
    let (left, right) = (random_index(random, depth - 1), random_index(random, depth - 1));
    let (pattern, operation) = operations[random.usize(..operations.len())];
    let values = left.values.iter().zip(&right.values).map(|(left, right)| operation(*left, *right)).collect();
    Index { text: pattern.replace('A', &left.text).replace('B', &right.text), values }
}

#[test]
fn generated_indices_cost_what_their_values_do() {
    let mut random = fastrand::Rng::with_seed(17);
    let indices: Vec<Index> = (0..rounds(60)).map(|round| random_index(&mut random, 1 + round as u32 % 3)).collect();
    let mut text =
        "__global__ void k(volatile float *p, unsigned five) { __shared__ volatile float s[4096];\n".to_owned();
    for index in &indices {
        text += &format!("  p[{0} % 4096] = s[{0} % 4096];\n", index.text);
    }
    text += "}\nvoid run(float *p) { k<<<1, dim3(16, 4)>>>(p, 5); }\n";
    let kernels = Project::new(&[("a.cu", &text)]).check("a.cu --arch sm_80").list("kernels");
    for (line, index) in (2..).zip(&indices) {
        let (mut sectors, mut ideal_sectors, mut wavefronts) = (0, 0, 0);
        for warp in index.values.chunks(32) {
            let words: BTreeSet<u32> = warp.iter().map(|value| value % 4096).collect();
            let touched = BTreeSet::from_iter(words.iter().map(|word| word / 8)).len();
            (sectors, ideal_sectors) = (sectors + touched, ideal_sectors + touched.min(4));
            let mut banks: BTreeMap<u32, usize> = BTreeMap::new();
            words.iter().for_each(|word| *banks.entry(word % 32).or_default() += 1);
            wavefronts += banks.into_values().max().unwrap();
        }
        for (space, real) in [("global", sectors as f64 / ideal_sectors as f64), ("shared", wavefronts as f64 / 2.0)] {
            let ours = ratio(&kernels, "k", line, space).and_then(|ours| ours.as_f64());
            assert!(ours.is_some_and(|ours| (ours - real).abs() < 0.01), "{} {space}: {ours:?}, {real}", index.text);
        }
    }
}

#[test]
fn advice_says_why_what_to_do_and_what_it_assumes() {
    let text = "__global__ void rows(const float *in, float *out, int width) {
  for (int k = 0; k < width; k++) out[threadIdx.x] += in[threadIdx.x * width + k];
}
template <int N> __global__ void launched(float *p) { p[threadIdx.x * N] = 0; }
__global__ void strided(float *p, int stride) { p[threadIdx.x * stride] = 0; }
__global__ void joined(float *p) {
  __shared__ float cells[512];
  for (int i = 0; i < 4; i++) cells[4 * threadIdx.x + i] = p[threadIdx.x + 128 * i];
  __syncthreads();
  p[threadIdx.x] = cells[threadIdx.x];
}
__global__ void elsewhere(void (*call)(), float *p) { call(); p[threadIdx.x * 64] = 0; }
void run(float *p) { launched<1><<<1, 64>>>(p); launched<1024><<<1, 64>>>(p); joined<<<1, 128>>>(p); }
";
    let run = Project::new(&[("a.cu", text)]).check("a.cu --arch sm_80,sm_90");
    let [assumed, launched] = &messages(&run, "uncoalesced-access")[..] else { panic!("{run:?}") };
    assert!(assumed.contains("This assumes blocks of 256 threads and a large power of two for `width`"), "{assumed}");
    assert_eq!(
        launched,
        "4: Neighbouring threads write 4,096 bytes apart, so this store moves 8 times the bytes that it uses. \
         Let `threadIdx.x` run along the last index. It holds for `launched<1024>`."
    );
    // ptxas makes one wide store of the four.
    assert_eq!(messages(&run, "bank-conflict"), [""; 0]);
    let kernels = run.list("kernels");
    assert_eq!(ratio(&kernels, "strided", 5, "global"), Some(Value::Null));
    let unanalysed = kernels.iter().find(|kernel| kernel["line"] == 12).unwrap();
    assert!(
        unanalysed["not_analysed"].as_str().unwrap().contains("through a pointer")
            && unanalysed["accesses"] == json!([])
    );
}

#[test]
fn a_padding_that_is_advised_works_and_a_baseline_holds_it() {
    let project = Project::new(&[("a.cu", TRANSPOSE), ("cuda-lsp.toml", "arch = 80")]);
    project
        .run("check")
        .expect(0, "4 bytes of padding after every 128 bytes of `tile`")
        .expect(0, "32× bank conflicts on line 5");
    project.run("show accesses a.cu").expect(0, &format!("0  {}  0 to 31", "#".repeat(32)));
    project.write("a.cu", TRANSPOSE.replace("[32][32]", "[32][33]"));
    assert_eq!(messages(&project.check("--write-baseline b.json"), "bank-conflict"), [""; 0]);
    project.write("a.cu", format!("\n{TRANSPOSE}"));
    project.run("check --baseline b.json").expect(1, "a shared access from 1 to 32 times its ideal cost");
}

#[test]
fn advice_on_a_layout_fits_and_a_gather_hides_no_costly_store() {
    let text = "template <int rows> __global__ void columns(float *p) {
  __shared__ float tile[rows][32];
  tile[threadIdx.y][threadIdx.x] = p[threadIdx.x];
  __syncthreads();
  p[threadIdx.x] = tile[threadIdx.x][threadIdx.y] + tile[1][threadIdx.x];
}
__global__ void gather(float *out, const float *in, const int *index) {
  out[threadIdx.x * 64] = in[index[threadIdx.x]];
  out[threadIdx.x + 4096] = in[index[threadIdx.x + 64]];
}
void run(float *p, int *q) { columns<384><<<1, dim3(32, 32)>>>(p); gather<<<1, 64>>>(p, p, q); }";
    let run = Project::new(&[("a.cu", text)]).check("a.cu --arch sm_80");
    // The array fills all static shared memory, so no padding would compile.
    let [conflict] = &messages(&run, "bank-conflict")[..] else { panic!("{run:?}") };
    assert!(conflict.contains("the swizzle `column ^ (row % 32)`"), "{conflict}");
    assert!(conflict.contains("The line as a whole costs 16.5 times its ideal."), "{conflict}");
    let [store] = &messages(&run, "uncoalesced-access")[..] else { panic!("{run:?}") };
    assert!(store.starts_with("8: Neighbouring threads write 256 bytes apart"), "{store}");
    assert_eq!(ratio(&run.list("kernels"), "gather", 8, "global"), Some(Value::Null));
}

#[test]
fn nothing_is_blamed_on_the_author_that_the_compiler_does_or_mends() {
    let text = "__global__ void waves(double *p) { p[threadIdx.x * 32] = cos(p[threadIdx.x * 32]); }
__global__ void sums(int *p) {
  __shared__ int sum, most, plain;
  atomicAdd(&sum, p[threadIdx.x]);
  p[threadIdx.x] = atomicMax(&most, p[threadIdx.x]);
  plain += p[threadIdx.x + 64];
  __syncthreads();
  p[threadIdx.x + 64] = plain;
}
void run(double *p, int *q) { waves<<<1, 64>>>(p); sums<<<1, 64>>>(q); }";
    let run = Project::new(&[("a.cu", text)]).check("a.cu --arch sm_80");
    let kernels = run.list("kernels");
    assert_eq!(ratio(&kernels, "waves", 1, "global"), Some(json!(4.0)));
    assert!(messages(&run, "local-memory")[0].contains("the slow path of `sin`"), "{run:?}");
    // ptxas adds up a warp's values first, and does so for a maximum only if its result is not used.
    assert_eq!([4, 5].map(|line| ratio(&kernels, "sums", line, "shared")), [Some(json!(1.0)), Some(json!(32.0))]);
    assert!(messages(&run, "shared-race")[0].contains("a barrier would not help"), "{run:?}");
}

#[test]
fn a_baseline_fails_on_more_waste_and_not_on_a_line_break() {
    let project = Project::new(&[("cuda-lsp.toml", "arch = 80")]);
    let write = |sum: &str| {
        let kernel = format!("__global__ void k(float *a, float *o) {{ int i = threadIdx.x; o[i] = {sum}; }}");
        project.write("a.cu", kernel);
    };
    write("a[i * 8] + a[4096 + i]");
    project.run("check --write-baseline b.json");
    write("a[i * 8] +\n a[4096 + i]");
    project.run("check --baseline b.json").expect(0, "");
    write("a[i * 8] +\n a[4096 + i * 2]");
    project.run("check --baseline b.json").expect(1, "times its ideal cost");
}

#[test]
fn the_terminal_sums_up_advice_and_shows_the_costliest() {
    let text = "__global__ void k(float *p) {
  p[threadIdx.x * 2] = 0;
  for (int i = 0; i < 100; i++) p[4096 + threadIdx.x * 128 + i] = i;
}
void run(float *p) { k<<<64, 256>>>(p); }";
    let project = Project::new(&[("a.cu", text), ("cuda-lsp.toml", "arch = 80")]);
    let short = project.run("check").expect(0, "a.cu:3:3: info[uncoalesced-access]").expect(0, "and 1 more info");
    assert!(!short.stdout.contains("a.cu:2:3"));
    project.run("check --verbose").expect(0, "a.cu:2:3: info[uncoalesced-access]");
}

#[test]
fn local_memory_names_the_array_and_the_line() {
    let text = "__device__ __noinline__ void fill(float *to, int n) { for (int i = 0; i < n; i++) to[i] = i; }
__global__ void indexed(const float *in, float *out, int n) {
  float fixed[2] = {in[0], in[1]}, table[64];
  for (int i = 0; i < 64; i++) table[i] = sqrtf(in[i] + (i ? table[i - 1] : 0));
  for (int i = 0; i < 2; i++) out[i] = table[n] + fixed[i] + fixed[1] + in[n];
}
__global__ void escaping(float *out, int n) {
  float buffer[16];
  fill(buffer, n);
  *out = buffer[3];
}";
    let found = messages(&Project::new(&[("a.cu", text)]).check("a.cu --arch sm_80"), "local-memory");
    assert!(found[0].contains("Line 5 indexes `table` with a run-time value"), "{found:?}");
    assert!(found[1].contains("Line 9 hands on the address of `buffer`"), "{found:?}");
}

#[test]
fn a_kernel_beyond_the_model_says_so_in_its_hover_and_gets_no_finding() {
    let text = r#"#define LOOP(i) _Pragma("unroll 1") for (int i = 1; i < n; i *= 2)
__global__ void nests(volatile float *p, int n) { LOOP(a) LOOP(b) LOOP(c) LOOP(d) LOOP(e) { p[threadIdx.x * 64] = 0; __syncthreads(); } }
__global__ void lacking(float *p) { asm volatile("multimem.st.global.f32 [%0], 0f00000000;" :: "l"(p)); p[threadIdx.x * 64] = 0; }
__global__ void plain(float *p) { p[threadIdx.x * 64] = 0; }"#;
    let project = Project::new(&[("a.cu", text), ("cuda-lsp.toml", "arch = 90")]);
    let mut editor = Editor::start(&project, json!({}));
    editor.open("a.cu");
    editor.wait(|editor| editor.published("a.cu").to_string().contains("uncoalesced-access"));
    assert_eq!(editor.published("a.cu").to_string().matches("Neighbouring threads").count(), 1);
    for (line, reason) in [(1, "takes more than 500000 steps"), (2, "lacks the instruction multimem")] {
        let hover = editor.ask("hover", "a.cu", line, 18).to_string();
        assert!(hover.contains("not analysed") && hover.contains(reason), "{hover}");
    }
}

#[test]
fn the_editor_draws_a_headers_access_with_its_includers_launch() {
    let (kernel, launch) = TRANSPOSE.split_at(TRANSPOSE.find("void run").unwrap());
    let unit = format!("#include \"k.cuh\"\n{launch}");
    let project = Project::new(&[("k.cuh", kernel), ("a.cu", &unit), ("cuda-lsp.toml", "arch = 80")]);
    let mut editor = Editor::start(&project, json!({}));
    editor.open("k.cuh");
    editor.wait(|editor| editor.published("k.cuh").to_string().contains("bank-conflict"));
    assert!(!editor.published("k.cuh").to_string().contains("assumes"));
    let start = json!({ "line": 0, "character": 0 });
    editor.change("k.cuh", json!({ "range": { "start": start, "end": start }, "text": "\n" }));
    let hover = editor.ask("hover", "k.cuh", 5, 3).to_string();
    assert!(hover.contains("Warp 0 takes 32 wavefronts, where 1 would do."), "{hover}");
    let access = &editor.ask_own("kernels", "k.cuh")[0]["accesses"][0];
    assert_eq!((&access["line"], &access["request"]["offsets"][31]), (&json!(6), &json!(31 * 128)));
}

#[test]
fn the_other_line_of_a_race_moves_with_the_text() {
    let text = "__global__ void k(int *p) {\n  __shared__ int s[64];\n  s[threadIdx.x] = *p;\n  p[threadIdx.x] = s[63 - threadIdx.x];\n}
void run(int *p) { k<<<1, 64>>>(p); }\n";
    let project = Project::new(&[("a.cu", text), ("cuda-lsp.toml", "arch = 80")]);
    let mut editor = Editor::start(&project, json!({}));
    editor.open("a.cu");
    editor.wait(|editor| editor.published("a.cu").to_string().contains("on line 3"));
    let version = editor.change("a.cu", json!({ "text": format!("\n\n{text}") }));
    editor.wait(|editor| editor.published("a.cu")["version"] == version);
    let race = &editor.published("a.cu")["diagnostics"][0];
    assert!(race["message"].as_str().unwrap().contains("on line 5"), "{race}");
    assert_eq!(race["relatedInformation"][0]["location"]["range"]["start"]["line"], 4, "{race}");
}
