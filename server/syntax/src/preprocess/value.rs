//! Arithmetic of `#if` on values that may be known only within bounds.

use cuda_lsp_model::Certainty;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Value {
    /// Inclusive.
    Between(i64, i64),
    Truth(Certainty),
}

impl Value {
    pub const UNKNOWN: Self = Self::Between(i64::MIN, i64::MAX);

    pub fn exactly(number: impl Into<i64>) -> Self {
        let number = number.into();
        Self::Between(number, number)
    }

    pub fn truth(self) -> Certainty {
        match self {
            Self::Truth(truth) => truth,
            Self::Between(0, 0) => Certainty::No,
            Self::Between(low, high) if low > 0 || high < 0 => Certainty::Yes,
            Self::Between(..) => Certainty::Maybe,
        }
    }

    fn bounds(self) -> (i64, i64) {
        match self {
            Self::Between(low, high) => (low, high),
            Self::Truth(truth) => ((truth == Certainty::Yes).into(), (truth != Certainty::No).into()),
        }
    }

    /// Widened to hold 0, which an undefined macro counts as.
    pub fn or_zero(self) -> Self {
        let (low, high) = self.bounds();
        Self::Between(low.min(0), high.max(0))
    }

    pub fn choose(self, then: Self, otherwise: Self) -> Self {
        match self.truth() {
            Certainty::Yes => then,
            Certainty::No => otherwise,
            _ => Self::Between(then.bounds().0.min(otherwise.bounds().0), then.bounds().1.max(otherwise.bounds().1)),
        }
    }

    pub fn apply(self, operator: &str, right: Self) -> Self {
        let ((a, b), (c, d)) = (self.bounds(), right.bounds());
        let decided = |always: bool, never: bool| match (always, never) {
            (true, _) => Certainty::Yes,
            (_, true) => Certainty::No,
            _ => Certainty::Maybe,
        };
        let equal = || decided(a == b && (a, b) == (c, d), b < c || d < a);
        match operator {
            "&&" => Self::Truth(self.truth().min(right.truth())),
            "||" => Self::Truth(self.truth().max(right.truth())),
            "<" => Self::Truth(decided(b < c, a >= d)),
            "<=" => Self::Truth(decided(b <= c, a > d)),
            ">" => right.apply("<", self),
            ">=" => right.apply("<=", self),
            "==" => Self::Truth(equal()),
            "!=" => Self::Truth(!equal()),
            _ if a == b && c == d => exact_operation(a, operator, c).map_or(Self::UNKNOWN, Self::exactly),
            "/" if c <= 0 => Self::UNKNOWN,
            "+" | "-" | "*" | "/" => {
                let corners = [(a, c), (a, d), (b, c), (b, d)].map(|(x, y)| exact_operation(x, operator, y));
                match (corners.iter().min(), corners.iter().max()) {
                    (Some(Some(low)), Some(Some(high))) => Self::Between(*low, *high),
                    _ => Self::UNKNOWN,
                }
            }
            _ => Self::UNKNOWN,
        }
    }
}

/// `None` on overflow and on division by zero.
pub(crate) fn exact_operation(left: i64, operator: &str, right: i64) -> Option<i64> {
    match operator {
        "+" => left.checked_add(right),
        "-" => left.checked_sub(right),
        "*" => left.checked_mul(right),
        "/" => left.checked_div(right),
        "%" => left.checked_rem(right),
        "<<" => left.checked_mul(2i64.checked_pow(right.try_into().ok()?)?),
        ">>" => left.checked_shr(right.try_into().ok()?),
        "&" => Some(left & right),
        "|" => Some(left | right),
        "^" => Some(left ^ right),
        "<" => Some((left < right).into()),
        "<=" => Some((left <= right).into()),
        ">" => Some((left > right).into()),
        ">=" => Some((left >= right).into()),
        "==" => Some((left == right).into()),
        "!=" => Some((left != right).into()),
        "&&" => Some((left != 0 && right != 0).into()),
        "||" => Some((left != 0 || right != 0).into()),
        _ => None,
    }
}

/// An integer literal of C++ or PTX.
pub fn parse_integer(literal: &str) -> Option<i64> {
    // Most are plain decimals, which need no copy.
    if !literal.starts_with('0')
        && let Ok(decimal) = literal.parse()
    {
        return Some(decimal);
    }
    let literal = literal.to_ascii_lowercase().replace('\'', "");
    let digits = literal.trim_end_matches(['u', 'l', 'z']);
    match digits.as_bytes() {
        [b'0', b'x', ..] => i64::from_str_radix(&digits[2..], 16).ok(),
        [b'0', b'b', ..] => i64::from_str_radix(&digits[2..], 2).ok(),
        [b'0', _, ..] => i64::from_str_radix(digits, 8).ok(),
        _ => digits.parse().ok(),
    }
}
