//! The cells of a matrix that lack a device feature. Every file of a project asks the same, so the answers are kept.

use std::sync::{Arc, LazyLock, Mutex, PoisonError};

use cuda_lsp_model::device::{ArchSpan, Availability, DeviceFeature};
use cuda_lsp_model::ptx::{self, Leniency, Support};
use cuda_lsp_model::{Arch, Cell, Certainty, Matrix, Presence, toolkits};
use rustc_hash::FxHashMap;
use smol_str::SmolStr;

use crate::feature::has;
use crate::values::digest;

/// Of each kind. An editor meets a new half-typed mnemonic with each keystroke.
const MOST_REMEMBERED: usize = 20_000;

#[derive(Clone)]
pub(crate) struct Lack {
    /// Where the build fails if a kernel gets to the feature.
    pub unbuilt: Presence,
    /// Where it fails as soon as the feature is named.
    pub undeclared: Presence,
}

impl Lack {
    pub fn or(self, other: Self) -> Self {
        Self { unbuilt: self.unbuilt.or(&other.unbuilt), undeclared: self.undeclared.or(&other.undeclared) }
    }
}

#[derive(Clone)]
pub(crate) struct InstructionLack {
    pub support: Arc<Support>,
    pub unbuilt: Presence,
}

#[derive(PartialEq, Eq, Hash)]
struct Question {
    matrix: u64,
    name: SmolStr,
    /// Which overload, or how many operands.
    form: u64,
}

type Answers<T> = LazyLock<Mutex<FxHashMap<Question, T>>>;

fn remembered<T: Clone>(answers: &Answers<T>, question: Question, answer: impl FnOnce() -> T) -> T {
    let lock = || answers.lock().unwrap_or_else(PoisonError::into_inner);
    if let Some(known) = lock().get(&question) {
        return known.clone();
    }
    let answer = answer();
    let mut answers = lock();
    if answers.len() >= MOST_REMEMBERED {
        answers.clear();
    }
    answers.insert(question, answer.clone());
    answer
}

pub(crate) struct Lacks<'a> {
    matrix: &'a Matrix,
    identity: u64,
}

impl<'a> Lacks<'a> {
    pub fn of(matrix: &'a Matrix) -> Self {
        Self { matrix, identity: digest(matrix.cells()) }
    }

    pub fn overload(&self, overload: &'static DeviceFeature) -> Lack {
        static ANSWERS: Answers<Lack> = LazyLock::new(Mutex::default);
        let question = Question {
            matrix: self.identity,
            name: SmolStr::new_static(overload.name),
            form: digest(&overload.parameters),
        };
        remembered(&ANSWERS, question, || {
            let cells_where = |lacks: fn(Availability, Arch) -> bool| {
                self.matrix.presence(|cell| {
                    // The host pass sees a declaration if any architecture does.
                    let fails = |found: Availability| {
                        cell.arch.map_or(found.declared == ArchSpan::NONE, |arch| lacks(found, arch))
                    };
                    overload.fails(cell.release, fails)
                })
            };
            Lack {
                unbuilt: cells_where(|found, arch| !has(found, arch)),
                undeclared: cells_where(|found, arch| !found.declared.contains(arch)),
            }
        })
    }

    /// Where all of them are missing, since a use may mean any.
    pub fn overloads(&self, overloads: &[&'static DeviceFeature]) -> Lack {
        let mut all = Lack { unbuilt: self.matrix.everywhere(), undeclared: self.matrix.everywhere() };
        for one in overloads.iter().map(|overload| self.overload(overload)) {
            all = Lack { unbuilt: all.unbuilt.and(&one.unbuilt), undeclared: all.undeclared.and(&one.undeclared) };
        }
        all
    }

    /// `None` for an instruction that the tables do not know.
    pub fn instruction(&self, mnemonic: &str, operands: u8) -> Option<InstructionLack> {
        static ANSWERS: Answers<Option<InstructionLack>> = LazyLock::new(Mutex::default);
        remembered(&ANSWERS, Question { matrix: self.identity, name: mnemonic.into(), form: operands.into() }, || {
            let support = ptx::support_of(mnemonic, Some(operands.into()))?;
            let leniency = std::cell::LazyCell::new(|| Leniency::of(mnemonic));
            let is_refused = |cell: Cell| {
                let isa = toolkits::of(cell.release).isa;
                let lacks_it = |arch: &Arch| ptx::target_versions().allows(*arch, isa) && !support.allows(*arch, isa);
                cell.arch.filter(lacks_it).map_or(Certainty::No, |arch| !leniency.lets_pass(cell.release, arch, isa))
            };
            let unbuilt = self.matrix.presence(is_refused);
            Some(InstructionLack { support: support.into(), unbuilt })
        })
    }
}
