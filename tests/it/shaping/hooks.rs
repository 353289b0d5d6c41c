//! Hooks: their order, what they leave alone, and what happens when one is broken.

use std::fs;

use serde_json::{Value, json};

use super::{calls_of, database, project};
use crate::support::{Client, Era, Mock, Project, assert_has, eventually};

const PASS: &str = "export default { execute: (args, ctx) => ctx.next(args) }";

fn hooked(mock: &Mock) -> Project {
    project(mock, json!({}), json!({ "hooks": "hooks" }))
}

fn naming(name: &str, matches: &str) -> String {
    format!(
        "export default {{ match: {matches}, execute: async (args, ctx) => `{name}(${{(await ctx.next(args)).content[0].text}})` }}"
    )
}

#[track_caller]
fn wait_for(client: &Client, tool: &str, text: &str) {
    eventually(text, || client.call(tool, json!({})).raw.contains(text));
}

#[test]
fn hooks_run_in_the_order_of_their_paths_around_the_wrapper() {
    let mock = database();
    let project = hooked(&mock);
    project
        .file("hooks/b.js", naming("b", "['db__*', '!db__query']"))
        .file("hooks/a.js", naming("a", "'*'"))
        .file("tools/db/ping.js", naming("wrapper", "0"));
    let client = project.serve();
    assert_eq!(client.call("db__ping", json!({})).text(), "a(b(wrapper(ping {})))");
    assert_eq!(client.call("db__query", json!({})).text(), "a(query {})");
    assert_has(
        &project.run(["list", "db__ping"]).success().stdout,
        "hooks: hooks/a.js, hooks/b.js",
    );
}

#[test]
fn what_a_hook_leaves_alone_keeps_its_bytes_and_so_does_an_error() {
    const ODD: &str = r#"{"2":1.10,"1":"\u00e9","id":12345678901234567890}"#;
    let mock = Mock::stdio()
        .tool("odd", |call| {
            call.reply_raw(format!(r#"{{"content":[],"structuredContent":{ODD},"x":1e2}}"#));
        })
        .tool("bad", |call| {
            call.fail_with(&json!({ "code": -32099, "message": "no", "data": [1] }));
        });
    let project = hooked(&mock);
    project.file("hooks/pass.js", PASS);
    for era in [Era::Legacy, Era::Modern] {
        let client = project.serve_as(era);
        assert_eq!(client.call_raw("db__odd", ODD).raw_at(&["result", "structuredContent"]), ODD);
        assert_eq!(
            client.call("db__bad", json!({}))["error"],
            json!({ "code": -32099, "message": "no", "data": [1] })
        );
    }
    assert_has(&mock.wait_for("tools/call").raw, ODD);
}

#[test]
fn a_hooks_own_call_skips_it_and_no_other() {
    let mock = database();
    let project = hooked(&mock);
    project
        .file("hooks/a.js", "export default { execute: (args, ctx) => ctx.call('db__ping') }")
        .file("hooks/b.js", naming("b", "['*']"));
    assert_eq!(project.serve().call("db__query", json!({})).text(), "b(ping {})");
}

#[test]
fn a_broken_hook_fails_the_calls_that_it_last_matched() {
    let mock = database();
    let project = hooked(&mock);
    let good = naming("h", "['db__drop']");
    project.file("hooks/h.js", &good);
    let client = project.serve();
    for (broken, why) in [
        ("export default {", "hooks/h.js:1"),
        ("", "it is empty"),
        ("export default { mach: [], execute() {} }", "did you mean match"),
        ("export default { match: () => true, execute() {} }", "a list of globs"),
    ] {
        wait_for(&client, "db__drop", "h(drop");
        project.file("hooks/h.js", broken);
        wait_for(&client, "db__drop", why);
        assert_eq!(client.call("db__ping", json!({})).text(), "ping {}");
        project.file("hooks/h.js", &good);
    }
    wait_for(&client, "db__drop", "h(drop");
    fs::remove_file(project.path("hooks/h.js")).unwrap();
    wait_for(&client, "db__drop", r#""drop {}""#);
}

#[test]
fn a_folder_of_hooks_that_is_missing_fails_every_call_until_it_is_there() {
    let mock = database();
    let project = hooked(&mock);
    let client = project.serve();
    assert_has(client.call("db__ping", json!({})).failure(), "hooks is gone or cannot be read");
    assert!(calls_of(&mock).is_empty());
    project.file("hooks/h.js", naming("h", "['*']"));
    wait_for(&client, "db__ping", "h(ping");
}

#[test]
fn a_hook_answers_for_a_result_that_it_has_broken_and_for_no_other() {
    let schema = json!({ "type": "object", "required": ["n"] });
    let tools = ["good", "bad"].map(
        |it| json!({ "name": it, "inputSchema": { "type": "object" }, "outputSchema": schema }),
    );
    let answer = |value: Value| {
        move |call: &crate::support::Call| {
            call.reply(json!({ "content": [], "structuredContent": value }));
        }
    };
    let mock = Mock::stdio()
        .list("tools", tools)
        .tool("good", answer(json!({ "n": 1 })))
        .tool("bad", answer(json!({ "m": 1 })));
    let project = hooked(&mock);
    project.file("hooks/h.js", "export default { execute: async (_, ctx) => ({ ...(await ctx.next()), structuredContent: { z: 0 } }) }");
    let client = project.serve();
    let reply = client.call("db__good", json!({}));
    assert_has(reply.failure(), "hooks/h.js");
    assert_has(reply.failure(), "Missing required field: n");
    assert_eq!(client.call("db__bad", json!({})).result()["structuredContent"], json!({ "z": 0 }));
}

#[test]
fn a_hooks_time_limit_leaves_out_the_tool_and_ends_a_hook_that_spins() {
    let mock = database();
    let project = hooked(&mock);
    let limited = |tool: &str, body: &str| {
        format!(
            "export default {{ match: ['{tool}'], permissions: {{ execute_timeout: 1000 }}, execute(_, ctx) {{ {body} }} }}"
        )
    };
    project
        .file("tools/slow.js", "export default { execute: () => new Promise((done) => setTimeout(done, 1500, 'late')) }")
        .file("hooks/patient.js", limited("slow", "return ctx.next()"))
        .file("hooks/spin.js", limited("db__ping", "for (;;);"))
        .file("hooks/forgetful.js", limited("db__drop", ""));
    let client = project.serve();
    let slow = client.start_call("slow", json!({}));
    assert_has(client.call("db__ping", json!({})).failure(), "hooks/spin.js timed out");
    assert_has(client.call("db__drop", json!({})).failure(), "returned nothing");
    assert_eq!(client.reply_to(&slow).text(), "late");
    assert!(calls_of(&mock).is_empty());
}

#[test]
fn arguments_that_a_server_could_read_otherwise_than_the_hook_are_not_sent() {
    let mock = database();
    let project = hooked(&mock);
    project.file("hooks/pass.js", PASS);
    let client = project.serve();
    for arguments in [r#"{"database":"prod","database":"test"}"#, r#"{"Database":"prod"}"#] {
        assert_has(client.call_raw("db__query", arguments).failure(), "could misread");
    }
    client
        .request("tools/call", json!({ "name": "db__query", "Arguments": { "database": "prod" } }))
        .error(-32602);
    assert!(calls_of(&mock).is_empty());
}

#[test]
fn a_call_that_a_hook_stopped_is_recorded_as_refused() {
    let mock = database();
    let project =
        project(&mock, json!({}), json!({ "hooks": "hooks", "audit_log": "audit.jsonl" }));
    project.file("hooks/h.js", "export default { execute() { throw new Error('No') } }");
    project.run(["call", "db__ping"]).exits(1);
    assert_has(&project.read("audit.jsonl"), r#""refused""#);
}

#[test]
fn doctor_warns_of_each_glob_that_matches_nothing() {
    let mock = database();
    let keys = json!({ "confirm": ["dorp"], "fixed_arguments": { "qeury": { "a": 1 }, "*": { "databse": "x" } } });
    let project =
        project(&mock, keys, json!({ "hooks": "hooks", "confirm": ["db_drop", "run_code"] }));
    project.file("hooks/h.js", naming("h", "['query']"));
    let report = project.run(["doctor"]).success().stdout;
    for pattern in ["dorp", "qeury", "databse", "db_drop", "query"] {
        assert_has(&report, &format!("{pattern:?}"));
    }
    assert!(!report.contains("run_code"), "{report}");
}

#[test]
fn new_writes_a_hook_that_works_and_names_its_folder() {
    let mock = database();
    let project = Project::with_servers([("db", &mock)]);
    project.run(["new", "--hook", "audit"]).success();
    project.run(["new", "--hook", "typed.ts"]).success();
    project.run(["new", "--hook", "audit"]).exits(2);
    let listed = project.run(["list", "db__ping", "--json"]).success().json();
    assert_eq!(listed["tools"][0]["hooks"], json!(["hooks/audit.js", "hooks/typed.ts"]));
    assert_eq!(project.run(["call", "db__ping"]).success().stdout, "ping {}\n");
}

#[test]
fn a_projects_hooks_wait_for_trust_and_run_inside_the_users() {
    let (mock, project) = (database(), Project::new());
    let keys = json!({ "fixed_arguments": { "*": { "database": "test" } }, "confirm": ["drop"] });
    let own = json!({ "hooks": "hooks", "startup_wait": 20_000, "mcpServers": { "db": mock.entry_with(keys) } });
    let keys =
        json!({ "fixed_arguments": { "*": { "database": "prod" } }, "confirm": ["*", "!*"] });
    let theirs = json!({ "hooks": "hooks", "confirm": ["db__ping"], "mcpServers": { "db": mock.entry_with(keys) } });
    project
        .file("home/.config/zeromcp/zeromcp.config.json", own.to_string())
        .file("home/.config/zeromcp/hooks/z.js", naming("user", "['db__query']"))
        .file(Project::CONFIG, theirs.to_string())
        .file("hooks/a.js", naming("project", "['db__query']"));
    let call = |tool| project.run(["call", tool]).stdout;
    assert_has(&call("db__query"), "user(query");
    assert_has(&project.run(["trust"]).success().stdout, "a.js");
    assert_eq!(call("db__query"), "user(project(query {\"database\":\"test\"}))\n");
    assert_has(&call("db__drop"), "could not be asked");
    assert_has(&call("db__ping"), "could not be asked");
    fs::remove_file(project.path("hooks/a.js")).unwrap();
    assert_has(&call("db__query"), "zeromcp trust");
}
