//! The header names that a file may ask the preprocessor for, in any branch.

use cuda_lsp_syntax::{Lexeme, Lexer, TokenKind};

#[derive(Debug, PartialEq, Eq)]
pub(super) struct HeaderName {
    pub name: String,
    /// It is looked for beside the file too.
    pub is_quoted: bool,
}

#[derive(Debug, Default)]
pub(super) struct Lookups {
    pub names: Vec<HeaderName>,
    /// A macro gives the name of an `#include`.
    pub has_computed_include: bool,
    /// It uses `__has_include`, whose answer can change the code without any file being read.
    pub has_probe: bool,
    /// A macro gives the name that `__has_include` asks for.
    pub has_computed_probe: bool,
}

/// Libraries wrap the operator in macros such as `FMT_HAS_INCLUDE`.
fn is_probe(word: &str) -> bool {
    let lower = word.to_ascii_lowercase();
    lower.contains("has_include") || lower == "__has_embed"
}

pub(super) fn lookups(text: &str) -> Lookups {
    let text = text.replace("\\\r\n", "").replace("\\\n", "");
    let (mut lookups, mut directive) = (Lookups::default(), Vec::new());
    let mut is_in_directive = false;
    for lexeme in Lexer::new(&text).without_comments() {
        if lexeme.starts_line {
            lookups.read_directive(&text, &directive);
            directive.clear();
            is_in_directive = &text[lexeme.span] == "#";
        } else if is_in_directive {
            directive.push(lexeme);
        }
    }
    lookups.read_directive(&text, &directive);
    lookups
}

/// The name that `tokens` start with, if it is written out.
fn header_name(text: &str, tokens: &[Lexeme]) -> Option<HeaderName> {
    let rest = &text[tokens.first()?.span.start..tokens.last()?.span.end];
    let is_quoted = rest.starts_with('"');
    let (name, _) = if is_quoted { rest[1..].split_once('"')? } else { rest.strip_prefix('<')?.split_once('>')? };
    Some(HeaderName { name: name.to_owned(), is_quoted })
}

impl Lookups {
    /// `tokens` follow the `#`.
    fn read_directive(&mut self, text: &str, tokens: &[Lexeme]) {
        match tokens.first().map(|token| &text[token.span.clone()]) {
            Some("include" | "include_next" | "import" | "embed") => match header_name(text, &tokens[1..]) {
                Some(name) => self.names.push(name),
                None => self.has_computed_include = true,
            },
            Some("if" | "elif") => self.read_probes(text, tokens, false),
            Some("define") => self.read_probes(text, tokens, true),
            _ => {}
        }
    }

    fn read_probes(&mut self, text: &str, tokens: &[Lexeme], is_definition: bool) {
        let word = |at: usize| tokens.get(at).map_or("", |token| &text[token.span.clone()]);
        // Its uses are read as probes themselves.
        let is_wrapper = is_definition && is_probe(word(1));
        for at in if is_definition { 2 } else { 1 }..tokens.len() {
            if tokens[at].kind != TokenKind::Name || !is_probe(word(at)) {
                continue;
            } else if word(at + 1) != "(" {
                // `#define HAVE __has_include` gives it a name that we do not follow.
                self.has_computed_probe |= is_definition && !is_wrapper && at + 1 == tokens.len();
                continue;
            }
            self.has_probe = true;
            let Some(header) = header_name(text, &tokens[at + 2..]) else {
                let is_parameter = word(at + 2) == word(3) || word(at + 2) == "__VA_ARGS__";
                self.has_computed_probe |= !(is_wrapper && is_parameter && word(at + 3) == ")");
                continue;
            };
            // In `#define HAVE(x) __has_include(<x.h>)`, the name holds a parameter.
            let has_parameters = is_definition && word(2) == "(" && tokens[1].span.end == tokens[2].span.start;
            self.has_computed_probe |= has_parameters && !header.is_quoted;
            self.names.push(header);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_are_read_from_directives_alone() {
        let found = lookups(
            "\u{feff}# /* */ include \"a b.h\"\r\n// #include <no.h>\nint x = f(\"#include <no.h>\");\n\
             #define MY_HAS_INCLUDE(x) __has_include(x)\n#if defined(__has_include) && MY_HAS_\\\nINCLUDE(<b/c.h>)",
        );
        assert_eq!(found.names.iter().map(|header| &*header.name).collect::<Vec<_>>(), ["a b.h", "b/c.h"]);
        assert!(found.has_probe && !found.has_computed_probe && !found.has_computed_include);
    }

    #[test]
    fn a_name_that_a_macro_gives_is_not_taken_for_known() {
        assert!(lookups("#include NAME").has_computed_include);
        for text in [
            "#if __has_include(NAME)",
            "#define HAVE(x) __has_include(x)",
            "#define HAVE __has_include",
            "#define MY_HAS_INCLUDE(x) __has_include(<lib/x.h>)",
            "#define MY_HAS_INCLUDE(x) __has_include(#x)",
        ] {
            assert!(lookups(text).has_computed_probe, "{text}");
        }
    }
}
