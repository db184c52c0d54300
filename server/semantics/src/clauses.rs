//! A body's statements and the heads of its blocks, as far as tokens tell them without a parse.

use cuda_lsp_syntax::cuda::Tokens;
use cuda_lsp_syntax::last_delimiter;
use cuda_lsp_syntax::preprocess::Token;

use crate::library_names::never_returns;

/// The tokens up to a `;` or a brace that no parentheses hold.
pub(crate) struct Clause {
    pub tokens: Tokens,
    /// The earlier clause that decides whether this one runs: the head of its block, or the `if` of an `else`.
    pub governor: Option<usize>,
}

/// The statements in which two versions of a body differ.
pub(crate) struct Difference {
    pub old: Tokens,
    pub new: Tokens,
}

pub(crate) fn is_delimiter(token: &Token) -> bool {
    matches!(token.text.as_str(), ";" | "{" | "}")
}

pub(crate) fn clauses(tokens: &[Token]) -> Vec<Clause> {
    let mut depth = 0;
    let ends_clause = |token: &Token| {
        depth += i32::from(token.text == "(") - i32::from(token.text == ")");
        depth <= 0 && is_delimiter(token)
    };
    let mut clauses: Vec<Clause> = Vec::new();
    let (mut open_heads, mut last_statement, mut start) = (Vec::new(), None, 0);
    for clause in tokens.split_inclusive(ends_clause) {
        let governor = if clause[0].text == "else" { last_statement } else { open_heads.last().copied() };
        match clause[clause.len() - 1].text.as_str() {
            "{" => open_heads.push(clauses.len()),
            "}" => last_statement = open_heads.pop(),
            _ => last_statement = Some(clauses.len()),
        }
        clauses.push(Clause { tokens: start..start + clause.len(), governor });
        start += clause.len();
    }
    clauses
}

/// Whether it may keep other statements from running. The `while` of a `do` comes after those, so it counts too.
pub(crate) fn has_jump(clause: &[Token]) -> bool {
    clause.iter().enumerate().any(|(at, token)| match token.text.as_str() {
        "return" | "break" | "continue" | "goto" | "throw" | "case" => true,
        "while" => neighbours(clause, at + 1)[1] != "0",
        word => token.is_name() && never_returns(word),
    })
}

/// Whether it decides what runs.
pub(crate) fn steers(token: &Token) -> bool {
    matches!(token.text.as_str(), "{" | "}" | "if" | "else" | "for" | "do" | "switch" | "try" | "catch")
}

/// Whether it is the start of a statement, which does nothing yet. A whole `if (…)` or `return` takes in the next one.
pub(crate) fn is_unfinished(tokens: &[Token]) -> bool {
    let has_keyword = || tokens.iter().any(|token| steers(token) && token.is_name()) || has_jump(tokens);
    last_delimiter(tokens.iter().map(|token| token.text.as_str())).is_none()
        && (has_open_parenthesis(tokens) || !has_keyword())
}

fn has_open_parenthesis(tokens: &[Token]) -> bool {
    count(tokens, "(") > count(tokens, ")")
}

fn count(tokens: &[Token], text: &str) -> usize {
    tokens.iter().filter(|token| token.text == text).count()
}

/// The text of the tokens before and after the one at `at`.
pub(crate) fn neighbours(clause: &[Token], at: usize) -> [&str; 2] {
    [at.wrapping_sub(1), at + 1].map(|at| clause.get(at).map_or("", |token| token.text.as_str()))
}

pub(crate) fn may_be_declared(clause: &[Token], at: usize) -> bool {
    let [before, after] = neighbours(clause, at);
    let follows_type = at > 0 && clause[at - 1].is_name() || matches!(before, "*" | "&" | ">" | ">>" | ",");
    let is_in_call = || has_open_parenthesis(&clause[..at]) && !steers(&clause[0]);
    follows_type && matches!(after, "=" | "(" | "{" | "[" | ";" | "," | ":" | "") && !is_in_call()
}

fn is_variable(clause: &[Token], at: usize) -> bool {
    // In `float x = 1`, the first name is a type's.
    !matches!(neighbours(clause, at)[0], "." | "->" | "::") && !clause.get(at + 1).is_some_and(Token::is_name)
}

pub(crate) fn may_be_assigned(clause: &[Token], at: usize) -> bool {
    let is_stepped = matches!(neighbours(clause, at)[0], "++" | "--");
    is_variable(clause, at) && (is_stepped || clause[at..].iter().any(|token| is_assignment(&token.text)))
}

/// Whether a reference to it may be handed on, after which its value is unknown.
pub(crate) fn may_escape(clause: &[Token], at: usize) -> bool {
    let [before, after] = neighbours(clause, at);
    let is_whole_operand = matches!(before, "(" | "," | "=") && matches!(after, ")" | "," | ";");
    let has_method_called = after == "." && neighbours(clause, at + 2)[1] == "(";
    is_variable(clause, at) && (before == "&" || is_whole_operand || has_method_called)
}

pub(crate) fn is_assignment(word: &str) -> bool {
    word.ends_with('=') && !matches!(word, "==" | "!=" | "<=" | ">=") || matches!(word, "++" | "--")
}

impl Difference {
    /// Both start with their `{`. Text that is typed before a statement counts as one of its own.
    /// `None` amid a larger statement, as in the parentheses of a `for` or before an `else`. A `}` may be that of a class or a
    /// lambda, whose statement goes on.
    pub fn between(old: &[Token], new: &[Token]) -> Option<Self> {
        let is_same = |(one, other): &(&Token, &Token)| one.text == other.text && one.presence == other.presence;
        let same_start = old.iter().zip(new).take_while(is_same).count();
        let start = old[..same_start].iter().rposition(is_delimiter).map_or(0, |last| last + 1);
        let same_end = old[start..].iter().rev().zip(new[start..].iter().rev()).take_while(is_same).count();
        let old_end = old.len() - same_end;
        let rest = match old_end == start || is_delimiter(&old[old_end - 1]) {
            true => 0,
            false => old[old_end..].iter().position(is_delimiter).map_or(same_end, |last| last + 1),
        };
        let goes_on = old.get(old_end + rest).is_some_and(|next| matches!(next.text.as_str(), "else" | "catch"));
        let follows_brace = old[..start].last().is_some_and(|last| last.text == "}");
        let is_between_statements =
            count(&old[..start], "(") == count(&old[..start], ")") && !goes_on && !follows_brace;
        is_between_statements.then(|| Self { old: start..old_end + rest, new: start..new.len() - same_end + rest })
    }
}
