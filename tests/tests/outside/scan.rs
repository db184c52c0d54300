use std::collections::BTreeMap;

use cuda_lsp_tests::Project;
use serde_json::{Value, json};

const KERNEL: &str = "__global__ void k(int *p) { *p = 1; }";

/// cuobjdump 13.3 drops the `f` of sm_100f.
fn listed_by_cuobjdump(project: &Project, file: &str) -> Value {
    let count = |option: &str| {
        let mut counts: BTreeMap<String, usize> = BTreeMap::new();
        let listing = project.tool("13.3", &format!("cuobjdump {option} {file}")).stdout;
        listing
            .lines()
            .filter_map(|line| line.rsplit('.').nth(1))
            .filter(|arch| arch.starts_with("sm_"))
            .for_each(|arch| *counts.entry(arch.to_owned()).or_default() += 1);
        counts
    };
    json!([count("-lelf"), count("-lptx")])
}

#[test]
fn the_counts_are_those_of_cuobjdump_in_every_container_and_compression_mode() {
    let project = Project::new(&[("a.cu", KERNEL)]);
    let targets = "-gencode arch=compute_80,code=[sm_80,compute_80] -gencode arch=compute_90a,code=sm_90a";
    let mut files =
        vec!["a.fatbin".to_owned(), "a.o".to_owned(), "rdc.o".to_owned(), "a.a".to_owned(), "a.so".to_owned()];
    for line in ["-fatbin", "-c -Xcompiler -fPIC", "-dc -o rdc.o"] {
        project.tool("13.3", &format!("nvcc {line} {targets} a.cu")).expect(0, "");
    }
    assert!(
        project
            .command("sh")
            .args(["-c", "ar rc a.a a.o rdc.o && gcc -shared a.o -o a.so && strip a.so"])
            .status()
            .unwrap()
            .success()
    );
    for (release, mode) in ["12.9", "13.3"]
        .into_iter()
        .flat_map(|release| ["none", "speed", "balance", "size"].map(|mode| (release, mode)))
    {
        let name = files.push_mut(format!("{release}-{mode}.fatbin"));
        project
            .tool(
                release,
                &format!("nvcc -fatbin --compress-mode={mode} -Xfatbin=-compress-all {targets} a.cu -o {name}"),
            )
            .expect(0, "");
    }
    for file in &files {
        let found = &project.run(&format!("scan {file} --format json")).expect(0, "sm_90a").list("files")[0];
        assert_eq!(json!([found["sass"], found["ptx"]]), listed_by_cuobjdump(&project, file), "{file}");
    }
    assert!(
        project.command("python3").args(["-m", "zipfile", "-c", "a.whl", "a.so", "a.cu"]).status().unwrap().success()
    );
    project
        .run("scan a.whl --gpu 86")
        .expect(0, "a.whl!a.so\n  SASS  sm_80 ×1, sm_90a ×1\n  PTX   sm_80 ×1\n  Runs natively");
    project.run("scan a.so --gpu 120").expect(0, "Runs by JIT");
    project.run("scan a.so --gpu 75").expect(1, "Does not run");
}

#[test]
fn cubins_keep_their_suffix() {
    let project = Project::new(&[("a.cu", KERNEL)]);
    for (release, arch) in [
        ("12.9", "sm_70"),
        ("12.9", "sm_90a"),
        ("12.9", "sm_100f"),
        ("13.3", "sm_86"),
        ("13.3", "sm_100f"),
        ("13.3", "sm_120a"),
    ] {
        project.tool(release, &format!("nvcc -cubin -arch={arch} a.cu")).expect(0, "");
        assert_eq!(project.run("scan a.cubin --format json").list("files")[0]["sass"], json!({ arch: 1 }), "{release}");
    }
}

/// A fatbin with one empty image.
pub fn fatbin(is_ptx: bool, target: &str, isa: &str) -> Vec<u8> {
    let mut entry = [0u8; 64];
    let version: Vec<u8> = isa.split('.').map(|part| part.parse().unwrap_or(0)).chain([0]).collect();
    (entry[0], entry[4], entry[24], entry[26]) = (if is_ptx { 1 } else { 2 }, 64, version[1], version[0]);
    entry[28] = target[3..].trim_end_matches(['a', 'f']).parse().unwrap();
    entry[42] = if target.ends_with('a') { 0x10 } else { 0x20 * u8::from(target.ends_with('f')) };
    [&[0x50, 0xed, 0x55, 0xba, 1, 0, 16, 0, 64, 0, 0, 0, 0, 0, 0, 0], &entry[..]].concat()
}

#[test]
fn the_verdicts_are_those_of_an_h200s_driver() {
    let project = Project::without_toolkit(&[]);
    for row in include_str!("../../data/loads.csv").lines().skip(1).map(|row| row.split(',').collect::<Vec<_>>()) {
        project.write("a.fatbin", fatbin(row[0] == "ptx", row[1], row[2]));
        let expected = if row[3] != "CUDA_SUCCESS" {
            "no"
        } else if row[0] == "ptx" {
            "jit"
        } else {
            "native"
        };
        assert_eq!(
            project.run("scan a.fatbin --gpu sm_90 --driver 13.0 --format json").list("files")[0]["runs"],
            expected,
            "{row:?}"
        );
    }
    project.write("a.fatbin", [fatbin(false, "sm_90", ""), fatbin(false, "sm_80", "")].concat());
    project.run("scan a.fatbin --gpu sm_90").expect(1, "1 of 2 modules has neither");
}

#[test]
fn a_windows_dll_is_read() {
    let project = Project::without_toolkit(&[]);
    project.write("image", fatbin(false, "sm_89", ""));
    let line =
        "ld -m i386pep --dll -e 0 -b binary image -o b.dll && objcopy --rename-section .data=.nv_fatb b.dll a.dll";
    assert!(project.command("sh").args(["-c", line]).status().unwrap().success());
    assert_eq!(project.run("scan a.dll --format json").list("files")[0]["sass"], json!({ "sm_89": 1 }));
}

#[test]
fn bad_files_are_named_and_the_scan_goes_on() {
    let (project, good) = (Project::without_toolkit(&[]), fatbin(false, "sm_80", ""));
    project.write("good.fatbin", &good);
    project.write("short.fatbin", &good[..50]);
    project.write("future.fatbin", [&good[..4], &[2], &good[5..]].concat());
    project.write("cut.so", &std::fs::read("/bin/sh").unwrap()[..4000]);
    let bomb = "import zipfile; zipfile.ZipFile('bomb.whl', 'w', 8).writestr('a.so', b'\\x7fELF' + bytes(80 << 20))";
    assert!(
        project
            .command("sh")
            .args(["-c", "mkfifo pipe.so && ln -s . loop && python3 -c \"$0\"", bomb])
            .status()
            .unwrap()
            .success()
    );
    let run = project.run("scan . pipe.so gone.so").expect(2, "good.fatbin\n  SASS  sm_80");
    for part in [
        "short.fatbin: the fatbin at byte 0 is truncated",
        "has version 2",
        "cut.so: it is truncated",
        "bomb.whl: it unpacks to more",
        "pipe.so: it is not a regular",
        "gone.so",
    ] {
        assert!(run.stderr.contains(part), "{part}: {run:?}");
    }
}
