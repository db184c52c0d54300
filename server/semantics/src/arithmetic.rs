//! The built-in operators on what is known of their operands.

use std::rc::Rc;

use crate::numbers::{Number, Range};
use crate::values::{Fact, Integer, Outcomes, Test, Value, Varying, digest};

pub(crate) fn is_comparison(operator: &str) -> bool {
    matches!(operator, "<" | "<=" | ">" | ">=" | "==" | "!=")
}

/// `meeting` is the type in which the operands meet, if that is known.
pub(crate) fn binary(operator: &'static str, left: &Value, right: &Value, meeting: Option<Number>) -> Value {
    let (left, right) = match meeting {
        Some(number) if !matches!(operator, "<<" | ">>") => (left.converted_to(number), right.converted_to(number)),
        _ => (left.clone(), right.clone()),
    };
    match (&left, &right) {
        (Value::Integer(left), Value::Integer(right)) => {
            let Some(number) = exactly(operator, left.number, right.number) else { return Value::Unknown };
            // An integer of unknown type may be unsigned.
            if meeting.is_none() && left.number.min(right.number).min(number) < 0 {
                return Value::Unknown;
            }
            let fits = meeting.unwrap_or(Number::Int).range().holds(Range::only(number));
            let number = match meeting {
                _ if fits => number,
                Some(meeting) if !meeting.is_signed() => meeting.wrap(number),
                _ => return Value::Unknown,
            };
            Value::Integer(Integer { number, certainty: left.certainty.min(right.certainty) })
        }
        (Value::Fixed, Value::Fixed) if !is_comparison(operator) => Value::Fixed,
        (Value::Varying(varying), Value::Integer(_)) | (Value::Integer(_), Value::Varying(varying)) => {
            with_constant(operator, &left, &right, varying, meeting).unwrap_or_default()
        }
        (Value::Varying(varying), Value::Fixed) | (Value::Fixed, Value::Varying(varying)) => {
            // No integer equals 0.5.
            if is_comparison(operator) && varying.range != Range::ANY {
                return Value::Unknown;
            }
            derived(operator, varying, varying, Range::ANY)
        }
        // As in `n - n`, what rests on the same inputs may cancel out.
        (Value::Varying(left), Value::Varying(right))
            if left.sources != right.sources || matches!(operator, "+" | "*") && left.identity != right.identity =>
        {
            let range = range_of(operator, left.range, right.range, meeting);
            let is_decided = is_comparison(operator) && left.range.intersect(right.range).is_empty();
            if is_decided { Value::Unknown } else { derived(operator, left, right, range) }
        }
        _ => Value::Unknown,
    }
}

fn exactly(operator: &str, left: i128, right: i128) -> Option<i128> {
    let shift = || u32::try_from(right).ok().filter(|bits| *bits < 64);
    Some(match operator {
        "+" => left.checked_add(right)?,
        "-" => left.checked_sub(right)?,
        "*" => left.checked_mul(right)?,
        "/" => left.checked_div(right)?,
        "%" => left.checked_rem(right)?,
        "<<" => left.checked_mul(1 << shift()?)?,
        ">>" => left >> shift()?,
        "&" => left & right,
        "|" => left | right,
        "^" => left ^ right,
        "<" => (left < right).into(),
        "<=" => (left <= right).into(),
        ">" => (left > right).into(),
        ">=" => (left >= right).into(),
        "==" => (left == right).into(),
        "!=" => (left != right).into(),
        _ => return None,
    })
}

fn with_constant(
    operator: &'static str,
    left: &Value,
    right: &Value,
    varying: &Varying,
    meeting: Option<Number>,
) -> Option<Value> {
    let is_constant_first = matches!(left, Value::Integer(_));
    let Value::Integer(Integer { number: constant, .. }) = (if is_constant_first { left } else { right }) else {
        return None;
    };
    // As in `2 * n == 1`, the compiler may know that a bit is never set.
    let Range { low, high } = varying.range;
    let has_possible_bits = *constant == 0 || low == 0 && high < i32::MAX.into() && constant & !high == 0;
    if matches!(operator, "==" | "!=") && varying.has_known_bits && !has_possible_bits {
        return None;
    }
    if is_comparison(operator) {
        return Some(compared(varying, if is_constant_first { mirrored(operator) } else { operator }, *constant));
    }
    let range = match is_constant_first {
        true => range_of(operator, Range::only(*constant), varying.range, meeting),
        false => range_of(operator, varying.range, Range::only(*constant), meeting),
    };
    // The compiler may fold a test of bits that it knows.
    let may_fold = operator == "|" || varying.has_known_bits && matches!(operator, "&" | "%");
    let result = Varying {
        identity: digest((varying.identity, operator, constant, is_constant_first)),
        sources: varying.sources,
        range,
        outcomes: None,
        has_known_bits: varying.has_known_bits || matches!(operator, "&" | "*" | "<<"),
    };
    (range.low < range.high && !may_fold).then(|| Value::Varying(Rc::new(result)))
}

fn mirrored(operator: &'static str) -> &'static str {
    match operator {
        "<" => ">",
        "<=" => ">=",
        ">" => "<",
        ">=" => "<=",
        same => same,
    }
}

fn compared(varying: &Varying, operator: &str, constant: i128) -> Value {
    let Range { low, high } = Range::ANY;
    let (range, is_inside) = match operator {
        "<" => (Range { low, high: constant - 1 }, true),
        "<=" => (Range { low, high: constant }, true),
        ">" => (Range { low: constant + 1, high }, true),
        ">=" => (Range { low: constant, high }, true),
        equality => (Range::only(constant), equality == "=="),
    };
    let (inside, outside) = (varying.fact(Test::Inside(range)), varying.fact(Test::Outside(range)));
    let (if_true, if_false) = if is_inside { (inside, outside) } else { (outside, inside) };
    condition(Outcomes { if_true: vec![if_true], if_false: vec![if_false] })
}

/// A truth value with these consequences.
pub(crate) fn condition(outcomes: Outcomes) -> Value {
    let sources = outcomes.if_true.iter().map(|fact| fact.sources).reduce(|all, one| all.with(one)).unwrap_or_default();
    Value::Varying(Rc::new(Varying {
        identity: digest(&outcomes),
        sources,
        range: Range::TRUTH,
        outcomes: Some(outcomes),
        has_known_bits: true,
    }))
}

fn derived(operator: &'static str, left: &Varying, right: &Varying, range: Range) -> Value {
    let (identity, sources) = (digest((left.identity, operator, right.identity)), left.sources.with(right.sources));
    if !is_comparison(operator) {
        return Value::varying(identity, sources, range);
    }
    let fact = Fact { identity, sources, range: Range::TRUTH, test: Test::Opaque };
    let mut outcomes = Outcomes { if_true: vec![fact], if_false: vec![fact] };
    let (facts, lesser, greater) = match operator {
        "<" => (&mut outcomes.if_true, left, right),
        ">" => (&mut outcomes.if_true, right, left),
        ">=" => (&mut outcomes.if_false, left, right),
        "<=" => (&mut outcomes.if_false, right, left),
        _ => return condition(outcomes),
    };
    // What is greater than an unsigned number is not 0.
    if lesser.range.low >= 0 && greater.range.low == 0 {
        facts.push(greater.fact(Test::Outside(Range::only(0))));
    }
    condition(outcomes)
}

/// All that the result can be. Where it may overflow, that is all that its type holds.
fn range_of(operator: &str, left: Range, right: Range, meeting: Option<Number>) -> Range {
    let whole = meeting.map_or(Range::ANY, Number::range);
    let from_corners = || {
        let corners = [(left.low, right.low), (left.low, right.high), (left.high, right.low), (left.high, right.high)];
        let results: Vec<i128> = corners.into_iter().map(|(a, b)| exactly(operator, a, b)).collect::<Option<_>>()?;
        Some(Range { low: *results.iter().min()?, high: *results.iter().max()? })
    };
    let range = match operator {
        "+" | "-" | "*" | "<<" | ">>" => from_corners(),
        "/" if right.low > 0 => from_corners(),
        "%" if right.low > 0 => {
            Some(Range { low: left.low.clamp(1 - right.high, 0), high: left.high.clamp(0, right.high - 1) })
        }
        "&" => [left, right]
            .iter()
            .filter(|side| side.low >= 0)
            .map(|side| side.high)
            .min()
            .map(|high| Range { low: 0, high }),
        _ => None,
    };
    range.filter(|range| whole.holds(*range)).unwrap_or(whole)
}

/// For `-`, `+`, `~` and `!`. `of` is the operand's promoted type, if that is known.
pub(crate) fn unary(operator: &str, operand: &Value, of: Option<Number>) -> Value {
    match (operator, operand) {
        ("!", Value::Integer(integer)) => Value::Integer(Integer { number: (integer.number == 0).into(), ..*integer }),
        ("!", Value::Varying(varying)) => {
            let Outcomes { if_true, if_false } = varying.outcomes();
            condition(Outcomes { if_true: if_false, if_false: if_true })
        }
        ("+", _) => operand.clone(),
        ("-", _) => binary("-", &Value::integer(0), operand, of),
        ("~", _) => binary("^", &Value::integer(-1), operand, of),
        _ => Value::Unknown,
    }
}
