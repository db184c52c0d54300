//! An edit that leaves all of a text's tokens as they were, and at most puts new ones between two statements.

use cuda_lsp_model::Span;

use crate::{Change, Lexer};

#[derive(Debug, PartialEq, Eq)]
pub struct Addition {
    /// In the old text, from a token before the edit to one after it.
    pub around: Span,
    /// The new tokens in the new text. `None` if only comments and spaces have changed.
    pub code: Option<Span>,
}

impl Addition {
    /// `start` is that of a token before the change, or of the text. `None` for any other edit, and for new tokens that
    /// have more of a statement after them on their line.
    pub fn between(old: &str, new: &str, change: &Change, start: usize) -> Option<Self> {
        let (before, after) = (tokens_past(old, start, change.old.end), tokens_past(new, start, change.new.end));
        let (last_before, last_after) = (before.last()?, after.last()?);
        if old.len() - last_before.start != new.len() - last_after.start {
            return None;
        }
        let around = start..last_before.end;
        let old_words: Vec<&str> = before.iter().map(|token| &old[token.clone()]).collect();
        let new_words: Vec<&str> = after.iter().map(|token| &new[token.clone()]).collect();
        if old_words == new_words {
            return Some(Self { around, code: None });
        }
        let same_start = old_words.iter().zip(&new_words).take_while(|(one, other)| one == other).count();
        let first = old_words[..same_start].iter().rposition(|word| matches!(*word, ";" | "{" | "}"))? + 1;
        let rest = first + new_words[first..].strip_suffix(&old_words[first..])?.len();
        let code = after[first].start..after[rest - 1].end;
        let is_apart = matches!(new_words[rest], "}" | "") || new[code.end..after[rest].start].contains(['\n', '\r']);
        is_apart.then_some(Self { around, code: Some(code) })
    }
}

/// From `start` up to the first that begins at `end` or later. The end of the text counts as an empty one.
fn tokens_past(text: &str, start: usize, end: usize) -> Vec<Span> {
    let mut tokens = Vec::new();
    for lexeme in Lexer::within(text, start..text.len()).without_comments() {
        tokens.push(lexeme.span.clone());
        if lexeme.span.start >= end {
            return tokens;
        }
    }
    tokens.push(text.len()..text.len());
    tokens
}

#[cfg(test)]
mod tests {
    use super::*;

    fn added<'a>(old: &str, new: &'a str) -> Option<&'a str> {
        Some(Addition::between(old, new, &Change::between(old, new), 0)?.code.map_or("", |code| &new[code]))
    }

    #[test]
    fn comments_and_spaces_add_no_code() {
        assert_eq!(added("a + b; // x\nc;", "a + b; // xy\nc;"), Some(""));
        assert_eq!(added("a + b;", "a /* and */ +b;"), Some(""));
        assert_eq!(added("a;", "a;\n\n"), Some(""));
    }

    #[test]
    fn new_tokens_count_only_between_statements() {
        assert_eq!(added("a;\nb;", "a;\nf(x,\nb;"), Some("f(x,"));
        assert_eq!(added("a;\nb.c;", "a;\nb.cd\nb.c;"), Some("b.cd"));
        assert_eq!(added("{ a; }", "{ a; b }"), Some("b"));
        assert_eq!(added("a;\nb;", "a;\nconst b;"), None);
        assert_eq!(added("a; f(\n1);", "a; f(-\n1);"), None);
    }

    #[test]
    fn an_edit_that_changes_or_hides_a_token_is_none() {
        assert_eq!(added("a; b c;", "a; bc;"), None);
        assert_eq!(added("a;\nb; c; */ d;", "a; /*\nb; c; */ d;"), None);
        assert_eq!(added("a; // x\nb;", "a; // x\\\nb;"), None);
        assert_eq!(added("a; b; c;", "a; c;"), None);
        assert_eq!(added("a; b; b;", "a; b;"), None);
    }
}
