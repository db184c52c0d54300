//! What the source says of kernels and their launches, in a form that outlives the parse.

use cuda_lsp_model::{Presence, Span};
use cuda_lsp_syntax::cuda::{Function, Launch, Space};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::device::Conditions;
use crate::facts::Facts;

/// A kernel's definition.
#[derive(Clone, Debug)]
pub struct FunctionSite {
    pub name: String,
    pub span: Span,
    /// Where `__launch_bounds__` stands or would go. `None` if a macro is in the way.
    pub bounds: Option<Span>,
}

#[derive(Clone, Debug)]
pub struct LaunchSite {
    pub kernel: String,
    pub span: Span,
    pub presence: Presence,
    /// Under an `if` or in a template, which may keep it from the GPUs that it does not suit.
    pub is_conditional: bool,
    pub grid: [Option<i64>; 3],
    pub block: [Option<i64>; 3],
    /// Dynamic, in bytes.
    pub shared: Option<i64>,
    /// The most that any kernel of this name allows.
    pub most_threads: Option<i64>,
    /// The dynamic shared memory that the file opts in to for this kernel; `i64::MAX` if that is not a constant.
    pub opt_in: Option<i64>,
}

impl LaunchSite {
    pub fn threads(&self) -> Option<i64> {
        self.block.iter().try_fold(1i64, |product, axis| product.checked_mul((*axis)?))
    }
}

pub(crate) fn sites(facts: &Facts) -> (Vec<FunctionSite>, Vec<LaunchSite>) {
    let code = &facts.program.code;
    let kernels = code.functions.iter().filter(|function| function.space == Space::Kernel && function.body.is_some());
    let (opt_ins, mut conditions) = (opt_ins(facts), FxHashMap::default());
    let launches = code.launches().map(|launch| {
        let is_conditional = code.function_at(launch.kernel).is_none_or(|function| {
            let conditions =
                conditions.entry(function.name).or_insert_with(|| Conditions::of(&facts.program, code, function));
            function.is_template || conditions.is_in_branch(launch.kernel)
        });
        let opt_in = [code.text(launch.kernel), ""].iter().filter_map(|name| opt_ins.get(name)).max().copied();
        LaunchSite { is_conditional, opt_in, ..launch_site(facts, &launch) }
    });
    (kernels.map(|function| function_site(facts, function)).collect(), launches.collect())
}

fn function_site(facts: &Facts, function: &Function) -> FunctionSite {
    let code = &facts.program.code;
    let name = &code.tokens[function.name];
    let bounds = match function.attribute(code, "__launch_bounds__") {
        Some((at, _)) => (!code.tokens[at].is_from_macro).then(|| name_to_close(facts, at)).flatten(),
        None if name.is_from_macro || function.attribute(code, "__maxnreg__").is_some() => None,
        None => {
            let start = code.tokens[code.path_start(function.name)].span.start;
            let is_written_here = facts.text()[name.span.end..].trim_start().starts_with(['(', '<']);
            is_written_here.then_some(start..start)
        }
    };
    FunctionSite { name: name.text.to_string(), span: name.span.clone(), bounds }
}

fn name_to_close(facts: &Facts, name: usize) -> Option<Span> {
    let code = &facts.program.code;
    Some(code.tokens[name].span.start..code.tokens.get(code.partner(name + 1))?.span.end)
}

/// By kernel name; the empty name stands for a kernel that is named through a variable.
fn opt_ins<'a>(facts: &'a Facts) -> FxHashMap<&'a str, i64> {
    let (program, code) = (&facts.program, &facts.program.code);
    let mut found: FxHashMap<&str, i64> = FxHashMap::default();
    for at in (0..code.tokens.len()).filter(|at| code.text(*at).ends_with("MaxDynamicSharedMemorySize")) {
        let Some(arguments) = code.parent(at).map(|open| code.split(code.inside(open))) else { continue };
        let is_kernel = |name: &&str| program.declared(name).iter().any(|declared| declared.function().is_some());
        let kernel = code.function_named(arguments[0].clone()).map(|name| code.text(name)).filter(is_kernel);
        let bytes = arguments.get(2).and_then(|bytes| program.constant(code, bytes.clone())).unwrap_or(i64::MAX);
        found.entry(kernel.unwrap_or("")).and_modify(|most| *most = bytes.max(*most)).or_insert(bytes);
    }
    // A kernel that is handed to a function of the project's may be opted in there.
    let launched: FxHashSet<&str> = code.launches().map(|launch| code.text(launch.kernel)).collect();
    for at in (0..code.tokens.len()).filter(|at| launched.contains(code.text(*at))) {
        let parentheses = std::iter::successors(code.parent(at), |open| code.parent(*open))
            .take_while(|open| code.text(*open) == "(");
        let callee = parentheses.map(|open| code.before(open)).find(|before| before.starts_with(char::is_alphabetic));
        let is_launch = code.text(code.angle_end(at + 1).unwrap_or(at) + 1) == "<<<";
        if !is_launch && callee.is_some_and(|callee| !callee.starts_with("cuda")) {
            found.insert(code.text(at), i64::MAX);
        }
    }
    found
}

fn launch_site(facts: &Facts, launch: &Launch) -> LaunchSite {
    let (program, code) = (&facts.program, &facts.program.code);
    let name = code.text(launch.kernel);
    let declared = program.resolve(code, name, launch.kernel);
    let bound = |found: &cuda_lsp_syntax::cuda::Declared| {
        let (_, arguments) = found.function()?.attribute(&found.code, "__launch_bounds__")?;
        program.constant(&found.code, arguments.first()?.clone())
    };
    let bounds: Option<Vec<i64>> = declared.iter().take(8).map(bound).collect();
    // A variable that holds a kernel says nothing of kernels of its own name.
    let is_variable = declared.iter().any(|found| found.function().is_none());
    LaunchSite {
        kernel: if is_variable { String::new() } else { name.to_owned() },
        span: code.tokens[launch.tokens.start].span.clone(),
        presence: code.tokens[launch.kernel]
            .presence
            .and(&code.tokens[launch.block.start.min(code.tokens.len() - 1)].presence),
        is_conditional: true,
        grid: program.dimensions(code, launch.grid.clone()),
        block: program.dimensions(code, launch.block.clone()),
        shared: launch.shared.clone().map_or(Some(0), |bytes| program.constant(code, bytes)),
        most_threads: bounds.and_then(|bounds| bounds.into_iter().max()),
        opt_in: None,
    }
}
