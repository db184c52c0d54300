//! `workspace/executeCommand`: the views of a kernel, for editors that have no plug-in of ours.

use cuda_lsp_analysis::kernels::{Instance, base_name};
use serde_json::{Value, json};
use tower_lsp::jsonrpc::{Error, Result};
use tower_lsp::lsp_types::{Command, ExecuteCommandParams, MessageActionItem, MessageType, ShowDocumentParams, Url};

use super::ageing::OLD_MARK;
use super::document::View;
use super::handlers::{Handlers, failed};
use super::kernels::{Chosen, KernelParams, Tuning};
use super::server::lock;
use crate::project::listing::Form;

pub const SHOW_PTX: &str = "cuda-lsp.kernel.ptx";
pub const SHOW_SASS: &str = "cuda-lsp.kernel.sass";
pub const TUNE: &str = "cuda-lsp.kernel.tune";
pub const REPORT: &str = "cuda-lsp.kernel.report";
pub const REQUIRES: &str = "cuda-lsp.file.requires";
pub const ALL: [&str; 5] = [SHOW_PTX, SHOW_SASS, TUNE, REPORT, REQUIRES];

pub fn command(title: &str, name: &str, view: &View, instance: Option<&Instance>) -> Command {
    let argument = json!({ "uri": view.uri, "mangled": instance.map(|instance| &instance.compiled.mangled), "arch": instance.map(|instance| instance.arch.to_string()) });
    Command::new(title.to_owned(), name.to_owned(), Some(vec![argument]))
}

impl Handlers {
    pub async fn execute(&self, params: ExecuteCommandParams) -> Result<Option<Value>> {
        let argument = params.arguments.into_iter().next().unwrap_or_default();
        let kernel: KernelParams =
            serde_json::from_value(argument).map_err(|error| Error::invalid_params(error.to_string()))?;
        match params.command.as_str() {
            SHOW_PTX => return self.open_listing(kernel, Form::Ptx).await.map(Some),
            SHOW_SASS => return self.open_listing(kernel, Form::Sass).await.map(Some),
            TUNE => self.offer_rows(kernel.uri.clone(), self.tune(kernel).await?),
            REPORT => {
                let Chosen { view, instance, .. } = self.chosen(&kernel).await?;
                let mark = if view.is_old { format!("{OLD_MARK} ") } else { String::new() };
                let occupancy = instance.occupancy().map(|found| {
                    format!(
                        "{} occupancy with blocks of {}, limited by {}",
                        found.percent(),
                        instance.block_text(),
                        found.limit
                    )
                });
                let facts: Vec<String> =
                    [Some(format!("{mark}{} on {}", instance.name, instance.arch)), occupancy, instance.next_step()]
                        .into_iter()
                        .flatten()
                        .collect();
                self.say(facts.join("; ")).await;
            }
            REQUIRES => {
                self.say(
                    self.answer(&kernel.uri, super::lenses::requirements)
                        .await?
                        .unwrap_or("Nothing limits this file.".to_owned()),
                )
                .await
            }
            _ => return Err(Error::method_not_found()),
        }
        Ok(None)
    }

    async fn say(&self, text: String) {
        self.0.client.show_message(MessageType::INFO, self.0.editor().plain(&text)).await;
    }

    async fn open_listing(&self, kernel: KernelParams, form: Form) -> Result<Value> {
        let instance = self.chosen(&kernel).await?.instance;
        let listing = self.listing(KernelParams { form: Some(form), ..kernel }).await?.listing;
        let name: String =
            base_name(&instance.name).chars().filter(|c| c.is_ascii_alphanumeric() || *c == '_').take(80).collect();
        let folder = match &mut *lock(&self.0.listings) {
            Some(folder) => folder.path().to_owned(),
            none => none.insert(tempfile::TempDir::with_prefix("cuda-lsp-").map_err(failed)?).path().to_owned(),
        };
        let path = folder.join(format!("{name}.{}.{}", instance.arch, if form == Form::Ptx { "ptx" } else { "sass" }));
        std::fs::write(&path, &listing.text).map_err(failed)?;
        let (client, uri) = (self.0.client.clone(), Url::from_file_path(&path).map_err(|()| Error::internal_error())?);
        let answer = json!({ "uri": uri, "text": listing.text });
        match self.0.editor().shows_documents {
            true => drop(tokio::spawn(async move {
                client
                    .show_document(ShowDocumentParams { uri, external: None, take_focus: Some(true), selection: None })
                    .await
            })),
            false => self.say(format!("The listing is in {}.", path.display())).await,
        }
        Ok(answer)
    }

    /// In a task of its own, since a cancelled request must not drop a request to the editor.
    fn offer_rows(&self, uri: Url, tuning: Tuning) {
        let server = self.0.clone();
        tokio::spawn(async move {
            let title = |row: &super::kernels::TunedRow| {
                format!(
                    "{}: {} registers, {} B spilled, {:.0}%",
                    row.label,
                    row.row.registers,
                    row.row.spill_stores,
                    row.row.occupancy * 100.0
                )
            };
            let items = tuning
                .rows
                .iter()
                .map(|row| MessageActionItem { title: title(row), properties: Default::default() })
                .collect();
            let question = server.editor().plain(&format!(
                "Launch bounds for {} on {}. These are ptxas's figures, not timings.",
                tuning.name, tuning.arch
            ));
            let picked = server.client.show_message_request(MessageType::INFO, question, Some(items)).await.ok()??;
            let row = tuning.rows.into_iter().find(|row| title(row) == picked.title)?;
            if let Some(problem) = row.problem {
                server.client.show_message(MessageType::WARNING, problem).await;
            }
            if server.document(&uri)?.version() != tuning.version {
                server.client.show_message(MessageType::WARNING, "The file has changed. Tune again.").await;
                return None;
            }
            server.client.apply_edit(row.edit?).await.ok()
        });
    }
}
