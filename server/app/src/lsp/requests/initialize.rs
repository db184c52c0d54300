//! `initialize`: what we offer the editor.

use serde_json::{Value, json};
use tower_lsp::lsp_types::{InitializeParams, InitializeResult, Registration, ServerCapabilities, ServerInfo};

use super::{code_action, completion, semantic_tokens, signature_help};
use crate::lsp::commands;
use crate::lsp::document::path_of;
use crate::lsp::editor::{Ability, Editor};
use crate::lsp::locking::lock;
use crate::lsp::positions::Encoding;
use crate::lsp::server::Server;

const WATCHED: [&str; 4] = [
    "**/cuda-lsp.toml",
    "**/compile_commands.json",
    "**/*.{cu,cuh,c,cc,cpp,cxx,h,hh,hpp,hxx,h++,inl,inc,ipp,tpp,tcc,txx,def,ptx}",
    "**/{CMakeLists.txt,GNUmakefile,Makefile,makefile,Makefile.*,setup.py,*.cmake,*.mk}",
];

/// In C++ it is clangd's, so an editor that can is told to ask us for it in PTX alone.
struct PtxFeature {
    name: &'static str,
    /// `true` if it has none.
    options: Value,
}

fn ptx_features(editor: &Editor) -> [PtxFeature; 6] {
    let feature = |name, options| PtxFeature { name, options };
    let legend = json!({ "tokenTypes": semantic_tokens::TYPES, "tokenModifiers": semantic_tokens::MODIFIERS });
    [
        feature("documentHighlight", json!(true)),
        feature("documentSymbol", json!(true)),
        feature("documentLink", json!({})),
        feature("foldingRange", json!(true)),
        feature("rename", options_if(editor, Ability::PREPARE_RENAME, json!({ "prepareProvider": true }))),
        feature("semanticTokens", json!({ "legend": legend, "full": true, "range": true })),
    ]
}

/// The protocol allows some options only towards an editor that knows them.
fn options_if(editor: &Editor, ability: Ability, options: Value) -> Value {
    if editor.can(ability) { options } else { json!(true) }
}

pub fn answer(server: &Server, params: &InitializeParams) -> InitializeResult {
    let mut editor = Editor::new(params);
    editor.registrations = registrations(&editor);
    let capabilities = offer(&editor);
    let opened = params.workspace_folders.iter().flatten().map(|folder| &folder.uri).chain(&params.root_uri);
    opened.clone().for_each(|uri| editor.addresses.learn(uri));
    server.is_settled.send_replace(!editor.can(Ability::CONFIGURATION));
    _ = server.editor.set(editor.into());
    let received = lock(&server.settings).start_with(params.initialization_options.as_ref().unwrap_or(&Value::Null));
    let mut folders: Vec<_> = opened.filter_map(path_of).collect();
    folders.dedup();
    server.reconfigure(server.take_settings(received), Some(folders));
    // On another core, while the editor sends its first file and we read that file's settings.
    let load_tables = server.workspace().tables_loader();
    rayon::spawn(|| {
        load_tables();
        // After the headers of that file, which this thread's pool indexes.
        rayon::spawn_fifo(cuda_lsp_analysis::names::load);
    });
    let info = ServerInfo { name: "cuda-lsp".to_owned(), version: Some(env!("CARGO_PKG_VERSION").to_owned()) };
    InitializeResult { capabilities, server_info: Some(info) }
}

fn offer(editor: &Editor) -> ServerCapabilities {
    let action_kinds = json!({ "codeActionKinds": code_action::KINDS });
    let mut offered = json!({
        "positionEncoding": if editor.encoding == Encoding::Utf8 { "utf-8" } else { "utf-16" },
        "textDocumentSync": { "openClose": true, "change": 2, "save": { "includeText": true } },
        "hoverProvider": true,
        "completionProvider": { "triggerCharacters": completion::TRIGGERS, "resolveProvider": true },
        "signatureHelpProvider": { "triggerCharacters": signature_help::TRIGGERS, "retriggerCharacters": [")", ">"] },
        "definitionProvider": true,
        "referencesProvider": true,
        "workspaceSymbolProvider": true,
        "inlayHintProvider": true,
        "codeLensProvider": { "resolveProvider": false },
        "codeActionProvider": options_if(editor, Ability::ACTION_LITERALS, action_kinds),
        "executeCommandProvider": { "commands": commands::ALL },
        "workspace": { "workspaceFolders": { "supported": true, "changeNotifications": true } },
    });
    for feature in ptx_features(editor).into_iter().filter(|feature| !editor.registers(feature.name)) {
        offered[format!("{}Provider", feature.name)] = feature.options;
    }
    serde_json::from_value(offered).expect("capabilities in the protocol's form")
}

fn registrations(editor: &Editor) -> Vec<Registration> {
    let mut registrations = Vec::new();
    let mut register = |method: String, options: Value| {
        registrations.push(Registration { id: method.clone(), method, register_options: Some(options) });
    };
    for feature in ptx_features(editor).into_iter().filter(|feature| editor.registers(feature.name)) {
        let mut options = if feature.options.is_object() { feature.options } else { json!({}) };
        options["documentSelector"] = json!([{ "language": "ptx" }]);
        register(format!("textDocument/{}", feature.name), options);
    }
    if editor.can(Ability::WATCHERS) {
        let watchers = WATCHED.map(|pattern| json!({ "globPattern": pattern }));
        register("workspace/didChangeWatchedFiles".to_owned(), json!({ "watchers": watchers }));
    }
    registrations
}
