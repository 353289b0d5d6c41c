//! Arguments in, and results, errors, progress and log lines out.

use serde_json::json;

use super::{run, workbench};
use crate::support::{Era, Mock, Project, assert_has};

#[test]
fn arguments_are_checked_first_and_extra_ones_pass() {
    let project = Project::new();
    project.file(
        "tools/echo.js",
        "export default {
           input: { name: 'string', n: { type: 'integer', optional: true } },
           execute: (args) => args,
         };",
    );
    let client = project.serve();
    assert_eq!(client.call("echo", json!({ "name": "a", "x": 1 })).text(), r#"{"name":"a","x":1}"#);
    let odd = client.call_raw("echo", r#"{"name":"\ud800","n":2.0}"#);
    assert_eq!(odd.text(), r#"{"name":"\ud800","n":2}"#);
    insta::assert_snapshot!(client.call("echo", json!({ "n": 1.5 })).failure(), @r#"
    Invalid arguments:
    Missing required field: name
    Field "n" is not of type "integer"
    "#);
    let bare = client.request("tools/call", json!({ "name": "echo" }));
    assert_has(bare.failure(), "Missing required field: name");
}

#[test]
fn a_returned_value_becomes_a_result() {
    let project = workbench(json!({}), &json!({}));
    for era in Era::BOTH {
        let client = project.serve_as(era);
        for (value, text) in [
            ("'two\\nlines'", "two\nlines"),
            ("0", "0"),
            ("undefined", "null"),
            ("[1, { a: null }]", r#"[1,{"a":null}]"#),
            ("{ content: ['a page'] }", r#"{"content":["a page"]}"#),
            (
                "{ content: [{ type: 'text', text: 5 }] }",
                r#"{"content":[{"type":"text","text":5}]}"#,
            ),
            ("{ id: 1, content: [] }", r#"{"id":1,"content":[]}"#),
        ] {
            let reply = run(&client, &format!("return {value}"));
            assert_eq!(reply.result()["content"], json!([{ "type": "text", "text": text }]));
            assert!(reply.result().get("structuredContent").is_none());
        }
        assert!(run(&client, r"return '\ud800'").raw.contains(r#""text":"\ud800""#));
        let image = json!([{ "type": "image", "data": "AA==", "mimeType": "image/png" }]);
        let reply = run(&client, &format!("return {{ content: {image}, isError: true }}"));
        assert_eq!(
            (&reply.result()["content"], &reply.result()["isError"]),
            (&image, &json!(true))
        );
    }
}

#[test]
fn an_output_schema_adds_structured_content() {
    let project = Project::new();
    let file = "export default { outputSchema: { type: 'object' }, execute: () => ({ n: 1 }) };";
    let reply = project.file("tools/count.js", file).serve().call("count", json!({}));
    assert_eq!(reply.text(), r#"{"n":1}"#);
    assert_eq!(reply.result()["structuredContent"], json!({ "n": 1 }));
}

#[test]
fn whatever_is_thrown_is_an_error_result() {
    let project = workbench(json!({}), &json!({}));
    let client = project.serve();
    for (code, why) in [
        ("throw new RangeError('too far')", "RangeError: too far"),
        ("throw 'text'", "text"),
        ("throw { code: 7 }", r#"{"code":7}"#),
        ("throw Object.create(null)", "cannot be shown"),
        ("const a = {}; a.a = a; return a", "circular"),
        ("return 2 ** 53", "BigInt"),
        ("new Intl.NumberFormat()", "no locale data"),
        ("process.exit(1)", "not available"),
    ] {
        assert_has(run(&client, code).failure(), why);
    }
}

#[test]
fn calls_run_side_by_side_and_share_the_modules_state() {
    let project = Project::new();
    project.file(
        "tools/meet.js",
        "const { promise, resolve } = Promise.withResolvers();
         let arrived = 0;
         export default {
           async execute({ me }) {
             if (++arrived === 20) resolve();
             await promise;
             return `${me} of ${arrived}`;
           },
         };",
    );
    let client = project.serve();
    let ids: Vec<_> = (0..20).map(|me| client.start_call("meet", json!({ "me": me }))).collect();
    for (me, id) in ids.iter().enumerate() {
        assert_eq!(client.reply_to(id).text(), format!("{me} of 20"));
    }
    assert_eq!(client.call("meet", json!({ "me": "late" })).text(), "late of 21");
}

#[test]
fn output_goes_to_the_log_and_never_to_the_protocol() {
    let project = workbench(json!({}), &json!({}));
    let client = project.serve();
    let code = r#"console.log("seen", { a: 1 });
        console.groupCollapsed(); console.countReset(); console.time(); console.timeLog();
        process.stdout.write('{"jsonrpc":"2.0","method":"written"}\n');
        Promise.reject(new Error("unhandled"));
        setTimeout(() => { throw new Error("in a timer") });
        return "done";"#;
    assert_eq!(run(&client, code).text(), "done");
    client.wait_log("[tools/run.js] seen { a: 1 }");
    client.wait_log(r#""method":"written""#);
    client.wait_log("Uncaught Error: unhandled");
    client.wait_log("Uncaught Error: in a timer");
    assert_eq!(run(&client, "return 'alive'").text(), "alive");
    assert!(client.unread().is_empty());
}

#[test]
fn progress_arrives_under_the_clients_token() {
    let project = workbench(json!({}), &json!({}));
    let client = project.serve();
    let code = "ctx.progress(1, 2, 'half'); ctx.progress(2)";
    run(&client, code).text();
    assert!(client.unread().is_empty());

    let meta = json!({ "progressToken": "mine" });
    let params = json!({ "name": "run", "arguments": { "code": code }, "_meta": meta });
    client.request("tools/call", params).text();
    let reports: Vec<_> = client.unread().iter().map(|it| it["params"].clone()).collect();
    let first = json!({ "progressToken": "mine", "progress": 1, "total": 2, "message": "half" });
    assert_eq!(reports, [first, json!({ "progressToken": "mine", "progress": 2 })]);
}

#[test]
fn cancelling_aborts_the_signal_and_the_fetch() {
    let silent = Mock::http().intercept(|_| true);
    let project = workbench(json!({}), &json!({}));
    let client = project.serve();
    let code = format!(
        "await ctx.fetch('{}').catch(({{ name }}) => console.log(name, ctx.signal.aborted))",
        silent.url()
    );
    let id = client.start_call("run", json!({ "code": code }));
    let request = silent.wait_for("GET");
    client.cancel(&id);
    client.wait_log("AbortError true");
    crate::support::eventually("the connection is closed", || !request.is_open());
    run(&client, "").text();
    assert!(client.unread().is_empty());
}

#[test]
fn a_ctx_is_of_no_use_after_its_call() {
    let project = workbench(json!({}), &json!({}));
    let client = project.serve();
    run(&client, "globalThis.kept = ctx").text();
    assert_has(run(&client, "await kept.call('run', { code: '' })").failure(), "has ended");
}
