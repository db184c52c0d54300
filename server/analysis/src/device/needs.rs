//! Finds the device features that code uses, and the cells that lack them.

use std::cell::LazyCell;
use std::rc::Rc;

use cuda_lsp_model::device::{self, ArchSpan, Availability, DeviceFeature};
use cuda_lsp_model::ptx::{self, Support};
use cuda_lsp_model::{Arch, Cell, Certainty, Presence, Span, toolkits};
use cuda_lsp_syntax::cuda::{Call, Code, Program, Space, Tokens};
use cuda_lsp_syntax::preprocess::Language;
use cuda_lsp_syntax::ptx::Module;
use rustc_hash::FxHashMap;

use super::Conditions;
use super::feature::{Feature, has};
use crate::api::is_dependent_call;

/// How far calls are followed into headers, and among how many definitions of one name.
const DEEPEST_CALL: usize = 4;
const MOST_DEFINITIONS: usize = 3;

#[derive(Clone)]
pub(crate) struct Need {
    pub feature: Feature,
    /// `None` for an `#include`.
    pub token: Option<usize>,
    pub span: Span,
    /// The header's function through which it is used.
    pub through: Option<String>,
    /// Where the build fails if a kernel gets here.
    pub fails: Presence,
    /// Where it fails even if none does.
    pub fails_unreached: Presence,
}

struct Finder<'a> {
    program: &'a Program<'a>,
    supports: FxHashMap<(String, u8), Option<Rc<Support>>>,
    /// What certainly fails when a header's function is called with so many arguments.
    callees: FxHashMap<(String, usize), Rc<[Need]>>,
    depth: usize,
}

pub(super) fn of_file(program: &Program) -> Vec<Need> {
    let mut finder = Finder { program, supports: Default::default(), callees: Default::default(), depth: 0 };
    let includes = program.visit().includes.iter().filter(|include| !include.is_read);
    let mut needs: Vec<Need> = (includes.filter_map(|include| {
        let overloads: Vec<_> = device::overloads(&format!("<{}>", include.name)).iter().collect();
        let need =
            finder.builtin_need(overloads, &include.presence.and(&program.unit.viable), None, include.span.clone())?;
        Some(Need { fails_unreached: need.fails.clone(), ..need })
    }))
    .collect();
    if program.unit.options.language == Language::Cuda {
        needs.extend(finder.in_range(&program.code, 0..program.code.tokens.len()));
    }
    needs
}

fn canonical(type_name: &str) -> &str {
    match type_name.trim_start_matches("const ").trim_end_matches([' ', '*', '&']) {
        "half" | "__nv_half" | "nv_half" => "__half",
        "half2" | "__nv_half2" | "nv_half2" => "__half2",
        "nv_bfloat16" => "__nv_bfloat16",
        "nv_bfloat162" => "__nv_bfloat162",
        "unsigned" | "uint32_t" => "unsigned int",
        "int32_t" => "int",
        "int8_t" => "signed char",
        "uint8_t" => "unsigned char",
        "uint16_t" | "unsigned short int" => "unsigned short",
        "unsigned long long int" => "unsigned long long",
        other => other,
    }
}

impl Finder<'_> {
    fn in_range(&mut self, code: &Rc<Code>, range: Tokens) -> Vec<Need> {
        let mut needs = Vec::new();
        for token in range.filter(|at| code.is_name(*at) && !code.is_member_access(*at)) {
            let is_device_code = || {
                code.function_at(token)
                    .is_none_or(|function| function.space != Space::Host || in_device_lambda(code, token))
            };
            if code.inline_asm(token).is_some() {
                needs.extend(self.instructions(code, token).into_iter().flatten().filter(|_| is_device_code()));
            } else if let Some(need) = self.builtin(code, token) {
                needs.push(need);
            } else if let Some(call) =
                code.call(token).filter(|_| code.function_at(token).is_some_and(|f| f.space != Space::Host))
            {
                needs.extend(self.callee(code, &call));
            }
        }
        needs
    }

    fn instructions(&mut self, code: &Code, keyword: usize) -> Option<Vec<Need>> {
        let (asm, matrix) = (code.inline_asm(keyword)?, self.program.unit.matrix);
        let module = Module::parse(&asm.text).ok()?;
        let instructions = module.instructions.iter().filter(|found| !asm.text[found.span()].contains('?'));
        let instructions =
            instructions.map(|found| (found.mnemonic.span(), found.mnemonic(&asm.text).into_owned(), found.operands));
        let registers = module.references.iter().filter_map(|reference| {
            let name = reference.name.of(&asm.text).replace("%%", "%");
            (reference.symbol.is_none() && name.starts_with('%')).then(|| (reference.name.span(), name, 0))
        });
        let need = |(part, mnemonic, operands): (Span, String, u8)| {
            let support = self.supports.entry((mnemonic.clone(), operands));
            let support =
                support.or_insert_with(|| ptx::support_of(&mnemonic, Some(operands.into())).map(Rc::new)).clone()?;
            let leniency = LazyCell::new(|| ptx::Leniency::of(&mnemonic));
            let is_refused = |cell: Cell| {
                let isa = toolkits::of(cell.release).isa;
                let lacking = |arch: &Arch| ptx::target_versions().allows(*arch, isa) && !support.allows(*arch, isa);
                cell.arch.filter(lacking).map_or(Certainty::No, |arch| !leniency.lets_pass(cell.release, arch, isa))
            };
            let fails = matrix.narrow(&asm.presence(code, part.clone()), is_refused);
            let (feature, span) = (Feature::Instruction(mnemonic, support), asm.span(code, part));
            Some(Need { feature, token: Some(keyword), span, through: None, fails, fails_unreached: matrix.nowhere() })
        };
        Some(instructions.chain(registers).filter_map(need).collect())
    }

    fn builtin(&self, code: &Rc<Code>, token: usize) -> Option<Need> {
        let (program, name) = (self.program, code.text(token));
        let qualifiers = code.qualifiers(token);
        let is_groups = |qualifier: &&str| matches!(*qualifier, "cg" | "cooperative_groups" | "coop");
        let overloads = match (name, qualifiers.last()) {
            ("wmma", Some(&"nvcuda")) if code.text(token + 2) != "fragment" => device::overloads("nvcuda::wmma"),
            ("fragment", Some(&"wmma")) => device::overloads("nvcuda::wmma::fragment"),
            (_, Some(qualifier)) if is_groups(qualifier) => device::overloads(&format!("cooperative_groups::{name}")),
            (_, None) => device::overloads(name),
            _ => return None,
        };
        overloads.first()?;
        if code.declaration_at(token).is_some()
            || code.function_at(token).is_some_and(|function| function.name == token)
        {
            return None;
        }
        let call = code.call(token);
        let mut chosen: Vec<&DeviceFeature> = overloads.iter().collect();
        let mut presence = code.tokens[token].presence.clone();
        if name == "fragment" {
            let arguments = code.angle_end(token + 1).map_or(Vec::new(), |end| code.split(token + 2..end));
            self.narrow(&mut chosen, &arguments, |argument, _| {
                let folded = program.constant(code, argument.clone()).map(|number| number.to_string());
                let last = code.text(argument.end - 1);
                let is_keyword = argument.len() > 1 && code.text(argument.end - 2) == "::"
                    || last.starts_with("matrix_")
                    || last == "accumulator";
                folded
                    .or(is_keyword.then(|| last.to_owned()))
                    .or_else(|| Some(program.type_named(code, &code.spelling(argument.clone()), token)?.name))
            });
        } else if let Some(call) = call.as_ref().filter(|_| overloads.len() > 1) {
            self.narrow(&mut chosen, &call.arguments, |argument, position| {
                // Numbers convert freely, so only a pointer or a 16-bit float picks an overload.
                let found = program.type_of(code, argument.clone()).filter(|_| position == 0)?;
                (!found.is_number()).then_some(found.name)
            });
            if chosen.len() < overloads.len() && program.unit.has_foreign_headers() {
                // Frameworks add the missing overloads, in headers that we have not read.
                presence = presence.at_most(Certainty::Maybe);
            }
        }
        let own = if qualifiers.is_empty() { program.resolve(code, name, token) } else { Vec::new() };
        let presence = own.iter().fold(presence, |presence, found| presence.without(found.presence()));
        let mut need = self.builtin_need(chosen, &presence, Some(token), code.tokens[token].span.clone())?;
        if is_dependent_call(program, code, token) {
            need.fails_unreached = program.unit.matrix.nowhere();
        }
        Some(need)
    }

    /// Keeps the overloads that agree with each argument whose `meaning` is known, unless none does.
    fn narrow(
        &self,
        chosen: &mut Vec<&DeviceFeature>,
        arguments: &[Tokens],
        meaning: impl Fn(&Tokens, usize) -> Option<String>,
    ) {
        for (position, argument) in arguments.iter().enumerate().filter(|(_, argument)| !argument.is_empty()) {
            let Some(meaning) = meaning(argument, position) else { continue };
            let agrees = |one: &&DeviceFeature| {
                one.parameters.get(position).is_some_and(|p| canonical(p) == canonical(&meaning))
            };
            if chosen.iter().any(agrees) {
                chosen.retain(agrees);
            }
        }
    }

    fn builtin_need(
        &self,
        overloads: Vec<&'static DeviceFeature>,
        presence: &Presence,
        token: Option<usize>,
        span: Span,
    ) -> Option<Need> {
        overloads.first()?;
        let matrix = self.program.unit.matrix;
        let all_fail = |lacks: fn(Availability, Arch) -> bool| {
            matrix.narrow(presence, |cell| {
                let fails =
                    |found: Availability| cell.arch.map_or(found.declared == ArchSpan::NONE, |arch| lacks(found, arch));
                overloads.iter().map(|one| one.fails(cell.release, fails)).min().unwrap_or(Certainty::No)
            })
        };
        let (fails, fails_unreached) =
            (all_fail(|found, arch| !has(found, arch)), all_fail(|found, arch| !found.declared.contains(arch)));
        Some(Need { feature: Feature::Builtin(overloads), token, span, through: None, fails, fails_unreached })
    }

    /// The first thing that certainly fails in a header's function, placed at the call.
    fn callee(&mut self, code: &Rc<Code>, call: &Call) -> Option<Need> {
        let name = code.text(call.name);
        let is_local = || {
            !code.locals(name, call.name).is_empty()
                || code.record_at(call.name).is_some() && code.declarations_of(name).next().is_some()
        };
        if self.depth >= DEEPEST_CALL || self.program.unit.visits.len() == 1 || is_local() {
            return None;
        }
        let key = (name.to_owned(), call.arguments.len());
        if !self.callees.contains_key(&key) {
            self.callees.insert(key.clone(), Rc::new([]));
            self.depth += 1;
            let needs = self.needs_of_callee(name, call.arguments.len());
            self.depth -= 1;
            self.callees.insert(key.clone(), needs.into());
        }
        let token = &code.tokens[call.name];
        let need = self.callees[&key].iter().find(|need| need.fails.and(&token.presence).is_possible())?;
        // `other::name` may be a namesake in a header that we have not read.
        if code.qualifiers(call.name).last().is_some_and(|qualifier| !self.program.opens_namespace(qualifier)) {
            return None;
        }
        Some(Need {
            feature: need.feature.clone(),
            token: Some(call.name),
            span: token.span.clone(),
            through: Some(name.to_owned()),
            fails: need.fails.and(&token.presence),
            fails_unreached: self.program.unit.matrix.nowhere(),
        })
    }

    fn needs_of_callee(&mut self, name: &str, arguments: usize) -> Vec<Need> {
        let program = self.program;
        if !(1..=MOST_DEFINITIONS).contains(&program.header_declarations(name)) || !device::overloads(name).is_empty() {
            return Vec::new();
        }
        let declared = program.declared(name);
        let takes = |found: &&cuda_lsp_syntax::cuda::Declared| {
            found.function().is_none_or(|f| f.body.is_some() && f.arity(&found.code).contains(&arguments))
        };
        let candidates: Vec<_> = declared.iter().filter(takes).collect();
        let mut needs = Vec::new();
        for (position, found) in candidates.iter().enumerate() {
            let function = found.function().filter(|f| !f.is_in_class && !Rc::ptr_eq(&found.code, &program.code));
            let Some((function, body)) = function.and_then(|function| Some((function, function.body.clone()?))) else {
                continue;
            };
            let conditions = Conditions::of(program, &found.code, function);
            for mut need in self.in_range(&found.code, body) {
                let others = candidates.iter().enumerate().filter(|(other, _)| *other != position);
                let alone = others.fold(need.fails.clone(), |fails, (_, other)| fails.without(other.presence()));
                let is_passed = need.token.is_some_and(|token| conditions.at(token) == Certainty::Yes);
                need.fails = alone.map(|cell| (is_passed && cell == Certainty::Yes).into());
                needs.extend(need.fails.is_possible().then_some(need));
            }
        }
        needs
    }
}

fn in_device_lambda(code: &Code, token: usize) -> bool {
    let mut parents = std::iter::successors(code.parent(token), |open| code.parent(*open));
    parents.any(|open| {
        let parameters = code.partner(open.saturating_sub(1));
        code.text(open) == "{" && (1..=2).any(|back| code.text(parameters.wrapping_sub(back)) == "__device__")
    })
}
