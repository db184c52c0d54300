//! C++ preprocessing tokens. Never fails: half-typed strings end with their line.

use cuda_lsp_model::Span;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TokenKind {
    Name,
    Number,
    String,
    Character,
    Punctuation,
    Comment,
}

#[derive(Clone, Debug)]
pub struct Lexeme {
    pub kind: TokenKind,
    pub span: Span,
    /// Only white space and comments stand before it on its logical line.
    pub starts_line: bool,
}

pub struct Lexer<'a> {
    bytes: &'a [u8],
    at: usize,
    starts_line: bool,
}

const BOM: &[u8] = "\u{feff}".as_bytes();

/// A table, because most of a keystroke's lexing is this one question.
const NAME_BYTES: [bool; 256] = {
    let (mut table, mut byte) = ([false; 256], 0);
    while byte < table.len() {
        table[byte] = matches!(byte as u8, b'a'..=b'z' | b'A'..=b'Z' | b'0'..=b'9' | b'_' | b'$' | 0x80..);
        byte += 1;
    }
    table
};

fn continues_name(byte: u8) -> bool {
    NAME_BYTES[usize::from(byte)]
}

impl<'a> Lexer<'a> {
    pub fn new(text: &'a str) -> Self {
        Self::within(text, 0..text.len())
    }

    pub fn within(text: &'a str, span: Span) -> Self {
        Self { bytes: &text.as_bytes()[..span.end], at: span.start, starts_line: true }
    }

    pub fn without_comments(self) -> impl Iterator<Item = Lexeme> {
        self.filter(|lexeme| lexeme.kind != TokenKind::Comment)
    }

    fn rest(&self) -> &'a [u8] {
        &self.bytes[self.at..]
    }

    /// Steps over a backslash that joins two lines.
    fn skip_splice(&mut self) -> bool {
        let [b'\\', after @ ..] = self.rest() else { return false };
        let blanks = after.iter().take_while(|byte| matches!(byte, b' ' | b'\t')).count();
        match after[blanks..] {
            [b'\r', b'\n', ..] => self.at += blanks + 3,
            [b'\r' | b'\n', ..] => self.at += blanks + 2,
            _ => return false,
        }
        true
    }

    fn skip_space(&mut self) {
        while let Some(&byte) = self.bytes.get(self.at) {
            match byte {
                b'\n' | b'\r' => (self.at, self.starts_line) = (self.at + 1, true),
                0..=b' ' => self.at += 1,
                0xef if self.rest().starts_with(BOM) => self.at += BOM.len(),
                b'\\' if self.skip_splice() => {}
                _ => break,
            }
        }
    }

    fn skip_past(&mut self, end: &[u8]) {
        self.at = memchr::memmem::find(self.rest(), end).map_or(self.bytes.len(), |at| self.at + at + end.len());
    }

    fn line_comment(&mut self) {
        while let Some(found) = memchr::memchr3(b'\n', b'\r', b'\\', self.rest()) {
            self.at += found;
            if self.bytes[self.at] != b'\\' {
                return;
            }
            if !self.skip_splice() {
                self.at += 1;
            }
        }
        self.at = self.bytes.len();
    }

    fn quoted(&mut self, quote: u8) -> TokenKind {
        self.at += 1;
        while let Some(&byte) = self.bytes.get(self.at) {
            match byte {
                b'\n' | b'\r' => break,
                b'\\' if self.skip_splice() => {}
                b'\\' => self.at = (self.at + 2).min(self.bytes.len()),
                _ => self.at += 1,
            }
            if byte == quote {
                break;
            }
        }
        if quote == b'"' { TokenKind::String } else { TokenKind::Character }
    }

    fn raw_string(&mut self) -> TokenKind {
        let Some(open) = self.rest().iter().take(18).position(|byte| *byte == b'(') else { return self.quoted(b'"') };
        let end = [b")", &self.rest()[1..open], b"\""].concat();
        self.skip_past(&end);
        TokenKind::String
    }

    fn name_or_prefixed_string(&mut self) -> TokenKind {
        let start = self.at;
        self.at += self.rest().iter().take_while(|byte| continues_name(**byte)).count();
        match (self.bytes.get(self.at), &self.bytes[start..self.at]) {
            (Some(b'"'), b"R" | b"LR" | b"uR" | b"UR" | b"u8R") => self.raw_string(),
            (Some(&quote @ (b'"' | b'\'')), b"L" | b"u" | b"U" | b"u8") => self.quoted(quote),
            _ => TokenKind::Name,
        }
    }

    fn number(&mut self) -> TokenKind {
        loop {
            self.at += match *self.rest() {
                [b'e' | b'E' | b'p' | b'P', b'+' | b'-', ..] => 2,
                [b'\'', next, ..] if next.is_ascii_alphanumeric() => 2,
                [byte, ..] if continues_name(byte) || byte == b'.' => 1,
                _ => return TokenKind::Number,
            };
        }
    }

    fn punctuation(&mut self) -> TokenKind {
        self.at += match *self.rest() {
            [b'<', b'<', b'<' | b'=', ..] | [b'>', b'>', b'>' | b'=', ..] | [b'.', b'.', b'.', ..] => 3,
            [first @ (b':' | b'#' | b'<' | b'>' | b'&' | b'|' | b'+' | b'-'), second, ..] if first == second => 2,
            [b'<' | b'>' | b'=' | b'!' | b'+' | b'-' | b'*' | b'/' | b'%' | b'&' | b'|' | b'^', b'=', ..] => 2,
            [b'-', b'>', ..] => 2,
            _ => 1,
        };
        TokenKind::Punctuation
    }
}

impl Iterator for Lexer<'_> {
    type Item = Lexeme;

    fn next(&mut self) -> Option<Lexeme> {
        self.skip_space();
        let start = self.at;
        let kind = match *self.rest() {
            [] => return None,
            [b'/', b'/', ..] => {
                self.line_comment();
                TokenKind::Comment
            }
            [b'/', b'*', ..] => {
                self.at += 2;
                self.skip_past(b"*/");
                TokenKind::Comment
            }
            [quote @ (b'"' | b'\''), ..] => self.quoted(quote),
            [b'0'..=b'9', ..] | [b'.', b'0'..=b'9', ..] => self.number(),
            [byte, ..] if continues_name(byte) => self.name_or_prefixed_string(),
            _ => self.punctuation(),
        };
        let starts_line = self.starts_line;
        self.starts_line &= kind == TokenKind::Comment;
        Some(Lexeme { kind, span: start..self.at, starts_line })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn texts(text: &str) -> Vec<&str> {
        Lexer::new(text).without_comments().map(|lexeme| &text[lexeme.span]).collect()
    }

    #[test]
    fn strings_and_comments_hide_what_is_in_them() {
        assert_eq!(texts("a /* b */ R\"x(c)\" d)x\" // e \\\r\n f\n'\"' g"), ["a", "R\"x(c)\" d)x\"", "'\"'", "g"]);
    }

    #[test]
    fn half_typed_text_ends_at_the_line() {
        assert_eq!(texts("\u{feff}\"é\\é\nk<<<1'000, 1e+3>>>"), ["\"é\\é", "k", "<<<", "1'000", ",", "1e+3", ">>>"]);
    }
}
