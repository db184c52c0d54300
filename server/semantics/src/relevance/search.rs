//! Finds the file's tokens that some cell lacks, and by name the items that lead to them.

use cuda_lsp_model::Presence;
use cuda_lsp_syntax::cuda::ItemKind;
use rustc_hash::{FxHashMap, FxHashSet};
use smol_str::SmolStr;

use super::choice::{Purpose, Relevance};
use super::headers::add_headers;
use super::troubles::Troubles;
use crate::program::Program;
use crate::toolkit;

/// The items whose callers matter too.
#[derive(Default)]
struct Leading {
    to_api_or_launch: Vec<usize>,
    to_device_feature: Vec<usize>,
}

struct Search<'a> {
    program: &'a Program<'a>,
    purpose: Purpose,
    troubles: Troubles<'a>,
    relevance: Relevance,
}

impl Relevance {
    /// For the questions that the rules ask. An extract starts from what is known of its `whole` file.
    pub fn of_rules(program: &Program, purpose: Purpose, whole: Option<&Self>) -> Self {
        let (troubles, relevance) =
            (Troubles::new(program, purpose), whole.map(Self::of_whole_file).unwrap_or_default());
        let mut search = Search { program, purpose, troubles, relevance };
        let leading_items = search.own_tokens();
        if search.troubles.asks_of_device() && whole.is_none() {
            add_headers(&mut search.relevance, program, &search.troubles);
        }
        search.callers(leading_items);
        search.relevance
    }
}

impl Search<'_> {
    fn own_tokens(&mut self) -> Leading {
        let code = self.program.code();
        let gpus = self.program.unit.matrix.presence(|cell| cell.arch.is_some());
        let mut leading = Leading::default();
        for (at, token) in code.tokens.iter().enumerate() {
            let is_launch = toolkit::starts_launch(&token.text) || toolkit::is_shared_attribute(&token.text);
            let is_launch = is_launch && self.purpose != Purpose::ApiUses;
            if !is_launch && !token.is_name() {
                continue;
            }
            let trouble = self.troubles.of_token(at);
            let of_api = trouble.of_api.is_some_and(|cells| cells.and(&token.presence).is_possible());
            let lack = trouble.of_device.filter(|lack| lack.unbuilt.and(&token.presence).is_possible());
            // The host pass does not compile device code, so what it alone lacks is no trouble there.
            let is_in_device_code =
                || code.outline.item_at(at).is_some_and(|item| self.program.focus_item(item).is_for_device_only());
            let on_gpus = lack.as_ref().map(|lack| lack.unbuilt.and(&token.presence).and(&gpus));
            let is_lacking_on_gpus = on_gpus.as_ref().is_some_and(Presence::is_possible);
            let lack = lack.filter(|_| is_lacking_on_gpus || !is_in_device_code());
            let is_troubled = of_api || lack.is_some();
            let Some(item) = (is_troubled || is_launch).then(|| code.outline.item_at(at)).flatten() else { continue };
            self.relevance.roots.insert(item);
            self.relevance.host_items.extend((of_api || is_launch).then_some(item));
            self.relevance.items_with_more.extend((is_launch || lack.is_some()).then_some(item));
            self.relevance.api_names.extend(of_api.then_some(at));
            if is_troubled {
                self.relevance.watched.insert(at);
                self.relevance.watched_by_item.entry(item).or_default().push(at);
            }
            if let Some((lack, on_gpus)) = lack.as_ref().zip(on_gpus).filter(|_| is_lacking_on_gpus) {
                self.relevance.types_without_operators.extend(toolkit::narrow_float(&token.text));
                self.relevance.add_device_trouble(on_gpus);
                self.relevance.has_missing_names |= lack.undeclared.is_possible();
            }
            // A template's arguments matter to a name of the API only as those of a call or as what has a field.
            let may_be_dependent = code.text(at + 1) == "(" || matches!(code.before(at), "." | "->");
            let is_template = self.program.focus_item(item).is_template();
            if is_template && (is_launch || of_api && may_be_dependent) {
                leading.to_api_or_launch.push(item);
            }
            // An alias or a class hands its type on to whoever names it.
            let is_type =
                is_lacking_on_gpus && (toolkit::narrow_float(&token.text).is_some() || token.text == "fragment");
            if is_type && code.outline.items[item].kind != ItemKind::Function
                || lack.is_some_and(|lack| is_template || lack.unbuilt != lack.undeclared)
            {
                leading.to_device_feature.push(item);
            }
        }
        leading
    }

    /// Adds the items of the file that name a leading item or a relevant name, and those that name these.
    fn callers(&mut self, leading: Leading) {
        let (code, relevance) = (self.program.code(), &mut self.relevance);
        let is_any_leading = !leading.to_api_or_launch.is_empty() || !leading.to_device_feature.is_empty();
        if !is_any_leading && relevance.names.is_empty() && !relevance.is_every_name_relevant {
            return;
        }
        let mut users: FxHashMap<&str, Vec<usize>> = FxHashMap::default();
        for (at, token) in code.tokens.iter().enumerate().filter(|(_, token)| token.is_name()) {
            if relevance.names.contains(&token.text) || !code.outline.named(&token.text).is_empty() {
                users.entry(&token.text).or_default().extend(code.outline.item_at(at));
            }
        }
        // Gives the items that lead to one of `pending` or of `names`, and adds the names by which they can be reached.
        let mut spread = |mut pending: Vec<usize>, names: &mut FxHashSet<SmolStr>| {
            pending.extend(names.iter().flat_map(|name| users.remove(name.as_str()).unwrap_or_default()));
            let mut items = FxHashSet::default();
            while let Some(position) = pending.pop() {
                for name in if items.insert(position) { self.program.focus_item(position).ways_in() } else { vec![] } {
                    relevance.is_every_name_relevant |= code.outline.items[position].is_free_operator();
                    pending.extend(users.remove(name.as_str()).unwrap_or_default());
                    names.insert(name);
                }
            }
            items
        };
        let for_every_cell = spread(leading.to_api_or_launch, &mut relevance.names_for_every_cell);
        relevance.names.extend(relevance.names_for_every_cell.iter().cloned());
        relevance.roots.extend(spread(leading.to_device_feature, &mut relevance.names));
        relevance.roots.extend(&for_every_cell);
        relevance.host_items.extend(for_every_cell);
        if self.relevance.is_every_name_relevant {
            let has_code = |position: &usize| {
                code.outline.items[*position].kind == ItemKind::Function
                    || code.text(code.outline.items[*position].tokens.start) == "template"
            };
            self.relevance.roots.extend((0..code.outline.items.len()).filter(has_code));
        }
    }
}
