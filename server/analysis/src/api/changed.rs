//! `api-changed`: a call that fits a function's signature in some releases and not in others.

use cuda_lsp_model::api::{ApiIndex, Entry, Parameter, Shape, Signature};
use cuda_lsp_model::{Finding, Release, Rule, Severity, words};
use cuda_lsp_syntax::cuda::{Tokens, Type};
use cuda_lsp_syntax::preprocess::Language;

use super::fixes::{Names, with_rewrite};
use super::uses::has_several_signatures;
use super::{ApiUse, Context, with_advice};
use crate::facts::Facts;
use crate::severity::failure;

/// Kinds of value that do not convert into each other.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Class {
    Number,
    /// A number and a pointer alike.
    Zero,
    Record,
    /// To a number, to one of the API's structures or handles, or to something else.
    Pointer(Option<Pointee>),
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Pointee {
    Number,
    Object,
}

fn class_of(index: &ApiIndex, of: &Type) -> Option<Class> {
    if of.indirections > 0 {
        let pointee = class_of(index, &Type { indirections: 0, ..of.clone() });
        return Some(Class::Pointer(
            pointee.map(|class| if class == Class::Number { Pointee::Number } else { Pointee::Object }),
        ));
    }
    match index.get(&of.name).and_then(Entry::shape) {
        Some(Shape::Record(_)) => Some(Class::Record),
        Some(Shape::Pointer) => Some(Class::Pointer(None)),
        Some(Shape::Enum | Shape::Number) => Some(Class::Number),
        None => of.is_number().then_some(Class::Number),
    }
}

fn fits(index: &ApiIndex, signature: &Signature, arguments: &[Option<Class>], is_cxx: bool) -> bool {
    let converts = |(parameter, argument): (&Parameter, &Option<Class>)| {
        let written = parameter.type_name.trim_start_matches("const ").trim_start_matches("struct ");
        let name = written.split(['*', '[']).next().unwrap_or("").trim().to_owned();
        match (*argument, class_of(index, &Type { indirections: written.contains(['*', '[']).into(), name })) {
            (None, _) | (_, None) => true,
            // A `dim3` is made from a number.
            (Some(Class::Number | Class::Zero), Some(Class::Record)) => written.contains("dim3"),
            (Some(given), Some(wanted)) if given == Class::Record || wanted == Class::Record => given == wanted,
            (Some(Class::Zero), _) => true,
            // C only warns of the rest.
            _ if !is_cxx => true,
            (Some(Class::Pointer(given)), Some(Class::Pointer(wanted))) => {
                given.zip(wanted).is_none_or(|(a, b)| a == b)
            }
            (given, wanted) => given == wanted,
        }
    };
    signature.takes(arguments.len()) && signature.parameters.iter().zip(arguments).all(converts)
}

/// The releases whose signatures a call does not fit. `None` unless it fits some other.
pub(crate) fn misfits(facts: &Facts, usage: &ApiUse) -> Option<Vec<Release>> {
    let (program, entry) = (&facts.program, &usage.entry);
    let (code, index) = (&program.code, program.unit.index);
    if !has_several_signatures(entry) {
        return None;
    }
    let call = code.call(usage.token)?;
    if !code.is_uniform(code.inside(call.open), usage.token) || code.has(code.inside(call.open), "...") {
        return None;
    }
    let is_zero = |at: &Tokens| program.constant(code, at.clone()) == Some(0);
    let class = |at: &Tokens| match class_of(index, &program.type_of(code, at.clone())?)? {
        Class::Number if is_zero(at) => Some(Class::Zero),
        class => Some(class).filter(|_| !is_zero(at)),
    };
    let classes: Vec<_> = call.arguments.iter().map(class).collect();
    let is_cxx = program.unit.options.language != Language::C;
    let is_alike = |a: &Release, b: &Release| entry.signature_text(*a, is_cxx) == entry.signature_text(*b, is_cxx);
    let mut verdicts: Vec<(Release, bool)> = Vec::new();
    for alike in index.releases_from_headers().chunk_by(is_alike) {
        let signatures = entry.signatures_at(alike[0], is_cxx);
        let is_fit = signatures.iter().any(|signature| fits(index, signature, &classes, is_cxx));
        verdicts.extend(alike.iter().filter(|_| !signatures.is_empty()).map(|release| (*release, is_fit)));
    }
    // A call that fits no release is a plain mistake, or one that we misread. The compiler will say.
    verdicts
        .iter()
        .any(|(_, fits)| *fits)
        .then(|| verdicts.iter().filter(|(_, fits)| !fits).map(|(release, _)| *release).collect())
}

pub(super) fn check(context: &Context, names: &Names, usage: &ApiUse) -> Option<Finding> {
    let (matrix, entry) = (context.facts.matrix, &usage.entry);
    let is_cxx = context.facts.program.unit.options.language != Language::C;
    let failing = misfits(context.facts, usage)?;
    let misfits = |release: Release| failing.contains(&release);
    let (release, severity, releases) =
        match failure(matrix, &matrix.narrow(&usage.presence, |cell| misfits(cell.release)), matrix.releases_guessed) {
            Some(failure) => (failure.cells.last()?.release, failure.severity, matrix.releases_text(&failure.cells)),
            None => context
                .breaks_later(usage, misfits)
                .map(|release| (release, Severity::Warning, format!("{release} and newer")))?,
        };
    let forms = words::or(
        entry.signatures_at(release, is_cxx).iter().map(|signature| format!("`{}`", signature.parameter_text())),
    );
    let (named, target) = (context.named(usage), matrix.target_text());
    let sentence = format!("This call does not fit {named} in CUDA {releases} ({target}). There it takes {forms}.");
    let read = context.facts.program.unit.index.releases_from_headers().iter().copied();
    let changed_in = read.rev().take_while(|release| misfits(*release)).last();
    let finding = Finding::new(Rule::ApiChanged, severity, usage.span.clone(), with_advice(sentence, entry));
    Some(match changed_in.filter(|changed| *changed <= release) {
        Some(changed) => with_rewrite(finding, context, names, usage, changed),
        None => finding,
    })
}

#[cfg(test)]
mod tests {
    use crate::testing::check_marked;

    #[test]
    fn a_call_is_held_against_each_releases_signatures() {
        check_marked(
            "12.9..13.0 sm_80",
            r"
            void f(void *p, int device, cudaMemLocation where, cudaStream_t s, cudaGraphExec_t *e, cudaGraph_t g) {
              cudaMemPrefetchAsync(p, 1, device, s);
            //^^^^^^^^^^^^^^^^^^^^ error: api-changed
              cudaMemPrefetchAsync(p, 1, where, 0, s);
              cudaGraphInstantiate(e, g, 0, 0, 0);
              size_t count; cudaStreamGetCaptureInfo(s, 0, 0, 0, 0, &count); cudaStreamGetCaptureInfo(s, 0, 0, 0, 0, 0);
              //            ^^^^^^^^^^^^^^^^^^^^^^^^ error: api-changed
              cudaMemAdvise(p, 1, cudaMemAdviseSetReadMostly, unknown());
              cudaMemAdvise(0, 1, cudaMemAdviseSetReadMostly, 0);
            //^^^^^^^^^^^^^ error: api-changed
            }",
        );
    }
}
