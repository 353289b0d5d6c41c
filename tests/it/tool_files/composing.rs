//! `ctx.call`.

use serde_json::json;

use super::{HELLO, asking_server, client_that_answers, run, workbench};
use crate::support::{Era, Mock, assert_has};

#[test]
fn a_file_calls_remote_and_local_tools_side_by_side() {
    let server = Mock::stdio().held("slow");
    let project = workbench(json!({ "mcpServers": { "up": server.entry() } }), &json!({}));
    project.file("tools/hello.js", HELLO);
    let client = project.serve();
    let code = "const calls = ['up__slow', 'up.slow', 'hello'].map((name) => ctx.call(name));
        return (await Promise.all(calls)).map((result) => result.content[0].text).join();";
    let id = client.start_call("run", json!({ "code": code }));
    for call in [0, 1].map(|nth| server.wait_for_nth(nth, "tools/call")) {
        call.text("slow");
    }
    assert_eq!(client.reply_to(&id).text(), "slow,slow,hello");
}

#[test]
fn large_results_all_reach_a_file_that_is_busy() {
    let server = Mock::stdio().tool("large", |call| call.text("x".repeat(9 << 20)));
    let config = json!({ "execute_timeout": 600_000, "mcpServers": { "up": server.entry() } });
    let project = workbench(config, &json!({ "fs": "read" }));
    let client = project.serve();
    let code = "const calls = [1, 2, 3, 4, 5].map(() => ctx.call('up__large'));
        while (!await fs.stat('go').catch(() => false));
        return (await Promise.all(calls)).length;";
    let id = client.start_call("run", json!({ "code": code }));
    server.wait_for_nth(4, "tools/call");
    // The server's replies come in order, so by the last of these the others have arrived.
    for _ in 0..2 {
        client.call("up__large", json!({}));
    }
    project.file("go", "");
    assert_eq!(client.reply_to(&id).text(), "5");
}

#[test]
fn a_failed_tool_is_a_result_and_a_wrong_call_throws() {
    let project = workbench(json!({}), &json!({}));
    project.file("tools/fails.js", "export default { execute() { throw 'no'; } };");
    let client = project.serve();
    assert_eq!(run(&client, "return (await ctx.call('fails')).isError").text(), "true");
    assert_has(run(&client, "await ctx.call('fials')").failure(), "fails");
    assert_has(run(&client, "await ctx.call('fails', 5)").failure(), "must be an object");
}

#[test]
fn a_hidden_tool_is_out_of_reach_unless_the_file_lists_it() {
    let server = Mock::stdio().tools(["filtered", "profiled"]);
    let config = json!({
        "mcpServers": { "up": server.entry_with(json!({ "exclude": ["filtered"] })) },
        "profiles": { "narrow": { "exclude": ["up__profiled"] } },
    });
    for is_listed in [false, true] {
        let tools = if is_listed { "up__*" } else { "other__*" };
        let project = workbench(config.clone(), &json!({ "tools": [tools] }));
        let client = project.zeromcp(["serve", "--profile", "narrow"]).client(Era::Legacy);
        for name in ["filtered", "profiled"] {
            client.call(&format!("up__{name}"), json!({})).error(-32602);
            let reply = run(&client, &format!("return ctx.call('up__{name}')"));
            if is_listed {
                assert_eq!(reply.text(), format!("{name} {{}}"));
            } else {
                assert_has(reply.failure(), "Unknown tool");
                assert!(server.received("tools/call").is_empty());
            }
        }
    }
}

#[test]
fn a_cycle_is_named() {
    let project = workbench(json!({}), &json!({}));
    project.file("tools/ping.js", "export default { execute: (_, ctx) => ctx.call('pong') };");
    project.file("tools/pong.js", "export default { execute: (_, ctx) => ctx.call('ping') };");
    let reply = project.serve().call("ping", json!({}));
    for part in ["cycle", "ping", "pong"] {
        assert_has(reply.failure(), part);
    }
}

#[test]
fn a_chain_may_be_only_so_deep() {
    let project = workbench(json!({}), &json!({}));
    for link in 0..40 {
        let code = format!("export default {{ execute: (_, ctx) => ctx.call('t{}') }};", link + 1);
        project.file(format!("tools/t{link}.js"), code);
    }
    project.file("tools/t40.js", HELLO);
    let client = project.serve();
    assert_eq!(client.call("t37", json!({})).text(), "hello");
    assert_has(client.call("t0", json!({})).failure(), "depth");
}

#[test]
fn cancellation_reaches_the_server_through_two_files() {
    let server = Mock::stdio().held("slow");
    let project = workbench(json!({ "mcpServers": { "up": server.entry() } }), &json!({}));
    project.file("tools/inner.js", "export default { execute: (_, ctx) => ctx.call('up__slow') };");
    let client = project.serve();
    let id = client.start_call("run", json!({ "code": "return ctx.call('inner')" }));
    let call = server.wait_for("tools/call");
    client.cancel(&id);
    call.wait_until_cancelled();
}

#[test]
fn a_question_reaches_the_client_through_two_files() {
    let server = asking_server();
    let project = workbench(json!({ "mcpServers": { "up": server.entry() } }), &json!({}));
    project
        .file("tools/ask.js", "export default { execute: (_, ctx) => ctx.call('up__confirm') };");
    let client = client_that_answers(&project, Era::Legacy);
    let id = client.start_call("run", json!({ "code": "return ctx.call('ask')" }));
    client.answer(&client.wait_for("elicitation/create"), &json!({ "action": "cancel" }));
    assert_eq!(client.reply_to(&id).text(), "cancel");
}
