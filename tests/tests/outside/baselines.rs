use cuda_lsp_tests::{Project, SPILLING, repository};

#[test]
fn a_baseline_survives_moves_and_fails_on_new_findings_and_growth() {
    let project = Project::new(&[
        ("old/a.cu", SPILLING),
        ("old/b.c", "#include <cuda_runtime.h>\nvoid f() { cudaThreadExit(); }"),
    ]);
    project.run("check old --arch 80 --write-baseline old/baseline.json").expect(0, "Wrote");
    std::fs::rename(project.path("old"), project.path("new")).unwrap();
    project.write("new/a.cu", format!("\r\n\r\n{SPILLING}"));
    let check = || project.check("new --arch 80 --baseline new/baseline.json");
    assert_eq!(check().expect(0, "").problems(), [""; 0]);
    project.write("new/b.c", "#include <cuda_runtime.h>\nvoid f() { cudaThreadExit();\ncudaThreadExit(); }");
    project.write("new/a.cu", SPILLING.replace("48", "56"));
    assert_eq!(
        check().expect(1, "spill stores from").problems(),
        ["new/a.cu:1 error regression", "new/b.c:3 error api-removed"]
    );
}

#[test]
fn a_stored_baseline_of_format_1_opens_whole() {
    let project = Project::new(&[("a.cu", SPILLING)]);
    let stored = std::fs::read_to_string(repository().join("tests/data/baseline-1.json")).unwrap();
    let check = |baseline: &str| {
        project.write("b.json", baseline);
        project.check("a.cu --arch 80 --baseline b.json")
    };
    assert_eq!(check(&stored).expect(0, "").problems(), [""; 0]);
    check(&stored.replace("\"registers\": 32", "\"registers\": 31")).expect(1, "registers from 31 to 32");
    check(&stored.replace("13.3", "12.9")).expect(2, "are from CUDA 12.9");
    check(&stored.replace("\"format\": 1", "\"format\": 2")).expect(2, "upgrade cuda-lsp");
}

#[test]
fn what_was_not_checked_is_not_accepted() {
    let project = Project::new(&[("a.cu", "#include <missing.h>"), ("b.json", "kept")]);
    project.run("check a.cu --write-baseline b.json").expect(2, "no baseline is written");
    assert_eq!(project.read("b.json"), "kept");
}

#[test]
fn a_budget_fails_a_kernel_unless_it_has_its_own() {
    let project = Project::new(&[("a.cu", SPILLING), ("cuda-lsp.toml", "arch = 80\n[budget]\nregisters = 24")]);
    project.check("a.cu").expect(1, "32 registers on sm_80, over the budget of 24");
    project.write("cuda-lsp.toml", "arch = 80\n[budget]\nregisters = 24\nkernels.turn.registers = 32");
    project.check("a.cu").expect(0, "");
}
