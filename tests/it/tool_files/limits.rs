//! Runaways, and what stopping one costs.

use serde_json::json;

use super::{HELLO, asking_server, client_that_answers, run, workbench};
use crate::support::{Era, Project, assert_has};

/// Shows that `code` fails with `why`, that another file answers meanwhile, and its own afterwards.
#[track_caller]
fn is_stopped(code: &str, time_limit: u32, why: &str) {
    let project = workbench(json!({}), &json!({ "execute_timeout": time_limit }));
    let counter = "let calls = 0; export default { execute: () => ++calls };";
    let client = project.file("tools/count.js", counter).serve();
    assert_eq!(client.call("count", json!({})).text(), "1");
    let id = client.start_call("run", json!({ "code": format!("console.log('off'); {code}") }));
    client.wait_log("] off");
    assert_eq!(client.call("count", json!({})).text(), "2");
    assert_has(client.reply_to(&id).failure(), why);
    assert_eq!(run(&client, "return 'again'").text(), "again");
    assert_eq!(client.call("count", json!({})).text(), "3");
}

#[test]
fn a_loop_is_stopped() {
    is_stopped("for (;;) try { for (;;); } catch {}", 3000, "run timed out after 3000 ms");
}

#[test]
fn a_promise_loop_is_stopped() {
    is_stopped("for (;;) await null", 3000, "timed out");
}

#[test]
fn a_long_built_in_is_stopped() {
    is_stopped("new Array(2 ** 32 - 1).join('')", 3000, "timed out");
}

#[test]
fn allocation_is_stopped() {
    let code = "globalThis.kept = []; for (;;) kept.push(new Uint8Array(1 << 20))";
    is_stopped(code, 30_000, "out of memory: the limit is 256 MiB");
}

#[test]
fn allocation_in_small_pieces_is_stopped() {
    let code = "globalThis.kept = [new ArrayBuffer(250 << 20)]; for (;;) kept = { kept }";
    is_stopped(code, 30_000, "out of memory");
}

#[test]
fn recursion_is_stopped() {
    is_stopped("(function down() { down(); })()", 30_000, "call stack");
    is_stopped("JSON.parse('['.repeat(1e6))", 30_000, "call stack");
    is_stopped(
        "const a = { toJSON: () => ctx.progress(0) ?? [a] }; return a",
        30_000,
        "call stack",
    );
}

#[test]
fn bytes_that_rust_makes_count_against_the_cap() {
    let code = "const text = 'x'.repeat(16 << 20), kept = [];
        for (;;) kept.push(new TextEncoder().encode(text))";
    is_stopped(code, 30_000, "out of memory");
}

#[test]
fn what_rust_holds_for_a_script_is_capped() {
    let project = workbench(json!({}), &json!({ "fs": { "read": ["sparse"] } }));
    std::fs::File::create(project.path("sparse")).unwrap().set_len(200 << 20).unwrap();
    let client = project.serve();
    for code in ["await fs.readFile('sparse')", "new URL('a:' + 'b'.repeat(9e6))"] {
        assert_has(run(&client, code).failure(), "at most 128 MiB");
    }
    let code =
        "globalThis.kept = new ArrayBuffer(240 << 20); new URLSearchParams('a&'.repeat(1e6))";
    assert_has(run(&client, code).failure(), "out of memory");
}

#[test]
fn a_runaway_at_load_costs_only_its_own_file() {
    let project = Project::new();
    project.file("tools/a.js", HELLO).file("tools/z.js", HELLO);
    project.file("tools/loop.js", format!("for (;;); {HELLO}"));
    project.file("tools/memory.js", format!("new ArrayBuffer(300 << 20); {HELLO}"));
    let client = project.serve();
    assert_eq!(client.tool_names(), ["a", "z"]);
    assert_eq!(client.call("z", json!({})).text(), "hello");
    assert_has(&client.wait_log("tools/loop.js"), "timed out");
    assert_has(&client.wait_log("tools/memory.js"), "out of memory");
}

#[test]
fn a_call_that_times_out_waiting_cancels_its_work_and_spares_its_siblings() {
    let server = asking_server().held("silent");
    let config = json!({ "execute_timeout": 4000, "mcpServers": { "up": server.entry() } });
    let project = workbench(config, &json!({}));
    let client = client_that_answers(&project, Era::Legacy);
    // The clock stands still while the user is asked, so this one outlasts the next.
    let sibling = client.start_call("run", json!({ "code": "return ctx.call('up__confirm')" }));
    let question = client.wait_for("elicitation/create");

    let reply = run(&client, "globalThis.state = 'kept'; await ctx.call('up__silent')");
    assert_has(reply.failure(), "timed out after 4000 ms");
    server.wait_for_nth(1, "tools/call").wait_until_cancelled();
    client.answer(&question, &json!({ "action": "decline" }));
    assert_eq!(client.reply_to(&sibling).text(), "decline");
    assert_eq!(run(&client, "return state").text(), "kept");
}

#[test]
fn a_result_over_the_message_limit_fails_its_own_call() {
    let project = workbench(json!({ "max_message_bytes": 100_000 }), &json!({}));
    let client = project.serve();
    assert_has(run(&client, "return 'x'.repeat(2e5)").failure(), "max_message_bytes");
    assert_eq!(run(&client, "return 'small'").text(), "small");
}

#[test]
#[cfg(target_os = "linux")]
fn a_spinning_worker_ends_with_its_cancelled_call_or_with_zeromcp() {
    use rustix::process::{Pid, Signal, kill_process};

    for cancels in [true, false] {
        let project = workbench(json!({ "execute_timeout": 600_000 }), &json!({}));
        let client = project.serve();
        let id = client.start_call("run", json!({ "code": "console.log('off'); for (;;);" }));
        client.wait_log("] off");
        let workers = super::workers(&client);
        if cancels {
            client.cancel(&id);
        } else {
            kill_process(Pid::from_raw(client.pid().cast_signed()).unwrap(), Signal::KILL).unwrap();
        }
        let is_gone =
            |id| std::fs::read(format!("/proc/{id}/cmdline")).unwrap_or_default().is_empty();
        crate::support::eventually("the worker is gone", || workers.iter().all(is_gone));
    }
}
