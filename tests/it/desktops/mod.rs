//! What each system does in its own way.
#![cfg(test)]

mod caches;
#[cfg(unix)]
mod login_shell;
#[cfg(windows)]
mod windows;

use std::io::Write;
use std::net::{TcpListener, TcpStream};
use std::process::Stdio;

use serde_json::{Value, json};

use crate::support::{Client, Era, Mock, Project, eventually, fixture};

/// Stands for a server that never answers, and does not end when its input does.
struct Stubborn(TcpListener);

impl Stubborn {
    fn new() -> Self {
        Self(TcpListener::bind("127.0.0.1:0").unwrap())
    }

    fn address(&self) -> String {
        self.0.local_addr().unwrap().to_string()
    }

    fn started(&self) -> TcpStream {
        let mut process = None;
        self.0.set_nonblocking(true).unwrap();
        eventually("the process has started", || {
            process = self.0.accept().ok();
            process.is_some()
        });
        process.unwrap().0
    }
}

fn wait_until_gone(mut process: TcpStream) {
    eventually("the process has gone", || process.write_all(b"e\0\0\0\0").is_err());
}

/// Runs the fixture through the system's shell, so that it is a grandchild.
fn behind_a_shell(address: &str) -> Value {
    if cfg!(windows) {
        json!({ "command": "cmd", "args": ["/c", fixture(), address] })
    } else {
        json!({ "command": "sh", "args": ["-c", r#""$0" "$1"; exit"#, fixture(), address] })
    }
}

#[test]
fn killing_zeromcp_leaves_neither_a_child_nor_a_grandchild() {
    let (child, grandchild) = (Stubborn::new(), Stubborn::new());
    let project = Project::with_config(json!({ "mcpServers": {
        "child": { "command": fixture(), "args": [child.address()] },
        "grandchild": behind_a_shell(&grandchild.address()),
    } }));
    let client = project.serve();
    let processes = [child.started(), grandchild.started()];
    drop(client);
    processes.into_iter().for_each(wait_until_gone);
}

#[test]
fn zeromcp_ends_when_its_client_dies_during_a_call() {
    let mock = Mock::stdio().held("slow");
    let entry = mock.entry_with(json!({ "timeout": 3_600_000 }));
    let project = Project::with_config(json!({ "mcpServers": { "acme": entry } }));
    let (reader, writer) = std::io::pipe().unwrap();
    let mut serve = project.zeromcp(["serve"]);
    serve.command.stdout(Stdio::from(writer));
    let client = Client::new(serve.spawn(), Era::Modern, json!({}));
    client.start_call("acme__slow", json!({}));
    mock.wait_for("tools/call");
    drop(reader);
    client.finish().success();
}

#[test]
fn a_client_that_only_ends_its_input_still_gets_a_late_answer() {
    let project = Project::new();
    let slow = "export default { execute: () => new Promise(r => setTimeout(r, 700, 'late')) }";
    let client = project.file("tools/slow.js", slow).serve();
    let id = client.start_call("slow", json!({}));
    client.close_input();
    assert_eq!(client.reply_to(&id).text(), "late");
}

#[test]
fn an_edit_applies_while_serving() {
    let (one, other) = (Mock::stdio().tools(["echo"]), Mock::stdio().tools(["ping"]));
    let project = Project::with_servers([("one", &one)]);
    let client = project.serve();
    client.wait_for_tools(&["one__echo"]);
    project.config(json!({ "mcpServers": { "other": other.entry() } }));
    client.wait_for_tools(&["other__ping"]);
    for answer in ["first", "second"] {
        project
            .file("tools/other/ping.js", format!("export default {{ execute: () => '{answer}' }}"));
        eventually(answer, || client.call("other__ping", json!({})).raw.contains(answer));
    }
}

/// macOS has its temporary folders behind such a link, and reports edits under `/private`.
#[test]
#[cfg(unix)]
fn a_folder_that_is_reached_through_a_link_is_watched() {
    let project = Project::new();
    project.file("private/var/zeromcp.config.json", "{}");
    std::os::unix::fs::symlink("private/var", project.path("var")).unwrap();
    let client =
        project.zeromcp(["serve", "--config", "var/zeromcp.config.json"]).client(Era::Legacy);
    project.file("private/var/tools/hello.js", "export default { execute: () => 'hi' }");
    client.wait_for_tools(&["hello"]);
}

#[test]
fn an_endpoint_with_no_token_serves_the_user_who_started_it() {
    let mock = Mock::stdio().tools(["echo"]);
    let project = Project::with_servers([("acme", &mock)]);
    let front = project.zeromcp(["serve", "--http", "0"]).listen();
    // Wine's table of connections can miss one while other tests open and close theirs.
    eventually("the owner is let in", || front.at("/metrics").get().status == 200);
}
