//! A file's kernels, its launches, and the other places that name a kernel.

use std::collections::BTreeMap;

use cuda_lsp_model::{Certainty, Matrix};
use cuda_lsp_syntax::Lexer;
use cuda_lsp_syntax::cuda::ItemKind;
use rustc_hash::FxHashSet;

use crate::callers::Callers;
use crate::entities::{self, Type};
use crate::gpu_guards::{guard, reached};
use crate::kernel_records::{Argument, BoundsSite, Callee, Candidate, FunctionSite, LaunchSite, Mention, MentionKind};
use crate::numbers::Number;
use crate::program::{ItemRef, Program};
use crate::relevance::Relevance;
use crate::sighting::{Launched, NamedKernel, Subject};
use crate::survey::{Survey, Tally};
use crate::values::Value;

fn type_argument(of: &Type) -> Argument {
    match of.decayed() {
        Type::Pointer(pointee) => match type_argument(&pointee) {
            Argument::Type(name) => Argument::Type(name + "*"),
            _ => Argument::Unknown,
        },
        Type::Number(Number::Float) => Argument::of_type("float"),
        Type::Number(Number::Double) => Argument::of_type("double"),
        Type::Number(Number::Int) => Argument::of_type("int"),
        Type::Number(Number::UnsignedInt) => Argument::of_type("unsigned int"),
        Type::Number(Number::Char) => Argument::of_type("char"),
        Type::Number(Number::Bool) => Argument::of_type("bool"),
        Type::Toolkit(name) => Argument::of_type(&name),
        _ => Argument::Unknown,
    }
}

fn template_argument(argument: &entities::Argument) -> Argument {
    match argument {
        entities::Argument::Value(operand) => certain(&operand.value).map_or(Argument::Unknown, Argument::Number),
        other => type_argument(&other.as_type()),
    }
}

fn certain(value: &Value) -> Option<i64> {
    value.number()?.try_into().ok()
}

/// Also a number that rests on a default of the code's own.
pub(crate) fn likely(value: &Value) -> Option<i64> {
    if let Value::Integer(integer) = value { integer.number.try_into().ok() } else { None }
}

fn callee(program: &Program, name: &str, kernels: &[NamedKernel]) -> Callee {
    let Some(first) = kernels.first() else { return Callee { name: name.to_owned(), ..Callee::default() } };
    let name = first.declared.declaration().name().map_or("", |name| &name.text);
    let candidate = |kernel: &NamedKernel| {
        let namespaces = kernel.declared.item.item().namespace.iter().map(|part| part.name.as_str());
        let has_pack =
            kernel.declared.function().is_some_and(|function| function.parameters.iter().any(|one| one.is_pack));
        Candidate {
            qualified_name: namespaces.filter(|part| !part.is_empty()).chain([name]).collect::<Vec<_>>().join("::"),
            parameters: (!has_pack).then(|| kernel.parameters.iter().map(type_argument).collect()),
            defined_in: kernel.definition.as_ref().map(|item| program.source_of(&item.excerpt).path.clone()),
            most_threads: likely(&kernel.most_threads),
        }
    };
    let is_one_template = kernels.len() == 1 && !first.template_arguments.is_empty();
    Callee {
        name: name.to_owned(),
        candidates: kernels.iter().map(candidate).collect(),
        template_arguments: is_one_template.then(|| first.template_arguments.iter().map(template_argument).collect()),
    }
}

/// One record for each way in which a launch is made, since cells, instantiations and a loop's turns may differ.
pub(crate) fn launches(program: &Program, survey: &Survey) -> Vec<LaunchSite> {
    let code = program.code();
    let mut by_token: BTreeMap<usize, Vec<(LaunchSite, Tally)>> = BTreeMap::new();
    for (run, sighting) in survey.sightings().filter(|(run, _)| !(run.is_generic && survey.is_superseded(run))) {
        let Subject::Launch(launched) = &sighting.subject else { continue };
        let token = &code.tokens[sighting.site.token];
        let Launched { grid, block, shared, .. } = launched;
        let site = LaunchSite {
            callee: callee(program, &launched.name, &launched.kernels),
            unit: program.unit.visits[0].source.path.clone(),
            span: token.span(),
            presence: program.unit.matrix.nowhere(),
            guard: guard(program, run, sighting),
            is_cooperative: launched.is_cooperative,
            grid: grid.each_ref().map(likely),
            block: block.each_ref().map(likely),
            shared: likely(shared),
            arguments: launched.arguments.iter().map(likely).collect(),
            opt_in: None,
        };
        let bounds = launched.kernels.iter().map(|kernel| &kernel.most_threads);
        let rests_on_default =
            grid.iter().chain(block).chain([shared]).chain(bounds).any(|value| likely(value) != certain(value));
        let reached =
            reached(program, run, sighting).min(if rests_on_default { Certainty::Likely } else { Certainty::Yes });
        let ways = by_token.entry(sighting.site.token).or_default();
        let position = ways.iter().position(|(known, _)| *known == site).unwrap_or(ways.len());
        if position == ways.len() {
            ways.push((site, Tally::new(program)));
        }
        ways[position].1.raise(run, |cell| token.presence.cells()[cell].min(reached));
    }
    let (mut sites, mut callers) = (Vec::new(), Callers::new(program));
    for (token, ways) in by_token {
        let ways = ways.into_iter().map(|(site, tally)| LaunchSite { presence: tally.presence(), ..site });
        let mut ways: Vec<LaunchSite> = ways.filter(|site| site.presence.is_possible()).collect();
        take_bounds_of_device(program.unit.matrix, &mut ways);
        for site in ways.iter_mut().filter(|site| site.is_unusual()) {
            let way_in = callers.way_to(token);
            (site.presence, site.guard) = (site.presence.at_most(way_in.reached), site.guard.max(way_in.guard));
        }
        sites.append(&mut ways);
    }
    add_opt_ins(program, &mut sites);
    sites
}

/// The host pass makes a launch, but the bounds that hold are those of the device passes, which `__CUDA_ARCH__` may set
/// otherwise. Where these differ, the host's way gets the widest, and the others stay as ways of their own.
fn take_bounds_of_device(matrix: &Matrix, ways: &mut Vec<LaunchSite>) {
    if ways.iter().all(|way| way.callee.most_threads() == ways[0].callee.most_threads()) {
        return;
    }
    let of_pass = |is_device: bool| -> Vec<LaunchSite> {
        let narrowed = |way: &LaunchSite| LaunchSite {
            presence: matrix.narrow(&way.presence, |cell| cell.arch.is_some() == is_device),
            ..way.clone()
        };
        ways.iter().map(narrowed).filter(|way| way.presence.is_possible()).collect()
    };
    let (mut of_host, of_device) = (of_pass(false), of_pass(true));
    for way in &mut of_host {
        let same_kernel = of_device.iter().filter(|other| other.callee.may_equal(&way.callee));
        let bounds: Option<Vec<i64>> = same_kernel.map(|other| other.callee.most_threads()).collect();
        let widest = bounds.and_then(|bounds| bounds.into_iter().max());
        way.callee.candidates.iter_mut().for_each(|candidate| candidate.most_threads = widest);
    }
    *ways = [of_host, of_device].concat();
}

fn add_opt_ins(program: &Program, sites: &mut [LaunchSite]) {
    let has_shared = |site: &LaunchSite| site.shared.is_some_and(|bytes| bytes > 0);
    let names: FxHashSet<String> =
        sites.iter().filter(|site| has_shared(site)).map(|site| site.callee.name.clone()).collect();
    if names.is_empty() {
        return;
    }
    let survey = Survey::of(
        program,
        &Relevance::of_names(program, |word| word == "cudaFuncSetAttribute" || names.contains(word)),
    );
    for (_, sighting) in survey.sightings() {
        let Subject::OptIn { kernels, bytes } = &sighting.subject else { continue };
        let (opted, bytes) = (callee(program, "", kernels), certain(bytes).unwrap_or(i64::MAX));
        for site in sites.iter_mut().filter(|site| has_shared(site) && opted.may_equal(&site.callee)) {
            site.opt_in = site.opt_in.max(Some(bytes));
        }
    }
}

/// Where the file names a kernel called `name` in a way that bears on its launch bounds, other than to launch it.
pub(crate) fn mentions(program: &Program, name: &str) -> Vec<Mention> {
    let code = program.code();
    let survey = Survey::of(program, &Relevance::of_names(program, |word| word == name));
    let (mut found, mut explained) = (Vec::new(), FxHashSet::default());
    let mut add = |token: usize, kernels: &[NamedKernel], kind: MentionKind| {
        found.push(Mention { callee: callee(program, name, kernels), span: code.tokens[token].span(), kind });
    };
    for (_, sighting) in
        survey.sightings().filter(|(_, one)| one.site.excerpt.is_focus() && code.text(one.site.token) == name)
    {
        explained.insert(sighting.site.token);
        match &sighting.subject {
            Subject::KernelAddress(kernels) => add(sighting.site.token, kernels, MentionKind::HandedOn),
            Subject::BoundedDeclaration(kernel) => {
                add(sighting.site.token, std::slice::from_ref(kernel), MentionKind::DeclaredWithBounds)
            }
            _ => {}
        }
    }
    let is_declared = program.items_named(name).is_none_or(|items| !items.is_empty());
    let quoted = format!("\"{name}\"");
    for at in 0..code.tokens.len() {
        let is_unread = is_declared
            && code.text(at) == name
            && !explained.contains(&at)
            && !matches!(code.before(at), "." | "->" | "namespace");
        // The driver API finds an `extern "C"` kernel by its name.
        let is_looked_up = || {
            (at.saturating_sub(24)..at)
                .map(|at| code.text(at))
                .any(|word| word.contains("GetFunction") || word.contains("GetKernel"))
        };
        if is_unread && code.before(at.wrapping_sub(2)) != "using" || code.text(at) == quoted && is_looked_up() {
            add(at, &[], MentionKind::HandedOn);
        }
    }
    found
}

/// The kernels that the file defines.
pub(crate) fn definitions(program: &Program) -> Vec<FunctionSite> {
    let code = program.code();
    let mut sites = Vec::new();
    for kernel in (0..code.outline.items.len()).map(|position| program.focus_item(position)) {
        if kernel.item().kind != ItemKind::Function || !kernel.says("__global__") {
            continue;
        }
        let Some(name) = kernel.item().name_token else { continue };
        sites.push(FunctionSite {
            name: code.text(name).to_owned(),
            span: code.tokens[name].span(),
            bounds: bounds_site(program, &kernel, name),
        });
    }
    sites
}

fn bounds_site(program: &Program, kernel: &ItemRef, name: usize) -> BoundsSite {
    let (code, text) = (kernel.code(), &program.source_of(&kernel.excerpt).text);
    let Some(keyword) = code.find_in_head(kernel.position, "__launch_bounds__").filter(|at| code.text(at + 1) == "(")
    else {
        let token = &code.tokens[name];
        if token.is_from_macro
            || !text[token.span().end..].trim_start().starts_with(['(', '<'])
            || kernel.says("__maxnreg__")
        {
            return BoundsSite::Hidden;
        }
        return BoundsSite::Absent(code.tokens[code.qualified_start(name)].span().start);
    };
    let Some(arguments) = code.arguments(keyword + 1, &|presence| presence.best()) else { return BoundsSite::Hidden };
    // The opening parenthesis, each comma, and the closing one.
    let mut marks = vec![keyword + 1];
    marks.extend(arguments.tree.iter().map(|argument| arguments.token(argument.tokens[1]) + 1));
    if marks.len() < 2 || marks.iter().chain([&keyword]).any(|at| code.tokens[*at].is_from_macro) {
        return BoundsSite::Hidden;
    }
    let mut spans = Vec::new();
    for pair in marks.windows(2) {
        let (start, end) = (code.tokens[pair[0]].span().end, code.tokens[pair[1]].span().start);
        let words: Vec<_> = Lexer::within(text, start.min(end)..end).without_comments().collect();
        match words.first().zip(words.last()) {
            Some((first, last)) if !text[start..end].contains('#') => spans.push(first.span.start..last.span.end),
            _ => return BoundsSite::Hidden,
        }
    }
    BoundsSite::Written {
        whole: code.tokens[keyword].span().start..code.tokens[marks[marks.len() - 1]].span().end,
        arguments: spans,
    }
}
