//! The examples with real SDKs, and a new user's first steps with the real git and filesystem servers.

use std::path::Path;
use std::process::Command;

use serde_json::{Value, json};

use crate::support::{Mock, Project, assert_has};

const ROOT: &str = env!("CARGO_MANIFEST_DIR");

#[test]
#[ignore = "it needs uv, and packages from npm and PyPI"]
fn the_sdks_of_stripe_and_github_replace_remote_tools() {
    let api = Mock::http().intercept(|request| {
        let body =
            json!({ "number": 7, "available": [{ "amount": 5, "currency": "eur", "more": 1 }] });
        request.http(200, &[("content-type", "application/json")], body.to_string());
        true
    });
    let (origin, old) =
        (api.url().replace("/mcp", ""), Mock::stdio().tools(["get_balance", "create_issue"]));
    let examples = Path::new(ROOT).join("examples/sdks");
    let mut config: Value =
        std::fs::read_to_string(examples.join(Project::CONFIG)).unwrap().parse().unwrap();
    for folder in config["tools"].as_array_mut().unwrap() {
        folder["path"] = json!(examples.join(folder["path"].as_str().unwrap()));
    }
    config["mcpServers"] = json!({ "github": old.entry(), "stripe": old.entry() });
    let project = Project::with_config(config);
    let stripe = json!({ "key": "sk_test_1", "host": "127.0.0.1", "port": origin.rsplit(':').next(), "protocol": "http" });
    let call = |args: &str| {
        let command = project.zeromcp(args.split(' ')).env("STRIPE_API", stripe.to_string());
        let command =
            command.env("GITHUB_API", json!({ "token": "t1", "url": origin }).to_string());
        command
            .env("UV_OFFLINE", "1")
            .env("UV_CACHE_DIR", std::env::var("UV_CACHE_DIR").unwrap())
            .run()
            .success()
    };
    assert_eq!(
        call("call stripe__get_balance").json(),
        json!([{ "amount": 5, "currency": "eur" }])
    );
    assert_eq!(call("call github__create_issue repo=acme/app title=Hi").stdout, "Opened #7\n");
    let targets: Vec<_> = api.everything().iter().map(crate::support::Call::target).collect();
    assert_eq!(targets, ["/v1/balance", "/repos/acme/app/issues"]);
    assert!(old.received("tools/call").is_empty());
}

#[test]
#[ignore = "it needs the git server from PyPI, and the filesystem server from npm"]
fn one_key_pins_git_to_the_project_and_one_file_conceals_secrets() {
    let project = Project::with_config(json!({ "hooks": "./hooks", "mcpServers": {
        "git": { "command": "mcp-server-git", "fixed_arguments": { "*": { "repo_path": "${project}" } } },
        "files": { "command": "mcp-server-filesystem", "args": ["."], "roots": false },
    } }));
    project.file("hooks/conceal.js", include_str!("../../../examples/hooks/conceal.js"));
    project.file("notes.txt", format!("GITHUB_TOKEN=ghp_{}\n", "a".repeat(36)));
    for args in
        ["init -q", "add notes.txt", "-c user.name=A -c user.email=ada@acme.io commit -qm First"]
    {
        assert!(
            Command::new("git")
                .args(args.split(' '))
                .current_dir(project.root())
                .status()
                .unwrap()
                .success()
        );
    }
    let client = project.serve();
    let tools = client.tools();
    assert!(
        tools.len() > 20
            && tools.iter().all(|it| it["inputSchema"]["properties"].get("repo_path").is_none())
    );
    let shown = client.call("git__git_show", json!({ "revision": "HEAD", "repo_path": "/" }));
    let read = client.call("files__read_text_file", json!({ "path": project.path("notes.txt") }));
    for reply in [shown, read] {
        assert_has(reply.text(), "GITHUB_TOKEN=[secret]");
        assert!(!reply.raw.contains("ghp_") && !reply.raw.contains("acme.io"), "{}", reply.raw);
    }
}
