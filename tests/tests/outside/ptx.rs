//! PTX that is not as a compiler wrote it, held against ptxas.

use cuda_lsp_tests::{Project, rounds};
use fastrand::Rng;
use serde_json::Value;

const SOURCE: &str = r#"
#include <cstdio>
__constant__ int table[3] = {1, 2, 3};
__device__ __noinline__ int twice(int x) { return 2 * x; }
__device__ int (*chosen)(int) = twice;
__global__ void __launch_bounds__(64) k(int *p, float4 *q) {
  __shared__ int tile[64];
  for (int i = threadIdx.x; i < *p; i += 64) tile[i % 64] = chosen(table[i % 3]) + twice(i);
  __syncthreads();
  asm("{ .reg .pred t; setp.eq.s32 t, %0, 0; @t bra DONE; trap; DONE: }" :: "r"(tile[*p]));
  q[1] = q[0];
  printf("%d", p[1]);
}"#;

/// Breaks, joins, repeats, swaps or drops lines and words, much of which leaves it valid.
fn rearrange(random: &mut Rng, text: &str) -> String {
    let mut lines: Vec<String> = text.lines().map(str::to_owned).collect();
    let at = random.usize(..lines.len() - 1);
    match random.u32(..8) {
        0 => lines.insert(at, lines[at].clone()),
        1 => lines.swap(at, at + 1),
        2 => drop(lines.remove(at)),
        3 => drop(lines[at].pop()),
        4 => lines[at] = lines.remove(at) + " " + &lines[at],
        kind => {
            let (old, new) = [(".", "\n."), (" ", "\n"), (" ", " /* ; } */\n")][kind as usize - 5];
            lines[at..]
                .iter_mut()
                .take(3)
                .filter(|line| !line.contains("//"))
                .for_each(|line| *line = line.replace(old, new));
        }
    }
    lines.join("\n") + "\n"
}

fn name(finding: &Value) -> &str {
    finding["file"].as_str().unwrap()
}

#[test]
fn ptxas_refuses_whatever_gets_an_error() {
    let (project, mut random) = (Project::new(&[("a.cu", SOURCE)]), Rng::with_seed(4));
    project.tool("13.3", "nvcc -ptx -lineinfo a.cu").expect(0, "");
    let text = project.read("a.ptx");
    let names = Vec::from_iter((0..rounds(300)).map(|number| format!("all/{number}.ptx")));
    names.iter().for_each(|name| drop(project.write(name, rearrange(&mut random, &text))));
    let mut errors = project.check("all --no-compile").list("findings");
    errors.retain(|finding| finding["severity"] == "error");
    errors.dedup_by_key(|finding| finding["file"].clone());
    assert!((names.len() / 20..names.len() / 2).contains(&errors.len()), "{}", errors.len());
    let is_false = |error: &Value| project.tool("13.3", &format!("ptxas -c {}", name(error))).status == 0;
    let around = |error: &Value| {
        let (text, line) = (project.read(name(error)), error["line"].as_u64().unwrap() as usize);
        format!("{error}\n{:?}", Vec::from_iter(text.lines().skip(line.saturating_sub(4)).take(9)))
    };
    let false_errors = Vec::from_iter(errors.into_iter().filter(is_false).map(|error| around(&error)));
    assert!(false_errors.is_empty(), "{}", false_errors.join("\n"));
}

#[test]
fn a_module_that_calls_into_another_is_assembled_however_it_is_laid_out() {
    for declaration in [".extern .func f();", "  .extern .func f();", ".global .b8 g; .extern\n.func f();"] {
        let text = format!(".version 8.0\n.target sm_80\n.address_size 64\n{declaration}\n.entry k() {{ call f; }}");
        let run = Project::new(&[("a.ptx", &text)]).check("a.ptx");
        assert_eq!((run.status, &run.list("kernels")[0]["source"]), (0, &"ptxas".into()), "{run:?}");
    }
}
