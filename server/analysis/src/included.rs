//! The toolkit's headers that a file and its unit include. They are not read: the tables stand for them.

use cuda_lsp_model::api::Entry;
use cuda_lsp_model::header_macros::{Dialect, IMPLICIT_HEADER, ToolkitHeader};
use cuda_lsp_model::{Certainty, Presence};
use cuda_lsp_semantics::Semantics;
use cuda_lsp_syntax::preprocess::{Include, Language, Unit, is_standard_header};

/// An `#include` of the file that names one of the toolkit's headers.
pub(crate) struct ToolkitInclude<'a> {
    pub include: &'a Include,
    pub entry: &'a Entry,
    /// Where it is obeyed, in the cells that the code supports.
    pub presence: Presence,
}

pub(crate) fn toolkit_includes<'a>(file: &Semantics<'a>) -> impl Iterator<Item = ToolkitInclude<'a>> {
    let unit = file.unit();
    let unread = file.visit().includes.iter().filter(|include| !include.is_read && !is_standard_header(&include.name));
    unread.filter_map(|include| {
        let entry = unit.index.header(&include.name)?;
        let is_replaced = unit.has_own_copy(entry.library);
        (!is_replaced).then(|| ToolkitInclude { include, entry, presence: include.presence.and(&unit.viable) })
    })
}

/// How surely the unit includes one of the toolkit's headers, itself or through another.
pub(crate) fn where_included(unit: &Unit, header: &str) -> Presence {
    let matrix = unit.matrix;
    let may_have_it = if unit.may_have_unknown_headers() { Certainty::Maybe } else { Certainty::No };
    let mut included = matrix.presence(|_| may_have_it);
    // Code that defines the guard keeps the header out.
    let guard = ToolkitHeader::named(header).and_then(|header| header.guard());
    let Some(guard) = guard.filter(|guard| !unit.has_macro(guard.name)) else { return included };
    let mut add = |name: &str, presence: &Presence| {
        let Some(other) = ToolkitHeader::named(name) else { return };
        let dialect = Dialect::from(unit.options.language);
        let defines =
            matrix.narrow(presence, |cell| guard.defined_by(&other, cell.release, dialect).unwrap_or(Certainty::No));
        included = included.or(&defines);
    };
    if unit.options.language == Language::Cuda {
        add(IMPLICIT_HEADER, &matrix.everywhere());
    }
    for (name, presence) in unit.unread_includes() {
        add(name, presence);
    }
    included
}
