//! What is known of a value.
//!
//! The compiler drops code under a condition that it can fold, and never sees an error there. So a value is either a
//! constant, or certainly not one, or unknown.

use std::hash::{BuildHasher, Hash};
use std::rc::Rc;

use cuda_lsp_model::Certainty;

use crate::numbers::{Number, Range};

pub(crate) fn digest(value: impl Hash) -> u64 {
    rustc_hash::FxBuildHasher.hash_one(value)
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) enum Value {
    #[default]
    Unknown,
    Integer(Integer),
    /// A constant that is no integer, such as `0.5f` or a function's address.
    Fixed,
    Varying(Rc<Varying>),
    /// The x, y and z of a `dim3`.
    Triple(Rc<[Self; 3]>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Integer {
    pub number: i128,
    /// `Likely` if it rests on a default that the build can override.
    pub certainty: Certainty,
}

/// The inputs that a value is worked out from, such as a kernel's parameter or `threadIdx.x`. One bit stands for each,
/// and inputs that share a bit only make us less sure.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Sources(u128);

impl Sources {
    /// For a pointer that we have lost track of.
    pub const ANY: Self = Self(u128::MAX);

    pub fn of(input: u64) -> Self {
        Self(1 << (input % 127))
    }

    pub fn with(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }

    pub fn overlaps(self, other: Self) -> bool {
        self.0 & other.0 != 0
    }
}

/// Something that only the running program knows.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Varying {
    /// Equal for values that are certainly the same.
    pub identity: u64,
    pub sources: Sources,
    pub range: Range,
    /// For the result of a comparison.
    pub outcomes: Option<Outcomes>,
    /// It comes from a mask, a shift or a product, so the compiler knows some of its bits.
    pub has_known_bits: bool,
}

/// What holds when a condition is true, and when it is false.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Outcomes {
    pub if_true: Vec<Fact>,
    pub if_false: Vec<Fact>,
}

/// What a branch has learnt about a varying value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Fact {
    pub identity: u64,
    pub sources: Sources,
    /// All that the value can be.
    pub range: Range,
    pub test: Test,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Test {
    Inside(Range),
    Outside(Range),
    /// It says something of the sources, and we do not know what.
    Opaque,
}

impl Value {
    pub fn integer(number: impl Into<i128>) -> Self {
        Self::Integer(Integer { number: number.into(), certainty: Certainty::Yes })
    }

    /// An input of its own, which nothing else determines.
    pub fn input(name: impl Hash, range: Range) -> Self {
        let identity = digest(name);
        Self::varying(identity, Sources::of(identity), range)
    }

    pub fn varying(identity: u64, sources: Sources, range: Range) -> Self {
        Self::Varying(Rc::new(Varying { identity, sources, range, outcomes: None, has_known_bits: false }))
    }

    /// The number, if it is certain.
    pub fn number(&self) -> Option<i128> {
        match self {
            Self::Integer(integer) if integer.certainty == Certainty::Yes => Some(integer.number),
            _ => None,
        }
    }

    pub fn is_constant(&self) -> bool {
        match self {
            Self::Triple(axes) => axes.iter().any(Self::is_constant),
            other => matches!(other, Self::Integer(_) | Self::Fixed),
        }
    }

    /// The value as it stands in code that is compiled only so surely.
    pub fn at_most(self, limit: Certainty) -> Self {
        match self {
            _ if limit == Certainty::Yes => self,
            _ if limit < Certainty::Likely => Self::Unknown,
            Self::Integer(integer) => Self::Integer(Integer { certainty: limit, ..integer }),
            Self::Triple(axes) => Self::Triple(Rc::new((*axes).clone().map(|axis| axis.at_most(limit)))),
            other => other,
        }
    }

    /// What is known where two ways through the code meet.
    pub fn join(&self, other: &Self) -> Self {
        match (self, other) {
            (Self::Fixed, _) => Self::Unknown,
            _ if self == other => self.clone(),
            (Self::Varying(left), Self::Varying(right)) => {
                let range =
                    Range { low: left.range.low.min(right.range.low), high: left.range.high.max(right.range.high) };
                Self::varying(digest((left.identity, right.identity)), left.sources.with(right.sources), range)
            }
            (Self::Triple(left), Self::Triple(right)) => {
                Self::Triple(Rc::new([0, 1, 2].map(|axis| left[axis].join(&right[axis]))))
            }
            _ => Self::Unknown,
        }
    }

    pub fn converted_to(&self, target: Number) -> Self {
        match self {
            Self::Integer(_) | Self::Fixed if target.is_real() => Self::Fixed,
            Self::Integer(integer) => Self::Integer(Integer { number: target.wrap(integer.number), ..*integer }),
            Self::Varying(varying) if target.range().holds(varying.range) => self.clone(),
            Self::Varying(varying) if target == Number::Bool => Self::Varying(Rc::new(Varying {
                identity: digest((varying.identity, target)),
                sources: varying.sources,
                range: Range::TRUTH,
                outcomes: Some(varying.outcomes()),
                has_known_bits: true,
            })),
            Self::Varying(varying) => Self::Varying(Rc::new(Varying {
                identity: digest((varying.identity, target)),
                range: target.range(),
                outcomes: None,
                ..**varying
            })),
            _ => Self::Unknown,
        }
    }
}

impl Varying {
    pub fn fact(&self, test: Test) -> Fact {
        Fact { identity: self.identity, sources: self.sources, range: self.range, test }
    }

    /// When it is taken as a condition.
    pub fn outcomes(&self) -> Outcomes {
        self.outcomes.clone().unwrap_or_else(|| Outcomes {
            if_true: vec![self.fact(Test::Outside(Range::only(0)))],
            if_false: vec![self.fact(Test::Inside(Range::only(0)))],
        })
    }
}
