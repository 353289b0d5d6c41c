//! The user's own tools, prompts and resources, and the sandbox that they run in.
#![cfg(test)]

mod calling;
mod commands;
mod composing;
mod credentials;
mod examples;
mod files;
mod guards;
mod imports;
mod limits;
mod loading;
mod locale;
mod long_integers;
mod network;
mod new;
mod output_schema;
mod overrides;
mod own_files;
mod prompts_and_resources;
mod run_code;
mod slow_files;
mod turns;
mod workers;

use serde_json::{Value, json};

use crate::support::{Client, Era, Message, Mock, Project};

/// A tool that shows the rest to be still answering.
const HELLO: &str = "export default { execute: () => 'hello' }";

/// A project whose tool `run` has these permissions, and runs the `code` that it is called with.
fn workbench(config: Value, permissions: &Value) -> Project {
    let project = Project::with_config(config);
    project.file("tools/run.js", interpreter(permissions));
    project
}

fn interpreter(permissions: &Value) -> String {
    format!(
        "import fs from 'node:fs/promises';
         export default {{
           permissions: {permissions},
           execute: (args, ctx) => eval(`(async () => {{ ${{args.code}} }})()`),
         }};"
    )
}

#[track_caller]
fn run(client: &Client, code: &str) -> Message {
    client.call("run", json!({ "code": code }))
}

/// A web server on loopback, which answers `/redirect?<location>` so, and all else with `body`.
fn site(body: &'static str) -> (Mock, String) {
    let site = Mock::http().intercept(move |request| {
        match request.target().strip_prefix("/redirect?") {
            Some(location) => request.http(302, &[("location", location)], ""),
            None => request.http(200, &[], body),
        }
        true
    });
    let origin = site.url().replace("/mcp", "");
    (site, origin)
}

/// A server whose tool `confirm` asks the user, and answers with what the user did.
fn asking_server() -> Mock {
    Mock::stdio().tool("confirm", |call| {
        let schema = json!({ "type": "object", "properties": {} });
        let question = json!({ "message": "Sure?", "requestedSchema": schema });
        call.text(call.ask("elicitation/create", &question)["result"]["action"].as_str().unwrap());
    })
}

fn client_that_answers(project: &Project, era: Era) -> Client {
    Client::new(project.zeromcp(["serve"]).spawn(), era, json!({ "elicitation": {} })).greet()
}

/// The ids of the worker processes, of which there must be one at least.
#[cfg(target_os = "linux")]
fn workers(client: &Client) -> Vec<u32> {
    let children = std::fs::read_to_string(format!("/proc/{0}/task/{0}/children", client.pid()));
    let is_worker = |id: &u32| {
        std::fs::read_to_string(format!("/proc/{id}/cmdline"))
            .is_ok_and(|it| it.contains("\0worker\0"))
    };
    let workers: Vec<_> =
        children.unwrap().split_whitespace().flat_map(str::parse).filter(is_worker).collect();
    assert!(!workers.is_empty());
    workers
}
