//! What is held back of one server: its `disabled`, `include`, `exclude` and `confirm`.

use indexmap::IndexSet;
use serde_json::Value;

use super::rules::wildcard;
use crate::config::dialect::Entry;

#[derive(Clone, Default, PartialEq)]
pub(super) struct Limits {
    pub(super) disabled: bool,
    pub(super) include: Option<IndexSet<String>>,
    pub(super) exclude: IndexSet<String>,
    pub(super) confirm: IndexSet<String>,
}

impl Limits {
    pub(super) fn off() -> Self {
        Self { disabled: true, ..Self::default() }
    }

    /// Hides the tools that match a client's pattern. `*` switches the server off.
    pub(super) fn hiding(pattern: &str) -> Self {
        match pattern {
            "*" => Self::off(),
            _ => Self { exclude: [wildcard::as_glob(pattern)].into(), ..Self::default() },
        }
    }

    /// Asks the user before the tools that match a client's pattern.
    pub(super) fn confirming(pattern: &str) -> Self {
        Self { confirm: [wildcard::as_glob(pattern)].into(), ..Self::default() }
    }

    /// Those of a server's entry, or of one of its restrictions.
    pub(super) fn of(entry: &Entry) -> Self {
        let globs = |key| {
            let list = entry.get(key)?.as_array()?.iter();
            Some(list.filter_map(Value::as_str).map(str::to_owned).collect())
        };
        Self {
            disabled: entry.get("disabled").is_some_and(|it| it == true),
            include: globs("include"),
            exclude: globs("exclude").unwrap_or_default(),
            confirm: globs("confirm").unwrap_or_default(),
        }
    }

    /// Each key with its value, or with `None` where it hides nothing.
    pub(super) fn keys(&self) -> [(&'static str, Option<Value>); 4] {
        let list = |globs: &IndexSet<String>| globs.iter().map(String::as_str).collect::<Value>();
        [
            ("disabled", self.disabled.then_some(Value::Bool(true))),
            ("include", self.include.as_ref().map(list)),
            ("exclude", Some(&self.exclude).filter(|it| !it.is_empty()).map(list)),
            ("confirm", Some(&self.confirm).filter(|it| !it.is_empty()).map(list)),
        ]
    }

    pub(super) fn write_to(&self, entry: &mut Entry) {
        entry.extend(self.keys().into_iter().filter_map(|(key, it)| Some((key.to_owned(), it?))));
    }

    pub(super) fn is_empty(&self) -> bool {
        *self == Self::default()
    }

    /// Hides what `other` hides too.
    pub(super) fn tighten(&mut self, other: &Self) {
        self.disabled |= other.disabled;
        self.exclude.extend(other.exclude.iter().cloned());
        self.confirm.extend(other.confirm.iter().cloned());
        self.include = match (self.include.take(), &other.include) {
            // No glob stands for what two others share, so that part is left out.
            (Some(ours), Some(theirs)) => {
                let within = |some: &IndexSet<String>, all| -> Vec<_> {
                    some.iter().filter(|it| covers(all, it)).cloned().collect()
                };
                Some([within(&ours, theirs), within(theirs, &ours)].concat().into_iter().collect())
            }
            (ours, theirs) => ours.or(theirs.clone()),
        };
    }

    /// Hides only what `other` hides too.
    pub(super) fn loosen(&mut self, other: &Self) {
        match (self.disabled, other.disabled) {
            (false, true) => {}
            (true, false) => self.clone_from(other),
            _ => {
                self.exclude.retain(|glob| covers(&other.exclude, glob));
                self.confirm.retain(|glob| covers(&other.confirm, glob));
                let both = self.include.take().zip(other.include.as_ref());
                self.include = both.map(|(ours, theirs)| &ours | theirs);
            }
        }
    }

    /// What this hides and `other` may not.
    pub(super) fn beyond(&self, other: &Self) -> Self {
        if other.disabled || self.disabled {
            return Self { disabled: !other.disabled, ..Self::default() };
        }
        let is_kept = |ours: &IndexSet<String>| {
            other.include.as_ref().is_some_and(|theirs| theirs.iter().all(|it| covers(ours, it)))
        };
        Self {
            disabled: false,
            include: self.include.clone().filter(|ours| !is_kept(ours)),
            exclude: uncovered(&self.exclude, &other.exclude),
            confirm: uncovered(&self.confirm, &other.confirm),
        }
    }

    /// For a person, as in "hides all but read, list".
    pub(super) fn describe(&self) -> String {
        let names = |globs: &IndexSet<String>| globs.iter().cloned().collect::<Vec<_>>().join(", ");
        let hidden = match &self.include {
            _ if self.disabled => "the whole server".into(),
            Some(include) if self.exclude.is_empty() => format!("all but {}", names(include)),
            Some(include) => format!("{} and all but {}", names(&self.exclude), names(include)),
            None => names(&self.exclude),
        };
        let parts = [("asks before", names(&self.confirm)), ("hides", hidden)];
        let parts = parts.iter().filter(|(_, what)| !what.is_empty());
        parts.map(|(verb, what)| format!("{verb} {what}")).collect::<Vec<_>>().join(" and ")
    }
}

fn uncovered(ours: &IndexSet<String>, theirs: &IndexSet<String>) -> IndexSet<String> {
    ours.iter().filter(|glob| !covers(theirs, glob)).cloned().collect()
}

/// Whether one of `globs` matches everything that `glob` does, and no `!` takes any of that out.
fn covers(globs: &IndexSet<String>, glob: &str) -> bool {
    let mut exceptions = globs.iter().filter_map(|it| it.strip_prefix('!'));
    let is_matched = globs.contains(glob)
        || globs.iter().any(|it| it.contains('*') && wildcard::matches(it, glob));
    is_matched && !exceptions.any(|it| it.contains(['[', '{']) || wildcard::may_overlap(it, glob))
}
