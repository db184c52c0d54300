//! The grammar knows no names, so it reads `a < b, c >> 1` and `a < b && c > (d)` as if `a` were a template.

use cuda_lsp_model::Certainty;
use cuda_lsp_syntax::cuda::ast::{ExpressionKind, NamePart, TemplateArgument};

use super::walker::Walker;
use crate::entities::Meaning;
use crate::standard;

/// How surely the parentheses after a name's angle brackets are evaluated, if those brackets may be comparisons.
pub(super) fn reach_after_comparison(name: &NamePart) -> Certainty {
    let may_skip = |argument: &TemplateArgument| match argument {
        TemplateArgument::Value(value) => {
            matches!(
                value.kind,
                ExpressionKind::Binary { operator: "&&" | "||", .. } | ExpressionKind::Conditional { .. }
            )
        }
        _ => false,
    };
    if name.arguments.iter().flatten().any(may_skip) { Certainty::Maybe } else { Certainty::Yes }
}

impl Walker<'_> {
    /// Whether the angle brackets after a name in an expression may be comparisons. The commas between them would then
    /// belong to the list around the name, so the frame counts them.
    pub(super) fn may_be_compared(&mut self, name: &NamePart, meaning: &Meaning) -> bool {
        let Some(arguments) = &name.arguments else { return false };
        let may_be_value = match meaning {
            Meaning::Unknown | Meaning::Field(_) => true,
            Meaning::Outside(outside) => standard::unqualified(outside).is_none(),
            _ => false,
        };
        if may_be_value {
            self.frame.doubtful_commas += arguments.len().saturating_sub(1);
        }
        may_be_value
    }
}
