//! Finds the kernels that a name may stand for, from tokens.

use std::path::PathBuf;
use std::rc::Rc;

use cuda_lsp_syntax::cuda::{Code, DeclarationKind, Function, Program, Space, Tokens};
use rustc_hash::{FxHashMap, FxHashSet};

use super::records::{Argument, Callee, Candidate};
use super::scopes::{Scopes, path_of, scope_at};

/// With more overloads than this, we do not try to tell them apart.
const MOST_OVERLOADS: usize = 200;

/// A kernel, with what overload resolution asks of it.
struct Overload {
    candidate: Candidate,
    /// The same for each declaration of one kernel.
    signature: String,
    arity: std::ops::RangeInclusive<usize>,
    is_template: bool,
    /// Of an explicit specialisation or instantiation.
    template_arguments: Vec<Argument>,
    /// It takes a class of the project, so that a call from any namespace may find it.
    is_found_by_arguments: bool,
}

pub(super) struct Lookup<'a> {
    program: &'a Program<'a>,
    scopes: Scopes,
    /// By the last part of their name.
    overloads: FxHashMap<String, Vec<Overload>>,
}

/// A file's expanded code.
struct File {
    path: PathBuf,
    code: Rc<Code>,
}

impl<'a> Lookup<'a> {
    /// Reads only the headers that matter to the names at the tokens `wanted`.
    pub fn new(program: &'a Program<'a>, wanted: &[usize]) -> Self {
        let code = &program.code;
        let names: FxHashSet<&str> = wanted.iter().map(|at| code.text(*at)).collect();
        let mut declarations = Vec::new();
        for name in &names {
            let declared = program.declared(name);
            let in_headers = declared.iter().filter(|found| !Rc::ptr_eq(&found.code, code));
            declarations
                .extend(in_headers.map(|found| (*name, found.code.tokens[found.declaration.name].span.clone())));
        }
        // A kernel that a macro makes in a header shows only once that is expanded.
        let is_undeclared = |at: &&usize| program.resolve(code, code.text(**at), **at).is_empty();
        let undeclared: FxHashSet<&str> = wanted.iter().filter(is_undeclared).map(|at| code.text(*at)).collect();
        let declares = |text: &str| {
            declarations.iter().any(|(name, span)| text.get(span.clone()) == Some(name))
                || undeclared.iter().any(|name| text.contains(name))
                || !undeclared.is_empty() && text.contains("##") && text.contains("__global__")
        };
        let lookup = Self::reading(program, &names, declares);
        let is_plain = |at: &usize| {
            let overloads = lookup.overloads.get(code.text(*at)).map_or(&[][..], Vec::as_slice);
            let Some(first) = overloads.first() else { return true };
            overloads.iter().all(|other| other.candidate.qualified_name == first.candidate.qualified_name)
                && !lookup.qualified_names(*at).is_empty()
        };
        if wanted.iter().all(is_plain) {
            return lookup;
        }
        Self::reading(program, &names, |text| declares(text) || text.contains("namespace") || text.contains("using"))
    }

    fn reading(program: &'a Program<'a>, names: &FxHashSet<&str>, is_needed: impl Fn(&str) -> bool) -> Self {
        let mut files = Vec::new();
        for (position, visit) in program.unit.visits.iter().enumerate() {
            let source = &visit.source;
            if source.path != program.source().path && is_needed(&source.text) {
                let code = program.unit.tokens(position, 0..source.text.len()).and_then(Code::new);
                files.extend(code.map(|code| File { path: source.path.clone(), code: code.into() }));
            }
        }
        files.push(File { path: program.source().path.clone(), code: program.code.clone() });
        let mut lookup = Self { program, scopes: Scopes::default(), overloads: FxHashMap::default() };
        for file in &files {
            lookup.scopes.read_namespaces(&file.code, Rc::ptr_eq(&file.code, &program.code));
            let kernels = file.code.functions.iter().filter(|function| function.space == Space::Kernel);
            for kernel in kernels.filter(|kernel| names.contains(file.code.text(kernel.name))) {
                lookup.add(file, kernel);
            }
        }
        for file in &files {
            lookup.scopes.read_links(&file.code, Rc::ptr_eq(&file.code, &program.code));
        }
        lookup
    }

    fn add(&mut self, File { path, code }: &File, kernel: &Function) {
        let start = kernel.tokens.start;
        if code.text(start) == "template" && code.text(start + 1) != "<" {
            // An explicit instantiation declares nothing new.
            return;
        }
        let qualified_name = scope_at(code, kernel.name) + path_of(code, kernel.name).trim_start_matches("::");
        self.scopes.declare(&qualified_name, if Rc::ptr_eq(code, &self.program.code) { kernel.name } else { 0 });
        let mut types: Vec<String> =
            code.split(code.inside(kernel.open)).into_iter().map(|tokens| parameter_type(code, tokens)).collect();
        types.retain(|spelling| spelling != "void");
        let arity = kernel.arity(code);
        let bound = kernel.attribute(code, "__launch_bounds__").and_then(|(_, arguments)| arguments.first().cloned());
        let is_class = |name: &str| {
            self.program.declared(name).iter().any(|found| found.declaration.kind == DeclarationKind::Record)
        };
        let new = Overload {
            signature: format!("{qualified_name} {} {types:?}", code.spelling(kernel.name + 1..kernel.open)),
            candidate: Candidate {
                qualified_name,
                parameters: (*arity.end() < usize::MAX).then(|| types.iter().map(|it| Argument::of_type(it)).collect()),
                defined_in: kernel.body.as_ref().map(|_| path.clone()),
                most_threads: bound.and_then(|bound| self.program.constant(code, bound)),
            },
            arity,
            is_template: kernel.is_template || code.text(kernel.name + 1) == "<",
            template_arguments: template_arguments(self.program, code, kernel.name).unwrap_or_default(),
            is_found_by_arguments: code.inside(kernel.open).any(|at| code.is_name(at) && is_class(code.text(at))),
        };
        let overloads = self.overloads.entry(code.text(kernel.name).to_owned()).or_default();
        let is_same = |old: &&mut Overload| old.signature == new.signature && old.is_template == new.is_template;
        match overloads.iter_mut().take(MOST_OVERLOADS).find(is_same) {
            Some(old) => old.merge(new),
            None => overloads.push(new),
        }
    }

    fn qualified_names(&self, name: usize) -> Vec<String> {
        let code = &self.program.code;
        self.scopes.look_up(&path_of(code, name), &scope_at(code, name), name)
    }

    /// What the token `name` stands for. `arguments` are those of a launch, where it shows them.
    pub fn callee(&self, name: usize, arguments: Option<Vec<Tokens>>) -> Callee {
        let (program, code) = (self.program, &self.program.code);
        let is_qualified = code.path_start(name) < name;
        let is_variable = || program.resolve(code, code.text(name), name).iter().any(|it| it.function().is_none());
        if code.is_member_access(name) || !is_qualified && is_variable() {
            return Callee::default();
        }
        let template_arguments = template_arguments(program, code, name);
        let mut callee = Callee { name: code.text(name).to_owned(), template_arguments, ..Callee::default() };
        let Some(overloads) = self.overloads.get(&callee.name).filter(|all| all.len() <= MOST_OVERLOADS) else {
            return callee;
        };
        let is_found_by_arguments = arguments.is_some() && !is_qualified;
        // They are needed only where there is a choice, and a pack hides their number.
        let has_choice = overloads.len() > 1 || overloads[0].is_template;
        let arguments = arguments.filter(|all| has_choice && !all.iter().any(|one| code.has(one.clone(), "...")));
        callee.pointers = arguments.iter().flatten().map(|argument| self.pointer_type(argument)).collect();
        let visible = self.qualified_names(name);
        for overload in overloads {
            let is_found = visible.contains(&overload.candidate.qualified_name)
                || overload.is_found_by_arguments && is_found_by_arguments;
            let takes_so_many =
                overloads.len() == 1 || arguments.as_ref().is_none_or(|all| overload.arity.contains(&all.len()));
            if is_found && takes_so_many && overload.suits(&callee) {
                callee.candidates.push(overload.candidate.clone());
            }
        }
        callee
    }

    fn pointer_type(&self, argument: &Tokens) -> Argument {
        let found = self.program.type_of(&self.program.code, argument.clone()).filter(|found| found.indirections > 0);
        found.map_or(Argument::Unknown, |found| {
            Argument::of_type(&(found.name + &"*".repeat(found.indirections.into())))
        })
    }
}

impl Overload {
    fn merge(&mut self, other: Self) {
        let own = &mut self.candidate;
        own.most_threads = own.most_threads.zip(other.candidate.most_threads).map(|(one, other)| one.max(other));
        own.defined_in = own.defined_in.take().or(other.candidate.defined_in);
        self.arity = *self.arity.start().min(other.arity.start())..=*self.arity.end();
    }

    fn suits(&self, callee: &Callee) -> bool {
        let parameters = self.candidate.parameters.iter().flatten();
        if !parameters.zip(&callee.pointers).all(|(parameter, pointer)| parameter.may_take(pointer)) {
            return false;
        }
        let Some(written) = &callee.template_arguments else { return true };
        self.is_template && written.iter().zip(&self.template_arguments).all(|(one, other)| one.may_equal(other))
    }
}

/// A parameter without its name, its default and the qualifiers that declarations of one kernel may differ in.
fn parameter_type(code: &Code, mut tokens: Tokens) -> String {
    tokens.end = code.top_level(tokens.clone()).find(|at| code.text(*at) == "=").unwrap_or(tokens.end);
    let mut words: Vec<&str> = tokens.map(|at| code.text(at)).collect();
    words.retain(|word| !matches!(*word, "__restrict__" | "__restrict" | "__grid_constant__"));
    let is_type_word = |word: &str| matches!(word, "int" | "char" | "short" | "long" | "double" | "const");
    if let [.., before, last] = words[..]
        && last.starts_with(|first: char| first.is_alphabetic() || first == '_')
        && !is_type_word(last)
        && before != "::"
        && words[..words.len() - 1] != ["const"]
    {
        words.pop();
    }
    if words.last() == Some(&"const") {
        words.pop();
    }
    if words.first() == Some(&"const") && !words.contains(&"*") {
        words.remove(0);
    }
    words.join(" ")
}

/// Those written after the token `name`, up to a pack.
fn template_arguments(program: &Program, code: &Rc<Code>, name: usize) -> Option<Vec<Argument>> {
    let end = code.angle_end(name + 1)?;
    let mut written = code.split(name + 2..end);
    if code.text(end) != ">" {
        // The last one shares its closing bracket with the list.
        written.truncate(written.iter().take_while(|tokens| !code.has((*tokens).clone(), "<")).count());
    }
    let argument = |tokens: Tokens| match code.spelling(tokens.clone()).as_str() {
        "true" => Argument::Number(1),
        "false" => Argument::Number(0),
        spelling => program.constant(code, tokens).map_or_else(|| Argument::of_type(spelling), Argument::Number),
    };
    Some(written.into_iter().take_while(|tokens| !code.has(tokens.clone(), "...")).map(argument).collect())
}
