//! Replaces a name with another that means the same.

use cuda_lsp_model::api::{Successor, successors};
use cuda_lsp_model::{Certainty, Edit, Finding, Fix};

use super::macros::site;
use super::names::Names;
use super::withheld::{Withheld, offer};
use crate::api::context::Context;
use cuda_lsp_semantics::ApiUse;

pub(crate) fn with_rename(finding: Finding, context: &Context, names: &Names, usage: &ApiUse) -> Finding {
    match successors(&usage.entry.name).next() {
        Some(Successor::Rename(new)) => offer(finding, rename(context, names, usage, new)),
        _ => finding,
    }
}

fn rename(context: &Context, names: &Names, usage: &ApiUse, new: &str) -> Result<Fix, Withheld> {
    let unavailable = || Withheld::NotInEveryRelease(new.to_owned());
    let entry = context.file.index().get(new).ok_or_else(unavailable)?;
    let fails = context.file.matrix().narrow(&context.reach(usage), |cell| entry.status_at(cell.release).missing());
    if fails.best() > Certainty::No {
        return Err(unavailable());
    }
    site(context, names, usage)?;
    names.require_undeclared(&usage.entry.name)?;
    names.require_free(new)?;
    Ok(Fix {
        title: format!("Replace with {new}"),
        edits: vec![Edit::replace(usage.span.clone(), new)],
        mechanical: true,
    })
}
