//! Inline `asm`: its text, with each byte traced back to its string.

use cuda_lsp_model::{Presence, Span};

use super::Code;
use crate::TokenKind;

pub struct InlineAsm {
    pub keyword: usize,
    /// Escapes are replaced by white space of the same length, so that offsets hold.
    pub text: String,
    /// Where each string starts in `text`, its token, and where its content starts in the token.
    pieces: Vec<(usize, usize, usize)>,
}

impl Code {
    pub fn inline_asm(&self, keyword: usize) -> Option<InlineAsm> {
        if !matches!(self.text(keyword), "asm" | "__asm__" | "__asm") {
            return None;
        }
        let open = (keyword + 1..keyword + 4).find(|at| self.text(*at) == "(")?;
        let mut asm = InlineAsm { keyword, text: String::new(), pieces: Vec::new() };
        for at in self.top_level(self.inside(open)).take_while(|at| !self.text(*at).starts_with(':')) {
            let token = &self.tokens[at];
            let content = match token.text.split_once('(') {
                // A macro that we cannot see: whatever instruction it is part of stays unknown.
                _ if token.kind != TokenKind::String => (0, "?".to_owned()),
                Some((prefix, raw)) if prefix.starts_with("R\"") => {
                    (prefix.len() + 1, raw.rsplit_once(')').map_or(raw, |(content, _)| content).to_owned())
                }
                _ => (1, token.text.trim_matches('"').replace("\\n", " \n").replace("\\t", "  ").replace('\\', " ")),
            };
            asm.pieces.push((asm.text.len(), at, content.0));
            asm.text.push_str(&content.1);
        }
        Some(asm)
    }
}

impl InlineAsm {
    fn piece_at(&self, offset: usize) -> usize {
        self.pieces.partition_point(|(start, ..)| *start <= offset).saturating_sub(1)
    }

    /// Where `part` of the text is written in the file, as far as its first string goes.
    pub fn span(&self, code: &Code, part: Span) -> Span {
        let (start, token, skipped) = self.pieces[self.piece_at(part.start)];
        let token = &code.tokens[token];
        if token.is_from_macro {
            return token.span.clone();
        }
        let in_file = |offset: usize| (token.span.start + skipped + offset - start).min(token.span.end - 1);
        in_file(part.start)..in_file(part.end)
    }

    /// The cells that have all of `part`.
    pub fn presence(&self, code: &Code, part: Span) -> Presence {
        let pieces =
            &self.pieces[self.piece_at(part.start)..=self.piece_at(part.end.saturating_sub(1).max(part.start))];
        let all = |presence: Presence, piece: &(usize, usize, usize)| presence.and(&code.tokens[piece.1].presence);
        pieces.iter().fold(code.tokens[self.keyword].presence.clone(), all)
    }
}
