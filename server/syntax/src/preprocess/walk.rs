//! The walk over the directives of a file and its headers.

use std::ffi::OsString;
use std::sync::Arc;

use cuda_lsp_model::api::{ApiIndex, Library};
use cuda_lsp_model::{Certainty, Matrix, Presence, Span};
use rustc_hash::FxHashMap;

use super::branches::{Branch, BranchId, Branches};
use super::directive::{self, Directive, DirectiveKind, Macro};
use super::expand::Expander;
use super::macros::Meaning;
use super::memo::digest;
use super::unit::Segment;
use super::{Arm, Conditional, Headers, Include, Language, Options, Place, RuledOut, Token, Unit, Visit, Word};
use crate::Source;
use crate::limits::{self, Refusal};

/// A guarded header is read again where its earlier readings were conditional, but only so often.
const MOST_READINGS_OF_GUARDED: usize = 4;

#[derive(Default)]
struct Readings {
    visit: usize,
    branches: Vec<BranchId>,
}

struct Walk<'a, 'h> {
    unit: Unit<'a>,
    headers: &'h dyn Headers,
    readings: FxHashMap<OsString, Readings>,
    open_files: Vec<Arc<Source>>,
    pushed: FxHashMap<smol_str::SmolStr, Vec<Meaning>>,
    time: u32,
    inclusions: usize,
}

/// Where the walk stands in one file.
#[derive(Clone)]
struct Scope {
    branch: BranchId,
    presence: Presence,
}

struct OpenConditional {
    outer: Scope,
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
        // Nothing is known of what is included before a header that is read by itself.
        let extension = source.path.extension().map(|extension| extension.to_string_lossy().to_lowercase());
        let from_start = (!matches!(extension.as_deref(), Some("cu" | "c" | "cc" | "cpp" | "cxx"))).then_some(0);
        let mut unit = Unit {
            matrix,
            index,
            options,
            visits: Vec::new(),
            viable: everywhere.clone(),
            macros: Default::default(),
            conditions: Default::default(),
            branches: Branches::new(everywhere.clone()),
            everywhere,
            libraries: 0,
            identity: digest((matrix, options.language, options.lists_every_define, index.releases())),
            runtime_header_from: from_start,
            driver_header_from: from_start,
            foreign_header_from: from_start,
        };
        for define in &options.defines {
            let (name, value) = define.split_once('=').unwrap_or((define, "1"));
            if let Some(definition) = Macro::parse(directive::words(&format!("{name} {value}"))) {
                unit.macros.record(
                    &definition.name.clone(),
                    Place::default(),
                    Meaning::Defined(definition.into()),
                    &unit.branches,
                );
            }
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
            time: 0,
            inclusions: 0,
        };
        walk.enter(source, Scope { branch: 0, presence })?;
        Ok(walk.unit)
    }
}

impl Walk<'_, '_> {
    fn place(&self, scope: &Scope) -> Place {
        Place { time: self.time, branch: scope.branch }
    }

    fn has_read(&self, source: &Arc<Source>, scope: &Scope) -> bool {
        let Some(readings) = self.readings.get(source.path.as_os_str()) else { return false };
        if !source.directives().is_read_once {
            return self.open_files.iter().filter(|open| open.path == source.path).count() > 1;
        }
        let mut unread = scope.presence.clone();
        for &branch in &readings.branches {
            let Some(seen) = self.unit.branches.seen_from(branch, scope.branch) else { return true };
            unread = unread.and_not(&seen);
        }
        !unread.is_possible() || readings.branches.len() >= MOST_READINGS_OF_GUARDED
    }

    fn enter(&mut self, source: Arc<Source>, scope: Scope) -> Result<(), Refusal> {
        self.inclusions += 1;
        if source.text.len() > limits::CUDA_FILE_BYTES {
            return Err(Refusal::Size(limits::CUDA_FILE_BYTES));
        } else if self.open_files.len() > limits::NESTING {
            return Err(Refusal::Nesting("includes"));
        } else if self.inclusions > limits::INCLUSIONS {
            return Err(Refusal::Inclusions);
        }
        let empty = |presence: Presence| Visit {
            source: source.clone(),
            presence,
            conditionals: Vec::new(),
            includes: Vec::new(),
            ruled_out: Vec::new(),
            segments: Vec::new(),
        };
        let readings = self.readings.entry(source.path.clone().into()).or_insert_with(|| {
            self.unit.visits.push(empty(self.unit.matrix.nowhere()));
            Readings { visit: self.unit.visits.len() - 1, branches: Vec::new() }
        });
        readings.branches.push(scope.branch);
        let slot = readings.visit;
        let mut visit = empty(scope.presence.clone());
        self.open_files.push(source.clone());
        let forced = if self.inclusions == 1 { &self.unit.options.pre_include[..] } else { &[] };
        for name in forced {
            match self.headers.find(name, true, &source.path) {
                Some(header) => self.enter(header, scope.clone())?,
                None => self.note_unread(name),
            }
        }
        self.walk(&source, scope, &mut visit)?;
        self.open_files.pop();
        let width = |visit: &Visit| visit.presence.cells().iter().map(|cell| *cell as usize).sum::<usize>();
        if width(&visit) > width(&self.unit.visits[slot]) || self.open_files.is_empty() {
            self.unit.visits[slot] = visit;
        }
        Ok(())
    }

    fn walk(&mut self, source: &Source, mut scope: Scope, visit: &mut Visit) -> Result<(), Refusal> {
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
                    let mut conditional =
                        OpenConditional { outer: scope, id, opened: self.time, rest, arms: Vec::new(), live_arms: 0 };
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
                    self.obey(directive, source, &open[open.len() - 1].outer, visit)?;
                }
                _ => self.obey(directive, source, &scope, visit)?,
            }
        }
        self.add_code(visit, code_from..source.text.len(), &scope);
        Ok(())
    }

    fn add_code(&self, visit: &mut Visit, span: Span, scope: &Scope) {
        visit.segments.push(Segment { span, presence: scope.presence.clone(), place: self.place(scope) });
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
                let holds = self.unit.evaluate_once(memo, condition, place);
                let is_default = |name: &smol_str::SmolStr| {
                    !self.unit.macros.is_mentioned(name)
                        && directive::defines(directive::arm_of(&directives.list, at), name)
                };
                match directive::tested_as_undefined(condition).is_some_and(is_default) {
                    true => holds.map(|cell| if cell == Certainty::Maybe { Certainty::Likely } else { cell }),
                    false => holds,
                }
            }
            _ => self.unit.everywhere.clone(),
        };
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
        Scope { branch, presence }
    }

    fn obey(
        &mut self,
        directive: &Directive,
        source: &Source,
        scope: &Scope,
        visit: &mut Visit,
    ) -> Result<(), Refusal> {
        let place = self.place(scope);
        if let DirectiveKind::Define(definition) = &directive.kind {
            self.unit.macros.own(&definition.name, self.time);
        }
        if scope.presence.best() == Certainty::No {
            return Ok(());
        }
        match &directive.kind {
            DirectiveKind::Define(found) => {
                self.unit.macros.record(&found.name, place, Meaning::Defined(found.clone()), &self.unit.branches)
            }
            DirectiveKind::Undef(name) => self.unit.macros.record(name, place, Meaning::Undefined, &self.unit.branches),
            DirectiveKind::Include(line) if scope.presence.is_possible() => self.include(line, source, scope, visit)?,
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
            DirectiveKind::Error => self.rule_out(scope.presence.clone(), &directive.span, visit),
            DirectiveKind::StaticAssert(test) => {
                let fails = scope.presence.and_not(&self.unit.evaluate_once(&directive.memo, test, place));
                // One that fails everywhere stands in a template that is not meant to be instantiated.
                if fails != visit.presence {
                    self.rule_out(fails, &directive.span, visit);
                }
            }
            _ => {}
        }
        Ok(())
    }

    /// A build needs its host pass and at least one device pass.
    fn rule_out(&mut self, reached: Presence, span: &Span, visit: &mut Visit) {
        let matrix = self.unit.matrix;
        let failing = matrix.cells_at(&reached, Certainty::Likely);
        if failing.is_empty() {
            return;
        }
        let cells = matrix.presence(|cell| {
            let mut device =
                matrix.cells().iter().filter(|other| other.release == cell.release && other.arch.is_some());
            let has_no_device = device.clone().next().is_some() && device.all(|other| failing.contains(other));
            has_no_device
                || failing.iter().any(|out| out.release == cell.release && (out.arch.is_none() || *out == cell))
        });
        self.unit.viable = self.unit.viable.and_not(&cells);
        visit.ruled_out.push(RuledOut { span: span.clone(), cells });
    }

    fn include(&mut self, line: &[Word], source: &Source, scope: &Scope, visit: &mut Visit) -> Result<(), Refusal> {
        let written = directive::header_name(line.iter().map(|word| word.text.as_str()));
        let computed = || {
            let token =
                |word: &Word| Token::new(word.kind, &word.text, word.span.clone(), &scope.presence, self.place(scope));
            let tokens = Expander::for_code(&self.unit).expand(line.iter().map(token).collect()).ok()?;
            directive::header_name(tokens.iter().map(|token| token.text.as_str()))
        };
        let (Some(first), Some(last)) = (line.first(), line.last()) else { return Ok(()) };
        let (name, is_quoted) = written.or_else(computed).unwrap_or_else(|| (format!("{}.h", first.text), true));
        let found = self.headers.find(&name, is_quoted, &source.path);
        if found.is_none() {
            self.note_unread(&name);
        }
        if found.is_none() || !name.contains('/') {
            let libraries = Library::ALL.iter().filter(|library| library.has_header(&name));
            libraries.for_each(|library| self.unit.libraries |= 1 << *library as u32);
        }
        let (span, presence) = (first.span.start..last.span.end, scope.presence.clone());
        visit.includes.push(Include { name, span, presence, is_read: found.is_some() });
        match found {
            Some(header) if !self.has_read(&header, scope) => self.enter(header, scope.clone()),
            _ => Ok(()),
        }
    }

    fn note_unread(&mut self, name: &str) {
        if super::is_standard_header(name) {
            return;
        }
        self.unit.runtime_header_from.get_or_insert(self.time);
        if !matches!(name, "cuda_runtime.h" | "cuda_runtime_api.h" | "device_launch_parameters.h" | "cuda_fp16.h") {
            self.unit.driver_header_from.get_or_insert(self.time);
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
