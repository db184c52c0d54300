//! The file's global definitions that have a namesake in the toolkit's headers.

use cuda_lsp_model::api::{Entry, Kind, Library, Shape, Status};
use cuda_lsp_model::definitions::{Definition, Passes, signature};
use cuda_lsp_model::device::ArchSpan;
use cuda_lsp_model::{Certainty, Presence, Release, Span};
use cuda_lsp_semantics::Semantics;
use cuda_lsp_syntax::cuda::{Code, Item, ItemKind, Tokens};
use cuda_lsp_syntax::preprocess::Language;

use crate::included::where_included;

const AMBIGUOUS: &str = " Yours is another overload, so a call that sees both is ambiguous.";
const MAY_BE_SWITCHED_OFF: &str = " The two collide unless the build switches the toolkit's operators off.";

pub(crate) struct Polyfill<'a> {
    /// As the toolkit spells it.
    pub name: &'a str,
    pub span: Span,
    /// What a guard must hold. `None` if that would take other names away too.
    pub item: Option<Tokens>,
    /// Where it is compiled together with the toolkit's header.
    pub presence: Presence,
    /// A sentence, after a space, on why the two may get along.
    pub doubt: Option<&'static str>,
    pub version_macro: &'static str,
    original: Original<'a>,
}

enum Original<'a> {
    Defined(Definition),
    Declared(&'a Entry),
}

impl Polyfill<'_> {
    /// Where a release has the toolkit's own. `None` if that is not known.
    pub fn defined(&self, release: Release) -> Option<Passes> {
        match &self.original {
            Original::Defined(definition) => definition.passes(release),
            Original::Declared(entry) => match entry.status_at(release) {
                Status::Absent => Some(Passes::NONE),
                status => status.is_present().then_some(Passes { plain: true, host: true, device: ArchSpan::ALL }),
            },
        }
    }
}

pub(crate) fn polyfills<'a>(file: &Semantics<'a>) -> Vec<Polyfill<'a>> {
    let is_global = |item: &Item| {
        let is_in_named_namespace = item.namespace.iter().any(|part| !part.name.is_empty());
        item.class.is_none() && !item.is_template && !is_in_named_namespace
    };
    let mut found = Vec::new();
    for (position, item) in file.code().outline.items.iter().enumerate().filter(|(_, item)| is_global(item)) {
        let function = FunctionHead::of(file.code(), position);
        let is_cxx = file.unit().options.language != Language::C;
        found.extend(function.as_ref().filter(|_| is_cxx).and_then(|head| of_inline_function(file, item, head)));
        if item.namespace.is_empty() {
            found.extend(of_indexed_name(file, position, function.as_ref()));
        }
    }
    found
}

struct FunctionHead<'c> {
    name: &'c str,
    name_token: usize,
    parameters: Tokens,
}

impl<'c> FunctionHead<'c> {
    /// For a function with a body.
    fn of(code: &'c Code, position: usize) -> Option<Self> {
        let item = &code.outline.items[position];
        let name = item.names.last().filter(|_| item.kind == ItemKind::Function)?;
        let is_operator = name.starts_with("operator");
        let name_token = if is_operator { code.find_in_head(position, "operator")? } else { item.name_token? };
        let open = name_token + 1 + usize::from(is_operator);
        let is_plain = code.text(open) == "(" && code.before(name_token) != "::";
        is_plain.then(|| Self { name, name_token, parameters: open + 1..code.end_of(open) })
    }

    /// `None` if the cells see different parameters.
    fn signature(&self, code: &Code) -> Option<String> {
        let (name, parameters) = (&code.tokens[self.name_token], &code.tokens[self.parameters.clone()]);
        let words: Vec<&str> = parameters.iter().map(|token| token.text.as_str()).collect();
        parameters.iter().all(|token| token.presence == name.presence).then(|| signature(self.name, &words))
    }
}

fn is_small_float(word: &str) -> bool {
    let bare = word.trim_start_matches("__").trim_start_matches("nv_");
    matches!(bare, "half" | "half2" | "bfloat16" | "bfloat162")
}

/// A function that the toolkit's headers define with a body.
fn of_inline_function<'a>(file: &Semantics<'a>, item: &Item, head: &FunctionHead) -> Option<Polyfill<'a>> {
    let (code, unit) = (file.code(), file.unit());
    let overloads = Some(Definition::named(head.name)).filter(|overloads| !overloads.is_empty())?;
    let own = head.signature(code)?;
    let by_value = |signature: &str| signature.replace("(const ", "(").replace(", const ", ", ").replace(" &", "");
    let is_rival = |other: &&Definition| !own.contains('*') && by_value(other.signature) == by_value(&own);
    let same = overloads.iter().find(|other| other.signature == own);
    let definition = same.or_else(|| overloads.iter().find(is_rival))?;

    let mut floats = head.parameters.clone().map(|at| code.text(at)).filter(|word| is_small_float(word)).peekable();
    // The types of its parameters come from that very header, unless the project has its own.
    let has_floats = floats.peek().is_some() && definition.header.starts_with("cuda_");
    if floats.any(|name| file.declares_globally(name)) {
        return None;
    }
    let is_implicit = unit.options.language == Language::Cuda && !definition.header.starts_with("cuda_");
    let included =
        if has_floats || is_implicit { unit.matrix.everywhere() } else { where_included(unit, definition.header) };

    let mut doubt = (same.is_none() || !item.namespace.is_empty()).then_some(AMBIGUOUS);
    if head.name.starts_with("operator") {
        let families = if own.contains("half") { ["HALF", "HALF2"] } else { ["BFLOAT16", "BFLOAT162"] };
        if families.iter().any(|family| unit.has_macro(&format!("__CUDA_NO_{family}_OPERATORS__"))) {
            return None;
        }
        let knows_all_macros = unit.options.unread_build.is_none() && !unit.may_have_unknown_headers();
        doubt = doubt.or((!knows_all_macros).then_some(MAY_BE_SWITCHED_OFF));
    }
    let name = &code.tokens[head.name_token];
    Some(Polyfill {
        name: definition.signature,
        span: name.span(),
        item: Some(item.tokens.clone()),
        presence: surely(&name.presence.and(&code.tokens[item.body.start].presence)).and(&included),
        doubt,
        version_macro: "CUDART_VERSION",
        original: Original::Defined(definition.clone()),
    })
}

/// A type, an enumerator or a `static` function with a name that came into one of the APIs. An item has one at most.
fn of_indexed_name<'a>(file: &Semantics<'a>, position: usize, head: Option<&FunctionHead>) -> Option<Polyfill<'a>> {
    let (code, unit) = (file.code(), file.unit());
    let item = &code.outline.items[position];
    let is_late = |entry: &&Entry| !entry.introduced_or_earlier() && !entry.header.is_empty();
    let entry = item.names.iter().rev().find_map(|name| file.index().get(name).filter(is_late))?;
    let name_token = item.tokens.clone().rfind(|at| code.text(*at) == entry.name && !item.body.contains(at))?;
    let says = |word: &str| code.find_in_head(position, word).is_some();
    let has_braces = item.kind == ItemKind::Class || says("enum") && says("{");
    let collides = match (entry.kind, head) {
        // One that is not static defines the toolkit's function, as a stub does.
        (Kind::Function, Some(head)) => says("static") && has_same_parameters(code, head, entry),
        (Kind::Enumerator, None) => !says("class") && (has_braces || code.text(name_token + 1) == "="),
        (Kind::Type, None) if is_alias_of_number(code, item) => {
            matches!(entry.shape(), Some(Shape::Record(_) | Shape::Enum)) && unit.options.language != Language::C
        }
        // A structure that the toolkit only announces may be defined. In C, a tag is no type's name.
        (Kind::Type, None) => {
            let is_tag = matches!(code.before(name_token), "struct" | "union" | "enum");
            let may_be_opaque = matches!(entry.shape(), Some(Shape::Record(_))) && entry.name.ends_with("_st");
            let is_defined = !is_tag || entry.name.ends_with("_t") || has_members(file, entry);
            has_braces && !may_be_opaque && is_defined && !(is_tag && unit.options.language == Language::C)
        }
        _ => false,
    };
    // A copy of the header that the project brings along is none of its polyfills.
    if !collides || unit.visits.iter().any(|visit| visit.source.path.ends_with(&entry.header)) {
        return None;
    }
    let is_of_driver = entry.library == Library::Driver && unit.options.language != Language::Cuda;
    let name = &code.tokens[name_token];
    Some(Polyfill {
        name: &entry.name,
        span: name.span(),
        item: declares_only_toolkits(file, item, entry).then(|| item.tokens.clone()),
        presence: surely(&name.presence.and(&where_included(unit, &entry.header))),
        doubt: None,
        version_macro: if is_of_driver { "CUDA_VERSION" } else { "CUDART_VERSION" },
        original: Original::Declared(entry),
    })
}

/// `typedef int name;` or `using name = double4;`. An alias of any other type may repeat the toolkit's own.
fn is_alias_of_number(code: &Code, item: &Item) -> bool {
    let words: Vec<&str> = item.tokens.clone().take(6).map(|at| code.text(at)).collect();
    let (["typedef", target, _, ";"] | ["using", _, "=", target, ";"]) = words[..] else { return false };
    let element = target.trim_start_matches('u').trim_end_matches(['1', '2', '3', '4']);
    target == "unsigned" || matches!(element, "char" | "short" | "int" | "long" | "longlong" | "float" | "double")
}

/// A polyfill under a macro of the build's has its guard already. And code that loads a library at run time repeats its
/// declarations, and keeps its header out on purpose.
fn surely(presence: &Presence) -> Presence {
    presence.map(|certainty| if certainty >= Certainty::Likely { certainty } else { Certainty::No })
}

fn has_same_parameters(code: &Code, head: &FunctionHead, entry: &Entry) -> bool {
    let theirs = entry.last_detail().and_then(|detail| detail.split_once('(')).map(|(_, list)| list);
    head.signature(code).is_some_and(|own| own.split_once('(').map(|(_, list)| list) == theirs)
}

/// Whether the toolkit's type is an enumeration, or a structure with fields.
fn has_members(file: &Semantics, entry: &Entry) -> bool {
    entry.shape() == Some(Shape::Enum) || file.index().has_fields(&entry.name)
}

/// Whether each of the item's names came into the toolkit together with `entry`.
fn declares_only_toolkits(file: &Semantics, item: &Item, entry: &Entry) -> bool {
    item.names.iter().all(|name| file.index().get(name).is_some_and(|other| other.introduced() == entry.introduced()))
}
