//! Runs tree-sitter on one head, body or expression, and keeps the trees for the next file and the next keystroke.

use std::cell::RefCell;
use std::ops::ControlFlow;
use std::sync::Arc;

use tree_sitter::{ParseOptions, ParseState, Parser, Tree};

use super::ast::{Expression, Head, Statement};
use super::lower::Lowering;
use super::spelling::Spelling;
use crate::generations::Generations;

/// A longer function is not parsed, since its tree would take hundreds of MiB.
const LONGEST_TEXT: usize = 2 << 20;

/// The text of the trees that each of a memory's two generations holds.
const REMEMBERED_BYTES: usize = 1 << 20;

thread_local! {
    static PARSER: RefCell<Parser> = {
        let mut parser = Parser::new();
        parser.set_language(&tree_sitter_cuda::LANGUAGE.into()).expect("the grammar matches the library");
        parser.into()
    };
}

/// Trees by their text.
type Trees<T> = Generations<String, Option<Arc<T>>>;

/// `None` unless all of it parses.
pub(super) fn head(spelling: &Spelling) -> Option<Arc<Head>> {
    static HEADS: Trees<Head> = Generations::new(REMEMBERED_BYTES);
    remembered(&HEADS, spelling, |lowering, tree| lowering.head(tree.root_node()))
}

/// Of the function that the text defines. Statements that do not parse stand in it as unreadable.
pub(super) fn body(spelling: &Spelling) -> Option<Arc<Statement>> {
    static BODIES: Trees<Statement> = Generations::new(REMEMBERED_BYTES);
    remembered(&BODIES, spelling, |lowering, tree| lowering.body(tree.root_node()))
}

/// The arguments of the one call that the text holds.
pub(super) fn arguments(spelling: &Spelling) -> Option<Arc<Vec<Expression>>> {
    static ARGUMENTS: Trees<Vec<Expression>> = Generations::new(REMEMBERED_BYTES);
    remembered(&ARGUMENTS, spelling, |lowering, tree| lowering.initial_arguments(tree.root_node()))
}

fn remembered<T>(
    memory: &Trees<T>,
    spelling: &Spelling,
    lower: impl FnOnce(&Lowering, &Tree) -> Option<T>,
) -> Option<Arc<T>> {
    if let Some(known) = memory.get(&spelling.text) {
        return known;
    }
    let lowered = parse(&spelling.text).and_then(|tree| lower(&Lowering::new(spelling), &tree)).map(Arc::new);
    memory.insert(spelling.text.clone(), lowered.clone(), spelling.text.len());
    lowered
}

fn parse(text: &str) -> Option<Tree> {
    if text.len() > LONGEST_TEXT {
        return None;
    }
    // Recovery from errors can take quadratic time. Sound code reports progress about once in a hundred bytes.
    let mut reports_left = 100 + text.len() / 8;
    let mut progress = |_: &ParseState| {
        reports_left -= 1;
        if reports_left == 0 { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    };
    PARSER.with_borrow_mut(|parser| {
        let mut read = |offset: usize, _| &text.as_bytes()[offset.min(text.len())..];
        let tree =
            parser.parse_with_options(&mut read, None, Some(ParseOptions::new().progress_callback(&mut progress)));
        // Or it would go on with this text the next time.
        parser.reset();
        tree
    })
}
