//! The tokens that mean a name of the index, and not something of the project's own.

use std::collections::BTreeMap;

use cuda_lsp_model::api::{ApiIndex, Entry, Kind, Library, Shape, Signature};
use cuda_lsp_model::{Certainty, Presence, Span};
use cuda_lsp_syntax::cuda::Tokens;
use cuda_lsp_syntax::preprocess::Arm;
use rustc_hash::FxHashMap;

use crate::entities::{Operand, Type};
use crate::numbers::Number;
use crate::program::Program;
use crate::qualified::QualifiedNames;
use crate::relevance::Relevance;
use crate::sighting::{OutsideName, Subject};
use crate::survey::{Survey, Tally};
use crate::toolkit;

/// So many tokens before a use are searched for `struct Tag`, which keeps the search linear.
const FURTHEST_TAG: usize = 20_000;

pub struct ApiUse<'a> {
    pub token: usize,
    pub span: Span,
    pub entry: &'a Entry,
    /// Where the compiler has to find the name.
    pub presence: Presence,
    /// The ways in which it is called here: several if cells or instantiations differ. Empty if nothing is known.
    pub calls: Vec<ApiCall>,
}

pub struct ApiCall {
    pub presence: Presence,
    pub arguments: Vec<CallArgument>,
}

#[derive(Clone, PartialEq, Eq)]
pub struct CallArgument {
    pub tokens: Tokens,
    /// It can be evaluated twice with no one the wiser.
    pub is_repeatable: bool,
    pub is_int: bool,
    /// `None` if it is unknown.
    class: Option<Class>,
}

/// Kinds of value that do not convert into each other.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Class {
    /// A number and a pointer alike.
    Zero,
    Number,
    Record,
    PointerToNumber,
    /// To one of the API's structures or handles.
    PointerToObject,
    /// To something else, or to we do not know what.
    Pointer,
}

impl Class {
    fn of(index: &ApiIndex, of: &Type) -> Option<Self> {
        if let Some(pointee) = of.pointee() {
            return Some(match Self::of(index, pointee) {
                Some(Self::Number) => Self::PointerToNumber,
                Some(_) => Self::PointerToObject,
                None => Self::Pointer,
            });
        }
        match (of.bare(), toolkit::shape_of(index, of)) {
            (Type::Number(_) | Type::SomeInteger | Type::Enum(_), _) | (_, Some(Shape::Enum | Shape::Number)) => {
                Some(Self::Number)
            }
            (_, Some(Shape::Record(_))) => Some(Self::Record),
            (Type::Null, _) | (_, Some(Shape::Pointer)) => Some(Self::Pointer),
            _ => None,
        }
    }

    fn is_pointer(self) -> bool {
        matches!(self, Self::Pointer | Self::PointerToNumber | Self::PointerToObject)
    }
}

impl CallArgument {
    fn converts_to(&self, index: &ApiIndex, parameter: &str, is_cxx: bool) -> bool {
        let wanted = toolkit::written_type(index, parameter);
        match self.class.zip(Class::of(index, &wanted)) {
            None => true,
            Some((Class::Number | Class::Zero, Class::Record)) => wanted.is_toolkit("dim3"),
            Some((given, wanted)) if given == Class::Record || wanted == Class::Record => given == wanted,
            // C only warns of the rest.
            Some((given, _)) if !is_cxx || given == Class::Zero => true,
            Some((given, wanted)) if given == Class::Pointer || wanted == Class::Pointer => {
                given.is_pointer() == wanted.is_pointer()
            }
            Some((given, wanted)) => given == wanted,
        }
    }
}

impl ApiCall {
    /// Whether a `0` among the arguments is a number under one signature and a null pointer under the other.
    pub fn is_read_differently(&self, index: &ApiIndex, one: &Signature, other: &Signature) -> bool {
        let is_pointer = |signature: &Signature, position: usize| {
            let written = toolkit::written_type(index, signature.parameters.get(position)?.type_name);
            Class::of(index, &written).map(Class::is_pointer)
        };
        let mut zeros = (0..self.arguments.len()).filter(|at| self.arguments[*at].class == Some(Class::Zero));
        zeros.any(|at| is_pointer(one, at).zip(is_pointer(other, at)).is_some_and(|(one, other)| one != other))
    }

    /// False only if the compiler certainly refuses it.
    pub fn may_fit(&self, index: &ApiIndex, signature: &Signature, is_cxx: bool) -> bool {
        let mut pairs = signature.parameters.iter().zip(&self.arguments);
        signature.takes(self.arguments.len())
            && pairs.all(|(parameter, argument)| argument.converts_to(index, parameter.type_name, is_cxx))
    }
}

fn call_arguments(index: &ApiIndex, name: &OutsideName) -> Option<Vec<CallArgument>> {
    let argument = |(operand, written): (&Operand, &crate::sighting::WrittenArgument)| {
        let class = Class::of(index, &operand.of);
        let is_zero = operand.of.number().is_some() && operand.value.number() == Some(0);
        CallArgument {
            tokens: written.tokens.clone(),
            is_repeatable: written.is_repeatable && class == Some(Class::Number),
            is_int: operand.of.number() == Some(Number::Int),
            class: if is_zero { Some(Class::Zero) } else { class },
        }
    };
    Some(name.arguments.as_ref()?.iter().zip(&name.written).map(argument).collect())
}

/// What the walks have seen at one token.
struct Seen<'a> {
    entry: &'a Entry,
    looked_up: Tally,
    calls: Vec<(Vec<CallArgument>, Tally)>,
}

/// In the order of the text.
pub(crate) fn api_uses<'a>(program: &Program<'a>, relevance: &Relevance, survey: &Survey) -> Vec<ApiUse<'a>> {
    let (code, index) = (program.code(), program.unit.index);
    let mut seen: BTreeMap<(usize, &str), Seen> = BTreeMap::new();
    for (run, sighting) in survey.sightings().filter(|(_, sighting)| sighting.site.excerpt.is_focus()) {
        let token = sighting.site.token;
        let (entry, outside) = match &sighting.subject {
            Subject::Outside(outside) => {
                (index.get(&outside.name).filter(|entry| is_meant(program, entry, token)), Some(outside))
            }
            Subject::Field(name) => (index.get(name), None),
            _ => continue,
        };
        let Some(entry) = entry.filter(|_| outside.is_none() || relevance.is_watched(token)) else { continue };
        // Another namespace that is open may have the name as well.
        let is_through_using = outside.is_some_and(|outside| outside.is_through_using);
        let limit =
            if is_through_using || may_be_anothers(program, entry) { Certainty::Likely } else { Certainty::Yes };
        let limit = limit.min(needs_toolkits_tag(program, entry, token));
        let in_cell = |cell: usize| code.tokens[token].presence.cells()[cell].min(sighting.looked_up).min(limit);
        let at_token = seen.entry((token, &entry.name)).or_insert_with(|| Seen {
            entry,
            looked_up: Tally::new(program),
            calls: Vec::new(),
        });
        at_token.looked_up.raise(run, in_cell);
        if let Some(arguments) = outside.and_then(|outside| call_arguments(index, outside)) {
            let position =
                at_token.calls.iter().position(|(known, _)| *known == arguments).unwrap_or(at_token.calls.len());
            if position == at_token.calls.len() {
                at_token.calls.push((arguments, Tally::new(program)));
            }
            at_token.calls[position].1.raise(run, in_cell);
        }
    }
    let mut uses = Vec::new();
    for ((token, _), Seen { entry, looked_up, calls }) in seen {
        let calls =
            calls.into_iter().map(|(arguments, tally)| ApiCall { presence: tally.presence(), arguments }).collect();
        uses.push(ApiUse { token, span: code.tokens[token].span(), entry, presence: looked_up.presence(), calls });
    }
    uses.extend(quiet_uses(program, relevance));
    uses.retain(|usage| usage.presence.is_possible());
    drop_echoes(&mut uses);
    uses.sort_by(|a, b| (a.span.start, &a.entry.name, a.token).cmp(&(b.span.start, &b.entry.name, b.token)));
    // A macro may repeat its argument, or have several meanings.
    uses.dedup_by(|later, first| {
        let is_repeat = later.span == first.span && later.entry.name == first.entry.name;
        if is_repeat {
            first.presence = first.presence.or(&later.presence);
            first.calls.append(&mut later.calls);
        }
        is_repeat
    });
    settle_alternatives(program, &mut uses);
    uses
}

/// A name that every arm of an `#if` uses is looked up whichever arm the build takes. `uses` are in the order of the text.
fn settle_alternatives(program: &Program, uses: &mut [ApiUse]) {
    for conditional in &program.unit.visits[program.focus.visit].conditionals {
        let has_else = conditional.arms.last().is_some_and(|arm| arm.condition.is_empty());
        let is_open = |arm: &Arm| arm.presence.is_possible() && arm.presence.best() < conditional.presence.best();
        if !has_else || !conditional.arms.iter().any(is_open) {
            continue;
        }
        let from = |offset: usize| uses.partition_point(|usage| usage.span.start < offset);
        let arms = conditional.arms.iter().filter(|arm| arm.presence.best() > Certainty::No);
        let arms: Vec<_> = arms.map(|arm| (&arm.presence, from(arm.body.start)..from(arm.body.end))).collect();
        // For each name, the first use in each arm that is as sure as that arm.
        let mut alternatives: FxHashMap<&str, Vec<usize>> = FxHashMap::default();
        for (earlier_arms, (presence, within)) in arms.iter().enumerate() {
            for at in
                within.clone().filter(|at| !uses[*at].entry.is_uneventful() && uses[*at].presence.covers(presence))
            {
                let found = alternatives.entry(&uses[at].entry.name).or_default();
                found.extend((found.len() == earlier_arms).then_some(at));
            }
        }
        for at in alternatives.into_values().filter(|found| found.len() == arms.len()).flatten() {
            let possible = uses[at].presence.map(|certainty| certainty.is_possible().into());
            uses[at].presence = uses[at].presence.or(&possible.and(&conditional.presence));
        }
    }
}

/// Of the parts of one qualified name, only the most telling one counts as a use.
fn drop_echoes(uses: &mut Vec<ApiUse>) {
    let qualified = uses.iter().filter(|usage| usage.entry.is_in_namespace());
    let parts: FxHashMap<usize, &Entry> = qualified.map(|usage| (usage.token, usage.entry)).collect();
    uses.retain(|usage| {
        let leads_to_member = usage.entry.kind == Kind::Namespace && parts.contains_key(&(usage.token + 2));
        let owner = parts.get(&usage.token.wrapping_sub(2)).filter(|owner| owner.kind == Kind::Type);
        let shares_fate = |owner: &&Entry| {
            usage.entry.name.starts_with(&owner.name) && !owner.is_uneventful() && owner.status == usage.entry.status
        };
        !leads_to_member && !owner.is_some_and(shares_fate)
    });
}

/// The names that can give no finding in this matrix. For hover and hints, their spelling is enough.
fn quiet_uses<'a>(program: &Program<'a>, relevance: &Relevance) -> Vec<ApiUse<'a>> {
    let (code, index) = (program.code(), program.unit.index);
    let qualified = QualifiedNames::new(program);
    let mut uses = Vec::new();
    for (at, token) in code.tokens.iter().enumerate().filter(|(_, token)| token.is_name()) {
        let entry = match code.before(at) {
            "." | "->" => None,
            "::" if let Some(spelled) = qualified.entry_at(at) => (!spelled.has_rivals).then_some(spelled.entry),
            _ => index.get(&token.text),
        };
        let is_toolkits = |entry: &&Entry| {
            let may_be_own = !entry.is_in_namespace() && program.is_declared_in_file(&token.text);
            !relevance.is_watched(at) && !may_be_own && is_meant(program, entry, at)
        };
        if let Some(entry) = entry.filter(is_toolkits) {
            uses.push(ApiUse {
                token: at,
                span: token.span(),
                entry,
                presence: token.presence.clone(),
                calls: Vec::new(),
            });
        }
    }
    uses
}

/// `struct Tag *` declares the tag if the toolkit has not. Only a use of its fields then fails, if it has any.
fn needs_toolkits_tag(program: &Program, entry: &Entry, token: usize) -> Certainty {
    let (code, name) = (program.code(), entry.name.as_str());
    let is_elaborated = |at: usize| code.text(at) == name && matches!(code.before(at), "struct" | "union");
    let needs_no_size = matches!(code.text(token + 1), "*" | "&") || code.before(token.wrapping_sub(1)) == "typedef";
    let is_tag = matches!(entry.shape(), Some(Shape::Record(_))) && !entry.is_uneventful();
    let is_in_header = || {
        let elaborated = format!("struct {name}");
        program.users_in_headers(name).iter().any(|(header, _)| header.text.contains(&elaborated))
    };
    let is_declared = || (0..=token).rev().take(FURTHEST_TAG).any(is_elaborated) || is_in_header();
    match is_tag && needs_no_size && is_declared() {
        true if entry.shape() == Some(Shape::Record(name)) && !program.unit.index.has_fields(name) => Certainty::No,
        true => Certainty::Maybe,
        false => Certainty::Yes,
    }
}

/// Whether a name that the project does not declare is this one, and not that of some header that we have not read.
fn is_meant(program: &Program, entry: &Entry, token: usize) -> bool {
    let unit = program.unit;
    if unit.has_own_copy(entry.library) {
        return false;
    }
    if entry.library.is_of_cccl() {
        let mut of_cccl = Library::ALL.iter().filter(|library| library.is_of_cccl());
        return !is_directly_in_cuda(entry) || of_cccl.any(|library| unit.includes_library(*library));
    }
    // NVIDIA reserves these, so no other library has them.
    let reserved = ["cu", "CU", "nv", "NV", "PFN_cu", "npp", "Npp", "NPP", "cooperative_groups::"];
    let is_reserved = reserved.iter().any(|prefix| entry.name.starts_with(prefix));
    let is_template = matches!(entry.name.as_str(), "texture" | "surface");
    // AMD's libraries have the same names where they have no prefix, such as `csrsv2Info_t`.
    let has_hip = || unit.unread_includes().any(|(header, _)| header.starts_with("hip"));
    is_reserved
        || unit.includes_library(entry.library) && (!is_template || program.code().text(token + 1) == "<") && !has_hip()
}

/// OpenCV, PyTorch and others have a namespace `cuda` too, though none with `std` or `ptx` in it.
fn is_directly_in_cuda(entry: &Entry) -> bool {
    entry.name.strip_prefix("cuda::").is_some_and(|rest| !rest.starts_with("std") && !rest.starts_with("ptx"))
}

/// Whether a header that the index does not speak for may declare the name.
fn may_be_anothers(program: &Program, entry: &Entry) -> bool {
    let unit = program.unit;
    // The index has what the public headers declare, and a private one may still have more.
    let is_private =
        |header: &str| header.starts_with("cuda/") && (header.contains("/__") || header.contains("/detail/"));
    let has_private_header = || unit.unread_includes().any(|(name, _)| is_private(name));
    entry.library == Library::LibCudaCxx
        && (is_directly_in_cuda(entry) && unit.has_foreign_headers() && !unit.includes_library(Library::LibCudaCxx)
            || has_private_header())
}
