//! Work past a limit on workers, calls, commands or requests waits its turn.

use serde_json::json;

use super::{run, site, workbench};
use crate::support::{Mock, Project, assert_has};

#[test]
fn a_file_may_start_more_calls_than_can_be_open_at_once() {
    let server = Mock::stdio().tools(["echo"]).held("silent").unrecorded();
    let config = json!({ "execute_timeout": 600_000, "mcpServers": { "up": server.entry() } });
    let project = workbench(config, &json!({}));
    let client = project.serve();
    let many =
        |tool| format!("Array.from({{ length: 1100 }}, (_, n) => ctx.call('{tool}', {{ n }}))");
    // Calls that never end must leave room for the file's other callers.
    let code = format!(
        "const calls = {}; console.log('made'); await Promise.all(calls)",
        many("up__silent")
    );
    client.start_call("run", json!({ "code": code }));
    client.wait_log("] made");
    let code = format!(
        "const replies = await Promise.all({});
         return replies.filter((it, n) => it.content[0].text === `echo {{\"n\":${{n}}}}`).length",
        many("up__echo")
    );
    assert_eq!(run(&client, &code).text(), "1100");
}

#[test]
#[cfg(unix)]
fn a_file_may_start_more_commands_than_can_run_at_once() {
    let project = workbench(json!({ "execute_timeout": 600_000 }), &json!({ "exec": ["echo"] }));
    let code = "const all = Array.from({ length: 150 }, (_, n) => ctx.exec('echo', [n]));
        return (await Promise.all(all)).filter((it, n) => it.stdout === `${n}\\n`).length";
    assert_eq!(run(&project.serve(), code).text(), "150");
}

#[test]
fn a_file_may_start_more_fetches_than_can_be_sent_at_once() {
    let (_site, origin) = site("page");
    let project = workbench(json!({ "execute_timeout": 600_000 }), &json!({}));
    let code = format!(
        "const replies = await Promise.all(Array.from({{ length: 400 }}, () => fetch('{origin}/')));
         return (await Promise.all(replies.map((it) => it.text()))).filter((it) => it === 'page').length"
    );
    assert_eq!(run(&project.serve(), &code).text(), "400");
}

#[test]
#[cfg(target_os = "linux")]
fn the_worker_that_has_been_idle_longest_makes_room() {
    let project = Project::new();
    for number in 0..=65 {
        let counter = "let calls = 0; export default { execute: () => ++calls };";
        project.file(format!("tools/t{number}.js"), counter);
    }
    let client = project.serve();
    let call = |number: usize| client.call(&format!("t{number}"), json!({})).text().to_owned();
    for number in 1..=65 {
        assert_eq!([call(0), call(number)], [number.to_string(), "1".to_owned()]);
    }
    crate::support::eventually("64 workers are left", || super::workers(&client).len() == 64);
    assert_eq!([call(3), call(1)], ["2", "1"]);
}

#[test]
fn when_every_turn_is_taken_a_call_waits_and_nested_calls_still_run() {
    let server = Mock::stdio().held("gate");
    let config = json!({ "execute_timeout": 600_000, "mcpServers": { "up": server.entry() } });
    let project = Project::with_config(config);
    let outer = "export default { async execute(_, ctx) { await ctx.call('up__gate'); return ctx.call('inner'); } };";
    for number in 0..64 {
        project.file(format!("tools/t{number}.js"), outer);
    }
    let hasty = "export default { permissions: { execute_timeout: 100 }, execute() {} };";
    let client = project.file("tools/inner.js", super::HELLO).file("tools/hasty.js", hasty).serve();
    let calls: Vec<_> = (0..64).map(|it| client.start_call(&format!("t{it}"), json!({}))).collect();
    server.wait_for_nth(63, "tools/call");
    let waiting = client.start_call("inner", json!({}));
    assert_has(client.call("hasty", json!({})).failure(), "64 files may run at once");

    server.received("tools/call").iter().for_each(|call| call.text("go"));
    for id in calls.iter().chain([&waiting]) {
        assert_eq!(client.reply_to(id).text(), "hello");
    }
}
