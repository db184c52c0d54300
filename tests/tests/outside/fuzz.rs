//! Seeded mutations of real inputs. `Project::run` fails on any panic.

use cuda_lsp_tests::{Editor, Project, SPILLING, repository, rounds};
use fastrand::Rng;
use serde_json::json;

const PIECES: [&str; 24] = [
    "(",
    ")",
    "{",
    "}",
    "<",
    ">",
    "[",
    "\"",
    "\n#if ",
    "\n#else\n",
    "\n#define A(",
    "##",
    "<<<",
    "::",
    ",",
    ";",
    "é",
    "\\\n",
    "99999999999999999999",
    "-1",
    ".",
    "%",
    "asm(\"",
    "/*",
];

fn mutate(random: &mut Rng, seed: &[u8]) -> Vec<u8> {
    let mut bytes = seed.to_vec();
    for _ in 0..random.u32(1..8) {
        let start = random.usize(..=bytes.len());
        let (end, other) = ((start + random.usize(..12)).min(bytes.len()), random.usize(..seed.len()));
        match random.u32(..9) {
            0 => bytes.truncate(start),
            1 | 2 => drop(bytes.splice(start..end, [])),
            3 | 4 => drop(bytes.splice(start..start, seed[other..].iter().take(40).copied())),
            5 => bytes[start..end].iter_mut().take(2).for_each(|byte| *byte = random.u8(..)),
            _ => drop(bytes.splice(start..end, PIECES[random.usize(..PIECES.len())].bytes())),
        }
    }
    bytes
}

fn sources(project: &Project) -> Vec<(String, Vec<u8>)> {
    project.write("seed.cu", SPILLING.replace("48", "3"));
    project.tool("13.3", "nvcc -ptx -lineinfo seed.cu").expect(0, "");
    let files = crate::cases::all().into_iter().chain(vec![project.path("seed.ptx"); 6]);
    files.map(|file| (file.extension().unwrap().display().to_string(), std::fs::read(file).unwrap())).collect()
}

#[test]
fn half_typed_sources_are_all_checked() {
    let (project, mut random) = (Project::new(&[]), Rng::with_seed(1));
    let seeds = sources(&project);
    for _ in 0..rounds(1) {
        for (number, (extension, seed)) in seeds.iter().cycle().take(seeds.len() * 20).enumerate() {
            project.write(&format!("all/{number}.{extension}"), mutate(&mut random, seed));
        }
        let run = project.check("all --no-compile --cuda 11.8..12.9 --arch 52,90a");
        assert!(run.json()["files"].as_u64() > Some(500));
    }
}

#[test]
fn every_request_is_answered_anywhere_in_half_typed_text() {
    let (project, mut random) = (Project::new(&[]), Rng::with_seed(2));
    let (seeds, mut editor) =
        (sources(&project), Editor::start(&project, json!({ "compile": false, "cuda": "12.9..13.0" })));
    for (extension, seed) in seeds.iter().cycle().take(rounds(40)) {
        let (name, text) = (format!("a.{extension}"), String::from_utf8_lossy(&mutate(&mut random, seed)).into_owned());
        editor.open_text(&name, &text);
        let at_places = ["hover", "completion", "codeAction", "references", "definition"].repeat(6);
        for method in at_places.into_iter().chain([
            "inlayHint",
            "documentSymbol",
            "semanticTokens/full",
            "foldingRange",
            "documentLink",
        ]) {
            editor.ask(method, &name, random.usize(..=text.lines().count()), random.usize(..40));
        }
    }
    assert_eq!(editor.quit(), Some(0));
}

#[test]
fn corrupt_binaries_baselines_configs_and_compiler_output_end_in_a_status() {
    let (project, mut random) = (Project::new(&[("a.cu", SPILLING)]), Rng::with_seed(3));
    let said = project.tool("13.3", "nvcc -c -Xptxas -v a.cu").stderr
        + "a.cu(3): error: x\nptxas unit.ptx, line 9; error   : y\n";
    let binaries = [std::fs::read(project.path("a.o")).unwrap(), crate::scan::fatbin(true, "sm_80", "8.0").repeat(2)];
    (0..rounds(300))
        .for_each(|number| drop(project.write(&format!("bin/{number}.o"), mutate(&mut random, &binaries[number % 2]))));
    project.run("scan bin --gpu 90").expect(2, "SASS");
    let baseline = std::fs::read(repository().join("tests/data/baseline-1.json")).unwrap();
    let project = project
        .with_nvcc("cat ../../said; touch unit.cubin; exit $(($(wc -c < ../../said) % 2))")
        .with("CUDA_LSP_CACHE_MIB", "0");
    for _ in 0..rounds(20) {
        project.write("b.json", mutate(&mut random, &baseline));
        project.write("../said", mutate(&mut random, said.as_bytes()));
        project.write(
            "sub/cuda-lsp.toml",
            mutate(&mut random, b"cuda = \"11.8..13.0\"\narch = [80, \"sm_90a\"]\n[rules]\nspill = \"off\""),
        );
        for arguments in ["a.cu --no-compile --baseline b.json", "a.cu", "sub"] {
            assert!((0..=2).contains(&project.check(arguments).status));
        }
    }
}
