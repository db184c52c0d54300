//! The device features that a file uses, itself or through its headers, and the cells in which that fails.

use std::collections::BTreeMap;
use std::rc::Rc;

use cuda_lsp_model::{Certainty, Presence, Related, SourceLine, Span, device};
use cuda_lsp_syntax::cuda::InlineAsm;
use cuda_lsp_syntax::preprocess::Language;

use crate::feature::Feature;
use crate::needed::{Needed, needed_at};
use crate::program::{Program, Site};
use crate::sighting::{Call, Side, Sighting};
use crate::survey::{Survey, Tally};

/// A longer chain is shown by its two ends.
const LONGEST_CHAIN: usize = 24;

/// A use of a feature that some cell lacks.
pub struct DeviceUse {
    pub feature: Feature,
    /// The token of the file at which it shows. `None` for an `#include`.
    pub token: Option<usize>,
    pub span: Span,
    /// The header's function through which it is used.
    pub through: Option<String>,
    pub fails: Presence,
    /// A kernel may get here, or the compiler may look the name up. Otherwise nothing in the file uses the function.
    pub is_used: bool,
    /// The calls from the kernel, and the line of the header that has the feature.
    pub chain: Vec<Related>,
}

/// A feature as it is written in the file, whether or not a cell lacks it.
pub struct FeatureMention {
    pub span: Span,
    pub feature: Feature,
}

struct Gathered {
    usage: DeviceUse,
    fails: Tally,
    /// Of the sighting whose chain it has.
    surest: Certainty,
}

pub(crate) fn device_uses(program: &Program, survey: &Survey) -> Vec<DeviceUse> {
    let mut gathered: BTreeMap<(usize, usize, String), Gathered> = BTreeMap::new();
    for (run, sighting) in survey.sightings().filter(|_| program.unit.options.language == Language::Cuda) {
        let is_here = sighting.site.excerpt.is_focus();
        let reached = survey.on_device(run, sighting);
        let looked_up =
            if is_here { sighting.looked_up } else { sighting.looked_up.min(sighting.context.instantiated) };
        // The host compiler never sees the toolkit's device functions, so only a use of the template fails.
        let looked_up = if run.is_generic { looked_up.min(Certainty::Maybe) } else { looked_up };
        // The front end refuses this even in a template that nothing uses.
        let is_annotation = is_here && program.code().text(sighting.site.token) == "__cluster_dims__";
        let looked_up = if is_annotation { Certainty::Yes } else { looked_up };
        for Needed { feature, span, lack } in needed_at(program, sighting) {
            let in_cell = |cell: usize| {
                let fails = lack.unbuilt.cells()[cell].min(reached).max(lack.undeclared.cells()[cell].min(looked_up));
                // What only may fail in a header is said there.
                if is_here || fails == Certainty::Yes { fails } else { Certainty::No }
            };
            let surest = run.cells.iter().map(|cell| in_cell(*cell)).max().unwrap_or(Certainty::No);
            let last_call = calls(sighting).find(|call| call.site.excerpt.is_focus()).filter(|_| !is_here);
            if !surest.is_possible() || !is_here && last_call.is_none() {
                continue;
            }
            let token = last_call.map_or(sighting.site.token, |call| call.site.token);
            let span = last_call.map_or(span, |_| program.code().tokens[token].span());
            // Of all that fails behind one call, the first is enough.
            let key = (span.start, token, if is_here { feature.name() } else { String::new() });
            let entry = gathered.entry(key).or_insert_with(|| {
                let through = last_call.map(|call| call.callee.to_string());
                let fails = program.unit.matrix.nowhere();
                let usage = DeviceUse {
                    feature: feature.clone(),
                    token: Some(token),
                    span,
                    through,
                    fails,
                    is_used: false,
                    chain: Vec::new(),
                };
                Gathered { usage, fails: Tally::new(program), surest: Certainty::No }
            });
            if entry.usage.feature.name() != feature.name() {
                continue;
            }
            entry.fails.raise(run, in_cell);
            let is_named =
                run.cells.iter().any(|cell| lack.undeclared.cells()[*cell].min(looked_up) > Certainty::Maybe);
            entry.usage.is_used |= is_named || sighting.context.side == Side::Kernel && !run.is_generic;
            if surest > entry.surest || surest == entry.surest && entry.usage.chain.is_empty() {
                (entry.surest, entry.usage.chain) = (surest, chain(program, sighting, &feature));
            }
        }
    }
    let in_code = gathered.into_values().map(|one| DeviceUse { fails: one.fails.presence(), ..one.usage });
    included_headers(program).into_iter().chain(in_code).collect()
}

fn included_headers(program: &Program) -> Vec<DeviceUse> {
    let mut uses = Vec::new();
    for include in program.unit.visits[program.focus.visit].includes.iter().filter(|include| !include.is_read) {
        let overloads: Vec<_> = device::overloads(&format!("<{}>", include.name)).iter().collect();
        if !overloads.is_empty() {
            let fails = program.lacks.overloads(&overloads).unbuilt.and(&include.presence).and(&program.unit.viable);
            let (feature, span) = (Feature::Builtin(overloads), include.span.clone());
            uses.push(DeviceUse { feature, token: None, span, through: None, fails, is_used: true, chain: Vec::new() });
        }
    }
    uses
}

/// The last first.
fn calls(sighting: &Sighting) -> impl Iterator<Item = &Rc<Call>> {
    std::iter::successors(sighting.context.call.as_ref(), |call| call.caller.as_ref())
}

fn chain(program: &Program, sighting: &Sighting, feature: &Feature) -> Vec<Related> {
    let related = |site: &Site, message: String| {
        let source = program.source_of(&site.excerpt);
        let line = source.lines().line_of(site.excerpt.code.tokens[site.token].span().start) as u32 + 1;
        Related { place: SourceLine { path: source.path.clone(), line }, message }
    };
    let mut calls: Vec<&Rc<Call>> = calls(sighting).collect();
    calls.reverse();
    if calls.len() > LONGEST_CHAIN {
        calls.drain(LONGEST_CHAIN / 2..calls.len() - LONGEST_CHAIN / 2);
    }
    let mut chain = Vec::new();
    for call in calls {
        let code = &call.site.excerpt.code;
        let caller = code.outline.item_at(call.site.token).and_then(|item| code.outline.items[item].names.last());
        let caller = caller.map_or("This".to_owned(), |name| format!("`{name}`"));
        chain.push(related(
            &call.site,
            match call.callee.as_str() {
                "" => format!("{caller} calls a lambda here."),
                callee if call.is_launch => format!("{caller} instantiates the kernel `{callee}` here."),
                callee => format!("{caller} calls `{callee}` here."),
            },
        ));
    }
    if !sighting.site.excerpt.is_focus() {
        chain.push(related(&sighting.site, format!("`{}` is used here.", feature.name())));
    }
    chain
}

/// For hover, which needs no more than the spelling.
pub(crate) fn feature_mentions(program: &Program) -> Vec<FeatureMention> {
    let code = program.code();
    let mut mentions = Vec::new();
    let is_cuda = program.unit.options.language == Language::Cuda;
    for (at, token) in
        code.tokens.iter().enumerate().filter(|(_, token)| is_cuda && token.is_name() && !token.is_from_macro)
    {
        if let Some(asm) = InlineAsm::at(code, at) {
            for one in &asm.uses {
                let feature = program
                    .lacks
                    .instruction(&one.mnemonic, one.operands)
                    .map(|found| Feature::Instruction(one.mnemonic.clone(), found.support));
                mentions.extend(feature.map(|feature| FeatureMention { span: asm.span(code, &one.part), feature }));
            }
        }
        let is_spelled =
            |name: &&&str| name.contains("::") == (code.before(at) == "::") && !matches!(code.before(at), "." | "->");
        if let Some(name) = device::names_ending_in(&token.text)
            .iter()
            .find(is_spelled)
            .filter(|_| !program.is_declared_in_file(&token.text))
        {
            mentions.push(FeatureMention {
                span: token.span(),
                feature: Feature::Builtin(device::overloads(name).iter().collect()),
            });
        }
    }
    mentions
}
