//! How surely control gets to a statement, and what the conditions on the way have shown.

use cuda_lsp_model::Certainty;

use crate::numbers::Range;
use crate::values::{Fact, Outcomes, Test, Value};

/// With more facts than this, every further condition counts as one that may fold.
const MOST_FACTS: usize = 48;

#[derive(Clone, Debug)]
pub(crate) struct Flow {
    /// How surely the front end instantiates the templates that are named here. Only `if constexpr` and `#if` lower it.
    pub instantiated: Certainty,
    /// How surely the code is left after the compiler has dropped what cannot run.
    pub reached: Certainty,
    /// It runs only under some condition.
    pub is_in_branch: bool,
    pub facts: Vec<Fact>,
}

/// One way out of a condition.
#[derive(Clone, Debug)]
pub(crate) struct Way {
    /// How surely the compiler keeps it.
    pub kept: Certainty,
    pub facts: Vec<Fact>,
}

#[derive(Clone, Debug)]
pub(crate) struct Decision {
    pub then: Way,
    pub otherwise: Way,
}

impl Decision {
    pub fn of(truth: Certainty) -> Self {
        Self { then: Way { kept: truth, facts: Vec::new() }, otherwise: Way { kept: !truth, facts: Vec::new() } }
    }

    pub fn negated(self) -> Self {
        Self { then: self.otherwise, otherwise: self.then }
    }

    /// For `self && second`, where `second` was decided after this one had held.
    pub fn and(&self, second: &Self) -> Self {
        let then = Way {
            kept: self.then.kept.min(second.then.kept),
            facts: [&self.then.facts[..], &second.then.facts].concat(),
        };
        let by_second = self.then.kept.min(second.otherwise.kept);
        let facts = match (self.otherwise.kept, by_second) {
            (Certainty::No, _) => second.otherwise.facts.clone(),
            (_, Certainty::No) => self.otherwise.facts.clone(),
            // One of them has failed, and we do not know which.
            _ => then.facts.iter().map(|fact| Fact { test: Test::Opaque, ..*fact }).collect(),
        };
        Self { then, otherwise: Way { kept: self.otherwise.kept.max(by_second), facts } }
    }

    pub fn into_outcomes(self) -> Outcomes {
        Outcomes { if_true: self.then.facts, if_false: self.otherwise.facts }
    }

    /// The running program can go either way, or at least the compiler must think so.
    pub fn is_open(&self) -> bool {
        self.then.kept == Certainty::Yes && self.otherwise.kept == Certainty::Yes
    }
}

impl Flow {
    pub fn start() -> Self {
        Self { instantiated: Certainty::Yes, reached: Certainty::Yes, is_in_branch: false, facts: Vec::new() }
    }

    pub fn decide(&self, condition: &Value) -> Decision {
        match condition {
            Value::Integer(integer) if integer.number != 0 => Decision::of(integer.certainty),
            Value::Integer(integer) => Decision::of(!integer.certainty),
            Value::Varying(varying) => {
                let Outcomes { if_true, if_false } = varying.outcomes();
                let way = |facts: Vec<Fact>| {
                    let kept = facts.iter().map(|fact| self.allows(fact)).min().unwrap_or(Certainty::Maybe);
                    Way { kept, facts }
                };
                let mut decision = Decision { then: way(if_true), otherwise: way(if_false) };
                // Where one way cannot be taken, the other is.
                match (decision.then.kept, decision.otherwise.kept) {
                    (Certainty::No, _) => decision.otherwise.kept = Certainty::Yes,
                    (_, Certainty::No) => decision.then.kept = Certainty::Yes,
                    _ => {}
                }
                decision
            }
            _ => Decision::of(Certainty::Maybe),
        }
    }

    /// Whether `fact` can hold beside those that hold here already.
    fn allows(&self, fact: &Fact) -> Certainty {
        let is_comparable =
            |other: &Fact| other.identity == fact.identity && other.test != Test::Opaque && fact.test != Test::Opaque;
        let tests: Vec<Test> =
            self.facts.iter().filter(|other| is_comparable(other)).chain([fact]).map(|one| one.test).collect();
        let is_entangled = self.facts.iter().any(|other| other.sources == fact.sources && !is_comparable(other));
        if !can_pass(fact.range, &tests) {
            // nvcc does not always use what the value's range alone tells, as in `(int) threadIdx.x < 0`.
            if tests.len() > 1 { Certainty::No } else { Certainty::Maybe }
        } else if is_entangled || self.facts.len() >= MOST_FACTS {
            Certainty::Maybe
        } else {
            Certainty::Yes
        }
    }

    /// The flow after one way of a condition has been taken.
    pub fn taking(&self, way: &Way, decision: &Decision) -> Self {
        let mut flow = self.clone();
        flow.reached = flow.reached.min(way.kept);
        flow.is_in_branch |= decision.then.kept.min(decision.otherwise.kept) > Certainty::No;
        flow.facts.extend(way.facts.iter().take(MOST_FACTS.saturating_sub(self.facts.len())));
        flow
    }

    /// After something that may have told the compiler more of a value, such as a check that ends the thread.
    pub fn doubt(&mut self, value: &Value) {
        if let Value::Varying(varying) = value {
            self.add_doubts(&varying.outcomes().if_true);
        }
    }

    /// Some of these hold or fail from here on, and we do not know which.
    pub fn add_doubts(&mut self, facts: &[Fact]) {
        for fact in facts.iter().map(|fact| Fact { test: Test::Opaque, ..*fact }) {
            if self.facts.len() < MOST_FACTS && !self.facts.contains(&fact) {
                self.facts.push(fact);
            }
        }
    }

    /// The flow within code that the cell has only so surely.
    pub fn at_most(&self, certainty: Certainty) -> Self {
        Self { instantiated: self.instantiated.min(certainty), reached: self.reached.min(certainty), ..self.clone() }
    }
}

/// Whether some value of `range` passes all tests.
fn can_pass(mut range: Range, tests: &[Test]) -> bool {
    let mut holes = Vec::new();
    for test in tests {
        match test {
            Test::Inside(inside) => range = range.intersect(*inside),
            Test::Outside(hole) => holes.push(*hole),
            Test::Opaque => {}
        }
    }
    holes.sort_by_key(|hole| hole.low);
    for hole in holes {
        if hole.low <= range.low {
            range.low = range.low.max(hole.high + 1);
        }
    }
    !range.is_empty()
}
