//! C++'s arithmetic types, as on 64-bit Linux.

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Number {
    Bool,
    Char,
    SignedChar,
    UnsignedChar,
    Short,
    UnsignedShort,
    Int,
    UnsignedInt,
    Long,
    UnsignedLong,
    LongLong,
    UnsignedLongLong,
    Float,
    Double,
}

impl Number {
    /// From words such as `unsigned long int`, or a name of `<stdint.h>`.
    pub fn named(words: &str) -> Option<Self> {
        let count = |wanted: &str| words.split(' ').filter(|word| *word == wanted).count();
        let signed_or_not = |signed: Self, unsigned: Self| Some(if count("unsigned") > 0 { unsigned } else { signed });
        match words {
            "bool" => Some(Self::Bool),
            "char" => Some(Self::Char),
            "int" => Some(Self::Int),
            "float" => Some(Self::Float),
            "double" => Some(Self::Double),
            "int8_t" => Some(Self::SignedChar),
            "uint8_t" => Some(Self::UnsignedChar),
            "int16_t" => Some(Self::Short),
            "uint16_t" | "ushort" => Some(Self::UnsignedShort),
            "int32_t" => Some(Self::Int),
            "uint32_t" | "uint" => Some(Self::UnsignedInt),
            "int64_t" | "ptrdiff_t" | "intptr_t" | "ssize_t" => Some(Self::Long),
            "uint64_t" | "size_t" | "uintptr_t" | "ulong" => Some(Self::UnsignedLong),
            _ if !words.split(' ').all(is_integer_word) => None,
            _ if count("char") > 0 => signed_or_not(Self::SignedChar, Self::UnsignedChar),
            _ if count("short") > 0 => signed_or_not(Self::Short, Self::UnsignedShort),
            _ if count("long") > 1 => signed_or_not(Self::LongLong, Self::UnsignedLongLong),
            _ if count("long") > 0 => signed_or_not(Self::Long, Self::UnsignedLong),
            _ => signed_or_not(Self::Int, Self::UnsignedInt),
        }
    }

    /// Of an integer literal with this value.
    pub fn of_literal(literal: &str, value: i128) -> Self {
        let suffix = literal.trim_start_matches(|c: char| !matches!(c, 'u' | 'U' | 'l' | 'L')).to_lowercase();
        let may_be_unsigned = suffix.contains('u') || literal.starts_with('0');
        let longs = suffix.matches('l').count();
        let candidates =
            [Self::Int, Self::UnsignedInt, Self::Long, Self::UnsignedLong, Self::LongLong, Self::UnsignedLongLong];
        let fits = |number: &Self| {
            let has_right_sign = if number.is_signed() { !suffix.contains('u') } else { may_be_unsigned };
            has_right_sign && value <= number.range().high
        };
        candidates.into_iter().skip(2 * longs).find(fits).unwrap_or(Self::UnsignedLongLong)
    }

    pub fn bytes(self) -> u32 {
        match self {
            Self::Bool | Self::Char | Self::SignedChar | Self::UnsignedChar => 1,
            Self::Short | Self::UnsignedShort => 2,
            Self::Int | Self::UnsignedInt | Self::Float => 4,
            _ => 8,
        }
    }

    pub fn is_real(self) -> bool {
        matches!(self, Self::Float | Self::Double)
    }

    pub fn is_signed(self) -> bool {
        self.is_real()
            || matches!(self, Self::Char | Self::SignedChar | Self::Short | Self::Int | Self::Long | Self::LongLong)
    }

    pub fn range(self) -> Range {
        let bits = 8 * self.bytes();
        match self {
            Self::Bool => Range::TRUTH,
            _ if self.is_real() => Range::ANY,
            _ if self.is_signed() => Range { low: -(1 << (bits - 1)), high: (1 << (bits - 1)) - 1 },
            _ => Range { low: 0, high: (1 << bits) - 1 },
        }
    }

    /// What an integer becomes when it is converted to this integer type.
    pub fn wrap(self, value: i128) -> i128 {
        let Range { low, high } = self.range();
        if self == Self::Bool { (value != 0).into() } else { (value - low).rem_euclid(high - low + 1) + low }
    }

    pub fn promoted(self) -> Self {
        if self.bytes() < 4 { Self::Int } else { self }
    }

    /// The type in which two operands meet.
    pub fn common(self, other: Self) -> Self {
        let (left, right) = (self.promoted(), other.promoted());
        let (lower, higher) = if left as u8 <= right as u8 { (left, right) } else { (right, left) };
        if (lower, higher) == (Self::UnsignedLong, Self::LongLong) { Self::UnsignedLongLong } else { higher }
    }
}

fn is_integer_word(word: &str) -> bool {
    matches!(word, "int" | "unsigned" | "signed" | "long" | "short" | "char" | "const" | "volatile")
}

/// Both ends count.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Range {
    pub low: i128,
    pub high: i128,
}

impl Range {
    /// Wider than every integer type.
    pub const ANY: Self = Self { low: -(1 << 80), high: 1 << 80 };
    pub const TRUTH: Self = Self { low: 0, high: 1 };

    pub fn only(value: i128) -> Self {
        Self { low: value, high: value }
    }

    pub fn is_empty(self) -> bool {
        self.low > self.high
    }

    pub fn holds(self, other: Self) -> bool {
        self.low <= other.low && other.high <= self.high
    }

    pub fn intersect(self, other: Self) -> Self {
        Self { low: self.low.max(other.low), high: self.high.min(other.high) }
    }
}
