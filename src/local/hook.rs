//! A hook: one file whose rule applies to many tools.

use std::path::Path;
use std::sync::Arc;

use super::definition;
use super::discover::Found;
use super::paths;
use super::script::Script;
use super::wire::{FUNCTION, Mistake, Role};
use crate::config::{Globs, LayerKind, LocalSettings};
use crate::protocol::Object;
use crate::registry::Entry;

pub(crate) struct Hook {
    /// Its file, as the user is shown it.
    pub(crate) name: Arc<str>,
    /// `None` stands for all tools.
    pub(crate) tools: Option<Globs>,
    /// The tools that `ctx.call` may use although they are hidden.
    pub(crate) hidden_tools: Globs,
    pub(super) file: Arc<Path>,
    pub(super) layer: LayerKind,
    /// The error says why it cannot run, and then the calls that it matches fail.
    pub(super) script: Result<Arc<Script>, String>,
}

impl Hook {
    /// A hook that cannot run. It keeps the tools that it matched `last`, or else takes them all.
    pub(super) fn broken(
        file: &Path,
        why: String,
        last: Option<&Self>,
        settings: &LocalSettings,
    ) -> Self {
        Self {
            name: paths::shown(file, &settings.folder).into(),
            tools: last.and_then(|last| last.tools.clone()),
            hidden_tools: Globs::default(),
            file: file.into(),
            layer: settings.layer,
            script: Err(why),
        }
    }

    pub(crate) fn matches(&self, tool: &Entry) -> bool {
        self.tools.as_ref().is_none_or(|globs| tool.is_restricted_by(globs))
    }

    pub(crate) fn is_loaded(&self) -> bool {
        self.script.is_ok()
    }

    /// Whether both were read from one file, perhaps at different times.
    pub(crate) fn is_same_file(&self, other: &Self) -> bool {
        self.file == other.file
    }

    pub(super) fn is_of(&self, found: &Found) -> bool {
        found.role == Role::Hook && self.file == found.file
    }
}

/// Checks a hook's export, and gives its `match`.
pub(super) fn read_export(export: &Object) -> Result<Option<Globs>, Mistake> {
    // A hook that was meant for a few tools would otherwise run for all.
    definition::check_spelling(export, &["match", "permissions"])?;
    if export.has("matches") {
        return Err(definition::misspelt("matches", "match"));
    }
    let Some(given) = export.get("match") else { return Ok(None) };
    let mistake = |why: &str| Mistake::new("match", why);
    let patterns = given.read().or_else(|| given.read().map(|one| vec![one]));
    let patterns = patterns.filter(|all: &Vec<String>| !all.iter().any(|it| it == FUNCTION));
    let patterns =
        patterns.ok_or_else(|| mistake(r#"match must be a list of globs, such as ["db__*"]"#))?;
    if patterns.first().is_some_and(|first| Globs::is_exception(first)) {
        return Err(mistake(r#"match starts with a ! pattern, so put "*" before that"#));
    }
    Globs::new(patterns).map(Some).map_err(|why| mistake(&format!("match: {why}")))
}
