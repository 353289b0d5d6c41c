//! The keys of a server that depend on the project and on the client: `only_in` and `restrictions`.

use super::resolver::Resolver;
use crate::config::Exposure;
use crate::config::layer::KeyPath;
use crate::config::layer::shape::{self, OneOrMany};

/// What a server's `restrictions` come to, for this client in this project.
#[derive(Default)]
pub(super) struct Restricted {
    pub(super) disabled: bool,
    pub(super) filters: Vec<Exposure>,
}

pub(super) fn read(
    resolver: &mut Resolver,
    at: &KeyPath,
    given: Option<Vec<shape::Restriction>>,
) -> Restricted {
    let mut restricted = Restricted::default();
    for (index, restriction) in given.into_iter().flatten().enumerate() {
        let at = at.index(index);
        // Each one is read whether or not it holds, so that a mistake shows everywhere.
        let filter = Exposure {
            include: resolver.globs(&at.key("include"), restriction.include),
            exclude: resolver.globs(&at.key("exclude"), restriction.exclude).unwrap_or_default(),
            confirm: resolver.globs(&at.key("confirm"), restriction.confirm).unwrap_or_default(),
            ..Exposure::default()
        };
        let is_for_client = restriction.client.is_none() || restriction.client == resolver.client;
        if has_project(resolver, &at.key("only_in"), restriction.only_in) && is_for_client {
            restricted.disabled |= restriction.disabled.unwrap_or(false);
            restricted.filters.push(filter);
        }
    }
    restricted
}

/// Whether the project lies in one of `folders`. With no such key, every project does.
pub(super) fn has_project(
    resolver: &mut Resolver,
    at: &KeyPath,
    folders: Option<OneOrMany<String>>,
) -> bool {
    let Some(folders) = folders else { return true };
    let folders = folders.located(at).into_iter();
    let folders: Vec<_> = folders.map(|(at, folder)| resolver.path(&at, &folder)).collect();
    let project = resolver.variables.environment.project_dir();
    folders.iter().any(|it| dunce::canonicalize(it).is_ok_and(|it| project.starts_with(it)))
}
