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
    /// The last offset and its position. Counting on from it keeps a very long line linear.
    last: Cell<(usize, Position)>,
}

impl<'a> Positions<'a> {
    pub fn new(source: &'a Source, encoding: Encoding) -> Self {
        Self { source, encoding, last: Cell::default() }
    }

    pub fn position(&self, offset: usize) -> Position {
        let (text, lines) = (&self.source.text, self.source.lines());
        let (line, (last, known)) = (lines.line_of(offset), self.last.get());
        let character = match known.line as usize == line {
            true if last <= offset => known.character as usize + self.encoding.units(&text[last..offset]),
            true => known.character as usize - self.encoding.units(&text[offset..last]),
            false => self.encoding.units(&text[lines.span(line).start..offset]),
        };
        let position = Position::new(line as u32, character as u32);
        self.last.set((offset, position));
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
        let (line, mut units) = (self.source.text[span.clone()].trim_end_matches(['\r', '\n']), 0);
        let is_past = |(_, character): &(usize, char)| {
            units += if self.encoding == Encoding::Utf8 { character.len_utf8() } else { character.len_utf16() };
            units > position.character as usize
        };
        span.start + line.char_indices().find(is_past).map_or(line.len(), |(at, _)| at)
    }

    pub fn span(&self, range: Range) -> Span {
        self.offset(range.start)..self.offset(range.end)
    }
}
