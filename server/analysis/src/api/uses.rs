//! Finds the tokens that mean a name of the index, and not something of the project's own.

use std::rc::Rc;

use cuda_lsp_model::api::{Entry, Kind, Library};
use cuda_lsp_model::{Certainty, Presence, Span};
use cuda_lsp_syntax::cuda::{Code, DeclarationKind, Program};
use cuda_lsp_syntax::preprocess::Include;

pub(crate) struct ApiUse<'a> {
    pub token: usize,
    pub span: Span,
    pub entry: &'a Entry,
    /// Where the compiler has to find the name.
    pub presence: Presence,
}

struct Finder<'a, 'p> {
    program: &'p Program<'a>,
    /// `cub` or `thrust`, after `using namespace`.
    open_namespaces: Vec<&'p str>,
}

/// In the order of the text.
pub(crate) fn uses<'a>(program: &Program<'a>) -> Vec<ApiUse<'a>> {
    let mut finder = Finder { program, open_namespaces: Vec::new() };
    let mut found: Vec<ApiUse> = (0..program.code.tokens.len()).filter_map(|token| finder.use_at(token)).collect();
    found.sort_by(|a, b| (a.span.start, &a.entry.name).cmp(&(b.span.start, &b.entry.name)));
    found.dedup_by(|later, first| {
        let is_repeat = later.span == first.span && later.entry.name == first.entry.name;
        if is_repeat {
            first.presence = first.presence.or(&later.presence);
        }
        is_repeat
    });
    found
}

pub(super) fn has_several_signatures(entry: &Entry) -> bool {
    entry.kind == Kind::Function && entry.detail.changes().len() + entry.overloads.changes().len() >= 2
}

/// In a template, a call is not looked up before instantiation if an argument's type rests on a parameter.
pub(crate) fn is_dependent_call(program: &Program, code: &Rc<Code>, name: usize) -> bool {
    let Some(call) = code.call(name).filter(|_| code.function_at(name).is_some_and(|f| f.is_template)) else {
        return false;
    };
    (name + 1..code.partner(call.open)).filter(|at| code.is_name(*at) && !code.is_member_access(*at)).take(100).any(
        |at| {
            let declared = program.resolve(code, code.text(at), at);
            let is_parameter =
                declared.iter().any(|found| found.declaration.kind == DeclarationKind::TemplateParameter);
            is_parameter
                || code.text(at) == "this"
                || !declared.is_empty() && program.type_of(code, at..at + 1).is_none()
        },
    )
}

impl<'a> Finder<'a, '_> {
    fn entry(&self, name: &str) -> Option<&'a Entry> {
        self.program.unit.index.get(name)
    }

    fn use_at(&mut self, token: usize) -> Option<ApiUse<'a>> {
        let program = self.program;
        let code = &program.code;
        let name = code.tokens.get(token).filter(|token| token.is_name())?.text.as_str();
        if matches!(name, "cub" | "thrust") && code.before(token) == "namespace" && code.text(token + 1) == ";" {
            self.open_namespaces.push(name);
            self.open_namespaces.dedup();
        }
        let presence = &code.tokens[token].presence;
        let (entry, mut presence) = if code.is_member_access(token) {
            (self.field(token)?, presence.clone())
        } else {
            let mut ceiling = Certainty::Yes;
            let entry = match code.qualifiers(token)[..] {
                [] => self.unqualified(token).or_else(|| {
                    // `min` and its like are as likely CUDA's own or the standard library's.
                    name.chars().next().filter(|first| first.is_uppercase() && !self.open_namespaces.is_empty())?;
                    ceiling = Certainty::Likely;
                    self.open_namespaces.iter().take(2).find_map(|namespace| self.of_namespace(namespace, name))
                })?,
                [namespace @ ("cub" | "thrust")] => self.of_namespace(namespace, name)?,
                [scope] => {
                    self.entry(name).filter(|entry| entry.kind == Kind::Enumerator && self.entry(scope).is_some())?
                }
                _ => return None,
            };
            (entry, self.without_own(token, entry, presence.at_most(ceiling))?)
        };
        if !entry.is_uneventful() && is_dependent_call(program, code, token) {
            presence = presence.at_most(Certainty::Maybe);
        }
        presence.is_possible().then(|| ApiUse { token, span: code.tokens[token].span.clone(), entry, presence })
    }

    fn field(&self, token: usize) -> Option<&'a Entry> {
        let (program, code) = (self.program, &self.program.code);
        let name = code.text(token);
        if name.len() == 1 || code.text(token + 1) == "(" || !program.unit.index.has_field(name) {
            return None;
        }
        let receiver = program.receiver_type(code, token)?;
        let entry = self.entry(&format!("{}.{name}", program.record_name(&receiver.name)))?;
        let is_own = |found: &cuda_lsp_syntax::cuda::Declared| found.declaration.kind != DeclarationKind::Value;
        (!program.declared(&receiver.name).iter().any(is_own)).then_some(entry)
    }

    fn unqualified(&self, token: usize) -> Option<&'a Entry> {
        let code = &self.program.code;
        let name = code.text(token);
        let entry = self.entry(name)?;
        let is_prefixed = ["cu", "CU", "nv", "NV", "PFN_cu"].iter().any(|prefix| name.starts_with(prefix));
        let is_meant = match name {
            "texture" | "surface" => {
                code.angle_end(token + 1).is_some() && self.program.unit.includes_library(entry.library)
            }
            _ => is_prefixed || self.program.unit.includes_library(entry.library),
        };
        (is_meant && !self.is_vendored(entry)).then_some(entry)
    }

    fn of_namespace(&self, namespace: &str, name: &str) -> Option<&'a Entry> {
        self.entry(&format!("{namespace}::{name}")).filter(|entry| !self.is_vendored(entry))
    }

    /// A project that brings its own CUB or Thrust does not depend on the toolkit's.
    fn is_vendored(&self, entry: &Entry) -> bool {
        const BUNDLED: [Library; 2] = [Library::Cub, Library::Thrust];
        let is_own = |found: &Include| found.is_read && BUNDLED.iter().any(|library| library.has_header(&found.name));
        BUNDLED.contains(&entry.library)
            && self.program.unit.visits.iter().flat_map(|visit| &visit.includes).any(is_own)
    }

    /// Drops the cells in which the project declares the name itself.
    fn without_own(&self, token: usize, entry: &Entry, presence: Presence) -> Option<Presence> {
        let (program, code) = (self.program, &self.program.code);
        let name = code.text(token);
        let is_declarator =
            code.function_at(token).is_some_and(|function| function.name == token && function.body.is_some());
        if is_declarator || code.declaration_at(token).is_some() {
            return None;
        }
        // Reading the headers' declarations costs time, and only a name with a history can get a finding.
        if entry.is_uneventful() && !has_several_signatures(entry) && code.declarations_of(name).next().is_none() {
            return Some(presence);
        }
        let mut own = program.resolve(code, name, token);
        if code.before(token) == "::" && entry.name.contains("::") {
            // `cub::Max` is the project's only if the project adds to that namespace.
            own.retain(|found| !found.declaration.is_local && program.opens_namespace(code.text(token - 2)));
        }
        Some(own.iter().fold(presence, |presence, found| presence.without(found.presence())))
    }
}
