//! All that one run of a project's CMake code knows, for one release.

use std::cell::{Cell, RefCell};
use std::path::{Path, PathBuf};
use std::rc::Rc;

use cuda_lsp_model::Release;
use regex::Regex;
use rustc_hash::FxHashMap;

use super::files::Files;
use super::store::{EXISTS, Owner, Store};
use super::value::{Origin, Spelling, Sureness, UNKNOWN, Value};
use super::{paths, patterns, versions};
use crate::evaluation::{Place, Problem, Reach};
use crate::runs::Setting;
use crate::script::budget::LARGEST_TEXT;

pub const MOST_STEPS: usize = 500_000;
/// The global property that says that a module has looked for the toolkit's libraries.
pub const TOOLKIT_LIBRARIES: &str = "toolkit libraries";
/// The global property that lists the files on which the custom targets of a plain build depend.
pub const NEEDED_FILES: &str = "needed files";
/// Compiling a pattern takes as long as this many commands.
const STEPS_OF_A_PATTERN: usize = 50;

/// The release that a run is for, and the others that have so far answered each of its questions alike.
pub struct Releases {
    current: Release,
    alike: RefCell<Vec<Release>>,
}

impl Releases {
    pub fn new(current: Release, others: Vec<Release>) -> Self {
        Self { current, alike: RefCell::new(others) }
    }

    /// The only way to learn something of the release, so that the run holds for all that are left alike.
    pub fn ask<Answer: PartialEq>(&self, question: impl Fn(Release) -> Answer) -> Answer {
        let answer = question(self.current);
        self.alike.borrow_mut().retain(|release| question(*release) == answer);
        answer
    }

    pub fn is_at_least(&self, major: u8, minor: u8) -> bool {
        self.ask(|release| release >= Release::new(major, minor))
    }

    /// A value that counts as a question only once something looks into it.
    pub fn unasked(&self, spelling: Spelling) -> Value {
        let mut value = Value::from(spelling(self.current));
        value.spelling = Some(spelling);
        value
    }

    pub fn alike(self) -> Vec<Release> {
        self.alike.into_inner()
    }
}

pub struct Folder {
    pub source: PathBuf,
    pub binary: PathBuf,
    pub parent: Option<usize>,
    /// The build certainly stopped itself here, with an error.
    pub is_refused: bool,
    /// Those of its variables that reach the compiler, as they stood at its end.
    pub variables: FxHashMap<String, Value>,
}

pub struct Target {
    pub name: String,
    pub folder: usize,
    pub origin: Origin,
}

/// Arguments that nvcc gets outside of any target's compile.
pub struct LooseFlags {
    pub words: Vec<Value>,
    pub reach: Reach,
}

/// A compile that `add_custom_command` or FindCUDA spells out.
pub struct CustomCompile {
    pub source: Value,
    pub words: Vec<Value>,
    pub folder: usize,
    /// The target whose macros and include folders are added. It may be made later.
    pub target: Option<String>,
    /// It runs only if something needs one of these files.
    pub outputs: Option<Vec<Value>>,
    pub origin: Origin,
    pub reach: Reach,
}

pub struct State<'a> {
    pub files: &'a Files<'a>,
    pub releases: &'a Releases,
    pub store: Store,
    pub folders: Vec<Folder>,
    pub folder: usize,
    pub targets: Vec<Target>,
    pub target_numbers: FxHashMap<String, usize>,
    pub custom_compiles: Vec<CustomCompile>,
    pub loose_flags: Vec<LooseFlags>,
    pub problems: Vec<Problem>,
    /// The first error that certainly stops the build.
    pub refused_at: Option<Place>,
    /// Settings whose name or value speaks of CUDA, and which this run lacked.
    pub cuda_settings: Vec<Setting>,
    /// Options for lack of which this run skipped CUDA sources.
    pub source_settings: Vec<Setting>,
    /// Code that we could not read may have set variables, or only made targets.
    pub has_unseen_variables: bool,
    pub has_unseen_targets: bool,
    unseen_packages: Vec<String>,
    pub downloads_cccl: bool,
    /// The name of the command that is running.
    pub here: Origin,
    /// The least sure thing that this command has read.
    pub inputs: Cell<Sureness>,
    /// The doubt about those of its arguments that came out empty.
    pub gaps: Cell<Sureness>,
    steps: Cell<usize>,
}

impl<'a> State<'a> {
    pub fn new(files: &'a Files<'a>, releases: &'a Releases) -> Self {
        Self {
            files,
            releases,
            store: Store::default(),
            folders: Vec::new(),
            folder: 0,
            targets: Vec::new(),
            target_numbers: FxHashMap::default(),
            custom_compiles: Vec::new(),
            loose_flags: Vec::new(),
            problems: Vec::new(),
            refused_at: None,
            cuda_settings: Vec::new(),
            source_settings: Vec::new(),
            has_unseen_variables: false,
            has_unseen_targets: false,
            unseen_packages: Vec::new(),
            downloads_cccl: false,
            here: Origin::default(),
            inputs: Cell::default(),
            gaps: Cell::default(),
            steps: Cell::new(0),
        }
    }

    pub fn spend(&self, steps: usize) {
        self.steps.set(self.steps.get().saturating_add(steps));
    }

    pub fn is_spent(&self) -> bool {
        self.steps.get() > MOST_STEPS
    }

    pub fn renew_steps(&self) {
        self.steps.set(0);
    }

    /// Whether a value of that size may be made. One that may not ends the run.
    pub fn allows(&self, bytes: usize) -> bool {
        self.spend(if bytes > LARGEST_TEXT { MOST_STEPS + 1 } else { 0 });
        !self.is_spent()
    }

    pub fn report(&mut self, problem: Problem) {
        if !self.problems.iter().any(|known| known.message == problem.message && known.place.file == problem.place.file)
        {
            self.problems.push(problem);
        }
    }

    pub fn report_here(&mut self, message: String) {
        self.report(Problem { place: self.files.place(self.here), message });
    }

    pub fn reach(&self) -> Reach {
        if self.store.is_in_doubt() { Reach::Maybe } else { Reach::Certain }
    }

    pub fn refuse(&mut self) {
        self.folders[self.folder].is_refused = true;
        self.refused_at.get_or_insert_with(|| self.files.place(self.here));
    }

    /// The folder and those that added it.
    pub fn ancestors(&self, folder: usize) -> impl Iterator<Item = &Folder> {
        std::iter::successors(Some(&self.folders[folder]), |folder| Some(&self.folders[folder.parent?]))
    }

    /// After an error, what the folder does rests on what its user does about that.
    pub fn reach_of_folder(&self, folder: usize) -> Reach {
        if self.ancestors(folder).any(|folder| folder.is_refused) { Reach::Maybe } else { Reach::Certain }
    }

    /// After code that we cannot read, and that may well have to do with CUDA.
    pub fn doubt_cuda_flags(&mut self) {
        for name in ["CMAKE_CUDA_ARCHITECTURES", "CMAKE_CUDA_FLAGS", "CUDA_NVCC_FLAGS"] {
            if self.peek(name).is_some_and(|flags| !flags.is_empty()) {
                self.set(name, self.read(name).doubted(Sureness::Maybe));
            }
        }
    }

    /// After code that we cannot read ran in this scope.
    pub fn miss_code(&mut self) {
        self.has_unseen_variables = true;
        self.has_unseen_targets = true;
        self.store.append(Owner::Folder(self.folder), "DEFINITIONS", &Value::unknown());
    }

    /// From now on, each variable that starts with the package's name and is not set is unknown.
    pub fn miss_package(&mut self, package: &str) {
        self.has_unseen_targets = true;
        self.spend(self.unseen_packages.len());
        if !self.unseen_packages.iter().any(|known| known == package) {
            self.unseen_packages.push(package.to_owned());
        }
    }

    pub fn doubt_inputs(&self, sureness: Sureness) {
        self.inputs.set(self.inputs.get().min(sureness));
    }

    /// Makes the run hold only for the releases with which `value` is the same.
    pub fn look_into(&self, value: &mut Value) {
        if let Some(spelling) = value.spelling.take() {
            self.releases.ask(spelling);
        }
    }

    /// A variable, without looking into it.
    pub fn peek(&self, name: &str) -> Option<Rc<Value>> {
        let known = self.store.visible(self.store.scope(), name).cloned();
        known.or_else(|| self.of_package(name).map(Rc::new))
    }

    /// A variable that the search for a package has set, though we did not.
    fn of_package(&self, name: &str) -> Option<Value> {
        let is_of_a_library = name.starts_with("CUDA_") && (name.ends_with("_LIBRARY") || name.ends_with("_LIBRARIES"));
        if is_of_a_library && self.store.get(Owner::Global, TOOLKIT_LIBRARIES).is_some() {
            // Of those that a release lacks, CMake says that they are not found.
            let is_in_all = ["CUDA_LIBRARIES", "CUDA_CUDART_LIBRARY", "CUDA_CUBLAS_LIBRARIES"].contains(&name);
            let library = Value::from(format!("{}/lib64/{name}.so", paths::TOOLKIT));
            return Some(if is_in_all { library } else { library.doubted(Sureness::Maybe) });
        }
        self.is_unknowable(name).then(Value::unknown)
    }

    /// Whether a package that we cannot read may have set it.
    fn is_unknowable(&self, name: &str) -> bool {
        let is_of = |package: &String| {
            name.get(..package.len()).is_some_and(|start| start.eq_ignore_ascii_case(package))
                && name[package.len()..].starts_with('_')
        };
        name.contains(UNKNOWN) || self.unseen_packages.iter().any(is_of)
    }

    /// A variable that the running command depends on. One that is not set is empty.
    pub fn read(&self, name: &str) -> Value {
        let mut value = self.peek(name).as_deref().cloned().unwrap_or_default();
        self.look_into(&mut value);
        self.doubt_inputs(value.sureness());
        self.spend(value.weight());
        value
    }

    pub fn set(&mut self, name: &str, value: impl Into<Value>) {
        self.store.set(self.store.scope(), name, value);
    }

    pub fn unset(&mut self, name: &str) {
        self.store.put(self.store.scope(), name, None);
    }

    /// Sets what was computed from all that the command read. `None` is a result that we cannot compute.
    pub fn set_result(&mut self, name: &str, result: Option<Value>) {
        let result = match self.inputs.get() {
            Sureness::Certain => result,
            Sureness::Unknown => None,
            _ => result.map(|value| value.doubted(Sureness::Guess)),
        };
        self.set(name, result.unwrap_or_else(Value::unknown));
    }

    pub fn set_in_parent(&mut self, name: &str, value: Option<Rc<Value>>) {
        let Owner::Scope(depth @ 1..) = self.store.scope() else { return };
        let own = self.store.get(Owner::Scope(depth), name).cloned();
        self.store.put(Owner::Scope(depth), name, own);
        self.store.put(Owner::Scope(depth - 1), name, value);
    }

    /// Sets a cache entry that is not there yet.
    pub fn set_default(&mut self, name: &str, value: impl Into<Value>) {
        if self.store.get(Owner::Cache, name).is_none() {
            self.store.set(Owner::Cache, name, value);
        }
    }

    /// Arguments as a list, with the doubt about those that came out empty.
    pub fn list_of(&self, arguments: &[Value]) -> Value {
        let mut list = Value::join(arguments, ";");
        list.gaps = list.gaps.min(self.gaps.get());
        list
    }

    pub fn property(&self, owner: Owner, name: &str) -> Value {
        self.store.get(owner, name).map(|value| Value::clone(value)).unwrap_or_default()
    }

    /// The number of the target with that name or alias.
    pub fn target(&self, name: &str) -> Option<usize> {
        let number = *self.target_numbers.get(name)?;
        self.store.get(Owner::Target(number), EXISTS)?;
        match self.store.get(Owner::Target(number), "ALIASED_TARGET") {
            Some(aliased) => self.target_numbers.get(aliased.as_str()).copied(),
            None => Some(number),
        }
    }

    pub fn source_folder(&self) -> &Path {
        &self.folders[self.folder].source
    }

    /// A path as seen from the current source folder.
    pub fn resolve(&self, path: &str) -> PathBuf {
        paths::resolve(self.source_folder(), path)
    }

    /// Whether the policy, which came with that release of CMake, has its new behaviour.
    pub fn has_policy(&self, policy: &str, since: &str) -> bool {
        match self.peek(&format!("policy {policy}")) {
            Some(chosen) => chosen.as_str() == "NEW",
            None => self.peek("policy version").is_some_and(|version| versions::compare(&version, since).is_ge()),
        }
    }

    pub fn regex(&self, pattern: &str) -> Option<Rc<Regex>> {
        self.compile(patterns::from_regex(pattern))
    }

    pub fn glob(&self, pattern: &str) -> Option<Rc<Regex>> {
        self.compile(patterns::from_glob(pattern))
    }

    fn compile(&self, pattern: String) -> Option<Rc<Regex>> {
        if !self.files.has_compiled(&pattern) {
            self.spend(STEPS_OF_A_PATTERN + pattern.len() / 4);
        }
        if self.is_spent() { None } else { self.files.regex(pattern) }
    }

    /// Sets `CMAKE_MATCH_0` and its kin to the groups of a match in `text`, or clears them.
    pub fn set_matches(&mut self, text: &Value, found: Option<&regex::Captures>, sureness: Sureness) {
        let old_count = self.peek("CMAKE_MATCH_COUNT").and_then(|count| count.parse().ok()).unwrap_or(0);
        let is_sure = sureness == Sureness::Certain;
        let groups = if is_sure { found.map_or(0, regex::Captures::len).max(old_count + 1) } else { 10 };
        let mut count = 0;
        for index in 0..groups.min(10) {
            let group = found.and_then(|found| found.get(index)).map(|group| text.slice(group.range()));
            let group = group.unwrap_or_default();
            let name = format!("CMAKE_MATCH_{index}");
            if !group.is_empty() {
                count = index;
            }
            match sureness {
                Sureness::Unknown => self.set(&name, Value::unknown()),
                Sureness::Certain if group.is_empty() && self.peek(&name).is_none() => {}
                Sureness::Certain => self.set(&name, group),
                _ => self.set(&name, group.doubted(Sureness::Guess)),
            }
        }
        let count = if is_sure { Value::from(count.to_string()) } else { Value::guess("9") };
        self.set("CMAKE_MATCH_COUNT", count);
    }
}
