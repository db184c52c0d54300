//! Our copy of an editor's text, and whether it can be relied on.

use ropey::Rope;
use tower_lsp::lsp_types::{Position, Range, TextDocumentContentChangeEvent};

use super::positions::Encoding;

/// Stands for half of a surrogate pair. It is as long as that half, in UTF-16 and in the UTF-8 that editors make of it.
pub const HALF_CHARACTER: char = char::REPLACEMENT_CHARACTER;

pub const OUT_OF_STEP: &str =
    "A change to this file did not arrive whole, so places may be off and no edit is offered. Save the file.";

pub struct Buffer {
    pub text: Rope,
    pub version: i32,
    /// False from a change that we missed or that does not fit, until the editor sends the whole text.
    pub is_in_step: bool,
}

impl Buffer {
    pub fn new(text: &str, version: i32) -> Self {
        Self { text: text.into(), version, is_in_step: true }
    }

    pub fn change(&mut self, version: i32, changes: Vec<TextDocumentContentChangeEvent>, encoding: Encoding) {
        if version < self.version {
            self.is_in_step = false;
        }
        self.version = version;
        for change in changes {
            match change.range {
                Some(range) => self.replace(range, &change.text, encoding),
                None => *self = Self::new(&change.text, version),
            }
        }
    }

    fn replace(&mut self, range: Range, text: &str, encoding: Encoding) {
        if range.end < range.start {
            self.is_in_step = false;
        }
        // The earlier first, since finding a position can split the character at it.
        let start = self.char_at(range.start.min(range.end), encoding);
        let end = self.char_at(range.start.max(range.end), encoding);
        self.text.remove(start..end);
        self.text.insert(start, text);
    }

    /// A position past its line's end stands for that end, as the protocol has it.
    fn char_at(&mut self, position: Position, encoding: Encoding) -> usize {
        let number = position.line as usize;
        let Some(line) = self.text.get_line(number) else {
            // Editors name the end of the text by the line after the last.
            if number > self.text.len_lines() {
                self.is_in_step = false;
            }
            return self.text.len_chars();
        };
        let from_end = line.chars_at(line.len_chars()).reversed();
        let breaks = from_end.take(2).take_while(|letter| matches!(letter, '\r' | '\n')).count();
        let line = line.slice(..line.len_chars() - breaks);
        let line_start = self.text.line_to_char(number);
        if encoding == Encoding::Utf8 {
            let column = line.len_bytes().min(position.character as usize);
            let within = line.byte_to_char(column);
            if line.char_to_byte(within) != column {
                self.is_in_step = false;
            }
            return line_start + within;
        }
        let column = line.len_utf16_cu().min(position.character as usize);
        let within = line.utf16_cu_to_char(column);
        let found = line_start + within;
        if line.char_to_utf16_cu(within) == column {
            return found;
        }
        // An editor that counts in UTF-16 can cut a character in two.
        self.text.remove(found..=found);
        self.text.insert(found, &String::from_iter([HALF_CHARACTER; 2]));
        found + 1
    }
}
