//! The device features that a sighting stands for, and the cells that lack them.

use cuda_lsp_model::device::{self, DeviceFeature};
use cuda_lsp_model::{Certainty, Span};
use cuda_lsp_syntax::cuda::{Code, InlineAsm};

use crate::entities::{Argument, Type};
use crate::feature::Feature;
use crate::lack::Lack;
use crate::program::{Program, Site};
use crate::sighting::{OutsideName, Sighting, Subject, TypeUse};
use crate::toolkit;

/// One feature at a sighted place.
pub(crate) struct Needed {
    pub feature: Feature,
    pub span: Span,
    /// Within the cells that have its tokens.
    pub lack: Lack,
}

pub(crate) fn needed_at(program: &Program, sighting: &Sighting) -> Vec<Needed> {
    let Site { excerpt, token } = &sighting.site;
    match &sighting.subject {
        Subject::Asm => {
            let Some(asm) = InlineAsm::at(&excerpt.code, *token) else { return Vec::new() };
            let needed = asm.uses.iter().filter_map(|one| {
                let found = program.lacks.instruction(&one.mnemonic, one.operands)?;
                let unbuilt = found.unbuilt.and(&asm.presence(&excerpt.code, &one.part));
                Some(Needed {
                    feature: Feature::Instruction(one.mnemonic.clone(), found.support),
                    span: asm.span(&excerpt.code, &one.part),
                    lack: Lack { unbuilt, undeclared: program.unit.matrix.nowhere() },
                })
            });
            needed.collect()
        }
        // The fragment has a finding of its own, which says more.
        Subject::Outside(_) if is_part_of_fragment(&excerpt.code, *token) => Vec::new(),
        Subject::Outside(outside) => builtin(program, outside, &sighting.site).into_iter().collect(),
        _ => Vec::new(),
    }
}

/// Whether the token is the namespace or the element type in `wmma::fragment<…>`.
fn is_part_of_fragment(code: &Code, token: usize) -> bool {
    const LONGEST_ARGUMENTS: usize = 32;
    if !toolkit::is_fragment_precision(code.text(token)) {
        return code.text(token + 1) == "::" && code.text(token + 2) == "fragment";
    }
    let opening = (0..token).rev().take(LONGEST_ARGUMENTS).find(|at| matches!(code.text(*at), "<" | ";"));
    opening.is_some_and(|at| code.before(at) == "fragment")
}

fn builtin(program: &Program, outside: &OutsideName, site: &Site) -> Option<Needed> {
    let all = device::overloads(&outside.name);
    let chosen = overloads_meant(program, all, outside);
    chosen.first()?;
    let token = &site.excerpt.code.tokens[site.token];
    // Frameworks add the missing overloads, in headers that we have not read.
    let is_in_doubt = chosen.len() < all.len() && outside.arguments.is_some() && program.unit.has_foreign_headers();
    let present = token.presence.at_most(if is_in_doubt { Certainty::Maybe } else { Certainty::Yes });
    let mut lack = program.lacks.overloads(&chosen);
    if !outside.usage.needs_definition() {
        lack = of_named_fragment(outside, lack);
    }
    let Lack { unbuilt, undeclared } = lack;
    let lack = Lack { unbuilt: unbuilt.and(&present), undeclared: undeclared.and(&present) };
    Some(Needed { feature: Feature::Builtin(chosen), span: token.span(), lack })
}

/// Without an object, a fragment certainly fails only where its element type is missing too.
fn of_named_fragment(fragment: &OutsideName, of_object: Lack) -> Lack {
    let is_precision =
        |one: &Argument| matches!(one, Argument::Type(Type::Toolkit(name)) if toolkit::is_fragment_precision(name));
    if fragment.template_arguments.iter().any(is_precision) {
        return of_object;
    }
    let most = if fragment.usage == TypeUse::Alias { Certainty::No } else { Certainty::Maybe };
    Lack { unbuilt: of_object.unbuilt.at_most(most), undeclared: of_object.undeclared.at_most(most) }
}

fn overloads_meant(
    program: &Program,
    all: &'static [DeviceFeature],
    outside: &OutsideName,
) -> Vec<&'static DeviceFeature> {
    let is_type = |written: &str, of: &Type| {
        let written = toolkit::written_type(program.unit.index, written);
        let named = |of: &Type| of.pointee().unwrap_or(of).bare().clone();
        written.pointee().is_some() == of.pointee().is_some() && named(&written).is_same(&named(of)) == Some(true)
    };
    let mut chosen: Vec<&DeviceFeature> = all.iter().collect();
    let arguments = outside.arguments.as_deref().unwrap_or_default();
    if outside.name.starts_with("operator") {
        chosen.retain(|one| {
            one.parameters.len() == arguments.len()
                && one.parameters.iter().zip(arguments).all(|(written, given)| is_type(written, &given.of))
        });
        return chosen;
    }
    let mut narrow = |position: usize, agrees: &dyn Fn(&str) -> bool| {
        let agrees = |one: &&DeviceFeature| one.parameters.get(position).is_some_and(|written| agrees(written));
        if chosen.iter().any(agrees) {
            chosen.retain(agrees);
        }
    };
    for (position, argument) in outside.template_arguments.iter().enumerate().filter(|_| outside.arguments.is_none()) {
        match argument {
            Argument::Value(operand) => narrow(position, &|written| {
                written.parse().ok().is_some_and(|number| operand.value.number() == Some(number))
            }),
            Argument::Type(of) => narrow(position, &|written| of.is_toolkit(written) || is_type(written, of)),
            Argument::Unknown => {}
        }
    }
    // Numbers convert freely, so only a pointer or one of the toolkit's types picks an overload.
    for (position, argument) in arguments.iter().enumerate().filter(|(_, argument)| argument.of.number().is_none()) {
        narrow(position, &|written| is_type(written, &argument.of));
    }
    chosen
}
