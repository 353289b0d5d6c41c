//! A wrapper that restricts its tool holds whatever happens to its file, and however it is called.

use std::fs;

use serde_json::{Value, json};

use crate::support::{Client, Mock, Project, assert_has, eventually};

const FILE: &str = "guards/up/create.js";
const GUARD: &str = "export default {
    execute(args, ctx) {
      if (args.repo === 'secret') throw new Error('Not that one');
      return ctx.next({ ...args, owner: 'acme' });
    },
  };";

fn guarded() -> (Project, Mock) {
    let properties = json!({
        "repo": { "type": "string" },
        "env": { "type": "object", "additionalProperties": { "type": "string" } },
    });
    let schema = json!({ "type": "object", "properties": properties });
    let server = Mock::stdio().list("tools", [json!({ "name": "create", "inputSchema": schema })]);
    let project = Project::with_servers([("up", &server)]);
    let mut config: Value = project.read(Project::CONFIG).parse().unwrap();
    config["tools"] = "guards".into();
    project.config(config).file(FILE, GUARD);
    (project, server)
}

/// Repeats the forbidden call until it fails for this reason. It must fail each time.
#[track_caller]
fn wait_for_refusal(client: &Client, why: &str) {
    eventually(why, || {
        client.call("up__create", json!({ "repo": "secret" })).failure().contains(why)
    });
}

#[test]
fn a_wrapper_without_its_export_blocks_its_tool_until_it_is_deleted() {
    for code in ["", "export const half = 1;"] {
        let (project, server) = guarded();
        let client = project.serve();
        wait_for_refusal(&client, "Not that one");
        project.file(FILE, code);
        wait_for_refusal(&client, "no default export");
        client.wait_log("no default export");
        wait_for_refusal(&project.serve(), "no default export");
        assert!(server.received("tools/call").is_empty());

        fs::remove_file(project.path(FILE)).unwrap();
        eventually("the tool is the server's own again", || {
            client.call("up__create", json!({ "repo": "secret" })).result()["isError"] != true
        });
    }
}

#[test]
fn a_helper_does_not_displace_the_wrapper_of_the_same_name() {
    let (project, _server) = guarded();
    project.file(FILE, "export const shared = 1;").file("guards/up/create.ts", GUARD);
    assert_has(project.serve().call("up__create", json!({})).text(), "acme");
}

#[test]
fn a_wrapper_outlasts_its_folder() {
    for folder in ["guards", "guards/up"] {
        let (project, server) = guarded();
        let client = project.serve();
        wait_for_refusal(&client, "Not that one");
        fs::rename(project.path(folder), project.path("elsewhere")).unwrap();
        wait_for_refusal(&client, "is gone or cannot be read");
        fs::rename(project.path("elsewhere"), project.path(folder)).unwrap();
        wait_for_refusal(&client, "Not that one");
        assert!(server.received("tools/call").is_empty());
    }
}

#[test]
fn a_start_without_the_folder_remembers_its_wrappers() {
    let (project, _server) = guarded();
    project.run(["list"]).success();
    fs::rename(project.path("guards"), project.path("elsewhere")).unwrap();
    for _ in 0..2 {
        wait_for_refusal(&project.serve(), "is gone or cannot be read");
    }
    fs::create_dir(project.path("guards")).unwrap();
    assert_has(project.serve().call("up__create", json!({ "repo": "secret" })).text(), "secret");
}

#[test]
#[cfg(unix)]
fn a_link_that_leads_nowhere_blocks_the_tools_behind_it() {
    for path in [FILE, "guards/up"] {
        let (project, _server) = guarded();
        project.run(["list"]).success();
        fs::rename(project.path(path), project.path("elsewhere")).unwrap();
        std::os::unix::fs::symlink("unmounted", project.path(path)).unwrap();
        wait_for_refusal(&project.serve(), "cannot be read");
    }
}

#[test]
fn arguments_that_a_server_could_read_differently_do_not_pass() {
    let (project, server) = guarded();
    let forward = "export default { execute: (args, ctx) => ctx.call('up__create', args.inner) };";
    let client = project.file("guards/forward.js", forward).serve();
    for (arguments, why) in [
        (r#"{"repo":"secret","r\u0065po":"open"}"#, "given twice"),
        (r#"{"repo":"open","Repo":"secret"}"#, r#""Repo" differs only in case"#),
        (r#"{"REPO":"secret"}"#, r#"from "repo""#),
        (r#"{"Owner":"other"}"#, "differ only in case"),
        (r#"{"list":[{"k":1,"\u212a":2}]}"#, "differ only in case"),
    ] {
        assert_has(client.call_raw("up__create", arguments).failure(), why);
        assert_has(
            client.call_raw("forward", &format!(r#"{{"inner":{arguments}}}"#)).failure(),
            "was not sent",
        );
    }
    assert!(server.received("tools/call").is_empty());
    let map = json!({ "env": { "http_proxy": "a", "HTTP_PROXY": "b" } });
    assert_has(client.call("up__create", map).text(), r#""http_proxy":"a","HTTP_PROXY":"b""#);
}
