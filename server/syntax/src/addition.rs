//! An edit that leaves all of a text's statements as they were, and at most writes on between two of them.

use cuda_lsp_model::Span;

use crate::{Change, Lexer};

#[derive(Debug, PartialEq, Eq)]
pub struct Addition {
    /// In the old text, from a token before the edit to one after it.
    pub around: Span,
    /// The new tokens in the new text. `None` if only comments and spaces have changed.
    pub code: Option<Span>,
    /// In the old text, the start of a statement that stood in their place.
    pub replaced: Option<Span>,
}

impl Addition {
    /// `start` is that of a token before the change, or of the text. `None` for any other edit, and for new tokens that
    /// have more of a statement after them.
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
            return Some(Self { around, code: None, replaced: None });
        }
        // The last word stands after the change, even if the new ones start with its like.
        let same_start =
            old_words[..old_words.len() - 1].iter().zip(&new_words).take_while(|(one, other)| one == other).count();
        let first = last_delimiter(old_words[..same_start].iter().copied())? + 1;
        if let Some(added) = new_words[first..].strip_suffix(&old_words[first..]) {
            let rest = first + added.len();
            let code = after[first].start..after[rest - 1].end;
            let is_apart = matches!(new_words[rest], "}" | "") || has_break(&new[code.end..after[rest].start]);
            return is_apart.then_some(Self { around, code: Some(code), replaced: None });
        }
        let (replaced, code) = (own_lines(old, &before[first..])?, own_lines(new, &after[first..])?);
        Some(Self { around, code: Some(code), replaced: Some(replaced) })
    }
}

/// The position of the last word that ends a statement, or opens or closes a block. The braces of a list of values do
/// not count, nor does a `;` in the parentheses of a `for`.
pub fn last_delimiter<'a>(words: impl Iterator<Item = &'a str>) -> Option<usize> {
    let (mut last, mut before, mut lists, mut parentheses) = (None, "", 0, 0);
    for (position, word) in words.enumerate() {
        let starts_block = matches!(before, "" | ";" | "{" | "}" | ")" | "]" | ":" | "else" | "do" | "try");
        match word {
            "(" => parentheses += 1,
            ")" => parentheses -= 1,
            "{" if lists > 0 || !starts_block => lists += 1,
            "}" if lists > 0 => lists -= 1,
            ";" if parentheses > 0 => {}
            ";" | "{" | "}" => (last, lists, parentheses) = (Some(position), 0, 0),
            _ => {}
        }
        before = word;
    }
    last
}

/// The text of all `tokens` but the last, if that one is laid out as the start of the next statement is.
fn own_lines(text: &str, tokens: &[Span]) -> Option<Span> {
    let [own @ .., next] = tokens else { return None };
    let span = own.first()?.start..own.last()?.end;
    let column = |offset: usize| text[..offset].bytes().rev().take_while(|byte| !b"\n\r".contains(byte)).count();
    let may_start = text[next.clone()].starts_with(|first: char| first.is_alphabetic() || "_}".contains(first));
    let is_apart = has_break(&text[span.end..next.start]) && column(next.start) <= column(span.start);
    (may_start && is_apart).then_some(span)
}

fn has_break(text: &str) -> bool {
    text.contains(['\n', '\r'])
}

/// The code from `start` up to the first token that begins at `end` or later. The end of the text counts as an empty one.
fn tokens_past(text: &str, start: usize, end: usize) -> Vec<Span> {
    let (mut tokens, mut is_in_directive) = (Vec::new(), false);
    for lexeme in Lexer::within(text, start..text.len()).without_comments() {
        if lexeme.starts_line {
            is_in_directive = &text[lexeme.span.clone()] == "#";
        }
        let is_past = lexeme.span.start >= end;
        if is_past || !is_in_directive {
            tokens.push(lexeme.span);
        }
        if is_past {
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
        assert_eq!(added("{ { }", "{ {} }"), Some("}"));
        assert_eq!(added("a;\nb;", "a;\nconst b;"), None);
        assert_eq!(added("a; f(\n1);", "a; f(-\n1);"), None);
        assert_eq!(added("a;\n#pragma unroll\n\nb;", "a;\n#pragma unroll\nc\nb;"), Some("c"));
    }

    #[test]
    fn the_start_of_a_statement_can_be_written_on() {
        assert_eq!(added("a;\n x = {1\n b;", "a;\n x = {1,\n b;"), Some("x = {1,"));
        assert_eq!(added("{\n for (;i\n}", "{\n for (;i;\n}"), Some("for (;i;"));
        assert_eq!(added("a;\n x = 1 +\n   b;", "a;\n x = 12 +\n   b;"), None);
        assert_eq!(added("a;\n f(1\n );", "a;\n f(12\n );"), None);
        assert_eq!(added("a;\n dim3 b{1};", "a;\n dim3 b{12};"), None);
    }

    #[test]
    fn any_key_in_any_short_text_gives_new_tokens_or_none() {
        let letters = ["a", ";", "{", "}", "(", "\n", "#"];
        let texts = (0..letters.len().pow(4))
            .map(|number| [0, 1, 2, 3].map(|digit| letters[number / letters.len().pow(digit) % letters.len()]));
        for (text, at) in texts.flat_map(|text| (0..4).map(move |at| (text, at))) {
            let (short, long) = ([&text[..at], &text[at + 1..]].concat().concat(), text.concat());
            for (old, new) in [(&short, &long), (&long, &short)] {
                assert!(added(old, new).is_none_or(|code| code == code.trim()), "{old:?} to {new:?}");
            }
        }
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
