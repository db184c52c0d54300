//! Finds the launches that rest on a macro which the code defines only unless the build does.

use std::collections::BTreeSet;
use std::sync::Arc;

use cuda_lsp_analysis::kernels::{Callee, LaunchSite};
use cuda_lsp_analysis::{Input, analyze_cuda};
use cuda_lsp_syntax::limits::Refusal;
use cuda_lsp_syntax::{Lexeme, Lexer, Source, TokenKind};

use crate::Workspace;
use crate::check::Checked;

/// A name that nothing defines, so that all which is worked out from it is unknown.
const ANY_VALUE: &str = "CUDA_LSP_ANY_VALUE";

/// A launch as it is if the build sets some macros to values of its own.
pub(super) struct Overridden {
    pub macros: Vec<String>,
    pub site: LaunchSite,
    /// The first argument of the kernel's `__launch_bounds__` may then be another too.
    pub has_other_bounds: bool,
}

pub(super) struct Probe<'a> {
    pub workspace: &'a Workspace,
    pub way: &'a Checked,
    /// Those that the way reads.
    pub sources: &'a [Arc<Source>],
    pub is_of_kernel: &'a dyn Fn(&Callee) -> bool,
}

impl Probe<'_> {
    pub fn overridden_launches(&self) -> Result<Vec<Overridden>, Refusal> {
        let setup = &self.way.setup;
        // A file's own commands say what the build sets.
        if !setup.flags.are_guessed {
            return Ok(Vec::new());
        }
        let mut macros = macros_with_defaults(self.sources);
        for setting in setup.flags.defines.iter().chain(&setup.flags.undefines) {
            macros.retain(|name| Some(name.as_str()) != setting.split('=').next());
        }
        let with_all = self.changed_by(&macros)?;
        if with_all.is_empty() {
            return Ok(with_all);
        }
        // Those that are enough by themselves come first, since they make the better reason.
        let mut found = Vec::new();
        for one in macros.chunks(1) {
            found.extend(self.changed_by(one)?);
        }
        found.extend(with_all);
        Ok(found)
    }

    fn changed_by(&self, macros: &[String]) -> Result<Vec<Overridden>, Refusal> {
        if macros.is_empty() {
            return Ok(Vec::new());
        }
        let analyze = |input: &Input| {
            let mut options = input.options.clone();
            options.defines.extend(macros.iter().map(|name| format!("{name}={ANY_VALUE}")));
            analyze_cuda(&Input { options: &options, ..input.clone() }, &self.way.setup.matrix)
        };
        let mut changed = Vec::new();
        let launches = self.workspace.with_input(self.way, analyze).0?.launches;
        // A launch that can no longer be read may have any block.
        for known in self.way.launches().iter().filter(|known| (self.is_of_kernel)(&known.callee)) {
            if launches.iter().all(|site| site.span != known.span) {
                let site = LaunchSite { block: [None; 3], ..known.clone() };
                changed.push(Overridden { macros: macros.to_vec(), site, has_other_bounds: true });
            }
        }
        for site in launches {
            let today = || self.way.launches().iter().filter(|known| known.span == site.span);
            let has_other_block = today().all(|known| known.block != site.block);
            let has_other_bounds = today().all(|known| !have_same_bounds(&known.callee, &site.callee));
            if (self.is_of_kernel)(&site.callee) && (has_other_block || has_other_bounds) {
                changed.push(Overridden { macros: macros.to_vec(), site, has_other_bounds });
            }
        }
        Ok(changed)
    }
}

/// Bounds that are no constant may follow from the template's arguments.
fn have_same_bounds(one: &Callee, other: &Callee) -> bool {
    one.most_threads() == other.most_threads()
        && (one.most_threads().is_some() || one.template_arguments == other.template_arguments)
}

/// Those that are tested for being defined, are given a value, and are used. An include guard is not used.
fn macros_with_defaults(sources: &[Arc<Source>]) -> Vec<String> {
    let [mut tested, mut valued, mut used]: [BTreeSet<&str>; 3] = Default::default();
    for source in sources {
        let lexemes: Vec<Lexeme> = Lexer::new(&source.text).without_comments().collect();
        let text = |at: Option<usize>| at.map_or("", |at| &source.text[lexemes[at].span.clone()]);
        for (at, name) in lexemes.iter().enumerate().filter(|(_, lexeme)| lexeme.kind == TokenKind::Name) {
            let has_value =
                lexemes.get(at + 1).is_some_and(|next| !next.starts_line && next.span.start > name.span.end);
            let names = match [text(at.checked_sub(2)), text(at.checked_sub(1))] {
                ["#", "ifdef" | "ifndef" | "elifdef" | "elifndef"] | [_, "defined"] | ["defined", "("] => &mut tested,
                ["#", "define"] if has_value => &mut valued,
                ["#", "define" | "undef"] => continue,
                _ => &mut used,
            };
            names.insert(text(Some(at)));
        }
    }
    tested.retain(|name| valued.contains(name) && used.contains(name));
    tested.into_iter().map(str::to_owned).collect()
}
