//! Runs statements. Where a condition is undecided both arms run, and the store keeps what holds after either.

use std::path::{Path, PathBuf};
use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::commands::{self, arguments, project, variables};
use super::condition::{Condition, Term, Truth};
use super::expand::{MacroArguments, expand};
use super::state::State;
use super::store::Owner;
use super::syntax::{self, Block, Body, Call, Statement};
use super::value::{Sureness, Value, after, has_keyword, section, texts};
use super::{folders, loops, paths, settings};

const DEEPEST: usize = 250;
/// How often a loop or a recursion goes round while it is undecided whether it ends.
const MOST_UNDECIDED_ROUNDS: usize = 3;

/// Ordered by how much code they leave.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Exit {
    Continue,
    Break,
    Return,
    /// The build stops with an error if it gets here, so this arm of an undecided branch is not the one that ran.
    Error,
    /// A limit is passed.
    GiveUp,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Flow {
    Next,
    Exit(Exit),
    Perhaps(Exit),
}

impl Flow {
    /// After one of two arms ran.
    fn or(self, other: Self) -> Self {
        let exit = |flow| match flow {
            Self::Next => None,
            Self::Exit(exit) | Self::Perhaps(exit) => Some(exit),
        };
        match exit(self).max(exit(other)) {
            Some(Exit::GiveUp) => Self::Exit(Exit::GiveUp),
            Some(exit) if self != other => Self::Perhaps(exit),
            _ => self,
        }
    }

    /// What is left of it outside of a function or file.
    fn returned(self) -> Self {
        if matches!(self, Self::Exit(Exit::Error | Exit::GiveUp)) { self } else { Self::Next }
    }
}

struct Definition {
    is_macro: bool,
    parameters: Vec<String>,
    body: Body,
    file: PathBuf,
    /// Those of the macro that defined it.
    macros: Rc<MacroArguments>,
}

/// A function, macro or included file that is running.
struct Frame {
    name: String,
    doubts: usize,
}

struct Interpreter<'s, 'a> {
    state: &'s mut State<'a>,
    definitions: FxHashMap<String, Rc<Definition>>,
    macros: Rc<MacroArguments>,
    /// Within the current folder.
    frames: Vec<Frame>,
    depth: usize,
}

/// Runs the project whose top file is `top`.
pub fn run(state: &mut State, top: &Path) {
    let (definitions, macros, frames) = Default::default();
    let mut interpreter = Interpreter { state, definitions, macros, frames, depth: 0 };
    interpreter.run_file(top);
    folders::leave(interpreter.state);
}

impl Interpreter<'_, '_> {
    fn run(&mut self, statements: &[Statement]) -> Flow {
        self.nested(|this| {
            for (index, statement) in statements.iter().enumerate() {
                let flow = match statement {
                    Statement::Call(call) => this.call(call),
                    Statement::If(arms) => this.choose(arms),
                    Statement::Block(block) => this.block(block),
                };
                match flow {
                    Flow::Next => {}
                    Flow::Exit(_) => return flow,
                    Flow::Perhaps(exit) => {
                        return this.branch(true, |this| this.run(&statements[index + 1..]), |_| Flow::Exit(exit));
                    }
                }
            }
            Flow::Next
        })
    }

    /// Runs `code` one level deeper, within the limits.
    fn nested(&mut self, code: impl FnOnce(&mut Self) -> Flow) -> Flow {
        self.state.spend(1);
        if self.depth == DEEPEST {
            self.state.report_here(format!("It nests more than {DEEPEST} levels deep, or calls itself without end."));
            return Flow::Exit(Exit::GiveUp);
        }
        self.depth += 1;
        let flow = if self.state.is_spent() { Flow::Exit(Exit::GiveUp) } else { code(self) };
        self.depth -= 1;
        flow
    }

    /// Runs both arms of an undecided branch.
    fn branch(
        &mut self,
        is_first_likely: bool,
        first: impl FnOnce(&mut Self) -> Flow,
        second: impl FnOnce(&mut Self) -> Flow,
    ) -> Flow {
        self.state.store.begin_arm();
        let first_flow = first(self);
        let first = self.state.store.end_arm();
        self.state.store.begin_arm();
        let second_flow = second(self);
        let second = self.state.store.end_arm();
        self.state.spend(first.weight() + second.weight());

        let error = Flow::Exit(Exit::Error);
        if (first_flow == error) != (second_flow == error) {
            let (changes, flow) = if first_flow == error { (second, second_flow) } else { (first, first_flow) };
            self.state.store.apply(changes);
            return flow;
        }
        let (likely, other) = if is_first_likely { (&first, &second) } else { (&second, &first) };
        self.state.store.merge(likely, other);
        if first_flow == error { self.fail() } else { first_flow.or(second_flow) }
    }

    /// The run goes on after a certain error, in case that every release meets it for a reason that we got wrong.
    fn fail(&mut self) -> Flow {
        if self.state.store.is_in_doubt() {
            return Flow::Exit(Exit::Error);
        }
        self.state.refuse();
        Flow::Next
    }

    fn begin(&mut self, call: &Call) {
        self.state.here = call.origin;
        self.state.inputs.take();
        self.state.gaps.take();
        self.state.spend(1 + call.arguments.len() / 8);
    }

    fn arguments(&mut self, call: &Call) -> Vec<Value> {
        self.begin(call);
        let mut values = Vec::with_capacity(call.arguments.len());
        for argument in &call.arguments {
            if !self.state.is_spent() {
                expand(self.state, &self.macros, argument, &mut values);
            }
        }
        // `set` can pass a fact about the toolkit on without looking into it.
        let passed_on = if call.name == "set" { values.len().min(2) } else { 0 };
        for (index, value) in values.iter_mut().enumerate() {
            if index + 1 != passed_on || passed_on == 1 {
                self.state.look_into(value);
            }
        }
        values
    }

    fn condition(&mut self, call: &Call) -> Truth {
        self.begin(call);
        let mut terms = Vec::new();
        let mut values = Vec::new();
        for argument in &call.arguments {
            expand(self.state, &self.macros, argument, &mut values);
            terms.extend(values.drain(..).map(if argument.is_quoted { Term::Quoted } else { Term::Bare }));
        }
        self.decide(terms)
    }

    fn decide(&mut self, terms: Vec<Term>) -> Truth {
        let is_command = |name: &str| self.definitions.contains_key(name) || commands::named(name).is_some();
        Condition { state: self.state, is_command: &is_command }.evaluate(terms)
    }

    fn choose(&mut self, arms: &[Block]) -> Flow {
        for (index, arm) in arms.iter().enumerate() {
            let truth = if arm.head.name == "else" { Truth::certainly(true) } else { self.condition(&arm.head) };
            if !truth.is_certain {
                let rest = |this: &mut Self| this.nested(|this| this.choose(&arms[index + 1..]));
                return self.branch(truth.holds, |this| this.run(&arm.body), rest);
            }
            if truth.holds {
                return self.run(&arm.body);
            }
            settings::note_skipped(self.state, arm);
        }
        Flow::Next
    }

    fn block(&mut self, block: &Block) -> Flow {
        if block.head.name == "while" {
            let mut undecided = 0;
            return self.repeat(&block.body, &mut |this| {
                let truth = this.condition(&block.head);
                undecided += usize::from(!truth.is_certain);
                if undecided > MOST_UNDECIDED_ROUNDS { Truth::certainly(false) } else { truth }
            });
        }
        let arguments = self.arguments(&block.head);
        match block.head.name.as_str() {
            "foreach" => {
                let Some(mut rounds) = loops::Rounds::new(self.state, &arguments) else { return Flow::Next };
                let flow = self.repeat(&block.body, &mut |this| rounds.advance(this.state));
                rounds.restore(self.state);
                flow
            }
            "block" if has_keyword(&arguments, "POLICIES") && !has_keyword(&arguments, "VARIABLES") => {
                self.run(&block.body)
            }
            "block" => {
                self.state.store.push_scope();
                let flow = self.run(&block.body);
                self.propagate(&arguments);
                self.state.store.pop_scope();
                flow
            }
            _ => {
                self.define(block, &arguments);
                Flow::Next
            }
        }
    }

    /// Runs a loop. `advance` readies the next round, and says whether there is one.
    fn repeat(&mut self, body: &[Statement], advance: &mut dyn FnMut(&mut Self) -> Truth) -> Flow {
        loop {
            let flow = match advance(self) {
                Truth { is_certain: false, holds } => self.branch(holds, |this| this.run(body), |_| Flow::Next),
                Truth { holds: true, .. } => self.run(body),
                Truth { holds: false, .. } => return Flow::Next,
            };
            match flow {
                Flow::Next | Flow::Exit(Exit::Continue) | Flow::Perhaps(Exit::Continue) => {}
                Flow::Exit(Exit::Break) => return Flow::Next,
                Flow::Exit(_) => return flow,
                Flow::Perhaps(exit) => {
                    let left = if exit == Exit::Break { Flow::Next } else { Flow::Exit(exit) };
                    return self.branch(true, |this| this.repeat_in_doubt(body, advance), |_| left);
                }
            }
        }
    }

    /// The rounds after one that may have ended the loop. They share one doubt, and are not followed for ever.
    fn repeat_in_doubt(&mut self, body: &[Statement], advance: &mut dyn FnMut(&mut Self) -> Truth) -> Flow {
        for _ in 0..100 {
            if matches!(advance(self), Truth { holds: false, is_certain: true }) {
                break;
            }
            match self.run(body) {
                Flow::Exit(Exit::Break) => break,
                Flow::Exit(exit) if exit > Exit::Break => return Flow::Exit(exit),
                _ => {}
            }
        }
        Flow::Next
    }

    fn propagate(&mut self, arguments: &[Value]) {
        for name in section(arguments, "PROPAGATE", &[]) {
            self.state.set_in_parent(name, self.state.store.get(self.state.store.scope(), name).cloned());
        }
    }

    fn define(&mut self, block: &Block, arguments: &[Value]) {
        let Some((name, parameters)) = arguments.split_first() else { return };
        let definition = Definition {
            is_macro: block.head.name == "macro",
            parameters: parameters.iter().map(|parameter| parameter.to_string()).collect(),
            body: block.body.clone(),
            file: self.state.files.place(block.head.origin).file.to_path_buf(),
            macros: self.macros.clone(),
        };
        let name = name.to_ascii_lowercase();
        // The command that it replaces stays, with an underscore before its name.
        if let Some(old) = self.definitions.insert(name.clone(), Rc::new(definition)) {
            self.definitions.insert(format!("_{name}"), old);
        }
    }

    fn call(&mut self, call: &Call) -> Flow {
        // Only its kind matters, and what it prints asks nothing of the toolkit.
        if call.name == "message" {
            self.begin(call);
            let kind = call.arguments.first().and_then(syntax::Argument::literal);
            return if matches!(kind, Some("FATAL_ERROR" | "SEND_ERROR")) { self.fail() } else { Flow::Next };
        }
        let arguments = self.arguments(call);
        let flow = if self.state.is_spent() { Flow::Next } else { self.invoke(&call.name, &arguments) };
        if self.state.is_spent() { Flow::Exit(Exit::GiveUp) } else { flow }
    }

    fn invoke(&mut self, name: &str, arguments: &[Value]) -> Flow {
        self.state.downloads_cccl |= commands::downloads_cccl(name, arguments);
        if let Some(definition) = self.definitions.get(name).cloned() {
            return self.in_frame(name, |this| this.call_defined(name, &definition, arguments));
        }
        match name.trim_start_matches('_') {
            "break" => return Flow::Exit(Exit::Break),
            "continue" => return Flow::Exit(Exit::Continue),
            "return" => {
                self.propagate(arguments);
                return Flow::Exit(Exit::Return);
            }
            "include_guard" => return self.include_guard(arguments),
            "include" => return self.include(arguments),
            "add_subdirectory" => return self.add_subdirectory(arguments),
            "find_package" | "find_dependency" => return self.find_package(arguments),
            "cmake_language" => return self.nested(|this| this.language(arguments)),
            "cmake_dependent_option" => self.dependent_option(arguments),
            "message" => {}
            name => match commands::named(name) {
                Some(command) => _ = command(self.state, arguments),
                None => commands::unknown_command(self.state, name, arguments),
            },
        }
        Flow::Next
    }

    /// The outermost frame is where a run goes on after an endless recursion.
    fn in_frame(&mut self, name: &str, code: impl FnOnce(&mut Self) -> Flow) -> Flow {
        let doubts = self.state.store.doubts();
        let undecided = self.frames.iter().filter(|frame| frame.name == name && frame.doubts < doubts).count();
        if undecided >= MOST_UNDECIDED_ROUNDS {
            return Flow::Next;
        }
        self.frames.push(Frame { name: name.to_owned(), doubts });
        let flow = code(self);
        self.frames.pop();
        if flow == Flow::Exit(Exit::GiveUp) && self.frames.is_empty() && !self.state.is_spent() {
            self.state.miss_code();
            return Flow::Next;
        }
        flow
    }

    fn call_defined(&mut self, name: &str, definition: &Definition, arguments: &[Value]) -> Flow {
        let bindings = arguments::bindings(self.state, &definition.parameters, arguments);
        self.state.spend(bindings.len() / 4);
        if definition.is_macro {
            let mut macros: MacroArguments = bindings.into_iter().map(|(name, value)| (name, Rc::new(value))).collect();
            macros.extend(MacroArguments::clone(&definition.macros));
            return self.run_with(Rc::new(macros), &definition.body);
        }
        self.state.store.push_scope();
        for (name, value) in bindings {
            self.state.set(&name, value);
        }
        self.state.set("CMAKE_CURRENT_FUNCTION", name);
        self.state.set("CMAKE_CURRENT_FUNCTION_LIST_DIR", paths::parent(&paths::text(&definition.file)));
        let flow = self.run_with(definition.macros.clone(), &definition.body);
        self.state.store.pop_scope();
        flow.returned()
    }

    fn run_with(&mut self, macros: Rc<MacroArguments>, body: &[Statement]) -> Flow {
        let outer = std::mem::replace(&mut self.macros, macros);
        let flow = self.run(body);
        self.macros = outer;
        flow
    }

    fn run_file(&mut self, path: &Path) -> Flow {
        let body = match self.state.files.parse(path) {
            Some(Ok(body)) => body,
            unreadable => {
                match unreadable {
                    Some(Err(problem)) => self.state.report(problem),
                    _ => self.state.doubt_cuda_flags(),
                }
                self.state.miss_code();
                return Flow::Next;
            }
        };
        let names = ["CMAKE_CURRENT_LIST_FILE", "CMAKE_CURRENT_LIST_DIR"];
        let outer = names.map(|name| self.state.peek(name));
        let file = paths::text(path);
        self.state.set(names[0], file.as_str());
        self.state.set(names[1], paths::parent(&file));
        let flow = self.run_with(Rc::default(), &body);
        for (name, value) in names.into_iter().zip(outer) {
            self.state.store.put(self.state.store.scope(), name, value);
        }
        flow.returned()
    }

    fn include_file(&mut self, path: &Path) -> Flow {
        self.in_frame(&paths::text(path), |this| this.run_file(path))
    }

    /// The project's own module of that name.
    fn module(&self, name: &str) -> Option<PathBuf> {
        let folders = self.state.read("CMAKE_MODULE_PATH");
        let mut files =
            folders.split_terminator(';').map(|folder| self.state.resolve(&format!("{folder}/{name}.cmake")));
        files.find(|file| self.state.files.parse(file).is_some())
    }

    fn include(&mut self, arguments: &[Value]) -> Flow {
        let Some(name) = arguments.first() else { return Flow::Next };
        let file = self.module(name).unwrap_or_else(|| self.state.resolve(name));
        let is_there = self.state.files.parse(&file).is_some();
        if let Some(output) = after(arguments, "RESULT_VARIABLE") {
            self.state.set(output, if is_there { paths::text(&file).into() } else { Value::unknown() });
        }
        let is_optional = has_keyword(arguments, "OPTIONAL") && !name.has_unknown();
        if !is_there && (project::include_module(self.state, name) || is_optional) {
            return Flow::Next;
        }
        self.as_sure_as(name, |this| this.include_file(&file))
    }

    /// Runs the code of a file whose name may be another.
    fn as_sure_as(&mut self, name: &Value, code: impl FnOnce(&mut Self) -> Flow) -> Flow {
        if name.sureness() == Sureness::Certain { code(self) } else { self.branch(true, code, |_| Flow::Next) }
    }

    fn include_guard(&mut self, arguments: &[Value]) -> Flow {
        let owner = if has_keyword(arguments, "GLOBAL") { Owner::Global } else { self.state.store.scope() };
        let name = format!("included {}", self.state.read("CMAKE_CURRENT_LIST_FILE").as_str());
        if self.state.store.get(owner, &name).is_some() {
            return Flow::Exit(Exit::Return);
        }
        self.state.store.set(owner, &name, true);
        Flow::Next
    }

    fn add_subdirectory(&mut self, arguments: &[Value]) -> Flow {
        let Some(name) = arguments.first() else { return Flow::Next };
        let source = self.state.resolve(name);
        let file = source.join("CMakeLists.txt");
        if self.state.files.parse(&file).is_none() {
            self.state.has_unseen_targets = true;
            return Flow::Next;
        }
        if self.state.ancestors(self.state.folder).any(|folder| folder.source == source) {
            self.state.report_here("It adds a folder that it is itself a part of.".to_owned());
            return Flow::Next;
        }
        self.as_sure_as(name, |this| {
            let binary = arguments.get(1).filter(|word| !matches!(word.as_str(), "EXCLUDE_FROM_ALL" | "SYSTEM"));
            let had_unseen_variables = this.state.has_unseen_variables;
            let frames = std::mem::take(&mut this.frames);
            folders::enter(this.state, source, binary.unwrap_or(name));
            let flow = this.run_file(&file);
            folders::leave(this.state);
            this.frames = frames;
            this.state.has_unseen_variables = had_unseen_variables;
            flow
        })
    }

    fn find_package(&mut self, arguments: &[Value]) -> Flow {
        let Some(package) = arguments.first().map(Value::as_str) else { return Flow::Next };
        if project::find_known_package(self.state, arguments) {
            return Flow::Next;
        }
        let wants_module = !has_keyword(arguments, "CONFIG") && !has_keyword(arguments, "NO_MODULE");
        let is_running = |file: &PathBuf| self.frames.iter().any(|frame| frame.name == paths::text(file));
        let Some(file) = self.module(&format!("Find{package}")).filter(|file| wants_module && !is_running(file)) else {
            project::find_unseen_package(self.state, arguments);
            return Flow::Next;
        };
        self.state.set("CMAKE_FIND_PACKAGE_NAME", package);
        self.state.set(&format!("{package}_FIND_REQUIRED"), has_keyword(arguments, "REQUIRED"));
        self.include_file(&file)
    }

    fn language(&mut self, arguments: &[Value]) -> Flow {
        match texts(arguments).as_slice() {
            ["CALL", name, ..] => return self.invoke(&name.to_ascii_lowercase(), &arguments[2..]),
            ["GET_MESSAGE_LOG_LEVEL", output] => self.state.set(output, "STATUS"),
            // Code that is made at run time, or put off until the folder's end.
            _ => self.state.miss_code(),
        }
        Flow::Next
    }

    /// An option if all its conditions hold, and otherwise a fixed value.
    fn dependent_option(&mut self, arguments: &[Value]) {
        let [name, _, _, conditions, fixed] = arguments else { return };
        let mut truth = Truth::certainly(true);
        for condition in conditions.elements() {
            let spaced = condition.replace('(', " ( ").replace(')', " ) ");
            let terms = condition.respelled(&spaced).shell_words().into_iter().map(Term::Bare).collect();
            truth = truth.and(self.decide(terms));
        }
        if truth.holds {
            variables::option(self.state, &arguments[..3]);
        } else {
            self.state.set(name, fixed.clone());
        }
        if !truth.is_certain {
            self.state.set(name, self.state.read(name).doubted(Sureness::Guess));
        }
    }
}
