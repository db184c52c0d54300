//! Where a walk begins: at one item of the file, with nothing known of who uses it.

use cuda_lsp_model::Certainty;
use cuda_lsp_syntax::cuda::ast::{At, Declaration, Name, NamePart};
use cuda_lsp_syntax::cuda::{ItemKind, Parsed, is_asm_keyword};

use super::deduction::bindings;
use super::frame::Frame;
use super::lookup::{as_namespace, namespace_of};
use super::overloads::Given;
use super::walker::{Invocation, Scouted, Walked, Walker};
use crate::entities::{Binding, BodyKind, Found, Functions, Meaning, Scope, Text, Type};
use crate::program::ItemRef;
use crate::sighting::{Context, Side, Subject};

/// In parts.
const LONGEST_NAME: usize = 32;

impl Walker<'_> {
    /// Walks an item, and all that it leads to.
    pub fn walk(mut self, root: &ItemRef) -> Walked {
        let kind = if is_generic(root) { BodyKind::Generic } else { BodyKind::Plain };
        self.is_from_generic = kind == BodyKind::Generic;
        self.budget.start_walk();
        let is_kernel = root.says("__global__");
        let side = if is_kernel {
            Side::Kernel
        } else if root.says("__device__") {
            Side::Device
        } else {
            Side::Host
        };
        let sure_if = |holds: bool| if holds { Certainty::Yes } else { Certainty::Maybe };
        let context = Context {
            // Even a function that nothing calls instantiates the templates that it names.
            instantiated: sure_if(kind == BodyKind::Plain),
            reached: sure_if(kind == BodyKind::Plain && side != Side::Device),
            side,
            is_in_branch: false,
            call: None,
        };
        self.frame.context = context.clone();
        let declarations = self.own_declarations(root);
        for found in declarations.iter().flatten() {
            self.root_declaration(found, kind, &context);
        }
        if declarations.is_none() {
            self.unparsed_head(root, kind, &context);
        }
        self.unvisited_names(root, declarations.is_some());
        while let Some(invocation) = self.postponed.pop().filter(|_| !self.budget.is_spent()) {
            self.enter(invocation);
        }
        self.walked.entered.remove(&root.id());
        self.walked
    }

    /// The scope that an item stands in, with the parameters of the class templates around it unknown.
    fn scope_around(&mut self, item: &ItemRef) -> Scope {
        let outside = Scope { namespace: namespace_of(&item.item().namespace), ..Scope::default() };
        let Some(class) = item.item().class.map(|class| item.sibling(class)) else { return outside };
        let Some(found) = self
            .own_declarations(&class)
            .and_then(|all| all.into_iter().find(|found| matches!(found.declaration(), Declaration::Class(_))))
        else {
            return outside;
        };
        match self.class_as_written(&found) {
            Type::Class(class) => Self::class_scope(&class),
            _ => outside,
        }
    }

    /// What an item declares, each in the scope that its name belongs to. `None` if its head does not parse.
    pub(super) fn own_declarations(&mut self, item: &ItemRef) -> Option<Vec<Found>> {
        let (head, scope) = (self.view.head(item)?, self.scope_around(item));
        let mut declarations = Vec::new();
        for position in 0..head.tree.declarations.len() {
            let mut found = self.found_at(item, &head, position, &scope);
            let name = match &head.tree.declarations[position] {
                Declaration::Function(function) => Some(&function.name),
                Declaration::Variable(variable) => Some(&variable.name),
                _ => None,
            };
            if let Some(name) = name.filter(|name| name.is_qualified() && !head.tree.is_instantiation) {
                match self.rehearse(|walker| {
                    walker.at_declaration(&found, &unknown_bindings(&found), |walker| walker.owner_of(name))
                }) {
                    Some(Meaning::Type(Type::Class(class))) => found.scope = Self::class_scope(&class),
                    Some(owner) => found.scope.namespace = as_namespace(&owner).unwrap_or(found.scope.namespace),
                    None => {}
                }
            }
            declarations.push(found);
        }
        Some(declarations)
    }

    fn root_declaration(&mut self, found: &Found, kind: BodyKind, context: &Context) {
        let bindings = unknown_bindings(found);
        if found.function().is_some()
            && found.item.item().kind == ItemKind::Declaration
            && found.item.says("__launch_bounds__")
        {
            self.note_bounded_declaration(found);
        }
        if found.function().is_some() && !found.head.tree.is_instantiation {
            let context = context.clone();
            let invocation = Invocation {
                definition: found.clone(),
                bindings,
                arguments: Vec::new(),
                this: None,
                context,
                facts: Vec::new(),
                is_result_dropped: false,
                is_cursory: false,
            };
            if !self.needs_only_features(&found.item) || matches!(self.scout(&invocation, kind), Scouted::WorthWalking)
            {
                self.walk_function(invocation, kind);
            }
            return;
        }
        let mut frame = Frame::new(found.text(), found.scope.with(bindings), kind, context.clone());
        frame.written = found.certainty;
        self.in_frame(frame, |walker| {
            found
                .declaration()
                .name()
                .into_iter()
                .filter(|_| !matches!(found.declaration(), Declaration::UsingName(_)))
                .for_each(|name| walker.note_own(name));
            match found.declaration() {
                Declaration::Function(function) => walker.instantiate(found, function),
                Declaration::Variable(class) if found.head.tree.is_instantiation => {
                    walker.instantiate_class(found, &class.name)
                }
                Declaration::Class(class) => class.bases.iter().for_each(|base| drop(walker.type_of(base))),
                Declaration::Variable(member) if found.item.item().class.is_some() && !member.is_static => {
                    walker.declare_member(member)
                }
                other => walker.local_declaration(other),
            }
            walker.walk_uncalled_closures();
        });
    }

    fn note_bounded_declaration(&mut self, found: &Found) {
        let functions = Functions { overloads: vec![found.clone()], arguments: None };
        let targets = self.choose(&functions, Given { arguments: None, object: None });
        for (kernel, name) in self.named_kernels(&targets).into_iter().zip(found.declaration().name()) {
            self.at_declaration(found, &[], |walker| walker.note(name.at, Subject::BoundedDeclaration(kernel), false));
        }
    }

    /// A function's body may parse although its head does not. Any name of that head may then be a parameter.
    fn unparsed_head(&mut self, root: &ItemRef, kind: BodyKind, context: &Context) {
        let (code, scope) = (root.code(), self.scope_around(root));
        let mut frame = Frame::new(self.frame.text.clone(), scope, kind, context.clone());
        frame.is_unsure = true;
        for at in code.head_tokens(root.position).filter(|at| code.may_be_declared_at(*at)) {
            frame.locals.declare(&code.tokens[at].text, Meaning::Unknown);
        }
        if root.item().kind == ItemKind::Function {
            self.in_frame(frame, |walker| walker.function_body(root));
        }
    }

    /// The toolkit's names that the walk did not come to, such as those in attributes and in text that does not parse.
    fn unvisited_names(&mut self, root: &ItemRef, has_head: bool) {
        let code = root.code();
        let is_visited: rustc_hash::FxHashSet<usize> =
            self.walked.sightings.iter().filter(|one| one.site.excerpt.is_focus()).map(|one| one.site.token).collect();
        let own_names: rustc_hash::FxHashSet<&str> = self
            .walked
            .sightings
            .iter()
            .filter(|one| matches!(one.subject, Subject::Own))
            .map(|one| code.text(one.site.token))
            .collect();
        let scope = self.scope_around(root);
        for &token in self.relevance.watched_in(root.position) {
            let is_declared = code.may_be_declared_at(token)
                && (code.text(token + 1) != "(" || !has_head && root.item().names.contains(&code.tokens[token].text));
            if is_visited.contains(&token)
                || is_declared
                || own_names.contains(code.text(token))
                || matches!(code.before(token), "." | "->")
            {
                continue;
            }
            if !self.view.certainty(&code.tokens[token].presence).is_possible() {
                continue;
            }
            let Some((name, parsed)) = written_name(code, token) else { continue };
            // In a template we cannot tell whether it is a call that waits for its arguments.
            let is_in_body = root.item().body.contains(&token);
            let kind = if root.is_template() && is_in_body && code.text(token + 1) == "(" {
                BodyKind::Instance
            } else {
                BodyKind::Plain
            };
            let mut frame = Frame::new(Text::of(root, &parsed), scope.clone(), kind, self.frame.context.clone());
            frame.is_unsure = true;
            if !is_asm_keyword(code.text(token)) {
                self.in_frame(frame, |walker| walker.meaning(&name));
            } else if self.has_met_unreadable_code {
                self.in_frame(frame, |walker| walker.note(name.last.at, Subject::Asm, false));
            }
        }
    }

    /// A call that may or may not mean this function, with arguments of which nothing is known.
    pub(super) fn enter_with_unknowns(&mut self, at: At, item: &ItemRef) {
        if self.is_rehearsal
            || self.is_from_generic
            || item.item().kind != ItemKind::Function
            || self.frame.context.side == Side::Host
            || !self.budget.allows_call()
        {
            return;
        }
        for definition in self.own_declarations(item).into_iter().flatten().filter(|found| found.function().is_some()) {
            let (context, bindings) =
                (self.context_of_call(at, &definition, Certainty::Maybe), unknown_bindings(&definition));
            self.enter_after_scout(Invocation {
                definition,
                bindings,
                arguments: Vec::new(),
                this: None,
                context,
                facts: Vec::new(),
                is_result_dropped: false,
                is_cursory: false,
            });
        }
    }
}

/// Whether it is a template or a member of one, and not just of a specialization for all parameters.
pub(crate) fn is_generic(item: &ItemRef) -> bool {
    let code = item.code();
    let mut outwards = std::iter::successors(Some(item.item()), |inner| code.outline.items.get(inner.class?));
    outwards.any(|item| {
        let start = item.tokens.start;
        let is_specialization =
            (code.text(start), code.text(start + 2)) == ("template", ">") && code.text(start + 3) != "template";
        item.is_template && !(is_specialization && item.class.is_none())
    })
}

fn unknown_bindings(found: &Found) -> Vec<Binding> {
    found.head.tree.templates.iter().flat_map(|parameters| bindings(parameters, &[])).collect()
}

/// The name that ends at a token, read from the tokens alone. `None` if a template's instantiation qualifies it.
fn written_name(code: &cuda_lsp_syntax::cuda::Code, last: usize) -> Option<(Name, Parsed<()>)> {
    let mut tokens = vec![last as u32];
    let mut first = last;
    while tokens.len() < LONGEST_NAME
        && code.before(first) == "::"
        && code.is_name(first.wrapping_sub(2))
        && code.text(first - 2) != "return"
    {
        first -= 2;
        tokens.insert(0, first as u32);
    }
    let is_global = code.before(first) == "::";
    if is_global && code.text(first.wrapping_sub(2)).starts_with('>') {
        return None;
    }
    let part = |(at, token): (usize, &u32)| NamePart {
        text: code.tokens[*token as usize].text.clone(),
        at: at as At,
        arguments: None,
    };
    let mut qualifiers: Vec<NamePart> = tokens.iter().enumerate().map(part).collect();
    let name = Name { is_global, last: qualifiers.pop()?, qualifiers };
    Some((name, Parsed { tree: ().into(), positions: tokens.into() }))
}
