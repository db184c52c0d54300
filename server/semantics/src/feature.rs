//! An instruction or a built-in of device code, and where it exists.

use std::sync::Arc;

use cuda_lsp_model::device::{self, Availability, DeviceFeature};
use cuda_lsp_model::ptx::Support;
use cuda_lsp_model::{Arch, Certainty, Release, Suffix, toolkits};

#[derive(Clone)]
pub enum Feature {
    Instruction(String, Arc<Support>),
    /// The overloads that a use may mean.
    Builtin(Vec<&'static DeviceFeature>),
}

pub(crate) fn has(availability: Availability, arch: Arch) -> bool {
    availability.declared.contains(arch) && availability.assembled.contains(arch)
}

impl Feature {
    pub fn name(&self) -> String {
        match self {
            Self::Instruction(mnemonic, _) => mnemonic.clone(),
            Self::Builtin(overloads) => match (&overloads[..], device::overloads(overloads[0].name).len()) {
                ([only], 2..) if only.name.ends_with("fragment") => {
                    format!("{}<{}>", only.name, only.parameters.join(", "))
                }
                ([only], 2..) => {
                    format!("{}({})", only.name.trim_start_matches("operator "), only.parameters.join(", "))
                }
                _ => overloads[0].name.to_owned(),
            },
        }
    }

    pub fn works(&self, release: Release, arch: Arch) -> bool {
        match self {
            Self::Instruction(_, support) => support.allows(arch, toolkits::of(release).isa),
            Self::Builtin(overloads) => {
                overloads.iter().any(|one| one.fails(release, |found| !has(found, arch)) == Certainty::No)
            }
        }
    }

    /// With some release.
    pub fn is_on(&self, arch: Arch) -> bool {
        self.first_release(arch).is_some()
    }

    /// For some architecture.
    pub fn is_in(&self, release: Release) -> bool {
        toolkits::of(release).archs.iter().any(|arch| self.works(release, *arch))
    }

    pub fn first_release(&self, arch: Arch) -> Option<Release> {
        toolkits::building(arch).into_iter().find(|release| self.works(*release, arch))
    }

    /// The `#if` condition that admits exactly the architectures that have it, if a simple one does.
    pub fn guard(&self) -> Option<String> {
        let archs = || toolkits::known_archs().iter().copied().filter(|arch| arch.number >= 35);
        let first = archs().find(|arch| self.is_on(*arch))?;
        if archs().all(|arch| self.is_on(arch) == (arch.number >= first.number)) {
            return (first.number > 35).then(|| format!("__CUDA_ARCH__ >= {}", first.macro_value()));
        }
        let specific = archs().filter(|arch| arch.suffix == Suffix::Specific && self.is_on(*arch));
        let tests: Vec<_> = specific.map(|arch| format!("defined(__CUDA_ARCH_FEAT_SM{}_ALL)", arch.number)).collect();
        (first.suffix != Suffix::None && !tests.is_empty()).then(|| tests.join(" || "))
    }
}
