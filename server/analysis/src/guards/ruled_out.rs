//! `ruled-out`: cells that the code refuses with an `#error` or a `static_assert`.

use cuda_lsp_model::{Cell, Certainty, Finding, Matrix, Related, Rule, Severity, SourceLine};
use cuda_lsp_syntax::preprocess::{Doubt, RuledOut};

use crate::suppress;
use cuda_lsp_semantics::Semantics;

/// The message of the related place from which a finding only passes a fault on.
pub const BUILD_STOPS_HERE: &str = "The build stops here.";

pub(super) fn check(file: &Semantics) -> Vec<Finding> {
    let finding = |out: &RuledOut| match out.source.path == file.source().path {
        true => Some(on_its_line(file.matrix(), out)),
        false => from_another_file(file, out),
    };
    file.unit().ruled_out.iter().filter_map(finding).collect()
}

/// Where the doubt is about the cells and not about the `#error`, a compiler could only repeat it.
pub(super) fn refused_cells(file: &Semantics) -> Vec<Cell> {
    let is_reached = |out: &&RuledOut| matches!(out.doubt, None | Some(Doubt::GuessedArch | Doubt::GuessedRelease));
    let reached = file.unit().ruled_out.iter().filter(is_reached);
    reached.flat_map(|out| file.matrix().cells_at(&out.cells, Certainty::Yes)).collect()
}

fn cells_text(matrix: &Matrix, out: &RuledOut) -> String {
    let cells = matrix.cells_at(&out.cells, Certainty::Yes);
    let (hosts, devices): (Vec<Cell>, Vec<Cell>) = cells.into_iter().partition(|cell| cell.arch.is_none());
    // A release whose host pass fails has no architecture left.
    let others: Vec<Cell> =
        devices.iter().copied().filter(|cell| hosts.iter().all(|host| host.release != cell.release)).collect();
    match (hosts.is_empty(), others.is_empty()) {
        _ if out.doubt == Some(Doubt::GuessedArch) => matrix.device_text(&devices),
        (true, _) => matrix.device_text(&others),
        (false, true) => format!("CUDA {}", matrix.releases_text(&hosts)),
        (false, false) => format!("CUDA {} and for {}", matrix.releases_text(&hosts), matrix.device_text(&others)),
    }
}

fn on_its_line(matrix: &Matrix, out: &RuledOut) -> Finding {
    let (cells, span) = (cells_text(matrix, out), out.span.clone());
    let advice = match out.doubt {
        None => {
            let message = format!(
                "This stops the build for {cells}, so the file is not checked there. Narrow `cuda` or `arch` if that is meant."
            );
            return Finding::new(Rule::RuledOut, Severity::Error, span, message);
        }
        Some(Doubt::NotBuiltHere) => {
            let message = format!(
                "This would stop a build for {cells}. The file seems to be for other builds, so its findings there are warnings."
            );
            return Finding::new(Rule::RuledOut, Severity::Info, span, message);
        }
        Some(Doubt::ReadByItself) => {
            "No source file includes this header, so it was read by itself. Include or exclude it."
        }
        Some(Doubt::Language) => "If nvcc compiles it, name a compilation database that says so.",
        Some(Doubt::Macro) => {
            "That rests on a macro which the build or an unread header may set; see `defines` and `include`."
        }
        Some(Doubt::GuessedRelease) => "That release is only a guess; set `cuda`.",
        Some(Doubt::GuessedArch) => "That architecture is only the toolkit's default; set `arch`.",
    };
    let message = format!("This may stop the build for {cells}, so the file is not checked there. {advice}");
    Finding { rule: Rule::RuledOut, ..Finding::not_checked(span, message) }
}

/// In the unit's first file it stands on the `#include` that leads to it. A header hears of it only where that keeps
/// the header from passing as checked.
fn from_another_file(file: &Semantics, out: &RuledOut) -> Option<Finding> {
    let (source, visit) = (file.source(), file.visit());
    let mut own = vec![on_its_line(file.matrix(), out)];
    suppress::apply(&out.source, &mut own);
    let mut finding = own.into_iter().find(|found| found.rule == Rule::RuledOut && found.severity > Severity::Info)?;
    let include = out.trail.steps().find(|step| step.includer.path == source.path && !step.span.is_empty());
    let is_first_file = visit.trail.steps().next().is_none();
    if include.is_none() && !is_first_file && !finding.incomplete {
        if visit.presence.and(&file.unit().viable).is_possible() {
            return None;
        }
        finding = Finding { severity: Severity::Warning, incomplete: true, ..finding };
    }
    let line = out.source.lines().line_of(out.span.start) as u32 + 1;
    let name = out.source.path.file_name().unwrap_or_default().display();
    Some(Finding {
        span: include.map_or_else(|| source.lines().trimmed(&source.text, 0), |step| step.span.clone()),
        message: format!("In {name}:{line}: {}", finding.message),
        related: vec![Related {
            place: SourceLine { path: out.source.path.clone(), line },
            message: BUILD_STOPS_HERE.to_owned(),
        }],
        ..finding
    })
}

#[cfg(test)]
mod tests {
    use crate::testing::check_marked;

    #[test]
    fn a_certain_refusal_is_an_error_and_shields_what_follows() {
        check_marked(
            "12.9..13.0 sm_75 sm_80",
            r"
            #if CUDART_VERSION >= 13000 && !defined(__HIPCC__)
              #error too new
            //^^^^^^^^^^^^^^ error: ruled-out
              #error again
            #endif
            #ifndef OF_THE_BUILD
              #error unknown
            #endif
            #ifdef __CUDA_ARCH__
              static_assert(__CUDA_ARCH__ >= 800);
            //^^^^^^^^^^^^^ error: ruled-out
            #endif
            __global__ void k(int *p) { *p = __reduce_add_sync(1, 1); }",
        );
    }
}
