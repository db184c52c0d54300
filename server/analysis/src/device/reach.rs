//! How surely, in each cell, a kernel gets to each function of the file.

use std::cell::OnceCell;

use cuda_lsp_model::{Certainty, Presence};
use cuda_lsp_syntax::cuda::{Function, Program, Space};
use rustc_hash::FxHashMap;

use super::Conditions;

/// A name with more definitions than this tells nothing of who calls whom.
const MOST_OVERLOADS: usize = 16;

pub(super) struct Reach<'a> {
    program: &'a Program<'a>,
    /// For each of the code's functions.
    reached: Vec<Presence>,
    conditions: Vec<OnceCell<Conditions>>,
}

struct Mention {
    token: usize,
    callee: usize,
    /// The name can mean no other function.
    is_sure: bool,
}

impl<'a> Reach<'a> {
    pub fn of(program: &'a Program<'a>) -> Self {
        let (code, matrix) = (&program.code, program.unit.matrix);
        let mut reach =
            Self { program, reached: Vec::new(), conditions: code.functions.iter().map(|_| OnceCell::new()).collect() };
        let mut by_caller: Vec<Vec<Mention>> = code.functions.iter().map(|_| Vec::new()).collect();
        let mut is_mentioned = vec![false; code.functions.len()];
        for mention in reach.mentions() {
            if let Some(caller) = code.function_index(mention.token).filter(|caller| *caller != mention.callee) {
                is_mentioned[mention.callee] = true;
                by_caller[caller].push(mention);
            }
        }
        let start = |(function, is_mentioned): (&Function, bool)| match function.space {
            Space::Kernel | Space::Host if !function.is_template => matrix.everywhere(),
            _ if is_mentioned => matrix.nowhere(),
            _ => matrix.presence(|_| Certainty::Maybe),
        };
        reach.reached = code.functions.iter().zip(is_mentioned).map(start).collect();
        let mut pending: Vec<usize> = (0..code.functions.len()).collect();
        while let Some(caller) = pending.pop() {
            for mention in &by_caller[caller] {
                let passed = reach.passed(caller, mention).or(&reach.reached[mention.callee]);
                if passed != reach.reached[mention.callee] {
                    reach.reached[mention.callee] = passed;
                    pending.push(mention.callee);
                }
            }
        }
        reach
    }

    fn mentions(&self) -> Vec<Mention> {
        let code = &self.program.code;
        let mut by_name: FxHashMap<&str, Vec<usize>> = FxHashMap::default();
        for (position, function) in code.functions.iter().enumerate().filter(|(_, function)| function.body.is_some()) {
            by_name.entry(code.text(function.name)).or_default().push(position);
        }
        let mut mentions = Vec::new();
        for token in 0..code.tokens.len() {
            let Some(namesakes) = by_name.get(code.text(token)).filter(|found| found.len() <= MOST_OVERLOADS) else {
                continue;
            };
            if code.function_at(token).is_none_or(|function| function.name == token)
                || !code.locals(code.text(token), token).is_empty()
            {
                continue;
            }
            let call = code.call(token);
            let takes = |callee: &usize| {
                call.as_ref().is_none_or(|call| code.functions[*callee].arity(code).contains(&call.arguments.len()))
            };
            let callees: Vec<usize> = namesakes.iter().copied().filter(takes).collect();
            let is_alone = callees.len() == 1
                && !code.is_member_access(token)
                && self.program.header_declarations(code.text(token)) == 0;
            let is_used = |callee: usize| call.is_some() || code.functions[callee].space == Space::Kernel;
            mentions.extend(callees.iter().map(|&callee| Mention {
                token,
                callee,
                is_sure: is_alone && is_used(callee),
            }));
        }
        mentions
    }

    fn passed(&self, caller: usize, mention: &Mention) -> Presence {
        let code = &self.program.code;
        let (from, to) = (&code.functions[caller], &code.functions[mention.callee]);
        let condition = match (from.space, to.space) {
            // Naming a kernel instantiates it, whatever a run-time `if` says.
            (_, Space::Kernel) if !from.is_template => Certainty::Yes,
            (_, Space::Kernel) => Certainty::Maybe,
            (Space::Host, Space::Host) => self.conditions(caller).at(mention.token),
            (Space::Host, _) => Certainty::Maybe,
            _ => self.conditions(caller).at(mention.token),
        };
        let limit = condition.min(if mention.is_sure { Certainty::Yes } else { Certainty::Maybe });
        self.reached[caller].and(&code.tokens[mention.token].presence).at_most(limit)
    }

    fn conditions(&self, function: usize) -> &Conditions {
        let code = &self.program.code;
        self.conditions[function].get_or_init(|| Conditions::of(self.program, code, &code.functions[function]))
    }

    pub fn at(&self, token: usize) -> Presence {
        match self.program.code.function_index(token) {
            Some(function) => self.reached[function].at_most(self.conditions(function).at(token)),
            None => self.program.unit.matrix.presence(|_| Certainty::Maybe),
        }
    }
}
