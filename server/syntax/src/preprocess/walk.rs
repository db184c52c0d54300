//! The walk over the directives of a file and its headers.

use std::ffi::OsString;
use std::sync::Arc;

use cuda_lsp_model::api::{ApiIndex, Library};
use cuda_lsp_model::header_macros::ToolkitHeader;
use cuda_lsp_model::{Certainty, Matrix, Misspelling, Presence, Span};
use rustc_hash::FxHashMap;

use super::branches::{Branch, BranchId, Branches};
use super::digest::digest;
use super::directive::{self, Directive, DirectiveKind, Macro};
use super::expand::Expander;
use super::libraries::Libraries;
use super::macros::Meaning;
use super::ruling_out::{self, Guards, SkippedDefinitions};
use super::unit::Segment;
use super::unread::UnreadHeaders;
use super::{Arm, Conditional, Headers, Include, Language, Options, Place, Start, Trail, Unit, Visit, Word};
use crate::Source;
use crate::limits::{self, Refusal};

/// A guarded header is read again where its earlier readings were conditional. Past this count, only if the reading
/// is surer than those in some cell, or a macro that decided one of its conditions has changed.
const MOST_READINGS_OF_GUARDED: usize = 4;

struct Readings {
    visit: usize,
    branches: Vec<BranchId>,
    /// The surest of them in each cell.
    presence: Presence,
    /// When the latest ended.
    ended: u32,
}

struct Walk<'a, 'h> {
    unit: Unit<'a>,
    headers: &'h dyn Headers,
    readings: FxHashMap<OsString, Readings>,
    open_files: Vec<Arc<Source>>,
    pushed: FxHashMap<smol_str::SmolStr, Vec<Meaning>>,
    skipped_definitions: SkippedDefinitions,
    time: u32,
    inclusions: usize,
}

/// Where the walk stands in one file.
#[derive(Clone)]
struct Scope {
    branch: BranchId,
    presence: Presence,
    /// Where no include guard skips this reading. Its code counts in the other cells too, but its `#error` does not.
    unguarded: Presence,
    guards: Guards,
}

struct OpenConditional {
    outer: Scope,
    /// With the conditions of its arms so far.
    guards: Guards,
    id: u64,
    opened: u32,
    /// Where no arm so far is taken.
    rest: Presence,
    arms: Vec<Arm>,
    /// How many of them some cell takes.
    live_arms: usize,
}

impl<'a> Unit<'a> {
    pub fn read(
        source: Arc<Source>,
        matrix: &'a Matrix,
        index: &'a ApiIndex,
        options: &'a Options,
        headers: &dyn Headers,
    ) -> Result<Self, Refusal> {
        let everywhere = matrix.everywhere();
        let from_start = (options.start != Start::Source).then_some(0);
        let branches = Branches::new(everywhere.clone());
        let mut unread = UnreadHeaders::new(options.language.into(), &branches);
        if options.start != Start::Source {
            // Anything may come before a header.
            unread.add(None, Place::default(), &branches);
        }
        let build = (options.lists_every_define, &options.unread_build, options.downloads_cccl);
        let mut unit = Unit {
            matrix,
            index,
            options,
            visits: Vec::new(),
            visit_by_path: FxHashMap::default(),
            other_readings: Vec::new(),
            unread_includes: Default::default(),
            focus: None,
            ruled_out: Vec::new(),
            viable: everywhere.clone(),
            macros: Default::default(),
            conditions: Default::default(),
            branches,
            places: Default::default(),
            everywhere,
            libraries: Libraries::at_start(options.downloads_cccl),
            identity: digest((matrix, options.language, build, index.releases())),
            unread,
            foreign_header_from: from_start,
        };
        for define in &options.defines {
            unit.define_for_build(define, Place::default());
        }
        for partial in &options.partial_defines {
            let has_it = matrix.presence(|cell| partial.releases.contains(&cell.release));
            // As if an `#if` of its own stood around it.
            let branch = unit.branches.add(Branch {
                parent: 0,
                conditional: digest(&partial.define),
                is_else: false,
                position: 0,
                opened: 0,
                taken: has_it.at_most(partial.certainty),
                identity: 0,
            });
            unit.define_for_build(&partial.define, Place { time: 0, branch });
        }
        for name in &options.undefines {
            unit.macros.record(&name.into(), Place::default(), Meaning::Undefined, &unit.branches);
        }
        let presence = matrix.presence(|cell| options.language == Language::Cuda || cell.arch.is_none());
        let mut walk = Walk {
            unit,
            headers,
            readings: Default::default(),
            open_files: Vec::new(),
            pushed: Default::default(),
            skipped_definitions: Default::default(),
            time: 0,
            inclusions: 0,
        };
        let scope = Scope { branch: 0, presence, unguarded: matrix.everywhere(), guards: Guards::default() };
        walk.enter(source, scope, Trail::default())?;
        walk.unit.visit_by_path = walk.readings.into_iter().map(|(path, read)| (path, read.visit)).collect();
        Ok(walk.unit)
    }

    fn define_for_build(&mut self, define: &str, place: Place) {
        let (name, value) = define.split_once('=').unwrap_or((define, "1"));
        if let Some(definition) = Macro::parse(directive::words(&format!("{name} {value}"))) {
            self.macros.record(&definition.name.clone(), place, Meaning::Defined(definition.into()), &self.branches);
        }
    }
}

impl Walk<'_, '_> {
    fn place(&self, scope: &Scope) -> Place {
        Place { time: self.time, branch: scope.branch }
    }

    /// The scope in which to read a header, unless its guard or `#pragma once` skips it.
    fn scope_for(&self, header: &Source, scope: &Scope) -> Option<Scope> {
        let directives = header.directives();
        let guard = directives.guard_name().filter(|name| self.unit.macros.is_mentioned(name));
        let guarded = guard.map(|name| self.unit.is_defined(name, self.place(scope)));
        let narrowed = |unread: &Presence| Scope { unguarded: scope.unguarded.and(unread), ..scope.clone() };
        let Some(readings) = self.readings.get(header.path.as_os_str()) else {
            // Another copy of the header may have come before.
            return Some(guarded.map_or(scope.clone(), |guarded| narrowed(&scope.presence.and_not(&guarded))));
        };
        let is_guard_lifted = || guarded.as_ref().is_some_and(|guarded| !guarded.is_possible());
        if !directives.has_pragma_once && (directives.guard.is_none() || is_guard_lifted()) {
            let is_cycle = self.open_files.iter().filter(|open| open.path == header.path).count() > 1;
            return (!is_cycle).then(|| scope.clone());
        }
        let mut unread = scope.presence.clone();
        for &branch in &readings.branches {
            unread = unread.and_not(&self.unit.branches.seen_from(branch, scope.branch)?);
        }
        let may_differ = || {
            readings.branches.len() < MOST_READINGS_OF_GUARDED
                || !readings.presence.covers(&scope.presence)
                || self.has_condition_changed(header, readings.ended)
        };
        (unread.is_possible() && may_differ()).then(|| narrowed(&unread))
    }

    fn has_condition_changed(&self, header: &Source, since: u32) -> bool {
        let has_changed = |word: &Word| self.unit.macros.changes_after(&word.text, since).next().is_some();
        header.directives().list.iter().any(|directive| match &directive.kind {
            DirectiveKind::If(condition) | DirectiveKind::Elif(condition) => condition.iter().any(has_changed),
            _ => false,
        })
    }

    fn enter(&mut self, source: Arc<Source>, scope: Scope, trail: Trail) -> Result<(), Refusal> {
        self.inclusions += 1;
        if source.text.len() > limits::CUDA_FILE_BYTES {
            return Err(Refusal::Size(limits::CUDA_FILE_BYTES));
        } else if self.open_files.len() > limits::NESTING {
            return Err(Refusal::Nesting("includes"));
        } else if self.inclusions > limits::INCLUSIONS {
            return Err(Refusal::Inclusions);
        }
        self.unit.libraries.note_file(&source.path, self.unit.index);
        let empty = |presence: Presence| Visit {
            source: source.clone(),
            presence,
            conditionals: Vec::new(),
            includes: Vec::new(),
            trail: trail.clone(),
            segments: Vec::new(),
        };
        let readings = self.readings.entry(source.path.clone().into()).or_insert_with(|| {
            self.unit.visits.push(empty(self.unit.matrix.nowhere()));
            let (visit, presence) = (self.unit.visits.len() - 1, self.unit.matrix.nowhere());
            Readings { visit, branches: Vec::new(), presence, ended: u32::MAX }
        });
        readings.branches.push(scope.branch);
        readings.presence = readings.presence.or(&scope.presence);
        let slot = readings.visit;
        let mut visit = empty(scope.presence.clone());
        self.open_files.push(source.clone());
        let forced = if self.inclusions == 1 { &self.unit.options.pre_include[..] } else { &[] };
        for (position, name) in forced.iter().enumerate() {
            let Some(header) = self.headers.find(name, true, &source.path) else {
                self.note_unread(name, &scope);
                continue;
            };
            if let Some(scope) = self.scope_for(&header, &scope) {
                self.enter(header, scope, trail.then(&source, 0..0, position))?;
            }
        }
        self.walk(&source, scope, &mut visit)?;
        self.open_files.pop();
        // So that the code after an `#include` comes later than that of the header.
        self.time += 1;
        if let Some(readings) = self.readings.get_mut(source.path.as_os_str()) {
            readings.ended = self.time;
        }
        if visit.width() > self.unit.visits[slot].width() || self.open_files.is_empty() {
            std::mem::swap(&mut self.unit.visits[slot], &mut visit);
        }
        // The empty visit that held the file's place has no code.
        if !visit.segments.is_empty() {
            self.unit.other_readings.push(visit);
        }
        Ok(())
    }

    fn walk(&mut self, source: &Arc<Source>, mut scope: Scope, visit: &mut Visit) -> Result<(), Refusal> {
        let list = &source.directives().list;
        let mut open: Vec<OpenConditional> = Vec::new();
        let mut code_from = 0;
        let reading = digest((
            source.path.as_os_str(),
            self.readings.get(source.path.as_os_str()).map(|found| found.branches.len()),
        ));
        for (at, directive) in list.iter().enumerate() {
            if !matches!(directive.kind, DirectiveKind::StaticAssert(_)) {
                if directive.follows_code {
                    self.add_code(visit, code_from..directive.span.start, &scope);
                }
                code_from = directive.span.end;
            }
            self.time += 1;
            match &directive.kind {
                DirectiveKind::If(_) if open.len() >= limits::NESTING => return Err(Refusal::Nesting("conditions")),
                DirectiveKind::If(_) => {
                    let rest = self.unit.everywhere.clone();
                    let id = digest((reading, at));
                    let mut conditional = OpenConditional {
                        guards: scope.guards.clone(),
                        outer: scope,
                        id,
                        opened: self.time,
                        rest,
                        arms: Vec::new(),
                        live_arms: 0,
                    };
                    scope = self.open_arm(&mut conditional, source, at);
                    open.push(conditional);
                }
                DirectiveKind::Elif(_) | DirectiveKind::Else => {
                    if let Some(conditional) = open.last_mut() {
                        scope = self.open_arm(conditional, source, at);
                    }
                }
                DirectiveKind::Endif => {
                    if let Some(mut conditional) = open.pop() {
                        conditional.end_arm(directive.span.start);
                        scope = conditional.outer;
                        visit
                            .conditionals
                            .push(Conditional { presence: scope.presence.clone(), arms: conditional.arms });
                    }
                }
                // After `#ifdef X`, `#undef X`, `#endif` it is undefined whichever way the test went.
                DirectiveKind::Undef(name)
                    if open.last().is_some_and(
                        |last| matches!(&last.arms[..], [arm] if directive::tests_only(&arm.condition, name)),
                    ) =>
                {
                    self.obey(source, at, &open[open.len() - 1].outer, visit)?;
                }
                _ => self.obey(source, at, &scope, visit)?,
            }
        }
        self.add_code(visit, code_from..source.text.len(), &scope);
        Ok(())
    }

    fn add_code(&self, visit: &mut Visit, span: Span, scope: &Scope) {
        let (presence, place) = (scope.presence.clone(), self.place(scope));
        visit.segments.push(Segment { span, presence, place, place_id: self.unit.new_place_id(place) });
    }

    fn open_arm(&mut self, conditional: &mut OpenConditional, source: &Source, at: usize) -> Scope {
        let directives = source.directives();
        let Directive { kind, span, memo, .. } = &directives.list[at];
        let condition = match kind {
            DirectiveKind::If(condition) | DirectiveKind::Elif(condition) => Some(condition),
            _ => None,
        };
        let place = self.place(&conditional.outer);
        let is_reached = conditional.outer.presence.best().min(conditional.rest.best()) > Certainty::No;
        // `#ifdef X` before `#pragma push_macro("X")` only hides a macro that the user may have. Assume there is none.
        let hides_unknown = |condition: &[Word]| match directives.list.get(at + 1).map(|next| &next.kind) {
            Some(DirectiveKind::PushMacro(name)) => {
                directive::tests_only(condition, name) && !self.unit.macros.is_mentioned(name)
            }
            _ => false,
        };
        let holds = match condition {
            Some(condition) if hides_unknown(condition) => self.unit.matrix.nowhere(),
            Some(condition) if is_reached && directives.guard != Some(at) => {
                let tested =
                    directive::tested_as_undefined(condition).filter(|name| !self.unit.macros.is_mentioned(name));
                let arm = || directive::arm_of(&directives.list, at);
                let is_default = tested.is_some_and(|name| directive::defines(arm(), name));
                // Code that gives `CUDA_ARCH` a default, or demands it, means that name and expects it from the build.
                if let Some(name) = tested.filter(|name| Misspelling::of(name).is_some_and(|found| found.is_plausible))
                    && (is_default || arm().iter().any(|inner| matches!(inner.kind, DirectiveKind::Error)))
                {
                    self.unit.macros.record(name, place, Meaning::Unknown, &self.unit.branches);
                }
                let holds = self.unit.evaluate_once(memo, condition, place);
                // No build defines a wrapper such as `CHECK(call)`, so only a header that was not read could.
                let is_wrapper = tested.is_some_and(|name| directive::defines_wrapper(arm(), name));
                match is_default {
                    true if is_wrapper
                        && self.unit.unread.has_foreign(place, &self.unit.branches) <= Certainty::Maybe =>
                    {
                        holds.map(|cell| if cell.is_possible() { Certainty::Yes } else { cell })
                    }
                    true => holds.map(|cell| if cell == Certainty::Maybe { Certainty::Likely } else { cell }),
                    false => holds,
                }
            }
            _ => self.unit.everywhere.clone(),
        };
        if let Some(condition) = condition.filter(|_| is_reached && directives.guard != Some(at)) {
            conditional.guards = conditional.guards.and(condition, place);
        }
        let taken = conditional.rest.and(&holds);
        conditional.rest = conditional.rest.and_not(&holds);
        let presence = conditional.outer.presence.and(&taken);
        conditional.end_arm(span.start);
        conditional.arms.push(Arm {
            directive: span.clone(),
            condition: condition.cloned().unwrap_or_default(),
            body: span.end..span.end,
            presence: presence.clone(),
            place,
        });
        conditional.live_arms += usize::from(presence.best() > Certainty::No);
        let (parent, is_else) = (conditional.outer.branch, condition.is_none());
        let branch = match presence.best() {
            Certainty::No => parent,
            _ => self.unit.branches.add(Branch {
                parent,
                conditional: conditional.id,
                is_else,
                position: conditional.live_arms - 1,
                opened: conditional.opened,
                taken,
                identity: at as u64,
            }),
        };
        Scope { branch, presence, unguarded: conditional.outer.unguarded.clone(), guards: conditional.guards.clone() }
    }

    fn obey(&mut self, source: &Arc<Source>, at: usize, scope: &Scope, visit: &mut Visit) -> Result<(), Refusal> {
        let directive = &source.directives().list[at];
        let place = self.place(scope);
        if let DirectiveKind::Define(definition) = &directive.kind {
            self.unit.macros.own(&definition.name, self.time);
            if scope.presence.best() == Certainty::No {
                self.skipped_definitions.insert(definition.name.clone(), scope.guards.clone());
            }
        }
        if scope.presence.best() == Certainty::No {
            return Ok(());
        }
        match &directive.kind {
            DirectiveKind::Define(found) => {
                self.unit.macros.record(&found.name, place, Meaning::Defined(found.clone()), &self.unit.branches)
            }
            DirectiveKind::Undef(name) => self.unit.macros.record(name, place, Meaning::Undefined, &self.unit.branches),
            DirectiveKind::Include(line) if scope.presence.is_possible() => self.include(line, at, scope, visit)?,
            // Only a build that overrides a default includes it, so it is not read.
            DirectiveKind::Include(_) => self.unit.unread.add(None, place, &self.unit.branches),
            DirectiveKind::PushMacro(name) => {
                let newest =
                    self.unit.meanings(name, place, &scope.presence).into_iter().next().map(|(meaning, _)| meaning);
                self.pushed.entry(name.clone()).or_default().extend(newest);
            }
            DirectiveKind::PopMacro(name) => {
                if let Some(meaning) = self.pushed.get_mut(name).and_then(Vec::pop) {
                    self.unit.macros.record(name, place, meaning, &self.unit.branches);
                }
            }
            DirectiveKind::Error => self.rule_out(directive, scope, visit),
            DirectiveKind::StaticAssert(test) => self.assert(directive, test, scope, visit),
            _ => {}
        }
        Ok(())
    }

    fn assert(&mut self, directive: &Directive, test: &Arc<[Word]>, scope: &Scope, visit: &Visit) {
        let (place, source) = (self.place(scope), &visit.source);
        let fails = scope.presence.and_not(&self.unit.evaluate_once(&directive.memo, test, place));
        // One in a template fails only for the instantiations that are made.
        let may_be_in_template = || {
            source.directives().shape(&source.text).may_be_in_template(directive.span.start)
                || visit.trail.steps().any(|step| step.enclosure().is_some())
        };
        if fails.best() == Certainty::Yes && !may_be_in_template() {
            let fails = self.unit.where_assertion_is_known(test, place, &fails);
            let presence = fails.map(|cell| (cell == Certainty::Yes).into());
            self.rule_out(
                directive,
                &Scope { presence, guards: scope.guards.and(test, place), ..scope.clone() },
                visit,
            );
        }
    }

    fn rule_out(&mut self, directive: &Directive, scope: &Scope, visit: &Visit) {
        let refusal = ruling_out::Refusal {
            source: &visit.source,
            trail: &visit.trail,
            span: &directive.span,
            reached: scope.presence.and(&scope.unguarded),
            guards: scope.guards.clone(),
        };
        self.unit.rule_out(refusal, &self.skipped_definitions);
    }

    fn include(&mut self, line: &[Word], at: usize, scope: &Scope, visit: &mut Visit) -> Result<(), Refusal> {
        let written = directive::header_name(line.iter().map(|word| word.text.as_str()));
        let computed = || {
            let written = self.unit.tokens_of_words(line, &scope.presence, self.place(scope));
            let tokens = Expander::for_code(&self.unit).expand(written).ok()?;
            directive::header_name(tokens.iter().map(|token| token.text.as_str()))
        };
        let (Some(first), Some(last)) = (line.first(), line.last()) else { return Ok(()) };
        let is_computed = written.is_none();
        let (name, is_quoted) = written.or_else(computed).unwrap_or_else(|| (format!("{}.h", first.text), true));
        let find = |is_quoted: bool| self.headers.find(&name, is_quoted, &visit.source.path);
        // A macro that we cannot see may stand in a computed name, so its absence is told as that of the project's own.
        let found = find(is_quoted).or_else(|| is_computed.then(|| find(true)).flatten());
        if found.is_none() {
            self.note_unread(&name, scope);
        }
        self.unit.libraries.note_include(&name, found.is_some());
        let (span, presence) = (first.span.start..last.span.end, scope.presence.clone());
        if let Some(header) = &found
            && let Some(inner) = self.scope_for(header, scope)
        {
            self.enter(header.clone(), inner, visit.trail.then(&visit.source, span.clone(), at))?;
        }
        let read = found.and_then(|header| Some(self.readings.get(header.path.as_os_str())?.visit));
        if read.is_none() {
            let included = self.unit.unread_includes.entry(name.clone()).or_insert_with(|| presence.clone());
            *included = included.or(&presence);
        }
        visit.includes.push(Include { name, span, presence, is_read: read.is_some(), visit: read });
        Ok(())
    }

    fn note_unread(&mut self, name: &str, scope: &Scope) {
        if super::is_standard_header(name) {
            return;
        }
        if !super::is_header_without_cuda(name) {
            self.unit.unread.add(ToolkitHeader::named(name), self.place(scope), &self.unit.branches);
        }
        if !Library::ALL.iter().any(|library| library.has_header(name)) {
            self.unit.foreign_header_from.get_or_insert(self.time);
        }
    }
}

impl OpenConditional {
    fn end_arm(&mut self, offset: usize) {
        if let Some(arm) = self.arms.last_mut() {
            arm.body.end = offset;
        }
    }
}
