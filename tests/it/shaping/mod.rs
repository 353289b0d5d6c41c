//! What changes many tools at once: fixed arguments, hooks, confirmations and limits on results.
#![cfg(test)]

mod confirm;
mod context;
mod examples;
mod fixed_arguments;
mod hooks;
mod large_results;
mod prompt_files;
mod secrets;
mod shell;
mod ways_in;

use serde_json::{Value, json};

use crate::support::{Client, Era, Message, Mock, Project};

/// A server whose tools `query` and `drop` take a `database` and an `sql`, and `ping` nothing.
pub(crate) fn database() -> Mock {
    let properties = json!({ "database": { "type": "string" }, "sql": { "type": "string" } });
    let schema = json!({ "type": "object", "properties": properties, "required": ["database"], "additionalProperties": false });
    let tools = ["query", "drop"].map(|name| json!({ "name": name, "inputSchema": schema }));
    Mock::stdio().list("tools", tools.into_iter().chain([crate::support::tool("ping")]))
}

/// A project that has `mock` as the server `db`, with these `keys` in its entry.
pub(crate) fn project(mock: &Mock, keys: Value, mut config: Value) -> Project {
    config["mcpServers"]["db"] = mock.entry_with(keys);
    Project::with_config(config)
}

/// A client that can be asked.
pub(crate) fn attended(project: &Project, era: Era) -> Client {
    Client::new(project.zeromcp(["serve"]).spawn(), era, json!({ "elicitation": {} })).greet()
}

pub(crate) fn allowing(allow: bool) -> Value {
    json!({ "action": "accept", "content": { "allow": allow } })
}

/// Calls a tool, and gives `answer` to each question. Returns the reply, and the questions.
#[track_caller]
pub(crate) fn call_answering(
    client: &Client,
    (name, arguments): (&str, &Value),
    answer: &Value,
) -> (Message, Vec<Value>) {
    let mut params = json!({ "name": name, "arguments": arguments });
    let (mut id, mut questions) = (client.start("tools/call", params.clone()), Vec::new());
    loop {
        let next = client.take("a question or the reply", |message| message.get("id").is_some());
        if !next.answers(&id) {
            questions.push(next["params"].clone());
            client.answer(&next, answer);
        } else if let Some(asked) = next["result"]["inputRequests"].as_object() {
            questions.extend(asked.values().map(|it| it["params"].clone()));
            params["inputResponses"] = asked.keys().map(|key| (key, answer.clone())).collect();
            params["requestState"] = next["result"]["requestState"].clone();
            id = client.start("tools/call", params.clone());
        } else {
            return (next, questions);
        }
    }
}

/// The arguments of each call that has reached `mock`.
pub(crate) fn calls_of(mock: &Mock) -> Vec<Value> {
    mock.received("tools/call").iter().map(|call| call.arguments().clone()).collect()
}
