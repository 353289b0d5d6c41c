//! A list of glob patterns over names. One that starts with `!` takes names out again.

use std::collections::HashSet;

use globset::{Glob, GlobBuilder, GlobSet};

#[derive(Clone, Debug, Default)]
pub(crate) struct Globs {
    patterns: Vec<String>,
    set: GlobSet,
    has_exceptions: bool,
}

impl Globs {
    /// The characters that do not stand for themselves.
    pub(crate) const WILDCARDS: [char; 5] = ['*', '?', '[', '{', '\\'];

    pub(crate) fn new(patterns: Vec<String>) -> Result<Self, globset::Error> {
        let globs = patterns.iter().map(|pattern| Self::parse(pattern));
        let set = GlobSet::new(globs.collect::<Result<Vec<_>, _>>()?)?;
        let has_exceptions = patterns.iter().any(|pattern| Self::is_exception(pattern));
        Ok(Self { patterns, set, has_exceptions })
    }

    pub(super) fn parse(pattern: &str) -> Result<Glob, globset::Error> {
        // As in a shell, `delete{,_all}` matches `delete` too. These are names and not paths, so a
        // backslash escapes on Windows too.
        let pattern = pattern.strip_prefix('!').unwrap_or(pattern);
        GlobBuilder::new(pattern).empty_alternates(true).backslash_escape(true).build()
    }

    pub(crate) fn is_exception(pattern: &str) -> bool {
        pattern.starts_with('!')
    }

    pub(crate) fn matches(&self, name: &str) -> bool {
        self.matches_any([name])
    }

    /// For something that has several names. The last pattern that matches any of them decides.
    pub(crate) fn matches_any<'n>(&self, names: impl IntoIterator<Item = &'n str>) -> bool {
        if !self.has_exceptions {
            return names.into_iter().any(|name| self.set.is_match(name));
        }
        self.last_match(names).is_some_and(|pattern| !Self::is_exception(pattern))
    }

    /// Whether a `!` pattern has the last word on any of `names`.
    pub(crate) fn takes_out<'n>(&self, names: impl IntoIterator<Item = &'n str>) -> bool {
        self.has_exceptions && self.last_match(names).is_some_and(Self::is_exception)
    }

    fn last_match<'n>(&self, names: impl IntoIterator<Item = &'n str>) -> Option<&str> {
        let last = names.into_iter().flat_map(|name| self.set.matches(name)).max()?;
        Some(&self.patterns[last])
    }

    /// The patterns that match none of `names`.
    pub(crate) fn unmatched(&self, names: &[String]) -> impl Iterator<Item = &String> + use<'_> {
        let used: HashSet<_> = names.iter().flat_map(|name| self.set.matches(name)).collect();
        let numbered = self.patterns.iter().enumerate();
        numbered.filter_map(move |(index, pattern)| (!used.contains(&index)).then_some(pattern))
    }

    pub(crate) fn patterns(&self) -> &[String] {
        &self.patterns
    }
}

impl PartialEq for Globs {
    fn eq(&self, other: &Self) -> bool {
        self.patterns == other.patterns
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn globs(patterns: &[&str]) -> Globs {
        Globs::new(patterns.iter().map(|it| (*it).to_owned()).collect()).unwrap()
    }

    #[test]
    fn an_empty_alternative_counts() {
        let globs = globs(&["delete{,_all}"]);
        let matched = ["delete", "delete_all", "delete_one"].map(|name| globs.matches(name));
        assert_eq!(matched, [true, true, false]);
    }

    #[test]
    fn an_exception_takes_out_only_what_came_before_it() {
        let globs = globs(&["db_*", "!db_list_*", "db_list_users", r"\!odd"]);
        let names = ["db_drop", "db_list_tables", "db_list_users", "other", "!odd"];
        assert_eq!(names.map(|name| globs.matches(name)), [true, false, true, false, true]);
        assert!(!globs.matches_any(["db_list.tables", "db_list_tables"]));
    }
}
