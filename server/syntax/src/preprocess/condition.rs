//! Evaluates one `#if` expression for all cells.

use cuda_lsp_model::{Certainty, Presence};

use rustc_hash::FxHashSet;
use smol_str::SmolStr;

use super::directive::Word;
use super::expand::{Choices, Expander, Stop};
use super::macros::Meaning;
use super::value::{Value, parse_integer};
use super::{Place, Token, Unit};
use crate::{TokenKind, limits};

/// A condition whose macros combine in more ways than this is unknown.
const MOST_READINGS: usize = 96;
const MOST_JOINT_READINGS: usize = 12;

/// One value for all cells, or one for each.
#[derive(Clone)]
struct Values(Vec<Value>);

impl Values {
    fn same(value: Value) -> Self {
        Self(vec![value])
    }

    /// Most values are the same in all cells, and are then worked with once.
    fn each(values: impl Iterator<Item = Value> + Clone) -> Self {
        let first = values.clone().next();
        Self(if values.clone().all(|value| Some(value) == first) { Vec::from_iter(first) } else { values.collect() })
    }

    fn truth(&self, unit: &Unit) -> Presence {
        match self.0[..] {
            [only] => unit.everywhere.at_most(only.truth()),
            _ => self.0.iter().map(|value| value.truth()).collect(),
        }
    }

    fn at(&self, cell: usize) -> Value {
        self.0[cell.min(self.0.len() - 1)]
    }

    fn apply(&self, operator: &str, right: &Self) -> Self {
        Self((0..self.0.len().max(right.0.len())).map(|cell| self.at(cell).apply(operator, right.at(cell))).collect())
    }
}

/// Gathers the ways to read something into one answer: certain only if no possible reading disagrees.
struct Tally {
    holds: Presence,
    fails: Presence,
}

impl Tally {
    fn new(unit: &Unit) -> Self {
        let nowhere = unit.matrix.nowhere();
        Self { holds: nowhere.clone(), fails: nowhere }
    }

    fn add(&mut self, reading: &Presence, truth: &Presence) {
        self.holds = self.holds.or(&reading.and(truth));
        self.fails = self.fails.or(&reading.and_not(truth));
    }

    fn result(&self) -> Presence {
        self.holds.zip(&self.fails, |holds, fails| match (holds.is_possible(), fails.is_possible()) {
            (true, true) => Certainty::Maybe,
            (true, false) => !fails,
            (false, _) => holds,
        })
    }
}

impl Unit<'_> {
    /// Adds every name that it meets to `names`.
    pub(super) fn evaluate(&self, condition: &[Word], place: Place, names: &mut FxHashSet<SmolStr>) -> Presence {
        let Some((operator, parts)) = operands(condition) else {
            let whole = self.evaluate_whole(condition, place, names, MOST_READINGS);
            return whole.unwrap_or_else(|| self.everywhere.at_most(Certainty::Maybe));
        };
        // Reading the operands apart forgets that they may rest on the same unknown, and keeps their readings few.
        self.evaluate_whole(condition, place, names, MOST_JOINT_READINGS).unwrap_or_else(|| {
            let results = parts.into_iter().map(|part| {
                let known = self.evaluate_text(part, place);
                names.extend(known.names.iter().cloned());
                known.result
            });
            let join =
                |left: Presence, right: Presence| if operator == "||" { left.or(&right) } else { left.and(&right) };
            results.reduce(join).expect("at least two operands")
        })
    }

    fn evaluate_whole(
        &self,
        condition: &[Word],
        place: Place,
        names: &mut FxHashSet<SmolStr>,
        most: usize,
    ) -> Option<Presence> {
        let tokens = self.tokens_of_words(condition, &self.everywhere, place);
        let mut tally = Tally::new(self);
        let mut readings = vec![(Choices::new(), self.everywhere.clone())];
        for _ in 0..most {
            let Some((choices, presence)) = readings.pop() else { return Some(tally.result()) };
            match Expander::for_condition(self, &choices, names).expand(tokens.clone()) {
                Ok(expanded) => {
                    let truth = self.truth_of(&expanded, &choices);
                    if choices.is_empty() {
                        return Some(truth);
                    }
                    tally.add(&presence, &truth);
                }
                Err(Stop::Choose(name, meanings)) => {
                    for (meaning, applies) in meanings {
                        let presence = presence.and(&applies);
                        if presence.best() == Certainty::Unlikely {
                            // Whatever it gives, it can only make the answer less than certain.
                            tally.add(&presence, &presence);
                        } else if presence.is_possible() {
                            readings.push(([&choices[..], &[(name.clone(), meaning)]].concat(), presence));
                        }
                    }
                }
                Err(Stop::Refused(_)) => return None,
            }
        }
        None
    }

    /// An answer that rests on a macro's likely value is itself only likely.
    fn truth_of(&self, tokens: &[Token], choices: &Choices) -> Presence {
        let mut parser = Parser { unit: self, choices, tokens, depth: 0, may_assume: true, has_assumed: false };
        let likely = parser.whole();
        if !parser.has_assumed {
            return likely;
        }
        let certain = Parser { tokens, may_assume: false, ..parser }.whole();
        likely.zip(&certain, |likely, certain| {
            if likely == certain { likely } else { likely.clamp(Certainty::Unlikely, Certainty::Likely) }
        })
    }

    fn definedness(&self, name: &str, meaning: &Meaning, place: Place) -> Presence {
        match meaning {
            Meaning::Defined(_) => self.everywhere.clone(),
            Meaning::Undefined => self.matrix.nowhere(),
            Meaning::Unknown => match &self.predefined(name, place)[..] {
                [for_all] => self.everywhere.at_most(for_all.defined),
                by_cell => by_cell.iter().map(|found| found.defined).collect(),
            },
        }
    }

    pub(super) fn is_defined(&self, name: &str, place: Place) -> Presence {
        let meanings = self.meanings(name, place, &self.everywhere);
        if let [(only, _)] = &meanings[..] {
            return self.definedness(name, only, place);
        }
        let mut tally = Tally::new(self);
        for (meaning, applies) in meanings {
            tally.add(&applies, &self.definedness(name, &meaning, place));
        }
        tally.result()
    }
}

/// The operands of a condition's loosest `||` or `&&`, within any parentheses around it all.
fn operands(condition: &[Word]) -> Option<(&'static str, Vec<&[Word]>)> {
    let depths = |words: &[Word]| {
        let steps = words.iter().map(|word| i32::from(word.text == "(") - i32::from(word.text == ")"));
        steps.scan(0, |depth, step| Some(std::mem::replace(depth, *depth + step).min(*depth))).collect::<Vec<_>>()
    };
    let levels = depths(condition);
    let is_wrapped =
        condition.len() > 2 && condition[0].text == "(" && levels[1..levels.len() - 1].iter().all(|depth| *depth > 0);
    let inner = if is_wrapped { &condition[1..condition.len() - 1] } else { condition };
    let levels = depths(inner);
    let split = |operator: &'static str| {
        let mut levels = levels.iter();
        let parts: Vec<_> = inner.split(|word| levels.next() == Some(&0) && word.text == operator).collect();
        (parts.len() > 1).then_some((operator, parts))
    };
    if split("?").is_some() || condition.len() > limits::NESTING { None } else { split("||").or_else(|| split("&&")) }
}

struct Parser<'a> {
    unit: &'a Unit<'a>,
    choices: &'a Choices,
    tokens: &'a [Token],
    depth: usize,
    /// Whether a macro stands for its likely value, or for all that it may have.
    may_assume: bool,
    has_assumed: bool,
}

fn binary_operator(spelling: &str) -> Option<(&str, u8)> {
    let operator = match spelling {
        "and" => "&&",
        "or" => "||",
        other => other,
    };
    const LOOSEST_FIRST: [&[&str]; 10] = [
        &["||"],
        &["&&"],
        &["|"],
        &["^"],
        &["&"],
        &["==", "!="],
        &["<", "<=", ">", ">="],
        &["<<", ">>"],
        &["+", "-"],
        &["*", "/", "%"],
    ];
    Some((operator, LOOSEST_FIRST.iter().position(|level| level.contains(&operator))? as u8))
}

impl<'a> Parser<'a> {
    fn whole(&mut self) -> Presence {
        let values = self.ternary().filter(|_| self.tokens.is_empty());
        values.unwrap_or(Values::same(Value::UNKNOWN)).truth(self.unit)
    }

    fn next(&mut self) -> Option<&'a Token> {
        self.tokens.split_off_first()
    }

    fn eat(&mut self, text: &str) -> bool {
        self.tokens.first().is_some_and(|token| token.text == text) && self.next().is_some()
    }

    fn deeper(&mut self, parse: impl FnOnce(&mut Self) -> Option<Values>) -> Option<Values> {
        self.depth += 1;
        let values = if self.depth > limits::NESTING { None } else { parse(self) };
        self.depth -= 1;
        values
    }

    fn ternary(&mut self) -> Option<Values> {
        let test = self.binary(0)?;
        if !self.eat("?") {
            return Some(test);
        }
        let then = self.deeper(Self::ternary).filter(|_| self.eat(":"))?;
        let otherwise = self.deeper(Self::ternary)?;
        let cells = 0..self.unit.matrix.cells().len();
        Some(Values(cells.map(|cell| test.at(cell).choose(then.at(cell), otherwise.at(cell))).collect()))
    }

    fn binary(&mut self, loosest: u8) -> Option<Values> {
        let mut left = self.deeper(Self::operand)?;
        while let Some((operator, level)) = self.tokens.first().and_then(|token| binary_operator(&token.text))
            && level >= loosest
        {
            self.next();
            left = left.apply(operator, &self.binary(level + 1)?);
        }
        Some(left)
    }

    fn operand(&mut self) -> Option<Values> {
        let token = self.next()?;
        let constant = |number: i64| Values::same(Value::exactly(number));
        Some(match token.text.as_str() {
            "(" => self.ternary().filter(|_| self.eat(")"))?,
            "!" | "not" => Values(self.deeper(Self::operand)?.0.iter().map(|v| Value::Truth(!v.truth())).collect()),
            "+" | "-" => constant(0).apply(&token.text, &self.deeper(Self::operand)?),
            "~" => constant(-1).apply("-", &self.deeper(Self::operand)?),
            "true" => constant(1),
            "false" => constant(0),
            "defined" => {
                let has_parentheses = self.eat("(");
                let name = self.next().filter(|_| !has_parentheses || self.eat(")"))?;
                let defined = match self.chosen(&name.text) {
                    Some(meaning) => self.unit.definedness(&name.text, meaning, self.unit.place_of(name)),
                    None => self.unit.is_defined(&name.text, self.unit.place_of(name)),
                };
                Values::each(defined.cells().iter().copied().map(Value::Truth))
            }
            _ if token.is_name() => self.name(token)?,
            _ if token.kind == TokenKind::Punctuation => return None,
            literal => parse_integer(literal).map_or(Values::same(Value::UNKNOWN), constant),
        })
    }

    fn chosen(&self, name: &str) -> Option<&'a Meaning> {
        self.choices.iter().find(|(chosen, _)| chosen == name).map(|(_, meaning)| meaning)
    }

    /// A name that expansion has left.
    fn name(&mut self, name: &Token) -> Option<Values> {
        if self.eat("(") {
            let mut depth = 1;
            let mut arguments = String::new();
            while depth > 0 {
                let token = self.next()?;
                depth += i32::from(token.text == "(") - i32::from(token.text == ")");
                arguments.push_str(if depth > 0 { &token.text } else { "" });
            }
            let truth = self.unit.predefined_call(&name.text, &arguments);
            return Some(truth.map_or(Values::same(Value::UNKNOWN), |truth| {
                Values(truth.cells().iter().copied().map(Value::Truth).collect())
            }));
        }
        let only = || {
            self.unit.meanings(&name.text, self.unit.place_of(name), &self.unit.everywhere).pop().map(|found| found.0)
        };
        Some(match self.chosen(&name.text).cloned().or_else(only)? {
            Meaning::Unknown => {
                let cells = self.unit.predefined(&name.text, self.unit.place_of(name));
                self.has_assumed |= cells.iter().any(|cell| cell.value != cell.possible);
                Values::each(cells.iter().map(|cell| if self.may_assume { cell.value } else { cell.possible }))
            }
            _ => Values::same(Value::exactly(0)),
        })
    }
}
