//! Reads kernels and their launches from tokens, into the records of [`super::records`].

use cuda_lsp_model::Matrix;
use cuda_lsp_syntax::cuda::{Code, Function, Launch, Program, Space};
use cuda_lsp_syntax::limits::Refusal;
use rustc_hash::{FxHashMap, FxHashSet};

use super::lookup::Lookup;
use super::records::{BoundsSite, Callee, FunctionSite, LaunchSite, Mention, MentionKind};
use crate::device::Conditions;
use crate::facts::{Facts, Input};

/// More dynamic shared memory that a kernel is, or may be, allowed.
struct OptIn {
    callee: Callee,
    bytes: i64,
}

pub(crate) fn sites(facts: &Facts) -> (Vec<FunctionSite>, Vec<LaunchSite>) {
    let code = &facts.program.code;
    let kernels = code.functions.iter().filter(|function| function.space == Space::Kernel && function.body.is_some());
    let site = |kernel: &Function| {
        let name = &code.tokens[kernel.name];
        FunctionSite { name: name.text.to_string(), span: name.span.clone(), bounds: bounds_site(facts, kernel) }
    };
    (kernels.map(site).collect(), launch_sites(&facts.program))
}

fn bounds_site(facts: &Facts, kernel: &Function) -> BoundsSite {
    let (code, text) = (&facts.program.code, facts.text());
    let name = &code.tokens[kernel.name];
    let Some((at, arguments)) = kernel.attribute(code, "__launch_bounds__") else {
        let is_written_here = !name.is_from_macro && text[name.span.end..].trim_start().starts_with(['(', '<']);
        return match is_written_here && kernel.attribute(code, "__maxnreg__").is_none() {
            true => BoundsSite::Absent(code.tokens[code.path_start(kernel.name)].span.start),
            false => BoundsSite::Hidden,
        };
    };
    // The opening parenthesis, each comma, and the closing one.
    let marks: Vec<usize> = [at + 1].into_iter().chain(arguments.iter().map(|argument| argument.end)).collect();
    let is_written = |at: &usize| code.tokens.get(*at).is_some_and(|token| !token.is_from_macro);
    if arguments.is_empty() || !is_written(&at) || !marks.iter().all(is_written) {
        return BoundsSite::Hidden;
    }
    let mut spans = Vec::new();
    for pair in marks.windows(2) {
        let (start, end) = (code.tokens[pair[0]].span.end, code.tokens[pair[1]].span.start);
        let words: Vec<_> = cuda_lsp_syntax::Lexer::within(text, start.min(end)..end).without_comments().collect();
        match words.first().zip(words.last()) {
            Some((first, last)) if !text[start..end].contains('#') => spans.push(first.span.start..last.span.end),
            _ => return BoundsSite::Hidden,
        }
    }
    BoundsSite::Written { whole: code.span(at..marks[marks.len() - 1] + 1), arguments: spans }
}

fn launch_sites(program: &Program) -> Vec<LaunchSite> {
    let code = &program.code;
    let launches: Vec<Launch> = code.launches().collect();
    if launches.is_empty() {
        return Vec::new();
    }
    let launched: Vec<usize> = launches.iter().map(|launch| launch.kernel).collect();
    let lookup = Lookup::new(program, &launched);
    let (opt_ins, mut conditions) = (opt_ins(program, &lookup, &launched), FxHashMap::default());
    let mut sites = Vec::new();
    for launch in launches {
        let is_conditional = code.function_at(launch.kernel).is_none_or(|function| {
            let conditions = conditions.entry(function.name).or_insert_with(|| Conditions::of(program, code, function));
            function.is_template || conditions.is_in_branch(launch.kernel)
        });
        let shows_arguments = launch.tokens.start == launch.kernel && code.text(launch.tokens.end) == "(";
        let callee = lookup.callee(launch.kernel, shows_arguments.then(|| code.split(code.inside(launch.tokens.end))));
        let shared = launch.shared.map_or(Some(0), |bytes| program.constant(code, bytes));
        let own_opt_ins = opt_ins.iter().filter(|opt_in| opt_in.callee.may_equal(&callee));
        let block = &code.tokens[launch.block.start.min(code.tokens.len() - 1)];
        sites.push(LaunchSite {
            unit: program.unit.visits[0].source.path.clone(),
            span: code.tokens[launch.tokens.start].span.clone(),
            presence: code.tokens[launch.kernel].presence.and(&block.presence),
            is_conditional,
            is_cooperative: code.text(launch.tokens.start) == "cudaLaunchCooperativeKernel",
            grid: program.dimensions(code, launch.grid),
            block: program.dimensions(code, launch.block),
            shared,
            opt_in: shared.filter(|bytes| *bytes > 0).and_then(|_| own_opt_ins.map(|opt_in| opt_in.bytes).max()),
            callee,
        });
    }
    sites
}

fn opt_ins(program: &Program, lookup: &Lookup, launched: &[usize]) -> Vec<OptIn> {
    let code = &program.code;
    let mut found = Vec::new();
    for at in (0..code.tokens.len()).filter(|at| code.text(*at).ends_with("MaxDynamicSharedMemorySize")) {
        let Some(arguments) = code.parent(at).map(|open| code.split(code.inside(open))) else { continue };
        let is_kernel = |name: &usize| program.declared(code.text(*name)).iter().any(|it| it.function().is_some());
        let kernel = code.function_named(arguments[0].clone()).filter(is_kernel);
        let bytes = arguments.get(2).and_then(|bytes| program.constant(code, bytes.clone())).unwrap_or(i64::MAX);
        found.push(OptIn { callee: kernel.map(|name| lookup.callee(name, None)).unwrap_or_default(), bytes });
    }
    // A kernel that is handed to a function of the project's may be opted in there.
    let names: FxHashSet<&str> = launched.iter().map(|at| code.text(*at)).collect();
    for at in (0..code.tokens.len()).filter(|at| names.contains(code.text(*at))) {
        let is_launch = code.text(code.angle_end(at + 1).unwrap_or(at) + 1) == "<<<";
        if !is_launch && receiver(code, at).is_some_and(|function| !function.starts_with("cuda")) {
            let callee = Callee { name: code.text(at).to_owned(), ..lookup.callee(at, None) };
            found.push(OptIn { callee, bytes: i64::MAX });
        }
    }
    found
}

/// The function that the token `at` is part of an argument of.
fn receiver(code: &Code, at: usize) -> Option<&str> {
    let parents = std::iter::successors(code.parent(at), |open| code.parent(*open));
    let mut before = parents.take_while(|open| code.text(*open) == "(").map(|open| code.before(open));
    before.find(|before| before.starts_with(char::is_alphabetic))
}

/// Where a file names a kernel called `name` in a way that bears on its launch bounds, other than to launch it.
pub fn mentions(input: &Input, matrix: &Matrix, name: &str) -> Result<Vec<Mention>, Refusal> {
    let facts = input.facts(matrix)?;
    let code = &facts.program.code;
    let launched: FxHashSet<usize> = code.launches().map(|launch| launch.kernel).collect();
    let named: Vec<usize> = (0..code.tokens.len()).filter(|at| code.text(*at) == name).collect();
    let lookup = Lookup::new(&facts.program, &named);
    let is_declared = facts.program.declared(name).iter().any(|declared| declared.function().is_some());
    let mut found = Vec::new();
    for at in named.into_iter().filter(|_| is_declared) {
        let callee = lookup.callee(at, None);
        // Where a variable has the name too, we cannot tell which of them is launched.
        let is_known_launch = launched.contains(&at) && !callee.name.is_empty();
        let kind = match code.function_at(at).filter(|function| function.name == at) {
            Some(function) if function.body.is_none() && function.attribute(code, "__launch_bounds__").is_some() => {
                MentionKind::DeclaredWithBounds
            }
            None if !is_known_launch && may_lead_to_launch(&facts.program, at) => MentionKind::HandedOn,
            _ => continue,
        };
        let callee = Callee { name: name.to_owned(), ..callee };
        found.push(Mention { callee, span: code.tokens[at].span.clone(), kind });
    }
    // The driver API finds an `extern "C"` kernel by its name.
    let quoted = format!("\"{name}\"");
    for at in (0..code.tokens.len()).filter(|at| code.text(*at) == quoted) {
        if receiver(code, at).is_some_and(|function| function.contains("GetFunction") || function.contains("GetKernel"))
        {
            let callee = Callee { name: name.to_owned(), ..Callee::default() };
            found.push(Mention { callee, span: code.tokens[at].span.clone(), kind: MentionKind::HandedOn });
        }
    }
    Ok(found)
}

fn may_lead_to_launch(program: &Program, name: usize) -> bool {
    let code = &program.code;
    let is_query = |function: &str| function.starts_with("cudaFunc") || function.starts_with("cudaOccupancy");
    let is_harmless = code.is_member_access(name)
        || code.declaration_at(name).is_some()
        || code.call(name).is_some()
        || code.text(name + 1) == "::"
        || code.before(name) == "namespace"
        || code.before(code.path_start(name)) == "using"
        || code.before(name) != "::" && !code.locals(code.text(name), name).is_empty()
        || receiver(code, name).is_some_and(is_query);
    !is_harmless
}
