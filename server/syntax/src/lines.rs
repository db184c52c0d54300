//! Byte offsets to lines and back. A line ends at LF, CRLF or a lone CR, as in the protocol and in GCC.

use cuda_lsp_model::Span;

#[derive(Debug)]
pub struct LineIndex {
    starts: Vec<usize>,
    length: usize,
}

impl LineIndex {
    pub fn new(text: &str) -> Self {
        let bytes = text.as_bytes();
        let ends_line = |&at: &usize| bytes[at] == b'\n' || bytes.get(at + 1) != Some(&b'\n');
        let breaks = memchr::memchr2_iter(b'\n', b'\r', bytes).filter(ends_line).map(|at| at + 1);
        Self { starts: [0].into_iter().chain(breaks).collect(), length: text.len() }
    }

    pub fn count(&self) -> usize {
        self.starts.len()
    }

    /// Counted from 0.
    pub fn line_of(&self, offset: usize) -> usize {
        self.starts.partition_point(|start| *start <= offset) - 1
    }

    /// With its line break. Empty past the last line.
    pub fn span(&self, line: usize) -> Span {
        let start = |line: usize| self.starts.get(line).copied().unwrap_or(self.length);
        start(line)..start(line.saturating_add(1))
    }

    /// Without indentation and line break.
    pub fn trimmed(&self, text: &str, line: usize) -> Span {
        let span = self.span(line);
        let rest = text[span.clone()].trim_start_matches(|c: char| c.is_whitespace() || c == '\u{feff}');
        if rest.is_empty() {
            return span.start..span.start;
        }
        let start = span.end - rest.len();
        start..start + rest.trim_end().len()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_kind_of_line_break_counts_once() {
        let text = "a\r\n  b \rc\n";
        let lines = LineIndex::new(text);
        assert_eq!(lines.count(), 4);
        assert_eq!(&text[lines.trimmed(text, 1)], "b");
        assert_eq!(lines.line_of(8), 2);
        assert_eq!(lines.span(9), 10..10);
    }
}
