//! Which compiled kernels a name in the source stands for.

use cuda_lsp_model::Compiled;

use super::names::{NameParts, members};
use super::records::{Argument, Callee, Candidate};

/// A demangled template argument: `4`, `true`, `(unsigned int)4` or a type.
fn template_argument(text: &str) -> Argument {
    let uncast = text.strip_prefix('(').and_then(|rest| rest.split_once(')')).map_or(text, |(_, value)| value);
    match uncast {
        "true" => Argument::Number(1),
        "false" => Argument::Number(0),
        _ => uncast.parse().map_or_else(|_| Argument::of_type(text), Argument::Number),
    }
}

/// Whether no pair of them is known to differ.
fn agree(some: &[Argument], others: &[Argument]) -> bool {
    some.iter().zip(others).all(|(one, other)| one.may_equal(other))
}

impl Candidate {
    fn may_be(&self, name: &NameParts, compiled: &Compiled) -> bool {
        let files = self.defined_in.as_ref().zip(compiled.place.as_ref());
        if files.is_some_and(|(file, place)| *file != place.path) {
            return false;
        }
        // An `extern "C"` name shows neither namespaces nor parameters.
        let Some(parameters) = name.parameters else { return true };
        let parameters: Vec<Argument> = members(parameters).into_iter().map(Argument::of_type).collect();
        self.qualified_name == name.qualified()
            && self.parameters.as_ref().is_none_or(|own| own.len() == parameters.len() && agree(own, &parameters))
    }
}

impl Callee {
    /// Whether one of its candidates may be the kernel, or the template, that `compiled` was made from.
    pub fn may_be_source_of(&self, name: &NameParts, compiled: &Compiled) -> bool {
        compiled.is_kernel
            && self.name == name.base
            && self.candidates.iter().any(|candidate| candidate.may_be(name, compiled))
    }

    /// Whether it may stand for this very instantiation.
    pub fn may_mean(&self, name: &NameParts, compiled: &Compiled) -> bool {
        if !self.may_be_source_of(name, compiled) {
            return false;
        }
        let parameters = members(name.parameters.unwrap_or("")).into_iter().map(Argument::of_type);
        if !parameters.zip(&self.pointers).all(|(parameter, pointer)| parameter.may_take(pointer)) {
            return false;
        }
        match (&self.template_arguments, name.template_arguments) {
            (Some(written), Some(actual)) => {
                agree(written, &members(actual).into_iter().map(template_argument).collect::<Vec<_>>())
            }
            (Some(_), None) => false,
            (None, _) => true,
        }
    }

    /// Whether this compile defines whatever it may stand for.
    pub fn is_defined_here(&self) -> bool {
        !self.candidates.is_empty() && self.candidates.iter().all(|candidate| candidate.defined_in.is_some())
    }

    /// Whether two names of one file may stand for the same kernel.
    pub fn may_equal(&self, other: &Self) -> bool {
        if self.name.is_empty() || other.name.is_empty() {
            return true;
        }
        let is_unknown = self.candidates.is_empty() || other.candidates.is_empty();
        let arguments = self.template_arguments.as_ref().zip(other.template_arguments.as_ref());
        self.name == other.name
            && (is_unknown || self.candidates.iter().any(|candidate| other.candidates.contains(candidate)))
            && arguments.is_none_or(|(own, others)| agree(own, others))
    }

    /// The most threads that the launch bounds of any candidate allow.
    pub fn most_threads(&self) -> Option<i64> {
        let bounds: Option<Vec<i64>> = self.candidates.iter().map(|candidate| candidate.most_threads).collect();
        bounds?.into_iter().max()
    }
}
