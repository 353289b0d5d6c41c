//! `ctx.exec` and `permissions.exec`.
#![cfg(unix)]

use serde_json::json;

use super::{run, workbench};
use crate::support::{Era, Mock, assert_has, eventually};

#[test]
fn only_the_listed_commands_run() {
    for (permissions, is_allowed) in [
        (json!({}), false),
        (json!({ "exec": ["echo", "./touch"] }), false),
        (json!({ "exec": ["touch"] }), true),
        (json!({ "exec": true }), true),
    ] {
        let project = workbench(json!({}), &permissions);
        let reply = run(&project.serve(), "return ctx.exec('touch', ['made'])");
        assert_eq!(project.path("made").exists(), is_allowed);
        if !is_allowed {
            assert_has(reply.failure(), "Permission denied: running touch");
        }
    }
}

#[test]
fn arguments_never_meet_a_shell() {
    let project = workbench(json!({}), &json!({ "exec": true }));
    let client = project.serve();
    let code = "return (await ctx.exec('printf', ['%s|', '$HOME *', '; touch made'])).stdout";
    assert_eq!(run(&client, code).text(), "$HOME *|; touch made|");
    assert_has(run(&client, "await ctx.exec('touch made')").failure(), "arguments go in a list");
    assert_has(run(&client, "await ctx.exec('touch', 'made')").failure(), "pass a list");
    assert!(!project.path("made").exists());
}

#[test]
fn a_command_takes_input_and_gives_its_code_and_both_outputs() {
    let project = workbench(json!({}), &json!({ "exec": ["sh"] }));
    let code = "const script = 'cat; ls >&2; printf %s $SECRET; exit 3';
        return ctx.exec('sh', ['-c', script], { input: 'in', cwd: 'tools' })";
    let client = project.zeromcp(["serve"]).env("SECRET", "hunter2").client(Era::Legacy);
    assert_eq!(run(&client, code).text(), r#"{"code":3,"stdout":"in","stderr":"run.js\n"}"#);
}

#[test]
fn under_a_bare_path_a_command_gets_the_login_shells() {
    use std::os::unix::fs::PermissionsExt;

    let project = workbench(json!({}), &json!({ "exec": ["outer"] }));
    let shell = format!("echo PATH={}", project.path("bin").display());
    for (file, script) in [("shell", &*shell), ("bin/outer", "inner"), ("bin/inner", "echo found")]
    {
        project.file(file, format!("#!/bin/sh\n{script}\n"));
        std::fs::set_permissions(project.path(file), PermissionsExt::from_mode(0o755)).unwrap();
    }
    let command = project.zeromcp(["serve"]).env("PATH", "").env("SHELL", project.path("shell"));
    let reply = run(&command.client(Era::Legacy), "return (await ctx.exec('outer')).stdout");
    assert_eq!(reply.text(), "found\n");
}

#[test]
fn endless_output_is_cut_off() {
    let project = workbench(json!({}), &json!({ "exec": ["yes"] }));
    assert_has(run(&project.serve(), "await ctx.exec('yes')").failure(), "more than 16 MiB");
}

#[test]
fn a_command_dies_with_its_call() {
    let program = Mock::stdio();
    let project = workbench(json!({}), &json!({ "exec": true }));
    let client = project.serve();
    let entry = program.entry();
    let script = format!("sleep 1000 | {} {}", entry["command"], entry["args"][0]);
    let code = format!("await ctx.exec('sh', ['-c', {}])", json!(script));
    let id = client.start_call("run", json!({ "code": code }));
    let child = program.child(0);
    client.cancel(&id);
    eventually("the grandchild is gone", || !child.is_connected());
}
