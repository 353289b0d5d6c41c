//! Keeping what one client hides hidden from that client, though every client shares the servers.

use std::collections::{HashMap, HashSet};
use std::path::Path;

use anyhow::Result;
use serde_json::Value;

use super::approvals::{Rewriter, Rewritten};
use super::assessment::{Assessment, Carried};
use super::convert::can_be_named;
use super::limits::Limits;
use super::table::Client;
use crate::config::dialect::Entry;
use crate::setup::edit::{Draft, Plan, paths};

/// Edits the `restrictions` for one client. It lifts none but those that it is asked to.
pub(super) struct Restrictions<'a> {
    pub(super) client: &'static Client,
    pub(super) draft: &'a mut Draft,
    pub(super) plan: &'a mut Plan,
}

impl Restrictions<'_> {
    /// Keeps a server from the client, which has an entry of its own for it.
    pub(super) fn hold_back(&mut self, name: &str, entry: &Assessment<'_>) -> Result<()> {
        let why = format!("it has {} in {}", entry.found.name, entry.settings.file.shown());
        self.add(name, entry.found.project(), &Limits::off(), &why)
    }

    /// Undoes [`Self::hold_back`], for an entry that leaves the client.
    pub(super) fn release(&mut self, name: &str, entry: &Assessment<'_>) -> Result<()> {
        let held = self.item(entry.found.project(), &Limits::off())?;
        let mut items = self.items(name);
        items.retain(|item| *item != held);
        self.draft.amend(name, "restrictions", (!items.is_empty()).then(|| items.into()))
    }

    /// Hides from the client whatever it hid of this entry.
    pub(super) fn keep_limits(&mut self, name: &str, entry: &Assessment<'_>) -> Result<()> {
        self.add_all(name, entry.found.project(), &entry.carried)
    }

    /// Applies the client's rules to the servers that they name, but that it has no entry for: one
    /// that has moved already, or that came from another client. Returns the rules to rewrite.
    pub(super) fn follow_names(
        &mut self,
        entries: &[Assessment<'_>],
        rewriter: &Rewriter<'_>,
    ) -> Result<Vec<Rewritten>> {
        let mut in_projects = HashMap::<_, Vec<_>>::new();
        for entry in entries.iter().filter(|it| it.found.project().is_some() && it.found.is_whole())
        {
            in_projects.entry(&*entry.found.name).or_default().push(entry);
        }
        let (mut rewritten, suffix) = (Vec::new(), format!("-{}", self.client.name));
        for (name, server) in self.draft.servers() {
            let prefix = server.get("prefix").and_then(Value::as_str).unwrap_or(&name);
            let known_as = prefix.strip_suffix(&suffix).unwrap_or(prefix);
            let (verdict, environment) =
                (rewriter.judge.of_name(known_as), self.draft.environment());
            let mut carried = Carried::of(verdict, None, (&name, &server), rewriter, environment);
            self.add_all(&name, None, &carried)?;
            for (project, limits, why) in &carried.obstacles {
                self.add(&name, project.as_deref(), limits, why)?;
            }
            rewritten.append(&mut carried.rewritten);
            // In its project, an entry hides the user's entry of the same name.
            for entry in in_projects
                .get(known_as)
                .into_iter()
                .flatten()
                .filter(|_| !server.contains_key("only_in"))
            {
                let twins: HashSet<_> =
                    entry.twins(self.draft).into_iter().map(|it| it.name).collect();
                if !twins.contains(&name) {
                    let why = format!("that project has its own {known_as}");
                    self.add(&name, entry.found.project(), &Limits::off(), &why)?;
                }
            }
        }
        Ok(rewritten)
    }

    fn add_all(&mut self, name: &str, own_project: Option<&Path>, carried: &Carried) -> Result<()> {
        let mut limits: Vec<_> = carried.limits.iter().collect();
        // What is hidden everywhere need not be hidden again in a project.
        limits.sort_by_key(|(project, _)| project.is_some());
        limits.into_iter().try_for_each(|(project, limits)| {
            self.add(name, project.as_deref().or(own_project), limits, "its own rules did")
        })
    }

    /// Adds a restriction for as much of `limits` as is not hidden there already.
    fn add(
        &mut self,
        name: &str,
        project: Option<&Path>,
        limits: &Limits,
        why: &str,
    ) -> Result<()> {
        let Some(server) = self.draft.server(name).filter(|_| !limits.is_empty()) else {
            return Ok(());
        };
        let folders_of = |entry: &Entry| paths::only_in(entry, &self.draft.variables);
        let is_served_there = folders_of(server).zip(project).is_none_or(|(folders, project)| {
            folders.iter().any(|it| project.starts_with(it) || it.starts_with(project))
        });
        if !is_served_there || project.is_some_and(|it| !can_be_named(it, self.draft.environment()))
        {
            return Ok(());
        }
        let holds_there = |item: &&Entry| {
            let is_within = |folders: Vec<_>| {
                project.is_some_and(|it| folders.iter().any(|folder| it.starts_with(folder)))
            };
            item.get("client").is_none_or(|it| it == self.client.name)
                && folders_of(item).is_none_or(is_within)
        };
        let mut items = self.items(name);
        let present = items.iter().filter_map(Value::as_object).filter(holds_there).chain([server]);
        let missing = present.fold(limits.clone(), |missing, it| missing.beyond(&Limits::of(it)));
        if missing.is_empty() {
            return Ok(());
        }
        items.push(self.item(project, &missing)?);
        let place = project.map(|it| format!(" in {}", self.draft.environment().shown(it)));
        let to = if missing.confirm.is_empty() { "from" } else { "for" };
        let (held, title, place) =
            (missing.describe(), self.client.title, place.unwrap_or_default());
        self.plan.added(format!("{name}: zeromcp {held} {to} {title}{place}, as {why}"));
        self.draft.amend(name, "restrictions", Some(items.into()))
    }

    fn items(&self, name: &str) -> Vec<Value> {
        let items = self.draft.server(name).and_then(|it| it.get("restrictions")?.as_array());
        items.cloned().unwrap_or_default()
    }

    fn item(&self, project: Option<&Path>, limits: &Limits) -> Result<Value> {
        let mut item = Entry::from_iter([("client".into(), self.client.name.into())]);
        if let Some(project) = project {
            let folder = paths::spelled_from(&self.draft.variables.folder, project)?;
            item.insert("only_in".into(), vec![folder].into());
        }
        limits.write_to(&mut item);
        Ok(item.into())
    }
}
