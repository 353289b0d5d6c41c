//! The files in `examples/`, from which `docs/tool-files.md` teaches.

use std::fs;
use std::path::Path;

use serde_json::{Value, json};

use super::site;
use crate::support::{Era, Mock, Project, assert_has};

const ROOT: &str = env!("CARGO_MANIFEST_DIR");

/// The examples and their configuration, with mocks in the places of the demo's servers.
fn project() -> (Project, [Mock; 3]) {
    let issues = json!({ "issues": [{ "number": 3, "title": "Export is slow" }] });
    let github = Mock::http().tools(["create_issue"]).tool("list_issues", move |call| {
        call.reply(json!({ "content": [], "structuredContent": issues }));
    });
    let jira = Mock::http().tools(["search_tickets", "create_ticket"]);
    let servers = [github, jira, Mock::http().tools(["get_balance"])];

    let examples = std::path::absolute(ROOT).unwrap().join("examples");
    let config = fs::read(examples.join(Project::CONFIG)).unwrap();
    let mut config: Value = serde_json::from_slice(&config).unwrap();
    for folder in ["tools", "prompts", "resources"] {
        config[folder] = json!(examples.join(config[folder].as_str().unwrap()));
    }
    for (index, server) in servers.iter().enumerate() {
        config["remote"][index]["url"] = server.url().into();
    }
    config["env_file"] = ".env".into();
    let project = Project::with_config(config);
    project.file(".env", "STRIPE_MCP_TOKEN=demo-token");
    (project, servers)
}

#[test]
fn add_reword_wrap_and_compose() {
    let (project, _servers) = project();
    let client = project.serve();
    let reply = client.call("reading_time", json!({ "text": "one two three", "speed": 2 }));
    assert_eq!(reply.text(), r#"{"words":3,"minutes":2}"#);

    let tools = client.tools();
    let search = tools.iter().find(|tool| tool["name"] == "jira__search_tickets").unwrap();
    assert_has(search["description"].as_str().unwrap(), "operations board");

    let create = |repo| client.call("github__create_issue", json!({ "repo": repo, "title": "A" }));
    assert_eq!(create("acme/app").text(), r#"create_issue {"repo":"acme/app","title":"[bot] A"}"#);
    assert_has(create("other/app").failure(), "acme's repositories only");

    let escalate =
        |number| client.call("escalate", json!({ "repo": "acme/app", "number": number }));
    assert_eq!(escalate(3).text(), r#"create_ticket {"summary":"acme/app#3: Export is slow"}"#);
    assert_has(escalate(2).failure(), "no open issue 2");
    client.call("jira__create_ticket", json!({})).error(-32602);
}

#[test]
fn migrate() {
    let (project, [.., stripe]) = project();
    assert_eq!(project.serve().call("stripe__get_balance", json!({})).text(), "get_balance {}");

    stripe.stop();
    let (billing, url) = site(r#"{"cents":5}"#);
    let credentials = json!({ "url": url, "key": "k1" }).to_string();
    let client = project.zeromcp(["serve"]).env("BILLING", credentials).client(Era::Legacy);
    assert_eq!(client.call("stripe__get_balance", json!({})).text(), r#"{"cents":5}"#);
    assert_eq!(billing.wait_for("GET").header("authorization"), Some("Bearer k1"));
}

#[test]
fn the_prompt_and_the_resources() {
    let (project, _servers) = project();
    let client = project.serve();
    let params = json!({ "name": "triage", "arguments": { "repo": "acme/app" } });
    assert_has(&client.request("prompts/get", params).raw, "acme/app by customer impact");
    let read = |uri| client.request("resources/read", json!({ "uri": uri })).raw;
    assert_has(&read("resource:///escalation.md"), "When to escalate");
    assert_has(&read("issues://acme/app"), "Export is slow");
}

#[test]
fn the_manual_shows_these_very_files() {
    let read = |file: &str| fs::read_to_string(Path::new(ROOT).join(file)).unwrap();
    let manual = read("docs/tool-files.md").replace("```ts\n", "```js\n");
    let blocks: Vec<_> = manual.split("```js\n").skip(1).collect();
    assert!(!blocks.is_empty());
    for block in blocks {
        let (heading, code) = block.split_once("```").unwrap().0.split_once('\n').unwrap();
        assert_eq!(code, read(heading.strip_prefix("// ").unwrap()));
    }
    assert_has(&manual, &read("examples/zeromcp.config.json"));
}
