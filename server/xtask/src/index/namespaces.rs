//! Reads what `cub::` and `thrust::` hold, through their inline namespaces.

use std::path::Path;

use clang::{Availability, Entity, EntityKind, TranslationUnit};
use cuda_lsp_model::api::{Entry, Kind, Library, Status};

use super::declarations::is_internal;
use super::history::Snapshot;

pub fn namespace_members(unit: &TranslationUnit, root: &Path) -> Snapshot {
    let mut found = Snapshot::new();
    for namespace in unit.get_entity().get_children().into_iter().filter(|e| e.get_kind() == EntityKind::Namespace) {
        if let Some(Ok(library @ (Library::Cub | Library::Thrust))) = namespace.get_name().map(|name| name.parse()) {
            members(namespace, library, root, &mut found);
        }
    }
    found
}

fn members(namespace: Entity, library: Library, root: &Path, found: &mut Snapshot) {
    for member in namespace.get_children() {
        let kind = match member.get_kind() {
            EntityKind::Namespace if member.is_inline_namespace() => {
                members(member, library, root, found);
                continue;
            }
            EntityKind::EnumDecl if !member.is_scoped() => {
                members(member, library, root, found);
                Kind::Type
            }
            EntityKind::Namespace | EntityKind::UsingDirective | EntityKind::StaticAssert => continue,
            _ if !member.is_declaration() || member.get_semantic_parent().is_some_and(is_class) => continue,
            EntityKind::FunctionDecl | EntityKind::FunctionTemplate => Kind::Function,
            EntityKind::EnumConstantDecl | EntityKind::VarDecl => Kind::Enumerator,
            _ => Kind::Type,
        };
        let Some(name) = member.get_name().filter(|name| !is_internal(name)) else { continue };
        let path = member.get_location().and_then(|at| at.get_expansion_location().file).map(|f| f.get_path());
        let header =
            path.and_then(|path| Some(path.canonicalize().ok()?.strip_prefix(root).ok()?.to_str()?.to_owned()));
        let name = format!("{library}::{name}");
        let entry = Entry { header: header.unwrap_or_default(), ..Entry::new(&name, library, kind) };
        let deprecated = member.get_availability() == Availability::Deprecated;
        let status = if deprecated { Status::Deprecated } else { Status::Present };
        let (_, state) = found.entry(name).or_insert((entry, status.into()));
        state.status = state.status.min(status);
    }
}

fn is_class(parent: Entity) -> bool {
    !matches!(parent.get_kind(), EntityKind::Namespace | EntityKind::EnumDecl)
}
