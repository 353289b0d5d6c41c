//! All the operations of a description, under the names of their tools.

use std::collections::HashMap;

use http::Method;
use serde_json::Value;
use url::Url;

use super::description::{Description, members};
use super::operation::{Operation, Place};
use super::schema::Effort;
use super::source::Source;
use crate::protocol::Json;

const METHODS: [&str; 8] = ["get", "put", "post", "delete", "options", "head", "patch", "trace"];

pub(super) struct Tools {
    /// The array that is listed.
    pub(super) definitions: Json,
    pub(super) operations: HashMap<String, Operation>,
    /// Each operation that cannot be served, with the reason.
    pub(super) left_out: Vec<String>,
}

impl Tools {
    /// An error continues the words "its description".
    pub(super) fn of(
        description: &Description,
        source: &Source,
        base: &Url,
    ) -> Result<Self, String> {
        let (mut definitions, mut operations, mut left_out) =
            (Vec::new(), HashMap::new(), Vec::new());
        let (effort, mut bytes, mut names) = (Effort::default(), 0, Names::default());
        for (path, item) in
            members(&description.root["paths"]).filter(|(path, _)| !path.starts_with("x-"))
        {
            let resolved = description
                .resolve(item)
                .inspect_err(|why| left_out.push(format!("{path}: {why}")));
            let item = resolved.unwrap_or(&Value::Null);
            for (method, operation) in
                members(item).filter(|(key, _)| METHODS.contains(&key.as_str()))
            {
                let given = operation["operationId"]
                    .as_str()
                    .filter(|id| id.contains(|c: char| c.is_ascii_alphanumeric()));
                // One that is left out keeps its name, so that mending it renames no other.
                let name =
                    names.take(&given.map_or_else(|| format!("{method} {path}"), str::to_owned));
                let method =
                    Method::from_bytes(method.to_uppercase().as_bytes()).unwrap_or_default();
                let place = Place {
                    description,
                    source,
                    base,
                    effort: &effort,
                    method: &method,
                    path,
                    item,
                    operation,
                };
                match Operation::read(&place, &name) {
                    Ok((operation, definition)) => {
                        bytes += definitions.push_mut(Json::of(&definition)).bytes().len();
                        operations.insert(name, operation);
                    }
                    Err(why) => left_out.push(format!("{method} {path:.200}: {why:.300}")),
                }
                if bytes > source.max_bytes || effort.is_spent() {
                    return Err(format!(
                        "gives more tools and schemas than can be listed, from {method} {path:.200} on"
                    ));
                }
            }
        }
        Ok(Self { definitions: Json::array(&definitions), operations, left_out })
    }
}

/// Gives out names that differ, and that every model's API accepts.
#[derive(Default)]
pub(super) struct Names(HashMap<String, usize>);

impl Names {
    const LONGEST: usize = 200;

    /// A later one of the same name gets a number.
    pub(super) fn take(&mut self, wanted: &str) -> String {
        let is_odd = |c: char| !c.is_ascii_alphanumeric() && !"_-".contains(c);
        let words: Vec<_> = wanted.split(is_odd).filter(|word| !word.is_empty()).collect();
        let plain = if words.is_empty() {
            "value".into()
        } else {
            format!("{:.1$}", words.join("_"), Self::LONGEST)
        };
        self.take_as_it_is(&plain)
    }

    pub(super) fn take_as_it_is(&mut self, wanted: &str) -> String {
        let mut name = wanted.to_owned();
        while self.0.contains_key(&name) {
            let count = self.0.entry(wanted.to_owned()).or_insert(1);
            *count += 1;
            name = format!("{wanted}_{count}");
        }
        self.0.insert(name.clone(), 1);
        name
    }

    pub(super) fn has(&self, name: &str) -> bool {
        self.0.contains_key(name)
    }
}
