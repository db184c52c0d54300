//! Generates guarded programs, and holds the cells that we report against the real preprocessor and nvcc.

use std::collections::BTreeSet;

use cuda_lsp_tests::{Project, rounds};
use fastrand::Rng;

const RELEASES: [(&str, u32, u32); 3] = [("12.8", 12, 8), ("12.9", 12, 9), ("13.3", 13, 3)];
const ARCHS: [u32; 3] = [75, 86, 90];
/// Fails in every cell, on the host too.
const OLD_CALL: &str = "cudaBindTexture();";
/// Fails on sm_75 and sm_86.
const NEW_INSTRUCTION: &str = "asm volatile(\"griddepcontrol.wait;\");";

fn pick<'a>(random: &mut Rng, choices: &[&'a str]) -> &'a str {
    choices[random.usize(..choices.len())]
}

fn condition(random: &mut Rng, depth: u32) -> String {
    let (comparison, name) = (pick(random, &["<", "<=", ">", ">=", "==", "!="]), pick(random, &["A", "B", "C"]));
    match random.u32(..if depth == 0 { 8 } else { 13 }) {
        0 => format!("CUDART_VERSION {comparison} {}", pick(random, &["12080", "12090", "13000", "13030"])),
        1 => format!("__CUDA_ARCH__ {comparison} {}", pick(random, &["750", "800", "860", "900"])),
        2 => format!("__CUDACC_VER_MAJOR__ * 100 + __CUDACC_VER_MINOR__ {comparison} 1209"),
        3 => format!("defined({})", pick(random, &["__CUDA_ARCH__", "A", "B", "C", "BUILD"])),
        4 => format!("AT_LEAST({})", pick(random, &["12, 9", "13, 0"])),
        5 => format!("({name} + 0) {comparison} 1"),
        6 => format!("!defined {name}"),
        7 => "CUDART_VERSION / 1000 % 2".to_owned(),
        8 => format!("!({})", condition(random, depth - 1)),
        9 => format!("({} ? {} : 0)", condition(random, depth - 1), condition(random, depth - 1)),
        _ => format!(
            "({} {} {})",
            condition(random, depth - 1),
            pick(random, &["&&", "||"]),
            condition(random, depth - 1)
        ),
    }
}

fn block(random: &mut Rng, depth: u32, lines: &mut Vec<String>) {
    for _ in 0..random.u32(1..4) {
        let name = pick(random, &["A", "B", "C"]);
        match random.u32(..if depth == 0 { 4 } else { 8 }) {
            0 => lines.push(OLD_CALL.to_owned()),
            1 => lines.push(NEW_INSTRUCTION.to_owned()),
            2 => lines.extend([
                format!("#undef {name}"),
                format!(
                    "#define {name} {}",
                    pick(random, &["1", "2", "(CUDART_VERSION > 12080)", "(__CUDA_ARCH__ > 800)"])
                ),
            ]),
            3 => lines.push(format!("#undef {name}")),
            _ => {
                for directive in ["#if", "#elif", "#else"]
                    .into_iter()
                    .filter(|directive| *directive == "#if" || random.bool())
                    .collect::<Vec<_>>()
                {
                    lines.push(if directive == "#else" {
                        directive.to_owned()
                    } else {
                        format!("{directive} {}", condition(random, 2))
                    });
                    block(random, depth - 1, lines);
                }
                lines.push("#endif".to_owned());
            }
        }
    }
}

fn program(seed: u64) -> Vec<String> {
    let start = [
        "#define AT_LEAST(a, b) (CUDART_VERSION >= (a) * 1000 + (b) * 10)",
        "#undef A",
        "#undef B",
        "#undef C",
        "__global__ void k() {",
    ];
    let (mut lines, mut random) = (start.map(str::to_owned).to_vec(), Rng::with_seed(seed));
    (0..6).for_each(|_| block(&mut random, 3, &mut lines));
    lines.push("}".to_owned());
    lines
}

/// The lines from 1 that fail in a release with its host pass and one architecture.
fn failing(
    project: &Project,
    lines: &[String],
    (_, major, minor): (&str, u32, u32),
    arch: u32,
    build: &str,
) -> BTreeSet<usize> {
    let marked =
        (1..).zip(lines).map(|(number, line)| if line.starts_with('#') { line.clone() } else { format!("@{number}") });
    project.write("marked.h", marked.collect::<Vec<_>>().join("\n"));
    let kept = |pass: String| {
        let defines = format!(
            "-E -P marked.h -DCUDART_VERSION={} -D__CUDACC_VER_MAJOR__={major} -D__CUDACC_VER_MINOR__={minor} {pass} {build}",
            major * 1000 + minor * 10
        );
        let output = project.command("cpp").args(defines.split_whitespace()).output().unwrap();
        assert!(output.status.success(), "{output:?}");
        String::from_utf8(output.stdout)
            .unwrap()
            .split_whitespace()
            .map(|mark| mark[1..].parse().unwrap())
            .collect::<Vec<usize>>()
    };
    let on_device = kept(format!("-D__CUDA_ARCH__={arch}0"))
        .into_iter()
        .filter(|line| lines[line - 1] == OLD_CALL || lines[line - 1] == NEW_INSTRUCTION && arch < 90);
    on_device.chain(kept(String::new()).into_iter().filter(|line| lines[line - 1] == OLD_CALL)).collect()
}

/// The lines with an error, and those with an error or a warning.
fn reported(project: &Project, options: &str) -> [BTreeSet<usize>; 2] {
    let problems = project.check(&format!("a.cu --no-compile {options}")).problems();
    let lines = |marks: &[&str]| {
        problems
            .iter()
            .filter(|problem| marks.iter().any(|mark| problem.contains(mark)))
            .map(|problem| problem[5..].split(' ').next().unwrap().parse().unwrap())
            .collect()
    };
    [lines(&["error api-", "error arch-f"]), lines(&[" api-", " arch-f"])]
}

#[test]
fn each_cell_agrees_with_the_real_preprocessor() {
    let (project, mut errors) = (Project::without_toolkit(&[]), 0);
    for seed in 0..rounds(6) as u64 {
        let lines = program(seed);
        project.write("a.cu", lines.join("\n"));
        let mut in_any_cell = [BTreeSet::new(), BTreeSet::new()];
        for (release, arch) in RELEASES.into_iter().flat_map(|release| ARCHS.map(|arch| (release, arch))) {
            let [without, with] = ["-UBUILD", "-DBUILD"].map(|build| failing(&project, &lines, release, arch, build));
            let cell = format!("--cuda {} --arch {arch}", release.0);
            assert_eq!(reported(&project, &format!("{cell} -DBUILD"))[0], with, "seed {seed}, {cell}");
            // With the macro unknown, an error must hold either way, and whatever can fail must be told.
            let [certain, possible] = reported(&project, &cell);
            assert!(
                certain.is_subset(&(&with & &without)) && possible.is_superset(&(&with | &without)),
                "seed {seed}, {cell}"
            );
            in_any_cell[usize::from(release.1 == 13)].extend(without);
        }
        assert_eq!(reported(&project, "--cuda 12.8..12.9 --arch 75,86,90 -UBUILD")[0], in_any_cell[0], "seed {seed}");
        errors += in_any_cell[0].len();
    }
    assert!(errors > 20);
}

#[test]
fn a_sample_agrees_with_nvcc() {
    let (project, mut verdicts) = (Project::new(&[]), BTreeSet::new());
    for (seed, (release, arch)) in
        (100..).zip([("12.9", 75), ("13.3", 86), ("13.3", 90), ("12.9", 86)].repeat(rounds(1).min(10)))
    {
        // Alone, the instruction lets the front end pass, and ptxas names each line that it refuses.
        let lines: Vec<String> =
            program(seed).into_iter().map(|line| line.replace(OLD_CALL, NEW_INSTRUCTION)).collect();
        project.write("a.cu", lines.join("\n"));
        let nvcc = project.tool(release, &format!("nvcc -cubin -arch=sm_{arch} a.cu"));
        let ours = &reported(&project, &format!("--cuda {release} --arch {arch} -UBUILD"))[0];
        assert_eq!(
            ours.len(),
            nvcc.stderr.matches("Instruction 'griddepcontrol' requires .target").count(),
            "seed {seed}: {nvcc:?}"
        );
        verdicts.insert(nvcc.status == 0);
    }
    assert_eq!(verdicts.len(), 2);
}
