//! Writes tokens as the text that tree-sitter is given, without what its grammar lacks or meaning does not need.

use super::outline::is_attribute;
use crate::TokenKind;
use crate::preprocess::Token;

#[derive(Default)]
pub(super) struct Spelling {
    pub text: String,
    /// Where each word starts in `text`.
    pub offsets: Vec<u32>,
    /// The token that each word stands for.
    pub tokens: Vec<u32>,
}

/// Whether it says where or how a function is compiled.
pub(super) fn is_space_word(word: &str) -> bool {
    matches!(word, "__host__" | "__device__" | "__global__" | "__forceinline__")
}

/// `None` for a word that is left out.
fn respelled(token: &Token) -> Option<&str> {
    match token.kind {
        TokenKind::String => Some("\"\""),
        TokenKind::Name => match token.text.as_str() {
            word if is_space_word(word) => None,
            "__noinline__" | "__inline__" | "__inline" | "__forceinline" | "__constant__" | "__managed__"
            | "__grid_constant__" | "__restrict__" | "__restrict" | "__extension__" | "register" => None,
            // Like a static variable, it outlives the statement and others can change it.
            "__shared__" => Some("static"),
            "__volatile__" | "__volatile" => Some("volatile"),
            "__typeof__" | "typeof" => Some("decltype"),
            word => Some(word),
        },
        _ => Some(&token.text),
    }
}

impl Spelling {
    /// Adds words that the code does not have. They count as standing at `token`.
    pub fn add(&mut self, words: &str, token: usize) {
        // The grammar has the brackets of these names as one word.
        let is_in_name = |start: &str| self.text.ends_with(start);
        if matches!(words, ")" | "]") && ["operator ( ", "operator [ ", "operator new [ "].into_iter().any(is_in_name) {
            self.text.pop();
        }
        self.offsets.push(self.text.len() as u32);
        self.tokens.push(token as u32);
        self.text.push_str(words);
        // tree-sitter rescans a line when it recovers from an error, so lines are kept short.
        self.text.push(if matches!(words, ";" | "{") { '\n' } else { ' ' });
    }

    /// Adds the `chosen` ones of `tokens`.
    pub fn add_tokens(&mut self, tokens: &[Token], chosen: &[usize]) {
        let text = |position: usize| chosen.get(position).map_or("", |at| tokens[*at].text.as_str());
        let mut position = 0;
        let mut is_in_asm_head = false;
        while let Some(&at) = chosen.get(position) {
            let word = text(position);
            if is_attribute(word) && text(position + 1) == "(" {
                position = after_brackets(position + 1, &text);
            } else if word == "[" && text(position + 1) == "[" {
                position = after_brackets(position, &text);
            } else if is_in_asm_head && word == "(" {
                // The instructions are read from the tokens, and may hold macros that we cannot see.
                is_in_asm_head = false;
                self.add("( \"\"", at);
                position += 1;
                while !matches!(text(position), ":" | "::" | ")" | "") {
                    position = after_brackets(position, &text);
                }
            } else {
                is_in_asm_head |= matches!(word, "asm" | "__asm__" | "__asm");
                if let Some(word) = respelled(&tokens[at]) {
                    self.add(word, at);
                }
                position += 1;
            }
        }
    }
}

/// The position after the word at `position` and, if that is a bracket, after all that it holds.
fn after_brackets<'a>(mut position: usize, text: &impl Fn(usize) -> &'a str) -> usize {
    let mut depth = 0;
    loop {
        match text(position) {
            "(" | "[" => depth += 1,
            ")" | "]" => depth -= 1,
            "" => return position,
            _ => {}
        }
        position += 1;
        if depth <= 0 {
            return position;
        }
    }
}
