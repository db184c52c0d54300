//! Kernel launches, launch bounds, and opt-ins to more shared memory.

use cuda_lsp_model::Certainty;
use cuda_lsp_syntax::cuda::ast::{At, Expression, ExpressionKind};
use smol_str::SmolStr;

use super::deduction::bindings;
use super::overloads::Given;
use super::walker::{Target, Walker};
use crate::entities::{Meaning, Operand, Text, Type};
use crate::program::ItemRef;
use crate::sighting::{Launched, NamedKernel, Sighting, Subject};
use crate::toolkit;
use crate::values::Value;

impl Walker<'_> {
    /// `kernel<<<grid, block, shared, stream>>>(arguments)`.
    pub(super) fn launch(
        &mut self,
        kernel: &Expression,
        configuration: &[Expression],
        arguments: &[Expression],
    ) -> Operand {
        let mut undeclared = SmolStr::default();
        let (at, named) = match &kernel.without_parentheses().kind {
            ExpressionKind::Name(name) => match self.meaning(name) {
                Meaning::Functions(functions) => (name.last.at, Operand::of_type(Type::Functions(functions))),
                Meaning::Outside(_) => {
                    undeclared = name.last.text.clone();
                    (name.last.at, Operand::default())
                }
                other => (name.last.at, self.operand_of(other, name)),
            },
            _ => (kernel.at, self.evaluate(kernel)),
        };
        let (configuration, arguments) = (self.configuration(configuration), self.arguments(arguments));
        let given = Given { arguments: arguments.counted(), object: None };
        let targets = self.kernels_in(&named, given);
        if let [grid, block, rest @ ..] = &configuration[..] {
            let shared = rest.first().map_or(Value::integer(0), |shared| shared.value.clone());
            let launched = self.launched(&targets, [grid, block], shared);
            let values = given.arguments.into_iter().flatten().map(|argument| argument.value.clone());
            self.note_launch(at, Launched { name: undeclared, arguments: values.collect(), ..launched });
        }
        for target in &targets {
            self.invoke(at, target, given, true);
        }
        self.effects += 1;
        Operand::of_type(Type::Void)
    }

    /// What stands between `<<<` and `>>>`. If we cannot tell which is which, all three sizes are unknown.
    fn configuration(&mut self, written: &[Expression]) -> Vec<Operand> {
        let sizes = self.arguments(written);
        if sizes.is_open { vec![Operand::default(); 3] } else { sizes.operands }
    }

    /// Empty unless the operand names functions.
    fn kernels_in(&mut self, operand: &Operand, given: Given) -> Vec<Target> {
        let Type::Functions(functions) = operand.of.bare() else { return Vec::new() };
        self.choose(functions, given)
    }

    /// What the runtime's own functions do to a kernel.
    pub(super) fn note_runtime_call(&mut self, at: At, function: &str, written: &[Expression], arguments: &[Operand]) {
        let any_arguments = Given { arguments: None, object: None };
        let is_launch = toolkit::launches_kernel(function);
        if is_launch || function.starts_with("cudaFunc") || function.starts_with("cudaOccupancy") {
            // The address that it gets goes no further.
            let is_its_argument = |sighting: &mut Sighting| matches!(sighting.subject, Subject::KernelAddress(_));
            let start = self.frame.text.token(at);
            let own = self.walked.sightings.iter_mut().rev().take(64).filter(|sighting| sighting.site.token > start);
            own.filter_map(|sighting| is_its_argument(sighting).then_some(sighting))
                .for_each(|sighting| sighting.subject = Subject::Own);
        }
        match (function, arguments) {
            (_, [kernel, grid, block, rest @ ..]) if is_launch => {
                let targets = self.kernels_in(kernel, any_arguments);
                let shared = rest.get(1).map_or(Value::integer(0), |shared| shared.value.clone());
                let launched = self.launched(&targets, [grid, block], shared);
                self.note_launch(
                    at,
                    Launched { is_cooperative: function == "cudaLaunchCooperativeKernel", ..launched },
                );
            }
            // Its sizes lie in a structure, which we do not follow.
            ("cudaLaunchKernelEx", [_, kernel, ..]) => {
                let (targets, unknown) = (self.kernels_in(kernel, any_arguments), Operand::default());
                let launched = self.launched(&targets, [&unknown, &unknown], Value::Unknown);
                self.note_launch(at, launched);
            }
            ("cudaFuncSetAttribute" | "cuFuncSetAttribute", [kernel, _, bytes]) => {
                let attribute = self.frame.text.excerpt.code.text(self.frame.text.token(written[1].tokens[1]));
                if toolkit::is_shared_attribute(attribute) || self.index().get(attribute).is_none() {
                    let targets = self.kernels_in(kernel, any_arguments);
                    let kernels = self.named_kernels(&targets);
                    self.note(at, Subject::OptIn { kernels, bytes: bytes.value.clone() }, false);
                }
            }
            _ => {}
        }
    }

    /// Code that gets a kernel's address may launch it, or raise its shared memory.
    pub(super) fn note_handed_kernels(&mut self, at: At, arguments: &[Operand]) {
        for argument in arguments.iter().filter(|_| self.relevance.is_for_own_names()) {
            let mut targets = self.kernels_in(argument, Given { arguments: None, object: None });
            targets.retain(|target| target.declared.item.says("__global__"));
            if !targets.is_empty() {
                let kernels = self.named_kernels(&targets);
                self.note(at, Subject::OptIn { kernels, bytes: Value::Unknown }, false);
            }
        }
    }

    fn note_launch(&mut self, at: At, launched: Launched) {
        if self.frame.text.excerpt.is_focus() {
            self.note(at, Subject::Launch(launched), false);
        }
    }

    fn launched(&mut self, targets: &[Target], sizes: [&Operand; 2], shared: Value) -> Launched {
        let [grid, block] = sizes.map(|size| match self.converted(size, &Type::Toolkit("dim3".into())).value {
            Value::Triple(axes) => (*axes).clone(),
            _ => Default::default(),
        });
        let kernels = if self.is_rehearsal { Vec::new() } else { self.named_kernels(targets) };
        Launched {
            name: SmolStr::default(),
            kernels,
            grid,
            block,
            shared,
            arguments: Vec::new(),
            is_cooperative: false,
        }
    }

    pub(super) fn named_kernels(&mut self, targets: &[Target]) -> Vec<NamedKernel> {
        self.rehearse(|walker| targets.iter().map(|target| walker.named_kernel(target)).collect())
    }

    pub(super) fn named_kernel(&mut self, target: &Target) -> NamedKernel {
        let declared = &target.declared;
        let bodies = self.bodies_of(target);
        let own = bindings(declared.head.tree.template_parameters(), &target.template_arguments);
        let mut most_threads = self.at_declaration(declared, &own, |walker| walker.launch_bounds(&declared.item));
        match &bodies[..] {
            [] => {}
            [body] if body.definition.item.id() == declared.item.id() => {}
            [body] if body.certainty == Certainty::Yes => {
                let of_body = self.at_declaration(&body.definition, &body.bindings, |walker| {
                    walker.launch_bounds(&body.definition.item)
                });
                most_threads =
                    if declared.item.says("__launch_bounds__") { most_threads.join(&of_body) } else { of_body };
            }
            _ => most_threads = Value::Unknown,
        }
        NamedKernel {
            declared: declared.clone(),
            definition: bodies.first().map(|body| body.definition.item.clone()),
            template_arguments: target.template_arguments.clone(),
            parameters: target.parameters.clone(),
            most_threads,
            least_blocks: self.least_blocks(&bodies),
        }
    }

    /// The first argument of a kernel's `__launch_bounds__`. The frame is that of its declaration.
    pub(super) fn launch_bounds(&mut self, kernel: &ItemRef) -> Value {
        self.launch_bound(kernel, 0)
    }

    pub(super) fn launch_bound(&mut self, kernel: &ItemRef, position: usize) -> Value {
        let code = kernel.code();
        let is_bounds = |at: &usize| code.text(*at) == "__launch_bounds__" && code.text(at + 1) == "(";
        let mut written = code
            .head_tokens(kernel.position)
            .filter(is_bounds)
            .map(|at| (at, self.view.certainty(&code.tokens[at].presence)));
        let Some((at, certainty)) = written.find(|(_, certainty)| certainty.is_possible()) else {
            return Value::Unknown;
        };
        let Some(arguments) = code.arguments(at + 1, &|presence| self.view.certainty(presence)) else {
            return Value::Unknown;
        };
        let text = std::mem::replace(&mut self.frame.text, Text::of(kernel, &arguments));
        let value = arguments.tree.get(position).map(|bound| self.evaluate(bound).value).unwrap_or_default();
        self.frame.text = text;
        value.at_most(if certainty >= self.frame.written { Certainty::Yes } else { certainty })
    }
}
