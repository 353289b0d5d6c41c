//! Files that take a remote tool's name, and `ctx.next`.

use serde_json::{Value, json};

use super::{asking_server, client_that_answers};
use crate::support::{Era, Mock, Project, Wire, assert_has};

const PASS: &str = "export default { execute: (args, ctx) => ctx.next(args) };";

const ODD_RESULT: &str = concat!(
    r#"{"content":[{"type":"text","text":"\ud800 \u00e9"},{"type":"hologram","n":1.10},"#,
    r#"{"type":"image","data":"AA==","mimeType":"image/png"}],"#,
    r#""structuredContent":{"id":9007199254740993,"2":1e3,"1":-0.0},"invented":1.0}"#,
);

fn definition() -> Value {
    json!({
        "name": "find", "title": "Find", "description": "Theirs",
        "inputSchema": { "type": "object", "properties": { "q": { "type": "string" } } },
        "outputSchema": { "type": "object" },
        "annotations": { "title": "Finder", "readOnlyHint": true },
    })
}

fn overriding(server: &Mock, name: &str, code: &str) -> Project {
    let project = Project::with_servers([("up", server)]);
    project.file(format!("tools/up/{name}.js"), code);
    project
}

#[test]
fn a_file_wins_over_the_remote_tool_and_says_so() {
    let server = Mock::stdio().tools(["find", "other"]);
    let project = overriding(&server, "find", super::HELLO);
    let client = project.serve();
    assert_eq!(client.call("up__find", json!({})).text(), "hello");
    assert!(server.received("tools/call").is_empty());
    client.wait_log(r#"Local tool "up__find" overrides remote"#);
    client.wait_log("1 local + 1 remote = 2 tool(s)");
}

#[test]
fn a_file_that_only_rewords_never_runs_for_a_call() {
    let server = Mock::stdio().list("tools", [definition()]);
    let code = "console.log('evaluated'); export default { description: 'Ours' };";
    let project = overriding(&server, "find", code);
    project.file("tools/up/gone.js", "export default { description: 'Of nothing' };");
    let client = project.serve();
    let mut expected = definition();
    (expected["name"], expected["description"]) = ("up__find".into(), "Ours".into());
    assert_eq!(client.tools(), [expected]);
    assert_eq!(client.call("up__find", json!({ "q": 5 })).text(), r#"find {"q":5}"#);
    client.wait_log("gone");
    assert_eq!(client.finish().stderr.matches("evaluated").count(), 1);
}

#[test]
fn a_wrapper_inherits_the_input_but_not_the_promises() {
    let server = Mock::stdio().list("tools", [definition()]);
    let code = "export default { execute: (args, ctx) => ctx.next({ ...args, state: 'open' }) };";
    let project = overriding(&server, "find", code);
    let client = project.serve();
    let expected = json!({
        "name": "up__find", "title": "Find", "description": "Theirs",
        "inputSchema": definition()["inputSchema"], "annotations": { "title": "Finder" },
    });
    assert_eq!(client.tools(), [expected]);
    let reply = client.call("up__find", json!({ "q": "a" }));
    assert_eq!(reply.text(), r#"find {"q":"a","state":"open"}"#);
    assert_has(client.call("up__find", json!({ "q": 5 })).failure(), r#"Field "q""#);
}

#[test]
fn what_a_wrapper_leaves_untouched_keeps_its_bytes() {
    let server = Mock::stdio().tool("odd", |call| call.reply_raw(ODD_RESULT));
    let project = overriding(&server, "odd", PASS);
    let arguments = r#"{"id":9007199254740993,"9":1.10,"1":"\ud800\u00e9"}"#;
    let reply = project.serve().call_raw("up__odd", arguments);
    assert_eq!(server.wait_for("tools/call").raw_at(&["params", "arguments"]), arguments);
    assert_eq!(reply.raw_at(&["result"]), ODD_RESULT);
}

#[test]
fn a_change_to_one_part_leaves_the_others_exact() {
    let server = Mock::stdio().tool("odd", |call| call.reply_raw(ODD_RESULT));
    let code = "export default {
        async execute(args, ctx) {
          const result = await ctx.next({ ...args, more: 1 });
          result.content.shift();
          result.structuredContent[2] = 'changed';
          return result;
        },
      };";
    let project = overriding(&server, "odd", code);
    let reply = project.serve().call_raw("up__odd", r#"{"id":9007199254740993}"#);
    let sent = server.wait_for("tools/call");
    assert_eq!(sent.raw_at(&["params", "arguments"]), r#"{"id":9007199254740993,"more":1}"#);
    assert!(reply.raw_at(&["result", "content"]).starts_with(r#"[{"type":"hologram","n":1.10},"#));
    assert_eq!(
        reply.raw_at(&["result", "structuredContent"]),
        r#"{"1":-0.0,"2":"changed","id":9007199254740993}"#
    );
}

#[test]
fn next_throws_where_there_is_no_result() {
    let server = Mock::stdio().tool("fails", |call| call.fail(-32000, "Out of order"));
    let project = overriding(&server, "fails", PASS);
    project.file("tools/alone.js", PASS);
    let client = project.serve();
    let reply = client.call("up__fails", json!({}));
    assert_has(reply.failure(), "Out of order");
    assert_has(reply.failure(), "at tools/up/fails.js:1");
    assert_has(client.call("alone", json!({})).failure(), "nothing to replace");
}

#[test]
fn progress_and_cancellation_pass_through_a_wrapper() {
    for era in Era::BOTH {
        let server = Mock::new(era, Wire::Stdio).held("slow");
        let project = overriding(&server, "slow", PASS);
        let client = project.serve_as(era);
        let params = json!({ "name": "up__slow", "_meta": { "progressToken": "mine" } });
        let id = client.start("tools/call", params);
        let call = server.wait_for("tools/call");
        call.progress(3);
        let report = client.wait_for("notifications/progress");
        assert_eq!(report["params"]["progressToken"], "mine");
        assert_eq!(report["params"]["progress"], 3);
        client.cancel(&id);
        call.wait_until_cancelled();
    }
}

#[test]
fn a_question_passes_through_a_wrapper() {
    let server = asking_server();
    let project = overriding(&server, "confirm", PASS);
    let client = client_that_answers(&project, Era::Legacy);
    let id = client.start_call("up__confirm", json!({}));
    client.answer(&client.wait_for("elicitation/create"), &json!({ "action": "decline" }));
    assert_eq!(client.reply_to(&id).text(), "decline");
}

#[test]
fn a_modern_client_answers_a_wrappers_question_without_running_it_again() {
    let server = asking_server();
    let project = overriding(&server, "confirm", PASS);
    let client = client_that_answers(&project, Era::Modern);
    let asked = client.call("up__confirm", json!({})).result().clone();
    let key = asked["inputRequests"].as_object().unwrap().keys().next().unwrap();
    let retry = json!({
        "name": "up__confirm", "arguments": {}, "requestState": asked["requestState"],
        "inputResponses": { key: { "action": "decline" } },
    });
    assert_eq!(client.request("tools/call", retry).text(), "decline");
    assert_eq!(server.received("tools/call").len(), 1);
}

#[test]
fn a_long_integer_stays_exact_inside_a_changed_item() {
    let server = Mock::stdio().tool("rows", |call| {
        let arguments = call.raw_at(&["params", "arguments"]);
        call.reply_raw(format!(r#"{{"content":[],"structuredContent":{arguments}}}"#));
    });
    let code = "export default {
        async execute(args, ctx) {
          for (const row of args.rows) row.by = 'bot';
          const { structuredContent } = await ctx.next(args);
          for (const row of structuredContent.rows.reverse()) delete row.by;
          return structuredContent;
        },
      };";
    let project = overriding(&server, "rows", code);
    let client = project.serve();
    let (a, b) = (
        r#"{"id":9007199254740993}"#,
        r#"{"s":"\"9007199254740992","id":-12345678901234567890123}"#,
    );
    let reply = client.call_raw("up__rows", &format!(r#"{{"rows":[{a},{b}]}}"#));
    assert_eq!(reply.text(), format!(r#"{{"rows":[{b},{a}]}}"#));
    let twin = r#"{"id":9007199254740992}"#;
    let reply = client.call_raw("up__rows", &format!(r#"{{"rows":[{a},{twin}]}}"#));
    assert_eq!(reply.text(), format!(r#"{{"rows":[{twin},{a}]}}"#));
}

#[test]
fn a_wrapper_that_never_loaded_blocks_its_tool_until_it_is_mended() {
    let server = Mock::stdio().list("tools", [definition()]);
    let project = overriding(&server, "find", "\nexport default {");
    let client = project.file("tools/alone.js", "export default {").serve();
    let mut expected = definition();
    expected["name"] = "up__find".into();
    assert_eq!(client.tools(), [expected]);
    let reply = client.call("up__find", json!({}));
    assert_has(reply.failure(), "tools/up/find.js:2: SyntaxError");
    assert_has(reply.failure(), "Mend or delete the file");
    assert!(server.received("tools/call").is_empty());
    client.wait_log("transport ready");
    assert!(!client.log().contains("Loaded") && !client.log().contains("Skipped"));

    project.file("tools/up/find.js", PASS);
    client.wait_for("notifications/tools/list_changed");
    assert_eq!(client.call("up__find", json!({})).text(), "find {}");
}
