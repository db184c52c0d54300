//! Which compiled kernels a name in the source stands for.

use cuda_lsp_model::Compiled;
use cuda_lsp_semantics::{Argument, Callee, Candidate};

use super::names::{NameParts, members};

/// A demangled template argument: `4`, `true`, `(unsigned int)4` or a type.
fn template_argument(text: &str) -> Argument {
    let uncast = text.strip_prefix('(').and_then(|rest| rest.split_once(')')).map_or(text, |(_, value)| value);
    match uncast {
        "true" => Argument::Number(1),
        "false" => Argument::Number(0),
        _ => uncast.parse().map_or_else(|_| Argument::of_type(text), Argument::Number),
    }
}

fn may_be(candidate: &Candidate, name: &NameParts, compiled: &Compiled) -> bool {
    let files = candidate.defined_in.as_ref().zip(compiled.place.as_ref());
    if files.is_some_and(|(file, place)| *file != place.path) {
        return false;
    }
    // An `extern "C"` name shows neither namespaces nor parameters.
    let Some(parameters) = name.parameters else { return true };
    let parameters: Vec<Argument> = members(parameters).into_iter().map(Argument::of_type).collect();
    candidate.qualified_name == name.qualified()
        && candidate
            .parameters
            .as_ref()
            .is_none_or(|own| own.len() == parameters.len() && Argument::agree(own, &parameters))
}

pub trait MatchesCompiled {
    /// Whether one of its candidates may be the kernel, or the template, that `compiled` was made from.
    fn may_be_source_of(&self, name: &NameParts, compiled: &Compiled) -> bool;

    /// Whether it may stand for this very instantiation.
    fn may_mean(&self, name: &NameParts, compiled: &Compiled) -> bool;
}

impl MatchesCompiled for Callee {
    fn may_be_source_of(&self, name: &NameParts, compiled: &Compiled) -> bool {
        compiled.is_kernel
            && self.name == name.base
            && self.candidates.iter().any(|candidate| may_be(candidate, name, compiled))
    }

    fn may_mean(&self, name: &NameParts, compiled: &Compiled) -> bool {
        if !self.may_be_source_of(name, compiled) {
            return false;
        }
        match (&self.template_arguments, name.template_arguments) {
            (Some(written), Some(actual)) => {
                Argument::agree(written, &members(actual).into_iter().map(template_argument).collect::<Vec<_>>())
            }
            (Some(_), None) => false,
            (None, _) => true,
        }
    }
}
