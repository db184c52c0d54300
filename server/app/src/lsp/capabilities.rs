//! What the editor can do, and what we offer it.

use serde_json::{Map, Value, json};
use tower_lsp::lsp_types::{InitializeParams, Registration, ServerCapabilities};

use super::positions::Encoding;
use super::{actions, commands, semantic_tokens};

#[derive(Default)]
pub struct Editor {
    pub encoding: Encoding,
    pub process: Option<u32>,
    pub shows_progress: bool,
    pub shows_documents: bool,
    pub refreshes_lenses: bool,
    pub refreshes_hints: bool,
    pub answers_configuration: bool,
    /// It takes edits that name the version of the text, and refuses them for any other.
    pub takes_versions: bool,
    /// VS Code turns `[text](address)` in a message into a link, which can run a command.
    makes_links: bool,
    /// To send once the editor is ready.
    pub registrations: Vec<Registration>,
}

impl Editor {
    /// `text`, as it is safe in a message or a progress line.
    pub fn plain(&self, text: &str) -> String {
        if self.makes_links { text.replace("](", "] (") } else { text.to_owned() }
    }
}

/// In C++ these are clangd's, so an editor that can is told to ask us for them in PTX alone.
fn ptx_features() -> [(&'static str, Value); 9] {
    let tokens = json!({ "legend": { "tokenTypes": semantic_tokens::TYPES, "tokenModifiers": semantic_tokens::MODIFIERS }, "full": true, "range": true });
    [
        ("completion", json!({ "triggerCharacters": [".", "%"] })),
        ("definition", json!({})),
        ("references", json!({})),
        ("documentHighlight", json!({})),
        ("documentSymbol", json!({})),
        ("documentLink", json!({})),
        ("foldingRange", json!({})),
        ("rename", json!({ "prepareProvider": true })),
        ("semanticTokens", tokens),
    ]
}

pub fn negotiate(params: &InitializeParams) -> (Editor, ServerCapabilities) {
    let client = json!(params.capabilities);
    let can = |pointer: &str| client.pointer(pointer) == Some(&Value::Bool(true));
    let has_utf8 = client
        .pointer("/general/positionEncodings")
        .and_then(Value::as_array)
        .is_some_and(|all| all.contains(&json!("utf-8")));
    let mut offered = json!({
        "positionEncoding": if has_utf8 { "utf-8" } else { "utf-16" },
        "textDocumentSync": { "openClose": true, "change": 2, "save": { "includeText": true } },
        "hoverProvider": true,
        "inlayHintProvider": true,
        "codeLensProvider": { "resolveProvider": false },
        "codeActionProvider": { "codeActionKinds": ["quickfix", actions::FIX_ALL, actions::LOOK] },
        "executeCommandProvider": { "commands": commands::ALL },
        "workspace": { "workspaceFolders": { "supported": true, "changeNotifications": true } },
    });
    let registration =
        |method: String, options: Value| Registration { id: method.clone(), method, register_options: Some(options) };
    let mut registrations = Vec::new();
    for (feature, mut options) in ptx_features() {
        if can(&format!("/textDocument/{feature}/dynamicRegistration")) {
            options["documentSelector"] = json!([{ "language": "ptx" }]);
            registrations.push(registration(format!("textDocument/{feature}"), options));
        } else {
            let is_plain = options == Value::Object(Map::new()) && feature != "documentLink";
            offered[format!("{feature}Provider")] = if is_plain { json!(true) } else { options };
        }
    }
    if can("/workspace/didChangeWatchedFiles/dynamicRegistration") {
        let patterns =
            ["**/cuda-lsp.toml", "**/compile_commands.json", "**/*.{cu,cuh,h,hh,hpp,hxx,inl,inc,ipp,tpp,tcc,def,ptx}"];
        registrations.push(registration(
            "workspace/didChangeWatchedFiles".to_owned(),
            json!({ "watchers": patterns.map(|pattern| json!({ "globPattern": pattern })) }),
        ));
    }
    let editor = Editor {
        encoding: if has_utf8 { Encoding::Utf8 } else { Encoding::Utf16 },
        process: params.process_id,
        shows_progress: can("/window/workDoneProgress"),
        shows_documents: can("/window/showDocument/support"),
        refreshes_lenses: can("/workspace/codeLens/refreshSupport"),
        refreshes_hints: can("/workspace/inlayHint/refreshSupport"),
        answers_configuration: can("/workspace/configuration"),
        // Neovim states only the second, which needs the first.
        takes_versions: can("/workspace/workspaceEdit/documentChanges")
            || client.pointer("/workspace/workspaceEdit/resourceOperations").is_some(),
        makes_links: params.client_info.as_ref().is_none_or(|client| client.name != "Neovim"),
        registrations,
    };
    (editor, serde_json::from_value(offered).expect("capabilities in the protocol's form"))
}
