//! `api-deprecated`: a name that some targeted release deprecates.

use cuda_lsp_model::api::Status;
use cuda_lsp_model::{Finding, Rule, Severity};

use super::fixes::{Names, with_rename};
use super::{ApiUse, Context, with_advice};

pub(super) fn check(context: &Context, names: &Names, usage: &ApiUse) -> Option<Finding> {
    let (matrix, entry) = (context.file.matrix(), &usage.entry);
    let is =
        |status: Status| matrix.narrow(&usage.presence, |cell| entry.status_at(cell.release) == status).is_possible();
    let (severity, manner) = match (is(Status::Deprecated), is(Status::Discouraged)) {
        (true, _) => (Severity::Warning, ""),
        (_, true) => (Severity::Info, ", though the compiler does not say so"),
        _ => return None,
    };
    let since = entry.deprecated().map_or(String::new(), |release| format!(" since CUDA {release}"));
    let sentence = with_advice(format!("{} is deprecated{since}{manner}.", context.named(usage)), entry);
    let finding = Finding::new(Rule::ApiDeprecated, severity, usage.span.clone(), sentence);
    Some(with_rename(finding, context, names, usage))
}
