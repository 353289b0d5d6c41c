//! The commands, as people use them while they write their files.

use serde_json::json;

use super::{calls_of, database, project};
use crate::support::{Mock, Project, assert_has};

#[test]
fn a_command_starts_only_the_servers_that_it_needs() {
    let (git, github) = (Mock::stdio().tools(["log"]), Mock::stdio().tools(["issues"]));
    let project = Project::with_config(json!({
        "mcpServers": { "git": git.entry(), "github": github.entry() },
        "profiles": { "p": { "include": ["git__*", "hello"] } },
    }));
    project.file("tools/hello.js", "export default { execute: () => 'hello' }");
    project.run(["list", "hello"]).success();
    project.run(["call", "hello"]).success();
    assert!(git.children().is_empty());
    for args in [
        "list git",
        "list git__l*",
        "list --profile p",
        "search log --profile p",
        "call git__log",
        "serve --profile p",
    ] {
        assert!(!project.run(args.split(' ')).success().stdout.contains("github"));
    }
    assert!(github.children().is_empty());
    assert_has(&project.run(["list", "*issues"]).success().stdout, "github__issues");
    assert_has(&project.run(["list", "gitlab"]).exits(1).stderr, "nothing matches");
}

#[test]
fn call_goes_by_the_schema_that_the_server_has_now() {
    let mock = database();
    let project = project(&mock, json!({}), json!({}));
    assert_has(
        &project.run(["call", "db__query", "--help"]).success().stdout,
        "database (string, required)",
    );
    assert!(calls_of(&mock).is_empty());
    let schema = json!({ "type": "object", "properties": { "database": { "type": "integer" } } });
    mock.list("tools", [json!({ "name": "query", "inputSchema": schema })]);
    project.run(["call", "db__query", "database=7"]).success();
    assert_eq!(calls_of(&mock), [json!({ "database": 7 })]);
}

#[test]
fn with_json_a_failure_is_json_too() {
    let mock = database().tool("bad", |call| call.fail(-32000, "out of order"));
    let project = project(&mock, json!({}), json!({}));
    for (args, code, why) in [
        ("call nothing", 1, "Unknown tool"),
        ("call db__bad", 1, "out of order"),
        ("call db__ping stray", 2, "not key=value"),
        ("list --profile none", 2, "no profile"),
        ("read none://x", 1, "not found"),
        ("prompt nothing", 1, "Unknown prompt"),
    ] {
        let printed = project.run(args.split(' ').chain(["--json"])).exits(code).json();
        assert_eq!(printed["isError"], true);
        assert_has(printed["content"][0]["text"].as_str().unwrap(), why);
    }
}

#[test]
fn read_prints_a_servers_text_and_a_files_bytes() {
    let mock = database().list("resources", [json!({ "uri": "db://schema", "name": "schema" })]);
    let project = project(&mock, json!({}), json!({ "resources": "kept" }));
    project.file("kept/raw.bin", b"a\0b");
    assert_eq!(project.run(["read", "db://schema"]).success().stdout, "contents\n");
    assert_eq!(project.run(["read", "resource:///raw.bin"]).success().stdout.trim_end(), "a\0b");
}

#[test]
fn serve_warns_of_a_file_whose_name_nearly_matches() {
    let mock = database();
    let project = project(&mock, json!({}), json!({}));
    project.file("tools/db/qurey.js", "export default { execute: () => 1 }");
    project.serve().wait_log("does not replace db__query");
}
