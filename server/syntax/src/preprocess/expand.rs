//! Macro expansion. Where cells disagree on a definition, code gets each expansion with the cells it applies to.

use cuda_lsp_model::{Certainty, Presence};
use rustc_hash::FxHashSet;
use smol_str::SmolStr;

use super::directive::Macro;
use super::macros::Meaning;
use super::{Token, Unit, mark_asides, nv_target};
use crate::limits::{self, Refusal};
use crate::{Lexer, TokenKind};

/// A condition that expands further than this is unknown.
const CONDITION_TOKENS: usize = 20_000;

/// Where macros with several meanings nest so that tokens would be expanded more often, only the last meaning is followed.
const MOST_COPIES: usize = 24;

/// The meaning that one reading of a condition gives to each macro that has several.
pub(super) type Choices = Vec<(SmolStr, Meaning)>;

pub(super) enum Stop {
    /// A condition is read once for each of these meanings.
    Choose(SmolStr, Vec<(Meaning, Presence)>),
    Refused(Refusal),
}

/// The tokens yet to be read, last first: what macros have put back, and then the rest of the input.
struct Pending {
    /// `None` ends a macro's body.
    bodies: Vec<Option<Token>>,
    input: Vec<Token>,
}

/// What stands between a macro's parentheses, commas too.
struct Invocation {
    open: Token,
    inside: Vec<Token>,
    close: Token,
}

pub(super) struct Expander<'a> {
    unit: &'a Unit<'a>,
    /// `None` in code.
    choices: Option<&'a Choices>,
    /// If they are wanted, the names met so far.
    names: Option<&'a mut FxHashSet<SmolStr>>,
    active: Vec<SmolStr>,
    /// How many times over the tokens at hand are being expanded, for the macros around them.
    copies: usize,
    depth: usize,
    budget: usize,
    /// If it is wanted, the names that `##` has made.
    pub pasted: Option<Vec<SmolStr>>,
}

impl<'a> Expander<'a> {
    pub fn for_code(unit: &'a Unit<'a>) -> Self {
        Self {
            unit,
            choices: None,
            names: None,
            copies: 1,
            active: Vec::new(),
            depth: 0,
            budget: limits::EXPANDED_TOKENS,
            pasted: None,
        }
    }

    pub fn for_condition(unit: &'a Unit<'a>, choices: &'a Choices, names: &'a mut FxHashSet<SmolStr>) -> Self {
        Self { choices: Some(choices), budget: CONDITION_TOKENS, ..Self::for_code(unit).noting(names) }
    }

    pub fn noting(self, names: &'a mut FxHashSet<SmolStr>) -> Self {
        Self { names: Some(names), ..self }
    }

    pub fn expand(&mut self, mut tokens: Vec<Token>) -> Result<Vec<Token>, Stop> {
        self.depth += 1;
        if self.depth.max(self.active.len()) > limits::NESTING {
            return Err(Stop::Refused(Refusal::Nesting("macros")));
        }
        let mut output: Vec<Token> = Vec::with_capacity(tokens.len() + tokens.len() / 2);
        tokens.reverse();
        let mut pending = Pending { bodies: Vec::new(), input: tokens };
        while let Some(mut token) = self.pop(&mut pending) {
            if let Some(names) = self.names.as_mut().filter(|_| token.is_name()) {
                names.insert(token.text.clone());
            }
            if self.may_expand(&token, &output) {
                token.is_final = self.active.contains(&token.text);
                if !token.is_final {
                    self.expand_name(token, &mut pending, &mut output)?;
                    continue;
                }
            }
            output.push(token);
        }
        self.depth -= 1;
        Ok(output)
    }

    fn pop(&mut self, pending: &mut Pending) -> Option<Token> {
        loop {
            match pending.bodies.pop() {
                Some(Some(token)) => return Some(token),
                Some(None) => drop(self.active.pop()),
                None => return pending.input.pop(),
            }
        }
    }

    fn may_expand(&self, token: &Token, before: &[Token]) -> bool {
        let is_tested =
            || before.iter().rev().take(2).find(|token| token.text != "(").is_some_and(|t| t.text == "defined");
        token.is_name()
            && !token.is_final
            && (self.unit.macros.is_mentioned(&token.text) || nv_target::is_dispatch(&token.text))
            && !(self.choices.is_some() && is_tested())
            && !self.unit.is_cuda_keyword(&token.text)
    }

    fn expand_name(&mut self, name: Token, pending: &mut Pending, output: &mut Vec<Token>) -> Result<(), Stop> {
        if nv_target::is_dispatch(&name.text) {
            let Some(invocation) = self.invocation(pending)? else {
                output.push(name);
                return Ok(());
            };
            let mut arguments = Vec::new();
            for argument in split_arguments(&invocation.inside, usize::MAX) {
                let is_query = matches!(argument, [query] if query.text.starts_with("NV_"));
                arguments.push(if is_query { argument.to_vec() } else { self.expand(argument.to_vec())? });
            }
            output.extend(nv_target::dispatch(self.unit.matrix, &name, arguments));
            return Ok(());
        }
        let mut meanings = self.meanings(&name)?;
        let takes_arguments =
            |meaning: &Meaning| matches!(meaning, Meaning::Defined(found) if found.parameters.is_some());
        let invocation =
            if meanings.iter().any(|(meaning, _)| takes_arguments(meaning)) { self.invocation(pending)? } else { None };
        // Its arguments may yet come, when this is an argument itself.
        if invocation.is_none()
            && meanings.iter().all(|(meaning, _)| takes_arguments(meaning) || !matches!(meaning, Meaning::Defined(_)))
        {
            output.push(name);
            return Ok(());
        }
        if let [(Meaning::Defined(definition), presence)] = &meanings[..]
            && definition.parameters.is_some() == invocation.is_some()
        {
            let body = self.substitute(definition, &name, invocation.as_ref(), presence)?;
            self.active.push(name.text);
            if self.active.len() > limits::NESTING {
                return Err(Stop::Refused(Refusal::Nesting("macros")));
            }
            pending.bodies.push(None);
            pending.bodies.extend(body.into_iter().rev().map(Some));
            return Ok(());
        }
        // In the order of the source, so that a pair of macros that open and close a block agree on the first.
        meanings.reverse();
        let copies = self.copies;
        // Deep in a library's machinery, meanings that differ by host compiler or standard say nothing of CUDA.
        let is_machinery =
            self.depth + self.active.len() > 3 && meanings.iter().all(|(_, cells)| cells.best() < Certainty::Yes);
        if meanings.len() > 1 && (is_machinery || copies * meanings.len() > MOST_COPIES) {
            meanings.drain(..meanings.len() - 1);
        }
        self.copies *= meanings.len().max(1);
        let mut alternatives = Vec::new();
        for (meaning, presence) in meanings {
            let start = output.len();
            output.extend(self.alternative(&meaning, &name, invocation.as_ref(), &presence)?);
            alternatives.push(start..output.len());
        }
        self.copies = copies;
        mark_asides(output, alternatives);
        Ok(())
    }

    fn meanings(&self, name: &Token) -> Result<Vec<(Meaning, Presence)>, Stop> {
        let mut meanings = self.unit.meanings(&name.text, self.unit.place_of(name), &name.presence);
        match self.choices.map(|choices| choices.iter().find(|(chosen, _)| *chosen == name.text)) {
            Some(Some((_, meaning))) => return Ok(vec![(meaning.clone(), name.presence.clone())]),
            Some(None) if meanings.len() > 1 => return Err(Stop::Choose(name.text.clone(), meanings)),
            Some(None) => {}
            None if meanings.len() > 1 => meanings.retain(|(_, presence)| presence.is_possible()),
            None => {}
        }
        Ok(meanings)
    }

    /// One of several meanings, expanded apart from what follows it.
    fn alternative(
        &mut self,
        meaning: &Meaning,
        name: &Token,
        invocation: Option<&Invocation>,
        presence: &Presence,
    ) -> Result<Vec<Token>, Stop> {
        let (mut tokens, unused) = match meaning {
            Meaning::Defined(definition) if definition.parameters.is_none() || invocation.is_some() => {
                let body = self.substitute(definition, name, invocation, presence)?;
                (body, invocation.filter(|_| definition.parameters.is_none()))
            }
            _ => (vec![Token { presence: presence.clone(), is_final: true, ..name.clone() }], invocation),
        };
        if let Some(Invocation { open, inside, close }) = unused {
            self.spend(inside.len())?;
            let call = [open.clone()].into_iter().chain(self.expand(inside.clone())?).chain([close.clone()]);
            tokens.extend(call.map(|token| Token { presence: token.presence.and(presence), ..token }));
        }
        self.active.push(name.text.clone());
        let expanded = self.expand(tokens);
        self.active.pop();
        expanded
    }

    /// Takes the arguments that follow a macro's name. Half-typed ones leave the name unexpanded.
    fn invocation(&mut self, pending: &mut Pending) -> Result<Option<Invocation>, Stop> {
        let ahead = pending.bodies.iter().rev().flatten().chain(pending.input.iter().rev());
        let (mut depth, mut length) = (0, 0);
        for token in ahead {
            if !token.is_aside || length == 0 {
                depth += i32::from(token.text == "(") - i32::from(token.text == ")");
            }
            length += 1;
            if depth <= 0 {
                break;
            }
        }
        self.spend(length / 8)?;
        if length < 2 || depth != 0 {
            return Ok(None);
        }
        let mut inside: Vec<Token> = (0..length).filter_map(|_| self.pop(pending)).collect();
        let open = inside.remove(0);
        Ok(inside.pop().map(|close| Invocation { open, inside, close }))
    }

    fn spend(&mut self, tokens: usize) -> Result<(), Stop> {
        self.budget = self.budget.checked_sub(tokens).ok_or(Stop::Refused(Refusal::Expansion))?;
        Ok(())
    }

    fn substitute(
        &mut self,
        definition: &Macro,
        name: &Token,
        invocation: Option<&Invocation>,
        presence: &Presence,
    ) -> Result<Vec<Token>, Stop> {
        let parameters = definition.parameters.as_deref().unwrap_or_default();
        let most = if definition.variadic { parameters.len() } else { usize::MAX };
        let mut arguments = invocation.map(|found| split_arguments(&found.inside, most)).unwrap_or_default();
        arguments.resize(parameters.len(), &[]);
        let mut expanded: Vec<Option<Vec<Token>>> = vec![None; parameters.len()];
        let maker = Token { presence: presence.clone(), ..name.clone() };
        let mut output: Vec<Token> = Vec::new();
        let (mut pastes, mut left_is_empty) = (false, false);
        let mut body = without_va_opt(definition, arguments.last().is_some_and(|last| !last.is_empty())).peekable();
        let position = |word: &super::Word| parameters.iter().position(|parameter| *parameter == word.text);
        while let Some(word) = body.next() {
            if word.text == "##" {
                pastes = true;
                continue;
            }
            let stringified = if word.text == "#" { body.next_if(|next| position(next).is_some()) } else { None };
            let is_pasted = pastes || body.peek().is_some_and(|next| next.text == "##");
            let mut piece = match (stringified.and_then(position), position(word)) {
                (Some(index), _) => vec![maker.makes(TokenKind::String, stringify(arguments[index]))],
                (_, Some(index)) if is_pasted => arguments[index].to_vec(),
                (_, Some(index)) => match &expanded[index] {
                    Some(tokens) => tokens.clone(),
                    None => expanded[index].insert(self.expand(arguments[index].to_vec())?).clone(),
                },
                _ => vec![maker.makes(word.kind, word.text.clone())],
            };
            self.spend(piece.len())?;
            piece.iter_mut().for_each(|token| token.presence = token.presence.and(presence));
            let is_empty = piece.is_empty();
            if pastes && !left_is_empty {
                self.paste(&mut output, &mut piece, &maker)?;
            }
            left_is_empty = is_empty && (!pastes || left_is_empty);
            pastes = false;
            output.append(&mut piece);
        }
        Ok(output)
    }

    fn paste(&mut self, left: &mut Vec<Token>, right: &mut Vec<Token>, maker: &Token) -> Result<(), Stop> {
        let Some(last) = left.last_mut() else { return Ok(()) };
        match right.first() {
            // GNU: `, ## __VA_ARGS__` drops its comma when there are no arguments.
            None if last.text == "," => drop(left.pop()),
            Some(first) if last.text != "," => {
                let joined = format!("{}{}", last.text, first.text);
                self.spend(joined.len() / 16)?;
                let kind = Lexer::new(&joined).next().map_or(TokenKind::Punctuation, |lexeme| lexeme.kind);
                let presence = last.presence.and(&right.remove(0).presence);
                *last = Token { presence, ..maker.makes(kind, joined.into()) };
                if let Some(pasted) = &mut self.pasted {
                    pasted.push(last.text.clone());
                }
            }
            _ => {}
        }
        Ok(())
    }
}

/// A macro's body, with each `__VA_OPT__(…)` replaced by its content or by nothing.
fn without_va_opt(definition: &Macro, has_arguments: bool) -> impl Iterator<Item = &super::Word> {
    let mut depth: Option<i32> = None;
    definition.body.iter().filter(move |word| {
        let Some(before) = depth else {
            depth = (word.text == "__VA_OPT__").then_some(0);
            return depth.is_none();
        };
        let after = before + i32::from(word.text == "(") - i32::from(word.text == ")");
        depth = (after > 0).then_some(after);
        has_arguments && before > 0 && after > 0
    })
}

/// Splits at commas outside parentheses, into at most `most` arguments.
fn split_arguments(tokens: &[Token], most: usize) -> Vec<&[Token]> {
    let mut depth = 0;
    let separates = |token: &Token| {
        depth += i32::from(token.text == "(") - i32::from(token.text == ")");
        depth == 0 && token.text == ","
    };
    tokens.splitn(most, separates).collect()
}

fn stringify(tokens: &[Token]) -> SmolStr {
    let mut text = String::new();
    for (at, token) in tokens.iter().enumerate() {
        let is_word = |token: &Token| token.kind != TokenKind::Punctuation;
        let is_apart = |before: &Token| match before.is_from_macro || token.is_from_macro {
            true => is_word(before) && is_word(token) && !token.text.starts_with('.'),
            false => before.span().end != token.span().start,
        };
        if at > 0 && is_apart(&tokens[at - 1]) {
            text.push(' ');
        }
        // Capped, since nested `#` doubles the length at each level.
        text.extend(token.text.escape_debug().take(256));
    }
    format!("\"{text}\"").into()
}
