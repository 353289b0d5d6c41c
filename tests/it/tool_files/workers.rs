//! When workers evaluate files, and what they are told.

use serde_json::json;

use super::HELLO;
use crate::support::{Mock, Project, assert_has, eventually};

#[test]
fn a_reload_evaluates_only_the_files_whose_code_has_changed() {
    let project = Project::new();
    let importer = "import { title } from './_name'; export default { title, execute() {} };";
    project.file("tools/a.js", importer).file("tools/_name.js", "export const title = 'one';");
    let client = project.file("tools/b.js", format!("console.log('evaluated'); {HELLO}")).serve();
    assert_eq!(client.tools()[0]["title"], "one");
    // The second file is new, and takes precedence in the import.
    for (file, title) in [("tools/_name.js", "two"), ("tools/_name.ts", "six")] {
        project.file(file, format!("export const title = '{title}';"));
        eventually("the import is read again", || client.tools()[0]["title"] == title);
    }
    assert_eq!(client.finish().stderr.matches("evaluated").count(), 1);
}

#[test]
fn a_file_that_is_slow_to_load_does_not_hold_up_the_next() {
    let project = Project::new();
    let slow = "await new Promise((go) => setTimeout(go, 1500)); console.log('slow is done');";
    project.file("tools/a.js", format!("{slow} {HELLO}"));
    project.file("tools/b.js", format!("console.log('quick is done'); {HELLO}"));
    let client = project.serve();
    client.wait_log("slow is done");
    let log = client.log();
    assert_has(log.split_once("slow is done").unwrap().0, "quick is done");
}

#[test]
fn a_running_wrapper_follows_a_change_of_the_schema_that_it_inherits() {
    let server = |kind: &str| {
        let schema = json!({ "type": "object", "properties": { "q": { "type": kind } } });
        Mock::stdio().list("tools", [json!({ "name": "find", "inputSchema": schema })])
    };
    let (first, second) = (server("string"), server("integer"));
    let project = Project::with_servers([("up", &first)]);
    let counter = "let calls = 0; export default { execute: () => ++calls };";
    let client = project.file("tools/up/find.js", counter).serve();
    let call = |q| client.call("up__find", json!({ "q": q }));
    assert_eq!(call(json!("a")).text(), "1");
    assert_has(call(json!(1)).failure(), "string");

    let other = Project::with_servers([("up", &second)]);
    project.file(Project::CONFIG, other.read(Project::CONFIG));
    eventually("the new schema is listed", || {
        json!(client.tools()).to_string().contains("integer")
    });
    assert_eq!(call(json!(1)).text(), "2");
    assert_has(call(json!("a")).failure(), "integer");
}

#[test]
fn a_worker_refuses_a_parent_of_another_version() {
    let request =
        json!({ "jsonrpc": "2.0", "id": 1, "method": "zeromcp/load", "params": { "version": 0 } });
    let project = Project::new();
    let worker = project.zeromcp(["worker", &std::process::id().to_string()]).spawn();
    worker.write(format!("{request}\n"));
    let output = worker.finish().success();
    assert_has(&output.stdout, "speaks version 0");
    assert_has(&output.stdout, "restart zeromcp");
}
