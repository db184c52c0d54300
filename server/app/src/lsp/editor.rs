//! What the editor can do. It is sent nothing that it has not declared.

use cuda_lsp_analysis::markdown;
use serde_json::{Value, json};
use tower_lsp::lsp_types::{InitializeParams, MarkupContent, MarkupKind, Registration};

use super::addresses::Addresses;
use super::positions::Encoding;

#[derive(Default)]
pub struct Editor {
    pub encoding: Encoding,
    pub process: Option<u32>,
    /// To send once the editor is ready.
    pub registrations: Vec<Registration>,
    pub addresses: Addresses,
    /// VS Code turns `[text](address)` in a message into a link, which can run a command.
    makes_links: bool,
    capabilities: Value,
}

/// Something that an editor may declare, by its JSON pointer among the capabilities.
#[derive(Clone, Copy)]
pub struct Ability(&'static str);

impl Ability {
    pub const PROGRESS: Self = Self("/window/workDoneProgress");
    pub const SHOW_DOCUMENT: Self = Self("/window/showDocument/support");
    pub const QUESTIONS: Self = Self("/window/showMessage");
    pub const APPLY_EDIT: Self = Self("/workspace/applyEdit");
    pub const CONFIGURATION: Self = Self("/workspace/configuration");
    pub const WATCHERS: Self = Self("/workspace/didChangeWatchedFiles/dynamicRegistration");
    pub const LENS_REFRESH: Self = Self("/workspace/codeLens/refreshSupport");
    pub const HINT_REFRESH: Self = Self("/workspace/inlayHint/refreshSupport");
    pub const ACTION_LITERALS: Self = Self("/textDocument/codeAction/codeActionLiteralSupport");
    pub const SYMBOL_TREES: Self = Self("/textDocument/documentSymbol/hierarchicalDocumentSymbolSupport");
    pub const PREPARE_RENAME: Self = Self("/textDocument/rename/prepareSupport");
    pub const RELATED_PLACES: Self = Self("/textDocument/publishDiagnostics/relatedInformation");
    pub const DIAGNOSTIC_TAGS: Self = Self("/textDocument/publishDiagnostics/tagSupport");
    /// Without it an editor knows only the first 18 kinds.
    pub const COMPLETION_KINDS: Self = Self("/textDocument/completion/completionItemKind/valueSet");
    pub const COMPLETION_TAGS: Self = Self("/textDocument/completion/completionItem/tagSupport");
    pub const COMPLETION_DEPRECATED: Self = Self("/textDocument/completion/completionItem/deprecatedSupport");
    pub const LABEL_DETAILS: Self = Self("/textDocument/completion/completionItem/labelDetailsSupport");
    pub const PARAMETER_OFFSETS: Self =
        Self("/textDocument/signatureHelp/signatureInformation/parameterInformation/labelOffsetSupport");
    pub const HOVER_FORMATS: Self = Self("/textDocument/hover/contentFormat");
    pub const COMPLETION_FORMATS: Self = Self("/textDocument/completion/completionItem/documentationFormat");
    pub const SIGNATURE_FORMATS: Self = Self("/textDocument/signatureHelp/signatureInformation/documentationFormat");
    /// Our extension for VS Code has a message of its own for a missing toolkit, with a button.
    pub const TOOLKIT_OFFER: Self = Self("/experimental/offersToolkit");
    const DOCUMENT_CHANGES: Self = Self("/workspace/workspaceEdit/documentChanges");
    const RESOURCE_OPERATIONS: Self = Self("/workspace/workspaceEdit/resourceOperations");
    const ENCODINGS: Self = Self("/general/positionEncodings");
}

impl Editor {
    pub fn new(params: &InitializeParams) -> Self {
        let mut editor = Self {
            process: params.process_id,
            makes_links: params.client_info.as_ref().is_none_or(|client| client.name != "Neovim"),
            capabilities: json!(params.capabilities),
            ..Self::default()
        };
        if editor.lists(Ability::ENCODINGS, "utf-8") {
            editor.encoding = Encoding::Utf8;
        }
        editor
    }

    pub fn can(&self, ability: Ability) -> bool {
        self.capabilities.pointer(ability.0).is_some_and(|value| !matches!(value, Value::Null | Value::Bool(false)))
    }

    fn lists(&self, ability: Ability, wanted: &str) -> bool {
        let list = self.capabilities.pointer(ability.0).and_then(Value::as_array);
        list.is_some_and(|list| list.contains(&json!(wanted)))
    }

    /// `request` is the last part of a method's name, such as `rename`.
    pub fn registers(&self, request: &str) -> bool {
        self.capabilities["textDocument"][request]["dynamicRegistration"] == true
    }

    /// It takes edits that name the version of the text, and refuses them for any other. Neovim declares only the
    /// operations on files, which need that form.
    pub fn takes_versions(&self) -> bool {
        self.can(Ability::DOCUMENT_CHANGES) || self.can(Ability::RESOURCE_OPERATIONS)
    }

    /// `formats` is one of the abilities that list them.
    pub fn markup(&self, formats: Ability, markdown: String) -> MarkupContent {
        match self.lists(formats, "markdown") {
            true => MarkupContent { kind: MarkupKind::Markdown, value: markdown },
            false => MarkupContent { kind: MarkupKind::PlainText, value: markdown::plain(&markdown) },
        }
    }

    /// `text`, as it is safe in a message or a progress line.
    pub fn plain(&self, text: &str) -> String {
        if self.makes_links { text.replace("](", "] (") } else { text.to_owned() }
    }
}
