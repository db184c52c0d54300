//! A wrong setting costs only itself, wherever it is given.

use cuda_lsp_tests::{Editor, Project, SPILLING};
use serde_json::json;

/// Its compiler leaves the file `compiled` in the home folder.
fn project(config: &str) -> Project {
    Project::new(&[("a.cu", SPILLING), ("cuda-lsp.toml", config)]).with_nvcc("touch ~/compiled; exit 1")
}

#[track_caller]
fn assert_not_compiling(editor: &mut Editor, archs: &[&str]) {
    let status = editor.ask_own("status", "a.cu");
    assert_eq!((&status["compiles"], &status["arch"]), (&json!(false), &json!(archs)));
}

#[test]
fn the_editors_other_settings_hold_beside_a_wrong_one() {
    let project = project("");
    let mut editor = Editor::start(&project, json!({ "compile": false, "cuda": "latest", "arch": [80, "volta"] }));
    editor.open("a.cu");
    editor.expect_message("`cuda`");
    editor.expect_message("volta");
    assert_not_compiling(&mut editor, &["sm_80"]);

    editor.configure(json!({ "cuda-lsp": { "compile": "no", "arch": 86, "rules": { "spil": "off" } } }));
    editor.expect_message("`compile`");
    editor.expect_message("`rules.spil`");
    assert_not_compiling(&mut editor, &["sm_86"]);

    for not_ours in [json!({}), json!({ "clangd": { "path": "x" } }), json!({ "cuda-lsp": 1 }), json!(null)] {
        editor.configure(not_ours);
        assert_not_compiling(&mut editor, &["sm_86"]);
    }
    editor.quit();
    assert!(!project.beside("home/compiled").exists());
}

#[test]
fn a_configs_other_settings_hold_beside_a_wrong_one_and_nothing_passes() {
    for (config, named) in [
        ("compile = false\narch = 86\ncuda = \"latest\"", "`cuda`"),
        ("archs = 1\narch = [86, true]\ncompile = false", "`archs`"),
        ("cuda = 12.4..13.0\narch = 86\ncompile = false", "line 1"),
        ("arch = 86\ncompile = \"false\"", "`compile`"),
        ("arch = 86\ncompile = false\n[budget]\nregisters = \"few\"", "`budget.registers`"),
    ] {
        let project = project(config);
        project.check(".").expect(2, named);
        project.check("a.cu").expect(2, named);
        let mut editor = Editor::start(&project, json!({}));
        editor.open("a.cu");
        editor.wait(|editor| editor.published("cuda-lsp.toml").to_string().contains(named));
        assert_not_compiling(&mut editor, &["sm_86"]);
        editor.quit();
        assert!(!project.beside("home/compiled").exists(), "{config}");
    }
}
