//! Clients' patterns over tools' names, in which `*` stands for any text and `?` for one character.

use std::collections::BTreeSet;

/// The patterns for the rest of a name that starts with `prefix`. A client matches one flat name
/// such as `db_delete`, so this is what its rule says about the tools of one server.
pub(in crate::setup::clients) fn after<'a>(pattern: &'a str, prefix: &str) -> BTreeSet<&'a str> {
    let mut rests = BTreeSet::from([pattern]);
    for c in prefix.chars() {
        let mut next = BTreeSet::new();
        for rest in rests {
            let after_stars = rest.trim_start_matches('*');
            next.extend(rest.starts_with('*').then_some(rest));
            next.extend(after_stars.strip_prefix([c, '?']));
        }
        rests = next;
    }
    rests
}

pub(in crate::setup::clients) fn matches(pattern: &str, name: &str) -> bool {
    after(pattern, name).iter().any(|rest| rest.chars().all(|c| c == '*'))
}

pub(in crate::setup::clients) fn is_literal(pattern: &str) -> bool {
    !pattern.contains(['*', '?'])
}

/// Whether some name may match both. It errs towards yes.
pub(in crate::setup::clients) fn may_overlap(one: &str, other: &str) -> bool {
    !(is_literal(one) || is_literal(other)) || matches(one, other) || matches(other, one)
}

/// The same pattern in zeromcp's globs, which give more characters a meaning.
pub(in crate::setup::clients) fn as_glob(pattern: &str) -> String {
    let escaped = |c: char| if "[]{}".contains(c) { format!("[{c}]") } else { c.into() };
    let glob: String = pattern.chars().map(escaped).collect();
    if glob.starts_with('!') { format!(r"\{glob}") } else { glob }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pattern_over_flat_names_becomes_patterns_over_one_server_s_tools() {
        for (pattern, expected) in [
            ("db_delete", &["delete"][..]),
            ("db*", &["*"]),
            ("d?_get_*", &["get_*"]),
            ("*_delete", &["*_delete", "delete"]),
            ("dbx_*", &[]),
            ("bash", &[]),
        ] {
            assert_eq!(Vec::from_iter(after(pattern, "db_")), expected, "{pattern}");
        }
    }
}
