//! Explicit instantiations, which compile a template that nothing need call.

use cuda_lsp_syntax::cuda::ItemKind;
use cuda_lsp_syntax::cuda::ast::{Declaration, Function, Name};

use super::overloads::Given;
use super::walker::{Target, Walker};
use crate::entities::{Found, Functions, Meaning, Operand, Type};

impl Walker<'_> {
    /// `template void f<int>(int *);`.
    pub(super) fn instantiate(&mut self, found: &Found, function: &Function) {
        let Meaning::Functions(functions) = self.meaning(&function.name) else { return };
        // Another file compiles it.
        if found.item.says("extern") {
            return;
        }
        let arguments: Vec<Operand> = self.parameter_types(function, &[]).into_iter().map(Operand::of_type).collect();
        let given = Given { arguments: Some(&arguments), object: None };
        self.frame.flow = self.frame.flow.at_most(found.certainty);
        for target in self.choose(&functions, given) {
            self.invoke(function.name.last.at, &Target { is_instantiated_here: true, ..target }, given, false);
        }
    }

    /// `template struct Sum<int>;`, which instantiates each method that is no template itself.
    pub(super) fn instantiate_class(&mut self, found: &Found, name: &Name) {
        let Meaning::Type(Type::Class(class)) = self.meaning(name) else { return };
        let Some(definition) = self.definition(&class).filter(|_| !found.item.says("extern")) else { return };
        let item = &definition.found.item;
        let members = item.members().filter(|member| !member.is_template);
        let mut names = Vec::from_iter(members.flat_map(|member| &member.names));
        names.sort_unstable();
        names.dedup();
        self.frame.flow = self.frame.flow.at_most(found.certainty);
        let given = Given { arguments: None, object: None };
        for member in
            names.into_iter().flat_map(|name| self.member_declarations(&class, name)).flatten().collect::<Vec<_>>()
        {
            let is_plain_method = member.function().is_some_and(|function| !function.is_friend)
                && member.head.tree.templates.is_empty()
                && !member.head.tree.is_constrained;
            let overloads = Vec::from_iter(is_plain_method.then_some(member));
            for target in self.choose(&Functions { overloads, arguments: None }, given) {
                self.invoke(name.last.at, &Target { is_instantiated_here: true, ..target }, given, false);
            }
        }
    }

    /// Whether an `extern template` of the function or of its class may leave its body to another file.
    pub(super) fn may_be_instantiated_elsewhere(&mut self, target: &Target, namesakes: &[Found]) -> bool {
        let is_extern = |found: &&Found| found.head.tree.is_instantiation && found.item.says("extern");
        if target.is_instantiated_here {
            return false;
        }
        if namesakes.iter().any(|found| is_extern(&found)) {
            return true;
        }
        // A method that is defined within its class is inline, and is instantiated all the same.
        let is_inline = target.declared.item.item().kind == ItemKind::Function;
        let Some(class) = target.declared.scope.class.as_ref().filter(|_| !is_inline) else { return false };
        let of_class = self.declarations_named(&class.name).unwrap_or_default();
        of_class.iter().filter(is_extern).any(|found| {
            let Declaration::Variable(instance) = found.declaration() else { return false };
            match self.rehearse(|walker| walker.at_declaration(found, &[], |walker| walker.meaning(&instance.name))) {
                Meaning::Type(of) => of.is_same(&Type::Class(class.clone())) != Some(false),
                _ => true,
            }
        })
    }
}
