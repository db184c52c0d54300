//! Reads a name's declaration and description from the user's own headers. The index holds no text of NVIDIA's.

use std::path::Path;

use cuda_lsp_model::api::{Entry, Kind};
use cuda_lsp_syntax::{Lexeme, Lexer, TokenKind, decode};

#[derive(Debug, PartialEq, Eq)]
pub struct HeaderEntry {
    pub declaration: Option<String>,
    pub description: Option<String>,
}

pub fn header_entry(include: &Path, entry: &Entry) -> Option<HeaderEntry> {
    let bytes = std::fs::read(include.join(&entry.header))
        .or_else(|_| std::fs::read(include.join("cccl").join(&entry.header)))
        .ok()?;
    find(&decode(&bytes), &entry.name, entry.kind)
}

fn find(text: &str, name: &str, kind: Kind) -> Option<HeaderEntry> {
    let lexemes: Vec<Lexeme> = Lexer::new(text).collect();
    let word = |at: usize| lexemes.get(at).map_or("", |lexeme| &text[lexeme.span.clone()]);
    let (owner, short) = name.rsplit_once(['.', ':']).unwrap_or(("", name));
    let owner = owner.split('.').next().filter(|_| kind == Kind::Field);
    let from =
        owner.map_or(Some(0), |owner| (0..lexemes.len()).find(|at| word(*at) == owner && word(at + 1) == "{"))?;
    let declares = |at: &usize| match kind {
        Kind::Function => {
            word(at + 1) == "("
                && word(at.wrapping_sub(1)) != "define"
                && !matches!(word(at.wrapping_sub(1)), "return" | "=" | "(" | "::")
        }
        Kind::Macro => word(at.wrapping_sub(1)) == "define",
        _ => matches!(word(at + 1), "=" | ";" | "{" | "[" | ","),
    };
    let is_name = |at: &usize| word(*at).strip_prefix(short).is_some_and(|rest| matches!(rest, "" | "_v2"));
    let at = (from..lexemes.len()).filter(is_name).find(declares)?;
    let first = (0..=at).rev().find(|at| lexemes[*at].starts_line && lexemes[*at].kind != TokenKind::Comment)?;
    let end = (at + 1..lexemes.len()).find(|at| {
        matches!(word(*at), ";" | "{")
            || kind != Kind::Function && (lexemes[*at].starts_line || lexemes[*at].kind == TokenKind::Comment)
    })?;
    let is_decoration =
        |word: &&str| word.starts_with("__") && !word.starts_with("__dv") || word.ends_with("API") || *word == "extern";
    let written =
        text[lexemes[first].span.start..lexemes[end].span.start].split_whitespace().filter(|word| !is_decoration(word));
    let after = (end..end + 2).map(word).find(|word| word.starts_with("/**<"));
    let before = (first.saturating_sub(16)..first)
        .rev()
        .map(word)
        .take_while(|word| *word != ";")
        .find(|word| word.starts_with("/**") && !word.starts_with("/**<"));
    let declaration =
        (kind != Kind::Type).then(|| written.collect::<Vec<_>>().join(" ").trim_end_matches(',').to_owned());
    Some(HeaderEntry {
        declaration,
        description: after
            .or(before.filter(|_| kind != Kind::Field))
            .map(first_paragraph)
            .filter(|text| !text.is_empty()),
    })
}

fn first_paragraph(comment: &str) -> String {
    let lines = comment
        .trim_start_matches(['/', '*', '<'])
        .trim_end_matches(['*', '/'])
        .lines()
        .map(|line| line.trim_start_matches([' ', '\t', '*']).trim());
    let paragraph =
        lines.skip_while(|line| line.is_empty() || line.starts_with("\\ingroup")).take_while(|line| !line.is_empty());
    let words = paragraph.flat_map(str::split_whitespace).filter(|word| !word.starts_with(['\\', '@']));
    words.map(|word| word.trim_start_matches("::")).collect::<Vec<_>>().join(" ")
}

#[cfg(test)]
mod tests {
    use super::*;

    const HEADER: &str = "struct S {\n int a; /**< The first. */\n int b;\n};\n\
        /**\n * \\brief Does \\p it\n * well.\n *\n * More.\n */\nextern __host__ int CUDARTAPI go(int a,\n int b);";

    #[test]
    fn a_description_belongs_to_its_own_declaration() {
        let found = |name, kind| find(HEADER, name, kind).map(|entry| (entry.declaration.unwrap(), entry.description));
        assert_eq!(found("go", Kind::Function), Some(("int go(int a, int b)".into(), Some("Does it well.".into()))));
        assert_eq!(found("S.a", Kind::Field), Some(("int a".into(), Some("The first.".into()))));
        assert_eq!(found("S.b", Kind::Field), Some(("int b".into(), None)));
    }
}
