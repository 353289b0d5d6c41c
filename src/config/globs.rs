//! A list of glob patterns over names.

use std::collections::HashSet;

use globset::{GlobBuilder, GlobSet};

#[derive(Clone, Debug, Default)]
pub(crate) struct Globs {
    patterns: Vec<String>,
    set: GlobSet,
}

impl Globs {
    pub(crate) fn new(patterns: Vec<String>) -> Result<Self, globset::Error> {
        // As in a shell, `delete{,_all}` matches `delete` too.
        // These are names and not paths, so a backslash escapes on Windows too.
        let glob = |it: &String| {
            GlobBuilder::new(it).empty_alternates(true).backslash_escape(true).build()
        };
        let globs = patterns.iter().map(glob);
        let set = GlobSet::new(globs.collect::<Result<Vec<_>, _>>()?)?;
        Ok(Self { patterns, set })
    }

    pub(crate) fn matches(&self, name: &str) -> bool {
        self.set.is_match(name)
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

    #[test]
    fn an_empty_alternative_counts() {
        let globs = Globs::new(vec!["delete{,_all}".into()]).unwrap();
        let matched = ["delete", "delete_all", "delete_one"].map(|name| globs.matches(name));
        assert_eq!(matched, [true, true, false]);
    }
}
