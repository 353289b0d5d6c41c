//! `secrets`: variables whose values come from commands.

use serde_json::{Value, json};

use crate::support::{Mock, Project, assert_has, executable};

const TOKEN: &str = "vault/kept/token.txt";

/// The command is zeromcp itself, since every system that runs these tests has that.
fn with_vault(servers: Value) -> Project {
    let command = json!([executable(), "read", "resource:///token.txt", "--config", "vault"]);
    let mut config = json!({ "secrets": { "TOKEN": { "command": command } } });
    config["mcpServers"] = servers;
    let project = Project::with_config(config);
    project
        .file("vault/zeromcp.config.json", r#"{"resources": "kept"}"#)
        .file(TOKEN, "first-0123456789\n");
    project
}

#[test]
fn the_command_runs_again_when_its_server_answers_401() {
    let mock = Mock::http().tools(["t"]);
    let project = with_vault(json!({ "a": mock.entry_with(json!({ "auth": "env:TOKEN" })) }));
    let client = project.zeromcp(["serve", "-vv"]).client(crate::support::Era::Legacy);
    client.call("a__t", json!({})).text();
    project.file(TOKEN, "second-0123456789");
    client.call("a__t", json!({})).text();
    assert_eq!(
        mock.wait_for_nth(1, "tools/call").header("authorization"),
        Some("Bearer first-0123456789")
    );
    mock.intercept(|call| {
        let is_old = call.header("authorization") != Some("Bearer second-0123456789");
        is_old.then(|| call.http(401, &[], "")).is_some()
    });
    assert_eq!(client.call("a__t", json!({})).text(), "t {}");
    assert!(!client.log().contains("0123456789"));
}

#[test]
fn a_child_gets_the_value_and_a_failure_costs_only_those_who_need_it() {
    let (needy, other) = (Mock::stdio().tools(["t"]), Mock::stdio().tools(["t"]));
    let entry = needy.entry_with(json!({ "env": { "KEY": "<${TOKEN}>" } }));
    let project = with_vault(json!({ "needy": entry, "other": other.entry() }));
    project.run(["call", "needy__t"]).success();
    assert_eq!(needy.child(0).env["KEY"], "<first-0123456789>");
    std::fs::remove_file(project.path(TOKEN)).unwrap();
    assert_has(&project.run(["list"]).exits(1).stderr, "the command for the secret TOKEN");
    project.run(["call", "other__t"]).success();
}
