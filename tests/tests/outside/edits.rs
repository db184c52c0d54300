//! Seeded streams of edits, sent without waiting.

use cuda_lsp_tests::{Editor, Project, rounds};
use fastrand::Rng;
use serde_json::{Value, json};

const PIECES: [&str; 12] = [
    "+cudaThreadExit+",
    "+cudaFreeAsync+",
    "\n",
    "\r\n",
    "\r",
    "😀",
    "é",
    "\t",
    "// 𝒳",
    "\"",
    "\n#if 1\n#endif\n",
    "\\\n",
];

fn position(text: &str, offset: usize, encoding: &str) -> Value {
    let before = text[..offset].replace("\r\n", "\n").replace('\r', "\n");
    let last = before.rsplit('\n').next().unwrap();
    json!({ "line": before.matches('\n').count(), "character": if encoding == "utf-8" { last.len() } else { last.encode_utf16().count() } })
}

fn edit(random: &mut Rng, text: &mut String, encoding: &str) -> Value {
    let is_boundary =
        |at: &usize| text.is_char_boundary(*at) && !(text[..*at].ends_with('\r') && text[*at..].starts_with('\n'));
    let start = (random.usize(..=text.len())..).find(is_boundary).unwrap();
    let end = ((start + random.usize(..14)).min(text.len())..).find(is_boundary).unwrap();
    let piece = PIECES[random.usize(..PIECES.len())];
    let change = json!({ "range": { "start": position(text, start, encoding), "end": position(text, end, encoding) }, "text": piece });
    text.replace_range(start..end, piece);
    change
}

#[test]
fn thousands_of_edits_give_what_the_final_text_gives() {
    for (seed, encoding) in [(1, "utf-8"), (2, "utf-16")] {
        let project = Project::without_toolkit(&[]);
        let options = json!({ "cuda": "11.0..13.0", "arch": [80], "compile": false });
        let mut editor = Editor::start_with(
            &project,
            json!({ "initializationOptions": options, "capabilities": { "general": { "positionEncodings": [encoding] } } }),
        );
        let (mut random, mut text) = (Rng::with_seed(seed), "😀+cudaThreadExit;\r\n".repeat(400));
        editor.open_text("a.cu", &text);
        let last = (0..2000).map(|_| editor.change("a.cu", edit(&mut random, &mut text, encoding))).last().unwrap();
        editor.open_text("fresh.cu", &text);
        editor.wait(|editor| editor.published("a.cu")["version"] == last && !editor.published("fresh.cu").is_null());
        let diagnostics = editor.published("a.cu")["diagnostics"].clone();
        assert_eq!(diagnostics, editor.published("fresh.cu")["diagnostics"]);
        let starts: Vec<Value> = text.match_indices("cuda").map(|(at, _)| position(&text, at, encoding)).collect();
        let of_api: Vec<&Value> = diagnostics
            .as_array()
            .unwrap()
            .iter()
            .filter(|found| found["code"].as_str().unwrap().starts_with("api"))
            .collect();
        assert!(
            of_api.len() > 10 && of_api.iter().all(|found| starts.contains(&found["range"]["start"])),
            "{}",
            of_api.len()
        );
        assert_eq!(editor.ask("inlayHint", "a.cu", 0, 0), editor.ask("inlayHint", "fresh.cu", 0, 0));
    }
}

fn resident_kib(editor: &Editor) -> usize {
    let status = std::fs::read_to_string(format!("/proc/{}/status", editor.server.id())).unwrap();
    status.split_once("VmRSS:").unwrap().1.split_whitespace().next().unwrap().parse().unwrap()
}

#[test]
fn a_long_day_leaves_nothing_behind() {
    let project = Project::new(&[("shared.h", "#pragma once\n#define ON 1")])
        .with_nvcc("sleep 0.02; echo 'a.cu(1): error: mock'; exit 1");
    let mut editor = Editor::start(&project, json!({ "arch": [80] }));
    let (mut random, steps) = (Rng::with_seed(3), rounds(1000).min(10_000));
    let mut texts: Vec<Option<String>> = vec![None; 200];
    let mut memory = Vec::new();
    for step in 1..=steps {
        let file = random.usize(..texts.len());
        let name = format!("{file}.cu");
        match (&mut texts[file], random.u32(..200)) {
            (_, 0) => editor
                .notify("workspace/didChangeConfiguration", json!({ "settings": { "arch": [80 + step % 2 * 6] } })),
            (None, _) => {
                project.write(
                    &name,
                    texts[file]
                        .insert(format!("#include \"shared.h\"\n{}", "void f() { cudaThreadExit(); }\n".repeat(20))),
                );
                editor.open(&name);
            }
            (Some(_), 1..60) => {
                texts[file] = None;
                editor.close(&name);
            }
            (Some(text), 60..80) => editor.save(&name, text),
            (Some(text), _) => drop(editor.change(&name, edit(&mut random, text, "utf-16"))),
        }
        if step % 20 == 0 {
            editor.ask("hover", &name, 1, 12);
            memory.push(resident_kib(&editor));
        }
    }
    (0..texts.len()).filter(|file| texts[*file].is_some()).for_each(|file| editor.close(&format!("{file}.cu")));
    editor.wait(|editor| editor.diagnostics.values().all(|published| published["diagnostics"] == json!([])));
    let (early, late) = memory.split_at(memory.len() * 2 / 3);
    assert!(late.iter().max().unwrap() * 2 < early.iter().max().unwrap() * 3, "{memory:?}");
    assert_eq!((editor.quit(), project.temporary_files()), (Some(0), 0));
}
