//! Whether host code may keep a launch or an opt-in from the GPUs that it does not suit.

use cuda_lsp_model::Certainty;
use cuda_lsp_syntax::cuda::Code;

use crate::kernel_records::Guard;
use crate::program::Program;
use crate::sighting::{Side, Sighting};
use crate::survey::Run;

/// In tokens. Further into a function than this, every branch is taken to be a guard.
const FURTHEST: usize = 4000;

/// For a sighting in the file itself.
pub(crate) fn guard(program: &Program, run: &Run, sighting: &Sighting) -> Guard {
    // An `assert`, or a function that is only declared, may end the program in a way that the walk does not see.
    if follows_a_comparison(program, sighting.site.token) {
        return Guard::Test;
    }
    guard_in_flow(program, run, sighting)
}

fn guard_in_flow(program: &Program, run: &Run, sighting: &Sighting) -> Guard {
    let (context, token) = (&sighting.context, sighting.site.token);
    if context.is_in_branch && !follows_only_checks(program, token) {
        return if follows_a_test(program, token) { Guard::Test } else { Guard::Indirect };
    }
    if run.is_generic || context.call.is_some() { Guard::Indirect } else { Guard::None }
}

/// How surely a host function comes to a launch or an opt-in. That an earlier call may fail is no doubt of it.
pub(crate) fn reached(program: &Program, run: &Run, sighting: &Sighting) -> Certainty {
    let context = &sighting.context;
    let is_doubted_for_checks = context.reached == Certainty::Maybe
        && context.is_in_branch
        && guard_in_flow(program, run, sighting) == Guard::None;
    if is_doubted_for_checks && context.side == Side::Host { context.instantiated } else { context.reached }
}

/// Whether every branch before a token is that of a macro such as `CHECK(cudaMalloc(…))`, which leaves only on failure.
fn follows_only_checks(program: &Program, token: usize) -> bool {
    let code = program.code();
    let Some(item) = code.outline.item_at(token) else { return false };
    let earlier = code.outline.items[item].body.start..token;
    let is_branch = |at: &usize| {
        matches!(code.text(*at), "if" | "switch" | "for" | "while" | "goto" | "?" | "&&" | "||" | "catch" | "return")
    };
    let is_in_inner_block =
        code.parent(token).is_some_and(|open| open != earlier.start && !code.tokens[open].is_from_macro);
    earlier.len() <= FURTHEST && !is_in_inner_block && earlier.filter(is_branch).all(|at| is_from_a_check(program, at))
}

fn follows_a_test(program: &Program, token: usize) -> bool {
    let code = program.code();
    let is_test = |at: usize| matches!(code.text(at), "if" | "switch" | "?") && !is_from_a_check(program, at);
    earlier_in_function(code, token).any(is_test)
}

/// Whether an `if`, an `assert` or a macro that we cannot see has compared sizes or versions before a token.
fn follows_a_comparison(program: &Program, token: usize) -> bool {
    let code = program.code();
    let is_tested = |at: usize| {
        let tester = code.parent(at).filter(|open| code.text(*open) == "(").map_or("", |open| code.before(open));
        matches!(tester, "if" | "assert") || tester.contains('_') && !tester.contains(char::is_lowercase)
    };
    earlier_in_function(code, token).any(|at| is_ordering(code.text(at)) && is_tested(at))
}

fn earlier_in_function(code: &Code, token: usize) -> impl Iterator<Item = usize> {
    let start = code.outline.item_at(token).map_or(token, |item| code.outline.items[item].body.start);
    (start..token).rev().take(FURTHEST)
}

fn is_ordering(word: &str) -> bool {
    matches!(word, "<" | "<=" | ">" | ">=")
}

/// Whether a token comes from a macro whose argument starts with a call of the toolkit's.
fn is_from_a_check(program: &Program, at: usize) -> bool {
    let token = &program.code().tokens[at];
    let after_name = &program.unit.visits[program.focus.visit].source.text[token.span().end..];
    let Some(arguments) = after_name.trim_start().strip_prefix('(').filter(|_| token.is_from_macro) else {
        return false;
    };
    let callee = arguments.split('(').next().unwrap_or("").trim();
    program.unit.index.get(callee).is_some()
}
