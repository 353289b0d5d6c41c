//! An edit loses nothing to another command, to a full disk or to a limit.

#[cfg(unix)]
use std::fs;

use serde_json::json;

use super::{CLAUDE_CODE, keys, parsed};
#[cfg(unix)]
use super::{CURSOR, USER_CONFIG, USER_ENV_FILE, mcp_servers};
use crate::support::Project;

#[test]
fn commands_that_run_at_once_all_take_effect_even_without_a_data_folder() {
    for has_data_folder in [true, false] {
        let project = Project::with_config(json!({ "mcpServers": {} }));
        if !has_data_folder {
            project.file("state", "This file is in the folder's way.");
        }
        let add = |number| {
            project.zeromcp(["add", &format!("s{number}"), &format!("https://s{number}.test")])
        };
        for adding in (0..8).map(|number| add(number).spawn()).collect::<Vec<_>>() {
            adding.finish().success();
        }
        assert_eq!(keys(&parsed(&project, Project::CONFIG)["mcpServers"]).len(), 8);
    }
}

#[test]
#[cfg(unix)]
fn a_command_says_that_it_waits_for_another() {
    let project = Project::with_config(json!({}));
    let folder = fs::File::open(project.root()).unwrap();
    folder.lock().unwrap();
    let adding = project.zeromcp(["add", "s", "https://s.test"]).spawn();
    adding.wait_log("Waiting for another zeromcp command");
    drop(folder);
    adding.finish().success();
}

#[test]
fn an_edit_that_would_pass_the_size_limit_changes_nothing() {
    let project = Project::new();
    let before = format!("{{}}{}", " ".repeat((4 << 20) - 10));
    let refusal = project.file(Project::CONFIG, &before).run(["add", "s", "https://s.test"]);
    assert!(refusal.code != Some(0) && refusal.stderr.contains("4 MiB"), "{refusal}");
    assert!(project.read(Project::CONFIG) == before);
}

#[test]
#[cfg(unix)]
fn a_command_that_cannot_write_leaves_nothing_that_is_in_the_way_of_the_next() {
    // The signal for a file that is too large kills the command in the middle of a write.
    const FULL_DISK: [&str; 4] = ["sh", "-c", r#"trap "" XFSZ; ulimit -f 0; exec "$@""#, "sh"];
    const KILLED: [&str; 4] = ["sh", "-c", r#"ulimit -c 0; ulimit -f 1; exec "$@""#, "sh"];
    let project = Project::new();
    assert_ne!(project.zeromcp_behind(&FULL_DISK, ["new", "hello"]).run().code, Some(0));
    project.run(["new", "hello"]).success();

    let project = Project::new();
    project.file(
        CURSOR,
        mcp_servers(json!({ "a": { "command": "a", "env": { "TOKEN": "s3cret" } } })),
    );
    assert_eq!(project.zeromcp_behind(&KILLED, ["import"]).run().code, None);
    project.run(["import"]).success();
    assert_eq!(project.read(USER_ENV_FILE), "MCP_A_TOKEN=s3cret\n");
    assert_eq!(parsed(&project, USER_CONFIG)["remote"][0]["env"]["TOKEN"], "${MCP_A_TOKEN}");
}

#[test]
fn half_an_emoji_in_a_clients_history_is_read_and_kept() {
    let project = Project::new();
    let history = r#""history": ["cut \ud83d"]"#;
    project
        .file(CLAUDE_CODE, format!(r#"{{{history}, "mcpServers": {{"a": {{"command": "a"}}}}}}"#));
    for args in [&["import"][..], &["install", "claude-code"]] {
        project.run(args).success();
    }
    let installed = project.read(CLAUDE_CODE);
    assert!(installed.contains(history) && !installed.contains(r#""a":"#), "{installed}");
}

#[test]
#[cfg(target_os = "linux")]
fn a_folder_whose_name_is_not_utf_8_is_never_written_down_wrongly() {
    use std::os::unix::ffi::OsStrExt;

    let project = Project::new();
    let folder = project.path(std::ffi::OsStr::from_bytes(b"caf\xe9"));
    project.file(folder.join(Project::CONFIG), "{}");
    let refusal = project.zeromcp(["install", "cursor"]).current_dir(folder).run().exits(2);
    assert!(refusal.stderr.contains("is not UTF-8"), "{refusal}");
    assert!(!project.path(CURSOR).exists());
}
