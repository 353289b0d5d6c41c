//! Starting children.

use serde_json::json;

use crate::support::{Era, Mock, Project, Served};

#[test]
#[cfg(target_os = "linux")]
fn a_server_that_asks_on_the_terminal_fails_at_once_and_says_so() {
    use rustix::pty::{self, OpenptFlags};

    let master = pty::openpt(OpenptFlags::RDWR | OpenptFlags::NOCTTY).unwrap();
    pty::unlockpt(&master).unwrap();
    let terminal = pty::ptsname(&master, []).unwrap().into_string().unwrap();
    let script = |text| json!({ "command": "sh", "args": ["-c", text] });
    let project = Project::with_config(json!({ "mcpServers": {
        "reads": script("head -n 1 /dev/tty; exit"),
        "hides_echo": script("stty -echo </dev/tty"),
    } }));

    // The first terminal that a session's leader opens becomes the session's own.
    let mut list = project.zeromcp(["list", "--json"]);
    let mut session = std::process::Command::new("setsid");
    session.args(["sh", "-c", r#"exec "$@" 3<>"$0""#, &terminal]);
    session.arg(list.command.get_program()).args(list.command.get_args());
    session
        .env_clear()
        .envs(list.command.get_envs().filter_map(|(name, value)| Some((name, value?))));
    session.current_dir(project.root()).stdout(std::process::Stdio::piped());
    list.command = session;

    let servers = &list.run().json()["servers"];
    for server in [&servers[0], &servers[1]] {
        assert!(server["error"].as_str().unwrap().contains("on the terminal"), "{server}");
    }
}

#[test]
fn a_call_whose_child_dies_in_the_handshake_is_known_not_to_have_run() {
    let mock = Mock::stdio().tools(["echo"]);
    let entry = mock.entry_with(json!({ "lazy": true }));
    let project = Project::with_config(json!({ "mcpServers": { "acme": entry } }));
    project.run(["list"]).success();
    mock.on_spawn(|child| child.exit(3));
    let reply = project.serve().call("acme__echo", json!({}));
    let failure = reply.failure();
    assert!(failure.contains("code 3") && !failure.contains("may have run"), "{failure}");
}

#[test]
fn a_server_that_cannot_start_says_why_and_costs_only_its_own_tools() {
    let mock = Mock::stdio().tools(["echo"]);
    let project = Project::with_config(json!({ "mcpServers": {
        "missing": { "command": "no-such-npx" },
        "text": { "command": "./notes.txt" },
        "lost": mock.entry_with(json!({ "cwd": "gone" })),
        "unset": mock.entry_with(json!({ "env": { "KEY": "${NO_SUCH_KEY}" } })),
        "acme": mock.entry(),
    } }));
    let client = project
        .file("notes.txt", "")
        .zeromcp(["serve"])
        .env("PATH", "/bare/bin")
        .client(Era::Legacy);

    assert_eq!(client.tool_names(), ["acme__echo"]);
    for (server, parts) in [
        ("missing", &["\"no-such-npx\"", "/bare/bin", "give its full path"][..]),
        ("text", &["notes.txt", "not executable"]),
        ("lost", &["gone", "\"cwd\""]),
        ("unset", &["NO_SUCH_KEY"]),
    ] {
        let line = client.wait_log(&format!("Failed to connect to {server}"));
        assert!(parts.iter().all(|part| line.contains(part)), "{line}");
    }
}

#[test]
fn arguments_reach_a_child_as_they_are_written() {
    let awkward = ["two words", "", "$HOME; *", "%PATH% & 100%", "\"quoted\""];
    let mock = Mock::stdio();
    let mut entry = mock.entry_with(json!({ "cwd": "home" }));
    entry["args"].as_array_mut().unwrap().extend(awkward.map(Into::into));
    let client = Served::config(json!({ "mcpServers": { "acme": entry } }));

    assert_eq!(mock.child(0).args, awkward);
    assert_eq!(mock.child(0).cwd, client.project.path("home"));
}

#[test]
fn a_configuration_that_lists_itself_comes_to_an_end() {
    let itself = json!({ "command": crate::support::executable(), "args": ["serve"] });
    let client = Served::config(json!({ "mcpServers": { "itself": itself } }));
    client.wait_log("check that the configuration does not list itself");
    client.finish().success();
}
