//! PTX's tokens. A mnemonic such as `ld.shared::cta.u32` is one.

use super::Offsets;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Name,
    /// One dot and one word: `.reg.b32` is two.
    Directive,
    Number,
    String,
    Punctuation,
    Comment,
    End,
}

#[derive(Clone, Copy, Debug)]
pub struct Word<'a> {
    pub kind: Kind,
    pub text: &'a str,
    pub at: Offsets,
    pub starts_line: bool,
}

#[derive(Clone)]
pub struct Lexer<'a> {
    text: &'a str,
    at: usize,
}

fn is_word(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'$' | b'%')
}

fn word_length(rest: &[u8], takes_dots: bool) -> usize {
    let mut length = 1;
    loop {
        length += match rest[length..] {
            [byte, ..] if is_word(byte) || takes_dots && byte == b'.' => 1,
            [b':', b':', ..] => 2,
            // The ratio of `.sp::2:4`.
            [b':', b'0'..=b'9', ..] if rest[..length - 1].ends_with(b"::") => 1,
            _ => return length,
        };
    }
}

impl<'a> Lexer<'a> {
    pub fn new(text: &'a str) -> Self {
        Self { text, at: 0 }
    }

    /// [`Kind::End`] for ever after the last.
    pub fn word(&mut self) -> Word<'a> {
        let bytes = self.text.as_bytes();
        let mut starts_line = self.at == 0;
        while let Some(byte) = bytes.get(self.at).filter(|byte| !byte.is_ascii_graphic()) {
            starts_line |= matches!(byte, b'\n' | b'\r');
            self.at += 1;
        }
        let rest = &bytes[self.at..];
        let line_length = || memchr::memchr2(b'\n', b'\r', rest).unwrap_or(rest.len());
        let (kind, length) = match *rest {
            [] => (Kind::End, 0),
            [b'/', b'/', ..] | [b'#', ..] | [b'@', b'@', ..] => (Kind::Comment, line_length()),
            [b'/', b'*', ..] => {
                (Kind::Comment, memchr::memmem::find(&rest[2..], b"*/").map_or(rest.len(), |end| end + 4))
            }
            [b'"', ..] => {
                // ptxas lets a string span lines. One that is being typed must not swallow the statements below.
                let end = memchr::memchr(b'"', &rest[1..]).filter(|end| !rest[..*end].contains(&b';'));
                let end = end.or_else(|| memchr::memchr3(b'"', b'\n', b'\r', &rest[1..]));
                (Kind::String, end.map_or(rest.len(), |end| end + 1 + usize::from(rest[end + 1] == b'"')))
            }
            [b'0'..=b'9', ..] | [b'.', b'0'..=b'9', ..] => (Kind::Number, word_length(rest, true)),
            [b'.', next, ..] if is_word(next) => (Kind::Directive, word_length(rest, false)),
            [first, ..] if is_word(first) => (Kind::Name, word_length(rest, true)),
            _ => (Kind::Punctuation, 1),
        };
        let start = self.at;
        self.at += length;
        Word {
            kind,
            text: &self.text[start..self.at],
            at: Offsets { start: start as u32, end: self.at as u32 },
            starts_line,
        }
    }
}
