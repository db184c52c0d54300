//! What each token means for the outline, and which brackets belong together.

use rustc_hash::FxHashMap;

use crate::TokenKind;
use crate::limits::{self, Refusal};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Mark {
    Name,
    OpenRound,
    OpenSquare,
    OpenBrace,
    CloseRound,
    CloseSquare,
    CloseBrace,
    /// In an `#if` arm whose brackets repeat those of an earlier arm.
    Aside,
    Other,
}

impl Mark {
    pub fn of(kind: TokenKind, text: &str, is_aside: bool) -> Self {
        match (kind, text.as_bytes()) {
            _ if is_aside => Self::Aside,
            (TokenKind::Name, _) => Self::Name,
            (TokenKind::Punctuation, b"(") => Self::OpenRound,
            (TokenKind::Punctuation, b"[") => Self::OpenSquare,
            (TokenKind::Punctuation, b"{") => Self::OpenBrace,
            (TokenKind::Punctuation, b")") => Self::CloseRound,
            (TokenKind::Punctuation, b"]") => Self::CloseSquare,
            (TokenKind::Punctuation, b"}") => Self::CloseBrace,
            _ => Self::Other,
        }
    }

    fn opener(self) -> Option<Self> {
        match self {
            Self::CloseRound => Some(Self::OpenRound),
            Self::CloseSquare => Some(Self::OpenSquare),
            Self::CloseBrace => Some(Self::OpenBrace),
            _ => None,
        }
    }

    pub fn depth_change(self) -> i64 {
        i64::from(self.opens()) - i64::from(self.opener().is_some())
    }

    fn opens(self) -> bool {
        matches!(self, Self::OpenRound | Self::OpenSquare | Self::OpenBrace)
    }
}

pub(super) struct Marks {
    marks: Vec<Mark>,
    /// For an opening bracket, the last token that it holds. For any other token, the bracket that holds it, or else the
    /// token itself.
    links: Vec<u32>,
}

impl Marks {
    /// `indent` tells how far the line of a token is indented. It is asked only about half-typed code.
    pub fn new(marks: Vec<Mark>, indent: &dyn Fn(usize) -> usize) -> Result<Self, Refusal> {
        let count = |wanted: Mark| marks.iter().filter(|mark| **mark == wanted).count();
        let lacks_closing_braces = count(Mark::OpenBrace) > count(Mark::CloseBrace);
        let mut links: Vec<u32> = Vec::with_capacity(marks.len());
        let mut open: Vec<usize> = Vec::new();
        // A brace after parameters that take several lines counts as indented like their first.
        let (mut last_parenthesis, mut heads) = (None, FxHashMap::default());
        for (at, mark) in marks.iter().enumerate() {
            links.push(*open.last().unwrap_or(&at) as u32);
            if lacks_closing_braces && *mark == Mark::OpenBrace {
                heads.insert(at, last_parenthesis.take().unwrap_or(at));
            }
            if mark.opens() {
                open.push(at);
                if open.len() > limits::NESTING {
                    return Err(Refusal::Nesting("brackets"));
                }
            }
            let Some(opener) = mark.opener() else { continue };
            // A brace closes half-typed parentheses within it. A stray parenthesis closes nothing outside its braces.
            let nearest = open.iter().rposition(|index| [opener, Mark::OpenBrace].contains(&marks[*index]));
            let Some(mut depth) = nearest.filter(|depth| marks[open[*depth]] == opener) else { continue };
            if lacks_closing_braces && opener == Mark::OpenBrace {
                // So that a block that is not closed yet does not swallow the functions after its own.
                let is_level = |brace: &usize| {
                    heads.get(brace).is_some_and(|head| indent(*head).min(indent(*brace)) <= indent(at))
                };
                depth = open.iter().rposition(is_level).unwrap_or(depth);
            }
            last_parenthesis = (opener == Mark::OpenRound).then_some(open[depth]);
            for index in open.drain(depth..) {
                links[index] = at as u32;
            }
            links[at] = *open.last().unwrap_or(&at) as u32;
        }
        for index in open {
            links[index] = marks.len() as u32 - 1;
        }
        Ok(Self { marks, links })
    }

    pub fn len(&self) -> usize {
        self.marks.len()
    }

    pub fn count(&self, wanted: Mark) -> usize {
        self.marks.iter().filter(|mark| **mark == wanted).count()
    }

    pub fn at(&self, token: usize) -> Mark {
        self.marks.get(token).copied().unwrap_or(Mark::Other)
    }

    /// The bracket that holds a token.
    pub fn parent(&self, token: usize) -> Option<usize> {
        let link = |at: usize| self.links.get(at).map(|link| *link as usize).filter(|link| *link != at);
        if !self.at(token).opens() {
            return link(token);
        }
        let before = token.checked_sub(1)?;
        if self.at(before).opens() { Some(before) } else { link(before) }
    }

    /// The token after the `>` that closes the `<` at `open`, or `open` if these are no template arguments.
    pub fn after_template_arguments<'t>(&self, open: usize, text: &dyn Fn(usize) -> &'t str) -> usize {
        /// Longer ones are taken for a comparison, which keeps the search linear.
        const LONGEST: usize = 2000;
        if text(open) != "<" {
            return open;
        }
        let (mut at, mut depth) = (open, 0usize);
        for _ in 0..LONGEST {
            match text(at) {
                "<" if self.at(at.wrapping_sub(1)) == Mark::Name => depth += 1,
                closer @ (">" | ">>" | ">>>") => depth = depth.saturating_sub(closer.len()),
                ";" | "}" | "" => break,
                _ => {}
            }
            at = self.end_of(at) + 1;
            if depth == 0 {
                return at;
            }
        }
        open
    }

    /// The closing partner of an opening bracket, or else the token itself.
    pub fn end_of(&self, token: usize) -> usize {
        if self.at(token).opens() { self.links[token] as usize } else { token }
    }
}
