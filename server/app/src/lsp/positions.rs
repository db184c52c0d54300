//! Byte offsets to the protocol's positions and back.

use std::cell::Cell;

use cuda_lsp_model::{Edit, Span};
use cuda_lsp_syntax::Source;
use tower_lsp::lsp_types::{Position, Range, TextEdit};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Encoding {
    Utf8,
    #[default]
    Utf16,
}

impl Encoding {
    fn units(self, text: &str) -> usize {
        if self == Self::Utf8 || text.is_ascii() { text.len() } else { text.encode_utf16().count() }
    }
}

pub struct Positions<'a> {
    source: &'a Source,
    encoding: Encoding,
    /// Counting on from it keeps a very long line linear.
    last: Cell<Converted>,
}

#[derive(Clone, Copy, Default)]
struct Converted {
    offset: usize,
    position: Position,
}

impl<'a> Positions<'a> {
    pub fn new(source: &'a Source, encoding: Encoding) -> Self {
        Self { source, encoding, last: Cell::default() }
    }

    pub fn position(&self, offset: usize) -> Position {
        let units = |span: Span| self.encoding.units(&self.source.text[span]);
        let line = self.source.lines().line_of(offset);
        let last = self.last.get();
        let character = if last.position.line as usize != line {
            units(self.source.lines().span(line).start..offset)
        } else if last.offset <= offset {
            last.position.character as usize + units(last.offset..offset)
        } else {
            last.position.character as usize - units(offset..last.offset)
        };
        let position = Position::new(line as u32, character as u32);
        self.last.set(Converted { offset, position });
        position
    }

    pub fn range(&self, span: &Span) -> Range {
        Range::new(self.position(span.start), self.position(span.end))
    }

    pub fn edits(&self, edits: &[Edit]) -> Vec<TextEdit> {
        edits.iter().map(|edit| TextEdit::new(self.range(&edit.span), edit.text.clone())).collect()
    }

    pub fn offset(&self, position: Position) -> usize {
        let span = self.source.lines().span(position.line as usize);
        let line = self.source.text[span.clone()].trim_end_matches(['\r', '\n']);
        let mut units = 0;
        for (at, character) in line.char_indices() {
            units += if self.encoding == Encoding::Utf8 { character.len_utf8() } else { character.len_utf16() };
            if units > position.character as usize {
                return span.start + at;
            }
        }
        span.start + line.len()
    }

    pub fn span(&self, range: Range) -> Span {
        self.offset(range.start)..self.offset(range.end)
    }
}
