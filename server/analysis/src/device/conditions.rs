//! Whether the compiler keeps a statement, or may drop it because a condition around it folds to a constant.

use std::rc::Rc;

use cuda_lsp_model::Certainty;
use cuda_lsp_syntax::cuda::{Code, DeclarationKind, Function, Program, Space, Tokens};

/// For each token of a function's body, how surely it is compiled when the function is.
pub(crate) struct Conditions {
    start: usize,
    certainties: Vec<Certainty>,
    /// Likewise, whether it runs under some `if` or `switch`.
    branches: Vec<bool>,
}

struct Reader<'a> {
    program: &'a Program<'a>,
    code: &'a Rc<Code>,
    function: &'a Function,
}

impl Conditions {
    pub fn of(program: &Program, code: &Rc<Code>, function: &Function) -> Self {
        let body = function.body.clone().unwrap_or_default();
        let reader = Reader { program, code, function };
        let (mut certainties, mut branches) = (Vec::with_capacity(body.len()), Vec::with_capacity(body.len()));
        // Conditions in force, each with its end and with what is in force from it outwards.
        let mut open: Vec<(usize, Certainty, bool)> = Vec::new();
        let mut after_return = (Certainty::Yes, false);
        for at in body.clone() {
            while open.last().is_some_and(|(end, ..)| *end <= at) {
                open.pop();
            }
            let (outer, is_branch) =
                open.last().map_or((Certainty::Yes, false), |(_, certainty, is_branch)| (*certainty, *is_branch));
            certainties.push(outer.min(after_return.0));
            branches.push(is_branch || after_return.1);
            if matches!(code.text(at), "return" | "__trap" | "__builtin_unreachable" | "throw") {
                // One that only some cells have, outside any `if`, is a guard in itself.
                let is_guard = open.is_empty() && code.text(code.statement_end(at)) != "}";
                after_return = (after_return.0.min(if is_guard { Certainty::No } else { outer }), true);
            } else if let Some((end, certainty, branches)) = reader.condition_at(at) {
                let end = end.min(open.last().map_or(usize::MAX, |(end, ..)| *end));
                open.push((end, outer.min(certainty), is_branch || branches));
            }
        }
        Self { start: body.start, certainties, branches }
    }

    pub fn at(&self, token: usize) -> Certainty {
        self.certainties.get(token.wrapping_sub(self.start)).copied().unwrap_or(Certainty::Yes)
    }

    pub fn is_in_branch(&self, token: usize) -> bool {
        self.branches.get(token.wrapping_sub(self.start)) == Some(&true)
    }
}

fn speaks_of_architecture(name: &str) -> bool {
    let lower = name.to_lowercase();
    let is_word = |word: &str| {
        matches!(word.trim_end_matches(|c: char| c.is_ascii_digit()), "sm" | "cc" | "available" | "supported")
    };
    lower.replace("search", "").contains("arch") || lower.contains("capab") || lower.split('_').any(is_word)
}

impl Reader<'_> {
    /// If a condition starts at `at`: where its reach ends, how surely what it covers is kept, and whether it branches.
    fn condition_at(&self, at: usize) -> Option<(usize, Certainty, bool)> {
        let code = self.code;
        match code.text(at) {
            "if" | "switch" | "while" => {
                let open = at + 1 + usize::from(code.text(at + 1) == "constexpr");
                let is_macro_idiom = code.text(at) == "while" && code.text(code.partner(open) + 1) == ";";
                (!is_macro_idiom)
                    .then(|| (code.statement_end(at), self.judge(code.inside(open)), code.text(at) != "while"))
            }
            "for" => {
                let head = code.inside(at + 1);
                let is_template_bound = |at: usize| {
                    self.program
                        .resolve(code, code.text(at), at)
                        .iter()
                        .any(|d| d.declaration.kind == DeclarationKind::TemplateParameter)
                };
                let may_be_empty =
                    self.function.is_template && head.filter(|at| code.is_name(*at)).take(30).any(is_template_bound);
                Some((code.statement_end(at), if may_be_empty { Certainty::Maybe } else { Certainty::Yes }, false))
            }
            "?" | "&&" | "||"
                if !matches!(code.parent(at).map(|open| code.before(open)), Some("if" | "constexpr" | "while")) =>
            {
                let end = code
                    .top_level(at..code.tokens.len())
                    .take(2000)
                    .find(|at| matches!(code.text(*at), ";" | ")" | "}"))?;
                let start = (at.saturating_sub(40)..at)
                    .rev()
                    .find(|at| matches!(code.text(*at), ";" | "{" | "}" | "=" | "return"));
                Some((end, self.judge(start.map_or(at, |start| start + 1)..at), true))
            }
            // A lambda's body is compiled only if the lambda is called.
            "[" if !code.is_name(at.wrapping_sub(1))
                && !matches!(code.before(at), "]" | ")" | "[")
                && code.text(at + 1) != "[" =>
            {
                let body = code.top_level(at..code.tokens.len()).take(12).find(|at| code.text(*at) == "{")?;
                Some((code.partner(body), Certainty::Maybe, true))
            }
            _ => None,
        }
    }

    fn judge(&self, condition: Tokens) -> Certainty {
        let code = self.code;
        if condition.clone().any(|at| code.is_name(at) && speaks_of_architecture(code.text(at)))
            || !code.is_uniform(condition.clone(), condition.start.saturating_sub(1))
        {
            return Certainty::No;
        }
        let positions: Vec<usize> = condition.take(200).collect();
        let mut parts = positions.split(|at| matches!(code.text(*at), "&&" | "||"));
        if parts.all(|part| part.iter().any(|at| self.is_dynamic(*at, 0))) { Certainty::Yes } else { Certainty::Maybe }
    }

    /// Whether a token stands for a value that only the running kernel knows.
    fn is_dynamic(&self, at: usize, depth: usize) -> bool {
        let code = self.code;
        if !code.is_name(at)
            || code.is_member_access(at)
            || code.text(code.parent(at).unwrap_or(0).wrapping_sub(1)) == "sizeof"
        {
            return false;
        }
        let [local] = code.locals(code.text(at), at)[..] else {
            return matches!(code.text(at), "threadIdx" | "blockIdx" | "blockDim" | "gridDim");
        };
        if code.parent(local.name) == Some(self.function.open) {
            // Any other function may be inlined with constant arguments.
            return self.function.space == Space::Kernel;
        }
        depth < 3
            && local
                .initializer(code)
                .is_some_and(|value| value.take(24).any(|at| at != local.name && self.is_dynamic(at, depth + 1)))
    }
}
