//! Which name in one of the toolkit's namespaces a token is spelled like, through the project's namespace aliases.
//! Only a walk can tell that it means that name.

use std::cell::{OnceCell, RefCell};
use std::collections::BTreeSet;

use cuda_lsp_model::api::{Entry, Library};
use cuda_lsp_syntax::Lexer;
use rustc_hash::FxHashMap;

use crate::catalog::HeaderPlace;
use crate::program::{ItemRef, Program};

pub(crate) struct Spelled<'a> {
    /// Of several, one with a history.
    pub entry: &'a Entry,
    /// Its qualifier is an alias of another namespace too.
    pub has_rivals: bool,
}

pub(crate) struct QualifiedNames<'p, 'a> {
    program: &'p Program<'a>,
    /// What each alias that the file declares stands for.
    own_aliases: OnceCell<FxHashMap<&'p str, BTreeSet<String>>>,
    /// For each qualifier so far, the namespaces that it is an alias of. The arms of an `#if` may give it several.
    resolved: RefCell<FxHashMap<&'p str, BTreeSet<String>>>,
}

/// `cuda::std` for the words of `namespace stl = ::cuda::std;`.
fn alias_target<'t>(mut words: impl Iterator<Item = &'t str>) -> Option<String> {
    if words.next()? != "namespace" || words.nth(1)? != "=" {
        return None;
    }
    let target: String = words.take_while(|word| *word != ";").collect();
    Some(target.trim_start_matches("::").to_owned())
}

impl<'p, 'a> QualifiedNames<'p, 'a> {
    pub fn new(program: &'p Program<'a>) -> Self {
        Self { program, own_aliases: OnceCell::new(), resolved: RefCell::default() }
    }

    /// For the qualified name that ends at a token.
    pub fn entry_at(&self, at: usize) -> Option<Spelled<'a>> {
        let code = self.program.code();
        if code.before(at) != "::" {
            return None;
        }
        let start = code.qualified_start(at);
        let first = match code.text(start) {
            "::" => start + 1,
            // The name after it starts with `::`.
            "using" | "typename" | "const" | "constexpr" | "static" | "inline" | "new" | "public" | "case" => start + 2,
            _ => start,
        };
        let root = code.text(first);
        let entry_in = |namespace: &str| {
            let name: String = [namespace].into_iter().chain((first + 1..=at).map(|part| code.text(part))).collect();
            self.program.unit.index.get(&name)
        };
        match Library::of_namespace(root) {
            _ if first == at => None,
            Some(_) => entry_in(root).map(|entry| Spelled { entry, has_rivals: false }),
            // By custom, only namespaces are written in small letters, which spares a search for each class.
            None if root == "std" || root.contains(|letter: char| letter.is_ascii_uppercase()) => None,
            None => {
                let mut resolved = self.resolved.borrow_mut();
                let targets = resolved.entry(root).or_insert_with(|| self.resolve(root));
                let entries = targets.iter().filter_map(|namespace| entry_in(namespace));
                let entry = entries.min_by_key(|entry| entry.is_uneventful())?;
                Some(Spelled { entry, has_rivals: targets.len() > 1 })
            }
        }
    }

    fn resolve(&self, alias: &str) -> BTreeSet<String> {
        self.own_aliases().get(alias).cloned().unwrap_or_else(|| self.aliases_in_headers(alias))
    }

    fn own_aliases(&self) -> &FxHashMap<&'p str, BTreeSet<String>> {
        let code = self.program.code();
        let alias_at = |at: usize| {
            let target = alias_target((at..code.tokens.len()).map(|at| code.text(at)))?;
            Some((code.text(at + 1), target))
        };
        self.own_aliases.get_or_init(|| {
            let mut aliases: FxHashMap<&str, BTreeSet<String>> = FxHashMap::default();
            for (alias, target) in (0..code.tokens.len()).filter_map(alias_at) {
                aliases.entry(alias).or_default().insert(target);
            }
            aliases
        })
    }

    fn aliases_in_headers(&self, alias: &str) -> BTreeSet<String> {
        let target_at = |place: HeaderPlace| {
            let source = &self.program.unit.visits[place.visit].source;
            let lexemes = Lexer::within(&source.text, source.index().items[place.item].span.clone());
            alias_target(lexemes.without_comments().map(|lexeme| &source.text[lexeme.span]))
        };
        self.program.places_in_headers(alias).filter_map(target_at).collect()
    }
}

/// Whether the project adds such a name to that namespace, or has a namespace of its own that is called alike.
pub(crate) fn may_be_own(program: &Program, name: &str) -> bool {
    let (root, last) = (name.split("::").next().unwrap_or(name), name.rsplit("::").next().unwrap_or(name));
    let is_in_root = |item: &ItemRef| item.item().namespace.iter().any(|part| part.name == root);
    program.namespaces_named(root).iter().any(|path| path.len() > 1)
        || program.items_named(root).is_none_or(|items| !items.is_empty())
        || program.items_named(last).is_none_or(|items| items.iter().any(is_in_root))
}
