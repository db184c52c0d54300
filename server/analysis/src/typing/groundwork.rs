//! What the analysis of a whole file leaves for the keystrokes after it, and how one of those uses it.

use std::cell::Cell;

use cuda_lsp_model::api::ApiIndex;
use cuda_lsp_model::{Finding, Matrix, Presence, Span, touch};
use cuda_lsp_semantics::{Aside, Body, Catalog, Kept, LaunchSite, Selection, Semantics};
use cuda_lsp_syntax::Addition;
use cuda_lsp_syntax::limits::Refusal;
use cuda_lsp_syntax::preprocess::{Options, Token, Unit, Visit, keeps_directives};

use super::moving::Move;
use crate::annotations::Annotations;
use crate::cuda::{analyze, files_of};
use crate::findings::findings;
use crate::later_releases::LaterReleases;
use crate::rules::guard_dead::code_of;
use crate::{CudaReport, Input};

/// In bytes. One of this length is expanded in about a millisecond.
const LONGEST_SLIGHT_STRETCH: usize = 32 << 10;

/// How much work may go into following an edit.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Effort {
    /// Nothing is parsed or walked.
    Slight,
    OfExtract,
}

/// All that a unit borrows.
struct Settings {
    matrix: Matrix,
    index: ApiIndex,
    options: Options,
}

self_cell::self_cell!(
    struct KeptUnit {
        owner: Settings,
        #[covariant]
        dependent: Unit,
    }
);

pub struct Groundwork {
    unit: KeptUnit,
    /// Among the unit's visits, the file that is typed in. Each keystroke puts its own there.
    focus: usize,
    /// That visit as the whole analysis had it.
    visit: Visit,
    code: Kept,
    later: LaterReleases,
    /// Of the whole file.
    findings: Vec<Finding>,
    /// What the extract of the latest keystroke gives without any edit.
    unedited: Option<(Selection, Found)>,
}

/// What the rules make of an extract.
struct Found {
    findings: Vec<Finding>,
    launches: Vec<LaunchSite>,
    annotations: Annotations,
}

/// The report of [`analyze_cuda`](crate::analyze_cuda), and what later edits can start from.
pub fn analyze_for_typing(input: &Input, matrix: &Matrix) -> Result<(CudaReport, Option<Groundwork>), Refusal> {
    let settings = Settings { matrix: matrix.clone(), index: input.index.clone(), options: input.options.clone() };
    let mut unit = KeptUnit::try_new(settings, |Settings { matrix, index, options }| {
        Unit::read(input.source.clone(), matrix, index, options, input.headers)
    })?;
    let focus = unit.with_dependent_mut(|_, unit| input.focus_in(unit))?;
    let (catalog, later) = (Catalog::default(), LaterReleases::default());
    let file = Semantics::new(unit.borrow_dependent(), &catalog, focus, input.purpose)?;
    let report = analyze(input, &file, files_of(file.unit()), &later);
    let visit = file.visit().clone();
    let Some(code) = Kept::of(file) else { return Ok((report, None)) };
    // No edit of code changes what is said of these, and their places are not kept up to date.
    unit.with_dependent_mut(|_, unit| unit.ruled_out.clear());
    let findings = report.findings.clone();
    Ok((report, Some(Groundwork { unit, focus, visit, code, later, findings, unedited: None })))
}

impl Groundwork {
    /// `report` is the one that came with it. `None` if the edit takes more than that `effort`.
    pub fn follow(&mut self, report: &CudaReport, edit: &Move, effort: Effort) -> Option<CudaReport> {
        if self.findings.iter().any(|finding| edit.breaks_line_of(finding)) {
            return None;
        }
        if self.is_in_dead_arm(edit) {
            return Some(edit.report_as_it_was(report));
        }
        // At the edge of such code, the finding that covers it grows or shrinks.
        self.visit.presence_of(&edit.change).filter(|presence| presence.is_possible())?;
        let is_too_long = |span: &Span| effort == Effort::Slight && span.len() > LONGEST_SLIGHT_STRETCH;
        let start = self.code.delimiter_before(edit.change.old.start);
        if !is_too_long(&(start..edit.change.old.end.max(edit.change.new.end)))
            && let Some(addition) = edit.addition(start).filter(|addition| addition.replaced.is_none())
            && let Some(report) = self.follow_addition(report, edit, &addition)
        {
            return Some(report);
        }
        let body = self.code.body_around(&edit.change).filter(|body| !is_too_long(&body.span))?;
        if !self.visit.survives(edit.new, &edit.change, &body.span) {
            return None;
        }
        let tokens = self.turn_to(&body.span, edit, edit.change.region(&body.span))?;
        if let Some(aside) = self.code.aside(&body, &tokens, &edit.change)
            && let Some(report) = self.follow_aside(report, edit, &aside)
        {
            return Some(report);
        }
        match effort {
            Effort::Slight => None,
            Effort::OfExtract => self.follow_by_extract(report, edit, &body, tokens),
        }
    }

    /// Whether a `key` in a later text than that of the whole analysis changes nothing that the rules are told: it is of
    /// comments and spaces, or of a statement that is not finished and has none of the toolkit's names.
    pub fn is_idle(&mut self, key: &Move) -> bool {
        let whole = self.visit.source.clone();
        let (before, now) = (Move::between(&whole, key.old), Move::between(&whole, key.new));
        let start = self.code.delimiter_before(before.change.old.start.min(now.change.old.start));
        if key.change.old.end.max(key.change.new.end).saturating_sub(start) > LONGEST_SLIGHT_STRETCH {
            return false;
        }
        let Some(Addition { around, code, replaced }) = key.addition(start) else { return false };
        // Outside functions, a declaration often goes on in the next line without an indent.
        let may_replace = replaced.is_none() || self.code.body_around(&now.change).is_some();
        let is_in_code = self.visit.presence_of(&now.change).is_some_and(Presence::is_possible)
            && keeps_directives(key.old, key.new, &key.change, &around);
        let mut has_idle = |edit: &Move, span: Span| {
            let tokens = self.turn_to(&(start..edit.change.old.end + 1), edit, span);
            tokens.is_some_and(|tokens| self.code.is_idle(&tokens))
        };
        may_replace
            && is_in_code
            && code.is_none_or(|code| has_idle(&now, code))
            && replaced.is_none_or(|replaced| has_idle(&before, replaced))
    }

    /// `tokens` are those of `body` after the edit.
    fn follow_by_extract(
        &mut self,
        report: &CudaReport,
        edit: &Move,
        body: &Body,
        tokens: Vec<Token>,
    ) -> Option<CudaReport> {
        // An opt-in holds for the launches in any function.
        if report.launches.iter().any(takes_shared) && self.code.may_opt_in(body, &tokens) {
            return None;
        }
        let selection = self.code.select(body, &tokens)?;
        let now = self.examine(&selection, edit, tokens)?;
        let new_body = edit.change.region(&body.span);
        // The extract gives all that the file gave, as it mostly does in a sound file, so nothing has come or gone.
        if edit.findings(&self.findings) == now.findings && edit.launches(&report.launches) == now.launches {
            return Some(edit.report(report, &new_body, now.annotations));
        }
        let before = self.without_edit(body, selection)?;
        if edit.findings(&before.findings) != now.findings {
            return None;
        }
        let mut report = edit.report(report, &new_body, now.annotations);
        report.launches = launches(report.launches, edit.launches(&before.launches), now.launches, &new_body)?;
        Some(report)
    }

    /// `None` unless the edit is of comments and spaces, or adds code that is not finished and so does nothing yet.
    fn follow_addition(&mut self, report: &CudaReport, edit: &Move, addition: &Addition) -> Option<CudaReport> {
        if edit.lands_on(&self.findings, &edit.change.new)
            || !self.visit.survives(edit.new, &edit.change, &addition.around)
        {
            return None;
        }
        let Some(code) = addition.code.clone() else { return Some(edit.report_as_it_was(report)) };
        let tokens = self.turn_to(&addition.around, edit, code)?;
        if self.code.is_idle(&tokens) {
            return Some(edit.report_as_it_was(report));
        }
        let body = self.code.body_around(&edit.change)?;
        self.follow_aside(report, edit, &self.code.unfinished(&body, &tokens, &edit.change)?)
    }

    /// `None` if the rules have or had something to say of the statements.
    fn follow_aside(&self, report: &CudaReport, edit: &Move, aside: &Aside) -> Option<CudaReport> {
        let extract = self.code.extract_aside(self.unit.borrow_dependent(), aside, &edit.change)?;
        let is_clean = !edit.lands_on(&self.findings, &aside.span)
            && !findings(&extract, &|_, _, _| false).iter().any(|finding| touch(&finding.span, &aside.span));
        is_clean.then(|| edit.report(report, &aside.span, Annotations::of(&extract)))
    }

    /// Whether the edit lies amid code that no cell compiles. A finding may cover all of that code, and moves with its ends.
    fn is_in_dead_arm(&self, edit: &Move) -> bool {
        let mut arms = self.visit.conditionals.iter().flat_map(|conditional| &conditional.arms);
        let Some(arm) = arms.find(|arm| !arm.presence.is_possible() && edit.change.lies_in(&arm.body)) else {
            return false;
        };
        let Some(code) = code_of(&self.visit.source, &arm.body) else { return false };
        let up_to_next_directive = arm.directive.start..arm.body.end + 1;
        edit.change.lies_in(&(code.start + 1..code.end - 1))
            && self.visit.survives(edit.new, &edit.change, &up_to_next_directive)
    }

    /// Lets the unit have the edited text for what lay `around` the edit, and gives the tokens of `wanted` in that.
    fn turn_to(&mut self, around: &Span, edit: &Move, wanted: Span) -> Option<Vec<Token>> {
        let (focus, visit) = (self.focus, self.visit.after_edit(edit.new, &edit.change, around));
        self.unit.with_dependent_mut(|_, unit| {
            unit.visits[focus] = visit;
            unit.tokens(focus, wanted).ok()
        })
    }

    fn examine(&self, selection: &Selection, edit: &Move, body: Vec<Token>) -> Option<Found> {
        let extract = self.code.extract(self.unit.borrow_dependent(), selection, &edit.change, body)?;
        let has_new_use = Cell::new(false);
        let is_compiled_by = |release, span: &Span, name: &str| {
            let known = edit.change.before(span.start).and_then(|offset| self.later.compiles(release, offset, name));
            has_new_use.update(|has_one| has_one || known.is_none());
            known == Some(true)
        };
        let findings = findings(&extract, &is_compiled_by);
        let found = Found { findings, launches: extract.launches(), annotations: Annotations::of(&extract) };
        (!has_new_use.get()).then_some(found)
    }

    /// `None` if the extract misses something that the whole file showed in `body`, and so cannot stand for it.
    fn without_edit(&mut self, body: &Body, selection: Selection) -> Option<&Found> {
        if self.unedited.as_ref().is_none_or(|(known, _)| *known != selection) {
            let source = self.visit.source.clone();
            let no_edit = Move::none(&source);
            let tokens = self.turn_to(&body.span, &no_edit, body.span.clone())?;
            let found = self.examine(&selection, &no_edit, tokens)?;
            self.unedited = Some((selection, found));
        }
        let (_, found) = self.unedited.as_ref()?;
        let is_found = |of_file: &Finding| {
            found
                .findings
                .iter()
                .any(|it| (it.rule, it.severity, &it.span) == (of_file.rule, of_file.severity, &of_file.span))
        };
        self.findings.iter().filter(|finding| body.span.contains(&finding.span.start)).all(is_found).then_some(found)
    }
}

fn takes_shared(launch: &LaunchSite) -> bool {
    launch.shared.is_some_and(|bytes| bytes > 0)
}

/// The file's launches, given those of an extract before and after an edit of `body`. All have their new places.
fn launches(
    mut of_file: Vec<LaunchSite>,
    before: Vec<LaunchSite>,
    now: Vec<LaunchSite>,
    body: &Span,
) -> Option<Vec<LaunchSite>> {
    if before == now {
        return Some(of_file);
    }
    let is_inside = |launch: &LaunchSite| body.contains(&launch.span.start);
    let (inside, outside): (Vec<_>, Vec<_>) = now.into_iter().partition(is_inside);
    // Any function of the file may opt in for a launch that takes shared memory, or guard an unusual one.
    let rests_on_others = |launch: &LaunchSite| takes_shared(launch) || launch.is_unusual();
    if inside.iter().any(rests_on_others) || !before.iter().filter(|launch| !is_inside(launch)).eq(&outside) {
        return None;
    }
    of_file.retain(|launch| !is_inside(launch));
    of_file.extend(inside);
    of_file.sort_by_key(|launch| launch.span.start);
    Some(of_file)
}
