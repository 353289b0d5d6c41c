//! Whether two entries mean the same server, however they spell it.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde_json::Value;

use super::paths;
use crate::config::dialect::Entry;
use crate::config::variables::Variables;
use crate::config::{expand, sensitive};

/// What an entry runs or reaches, with the variables that are set replaced by their values.
pub(super) struct Identity {
    pub(super) endpoint: Endpoint,
    cwd: Option<PathBuf>,
    /// Whether it is given a path that starts at the folder in which it runs.
    has_relative_path: bool,
    only_in: Option<Vec<PathBuf>>,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Endpoint {
    /// The URL or the command line.
    target: Vec<String>,
    /// Headers, variables and the like.
    settings: BTreeMap<String, String>,
}

impl Identity {
    pub(super) fn of(entry: &Entry, variables: &Variables) -> Self {
        let resolve = |value: &Value| {
            let text = value.as_str().map_or_else(|| value.to_string(), str::to_owned);
            let look_up = &mut |name: &str| {
                let reference = format!("${{{name}}}");
                // The folder that this command runs in is only one of the projects.
                variables.get(name).filter(|_| reference != expand::PROJECT).or(Some(reference))
            };
            expand::expand(&expand::spell_out_home(&text), look_up).0
        };
        let secret = |value: &Value| match value.as_str().and_then(|text| text.strip_prefix("env:"))
        {
            Some(name) => resolve(&format!("${{{name}}}").into()),
            None => resolve(value),
        };
        let url = entry.get("url").map(|url| resolve(url).trim_end_matches('/').to_owned());
        let args = entry.get("args").and_then(Value::as_array).into_iter().flatten();
        let words =
            entry.get("command").or(entry.get("openapi")).into_iter().chain(args).map(resolve);
        let mut settings = BTreeMap::new();
        for key in ["headers", "env"] {
            for (name, value) in entry.get(key).and_then(Value::as_object).into_iter().flatten() {
                settings.insert(name.to_ascii_lowercase(), resolve(value));
            }
        }
        let auth = entry.get("auth").map(|auth| format!("Bearer {}", secret(auth)));
        let client = entry.get("oauth").and_then(|oauth| oauth.get("client_id")).map(resolve);
        let others = [
            ("authorization", auth),
            ("client", client),
            ("env file", entry.get("env_file").map(resolve)),
        ];
        settings
            .extend(others.into_iter().filter_map(|(key, value)| Some((key.to_owned(), value?))));
        // `npx -y` only skips a prompt, so it runs the same server as `npx`.
        let target = url.into_iter().chain(words.filter(|word| word != "-y")).collect();
        Self {
            endpoint: Endpoint { target, settings },
            cwd: entry.get("cwd").map(|cwd| resolve(cwd).into()),
            has_relative_path: paths::floating_path(entry).is_some(),
            only_in: paths::only_in(entry, variables),
        }
    }

    pub(super) fn matches_except_for_credentials(&self, other: &Self) -> bool {
        self.endpoint.target == other.endpoint.target
            && self.runs_where_it_would(other)
            && self.public_settings().eq(other.public_settings())
    }

    /// Whether it is served in every project that `other` is.
    pub(super) fn covers(&self, other: &Self) -> bool {
        let Some(ours) = &self.only_in else { return true };
        let is_covered = |theirs: &PathBuf| ours.iter().any(|ours| theirs.starts_with(ours));
        other.only_in.as_ref().is_some_and(|theirs| theirs.iter().all(is_covered))
    }

    fn runs_where_it_would(&self, other: &Self) -> bool {
        match (&self.cwd, &other.cwd) {
            (Some(ours), Some(theirs)) => {
                let is_its_project = other.only_in.iter().flatten().any(|it| it == theirs);
                ours == theirs || (ours == Path::new(expand::PROJECT) && is_its_project)
            }
            (Some(_), None) => !other.has_relative_path && self.covers(other),
            (None, Some(_)) => !self.has_relative_path && self.covers(other),
            (None, None) => true,
        }
    }

    fn public_settings(&self) -> impl Iterator<Item = (&String, &String)> {
        self.endpoint.settings.iter().filter(|(name, _)| !sensitive::is_credential_name(name))
    }
}
