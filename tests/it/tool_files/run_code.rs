//! The sandbox of code mode.

use serde_json::{Value, json};

use super::{HELLO, site};
use crate::support::{Client, Message, Mock, Project, assert_has};

fn project(mut config: Value) -> Project {
    config["mode"] = "code".into();
    Project::with_config(config)
}

#[track_caller]
fn run(client: &Client, code: &str) -> Message {
    client.call("run_code", json!({ "code": code }))
}

#[test]
fn only_the_returned_value_and_the_console_reach_the_model() {
    let rows: Vec<_> = (0..1000).collect();
    let server = Mock::stdio().tool("list_rows", move |call| call.text(json!(rows)));
    let project = project(json!({ "mcpServers": { "db": server.entry() } }));
    let code = "const [{ name }] = await search('rows');
        console.log('found', name);
        return JSON.parse((await call(name, { all: true })).content[0].text).slice(-2);";
    let content = json!([
        { "type": "text", "text": "[998,999]" },
        { "type": "text", "text": "Console:\nfound db__list_rows" },
    ]);
    assert_eq!(*run(&project.serve(), code).result(), json!({ "content": content }));
    assert_eq!(*server.wait_for("tools/call").arguments(), json!({ "all": true }));
}

#[test]
fn an_error_carries_its_line_and_keeps_what_was_printed() {
    let project = project(json!({}));
    let client = project.serve();
    for (code, why) in [
        ("\n\nnull.a", "TypeError"),
        ("\n\nlet = = 1", "SyntaxError"),
        ("\n\nawait call('missing')", "Unknown tool"),
    ] {
        let reply = run(&client, code);
        assert_has(reply.failure(), why);
        assert!(reply.failure().ends_with("at line 3"), "{reply:?}");
    }
    let reply = run(&client, "console.log('so far'); throw new Error('stop')");
    assert_eq!(reply.result()["content"][1]["text"], "Console:\nso far");
}

#[test]
fn code_cannot_leave_its_sandbox_even_where_permissions_are_bypassed() {
    let (site, origin) = site("page");
    let project = project(json!({ "bypass_permissions": true }));
    project.file("tools/hello.js", HELLO);
    let client = project.serve();
    let code = "const outer = call.constructor('return globalThis')();
        return ['fetch', 'process', 'require', 'ctx', 'std', 'os'].filter((it) => it in outer);";
    assert_eq!(run(&client, code).text(), "[]");
    assert_has(
        run(&client, &format!("await fetch('{origin}')")).failure(),
        "only call, data and search",
    );
    let file = json!(project.path("tools/hello.js")).to_string();
    for specifier in ["'node:fs'", "'zeromcp:fetch.js'", "'./fs.js'", "'code'", &file] {
        for load in ["import(it)", "Promise.resolve(`import(${JSON.stringify(it)})`).then(eval)"] {
            let reply = run(&client, &format!("const it = {specifier}; await {load}"));
            assert!(reply.failure().to_lowercase().contains("import"), "{reply:?}");
        }
    }
    assert_has(run(&client, "await call('run_code', { code: '' })").failure(), "Unknown tool");
    assert!(site.everything().is_empty());
}

#[test]
fn a_run_sees_nothing_of_an_earlier_one() {
    let project = project(json!({}));
    let client = project.serve();
    let code = "const seen = [typeof left, typeof [].left];
        globalThis.left = Array.prototype.left = 1;
        return seen.join();";
    for _ in 0..2 {
        assert_eq!(run(&client, code).text(), "undefined,undefined");
    }
}

#[test]
fn time_is_limited() {
    let project = project(json!({ "execute_timeout": 1500 }));
    let client = project.serve();
    for code in ["for (;;);", "await new Promise(() => {})"] {
        assert_has(run(&client, code).failure(), "run_code timed out after 1500 ms");
    }
}

#[test]
fn memory_calls_and_output_are_limited() {
    let server = Mock::stdio().tools(["echo"]);
    let project = project(json!({ "mcpServers": { "up": server.entry() } }));
    let client = project.serve();
    let code = "const kept = []; for (;;) kept.push(new ArrayBuffer(1 << 24))";
    assert_has(run(&client, code).failure(), "out of memory");

    assert_has(run(&client, "for (;;) await call('up__echo')").failure(), "limit is 200 calls");
    assert_eq!(server.received("tools/call").len(), 200);

    let reply = run(
        &client,
        "for (let i = 0; i < 2000; i++) console.log('€'.repeat(50)); return '€'.repeat(1e5)",
    );
    for block in [0, 1] {
        let text = reply.result()["content"][block]["text"].as_str().unwrap();
        assert!(text.len() < 33_000 && text.contains("truncated"), "{}", text.len());
    }
}

#[test]
fn cancelling_a_run_cancels_its_calls() {
    let server = Mock::stdio().held("slow");
    let project = project(json!({ "mcpServers": { "up": server.entry() } }));
    let client = project.serve();
    let id = client.start_call("run_code", json!({ "code": "await call('up__slow')" }));
    let call = server.wait_for("tools/call");
    client.cancel(&id);
    call.wait_until_cancelled();
}
