//! A device feature that some cell cannot compile, and whether the architecture or the release is to blame.

use cuda_lsp_model::{Arch, Cell, Certainty, Finding, Matrix, Rule, ptx, toolkits};
use cuda_lsp_semantics::{DeviceUse, Feature};

use crate::api::{Context, version_guard};
use crate::failure::{Cause, Doubt, Failure};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Blame {
    Architecture,
    /// A later release brings it.
    EarlyRelease,
    /// No later release has it.
    LateRelease,
}

pub(crate) struct MissingFeature<'a, 'u> {
    context: &'a Context<'a, 'u>,
    usage: &'a DeviceUse,
    diagnosis: Diagnosis,
}

struct Diagnosis {
    blame: Blame,
    failure: Failure,
    /// The sentence after the feature's name.
    predicate: String,
    /// The `#if` condition that cures it.
    guard: Option<String>,
}

impl<'a, 'u> MissingFeature<'a, 'u> {
    pub fn of(context: &'a Context<'a, 'u>, usage: &'a DeviceUse) -> Option<Self> {
        let file = context.file;
        let diagnosis = match by_architecture(file.matrix(), usage) {
            Some(diagnosis) => diagnosis,
            // The API index speaks of its own names' releases.
            None if file.index().get(&usage.feature.name()).is_some() => return None,
            None => by_release(file.matrix(), usage)?,
        };
        Some(Self { context, usage, diagnosis })
    }

    pub fn blame(&self) -> Blame {
        self.diagnosis.blame
    }

    pub fn finding(&self, rule: Rule) -> Finding {
        let (file, usage) = (self.context.file, self.usage);
        let mut failure = self.diagnosis.failure.clone();
        let mut message = format!("{} {}", self.subject(), self.diagnosis.predicate);
        if failure.is_only_possible() && self.is_in_spare_function() {
            failure.doubt = Some(Doubt::UnusedFunction);
            message += " That matters only if a kernel uses this function there.";
        } else if failure.is_only_possible() {
            message += " The build fails only if a kernel gets here, which this file does not settle.";
        }
        let mut finding = failure.finding(rule, usage.span.clone(), message);
        finding.related = usage.chain.clone();
        let is_in_function = usage.token.is_some_and(|token| file.function_at(token).is_some());
        if is_in_function && let Some(condition) = &self.diagnosis.guard {
            finding.fixes.extend(version_guard(self.context, &usage.span, condition));
        }
        finding
    }

    fn subject(&self) -> String {
        let name = self.usage.feature.name();
        match (&self.usage.through, self.usage.token) {
            (Some(callee), _) => format!("`{callee}` uses `{name}`, which"),
            (None, Some(token)) => format!("`{name}`{}", self.context.file.through(token)),
            (None, None) => format!("`{name}`"),
        }
    }

    /// Libraries keep a template or a class for each case, and leave it to their users to pick one.
    fn is_in_spare_function(&self) -> bool {
        let file = self.context.file;
        let Some(token) = self.usage.token else { return false };
        let Some(function) = file.function_at(token) else { return false };
        if function.is_kernel || !function.is_template && !function.is_in_class || self.usage.is_used {
            return false;
        }
        let is_unguarded = file.code().tokens[token].presence.best() == Certainty::Yes;
        // In a method, the custom is to have a guard on the architecture.
        let wants_guard = function.is_in_class && self.blame() == Blame::Architecture;
        !(is_unguarded && (wants_guard || file.is_named_by_other_code(function.name)))
    }
}

fn by_architecture(matrix: &Matrix, DeviceUse { feature, fails, .. }: &DeviceUse) -> Option<Diagnosis> {
    let is_instruction = matches!(feature, Feature::Instruction(..));
    let is_to_blame = |cell: Cell| {
        cell.arch.is_some_and(|arch| feature.is_in(cell.release) || is_instruction && !feature.is_on(arch))
    };
    let failure = Failure::of(matrix, &matrix.narrow(fails, is_to_blame), Cause::Architecture)?;
    let Cell { release, arch: Some(failing) } = *failure.cells.last()? else { return None };
    let has_it = |arch: Arch| {
        feature.is_on(arch)
            && (!feature.is_on(failing) || feature.works(release, arch) || !toolkits::builds(release, arch))
    };
    let cure = match (feature.first_release(failing).filter(|first| *first > release), ptx::targets_text(has_it)) {
        (Some(first), _) => format!(" There it needs CUDA {first} or newer."),
        (None, targets) if !targets.is_empty() => format!(" It needs {targets}."),
        (None, _) => String::new(),
    };
    let predicate = format!("does not compile for {}.{cure}", matrix.device_text(&failure.cells));
    Some(Diagnosis { blame: Blame::Architecture, failure, predicate, guard: feature.guard() })
}

fn by_release(matrix: &Matrix, usage: &DeviceUse) -> Option<Diagnosis> {
    let failure = Failure::of(matrix, &usage.fails, Cause::Release)?;
    let (releases, last) = (matrix.releases_text(&failure.cells), failure.cells.last()?.release);
    let later = toolkits::releases().into_iter().find(|release| *release > last && usage.feature.is_in(*release));
    let cure = later.map_or(String::new(), |release| format!(" It needs CUDA {release} or newer."));
    Some(Diagnosis {
        blame: if later.is_some() { Blame::EarlyRelease } else { Blame::LateRelease },
        failure,
        predicate: format!("is missing in CUDA {releases} ({}).{cure}", matrix.target_text()),
        guard: later.map(|release| format!("CUDART_VERSION >= {}", release.macro_value())),
    })
}
